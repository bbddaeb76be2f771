// The transformation back, x <- H[n-2] ... H[0] x, as matrix products. A panel of reflectors is I - sum of u y^T, where
// the dual y of a reflector allows for those before it in the panel (Bischof and Van Loan, "The WY representation for
// products of Householder matrices", SIAM J. Sci. Stat. Comput. 8, 1987).
#include "gpu/launch.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/eigh/block_io.hpp"
#include "ops/eigh/block_stages.hpp"

namespace shoal::impl {
namespace {

using gpu::kProductSide, gpu::kProductThreads;
constexpr int kWarps = kProductThreads / gpu::kWarp;

// Rows first ... first + count - 1 of the reflectors. Panels are counted from the last row, so the short one is cheap.
template <class T>
struct Panel {
  int first, count, length;
  Matrix<T> u, y;

  SHOAL_DEVICE Panel(const Reductions<T>& r, Index m, int n, int number)
      : first(larger(n - (number + 1) * kPanel, 1)),
        count(n - number * kPanel - first),
        length(first + count - 1),
        u(corner_at(r.reflectors[m], r.pitch, first)),
        y(corner_at(r.duals[m], r.pitch, first)) {}
};

SHOAL_INLINE int panels_of(int n) { return ceil_div(n - 1, kPanel); }

// y_k = tau_k (conj(u_k) - sum of (u_k^H u_j) y_j over j < k), with a thread for each entry.
template <class T>
__global__ void __launch_bounds__(kProductThreads, gpu::BlockProduct<T>::kResidentBlocks)
    duals_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r) {
  const Index m = gpu::block_index() % p.a.count;
  const Panel<T> panel(r, m, p.order(m), int(gpu::block_index() / p.a.count));
  if (panel.count <= 0) return;
  for (int k = gpu::warp_index(); k < panel.count; k += kWarps)
    for (int i = panel.first + k + gpu::lane_index(); i < panel.length; i += gpu::kWarp) panel.u(k, i) = T(0);
  gpu::sync_block();
  const Matrix<T> gram = corner_at(r.weights[m], kPanel, panel.first);
  gpu::BlockProduct<T> product(panel.count, panel.count);
  product.add(product.left(panel.u, true), product.right(conjugate(transposed(panel.u)), false), panel.length);
  product.for_entries(gram, [](int /*row*/, T& entry, T& sum) { entry = -sum; });
  gpu::sync_block();

  // The last turn runs over the end of the panel, and what it computes there is dropped.
  constexpr int kTurn = 8;
  using Turn = gpu::Packet<T, kTurn>;
  const T* tau = r.tau[m] + panel.first - 1;
  for (int i = gpu::thread_index(); i < panel.length; i += kProductThreads) {
    for (int k = 0; k < panel.count; k += kTurn) {
      T sums[kTurn];
      const auto add = [&](int j, T y, int from) {
        const Turn g = Turn::load(&gram(j, k));
        SHOAL_UNROLL
        for (int l = from; l < kTurn; ++l) sums[l] = mul_add(g.at[l], y, sums[l]);
      };
      SHOAL_UNROLL
      for (int l = 0; l < kTurn; ++l) sums[l] = k + l < panel.count ? conj(panel.u(k + l, i)) : T(0);
      SHOAL_UNROLL_BY(8)
      for (int j = 0; j < k; ++j) add(j, panel.y(j, i), 0);
      SHOAL_UNROLL
      for (int l = 0; l < kTurn; ++l)
        if (k + l < panel.count) add(k + l, sums[l] = tau[k + l] * sums[l], l + 1);
      SHOAL_UNROLL
      for (int l = 0; l < kTurn; ++l)
        if (k + l < panel.count) panel.y(k + l, i) = sums[l];
    }
  }
}

// Stores the rows of z as the columns of v, through shared memory.
template <class T>
SHOAL_DEVICE void store_transposed(Rows<T> z, int count, int n, const Matrix<T>& v, int first) {
  constexpr int kDepth = 16, kPitch = kProductSide + 1, kEach = kDepth * kProductSide / kProductThreads;
  T* tile = gpu::shared_memory<T>();
  for (int top = 0; top < n; top += kDepth) {
    gpu::sync_block();
    SHOAL_UNROLL
    for (int e = 0; e < kEach; ++e) {
      const int j = (e * kProductThreads + gpu::thread_index()) / kDepth, i = gpu::thread_index() % kDepth;
      tile[i * kPitch + j] = j < count && top + i < n ? z[j][top + i] : T(0);
    }
    gpu::sync_block();
    SHOAL_UNROLL
    for (int e = 0; e < kEach; ++e) {
      const int i = (e * kProductThreads + gpu::thread_index()) / kProductSide, j = gpu::thread_index() % kProductSide;
      if (j < count && top + i < n) v.set(top + i, first + j, tile[i * kPitch + j]);
    }
  }
}

// A block takes kProductSide vectors through every panel.
template <class T>
__global__ void __launch_bounds__(kProductThreads, gpu::BlockProduct<T>::kResidentBlocks)
    back_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r) {
  using R = Real<T>;
  const int slabs = ceil_div(p.w.rows, kProductSide), first = int(gpu::block_index()) % slabs * kProductSide;
  const Index m = int(gpu::block_index()) / slabs;
  const int n = p.order(m), count = smaller(smaller(p.w.rows, n - p.first) - first, kProductSide);
  if (count <= 0) return;
  R* solved = Rows<R>{r.vectors[m], r.pitch}[p.first + first];
  const Rows<T> z = {kIsComplex<T> ? Rows<T>{r.results[m], r.pitch}[first] : reinterpret_cast<T*>(solved), r.pitch};
  const Matrix<T> w = corner_at(r.weights[m], kPanel, first);
  if constexpr (kIsComplex<T>) {
    for (int j = gpu::warp_index(); j < count; j += kWarps)
      for (int i = gpu::lane_index(); i < n; i += gpu::kWarp) z[j][i] = Rows<R>{solved, r.pitch}[j][i];
    gpu::sync_block();
  }

  for (int number = panels_of(n) - 1; number >= 0; --number) {
    const Panel<T> panel(r, m, n, number);
    gpu::BlockProduct<T> weights(count, panel.count);
    weights.add(weights.left(corner_at(z.data, z.stride, 0), true), weights.right(transposed(panel.y), false),
                panel.length);
    weights.for_entries(w, [](int /*row*/, T& entry, T& sum) { entry = -sum; });
    gpu::sync_block();
    for (int side = 0; side < panel.length; side += kProductSide) {
      const Matrix<T> tile = corner_at(z.data, z.stride, 0, side);
      gpu::BlockProduct<T> update(count, panel.length - side);
      update.for_entries(tile, [](int /*row*/, T& entry, T& sum) { sum = entry; });
      update.add(update.left(w, true), update.right(starting_at(panel.u, 0, side), true), panel.count);
      update.for_entries(tile, [](int /*row*/, T& entry, T& sum) { entry = sum; });
    }
    gpu::sync_block();
  }

  const Matrix<T> v = p.v.matrix<T>(m);
  const R poison = p.info[m] == 0 ? 0 : kNaN<R>;
  for (int j = gpu::warp_index(); j < count; j += kWarps)
    v.row_major() ? store_vector(z[j], n, Matrix<T>{z[j], 1, 0}, 0, poison)
                  : store_vector(z[j], n, v, first + j, poison);
  if (v.row_major()) store_transposed(z, count, n, v, first);
}

}  // namespace

template <class T>
void transform_back(Context& context, const Eigenproblem& p, const Reductions<T>& r) {
  const auto grid = [&](int each) {
    return gpu::Grid{p.a.count * each, kProductThreads, gpu::BlockProduct<T>::kSharedBytes};
  };
  gpu::launch(context, duals_kernel<T>, grid(panels_of(p.a.rows)), p, r);
  gpu::launch(context, back_kernel<T>, grid(ceil_div(p.w.rows, kProductSide)), p, r);
}

template void transform_back(Context&, const Eigenproblem&, const Reductions<float>&);
template void transform_back(Context&, const Eigenproblem&, const Reductions<double>&);
template void transform_back(Context&, const Eigenproblem&, const Reductions<Complex<float>>&);
template void transform_back(Context&, const Eigenproblem&, const Reductions<Complex<double>>&);

}  // namespace shoal::impl
