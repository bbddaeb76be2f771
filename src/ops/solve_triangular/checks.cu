// The checks of a triangular system, for the cases in which no kernel makes them on its way.
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/solve_triangular/methods.hpp"

namespace shoal::impl {
namespace {

template <class T>
struct FlagFirstZero {
  Batch diagonal;
  std::int32_t* info;
  SHOAL_INLINE void operator()(Index m) const {
    const Matrix<T> d = diagonal.matrix<T>(m);
    int first = 0;
    SHOAL_UNROLL_BY(16)
    for (int i = diagonal.rows; i > 0; --i) first = largest_part(d(i - 1, 0)) == 0 ? i : first;
    if (info[m] == 0) info[m] = first;
  }
};

}  // namespace

void check_triangular_system(Context& context, const TriangularSystem& s) {
  if (s.info == nullptr) return;
  clear_info(context, s.info, s.a.count);
  if (s.a.rows == 0) return;
  const int skip = s.unit_diagonal ? 1 : 0, order = s.a.rows - skip;
  const Batch read = s.upper ? s.a.block(0, skip, order, order) : s.a.block(skip, 0, order, order);
  flag_non_finite(context, read, s.triangle(), s.info, SHOAL_INFO_NOT_FINITE);
  if (!s.unit_diagonal) {
    with_type(s.a.dtype,
              [&]<class T>() { for_each_matrix(context, s.a.count, FlagFirstZero<T>{s.a.diagonal(), s.info}); });
  }
  flag_non_finite(context, s.b, Part::all, s.info, SHOAL_INFO_NOT_FINITE);
}

}  // namespace shoal::impl
