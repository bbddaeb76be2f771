// What a RowTeam does once the factors are in its work matrix: report, and then store them or solve with them.
#pragma once

#include "ops/lu/team_columns.hpp"

namespace shoal::impl {

// put(k, get(k)) for k = first, first + step, ... before last, with several loads in flight.
template <class T, class Get, class Put>
SHOAL_DEVICE void move_line(int first, int last, int step, Get get, Put put) {
  constexpr int kBatch = 8;
  SHOAL_UNROLL_BY(1)
  for (int base = first; base < last; base += kBatch * step) {
    T values[kBatch];
    SHOAL_UNROLL
    for (int e = 0; e < kBatch; ++e)
      if (base + e * step < last) values[e] = get(base + e * step);
    SHOAL_UNROLL
    for (int e = 0; e < kBatch; ++e)
      if (base + e * step < last) put(base + e * step, values[e]);
  }
}

// What the entries of A are compared with as they are loaded.
template <class T>
SHOAL_DEVICE Real<T> entry_limit(const Elimination& p) {
  return p.x ? kHuge<T> : kInfinity<T>;
}

struct Screened {
  bool finite;  // this thread's share of the matrix
  bool shrunk;
};

// Shrinks the matrix of a system if it is huge. `below` says that this thread loaded nothing at the limit or beyond,
// and for_entries(f) calls f on its share.
template <class Rows, class ForEntries, class T = typename Rows::Element>
SHOAL_DEVICE Screened screen(const Rows& team, const Elimination& p, bool below, ForEntries for_entries) {
  if (!p.x || !Rows::Team::any(!below)) return {below, false};
  Screened result = {true, team.largest(!below) != 0};
  const Real<T> factor = result.shrunk ? kShrink<T> : 1;
  for_entries([&](T& x) { result.finite &= is_finite(x = x * factor); });
  Rows::Team::sync();
  return result;
}

// The info of matrix m, for every thread. Sets `huge_sides` if this thread's share of B is huge.
template <class Rows, class T = typename Rows::Element>
SHOAL_DEVICE std::int32_t team_lu_info(const Rows& team, const Elimination& p, Index m, bool finite, bool& huge_sides) {
  constexpr unsigned kWorst = 1U << 30;  // the first zero pivot has the largest key but this
  unsigned key = 0;
  SHOAL_UNROLL
  for (int r = 0; r < Rows::kPerThread; ++r) {
    if (team.row(r) >= team.rows) continue;
    for (int j = 0; m < p.a.count && j < p.b.cols; ++j) {
      const T x = p.b.matrix<T>(m)(team.row(r), j);
      finite &= is_finite(x), huge_sides |= !is_below(x, kHuge<T>);
    }
    const int k = team.place[r];
    if (k < p.steps() && largest_part(team.work(team.row(r), k)) == 0) key = larger(key, kWorst - 1 - k);
  }
  key = team.largest(finite ? key : kWorst);
  return key == 0 ? 0 : (key == kWorst ? SHOAL_INFO_NOT_FINITE : static_cast<std::int32_t>(kWorst - key));
}

// Whether a team can reach the batch's elements at constant offsets, which saves a fifth of its instructions.
template <class Rows>
SHOAL_DEVICE bool fills_bucket(const Batch& batch) {
  return Rows::kRows == Rows::kColumns && batch.rows == Rows::kRows && batch.cols == Rows::kRows && batch.compact() &&
         !batch.conjugated;
}

template <bool kByRows, class Rows, class T>
SHOAL_DEVICE void store_whole(const Rows& team, T* to) {
  constexpr int kOrder = Rows::kRows, kBatch = 4;
  const std::int16_t* order = team.shared.order;
  int sources[Rows::kPerThread];
  SHOAL_UNROLL
  for (int r = 0; r < Rows::kPerThread; ++r) sources[r] = order[team.row(r)];
  SHOAL_UNROLL_BY(2)
  for (int first = 0; first < kOrder; first += kBatch) {
    T values[kBatch][Rows::kPerThread];
    int places[kBatch];
    SHOAL_UNROLL
    for (int e = 0, line = first; e < kBatch; ++e, ++line) {
      places[e] = kByRows ? order[line] : line;
      SHOAL_UNROLL
      for (int r = 0; r < Rows::kPerThread; ++r)
        values[e][r] = kByRows ? team.work(line, team.row(r)) : team.work(sources[r], line);
    }
    SHOAL_UNROLL
    for (int e = 0; e < kBatch; ++e) {
      SHOAL_UNROLL
      for (int r = 0; r < Rows::kPerThread; ++r)
        (to + team.row(0) + places[e] * kOrder)[r * team.size()] = values[e][r];
    }
  }
}

// Stores the pivots, and the rows of the work matrix at their places. kAcross threads share a row of row-major output.
template <int kAcross, class Rows, class T = typename Rows::Element>
SHOAL_DEVICE void team_store_factors(const Rows& team, const Elimination& p, Index m, bool failed) {
  const bool by_rows = p.lu.row_major();
  const int rank = Rows::Team::rank();
  std::int16_t* order = team.shared.order;
  SHOAL_UNROLL
  for (int r = 0; r < Rows::kPerThread; ++r) {
    const int i = team.row(r);
    for (int j = 0; failed && i < team.rows && j < p.a.cols; ++j) team.work(i, j) = filled<T>(kNaN<T>);
    order[by_rows ? i : team.place[r]] = static_cast<std::int16_t>(by_rows ? team.place[r] : i);
    if (m < p.a.count && i < p.steps())
      p.pivots.matrix<std::int32_t>(m)(i, 0) = (failed ? i : team.shared.pivots[i]) + 1;
  }
  Rows::Team::sync();
  if (m >= p.a.count) return;
  const Matrix<T> to = p.lu.matrix<T>(m);
  if constexpr (Rows::kWhole) {
    if (fills_bucket<Rows>(p.lu)) return by_rows ? store_whole<true>(team, to.data) : store_whole<false>(team, to.data);
  }
  if (by_rows) {
    for (int j = rank % kAcross; j < p.a.cols; j += kAcross)
      move_line<T>(
          rank / kAcross, team.rows, team.size() / kAcross, [&](int i) { return team.work(i, j); },
          [&](int i, T x) { to.set(order[i], j, x); });
  } else {
    for (int i = rank; i < team.rows; i += team.size())
      move_line<T>(
          0, p.a.cols, 1, [&, source = order[i]](int j) { return team.work(source, j); },
          [&](int j, T x) { to.set(i, j, x); });
  }
}

// One triangular solve for kSides columns. The thread whose row has place k publishes unknown k, and the threads with
// rows beyond it subtract. The upper solve leaves each row's last division to the caller.
template <bool kUpper, int kSides, class Rows, class T, int kOwned>
SHOAL_DEVICE void team_sweep(const Rows& team, T (&y)[kOwned][kSides], const PivotDivisor<T> (&divide)[kOwned]) {
  using Unknown = gpu::Packet<T, kSides>;
  const int n = team.rows;
  team.for_columns(kUpper ? n - 1 : 0, n - 1, kUpper ? -1 : 1, [&](int k, const T(&column)[kOwned]) {
    T* published = team.shared.unknowns[k & 1].at;
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r) {
      Unknown own;
      SHOAL_UNROLL
      for (int c = 0; c < kSides; ++c) own.at[c] = kUpper ? divide[r](y[r][c]) : y[r][c];
      if (team.place[r] == k) own.store(published);
    }
    Rows::Team::sync();
    const Unknown unknown = Unknown::load(published);
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r) {
      SHOAL_UNROLL
      for (int c = 0; c < kSides; ++c)
        if (kUpper ? team.place[r] < k : team.place[r] > k) y[r][c] = mul_add(-column[r], unknown.at[c], y[r][c]);
    }
  });
}

// B is multiplied by `before`, and the solution by `after`.
template <int kSides, class Rows, class T = typename Rows::Element>
SHOAL_DEVICE void team_solve(const Rows& team, const Elimination& p, Index m, Real<T> before, Real<T> after) {
  constexpr int kOwned = Rows::kPerThread;
  const Index own = smaller(m, p.a.count - 1);
  const Matrix<T> b = p.b ? p.b.matrix<T>(own) : Matrix<T>{}, x = p.x.matrix<T>(own);
  PivotDivisor<T> divide[kOwned];
  SHOAL_UNROLL
  for (int r = 0; r < kOwned; ++r)
    divide[r] = PivotDivisor<T>(team.own_entry(r, smaller(team.place[r], team.rows - 1)));
  SHOAL_UNROLL_BY(1)
  for (int first = 0; first < p.x.cols; first += kSides) {
    const auto for_entries = [&](auto f) {
      SHOAL_UNROLL
      for (int r = 0; r < kOwned; ++r) {
        SHOAL_UNROLL
        for (int c = 0; c < kSides; ++c)
          if (m < p.a.count && team.row(r) < team.rows && first + c < p.x.cols) f(r, c, first + c);
      }
    };
    T y[kOwned][kSides] = {};
    for_entries(
        [&](int r, int c, int j) { y[r][c] = (p.b ? b.get(team.row(r), j) : T(Real<T>(team.row(r) == j))) * before; });
    team_sweep<false>(team, y, divide), Rows::Team::sync();
    team_sweep<true>(team, y, divide), Rows::Team::sync();
    for_entries([&](int r, int c, int j) { x.set(team.place[r], j, divide[r](y[r][c]) * after); });
  }
}

// m may lie past the end of the batch.
template <int kAcross, class Rows, class T = typename Rows::Element>
SHOAL_DEVICE void team_lu_results(Rows& team, const Elimination& p, Index m, Screened a) {
  using R = Real<T>;
  bool huge_sides = false;
  const std::int32_t info = team_lu_info(team, p, m, a.finite, huge_sides);
  if (m < p.a.count && Rows::Team::rank() == 0) p.info[m] = info;
  if (!p.x) return team_store_factors<kAcross>(team, p, m, p.fails(info));
  huge_sides = Rows::Team::any(huge_sides) && team.largest(huge_sides) != 0;
  const R before = a.shrunk || huge_sides ? kShrink<T> : 1;
  const R after = info != 0 ? kNaN<R> : (huge_sides && !a.shrunk ? 1 / kShrink<T> : 1);
  if (p.x.cols == 1) return team_solve<1>(team, p, m, before, after);
  if constexpr (Rows::kSolvesByColumns) {
    ColumnSolver<Rows>(team).solve(p, m, before, after);
  } else {
    team_solve<16 / sizeof(T)>(team, p, m, before, after);
  }
}

}  // namespace shoal::impl
