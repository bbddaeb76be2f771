// Balancing makes the residual small for D^-1 A D, and for some matrices that leaves it large for A (Watkins, Electron.
// Trans. Numer. Anal. 23, 2006). Their eigenvalues are worth keeping, so inverse iteration with A mends their vectors.
#pragma once

#include "ops/eig/blocks.hpp"
#include "ops/eig/hessenberg.hpp"
#include "ops/eig/prepare.hpp"
#include "ops/eig/vectors.hpp"

namespace shoal::impl::eig {

// With A in H again, scales it and lists each |A v - lambda v|^2 in w.residuals, in units of n (eps |A|_F)^2.
template <class E, class R = Real<E>>
SHOAL_INLINE Scaling<R> measure_residuals(const auto& crew, const Work<E> w, const auto& steps) {
  const Scaling<R> scaling(extent_of(crew, w));
  R squares = 0;
  for_each_entry(crew, w, [&](E& x) { x = scaling.apply(x), squares = dot_add(x, x, squares); });
  const R unit = larger(crew.total(squares), R(1)) * R(kEps<E> * kEps<E> * Number<E>(w.n));
  const auto product = steps.product(w);
  crew.for_each(0, w.n, [&](int j) {
    checkpoint(Index{w.n} * w.n);
    const Complex<R> value = scaling.apply(w.values[j]);
    R sum = 0;
    for (int i = 0; i < w.n; ++i) {
      const Complex<R> multiple = value * vector_entry(w, i, j);
      E expected = convert<E>(multiple);
      if constexpr (!kIsComplex<E>) expected = select(w.imaginary[j] > R(0), -multiple.im, expected);
      sum += abs_squared(product(i, j) - expected);
    }
    w.residuals[j] = sum / unit;
  });
  return scaling;
}

// Whether the residual of vector j exceeds `bound`. A pair's counts as that of its second vector.
template <class E, class R = Real<E>>
SHOAL_INLINE Mask<E> exceeds(const Work<E>& w, int j, Number<E> bound) {
  R residual = w.residuals[j];
  if constexpr (!kIsComplex<E>) residual += select(w.imaginary[j] < R(0), w.residuals[larger(j - 1, 0)], R(0));
  return is_solved_for(w, j) & !(residual <= R(bound * bound));
}

// x <- a multiple of (M - lambda)^-1 x for a Hessenberg M. Rotations of its columns make it triangular from the last
// one on, and each is used as soon as it is made, so only one is stored.
template <class E, class R = Real<E>, class C = Complex<R>>
SHOAL_INLINE void solve_shifted(const auto& crew, const Work<E> w, const Matrix<E> m, const C& lambda,
                                const Vector<E>& x, const Mask<E>& wanted) {
  const int n = w.n;
  C* column = reinterpret_cast<C*>(w.list);  // and behind the rows that are left, the rotations' cosines
  const auto entry = [&](int i, int j) { return i == j ? C(m.get(i, j)) - lambda : C(m.get(i, j)); };
  crew.for_each(0, n, [&](int i) { column[i] = entry(i, n - 1); });
  for (int k = n - 1; k >= 0; --k) {
    const C last = column[k], below = k > 0 ? C(m.get(k, k - 1)) : zero<C>(), side = x.get(k);
    const auto turn = Turn<C>::towards(last, below, !(is_zero(last) & is_zero(below)));
    const R pivot = larger(dot_add(turn.u, last, dot_add(turn.s, below, R(0))), R(kSmallestNormal<R>));
    const R inverse = reciprocal(larger(pivot, largest_part(side))), shrink = pivot * inverse;
    const C component = side * inverse;
    crew.sync();
    crew.for_each(0, n, [&](int i) {
      C value = x.get(i) * shrink;
      if (i < k) {
        const C left = entry(i, k - 1), right = column[i];
        value -= component * (conj(turn.u) * right + conj(turn.s) * left);
        column[i] = turn.u * left - turn.s * right;
      } else if (i == k) {
        value = component, column[k] = turn.u, w.sines[k] = convert<E>(turn.s);
      }
      x.set(i, value, wanted);
    });
  }
  crew.for_each(0, 1, [&](int /*one thread*/) {
    C carried = zero<C>();
    for (int k = 0; k < n; ++k) {
      const C y = x.get(k), cosine = column[k], sine = w.sines[k];
      if (k > 0) x.set(k - 1, conj(sine) * y + cosine * carried, wanted);
      carried = conj(cosine) * y - sine * carried;
    }
    x.set(n - 1, carried, wanted);
  });
}

// Multiplies x by the reflector that reduce_to_hessenberg has kept for row k.
template <class E, class R = Real<E>>
SHOAL_INLINE void reflect_vector(const auto& crew, const Work<E> w, int k, const Vector<E>& x, const Mask<E>& wanted) {
  const auto v = [&](int i) { return i == k ? E(R(1)) : w.h[i][k - 1]; };
  Complex<R> sum = R(0);
  R squares = 0, largest = 0;
  crew.for_each(k, w.n, [&](int i) {
    sum = mul_add(conj(v(i)), x.get(i), sum), squares += abs_squared(v(i));
    if (i > k) largest = larger(largest, largest_part(v(i)));
  });
  sum = Complex<R>(crew.total(sum.re), crew.total(sum.im));
  sum = sum * -mirror_tau(crew.total(squares), crew.largest(largest) > R(0));
  crew.for_each(k, w.n, [&](int i) { x.set(i, mul_add(v(i), sum, x.get(i)), wanted); });
}

// Takes the vectors whose residual exceeds `bound` towards the last singular vector of A - lambda, which has the least.
// One solve would not do: an eigenvector can be nearly orthogonal to the left singular vector. Destroys H.
template <class E, class R = Real<E>>
SHOAL_INLINE void repair_vectors(const auto& crew, const Work<E> w, const Scaling<R>& scaling, const Mask<E>& due,
                                 Number<E> bound) {
  const int n = w.n;
  reduce_to_hessenberg<Reflectors::kept>(crew, w);
  for (int j = 0; j < n; ++j) {
    const Mask<E> wanted = due & exceeds(w, j, bound);
    if (!crew.in_step(wanted)) continue;
    checkpoint(Index{n} * n);
    const Complex<R> lambda = scaling.apply(w.values[j]);
    const Vector<E> x(w, j, w.z().data, w.h.stride, 1), reversed(w, j, w.z()[n - 1], -w.h.stride, 1);
    SHOAL_UNROLL_BY(1)
    for (int turn = 0; turn < 2; ++turn) {
      // The adjoint, with rows and columns in the opposite order, is a Hessenberg matrix too.
      const bool adjoint = turn == 0;
      const Matrix<E> m =
          adjoint ? Matrix<E>{&w.h[n - 1][n - 1], -1, -w.h.stride, true} : Matrix<E>{w.h.data, w.h.stride, 1};
      for (int k = 1; k + 1 < n && adjoint; ++k) reflect_vector(crew, w, k, x, wanted);
      solve_shifted(crew, w, m, adjoint ? conj(lambda) : lambda, adjoint ? reversed : x, wanted);
    }
    for (int k = n - 2; k > 0; --k) reflect_vector(crew, w, k, x, wanted);
    crew.for_each(0, 1, [&](int /*one thread*/) { normalize(w, j, wanted); });
  }
}

}  // namespace shoal::impl::eig
