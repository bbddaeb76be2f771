#include "program.hpp"

namespace shoal::test {
namespace {

template <class T>
class Cholesky : public Program {
 protected:
  using Api = Routines<T>;
  static constexpr shoal_dtype kDtype = dtype_of<T>();

  static Mats inputs(int n) {
    return several(kBatch, [&](int k) { return random_definite(n, kDtype, k); });
  }

  Array stored(const Mats& matrices, int ld) {
    return {context, kDtype, with_leading_dimension(matrices, ld), Layout::pointers};
  }

  std::vector<int> info_of_factoring(const Mats& matrices) {
    const int n = matrices[0].rows();
    const Array a = stored(matrices, n);
    const Info info(context, kBatch);
    EXPECT_SUCCESS(Api::potrf(handle, kLower, n, Data(a), n, info, kBatch));
    return info.get();
  }

  void factor_and_solve(int n, cublasFillMode_t uplo, int padding, int nrhs = 1, bool as_graph = false) {
    SCOPED_TRACE(testing::Message() << "n " << n << " uplo " << uplo);
    const Mats matrices = inputs(n), sides = several(kBatch, [&](int k) { return random_matrix(n, nrhs, kDtype, k); });
    const int lda = n + padding, ldb = n + 2 * padding;
    const Array a = stored(matrices, lda), b = stored(sides, ldb);
    const Info info(context, kBatch), solve_info(context, 2);
    const auto calls = [&] {
      EXPECT_SUCCESS(Api::potrf(handle, uplo, n, Data(a), lda, info, kBatch));
      EXPECT_SUCCESS(Api::potrs(handle, uplo, n, nrhs, Data(a), lda, Data(b), ldb, solve_info, kBatch));
    };
    as_graph ? run_as_graph(calls) : calls();
    EXPECT_EQ(info.get(), std::vector<int>(kBatch));
    EXPECT_EQ(solve_info.get(), (std::vector{0, Info(context, 1).get()[0]})) << "potrs has one info for the batch";
    const Mats factors = without_padding(a.get(), n), x = without_padding(b.get(), n);
    const auto named = uplo == kLower ? lower : upper;
    for (int k = 0; k < kBatch; ++k) {
      EXPECT_LT(ratio(matrices[k] * x[k] - sides[k], norm(matrices[k]) * norm(x[k]), n, kDtype), kLimit);
      // cuSOLVER may use the other triangle as workspace.
      if (uses_dropin()) {
        EXPECT_EQ(norm((factors[k] - named(factors[k])) - (matrices[k] - named(matrices[k]))), 0);
      }
      if (nrhs > 1) continue;
      expect_as_recorded(named(factors[k]), kLimit * n * epsilon(kDtype));
      expect_as_recorded(x[k], kLimit * n * epsilon(kDtype) * norm(x[k]));
    }
  }
};
TYPED_TEST_SUITE(Cholesky, Types);

TYPED_TEST(Cholesky, FactorsAndSolvesWithEitherTriangle) {
  for (const int n : {1, 3, 8, 17, 32, 70}) {
    this->factor_and_solve(n, kLower, n % 2);
    this->factor_and_solve(n, kUpper, 1 - n % 2);
  }
}

TYPED_TEST(Cholesky, RunsOnTheHandlesStream) { this->factor_and_solve(6, kLower, 0, 1, true); }

TYPED_TEST(Cholesky, NamesTheMinorThatIsNotDefinite) {
  Mats a = this->inputs(6);
  a[1](3, 3) = -1, a[4](0, 0) = 0;
  EXPECT_EQ(this->info_of_factoring(a), (std::vector{0, 4, 0, 0, 1}));
}

TYPED_TEST(Cholesky, RefusesBadArguments) {
  using Api = Routines<TypeParam>;
  const Array a = this->stored(this->inputs(4), 4), b = this->stored(this->inputs(4), 4);
  const auto call = [&](int n, int ld, int batch) {
    const Info info(this->context, this->kBatch), solve_info(this->context, 1);
    const int status = Api::potrf(this->handle, kLower, n, Data(a), ld, info, batch);
    const int solve_status = Api::potrs(this->handle, kLower, n, 1, Data(a), 4, Data(b), ld, solve_info, batch);
    expect_as_recorded({status, solve_status, info.get()[0], solve_info.get()[0]});
    return status;
  };
  EXPECT_EQ(call(4, 3, 1), CUSOLVER_STATUS_INVALID_VALUE);
  EXPECT_EQ(call(-1, 4, 1), CUSOLVER_STATUS_INVALID_VALUE);
  call(4, 4, -1), call(4, 4, 0), call(0, 4, 1);
}

TYPED_TEST(Cholesky, TakesSeveralRightSidesAndReportsNan) {
  if (!uses_dropin()) GTEST_SKIP() << "cuSOLVER takes one, and may report success";
  this->factor_and_solve(9, kUpper, 1, 3);
  Mats a = this->inputs(6);
  a[2](4, 1) = NAN;
  EXPECT_EQ(this->info_of_factoring(a), (std::vector{0, 0, 1, 0, 0}));
}

}  // namespace
}  // namespace shoal::test
