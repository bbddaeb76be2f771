// Bunch-Kaufman without branches or run-time indices, so that matrices with different pivots can keep in step. Masks
// pick out the rows to swap, and a matrix that takes a 2 x 2 pivot sits out the next column.
#pragma once

#include "core/checkpoint.hpp"
#include "math/scaling.hpp"
#include "ops/ldl/bunch_kaufman.hpp"
#include "ops/ldl/format.hpp"

namespace shoal::impl {

// `n` may exceed format.n, if the rows beyond are zero. a(i, j) is the lower triangle.
template <class E, class Order, class Triangle>
class LaneLdl {
  using R = Real<E>;

 public:
  // What a step knows about row i.
  struct Row {
    E w;          // a(i, r), for the row r of the largest entry in the column
    E v, u1, u2;  // mirrored: the entries in the column that goes to r, and in the pivot's columns
    Mask<R> is_r;
  };

  SHOAL_INLINE LaneLdl(Order order, Triangle triangle, const LdlFormat& format, Row* rows)
      : n(order), a(triangle), format_(format), rows_(rows) {}

  // Returns info. pivots[k] belongs to column k, and holds the value that is stored.
  SHOAL_INLINE R factor(R* pivots) {
    const Mask<R> finite = read();
    R info = 0, previous = 0;
    Mask<R> resting = R(0) < R(0);
    SHOAL_UNROLL
    for (int k = 0; k < n; ++k) {
      if (k >= format_.n) break;
      checkpoint(Index{n} * n);
      const Choice choice = choose(k, resting);
      const R own = Number<R>(format_.stored(k) + 1);
      const R other = format_.upper ? R(Number<R>(format_.n)) - choice.r : choice.r + R(1);
      previous = select(resting, previous, select(choice.pair, -other, select(choice.swap, other, own)));
      pivots[k] = select(finite, previous, own);
      info = select(choice.singular & (info == R(0)), own, info);
      if (k + 1 < n) eliminate(k, choice, resting);
      resting = choice.pair;
    }
    return select(finite, info, R(SHOAL_INFO_NOT_FINITE));
  }

 private:
  struct Choice {
    R r;
    E a_rk, a_rr;
    Mask<R> singular, swap, pair;
  };

  SHOAL_INLINE Mask<R> read() {
    Extent<R> extent;
    SHOAL_UNROLL
    for (int i = 0; i < n; ++i) {
      Extent<R> row;
      row.add(a(i, i) = format_.on_diagonal(a(i, i)));
      SHOAL_UNROLL
      for (int j = 0; j < i; ++j) row.add(a(i, j));
      extent.add(row.probe);
    }
    return extent.probe == R(0);
  }

  SHOAL_INLINE Choice choose(int k, const Mask<R>& resting) {
    R column = 0, r = 0;
    E a_rk = R(0), a_rr = R(0);
    SHOAL_UNROLL
    for (int i = k + 1; i < n; ++i) {
      // Of equal entries LAPACK takes the first as they are stored.
      const R size = pivot_size(a(i, k));
      const Mask<R> better = format_.upper ? size >= column : size > column;
      column = select(better, size, column), r = select(better, R(Number<R>(i)), r);
      a_rk = select(better, a(i, k), a_rk), a_rr = select(better, a(i, i), a_rr);
    }
    SHOAL_UNROLL
    for (int i = k + 1; i < n; ++i) {
      const Mask<R> is_r = r == R(Number<R>(i));
      E w = R(0);
      SHOAL_UNROLL
      for (int j = k + 1; j < i; ++j) {
        w = select(rows_[j].is_r, a(i, j), w);
        rows_[j].w = select(is_r, format_.mirror(a(i, j)), rows_[j].w);
      }
      rows_[i].w = w, rows_[i].is_r = is_r;
    }
    R row = column;
    SHOAL_UNROLL
    for (int i = k + 1; i < n; ++i) row = larger(row, pivot_size(rows_[i].w));
    const R a_kk = pivot_size(a(k, k));
    const Mask<R> swap = (!resting) & is_small(a_kk, column) & must_swap(a_kk, column, row);
    const Mask<R> singular = (!resting) & (a_kk + column == R(0)), pair = swap & is_small(pivot_size(a_rr), row);
    return {r, a_rk, a_rr, singular, swap, pair};
  }

  // Swaps r with k, or with k + 1 for a pair, and subtracts L U^T, where U is the pivot's columns and L = U D^-1.
  SHOAL_INLINE void eliminate(int k, const Choice& choice, const Mask<R>& resting) {
    const Mask<R> pair = choice.pair, single = choice.swap & !pair, idle = resting | choice.singular;
    const E zero = R(0), d1 = select(single, choice.a_rr, a(k, k)), leaving = select(pair, a(k + 1, k + 1), a(k, k));
    // What the swap brings to row r of the pivot's columns.
    const E u1_r = select(pair, a(k + 1, k), format_.mirror(choice.a_rk)), u2_r = rows_[k + 1].w;
    const auto first = Divisor<E>::of(select(pair, choice.a_rk, select(idle, E(R(1)), d1)));
    const PairPivot<E> block(d1, choice.a_rr, first, {format_.mirror(first.inverse), first.boost});
    a(k, k) = d1;

    SHOAL_UNROLL
    for (int i = k + 1; i < n; ++i) {
      Row& own = rows_[i];
      const Mask<R> is_r = own.is_r = own.is_r & choice.swap;
      const E v = select(is_r, leaving, select(pair, a(i, k + 1), a(i, k)));
      const E u1 = select(is_r, u1_r, select(single, own.w, select(idle, zero, a(i, k))));
      const E u2 = select(pair, select(is_r, u2_r, own.w), zero);
      own.v = format_.mirror(v), own.u1 = format_.mirror(u1), own.u2 = format_.mirror(u2);
      E l1 = u1, l2 = u2;
      block.solve(l1, l2);
      l1 = select(pair, i == k + 1 ? choice.a_rk : l1, u1 / first), l2 = select(pair, l2, zero);
      SHOAL_UNROLL
      for (int j = k + 1; j <= i; ++j) {
        const Row& other = rows_[j];
        const E swapped = select(other.is_r, v, select(is_r, other.v, a(i, j)));
        a(i, j) = mul_add(-l2, other.u2, mul_add(-l1, other.u1, swapped));
      }
      a(i, i) = format_.on_diagonal(a(i, i));
      a(i, k) = select(idle, a(i, k), l1);
      a(i, k + 1) = select(pair, i == k + 1 ? choice.a_rr : l2, a(i, k + 1));
    }
  }

  Order n;
  Triangle a;
  LdlFormat format_;
  Row* rows_;
};

// The lower triangle of the kernels, in a dense matrix that is in stored order.
template <class E>
struct StoredTriangle {
  E* origin;
  Index row_step, col_step;

  SHOAL_INLINE StoredTriangle(E* data, Index row_stride, Index col_stride, const LdlFormat& format)
      : origin(data + format.stored(0) * (row_stride + col_stride)),
        row_step(format.upper ? -row_stride : row_stride),
        col_step(format.upper ? -col_stride : col_stride) {}
  SHOAL_INLINE E& operator()(int i, int j) const { return origin[i * row_step + j * col_step]; }
};

}  // namespace shoal::impl
