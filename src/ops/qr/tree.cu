// QR of tall matrices as a tree (Demmel, Grigori, Hoemmen and Langou, "Communication-optimal parallel and sequential QR
// and LU factorizations", 2012). The rows are cut into leaves, which are factored as one batch:
//
//   A = diag(I, Q_1, ..., Q_p) S,  where the stack S has the top rows of A and then R_1, ..., R_p.
//
// At least n top rows stay as they are. Each step of Householder's method then meets the same diagonal entry in S as in
// A, and the same norm below it. So S has the R and tau of A, with their signs, and the factor on its left turns its Q
// or its reflectors into those of A.
#include "ops/common/chunks.hpp"
#include "ops/common/crew.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/qr/qr.hpp"
#include "ops/qr/tuning.hpp"

namespace shoal::impl {
namespace {

// The R of a leaf may overflow although that of A does not. All leaves of such a matrix are factored again, divided by
// this excess, which is well above the root of a leaf's rows.
constexpr int kLeafExcess = 1024;

// Both run for each leaf, and `excess` is that of its matrix.
template <class R>
struct NoteOverflow {
  Batch excess;
  const std::int32_t* codes;
  SHOAL_INLINE void operator()(Index leaf) const {
    if (codes[leaf] == SHOAL_INFO_OVERFLOW) *excess.pointer<R>(leaf) = kLeafExcess;
  }
};
template <class R>
struct MarkLeaves {
  Batch excess;
  std::int32_t* codes;
  SHOAL_INLINE void operator()(Index leaf) const {
    if (*excess.pointer<R>(leaf) != 1 && codes[leaf] != SHOAL_INFO_NOT_FINITE) codes[leaf] = kAgain;
  }
};

template <class T>
struct CopyTop {
  Batch a, stack, excess;
  SHOAL_INLINE auto operator()(Index m) const {
    return [from = a.matrix<T>(m), to = stack.matrix<T>(m), factor = 1 / *excess.pointer<Real<T>>(m)](int i, int j) {
      to(i, j) = from.get(i, j) * factor;
    };
  }
};

template <class T>
struct RestoreTriangle {
  Batch r, excess;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [x = r.matrix<T>(m), factor = *excess.pointer<Real<T>>(m), code = info + m](int i, int j) {
      if (factor == 1 || i > j) return;
      x(i, j) = x(i, j) * factor;
      if (!is_finite(x(i, j)) && *code == 0) *code = SHOAL_INFO_OVERFLOW;
    };
  }
};

// `right` is as for qr_times, or empty.
template <class T>
void factor_tree(Context& context, const QrProblem& problem, const RightFactor& right) {
  using R = Real<T>;
  const int m = problem.a.rows, n = problem.a.cols, height = leaf_rows(context, problem.a);
  const int leaves = (m - n) / height, top = m - leaves * height;
  const auto above = [&](const Batch& x) { return x.block(0, 0, top, x.cols); };
  const auto below = [&](const Batch& x, int rows) { return cut_rows(x.block(top, 0, rows, x.cols), leaves, rows); };

  const auto step = [&](Chunk part, const Batch& bases, const Batch& stack, const Batch& taus, const Batch& codes,
                        const Batch& excess, const Batch& product) {
    const Batch a = part(problem.a), tall = part(problem.factors ? problem.factors : problem.q);
    const Batch q = cut_rows(bases, leaves, height), of_leaf = repeated(excess, leaves), tau = part(problem.tau);
    std::int32_t* info = part(problem.info);

    qr(context, below(a, height), tall ? q : Batch{}, below(stack, n), codes.elements());
    fill(context, excess, 1, 1);
    for_each_matrix(context, q.count, NoteOverflow<R>{of_leaf, codes.elements()});
    for_each_matrix(context, q.count, MarkLeaves<R>{of_leaf, codes.elements()});
    factor_again(context, below(a, height), q, cut_rows(taus, leaves, n), below(stack, n), of_leaf, codes.elements());
    for_each_element(context, above(stack), CopyTop<T>{a, stack, excess});

    // A leaf that is not finite has left NaN in the stack.
    const Batch r = tau ? stack.block(0, 0, n, n) : part(problem.r);
    tau ? geqrf(context, stack, stack, tau, info) : qr(context, stack, tall ? stack : Batch{}, r, info);
    for_each_element(context, r, RestoreTriangle<T>{r, excess, info});
    invalidate(context, tau ? tau : r, info);
    if (!tall) return;
    invalidate(context, stack, info);
    if (right) multiply(context, stack, right(part), product);
    const Batch& result = right ? product : stack;
    copy(context, above(result), above(tall));
    multiply(context, q, below(result, n), below(tall, height));
  };
  const Room rooms[] = {{kDtype<T>, leaves * height, n},
                        {kDtype<T>, top + leaves * n, n},
                        {kDtype<T>, leaves * n},
                        {SHOAL_INT32, leaves},
                        {kDtype<R>, 1},
                        {right ? kDtype<T> : 0, top + leaves * n, problem.q.cols}};
  in_chunks(problem.a.count, trees_at_a_time(context, problem.a), [&](Chunk some) {
    with_temporaries(context, some.length, rooms, [&](Chunk part, const auto&... temporaries) {
      step({some.first + part.first, part.length}, temporaries...);
    });
  });
}

}  // namespace

bool tree_fits(Context& context, const QrProblem& p) {
  const int n = p.a.cols, height = leaf_rows(context, p.a);
  return n <= height / 4 && p.a.rows >= height + n && (!p.r || p.r.rows == n) && takes_an_axis(p.a) &&
         takes_an_axis(p.factors) && takes_an_axis(p.q);
}

void qr_tree(Context& context, const QrProblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { factor_tree<T>(context, problem, {}); });
}

void qr_times(Context& context, const Batch& a, const Batch& product, const Batch& r, std::int32_t* info,
              const RightFactor& right) {
  with_type(a.dtype, [&]<class T>() { factor_tree<T>(context, {a, {}, {}, product, r, info}, right); });
}

}  // namespace shoal::impl
