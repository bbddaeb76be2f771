// eigh at any order with a block for each matrix: Householder reduction with as much of the triangle on chip as fits,
// then divide and conquer and the transformation back, or bisection for eigenvalues alone.
#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "ops/eigh/bisection.hpp"
#include "ops/eigh/block_divide_conquer.hpp"
#include "ops/eigh/block_householder.hpp"
#include "ops/eigh/block_io.hpp"
#include "ops/eigh/ways.hpp"

namespace shoal::impl {
namespace {

constexpr int kMostThreads = 512;

// Byte offsets. The lists (d, e, tau and a stage's work space) are in shared memory unless they would fill half of it.
struct BlockPlan {
  int threads, near_rows;
  bool lists_on_chip;
  Index buffers, lists, near, shared_bytes;  // in shared memory
  Index vectors, far_lists, scratch_bytes;   // in a block's scratch, which starts with the triangle
};

template <class T>
BlockPlan plan_block(Index n, bool vectors, Index shared_limit) {
  using R = Real<T>;
  BlockPlan plan = {};
  constexpr int kTile = SplitTriangle<T>::kTile;
  const auto triangle = [](Index rows) { return SplitTriangle<T>::elements(round_up(rows, kTile)) * Index{sizeof(T)}; };
  // Two blocks hide each other's barriers, where both fit.
  const bool paired = 3 * triangle(n) <= shared_limit;
  plan.threads = n <= 48 ? 128 : (paired ? 256 : kMostThreads);
  const int warps = plan.threads / gpu::kWarp;
  const Index work = larger(BlockHouseholder<T>::work_bytes(n, warps), BlockDivideConquer<R>::work_bytes(n));
  const Index lists = round_up(round_up(n, 4) * Index(2 * sizeof(R) + sizeof(T)) + work, 16);
  plan.buffers = Index(2 * sizeof(R)) * warps;
  plan.lists = plan.buffers + warps * BlockDivideConquer<R>::kWarpBytes;
  plan.lists_on_chip = plan.lists + lists <= shared_limit / 2;
  plan.near = plan.lists + (plan.lists_on_chip ? lists : 0);

  while (plan.near_rows < n && plan.near + triangle(plan.near_rows + 1) <= shared_limit) plan.near_rows += kTile;
  plan.shared_bytes = plan.near + triangle(plan.near_rows);
  // Two real matrices take turns in the merges; complex vectors need their own place.
  plan.vectors = plan.near_rows < n ? triangle(n) : 0;
  plan.far_lists = plan.vectors + (vectors ? round_up(n * n * Index{sizeof(R)} * (kIsComplex<T> ? 4 : 2), 16) : 0);
  plan.scratch_bytes = plan.far_lists + (plan.lists_on_chip ? 0 : lists);
  return plan;
}

template <class R>
SHOAL_DEVICE void bisect_all(R* d, const R* e, int n, SturmRow<R>* rows, R* sums) {
  R largest = 0;
  for (int i = gpu::thread_index(); i < n; i += gpu::block_size())
    largest = larger(largest, abs(d[i]) + abs(coupling_at(e, n, i - 1)) + abs(coupling_at(e, n, i)));
  const R bound = spectral_bound(gpu::reduce_block(largest, sums, gpu::Larger{}));
  for (int i = gpu::thread_index(); i < round_up(n, 4); i += gpu::block_size())
    rows[i] = i < n ? sturm_row(d[i], coupling_at(e, n, i - 1), bound) : sturm_padding<R>();
  gpu::sync_block();
  for (int i = gpu::thread_index(); i < n; i += gpu::block_size()) d[i] = bisect(rows, n, i) * bound;
}

template <class T>
SHOAL_DEVICE void solve_matrix(const Eigenproblem& p, const BlockPlan& plan, Index m, int n, std::byte* scratch) {
  using R = Real<T>;
  std::byte* shared = gpu::shared_memory<std::byte>();
  R *sums = gpu::shared_memory<R>(), *more_sums = sums + gpu::block_size() / gpu::kWarp;
  R *d = reinterpret_cast<R*>(plan.lists_on_chip ? shared + plan.lists : scratch + plan.far_lists),
    *e = d + round_up(n, 4);
  T *tau = reinterpret_cast<T*>(e + round_up(n, 4)), *work = tau + round_up(n, 4);
  const SplitTriangle<T> a = {reinterpret_cast<T*>(shared + plan.near), reinterpret_cast<T*>(scratch), plan.near_rows};

  const Matrix<T> input = p.a.matrix<T>(m);
  const Scaling<R> scaling = block_scaling(input, n, sums);
  constexpr int kTile = SplitTriangle<T>::kTile;
  const int last_tile = (n - 1) & -kTile;
  for (int k = gpu::thread_index(); k < kTile * (last_tile + kTile); k += gpu::block_size()) a[last_tile][k] = T(0);
  gpu::sync_block();
  for_lower_triangle(input, n, [&](int row, int col, T x) {
    a[row][col] = x = scaling.apply(x);
    if ((row ^ col) < kTile) a[col][row] = conj(x);
  });
  BlockHouseholder<T> householder(a, n, work, sums);
  householder.reduce(d, e, tau);
  Rows<T> z = {};
  if (p.v) {
    const Rows<R> first = {reinterpret_cast<R*>(scratch + plan.vectors), n}, second = {first[n], n};
    const Rows<R> solved =
        BlockDivideConquer<R>(d, e, n, work, reinterpret_cast<R*>(shared + plan.buffers)).solve(first, second);
    z = {reinterpret_cast<T*>(kIsComplex<T> ? second[n] : solved.data), n};
    householder.transform_back(tau, solved, z);
  } else {
    bisect_all(d, e, n, reinterpret_cast<SturmRow<R>*>(work), more_sums);
  }
  gpu::sync_block();
  block_finish(p, m, n, d, z, scaling, true, bool(p.v));
}

template <class T>
__global__ void __launch_bounds__(kMostThreads)
    eigh_block_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT BlockPlan plan,
                      std::byte* scratch) {
  for (Index m = gpu::block_index(); m < p.a.count; m += gpu::grid_size()) {
    if (const int n = p.order(m); n > 0)
      solve_matrix<T>(p, plan, m, n, scratch + gpu::block_index() * plan.scratch_bytes);
    gpu::sync_block();
  }
}

}  // namespace

template <class T>
void eigh_gpu_block(Context& context, const Eigenproblem& p) {
  const BlockPlan plan = plan_block<T>(p.a.rows, bool(p.v), Index(context.device->shared_bytes));
  const Index resident = Index{context.device->multiprocessors} * (kMostThreads / plan.threads);
  const Index blocks = items_that_fit(context, smaller(p.a.count, resident), plan.scratch_bytes);
  const Scratch scratch(context, blocks * plan.scratch_bytes);
  gpu::launch(context, eigh_block_kernel<T>, {blocks, plan.threads, std::size_t(plan.shared_bytes)}, p, plan,
              scratch.get());
}

SHOAL_FOR_EACH_TYPE(eigh_gpu_block, void, Context&, const Eigenproblem&);

}  // namespace shoal::impl
