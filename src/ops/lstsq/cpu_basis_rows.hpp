// The solver of basis.hpp for one real right-hand side that is contiguous. Registers run along b or along its
// coordinates, so nothing is transposed, and a tile of systems shares each load of the basis.
#pragma once

#include <algorithm>

#include "cpu/transfer.hpp"
#include "cpu/unrolled.hpp"
#include "ops/lstsq/basis.hpp"

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

// The coordinates must fill half a register.
template <class T, int K>
inline constexpr bool kHasRows = !kIsComplex<T> && kIsa != Isa::scalar && 2 * sizeof(T) * K >= kRegisterBytes;

template <class T, int K>
class RowSolver {
  static constexpr int kWidth = Register<T>::kWidth, kRegisters = (K + kWidth - 1) / kWidth;
  static constexpr int kTile = kRegisters < 8 ? 8 / kRegisters : 1, kFew = kTile < 4 ? kTile : 4;
  using Piece = Pack<T, 1>;          // consecutive rows of a column
  using Line = Pack<T, kRegisters>;  // K coordinates, and zeros
  using Of = Record<T, K>;
  using Tile = std::make_integer_sequence<int, kTile>;

 public:
  static bool takes(const LeastSquares& p) { return p.b.cols == 1 && p.b.row_stride == 1 && p.b.rows >= kWidth; }
  static Index work_bytes(int m) {
    return (m + K) * Index{sizeof(Line)} + ceil_div(m, kWidth) * Index{K + kTile} * Index{sizeof(Piece)};
  }

  RowSolver(const LeastSquares& p, Of record, std::byte* work)
      : p_(p),
        record_(record),
        m_(p.a.rows),
        n_(p.a.cols),
        parts_(ceil_div(m_, kWidth)),
        rows_(reinterpret_cast<Line*>(work)),
        solver_(rows_ + m_),
        columns_(reinterpret_cast<Piece*>(solver_ + K)),
        copies_(entries(columns_[Index{parts_} * K])) {
    for (int i = 0; i < m_; ++i)
      rows_[i] = T(0), __builtin_memcpy(entries(rows_[i]), record.lines[i].at, K * sizeof(T));
    for (int part = 0; part < parts_; ++part)
      for (int l = 0; l < kWidth; ++l)
        for (int k = 0; k < n_; ++k) entries(columns_[part * K + k])[l] = record.lines[start_of(part) + l].at[k];
    for (int l = 0; l < kWidth; ++l) entries(new_rows_)[l] = m_ - kWidth + l >= (parts_ - 1) * kWidth ? 1 : 0;
    for (int k = 0; k < n_; ++k) {
      solver_[k] = T(0);
      for (int i = 0; i < (p.by_qr ? k : n_); ++i) entries(solver_[k])[i] = record.solver(i).at[k];
      for (int i = 0; i < n_; ++i) graded_ |= abs(record.solver(i).at[k]) > kModerate;
      entries(diagonal_)[k] = record.solver(k).at[k];
    }
  }

  void solve(Index begin, Index end) const {
    for (Index first = begin; first < end; first += kTile)
      solve_tile({first, int(smaller<Index>(end - first, kTile))}, Tile{});
  }

 private:
  // While the coordinates and the solver's entries are within this factor of 1, scaling b would change nothing.
  static constexpr T kModerate = sizeof(T) == 4 ? 0x1p30 : 0x1p250;
  // How far on b is fetched. Each of the two passes fetches half of a tile, so that memory is never idle.
  static constexpr Index kAhead = 4096 / sizeof(T);

  SHOAL_INLINE static T* entries(auto& pack) { return reinterpret_cast<T*>(&pack); }
  SHOAL_INLINE static Piece part_at(const T* from) {
    Piece part;
    __builtin_memcpy(&part.v[0], from, sizeof part);
    return part;
  }
  template <int kStep = kWidth / 2, int... l>
  SHOAL_INLINE static T total(typename Piece::Vec x, std::integer_sequence<int, l...> lanes) {
    if constexpr (kStep == 0) {
      return x[0];
    } else {
      return total<kStep / 2>(x + __builtin_shufflevector(x, x, (l ^ kStep)...), lanes);
    }
  }

  // The last part ends with the column, and so may overlap the one before.
  SHOAL_INLINE int start_of(int part) const { return smaller(part * kWidth, m_ - kWidth); }

  template <int... s>
  SHOAL_INLINE bool are_moderate(const Line* c, std::integer_sequence<int, s...> /*systems*/) const {
    return !graded_ && !any(!((abs(c[s]) < kModerate) & ...)) && (any(abs(c[s]) > 1 / kModerate) && ...);
  }

  // Points b to a copy over the power of its largest entry. Returns false, and leaves it, if it is zero.
  __attribute__((noinline)) bool scale(const T*& b, int slot, T& power) const {
    Piece sizes = T(0);
    for (int part = 0; part < parts_; ++part) sizes = larger(abs(part_at(b + start_of(part))), sizes);
    if (!any(sizes > T(0))) return false;
    T largest = 0;
    for (int l = 0; l < kWidth; ++l) largest = larger(largest, sizes.v[0][l]);
    power = column_power(largest);
    T* copy = copies_ + Index{slot} * m_;
    for (int part = 0; part < parts_; ++part) {
      const Piece scaled = part_at(b + start_of(part)) * (1 / power);
      __builtin_memcpy(copy + start_of(part), &scaled.v[0], sizeof scaled);
    }
    return b = copy, true;
  }

  template <int... s>
  __attribute__((noinline)) void project(const T* const* b, Line* c, std::integer_sequence<int, s...> /*tile*/) const {
    Line sums[] = {Line(T(0 * s))...};
    const T* const sides[] = {b[s]...};
    const Line* rows = rows_;
    const auto add_row = [&](int i) __attribute__((always_inline)) {
      __builtin_prefetch(sides[0] + kAhead + Index{i} * ((kTile + 1) / 2));
      ((sums[s] += rows[i] * sides[s][i]), ...);
    };
    sum_in_blocks(0, m_, add_row, sums[s]...);
    ((c[s] = sums[s]), ...);
  }

  // Adds the squares of b - U c over kParts parts, which share each load of c.
  template <int kParts>
  SHOAL_INLINE void add_squares_left(int first, const T* const* b, Line* c, const T* next, Piece (&sums)[kFew]) const {
    Piece left[kParts * kFew];
    const auto for_each = [](auto f) __attribute__((always_inline)) {
      unrolled<kParts * kFew>([&](auto t) __attribute__((always_inline)) { f(t, t % kParts, t / kParts); });
    };
    for_each([&](int t, int part, int s)
                 __attribute__((always_inline)) { left[t] = part_at(b[s] + start_of(first + part)); });
    unrolled<kParts>([&](int part) __attribute__((always_inline)) {
      __builtin_prefetch(next + Index{first + part} * (kWidth * kFew / 2));
    });
    const Piece* u = columns_ + Index{first} * K;
    for (int k = 0; k < n_; ++k)
      for_each([&](int t, int part, int s)
                   __attribute__((always_inline)) { left[t] -= u[part * K + k] * entries(c[s])[k]; });
    for_each([&](int t, int part, int s) __attribute__((always_inline)) {
      if (part == kParts - 1 && first + kParts == parts_) left[t] = left[t] * new_rows_;
      sums[s] += left[t] * left[t];
    });
  }

  __attribute__((noinline)) void square_residuals(const T* const* b, Line* c, const T* next, T* squares) const {
    Piece sums[kFew];
    sum_all_in_blocks(
        0, parts_ / 3, [&](int i) __attribute__((always_inline)) { add_squares_left<3>(3 * i, b, c, next, sums); },
        sums);
    for (int part = parts_ / 3 * 3; part < parts_; ++part) add_squares_left<1>(part, b, c, next, sums);
    unrolled<kFew>([&](auto s) __attribute__((always_inline)) {
      squares[s] = total(sums[s].v[0], std::make_integer_sequence<int, kWidth>{});
    });
  }

  template <int... s>
  SHOAL_INLINE void find_solutions(Line* c, Line* x, std::integer_sequence<int, s...> /*tile*/) const {
    if (p_.by_qr) {
      ((x[s] = c[s]), ...);
      for (int k = n_ - 1; k > 0; --k) ((x[s] -= solver_[k] * (entries(x[s])[k] * record_.solver(k).at[k])), ...);
      ((x[s] = x[s] * diagonal_), ...);
    } else {
      Line sums[] = {Line(T(0 * s))...};
      for (int k = 0; k < n_; ++k) ((sums[s] += solver_[k] * entries(c[s])[k]), ...);
      ((x[s] = sums[s]), ...);
    }
  }

  // Calls use(s, the first entry of its matrix) for each system of the tile, if the batch is present.
  template <class Entry>
  SHOAL_INLINE static void for_systems(const Batch& batch, Group group, auto use) {
    if (!batch) return;
    if (batch.rank == 1 && !batch.indirect) {
      Entry* first = batch.pointer<Entry>(group.first);
      const Index step = batch.strides[0];
      for (int s = 0; s < group.count; ++s) use(s, first + s * step);
    } else {
      for (int s = 0; s < group.count; ++s) use(s, batch.pointer<Entry>(group.first + s));
    }
  }

  SHOAL_INLINE static void write(const Batch& vectors, Group group, const T* first, Index step) {
    constexpr int kHalf = K / 2;
    for_systems<T>(vectors, group,
                   [=, n = vectors.rows, stride = vectors.row_stride](int s, T* to) __attribute__((always_inline)) {
                     const T* from = first + s * step;
                     if (stride == 1 && n >= kHalf) {
                       __builtin_memcpy(to, from, kHalf * sizeof(T));
                       __builtin_memcpy(to + n - kHalf, from + n - kHalf, kHalf * sizeof(T));
                     } else {
                       for (int k = 0; k < n; ++k) to[k * stride] = from[k];
                     }
                   });
  }

  // NaN or Inf in b reaches every coordinate, as does a failure of the factorization.
  __attribute__((noinline)) void flag(Index system, Line& c, const Line& x) const {
    const T code = record_[Of::info];
    p_.info[system] = std::int32_t(lstsq_info<T>(code < 0 || is_finite(*entries(c)), code, !any(!is_finite(x))));
    if (p_.info[system] == 0) return;
    finish_system(p_, system, record_, true);
    if (p_.singular_values) fill_with_nan(p_.singular_values.matrix<T>(system), n_, 1, Part::all);
  }

  void solve_tile(Group group, Tile tile) const {
    const T* b[kTile] = {};
    T powers[kTile], squares[kTile] = {};
    Line c[kTile], x[kTile];
    for_systems<T>(p_.b, group,
                   [&](int s, const T* side) __attribute__((always_inline)) { b[s] = side, powers[s] = 1; });
    for (int s = group.count; s < kTile; ++s) b[s] = b[0], powers[s] = 1;
    project(b, c, tile);
    bool again = false;
    if (!are_moderate(c, tile))
      for (int s = 0; s < group.count; ++s)
        again |= !are_moderate(c + s, std::integer_sequence<int, 0>{}) && scale(b[s], s, powers[s]);
    if (again) project(b, c, tile);
    if (p_.residuals && record_[Of::rank] < T(m_))
      for (int s = 0; s < group.count; s += kFew)
        square_residuals(b + s, c + s, b[0] + kAhead + Index{m_} * (kTile + s) / 2, squares + s);
    find_solutions(c, x, tile);
    const Line inverse_power = record_[Of::inverse_power], inverse_excess = record_[Of::inverse_excess];
    Line probe = T(0);  // x * 0 is NaN unless x is finite
    unrolled<kTile>([&](int s) __attribute__((always_inline)) {
      x[s] = (again ? times_powers<Line, Line>(x[s], powers[s], inverse_power) : x[s] * inverse_power) * inverse_excess;
      probe += x[s] * T(0);
    });
    write(p_.x, group, entries(*x), kLanes<Line>);
    write(p_.singular_values, group, record_.lines[m_ + K].at, 0);
    for_systems<T>(p_.residuals, group, [&](int s, T* to) { *to = squares[s] * powers[s] * powers[s]; });
    const auto rank = std::int32_t(record_[Of::rank]);
    for_systems<std::int32_t>(p_.rank, group, [rank](int /*s*/, std::int32_t* to) { *to = rank; });
    std::fill_n(p_.info + group.first, group.count, 0);
    if (record_[Of::info] != 0 || any(probe != T(0)))
      for (int s = 0; s < group.count; ++s) flag(group.first + s, c[s], x[s]);
  }

  Line diagonal_ = T(0);  // of the solver
  Piece new_rows_;        // 1 in the rows that only the last part has, else 0
  const LeastSquares& p_;
  Of record_;
  int m_, n_, parts_;
  bool graded_ = false;
  Line *rows_, *solver_;  // the rows of U, and the columns of V diag(1 / s) or of R above its diagonal
  Piece* columns_;        // for each part, those rows of each column of U
  T* copies_;
};

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu
