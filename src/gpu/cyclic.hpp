// For teams that hold a matrix in registers cyclically: thread (i, j) of kDown x kAcross has the entries
// (kDown a + i, kAcross b + j). All threads then have less to do as a factorization goes on, and each loads only a few
// entries of a shared vector for many multiplications.
#pragma once

#include "gpu/team.hpp"

namespace shoal::impl::gpu {

// A vector in shared memory whose entry kParts a + i is (i, a), so that a thread moves its part in wide accesses.
template <class T, int kParts, int kLength>
class CyclicVector {
 public:
  static constexpr int kRun = 16 / sizeof(T);
  using Run = Packet<T, kRun>;

  SHOAL_DEVICE T& operator()(int part, int a) { return runs_[part][a / kRun].at[a % kRun]; }
  // The run that holds entry a.
  SHOAL_DEVICE Run run(int part, int a) const { return runs_[part][a / kRun]; }

  template <int kFirst = 0, int kLast>
  SHOAL_DEVICE void read(int part, T (&to)[kLast]) const {
    SHOAL_UNROLL
    for (int first = kFirst / kRun * kRun; first < kLast; first += kRun) {
      const Run entries = run(part, first);
      SHOAL_UNROLL
      for (int a = larger(first, kFirst); a < smaller(first + kRun, kLast); ++a) to[a] = entries.at[a - first];
    }
  }

  // Sets entries kFirst ... kLast - 1 to entry(a), and others of their runs to zero.
  template <int kFirst, int kLast, class Entry>
  SHOAL_DEVICE void write(int part, Entry entry) {
    SHOAL_UNROLL
    for (int first = kFirst / kRun * kRun; first < kLast; first += kRun) {
      Run entries = {};
      SHOAL_UNROLL
      for (int a = larger(first, kFirst); a < smaller(first + kRun, kLast); ++a) entries.at[a - first] = entry(a);
      runs_[part][first / kRun] = entries;
    }
  }

 private:
  Run runs_[kParts][ceil_div(kLength, kRun) | 1];  // an odd pitch spreads the parts over the banks
};

// Whether x holds in a thread of this team, whatever its neighbours in the warp say.
template <int kSize>
SHOAL_DEVICE bool own_team_any(bool x) {
  if constexpr (kSize > kWarp) {
    return block_any(x);
  } else {
    return (ballot(x) >> (lane_index() & -kSize) & (~0U >> (kWarp - kSize))) != 0;
  }
}

// The blocks that a multiprocessor holds if a thread takes this many registers.
constexpr int blocks_with_registers(int threads, int registers) {
  return larger(larger(512 / round_up(registers, 8), 2) * 4 * kWarp / threads, 1);
}

}  // namespace shoal::impl::gpu
