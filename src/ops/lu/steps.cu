#include "ops/common/elementwise.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/pivots.hpp"
#include "ops/lu/crew_elimination.hpp"
#include "ops/lu/steps.hpp"

namespace shoal::impl {
namespace {

struct TracePivots {
  Batch pivots, order;
  // Each row walks back through the exchanges, so that none waits for another.
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, from = pivots.matrix<std::int32_t>(m), to = order.matrix<std::int32_t>(m)](int i, int /*col*/) {
      int row = i;
      bool valid = true;
      for (int k = pivots.rows; k > 0; --k) {
        const std::int32_t other = from(k - 1, 0);
        valid &= IndexRange{1, order.rows}.contains(other);
        if (valid) row = row == k - 1 ? other - 1 : (row == other - 1 ? k - 1 : row);
      }
      to(i, 0) = valid ? row : -1;
    };
  }
};

struct FlagBadPivots {
  Batch order;
  std::int32_t* info;
  SHOAL_INLINE void operator()(Index m) const {
    if (*order.pointer<std::int32_t>(m) < 0) info[m] = SHOAL_INFO_BAD_INDEX;
  }
};

struct AcceptSingular {
  std::int32_t* info;
  SHOAL_INLINE void operator()(Index m) const { info[m] = smaller(info[m], 0); }
};

template <class T>
struct SpoilFactors {
  Elimination p;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m, failed = p.fails(p.info[m])](int row, int /*col*/) {
      if (failed && row < p.steps()) p.pivots.matrix<std::int32_t>(m)(row, 0) = row + 1;
      for (int col = 0; failed && col < p.lu.cols; ++col) p.lu.matrix<T>(m)(row, col) = filled<T>(kNaN<T>);
    };
  }
};

template <class T>
struct ShrinkHuge {
  Batch a, lu, pivots;
  std::int32_t* marks;
  SHOAL_INLINE void operator()(const auto& crew, Index m, bool /*due*/) const {
    const Matrix<T> given = a.matrix<T>(m), x = lu.matrix<T>(m);
    bool huge = false;
    crew.for_each(0, marks[m] < 0 ? 0 : a.rows, [&](int k) { huge |= !is_below(x(k, k), kHuge<T>); });
    if (!crew.in_crew(huge)) return;
    for_entries(crew, a.rows, a.cols, [&](int i, int j) { x(i, j) = given.get(i, j) * Real<T>(kShrink<T>); });
    for (int k = 0; k < a.rows; ++k) {
      const int other = eliminate_column(crew, x, a.rows, k);
      if (crew.rank() == 0) pivots.matrix<std::int32_t>(m)(k, 0) = other + 1;
    }
    if (crew.rank() == 0) marks[m] = kAgain;
  }
};

}  // namespace

void trace_pivots(Context& context, const Batch& pivots, const Batch& order) {
  for_each_element(context, order, TracePivots{pivots, order});
}

void flag_bad_pivots(Context& context, const Batch& order, std::int32_t* info) {
  for_each_matrix(context, order.count, FlagBadPivots{order, info});
}

void accept_singular(Context& context, std::int32_t* info, Index count) {
  for_each_matrix(context, count, AcceptSingular{info});
}

void spoil_factors(Context& context, const Elimination& p) {
  with_type(p.lu.dtype,
            [&]<class T>() { for_each_element(context, p.lu.block(0, 0, p.lu.rows, 1), SpoilFactors<T>{p}); });
}

void split_factors(Context& context, const Batch& lu, const Batch& l, const Batch& u) {
  copy(context, lu, l, Part::lower, true);
  fill(context, l.diagonal(), 1, 1);
  copy(context, lu, u, Part::upper, true);
}

void shrink_huge(Context& context, const Batch& a, const Batch& lu, const Batch& pivots, std::int32_t* info) {
  with_type(a.dtype, [&]<class T>() { for_crews(context, {a.count, nullptr}, ShrinkHuge<T>{a, lu, pivots, info}); });
}

}  // namespace shoal::impl
