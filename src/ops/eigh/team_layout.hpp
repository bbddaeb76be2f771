// How a team of GPU threads holds a matrix of order at most N.
#pragma once

#include <bit>

#include "gpu/team.hpp"
#include "ops/eigh/secular.hpp"

namespace shoal::impl {

// Thread i * S + s has part s of row i during the reduction, and of eigenvector i after it. Part s is 8 / S
// consecutive entries out of every chunk of 8, so the parts shrink evenly as the reduction goes on.
template <class T, int N, int S>
struct TeamLayout {
  using Element = T;
  using R = Real<T>;
  static constexpr int kOrder = N, kSplit = S, kChunk = 8, kRun = kChunk / S, kOwned = N / S;
  static constexpr int kRows = N * S <= gpu::kWarp ? int(std::bit_ceil(unsigned{N})) : round_up(N, gpu::kWarp / S);
  static constexpr int kHalf = int(std::bit_ceil(unsigned{N})) / 2;  // the larger half of the last merge
  static constexpr int kPitch = kHalf + 16 / int{sizeof(R)};
  using Team = gpu::Team<kRows * S>;

  // The registers that a thread needs beside its part of a row, and the blocks that a multiprocessor then holds.
  static constexpr int kOtherRegisters = (sizeof(R) == 4 ? 40 : 64) + (kIsComplex<T> ? 4 * int{sizeof(R)} : 0);
  static constexpr int kWarpsPerScheduler = larger(512 / round_up(kOwned * int{sizeof(T)} / 4 + kOtherRegisters, 8), 2);
  static constexpr int kBlocks = larger(kWarpsPerScheduler * 4 * gpu::kWarp / Team::kBlockSize, 1);
  static constexpr std::size_t kRegisterBytes = 4 * (512 / kWarpsPerScheduler - kOtherRegisters);

  struct Reduction {
    alignas(16) T column[N], product[N];
  };
  struct Merge {
    alignas(16) Pole<R> poles[kRows];
    Root<R> roots[kRows];
  };
  struct alignas(16) Shared {
    // First the lower triangle, then reflector k up to the end of its chunk, last a slab of the results.
    T reflectors[N * (N + kChunk) / 2];
    T tau[N];
    alignas(16) R d[kRows], e[kRows];
    R sums[2][Team::kWarps];
    union {
      Reduction reduction;
      Merge merge;
    };
    // The eigenvectors of the halves being merged. Last, since eigenvalues alone do not need it.
    alignas(16) R children[N * kPitch];
  };

  SHOAL_INLINE static constexpr int shared_bytes(bool vectors) {
    return Team::template stride<R>(int{sizeof(Shared)} - (vectors ? 0 : N * kPitch * int{sizeof(R)}));
  }
  SHOAL_DEVICE static int row() { return Team::rank() / S; }
  SHOAL_DEVICE static int part() { return Team::rank() % S; }
  // The index in the row or vector of this thread's entry l.
  SHOAL_DEVICE static int index(int l) { return l / kRun * kChunk + l % kRun + part() * kRun; }

  SHOAL_DEVICE static T* reflector(Shared& s, int base, int k) {
    return s.reflectors + base * (base + kChunk) / 2 + (k - base) * (base + kChunk);
  }

  // Calls f(l, from[index(l)]) for this thread's entries below kEnd, with wide loads.
  template <int kEnd, class X, class F>
  SHOAL_DEVICE static void for_owned(const X* from, F f) {
    constexpr int kWide = smaller(kRun, larger(16 / int{sizeof(X)}, 1));
    from += part() * kRun;
    SHOAL_UNROLL
    for (int l = 0; l < kEnd / S; l += kWide) {
      const auto packet = gpu::Packet<X, kWide>::load(from + l / kRun * kChunk + l % kRun);
      SHOAL_UNROLL
      for (int k = 0; k < kWide; ++k) f(l + k, packet.at[k]);
    }
  }
};

}  // namespace shoal::impl
