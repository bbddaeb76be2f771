// Golub and Kahan's reduction and implicit QR for one lane. a[j], u[j] and v[j] are columns.
// (Golub and Reinsch, "Singular value decomposition and least squares solutions", 1970.)
#pragma once

#include "core/checkpoint.hpp"
#include "math/long_sum.hpp"
#include "math/reflector.hpp"
#include "ops/svd/conventions.hpp"

namespace shoal::impl {

// Replaces x[k...] by the vector of the reflector that takes it to a real multiple of axis k.
template <class E, class R = Real<E>>
SHOAL_INLINE Reflector<E> reflector_for(int k, auto length, E* x) {
  const R tail = add_squares<E>(abs_squared(imag(x[k])), k + 1, length, x);
  const Reflector<E> h = make_reflector(x[k], mul_add(real(x[k]), real(x[k]), tail), tail > R(kUnderflow<R>));
  x[k] = h.head;
  return h;
}

// Applies I - tau w w^H, for w in a[k][k...], to the columns after k.
template <class E>
SHOAL_INLINE void reflect_columns(auto rows, auto cols, auto a, int k, const E& tau) {
  const E* __restrict w = a[k];
  SHOAL_UNROLL
  for (int j = k + 1; j < cols; ++j) {
    E* __restrict x = a[j];
    E dot = Real<E>(0);
    sum_in_blocks(k, rows, [&](int i) __attribute__((always_inline)) { dot = mul_add(conj(w[i]), x[i], dot); }, dot);
    dot = -dot * tau;
    SHOAL_UNROLL
    for (int i = k; i < rows; ++i) x[i] = mul_add(dot, w[i], x[i]);
  }
}

// Q^H A P is real, with diagonal d and e above it. Q's reflectors stay in a, and P's go to v, each from the diagonal
// down. `product` has room for a column.
template <class E, class R = Real<E>>
SHOAL_INLINE void bidiagonalize(auto m, auto n, auto a, auto v, R* d, R* e, E* left_tau, E* right_tau,
                                E* __restrict product) {
  right_tau[0] = R(0), e[n - 1] = 0;
  SHOAL_UNROLL
  for (int i = 0; i < n; ++i) v[0][i] = R(0);
  SHOAL_UNROLL
  for (int k = 0; k < n; ++k) {
    checkpoint(Index{m} * n);
    const Reflector<E> left = reflector_for(k, m, a[k]);
    d[k] = left.beta, left_tau[k] = left.tau;
    if (k == n - 1) break;
    reflect_columns(m, n, a, k, conj(left.tau));

    E* w = v[k + 1];
    SHOAL_UNROLL
    for (int j = k + 1; j < n; ++j) w[j] = conj(a[j][k]);
    const Reflector<E> right = reflector_for(k + 1, n, w);
    e[k] = right.beta, right_tau[k + 1] = right.tau;
    // A H = A - tau (A w) w^H
    SHOAL_UNROLL
    for (int i = k + 1; i < m; ++i) product[i] = R(0);
    SHOAL_UNROLL
    for (int j = k + 1; j < n; ++j) {
      const E *x = a[j], factor = w[j];
      SHOAL_UNROLL
      for (int i = k + 1; i < m; ++i) product[i] = mul_add(x[i], factor, product[i]);
    }
    SHOAL_UNROLL
    for (int j = k + 1; j < n; ++j) {
      E* __restrict x = a[j];
      const E factor = -right.tau * conj(w[j]);
      SHOAL_UNROLL
      for (int i = k + 1; i < m; ++i) x[i] = mul_add(product[i], factor, x[i]);
    }
  }
}

// Overwrites `count` reflectors with the first `cols` columns of their product.
template <class E, class R = Real<E>>
SHOAL_INLINE void multiply_reflectors(auto rows, auto cols, auto count, auto a, const E* tau) {
  SHOAL_UNROLL
  for (int k = cols - 1; k >= 0; --k) {
    checkpoint(Index{rows} * cols);
    E* x = a[k];
    if (k < count) {
      reflect_columns(rows, cols, a, k, tau[k]);
      const E factor = -tau[k] * conj(x[k]);
      SHOAL_UNROLL
      for (int i = k; i < rows; ++i) x[i] = x[i] * factor;
    }
    SHOAL_UNROLL
    for (int i = 0; i < (k < count ? k : int{rows}); ++i) x[i] = R(0);
    x[k] += R(1);
  }
}

// The rotation that takes (f, g) to (r, 0), or the identity outside `where`.
template <class R>
struct Givens {
  R c, s, r;

  SHOAL_INLINE Givens(const R& f, const R& g, const Mask<R>& where) {
    const R square = mul_add(f, f, g * g), inverse = inverse_root(square), norm = square * inverse;
    const Mask<R> turn = where & (square > R(kUnderflow<R>));
    c = select(turn, f * inverse, R(1)), s = select(turn, g * inverse, R(0)), r = select(turn, norm, f);
  }
  template <class E>
  SHOAL_INLINE void apply(int length, E* __restrict x, E* __restrict y) const {
#if defined(__CUDACC__) || defined(__HIPCC__)
    SHOAL_UNROLL
#else
#pragma GCC unroll 4
#endif
    for (int i = 0; i < length; ++i) {
      const E first = x[i], second = y[i];
      x[i] = mul_add(s, second, first * c), y[i] = mul_add(-s, first, second * c);
    }
  }
};

// One step of a sweep, on the block [upper, coupling; 0, lower]: applies `right` to its columns, and returns the
// rotation of its rows that makes it triangular again.
template <class R>
SHOAL_INLINE Givens<R> chase(const Givens<R>& right, R& upper, R& coupling, R& lower, const Mask<R>& where) {
  const R beside = mul_add(-right.s, upper, right.c * coupling), below = right.c * lower;
  const Givens<R> left(mul_add(right.s, coupling, right.c * upper), right.s * lower, where);
  upper = left.r, lower = mul_add(-left.s, beside, left.c * below), coupling = mul_add(left.s, below, left.c * beside);
  return left;
}

// The last entries of an unreduced block, in the order e, d, e, d.
template <class R>
struct BlockEnd {
  R above = 0, before = 1, coupling = 1, last = 1;

  // The block's first d, less Wilkinson's shift for B^H B over that d. A tiny d in the block would stop the shift, and
  // a sweep that is not `shifted` chases it out.
  SHOAL_INLINE R start_of_sweep(const R& top, const Mask<R>& shifted) const {
    // Differences of squares are taken as products, so that a cluster keeps its digits.
    const R half = ((before - last) * (before + last) + (above - coupling) * (above + coupling)) * R(0.5);
    const R squared = abs_squared(before * coupling);
    const R correction = squared * reciprocal(half + times_sign(fast_sqrt(mul_add(half, half, squared)), half));
    return select(shifted, ((top - last) * (top + last) - coupling * coupling + correction) * reciprocal(top), top);
  }
};

// Marks the couplings of each lane's last unreduced block, and returns the entry that starts its sweep.
template <class R>
SHOAL_INLINE R find_last_block(int high, const R* d, const R* e, const R& tiny, Mask<R>* in_block) {
  Mask<R> started{}, ended{};
  BlockEnd<R> end;
  R top = 1, least = 1;
  for (int i = high - 1; i >= 0; --i) {
    const Mask<R> coupled = e[i] != R(0), inside = coupled & !ended, first = inside & !started;
    end.before = select(first, d[i], end.before), end.last = select(first, d[i + 1], end.last);
    end.coupling = select(first, e[i], end.coupling);
    if (i > 0) end.above = select(first, e[i - 1], end.above);
    top = select(inside, d[i], top), least = select(inside, smaller(least, abs(d[i])), least);
    in_block[i] = inside, ended = ended | (started & !coupled), started = started | coupled;
  }
  return end.start_of_sweep(top, least > tiny);
}

// Each lane sweeps its own block and applies identity rotations outside it. Returns where it converged.
template <class R>
SHOAL_INLINE Mask<R> diagonalize_bidiagonal(const auto& t, R* __restrict e, Mask<R>* __restrict in_block) {
  R *d = t.s, tiny = 0;
  for (int i = 0; i < t.n; ++i) tiny = larger(tiny, larger(abs(d[i]), abs(e[i])));
  tiny = tiny * R(kEps<R> / 8);
  int high = t.n - 1;
  for (Index sweep = 0;; ++sweep) {
    checkpoint(Index{t.m} * t.n);
    Mask<R> coupled{};
    for (int i = 0; i < high; ++i) {
      const Mask<R> keep = abs(e[i]) > larger(tiny, (abs(d[i]) + abs(d[i + 1])) * R(kEps<R>));
      e[i] = select(keep, e[i], R(0)), coupled = coupled | keep;
    }
    if (!any(coupled) || sweep == Index{30} * t.n) return !coupled;
    while (!any(e[high - 1] != R(0))) --high;

    const R start = find_last_block(high, d, e, tiny, in_block);
    R f = 0, bulge = 0;
    Mask<R> chasing{};
    for (int i = 0; i < high; ++i) {
      const Mask<R> inside = in_block[i];
      if (any(inside)) {
        const Givens<R> right(select(chasing, f, start), select(chasing, bulge, e[i]), inside);
        if (i > 0) e[i - 1] = select(inside & chasing, right.r, e[i - 1]);
        const Givens<R> left = chase(right, d[i], e[i], d[i + 1], inside);
        f = e[i], bulge = left.s * e[i + 1], e[i + 1] = left.c * e[i + 1];
        if (t.has_v) right.apply(t.n, t.v[i], t.v[i + 1]);
        if (t.has_u) left.apply(t.m, t.u[i], t.u[i + 1]);
      }
      chasing = inside;
    }
  }
}

// Turns the columns of A in t.u into the results. `work` has room for m + 2 n elements, and `e` for n.
// diagonalize() solves the bidiagonal matrix of t.s and e, and returns where it converged.
template <class E, class R>
SHOAL_INLINE Outcome<R> svd_around(const auto& t, const SvdProblem& p, E* work, R* e, auto diagonalize) {
  E *left_tau = work + t.m, *right_tau = left_tau + t.n;
  const Scaling<R> scaling = scale_columns<WholeColumns>(t.m, t.n, t.u, R(1));
  bidiagonalize(t.m, t.n, t.u, t.v, t.s, e, left_tau, right_tau, work);
  if (t.has_u) multiply_reflectors(t.m, t.u_cols, t.n, t.u, left_tau);
  if (t.has_v) multiply_reflectors(t.n, t.n, t.n, t.v, right_tau);
  const Mask<R> converged = diagonalize();
  // U takes the signs.
  SHOAL_UNROLL
  for (int j = 0; j < t.n; ++j) {
    const R sign = times_sign(R(1), t.s[j]);
    t.s[j] = abs(t.s[j]);
    SHOAL_UNROLL
    for (int i = 0; i < t.m && t.has_u; ++i) t.u[j][i] = t.u[j][i] * sign;
  }
  t.sort_descending();
  return t.finish(scaling, converged, p);
}

// The same for run-time sizes. `work` has room for m + 4 n elements.
template <class E, class R = Real<E>>
SHOAL_INLINE Outcome<R> svd_by_bidiagonal_qr(const Triplets<R, Rows<E>, int, int>& t, const SvdProblem& p, E* work) {
  R* e = reinterpret_cast<R*>(work + t.m + 2 * t.n);
  return svd_around(t, p, work, e, [&]() __attribute__((always_inline)) {
    return diagonalize_bidiagonal(t, e, reinterpret_cast<Mask<R>*>(e + t.n));
  });
}

// The working memory of one lane, for either method.
template <class E>
struct LaneWork {
  Triplets<Real<E>, Rows<E>, int, int> triplets;
  E* spare;

  // Odd lengths, so that columns fall into different cache sets.
  SHOAL_INLINE static Index elements(const SvdProblem& p) {
    const Index m = p.a.rows, n = p.a.cols;
    return (m | 1) * larger<Index>(n, p.u.cols) + (n | 1) * n + m + 5 * n;
  }
  SHOAL_INLINE LaneWork(const SvdProblem& p, E* memory) {
    const int m = p.a.rows, n = p.a.cols, u_cols = larger(n, p.u.cols);
    const Rows<E> u = {memory + n, m | 1}, v = {u[u_cols], n | 1};
    triplets = {reinterpret_cast<Real<E>*>(memory), u, v, m, n, n, u_cols, bool(p.u), bool(p.vh)};
    spare = v[n];
  }
};

}  // namespace shoal::impl
