// Pivoted QR with each column in the registers of one thread or a few, which take turns at runs of four rows.
//
// No column moves: it only learns its position. Registers have no run-time indices, so a finished run goes to the tile
// in shared memory and the others move up, which keeps the current row in the first run. Q is built the other way
// round.
#include <bit>

#include "math/householder.hpp"
#include "ops/pivoted_qr/gpu_pivot.hpp"
#include "ops/pivoted_qr/tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kRun = 4;

template <class T>
struct Shape {
  int sharers;  // the threads of a column: a power of two
  int rounds;   // the runs of each thread
  int columns, size, per_block;
  int pitch, bytes;

  Shape(const PivotedQr& p, int most_rounds)
      : sharers(int(std::bit_ceil(unsigned(ceil_div(p.a.rows, kRun * most_rounds))))),
        rounds(ceil_div(p.a.rows, kRun * sharers)),
        columns(larger(p.a.cols, p.q_cols())),
        size(columns * sharers > gpu::kWarp ? round_up(columns * sharers, gpu::kWarp)
                                            : int(std::bit_ceil(unsigned(columns * sharers)))),
        per_block(size > gpu::kWarp ? 1 : 2 * gpu::kWarp / size),
        pitch(round_up(rounds * sharers * kRun, 32 / int{sizeof(T)}) + 16 / int{sizeof(T)}),
        bytes(round_up((columns * pitch + columns + 4) * int{sizeof(T)} + columns * 4, 32) + 16 +
              (size > gpu::kWarp ? gpu::kWarp * 16 : 0)) {}

  gpu::Grid grid(Index count) const {
    return {ceil_div(count, per_block), size * per_block, std::size_t(bytes) * per_block};
  }
};

template <class T, int kRounds>
class PivotingTeam {
  using R = Real<T>;
  using Run = gpu::Packet<T, kRun>;

 public:
  SHOAL_DEVICE PivotingTeam(const PivotedQr& p, const Shape<T>& shape)
      : p_(p),
        s_(shape),
        rank_(gpu::thread_index() % shape.size),
        column_(rank_ / shape.sharers),
        first_row_(rank_ % shape.sharers * kRun),
        span_(shape.sharers * kRun),
        matrix_(gpu::block_index() * shape.per_block + gpu::thread_index() / shape.size),
        tile_{reinterpret_cast<T*>(gpu::shared_memory<char>() + gpu::thread_index() / shape.size * shape.bytes),
              shape.pitch},
        position_(column_) {}

  SHOAL_DEVICE void run() {
    const bool finite = load();
    factor();
    const auto info = std::int32_t(qr_info<R>(finite, !any(!finish_column())));
    const auto checked = [&](T x) { return info == 0 ? x : filled<T>(kNaN<T>); };
    if (in_batch() && rank_ == 0) p_.info[matrix_] = info;
    write(p_.permutation, [&](int j, int) { return info == 0 ? order()[j] : j; });
    if (p_.tau) write(p_.tau, [&](int k, int) { return checked(taus()[k]); });
    write(p_.r ? p_.r : p_.factors, [&](int i, int j) { return checked(p_.r && i > j ? T(0) : tile_[order()[j]][i]); });
    if (!p_.q) return;
    form_q();
    write(p_.q, [&](int i, int j) { return checked(tile_[j][i]); });
  }

 private:
  // What the pivot's threads tell the others.
  struct Pivot {
    R tail;
    int column;
  };

  SHOAL_DEVICE bool in_batch() const { return matrix_ < p_.a.count; }
  SHOAL_DEVICE bool has_column() const { return column_ < p_.a.cols; }
  SHOAL_DEVICE Pivot* pivots() const { return reinterpret_cast<Pivot*>(tile_[s_.columns]); }
  SHOAL_DEVICE T* taus() const { return tile_[s_.columns] + 4; }
  SHOAL_DEVICE int* order() const { return reinterpret_cast<int*>(taus() + s_.columns); }
  SHOAL_DEVICE Candidate<R>* candidates() const {
    return reinterpret_cast<Candidate<R>*>(gpu::shared_memory<char>() + s_.bytes) - gpu::kWarp;
  }

  SHOAL_DEVICE void sync() const { s_.size > gpu::kWarp ? gpu::sync_block() : gpu::sync_warp(); }
  // In this team. Synchronizes.
  SHOAL_DEVICE bool any(bool x) const {
    if (s_.size > gpu::kWarp) return gpu::block_any(x);
    gpu::sync_warp();
    return gpu::ballot(x) >> (gpu::lane_index() - rank_) << (gpu::kWarp - s_.size) != 0;
  }
  template <class X, class Op = gpu::Plus>
  SHOAL_DEVICE X over_column(X x, Op op = {}) const {
    for (int step = 1; step < s_.sharers; step *= 2) x = op(x, gpu::shuffle_xor(x, step));
    return x;
  }
  // Calls f(r) for first <= r < last, with r a constant after unrolling.
  SHOAL_DEVICE static void for_rounds(int first, int last, auto f) {
    SHOAL_UNROLL
    for (int r = first; r < kRounds; ++r) {
      if (r >= last) break;
      f(r);
    }
  }
  SHOAL_DEVICE static void for_run(auto f) {
    SHOAL_UNROLL
    for (int l = 0; l < kRun; ++l) f(l);
  }

  // Calls f(row, col) over a matrix of that shape, with the threads along its memory.
  SHOAL_DEVICE void for_entries(const Batch& shape, auto f) const {
    const bool by_rows = shape.row_major();
    const int length = by_rows ? shape.cols : shape.rows, lines = by_rows ? shape.rows : shape.cols;
    const int down = s_.size / length, along = s_.size % length;
    SHOAL_UNROLL_BY(4)
    for (int at = rank_, line = rank_ / length, i = rank_ % length; at < length * lines; at += s_.size) {
      f(by_rows ? line : i, by_rows ? i : line);
      line += down, i += along;
      if (i >= length) i -= length, ++line;
    }
  }
  SHOAL_DEVICE void write(const Batch& to, auto value) const {
    if (!in_batch()) return;
    const auto x = to.matrix<decltype(value(0, 0))>(matrix_);
    for_entries(to, [&](int i, int j) { x.set(i, j, value(i, j)); });
  }

  // Scales each column. Returns whether the matrix is finite; one that is not becomes zero.
  SHOAL_DEVICE bool load() {
    const Matrix<T> a = p_.a.matrix<T>(smaller(matrix_, p_.a.count - 1));
    for_entries(p_.a, [&](int i, int j) { tile_[j][i] = a.get(i, j); });
    sync();
    Extent<R> extent;
    for_rounds(0, s_.rounds, [&](int r) {
      x_[r] = Run::load(tile_[has_column() ? column_ : 0] + first_row_ + r * span_);
      for_run([&](int l) { extent.add(x_[r].at[l] = first_row_ + r * span_ + l < p_.a.rows ? x_[r].at[l] : T(0)); });
    });
    const R largest = over_column(extent.value(), gpu::Larger{});
    const bool finite = !any(!is_finite(largest));
    power_ = column_power(finite ? largest : R(1));
    const R inverse = reciprocal(power_);
    for_rounds(0, s_.rounds,
               [&](int r) { for_run([&](int l) { x_[r].at[l] = finite ? x_[r].at[l] * inverse : T(0); }); });
    return finite;
  }

  // x += factor (v^H x) v, for the `live` runs of v from `from` on, of which the first is given.
  SHOAL_DEVICE void reflect(const Run& first, const T* from, int live, T factor) {
    T sums[2] = {};
    const auto run = [&](int r) { return r == 0 ? first : Run::load(from + r * span_); };
    for_rounds(0, live, [&](int r) {
      const Run v = run(r);
      for_run([&](int l) { sums[l % 2] = mul_add(conj(v.at[l]), x_[r].at[l], sums[l % 2]); });
    });
    factor = factor * over_column(sums[0] + sums[1]);
    for_rounds(0, live, [&](int r) {
      const Run v = run(r);
      for_run([&](int l) { x_[r].at[l] = mul_add(factor, v.at[l], x_[r].at[l]); });
    });
  }
  // The first run of a vector that is 0 above entry k of the run, and `head` there.
  SHOAL_DEVICE static Run leading_run(const T* from, int k, T head) {
    Run v = Run::load(from);
    for_run([&](int l) { v.at[l] = l > k ? v.at[l] : (l == k ? head : T(0)); });
    return v;
  }

  SHOAL_DEVICE void factor() {
    int live = s_.rounds, row = first_row_;  // of the first run
    for (int k = 0, next_round = span_; k < p_.steps(); ++k) {
      const bool waiting = has_column() && position_ >= k;
      if (k == next_round) {
        if (waiting) x_[0].store(tile_[column_] + row);
        for_rounds(1, live, [&](int r) { x_[r - 1] = x_[r]; });
        --live, row += span_, next_round += span_;
      }
      R tails[2] = {}, top = 0;
      for_run([&](int l) {
        const R square = abs_squared(x_[0].at[l]);
        tails[l % 2] += l > k - row ? square : R(0), top = l == k - row ? square : top;
      });
      for_rounds(1, live, [&](int r) {
        for_run([&](int l) { tails[l % 2] = dot_add(x_[r].at[l], x_[r].at[l], tails[l % 2]); });
      });
      const R tail = over_column(tails[0] + tails[1]), squares = tail + over_column(top);
      const R length = squares >= kSmallestNormal<R> ? fast_sqrt(squares) * power_ : R(0);
      Candidate<R> best =
          Candidate<R>{waiting ? length : R(-1), position_}.among_lanes(smaller(s_.size, gpu::kWarp), s_.sharers);
      s_.size > gpu::kWarp ? void(best = best.among_warps(candidates())) : gpu::sync_warp();

      const bool chosen = waiting && position_ == best.position;
      position_ = chosen ? k : (position_ == k ? best.position : position_);
      if (chosen) {
        for_rounds(0, live, [&](int r) { x_[r].store(tile_[column_] + row + r * span_); });
        if (first_row_ == 0) *pivots() = {tail, column_};
        tail_ = tail;
      }
      sync();
      const Pivot pivot = *pivots();
      const T* v = tile_[pivot.column];
      const ColumnReflector<T> reflector(v[k], pivot.tail);
      reflect(leading_run(v + row, k - row, reflector.head), v + row, live, -conj(reflector.tau));
    }
    if (has_column() && position_ >= p_.steps())
      for_rounds(0, live, [&](int r) { x_[r].store(tile_[column_] + row + r * span_); });
    sync();
  }

  // Brings this column of the tile to LAPACK's format. Returns whether nothing overflowed.
  SHOAL_DEVICE bool finish_column() {
    const bool pivoted = has_column() && position_ < p_.steps();
    const ColumnReflector<T> reflector(pivoted ? tile_[column_][position_] : T(0), tail_);
    const T normalizer = reflector.normalizer();
    sync();
    if (!has_column()) return true;
    const int diagonal = pivoted ? position_ : s_.pitch;
    Extent<R> extent;
    SHOAL_UNROLL_BY(1)
    for (int r = 0, row = first_row_; r < s_.rounds; ++r, row += span_) {
      Run x = Run::load(tile_[column_] + row);
      for_run([&](int l) {
        const T entry = row + l == diagonal ? T(reflector.beta) : x.at[l];
        extent.add(x.at[l] = row + l > diagonal ? entry * normalizer : entry * power_);
      });
      x.store(tile_[column_] + row);
    }
    if (first_row_ == 0) order()[position_] = column_;
    if (first_row_ == 0 && pivoted) taus()[position_] = reflector.lapack_tau();
    return is_finite(extent.value());
  }

  // Leaves the columns of Q in the tile. The reflectors from k on touch no row before k, so the runs enter one by one.
  SHOAL_DEVICE void form_q() {
    for (int round = s_.rounds - 1, live = 1; round >= 0; --round, ++live) {
      const int row = first_row_ + round * span_;
      SHOAL_UNROLL
      for (int r = kRounds - 1; r > 0; --r)
        if (r < live) x_[r] = x_[r - 1];
      for_run([&](int l) { x_[0].at[l] = R(row + l == column_); });
      for (int k = smaller(p_.steps(), (round + 1) * span_) - 1; k >= round * span_; --k) {
        // H_k leaves the columns before k alone, and so a whole warp of them.
        if (s_.size > gpu::kWarp && (rank_ | (gpu::kWarp - 1)) < k * s_.sharers) continue;
        const T* v = tile_[order()[k]] + row;
        reflect(leading_run(v, k - row, T(1)), v, live, -taus()[k]);
      }
    }
    sync();
    if (column_ < p_.q.cols)
      for_rounds(0, s_.rounds, [&](int r) { x_[r].store(tile_[column_] + first_row_ + r * span_); });
    sync();
  }

  const PivotedQr& p_;
  const Shape<T>& s_;
  const int rank_, column_, first_row_, span_;
  const Index matrix_;
  const Rows<T> tile_;  // by the columns' first places
  int position_;
  R power_ = 1, tail_ = 0;
  Run x_[kRounds] = {};
};

template <class T, int kRounds>
__global__ void __launch_bounds__(kMostPivotingThreads)
    pivoted_team_kernel(const SHOAL_GRID_CONSTANT PivotedQr p, const SHOAL_GRID_CONSTANT Shape<T> shape) {
  PivotingTeam<T, kRounds>(p, shape).run();
}

// Returns f(kernel, shape).
template <class Result, class F>
Result with_kernel(const PivotedQr& p, F f) {
  return gpu::with_bucket<kPivotedTeamRows, Result>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    return f(pivoted_team_kernel<T, kBucket.order / kRun>, Shape<T>(p, kBucket.order / kRun));
  });
}

}  // namespace

bool pivoted_team_fits(Context& context, const PivotedQr& p) {
  return p.a.rows <= gpu::kWarp * largest_order(kPivotedTeamRows, p.a.dtype) && p.a.cols <= kMostPivotingThreads &&
         with_kernel<bool>(p, [&](auto /*kernel*/, const auto& shape) {
           return shape.size <= kMostPivotingThreads && shape.grid(1).fits(context);
         });
}

void pivoted_team(Context& context, const PivotedQr& p) {
  with_kernel<void>(
      p, [&](auto kernel, const auto& shape) { gpu::launch(context, kernel, shape.grid(p.a.count), p, shape); });
}

}  // namespace shoal::impl
