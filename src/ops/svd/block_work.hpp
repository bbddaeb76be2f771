// The working memory of a GPU block that computes one SVD.
#pragma once

#include <bit>

#include "ops/svd/block_columns.hpp"
#include "ops/svd/svd.hpp"

namespace shoal::impl {

// Sizes, and the place of each part: in shared memory while there is room, and after that in the block's scratch.
struct BlockPlan {
  static constexpr int kMostThreads = 512;
  static constexpr Index kPartialBytes = kMostThreads / gpu::kWarp * sizeof(double);
  enum { kVectors, kB, kV, kAngles, kParts };

  int m, n, u_cols;  // padded to whole tiles
  int rounds;        // a power of two; round r pairs column j with column j ^ r
  bool has_v;
  int threads;
  ColumnGroup group;
  bool on_chip[kParts];
  Index offsets[kParts];
  Index shared_bytes = kPartialBytes, scratch_bytes = 0;

  // Whether multiply_in_place has the threads that it needs.
  SHOAL_INLINE bool multiplies() const { return n / kTile <= threads; }
};

template <class T>
BlockPlan plan_block(const Context& context, const SvdProblem& p) {
  BlockPlan plan;
  const int m = plan.m = round_up(p.a.rows, kTile), n = plan.n = round_up(p.a.cols, kTile);
  plan.u_cols = larger(n, p.u.cols);
  plan.rounds = int(std::bit_ceil(unsigned(n)));
  plan.has_v = bool(p.vh);
  plan.threads = int(smaller<Index>(round_up(Index{m} * n / (kTile * kTile), gpu::kWarp), BlockPlan::kMostThreads));
  const int share = larger(2 * plan.threads / plan.rounds, m / BlockColumns<T>::kWide / 4);
  plan.group = {int(std::bit_floor(unsigned(smaller(larger(share, 4), gpu::kWarp))))};

  const Index square = Index{n} * BlockColumns<T>::pitch(n) * Index{sizeof(T)};
  const Index bytes[] = {round_up(Index{m} * 4 * Index{sizeof(T)} + (Index{2} * n + plan.rounds) * 4, 16),
                         Index{plan.u_cols} * BlockColumns<T>::pitch(m) * Index{sizeof(T)}, plan.has_v ? square : 0,
                         square};
  for (int part = 0; part < BlockPlan::kParts; ++part) {
    plan.on_chip[part] = plan.shared_bytes + bytes[part] <= Index(context.device->shared_bytes);
    Index& used = plan.on_chip[part] ? plan.shared_bytes : plan.scratch_bytes;
    plan.offsets[part] = used, used += bytes[part];
  }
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

  // With kOnChip the compiler knows that every part is in shared memory, and uses its cheaper addresses.
  template <bool kOnChip>
  SHOAL_DEVICE static BlockWork at(const BlockPlan& plan, std::byte* scratch) {
    const auto part = [&](int k) {
      std::byte* memory = kOnChip || plan.on_chip[k] ? gpu::shared_memory<std::byte>()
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
