// A kernel that keeps a matrix in registers is compiled for a few orders, its buckets, and pads what is smaller. An
// operation's tuning.hpp lists them as an array of Bucket, or of any struct that starts with the same two fields.
#pragma once

#include <iterator>

#include "core/context.hpp"
#include "core/dtype.hpp"

namespace shoal::impl {

// Sets of types, by LAPACK's letters.
inline constexpr unsigned kS = 1U << SHOAL_FLOAT32, kD = 1U << SHOAL_FLOAT64, kC = 1U << SHOAL_COMPLEX64,
                          kZ = 1U << SHOAL_COMPLEX128, kEveryType = kS | kD | kC | kZ;

// AMD's compiler spills registers in blocks and buckets where NVIDIA's does not, so some are smaller there.
#ifdef SHOAL_GPU_HIP
inline constexpr bool kSpillsSooner = true;
#else
inline constexpr bool kSpillsSooner = false;
#endif

// The orders of each type ascend.
struct Bucket {
  unsigned types;
  int order;
  int threads = 1;  // of a team, or along each side of a square one
};

// 0 if the list has no bucket for the type.
constexpr int largest_order(const auto& buckets, shoal_dtype dtype) {
  int largest = 0;
  for (const auto& bucket : buckets) largest = (bucket.types >> dtype & 1U) != 0 ? bucket.order : largest;
  return largest;
}

// For Method::fits: whether both sides of the problem's matrix `a` are within a bucket.
template <const auto& kBuckets>
inline constexpr auto fits_a_bucket = [](Context& /*context*/, const auto& problem) {
  return larger(problem.a.rows, problem.a.cols) <= largest_order(kBuckets, problem.a.dtype);
};

namespace gpu {

// As with_bucket, for a type that is known already.
template <const auto& kBuckets, class T, class Result = void, std::size_t kFirst = 0, class F>
Result with_bucket_of(int order, F f) {
  if constexpr (kFirst == std::size(kBuckets)) {
    fail(SHOAL_INTERNAL_ERROR, "the method has no bucket for %s", name_of(kDtype<T>));
  } else if constexpr ((kBuckets[kFirst].types >> kDtype<T> & 1U) == 0) {
    return with_bucket_of<kBuckets, T, Result, kFirst + 1>(order, f);
  } else {
    constexpr auto kBucket = kBuckets[kFirst];
    if constexpr (kBucket.order < largest_order(kBuckets, kDtype<T>)) {
      if (order > kBucket.order) return with_bucket_of<kBuckets, T, Result, kFirst + 1>(order, f);
    }
    return f.template operator()<T, kBucket>();
  }
}

// Returns f.template operator()<T, bucket>() for the type's smallest bucket that holds `order`, or else its largest.
template <const auto& kBuckets, class Result = void, class F>
Result with_bucket(shoal_dtype dtype, int order, F f) {
  return with_type(dtype, [&]<class T>() { return with_bucket_of<kBuckets, T, Result>(order, f); });
}

}  // namespace gpu
}  // namespace shoal::impl
