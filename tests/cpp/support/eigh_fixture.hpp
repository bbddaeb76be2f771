// What the suites of eigh at small orders share.
#pragma once

#include "shoal/eigh.hpp"
#include "support/eigenpairs.hpp"
#include "support/fixture.hpp"
#include "support/graded.hpp"

namespace shoal::test {

struct Eigenpairs {
  Mats w, v;
  std::vector<int> info;
};

inline double residual(const Mat& a, const Mat& w, const Mat& v, shoal_dtype dtype) {
  return ratio(a - v * diagonal(w) * adjoint(v), norm(a), a.rows(), dtype);
}

class Eigh : public Fixture {
 protected:
  Eigenpairs solve(const Mats& a, const EighOptions& options = {}, bool vectors = true,
                   Layout layout = Layout::row_major, int kept = -1) {
    const int count = int(a.size()), n = a[0].rows(), k = kept < 0 ? n : kept;
    const Array input(context, dtype, a, layout), w(context, real_dtype(dtype), count, k, 1, layout),
        v(context, dtype, count, n, k, layout);
    const Bytes before = input.bytes();
    const Info info(context, count);
    const shoal_eigh_options c = options.to_c();
    check(shoal_eigh(context.get(), input, w, vectors ? &v.description : nullptr, info, &c));
    EXPECT_EQ(input.bytes(), before);
    EXPECT_TRUE(w.gaps_untouched() && v.gaps_untouched());
    return {w.get(), v.get(), info.get()};
  }

  void expect_accurate(const Mat& a, const Eigenpairs& result, std::size_t k) {
    EXPECT_EQ(result.info[k], 0);
    EXPECT_LT(residual(a, result.w[k], result.v[k], dtype), kLimit);
    EXPECT_LT(orthogonality(result.v[k], dtype), kLimit);
    EXPECT_TRUE(ascends(result.w[k]));
    EXPECT_TRUE(has_standard_phase(result.v[k]));
  }

  void expect_family_accurate(int n, const EighOptions& options) {
    const Family family = hermitian_family(n, dtype);
    const Eigenpairs pairs = solve(family.matrices, options), values = solve(family.matrices, options, false);
    for (std::size_t k = 0; k < family.names.size(); ++k) {
      SCOPED_TRACE(family.names[k] + ", n = " + std::to_string(n));
      expect_accurate(family.matrices[k], pairs, k);
      EXPECT_LT(ratio(diagonal(values.w[k] - pairs.w[k]), norm(family.matrices[k]), n, dtype), kLimit);
      EXPECT_TRUE(ascends(values.w[k]));
    }
  }

  bool by_jacobi() const { return method.starts_with("jacobi"); }

  // The span of D: far beyond what an error of eps |A| would let through.
  double span() const { return real_dtype(dtype) == SHOAL_FLOAT32 ? 1e5 : 1e10; }

  void expect_small_eigenvalues(const Mats& a, const EighOptions& options, bool vectors) {
    const double tolerance = options.method == Method::jacobi ? 100 * epsilon(dtype) : reduction_tolerance(dtype);
    const Eigenpairs result = solve(a, options, vectors);
    for (std::size_t k = 0; k < a.size(); ++k) {
      SCOPED_TRACE(testing::Message() << "n = " << a[k].rows() << ", matrix " << k << ", vectors " << vectors);
      EXPECT_TRUE(has_relative_accuracy(a[k], result.w[k], tolerance));
      if (vectors) expect_accurate(a[k], result, k);
    }
  }

  // Two matrices, so that the methods for batches fit.
  shoal_status dry_run(int n, int /*cols*/) override {
    shoal_batch a = described(dtype, n, n), w = described(real_dtype(dtype), n);
    for (shoal_batch* x : {&a, &w}) x->batch_rank = 1, x->batch_shape[0] = 2, x->batch_strides[0] = n * x->cols;
    const shoal_eigh_options c = asked.to_c();
    return shoal_eigh(context.get(), &a, &w, asks_for_vectors ? &a : nullptr, nullptr, &c);
  }
  // Those of `orders` that the forced method serves with these options.
  std::vector<int> served(std::initializer_list<int> orders, const EighOptions& options = {}, bool vectors = true) {
    asked = options, asks_for_vectors = vectors;
    return served_orders(orders);
  }
  EighOptions asked;
  bool asks_for_vectors = true;

  Mats random(int count, int n) const {
    return several(count, [&](int k) { return random_hermitian(n, dtype, k); });
  }
};

class EighByJacobi : public Eigh {};

// The others have their tests in eigh_large_test.cpp.
inline std::vector<Config> for_small_orders() {
  std::vector<Config> configs = every_method("eigh");
  std::erase_if(configs, [](const Config& c) { return c.method == "spread" || c.method == "panels"; });
  return configs;
}

inline std::vector<Config> with_jacobi() {
  std::vector<Config> configs = every_method("eigh");
  std::erase_if(configs, [](const Config& c) {
    return c.method != "lanes" && c.method != "thread" && !c.method.starts_with("jacobi");
  });
  return configs;
}

}  // namespace shoal::test
