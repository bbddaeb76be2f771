// The buckets of the kernel with many rows in each thread.
#include "ops/eigh/rows_kernel.hpp"

namespace shoal::impl {
namespace {

// The threads for a matrix: the fastest number on an H200, which is mostly the fewest whose registers hold it.
template <class T>
constexpr int threads_for(int order) {
  if (sizeof(T) == 4) return order <= 8 ? 1 : (order <= 12 ? 2 : 4);
  if (!kIsComplex<T>) return order <= 8 ? 1 : (order <= 12 ? 2 : (order <= 16 ? 4 : 8));
  if (order <= 12) return order <= 6 && sizeof(T) == 8 ? 1 : (order <= 8 ? 2 : 4);
  return order <= 16 || sizeof(T) == 8 ? 8 : 16;
}

template <class T, int N, int... Larger>
void launch_bucket(Context& context, const Eigenproblem& p, bool only_deferred) {
  if constexpr (sizeof...(Larger) > 0) {
    if (p.a.rows > N) return launch_bucket<T, Larger...>(context, p, only_deferred);
  }
  launch_rows<RowsLayout<T, N, threads_for<T>(N)>>(context, p, only_deferred);
}

}  // namespace

template <class T>
void eigh_gpu_rows(Context& context, const Eigenproblem& p, bool only_deferred) {
  if constexpr (kIsComplex<T>) {
    launch_bucket<T, 6, 8, 12, 16, kLargestGradedEighOrder>(context, p, only_deferred);
  } else if constexpr (sizeof(T) == 8) {
    launch_bucket<T, 6, 8, 12, 16, 20, kLargestGradedEighOrder>(context, p, only_deferred);
  } else {
    launch_bucket<T, 8, 12, 16, 20, kLargestGradedEighOrder>(context, p, only_deferred);
  }
}

SHOAL_FOR_EACH_TYPE(eigh_gpu_rows, void, Context&, const Eigenproblem&, bool);

}  // namespace shoal::impl
