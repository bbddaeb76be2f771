// eigh with a few GPU threads for each matrix and many rows in each: sorting, Householder reduction and QL.
#pragma once

#include "gpu/launch.hpp"
#include "math/conventions.hpp"
#include "math/rotation.hpp"
#include "ops/eigh/rows_householder.hpp"
#include "ops/eigh/rows_ql.hpp"
#include "ops/eigh/tuning.hpp"

namespace shoal::impl {

template <class R>
struct SortedRows {
  Scaling<R> scaling;
  R floor;  // for QL
};

// Takes this thread's rows from s.square, scaled, with rows and columns in ascending order of size and the padding
// last.
template <class L, class T = typename L::Element, class R = Real<T>>
SHOAL_DEVICE SortedRows<R> take_sorted_rows(typename L::Shared& s, int n, T (&a)[L::kRows][L::kOrder]) {
  constexpr int N = L::kOrder, S = L::kSplit;
  const Rows<T> square = {s.square, L::kPitch};
  const auto own = [](int r) { return L::exists(r) ? L::row(r) : N - 1; };
  Extent<R> on, off;
  SHOAL_UNROLL
  for (int r = 0; r < L::kRows; ++r) {
    on.add(real(square[own(r)][own(r)]));
    SHOAL_UNROLL
    for (int j = 0; j < N; ++j)
      if (j < r * S || (j < r * S + S - 1 && j < own(r))) off.add(square[own(r)][j]);
  }
  const R off_diagonal = gpu::reduce_lanes<S>(off.value(), gpu::Larger{});
  const R extent = larger(gpu::reduce_lanes<S>(on.value(), gpu::Larger{}), off_diagonal);
  const Scaling<R> scaling = lifted_scaling(extent, off_diagonal);
  const RowSizes<R> sizes = {scaling.apply(extent)};

  R least = kInfinity<R>;
  SHOAL_UNROLL_BY(1)
  for (int i = L::part(); i < N; i += S) {
    const auto entry = [&](int j) { return scaling.apply(square[i][j]); };
    least = smaller(least, s.sizes[i] = i < n ? sizes.of(n, i, entry) : kInfinity<R>);
  }
  const bool graded = sizes.small(-gpu::reduce_lanes<S>(-least, gpu::Larger{}));
  gpu::sync_warp();
  SHOAL_UNROLL_BY(1)
  for (int i = L::part(); i < N; i += S) s.origins[graded ? rank_among(s.sizes, N, i) : i] = i;
  gpu::sync_warp();
  const T* from[L::kRows];
  SHOAL_UNROLL
  for (int r = 0; r < L::kRows; ++r) from[r] = square[s.origins[own(r)]];
  L::for_entries(s.origins, N, [&](int j, int origin) {
    SHOAL_UNROLL
    for (int r = 0; r < L::kRows; ++r) a[r][j] = scaling.apply(from[r][origin]);
  });
  gpu::sync_warp();
  return {scaling, coupling_floor(graded, sizes.largest)};
}

// Leaves the vectors in s.square, in the order of their eigenvalues and with their components in that of the input.
template <class L, class T = typename L::Element>
SHOAL_DEVICE void place_vectors(typename L::Shared& s, const T (&x)[L::kRows][L::kOrder], const int (&ranks)[L::kRows],
                                Real<T> poison) {
  const Rows<T> square = {s.square, L::kPitch};
  gpu::sync_warp();
  L::for_entries(s.origins, L::kOrder, [&](int j, int origin) {
    SHOAL_UNROLL
    for (int r = 0; r < L::kRows; ++r)
      if (L::exists(r)) square[ranks[r]][origin] = x[r][j];
  });
  gpu::sync_warp();
  SHOAL_UNROLL_BY(1)
  for (int k = L::part(); k < L::kOrder; k += L::kSplit) finish_vector(Fixed<L::kOrder>{}, square[k], poison);
}

inline constexpr int kMostRowsWarps = 4;

template <class L>
__global__ void __launch_bounds__(kMostRowsWarps* gpu::kWarp)
    eigh_rows_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, bool only_deferred) {
  using T = typename L::Element;
  using R = Real<T>;
  constexpr int N = L::kOrder;
  const Index m = (gpu::block_index() * gpu::block_size() + gpu::thread_index()) / L::kSplit;
  int n = p.order(m);
  if (only_deferred && n > 0 && p.info[m] != kDeferred) n = 0;
  if (!gpu::block_any(n > 0)) return;
  auto& s = L::shared(gpu::lane_index() / L::kSplit);
  announce_matrix<L>(s, p.a, m, n);
  load_squares<L>(p.a);
  gpu::sync_block();  // warps that go on together share their fetches of instructions
  if (!gpu::warp_any(n > 0)) return;

  T x[L::kRows][N];
  R d[N], e[N];
  int ranks[L::kRows];
  const int steps = p.a.rows;
  const auto [scaling, floor] = take_sorted_rows<L>(s, n, x);
  rows_tridiagonalize<L>(s.work, x, steps);
  L::for_entries(s.work.reduction.d, N, [&](int j, R y) { d[j] = j < steps ? y : 0; });
  L::for_entries(s.work.reduction.e, N, [&](int j, R y) { e[j] = j < steps - 1 ? y : 0; });
  if (!p.v) {
    const bool converged = rows_diagonalize(d, e, steps, floor, [](int /*i*/, R /*c*/, R /*s*/) {});
    write_ranked<L::kSplit>(p, m, n, L::part(), d, scaling, converged, ranks);
    return;
  }

  R z[L::kRows][N];
  SHOAL_UNROLL
  for (int l = 0; l < L::kRows * N; ++l) z[l / N][l % N] = l % N / L::kSplit == l / N && L::row(l / N) == l % N;
  const bool converged = rows_diagonalize(d, e, steps, floor, [&](int i, R cosine, R sine) {
    SHOAL_UNROLL
    for (R(&row)[N] : z) Rotation<R>{cosine, sine}.apply(row[i], row[i + 1]);
  });
  const R poison = write_ranked<L::kSplit>(p, m, n, L::part(), d, scaling, converged, ranks);
  rows_to_columns<L>(s.work, z, x);
  rows_transform_back<L>(s.work, x, steps);
  place_vectors<L>(s, x, ranks, poison);
  announce_matrix<L>(s, p.v, m, n);
  store_squares<L>(p.v, p.first);
}

template <class T>
void launch_rows(Context& context, const Eigenproblem& p, bool only_deferred) {
  gpu::with_bucket_of<kEighRowsBuckets, T>(p.a.rows, [&]<class, Bucket kBucket>() {
    static_assert(largest_order(kEighRowsBuckets, kDtype<T>) >= kLargestGradedEighOrder);
    using L = RowsLayout<T, kBucket.order, kBucket.threads>;
    constexpr std::size_t kWarpBytes = std::size_t{L::kMatrices} * L::kBytes;
    // Two blocks fit a multiprocessor, unless a single warp takes more than half of it.
    const int warps = int(larger(smaller(context.device->shared_bytes / (2 * kWarpBytes), kMostRowsWarps), 1));
    gpu::launch(context, eigh_rows_kernel<L>,
                {ceil_div(p.a.count, warps * L::kMatrices), warps * gpu::kWarp, warps * kWarpBytes}, p, only_deferred);
  });
}

}  // namespace shoal::impl
