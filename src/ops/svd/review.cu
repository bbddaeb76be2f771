// Finds the diagonal and the graded matrices of a batch, and solves the diagonal ones.
#include "ops/common/for_crews.hpp"
#include "ops/svd/diagonal.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {
namespace {

template <class T>
struct MarkGraded {
  using R = Real<T>;
  Batch a;
  std::int32_t* info;
  SHOAL_INLINE void operator()(const auto& crew, Index m, bool due) const {
    const Matrix<T> x = a.matrix<T>(m);
    Grading<R> grading;
    bool dense = false;
    crew.for_each(0, a.rows, [&](int i) {
      R row = 0, column = 0;
      SHOAL_UNROLL_BY(8)
      for (int k = 0; k < a.rows; ++k) {
        const R along = k < a.cols ? grading.size(x(i, k)) : 0;
        row += along, column += i < a.cols ? grading.size(x(k, i)) : 0, dense |= (k != i) & (along != 0);
      }
      grading.add_row(row), grading.add_column(column);
    });
    grading = {crew.largest(grading.most), -crew.largest(-grading.least_row), -crew.largest(-grading.least_column)};
    const bool special = !crew.in_crew(dense) || grading.steep();
    if (due && special && crew.rank() == 0 && info[m] != SHOAL_INFO_NOT_FINITE) info[m] = kAgain;
  }
};

template <class T>
struct SolveDiagonal {
  SvdProblem p;
  SHOAL_INLINE void operator()(const auto& crew, Index m, bool due) const {
    solve_diagonal<T>(crew, p, m, due && p.info[m] != SHOAL_INFO_NOT_FINITE);
  }
};

}  // namespace

void mark_graded_and_diagonal(Context& context, const SvdProblem& p) {
  with_type(p.a.dtype,
            [&]<class T>() { for_crews(context, {p.a.count, nullptr, p.a.rows}, MarkGraded<T>{p.a, p.info}); });
}

void svd_of_diagonals(Context& context, const SvdProblem& p, bool only_marked) {
  with_type(p.a.dtype,
            [&]<class T>() { for_crews(context, {p.a.count, only_marked ? p.info : nullptr}, SolveDiagonal<T>{p}); });
}

}  // namespace shoal::impl
