// The working memory of a GPU block that computes one SVD.
#pragma once

#include "ops/svd/block_columns.hpp"
#include "ops/svd/svd.hpp"

namespace shoal::impl {

// Sizes, and the place of each part: in shared memory while there is room, and after that in the block's scratch.
struct BlockPlan {
  static constexpr int kMostThreads = 512;
  static constexpr Index kPartialBytes = kMostThreads / gpu::kWarp * sizeof(double);
  enum { kVectors, kB, kV, kAngles, kParts };

  int m, n;    // padded to whole tiles
  int rounds;  // a power of two; round r pairs column j with column j ^ r
  bool has_v;
  int threads;
  ColumnGroup group;
  bool on_chip[kParts];
  Index offsets[kParts];
  Index shared_bytes, scratch_bytes;

  // Whether multiply_in_place has the threads that it needs.
  SHOAL_INLINE bool multiplies() const { return n / kTile <= threads; }
};

template <class T>
SHOAL_INLINE constexpr BlockPlan plan_block(int rows, int cols, int u_cols, bool has_v, Index most_shared_bytes) {
  const int m = round_up(rows, kTile), n = round_up(cols, kTile);
  BlockPlan plan = {m, n, 1, has_v, 0, {2}, {}, {}, BlockPlan::kPartialBytes, 0};
  while (plan.rounds < n) plan.rounds *= 2;
  plan.threads = int(smaller<Index>(round_up(Index{m} * n / (kTile * kTile), gpu::kWarp), BlockPlan::kMostThreads));
  // Groups are as large as the pairs of a round leave threads for, or as gives a thread four packets.
  const int share = smaller(larger(2 * plan.threads / plan.rounds, m / BlockColumns<T>::kWide / 4), gpu::kWarp);
  while (2 << plan.group.bits <= share) ++plan.group.bits;

  const Index square = Index{n} * BlockColumns<T>::pitch(n) * Index{sizeof(T)};
  const Index bytes[] = {round_up(Index{m} * 4 * Index{sizeof(T)} + (Index{2} * n + plan.rounds) * 4, 16),
                         larger<Index>(n, u_cols) * BlockColumns<T>::pitch(m) * Index{sizeof(T)}, has_v ? square : 0,
                         square};
  for (int part = 0; part < BlockPlan::kParts; ++part) {
    plan.on_chip[part] = plan.shared_bytes + bytes[part] <= most_shared_bytes;
    Index& used = plan.on_chip[part] ? plan.shared_bytes : plan.scratch_bytes;
    plan.offsets[part] = used, used += bytes[part];
  }
  return plan;
}

// What a kernel knows of its plan when it is compiled.
enum class Fit {
  anywhere,
  on_chip,  // every part is in shared memory, whose addresses are cheaper
  one_warp  // the whole plan, without which the smallest matrices spend half of their instructions on indices
};

inline constexpr int kOneWarpOrder = 16;

template <class T>
SHOAL_INLINE constexpr BlockPlan one_warp_plan(bool has_v) {
  constexpr BlockPlan kPlan = plan_block<T>(kOneWarpOrder, kOneWarpOrder, kOneWarpOrder, true, 1 << 15);
  BlockPlan plan = kPlan;
  plan.has_v = has_v;
  return plan;
}

template <class T>
struct BlockWork {
  using R = Real<T>;

  BlockColumns<T> b, angles, v;  // b is A V, and in the end U; v has no rows if V is not wanted
  T *x, *along;                  // a new column of U, and its components along the others
  R *squares, *spare;            // the columns' squared norms; their singular values, then the room in the rows
  int *unsettled, *source, *pending;
  R* partial;

  template <Fit kFit>
  SHOAL_DEVICE static BlockWork at(const BlockPlan& plan, std::byte* scratch) {
    const auto part = [&](int k) {
      std::byte* memory = kFit != Fit::anywhere || plan.on_chip[k] ? gpu::shared_memory<std::byte>()
                                                                   : scratch + gpu::block_index() * plan.scratch_bytes;
      return reinterpret_cast<T*>(memory + plan.offsets[k]);
    };
    T* x = part(BlockPlan::kVectors);
    R* squares = reinterpret_cast<R*>(x + Index{2} * plan.m);
    int* flags = reinterpret_cast<int*>(squares + Index{2} * plan.m);
    return {{part(BlockPlan::kB), plan.m},
            {part(BlockPlan::kAngles), plan.n},
            {part(BlockPlan::kV), plan.has_v ? plan.n : 0},
            x,
            x + plan.m,
            squares,
            squares + plan.m,
            flags,
            flags + plan.n,
            flags + Index{2} * plan.n,
            gpu::shared_memory<R>()};
  }
};

// Calls f(k) for k < count with the block's threads.
template <class F>
SHOAL_DEVICE void block_for(int count, F f) {
  SHOAL_UNROLL_BY(1)
  for (int k = gpu::thread_index(); k < count; k += gpu::block_size()) f(k);
}

}  // namespace shoal::impl
