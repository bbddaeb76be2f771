// Threads that work on one matrix together.
#pragma once

#include "gpu/launch.hpp"

namespace shoal::impl::gpu {

struct Plus {
  template <class T>
  SHOAL_DEVICE T operator()(T a, T b) const {
    return a + b;
  }
};
struct Larger {
  template <class T>
  SHOAL_DEVICE T operator()(T a, T b) const {
    return larger(a, b);
  }
};

// Combines x over each group of kWidth lanes, taking every kStep-th. All of them get the same bits.
template <int kWidth, int kStep = 1, class T, class Op = Plus>
SHOAL_DEVICE T reduce_lanes(T x, Op op = {}) {
  SHOAL_UNROLL
  for (int step = kWidth / 2; step >= kStep; step /= 2) x = op(x, shuffle_xor(x, step));
  return x;
}

// Combines x over a block of whole warps. `partial` is shared memory for a T from each warp, and may be used again
// after the next barrier but one.
template <class T, class Op = Plus>
SHOAL_DEVICE T reduce_block(T x, T* partial, Op op = {}) {
  x = reduce_lanes<kWarp>(x, op);
  if (lane_index() == 0) partial[warp_index()] = x;
  sync_block();
  x = partial[0];
  for (int k = 1; k < block_size() / kWarp; ++k) x = op(x, partial[k]);
  return x;
}

// kSize is a power of two up to a warp, in which case teams share a block and keep in step within a warp, or a
// multiple of the warp, in which case the team is the block.
template <int kSize>
struct Team {
  static_assert(kWarp % kSize == 0 || kSize % kWarp == 0);
  static constexpr int kBlockSize = kSize > kWarp ? kSize : 64;
  static constexpr int kPerBlock = kBlockSize / kSize;
  static constexpr int kWarps = ceil_div(kSize, kWarp);

  // A team for each of `count` matrices, with `bytes` of shared memory each.
  static Grid grid(Index count, std::size_t bytes) {
    return {ceil_div(count, kPerBlock), kBlockSize, kPerBlock * bytes};
  }

  SHOAL_DEVICE static int rank() { return static_cast<int>(threadIdx.x % kSize); }
  SHOAL_DEVICE static int index_in_block() { return kPerBlock == 1 ? 0 : static_cast<int>(threadIdx.x / kSize); }
  // May lie past the end of the batch; such a team must still take part in every barrier and shuffle.
  SHOAL_DEVICE static Index matrix() { return block_index() * kPerBlock + index_in_block(); }

  SHOAL_DEVICE static void sync() { kSize > kWarp ? sync_block() : sync_warp(); }

  // Whether x holds anywhere in the team or in the teams that keep in step with it. Synchronizes.
  SHOAL_DEVICE static bool any(bool x) {
    if constexpr (kSize > kWarp) return block_any(x);
    sync_warp();
    return warp_any(x);
  }

  // Combines x over every kStep-th thread, and synchronizes. `partial` is as for reduce_block.
  template <int kStep = 1, class T, class Op = Plus>
  SHOAL_DEVICE static T reduce(T x, T* partial, Op op = {}) {
    x = reduce_lanes<smaller(kSize, kWarp), kStep>(x, op);
    if (kSize > kWarp && lane_index() == 0) partial[warp_index()] = x;
    sync();
    if constexpr (kSize > kWarp) {
      x = partial[0];
      SHOAL_UNROLL
      for (int k = 1; k < kWarps; ++k) x = op(x, partial[k]);
    }
    return x;
  }

  // The distance between the shared memory of neighbouring teams, padded so that those of a warp use different banks.
  template <class T>
  SHOAL_INLINE static constexpr int stride(int bytes) {
    return kSize >= kWarp ? round_up(bytes, 16) : round_up(bytes, 128) + larger(kSize * int{sizeof(T)} % 128, 16);
  }
};

// kCount elements, aligned so that shared memory moves them in as few accesses as it can.
template <class T, int kCount>
struct alignas(smaller(kCount * sizeof(T), 16)) Packet {
  T at[kCount];

  SHOAL_DEVICE static Packet load(const T* from) { return *reinterpret_cast<const Packet*>(from); }
  SHOAL_DEVICE void store(T* to) const { *reinterpret_cast<Packet*>(to) = *this; }
};

// Calls f(Fixed<k>{}) for k = kFirst, kFirst + kStep, ... before kLast, for loops whose bodies need k as a constant.
template <int kFirst, int kLast, int kStep = 1, class F>
SHOAL_DEVICE void for_constants(F&& f) {
  if constexpr (kStep > 0 ? kFirst < kLast : kFirst > kLast) {
    f(Fixed<kFirst>{});
    for_constants<kFirst + kStep, kLast, kStep>(f);
  }
}

}  // namespace shoal::impl::gpu
