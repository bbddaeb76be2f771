// The SVD of a diagonal matrix, which needs no scaling and so is exact over the whole range.
#pragma once

#include "math/householder.hpp"
#include "ops/svd/conventions.hpp"
#include "ops/svd/grading.hpp"

namespace shoal::impl {

// It stops at the first row that says no.
template <class T>
SHOAL_INLINE bool is_diagonal(const auto& crew, const Matrix<T>& a, int rows, int cols, bool possible) {
  SHOAL_UNROLL_BY(1)
  for (int i = 0; i < rows && crew.in_step(possible); ++i) {
    bool other = false;
    crew.for_each(0, cols, [&](int j) { other |= j != i && largest_part(a(i, j)) != 0; });
    possible &= !crew.in_crew(other);
  }
  return possible;
}

// z = modulus phase
template <class T>
struct PolarForm {
  Real<T> modulus;
  T phase;

  SHOAL_INLINE explicit PolarForm(const T& z) {
    if constexpr (kIsComplex<T>) {
      const Real<T> power = column_power(largest_part(z)), length = sqrt(abs_squared(z / power));
      modulus = length * power, phase = length == 0 ? T(1) : z / power / length;
    } else {
      modulus = abs(z), phase = z < 0 ? -1 : 1;
    }
  }
};

// If matrix m is `due` and diagonal, writes its results and returns true. It must be finite.
template <class T>
SHOAL_INLINE bool solve_diagonal(const auto& crew, const SvdProblem& p, Index m, bool due) {
  using R = Real<T>;
  const Matrix<T> a = p.a.matrix<T>(m);
  const bool diagonal = is_diagonal(crew, a, p.a.rows, p.a.cols, due);
  if (!crew.in_step(diagonal)) return false;
  const int n = diagonal ? p.a.cols : 0;
  R extent = 0;
  crew.for_each(0, n, [&](int j) { extent = larger(extent, largest_part(a(j, j))); });
  extent = crew.largest(extent);
  const R excess = p.excess ? excess_of(extent) : 1;
  const auto entry = [&](int j) { return PolarForm<T>(a.get(j, j) / excess); };
  bool overflows = false;
  crew.for_each(0, n, [&](int j) { overflows |= !is_finite(entry(j).modulus); });
  overflows = crew.in_crew(overflows);
  const R poison = overflows ? kNaN<R> : 0;

  crew.for_each(0, diagonal ? larger(n, p.u ? p.u.cols : 0) : 0, [&](int j) {
    const PolarForm<T> own = j < n ? entry(j) : PolarForm<T>(T(1));
    int place = j;
    if (p.sort && j < n) {
      place = 0;
      for (int k = 0; k < n; ++k) place += k < j ? entry(k).modulus >= own.modulus : entry(k).modulus > own.modulus;
    }
    if (j == 0) Outcome<R>{R(overflows ? SHOAL_INFO_OVERFLOW : 0), excess}.store(p, m);
    if (place < p.s.rows) p.s.matrix<R>(m)(place, 0) = own.modulus + poison;
    if (p.u && place < p.u.cols) {
      const Matrix<T> u = p.u.matrix<T>(m);
      for (int i = 0; i < p.u.rows; ++i) u.set(i, place, (i == j ? own.phase : T(0)) + filled<T>(poison));
    }
    if (p.vh && place < p.vh.rows) {
      const Matrix<T> vh = p.vh.matrix<T>(m);
      for (int i = 0; i < n; ++i) vh.set(place, i, T(i == j ? 1 : 0) + filled<T>(poison));
    }
  });
  return diagonal;
}

}  // namespace shoal::impl
