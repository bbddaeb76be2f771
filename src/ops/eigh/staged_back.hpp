// The staged method's transformation of the eigenvectors back, V = Q Z, with their normalization and phase.
#pragma once

#include "gpu/async_copy.hpp"
#include "math/conventions.hpp"
#include "ops/eigh/staged_handover.hpp"
#include "ops/eigh/tuning.hpp"

namespace shoal::impl {

// A group of Q threads has kCount vectors of at most N components, so that a number read from a reflector serves them
// all. Each thread has a run of every chunk of components. Group g of a team's G has its vectors g, g + G, ...
template <class T, int N, int Q, int kCount>
class VectorGroup {
  using R = Real<T>;
  static constexpr int kChunk = kReflectorChunk, kRun = kChunk / Q, kOwned = N / Q;
  static_assert(N % kChunk == 0 && kChunk % Q == 0);

 public:
  // The groups come in pairs whose lanes alternate, since shared memory serves two neighbours with one address at once.
  SHOAL_INLINE static constexpr int groups(int vectors) { return round_up(ceil_div(larger(vectors, 1), kCount), 2); }
  static constexpr int kMostThreads = larger(round_up(groups(N) * Q, gpu::kWarp), 128);
  static constexpr int kRegisters = (kCount * kOwned + kCount + kOwned / 2) * int{sizeof(T)} / 4 + 28;

  SHOAL_DEVICE VectorGroup(const Eigenproblem& p, int n, int rank)
      : n_(n),
        part_(rank / 2 % Q),
        group_(rank / (2 * Q) * 2 + rank % 2),
        groups_(groups(p.v.cols)),
        wanted_(smaller(p.v.cols, n - p.first)) {}

  SHOAL_DEVICE void load(const Handover& from, Index m, int first) {
    SHOAL_UNROLL
    for (int r = 0; r < kCount; ++r) {
      const R* z = from.z<R>(m)[index(0)] + (column(r) < wanted_ ? first + column(r) : 0);
      SHOAL_UNROLL
      for (int l = 0; l < kOwned; ++l) {
        x_[r][l] = index(l) < n_ ? *z : R(0);
        z += (index(l + 1) - index(l)) * from.pitch;
      }
    }
  }

  // x <- H[steps - 1] ... H[1] x
  SHOAL_DEVICE void transform(const T* tau, const T* reflectors, int steps) {
    const T* u = reflectors + part_ * kRun;
    gpu::for_constants<kChunk, N + kChunk, kChunk>([&](auto end) {
      constexpr int kEnd = decltype(end)::value;
      SHOAL_UNROLL_BY(1)
      for (int k = kEnd - kChunk + 1; k < smaller(kEnd + 1, steps); ++k, u += kEnd) {
        T sums[kCount] = {};
        for_entries<kEnd>(u, [&](int r, int l, T y) { sums[r] = mul_add(conj(y), x_[r][l], sums[r]); });
        SHOAL_UNROLL
        for (T& sum : sums) sum = -tau[k] * over_group(sum);
        // A barrier makes the assembler load u again, where keeping it would spill.
        if constexpr (2 * kEnd > N && kCount * kOwned * sizeof(T) > 384) gpu::sync_warp();
        for_entries<kEnd>(u, [&](int r, int l, T y) { x_[r][l] = mul_add(sums[r], y, x_[r][l]); });
      }
    });
  }

  // As finish_vector, and to unit length.
  SHOAL_DEVICE void finish(R poison) {
    SHOAL_UNROLL
    for (T(&x)[kOwned] : x_) {
      R largest = 0, squares[2] = {};
      SHOAL_UNROLL
      for (int l = 0; l < kOwned; ++l)
        largest = larger(largest, abs_squared(x[l])), squares[l % 2] = dot_add(x[l], x[l], squares[l % 2]);
      const R threshold = over_group(largest, gpu::Larger{}) * kLeadingShare<R>;
      int own = N;
      T leading = T(0);
      SHOAL_UNROLL
      for (int l = kOwned - 1; l >= 0; --l)
        if (reaches(x[l], threshold)) own = index(l), leading = x[l];
      const int at = -over_group(-own, gpu::Larger{});
      const T factor =
          phase_of(over_group(own == at ? leading : T(0))) * inverse_root(over_group(squares[0] + squares[1]));
      SHOAL_UNROLL
      for (int l = 0; l < kOwned; ++l) {
        x[l] = mul_add(x[l], factor, filled<T>(poison));
        if constexpr (kIsComplex<T>) x[l].im = index(l) == at ? poison : x[l].im;
      }
    }
  }

  SHOAL_DEVICE void store_by_rows(const Matrix<T>& v) const {
    SHOAL_UNROLL
    for (int r = 0; r < kCount; ++r) {
      if (column(r) >= wanted_) continue;
      T* to = &v(index(0), column(r));
      SHOAL_UNROLL
      for (int l = 0; l < kOwned; ++l) {
        if (index(l) < n_) *to = v.oriented(x_[r][l]);
        to += (index(l + 1) - index(l)) * v.row_stride;
      }
    }
  }

  // One vector of each group at a time passes through `slab`, so that the stores run along memory.
  SHOAL_DEVICE void store_by_columns(const Matrix<T>& v, T* slab, int rank) const {
    const int n = larger(n_, 1), pitch = n | 1, down = groups_ * Q % n, across = groups_ * Q / n;
    SHOAL_UNROLL
    for (int r = 0; r < kCount; ++r) {
      gpu::sync_block();
      SHOAL_UNROLL
      for (int l = 0; l < kOwned; ++l)
        if (index(l) < n_) slab[group_ * pitch + index(l)] = x_[r][l];
      gpu::sync_block();
      SHOAL_UNROLL_BY(1)
      for (int i = rank % n, k = rank / n; k < smaller(groups_, wanted_ - r * groups_);) {
        v.set(i, r * groups_ + k, slab[k * pitch + i]);
        i += down, k += across;
        if (i >= n) i -= n, ++k;
      }
    }
  }

 private:
  SHOAL_DEVICE int column(int r) const { return group_ + r * groups_; }
  SHOAL_DEVICE int index(int l) const { return l / kRun * kChunk + l % kRun + part_ * kRun; }
  template <class X, class Op = gpu::Plus>
  SHOAL_DEVICE static X over_group(X x, Op op = {}) {
    return gpu::reduce_lanes<2 * Q, 2>(x, op);
  }

  // Calls f(r, l, entry l of u) for each vector r and this thread's components below kEnd.
  template <int kEnd, class F>
  SHOAL_DEVICE static void for_entries(const T* u, F f) {
    constexpr int kWide = smaller<int>(kRun, 16 / sizeof(T));
    SHOAL_UNROLL
    for (int l = 0; l < kEnd / Q; l += kWide) {
      const auto packet = gpu::Packet<T, kWide>::load(u + l / kRun * kChunk + l % kRun);
      SHOAL_UNROLL
      for (int e = 0; e < kWide * kCount; ++e) f(e % kCount, l + e / kCount, packet.at[e / kCount]);
    }
  }

  int n_, part_, group_, groups_, wanted_;
  T x_[kCount][kOwned];
};

template <class T, class Group>
__global__ void __launch_bounds__(Group::kMostThreads, blocks_with(Group::kRegisters, Group::kMostThreads))
    staged_back_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Handover from,
                       const SHOAL_GRID_CONSTANT PackedTeams teams) {
  constexpr int kWide = 16 / sizeof(T);
  using Run = gpu::Packet<T, kWide>;
  const auto [m, order, rank, memory] = teams.member<T>(p);
  const int n = order > 0 ? from.order<Real<T>>(p, m) : 0;
  if (!gpu::block_any(n > 0)) return;
  // Beyond a matrix's own order, zeros make the reflections of its neighbours harmless.
  const int taus = round_up(p.a.rows, kReflectorChunk), filled = n > 0 ? taus + reflector_start(n) : 0;
  for (int k = rank * kWide; k < filled; k += teams.size * kWide)
    gpu::start_copy(reinterpret_cast<Run*>(memory + k), reinterpret_cast<const Run*>(from.tau<T>(m) + k));
  Group group(p, n, rank);
  group.load(from, m, p.first);
  const bool failed = n > 0 && p.info[m] != 0;
  gpu::finish_copies();
  if (p.sizes) {
    for (int k = n + rank; k < taus && n > 0; k += teams.size) memory[k] = T(0);
    for (int k = filled + rank; k < taus + reflector_start(p.a.rows) && n > 0; k += teams.size) memory[k] = T(0);
    gpu::sync_block();
  }
  group.transform(memory, memory + taus, int(gpu::warp_max(n)));
  group.finish(failed ? kNaN<T> : 0);
  const Matrix<T> v = p.v.matrix<T>(m);
  v.row_major() ? group.store_by_rows(v) : group.store_by_columns(v, memory, rank);
}

template <class T>
void staged_transform_back(Context& context, const Eigenproblem& p, const Handover& handover) {
  gpu::with_bucket_of<kEighBackBuckets, T>(p.a.rows, [&]<class, BackBucket kBucket>() {
    using Group = VectorGroup<T, kBucket.order, kBucket.threads, kBucket.vectors>;
    const int n = p.a.rows, groups = Group::groups(p.v.cols);
    const int elements = larger(round_up(n, kReflectorChunk) + reflector_start(n), groups * (n | 1));
    const PackedTeams teams(context, groups * kBucket.threads, elements * int{sizeof(T)}, Group::kMostThreads);
    gpu::launch(context, staged_back_kernel<T, Group>, teams.grid(p.a.count), p, handover, teams);
  });
}

}  // namespace shoal::impl
