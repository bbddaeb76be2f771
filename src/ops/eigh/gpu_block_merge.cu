// Divide and conquer at any order. Teams solve the leaves; then each level of the tree takes one kernel for its roots
// and one for its matrix products.
#include "gpu/launch.hpp"
#include "ops/eigh/block_stages.hpp"
#include "ops/eigh/team_divide_conquer.hpp"

namespace shoal::impl {
namespace {

constexpr int kLargestLeaf = 64, kMostThreads = 512;

// The rows first ... first + count - 1 of matrix m, in a level of the tree whose nodes have `width` rows.
template <class R>
struct Node {
  Index m;
  int n, first, count, middle;
  R coupling;  // between its halves

  SHOAL_DEVICE Node(const Eigenproblem& p, const Tridiagonals<R>& t, int width, Index number) {
    const int nodes = ceil_div(p.a.rows, width);
    m = unsigned(number) / nodes, n = p.order(m), first = int(unsigned(number) % nodes) * width;
    count = smaller(width, n - first), middle = first + width / 2, coupling = coupling_at(t.e[m], n, middle - 1);
  }
  SHOAL_DEVICE bool dropped() const { return abs(coupling) <= kLeastComponent<R>; }
};

template <class R>
using Leaf = TeamLayout<R, kLargestLeaf, 1>;

template <class R>
__global__ void __launch_bounds__(kLargestLeaf, Leaf<R>::kBlocks)
    leaf_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Tridiagonals<R> t, int width) {
  const Node<R> node(p, t, width, gpu::block_index());
  if (node.count <= 0) return;
  auto& s = *gpu::shared_memory<typename Leaf<R>::Shared>();
  const int i = gpu::thread_index(), row = node.first + i;
  R* d = t.d[node.m];
  if (i < node.count) {
    const R before = coupling_at(t.e[node.m], node.n, row - 1), after = coupling_at(t.e[node.m], node.n, row);
    s.d[i] = d[row] - (i == 0 ? abs(before) : 0) - (i == node.count - 1 ? abs(after) : 0), s.e[i] = after;
  }
  gpu::sync_block();
  R vector[kLargestLeaf];
  const R value = TeamDivideConquer<Leaf<R>>(s, node.count).solve(vector);
  if (i >= node.count) return;
  d[row] = value;
  R* to = Rows<R>{t.vectors[node.m], t.pitch}[row] + node.first;
  SHOAL_UNROLL
  for (int l = 0; l < kLargestLeaf; l += 4)
    if (l < node.count) gpu::Packet<R, 4>{vector[l], vector[l + 1], vector[l + 2], vector[l + 3]}.store(to + l);
}

// Leaves a node's roots, each child's pole and exact component, and in `numbers` the factors that normalize the
// vectors.
template <class R>
__global__ void __launch_bounds__(kMostThreads)
    roots_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Tridiagonals<R> t, int width) {
  using P = NudgedPole<R>;
  const Node<R> node(p, t, width, gpu::block_index());
  const int count = node.count, half = width / 2;
  if (count <= 0) return;
  R *d = t.d[node.m] + node.first, *numbers = t.numbers[node.m] + node.first;
  P *poles = t.poles[node.m] + node.first, *roots = t.roots[node.m] + node.first;
  P* children = t.children[node.m] + node.first;
  int* ranks = t.ranks[node.m] + node.first;
  const auto each = [&](auto f) {
    for (int i = gpu::thread_index(); i < count; i += gpu::block_size()) f(i);
    gpu::sync_block();
  };
  each([&](int i) {
    const R own = d[i];
    int rank = 0;
    SHOAL_UNROLL_BY(8)
    for (int k = 0; k < count; ++k) rank += int{k < i ? d[k] <= own : d[k] < own};
    ranks[i] = rank, numbers[rank] = own;
  });
  const R least_gap = kEps<R> / 16;
  bool crowded = false;
  for (int i = gpu::thread_index() + 1; i < count; i += gpu::block_size())
    crowded |= numbers[i] - numbers[i - 1] < least_gap;
  crowded = gpu::block_any(crowded);
  each([&](int i) {
    R nudge = 0;
    for (int k = 0; crowded && k < ranks[i]; ++k)
      nudge = larger(nudge + (least_gap - (numbers[k + 1] - numbers[k])), R(0));
    const R* z = Rows<R>{t.vectors[node.m], t.pitch}[node.first + i] + node.middle;
    const R component = node.dropped() ? R(1) : floored(i < half ? z[-1] : times_sign(z[0], node.coupling));
    poles[ranks[i]] = {d[i], nudge, abs(node.coupling) * component * component};
    children[i] = {d[i], nudge, component};
    for (int k = count; i == 0 && k % 4 != 0; ++k) poles[k] = roots[k] = P::nothing();
  });
  each([&](int i) {
    const P root = node.dropped() ? P{poles[i].value, poles[i].nudge, 0}
                                  : secular_root<1>(poles, count, i, 2 * abs(node.coupling), true);
    roots[i] = root, d[i] = node.dropped() ? root.value : root.value + (root.nudge + root.weight);
  });
  each([&](int i) {
    if (!node.dropped())
      children[i].weight = exact_component<1>(poles, roots, count, ranks[i], P(children[i]), children[i].weight);
  });
  each([&](int i) {
    const P root = roots[i];
    R squares = 0;
    SHOAL_UNROLL_BY(8)
    for (int k = 0; k < count; ++k) squares += abs_squared(merged_component(P(children[k]), root, node.dropped()));
    numbers[i] = inverse_root(squares);
  });
}

SHOAL_INLINE int tiles_along(int length) { return ceil_div(length, gpu::kProductSide); }

// The left factor of a merge, made as it is needed. A thread has the row of one root.
template <class R>
struct MergedVectors {
  gpu::Slab<R> slab;
  NudgedPole<R> root;
  const NudgedPole<R>* children;
  bool dropped;

  SHOAL_DEVICE void fetch(int left) {
    SHOAL_UNROLL
    for (int r = 0; r < slab.kCount; ++r) {
      const int k = slab.first_step(false) + slab.further_step(false, r);
      slab.values[r] = k < left ? merged_component(NudgedPole<R>(children[k]), root, dropped) : R(0);
    }
    children += slab.kDepth;
  }
  SHOAL_DEVICE void publish(R* to) const { slab.publish(to, false, false); }
};

// spare = U vectors. Each half of a node's columns comes from one child.
template <class R>
__global__ void __launch_bounds__(gpu::kProductThreads, gpu::BlockProduct<R>::kResidentBlocks)
    combine_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Tridiagonals<R> t, int width) {
  const int half = width / 2, across = tiles_along(half), tiles = 2 * across * tiles_along(width);
  const int tile = int(gpu::block_index()) % tiles;
  const Node<R> node(p, t, width, int(gpu::block_index()) / tiles);
  const int child = node.first + tile / across % 2 * half, length = smaller(half, node.n - child);
  const int top = node.first + tile / (2 * across) * gpu::kProductSide, side = tile % across * gpu::kProductSide;
  const int rows = node.first + node.count - top, cols = length - side;
  if (rows <= 0 || cols <= 0) return;
  gpu::BlockProduct<R> product(rows, cols);
  const NudgedPole<R> root = t.roots[node.m][top + smaller(gpu::Slab<R>::first_place(false), rows - 1)];
  product.add(MergedVectors<R>{{}, root, t.children[node.m] + child, node.dropped()},
              product.right(corner_at(t.vectors[node.m], t.pitch, child, child + side), true), length);
  const R* factors = t.numbers[node.m] + top;
  const Matrix<R> to = corner_at(t.spare[node.m], t.pitch, top, child + side);
  product.for_entries(to, [&](int j, R& /*entry*/, R& sum) { sum *= factors[j]; });
  product.for_entries(to, [&](int /*j*/, R& entry, R& sum) { entry = sum; });
}

}  // namespace

template <class R>
void divide_and_conquer(Context& context, const Eigenproblem& p, Tridiagonals<R>& t) {
  const int n = p.a.rows;
  int leaves = 1;
  while (ceil_div(n, leaves) > kLargestLeaf) leaves *= 2;
  int width = round_up(ceil_div(n, leaves), 4);
  const auto nodes = [&] { return p.a.count * ceil_div(n, width); };
  gpu::launch(context, leaf_kernel<R>, {nodes(), kLargestLeaf, sizeof(typename Leaf<R>::Shared)}, p, t, width);
  while (width < n) {
    width *= 2;
    const int threads = smaller(round_up(smaller(width, n), gpu::kWarp), kMostThreads);
    gpu::launch(context, roots_kernel<R>, {nodes(), threads}, p, t, width);
    const Index tiles = nodes() * 2 * tiles_along(width / 2) * tiles_along(width);
    gpu::launch(context, combine_kernel<R>, {tiles, gpu::kProductThreads, gpu::BlockProduct<R>::kSharedBytes}, p, t,
                width);
    std::swap(t.vectors, t.spare);
  }
}

template void divide_and_conquer<float>(Context&, const Eigenproblem&, Tridiagonals<float>&);
template void divide_and_conquer<double>(Context&, const Eigenproblem&, Tridiagonals<double>&);

}  // namespace shoal::impl
