// Householder QR, written once for a number, a SIMD pack or a GPU thread's registers. a[j] is column j, and a size is
// an int or a Fixed. (Householder, "Unitary triangularization of a nonsymmetric matrix", 1958.)
//
// Each column is scaled by its own power of two. That changes neither Q nor any digit of R, and keeps the error of
// every column small against that column, however the columns differ in size.
#pragma once

#include <utility>

#include "core/batch.hpp"
#include "core/checkpoint.hpp"
#include "math/long_sum.hpp"
#include "math/reflector.hpp"
#include "math/scaling.hpp"

namespace shoal::impl {

// What to divide a column by. Both it and its reciprocal are normal numbers.
template <class R>
SHOAL_INLINE R column_power(const R& extent) {
  return smaller(larger(power_of_two_below(extent), R(kSmallestNormal<R>)), R(1 / (4 * kSmallestNormal<R>)));
}

template <class R>
SHOAL_INLINE R qr_info(const Mask<R>& finite, const Mask<R>& in_range) {
  return select(finite, select(in_range, R(0), R(SHOAL_INFO_OVERFLOW)), R(SHOAL_INFO_NOT_FINITE));
}

// The reflector of a scaled column whose diagonal entry is `head`, with `tail` the sum of squares below it.
template <class E, class R = Real<E>>
struct ColumnReflector : Reflector<E> {
  Mask<R> reflects;

  // As in LAPACK, H = I if there is nothing to annihilate. What underflows when squared counts as nothing.
  SHOAL_INLINE ColumnReflector(const E& head, const R& tail) {
    const R rest = kIsComplex<E> ? mul_add(imag(head), imag(head), tail) : tail;
    reflects = rest >= R(kUnderflow<R>);
    static_cast<Reflector<E>&>(*this) = make_reflector(head, mul_add(real(head), real(head), rest), reflects);
  }

  SHOAL_INLINE E lapack_tau() const { return select(reflects, this->head * -reciprocal(this->beta), E(R(0))); }
  // Turns the entries below the diagonal into LAPACK's vector.
  SHOAL_INLINE E normalizer() const {
    if constexpr (kIsComplex<E>) {
      return select(reflects, conj(this->head) * reciprocal(abs_squared(this->head)), E(R(0)));
    } else {
      return select(reflects, reciprocal(this->head), R(0));
    }
  }
};

// Returns whether every entry is finite.
template <class R>
SHOAL_INLINE Mask<R> scale_columns(auto m, auto n, auto&& a, R* powers) {
  R largest = 0;
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) {
    Extent<R> extent;
    SHOAL_UNROLL
    for (int i = 0; i < m; ++i) extent.add(a[j][i]);
    largest = larger(largest, extent.value()), powers[j] = column_power(extent.value());
    const R inverse = reciprocal(powers[j]);
    SHOAL_UNROLL
    for (int i = 0; i < m; ++i) a[j][i] = a[j][i] * inverse;
  }
  return is_finite(largest);
}

// Undoes the scaling, in the upper triangle or everywhere. Returns whether nothing overflowed.
template <class R>
SHOAL_INLINE Mask<R> unscale_columns(auto m, auto n, auto&& a, const R* powers, bool triangle) {
  Extent<R> extent;
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) {
    const R power = powers[j];
    SHOAL_UNROLL
    for (int i = 0; i < m; ++i) {
      if (triangle && i > j) break;
      extent.add(a[j][i] = a[j][i] * power);
    }
  }
  return is_finite(extent.value());
}

template <class E>
SHOAL_INLINE Mask<E> reflectors_are_finite(int m, int steps, Rows<E> v, const E* tau) {
  Extent<Real<E>> extent;
  for (int k = 0; k < steps; ++k) {
    extent.add(tau[k]);
    for (int i = k + 1; i < m; ++i) extent.add(v[k][i]);
  }
  return is_finite(extent.value());
}

// Writes NaN over the matrices whose info is not 0.
template <class E>
SHOAL_INLINE void spoil(auto length, E* x, const Real<E>& info) {
  using R = Real<E>;
  if (!any(info != R(0))) return;
  SHOAL_UNROLL
  for (Index i = 0; i < length; ++i) x[i] = select(info != R(0), filled<E>(R(kNaN<R>)), x[i]);
}

// c -= tau v (v^H c) for kCount columns from `first` on, where v is 1 in row k and 0 above.
template <int kCount, class E, class Length, class Columns>
SHOAL_INLINE void reflect_columns(Length m, int k, const E* v, const E& tau, Columns&& c, int first) {
  E dots[kCount];
  const auto for_columns = [&]<int... kColumn>(std::integer_sequence<int, kColumn...>) {
    ((dots[kColumn] = c[first + kColumn][k]), ...);
    const auto add_row = [&](int i) __attribute__((always_inline)) {
      const E x = conj(v[i]);
      ((dots[kColumn] = mul_add(x, c[first + kColumn][i], dots[kColumn])), ...);
    };
    sum_in_blocks(k + 1, m, add_row, dots[kColumn]...);
    ((dots[kColumn] = -tau * dots[kColumn], c[first + kColumn][k] += dots[kColumn]), ...);
    SHOAL_UNROLL
    for (int i = k + 1; i < m; ++i) {
      const E x = v[i];
      ((c[first + kColumn][i] = mul_add(x, dots[kColumn], c[first + kColumn][i])), ...);
    }
  };
  for_columns(std::make_integer_sequence<int, kCount>{});
}

// So many columns stay in the first-level cache while the reflectors stream past, and share each load of a reflector.
inline constexpr int kColumnGroup = 4;

// Applies a reflector to those of the columns [first, last) that are not before `from`.
template <class E>
SHOAL_INLINE void reflect_group(auto m, int k, const E* v, const E& tau, auto&& c, int first, int last, int from) {
  if (from <= first && last - first == kColumnGroup) return reflect_columns<kColumnGroup>(m, k, v, tau, c, first);
  SHOAL_UNROLL
  for (int j = first; j < last; ++j)
    if (j >= from) reflect_columns<1>(m, k, v, tau, c, j);
}

// Overwrites column k with its diagonal entry of R and its reflector, and returns tau.
template <class E>
SHOAL_INLINE E annihilate(auto m, int k, E* column) {
  const ColumnReflector<E> reflector(column[k], add_squares<E>(0, k + 1, m, column));
  const E normalizer = reflector.normalizer();
  column[k] = reflector.beta;
  SHOAL_UNROLL
  for (int i = k + 1; i < m; ++i) column[i] = column[i] * normalizer;
  return reflector.lapack_tau();
}

// Factors the first `steps` of n scaled columns, and multiplies the others by Q^H.
template <class E>
SHOAL_INLINE void factor_columns(auto m, auto n, auto steps, auto&& a, E* tau) {
  SHOAL_UNROLL
  for (int first = 0; first < n; first += kColumnGroup) {
    checkpoint(Index{m} * steps);
    const int last = smaller<int>(first + kColumnGroup, n);
    SHOAL_UNROLL
    for (int k = 0; k < steps; ++k) {
      if (k >= last) break;
      if (k >= first) tau[k] = annihilate<E>(m, k, a[k]);
      reflect_group<E>(m, k, a[k], conj(tau[k]), a, first, last, k + 1);
    }
  }
}

enum class ProductOfQ { q, q_adjoint, form_q };

// Multiplies n columns c by Q or Q^H, or sets them to the leading columns of Q.
template <class E>
SHOAL_INLINE void multiply_columns(auto m, auto n, auto steps, auto&& v, const E* tau, auto&& c, ProductOfQ product) {
  const bool form = product == ProductOfQ::form_q, adjoint = product == ProductOfQ::q_adjoint;
  SHOAL_UNROLL
  for (int first = 0; first < n; first += kColumnGroup) {
    checkpoint(Index{m} * steps);
    const int last = smaller<int>(first + kColumnGroup, n);
    SHOAL_UNROLL
    for (int j = first; form && j < last; ++j) {
      SHOAL_UNROLL
      for (int i = 0; i < m; ++i) c[j][i] = Real<E>(i == j ? 1 : 0);
    }
    // H_k leaves the columns of the identity before k alone.
    const int used = form ? smaller<int>(steps, last) : steps;
    SHOAL_UNROLL
    for (int step = 0; step < used; ++step) {
      const int k = adjoint ? step : used - 1 - step;
      reflect_group<E>(m, k, v[k], adjoint ? conj(tau[k]) : tau[k], c, first, last, form ? k : 0);
    }
  }
}

// Removes the reflector from column j, which leaves that of R.
template <class E>
SHOAL_INLINE void clear_below_diagonal(auto m, int j, E* column, const Real<E>& info) {
  using R = Real<E>;
  const E zero = filled<E>(select(info == R(0), R(0), R(kNaN<R>)));
  SHOAL_UNROLL
  for (int i = j + 1; i < m; ++i) column[i] = zero;
}

}  // namespace shoal::impl
