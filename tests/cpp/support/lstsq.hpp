// What the tests of lstsq share.
#pragma once

#include "shoal/lstsq.hpp"
#include "support/fixture.hpp"

namespace shoal::test {

inline constexpr LstsqOptions kByQr = {.driver = LstsqDriver::qr};

struct Solutions {
  Mats x, residuals, rank, values;
  std::vector<int> info;
};

// A = U diag(s) V^H of a known rank, with s from 4 down towards 1, so that the answer is known.
struct Known {
  Mat a, b, x, unreached;

  Known(int m, int n, int rank, int nrhs, shoal_dtype dtype, int seed) : b(random_matrix(m, nrhs, dtype, seed)) {
    const Mat u = block(random_unitary(m, dtype, seed), 0, 0, m, rank),
              v = block(random_unitary(n, dtype, seed + 1), 0, 0, n, rank);
    const Mat s(rank, 1, [&](int i, int) { return 4 - 3.0 * i / rank; });
    a = rounded(u * diagonal(s) * adjoint(v), dtype);
    x = v * diagonal(Mat(rank, 1, [&](int i, int) { return 1.0 / s(i); })) * (adjoint(u) * b);
    unreached = b - u * (adjoint(u) * b);
  }

  double error(const Mat& solution, shoal_dtype dtype) const {
    return ratio(solution - x, norm(b), std::max(a.rows(), a.cols()), dtype);
  }
  double residual_error(const Mat& squares, shoal_dtype dtype) const {
    const Mat gram = adjoint(unreached) * unreached;
    const Mat difference(b.cols(), 1, [&](int j, int) { return squares(j) - gram(j, j); });
    return ratio(difference, norm(adjoint(b) * b), a.rows(), dtype);
  }
};

class Lstsq : public Fixture {
 protected:
  Solutions solve(const Mats& a, const Mats& b, LstsqOptions options = {}, Layout layout = Layout::row_major,
                  const Mats& weights = {}) {
    const int count = int(b.size()), m = a[0].rows(), n = a[0].cols(), nrhs = b[0].cols();
    const int k = options.driver == LstsqDriver::qr ? 0 : std::min(m, n);
    const Array matrices(context, dtype, a, layout), sides(context, dtype, b, layout),
        x(context, dtype, count, n, nrhs, layout), residuals(context, real_dtype(dtype), count, nrhs, 1, layout),
        rank(context, SHOAL_INT32, count, 1, 1, layout), values(context, real_dtype(dtype), count, k, 1, layout);
    const Bytes before = matrices.bytes();
    const Info info(context, count);
    const shoal_lstsq_options c = options.to_c();
    check(weights.empty()
              ? shoal_lstsq(context.get(), matrices, sides, x, residuals, rank, values, info, &c)
              : shoal_lstsq_weighted(context.get(), matrices, sides, Array(context, real_dtype(dtype), weights, layout),
                                     x, residuals, rank, values, info, &c));
    EXPECT_EQ(matrices.bytes(), before);
    EXPECT_TRUE(x.gaps_untouched() && residuals.gaps_untouched() && rank.gaps_untouched());
    return {x.get(), residuals.get(), rank.get(), values.get(), info.get()};
  }

  shoal_status dry_run(int rows, int cols) override {
    const shoal_batch a = described(dtype, rows, cols), b = described(dtype, rows), x = described(dtype, cols);
    const shoal_lstsq_options c = kByQr.to_c();
    return shoal_lstsq(context.get(), &a, &b, &x, nullptr, nullptr, nullptr, nullptr, &c);
  }

  void expect_solved(int m, int n, int rank, int nrhs, LstsqOptions options, Layout layout = Layout::row_major) {
    SCOPED_TRACE(std::to_string(m) + " x " + std::to_string(n) + " of rank " + std::to_string(rank));
    const Known known[] = {{m, n, rank, nrhs, dtype, 0}, {m, n, rank, nrhs, dtype, 2}};
    const int count = m <= 8 ? 70 : 2;
    const Solutions result = solve(several(count, [&](int k) { return known[k % 2].a; }),
                                   several(count, [&](int k) { return known[k % 2].b; }), options, layout);
    for (int k = 0; k < count; ++k) {
      EXPECT_EQ(result.info[k], 0);
      EXPECT_EQ(result.rank[k](0).real(), rank);
      EXPECT_LT(known[k % 2].error(result.x[k], dtype), kLimit);
      EXPECT_LT(known[k % 2].residual_error(result.residuals[k], dtype), kLimit);
      EXPECT_TRUE(same_bits(result.x[k], result.x[k % 2]));
      if (options.driver == LstsqDriver::svd && rank > 0) {
        EXPECT_NEAR(result.values[k](0).real(), 4, 4 * kLimit * m * epsilon(dtype));
      }
    }
  }

  void expect_flags(int m, int n, LstsqOptions options) {
    Mats a = several(6, [&](int k) { return random_matrix(m, n, dtype, k); }), b(6, random_matrix(m, 1, dtype, 9));
    const Solutions clean = solve(a, b, options);
    const double big = std::exp2(std::ilogb(largest_number(dtype)) - 30);
    a[0](m - 1, n - 1) = NAN, b[1](m - 1) = INFINITY, a[2] = a[2] * (1 / big), b[2] = b[2] * big;
    a[3] = a[3] * big, b[3] = b[3] * big, a[4] = a[4] * (1 / big), b[4] = b[4] * (1 / big);
    const Solutions result = solve(a, b, options);
    EXPECT_EQ(result.info, (std::vector{-1, -1, -4, 0, 0, 0}));
    for (const int k : {0, 1, 2}) {
      EXPECT_TRUE(all_nan(result.x[k]) && all_nan(result.residuals[k]) && all_nan(result.values[k]));
      EXPECT_EQ(result.rank[k](0).real(), 0);
    }
    for (const int k : {3, 4}) EXPECT_LT(ratio(result.x[k] - clean.x[k], norm(clean.x[k]), m, dtype), kLimit);
    EXPECT_TRUE(same_bits(result.x[5], clean.x[5]));
  }

  // Powers of two take a and b to the ends of the range, where norms overflow or the entries are subnormal.
  void expect_scale_free(int m, int n, LstsqOptions options) {
    const int top = std::ilogb(largest_number(dtype)), bottom = 4 - top + std::ilogb(epsilon(dtype));
    const Scalar turn = is_complex(dtype) ? Scalar(0, 1) : 1;
    const Mat a(m, n, [&](int i, int j) { return i == j ? -1.5 * turn : 1.25; }),
        b(m, 1, [](int i, int) { return i == 1 ? 1.75 : 1.5; });
    const std::pair<int, int> exponents[] = {{0, 0},           {0, top},      {top, top},    {top, 9},
                                             {bottom, bottom}, {bottom, -60}, {-60, bottom}, {-20, top - 20}};
    const Solutions result = solve(several(8, [&](int k) { return a * std::ldexp(1, exponents[k].first); }),
                                   several(8, [&](int k) { return b * std::ldexp(1, exponents[k].second); }), options);
    EXPECT_EQ(result.info, std::vector(8, 0));
    for (int k = 1; k < 8; ++k) {
      const Mat right = result.x[0] * std::ldexp(1, exponents[k].second - exponents[k].first);
      EXPECT_LT(ratio((result.x[k] - right) * (0.0625 / std::abs(right(0))), 1, std::max(m, n), dtype), kLimit)
          << m << " x " << n << ", " << k;
    }
  }
};

inline std::vector<Config> rows_named(std::initializer_list<std::string> names) {
  std::vector<Config> configs = every_method("lstsq");
  std::erase_if(configs, [&](const Config& config) { return std::ranges::count(names, config.method) == 0; });
  return configs;
}

inline Mat times_roots(const Mat& weights, const Mat& x) {
  return {x.rows(), x.cols(), [&](int i, int j) { return weights(i) == 0.0 ? 0.0 : x(i, j) * std::sqrt(weights(i)); }};
}

// For a matrix of full rank that is well conditioned, the residual is orthogonal to the columns.
inline void expect_minimal(const Mat& a, const Mat& b, const Solutions& found, int k, shoal_dtype dtype) {
  EXPECT_EQ(found.info[k], 0);
  EXPECT_EQ(found.rank[k](0).real(), std::min(a.rows(), a.cols()));
  const Mat left = b - a * found.x[k], squares = adjoint(left) * left;
  const double size = norm(a) * norm(found.x[k]) + norm(b);
  EXPECT_LT(ratio(adjoint(a) * left, norm(adjoint(a)) * size, a.cols(), dtype), kLimit);
  for (int j = 0; j < b.cols(); ++j)
    EXPECT_NEAR(found.residuals[k](j).real(), squares(j, j).real(), kLimit * epsilon(dtype) * norm(adjoint(b) * b));
}

}  // namespace shoal::test
