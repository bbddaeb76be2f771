// Applies the reduction's reflectors to the singular vectors of the bidiagonal matrix, in the registers of GPU threads.
// S threads share two vectors, and each has a packet out of every chunk of their entries.
#include <bit>

#include "gpu/team.hpp"
#include "ops/svd/stages.hpp"
#include "ops/svd/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, int N, int S>
class VectorPair {
 public:
  static constexpr int kWide = 16 / sizeof(T), kChunk = S * kWide, kOwned = N / S;
  using Packet = gpu::Packet<T, kWide>;

  // The team has `pairs` of them, and this one the vectors first_ and first_ + pairs of its `cols`.
  SHOAL_DEVICE VectorPair(const Teammate& mate, int pairs, int n, int cols)
      : mate_(mate), n_(n), cols_(cols), pairs_(pairs), first_(mate.rank / S), part_(mate.rank % S) {}

  SHOAL_DEVICE void load(Rows<Real<T>> from, const std::int32_t* columns, Real<T> poison) {
    SHOAL_UNROLL
    for (int c = 0; c < 2; ++c) {
      const Real<T>* column = from[part_ * kWide] + columns[smaller(first_ + c * pairs_, cols_ - 1)];
      SHOAL_UNROLL
      for (int l = 0; l < kOwned; ++l) x_[c][l] = row(l) < n_ ? column[offset(l) * from.stride] : 0;
    }
    poison_ = filled<T>(poison);
  }

  // x <- H[count - 1] ... H[0] x
  SHOAL_DEVICE void reflect(const T* reflectors, const T* taus, int count) {
    const T* u = reflectors + part_ * kWide;
    gpu::for_constants<1, N / kChunk + 1>([&](auto chunks) {
      constexpr int kChunks = decltype(chunks)::value;
      SHOAL_UNROLL_BY(1)
      for (int k = (kChunks - 1) * kChunk; k < smaller(kChunks * kChunk, count); ++k, u += kChunks * kChunk) {
        Packet packets[kChunks];
        T sums[2][2] = {};
        SHOAL_UNROLL
        for (int l = 0; l < kChunks * kWide; ++l) {
          if (l % kWide == 0) packets[l / kWide] = Packet::load(u + offset(l));
          const T y = conj(packets[l / kWide].at[l % kWide]);
          sums[0][l % 2] = mul_add(y, x_[0][l], sums[0][l % 2]), sums[1][l % 2] = mul_add(y, x_[1][l], sums[1][l % 2]);
        }
        SHOAL_UNROLL
        for (int c = 0; c < 2; ++c) {
          const T factor = -taus[k] * gpu::reduce_lanes<S>(sums[c][0] + sums[c][1]);
          SHOAL_UNROLL
          for (int l = 0; l < kChunks * kWide; ++l)
            x_[c][l] = mul_add(factor, packets[l / kWide].at[l % kWide], x_[c][l]);
        }
      }
    });
  }

  SHOAL_DEVICE void store_by_rows(const Matrix<T>& to) const {
    SHOAL_UNROLL
    for (int c = 0; c < 2; ++c) {
      const int rows = mate_.present && first_ + c * pairs_ < cols_ ? n_ : 0;
      T* column = &to(part_ * kWide, first_ + c * pairs_);
      SHOAL_UNROLL
      for (int l = 0; l < kOwned; ++l)
        if (row(l) < rows) column[offset(l) * to.row_stride] = to.oriented(x_[c][l] + poison_);
    }
  }

  // Half of the vectors at a time pass through shared memory, so that the stores coalesce.
  SHOAL_DEVICE void store_by_columns(const Matrix<T>& to) const {
    const Rows<T> tile = {reinterpret_cast<T*>(mate_.shared), tile_pitch(n_)};
    SHOAL_UNROLL
    for (int c = 0; c < 2; ++c) {
      gpu::sync_block();
      SHOAL_UNROLL
      for (int l = 0; l < kOwned; l += kWide) {
        Packet packet;
        SHOAL_UNROLL
        for (int e = 0; e < kWide; ++e) packet.at[e] = to.oriented(x_[c][l + e] + poison_);
        if (mate_.present && row(l) < n_) packet.store(tile[first_] + row(l));
      }
      gpu::sync_block();
      const int count = smaller(pairs_, cols_ - c * pairs_);
      SHOAL_UNROLL_BY(1)
      for (int i = mate_.rank; mate_.present && i < n_; i += pairs_ * S) {
        T* entry = &to(i, c * pairs_);
        SHOAL_UNROLL_BY(4)
        for (int k = 0; k < count; ++k, entry += to.col_stride) *entry = tile[k][i];
      }
    }
  }
  SHOAL_INLINE static int tile_pitch(int n) { return (ceil_div(n, kWide) | 1) * kWide; }

 private:
  SHOAL_DEVICE static int offset(int l) { return l / kWide * kChunk + l % kWide; }
  SHOAL_DEVICE int row(int l) const { return offset(l) + part_ * kWide; }

  const Teammate& mate_;
  int n_, cols_, pairs_, first_, part_;
  T poison_, x_[2][kOwned];
};

// What a block does for its matrices: some of the vectors of one side.
struct Shares {
  Batch to[2];  // U and Vh^T
  int first_side, sides, slices;
};

template <class T, int N, int S>
__global__ void __launch_bounds__(PackedTeams::kMostThreads)
    svd_back_kernel(const SHOAL_GRID_CONSTANT Stages stages, const SHOAL_GRID_CONSTANT Shares shares,
                    const std::int32_t* info, PackedTeams teams) {
  using R = Real<T>;
  using Pair = VectorPair<T, N, S>;
  const unsigned block = unsigned(gpu::block_index()), jobs = shares.sides * shares.slices;
  const int job = int(block % jobs), side = shares.first_side + job % shares.sides, n = stages.layout.n;
  const int pairs = teams.size / S, first = job / shares.sides * 2 * pairs;
  const Batch& to = shares.to[side];
  const Teammate mate(teams, to.count, block / jobs);
  const Index m = mate.matrix;
  const int cols = smaller(to.cols - first, 2 * pairs);
  Pair pair(mate, pairs, n, cols);
  pair.load(stages.vectors_of<R>(m, side), stages.columns_of(m) + first, info[m] == 0 ? 0 : kNaN<R>);
  T* reflectors = reinterpret_cast<T*>(mate.shared);
  const T* kept = stages.reflectors_of<T>(m, side);
  SHOAL_UNROLL_BY(4)
  for (int k = mate.rank * Pair::kWide; k < (mate.present ? stages.reflectors.cols : 0); k += teams.size * Pair::kWide)
    Pair::Packet::load(kept + k).store(reflectors + k);
  gpu::sync_block();
  pair.reflect(reflectors, reflectors + stages.layout.taus(), n - side);
  Matrix<T> result = to.matrix<T>(m);
  result.data += first * to.col_stride;
  to.row_major() ? pair.store_by_rows(result) : pair.store_by_columns(result);
}

template <class T, Bucket kBucket>
PackedTeams teams_for(const Context& context, const Batch& a, int cols) {
  const int all = ceil_div(cols, 2), pairs = ceil_div(all, ceil_div(all * kBucket.threads, PackedTeams::kMostThreads));
  const int tile = pairs * VectorPair<T, kBucket.order, kBucket.threads>::tile_pitch(a.rows);
  return {context, pairs * kBucket.threads, larger(reflector_layout(a).size(), tile) * Index{sizeof(T)}};
}

}  // namespace

ReflectorLayout reflector_layout(const Batch& a) {
  return gpu::with_bucket<kSvdBackBuckets, ReflectorLayout>(a.dtype, a.rows, [&]<class T, Bucket kBucket>() {
    return ReflectorLayout{a.rows, std::countr_zero(unsigned{VectorPair<T, kBucket.order, kBucket.threads>::kChunk})};
  });
}

bool back_fits(Context& context, const SvdProblem& p) {
  if (!p.u && !p.vh) return true;
  return gpu::with_bucket<kSvdBackBuckets, bool>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    return p.a.rows <= kBucket.order && teams_for<T, kBucket>(context, p.a, p.a.rows).grid(1).fits(context);
  });
}

void transform_back(Context& context, const SvdProblem& p, const Stages& stages) {
  const int cols = p.s.rows;
  if ((!p.u && !p.vh) || cols == 0) return;
  gpu::with_bucket<kSvdBackBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    const PackedTeams teams = teams_for<T, kBucket>(context, p.a, cols);
    const Shares shares = {
        {p.u, p.vh.transposed()}, p.u ? 0 : 1, p.u && p.vh ? 2 : 1, ceil_div(cols, 2 * teams.size / kBucket.threads)};
    gpu::Grid grid = teams.grid(p.a.count);
    grid.blocks *= Index{shares.sides} * shares.slices;
    gpu::launch(context, svd_back_kernel<T, kBucket.order, kBucket.threads>, grid, stages, shares, p.info, teams);
  });
}

}  // namespace shoal::impl
