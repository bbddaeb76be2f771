#include "program.hpp"

namespace shoal::test {
namespace {

struct Triplets {
  Mats u, s, v;
  std::vector<int> info;
};

template <class T>
class Svd : public Program {
 protected:
  using Api = Routines<T>;
  static constexpr shoal_dtype kDtype = dtype_of<T>();

  static Mats inputs(int m, int n) {
    return several(kBatch, [&](int k) { return random_matrix(m, n, kDtype, k); });
  }

  Triplets solve(const Mats& matrices, cusolverEigMode_t jobz = kVectors, int padding = 0, bool as_graph = false) {
    const int m = matrices[0].rows(), n = matrices[0].cols(), lda = m + padding, ldu = m + 2 * padding,
              ldv = n + 3 * padding;
    const auto stored = [&](const Mats& x, int ld) {
      return Array(context, kDtype, with_leading_dimension(x, ld), Layout::column_major);
    };
    const Array a = stored(matrices, lda), u = stored(Mats(kBatch, Mat(m, m)), ldu),
                v = stored(Mats(kBatch, Mat(n, n)), ldv);
    const Array s(context, real_dtype(kDtype), kBatch, std::min(m, n));
    const Info info(context, kBatch);
    int lwork = 0;
    EXPECT_SUCCESS(Api::gesvdj_size(handle, jobz, m, n, Data(a), lda, Data(s), Data(u), ldu, Data(v), ldv, &lwork,
                                    gesvdj_params, kBatch));
    const Array work(context, kDtype, 1, lwork);
    const auto call = [&] {
      EXPECT_SUCCESS(Api::gesvdj(handle, jobz, m, n, Data(a), lda, Data(s), Data(u), ldu, Data(v), ldv, Data(work),
                                 lwork, info, gesvdj_params, kBatch));
    };
    as_graph ? run_as_graph(call) : call();
    return {without_padding(u.get(), m), s.get(), without_padding(v.get(), n), info.get()};
  }

  static void expect_factors(const Mats& a, const Triplets& result) {
    const int m = a[0].rows(), n = a[0].cols();
    EXPECT_EQ(result.info, std::vector<int>(kBatch));
    for (int k = 0; k < kBatch; ++k) {
      const Mat sigma(m, n, [&](int i, int j) { return i == j ? result.s[k](i) : 0.0; });
      EXPECT_LT(ratio(a[k] - result.u[k] * sigma * adjoint(result.v[k]), norm(a[k]), std::max(m, n), kDtype), kLimit);
      EXPECT_LT(orthogonality(result.u[k], kDtype), kLimit);
      EXPECT_LT(orthogonality(result.v[k], kDtype), kLimit);
    }
  }

  static void expect_values(const Mats& a, const Triplets& result) {
    expect_as_recorded(result.info);
    for (int k = 0; k < kBatch; ++k)
      expect_as_recorded(result.s[k], kLimit * std::max(a[k].rows(), a[k].cols()) * epsilon(kDtype) * norm(a[k]));
  }
};
TYPED_TEST_SUITE(Svd, Types);

TYPED_TEST(Svd, ReturnsSquareUAndV) {
  for (const auto& [m, n] : {std::pair{1, 1}, {3, 3}, {3, 2}, {2, 5}, {16, 16}, {32, 9}, {11, 27}, {32, 32}}) {
    SCOPED_TRACE(testing::Message() << m << " x " << n);
    const Mats a = this->inputs(m, n);
    for (const int padding : {0, 1}) {
      const Triplets result = this->solve(a, kVectors, padding);
      this->expect_factors(a, result);
      this->expect_values(a, result);
    }
    this->expect_values(a, this->solve(a, kValuesOnly));
  }
}

TYPED_TEST(Svd, RunsOnTheHandlesStream) {
  const Mats a = this->inputs(20, 17);
  this->expect_factors(a, this->solve(a, kVectors, 0, true));
}

TYPED_TEST(Svd, TakesTheSettingsOfPyTorchUnsortedToo) {
  EXPECT_SUCCESS(cusolverDnXgesvdjSetTolerance(this->gesvdj_params, epsilon(this->kDtype)));
  EXPECT_SUCCESS(cusolverDnXgesvdjSetMaxSweeps(this->gesvdj_params, 400));
  const Mats a = this->inputs(7, 7);
  for (const int sort : {1, 0}) {
    EXPECT_SUCCESS(cusolverDnXgesvdjSetSortEig(this->gesvdj_params, sort));
    this->expect_factors(a, this->solve(a));
  }
}

TYPED_TEST(Svd, ReportsTheLimitOfSweeps) {
  if (!uses_dropin()) GTEST_SKIP() << "cuSOLVER 12.0.4 reports success";
  EXPECT_SUCCESS(cusolverDnXgesvdjSetTolerance(this->gesvdj_params, epsilon(this->kDtype)));
  EXPECT_SUCCESS(cusolverDnXgesvdjSetMaxSweeps(this->gesvdj_params, 4));
  EXPECT_EQ(this->solve(this->inputs(32, 30)).info, std::vector<int>(this->kBatch, 31));
}

TYPED_TEST(Svd, RefusesBadArguments) {
  const Array x(this->context, this->kDtype, 1, 1 << 16);
  const auto call = [&](int m, int lda, int ldu, int ldv, int batch) {
    const Info info(this->context, 1);
    const int status = Routines<TypeParam>::gesvdj(this->handle, kVectors, m, 3, Data(x), lda, Data(x), Data(x), ldu,
                                                   Data(x), ldv, Data(x), 1 << 16, info, this->gesvdj_params, batch);
    expect_as_recorded({status, info.get()[0]});
    EXPECT_EQ(status, CUSOLVER_STATUS_INVALID_VALUE);
  };
  call(-1, 4, 4, 3, 1), call(4, 3, 4, 3, 1), call(4, 4, 3, 3, 1), call(4, 4, 4, 2, 1), call(4, 4, 4, 3, -1);
}

TYPED_TEST(Svd, GoesBeyond32AndReportsNan) {
  if (!uses_dropin()) GTEST_SKIP() << "cuSOLVER does neither";
  Mats a = this->inputs(50, 40);
  this->expect_factors(a, this->solve(a));
  a[1](2, 1) = NAN;
  EXPECT_EQ(this->solve(a).info, (std::vector{0, 41, 0, 0, 0}));
}

}  // namespace
}  // namespace shoal::test
