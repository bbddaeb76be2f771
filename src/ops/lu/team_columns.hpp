// Solving for many right-hand sides after a RowTeam has factored a whole matrix. Each thread takes columns of X into
// its registers and all read the same entries of the factors, so the substitutions need no barrier.
#pragma once

#include "ops/lu/methods.hpp"
#include "ops/lu/team_elimination.hpp"

namespace shoal::impl {

template <class Rows, class T = typename Rows::Element>
class ColumnSolver {
  using Team = typename Rows::Team;
  using Line = typename Rows::Line;
  static constexpr int kOrder = Rows::kColumns, kOwned = Rows::kPerThread, kPerLine = 16 / sizeof(T);

 public:
  // Packs the work matrix again, with the rows at their places and the columns aligned.
  SHOAL_DEVICE explicit ColumnSolver(Rows& team) : team_(team), factors_(&team.work(0, 0)) {
    for_own([&](int r) {
      team.shared.order[team.place[r]] = static_cast<std::int16_t>(team.row(r));
      team.shared.divisors[team.place[r]] = PivotDivisor<T>(team.work(team.row(r), team.place[r]));
      SHOAL_UNROLL
      for (int j = 0; j < kOrder; ++j) team.a[r][j] = team.work(team.row(r), j);
    });
    Team::sync();
    for_own([&](int r) {
      SHOAL_UNROLL
      for (int j = 0; j < kOrder; ++j) factors_[j * kOrder + team.place[r]] = team.a[r][j];
    });
    Team::sync();
  }

  // B is multiplied by `before`, and the solution by `after`. m may lie past the end of the batch.
  SHOAL_DEVICE void solve(const Elimination& p, Index m, Real<T> before, Real<T> after) {
    const Index own = smaller(m, p.a.count - 1);
    const int cols = m == own ? p.x.cols : 0;
    SHOAL_UNROLL_BY(1)
    for (int first = 0; first < p.x.cols; first += Rows::kRows) {
      p.b ? load(p.b.matrix<T>(own), first, cols, before) : load_identity(first, before);
      substitute<false>(), substitute<true>();
      Matrix<T> x = p.x.matrix<T>(own);
      if (!p.x.row_major() && p.x.cols == team_.rows)
        transpose(), x = {x.data, x.col_stride, x.row_stride, x.conjugated};
      SHOAL_UNROLL
      for (int r = 0; r < kOwned; ++r) {
        const int rows = first + team_.row(r) < cols ? team_.rows : 0;
        T* to = &x(0, first + team_.row(r));
        SHOAL_UNROLL
        for (int i = 0; i < kOrder; ++i, to += x.row_stride)
          if (i < rows) *to = x.oriented(team_.a[r][i] * after);
      }
    }
  }

 private:
  template <class F>
  SHOAL_DEVICE void for_own(F f) const {
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r)
      if (team_.holds(r)) f(r);
  }

  SHOAL_DEVICE void load(const Matrix<T>& b, int first, int cols, Real<T> factor) {
    SHOAL_UNROLL
    for (int i = 0; i < kOrder; ++i) {
      const T* row = &b(team_.shared.order[i], first + team_.row(0));
      SHOAL_UNROLL
      for (int r = 0; r < kOwned; ++r) {
        const bool present = i < team_.rows && first + team_.row(r) < cols;
        team_.a[r][i] = present ? b.oriented(row[r * team_.size() * b.col_stride]) * factor : T(0);
      }
    }
  }
  // `first` is 0, but keeps the compiler from holding a second copy outside the loop.
  SHOAL_DEVICE void load_identity(int first, Real<T> factor) {
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r) {
      SHOAL_UNROLL
      for (int i = 0; i < kOrder; ++i) team_.a[r][i] = i == first + team_.place[r] ? factor : 0;
    }
  }

  template <bool kUpper>
  SHOAL_DEVICE void substitute() {
    SHOAL_UNROLL
    for (int step = 0; step < kOrder; ++step) {
      const int k = kUpper ? kOrder - 1 - step : step, begin = kUpper ? 0 : k + 1, end = kUpper ? k : kOrder;
      if (k >= team_.rows) continue;
      if constexpr (kUpper) {
        const PivotDivisor<T> divide = team_.shared.divisors[k];
        SHOAL_UNROLL
        for (int r = 0; r < kOwned; ++r) team_.a[r][k] = divide(team_.a[r][k]);
      }
      SHOAL_UNROLL
      for (int top = 0; top < kOrder; top += kPerLine) {
        if (top + kPerLine <= begin || top >= end) continue;
        const Line line = Line::load(factors_ + k * kOrder + top);
        SHOAL_UNROLL
        for (int e = 0; e < kPerLine * kOwned; ++e) {
          auto& x = team_.a[e % kOwned];
          if (const int i = top + e / kOwned; i >= begin && i < end) x[i] = mul_add(-line.at[e / kOwned], x[k], x[i]);
        }
      }
    }
  }

  // Gives each thread rows of a square X instead, so that a store by columns runs along memory.
  SHOAL_DEVICE void transpose() {
    Team::sync();
    for_own([&](int r) {
      SHOAL_UNROLL
      for (int i = 0; i < kOrder; ++i) team_.work(i, team_.row(r)) = team_.a[r][i];
    });
    Team::sync();
    for_own([&](int r) {
      SHOAL_UNROLL
      for (int j = 0; j < kOrder; ++j) team_.a[r][j] = team_.work(team_.row(r), j);
    });
  }

  Rows& team_;
  T* factors_;
};

}  // namespace shoal::impl
