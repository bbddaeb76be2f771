// A team's matrix in shared memory, on its way between global memory and registers. Whole warps move it line by line,
// so that the accesses fill their sectors however small the team is, and whatever entries its threads hold.
#pragma once

#include "core/batch.hpp"
#include "gpu/async_copy.hpp"
#include "gpu/team.hpp"

namespace shoal::impl::gpu {

// For a Team<kThreads> and up to kOrder rows and columns, of which kPacked keeps only the lower triangle. Entries are
// as they are stored, whether or not the matrix is conjugated. Every thread of the block makes each call.
template <class T, int kThreads, int kOrder, bool kPacked>
class TeamImage {
 public:
  static constexpr int kPitch = kOrder | 1, kElements = kPacked ? kOrder * (kOrder + 1) / 2 : kOrder * kPitch;

  // The next team's image is `team_bytes` further.
  SHOAL_DEVICE TeamImage(T* data, int team_bytes) : data_(data), stride_(team_bytes / int{sizeof(T)}) {}

  SHOAL_DEVICE T& operator()(int i, int j) const { return data_[start(i) + j]; }

  // Synchronizes afterwards.
  SHOAL_DEVICE void load(const Matrix<T>& from, int rows, int cols) const {
    for_entries(from, rows, cols, [](bool kept, T* own, T* matrix, Index at) {
      if (kept) start_copy(own, matrix + at);
    });
    finish_copies();
  }

  // Synchronizes before and afterwards. A spare team's matrix has no data. What is not kept becomes zero, if it is in
  // `part`.
  SHOAL_DEVICE void store(const Matrix<T>& to, int rows, int cols, Part part = Part::all) const {
    Team<kThreads>::sync();
    for_entries(to, rows, cols, [&](bool kept, const T* own, T* matrix, Index at) {
      const T x = kept ? Packet<T, 1>::load(own).at[0] : T(0);
      if ((kThreads > kWarp || matrix != nullptr) && (kept || part == Part::all)) matrix[at] = x;
    });
    Team<kThreads>::sync();
  }

 private:
  static constexpr int kTeams = larger(kWarp / kThreads, 1), kMovers = kThreads * kTeams;
  static constexpr int kSpan = kOrder <= 8 ? 8 : (kOrder <= 16 ? 16 : kWarp), kLines = kMovers / kSpan;

  SHOAL_DEVICE static int start(int i) { return kPacked ? i * (i + 1) >> 1 : i * kPitch; }

  // Calls f(whether the image has it, its place there, a matrix, its offset in that) for this thread's share of the
  // entries of the teams in its warp.
  template <class F>
  SHOAL_DEVICE void for_entries(const Matrix<T>& x, int rows, int cols, F f) const {
    T* matrices[kTeams] = {x.data};
    if constexpr (kTeams > 1) {
      SHOAL_UNROLL
      for (int t = 0; t < kTeams; ++t) matrices[t] = bits_as<T*>(shuffle(bits_as<std::uint64_t>(x.data), t * kThreads));
    }
    T* images = data_ - lane_index() / kThreads * stride_;
    const bool by_rows = x.row_major();
    const int rank = thread_index() & (kMovers - 1), lines = by_rows ? rows : cols, length = by_rows ? cols : rows;
    const Index along = by_rows ? x.col_stride : x.row_stride, across = by_rows ? x.row_stride : x.col_stride;
    Index at = rank / kSpan * across + rank % kSpan * along;
    SHOAL_UNROLL_BY(2)
    for (int line = rank / kSpan; line < lines; line += kLines, at += kLines * across) {
      SHOAL_UNROLL
      for (int first = 0; first < kOrder; first += kSpan) {
        const int own = first + rank % kSpan, place = (by_rows ? start(line) : line) + (by_rows ? own : start(own));
        const bool kept = !kPacked || (own - line) * (by_rows ? 1 : -1) <= 0;
        SHOAL_UNROLL
        for (int t = 0; t < kTeams; ++t)
          if (own < length) f(kept, images + t * stride_ + place, matrices[t], at + first * along);
      }
    }
  }

  T* data_;
  int stride_;
};

}  // namespace shoal::impl::gpu
