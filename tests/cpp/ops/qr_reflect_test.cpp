// ormqr and householder_product by every method.
#include "support/qr_fixture.hpp"

namespace shoal::test {
namespace {

class Reflect : public Qr {
  shoal_status dry_run(int rows, int cols) override {
    const shoal_batch a = described(dtype, rows, cols), tau = described(dtype, std::min(rows, cols));
    return shoal_ormqr(context.get(), &a, &tau, &a, &a, nullptr, nullptr);
  }
};

TEST_P(Reflect, MultipliesColumnsWhoseNormOverflows) {
  for (const Shape s : served({{4, 2}, {36, 18}})) {
    const Pair packed = pack({Mat(s.m, s.n, [](int i, int j) { return i / 2 != j ? 0 : (i % 2 == 0 ? 64 : 1); })});
    const Mat ones(s.m, 1, [](int, int) { return 1; });
    const double big = std::ldexp(1.5, std::ilogb(largest_number(dtype)));
    const Pair result = multiply(packed, {ones * big}, {.adjoint = true});
    EXPECT_EQ(result.info[0], 0);
    EXPECT_LT(ratio(result.first[0] * (1 / big) - multiply(packed, {ones}, {.adjoint = true}).first[0], s.m, 1, dtype),
              kLimit);
  }
}

TEST_P(Reflect, MultipliesByReflectors) {
  for (const Shape s : served({{1, 1}, {3, 4}, {12, 5}, {34, 18}})) {
    SCOPED_TRACE(s.text());
    const Pair packed = pack(random(slow() ? 1 : 3, s));
    const Mat q = times_q(packed.first.back(), packed.second.back(), identity(s.m));
    for (const int cols : {s.k(), s.m})
      EXPECT_LT(ratio(form(packed, cols).first.back() - block(q, 0, 0, s.m, cols), 1, s.m, dtype), kLimit);
    for (const bool left : {true, false}) {
      for (const bool conjugate : {false, true}) {
        const Mats c = random(int(packed.first.size()), left ? Shape{s.m, 1} : Shape{19, s.m}, 9);
        const Mat factor = conjugate ? adjoint(q) : q, expected = left ? factor * c.back() : c.back() * factor;
        const Pair result = multiply(packed, c, {left, conjugate});
        EXPECT_EQ(result.info.back(), 0);
        EXPECT_LT(ratio(result.first.back() - expected, norm(c.back()), s.m, dtype), kLimit);
      }
    }
  }
}

TEST_P(Reflect, FlagsBadReflectors) {
  const Shape s = {6, 3};
  Mats c = random(5, s);
  c[4] = Mat(s.m, s.n, [](int, int) { return 1; });
  Pair packed = pack(c);
  packed.first[0](5, 2) = INFINITY, packed.second[1](2) = NAN, c[2](0, 0) = NAN,
                     c[4] = c[4] * (largest_number(dtype) / 2);
  const Pair product = multiply(packed, c, {.adjoint = true}), q = form(packed, s.n);
  EXPECT_EQ(product.info, (std::vector{-1, -1, -1, 0, -4}));
  EXPECT_EQ(q.info, (std::vector{-1, -1, 0, 0, 0}));
  for (const int k : {0, 1, 2, 4}) EXPECT_TRUE(all_nan(product.first[k]));
  EXPECT_TRUE(all_nan(q.first[0]) && all_nan(q.first[1]));
}

TEST_P(Reflect, MultipliesOnBothSidesOfEveryBound) {
  for (const Shape s : at_bounds(1030, [](int m) { return Dimensions(m, 3); })) {
    SCOPED_TRACE(s.text());
    const Mats c = random(1, s, 9);
    const Pair packed = pack(random(1, s));
    const Mat expected = times_q(packed.first[0], packed.second[0], c[0]);
    EXPECT_LT(ratio(multiply(packed, c, {}).first[0] - expected, norm(c[0]), s.m, dtype), kLimit);
  }
}

TEST_P(Reflect, SharedReflectorsFailOnlyTheProductsThatAreBad) {
  const int count = slow() ? 6 : 38;
  const Shape s = {9, 4};
  const Pair packed = pack({Mat(s.m, s.n, [](int i, int j) { return j == 0 ? 1 : (i + j * j) % 5; })});
  for (const int cols : {1, 3}) {
    Mats c = random(count, {s.m, cols}, 9);
    c[1](2, cols - 1) = NAN, c[4] = Mat(s.m, cols, [&](int, int) { return largest_number(dtype) / 2; });
    c.back() = c[0];
    std::vector codes(count, 0);
    codes[1] = -1, codes[4] = -4;
    for (const Layout layout : kLayouts) {
      const Pair result = multiply(packed, c, {.adjoint = true}, layout);
      EXPECT_EQ(result.info, codes);
      EXPECT_TRUE(all_nan(result.first[1]) && all_nan(result.first[4]) &&
                  same_bits(result.first.back(), result.first[0]));
      for (const int k : {0, 2, 5})
        EXPECT_LT(ratio(times_q(packed.first[0], packed.second[0], result.first[k]) - c[k], norm(c[k]), s.m, dtype),
                  kLimit);
    }
  }
}

TEST_P(Reflect, TakesRunsThatShareReflectors) {
  const Shape s = {7, 3};
  Pair packed = pack(random(2, s));
  packed.second[0](1) = NAN;
  const Mats c = random(10, {s.m, 2}, 9);
  // The batch is 2 x 5, and the reflectors' is 2 x 1.
  const Array factors(context, dtype, packed.first), tau(context, dtype, packed.second), given(context, dtype, c);
  for (const std::size_t cap : {1 << 30, 1 << 13}) {
    context.set_scratch_cap(cap);
    const Array result(context, dtype, 10, s.m, 2);
    const Info info(context, 10);
    ASSERT_OK(shoal_ormqr(context.get(), factors, tau, given, result, info, nullptr));
    EXPECT_EQ(info.get(), (std::vector{-1, -1, -1, -1, -1, 0, 0, 0, 0, 0}));
    for (int k = 5; k < 10; ++k)
      EXPECT_LT(ratio(result.get()[k] - times_q(packed.first[1], packed.second[1], c[k]), norm(c[k]), s.m, dtype),
                kLimit);
  }
}

SHOAL_INSTANTIATE(Reflect, every_method("reflect"));

}  // namespace
}  // namespace shoal::test
