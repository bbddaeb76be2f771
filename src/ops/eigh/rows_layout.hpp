// How a few GPU threads hold a matrix of order at most N, with many rows in each, and how a warp moves its matrices.
#pragma once

#include <bit>

#include "gpu/team.hpp"
#include "ops/eigh/eigh.hpp"

namespace shoal::impl {

// Thread `part` of a matrix's S has its rows r S + part during the reduction, and its vectors r S + part at the end.
// A smaller matrix is padded with zeros.
template <class T, int N, int S>
struct RowsLayout {
  static_assert(N % 2 == 0 && gpu::kWarp % S == 0);
  using Element = T;
  using R = Real<T>;
  static constexpr int kOrder = N, kSplit = S, kRows = ceil_div(N, S), kMatrices = gpu::kWarp / S;
  static constexpr int kWide = 16 / sizeof(T), kList = round_up(kRows * S, 4), kPitch = N + 1;

  // Where reflector k starts: its k entries and then tau, each such run padded to 16 bytes.
  SHOAL_INLINE static constexpr int reflector(int k) {
    return kWide * (k / kWide + 1) * (kWide * (k / kWide) + 2 * (k % kWide)) / 2;
  }
  static constexpr int kReflectors = (N + kWide) * (N + kWide) / 2;

  struct Reduction {
    T product[kList];
    R d[kList], e[kList];
  };
  struct Work {
    alignas(16) T reflectors[round_up(kReflectors, kWide)];
    union {
      Reduction reduction;
      R columns[S][kList];  // on their way from rows to vectors
    };
  };
  struct alignas(16) Shared {
    union {
      T square[N * kPitch];  // first the matrix, last its vectors as rows
      Work work;
    };
    alignas(16) R sizes[N];
    alignas(16) int origins[kList];  // of the sorted rows
    T* memory;                       // the matrix being moved, which has n rows
    int n;
  };
  // An odd number of 16-byte words spreads the matrices over the banks.
  static constexpr int kBytes = (int{sizeof(Shared)} / 16 | 1) * 16;

  SHOAL_DEVICE static int part() { return gpu::lane_index() % S; }
  SHOAL_DEVICE static int row(int r) { return r * S + part(); }
  SHOAL_DEVICE static bool exists(int r) { return (r + 1) * S <= N || row(r) < N; }
  // Of matrix `member` of this warp.
  SHOAL_DEVICE static Shared& shared(int member) {
    return *reinterpret_cast<Shared*>(gpu::shared_memory<char>() + (gpu::warp_index() * kMatrices + member) * kBytes);
  }

  // Calls f(j, from[j]) for j < count, with wide loads. Once unrolled, `count` must be a constant.
  template <class X, class F>
  SHOAL_DEVICE static void for_entries(const X* from, int count, F f) {
    constexpr int kEach = 16 / sizeof(X);
    SHOAL_UNROLL
    for (int j = 0; j < N; j += kEach) {
      if (j >= count) break;
      const auto packet = gpu::Packet<X, kEach>::load(from + j);
      SHOAL_UNROLL
      for (int l = 0; l < kEach; ++l)
        if (j + l < N && j + l < count) f(j + l, packet.at[l]);
    }
  }
};

// Tells the warp where this thread's matrix is. Synchronizes.
template <class L>
SHOAL_DEVICE void announce_matrix(typename L::Shared& s, const Batch& batch, Index m, int n) {
  if (L::part() == 0) s.memory = n > 0 ? batch.pointer<typename L::Element>(m) : nullptr, s.n = n;
  gpu::sync_warp();
}

// Fills both triangles of each `square` from the lower one of its matrix. The lanes run along memory, through a
// rectangle that joins each short line of the triangle to a long one.
template <class L, class T = typename L::Element>
SHOAL_DEVICE void load_squares(const Batch& a) {
  constexpr int N = L::kOrder, kEntries = N * (N + 1) / 2, kSlots = ceil_div(kEntries, gpu::kWarp);
  constexpr int kInFlight = smaller(L::kMatrices, int(std::bit_floor(larger(256 / (kSlots * sizeof(T)), 1))));
  const Matrix<T> view = {nullptr, a.row_stride, a.col_stride, a.conjugated};
  int rows[kSlots], cols[kSlots];
  SHOAL_UNROLL
  for (int slot = 0; slot < kSlots; ++slot) {
    const int at = smaller(slot * gpu::kWarp + gpu::lane_index(), kEntries - 1), line = at / (N + 1), k = at % (N + 1);
    const int i = k <= line ? line : N - 1 - line, j = k <= line ? k : k - line - 1;
    rows[slot] = view.row_major() ? i : N - 1 - j, cols[slot] = view.row_major() ? j : N - 1 - i;
  }
  SHOAL_UNROLL_BY(1)
  for (int first = 0; first < L::kMatrices; first += kInFlight) {
    T values[kInFlight][kSlots];
    SHOAL_UNROLL
    for (int k = 0; k < kInFlight; ++k) {
      const auto& s = L::shared(first + k);
      const T* memory = s.memory;
      SHOAL_UNROLL
      for (int slot = 0; slot < kSlots; ++slot)
        values[k][slot] = rows[slot] < s.n ? memory[rows[slot] * a.row_stride + cols[slot] * a.col_stride] : T(0);
    }
    SHOAL_UNROLL
    for (int e = 0; e < kInFlight * kSlots; ++e) {
      const int slot = e % kSlots, i = rows[slot], j = cols[slot];
      if (slot == kSlots - 1 && slot * gpu::kWarp + gpu::lane_index() >= kEntries) continue;
      const T x = i == j ? T(real(values[e / kSlots][slot])) : view.oriented(values[e / kSlots][slot]);
      T* square = L::shared(first + e / kSlots).square;
      square[j * L::kPitch + i] = conj(x), square[i * L::kPitch + j] = x;
    }
  }
}

// Stores the rows of each `square`, from `first` on, as the columns of its matrix.
template <class L, class T = typename L::Element>
SHOAL_DEVICE void store_squares(const Batch& v, int first) {
  constexpr int N = L::kOrder, kSlots = ceil_div(N * N, gpu::kWarp);
  const Matrix<T> view = {nullptr, v.row_stride, v.col_stride, v.conjugated};
  int places[kSlots], needs[kSlots];  // in a square, and the order above which a matrix has that entry
  Index offsets[kSlots];
  SHOAL_UNROLL
  for (int slot = 0; slot < kSlots; ++slot) {
    const int at = slot * gpu::kWarp + gpu::lane_index();
    const int i = view.row_major() ? at / N : at % N, k = view.row_major() ? at % N : at / N;
    places[slot] = (first + k) * L::kPitch + i, needs[slot] = k < v.cols ? larger(i, first + k) : N;
    offsets[slot] = i * v.row_stride + k * v.col_stride;
  }
  SHOAL_UNROLL_BY(2)
  for (int member = 0; member < L::kMatrices; ++member) {
    const auto& s = L::shared(member);
    T *const memory = s.memory, values[kSlots];
    const int n = s.n;
    SHOAL_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) values[slot] = s.square[needs[slot] < N ? places[slot] : 0];
    SHOAL_UNROLL
    for (int slot = 0; slot < kSlots; ++slot)
      if (needs[slot] < n) memory[offsets[slot]] = view.oriented(values[slot]);
  }
}

}  // namespace shoal::impl
