// QR, and products with reflectors, with the columns in the registers of a team.
#include "gpu/householder_team.hpp"
#include "ops/qr/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, class Kind>
__global__ void __launch_bounds__(Kind::kMostThreads, Kind::kLeastBlocks)
    qr_team_kernel(const SHOAL_GRID_CONSTANT QrProblem p, const SHOAL_GRID_CONSTANT TeamShape<T> shape) {
  const Tile<T, Kind> tile(shape, p.a.count);
  TeamColumns<T, Kind> columns(tile);
  T taus[2];
  columns.clear_tile(p.a.cols);
  tile.load(p.a, {0, p.a.cols});
  const bool finite = !tile.any(!columns.read_scaled());
  columns.factor(p.steps(), true, taus);
  const auto info = std::int32_t(qr_info<Real<T>>(finite, !tile.any(!columns.unscaled_in_range())));
  if (p.info != nullptr && tile.in_batch && tile.rank == 0) p.info[tile.matrix] = info;
  if (info != 0) columns.spoil(), taus[0] = taus[1] = filled<T>(kNaN<T>);
  if (p.tau && tile.in_batch && columns.leads()) {
    const Matrix<T> tau = p.tau.matrix<T>(tile.matrix);
    columns.for_slots([&](int slot) {
      if (columns.index(slot) < p.steps()) tau.set(columns.index(slot), 0, taus[slot]);
    });
  }
  if (p.r && info == 0) {
    columns.write([&](int slot, int i, T x) { return i <= columns.index(slot) ? x : T(0); });
  } else {
    columns.write();
  }
  tile.store(p.r ? p.r : p.factors, {0, p.a.cols});
  if (!p.q) return;
  columns.form_q(p.steps(), taus);
  columns.write();
  tile.store(p.q, {0, p.q.cols});
}

// The reflectors pass through the tile in as many rounds as they need.
template <class T, class Kind>
__global__ void __launch_bounds__(Kind::kMostThreads)
    reflect_team_kernel(const SHOAL_GRID_CONSTANT Reflection p, const SHOAL_GRID_CONSTANT TeamShape<T> shape,
                        int width) {
  const Tile<T, Kind> tile(shape, p.result.count, ceil_div(p.result.cols, width));
  TeamColumns<T, Kind> columns(tile);
  const ColumnRange range = {tile.part * width, smaller(width, p.result.cols - tile.part * width)};
  columns.clear_tile(p.result.cols % width == 0 ? width : 0);
  if (p.c) {
    tile.load(p.c, range);
    columns.read_scaled();
  } else {
    columns.set_identity(range.first);
  }
  const int used = p.c || tile.within_warp() ? p.steps() : smaller(p.steps(), range.first + range.count);
  const int room = 2 * shape.half, rounds = ceil_div(used, room);
  for (int round = 0; round < rounds; ++round) {
    const int first = (p.adjoint ? round : rounds - 1 - round) * room, count = smaller(room, used - first);
    gpu::sync_block();
    for (int k = tile.rank; tile.in_batch && k < count; k += tile.size) {
      const T tau = p.tau.matrix<T>(tile.matrix).get(first + k);
      tile.spare(k) = p.adjoint ? conj(tau) : tau;
    }
    tile.load(p.factors, {first, count},
              [&](int i, int k, T x) { return i > first + k ? x : T(Real<T>(i == first + k ? 1 : 0)); });
    gpu::sync_block();
    p.adjoint ? columns.template multiply<false>(first, first + count)
              : columns.template multiply<true>(first, first + count);
  }
  // NaN and Inf in any operand reach the result.
  const bool finite = !tile.any(!columns.finite());
  columns.for_slots(
      [&](int slot) { columns.for_rows(slot, [&](int /*row*/, T& x) { x = x * columns.powers[slot]; }); });
  const auto info = std::int32_t(qr_info<Real<T>>(finite, !tile.any(!columns.unscaled_in_range())));
  if (p.info != nullptr && tile.in_batch && tile.rank == 0) p.info[tile.matrix] = info;
  if (info != 0 && p.checked) columns.spoil();
  tile.sync();
  columns.write();
  tile.store(p.result, range);
}

}  // namespace

int team_columns(const Context& context, const Batch& x) {
  return with_type(x.dtype, [&]<class T>() { return TeamShape<T>::most_columns(context, x.rows); });
}

void qr_team(Context& context, const QrProblem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    const TeamShape<T> shape(p.a.rows, larger(p.a.cols, p.q_cols()));
    shape.with_kind(
        [&]<class Kind>(Kind) { gpu::launch(context, qr_team_kernel<T, Kind>, shape.grid(p.a.count), p, shape); });
  });
}

void reflect_team(Context& context, const Reflection& p, int width) {
  with_type(p.result.dtype, [&]<class T>() {
    const int room =
        smaller(smaller(p.steps(), kReflectorsPerRound), TeamShape<T>::most_columns(context, p.result.rows));
    const TeamShape<T> shape(p.result.rows, larger(smaller(width, p.result.cols), room));
    const gpu::Grid grid = shape.grid(p.result.count * ceil_div(p.result.cols, width));
    shape.with_kind(
        [&]<class Kind>(Kind) { gpu::launch(context, reflect_team_kernel<T, Kind>, grid, p, shape, width); });
  });
}

}  // namespace shoal::impl
