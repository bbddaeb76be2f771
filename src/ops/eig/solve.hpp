// From a matrix to its eigenvalues, eigenvectors or Schur form.
#pragma once

#include "ops/eig/francis.hpp"
#include "ops/eig/repair.hpp"

namespace shoal::impl::eig {

// The part between balancing and scaling back, which a vendor can take over.
struct OwnSteps {
  // False for steps that only fetch results. A matrix that they do not serve gets the info kAgain, and nothing else.
  static constexpr bool kCanRepeat = true;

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
  const Prepared<E> prepared = prepare(crew, w, may_balance);
  const Mask<E> converged = steps.run(crew, w, prepared.window);
  if (w.goal == Goal::vectors) crew.for_each(0, n, [&](int j) { normalize(w, j, is_solved_for(w, j)); });

  Extent<R> results;
  crew.for_each(0, n, [&](int k) {
    Complex<R> value = w.list[k];
    if constexpr (!kIsComplex<E>) value.im = w.imaginary[k];
    set_where(prepared.window.holds(k), w.values[k], value * prepared.power * prepared.outer_power);
    results.add(w.values[k]);
    if (w.goal != Goal::schur_form) return;
    for (int j = 0; j < n; ++j) results.add(w.h[k][j] = w.h[k][j] * prepared.power);
    w.h[k][k] = convert<E>(w.values[k]);
  });
  return {eigh_info<R>(prepared.finite, converged, is_finite(crew.largest(results.value()))), prepared.balanced};
}

// Residuals of one vector, in units of sqrt(n) eps |A|_F: that which is repaired, and that which may remain.
inline constexpr int kLargeResidual = 4, kLargestResidual = 12;

// Checks the vectors of the matrices that are `due`, and repairs them. Returns where that was not enough.
template <class E>
SHOAL_INLINE Mask<E> review_vectors(const auto& crew, const Work<E> w, const auto& steps, Mask<E> due, auto load) {
  for (bool repaired = false; crew.in_step(due); repaired = true) {
    load();
    const auto scaling = measure_residuals(crew, w, steps);
    Mask<E> large = everywhere<E>(false);
    crew.for_each(0, w.n, [&](int j) { large = large | exceeds(w, j, repaired ? kLargestResidual : kLargeResidual); });
    due = due & crew.in_crew(large);
    if (repaired || !crew.in_step(due)) break;
    repair_vectors(crew, w, scaling, due, kLargeResidual);
  }
  return due;
}

// load() puts the matrix into H. Returns info.
//
// If balancing has spoiled an eigenvalue, no vector has a small residual, and the matrix goes round again without it.
// The others that keep in step repeat their bits.
template <class E, class Steps, class R = Real<E>>
SHOAL_INLINE R solve(const auto& crew, const Work<E> w, const Steps& steps, auto load) {
  Mask<E> may_balance = everywhere<E>(w.goal != Goal::schur_form);
  for (bool again = false;; again = true) {
    load();
    const auto [info, balanced] = decompose(crew, w, steps, may_balance);
    const Mask<E> due = balanced & (info == R(0)) & everywhere<E>(w.goal == Goal::vectors);
    may_balance = !review_vectors(crew, w, steps, due, load);
    if constexpr (!Steps::kCanRepeat) return may_balance && info != R(SHOAL_INFO_NO_CONVERGENCE) ? info : R(kAgain);
    if (again || !crew.in_step(!may_balance)) return info;
  }
}

// What is added to every result: NaN for a failed matrix, else the 0 that turns -0 into 0.
template <class R>
SHOAL_INLINE R poison_for(const R& info) {
  return select(info == R(0), R(0), R(kNaN<R>));
}

// Takes matrix m through the work space in `memory`. A crew that is not `due` only keeps others company.
template <class T, class Crew, class Steps>
SHOAL_INLINE void solve_matrix(const Crew& crew, const Steps& steps, const Problem& p, Index m, bool due, T* memory) {
  using R = Real<T>;
  using C = Complex<R>;
  const Work<T> w(p.a.rows, p.goal(), memory);
  const R info = solve(crew, w, steps, [&] { load_matrix(crew, w, p.a, m); });
  const R poison = poison_for(info);
  if (due && crew.rank() == 0) p.info[m] = static_cast<std::int32_t>(info);
  due = due && info != kAgain;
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
