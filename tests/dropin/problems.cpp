// The inputs of each kind of routine, and what its results must satisfy. Making an input takes only O(n^2).
#include <cmath>
#include <random>

#include "support/ldl.hpp"
#include "support/lu_factors.hpp"
#include "trial.hpp"

namespace shoal::test {
namespace {

constexpr int kStep = kFaultyStep - 1;

Mat noise(const Trial& t, int rows, int cols, int seed) {
  std::minstd_rand generator(seed * 7919U + rows * 31U + cols);
  const auto next = [&] { return double(generator() % 2047) / 512 - 1023.0 / 512; };  // exact in every type
  return {rows, cols, [&](int, int) { return Scalar{next(), is_complex(t.dtype) ? next() : 0}; }};
}

Mat shifted(Mat a, double shift) {
  for (int k = 0; k < std::min(a.rows(), a.cols()); ++k) a(k, k) += shift;
  return a;
}
// Twice the norm of the noise, as a power of two.
double dominant(int n) { return std::exp2(std::ceil(std::log2(7 * std::sqrt(n)))); }
Mat near_identity(const Trial& t, int n, int seed) { return shifted(noise(t, n, n, seed) * (1 / dominant(n)), 1); }

Mat hermitian(const Mat& a) { return (a + adjoint(a)) * 0.5; }
Mat triangle(const Mat& a, bool is_upper) { return is_upper ? upper(a) : lower(a); }
Mat with_unit_diagonal(Mat a) {
  for (int k = 0; k < a.rows(); ++k) a(k, k) = 1;
  return a;
}
Mat operated(const Mat& a, int trans) { return trans == 0 ? a : (trans == 1 ? transpose(a) : adjoint(a)); }

// NaN goes on the diagonal, or below it where that is not read.
Mats put_a(Trial& t, const std::function<Mat(int)>& make, int row_of_nan = 1) {
  return t.put("A", [&](int k) {
    Mat a = make(k);
    if (t.spoils(k, Fault::nan)) a(row_of_nan, 1) = NAN;
    return a;
  });
}

Mats put_sides(Trial& t, int rows, int cols) {
  return t.put("B", [&](int k) {
    Mat b = noise(t, rows, cols, k + 50);
    if (t.spoils(k, Fault::nan_side)) b(0, 0) = NAN;
    return b;
  });
}

// Without the system that holds NaN: the first column, or the first row if the matrix is on the right.
Mat sound(const Trial& t, int k, const Mat& x, bool right = false) {
  const int skipped = t.spoils(k, Fault::nan_side) ? 1 : 0;
  return right ? block(x, skipped, 0, x.rows() - skipped, x.cols())
               : block(x, 0, skipped, x.rows(), x.cols() - skipped);
}

// What the triangle that is not named holds, and must keep.
Mat with_other_triangle(const Mat& a, bool is_upper) {
  return {a.rows(), a.cols(), [&](int i, int j) { return i == j || (i < j) == is_upper ? a(i, j) : Scalar(9); }};
}
bool has_other_triangle(const Mat& a, bool is_upper) {
  const Mat expected = with_other_triangle(a, is_upper);
  return norm(Mat(a.rows(), a.cols(),
                  [&](int i, int j) { return i == j || (i < j) == is_upper ? 0 : a(i, j) - expected(i, j); })) == 0;
}
Mat from_triangle(const Mat& a, bool is_upper, bool is_hermitian = true) {
  return {a.rows(), a.cols(), [&](int i, int j) {
            return i == j || (i < j) == is_upper ? a(i, j) : (is_hermitian ? std::conj(a(j, i)) : a(j, i));
          }};
}
double kept(const Mat& after, const Mat& before) { return norm(after - before) == 0 ? 0 : INFINITY; }

double off(const Trial& t, const Mat& error, double size) {
  return ratio(error, size, std::max({t.shape.m, t.shape.n, error.rows()}), t.dtype);
}

Mat definite(Trial& t, int k, bool is_upper) {
  Mat a = with_other_triangle(hermitian(near_identity(t, t.shape.n, k + 20)), is_upper);
  if (t.spoils(k, Fault::singular)) a(kStep, kStep) = -1;
  return a;
}

Mat cholesky_product(const Mat& factor, bool is_upper) {
  return is_upper ? adjoint(upper(factor)) * upper(factor) : lower(factor) * adjoint(lower(factor));
}

// Q C for Q = H_0 H_1 ...
Mat reflected(const Mat& reflectors, const Mat& tau, Mat c) {
  for (int j = tau.rows() - 1; j >= 0; --j) {
    const Mat v(c.rows(), 1, [&](int i, int) { return i > j ? reflectors(i, j) : Scalar(i == j); });
    c = c - v * (adjoint(v) * c) * tau(j);
  }
  return c;
}

// Returns A and tau.
std::pair<Mats, Mats> put_reflectors(Trial& t, int rows, int cols, int count) {
  const Mats a = put_a(t, [&](int k) { return noise(t, rows, cols, k) * (4 / dominant(rows)); }, 2);
  t.arguments["k"] = count;
  const auto scalars = [&](int k) {
    return rounded(Mat(count, 1,
                       [&](int j, int) {
                         double squares = 1;
                         for (int i = j + 1; i < rows; ++i) squares += std::norm(a[k](i, j));
                         return (is_complex(t.dtype) ? Scalar(1.6, 0.8) : Scalar(2)) / squares;
                       }),
                   t.dtype);
  };
  return {a, t.put("tau", scalars)};
}

// The matrix whose LU factors go to the routine.
std::function<Mat(int)> put_lu(Trial& t) {
  const int n = t.shape.n;
  const bool pivoting = t.choose("ipiv", {1, 0}) != 0;
  const Mats lu = put_a(t, [&](int k) {
    Mat a = near_identity(t, n, k);
    if (t.spoils(k, Fault::singular)) a(kStep, kStep) = 0;
    return a;
  });
  const auto pivot = [=](int k, int i) { return pivoting ? i + (7 * i + k + 1) % (n - i) : i; };
  if (pivoting)
    t.put("ipiv", [&](int k) { return Mat(n, 1, [&](int i, int) { return pivot(k, i) + 1; }); }, t.pivot_type());
  return [=](int k) {
    Mat a = with_unit_diagonal(lower(lu[k])) * upper(lu[k]);
    for (int i = n - 1; i >= 0; --i)
      for (int j = 0; j < n; ++j) std::swap(a(i, j), a(pivot(k, i), j));
    return a;
  };
}

Findings of_solution(const Trial& t, int k, const Mat& a, const Mat& b) {
  const Mat x = sound(t, k, t.get("B", k));
  return {{solution_residual(a, sound(t, k, b), x, t.dtype)}, {x}};
}

}  // namespace

Judge eigenproblem(Trial& t) {
  const int n = t.shape.n;
  const bool vectors = t.choose("jobz", {1, 0}) != 0, is_upper = t.choose("uplo", {0, 1}) != 0;
  const Mats stored = put_a(t, [&](int k) { return with_other_triangle(hermitian(noise(t, n, n, k)), is_upper); });
  t.put_blank("W", n, 1, real_dtype(t.dtype));
  return [=, &t](int k) -> Findings {
    const Mat a = from_triangle(stored[k], is_upper), v = t.get("A", k), w = t.get("W", k);
    if (vectors) return {{off(t, a * v - v * diagonal(w), norm(a)), orthogonality(v, t.dtype)}, {w}};
    Scalar squares = 0;
    for (int i = 0; i < n; ++i) squares += (block(a, i, 0, 1, n) * block(a, 0, i, n, 1))(0) - w(i) * w(i);
    return {{off(t, identity(1) * squares, n * norm(a) * norm(a))}, {w}};
  };
}

Judge generalized_eigenproblem(Trial& t) {
  const int n = t.shape.n, itype = t.choose("itype", {1, 2, 3});
  const bool vectors = t.choose("jobz", {1, 0}) != 0, is_upper = t.choose("uplo", {0, 1}) != 0;
  const Mats as = put_a(t, [&](int k) { return with_other_triangle(hermitian(noise(t, n, n, k)), is_upper); });
  const Mats bs = t.put("B", [&](int k) { return definite(t, k, is_upper); });
  t.put_blank("W", n, 1, real_dtype(t.dtype));
  t.singular_info = n + kFaultyStep;
  return [=, &t](int k) {
    const Mat a = from_triangle(as[k], is_upper), b = from_triangle(bs[k], is_upper), v = t.get("A", k),
              w = t.get("W", k), factor = triangle(t.get("B", k), is_upper);
    Findings found = {{off(t, cholesky_product(factor, is_upper) - b, norm(b))}, {w, factor}};
    if (!vectors) return found;
    const Mat error = itype == 1 ? a * v - b * v * diagonal(w) : (itype == 2 ? a * b : b * a) * v - v * diagonal(w);
    found.ratios.push_back(off(t, error, norm(a) * norm(b) * norm(v)));
    found.ratios.push_back(off(t, itype == 3 ? v * adjoint(v) - b : adjoint(v) * b * v - identity(n), norm(b)));
    return found;
  };
}

Judge singular_values(Trial& t) {
  const int m = t.shape.m, n = t.shape.n, steps = std::min(m, n);
  const bool has_jobs = t.routine.has("jobu"), has_rank = t.routine.has("rank");
  const int jobu = has_jobs ? t.choose("jobu", {'S', 'N', 'A', 'O'}) : (t.choose("jobz", {1, 0}) != 0 ? 'S' : 'N');
  const int jobv = has_jobs ? t.choose("jobvt", {'S', 'N', 'A'}) : jobu;
  const bool full = has_jobs ? jobu == 'A' : !has_rank && !(t.routine.has("econ") && t.choose("econ", {1, 0}) != 0);
  const int rank = has_rank ? t.choose("rank", {n, (n + 1) / 2}) : steps;
  // gesvda squares the matrix, so that must be well conditioned.
  const Mats a = put_a(t, [&](int k) { return shifted(noise(t, m, n, k), has_rank ? dominant(m) : 0); });
  t.put_blank("W", rank, 1, real_dtype(t.dtype));
  t.put_blank("U", m, full ? m : rank), t.put_blank("V", n, full || has_jobs ? n : rank);
  t.host_numbers.assign(t.shape.batch, NAN);
  t.arguments["residuals"] = word(t.host_numbers.data());
  return [=, &t](int k) {
    const Mat s = t.get("W", k), u = t.get(jobu == 'O' ? "A" : "U", k);
    const Mat v = has_jobs ? adjoint(t.get("V", k)) : t.get("V", k);
    const Mat left = block(u, 0, 0, m, rank), right = block(v, 0, 0, n, rank), squares = diagonal(s) * diagonal(s);
    const double size = norm(a[k]) + norm(adjoint(a[k]));
    Findings found = {{}, {s}};
    const auto judge_side = [&](const Mat& vectors, const Mat& image) {
      found.ratios.push_back(orthogonality(vectors, t.dtype));
      found.ratios.push_back(off(t, adjoint(image) * image - squares, size * size));
    };
    if (jobu != 'N') judge_side(u, adjoint(a[k]) * left);
    if (jobv != 'N') judge_side(v, a[k] * right);
    if (jobu == 'N' || jobv == 'N') return found;
    found.ratios.push_back(off(t, a[k] * right - left * diagonal(s), size));
    if (has_rank) found.ratios.push_back(off(t, identity(1) * t.host_numbers[k], size));
    return found;
  };
}

Judge qr_factors(Trial& t) {
  const int m = t.shape.m, n = t.shape.n;
  const Mats a = put_a(t, [&](int k) { return noise(t, m, n, k); });
  t.put_blank("tau", std::min(m, n));
  return [=, &t](int k) -> Findings {
    const Mat factors = t.get("A", k), q = reflected(factors, t.get("tau", k), identity(m));
    return {{off(t, q * upper(factors) - a[k], norm(a[k])), orthogonality(q, t.dtype)}};
  };
}

Judge q_from_reflectors(Trial& t) {
  const int m = t.shape.m, n = t.shape.n;
  const auto given = put_reflectors(t, m, n, t.choose("k", {n, (n + 1) / 2}));
  return [=, &t](int k) -> Findings {
    const Mat q = t.get("A", k), expected = reflected(given.first[k], given.second[k], block(identity(m), 0, 0, m, n));
    return {{off(t, q - expected, 1)}, {q}};
  };
}

// Q has order m and n reflectors, and meets nrhs columns or rows.
Judge product_with_q(Trial& t) {
  const int order = t.shape.m, count = t.shape.n;
  const int trans = t.choose("trans", {is_complex(t.dtype) ? 2 : 1, 0});
  const bool right = t.choose("side", {0, 1}) != 0;
  const auto given = put_reflectors(t, order, count, count);
  const Mats c = right ? put_sides(t, t.shape.nrhs, order) : put_sides(t, order, t.shape.nrhs);
  t.arguments["m"] = c[0].rows(), t.arguments["n"] = c[0].cols();
  return [=, &t](int k) -> Findings {
    const Mat q = operated(reflected(given.first[k], given.second[k], identity(order)), trans),
              before = sound(t, k, c[k], right), after = sound(t, k, t.get("B", k), right);
    return {{off(t, after - (right ? before * q : q * before), norm(before)), kept(t.get("A", k), given.first[k])},
            {after}};
  };
}

Judge least_squares(Trial& t) {
  const int m = t.shape.m, n = t.shape.n;
  t.choose("trans", {0});
  const Mats a = put_a(t, [&](int k) {
    Mat x = shifted(noise(t, m, n, k), dominant(m));
    for (int i = 0; i < m && t.spoils(k, Fault::singular); ++i) x(i, kStep) = 0;
    return x;
  });
  const Mats b = put_sides(t, m, t.shape.nrhs);
  t.singular_info = kFaultyStep;
  return [=, &t](int k) -> Findings {
    const Mat all = sound(t, k, t.get("B", k)), x = block(all, 0, 0, n, all.cols()),
              tail = block(all, n, 0, m - n, all.cols()), r = upper(t.get("A", k));
    const Mat residual = sound(t, k, b[k]) - a[k] * x;
    const double size = norm(a[k]), sides = norm(sound(t, k, b[k]));
    return {{off(t, adjoint(a[k]) * residual, size * sides), off(t, adjoint(r) * r - adjoint(a[k]) * a[k], size * size),
             off(t, adjoint(tail) * tail - adjoint(residual) * residual, sides * sides)},
            {x}};
  };
}

Judge lu_factors(Trial& t) {
  const int m = t.shape.m, n = t.shape.n, steps = std::min(m, n);
  const bool pivoting = t.choose("ipiv", {1, 0}) != 0;
  const Mats a = put_a(t, [&](int k) {
    Mat x = shifted(noise(t, m, n, k), pivoting ? 0 : dominant(m));
    for (int i = 0; i < m && t.spoils(k, Fault::singular); ++i) x(i, kStep) = 0;
    return x;
  });
  if (pivoting) t.put_blank("ipiv", steps, 1, t.pivot_type());
  t.singular_info = kFaultyStep;
  return [=, &t](int k) -> Findings {
    const Mat lu = t.get("A", k),
              pivots = pivoting ? t.get("ipiv", k) : Mat(steps, 1, [](int i, int) { return i + 1; });
    return {{lu_residual(a[k], lu, pivots, t.dtype)}, pivoting ? Mats() : Mats{lu}};
  };
}

Judge lu_solution(Trial& t) {
  const auto matrix = put_lu(t);
  const int trans = t.choose("trans", {0, 1, 2});
  const Mats b = put_sides(t, t.shape.n, t.shape.nrhs);
  return [=, &t](int k) { return of_solution(t, k, operated(matrix(k), trans), b[k]); };
}

Judge lu_inverse(Trial& t) {
  const auto matrix = put_lu(t);
  t.put_blank("B", t.shape.n, t.shape.n);
  t.singular_info = kFaultyStep;
  return [=, &t](int k) { return of_solution(t, k, matrix(k), identity(t.shape.n)); };
}

Judge cholesky_factor(Trial& t) {
  const bool is_upper = t.choose("uplo", {0, 1}) != 0;
  const Mats a = put_a(t, [&](int k) { return definite(t, k, is_upper); });
  t.singular_info = kFaultyStep;
  return [=, &t](int k) -> Findings {
    const Mat factor = t.get("A", k), whole = from_triangle(a[k], is_upper);
    return {{off(t, cholesky_product(factor, is_upper) - whole, norm(whole))},
            {triangle(factor, is_upper)},
            has_other_triangle(factor, is_upper)};
  };
}

Judge cholesky_solution(Trial& t) {
  const bool is_upper = t.choose("uplo", {0, 1}) != 0;
  const Mats factor = put_a(t, [&](int k) { return definite(t, k, is_upper); });
  const Mats b = put_sides(t, t.shape.n, t.shape.nrhs);
  return [=, &t](int k) { return of_solution(t, k, cholesky_product(factor[k], is_upper), b[k]); };
}

Judge ldl_factors(Trial& t) {
  const int n = t.shape.n;
  const bool is_upper = t.choose("uplo", {0, 1}) != 0;
  const Mats a = put_a(t, [&](int k) {
    Mat x = t.spoils(k, Fault::singular) ? identity(n) : noise(t, n, n, k);
    if (t.spoils(k, Fault::singular)) x(kStep, kStep) = 0;
    return with_other_triangle(x, is_upper);
  });
  t.put_blank("ipiv", n, 1, SHOAL_INT32);
  t.singular_info = kFaultyStep;
  return [=, &t](int k) -> Findings {
    const Mat ld = t.get("A", k);
    return {{ldl_ratio(from_triangle(a[k], is_upper, false), ld, t.get("ipiv", k), false, is_upper, t.dtype)},
            {},
            has_other_triangle(ld, is_upper)};
  };
}

// The triangle has order n, and there are nrhs systems.
Judge triangular_solution(Trial& t) {
  const int n = t.shape.n;
  const bool is_upper = t.choose("uplo", {0, 1}) != 0, right = t.choose("side", {0, 1}) != 0;
  const int trans = t.choose("trans", {0, 1, 2});
  const bool unit = t.choose("diag", {0, 1}) != 0, on_device = t.choose("mode", {0, 1}) != 0;
  const int which = t.choose("alpha", {0, 1, 2});
  const Scalar alpha = which == 0 ? 1 : (which == 1 ? Scalar(-0.5, is_complex(t.dtype) ? 2 : 0) : 0);
  const Mats a = put_a(t, [&](int k) { return near_identity(t, n, k); });
  const Mats b = right ? put_sides(t, t.shape.nrhs, n) : put_sides(t, n, t.shape.nrhs);
  t.arguments["m"] = b[0].rows(), t.arguments["n"] = b[0].cols();
  t.put("alpha", [&](int) { return identity(1) * alpha; });
  t.reset();
  t.host_numbers.resize(2);
  t.program.copy(t.host_numbers.data(), reinterpret_cast<void*>(t.arguments["alpha"]), size_of(t.dtype));
  if (!on_device) t.arguments["alpha"] = word(t.host_numbers.data());
  return [=, &t](int k) -> Findings {
    const Mat named = triangle(a[k], is_upper), op = operated(unit ? with_unit_diagonal(named) : named, trans),
              x = sound(t, k, t.get("B", k), right), sides = sound(t, k, b[k], right);
    return {{off(t, (right ? x * op : op * x) - sides * alpha, norm(op) * norm(sides))}, {x}};
  };
}

}  // namespace shoal::test
