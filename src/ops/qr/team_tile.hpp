// How a team of GPU threads shares a matrix, and the tile of shared memory through which the matrix moves.
//
// A thread holds two columns, j and j + half, or a share of them: `split` threads take a column's 16-byte packets in
// turn. Only the number of rows in a thread is fixed at compile time, so one kernel serves a wide range of shapes. The
// matrix lies at the bottom of the padded rows, where the steps are shortest.
#pragma once

#include <bit>

#include "core/batch.hpp"
#include "gpu/launch.hpp"
#include "gpu/team.hpp"

namespace shoal::impl {

// 64 registers for the two columns and 32 for a reflector, of the 128 that a thread of the largest team can have.
inline constexpr int kMostTeamThreads = 512, kLeastThreadRows = 8;
template <class T>
inline constexpr int kMostThreadRows = 128 / sizeof(T);
template <class T>
inline constexpr int kPacketLength = 16 / sizeof(T);

template <class T>
struct TeamShape {
  int rows;     // with the padding; a power of two
  int padding;  // rows of zeros above the matrix
  int split, half;
  int per_warp;     // teams in a warp, or 0 if the team is the block
  int tile_length;  // in elements

  TeamShape(int m, int n)
      : rows(larger(int(std::bit_ceil(unsigned(m))), kLeastThreadRows)),
        padding(rows - m),
        split(ceil_div(rows, kMostThreadRows<T>)),
        half(ceil_div(n, 2)),
        per_warp(gpu::kWarp / (split * half)) {
    // The teams of a warp read their reflectors from different banks.
    const int packets = 2 * half * stride() / kPacketLength<T>;
    tile_length = (packets + ((split - packets) & 7)) * kPacketLength<T>;
  }

  // A column is followed by a spare packet.
  SHOAL_INLINE int stride() const { return rows + kPacketLength<T>; }
  SHOAL_INLINE int per_block() const { return per_warp == 0 ? 1 : 2 * per_warp; }

  gpu::Grid grid(Index teams) const {
    return {ceil_div(teams, per_block()), per_warp == 0 ? round_up(split * half, gpu::kWarp) : 2 * gpu::kWarp,
            sizeof(T) * tile_length * per_block()};
  }

  // Calls f(Fixed<rows in a thread>).
  template <int kRows = kLeastThreadRows, class F>
  void with_thread_rows(F f) const {
    if constexpr (kRows < kMostThreadRows<T>) {
      if (rows > kRows) return with_thread_rows<2 * kRows>(f);
    }
    f(Fixed<kRows>{});
  }

  static int most_columns(const Context& context, int m) {
    if (m > gpu::kWarp * kMostThreadRows<T>) return 0;
    const TeamShape shape(m, 1);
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
template <class T>
class Tile {
 public:
  // Each of the `count` matrices has `parts` teams.
  SHOAL_DEVICE Tile(const TeamShape<T>& team_shape, Index count, int parts = 1) : shape(team_shape) {
    int team = 0;
    rank = gpu::thread_index(), size = gpu::block_size();
    if (shape.per_warp != 0) {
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

  // With the padding.
  SHOAL_DEVICE T* column(int j) const { return data_ + j * shape.stride(); }
  SHOAL_DEVICE T& operator()(int i, int j) const { return column(j)[shape.padding + i]; }
  SHOAL_DEVICE T& spare(int j) const { return column(j)[shape.rows]; }

  SHOAL_DEVICE void sync() const { shape.per_warp == 0 ? gpu::sync_block() : gpu::sync_warp(); }
  SHOAL_DEVICE bool any(bool x) const {
    if (shape.per_warp == 0) return gpu::block_any(x);
    return gpu::ballot(x) >> (gpu::lane_index() - rank) << (gpu::kWarp - size) != 0;
  }

  // Sets the tile to change(row, place, element). The block must synchronize before and after.
  template <class Change = Unchanged>
  SHOAL_DEVICE void load(const Batch& from, ColumnRange range, Change change = {}) const {
    const Matrix<T> view = {nullptr, 0, 0, from.conjugated};
    walk(from, range, [&](int start, int step, int total, auto global, auto locate) {
      constexpr int kInFlight = 64 / sizeof(T);
      SHOAL_UNROLL_BY(1)
      for (int e = start; e < total; e += kInFlight * step) {
        T values[kInFlight];
        SHOAL_UNROLL
        for (int r = 0; r < kInFlight; ++r)
          if (e + r * step < total) values[r] = global(e + r * step);
        SHOAL_UNROLL
        for (int r = 0; r < kInFlight; ++r) {
          const Place at = locate(e + r * step);
          if (e + r * step < total) *at.element = change(at.row, at.col, view.oriented(values[r]));
        }
      }
    });
  }

  SHOAL_DEVICE void store(const Batch& to, ColumnRange range) const {
    const Matrix<T> view = {nullptr, 0, 0, to.conjugated};
    gpu::sync_block();
    walk(to, range, [&](int start, int step, int total, auto global, auto locate) {
      SHOAL_UNROLL_BY(4)
      for (int e = start; e < total; e += step) global(e) = view.oriented(*locate(e).element);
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

  // Numbers the elements in the order of memory, and calls f(start, step, total, global, locate) with this thread's
  // share of them. The block moves consecutive matrices as one run; otherwise each team moves its own.
  template <class F>
  SHOAL_DEVICE void walk(const Batch& batch, ColumnRange range, F f) const {
    const int elements = batch.rows * range.count;
    if (elements <= 0) return;
    const bool by_rows = batch.row_major();
    const int length = by_rows ? range.count : batch.rows, lines = by_rows ? batch.rows : range.count;
    const int along_step = by_rows ? shape.stride() : 1, line_step = by_rows ? 1 : shape.stride();
    const int corner = range.place * shape.stride() + shape.padding, line_jump = line_step - length * along_step;
    const SmallDivisor by_length(length);
    const auto place = [&](T* element, int line, int along) {
      return Place{element, by_rows ? line : along, by_rows ? along : line};
    };
    if (teams_ != 0 && range.count == batch.cols && batch.dense()) {
      const SmallDivisor by_lines(lines);
      const int tile_jump = shape.tile_length - lines * line_step;
      T *global = batch.pointer<T>(gpu::block_index() * shape.per_block()), *tiles = gpu::shared_memory<T>() + corner;
      f(
          gpu::thread_index(), gpu::block_size(), teams_ * elements, [&](int e) -> T& { return global[e]; },
          [&](int e) {
            const int line = by_length.divide(e), team = by_lines.divide(line);
            return place(tiles + (e * along_step + line * line_jump + team * tile_jump), line - team * lines,
                         e - line * length);
          });
    } else if (in_batch) {
      T* global = batch.pointer<T>(matrix) + range.first * batch.col_stride;
      const Index along_stride = by_rows ? batch.col_stride : batch.row_stride;
      const Index jump = (by_rows ? batch.row_stride : batch.col_stride) - length * along_stride;
      f(
          rank, size, elements,
          [&](int e) -> T& { return global[unsigned(e) * along_stride + unsigned(by_length.divide(e)) * jump]; },
          [&](int e) {
            const int line = by_length.divide(e);
            return place(data_ + (corner + e * along_step + line * line_jump), line, e - line * length);
          });
    }
  }

  T* data_;
  int teams_;  // those of this block that have a matrix, or 0 if a matrix has several
};

}  // namespace shoal::impl
