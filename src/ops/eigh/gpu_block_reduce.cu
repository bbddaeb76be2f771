// The reduction to tridiagonal form with a block for each matrix, and as much of the triangle in shared memory as fits.
#include "gpu/launch.hpp"
#include "ops/eigh/block_householder.hpp"
#include "ops/eigh/block_stages.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 512;
constexpr Index kSumsBytes = 2 * sizeof(double) * kThreads / gpu::kWarp;

// Shared memory holds the sums, then the work space unless it would fill half, then the near rows.
struct Plan {
  int near_rows;
  Index work_bytes, near, shared_bytes;

  SHOAL_INLINE bool work_on_chip() const { return near != kSumsBytes; }
};

template <class T>
Plan plan_reduction(const Context& context, Index n) {
  const auto limit = Index(context.device->shared_bytes);
  constexpr int kTile = SplitTriangle<T>::kTile;
  const auto triangle = [](Index rows) { return SplitTriangle<T>::elements(round_up(rows, kTile)) * Index{sizeof(T)}; };
  Plan plan = {};
  plan.work_bytes = round_up(BlockHouseholder<T>::work_bytes(n, kThreads / gpu::kWarp), 16);
  plan.near = kSumsBytes + (plan.work_bytes <= limit / 2 ? plan.work_bytes : 0);
  while (plan.near_rows < n && plan.near + triangle(plan.near_rows + 1) <= limit) plan.near_rows += kTile;
  plan.shared_bytes = plan.near + triangle(plan.near_rows);
  return plan;
}

template <class T, bool kWorkOnChip>
__global__ void __launch_bounds__(kThreads)
    reduce_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r,
                  const SHOAL_GRID_CONSTANT Plan plan, Orders orders) {
  using R = Real<T>;
  const Index m = gpu::block_index();
  const int n = smaller(p.order(m), orders.top);
  if (n <= orders.bottom) return;
  std::byte* shared = gpu::shared_memory<std::byte>();
  R* sums = gpu::shared_memory<R>();
  const SplitTriangle<T> a = {reinterpret_cast<T*>(shared + plan.near), plan.near_rows, {r.reflectors[m], r.pitch}};

  // Loads the near rows, and fills the tiles on the diagonal.
  constexpr int kTile = SplitTriangle<T>::kTile;
  for (int row = gpu::warp_index(); row < round_up(n, kTile); row += kThreads / gpu::kWarp) {
    const int first = row < plan.near_rows || row >= n ? 0 : row + 1;
    SHOAL_UNROLL_BY(4)
    for (int col = first + gpu::lane_index(); col < round_up(row + 1, kTile); col += gpu::kWarp)
      a[row][col] = larger(row, col) >= n ? T(0) : (col > row ? conj(a.far[col][row]) : a.far[row][col]);
  }
  BlockHouseholder<T> householder(a, n, kWorkOnChip ? shared + kSumsBytes : r.work[m], sums);
  householder.reduce(r.d[m], r.e[m], r.tau[m], orders.bottom);
}

}  // namespace

template <class T>
Needs needs_of_a_block(const Context& context, Orders orders) {
  const Plan plan = plan_reduction<T>(context, orders.top);
  return {plan.work_on_chip() ? 0 : plan.work_bytes, 0};
}

// `top` is the order of the problem, or a multiple of the tile.
template <class T>
void reduce_in_a_block(Context& context, const Eigenproblem& p, const Reductions<T>& r, Orders orders) {
  if (orders.top == orders.bottom) return;
  const Plan plan = plan_reduction<T>(context, orders.top);
  gpu::launch(context, plan.work_on_chip() ? reduce_kernel<T, true> : reduce_kernel<T, false>,
              {p.a.count, kThreads, std::size_t(plan.shared_bytes)}, p, r, plan, orders);
}

#define SHOAL_INSTANTIATE(T)                                  \
  template Needs needs_of_a_block<T>(const Context&, Orders); \
  template void reduce_in_a_block(Context&, const Eigenproblem&, const Reductions<T>&, Orders)
SHOAL_INSTANTIATE(float);
SHOAL_INSTANTIATE(double);
SHOAL_INSTANTIATE(Complex<float>);
SHOAL_INSTANTIATE(Complex<double>);

}  // namespace shoal::impl
