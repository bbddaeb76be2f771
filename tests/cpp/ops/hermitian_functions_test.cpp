#include "shoal/hermitian_functions.hpp"

#include "support/fixture.hpp"
#include "support/graded.hpp"

namespace shoal::test {
namespace {

using Options = shoal_hermitian_function_options;

struct Function {
  Options options;
  double (*exact)(double);
  double (*slope)(double);
};
const Function kFunctions[] = {
    {{.function = SHOAL_FUNCTION_SQRT},
     [](double x) { return std::sqrt(x); },
     [](double x) { return 0.5 / std::sqrt(x); }},
    {{.function = SHOAL_FUNCTION_INVERSE_SQRT},
     [](double x) { return 1 / std::sqrt(x); },
     [](double x) { return -0.5 / x / std::sqrt(x); }},
    {{.function = SHOAL_FUNCTION_LOG}, [](double x) { return std::log(x); }, [](double x) { return 1 / x; }},
    {{.function = SHOAL_FUNCTION_EXP}, [](double x) { return std::exp(x); }, [](double x) { return std::exp(x); }},
    {{.function = SHOAL_FUNCTION_POWER, .power = -1.25},
     [](double x) { return std::pow(x, -1.25); },
     [](double x) { return -1.25 * std::pow(x, -2.25); }},
    {{.function = SHOAL_FUNCTION_LOG, .use_floor = 1, .floor = 1.5},
     [](double x) { return std::log(std::max(x, 1.5)); },
     [](double x) { return x < 1.5 ? 0 : 1 / x; }},
};

class MatrixFunction : public Fixture {
 protected:
  std::pair<Mats, std::vector<int>> apply(const Mats& a, Options options, Layout layout = Layout::row_major) {
    const Array both(context, dtype, a, layout);
    const Info info(context, int(a.size()));
    options.struct_size = sizeof options;
    check(shoal_hermitian_function(context.get(), both, both, info, &options));
    EXPECT_TRUE(both.gaps_untouched());
    return {both.get(), info.get()};
  }
  std::pair<Mats, std::vector<int>> differentiate(const Mats& a, const Mats& direction, Options options,
                                                  Layout layout = Layout::row_major) {
    const Array at(context, dtype, a, layout), both(context, dtype, direction, layout);
    const Info info(context, int(a.size()));
    options.struct_size = sizeof options;
    check(shoal_hermitian_function_derivative(context.get(), at, both, both, info, &options));
    EXPECT_TRUE(both.gaps_untouched());
    return {both.get(), info.get()};
  }
  // With a floor and a power for each matrix, unless their lists are empty; the derivative if there is a direction.
  std::pair<Mats, std::vector<int>> each(const Mats& a, const std::vector<double>& floors,
                                         const std::vector<double>& powers, Options options,
                                         const Mats& direction = {}) {
    const auto numbers = [&](const std::vector<double>& x) {
      return Array(context, real_dtype(dtype),
                   several(int(a.size()), [&](int k) { return identity(1) * (x.empty() ? 0 : x[k]); }), Layout::padded);
    };
    const Array at(context, dtype, a), both(context, dtype, direction.empty() ? a : direction), floor = numbers(floors),
                                                                                                power = numbers(powers);
    const shoal_batch *f = floors.empty() ? nullptr : &floor.description,
                      *p = powers.empty() ? nullptr : &power.description;
    const Info info(context, int(a.size()));
    options.struct_size = sizeof options;
    check(direction.empty()
              ? shoal_hermitian_function_each(context.get(), at, f, p, both, info, &options)
              : shoal_hermitian_function_each_derivative(context.get(), at, f, p, both, both, info, &options));
    return {both.get(), info.get()};
  }
  shoal_status dry_run(int n, int /*cols*/) override {
    const shoal_batch a = described(dtype, n, n);
    return shoal_hermitian_function(context.get(), &a, &a, nullptr, nullptr);
  }
};

class FunctionDerivative : public MatrixFunction {};

TEST_P(MatrixFunction, TakesRootsOnBothSidesOfEveryBucket) {
  for (const int n : orders_at_bounds(gpu && !emulated ? 200 : 40)) {
    const Mat a = random_definite(n, dtype, 0);
    const auto [roots, info] = apply({a}, {.function = SHOAL_FUNCTION_SQRT});
    EXPECT_EQ(info[0], 0) << n;
    EXPECT_LT(ratio(roots[0] * roots[0] - a, norm(a), n, dtype), kLimit) << n;
  }
}

TEST_P(MatrixFunction, MapsTheEigenvalues) {
  int turn = 0;
  for (const int n : served_orders({1, 2, 3, 4, 5, 9, 17, 35})) {
    const auto value = [](int k) { return 0.5 + 0.5 * (k * 3 % 4); };
    for (Function f : kFunctions) {
      SCOPED_TRACE(testing::Message() << "n = " << n << ", function " << f.options.function);
      f.options.upper = ++turn % 2;
      const Mats a = several(
          3, [&](int k) { return with_unread_triangle(with_eigenvalues(n, value, dtype, k), f.options.upper != 0); });
      const auto [result, info] = apply(a, f.options, kLayouts[turn % std::size(kLayouts)]);
      EXPECT_TRUE(ran_as_forced());
      EXPECT_EQ(info, std::vector<int>(3));
      for (int k = 0; k < 3; ++k) {
        const Mat exact = with_eigenvalues(n, [&](int i) { return f.exact(value(i)); }, dtype, k);
        EXPECT_LT(ratio(result[k] - exact, norm(exact), n, dtype), kLimit);
        EXPECT_EQ(norm(result[k] - adjoint(result[k])), 0);
      }
    }
  }
}

TEST_P(MatrixFunction, InvertsGradedMatrices) {
  for (const int n : served_orders({3, 4, 7, 24})) {
    const Mat c = random_definite(n, dtype, 0);
    const std::vector<double> d = grades(n, real_dtype(dtype) == SHOAL_FLOAT32 ? 1e5 : 1e10, Order::shuffled, n);
    const Mat a = graded(c, d, dtype);
    const auto [roots, info] = apply({a, a * -1}, {.function = SHOAL_FUNCTION_INVERSE_SQRT});
    EXPECT_EQ(info, (std::vector{0, 1}));
    // A A^(-1/2) A^(-1/2) = I, in the units of the variables.
    const Mat whitened = graded(roots[0] * roots[0], d, SHOAL_COMPLEX128);
    EXPECT_LT(norm(c * whitened - identity(n)), n * reduction_tolerance(dtype)) << n;
    EXPECT_EQ(apply({a, a * -1}, {.function = SHOAL_FUNCTION_POWER, .power = -1}).second, (std::vector{0, 0}));
  }
}

TEST_P(MatrixFunction, TakesRootsOfMatricesThatAreSemidefiniteUpToRounding) {
  for (const int n : served_orders({2, 3, 6})) {
    const Mats a = several(n == 2 ? 200 : 20, [&](int k) {
      const Mat x = random_matrix(n, 1, dtype, k);
      return rounded(x * adjoint(x), dtype);
    });
    for (const int precision : {0, int{SHOAL_PRECISION_DOUBLE}}) {
      const auto [roots, info] = apply(a, {.function = SHOAL_FUNCTION_SQRT, .precision = precision});
      EXPECT_EQ(info, std::vector<int>(a.size()));
      for (std::size_t k = 0; k < a.size(); ++k)
        EXPECT_LT(ratio(roots[k] * roots[k] - a[k], norm(a[k]), n, dtype), kLimit);
      EXPECT_EQ(apply(a, {.function = SHOAL_FUNCTION_POWER, .precision = precision, .power = 0.3}).second, info);
    }
    const Mat indefinite = diagonal(Mat(n, 1, [&](int i, int) { return i == 0 ? -40 * epsilon(dtype) : 1; }));
    EXPECT_EQ(apply({indefinite}, {.function = SHOAL_FUNCTION_SQRT}).second[0], 1);
  }
}

TEST_P(MatrixFunction, IsAccurateOverTheWholeRange) {
  const double top = std::log(largest_number(dtype));
  const Mats exponents =
      several(101, [&](int k) { return rounded(identity(1) * (0.98 * top * (k - 50) / 50), dtype); });
  const Mats powers = apply(exponents, {.function = SHOAL_FUNCTION_EXP}).first,
             logarithms = apply(powers, {.function = SHOAL_FUNCTION_LOG}).first;
  for (int k = 0; k < 101; ++k) {
    EXPECT_NEAR(powers[k](0).real() / std::exp(exponents[k](0).real()), 1, 4 * epsilon(dtype));
    EXPECT_NEAR(logarithms[k](0).real(), std::log(powers[k](0).real()), 4 * epsilon(dtype) * norm(exponents[k]));
  }
}

TEST_P(MatrixFunction, FlagsEigenvaluesOutsideTheDomain) {
  for (const int n : served_orders({3, 12})) {
    const auto with = [&](double x) { return diagonal(Mat(n, 1, [&](int i, int) { return i == 1 ? x : 2; })); };
    const Mats a = {with(1), with(0), with(-epsilon(dtype)), with(-1), with(NAN), with(1000)};
    EXPECT_EQ(apply(a, {.function = SHOAL_FUNCTION_SQRT}).second, (std::vector{0, 0, 0, 1, -1, 0}));
    EXPECT_EQ(apply(a, {.function = SHOAL_FUNCTION_POWER, .power = -1}).second, (std::vector{0, 1, 1, 0, -1, 0}));
    EXPECT_EQ(apply(a, {.function = SHOAL_FUNCTION_EXP}).second, (std::vector{0, 0, 0, 0, -1, -4}));
    EXPECT_EQ(apply(a, {.function = SHOAL_FUNCTION_LOG, .use_floor = 1, .floor = 1e-3}).second,
              (std::vector{0, 0, 0, 0, -1, 0}));
    const auto [logarithms, info] = apply(a, {.function = SHOAL_FUNCTION_LOG, .precision = SHOAL_PRECISION_DOUBLE});
    EXPECT_EQ(info, (std::vector{0, 1, 1, 1, -1, 0}));
    for (std::size_t k = 0; k < a.size(); ++k) EXPECT_EQ(all_nan(logarithms[k]), info[k] != 0);
    EXPECT_LT(
        ratio(apply(a, {.function = SHOAL_FUNCTION_POWER, .power = 3}).first[3] - a[3] * a[3] * a[3], 8, n, dtype),
        kLimit);
  }
}

TEST_P(MatrixFunction, TakesAFloorAndAPowerForEachMatrix) {
  context.set_scratch_cap(60'000);  // so that there are several chunks
  for (const int n : served_orders({3, 9})) {
    const int count = n == 3 ? 70 : 23;
    const auto value = [&](int k, int i) { return (1 + k % 4) * (i - 1.0) / (n - 2); };
    const Mats a =
        several(count, [&](int k) { return with_eigenvalues(n, [&](int i) { return value(k, i); }, dtype, k); });
    std::vector<double> floors, powers;
    for (int k = 0; k < count; ++k) floors.push_back(0.25 + k % 3 / 8.0), powers.push_back(k % 7 / 2.0 - 1);
    for (int variant = 0; variant < 6; ++variant) {
      const bool relative = variant % 2 == 1, one_power = variant / 2 == 0, one_floor = variant / 2 == 1;
      const Options options = {.function = SHOAL_FUNCTION_POWER,
                               .precision = variant == 5,
                               .use_floor = one_floor,
                               .floor = 0.5,
                               .power = 1.5,
                               .relative_floor = relative};
      const auto [result, info] =
          each(a, one_floor ? std::vector<double>{} : floors, one_power ? std::vector<double>{} : powers, options);
      EXPECT_EQ(info, std::vector<int>(count));
      for (int k = 0; k < count; ++k) {
        const double floor = (one_floor ? 0.5 : floors[k]) * (relative ? value(k, n - 1) : 1),
                     p = one_power ? 1.5 : powers[k];
        const Mat exact =
            with_eigenvalues(n, [&](int i) { return std::pow(std::max(value(k, i), floor), p); }, dtype, k);
        EXPECT_LT(ratio(result[k] - exact, norm(exact), n, dtype), kLimit) << n << " " << variant << " " << k;
      }
    }
  }
}

TEST_P(MatrixFunction, JudgesEachMatrixByItsOwnFloorAndPower) {
  const double inf = INFINITY, nan = NAN;
  for (const int n : served_orders({3, 6})) {
    const Mats a(6, diagonal(Mat(n, 1, [](int i, int) { return 2 * i - 2; })));
    for (const Mats& direction : {Mats{}, a}) {
      const auto expect = [&](const std::vector<double>& floors, const std::vector<double>& powers, Options options,
                              const std::vector<int>& codes) {
        const auto [result, info] = each(a, floors, powers, options, direction);
        EXPECT_EQ(info, codes);
        for (int k = 0; k < 6; ++k) EXPECT_EQ(all_nan(result[k]), codes[k] != 0);
      };
      expect({}, {2, 0.5, -1, nan, -inf, 0}, {.function = SHOAL_FUNCTION_POWER}, {0, 1, 2, -1, -1, 0});
      expect({1, 0, -inf, nan, inf, 3}, {}, {.function = SHOAL_FUNCTION_LOG}, {0, 1, 1, -1, -1, 0});
      expect({0.5, 0, -inf, nan, inf, largest_number(dtype)}, {}, {.function = SHOAL_FUNCTION_LOG, .relative_floor = 1},
             {0, 1, -1, -1, -1, -4});
    }
    EXPECT_EQ(each(a, {}, std::vector(6, nan), {.function = SHOAL_FUNCTION_EXP}).second, std::vector<int>(6));
    EXPECT_THROW(each(a, {}, {}, {.use_floor = 1, .floor = -inf, .relative_floor = 1}), Error);
  }
}

TEST_P(FunctionDerivative, FollowsEachFloorAndPower) {
  const std::vector<double> fractions = {0.25, 0.5, 0}, powers = {-1, 0.5, 1.5}, values = {0, 0, 1.5, 3, 4};
  const Mat v = random_unitary(5, dtype, 1), g = random_matrix(5, 5, dtype, 2),
            x = adjoint(v) * (g + adjoint(g)) * v * 0.5;
  const Mats a(3, rounded(v * diagonal(Mat(5, 1, [&](int i, int) { return values[i]; })) * adjoint(v), dtype));
  for (const auto& [relative, transposed] : {std::pair{false, false}, {true, false}, {true, true}}) {
    const auto [result, info] =
        each(a, fractions, powers,
             {.function = SHOAL_FUNCTION_POWER, .relative_floor = relative, .adjoint = transposed}, Mats(3, g));
    EXPECT_EQ(info, std::vector<int>(3));
    for (int k = 0; k < 3; ++k) {
      const double floor = fractions[k] * (relative ? 4 : 1), p = powers[k];
      const auto f = [&](double w) { return std::pow(std::max(w, floor), p); };
      Mat inner(5, 5, [&](int i, int j) {
        const double y = values[i], z = values[j];
        return x(i, j) * (y != z ? (f(y) - f(z)) / (y - z) : (y <= floor ? 0 : p * std::pow(y, p - 1)));
      });
      for (int i = 0; relative && values[i] < floor; ++i) {
        const int to = transposed ? 4 : i, from = transposed ? i : 4;
        inner(to, to) += x(from, from) * (fractions[k] * p * std::pow(floor, p - 1));
      }
      EXPECT_LT(ratio(result[k] - v * inner * adjoint(v), norm(inner), 5, dtype), kLimit)
          << k << relative << transposed;
    }
  }
}

TEST_P(FunctionDerivative, HasItsDerivativeAtRepeatedEigenvalues) {
  int turn = 0;
  for (const int n : {1, 3, 6, 22}) {
    const auto value = [](int k) { return 0.5 + 0.6 * (k * 3 % 4); };
    const Mat v = random_unitary(n, dtype, 1), g = random_matrix(n, n, dtype, 2);
    const Mat inner = adjoint(v) * (g + adjoint(g)) * v * 0.5;
    const Mat a = rounded(v * diagonal(Mat(n, 1, [&](int i, int) { return value(i); })) * adjoint(v), dtype);
    for (Function f : kFunctions) {
      SCOPED_TRACE(testing::Message() << "n = " << n << ", function " << f.options.function);
      f.options.upper = ++turn % 2;
      const Mat weighed(n, n, [&](int i, int j) {
        const double x = value(i), y = value(j);
        return inner(i, j) * (x == y ? f.slope(x) : (f.exact(x) - f.exact(y)) / (x - y));
      });
      const Mat exact = v * weighed * adjoint(v);
      const auto [result, info] = differentiate({with_unread_triangle(a, f.options.upper != 0)}, {g}, f.options,
                                                kLayouts[turn % std::size(kLayouts)]);
      EXPECT_EQ(info[0], 0);
      EXPECT_LE(ratio(result[0] - exact, norm(exact), n, dtype), kLimit);
      EXPECT_EQ(norm(result[0] - adjoint(result[0])), 0);
    }
  }
}

TEST_P(FunctionDerivative, FlagsDerivativesThatDoNotExist) {
  const Mat one = identity(3);
  const auto [result, info] = differentiate({one, one * -1, one * NAN, one, one * 1e-3},
                                            {one, one, one, one * INFINITY, one * (largest_number(dtype) / 8)},
                                            {.function = SHOAL_FUNCTION_LOG});
  EXPECT_EQ(info, (std::vector{0, 1, -1, -1, -4}));
  for (std::size_t k = 0; k < info.size(); ++k) EXPECT_EQ(all_nan(result[k]), info[k] != 0);
}

SHOAL_INSTANTIATE(MatrixFunction, every_method("hermitian_function"));
SHOAL_INSTANTIATE(FunctionDerivative, automatic_configs());

TEST(MatrixFunctionInCpp, WorksThroughTheTypedLayer) {
  float a[] = {4, 0, 0, -9};
  std::int32_t info = 1;
  Context cpu = Context::cpu();
  sqrtmh(cpu, matrices(a, 1, 2, 2), matrices(a, 1, 2, 2), &info, {.floor = 1});
  EXPECT_EQ(std::vector(a, a + 4), (std::vector<float>{2, 0, 0, 1}));
  float direction[] = {1, 1, 1, 1};
  hermitian_function_derivative(cpu, SHOAL_FUNCTION_POWER, 2, matrices(a, 1, 2, 2), matrices(direction, 1, 2, 2),
                                matrices(direction, 1, 2, 2), &info);
  EXPECT_EQ(std::vector(direction, direction + 4), (std::vector<float>{4, 3, 3, 2}));
  const float half = 0.5F, power = 2;
  powmh(cpu, matrices(a, 1, 2, 2), scalars(&power, 1), matrices(a, 1, 2, 2), &info);
  powmh(cpu, matrices(a, 1, 2, 2), 1, matrices(a, 1, 2, 2), &info,
        {.floors = scalars(&half, 1), .relative_floor = true});
  EXPECT_EQ(std::vector(a, a + 4), (std::vector<float>{4, 0, 0, 2}));
  hermitian_function_derivative(cpu, SHOAL_FUNCTION_POWER, scalars(&power, 1), matrices(a, 1, 2, 2),
                                matrices(direction, 1, 2, 2), matrices(direction, 1, 2, 2), &info);
  EXPECT_EQ(std::vector(direction, direction + 4), (std::vector<float>{32, 18, 18, 8}));
  EXPECT_THROW(powmh(cpu, matrices(a, 1, 2, 2), NAN, matrices(a, 1, 2, 2), &info), Error);
}

}  // namespace
}  // namespace shoal::test
