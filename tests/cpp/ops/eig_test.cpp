#include "shoal/eig.hpp"

#include <numbers>

#include "support/eigenpairs.hpp"
#include "support/fixture.hpp"
#include "support/nonsymmetric.hpp"

namespace shoal::test {
namespace {

// The eigenvalues and the vectors, or T and Z.
struct Results {
  Mats first, second;
  std::vector<int> info;
};

// Both are scaled first, so that nothing overflows or is subnormal.
double residual(const Mat& a, const Mat& v, const Mat& t, shoal_dtype dtype) {
  const double scale = std::ldexp(1, -std::ilogb(std::max(norm(a), 0x1p-1000)));
  return ratio(a * scale * v - v * (t * scale), norm(a * scale) * norm(v), a.rows(), dtype);
}

// The largest distance from one of `expected` to the nearest of `w`, relative to the former.
double relative_error(const Mat& w, const Mat& expected) {
  double worst = 0;
  for (int i = 0; i < expected.rows(); ++i) {
    double nearest = INFINITY;
    for (int j = 0; j < w.rows(); ++j) nearest = std::min(nearest, std::abs(w(j) - expected(i)));
    worst = std::max(worst, nearest == 0 ? 0 : nearest / std::abs(expected(i)));
  }
  return worst;
}

bool has_exact_pairs(const Mat& w, const Mat& v) {
  for (int k = 0; k < w.rows(); ++k) {
    const int partner = w(k).imag() == 0 ? k : k + 1;
    if (w(k).imag() < 0 || partner == w.rows() || w(partner) != conj(w(k))) return false;
    for (int i = 0; i < v.rows(); ++i)
      if (v(i, partner) != conj(v(i, k))) return false;
    k = partner;
  }
  return true;
}

bool is_schur_form(const Mat& t, bool complex) {
  for (int k = 1; k < t.rows(); ++k) {
    if (norm(block(t, k, 0, 1, k - 1)) != 0) return false;
    if (t(k, k - 1) == 0.0) continue;
    if (complex || (k > 1 && t(k - 1, k - 2) != 0.0) || t(k, k) != t(k - 1, k - 1)) return false;
    if (t(k - 1, k) == 0.0 || (t(k - 1, k).real() < 0) == (t(k, k - 1).real() < 0)) return false;
  }
  return true;
}

class Eig : public Fixture {
 protected:
  Results solve(const Mats& a, bool vectors = true, Layout layout = Layout::row_major) {
    const int count = int(a.size()), n = a[0].rows();
    const Array input(context, dtype, a, layout), w(context, complex, count, n, 1, layout),
        v(context, complex, count, n, n, layout);
    const Bytes before = input.bytes();
    const Info info(context, count);
    check(shoal_eig(context.get(), input, w, vectors ? &v.description : nullptr, info, nullptr));
    EXPECT_EQ(input.bytes(), before);
    EXPECT_TRUE(w.gaps_untouched() && v.gaps_untouched());
    return {w.get(), v.get(), info.get()};
  }

  Results reduce(const Mats& a, bool complex_form = false, Layout layout = Layout::row_major) {
    const int count = int(a.size()), n = a[0].rows();
    const Array input(context, dtype, a, layout), t(context, complex_form ? complex : dtype, count, n, n, layout),
        z(context, t.description.dtype, count, n, n, layout);
    const Info info(context, count);
    check(shoal_schur(context.get(), input, t, z, info, nullptr));
    EXPECT_TRUE(t.gaps_untouched() && z.gaps_untouched());
    return {t.get(), z.get(), info.get()};
  }

  void expect_eigenpairs(const Mat& a, const Results& results, std::size_t k) const {
    const Mat &w = results.first[k], &v = results.second[k];
    ASSERT_EQ(results.info[k], 0);
    EXPECT_LT(residual(a, v, diagonal(w), dtype), kLimit);
    for (int j = 0; j < v.cols(); ++j) EXPECT_LT(orthogonality(block(v, 0, j, v.rows(), 1), dtype), kLimit);
    EXPECT_TRUE(has_standard_phase(v));
    EXPECT_TRUE(is_complex(dtype) || has_exact_pairs(w, v));
  }

  void expect_schur_form(const Mat& a, const Results& results, std::size_t k, bool complex_form = false) const {
    ASSERT_EQ(results.info[k], 0);
    EXPECT_LT(residual(a, results.second[k], results.first[k], dtype), kLimit);
    EXPECT_LT(orthogonality(results.second[k], dtype), kLimit);
    EXPECT_TRUE(is_schur_form(results.first[k], complex_form || is_complex(dtype)));
  }

  void expect_solved(const Family& family) {
    const Results pairs = solve(family.matrices), forms = reduce(family.matrices);
    EXPECT_EQ(solve(family.matrices, false).info, pairs.info);
    for (std::size_t k = 0; k < family.names.size(); ++k) {
      SCOPED_TRACE(family.names[k] + ", n = " + std::to_string(family.matrices[k].rows()));
      expect_eigenpairs(family.matrices[k], pairs, k);
      expect_schur_form(family.matrices[k], forms, k);
    }
  }

  // With and without vectors.
  void expect_eigenvalues(const Mat& a, const Mat& expected, double tolerance) {
    const Mats batch = {rounded(a, dtype)};
    const Results pairs = solve(batch);
    expect_eigenpairs(batch[0], pairs, 0);
    EXPECT_LE(relative_error(pairs.first[0], expected), tolerance) << "n = " << a.rows();
    EXPECT_LE(relative_error(solve(batch, false).first[0], expected), tolerance) << "n = " << a.rows();
  }

  shoal_status dry_run(int n, int /*cols*/) override {
    const shoal_batch a = described(dtype, n, n), w = described(complex, n), v = described(complex, n, n);
    return shoal_eig(context.get(), &a, &w, &v, nullptr, nullptr);
  }

  Mats random(int count, int n) const {
    return several(count, [&](int k) { return random_matrix(n, n, dtype, k); });
  }

  const bool single = real_dtype(dtype) == SHOAL_FLOAT32;
  const shoal_dtype complex = single ? SHOAL_COMPLEX64 : SHOAL_COMPLEX128;
  const double eps = epsilon(dtype);
};

TEST_P(Eig, SolvesLapacksFamilies) {
  for (const int n : {1, 2, 3, 5, emulated ? 6 : 18}) expect_solved(nonsymmetric_family(n, dtype));
}

TEST_P(Eig, ConvergesWhereOrdinaryShiftsStall) {
  for (const int n : {4, emulated ? 6 : 16}) expect_solved(stalling_family(n, dtype));
}

TEST_P(Eig, SolvesLargerMatrices) {
  // A block's matrix leaves shared memory at order 85 in complex128, and before 180 in every type.
  const int largest = !gpu ? 80 : (!emulated ? 180 : (method == "block" && dtype == SHOAL_COMPLEX128 ? 85 : 12));
  for (const int n : served_orders({9, 33, largest})) {
    const Mats a = random(1, n);
    const Results pairs = solve(a);
    expect_eigenpairs(a[0], pairs, 0);
    if (emulated && n > 33) continue;
    expect_schur_form(a[0], reduce(a), 0);
    EXPECT_LT(relative_error(solve(a, false).first[0], pairs.first[0]), 1000 * n * eps);
  }
}

// A short batch gets a warp for each matrix, and a long one fewer threads.
TEST_P(Eig, SolvesLongBatches) {
  if (method != "team") GTEST_SKIP() << "only teams change with the length of the batch";
  for (const int n : {4, 8}) {
    Mats kinds = nonsymmetric_family(n, dtype).matrices;
    const Mat x = random_matrix(n, n, dtype, 0);
    kinds.push_back(rounded(Mat(n, n, [&](int i, int j) { return x(i, j) * std::pow(eps, 3.0 * i / n); }), dtype));
    const std::size_t period = kinds.size();
    const Mats a = several(emulated ? 520 : 40'000, [&](int k) { return kinds[k % period]; });
    const Results pairs = solve(a);
    for (std::size_t k = 0; k < period; ++k) expect_eigenpairs(a[k], pairs, k);
    for (std::size_t k = period; k < a.size(); ++k)
      ASSERT_TRUE(same_bits(pairs.second[k], pairs.second[k - period])) << k;
  }
}

TEST_P(Eig, BalancesBadlyScaledMatrices) {
  const int n = 7;
  const Mat values(n, 1, [](int i, int) { return i + 1; }), q = random_unitary(n, dtype, 1);
  const Mat b = q * diagonal(values) * adjoint(q);
  const int step = single ? 14 : 120;
  expect_eigenvalues(Mat(n, n, [&](int i, int j) { return b(i, j) * std::ldexp(1, step * (3 * i % n - 3 * j % n)); }),
                     values, 100 * eps);

  // The roots of x^4 = 2^-80, which a perturbation of eps would move far beyond their size.
  const Mat chain(4, 4, [](int i, int j) { return j == i + 1 ? 1 : (i == j + 3 ? 0x1p-80 : 0); });
  expect_eigenvalues(chain, Mat(4, 1, [](int k, int) { return std::polar(0x1p-20, k * std::numbers::pi / 2); }),
                     50 * eps);
}

TEST_P(Eig, RepairsVectorsThatBalancingSpoils) {
  // Rows of very different sizes. LAPACK's own balancing leaves some of these with residuals of order 1.
  const Mats a = several(24, [&](int k) {
    const Mat x = random_matrix(4, 4, dtype, k);
    return rounded(Mat(4, 4, [&](int i, int j) { return x(i, j) * std::pow(eps, k % 2 != 0 ? i : 3 - i); }), dtype);
  });
  const Results pairs = solve(a);
  for (std::size_t k = 0; k < a.size(); ++k) expect_eigenpairs(a[k], pairs, k);
}

TEST_P(Eig, FindsTheRootsOfPolynomials) {
  const int n = 7;
  const Mat roots(n, 1, [](int k, int) { return std::ldexp(k % 2 != 0 ? -1 : 1, 3 * k - 9); });
  expect_eigenvalues(companion(roots), roots, 200 * eps);

  // Only balancing finds these roots, and only inverse iteration their vectors.
  const Mat small(8, 1, [](int k, int) { return std::polar(std::ldexp(1, -6 * (k / 2)), k % 2 != 0 ? -1.0 : 1.0); });
  expect_eigenvalues(companion(small), small, 200 * eps);
}

TEST_P(Eig, ReturnsIsolatedEigenvaluesExactly) {
  const int n = 5;
  const double huge = largest_number(dtype) / 8;
  const Mat x = random_matrix(n, n, dtype, 0);
  const Mat values =
      rounded(Mat(n, 1, [&](int i, int) { return std::array{3.0, huge, 0.0, 1 / huge, -0.1}[i]; }), dtype);
  const Mat triangle = x - lower(x) + diagonal(values);
  expect_eigenvalues(transpose(triangle), values, 0);
  expect_eigenvalues(Mat(n, n, [&](int i, int j) { return triangle(2 * i % n, 2 * j % n); }), values, 0);

  const Mats a = {diagonal(values), Mat(n, n), identity(n), triangle};
  const Results pairs = solve(a), forms = reduce(a);
  for (std::size_t k = 0; k < a.size(); ++k) {
    for (int i = 0; i < n; ++i) EXPECT_TRUE(pairs.first[k](i) == a[k](i, i) && forms.first[k](i, i) == a[k](i, i));
    EXPECT_EQ(norm(forms.second[k] - identity(n)), 0);
    EXPECT_TRUE(k == 3 || norm(pairs.second[k] - identity(n)) == 0);
  }
}

TEST_P(Eig, ScalesVectorsThatWouldOverflow) {
  // Each step of the back substitution multiplies the vector by 1 / eps or more.
  const int n = 24;
  const Mat turn(n, n, [](int i, int j) { return i / 2 != j / 2 ? (j > i) : (i == j ? 1 : j - i); });
  const Mats a = {upper(Mat(n, n, [](int, int) { return 1; })), Mat(n, n, [](int i, int j) { return j > i; }), turn};
  const Results pairs = solve(a);
  for (std::size_t k = 0; k < a.size(); ++k) expect_eigenpairs(a[k], pairs, k);
}

TEST_P(Eig, FindsIndependentVectorsForTheMatrixOfOnes) {
  if (ran_a_vendor((solve(random(1, 4)), context))) GTEST_SKIP() << "the vendors do not";
  const Mats a = several(40, [&](int k) { return rounded(Mat(4, 4, [&](int, int) { return 1 + k / 41.0; }), dtype); });
  for (const Mat& v : solve(a).second) {
    const Mat cosines = adjoint(v) * v - identity(4);
    for (int k = 0; k < 16; ++k) EXPECT_LT(std::abs(cosines(k / 4, k % 4)), 1 - 10 * eps);
  }
}

TEST_P(Eig, ReadsEveryLayout) {
  const Mats a = random(emulated ? 4 : 70, 5);
  const Results pairs = solve(a), forms = reduce(a, true);
  for (const Layout layout : kLayouts) {
    const Results other_pairs = solve(a, true, layout), other_forms = reduce(a, true, layout);
    for (std::size_t k = 0; k < a.size(); ++k) {
      EXPECT_TRUE(same_bits(other_pairs.first[k], pairs.first[k]) && same_bits(other_pairs.second[k], pairs.second[k]));
      EXPECT_TRUE(same_bits(other_forms.first[k], forms.first[k]) && same_bits(other_forms.second[k], forms.second[k]));
    }
  }
  for (std::size_t k = 0; k < a.size(); ++k) expect_schur_form(a[k], forms, k, true);
}

TEST_P(Eig, GivesTheSameBitsAmongAnyNeighbours) {
  if (ran_a_vendor((solve(random(1, 4)), context))) GTEST_SKIP() << "the vendors do not promise it";
  Mats a = nonsymmetric_family(4, dtype).matrices;
  for (const Mat& x : stalling_family(4, dtype).matrices) a.push_back(x);
  const std::size_t count = a.size();
  const Mats mixed = several(int(count), [&](int k) { return k % 3 == 0 ? a[count - 1 - k] : identity(4); });
  const auto expect_same = [&](const Results& all, const Results& some) {
    for (std::size_t k = 0; k < count; k += 3) {
      EXPECT_TRUE(same_bits(some.first[k], all.first[count - 1 - k])) << k;
      EXPECT_TRUE(same_bits(some.second[k], all.second[count - 1 - k])) << k;
    }
  };
  expect_same(solve(a), solve(mixed));
  expect_same(solve(a, false), solve(mixed, false));
  expect_same(reduce(a), reduce(mixed));
}

TEST_P(Eig, FlagsBadMatrices) {
  const int n = 6;
  Mats a = random(5, n);
  a[1](0, n - 1) = INFINITY, a[2](n - 1, 0) = NAN,
              a[3] = Mat(n, n, [&](int, int) { return largest_number(dtype) / 2; });
  const Results pairs = solve(a), forms = reduce(a);
  for (const auto& info : {pairs.info, forms.info, solve(a, false).info})
    EXPECT_EQ(info, (std::vector{0, -1, -1, -4, 0}));
  for (const int k : {1, 2, 3})
    EXPECT_TRUE(all_nan(pairs.first[k]) && all_nan(pairs.second[k]) && all_nan(forms.first[k]) &&
                all_nan(forms.second[k]));
  for (const int k : {0, 4}) expect_eigenpairs(a[k], pairs, k), expect_schur_form(a[k], forms, k);
}

TEST_P(Eig, WorksInPlace) {
  if (method == "cusolver" && !is_complex(dtype)) GTEST_SKIP() << "it has no result of the type of a";
  Mats a = random(3, 6);
  for (int j = 0; j < 6; ++j) a[1](0, j) *= 1024;  // so that it is read again, for the residual
  const Array both(context, dtype, a, Layout::padded), z(context, dtype, 3, 6, 6), w(context, complex, 3, 6);
  const Info info(context, 3);
  ASSERT_OK(shoal_schur(context.get(), both, both, z, info, nullptr));
  for (std::size_t k = 0; k < a.size(); ++k) expect_schur_form(a[k], {both.get(), z.get(), info.get()}, k);
  if (!is_complex(dtype)) return;
  const Array again(context, dtype, a, Layout::padded);
  ASSERT_OK(shoal_eig(context.get(), again, w, again, info, nullptr));
  for (std::size_t k = 0; k < a.size(); ++k) expect_eigenpairs(a[k], {w.get(), again.get(), info.get()}, k);
}

SHOAL_INSTANTIATE(Eig, every_method("eig"));

TEST(EigInterface, TakesTypedViewsAndNamesAWrongType) {
  Context context = Context::cpu();
  double turn[] = {0, -2, 2, 0};
  std::complex<double> w[2], t[4], z[4];
  std::int32_t info = 1;
  eigvals(context, matrices(turn, 1, 2, 2), matrices(w, 1, 2, 1), &info);
  EXPECT_TRUE(info == 0 && w[0] == Scalar(0, 2) && w[1] == Scalar(0, -2));
  complex_schur(context, matrices(turn, 1, 2, 2), matrices(t, 1, 2, 2), matrices(z, 1, 2, 2), &info);
  EXPECT_NEAR(std::abs(t[0].imag()), 2, 1e-15);

  const Array a(context, SHOAL_FLOAT32, 1, 2, 2), real(context, SHOAL_FLOAT32, 1, 2);
  EXPECT_REFUSED(shoal_eig(context.get(), a, real, nullptr, &info, nullptr), SHOAL_INVALID_TYPE, "complex64");
}

TEST(EigCheckers, NoticeWrongResults) {
  const Mat turn(2, 2, [](int i, int j) { return i - j; }), w(2, 1, [](int i, int) { return Scalar(0, 2 * i - 1); });
  EXPECT_GT(residual(turn, identity(2), diagonal(w), SHOAL_FLOAT32), kLimit);
  EXPECT_FALSE(has_exact_pairs(w, {}));
  EXPECT_FALSE(is_schur_form(turn, true) || is_schur_form(turn + upper(turn) * -2, false));
}

}  // namespace
}  // namespace shoal::test
