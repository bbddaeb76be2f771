// Finds the diagonal and the graded matrices of a batch, and solves the diagonal ones.
#include "ops/common/for_crews.hpp"
#include "ops/svd/diagonal.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {
namespace {

template <class T>
struct MarkGraded {
  Batch a;
  std::int32_t* info;
  SHOAL_INLINE void operator()(const auto& crew, Index m, bool due) const {
    const Matrix<T> x = a.matrix<T>(m);
    const bool special = is_graded_or_diagonal<Real<T>>(crew, a.rows, a.cols, [&](int i, int j) { return x(i, j); });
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
