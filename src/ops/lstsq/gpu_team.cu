// The QR driver with [A B] in the registers of a team, and the back substitution in its tile. The first column
// needs no registers, so one right-hand side takes no more threads than A alone.
#include "gpu/householder_team.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/methods.hpp"

namespace shoal::impl {
namespace {

// Replaces the top of the tile's columns [n, width) by the solutions. The spare packets hold the columns' powers.
// Returns whether this thread's share is finite.
template <class T, class Kind>
SHOAL_DEVICE bool substitute(const Tile<T, Kind>& tile, int n, int width) {
  const int first = tile.rank < tile.size ? tile.rank : n * width;
  for (int k = n - 1; k > 0; --k) {
    const Real<T> inverse = -reciprocal(real(tile(k, k)));
    for (int j = n; j < width; ++j) {
      const T x = tile(k, j) * inverse;
      for (int i = first; i < k; i += tile.size) tile(i, j) = mul_add(tile(i, k), x, tile(i, j));
    }
    tile.sync();
  }
  bool finite = true;
  for (int k = first; k < n; k += tile.size) {
    const Real<T> inverse = reciprocal(real(tile(k, k))), inverse_power = reciprocal(real(tile.spare(k)));
    for (int j = n; j < width; ++j)
      finite &= is_finite(tile(k, j) = times_powers(tile(k, j) * inverse, real(tile.spare(j)), inverse_power));
  }
  return finite;
}

template <class T, class Kind>
__global__ void __launch_bounds__(Kind::kMostThreads, Kind::kLeastBlocks)
    lstsq_team_kernel(const SHOAL_GRID_CONSTANT LeastSquares p, const SHOAL_GRID_CONSTANT TeamShape<T> shape) {
  using R = Real<T>;
  const Tile<T, Kind> tile(shape, p.a.count);
  TeamColumns<T, Kind, 1> columns(tile);
  const int n = p.a.cols, width = n + p.b.cols;
  T taus[2];
  R squares[2] = {};
  columns.clear_tile(width);
  tile.load(p.a, {0, n}), tile.load(p.b, {0, p.b.cols, n});
  const auto leading = columns.annihilate_leading();
  const bool finite = !tile.any(!columns.read_scaled() || !leading.finite);
  columns.factor(n, false, taus);
  columns.write();
  if (tile.rank == 0) tile(0, 0) = leading.beta, tile.spare(0) = leading.power;
  columns.for_slots([&](int slot) {
    columns.for_rows(slot, [&](int i, T& x) { squares[slot] = i >= n ? dot_add(x, x, squares[slot]) : squares[slot]; });
    squares[slot] = columns.reduce(squares[slot]) * columns.powers[slot] * columns.powers[slot];
    if (columns.leads()) tile.spare(columns.index(slot)) = columns.powers[slot];
  });
  tile.sync();

  const R of_rank = scaled_rank_info<R>(
      n, n, p.rcond, [&](int k) { return real(tile(k, k)); }, [&](int k) { return real(tile.spare(k)); });
  const auto info = std::int32_t(lstsq_info<R>(finite, of_rank, !tile.any(!substitute(tile, n, width))));
  if (!tile.in_batch) return;
  const Matrix<T> x = p.x.matrix<T>(tile.matrix);
  for (int k = tile.rank; k < n; k += tile.size)
    for (int j = n; j < width; ++j) x.set(k, j - n, info == 0 ? tile(k, j) : filled<T>(kNaN<T>));
  columns.for_slots([&](int slot) {
    const int j = columns.index(slot);
    if (p.residuals && columns.leads() && j >= n && j < width)
      p.residuals.matrix<R>(tile.matrix)(j - n, 0) = info == 0 ? squares[slot] : R(kNaN<R>);
  });
  if (tile.rank != 0) return;
  p.info[tile.matrix] = info;
  if (p.rank) *p.rank.pointer<std::int32_t>(tile.matrix) = info == 0 ? n : 0;
}

template <class T>
TeamShape<T> shape_for(const LeastSquares& p) {
  return {p.a.rows, p.a.cols + p.b.cols - 1, 1};
}

}  // namespace

bool lstsq_team_fits(const Context& context, const LeastSquares& p) {
  return with_type(p.a.dtype, [&]<class T>() {
    return p.b.cols - 1 <= TeamShape<T>::most_columns(context, p.a.rows) - p.a.cols &&
           shape_for<T>(p).grid(1).fits(context);
  });
}

void lstsq_team(Context& context, const LeastSquares& p) {
  with_type(p.a.dtype, [&]<class T>() {
    const TeamShape<T> shape = shape_for<T>(p);
    shape.with_kind(
        [&]<class Kind>(Kind) { gpu::launch(context, lstsq_team_kernel<T, Kind>, shape.grid(p.a.count), p, shape); });
  });
}

}  // namespace shoal::impl
