// Householder reduction and implicit QL for CPU lanes. a[i][j], j < i, is the strict lower triangle and d the diagonal.
#pragma once

#include "core/batch.hpp"
#include "cpu/target.hpp"
#include "math/reflector.hpp"

namespace shoal::impl {

// Calls f(r, Fixed<k>) for runs of k rows from r that cover 0 ... end - 1. The rows of a run share their loads, and
// their sums are in flight together.
template <int kRun>
SHOAL_INLINE void in_runs(int end, auto f) {
  int r = 0;
  for (; r < end % kRun; ++r) f(r, Fixed<1>{});
  for (; r < end; r += kRun) f(r, Fixed<kRun>{});
}

// As many rows as keep four registers busy.
template <class E>
inline constexpr int kRowRun =
    kLanes<E> == 1 ? (kIsComplex<E> ? 1 : 2) : larger(int(4 * cpu::kRegisterBytes / sizeof(E)), 1);

// Q^H A Q = tridiag(e, d, e) with e real, Q = H[n-1] ... H[1], H[i] = I - tau[i] u u^H and u left in row i of a.
template <class E, class R = Real<E>>
SHOAL_INLINE void tridiagonalize(auto n, Rows<E> a, R* __restrict d, R* __restrict e, E* __restrict tau,
                                 E* __restrict p) {
  constexpr int kLast = kIsComplex<E> ? 1 : 2;  // a single real entry needs no reflector
  for (int i = n - 1; i >= kLast; --i) {
    E* __restrict u = a[i];
    R tail = abs_squared(imag(u[i - 1]));
    for (int c = 0; c < i; ++c) u[c] = conj(u[c]);
    for (int c = 0; c < i - 1; ++c) tail = dot_add(u[c], u[c], tail);
    const R top = real(u[i - 1]);
    const Reflector<E> h = make_reflector(u[i - 1], mul_add(top, top, tail), tail > R(kUnderflow<R>));
    e[i - 1] = h.beta, u[i - 1] = h.head, tau[i] = h.tau;
    // p = A u
    in_runs<kRowRun<E>>(i, [&]<int kCount>(int r, Fixed<kCount>) __attribute__((always_inline)) {
      E own[kCount], sums[kCount];
      const auto add_column = [&](int c, int first) __attribute__((always_inline)) {
        E down = p[c];
#pragma GCC unroll 4
        for (int k = first; k < kCount; ++k) {
          const E x = a[r + k][c];
          sums[k] = mul_add(x, u[c], sums[k]), down = mul_add(conj(x), own[k], down);
        }
        p[c] = down;
      };
#pragma GCC unroll 4
      for (int k = 0; k < kCount; ++k) own[k] = u[r + k], sums[k] = own[k] * d[r + k];
      for (int c = 0; c < r; ++c) add_column(c, 0);
#pragma GCC unroll 4
      for (int k = 0; k < kCount; ++k) p[r + k] = sums[k], add_column(r + k, k + 1);
    });
    // H^H A H = A + u w^H + w u^H, w = (|tau|^2 u^H A u / 2) u - tau A u
    R gamma = 0;
    for (int c = 0; c < i; ++c) p[c] = p[c] * h.tau, gamma = dot_add(u[c] * h.tau, p[c], gamma);
    gamma = gamma * R(0.5);
    for (int r = 0; r < i; ++r) {
      E* row = a[r];
      const E ur = u[r], wr = mul_add(gamma, ur, -p[r]);
      p[r] = wr, d[r] = dot_add(ur + ur, wr, d[r]);
      for (int c = 0; c < r; ++c) row[c] = mul_add(ur, conj(p[c]), mul_add(wr, conj(u[c]), row[c]));
    }
  }
  if (kLast == 2 && n > 1) e[0] = real(a[1][0]);
  e[n - 1] = 0;
}

// Overwrites the reflectors with the columns of Q, as rows. H[i] touches only the leading i x i block, which grows.
template <class E, class R = Real<E>>
SHOAL_INLINE void form_basis(auto n, Rows<E> a, const E* tau) {
  for (int i = 0; i < n; ++i) {
    E* __restrict u = a[i];
    const auto reflect = [&]<int kCount>(int r, Fixed<kCount>) __attribute__((always_inline)) {
      E dots[kCount] = {};
      for (int c = 0; c < i; ++c) {
#pragma GCC unroll 8
        for (int k = 0; k < kCount; ++k) dots[k] = mul_add(conj(u[c]), a[r + k][c], dots[k]);
      }
#pragma GCC unroll 8
      for (E& dot : dots) dot = -dot * tau[i];
      for (int c = 0; c < i; ++c) {
        const E x = u[c];
#pragma GCC unroll 8
        for (int k = 0; k < kCount; ++k) a[r + k][c] = mul_add(dots[k], x, a[r + k][c]);
      }
    };
    if (kIsComplex<E> || i > 1) in_runs<2 * kRowRun<E>>(i, reflect);
    for (int c = 0; c < i; ++c) u[c] = R(0), a[c][i] = R(0);
    u[i] = R(1);
  }
}

// Marks the couplings of each lane's first unreduced block at or after `low`, and returns its last diagonal entry less
// Wilkinson's shift.
template <class R>
SHOAL_INLINE R find_blocks(auto n, int low, const R* d, const R* e, const R& tol, Mask<R>* in_block) {
  Mask<R> started{}, ended{};
  R d0 = 0, d1 = 0, e0 = 1, last = 0;
  for (int i = low; i < n - 1; ++i) {
    const Mask<R> coupled = tol < abs(e[i]), inside = coupled & !ended, first = inside & !started;
    d0 = select(first, d[i], d0), d1 = select(first, d[i + 1], d1), e0 = select(first, e[i], e0);
    last = select(inside, d[i + 1], last);
    in_block[i] = inside, ended = ended | (started & !coupled), started = started | coupled;
  }
  const R half = (d1 - d0) * R(0.5), squared = e0 * e0;
  return last - d0 + squared / (half + times_sign(sqrt(mul_add(half, half, squared)), half));
}

// Each lane sweeps its own block and applies identity rotations outside it; lockstep deflation costs 30% more.
// Returns where it converged.
template <class R>
SHOAL_INLINE Mask<R> diagonalize(auto n, auto rotations, R* __restrict d, R* __restrict e,
                                 Mask<R>* __restrict in_block) {
  R tol = 0;
  for (int i = 0; i < n; ++i) tol = larger(tol, larger(abs(d[i]), abs(e[i])));
  tol = tol * R(kEps<R> / 2);
  int low = 0;
  for (Index sweep = 0; sweep < Index{30} * n; ++sweep) {
    while (low < n - 1 && !any(tol < abs(e[low]))) ++low;
    if (low == n - 1) break;
    R g = find_blocks(n, low, d, e, tol, in_block), s = 1, c = 1, below = d[n - 1];
    Mask<R> chasing{};
    for (int i = n - 2; i >= low; --i) {
      const Mask<R> inside = in_block[i];
      const R ei = e[i], di = d[i], bulge = select(chasing, s * ei, ei), b = c * ei;
      const R square = mul_add(bulge, bulge, g * g), inverse = inverse_root(square), norm = square * inverse;
      const Mask<R> rotate = inside & (square > R(kUnderflow<R>));
      s = select(rotate, bulge * inverse, R(0)), c = select(rotate, g * inverse, R(1));
      e[i + 1] = select(inside & chasing, select(rotate, norm, g), e[i + 1]);
      const R r = mul_add(di - below, s, (b + b) * c);
      d[i + 1] = mul_add(s, r, below), below = mul_add(-s, r, di);
      g = select(inside, mul_add(c, r, -b), g), e[i] = select(inside, g, ei), chasing = inside;
      rotations.rotate(i, c, s);
    }
    d[low] = below;
    rotations.end_sweep(low);
  }
  rotations.finish();
  Mask<R> coupled{};
  for (int i = low; i < n - 1; ++i) coupled = coupled | (tol < abs(e[i]));
  return !coupled;
}

}  // namespace shoal::impl
