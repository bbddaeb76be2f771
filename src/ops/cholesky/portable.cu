#include "ops/cholesky/ways.hpp"
#include "ops/common/for_each.hpp"

namespace shoal::impl {
namespace {

template <class T>
struct CompleteHermitian {
  Batch from, to;
  const std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [x = from.matrix<T>(m), y = to.matrix<T>(m), failed = info[m] != 0](int row, int col) {
      y.set(row, col, failed ? filled<T>(kNaN<T>) : x.hermitian(row, col));
    };
  }
};

}  // namespace

void complete_hermitian(Context& context, const Batch& from, const Batch& to, const std::int32_t* info) {
  with_type(to.dtype, [&]<class T>() { for_each_element(context, to, CompleteHermitian<T>{from, to, info}); });
}

}  // namespace shoal::impl
