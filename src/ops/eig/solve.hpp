// From a matrix to its eigenvalues, eigenvectors or Schur form.
#pragma once

#include "math/scaling.hpp"
#include "ops/eig/balance.hpp"
#include "ops/eig/francis.hpp"
#include "ops/eig/vectors.hpp"

namespace shoal::impl::eig {

template <class E>
SHOAL_INLINE void for_each_entry(const auto& crew, const Work<E>& w, auto f) {
  crew.for_each(0, w.n, [&](int i) {
    for (int j = 0; j < w.n; ++j) f(w.h[i][j]);
  });
}

// The largest part in H, or infinity if H is not finite.
template <class E, class R = Real<E>>
SHOAL_INLINE R extent_of(const auto& crew, const Work<E> w) {
  Extent<R> extent;
  for_each_entry(crew, w, [&](const E& x) { extent.add(x); });
  return crew.largest(extent.value());
}

// Divides H by the power of two that brings its extent to `level`, or as near as a normal number can, and returns that.
template <class E, class R = Real<E>>
SHOAL_INLINE R bring_to(const auto& crew, const Work<E> w, const R& extent, Number<E> level) {
  const R power = magnitude(extent * R(1 / level)), inverse = reciprocal(power);
  for_each_entry(crew, w, [&](E& x) { x = x * inverse; });
  return power;
}

// The part between balancing and scaling back, which LAPACK can take over.
struct OwnSteps {
  // Leaves the eigenvalues of H in w.list and w.imaginary, and as the goal asks, T in H and Z Q in Z, or Z times the
  // eigenvectors of H in Z. Returns where it converged.
  template <class E>
  SHOAL_INLINE static Mask<E> run(const auto& crew, const Work<E> w, const Window<E>& window) {
    reduce_to_hessenberg(crew, w);
    const Mask<E> converged = iterate(crew, w);
    standardize_blocks(crew, w);
    crew.for_each(0, w.n, [&](int k) { w.list[k] = w.h[k][k]; });
    if (w.goal == Goal::vectors) find_vectors(crew, w, window);
    return converged;
  }

  // The entries of H Z, as a function of their row and column.
  template <class E>
  SHOAL_INLINE static auto product(const Work<E> w) {
    return [w](int i, int j) {
      E sum = zero<E>();
      for (int l = 0; l < w.n; ++l) sum = mul_add(w.h[i][l], w.z()[l][j], sum);
      return sum;
    };
  }
};

template <class E>
struct Outcome {
  Real<E> info;
  Mask<E> balanced;
};

// Works on the matrix in H. The Schur form's T is left there.
template <class E, class R = Real<E>>
SHOAL_INLINE Outcome<E> decompose(const auto& crew, const Work<E> w, const auto& steps, const Mask<E>& may_balance) {
  const int n = w.n;
  R extent = extent_of(crew, w);
  const Mask<E> finite = is_finite(extent);
  if (crew.in_step(!finite)) for_each_entry(crew, w, [&](E& x) { x = select(finite, x, zero<E>()); });
  extent = select(finite, extent, R(0));
  crew.for_each(w.first_row, 0, [&](int i) {
    for (int j = 0; j < n; ++j) w.h[i][j] = zero<E>();
    w.h[i][i + n] = R(1);
  });

  // An isolated eigenvalue is taken before any scaling, so it is exact however small it is.
  const Window<E> window = isolate(crew, w);
  crew.for_each(0, n, [&](int k) { w.values[k] = w.h[k][k]; });
  const Mask<E> balanced = may_balance & is_lopsided(crew, w, window);
  R outer_power = 1;
  if (crew.in_step(balanced)) {
    outer_power = bring_to(crew, w, select(balanced, extent, R(kBalancingLevel<E>)), kBalancingLevel<E>);
    balance(crew, w, window, balanced);
    extent = extent_of(crew, w);
  }
  const R power = bring_to(crew, w, extent, kLevel<E>);

  const Mask<E> converged = steps.run(crew, w, window);
  if (w.goal == Goal::vectors) crew.for_each(0, n, [&](int j) { normalize(w, j); });

  Extent<R> results;
  crew.for_each(0, n, [&](int k) {
    Complex<R> value = w.list[k];
    if constexpr (!kIsComplex<E>) value.im = w.imaginary[k];
    set_where(window.holds(k), w.values[k], value * power * outer_power);
    results.add(w.values[k]);
    if (w.goal != Goal::schur_form) return;
    for (int j = 0; j < n; ++j) results.add(w.h[k][j] = w.h[k][j] * power);
    w.h[k][k] = convert<E>(w.values[k]);
  });
  return {eigh_info<R>(finite, converged, is_finite(crew.largest(results.value()))), balanced};
}

// Whether A V = V diag(values) holds within kLargestResidual, with A in H again.
template <class E, class R = Real<E>>
SHOAL_INLINE Mask<E> has_small_residual(const auto& crew, const Work<E> w, const auto& steps) {
  const Scaling<R> scaling(extent_of(crew, w));
  R squares = 0, residual = 0;
  for_each_entry(crew, w, [&](E& x) { x = scaling.apply(x), squares = dot_add(x, x, squares); });
  const auto product = steps.product(w);
  crew.for_each(0, w.n, [&](int j) {
    checkpoint(Index{w.n} * w.n);
    const Complex<R> value = scaling.apply(w.values[j]);
    const R weight = kIsComplex<E> ? R(1) : select(w.imaginary[j] == R(0), R(1), R(2));  // a pair's part counts in both
    for (int i = 0; i < w.n; ++i) {
      const Complex<R> multiple = value * vector_entry(w, i, j);
      E expected = convert<E>(multiple);
      if constexpr (!kIsComplex<E>) expected = select(w.imaginary[j] > R(0), -multiple.im, expected);
      residual = mul_add(weight, abs_squared(product(i, j) - expected), residual);
    }
  });
  const Number<E> bound = kLargestResidual * kEps<E> * Number<E>(w.n);
  return crew.total(residual) <= crew.total(squares) * R(bound * bound);
}

// load() puts the matrix into H. Returns info.
//
// Balancing makes the residual small for D^-1 A D, and for some matrices that leaves it large for A (Watkins, Electron.
// Trans. Numer. Anal. 23, 2006). Those go round again without it. The others that keep in step repeat their bits.
template <class E, class R = Real<E>>
SHOAL_INLINE R solve(const auto& crew, const Work<E> w, const auto& steps, auto load) {
  Mask<E> may_balance = everywhere<E>(w.goal != Goal::schur_form);
  for (bool again = false;; again = true) {
    load();
    const Outcome<E> outcome = decompose(crew, w, steps, may_balance);
    if (again || w.goal != Goal::vectors || !crew.in_step(outcome.balanced)) return outcome.info;
    load();
    may_balance = has_small_residual(crew, w, steps) | !outcome.balanced;
    if (!crew.in_step(!may_balance)) return outcome.info;
  }
}

// What is added to every result: NaN for a failed matrix, else the 0 that turns -0 into 0.
template <class R>
SHOAL_INLINE R poison_for(const R& info) {
  return select(info == R(0), R(0), R(kNaN<R>));
}

// Calls f(row, col) with neighbouring threads on neighbours in memory.
SHOAL_INLINE void along_memory(const auto& crew, const Batch& batch, auto f) {
  const bool by_rows = batch.row_major();
  crew.for_each(0, batch.rows, [&](int k) {
    for (int l = 0; l < batch.rows; ++l) f(by_rows ? l : k, by_rows ? k : l);
  });
}

// Takes matrix m through the work space in `memory`. A crew that is not `due` only keeps others company.
template <class T>
SHOAL_INLINE void solve_matrix(const auto& crew, const auto& steps, const Problem& p, Index m, bool due, T* memory) {
  using R = Real<T>;
  using C = Complex<R>;
  const Work<T> w(p.a.rows, p.goal(), memory);
  const R info = solve(crew, w, steps, [&] {
    const Matrix<T> a = p.a.matrix<T>(m);
    along_memory(crew, p.a, [&](int i, int j) { w.h[i][j] = a.get(i, j); });
  });
  const R poison = poison_for(info);
  if (due && crew.rank() == 0) p.info[m] = static_cast<std::int32_t>(info);
  const auto store = [&]<class X>(const Batch& batch, X added, auto entry) {
    const Matrix<X> to = batch.matrix<X>(m);
    along_memory(crew, batch, [&](int i, int j) {
      if (due) to.set(i, j, entry(i, j) + added);
    });
  };
  if (p.t) {
    store(p.t, filled<T>(poison), [&](int i, int j) { return w.h[i][j]; });
    return store(p.z, filled<T>(poison), [&](int i, int j) { return w.z()[i][j]; });
  }
  const Matrix<C> values = p.w.matrix<C>(m);
  crew.for_each(0, due ? w.n : 0, [&](int k) { values.set(k, 0, w.values[k] + filled<C>(poison)); });
  if (p.v) store(p.v, filled<C>(poison), [&](int i, int j) { return vector_entry(w, i, j); });
}

}  // namespace shoal::impl::eig
