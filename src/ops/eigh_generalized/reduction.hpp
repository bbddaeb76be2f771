// A pencil's reduction to standard form and the way back, for one lane. `l` holds a lower triangle, with the
// reciprocals of its diagonal in `inverse`.
#pragma once

#include "math/scaling.hpp"
#include "ops/common/eigenpairs.hpp"
#include "ops/eigh_generalized/methods.hpp"

namespace shoal::impl {

// Overwrites B with L, unless it is L already. Returns the order of the first minor that is not positive definite, or
// 0.
template <class R>
SHOAL_INLINE R factor_lane(auto n, auto& l, R* inverse, bool factored) {
  R failed = 0;
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) {
    R pivot = real(l[j][j]);
    if (!factored) {
      SHOAL_UNROLL
      for (int k = 0; k < j; ++k) pivot = dot_add(-l[j][k], l[j][k], pivot);
      pivot = sqrt(pivot);
    }
    failed = select((failed == R(0)) & !(abs(pivot) > R(0)), R(Number<R>(j + 1)), failed);
    l[j][j] = pivot, inverse[j] = reciprocal(pivot);
    SHOAL_UNROLL
    for (int i = j + 1; i < n && !factored; ++i) {
      auto sum = l[i][j];
      SHOAL_UNROLL
      for (int k = 0; k < j; ++k) sum = mul_add(-l[i][k], conj(l[j][k]), sum);
      l[i][j] = sum * inverse[j];
    }
  }
  return failed;
}

// Overwrites the lower triangle of A with that of C, and uses the upper one.
template <class R>
SHOAL_INLINE void reduce_lane(auto n, auto& a, const auto& l, const R* inverse, int itype) {
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) {
    a[i][i] = real(a[i][i]);
    SHOAL_UNROLL
    for (int j = 0; j < i; ++j) a[j][i] = conj(a[i][j]);
  }
  // X = A L^-H or A L, up to the diagonal: the lower triangle of C needs no more of it.
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) {
    SHOAL_UNROLL
    for (int j = 0; j <= i; ++j) {
      auto sum = a[i][j];
      if (itype == 1) {
        SHOAL_UNROLL
        for (int k = 0; k < j; ++k) sum = mul_add(-a[i][k], conj(l[j][k]), sum);
        a[i][j] = sum * inverse[j];
      } else {
        sum = sum * real(l[j][j]);
        SHOAL_UNROLL
        for (int k = j + 1; k < n; ++k) sum = mul_add(a[i][k], l[k][j], sum);
        a[i][j] = sum;
      }
    }
  }
  // Column j of C = L^-1 X or L^H X, from the diagonal down. For itype 1 the entries above it are those of earlier
  // columns, conjugated.
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) {
    SHOAL_UNROLL
    for (int i = j; i < n; ++i) {
      auto sum = a[i][j];
      if (itype == 1) {
        SHOAL_UNROLL
        for (int k = 0; k < i; ++k) sum = mul_add(-l[i][k], k < j ? conj(a[j][k]) : a[k][j], sum);
        a[i][j] = sum * inverse[i];
      } else {
        sum = sum * real(l[i][i]);
        SHOAL_UNROLL
        for (int k = i + 1; k < n; ++k) sum = mul_add(conj(l[k][i]), a[k][j], sum);
        a[i][j] = sum;
      }
    }
  }
}

// y <- L^-H y, or L y for itype 3.
template <class E, class R = Real<E>>
SHOAL_INLINE void restore_lane(auto n, E* y, const auto& l, const R* inverse, int itype) {
  SHOAL_UNROLL
  for (int i = n - 1; i >= 0; --i) {
    if (itype == 3) {
      E sum = y[i] * real(l[i][i]);
      SHOAL_UNROLL
      for (int k = 0; k < i; ++k) sum = mul_add(l[i][k], y[k], sum);
      y[i] = sum;
    } else {
      const E solved = y[i] * inverse[i];
      y[i] = solved;
      SHOAL_UNROLL
      for (int k = 0; k < i; ++k) y[k] = mul_add(-solved, conj(l[i][k]), y[k]);
    }
  }
}

template <class R>
SHOAL_INLINE Mask<R> triangle_is_finite(auto n, const auto& a) {
  Extent<R> extent;
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) {
    extent.add(real(a[i][i]));
    SHOAL_UNROLL
    for (int j = 0; j < i; ++j) extent.add(a[i][j]);
  }
  return extent.probe == R(0);
}

// Makes C, and returns the info so far. `factor_info` counts only if the pencil has one.
template <class R>
SHOAL_INLINE R prepare_lane(auto n, auto& a, auto& l, R* inverse, const Pencil& p, const R& factor_info) {
  const bool checked = bool(p.factor_info);
  const Mask<R> a_finite = triangle_is_finite<R>(n, a),
                finite = checked ? a_finite : a_finite & triangle_is_finite<R>(n, l);
  const R failed = factor_lane(n, l, inverse, p.factored);
  reduce_lane(n, a, l, inverse, p.itype);
  return select(finite, checked ? factor_info : failed, R(SHOAL_INFO_NOT_FINITE));
}

// Turns the eigenpairs (d, z) of C into those of the pencil, and returns its info.
template <class R>
SHOAL_INLINE R conclude_lane(auto n, R* d, auto& z, bool vectors, const auto& l, const R* inverse, const Pencil& p,
                             const R& prepared, const R& solved) {
  const R info = pencil_info(prepared, solved), poison = poison_for(info, p.standard);
  SHOAL_UNROLL
  for (int k = 0; k < n; ++k) {
    d[k] += poison;
    if (vectors) restore_lane(n, &z[k][0], l, inverse, p.itype), finish_vector(n, &z[k][0], poison);
  }
  return info;
}

}  // namespace shoal::impl
