// Eigenvectors from the Schur form: back substitution in T, the product with Z, and their length and phase.
//
// The vectors of a real matrix stay real until they are stored. Of a conjugate pair in columns j - 1 and j, column j
// holds the real part of the second vector and column j - 1 its imaginary part. LAPACK's (u, v) for a first
// vector u + i v is of this form too, since i times the second is v + i u.
#pragma once

#include "math/conventions.hpp"
#include "ops/eig/balance.hpp"

namespace shoal::impl::eig {

// Vector j, whose components lie `step` apart, and `apart` after those of vector j - 1.
template <class E>
struct Vector {
  using R = Real<E>;
  using C = Complex<R>;
  E* data;
  Index step, apart;
  Mask<E> paired;  // the second of a pair

  SHOAL_INLINE Vector(const Work<E>& w, int j, E* start, Index along, Index across)
      : data(start + j * across), step(along), apart(j > 0 ? across : 0) {
    paired = kIsComplex<E> ? everywhere<E>(false) : w.imaginary[j] < R(0);
  }

  SHOAL_INLINE C get(int i) const {
    if constexpr (kIsComplex<E>) {
      return data[i * step];
    } else {
      C x = data[i * step];
      if (kLanes<E> > 1 || any(paired)) x.im = select(paired, data[i * step - apart], R(0));
      return x;
    }
  }
  SHOAL_INLINE void set(int i, const C& x, const Mask<E>& wanted) const {
    if constexpr (kIsComplex<E>) {
      set_where(wanted, data[i * step], x);
    } else {
      set_where(wanted, data[i * step], x.re), set_where(wanted & paired, data[i * step - apart], x.im);
    }
  }
};

// All but the first of a pair, which is the conjugate of the second.
template <class E>
SHOAL_INLINE Mask<E> is_solved_for(const Work<E>& w, int j) {
  return kIsComplex<E> ? everywhere<E>() : w.imaginary[j] <= Real<E>(0);
}

// Solves (T - lambda_j) x = 0 into row j of H, up to the diagonal. T's diagonal and subdiagonal have moved to lists.
// As in LAPACK's trevc, a pivot below eps |lambda| is raised to that, and x shrinks when a component would be large.
//
// A coupling below `noise` between equal eigenvalues is taken for a rounding error. LAPACK divides it by the pivot, and
// returns the same vector twice for matrices such as that of all ones.
template <class E, class R = Real<E>>
SHOAL_INLINE void substitute(const Work<E> w, int j, const R& noise) {
  using C = Complex<R>;
  const Mask<E> wanted = is_solved_for(w, j);
  if (!any(wanted)) return;
  const Rows<E> t = w.h;
  const Vector<E> x(w, j, t.data, 1, t.stride);
  C lambda = w.list[j];
  if constexpr (!kIsComplex<E>) lambda.im = w.imaginary[j];
  const R least = larger(largest_part(lambda) * R(kEps<R>), R(kUnderflow<R>)), most = 1 << 12;
  R last = 1;  // component j, which is real
  // -(row i of T) x, over the columns from `from` on
  const auto remainder = [&](int i, int from) {
    C sum = t[i][j] * last;
    for (int l = from; l < j; ++l) sum = mul_add(t[i][l], x.get(l), sum);
    return -sum;
  };

  // The two rows of a block are solved by elimination with pivoting. The pivot row waits for the next turn.
  Mask<E> waiting = x.paired;
  C waiting_side = -t[larger(j - 1, 0)][j * int{j > 0}], waiting_pivot = {R(0), -lambda.im};
  for (int i = j - 1; i >= 0; --i) {
    C side = remainder(i, i + 1), pivot = C(w.list[i]) - lambda;
    C next_side = side, next_pivot = pivot, next_entry = pivot;
    Mask<E> lower = everywhere<E>(false);
    if constexpr (!kIsComplex<E>) {
      lower = w.imaginary[i] < R(0);
      if (any(lower)) {
        const C upper_side = remainder(i - 1, i + 1), above = t[i - 1][i], below = w.below[i];
        const Mask<E> swap = abs(below.re) > largest_part(pivot);
        next_side = select(swap, side, upper_side), next_entry = select(swap, pivot, above);
        next_pivot = select(swap, below, pivot);
        const C multiplier = -quotient(select(swap, pivot, below), next_pivot);
        side = select(lower, mul_add(multiplier, next_side, select(swap, upper_side, side)), side);
        pivot = select(lower, mul_add(multiplier, next_entry, select(swap, above, pivot)), pivot);
      }
    }
    pivot = select(largest_part(pivot) < least, C(least), pivot);
    if constexpr (!kIsComplex<E>)
      side = select(waiting, waiting_side, side), pivot = select(waiting, waiting_pivot, pivot);

    const Split<C> split(pivot);
    C component = side * split.inverse;
    R factor = split.inverse_power;
    if (Mask<E> grows = wanted & (largest_part(component) > split.power * most); any(grows)) {
      const R size = largest_part(side);
      const Mask<E> spurious = grows & !waiting & (size <= noise * last) & (size * R(64 * kEps<R>) > split.power);
      component = select(spurious, zero<C>(), component), grows = grows & !spurious;
      factor = select(grows, reciprocal(magnitude(component)), factor);
      const R shrink = select(grows, split.power * factor, R(1));
      for (int l = i + 1; l < j; ++l) x.set(l, x.get(l) * shrink, wanted);
      last = last * shrink, next_side = next_side * shrink;
    }
    component = component * factor;
    x.set(i, component, wanted);
    waiting = lower, waiting_side = mul_add(-next_entry, component, next_side), waiting_pivot = next_pivot;
  }
  t[j][j] = last;
}

// Gives column j of Z unit length and the phase of math/conventions.hpp.
template <class E, class R = Real<E>>
SHOAL_INLINE void normalize(const Work<E> w, int j, const Mask<E>& wanted) {
  using C = Complex<R>;
  if (!any(wanted)) return;
  const Vector<E> x(w, j, w.z().data, w.h.stride, 1);
  R largest = 0;
  for (int i = 0; i < w.n; ++i) largest = larger(largest, largest_part(x.get(i)));
  const R scale = reciprocal(magnitude(largest));
  largest = 0;
  const R squares = crew_sum(Alone{}, 0, w.n, [&](int i) {
    const R square = abs_squared(x.get(i) * scale);
    largest = larger(largest, square);
    return square;
  });
  C leading = R(1);
  Place<E> at = place<E>(0);
  for (int i = w.n - 1; i >= 0; --i) {
    const C component = x.get(i) * scale;
    const Mask<E> large = reaches(component, largest * R(kLeadingShare<R>));
    leading = select(large, component, leading), at = select(large, place<E>(i), at);
  }
  // Exact roots and divisions, so that a unit vector stays one.
  const C phase = conj(leading) / (sqrt(abs_squared(leading)) * sqrt(squares));
  for (int i = 0; i < w.n; ++i) {
    C component = x.get(i) * scale * phase;
    component.im = select(at == place<E>(i), R(0), component.im);
    x.set(i, component, wanted);
  }
}

// Turns Z into eigenvectors, and destroys T. Its diagonal must be in w.list.
template <class E, class R = Real<E>>
SHOAL_INLINE void find_vectors(const auto& crew, const Work<E> w, const Window<E>& window) {
  const int n = w.n;
  if constexpr (!kIsComplex<E>) crew.for_each(1, n, [&](int k) { w.below[k] = w.h[k][k - 1]; });
  // Outside the window nothing was rounded.
  R radius = 0;
  crew.for_each(0, n, [&](int k) { set_where(window.holds(k), radius, larger(radius, largest_part(w.list[k]))); });
  const R noise = crew.largest(radius) * R(kEps<R>);
  crew.for_each(0, n, [&](int j) {
    checkpoint(Index{j} * j);
    substitute(w, j, select(window.holds(j), noise, R(0)));
  });
  crew.for_each(-n, 0, [&](int i) {
    checkpoint(Index{n} * n);
    E* row = w.h[i];
    for (int j = n - 1; j >= 0; --j) {
      E sum = zero<E>();
      for (int l = 0; l <= j; ++l) sum = mul_add(row[l], w.h[j][l], sum);
      row[j] = sum;
    }
  });
}

// Component i of eigenvector j.
template <class E, class R = Real<E>>
SHOAL_INLINE Complex<R> vector_entry(const Work<E>& w, int i, int j) {
  const E* row = w.z()[i];
  if constexpr (kIsComplex<E>) {
    return row[j];
  } else {
    const Mask<E> first = w.imaginary[j] > R(0), second = w.imaginary[j] < R(0);
    return {select(first, row[smaller(j + 1, w.n - 1)], row[j]),
            select(first, -row[j], select(second, row[larger(j - 1, 0)], R(0)))};
  }
}

}  // namespace shoal::impl::eig
