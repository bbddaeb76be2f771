// Gaussian elimination by a team whose threads hold the rows of a panel in registers.
//
// Rows stay in their threads: an exchange only changes their `place`, the row of L U that each becomes. Each step
// writes the finished column to a work matrix and shifts the rest one register to the left, so that the pivot column is
// always the first, and one rolled loop serves several steps.
#pragma once

#include <bit>

#include "core/batch.hpp"
#include "gpu/search.hpp"
#include "ops/lu/pivot.hpp"

namespace shoal::impl {

// kThreads threads (at most that many, if they are a block) hold kOwned rows each, of kWidth columns. If the panel is
// the whole matrix, the work matrix is a square of that order, padding included.
template <class T, int kThreads, int kOwned, int kWidth, bool kWholeMatrix>
class RowTeam {
 public:
  using Element = T;
  using Team = gpu::Team<kThreads>;
  using Line = gpu::Packet<T, 16 / sizeof(T)>;
  static constexpr int kPerThread = kOwned, kColumns = kWidth, kRows = kThreads * kOwned;
  static constexpr bool kWhole = kWholeMatrix, kSolvesByColumns = kWhole && kWidth <= 32;
  // It is odd, so that the work matrix can be read along either axis without bank conflicts.
  static constexpr int kWholePitch = kWidth | 1;

  struct Shared {
    union {
      Line pivot_rows[2][kWidth * sizeof(T) / 16];
      Line unknowns[2];
      PivotDivisor<T> divisors[kSolvesByColumns ? kWidth : 1];
    };
    union {
      gpu::Candidate<Real<T>> candidates[Team::kWarps];
      unsigned keys[Team::kWarps];
    };
    std::int16_t pivots[kRows], order[kRows];
  };

  T a[kOwned][kWidth];
  int place[kOwned];
  Shared& shared;
  const int rows;

  // `work` holds the matrix by columns, `pitch` apart.
  SHOAL_DEVICE RowTeam(Shared& memory, int height, T* work, int pitch = kWholePitch)
      : shared(memory), rows(height), work_(work), pitch_(pitch) {
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r) place[r] = row(r);
  }

  SHOAL_DEVICE static int size() { return kWhole ? kThreads : gpu::block_size(); }
  SHOAL_DEVICE static int row(int r) { return r * size() + Team::rank(); }
  SHOAL_DEVICE T& work(int i, int j) const { return work_[j * (kWhole ? kWholePitch : pitch_) + i]; }
  // Whether the work matrix has the row.
  SHOAL_DEVICE bool holds(int r) const {
    return kWhole ? (r + 1) * kThreads <= kWidth || row(r) < kWidth : row(r) < rows;
  }
  SHOAL_DEVICE T own_entry(int r, int j) const { return holds(r) ? work(row(r), j) : T(0); }

  // Synchronizes.
  SHOAL_DEVICE unsigned largest(unsigned x) const {
    Team::sync();
    return gpu::largest_in_team<kThreads>(x, shared.keys, size() / gpu::kWarp);
  }

  // Eliminates in columns first ... last - 1, which the registers hold, and leaves them in the work matrix.
  SHOAL_DEVICE void eliminate(int first, int last, bool pivoting) {
    constexpr int kPhase = kWidth <= 32 ? 4 : 8;
    int k = first;
    gpu::for_constants<kWidth, 0, -kPhase>([&](auto live) {
      SHOAL_UNROLL_BY(1)
      for (; last - k > larger(live - kPhase, 0); ++k)
        step<decltype(live)::value>(k, pivoting ? rows : smaller(k + 1, rows));
    });
  }

  // Applies the eliminations of the first `steps` columns to the panel in the registers.
  SHOAL_DEVICE void catch_up(int steps) {
    for_columns(0, steps, 1, [&](int k, const T(&column)[kOwned]) {
      Line* line = shared.pivot_rows[k % 2];
      publish<kWidth>(line, k);
      Team::sync();
      T factors[kOwned];
      SHOAL_UNROLL
      for (int r = 0; r < kOwned; ++r) factors[r] = place[r] > k ? -column[r] : T(0);
      update<kWidth, 0>(line, factors);
    });
  }

  // Calls f(k, this thread's entries of column k) for `count` columns, loading a few ahead of their use.
  template <class F>
  SHOAL_DEVICE void for_columns(int first, int count, int direction, F f) const {
    constexpr int kAhead = kThreads > 64 && sizeof(T) < 16 ? 4 : 2;
    T next[kAhead][kOwned];
    const auto fetch = [&](int slot, int at) {
      SHOAL_UNROLL
      for (int r = 0; r < kOwned; ++r) next[slot][r] = at < count ? own_entry(r, first + at * direction) : T(0);
    };
    SHOAL_UNROLL
    for (int slot = 0; slot < kAhead; ++slot) fetch(slot, slot);
    SHOAL_UNROLL_BY(1)
    for (int base = 0; base < count; base += kAhead) {
      SHOAL_UNROLL
      for (int slot = 0; slot < kAhead; ++slot) {
        if (base + slot < count) f(first + (base + slot) * direction, next[slot]);
        fetch(slot, base + slot + kAhead);
      }
    }
  }

 private:
  using R = Real<T>;
  static constexpr int kPerLine = 16 / sizeof(T);
  static constexpr unsigned kPlaceMask = std::bit_ceil(unsigned{kRows}) - 1;

  // Stores the first kLive entries of the row whose place is `which`.
  template <int kLive>
  SHOAL_DEVICE void publish(Line* to, int which) const {
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r) {
      // A store that no thread makes still takes its turn in shared memory. A loop, unlike an `if`, stays a branch.
      unsigned owners = kRows > gpu::kWarp ? gpu::ballot(place[r] == which) : 1;
      SHOAL_UNROLL_BY(1)
      for (; owners != 0; owners &= owners - 1) {
        SHOAL_UNROLL
        for (int q = 0; q < kLive / kPerLine; ++q) {
          Line line;
          SHOAL_UNROLL
          for (int e = 0; e < kPerLine; ++e) line.at[e] = a[r][q * kPerLine + e];
          if (place[r] == which) to[q] = line;
        }
      }
    }
  }

  // Adds multiples of the published row, and moves the entries kShift to the left.
  template <int kLive, int kShift>
  SHOAL_DEVICE void update(const Line* pivot_row, const T (&factors)[kOwned]) {
    SHOAL_UNROLL
    for (int q = 0; q < kLive / kPerLine; ++q) {
      const Line line = pivot_row[q];
      SHOAL_UNROLL
      for (int j = larger(q * kPerLine, kShift); j < (q + 1) * kPerLine; ++j) {
        SHOAL_UNROLL
        for (int r = 0; r < kOwned; ++r) a[r][j - kShift] = mul_add(factors[r], line.at[j % kPerLine], a[r][j]);
      }
    }
  }

  SHOAL_DEVICE static unsigned leading_bits(R x) {
    using Word = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;
    return static_cast<unsigned>(bits_as<Word>(x) >> (8 * sizeof(R) - 32));
  }

  // Publishes the pivot row among the places k ... limit - 1, and returns its place.
  template <int kLive>
    requires(kThreads > 2 * gpu::kWarp)
  SHOAL_DEVICE int find_pivot(int k, int limit, T& pivot) const {
    gpu::Candidate<R> own[kOwned];
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r)
      own[r] =
          gpu::Candidate<R>{pivot_size(a[r][0]), unsigned(kRows - place[r])}.only_if(place[r] >= k && place[r] < limit);
    const auto best = gpu::largest_in_team<kThreads>(own, shared.candidates, size() / gpu::kWarp);
    const int winner = best.tag == 0 ? k : kRows - int(best.tag);
    publish<kLive>(shared.pivot_rows[0], winner);
    Team::sync();
    pivot = shared.pivot_rows[0][0].at[0];
    return winner;
  }

  // Within two warps, one 32-bit key holds the leading bits of a candidate and its place. In the rare case that the
  // dropped bits hide a larger candidate, the search repeats among the larger ones.
  template <int kLive>
    requires(kThreads <= 2 * gpu::kWarp)
  SHOAL_DEVICE int find_pivot(int k, int limit, T& pivot) const {
    bool contends[kOwned], again = false;
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r) contends[r] = place[r] >= k && place[r] < limit;
    int winner = k;
    do {
      unsigned key = 0;
      SHOAL_UNROLL
      for (int r = 0; r < kOwned; ++r)
        if (contends[r]) key = larger(key, (leading_bits(pivot_size(a[r][0])) | 1U << 31 | kPlaceMask) - place[r]);
      key = largest(key);
      if (key != 0) winner = static_cast<int>(~key & kPlaceMask);
      publish<kLive>(shared.pivot_rows[0], winner);
      Team::sync();
      pivot = shared.pivot_rows[0][0].at[0], again = false;
      SHOAL_UNROLL
      for (int r = 0; r < kOwned; ++r) again |= contends[r] = contends[r] && pivot_size(a[r][0]) > pivot_size(pivot);
    } while (Team::any(again));
    return winner;
  }

  // Past the last row there are no candidates, and a step only moves a column of U out.
  template <int kLive>
  SHOAL_DEVICE void step(int k, int limit) {
    T pivot, factors[kOwned];
    const int winner = find_pivot<kLive>(k, limit, pivot);
    if (Team::rank() == 0 && (kWhole || k < rows)) shared.pivots[k] = static_cast<std::int16_t>(winner);
    const PivotDivisor<T> divide(pivot);
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r) {
      place[r] = place[r] == winner ? k : (place[r] == k ? winner : place[r]);
      const T multiplier = divide(a[r][0]);
      factors[r] = place[r] > k ? -multiplier : T(0);
      if (holds(r)) work(row(r), k) = place[r] > k ? multiplier : a[r][0];
    }
    update<kLive, 1>(shared.pivot_rows[0], factors);
  }

  T* work_;
  int pitch_;
};

}  // namespace shoal::impl
