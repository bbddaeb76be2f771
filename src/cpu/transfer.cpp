// Compiled for each instruction set.
#include "cpu/transfer.hpp"

#include <utility>

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {
namespace {

// A matrix seen as `lines` lines of `length` elements, along the axis whose neighbours lie closer in memory.
// Steps count real numbers.
struct Walk {
  int parts;  // 2 for complex elements
  int lines, length;
  Index memory_line, memory_step;
  Index lanes_line, lanes_step;
  bool from_diagonal, to_diagonal;

  int begin(int line) const { return from_diagonal ? smaller(line, length) : 0; }
  int end(int line) const { return to_diagonal ? smaller(line + 1, length) : length; }
};

template <class R>
SHOAL_INLINE Walk plan_walk(LaneMatrix<R> lanes, const Batch& batch, Part part) {
  const int parts = is_complex(batch.dtype) ? 2 : 1;
  const Index col = Index{lanes.lanes} * parts, row = col * lanes.stride;
  const bool lower = part == Part::lower, upper = part == Part::upper;
  if (batch.row_major())
    return {parts, batch.rows, batch.cols, batch.row_stride * parts, batch.col_stride * parts, row, col, upper, lower};
  return {parts, batch.cols, batch.rows, batch.col_stride * parts, batch.row_stride * parts, col, row, lower, upper};
}

template <bool kLoad, class R>
void transfer_one(R* lane, int lanes, R* matrix, const Walk& walk, R imaginary_sign) {
  for (int line = 0; line < walk.lines; ++line) {
    for (int i = walk.begin(line), end = walk.end(line); i < end; ++i) {
      R *x = lane + line * walk.lanes_line + i * walk.lanes_step,
        *y = matrix + line * walk.memory_line + i * walk.memory_step;
      if constexpr (kLoad) {
        x[0] = y[0];
        if (walk.parts == 2) x[lanes] = y[1] * imaginary_sign;
      } else {
        y[0] = x[0];
        if (walk.parts == 2) y[1] = x[lanes] * imaginary_sign;
      }
    }
  }
}

// Transposes a square tile by rounds of zipping. Shuffles are cheapest within 16 bytes, so the first rounds transpose
// the squares of that width, and the others move them whole.
template <class Vec, int... I>
SHOAL_INLINE void transpose(Vec* tile, std::integer_sequence<int, I...> /*lanes*/) {
  constexpr int kWidth = sizeof...(I), kSide = 16 * kWidth / sizeof(Vec), kSquares = kWidth / kSide;
#pragma GCC unroll 2
  for (int round = 1; round < kSide; round *= 2) {
    const Vec old[] = {tile[I]...};
#pragma GCC unroll 8
    for (int k = 0; k < kWidth; k += 2) {
      const Vec &x = old[k - k % kSide / 2], &y = old[k - k % kSide / 2 + kSide / 2];
      tile[k] = __builtin_shufflevector(x, y, (I - I % kSide + I % kSide / 2 + I % 2 * kWidth)...);
      tile[k + 1] = __builtin_shufflevector(x, y, (I - I % kSide + (kSide + I % kSide) / 2 + I % 2 * kWidth)...);
    }
  }
#pragma GCC unroll 2
  for (int round = 1; round < kSquares; round *= 2) {
    const Vec old[] = {tile[I]...};
#pragma GCC unroll 8
    for (int k = 0; k < kWidth / 2; ++k) {
      const Vec &x = old[2 * k - k % kSide], &y = old[2 * k - k % kSide + kSide];
      tile[k] = __builtin_shufflevector(x, y, ((2 * I - I % kSide) % (2 * kWidth))...);
      tile[k + kWidth / 2] = __builtin_shufflevector(x, y, ((2 * I - I % kSide + kSide) % (2 * kWidth))...);
    }
  }
}

// Moves `count` consecutive numbers at `offset` of each matrix to or from the registers at place(k).
template <bool kLoad, bool kWhole, class R>
SHOAL_INLINE void transfer_tile(auto place, R* const* matrices, Index offset, int count, bool conjugate, Index ahead) {
  using Reg = Register<R>;
  using Vec = typename Reg::Vec;
  constexpr int kWidth = Reg::kWidth;
  Vec tile[kWidth];
  const auto flip = [&]() __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (int k = 1; k < kWidth; k += 2) tile[k] = -tile[k];
  };
#pragma GCC unroll 16
  for (int k = 0; k < kWidth; ++k) {
    if constexpr (!kLoad) {
      tile[k] = *reinterpret_cast<const Vec*>(place(kWhole || k < count ? k : 0));
    } else if constexpr (kWhole) {
      __builtin_memcpy(&tile[k], matrices[k] + offset, sizeof(Vec));
    } else {
      tile[k] = Reg::load_part(matrices[k] + offset, count);
    }
    __builtin_prefetch(matrices[k] + offset + ahead, 0, 2);
  }
  if (!kLoad && conjugate) flip();
  transpose(tile, std::make_integer_sequence<int, kWidth>{});
  if (kLoad && conjugate) flip();
#pragma GCC unroll 16
  for (int k = 0; k < kWidth; ++k) {
    R* const to = matrices[k] + offset;
    if constexpr (kLoad) {
      if (kWhole || k < count) *reinterpret_cast<Vec*>(place(k)) = tile[k];
    } else if constexpr (kWhole) {
      __builtin_memcpy(to, &tile[k], sizeof(Vec));
    } else if constexpr (kIsa == Isa::avx512) {
      Reg::store_part(to, tile[k], count);
    } else {
      // In two pieces that may overlap. AVX2's masked store takes dozens of cycles on AMD's processors.
      const Vec whole = tile[k];
      const R* from = reinterpret_cast<const R*>(&whole);
      constexpr int kHalf = kWidth / 2, kQuarter = larger(kWidth / 4, 1);
      if (count >= kHalf) {
        __builtin_memcpy(to, from, kHalf * sizeof(R));
        __builtin_memcpy(to + count - kHalf, from + count - kHalf, kHalf * sizeof(R));
      } else {
        __builtin_memcpy(to, from, kQuarter * sizeof(R));
        __builtin_memcpy(to + count - kQuarter, from + count - kQuarter, kQuarter * sizeof(R));
      }
    }
  }
}

// With kRegular, the whole tiles lie within lines, or the lines follow one another in the lanes too, and so need no
// table of places. Taking turns between the two ways is slower than either, and 16 places are faster in a table.
template <bool kLoad, bool kRegular, class R>
__attribute__((noinline)) void transfer_tiles(LaneMatrix<R> lanes, R* const* matrices, int used, const Walk walk,
                                              bool joined, bool conjugate) {
  constexpr int kWidth = Register<R>::kWidth;
  // Tiles take a little of each matrix in turn, which the hardware's prefetcher does not follow. So each one starts to
  // fetch its counterpart in the next group if that will stay in cache, or else a later tile of its own.
  constexpr Index kMostAhead = (128 << 10) / sizeof(R), kLater = 256 / sizeof(R);
  const Index apart = Index(std::uintptr_t(matrices[1]) - std::uintptr_t(matrices[0])) / Index{sizeof(R)};
  const Index ahead = apart > 0 && apart * lanes.lanes <= kMostAhead ? apart * lanes.lanes : kLater;
  // The matrices' cache lines may all fall into one set, and then do not last until a second tile comes back to them.
  const bool one_set = apart % Index{4096 / sizeof(R)} == 0;
  const int shift = walk.parts - 1;
  const Index second = walk.parts == 2 ? lanes.lanes : walk.lanes_step, pair = walk.lanes_step * (2 >> shift);
  const Index wrap = walk.lanes_line - walk.length * walk.lanes_step;
  for (int line = 0; line < (joined ? 1 : walk.lines); ++line) {
    int i = walk.begin(line);
    R* next = lanes.data + line * walk.lanes_line + i * walk.lanes_step;
    Index offset = line * walk.memory_line + (Index{i} << shift);
    Index left = (joined ? Index{walk.lines} * walk.length : walk.end(line) - i) << shift;
    // A short first tile aligns the others.
    const auto past = static_cast<int>(std::uintptr_t(matrices[0] + offset) / sizeof(R) % kWidth);
    int most = one_set && left >= 32 * kWidth && past % walk.parts == 0 ? kWidth - past : kWidth;
    const bool regular = kRegular && most == kWidth;
    for (; left > 0; most = kWidth) {
      if (regular && left >= kWidth) {
        for (int l = 0; l < used; l += kWidth) {
          const auto place = [&](int k)
                                 __attribute__((always_inline)) { return next + l + k / 2 * pair + k % 2 * second; };
          transfer_tile<kLoad, true>(place, matrices + l, offset, kWidth, conjugate, ahead);
        }
        next += kWidth / 2 * pair, left -= kWidth, offset += kWidth;
        i += kWidth >> shift;
        if (i == walk.length) i = 0, next += wrap;
        continue;
      }
      const auto count = static_cast<int>(smaller<Index>(left, most));
      R* places[kWidth + 1];
      for (int k = 0; k < count; k += walk.parts) {
        places[k] = next, places[k + 1] = next + lanes.lanes;
        next += walk.lanes_step;
        if (++i == walk.length) i = 0, next += wrap;
      }
      if (count == 1) {
        R* const lane = places[0];
#pragma GCC unroll 4
        for (int l = 0; l < used; ++l) {
          R* const entry = matrices[l] + offset;
          __builtin_prefetch(entry + ahead, 0, 2);
          (kLoad ? lane[l] : *entry) = kLoad ? *entry : lane[l];
        }
      }
      for (int l = 0; l < used && count > 1; l += kWidth) {
        const auto place = [&](int k) __attribute__((always_inline)) { return places[k] + l; };
        if (count == kWidth) {
          transfer_tile<kLoad, true>(place, matrices + l, offset, count, conjugate, ahead);
        } else {
          transfer_tile<kLoad, false>(place, matrices + l, offset, count, conjugate, ahead);
        }
      }
      left -= count, offset += count;
    }
  }
}

template <class R>
void find_matrices(R** matrices, int lanes, const Batch& batch, Group group) {
  if (batch.rank == 1 && !batch.indirect) {
    const Index parts = is_complex(batch.dtype) ? 2 : 1, step = batch.strides[0] * parts;
    R* first = static_cast<R*>(batch.data) + (batch.offset(group.first) + batch.corner) * parts;
#pragma GCC unroll 4
    for (int l = 0; l < group.count; ++l) matrices[l] = first + l * step;
  } else {
    for (int l = 0; l < group.count; ++l)
      matrices[l] =
          is_complex(batch.dtype) ? &batch.pointer<Complex<R>>(group.first + l)->re : batch.pointer<R>(group.first + l);
  }
  for (int l = group.count; l < lanes; ++l) matrices[l] = matrices[group.count - 1];
}

}  // namespace

template <bool kLoad, class R>
void transfer(LaneMatrix<R> lanes, const Batch& batch, Group group, Part part) {
  constexpr int kWidth = Register<R>::kWidth;
  if (batch.rows == 0 || batch.cols == 0) return;
  R* matrices[4 * kWidth];
  find_matrices(matrices, lanes.lanes, batch, group);
  const bool conjugate = batch.conjugated && is_complex(batch.dtype);
  const int used = kLoad ? lanes.lanes : group.count;
  if (batch.rows == 1 && batch.cols == 1 && !is_complex(batch.dtype)) {
    for (int l = 0; l < used; ++l) (kLoad ? lanes.data[l] : *matrices[l]) = kLoad ? *matrices[l] : lanes.data[l];
    return;
  }
  // Short lines fill tiles only if they are joined, which costs a load less than skipping a triangle saves.
  const bool joined = batch.compact() && (part == Part::all || (kLoad && kIsa != Isa::scalar && batch.rows <= kWidth));
  const Walk walk = plan_walk(lanes, batch, joined ? Part::all : part);
  const Index run = Index{walk.length} * walk.parts * (joined ? walk.lines : 1);
  if constexpr (kIsa != Isa::scalar) {
    const bool regular = run >= kWidth && (!joined || walk.lanes_line == walk.length * walk.lanes_step ||
                                           walk.length * walk.parts % kWidth == 0);
    if ((walk.memory_step == walk.parts || walk.length == 1) && run > kWidth / 8)
      return regular ? transfer_tiles<kLoad, (kWidth <= 8)>(lanes, matrices, used, walk, joined, conjugate)
                     : transfer_tiles<kLoad, false>(lanes, matrices, used, walk, joined, conjugate);
  }
  for (int l = 0; l < used; ++l)
    transfer_one<kLoad>(lanes.data + l, lanes.lanes, matrices[l], walk, R(conjugate ? -1 : 1));
}

template void transfer<true, float>(LaneMatrix<float>, const Batch&, Group, Part);
template void transfer<false, float>(LaneMatrix<float>, const Batch&, Group, Part);
template void transfer<true, double>(LaneMatrix<double>, const Batch&, Group, Part);
template void transfer<false, double>(LaneMatrix<double>, const Batch&, Group, Part);

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu
