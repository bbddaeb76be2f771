// Substitution for one right-hand side at a time, which stays in shared memory through all the steps of a solve. A team
// of W threads takes the triangle in tiles of order W, with a row in each thread. If there are several tiles, W is a
// warp, and the warps of a block may share them.
#pragma once

#include "gpu/buckets.hpp"
#include "gpu/search.hpp"
#include "ops/common/gpu_vector_tile.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/common/triangular_fault.hpp"

namespace shoal::impl {

// The width of a tile. The widest serves any order.
inline constexpr Bucket kVectorBuckets[] = {{kEveryType, 8}, {kEveryType, 16}, {kEveryType, 32}};

struct VectorTeams {
  static constexpr int kMostThreads = 512;

  int n, warps = 1;  // of a team
  int bytes;         // of shared memory, for each team: tiles, the vector, and an int for each entry
  gpu::Grid grid;

  VectorTeams(const Context& context, const Batch& a) : n(a.rows) {
    gpu::with_bucket<kVectorBuckets>(a.dtype, n, [&]<class T, Bucket kBucket>() {
      constexpr int W = kBucket.order, kTileBytes = VectorTile<T, W>::kElements * sizeof(T);
      // Warps wait for one another, so a matrix gets no more of them than it takes to fill the GPU.
      const auto tiles = static_cast<Index>(context.device->shared_bytes) * 3 / 4 / kTileBytes;
      const Index wanted = tiles / ceil_div(a.count, context.device->multiprocessors);
      warps = int(larger<Index>(smaller<Index>(smaller(ceil_div(n, W), kMostThreads / gpu::kWarp), wanted), 1));
      bytes = gpu::Team<W>::template stride<T>(warps * kTileBytes + round_up(smaller(n, 1 << 20), W) * (sizeof(T) + 4));
      grid = warps == 1 ? gpu::Team<W>::grid(a.count, bytes) : gpu::Grid{a.count, warps * W, std::size_t(bytes)};
    });
  }
};

// Every thread of the block makes each call. A spare team repeats the last matrix, and writes nothing.
template <class T, int W>
class VectorSolver {
  using Team = gpu::Team<W>;
  using Tile = VectorTile<T, W>;
  using Slot = typename Tile::Slot;
  static constexpr bool kTiled = W == gpu::kWarp;

 public:
  TriangularFault fault;
  Index matrix;

  SHOAL_DEVICE VectorSolver(const VectorTeams& teams, Index count)
      : fault(teams.n), n_(teams.n), warps_(kTiled ? teams.warps : 1) {
    const Index own = warps_ == 1 ? Team::matrix() : gpu::block_index();
    matrix = smaller(own, count - 1), spare_ = own >= count;
    auto* tiles =
        reinterpret_cast<Slot*>(gpu::shared_memory<char>() + (warps_ == 1 ? Team::index_in_block() : 0) * teams.bytes);
    tile_.data = tiles + part() * Tile::kElements, x_ = tiles + warps_ * Tile::kElements;
  }

  SHOAL_DEVICE int rank() const { return part() * W + Team::rank(); }
  SHOAL_DEVICE T& operator[](int i) const { return x_[i].at[0]; }
  SHOAL_DEVICE int& integer(int i) const { return reinterpret_cast<int*>(x_ + round_up(n_, W))[i]; }
  SHOAL_DEVICE void sync() const { warps_ == 1 ? gpu::sync_warp() : gpu::sync_block(); }
  SHOAL_DEVICE bool any(bool x) const {
    return warps_ == 1 ? gpu::largest_in_lanes<W>(unsigned{x}) != 0 : gpu::block_any(x);
  }
  // Calls f(i) for this thread's share of the entries.
  template <class F>
  SHOAL_DEVICE void for_entries(F f) const {
    SHOAL_UNROLL_BY(1)
    for (int i = rank(); i < n_; i += warps_ * W) {
      f(i);
      if (!kTiled) break;
    }
  }

  // Starts to load the first tile of `part` of A. A unit diagonal is not read.
  SHOAL_DEVICE void prefetch(const Matrix<T>& a, Part part, bool unit_diagonal = false) {
    const int rows = smaller(n_, W);
    if (this->part() == 0 && (!has_corner_ || n_ > W)) tile_.load(a, rows, rows, part, unit_diagonal);
    has_corner_ = true;
  }

  // Returns whether this thread's share is finite.
  SHOAL_DEVICE bool read(const Matrix<T>& b, int col) const {
    bool finite = true;
    for_entries([&](int i) { finite &= is_finite((*this)[i] = b.get(i, col)); });
    return finite;
  }
  SHOAL_DEVICE void write(const Matrix<T>& x, int col) const {
    if (!spare_) for_entries([&](int i) { x.set(i, col, (*this)[i]); });
  }

  // Solves with the lower triangle of A, the upper one, or the adjoint of the lower. The first tile of the diagonal is
  // the one that prefetch or the solve before left behind, and the others are loaded as `part` says. zero(k) hears of
  // zeros on the diagonal.
  template <bool kUpper, bool kAdjoint, class Zero>
  SHOAL_DEVICE void solve(const Matrix<T>& a, Part part, bool unit_diagonal, Zero zero) {
    const int tiles = kTiled ? ceil_div(n_, W) : 1;
    SHOAL_UNROLL_BY(1)
    for (int step = 0; step < tiles; ++step) {
      const int left = (kUpper ? tiles - 1 - step : step) * W, cols = smaller(n_ - left, W);
      SHOAL_UNROLL_BY(1)
      for (int round = 0; round < tiles - step; round += warps_) {
        const int distance = round + this->part(), top = left + (kUpper ? -W : W) * distance;
        const int rows = distance < tiles - step ? smaller(n_ - top, W) : 0;
        if (distance > 0 && rows > 0) {
          kAdjoint ? tile_.load(starting_at(a, left, top), cols, rows)
                   : tile_.load(starting_at(a, top, left), rows, cols);
        } else if (distance == 0 && step > 0) {
          tile_.load(starting_at(a, top, left), rows, cols, part, unit_diagonal && part != Part::all);
        }
        gpu::finish_copies();
        if (distance == 0) substitute<kUpper, kAdjoint>(left, cols, unit_diagonal, zero);
        if (kTiled && round == 0) sync();
        if (kTiled && distance > 0 && Team::rank() < rows)
          (*this)[top + Team::rank()] -= tile_.template product<kAdjoint>(x_ + left, cols);
        gpu::sync_warp();
      }
    }
    sync();
  }

  // The worst of the team's faults, once the tiles are no longer needed.
  SHOAL_DEVICE std::int32_t info() {
    if (tile_.probe != 0) fault.of_a();
    const auto own = unsigned(fault.rank);
    fault.rank =
        int(warps_ == 1 ? gpu::largest_in_lanes<W>(own)
                        : gpu::largest_in_team<VectorTeams::kMostThreads>(own, gpu::shared_memory<unsigned>(), warps_));
    return fault.info();
  }
  SHOAL_DEVICE void report(std::int32_t code, std::int32_t* info, const Batch& x) const {
    sync();
    if (!spare_ && rank() == 0) info[matrix] = code;
    if (!spare_ && code != 0) fill_with_nan(transposed(x.matrix<T>(matrix)), x.cols, n_, Part::all, rank(), warps_ * W);
  }

 private:
  SHOAL_DEVICE int part() const { return warps_ == 1 ? 0 : gpu::warp_index(); }

  template <bool kUpper, bool kAdjoint, class Zero>
  SHOAL_DEVICE void substitute(int first, int n, bool unit_diagonal, Zero zero) {
    const int own = Team::rank();
    const T pivot = tile_.template pivot<kAdjoint>(n, unit_diagonal), y = own < n ? (*this)[first + own] : T(0);
    if (largest_part(pivot) == 0) zero(first + own);
    const T unknown = tile_.template substitute<kUpper, kAdjoint>(y, Divisor<T>::of(pivot), n);
    if (own < n) (*this)[first + own] = unknown;
  }

  int n_, warps_;
  bool spare_, has_corner_ = false;
  Tile tile_;
  Slot* x_;
};

}  // namespace shoal::impl
