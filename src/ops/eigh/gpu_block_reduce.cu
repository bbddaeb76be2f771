// The reduction to tridiagonal form with a block for each matrix, and as much of the triangle in shared memory as fits,
// until the registers can take over.
#include "gpu/launch.hpp"
#include "ops/eigh/block_householder.hpp"
#include "ops/eigh/block_io.hpp"
#include "ops/eigh/block_stages.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 512;
constexpr Index kSumsBytes = 2 * sizeof(double) * kThreads / gpu::kWarp;

// Shared memory holds the sums, then the work space unless it would fill half, then the near rows.
struct Plan {
  int near_rows, rest;
  Index work_bytes, near, shared_bytes;

  SHOAL_INLINE bool work_on_chip() const { return near != kSumsBytes; }
};

template <class T>
Plan plan_reduction(const Context& context, Index n) {
  const auto limit = Index(context.device->shared_bytes);
  constexpr int kTile = SplitTriangle<T>::kTile;
  const auto triangle = [](Index rows) { return SplitTriangle<T>::elements(round_up(rows, kTile)) * Index{sizeof(T)}; };
  Plan plan = {};
  plan.rest = order_in_registers(context, kDtype<T>);

  plan.work_bytes = round_up(BlockHouseholder<T>::work_bytes(n, kThreads / gpu::kWarp), 16);
  plan.near = kSumsBytes + (plan.work_bytes <= limit / 2 ? plan.work_bytes : 0);
  while (plan.near_rows < n && plan.near + triangle(plan.near_rows + 1) <= limit) plan.near_rows += kTile;
  plan.shared_bytes = plan.near + triangle(plan.near_rows);
  return plan;
}

// Calls f(row, col, element) over the lower triangle of matrix m, scaled and sorted.
template <class T, class F>
SHOAL_DEVICE void for_prepared_triangle(const Eigenproblem& p, const Reductions<T>& r, Index m, int n, F f) {
  const Scaling<Real<T>> scaling = *r.scaling[m];
  const int* ranks = *r.sorted[m] ? r.ranks[m] : nullptr;
  for_lower_triangle(p.a.matrix<T>(m), n, [&](int row, int col, T x) {
    if (ranks != nullptr) row = ranks[row], col = ranks[col];
    f(larger(row, col), smaller(row, col), scaling.apply(row < col ? conj(x) : x));
  });
}

template <class T, bool kWorkOnChip>
__global__ void __launch_bounds__(kThreads)
    reduce_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r,
                  const SHOAL_GRID_CONSTANT Plan plan) {
  using R = Real<T>;
  const Index m = gpu::block_index();
  const int n = p.order(m);
  if (n == 0) return;
  std::byte* shared = gpu::shared_memory<std::byte>();
  R* sums = gpu::shared_memory<R>();
  const SplitTriangle<T> a = {reinterpret_cast<T*>(shared + plan.near), plan.near_rows, {r.reflectors[m], r.pitch}};

  constexpr int kTile = SplitTriangle<T>::kTile;
  const int last_tile = (n - 1) & -kTile;
  for (int k = gpu::thread_index(); k < kTile * (last_tile + kTile); k += gpu::block_size())
    a[last_tile + k % kTile][k / kTile] = T(0);
  gpu::sync_block();
  for_prepared_triangle(p, r, m, n, [&](int row, int col, T x) {
    a[row][col] = x;
    if ((row ^ col) < kTile) a[col][row] = conj(x);
  });
  BlockHouseholder<T> householder(a, n, kWorkOnChip ? shared + kSumsBytes : r.work[m], sums);
  householder.reduce(r.d[m], r.e[m], r.tau[m], smaller(n, plan.rest));
}

// For orders that the registers hold from the start.
template <class T>
__global__ void __launch_bounds__(kThreads)
    scaling_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r) {
  const Index m = gpu::block_index();
  const int n = p.order(m);
  if (n == 0) return;
  const Rows<T> a = {r.reflectors[m], r.pitch};
  for_prepared_triangle(p, r, m, n, [&](int row, int col, T x) { a[row][col] = x; });
}

}  // namespace

Index reduction_work_bytes(const Context& context, const Batch& a) {
  const Plan plan = with_type(a.dtype, [&]<class T>() { return plan_reduction<T>(context, a.rows); });
  return plan.work_on_chip() ? 0 : plan.work_bytes;
}

template <class T>
void reduce_to_tridiagonal(Context& context, const Eigenproblem& p, const Reductions<T>& r) {
  const Plan plan = plan_reduction<T>(context, p.a.rows);
  if (p.a.rows <= plan.rest)
    gpu::launch(context, scaling_kernel<T>, {p.a.count, kThreads}, p, r);
  else
    gpu::launch(context, plan.work_on_chip() ? reduce_kernel<T, true> : reduce_kernel<T, false>,
                {p.a.count, kThreads, std::size_t(plan.shared_bytes)}, p, r, plan);
  if (plan.rest > 0) reduce_in_registers(context, p, r);
}

template void reduce_to_tridiagonal(Context&, const Eigenproblem&, const Reductions<float>&);
template void reduce_to_tridiagonal(Context&, const Eigenproblem&, const Reductions<double>&);
template void reduce_to_tridiagonal(Context&, const Eigenproblem&, const Reductions<Complex<float>>&);
template void reduce_to_tridiagonal(Context&, const Eigenproblem&, const Reductions<Complex<double>>&);

}  // namespace shoal::impl
