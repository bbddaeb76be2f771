// Pivoted QR with the columns in the registers of a team. No column moves: it only learns its position.
#include "gpu/householder_team.hpp"
#include "ops/pivoted_qr/gpu_pivot.hpp"
#include "ops/pivoted_qr/methods.hpp"

namespace shoal::impl {
namespace {

// After the tile of a team that is a block.
constexpr int kCandidateBytes = kMostTeamThreads / gpu::kWarp * sizeof(Candidate<double>);

template <class T, class Kind>
class PivotingColumns : public TeamColumns<T, Kind, 0, true> {
  using Base = TeamColumns<T, Kind, 0, true>;
  using R = Real<T>;
  using Base::a_, Base::positions_, Base::tile_, Base::kLength;

 public:
  using Base::Base;

  // As TeamColumns::factor, for a matrix of n columns.
  SHOAL_DEVICE void factor(int steps, int n, T (&taus)[2]) {
    ColumnReflector<T> kept[2] = {{T(0), 0}, {T(0), 0}};
    this->template for_steps<false>(0, steps, [&](auto first_packet, int k) {
      constexpr int kFirst = first_packet.value;
      const int diagonal = k + tile_.shape.padding - this->offset(kFirst);
      T heads[2];
      R tails[2];
      measure<kFirst>(diagonal, heads, tails);
      Candidate<R> own = {-1, 0};
      Base::for_slots([&](int slot) {
        const R squares = tails[slot] + abs_squared(heads[slot]);
        const bool normal = squares >= kSmallestNormal<R> && is_finite(squares);
        const R length = normal ? fast_sqrt(squares) * this->powers[slot] : R(0);
        if (this->holds() && positions_[slot] >= k && positions_[slot] < n) own.consider({length, positions_[slot]});
      });
      const int pivot = best_of_team(own).position;
      const bool second = positions_[1] == pivot, owner = this->holds() && (second || positions_[0] == pivot);
      for (int& at : positions_) at = at == pivot ? k : (at == k ? pivot : at);
      if (owner) {
        const ColumnReflector<T> reflector(second ? heads[1] : heads[0], second ? tails[1] : tails[0]);
        if (this->share_ == 0) tile_.spare(k) = conj(reflector.tau);
        Base::for_slots([&](int slot) {
          if (second == (slot == 1)) kept[slot] = reflector, publish<kFirst>(a_[slot], k, diagonal, reflector.head);
        });
      }
      tile_.sync();
      this->template reflect<kFirst, 0>(k, k + 1);
    });
    this->finish(steps, true, kept, taus);
  }

 private:
  // Each column's entry on the diagonal, which is `diagonal` entries into packet kFirst, and the squares below it.
  template <int kFirst>
  SHOAL_DEVICE void measure(int diagonal, T (&heads)[2], R (&tails)[2]) const {
    Base::for_slots([&](int slot) {
      R sums[2] = {};
      heads[slot] = T(0);
      SHOAL_UNROLL
      for (int l = kFirst * kLength, w = 0; l < Base::kRows; ++l, ++w) {
        const T x = a_[slot][l];
        if (w < kLength && w == diagonal) heads[slot] = x;
        if (w >= kLength || w > diagonal) sums[l % 2] = dot_add(x, x, sums[l % 2]);
      }
      tails[slot] = sums[0] + sums[1];
    });
    SHOAL_UNROLL_BY(1)
    for (int step = 1; step < this->split(); step *= 2) {
      Base::for_slots([&](int slot) {
        heads[slot] += gpu::shuffle_xor(heads[slot], step), tails[slot] += gpu::shuffle_xor(tails[slot], step);
      });
    }
  }

  // Synchronizes.
  SHOAL_DEVICE Candidate<R> best_of_team(Candidate<R> best) const {
    if (!tile_.within_warp()) {
      auto* partial = reinterpret_cast<Candidate<R>*>(gpu::shared_memory<T>() + tile_.shape.tile_length);
      return best.among_lanes().among_warps(partial);
    }
    // Around the team, which need not be a power of two; meeting a candidate twice does no harm.
    SHOAL_UNROLL_BY(1)
    for (int step = this->split(); step < tile_.size; step *= 2) {
      const int lane = gpu::lane_index() + (tile_.rank + step < tile_.size ? step : step - tile_.size);
      best.consider({gpu::shuffle(best.length, lane), gpu::shuffle(best.position, lane)});
    }
    gpu::sync_warp();
    return best;
  }

  // Writes the reflector's vector to column k of the tile.
  template <int kFirst>
  SHOAL_DEVICE void publish(const T* x, int k, int diagonal, T head) const {
    SHOAL_UNROLL
    for (int q = kFirst; q < Base::kPackets; ++q) {
      typename Base::Packet packet;
      SHOAL_UNROLL
      for (int w = 0; w < kLength; ++w)
        packet.at[w] = q > kFirst || w > diagonal ? x[q * kLength + w] : (w == diagonal ? head : T(0));
      packet.store(tile_.column(k) + this->offset(q));
    }
  }
};

template <class T, class Kind>
__global__ void __launch_bounds__(Kind::kMostThreads, Kind::kLeastBlocks)
    pivoted_team_kernel(const SHOAL_GRID_CONSTANT PivotedQr p, const SHOAL_GRID_CONSTANT TeamShape<T> shape) {
  const Tile<T, Kind> tile(shape, p.a.count);
  PivotingColumns<T, Kind> columns(tile);
  T taus[2];
  columns.clear_tile(p.a.cols);
  tile.load(p.a, {0, p.a.cols});
  const bool finite = !tile.any(!columns.read_scaled());
  columns.factor(p.steps(), p.a.cols, taus);
  const auto info = std::int32_t(qr_info<Real<T>>(finite, !tile.any(!columns.unscaled_in_range())));
  if (info != 0) columns.spoil(), taus[0] = taus[1] = filled<T>(kNaN<T>);
  if (tile.in_batch && columns.leads()) {
    if (tile.rank == 0) p.info[tile.matrix] = info;
    columns.for_slots([&](int slot) {
      const int origin = columns.index(slot), at = columns.position(slot);
      if (origin < p.a.cols) p.permutation.matrix<std::int32_t>(tile.matrix)(info == 0 ? at : origin, 0) = origin;
      if (p.tau && at < p.steps()) p.tau.matrix<T>(tile.matrix).set(at, 0, taus[slot]);
    });
  }
  const bool clears = p.r && info == 0;
  columns.write([&](int slot, int i, T x) { return clears && i > columns.position(slot) ? T(0) : x; });
  tile.store(p.r ? p.r : p.factors, {0, p.a.cols});
  if (!p.q) return;
  columns.form_q(p.steps(), taus);
  columns.write();
  tile.store(p.q, {0, p.q.cols});
}

template <class T>
gpu::Grid grid_of(const TeamShape<T>& shape, Index count) {
  gpu::Grid grid = shape.grid(count);
  grid.shared_bytes += kCandidateBytes;
  return grid;
}

}  // namespace

bool pivoted_team_fits(Context& context, const PivotedQr& p) {
  return with_type(p.a.dtype, [&]<class T>() {
    const int columns = larger(p.a.cols, p.q_cols());
    return columns <= TeamShape<T>::most_columns(context, p.a.rows) &&
           grid_of(TeamShape<T>(p.a.rows, columns), 1).fits(context);
  });
}

void pivoted_team(Context& context, const PivotedQr& p) {
  with_type(p.a.dtype, [&]<class T>() {
    const TeamShape<T> shape(p.a.rows, larger(p.a.cols, p.q_cols()));
    shape.with_kind([&]<class Kind>(Kind) {
      gpu::launch(context, pivoted_team_kernel<T, Kind>, grid_of(shape, p.a.count), p, shape);
    });
  });
}

}  // namespace shoal::impl
