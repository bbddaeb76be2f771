// One-sided Jacobi for a GPU block, made for columns that are nearly orthogonal already. A pass measures every angle
// from B^H B, applies the small rotations at once, to first order, as a matrix product, and then runs only those rounds
// of a sweep that hold a large one.
#pragma once

#include "ops/svd/block_work.hpp"
#include "ops/svd/jacobi.hpp"

namespace shoal::impl {

template <class T>
class BlockJacobi {
 public:
  using R = Real<T>;

  SHOAL_DEVICE BlockJacobi(const BlockPlan& plan, const BlockWork<T>& work, const ColumnLimits<R>& limits)
      : plan_(plan), work_(work), limits_(limits), slight_(kEps<R> * smaller(R(0.5), R(64) / R(plan.n))) {}

  // Returns whether it converged.
  SHOAL_DEVICE bool run() const {
    for (int pass = 0;; ++pass) {
      const Found found = measure();
      if (!found.small && !found.large) return true;
      if (pass == limits_.sweeps) return false;
      if (found.small) multiply_in_place(work_.b, work_.v, work_.angles, true);
      // A round sums in another order than the product, so at the threshold it may find nothing to do.
      const bool turned = found.large && sweep();
      if (!turned && !found.beyond_first_order) return true;
    }
  }

 private:
  // What there is among the pairs that are not orthogonal yet.
  struct Found {
    bool small, large, beyond_first_order;
  };

  // Sets the angles t so that b_j + sum_i b_i t_ij is orthogonal to the others, and marks the pairs that are left out.
  SHOAL_DEVICE Found measure() const {
    const BlockWork<T>& w = work_;
    plan_.group.for_each(plan_.n, [&](int j, bool there) {
      const R squares = real(plan_.group.dot(w.b.column(j), w.b.column(j), w.b.packets(), there));
      if (there && plan_.group.rank() == 0) w.squares[j] = squares, w.unsettled[j] = 0;
    });
    block_for(plan_.rounds, [&](int round) { w.pending[round] = 0; });
    gpu::sync_block();
    const R largest_tangent = plan_.multiplies() ? slight_ : 0;
    Found found = {};
    for_gram_entries(w.b, plan_.n, [&](int i, int j, T xy) {
      const R xx = w.squares[i], yy = w.squares[j], gap = yy - xx, size = abs_squared(xy);
      const bool small = (size < largest_tangent * gap * gap) & (smaller(xx, yy) > limits_.floor);
      const T tangent = small ? xy * reciprocal(gap) : T(0);
      w.angles[j][i] = tangent, w.angles[i][j] = -conj(tangent);
      const bool oblique = (i != j) & limits_.oblique(xx, yy, size);
      found.small |= oblique & small, found.beyond_first_order |= oblique & small & (size > slight_ * (xx * yy));
      if (oblique & !small) w.pending[i ^ j] = w.unsettled[i] = w.unsettled[j] = 1, found.large = true;
    });
    return {gpu::block_any(found.small), gpu::block_any(found.large), gpu::block_any(found.beyond_first_order)};
  }

  // Returns whether anything turned.
  SHOAL_DEVICE bool sweep() const {
    bool turned = false;
    SHOAL_UNROLL_BY(1)
    for (int top = plan_.rounds / 2; top > 0; top /= 2) {
      SHOAL_UNROLL_BY(1)
      for (int round = 2 * top - 1; round >= top; --round) {
        if (work_.pending[round] == 0) continue;
        plan_.group.for_each(plan_.rounds / 2, [&](int pair, bool there) {
          const int p = (pair & -top) * 2 + (pair & (top - 1)), q = p ^ round;
          const bool due = there && q < plan_.n && work_.unsettled[p] != 0 && work_.unsettled[q] != 0;
          if (gpu::warp_any(due)) turned |= rotate_pair(p, q, due);
        });
        gpu::sync_block();
      }
    }
    return gpu::block_any(turned);
  }

  SHOAL_DEVICE bool rotate_pair(int p, int q, bool due) const {
    const ColumnGroup group = plan_.group;
    R xx = 0, yy = 0;
    T yx = T(0);
    group.for_packets(due ? work_.b.packets() : 0, [&](int k) {
      const auto x = work_.b.column(p)[k], y = work_.b.column(q)[k];
      SHOAL_UNROLL
      for (int l = 0; l < BlockColumns<T>::kWide; ++l)
        xx = dot_add(x.at[l], x.at[l], xx), yy = dot_add(y.at[l], y.at[l], yy),
        yx = mul_add(conj(y.at[l]), x.at[l], yx);
    });
    const Complex<R> squares = group.sum(Complex<R>(xx, yy));
    yx = group.sum(yx);
    if (!limits_.oblique(squares.re, squares.im, abs_squared(yx))) return false;
    const Rotation<T> rotation = jacobi_rotation(squares.re, squares.im, yx, true);
    const auto rotate = [&](const BlockColumns<T>& columns) {
      group.for_packets(columns.packets(), [&](int k) {
        auto x = columns.column(p)[k], y = columns.column(q)[k];
        SHOAL_UNROLL
        for (int l = 0; l < BlockColumns<T>::kWide; ++l) rotation.apply(x.at[l], y.at[l]);
        columns.column(p)[k] = x, columns.column(q)[k] = y;
      });
    };
    rotate(work_.b), rotate(work_.v);
    return true;
  }

  const BlockPlan& plan_;
  const BlockWork<T>& work_;
  ColumnLimits<R> limits_;
  R slight_;  // a squared angle or cosine below this leaves only errors of second order
};

}  // namespace shoal::impl
