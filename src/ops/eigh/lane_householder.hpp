// Householder reduction for CPU lanes. a[i][j], j < i, is the strict lower triangle and d the diagonal. Martin,
// Reinsch and Wilkinson, "Householder's tridiagonalization of a symmetric matrix", Numer. Math. 11, 1968.
#pragma once

#include "core/batch.hpp"
#include "core/checkpoint.hpp"
#include "cpu/target.hpp"
#include "math/grading.hpp"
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
// No local pack is const: GCC would copy it through the stack in halves, which with AVX2 takes four times as long.
template <class E, class R = Real<E>>
SHOAL_INLINE void tridiagonalize(auto n, Rows<E> a, R* __restrict d, R* __restrict e, E* __restrict tau,
                                 E* __restrict p) {
  constexpr int kLast = kIsComplex<E> ? 1 : 2;  // a single real entry needs no reflector
  for (int i = n - 1; i >= kLast; --i) {
    checkpoint(Index{n} * n);
    E* __restrict u = a[i];
    R tail = abs_squared(imag(u[i - 1]));
    for (int c = 0; c < i; ++c) u[c] = conj(u[c]);
    for (int c = 0; c < i - 1; ++c) tail = dot_add(u[c], u[c], tail);
    R top = real(u[i - 1]);
    Reflector<E> h = make_reflector(u[i - 1], mul_add(top, top, tail), tail > R(kLeastSquares<R>));
    e[i - 1] = h.beta, u[i - 1] = h.head, tau[i] = h.tau;
    // p = A u
    in_runs<kRowRun<E>>(i, [&]<int kCount>(int r, Fixed<kCount>) __attribute__((always_inline)) {
      E own[kCount], sums[kCount];
      const auto add_column = [&](int c, int first) __attribute__((always_inline)) {
        E down = p[c];
#pragma GCC unroll 4
        for (int k = first; k < kCount; ++k) {
          const E& x = a[r + k][c];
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
      E ur = u[r], wr = mul_add(gamma, ur, -p[r]);
      p[r] = wr, d[r] = dot_add(ur + ur, wr, d[r]);
      for (int c = 0; c < r; ++c) row[c] = mul_add(ur, conj(p[c]), mul_add(wr, conj(u[c]), row[c]));
    }
  }
  if (kLast == 2 && n > 1) e[0] = real(a[1][0]);
  e[n - 1] = 0;
}

// Applies H[i], ..., H[i + kPanel - 1] to `rows` rows of z in one pass. Both are zero beyond their own length.
template <int kPanel, int kRun, class E>
SHOAL_INLINE void reflect_rows(Rows<E> z, int rows, Rows<E> a, const E* tau, int i) {
  const int length = i + kPanel - 1;
  E overlaps[kPanel][kPanel];
  for (int p = 1; p < kPanel; ++p) {
    for (int q = 0; q < p; ++q) {
      E sum = Real<E>(0);
      for (int c = 0; c < i + q; ++c) sum = mul_add(conj(a[i + p][c]), a[i + q][c], sum);
      overlaps[p][q] = sum;
    }
  }
  in_runs<kRun>(rows, [&]<int kCount>(int r, Fixed<kCount>) __attribute__((always_inline)) {
    E dots[kCount][kPanel] = {};
    for (int c = 0; c < i; ++c) {
#pragma GCC unroll 16
      for (int l = 0; l < kCount * kPanel; ++l) {
        E& dot = dots[l / kPanel][l % kPanel];
        dot = mul_add(conj(a[i + l % kPanel][c]), z[r + l / kPanel][c], dot);
      }
    }
#pragma GCC unroll 16
    for (int l = 0; l < kCount * kPanel; ++l) {
      const int k = l / kPanel, p = l % kPanel;
#pragma GCC unroll 4
      for (int q = 0; q < p; ++q) dots[k][p] = mul_add(dots[k][q], overlaps[p][q], dots[k][p]);
      dots[k][p] = -dots[k][p] * tau[i + p];
    }
    for (int c = 0; c < length; ++c) {
      E u[kPanel];
#pragma GCC unroll 4
      for (int p = 0; p < kPanel; ++p) u[p] = a[i + p][c];
#pragma GCC unroll 8
      for (int k = 0; k < kCount; ++k) {
        E x = z[r + k][c];
#pragma GCC unroll 4
        for (int p = 0; p < kPanel; ++p) x = mul_add(dots[k][p], u[p], x);
        z[r + k][c] = x;
      }
    }
  });
}

// Overwrites the reflectors with the columns of Q, as rows. H[i] touches only the leading i x i block, which grows.
// The rows above a panel take all of its reflectors at once, which spares the caches.
template <class E, class R = Real<E>>
SHOAL_INLINE void form_basis(auto n, Rows<E> a, const E* tau) {
  constexpr int kSums = (cpu::kIsa == Isa::avx512 ? 4 : 2) * kRowRun<E>;  // half of the registers
  constexpr int kPanel = kLanes<E> == 1 || kRowRun<E> == 1 ? 1 : (kSums < 16 ? 2 : 4);
  for (int i = 0, first = 0; i < n; ++i) {
    checkpoint(Index{n} * n);
    if (kPanel > 1 && i >= 8 && (n - i) % kPanel == 0) {
      for (int r = 0; r < i + kPanel; ++r)
        for (int c = larger(i, r); c < i + kPanel; ++c) a[r][c] = R(0);
      reflect_rows<kPanel, kSums / kPanel>(a, i, a, tau, i);
      first = i;
    }
    if (kIsComplex<E> || i > 1) reflect_rows<1, 2 * kRowRun<E>>(Rows<E>{a[first], a.stride}, i - first, a, tau, i);
    for (int c = 0; c < i; ++c) a[i][c] = R(0);
    for (int r = first; r < i; ++r) a[r][i] = R(0);
    a[i][i] = R(1);
  }
}

}  // namespace shoal::impl
