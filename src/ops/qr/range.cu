// QR for the operations that need R only up to a factor. A matrix whose R overflows, or is so small that it has lost
// digits, is scaled and factored again by a crew.
#include "core/scratch.hpp"
#include "math/householder.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/common/for_each.hpp"
#include "ops/qr/methods.hpp"
#include "ops/qr/qr.hpp"

namespace shoal::impl {
namespace {

template <class T>
struct MarkOutOfRange {
  using R = Real<T>;
  Batch r, excess;
  std::int32_t* info;

  SHOAL_INLINE bool is_tiny(const Matrix<T>& x) const {
    R largest = 0;
    for (int j = 0; j < r.cols && largest < kUnderflow<R>; ++j)
      for (int i = 0; i <= j; ++i) largest = larger(largest, largest_part(x(i, j)));
    return largest > 0 && largest < kUnderflow<R>;
  }
  SHOAL_INLINE void operator()(Index m) const {
    const bool huge = info[m] == SHOAL_INFO_OVERFLOW, tiny = info[m] == 0 && is_tiny(r.matrix<T>(m));
    *excess.pointer<R>(m) = huge ? 1 / (kEps<R> * kEps<R>) : (tiny ? kEps<R> * kEps<R> : 1);
    if (huge || tiny) info[m] = kAgain;
  }
};

// Leaves LAPACK's format in `factors`, or Q if there is an `r`.
template <class T>
struct FactorAgain {
  using R = Real<T>;
  Batch a, factors, taus, r, excess;
  std::int32_t* info;

  // Applies reflector k to the columns after it.
  SHOAL_INLINE void reflect(const auto& crew, const Matrix<T>& x, int k, T tau) const {
    checkpoint(Index{a.rows} * a.cols);
    const auto v = [&](int i) { return i == k ? T(1) : x(i, k); };
    for (int j = k + 1; j < a.cols; ++j) {
      const T factor = -tau * crew_sum(crew, k, a.rows, [&](int i) { return conj(v(i)) * x(i, j); });
      crew.for_each(k, a.rows, [&](int i) { x(i, j) = mul_add(v(i), factor, x(i, j)); });
    }
  }

  SHOAL_INLINE void annihilate(const auto& crew, const Matrix<T>& x, int k, T& tau) const {
    R extent = 0;
    crew.for_each(k, a.rows, [&](int i) { extent = larger(extent, largest_part(x(i, k))); });
    const R power = column_power(crew.largest(extent)), inverse = reciprocal(power);
    const R tail = crew_sum(crew, k + 1, a.rows, [&](int i) { return abs_squared(x(i, k) * inverse); });
    const ColumnReflector<T> h(x(k, k) * inverse, tail);
    const T normalizer = h.normalizer();
    crew.sync();
    crew.for_each(k, a.rows, [&](int i) { x(i, k) = i == k ? T(h.beta * power) : x(i, k) * inverse * normalizer; });
    if (crew.rank() == 0) tau = h.lapack_tau();
    reflect(crew, x, k, conj(h.lapack_tau()));
  }

  SHOAL_INLINE void operator()(const auto& crew, Index m, bool /*due*/) const {
    const Matrix<T> given = a.matrix<T>(m), x = factors.matrix<T>(m), tau = taus.matrix<T>(m);
    const R scale = 1 / *excess.pointer<R>(m);
    for_entries(crew, a.rows, a.cols, [&](int i, int j) { x(i, j) = given.get(i, j) * scale; });
    for (int k = 0; k < a.cols; ++k) annihilate(crew, x, k, tau(k, 0));
    if (crew.rank() == 0) info[m] = 0;
    if (!r) return;
    const Matrix<T> triangle = r.matrix<T>(m);
    for_entries(crew, a.cols, a.cols, [&](int i, int j) { triangle(i, j) = i <= j ? x(i, j) : T(0); });
    for (int k = a.cols - 1; k >= 0; --k) {
      const T own = tau(k, 0);
      reflect(crew, x, k, own);
      crew.for_each(0, a.rows, [&](int i) { x(i, k) = i < k ? T(0) : (i == k ? T(1) - own : -own * x(i, k)); });
    }
  }
};

template <class R>
struct MergeOutcome {
  Batch codes, earlier, excess;
  std::int32_t* info;
  SHOAL_INLINE void operator()(Index m) const {
    if (const std::int32_t code = *codes.pointer<std::int32_t>(m); code != 0) info[m] = code;
    if (const R factor = *earlier.pointer<R>(m); factor != 1) *excess.pointer<R>(m) *= factor;
  }
};

void bring_into_range(Context& context, const Batch& a, const Batch& factors, const Batch& tau, const Batch& r,
                      const Batch& excess, std::int32_t* info) {
  with_type(a.dtype, [&]<class T>() {
    for_each_matrix(context, excess.count, MarkOutOfRange<T>{r ? r : factors, excess, info});
  });
  factor_again(context, a, factors, tau, r, excess, info);
}

}  // namespace

void factor_again(Context& context, const Batch& a, const Batch& factors, const Batch& tau, const Batch& r,
                  const Batch& excess, std::int32_t* info) {
  with_type(a.dtype,
            [&]<class T>() { for_crews(context, {a.count, info}, FactorAgain<T>{a, factors, tau, r, excess, info}); });
}

void geqrf_in_range(Context& context, const Batch& a, const Batch& factors, const Batch& tau, const Batch& excess,
                    std::int32_t* info) {
  geqrf(context, a, factors, tau, info);
  bring_into_range(context, a, factors, tau, {}, excess, info);
}

void qr_in_range(Context& context, const Batch& a, const Batch& q, const Batch& r, const Batch& excess,
                 std::int32_t* info) {
  qr(context, a, q, r, info);
  const Temporary tau(context, a.count, {a.dtype, a.cols});
  bring_into_range(context, a, q, tau, r, excess, info);
}

void merge_qr_outcome(Context& context, const Batch& qr_info, const Batch& qr_excess, std::int32_t* info,
                      const Batch& excess) {
  with_type(excess.dtype, [&]<class T>() {
    for_each_matrix(context, excess.count, MergeOutcome<Real<T>>{qr_info, qr_excess, excess, info});
  });
}

}  // namespace shoal::impl
