// The transformation back, x <- H[n-2] ... H[0] x, as matrix products. A panel of reflectors is I - sum of u y^T, where
// the dual y of a reflector allows for those before it in the panel (Bischof and Van Loan, "The WY representation for
// products of Householder matrices", SIAM J. Sci. Stat. Comput. 8, 1987).
#include "gpu/launch.hpp"
#include "ops/eigh/block_io.hpp"
#include "ops/eigh/block_stages.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 256, kWarps = kThreads / gpu::kWarp;

template <class T>
struct Back {
  Eigenproblem p;
  Reductions<T> r;

  SHOAL_INLINE int panels() const { return ceil_div(p.a.rows - 1, r.panel); }
  SHOAL_DEVICE gpu::Pitched<T> weights(Index m, int cut = 0) const {
    return {r.weights[m] + Index{cut} * p.a.rows * r.panel, r.panel};
  }
  SHOAL_DEVICE int wanted(int n) const { return smaller(p.w.rows, n - p.first); }
  // The wanted vectors of the tridiagonal matrix, and the place in which they become those of the problem.
  SHOAL_DEVICE Rows<Real<T>> solved(Index m) const { return {r.vectors[m] + Index{p.first} * r.pitch, r.pitch}; }
  SHOAL_DEVICE Rows<T> vectors(Index m) const {
    return {kIsComplex<T> ? r.results[m] : reinterpret_cast<T*>(solved(m).data), r.pitch};
  }
};

// Rows first ... first + count - 1 of the reflectors. Panels are counted from the last row, so the short one is cheap.
template <class T>
struct Panel {
  int first, count, length;
  gpu::Pitched<T> u, y, gram, triangle;

  SHOAL_DEVICE Panel(const Reductions<T>& r, Index m, int n, int number)
      : first(larger(n - (number + 1) * r.panel, 1)),
        count(n - number * r.panel - first),
        length(first + count - 1),
        u(corner_at(r.reflectors[m], r.pitch, first)),
        y(corner_at(r.duals[m], r.pitch, first)),
        gram(corner_at(r.weights[m], r.panel, first)),
        triangle(corner_at(r.triangles[m], r.panel, first)) {}
  // Of all panels of all matrices, the long ones first.
  SHOAL_DEVICE static Panel numbered(const Back<T>& back, unsigned number) {
    const unsigned m = number % unsigned(back.p.a.count);
    return {back.r, m, back.p.order(m), int(number / unsigned(back.p.a.count))};
  }
};

// Pads the reflectors with zeros to the length of their panel, and makes the vectors complex. A warp has a row of each.
template <class T>
__global__ void __launch_bounds__(kThreads) padding_kernel(const SHOAL_GRID_CONSTANT Back<T> back, int parts) {
  const auto [m, part] = share_of_block(parts);
  const int n = back.p.order(m), row = part * kWarps + gpu::warp_index();
  if (row >= n) return;
  const int length = n - 1 - (n - 1 - row) / back.r.panel * back.r.panel;
  for (int i = row + gpu::lane_index(); i < length; i += gpu::kWarp)
    Rows<T>{back.r.reflectors[m], back.r.pitch}[row][i] = T(0);
  const int widened = kIsComplex<T> && row < back.wanted(n) ? n : 0;
  SHOAL_UNROLL_BY(4)
  for (int i = gpu::lane_index(); i < widened; i += gpu::kWarp) back.vectors(m)[row][i] = back.solved(m)[row][i];
}

// The duals are Y = L conj(U), with L lower triangular: y_k = tau_k (conj(u_k) - sum of (u_k^H u_j) y_j over j < k).
// `gram` holds the negated products. A warp has a column of L, with its rows dealt to the lanes.
template <class T, int kEach>
__global__ void __launch_bounds__(kThreads) triangle_kernel(const SHOAL_GRID_CONSTANT Back<T> back, int parts) {
  constexpr int kCols = 4;
  const auto [number, part] = share_of_block(parts);
  const Panel<T> panel = Panel<T>::numbered(back, number);
  const int lane = gpu::lane_index(), col = (part * kWarps + gpu::warp_index()) * kCols;
  if (col >= panel.count) return;
  const T* tau = back.r.tau[number % back.p.a.count] + panel.first - 1;
  T sums[kEach][kCols];
  SHOAL_UNROLL
  for (int e = 0; e < kEach * kCols; ++e)
    sums[e / kCols][e % kCols] = T(e / kCols * gpu::kWarp + lane == col + e % kCols ? 1 : 0);
  SHOAL_UNROLL
  for (int e = 0; e < kEach; ++e) {
    SHOAL_UNROLL_BY(4)
    for (int j = larger(col, e * gpu::kWarp); j < smaller(panel.count, (e + 1) * gpu::kWarp); ++j) {
      T y[kCols];
      SHOAL_UNROLL
      for (int c = 0; c < kCols; ++c) y[c] = tau[j] * gpu::shuffle(sums[e][c], j % gpu::kWarp);
      SHOAL_UNROLL
      for (int f = e; f < kEach; ++f) {
        const int k = f * gpu::kWarp + lane;
        const T g = k > j && k < panel.count ? panel.gram.data[j * panel.gram.pitch + k] : T(0);
        SHOAL_UNROLL
        for (int c = 0; c < kCols; ++c) sums[f][c] = mul_add(g, y[c], sums[f][c]);
      }
    }
    if (const int k = e * gpu::kWarp + lane; k < panel.count) {
      gpu::Packet<T, kCols> row;
      SHOAL_UNROLL
      for (int c = 0; c < kCols; ++c) row.at[c] = tau[k] * sums[e][c];
      row.store(panel.triangle.data + k * panel.triangle.pitch + col);
    }
  }
}

// With a `number`, a product of that panel for each matrix. Without, one for each of all the panels.
template <class T>
struct PanelProducts {
  Back<T> back;
  int number = -1;

  SHOAL_DEVICE Panel<T> panel(unsigned k) const {
    return number < 0 ? Panel<T>::numbered(back, k) : Panel<T>(back.r, k, back.p.order(k), number);
  }
  SHOAL_DEVICE int vectors(unsigned m, const Panel<T>& panel) const {
    return panel.count > 0 ? back.wanted(back.p.order(m)) : 0;
  }
  SHOAL_DEVICE gpu::Pitched<T> z(unsigned m) const { return {back.vectors(m).data, back.r.pitch}; }
  SHOAL_DEVICE static gpu::Pitched<T> conjugate(gpu::Pitched<T> x) { return {x.data, x.pitch, true}; }
};

// Those that run along the rows of both factors: -U U^H, or each cut of the weights -Z Y^T.
template <class T>
struct Contract : PanelProducts<T> {
  SHOAL_DEVICE gpu::TensorTerms<T> operator()(unsigned k) const {
    const int cuts = this->number < 0 ? 1 : this->back.r.cuts, cut = int(k % unsigned(cuts));
    const unsigned m = k / unsigned(cuts);
    const Panel<T> panel = this->panel(m);
    if (this->number < 0)
      return {panel.u, this->conjugate(panel.u), panel.gram, panel.count, panel.count, panel.length, -1};
    const int each = round_up(ceil_div(panel.length, cuts), 16), first = cut * each;
    gpu::Pitched<T> z = this->z(m), y = panel.y;
    z.data += first, y.data += first;
    return {z, y, this->back.weights(m, cut), this->vectors(m, panel), panel.count, smaller(each, panel.length - first),
            -1};
  }
};

template <class T>
__global__ void __launch_bounds__(kThreads) join_kernel(const SHOAL_GRID_CONSTANT Back<T> back, int parts) {
  const auto [m, part] = share_of_block(parts);
  const int k = part * kThreads + gpu::thread_index();
  if (k >= back.wanted(back.p.order(m)) * back.r.panel) return;
  T sum = T(0);
  SHOAL_UNROLL_BY(4)
  for (int cut = 0; cut < back.r.cuts; ++cut) sum += back.weights(m, cut).data[k];
  back.weights(m).data[k] = sum;
}

// Those that combine the reflectors: the duals, or the update Z += weights U.
template <class T>
struct Expand : PanelProducts<T> {
  SHOAL_DEVICE gpu::TensorTerms<T> operator()(unsigned k) const {
    const Panel<T> panel = this->panel(k);
    if (this->number < 0)
      return {panel.triangle, this->conjugate(panel.u), panel.y, panel.count, panel.length, panel.count};
    return {this->back.weights(k), panel.u, this->z(k), this->vectors(k, panel), panel.length, panel.count, 1, 1};
  }
};

// A block fixes the phases of 32 vectors, and stores them as columns of v.
template <class T>
struct Finishing {
  static constexpr int kDepth = 64;
  T tile[gpu::kWarp][kDepth + 1];
  Leading<T> leading[gpu::kWarp];
};

template <class T>
__global__ void __launch_bounds__(kThreads) finish_kernel(const SHOAL_GRID_CONSTANT Back<T> back, int parts) {
  using R = Real<T>;
  constexpr int kDepth = Finishing<T>::kDepth;
  const auto [m, part] = share_of_block(parts);
  const int n = back.p.order(m), first = part * gpu::kWarp, count = smaller(back.wanted(n) - first, gpu::kWarp);
  if (count <= 0) return;
  auto& s = *gpu::shared_memory<Finishing<T>>();
  const Rows<T> z = {back.vectors(m)[first], back.r.pitch};
  const Matrix<T> v = back.p.v.template matrix<T>(m);
  const R poison = back.p.info[m] == 0 ? 0 : kNaN<R>;
  const int lane = gpu::lane_index(), warp = gpu::warp_index();
  if (!v.row_major()) {
    for (int j = warp; j < count; j += kWarps) store_vector(z[j], n, v, first + j, poison);
    return;
  }
  for (int j = warp; j < count; j += kWarps)
    if (const Leading<T> leading = find_leading(z[j], n); lane == 0) s.leading[j] = leading;
  for (int top = 0; top < n; top += kDepth) {
    gpu::sync_block();
    SHOAL_UNROLL
    for (int e = 0; e < kDepth / kWarps; ++e) {
      const int j = e / 2 * kWarps + warp, i = e % 2 * gpu::kWarp + lane;
      s.tile[j][i] = j < count && top + i < n ? z[j][top + i] : T(0);
    }
    gpu::sync_block();
    SHOAL_UNROLL
    for (int e = 0; e < kDepth / kWarps; ++e)
      if (const int i = e * kWarps + warp; lane < count && top + i < n)
        v.set(top + i, first + lane, s.leading[lane].turned(s.tile[lane][i], top + i, poison));
  }
}

}  // namespace

template <class T>
void transform_back(Context& context, const Eigenproblem& p, const Reductions<T>& r) {
  using gpu::launch_tensor_products, gpu::Transposed;
  const Back<T> back = {p, r};
  const int n = p.a.rows;
  const Index panels = p.a.count * back.panels();
  const auto launch = [&](auto kernel, Index count, int parts, std::size_t bytes = 0) {
    gpu::launch(context, kernel, {count * parts, kThreads, bytes}, back, parts);
  };
  launch(padding_kernel<T>, p.a.count, ceil_div(n, kWarps));
  launch_tensor_products<T, Transposed::right>(context, panels, r.panel, r.panel, Contract<T>{{back}});
  launch(r.panel > 2 * gpu::kWarp ? triangle_kernel<T, kLargestBackPanel / gpu::kWarp> : triangle_kernel<T, 2>, panels,
         ceil_div(r.panel, 4 * kWarps));
  launch_tensor_products<T, Transposed::neither>(context, panels, r.panel, n - 1, Expand<T>{{back}});
  for (int number = back.panels() - 1; number >= 0; --number) {
    launch_tensor_products<T, Transposed::right>(context, p.a.count * r.cuts, p.w.rows, r.panel,
                                                 Contract<T>{{back, number}});
    if (r.cuts > 1) launch(join_kernel<T>, p.a.count, ceil_div(p.w.rows * r.panel, kThreads));
    launch_tensor_products<T, Transposed::neither>(context, p.a.count, p.w.rows, n - 1 - number * r.panel,
                                                   Expand<T>{{back, number}});
  }
  launch(finish_kernel<T>, p.a.count, ceil_div(p.w.rows, gpu::kWarp), sizeof(Finishing<T>));
}

template void transform_back(Context&, const Eigenproblem&, const Reductions<float>&);
template void transform_back(Context&, const Eigenproblem&, const Reductions<double>&);
template void transform_back(Context&, const Eigenproblem&, const Reductions<Complex<float>>&);
template void transform_back(Context&, const Eigenproblem&, const Reductions<Complex<double>>&);

}  // namespace shoal::impl
