// What the suites of the SVD share.
#pragma once

#include "shoal/svd.hpp"
#include "support/fixture.hpp"

namespace shoal::test {

struct Triplets {
  Mats u, s, vh;
  std::vector<int> info;
};

struct Wanted {
  bool u = true, vh = true, full = false;
  int rank = -1;
  Layout layout = Layout::row_major;
};

inline double residual(const Mat& a, const Mat& u, const Mat& s, const Mat& vh, shoal_dtype dtype) {
  const int k = s.rows();
  const Mat product = block(u, 0, 0, a.rows(), k) * diagonal(s) * block(vh, 0, 0, k, a.cols());
  return ratio(a - product, norm(a), std::max(a.rows(), a.cols()), dtype);
}

inline bool descends_to_zero(const Mat& s) {
  for (int k = 0; k < s.rows(); ++k)
    if (!(s(k).real() >= (k + 1 < s.rows() ? s(k + 1).real() : 0))) return false;
  return true;
}

class Svd : public Fixture {
 protected:
  Triplets solve(const Mats& a, const SvdOptions& options = {}, const Wanted& wanted = {}) {
    const int count = int(a.size()), m = a[0].rows(), n = a[0].cols();
    const int k = wanted.rank < 0 ? std::min(m, n) : wanted.rank;
    const Array input(context, dtype, a, wanted.layout), s(context, real_dtype(dtype), count, k, 1, wanted.layout),
        u(context, dtype, count, m, wanted.full ? m : k, wanted.layout),
        vh(context, dtype, count, wanted.full ? n : k, n, wanted.layout);
    const Bytes before = input.bytes();
    const Info info(context, count);
    const shoal_svd_options c = options.to_c();
    check(shoal_svd(context.get(), input, wanted.u ? &u.description : nullptr, s, wanted.vh ? &vh.description : nullptr,
                    info, &c));
    EXPECT_EQ(input.bytes(), before);
    EXPECT_TRUE(u.gaps_untouched() && s.gaps_untouched() && vh.gaps_untouched());
    return {u.get(), s.get(), vh.get(), info.get()};
  }

  void expect_accurate(const Mat& a, const Triplets& result, std::size_t k) {
    EXPECT_EQ(result.info[k], 0);
    EXPECT_LT(residual(a, result.u[k], result.s[k], result.vh[k], dtype), kLimit);
    EXPECT_LT(orthogonality(result.u[k], dtype), kLimit);
    EXPECT_LT(orthogonality(adjoint(result.vh[k]), dtype), kLimit);
    EXPECT_TRUE(descends_to_zero(result.s[k]));
  }

  void expect_same_values(const Mat& a, const Mat& s, const Mat& expected) {
    EXPECT_LT(ratio(diagonal(s - expected), norm(a), std::max(a.rows(), a.cols()), dtype), kLimit);
  }

  void expect_families_accurate(std::initializer_list<Dimensions> shapes, const SvdOptions& options) {
    for (const auto& [m, n] : served(shapes, options)) {
      const Family family = general_family(m, n, dtype);
      const Triplets all = solve(family.matrices, options, {.full = true}),
                     values = solve(family.matrices, options, {.u = false, .vh = false});
      for (std::size_t k = 0; k < family.names.size(); ++k) {
        SCOPED_TRACE(family.names[k] + ", " + std::to_string(m) + " x " + std::to_string(n));
        expect_accurate(family.matrices[k], all, k);
        expect_same_values(family.matrices[k], values.s[k], all.s[k]);
        EXPECT_TRUE(descends_to_zero(values.s[k]));
      }
    }
  }

  shoal_status dry_run(int rows, int cols) override {
    const shoal_batch a = described(dtype, rows, cols), s = described(real_dtype(dtype), 1),
                      u = described(dtype, rows, 1);
    const shoal_svd_options c = asked.to_c();
    return shoal_svd(context.get(), &a, asks_for_vectors ? &u : nullptr, &s, nullptr, nullptr, &c);
  }
  // Those of `shapes` that the forced method serves with these options.
  std::vector<Dimensions> served(std::initializer_list<Dimensions> shapes, const SvdOptions& options = {}) {
    asked = options;
    return Fixture::served(shapes);
  }

  Mats random(int count, int m, int n) const {
    return several(count, [&](int k) { return random_matrix(m, n, dtype, k); });
  }

  SvdOptions asked;
  bool asks_for_vectors = true;
};

// The rows "eigh", "tree" and "polar" take only some matrices or options, and have suites of their own. "" stands for
// the others.
inline std::vector<Config> svd_configs(const std::string& name) {
  std::vector<Config> configs = every_method("svd");
  std::erase_if(configs, [&](const Config& c) {
    return (c.method == "eigh" || c.method == "tree" || c.method == "polar" ? c.method : "") != name;
  });
  return configs;
}

}  // namespace shoal::test
