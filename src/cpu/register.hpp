// One SIMD register, and the few operations on it that the compilers' vector extensions lack.
#pragma once

#include "cpu/target.hpp"

#ifdef __x86_64__
// GCC 12 warns about the undefined values in its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// The intrinsic NAME for float or for double.
#ifdef __AVX512F__
#define SHOAL_X86(name, ...)                \
  if constexpr (sizeof(R) == 4)             \
    return _mm512_##name##_ps(__VA_ARGS__); \
  else                                      \
    return _mm512_##name##_pd(__VA_ARGS__)
#elif defined(__AVX2__)
#define SHOAL_X86(name, ...)                \
  if constexpr (sizeof(R) == 4)             \
    return _mm256_##name##_ps(__VA_ARGS__); \
  else                                      \
    return _mm256_##name##_pd(__VA_ARGS__)
#elif defined(__x86_64__)
#define SHOAL_X86(name, ...)             \
  if constexpr (sizeof(R) == 4)          \
    return _mm_##name##_ps(__VA_ARGS__); \
  else                                   \
    return _mm_##name##_pd(__VA_ARGS__)
#endif

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

template <class R>
struct Register {
  static constexpr int kWidth = kRegisterBytes / sizeof(R);
  using Integer = std::conditional_t<sizeof(R) == 4, std::int32_t, std::int64_t>;
  using Vec [[gnu::vector_size(kRegisterBytes)]] = R;
  using Bits [[gnu::vector_size(kRegisterBytes)]] = Integer;

#ifdef __AVX512F__
  using Flags = std::conditional_t<sizeof(R) == 4, __mmask16, __mmask8>;
  template <int kPredicate>
  SHOAL_INLINE static Flags compare(Vec a, Vec b) {
    if constexpr (sizeof(R) == 4) {
      return _mm512_cmp_ps_mask(a, b, kPredicate);
    } else {
      return _mm512_cmp_pd_mask(a, b, kPredicate);
    }
  }
  SHOAL_INLINE static Flags less(Vec a, Vec b) { return compare<_CMP_LT_OQ>(a, b); }
  SHOAL_INLINE static Flags less_equal(Vec a, Vec b) { return compare<_CMP_LE_OQ>(a, b); }
  SHOAL_INLINE static Flags equal(Vec a, Vec b) { return compare<_CMP_EQ_OQ>(a, b); }
  SHOAL_INLINE static Vec blend(Flags flags, Vec a, Vec b) { SHOAL_X86(mask_blend, flags, b, a); }
  SHOAL_INLINE static bool any(Flags flags) { return flags != 0; }
  SHOAL_INLINE static Vec load_part(const R* from, int count) {
    SHOAL_X86(maskz_loadu, Flags((1U << count) - 1), from);
  }
  SHOAL_INLINE static void store_part(R* to, Vec x, int count) {
    SHOAL_X86(mask_storeu, to, Flags((1U << count) - 1), x);
  }
#else
  using Flags [[gnu::vector_size(kRegisterBytes)]] = std::int32_t;
  SHOAL_INLINE static Flags less(Vec a, Vec b) { return Flags(a < b); }
  SHOAL_INLINE static Flags less_equal(Vec a, Vec b) { return Flags(a <= b); }
  SHOAL_INLINE static Flags equal(Vec a, Vec b) { return Flags(a == b); }
#ifdef __AVX2__
  SHOAL_INLINE static Vec blend(Flags flags, Vec a, Vec b) { SHOAL_X86(blendv, b, a, Vec(flags)); }
  SHOAL_INLINE static __m256i leading(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count * int{sizeof(R) / 4}), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
  SHOAL_INLINE static Vec load_part(const R* from, int count) { SHOAL_X86(maskload, from, leading(count)); }
  SHOAL_INLINE static void store_part(R* to, Vec x, int count) { SHOAL_X86(maskstore, to, leading(count), x); }
#else
  // On 32-bit words, since GCC 12 crashes on some selections of 64-bit ones with SSE2.
  SHOAL_INLINE static Vec blend(Flags flags, Vec a, Vec b) { return Vec((flags & Flags(a)) | (~flags & Flags(b))); }
  SHOAL_INLINE static Vec load_part(const R* from, int count) {
    Vec x = {};
    for (int l = 0; l < count; ++l) x[l] = from[l];
    return x;
  }
  SHOAL_INLINE static void store_part(R* to, Vec x, int count) {
    for (int l = 0; l < count; ++l) to[l] = x[l];
  }
#endif
  SHOAL_INLINE static bool any(Flags flags) {
#ifdef __x86_64__
    SHOAL_X86(movemask, Vec(flags));
#else
    Integer merged = 0;
    for (int l = 0; l < kWidth; ++l) merged |= Bits(flags)[l];
    return merged != 0;
#endif
  }
#endif

  SHOAL_INLINE static Vec sqrt(Vec x) {
#ifdef __x86_64__
    SHOAL_X86(sqrt, x);
#elif defined(__aarch64__)
    if constexpr (sizeof(R) == 4) {
      return vsqrtq_f32(x);
    } else {
      return vsqrtq_f64(x);
    }
#else
    for (int l = 0; l < kWidth; ++l) x[l] = std::sqrt(x[l]);
    return x;
#endif
  }

  // To about an ulp, for a normal x. With AVX-512 it spares the divider, which takes 27 cycles for doubles (Zen 4).
  SHOAL_INLINE static Vec inverse_root(Vec x) {
#ifdef __AVX512F__
    const Vec y = [x] { SHOAL_X86(rsqrt14, x); }(), e = 1 - x * y * y;
    // The series of (1 - e)^(-1/2), for |e| < 2^-13
    if constexpr (sizeof(R) == 4) return y + y * R(0.5) * e;
    return y + y * e * (R(0.5) + R(0.375) * e + e * e * (R(5. / 16) + R(35. / 128) * e));
#else
    return 1 / sqrt(x);
#endif
  }

  SHOAL_INLINE static Vec larger(Vec a, Vec b) {
#ifdef __x86_64__
    SHOAL_X86(max, a, b);
#else
    return blend(less(b, a), a, b);
#endif
  }
  SHOAL_INLINE static Vec smaller(Vec a, Vec b) {
#ifdef __x86_64__
    SHOAL_X86(min, a, b);
#else
    return blend(less(a, b), a, b);
#endif
  }
};

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu

#undef SHOAL_X86
