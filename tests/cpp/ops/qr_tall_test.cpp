// The row "tall" of qr, which gives only the reduced Q and R of real matrices.
#include "shoal/qr.h"
#include "support/fixture.hpp"

namespace shoal::test {
namespace {

class QrTall : public Fixture {
 protected:
  struct Factors {
    Mats q, r;
    std::vector<int> info;
  };

  Factors factor(const Mats& a, Layout layout = Layout::row_major, bool with_q = true) {
    const int count = int(a.size()), n = a[0].cols();
    const Array both(context, dtype, a, layout), r(context, dtype, count, n, n, layout);
    const Info info(context, count);
    check(shoal_qr(context.get(), both, with_q ? &both.description : nullptr, r, info, nullptr));
    EXPECT_TRUE(ran_as_forced() && both.gaps_untouched() && r.gaps_untouched());
    return {both.get(), r.get(), info.get()};
  }

  // Each column is held to its own norm.
  void expect_accurate(const Mat& a, const Mat& q, const Mat& r) const {
    const Mat error = a - q * r;
    for (int j = 0; j < a.cols(); ++j) {
      const double size = std::max(norm(block(a, 0, j, a.rows(), 1)), 4096 / (largest_number(dtype) * epsilon(dtype)));
      EXPECT_LT(ratio(block(error, 0, j, a.rows(), 1), size, a.cols(), dtype), kLimit);
    }
    EXPECT_LT(ratio(adjoint(q) * q - identity(a.cols()), 1, a.cols(), dtype), kLimit);
    EXPECT_EQ(norm(r - upper(r)), 0);
  }

  shoal_status dry_run(int rows, int cols) override {
    const shoal_batch a = described(dtype, rows, cols), r = described(dtype, std::min(rows, cols), cols);
    return shoal_qr(context.get(), &a, nullptr, &r, nullptr, nullptr);
  }
};

TEST_P(QrTall, FactorsEveryWidthInEveryLayout) {
  int turn = 0;
  for (const auto& [m, n] : served({{1, 1},
                                    {8, 8},
                                    {700, 3},
                                    {2048, 8},
                                    {300, 9},
                                    {33, 16},
                                    {130, 17},
                                    {500, 30},
                                    {32, 32},
                                    {4096 / size_of(dtype), 32}})) {
    SCOPED_TRACE(std::to_string(m) + " x " + std::to_string(n));
    const Mats a = {random_matrix(m, n, dtype, 0)};
    const Factors found = factor(a, kLayouts[turn++ % 5]);
    EXPECT_EQ(found.info[0], 0);
    expect_accurate(a[0], found.q[0], found.r[0]);
    EXPECT_LE(found.r[0](0, 0).real() * a[0](0, 0).real() * (m > 1), 0);
    EXPECT_TRUE(same_bits(factor(a, Layout::row_major, false).r[0], found.r[0]));
  }
}

TEST_P(QrTall, FactorsLapacksFamilies) {
  const Family family = general_family(150, 10, dtype);
  const Factors found = factor(family.matrices);
  for (std::size_t k = 0; k < family.names.size(); ++k) {
    SCOPED_TRACE(family.names[k]);
    EXPECT_EQ(found.info[k], 0);
    expect_accurate(family.matrices[k], found.q[k], found.r[k]);
  }
}

TEST_P(QrTall, FailsEachMatrixAlone) {
  Mats a(4, random_matrix(600, 5, dtype, 0));
  a[1](599, 4) = NAN, a[2] = Mat(600, 5, [&](int, int) { return largest_number(dtype) / 8; });
  const Factors found = factor(a);
  EXPECT_EQ(found.info, (std::vector{0, -1, -4, 0}));
  for (const int k : {1, 2}) EXPECT_TRUE(all_nan(found.q[k]) && all_nan(found.r[k]));
  EXPECT_TRUE(same_bits(found.q[0], found.q[3]) && same_bits(found.r[0], found.r[3]));
}

std::vector<Config> configs() {
  std::vector<Config> all = every_method("qr");
  std::erase_if(all, [](const Config& config) { return config.method != "tall" || is_complex(config.dtype); });
  return all;
}
SHOAL_INSTANTIATE(QrTall, configs());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(QrTall);

}  // namespace
}  // namespace shoal::test
