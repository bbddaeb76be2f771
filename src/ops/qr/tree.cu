// QR of tall matrices as a tree (Demmel, Grigori, Hoemmen and Langou, "Communication-optimal parallel and sequential QR
// and LU factorizations", 2012). The rows are cut into leaves, which are factored as one batch:
//
//   A = diag(I, Q_1, ..., Q_p) S,  where the stack S has the top rows of A and then R_1, ..., R_p.
//
// At least n top rows stay as they are. Each step of Householder's method then meets the same diagonal entry in S as in
// A, and the same norm below it. So S has the R and tau of A, with their signs, and the factor on its left turns its Q
// or its reflectors into those of A.
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/qr/qr.hpp"
#include "ops/qr/tall.hpp"
#include "ops/qr/tuning.hpp"

namespace shoal::impl {
namespace {

// The R of a leaf may overflow although that of A does not. All leaves of such a matrix are factored again, divided by
// this excess, which is well above the root of a leaf's rows.
constexpr int kLeafExcess = 1024;

// Sets the excess of a matrix from the info of its leaves, and marks those for factoring again.
template <class R>
struct FindExcess {
  Batch codes, excess;
  SHOAL_INLINE void operator()(const auto& crew, Index m, bool /*due*/) const {
    std::int32_t* code = codes.pointer<std::int32_t>(m);
    bool overflow = false;
    SHOAL_UNROLL_BY(8)
    for (int leaf = crew.rank(); leaf < codes.rows; leaf += crew.size()) overflow |= code[leaf] == SHOAL_INFO_OVERFLOW;
    overflow = crew.in_crew(overflow);
    if (crew.rank() == 0) *excess.pointer<R>(m) = overflow ? kLeafExcess : 1;
    crew.for_each(0, overflow ? codes.rows : 0, [&](int leaf) {
      if (code[leaf] != SHOAL_INFO_NOT_FINITE) code[leaf] = kAgain;
    });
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

// Multiplies R by the excess. If that overflows, the matrix fails, and NaN replaces the stack and `tau` or else `r`.
template <class T>
struct RestoreTriangle {
  Batch r, excess, stack, tau;
  std::int32_t* info;
  SHOAL_INLINE void operator()(const auto& crew, Index m, bool /*due*/) const {
    const Real<T> factor = *excess.pointer<Real<T>>(m);
    if (factor == 1 || info[m] != 0) return;
    const Matrix<T> x = r.matrix<T>(m);
    bool finite = true;
    for_entries(crew, r.rows, r.cols, [&](int i, int j) { finite &= i > j || is_finite(x(i, j) = x(i, j) * factor); });
    if (!crew.in_crew(!finite)) return;
    if (crew.rank() == 0) info[m] = SHOAL_INFO_OVERFLOW;
    for (const Batch* lost : {&stack, tau ? &tau : &r})
      fill_with_nan(lost->matrix<T>(m), lost->rows, lost->cols, Part::all, crew.rank(), crew.size());
  }
};

// On a GPU the leaves are as long as a block takes, and leave few rows on top.
int height_of_leaves(Context& context, const Batch& a) {
  const int usual = leaf_rows(context, a), rows = a.rows - a.cols;
  if (!context.on_gpu()) return usual;
  const Batch square = a.block(0, 0, a.cols, a.cols);
  const int most = tall_fits(context, {.a = square, .r = square}) ? most_tall_rows(a) : usual;
  return rows / larger(ceil_div(rows, most), 2);
}

// `right` is as for qr_times, or empty.
template <class T>
void factor_tree(Context& context, const QrProblem& problem, const RightFactor& right) {
  using R = Real<T>;
  const int m = problem.a.rows, n = problem.a.cols, height = height_of_leaves(context, problem.a);
  const int leaves = (m - n) / height, top = m - leaves * height;
  const auto above = [&](const Batch& x) { return x.block(0, 0, top, x.cols); };
  const auto below = [&](const Batch& x, int rows) { return cut_rows(x.block(top, 0, rows, x.cols), leaves, rows); };

  const auto step = [&](Chunk part, const Batch& bases, const Batch& stack, const Batch& taus, const Batch& codes,
                        const Batch& excess, const Batch& product) {
    const Batch a = part(problem.a), tall = part(problem.factors ? problem.factors : problem.q);
    const Batch q = cut_rows(bases, leaves, height), of_leaf = repeated(excess, leaves), tau = part(problem.tau);
    std::int32_t* info = part(problem.info);

    qr(context, below(a, height), tall ? q : Batch{}, below(stack, n), codes.elements());
    for_crews(context, {part.length, nullptr}, FindExcess<R>{codes, excess});
    factor_again(context, below(a, height), q, cut_rows(taus, leaves, n), below(stack, n), of_leaf, codes.elements());
    for_each_element(context, above(stack), CopyTop<T>{a, stack, excess});

    // A leaf that is not finite has left NaN in the stack.
    const Batch r = tau ? stack.block(0, 0, n, n) : part(problem.r);
    tau ? geqrf(context, stack, stack, tau, info) : qr(context, stack, tall ? stack : Batch{}, r, info);
    for_crews(context, {part.length, nullptr}, RestoreTriangle<T>{r, excess, stack, tau, info});
    if (!tall) return;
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
