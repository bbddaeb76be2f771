#include "program.hpp"

namespace shoal::test {
namespace {

enum class Entry { syevj, xsyev };
constexpr Entry kEntries[] = {Entry::syevj, Entry::xsyev};

struct Eigenpairs {
  Mats w, v;
  std::vector<int> info;
};

template <class T>
class Eigh : public Program {
 protected:
  using Api = Routines<T>;
  static constexpr shoal_dtype kDtype = dtype_of<T>();

  static Mats inputs(int n) {
    return several(kBatch, [&](int k) { return random_hermitian(n, kDtype, k); });
  }

  Eigenpairs solve(Entry entry, const Mats& matrices, cusolverEigMode_t jobz = kVectors, cublasFillMode_t uplo = kLower,
                   int padding = 0, bool as_graph = false) {
    const int n = matrices[0].rows(), lda = n + padding, batch = int(matrices.size());
    const Mats stored = several(batch, [&](int k) { return uplo == kLower ? lower(matrices[k]) : upper(matrices[k]); });
    const Array a(context, kDtype, with_leading_dimension(stored, lda), Layout::column_major);
    const Array w(context, real_dtype(kDtype), batch, n);
    const Info info(context, batch);
    int lwork = 0;
    std::size_t bytes = 0, host_bytes = 0;
    EXPECT_SUCCESS(entry == Entry::syevj
                       ? Api::syevj_size(handle, jobz, uplo, n, Data(a), lda, Data(w), &lwork, syevj_params, batch)
                       : cusolverDnXsyevBatched_bufferSize(handle, params, jobz, uplo, n, Api::kType, Data(a), lda,
                                                           Api::kRealType, Data(w), Api::kType, &bytes, &host_bytes,
                                                           batch));
    const Array work(context, kDtype, 1, lwork + int(bytes / sizeof(T)) + 1);
    Bytes host_work(host_bytes);
    const auto call = [&] {
      EXPECT_SUCCESS(
          entry == Entry::syevj
              ? Api::syevj(handle, jobz, uplo, n, Data(a), lda, Data(w), Data(work), lwork, info, syevj_params, batch)
              : cusolverDnXsyevBatched(handle, params, jobz, uplo, n, Api::kType, Data(a), lda, Api::kRealType, Data(w),
                                       Api::kType, Data(work), bytes, host_work.data(), host_bytes, info, batch));
    };
    as_graph ? run_as_graph(call) : call();
    return {w.get(), without_padding(a.get(), n), info.get()};
  }

  // Vectors are free in their phase, so they are judged by their residual.
  void expect_solved(const Mats& a, const Eigenpairs& result, bool vectors = true) {
    EXPECT_EQ(result.info, std::vector<int>(a.size()));
    for (std::size_t k = 0; k < a.size(); ++k) {
      const int n = a[k].rows();
      expect_as_recorded(result.w[k], kLimit * n * epsilon(kDtype) * norm(a[k]));
      if (!vectors) continue;
      EXPECT_LT(ratio(a[k] * result.v[k] - result.v[k] * diagonal(result.w[k]), norm(a[k]), n, kDtype), kLimit);
      EXPECT_LT(orthogonality(result.v[k], kDtype), kLimit);
    }
  }
};
TYPED_TEST_SUITE(Eigh, Types);

TYPED_TEST(Eigh, SolvesEitherTriangle) {
  for (const Entry entry : kEntries)
    for (const int n : {1, 3, 8, 17, 32, 40})
      for (const cublasFillMode_t uplo : {kLower, kUpper})
        for (const cusolverEigMode_t jobz : {kVectors, kValuesOnly}) {
          SCOPED_TRACE(testing::Message()
                       << "entry " << int(entry) << " n " << n << " uplo " << uplo << " jobz " << jobz);
          const Mats a = this->inputs(n);
          this->expect_solved(a, this->solve(entry, a, jobz, uplo, uplo == kUpper ? 2 : 0), jobz == kVectors);
        }
}

TYPED_TEST(Eigh, SolvesMatricesThatNeedWorkspace) {
  const Mats a = {random_hermitian(140, this->kDtype, 0)};
  this->expect_solved(a, this->solve(Entry::xsyev, a));
}

TYPED_TEST(Eigh, RunsOnTheHandlesStream) {
  const Mats a = this->inputs(6);
  for (const Entry entry : kEntries) this->expect_solved(a, this->solve(entry, a, kVectors, kLower, 0, true));
}

TYPED_TEST(Eigh, StopsAtTheLimitOfSweeps) {
  EXPECT_SUCCESS(cusolverDnXsyevjSetTolerance(this->syevj_params, epsilon(this->kDtype)));
  EXPECT_SUCCESS(cusolverDnXsyevjSetMaxSweeps(this->syevj_params, 4));
  for (const int n : {24, 32}) {
    const Mats a = this->inputs(n);
    const Eigenpairs result = this->solve(Entry::syevj, a);
    // The last iterate is near the solution, and short of it.
    const double residual = norm(a[0] * result.v[0] - result.v[0] * diagonal(result.w[0])) / norm(a[0]);
    EXPECT_GT(residual, 1e-5);
    EXPECT_LT(residual, 0.5);
    // cuSOLVER 12.0.4 reports success.
    if (uses_dropin()) {
      EXPECT_EQ(result.info, std::vector<int>(this->kBatch, n + 1));
    }
    for (const Mat& v : result.v) EXPECT_LT(orthogonality(v, this->kDtype), kLimit);
  }
}

TYPED_TEST(Eigh, MeetsARoughToleranceInFewSweeps) {
  constexpr double kTolerance = 0.05;
  EXPECT_SUCCESS(cusolverDnXsyevjSetTolerance(this->syevj_params, kTolerance));
  EXPECT_SUCCESS(cusolverDnXsyevjSetMaxSweeps(this->syevj_params, 8));
  const Mats a = this->inputs(12);
  const Eigenpairs result = this->solve(Entry::syevj, a);
  EXPECT_EQ(result.info, std::vector<int>(this->kBatch));
  for (int k = 0; k < this->kBatch; ++k) expect_as_recorded(result.w[k], kTolerance * norm(a[k]));
}

TYPED_TEST(Eigh, TakesSettingsThatAreNotPositiveAsTheDefaults) {
  const Mats a = this->inputs(7);
  for (const int value : {0, -1}) {
    expect_as_recorded({cusolverDnXsyevjSetTolerance(this->syevj_params, value),
                        cusolverDnXsyevjSetMaxSweeps(this->syevj_params, value)});
    this->expect_solved(a, this->solve(Entry::syevj, a));
  }
}

TYPED_TEST(Eigh, KeepsTheOrderOfTheDiagonalWhenUnsorted) {
  EXPECT_SUCCESS(cusolverDnXsyevjSetSortEig(this->syevj_params, 0));
  for (const int n : {4, 13}) {
    const Mat descending = diagonal(Mat(n, 1, [&](int i, int) { return n - i; }));
    const Mats a = several(this->kBatch, [&](int k) {
      return rounded(descending + random_hermitian(n, this->kDtype, k) * 0.01, this->kDtype);
    });
    const Eigenpairs result = this->solve(Entry::syevj, a);
    this->expect_solved(a, result);
    EXPECT_GT(result.w[0](0).real(), result.w[0](1).real());
  }
}

TYPED_TEST(Eigh, RefusesBadArguments) {
  using Api = Routines<TypeParam>;
  const Array a(this->context, this->kDtype, this->inputs(4)), w(this->context, this->kDtype, this->kBatch, 4),
      work(this->context, this->kDtype, 1, 1 << 16);
  const auto call = [&](cusolverDnHandle_t handle, int jobz, int uplo, int n, int lda, int batch) {
    const Info info(this->context, this->kBatch);
    const auto job = cusolverEigMode_t(jobz);
    const auto fill = cublasFillMode_t(uplo);
    int lwork = 0;
    std::size_t bytes = 0, host_bytes = 0;
    const int status =
        Api::syevj(handle, job, fill, n, Data(a), lda, Data(w), Data(work), 1 << 16, info, this->syevj_params, batch);
    expect_as_recorded(
        {status, info.get()[0],
         Api::syevj_size(handle, job, fill, n, Data(a), lda, Data(w), &lwork, this->syevj_params, batch),
         cusolverDnXsyevBatched_bufferSize(handle, this->params, job, fill, n, Api::kType, Data(a), lda, Api::kRealType,
                                           Data(w), Api::kType, &bytes, &host_bytes, batch)});
    return status;
  };
  EXPECT_EQ(call(this->handle, kVectors, kLower, 4, 3, 1), CUSOLVER_STATUS_INVALID_VALUE);
  EXPECT_EQ(call(this->handle, kVectors, kLower, -1, 4, 1), CUSOLVER_STATUS_INVALID_VALUE);
  call(this->handle, kVectors, CUBLAS_FILL_MODE_FULL, 4, 4, 1);
  call(this->handle, kVectors, kLower, 4, 4, -1);
  call(this->handle, kVectors, kLower, 4, 4, 0);
}

TYPED_TEST(Eigh, LeavesTheUnbatchedRoutineToCusolver) {
  using Api = Routines<TypeParam>;
  constexpr int n = 20;
  EXPECT_SUCCESS(cusolverDnXsyevjSetMaxSweeps(this->syevj_params, 2));
  const Array a(this->context, this->kDtype, this->inputs(n), Layout::column_major),
      w(this->context, this->kDtype, 1, n);
  const Info info(this->context, 1);
  int lwork = 0, sweeps = 0;
  EXPECT_SUCCESS(
      Api::single_syevj_size(this->handle, kVectors, kLower, n, Data(a), n, Data(w), &lwork, this->syevj_params));
  const Array work(this->context, this->kDtype, 1, lwork);
  EXPECT_SUCCESS(Api::single_syevj(this->handle, kVectors, kLower, n, Data(a), n, Data(w), Data(work), lwork, info,
                                   this->syevj_params));
  EXPECT_SUCCESS(cusolverDnXsyevjGetSweeps(this->handle, this->syevj_params, &sweeps));
  EXPECT_LE(sweeps, 2);
  expect_as_recorded({lwork, sweeps, info.get()[0]});
}

TYPED_TEST(Eigh, ReportsNanWithAPositiveInfo) {
  if (!uses_dropin()) GTEST_SKIP() << "cuSOLVER may report success";
  Mats a = this->inputs(5);
  a[3](2, 1) = NAN;
  EXPECT_EQ(this->solve(Entry::syevj, a).info, (std::vector{0, 0, 0, 6, 0}));
  EXPECT_EQ(this->solve(Entry::xsyev, a).info, (std::vector{0, 0, 0, 5, 0}));
}

TYPED_TEST(Eigh, AsksForNoMoreWorkspaceThanTheCap) {
  if (!uses_dropin()) GTEST_SKIP() << "cuSOLVER has no cap";
  using Api = Routines<TypeParam>;
  for (const int n : {3, 64, 200, 512}) {
    std::size_t bytes = 0, host_bytes = 1;
    EXPECT_SUCCESS(cusolverDnXsyevBatched_bufferSize(this->handle, this->params, kVectors, kLower, n, Api::kType,
                                                     nullptr, n, Api::kRealType, nullptr, Api::kType, &bytes,
                                                     &host_bytes, 1'000'000));
    EXPECT_LE(bytes, std::size_t{1} << 30);
    EXPECT_EQ(host_bytes, 0U);
  }
}

}  // namespace
}  // namespace shoal::test
