// What the tests of QR and of products with reflectors share.
#pragma once

#include "shoal/qr.hpp"
#include "support/fixture.hpp"

namespace shoal::test {

struct Shape {
  int m, n;
  int k() const { return std::min(m, n); }
  Shape(int rows, int cols) : m(rows), n(cols) {}
  Shape(Dimensions both) : Shape(both.first, both.second) {}
  std::string text() const { return std::to_string(m) + " x " + std::to_string(n); }
};

// Q and R, or factors and tau.
struct Pair {
  Mats first, second;
  std::vector<int> info;
};

// The worst column of A - Q R against its own norm.
inline double residual(const Mat& a, const Mat& q, const Mat& r, shoal_dtype dtype) {
  const Mat error = a - q * r;
  const double smallest = 4096 / (largest_number(dtype) * epsilon(dtype));
  double worst = 0;
  for (int j = 0; j < a.cols(); ++j) {
    const double size = std::max(norm(block(a, 0, j, a.rows(), 1)), smallest);
    worst = std::max(worst, ratio(block(error, 0, j, a.rows(), 1), size, a.rows(), dtype));
  }
  return worst;
}

// Q C by the definition of LAPACK's format.
inline Mat times_q(const Mat& factors, const Mat& tau, Mat c) {
  for (int k = tau.rows() - 1; k >= 0; --k) {
    const Mat v(factors.rows(), 1, [&](int i, int) { return i > k ? factors(i, k) : Scalar(i == k); });
    c = c - v * (adjoint(v) * c * tau(k));
  }
  return c;
}

class Qr : public Fixture {
 protected:
  // Small matrices reach a panel's method only if they are made to go by panels.
  Qr() {
    if (GetParam().operation == "qr_panel")
      check(shoal_testing_force(context.get(), ("qr:panels reflect:" + method + " qr_panel:" + method).c_str()));
  }

  template <class Call>
  Pair run(const Mats& a, Shape first, Shape second, Layout layout, Call call) {
    const int count = int(a.size());
    const Array input(context, dtype, a, layout), x(context, dtype, count, first.m, first.n, layout),
        y(context, dtype, count, second.m, second.n, layout);
    const Bytes before = input.bytes();
    const Info info(context, count);
    check(call(context.get(), input, x, y, info, nullptr));
    EXPECT_EQ(input.bytes(), before);
    EXPECT_TRUE(x.gaps_untouched() && y.gaps_untouched());
    return {x.get(), y.get(), info.get()};
  }
  Pair factor(const Mats& a, bool complete = false, Layout layout = Layout::row_major) {
    const Shape s = {a[0].rows(), a[0].cols()};
    const int k = complete ? s.m : s.k();
    return run(a, {s.m, k}, {k, s.n}, layout, shoal_qr);
  }
  Pair pack(const Mats& a, Layout layout = Layout::row_major) {
    const Shape s = {a[0].rows(), a[0].cols()};
    return run(a, s, {s.k(), 1}, layout, shoal_geqrf);
  }

  // Multiplies in place. What must not be read is NaN.
  Pair multiply(const Pair& packed, const Mats& c, OrmqrOptions options, Layout layout = Layout::row_major) {
    const Array factors(context, dtype, spoiled(packed.first), layout), tau(context, dtype, packed.second, layout),
        both(context, dtype, c, layout);
    const Info info(context, int(c.size()));
    const shoal_ormqr_options given = options.to_c();
    check(shoal_ormqr(context.get(), factors, tau, both, both, info, &given));
    EXPECT_TRUE(both.gaps_untouched());
    return {both.get(), {}, info.get()};
  }
  Pair form(const Pair& packed, int cols, Layout layout = Layout::row_major) {
    const int count = int(packed.first.size());
    const Array factors(context, dtype, spoiled(packed.first), layout), tau(context, dtype, packed.second, layout),
        q(context, dtype, count, packed.first[0].rows(), cols, layout);
    const Info info(context, count);
    check(shoal_householder_product(context.get(), factors, tau, q, info, nullptr));
    return {q.get(), {}, info.get()};
  }
  static Mats spoiled(Mats factors) {
    for (Mat& f : factors) f = Mat(f.rows(), f.cols(), [&](int i, int j) { return i > j ? f(i, j) : Scalar(NAN); });
    return factors;
  }

  void expect_accurate(const Mat& a, const Mat& q, const Mat& r) {
    EXPECT_LT(residual(a, q, r, dtype), kLimit);
    EXPECT_LT(orthogonality(q, dtype), kLimit);
    EXPECT_EQ(norm(r - upper(r)), 0);
    for (int k = 0; k < std::min(r.rows(), r.cols()); ++k) EXPECT_EQ(r(k, k).imag(), 0);
  }
  void expect_accurate(const Mats& a, const Pair& result) {
    EXPECT_EQ(result.info, std::vector(a.size(), 0));
    for (std::size_t k = 0; k < a.size(); ++k) expect_accurate(a[k], result.first[k], result.second[k]);
  }

  shoal_status dry_run(int rows, int cols) override {
    const shoal_batch a = described(dtype, rows, cols), tau = described(dtype, std::min(rows, cols));
    return shoal_geqrf(context.get(), &a, &a, &tau, nullptr, nullptr);
  }

  Mats random(int count, Shape s, int seed = 0) const {
    return several(count, [&](int k) { return random_matrix(s.m, s.n, dtype, seed + k); });
  }
  // The fiber runner is slow on the many threads of a block.
  bool slow() const { return emulated && method == "block"; }
};

}  // namespace shoal::test
