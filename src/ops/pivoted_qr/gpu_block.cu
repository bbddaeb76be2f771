// Pivoted QR with a block for each matrix, which stays in global memory. A warp takes a column at a time.
#include "math/householder.hpp"
#include "math/sort.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/pivoted_qr/gpu_pivot.hpp"
#include "ops/pivoted_qr/methods.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 512, kWarps = kThreads / gpu::kWarp;

// `lists` has each column's power of two, and then the length of each remainder.
template <class T>
__global__ void __launch_bounds__(kThreads)
    pivoted_block_kernel(const SHOAL_GRID_CONSTANT PivotedQr p, const SHOAL_GRID_CONSTANT Batch lists) {
  using R = Real<T>;
  const Index matrix = gpu::block_index();
  const int m = p.a.rows, n = p.a.cols, own = gpu::thread_index();
  const Rows<T> a = {p.factors.pointer<T>(matrix), m};
  const Matrix<std::int32_t> permutation = p.permutation.matrix<std::int32_t>(matrix);
  R *powers = lists.pointer<R>(matrix), *lengths = powers + n;
  auto* candidates = gpu::shared_memory<Candidate<R>>();
  const WarpCrew warp(gpu::kWarp);
  const auto for_columns = [&](int first, auto f) {
    for (int j = first + gpu::warp_index(); j < n; j += kWarps) f(j, a[j]);
  };
  const auto measure = [&](int j, R squares, R power) {
    if (warp.rank() == 0) lengths[j] = larger(sqrt(squares) * power, R(0));
  };

  bool finite = true;
  for_columns(0, [&](int j, T* x) {
    Extent<R> extent;
    warp.for_each(0, m, [&](int i) { extent.add(x[i]); });
    const R largest = warp.largest(extent.value()), power = column_power(largest), inverse = reciprocal(power);
    finite &= is_finite(largest);
    measure(j, crew_sum(warp, 0, m, [&](int i) { return abs_squared(x[i] = x[i] * inverse); }), power);
    if (warp.rank() == 0) powers[j] = power, permutation(j, 0) = j;
  });
  finite = !gpu::block_any(!finite);

  for (int k = 0; finite && k < p.steps(); ++k) {
    Candidate<R> best = {-1, 0};
    for (int j = k + own; j < n; j += kThreads) best.consider({lengths[j], j});
    const int pivot = best.among_lanes().among_warps(candidates).position;
    T* v = a[k];
    for (int i = own; i < m; i += kThreads) swap_where(true, v[i], a[pivot][i]);
    if (own == 0)
      swap_where(true, powers[k], powers[pivot]), swap_where(true, permutation(k, 0), permutation(pivot, 0));
    gpu::sync_block();
    // Each warp finds the same reflector, and uses its vector as it stands.
    const ColumnReflector<T> reflector(v[k], crew_sum(warp, k + 1, m, [&](int i) { return abs_squared(v[i]); }));
    for_columns(k + 1, [&](int j, T* x) {
      const T top = x[k], below = crew_sum(warp, k + 1, m, [&](int i) { return conj(v[i]) * x[i]; });
      const T factor = -conj(reflector.tau) * mul_add(conj(reflector.head), top, below);
      const R squares =
          crew_sum(warp, k + 1, m, [&](int i) { return abs_squared(x[i] = mul_add(factor, v[i], x[i])); });
      measure(j, squares, powers[j]);
      if (warp.rank() == 0) x[k] = mul_add(factor, reflector.head, top);
    });
    gpu::sync_block();
    for (int i = k + 1 + own; i < m; i += kThreads) v[i] = v[i] * reflector.normalizer();
    if (own == 0) v[k] = reflector.beta, p.tau.pointer<T>(matrix)[k] = reflector.lapack_tau();
  }

  gpu::sync_block();
  Extent<R> result;
  for_columns(0, [&](int j, T* x) {
    warp.for_each(0, smaller(j + 1, m), [&](int i) { result.add(x[i] = x[i] * powers[j]); });
  });
  const auto info = std::int32_t(qr_info<R>(finite, !gpu::block_any(!is_finite(result.value()))));
  if (own == 0) p.info[matrix] = info;
  for (int j = own; info != 0 && j < n; j += kThreads) permutation(j, 0) = j;
}

void factor_in_blocks(Context& context, const PivotedQr& p) {
  const Temporary lists(context, p.a.count, {real_dtype(p.a.dtype), 2, p.a.cols});
  with_type(p.a.dtype, [&]<class T>() {
    gpu::launch(context, pivoted_block_kernel<T>, {p.a.count, kThreads, kWarps * sizeof(Candidate<Real<T>>)}, p, lists);
  });
}

}  // namespace

void pivoted_block(Context& context, const PivotedQr& p) { through_factors(context, p, factor_in_blocks); }

}  // namespace shoal::impl
