#include "support/nonsymmetric.hpp"

#include <bit>
#include <cmath>

namespace shoal::test {
namespace {

struct Collector {
  shoal_dtype dtype;
  Family family = {};

  void operator()(const std::string& name, const Mat& a) {
    family.names.push_back(name), family.matrices.push_back(rounded(a, dtype));
  }
};

}  // namespace

Family nonsymmetric_family(int n, shoal_dtype dtype) {
  const double eps = epsilon(dtype), huge = largest_number(dtype) * eps, last = std::max(n - 1, 1);
  const Mat x = random_matrix(n, n, dtype, n), q = random_unitary(n, dtype, 1), r = random_unitary(n, dtype, 2);
  const auto square = [&](auto entry) { return Mat(n, n, entry); };
  const auto spectrum = [&](auto size) {
    return square([&](int i, int j) { return i == j ? x(i, i) / std::abs(x(i, i)) * size(i) : 0; });
  };
  const Mat even = spectrum([&](int i) { return 1 - (1 - eps) * i / last; });
  const Mat geometric = spectrum([&](int i) { return std::pow(eps, i / last); });
  const Mat clustered = spectrum([&](int i) { return i == 0 ? 1 : eps; });
  const Mat pairs = square([&](int i, int j) {
    return i / 2 != j / 2 ? 0 : i == j ? x(i / 2, 0) : x(0, i / 2) * (j - i + 0.0);
  });
  const Mat jordan = square([](int i, int j) { return i == j || i == j + 1; });
  const auto stretch = [&](double power) {
    return square([&](int i, int j) { return i == j ? std::pow(eps, power * i / last) : 0; });
  };

  Collector add = {dtype};
  add("zero", Mat(n, n)), add("identity", identity(n)), add("Jordan block", jordan);
  add("even diagonal", even), add("geometric diagonal", geometric), add("clustered diagonal", clustered);
  add("huge diagonal", even * huge), add("tiny diagonal", even * (1 / huge));
  const std::pair<std::string, Mat> spectra[] = {
      {"even", even}, {"geometric", geometric}, {"clustered", clustered}, {"paired", pairs}};
  for (const auto& [name, d] : spectra) {
    const Mat t = d + square([&](int i, int j) { return j > (i | 1) ? x(i, j) : 0; });
    const Mat skewed = r * stretch(0.5) * q * t * adjoint(q) * stretch(-0.5) * adjoint(r);
    add(name + ", unitary similarity", q * t * adjoint(q)), add(name + ", ill-conditioned similarity", skewed);
    if (name == "paired") add("that, huge", skewed * (huge / norm(skewed))), add("that, tiny", skewed * (1 / huge));
  }
  const Mat bordered =
      square([&](int i, int j) { return n >= 4 && (i < 2 || i == n - 1 || j == 0 || j >= n - 2) ? 0 : x(i, j); });
  add("zero rows and columns", bordered), add("that, huge", bordered * huge), add("that, tiny", bordered * (1 / huge));

  add("random", x), add("near overflow", x * (largest_number(dtype) / 2 / (norm(x) + norm(adjoint(x)))));
  add("defective", q * jordan * adjoint(q)), add("nilpotent", q * (jordan - identity(n)) * adjoint(q));
  add("nearly triangular", upper(x) + lower(x) * (eps * eps)), add("nearly the identity", identity(n) + x * eps);
  add("graded", stretch(2) * x * stretch(2)), add("graded upwards", stretch(-2) * x * stretch(-2));
  add("badly scaled", stretch(3) * x * stretch(-3)), add("ones", square([](int, int) { return 1; }));
  add("companion", companion(Mat(n, 1, [](int k, int) { return k + 1; })));
  return add.family;
}

Family stalling_family(int n, shoal_dtype dtype) {
  const auto square = [&](auto entry) { return Mat(n, n, entry); };
  const Mat x = random_matrix(n, n, dtype, n), cycle = square([&](int i, int j) { return i == (j + 1) % n; });
  const Mat swaps = square([](int i, int j) { return (i ^ 1) == j; });
  const Mat links = square([&](int i, int j) { return j % 2 == 1 && i == (j + 1) % n; });
  const Mat turns = square([](int i, int j) { return (i ^ 1) == j ? i - j : 0; });

  Collector add = {dtype};
  add("cyclic", cycle), add("cyclic backwards", transpose(cycle)), add("skew", x - adjoint(x));
  add("Hadamard", square([](int i, int j) { return 1 - std::popcount(unsigned(i & j)) % 2 * 2; }));
  for (const double power : {0.2, 0.5, 0.9}) {
    const double weak = std::pow(epsilon(dtype), power);
    add("swaps in a weak ring", swaps + links * weak);
    add("swaps with a weak skew coupling", swaps + (links - transpose(links)) * weak);
    add("turns with a weak coupling", turns + (links + transpose(links)) * weak);
    add("nearly skew", x - adjoint(x) + x * weak);
  }
  // Two oscillators that are far from normal, whose frequencies agree.
  const double oscillators[4][4] = {{0, 90, 0, 300}, {-4e9, 0, -300, 0}, {0, -300, 0, 4e9}, {0, 0, -90, 0}};
  for (int k = 0; k < (n == 4 ? 12 : 0); ++k)
    add("oscillators", square([&](int i, int j) { return oscillators[i][j] * (1 + k / 13.0); }));
  return add.family;
}

Mat companion(const Mat& roots) {
  const int n = roots.rows();
  Mat coefficients(n + 1, 1);
  coefficients(0) = 1;
  for (int k = 0; k < n; ++k)
    for (int i = k + 1; i > 0; --i) coefficients(i) -= roots(k) * coefficients(i - 1);
  return {n, n, [&](int i, int j) { return i == 0 ? -coefficients(j + 1) : Scalar(i == j + 1); }};
}

}  // namespace shoal::test
