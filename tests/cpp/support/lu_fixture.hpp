// What the tests of LU and of its solves share.
#pragma once

#include "shoal/lu.hpp"
#include "support/fixture.hpp"
#include "support/lu_factors.hpp"

namespace shoal::test {

struct Factors {
  Mats lu, pivots;
  std::vector<int> info;
};
struct Solutions {
  Mats x;
  std::vector<int> info;
};

inline Mat unmoved(int steps) {
  return {steps, 1, [](int k, int) { return k + 1; }};
}

// Partial pivoting by |re| + |im| bounds a multiplier by 1, or by sqrt(2) if it is complex.
inline bool multipliers_are_bounded(const Mat& lu, shoal_dtype dtype) {
  for (int i = 0; i < lu.rows(); ++i)
    for (int j = 0; j < std::min(i, lu.cols()); ++j)
      if (!(std::abs(lu(i, j)) <= (is_complex(dtype) ? 1.4143 : 1))) return false;
  return true;
}

class Lu : public Fixture {
 protected:
  Factors factor(const Mats& a, const LuOptions& options = {}, Layout layout = Layout::row_major) {
    const int count = int(a.size()), rows = a[0].rows(), cols = a[0].cols();
    const Array input(context, dtype, a, layout), lu(context, dtype, count, rows, cols, layout),
        pivots(context, SHOAL_INT32, count, std::min(rows, cols), 1, layout);
    const Bytes before = input.bytes();
    const Info info(context, count);
    const shoal_lu_options c = options.to_c();
    check(shoal_lu_factor(context.get(), input, lu, pivots, info, &c));
    EXPECT_EQ(input.bytes(), before);
    EXPECT_TRUE(lu.gaps_untouched() && pivots.gaps_untouched());
    return {lu.get(), pivots.get(), info.get()};
  }

  // call(b, x, info) solves.
  template <class Call>
  Solutions solutions(const Mats& b, Layout layout, Call call) {
    const Array sides(context, dtype, b, layout), x(context, dtype, int(b.size()), b[0].rows(), b[0].cols(), layout);
    const Info info(context, int(b.size()));
    check(call(sides, x, info));
    EXPECT_TRUE(x.gaps_untouched());
    return {x.get(), info.get()};
  }
  Solutions solve(const Mats& a, const Mats& b, Layout layout = Layout::row_major) {
    const Array input(context, dtype, a, layout);
    return solutions(b, layout, [&](auto&... rest) { return shoal_solve(context.get(), input, rest..., nullptr); });
  }
  Solutions solve(const Factors& f, const Mats& b, const LuSolveOptions& options = {},
                  Layout layout = Layout::row_major) {
    const Array lu(context, dtype, f.lu, layout), pivots(context, SHOAL_INT32, f.pivots, layout);
    const shoal_lu_solve_options c = options.to_c();
    return solutions(b, layout, [&](auto&... rest) { return shoal_lu_solve(context.get(), lu, pivots, rest..., &c); });
  }

  void expect_factors(const Mats& a, const Factors& f) {
    for (std::size_t k = 0; k < a.size(); ++k) {
      SCOPED_TRACE(testing::Message() << "matrix " << k << " of " << a[k].rows() << " x " << a[k].cols());
      EXPECT_LT(lu_residual(a[k], f.lu[k], f.pivots[k], dtype), kLimit);
      EXPECT_TRUE(multipliers_are_bounded(f.lu[k], dtype));
      int first_zero = 0;
      for (int i = f.pivots[k].rows(); i > 0; --i) first_zero = f.lu[k](i - 1, i - 1) == 0.0 ? i : first_zero;
      EXPECT_EQ(f.info[k], first_zero);
    }
  }
  void expect_solved(const Mats& a, const Mats& b, const Solutions& s) {
    for (std::size_t k = 0; k < b.size(); ++k) {
      SCOPED_TRACE(testing::Message() << "system " << k << " of " << b[k].rows() << " x " << b[k].cols());
      EXPECT_EQ(s.info[k], 0);
      EXPECT_LT(solution_residual(a[k % a.size()], b[k], s.x[k], dtype), kLimit);
    }
  }

  shoal_status dry_run(int rows, int cols) override {
    const shoal_batch a = described(dtype, rows, cols), pivots = described(SHOAL_INT32, std::min(rows, cols));
    return shoal_lu_factor(context.get(), &a, &a, &pivots, nullptr, nullptr);
  }
  std::vector<int> orders(std::initializer_list<int> sizes = {3, 6, 15, 37}) { return served_orders(sizes); }

  Mats random(int count, int rows, int cols, int seed = 0) const {
    return several(count, [&](int k) { return random_matrix(rows, cols, dtype, seed + k); });
  }
};

}  // namespace shoal::test
