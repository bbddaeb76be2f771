// Turns a GPU block's orthogonal columns into U, s and V.
#pragma once

#include "math/scaling.hpp"
#include "ops/svd/block_work.hpp"
#include "ops/svd/jacobi.hpp"

namespace shoal::impl {

// Replaces each entry x of a group's column by f(x).
template <class T, class F>
SHOAL_DEVICE void map_column(const ColumnGroup& group, const BlockColumns<T>& columns, int j, F f) {
  group.for_packets(columns.packets(), [&](int k) {
    auto packet = columns.column(j)[k];
    SHOAL_UNROLL
    for (T& x : packet.at) x = f(x);
    columns.column(j)[k] = packet;
  });
}

// Leaves the singular values in `spare`, unit columns in b and v, and zero in the columns of b that are noise.
template <class T, class R = Real<T>>
SHOAL_DEVICE void normalize_columns(const BlockPlan& plan, const BlockWork<T>& w, int n, R floor) {
  const ColumnGroup group = plan.group;
  group.for_each(n, [&](int j, bool there) {
    const R squares = real(group.dot(w.b.column(j), w.b.column(j), w.b.packets(), there));
    const R stretch = real(group.dot(w.v.column(j), w.v.column(j), w.v.packets(), there));
    if (!there) return;
    const R inverse = squares > floor ? inverse_root(squares) : 0, shrink = plan.has_v ? inverse_root(stretch) : 1;
    map_column(group, w.b, j, [&](T x) { return x * inverse; });
    map_column(group, w.v, j, [&](T x) { return x * shrink; });
    if (group.rank() == 0) w.squares[j] = squares, w.spare[j] = sqrt(squares) * shrink / kHeadroom;
  });
  gpu::sync_block();
}

// x <- x - sum_j u_j along_j over the first `cols` columns; returns this thread's part of |x|^2.
template <class T>
SHOAL_DEVICE Real<T> subtract_components(const BlockWork<T>& w, int m, int cols) {
  Real<T> squares = 0;
  block_for(m, [&](int i) {
    T x = w.x[i];
    SHOAL_UNROLL_BY(8)
    for (int j = 0; j < cols; ++j) x = mul_add(w.b[j][i], -w.along[j], x);
    w.x[i] = x, squares += abs_squared(x);
  });
  return squares;
}

// Fills the zero columns among the first `wanted` of U, as complete_basis does for a lane.
template <class T, class R = Real<T>>
SHOAL_DEVICE void complete_columns(const BlockPlan& plan, const BlockWork<T>& w, int m, int n, int wanted, R floor) {
  R* room = w.spare;
  block_for(m, [&](int i) {
    R left = 1;
    for (int j = 0; j < n; ++j) left -= abs_squared(w.b[j][i]);
    room[i] = left;
  });
  gpu::sync_block();
  SHOAL_UNROLL_BY(1)
  for (int k = 0; k < wanted; ++k) {
    if (k < n && w.squares[w.source[k]] > floor) continue;
    const int cols = larger(k, n);
    int best = 0;
    for (int i = gpu::lane_index(); i < m; i += gpu::kWarp) best = room[i] > room[best] ? i : best;
    const bool wins = room[best] == gpu::reduce_lanes<gpu::kWarp>(room[best], gpu::Larger{});
    best = static_cast<int>(gpu::warp_max(wins ? best : 0));
    block_for(plan.m, [&](int i) {
      w.x[i] = T(i == best ? 1 : 0);
      if (i < cols) w.along[i] = conj(w.b[i][best]);
    });
    gpu::sync_block();
    subtract_components(w, m, cols);
    gpu::sync_block();
    plan.group.for_each(cols, [&](int j, bool there) {
      const T along = plan.group.dot(w.b.column(j), BlockColumns<T>{w.x, plan.m}.column(0), w.b.packets(), there);
      if (there && plan.group.rank() == 0) w.along[j] = along;
    });
    gpu::sync_block();
    const R inverse =
        inverse_root(larger(gpu::reduce_block(subtract_components(w, m, cols), w.partial), kUnderflow<R>));
    T* column = w.b[k < n ? w.source[k] : k];
    block_for(plan.m, [&](int i) {
      column[i] = w.x[i] * inverse;
      if (i < m) room[i] -= abs_squared(column[i]);
    });
    gpu::sync_block();
  }
}

template <class T, class R = Real<T>>
SHOAL_DEVICE void write_results(const SvdProblem& p, const Batch& v_columns, Index matrix, const BlockPlan& plan,
                                const BlockWork<T>& w, const Scaling<R>& scaling, R floor, bool converged) {
  const int m = p.a.rows, n = p.a.cols;
  normalize_columns(plan, w, n, floor);
  bool overflows = false, deficient = p.u.cols > n;
  block_for(n, [&](int j) {
    const R own = w.spare[j];
    int place = 0;
    SHOAL_UNROLL_BY(4)
    for (int k = 0; k < n; ++k) place += k < j ? w.spare[k] >= own : w.spare[k] > own;
    w.source[p.sort ? place : j] = j;
    overflows |= !is_finite(unscaled(own, scaling, p)), deficient |= w.squares[j] <= floor;
  });
  const auto info = static_cast<std::int32_t>(eigh_info<R>(scaling.finite(), converged, !gpu::block_any(overflows)));
  const R poison = info == 0 || info == p.tolerated() ? 0 : kNaN<R>;
  if (gpu::thread_index() == 0) Outcome<R>{R(info), scaling.excess()}.store(p, matrix);
  block_for(p.s.rows,
            [&](int k) { p.s.matrix<R>(matrix)(k, 0) = unscaled(w.spare[w.source[k]], scaling, p) + poison; });
  if (p.u && gpu::block_any(deficient)) complete_columns(plan, w, m, n, p.u.cols, floor);

  const auto store = [&](const Batch& to, const BlockColumns<T>& columns) {
    const Matrix<T> x = to.matrix<T>(matrix);
    block_transfer(
        to.rows, to.cols, x.row_major(), [&](int i, int k) { return columns[k < n ? w.source[k] : k][i]; },
        [&](int i, int k, T value) { x.set(i, k, value + filled<T>(poison)); });
  };
  if (p.u) store(p.u, w.b);
  if (v_columns) store(v_columns, w.v);
}

}  // namespace shoal::impl
