// How a team of GPU threads shares a matrix, and the tile of shared memory through which the matrix moves.
//
// A thread holds two columns, j and j + half, or a share of them: `split` threads take a column's 16-byte packets in
// turn. Only the number of rows in a thread is fixed at compile time, so one kernel serves a wide range of shapes. The
// matrix lies at the bottom of the padded rows, where the steps are shortest.
#pragma once

#include <bit>

#include "core/batch.hpp"
#include "gpu/buckets.hpp"
#include "gpu/launch.hpp"
#include "gpu/team.hpp"

namespace shoal::impl {

// Where a team fits in a warp and the columns are short, a thread holds them whole. Otherwise it has 64 registers of
// them, of the 128 that a thread of the largest team can have.
inline constexpr int kMostTeamThreads = kSpillsSooner ? 256 : 512;
inline constexpr int kLeastWholeRows = 8;
template <class T>
inline constexpr int kSplitRows = 128 / sizeof(T);
template <class T>
inline constexpr int kMostWholeRows = kIsComplex<T> ? kSplitRows<T> : 32;
template <class T>
inline constexpr int kPacketLength = 16 / sizeof(T);

// What a kernel knows of its team's shape at compile time.
template <class T, int kThreadRows, bool kWholeColumns>
struct TeamKind {
  static constexpr int kRows = kThreadRows;
  static constexpr bool kWhole = kWholeColumns;
  static constexpr int kMostThreads = kWhole ? 2 * gpu::kWarp : kMostTeamThreads;
  // Caps a thread at 128 registers, unless its columns alone take that many.
  static constexpr int kLeastBlocks = !kWhole ? 1 : (kRows <= kSplitRows<T> ? 8 : 4);
};

template <class T>
struct TeamShape {
  bool whole;
  int rows;     // with the padding; a power of two
  int padding;  // rows of zeros above the matrix
  int split, half;
  int per_warp;     // teams in a warp, or 0 if the team is the block
  int tile_length;  // in elements

  // The threads hold n columns, before which the tile has `leading` more.
  TeamShape(int m, int n, int leading = 0)
      : whole(m <= kMostWholeRows<T> && n <= 2 * gpu::kWarp),
        rows(larger(int(std::bit_ceil(unsigned(m))), whole ? kLeastWholeRows : kSplitRows<T>)),
        padding(rows - m),
        split(whole ? 1 : rows / kSplitRows<T>),
        half(ceil_div(n, 2)),
        per_warp(gpu::kWarp / (split * half)) {
    // The teams of a warp read their reflectors from different banks.
    const int packets = (2 * half + leading) * stride() / kPacketLength<T>;
    tile_length = (packets + ((split - packets) & 7)) * kPacketLength<T>;
  }

  // A column is followed by a spare packet.
  SHOAL_INLINE int stride() const { return rows + kPacketLength<T>; }
  SHOAL_INLINE int per_block() const { return per_warp == 0 ? 1 : 2 * per_warp; }

  gpu::Grid grid(Index teams) const {
    return {ceil_div(teams, per_block()), per_warp == 0 ? round_up(split * half, gpu::kWarp) : 2 * gpu::kWarp,
            sizeof(T) * tile_length * per_block()};
  }

  // Calls f(TeamKind<...>{}).
  template <int kRows = kLeastWholeRows, class F>
  void with_kind(F f) const {
    if constexpr (kRows > kMostWholeRows<T>) {
      f(TeamKind<T, kSplitRows<T>, false>{});
    } else {
      whole&& rows == kRows ? f(TeamKind<T, kRows, true>{}) : with_kind<2 * kRows>(f);
    }
  }

  static int most_columns(const Context& context, int m) {
    if (m > gpu::kWarp * kSplitRows<T>) return 0;
    const TeamShape shape(m, 2 * kMostTeamThreads);
    const auto fitting = int((context.device->shared_bytes - 128) / (2 * sizeof(T) * shape.stride()));
    return 2 * smaller(kMostTeamThreads / shape.split, fitting);
  }
};

// x / divisor, for x * divisor < 2^31.
class SmallDivisor {
 public:
  SHOAL_DEVICE explicit SmallDivisor(int divisor) : magic_((1U << 31) / divisor + 1) {}
  SHOAL_DEVICE int divide(int x) const { return int(std::uint64_t(2U * x) * magic_ >> 32); }

 private:
  unsigned magic_;
};

// Elements that move together. A single complex number is aligned only as its parts are.
template <class T, int kWidth>
struct alignas(kWidth == 1 ? alignof(T) : 16) Run {
  T at[kWidth];
};

struct Unchanged {
  template <class T>
  SHOAL_DEVICE T operator()(int /*row*/, int /*col*/, T x) const {
    return x;
  }
};

// Columns [first, first + count) of a matrix, which lie in the tile from column `place` on.
struct ColumnRange {
  int first, count, place = 0;
};

// Every thread of the block must make each call, also one that belongs to no team or to one past the end of the batch.
template <class T, class Kind>
class Tile {
 public:
  // Each of the `count` matrices has `parts` teams.
  SHOAL_DEVICE Tile(const TeamShape<T>& team_shape, Index count, int parts = 1) : shape(team_shape) {
    int team = 0;
    rank = gpu::thread_index(), size = gpu::block_size();
    if (within_warp()) {
      size = shape.split * shape.half;
      const int in_warp = smaller(gpu::lane_index() / size, shape.per_warp - 1);
      team = gpu::warp_index() * shape.per_warp + in_warp, rank = gpu::lane_index() - in_warp * size;
    }
    const Index first = gpu::block_index() * shape.per_block();
    matrix = parts == 1 ? first + team : (first + team) / parts, part = int(first + team - matrix * parts);
    in_batch = matrix < count && rank < size;
    teams_ = parts == 1 ? int(smaller<Index>(count - first, shape.per_block())) : 0;
    data_ = gpu::shared_memory<T>() + team * shape.tile_length;
  }

  SHOAL_DEVICE bool within_warp() const { return Kind::kWhole || shape.per_warp != 0; }
  SHOAL_DEVICE int rows() const { return Kind::kWhole ? Kind::kRows : shape.rows; }
  SHOAL_DEVICE int stride() const { return rows() + kPacketLength<T>; }

  // With the padding.
  SHOAL_DEVICE T* column(int j) const { return data_ + j * stride(); }
  SHOAL_DEVICE T& operator()(int i, int j) const { return column(j)[shape.padding + i]; }
  SHOAL_DEVICE T& spare(int j) const { return column(j)[rows()]; }

  SHOAL_DEVICE void sync() const { within_warp() ? gpu::sync_warp() : gpu::sync_block(); }
  SHOAL_DEVICE bool any(bool x) const {
    if (!within_warp()) return gpu::block_any(x);
    return gpu::ballot(x) >> (gpu::lane_index() - rank) << (gpu::kWarp - size) != 0;
  }

  // Sets the tile to change(row, place, element). The block must synchronize before and after.
  template <class Change = Unchanged>
  SHOAL_DEVICE void load(const Batch& from, ColumnRange range, Change change = {}) const {
    const Matrix<T> view = {nullptr, 0, 0, from.conjugated};
    walk(from, range, [&]<int kWidth>(Fixed<kWidth>, Share share, auto global, auto locate) {
      constexpr int kInFlight = sizeof(T) * Kind::kRows == 32 && kWidth > 1 ? 4 : 8;
      SHOAL_UNROLL_BY(1)
      for (int e = share.start; e < share.end; e += kInFlight * share.step) {
        Run<T, kWidth> packets[kInFlight];
        SHOAL_UNROLL
        for (int r = 0; r < kInFlight; ++r)
          if (e + r * share.step < share.end)
            packets[r] = *reinterpret_cast<const Run<T, kWidth>*>(global(e + r * share.step));
        SHOAL_UNROLL
        for (int r = 0; r < kInFlight; ++r) {
          if (e + r * share.step >= share.end) break;
          const auto place = locate(e + r * share.step);
          SHOAL_UNROLL
          for (int w = 0; w < kWidth; ++w) {
            const Place at = place(w);
            *at.element = change(at.row, at.col, view.oriented(packets[r].at[w]));
          }
        }
      }
    });
  }

  SHOAL_DEVICE void store(const Batch& to, ColumnRange range) const {
    const Matrix<T> view = {nullptr, 0, 0, to.conjugated};
    gpu::sync_block();
    walk(to, range, [&]<int kWidth>(Fixed<kWidth>, Share share, auto global, auto locate) {
      SHOAL_UNROLL_BY(2)
      for (int e = share.start; e < share.end; e += share.step) {
        const auto place = locate(e);
        Run<T, kWidth> packet;
        SHOAL_UNROLL
        for (int w = 0; w < kWidth; ++w) packet.at[w] = view.oriented(*place(w).element);
        *reinterpret_cast<Run<T, kWidth>*>(global(e)) = packet;
      }
    });
    gpu::sync_block();
  }

  const TeamShape<T>& shape;
  int rank, size;  // rank >= size in a thread that belongs to no team
  Index matrix;
  int part;
  bool in_batch;

 private:
  struct Place {
    T* element;
    int row, col;
  };

  struct Share {
    int start, step, end;
  };

  // Numbers the elements in the order of memory, and calls f(width, share, global, locate) with this thread's share of
  // them, `width` at a time. Element e + w is at global(e) + w and at locate(e)(w). The block moves consecutive
  // matrices as one run; otherwise each team moves its own.
  template <class F>
  SHOAL_DEVICE void walk(const Batch& batch, ColumnRange range, F f) const {
    const int elements = batch.rows * range.count;
    if (elements <= 0) return;
    const bool by_rows = batch.row_major();
    const int length = by_rows ? range.count : batch.rows, lines = by_rows ? batch.rows : range.count;
    const int along_step = by_rows ? stride() : 1, line_step = by_rows ? 1 : stride();
    const int corner = range.place * stride() + shape.padding, line_jump = line_step - length * along_step;
    const SmallDivisor by_length(length);
    const auto places = [=](T* element, int line, int along) {
      return [=](int w) {
        return Place{element + w * along_step, by_rows ? line : along + w, by_rows ? along + w : line};
      };
    };
    if (teams_ != 0 && range.count == batch.cols && batch.dense()) {
      const SmallDivisor by_lines(lines);
      const int tile_jump = shape.tile_length - lines * line_step;
      T* global = static_cast<T*>(batch.data) +
                  ((batch.first + gpu::block_index() * shape.per_block()) * elements + batch.corner);
      const auto locate = [&](int e) {
        const int line = by_length.divide(e), team = by_lines.divide(line);
        T* element = gpu::shared_memory<T>() + (corner + e * along_step + line * line_jump + team * tile_jump);
        return places(element, line - team * lines, e - line * length);
      };
      const auto move = [&](auto width) {
        const Share share = {gpu::thread_index() * width, gpu::block_size() * width, teams_ * elements};
        f(width, share, [&](int e) { return global + e; }, locate);
      };
      const bool in_packets = length % kPacketLength<T> == 0 && reinterpret_cast<std::uintptr_t>(global) % 16 == 0;
      in_packets ? move(Fixed<kPacketLength<T>>{}) : move(Fixed<1>{});
    } else if (in_batch) {
      T* global = batch.pointer<T>(matrix) + range.first * batch.col_stride;
      const Index along_stride = by_rows ? batch.col_stride : batch.row_stride;
      const Index jump = (by_rows ? batch.row_stride : batch.col_stride) - length * along_stride;
      f(
          Fixed<1>{}, Share{rank, size, elements},
          [&](int e) { return global + (unsigned(e) * along_stride + unsigned(by_length.divide(e)) * jump); },
          [&](int e) {
            const int line = by_length.divide(e);
            return places(data_ + (corner + e * along_step + line * line_jump), line, e - line * length);
          });
    }
  }

  T* data_;
  int teams_;  // those of this block that have a matrix, or 0 if a matrix has several
};

}  // namespace shoal::impl
