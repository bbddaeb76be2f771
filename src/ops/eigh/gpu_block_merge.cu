// Divide and conquer at any order. Teams solve the leaves; then each level of the tree takes a few kernels for its
// roots and vectors, in which any number of blocks share a node, and one for its matrix products.
#include "gpu/launch.hpp"
#include "ops/eigh/block_stages.hpp"
#include "ops/eigh/block_tuning.hpp"
#include "ops/eigh/team_divide_conquer.hpp"

namespace shoal::impl {
namespace {

constexpr int kLargestLeaf = 64, kThreads = 128;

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

// The steps of a merge, for row i of a node. S neighbouring threads share each sum over the node.
template <class R, int S>
class Merge {
  using P = NudgedPole<R>;
  static constexpr R kLeastGap = kEps<R> / 16;

 public:
  static constexpr int kRowsInBlock = kThreads / S;

  SHOAL_DEVICE Merge(const Eigenproblem& p, const Tridiagonals<R>& t, int width, Share share)
      : t_(t),
        node_(p, t, width, share.m),
        count_(node_.count),
        own_(share.part * kRowsInBlock + gpu::thread_index() / S),
        i_(smaller(own_, count_ - 1)),
        d_(list(t.d)),
        sorted_(list(t.numbers)),
        ranks_(list(t.ranks)),
        poles_(list(t.poles)),
        roots_(list(t.roots)),
        children_(list(t.children)) {}

  // The other threads of a warp that has any row repeat the last one.
  SHOAL_DEVICE bool warp_has_rows() const { return own_ - gpu::lane_index() / S < count_; }

  SHOAL_DEVICE void sort() const {
    const R own = d_[i_];
    int rank = 0;
    for_entries(d_, count_, [&](int k, R other) { rank += int{k < i_ ? other <= own : other < own}; });
    rank = gpu::reduce_lanes<S>(rank);
    if (writes()) ranks_[i_] = rank, sorted_[rank] = own;
  }

  // A pole moves up until it is at least kLeastGap a place beyond each one before it.
  SHOAL_DEVICE void place_pole() const {
    const int rank = ranks_[i_];
    const R own = d_[i_];
    R nudge = 0;
    for_entries(sorted_, rank, [&](int k, R other) { nudge = larger(nudge, R(rank - k) * kLeastGap - (own - other)); });
    nudge = gpu::reduce_lanes<S>(nudge, gpu::Larger{});
    if (!writes()) return;
    const R* z = Rows<R>{t_.vectors[node_.m], t_.pitch}[node_.first + i_] + node_.middle;
    const bool left = node_.first + i_ < node_.middle;
    const R component = node_.dropped() ? R(1) : floored(left ? z[-1] : times_sign(z[0], node_.coupling));
    poles_[rank] = {own, nudge, abs(node_.coupling) * component * component};
    children_[i_] = {own, nudge, component};
    for (int k = count_; i_ == 0 && k % 4 != 0; ++k) poles_[k] = roots_[k] = P::nothing();
  }

  SHOAL_DEVICE void find_root() const {
    const P root = node_.dropped() ? P{poles_[i_].value, poles_[i_].nudge, 0}
                                   : secular_root<S>(poles_, count_, i_, 2 * abs(node_.coupling), true);
    if (writes()) roots_[i_] = root, d_[i_] = node_.dropped() ? root.value : root.value + (root.nudge + root.weight);
  }

  SHOAL_DEVICE void find_component() const {
    if (node_.dropped()) return;
    const P child = children_[i_];
    const R component = exact_component<S>(poles_, roots_, count_, ranks_[i_], child, child.weight);
    if (writes()) children_[i_].weight = component;
  }

 private:
  template <class X>
  SHOAL_DEVICE X* list(const Pieces<X>& pieces) const {
    return pieces[node_.m] + node_.first;
  }
  SHOAL_DEVICE bool writes() const { return own_ < count_ && gpu::thread_index() % S == 0; }
  // Calls f(k, x[k]) for this thread's share of the first `count`.
  template <class F>
  SHOAL_DEVICE static void for_entries(const R* x, int count, F f) {
    SHOAL_UNROLL_BY(4)
    for (int first = 4 * (gpu::thread_index() % S); first < count; first += 4 * S) {
      const auto four = gpu::Packet<R, 4>::load(x + first);
      SHOAL_UNROLL
      for (int e = 0; e < 4; ++e)
        if (first + e < count) f(first + e, four.at[e]);
    }
  }

  const Tridiagonals<R>& t_;
  Node<R> node_;
  int count_, own_, i_;
  R *d_, *sorted_;
  int* ranks_;
  P *poles_, *roots_, *children_;
};

enum class Step { sort, place_poles, find_roots, find_components };

template <class R, int S, Step kStep>
__global__ void __launch_bounds__(kThreads)
    merge_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Tridiagonals<R> t, int width,
                 int parts) {
  const Merge<R, S> merge(p, t, width, share_of_block(parts));
  if (!merge.warp_has_rows()) return;
  if constexpr (kStep == Step::sort) merge.sort();
  if constexpr (kStep == Step::place_poles) merge.place_pole();
  if constexpr (kStep == Step::find_roots) merge.find_root();
  if constexpr (kStep == Step::find_components) merge.find_component();
}

template <class R, int S>
void solve_secular(Context& context, const Eigenproblem& p, const Tridiagonals<R>& t, int width, Index nodes) {
  const int parts = ceil_div(smaller(width, p.a.rows), Merge<R, S>::kRowsInBlock);
  for (const auto kernel : {merge_kernel<R, S, Step::sort>, merge_kernel<R, S, Step::place_poles>,
                            merge_kernel<R, S, Step::find_roots>, merge_kernel<R, S, Step::find_components>})
    gpu::launch(context, kernel, {nodes * parts, kThreads}, p, t, width, parts);
}

// The roots of a node whose vectors are needed: in the last merge only the wanted ones.
struct Wanted {
  int first, count;
};

constexpr int kVectorsInWarp = 4, kVectorsInBlock = kVectorsInWarp * kThreads / gpu::kWarp;

// Writes the unit vectors of the wanted roots as rows of `merged`, in the node's square.
template <class R>
__global__ void __launch_bounds__(kThreads)
    vectors_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Tridiagonals<R> t, int width,
                   Wanted wanted, int parts) {
  using P = NudgedPole<R>;
  const auto [number, part] = share_of_block(parts);
  const Node<R> node(p, t, width, number);
  const int first = wanted.first + part * kVectorsInBlock + gpu::warp_index() * kVectorsInWarp;
  const int count = smaller(node.count, wanted.first + wanted.count) - first;
  if (count <= 0) return;
  const P* children = t.children[node.m] + node.first;
  P roots[kVectorsInWarp];
  R factors[kVectorsInWarp] = {};
  SHOAL_UNROLL
  for (int j = 0; j < kVectorsInWarp; ++j) roots[j] = t.roots[node.m][node.first + first + smaller(j, count - 1)];
  const auto for_components = [&](auto f) {
    SHOAL_UNROLL_BY(2)
    for (int k = gpu::lane_index(); k < node.count; k += gpu::kWarp) {
      const P child = children[k];
      SHOAL_UNROLL
      for (int j = 0; j < kVectorsInWarp; ++j) f(j, k, merged_component(child, roots[j], node.dropped()));
    }
  };
  for_components([&](int j, int /*k*/, R x) { factors[j] = mul_add(x, x, factors[j]); });
  SHOAL_UNROLL
  for (R& factor : factors) factor = inverse_root(gpu::reduce_lanes<gpu::kWarp>(factor));
  const Rows<R> to = {corner_at(t.merged[node.m], t.pitch, node.first + first, node.first).data, t.pitch};
  for_components([&](int j, int k, R x) {
    if (j < count) to[j][k] = x * factors[j];
  });
}

// spare = merged vectors. Each half of a node's columns comes from one child.
template <class R>
struct Combine {
  Eigenproblem p;
  Tridiagonals<R> t;
  int width;
  Wanted wanted;

  SHOAL_DEVICE gpu::TensorTerms<R> operator()(unsigned number) const {
    const Node<R> node(p, t, width, number / 2);
    const int child = number % 2 == 0 ? node.first : node.middle, length = smaller(width / 2, node.n - child);
    const int top = node.first + wanted.first, rows = smaller(node.count - wanted.first, wanted.count);
    return {corner_at(t.merged[node.m], t.pitch, top, child),
            corner_at(t.vectors[node.m], t.pitch, child, child),
            corner_at(t.spare[node.m], t.pitch, top, child),
            rows,
            length,
            length};
  }
};

}  // namespace

template <class R>
void divide_and_conquer(Context& context, const Eigenproblem& p, Tridiagonals<R>& t) {
  const int n = p.a.rows;
  int leaves = 1;
  while (ceil_div(n, leaves) > kLargestLeaf) leaves *= 2;
  int width = round_up(ceil_div(n, leaves), 4);
  const auto nodes = [&] { return p.a.count * ceil_div(n, width); };
  gpu::launch(context, leaf_kernel<R>, {nodes(), kLargestLeaf, sizeof(typename Leaf<R>::Shared)}, p, t, width);
  const Index rows = t.chunk * n / context.device->multiprocessors;
  while (width < n) {
    width *= 2;
    if (rows >= kRowsForSingleThreads)
      solve_secular<R, 1>(context, p, t, width, nodes());
    else if (rows >= kRowsForFourThreads)
      solve_secular<R, 4>(context, p, t, width, nodes());
    else
      solve_secular<R, 16>(context, p, t, width, nodes());
    const Wanted wanted = width < n ? Wanted{0, width} : Wanted{p.first, p.w.rows};
    const int parts = ceil_div(wanted.count, kVectorsInBlock);
    gpu::launch(context, vectors_kernel<R>, {nodes() * parts, kThreads}, p, t, width, wanted, parts);
    gpu::launch_tensor_products<R, gpu::Transposed::neither>(context, 2 * nodes(), wanted.count, width / 2,
                                                             Combine<R>{p, t, width, wanted});
    std::swap(t.vectors, t.spare);
  }
}

template void divide_and_conquer<float>(Context&, const Eigenproblem&, Tridiagonals<float>&);
template void divide_and_conquer<double>(Context&, const Eigenproblem&, Tridiagonals<double>&);

}  // namespace shoal::impl
