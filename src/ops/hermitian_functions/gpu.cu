// Matrix functions on a GPU: all in one thread for the smallest orders, else a team that follows eigh.
#include "gpu/column_team.hpp"
#include "gpu/staging.hpp"
#include "ops/eigh/jacobi.hpp"
#include "ops/hermitian_functions/spectrum.hpp"

namespace shoal::impl {
namespace {

template <class T, int N>
__global__ void __launch_bounds__(gpu::kLaneBlockSize)
    function_lane_kernel(const SHOAL_GRID_CONSTANT MatrixFunction p) {
  constexpr Fixed<N> kN;
  const Eigenproblem& s = p.spectrum;
  const gpu::Stage<T, N * N> stage(s.a.count);
  T a[N][N], z[N][N], scaled[N];
  Real<T> d[N];
  stage.load(a, s.a);
  const Real<T> info = map_spectrum(kN, s.a.rows, d, p.f, solve_by_jacobi<T>(kN, a, d, z, s, true, false));
  rebuild_lane(kN, a, d, z, scaled, info);
  if (stage.in_batch()) s.info[stage.matrix()] = static_cast<std::int32_t>(info);
  stage.store(s.v, a);
}

template <class T, int N>
void launch_order(Context& context, const MatrixFunction& p) {
  gpu::launch(
      context, function_lane_kernel<T, N>,
      {ceil_div(p.spectrum.a.count, gpu::kLaneBlockSize), gpu::kLaneBlockSize, gpu::Stage<T, N * N>::kSharedBytes}, p);
}

// Thread j forms column j from the diagonal down, and the upper triangle mirrors it.
template <class T>
__global__ void __launch_bounds__(gpu::kMostColumnThreads)
    rebuild_kernel(const SHOAL_GRID_CONSTANT Eigenproblem eigen, const SHOAL_GRID_CONSTANT ScalarFunction f,
                   const SHOAL_GRID_CONSTANT Batch result, const SHOAL_GRID_CONSTANT gpu::ColumnTeams teams) {
  using R = Real<T>;
  constexpr int kTile = gpu::kTile;
  const int n = eigen.order(teams.matrix()), own = teams.rank(), order = teams.order;
  const Index m = smaller(teams.matrix(), result.count - 1);
  const Rows<T> vectors = {teams.memory<T>(), teams.common_pitch<T>()};
  T* triangle = vectors[order];
  R* images = reinterpret_cast<R*>(triangle + order * (order + 1) / 2);
  int* outside = reinterpret_cast<int*>(images + order);
  const auto entry = [&](int i, int j) -> T& { return triangle[i * (i + 1) / 2 + j]; };

  const Matrix<R> w = eigen.w.matrix<R>(m);
  const R solved = n > 0 ? R(eigen.info[m]) : R(0);
  const Image<R> image = own < n ? image_of(f, w(own, 0), w(n - 1, 0)) : Image<R>{0, true};
  if (own < order) images[own] = image.value, outside[own] = !image.in_domain;
  teams.read(
      eigen.v.matrix<T>(m), order, [&](int i, int k) { return i < n && k < n; },
      [&](int i, int k, T x) { vectors[k][i] = x; });
  const bool finite = !teams.any(!is_finite(image.value)), leaves_domain = teams.any(!image.in_domain);
  int first_outside = 0;
  while (leaves_domain && outside[first_outside++] == 0) {
  }
  const R info = function_info(solved, R(first_outside), finite), poison = info == 0 ? 0 : kNaN<R>;
  if (own == 0 && n > 0) eigen.info[m] = static_cast<std::int32_t>(info);

  for (int first = own & -gpu::kWarp; first < order && own < order; first += kTile) {
    T sums[kTile] = {};
    gpu::accumulate_tile(sums, vectors, first, order, [&](int k) { return conj(vectors[k][own]) * images[k]; });
    SHOAL_UNROLL
    for (int r = 0; r < kTile; ++r)
      if (first + r >= own) entry(first + r, own) = (first + r == own ? T(real(sums[r])) : sums[r]) + filled<T>(poison);
  }
  gpu::sync_block();
  teams.write(result.matrix<T>(m), n, n, [&](int i, int j) { return i >= j ? entry(i, j) : conj(entry(j, i)); });
}

template <class T>
gpu::ColumnTeams teams_for(int n) {
  gpu::ColumnTeams teams(n);
  return teams.holding<T>(Index{teams.order} * (teams.common_pitch<T>() + teams.order / 2 + 3));
}

}  // namespace

template <class T>
void function_gpu_lanes(Context& context, const MatrixFunction& p) {
  p.spectrum.a.rows <= 3 ? launch_order<T, 3>(context, p) : launch_order<T, kLargestFunctionLaneOrder>(context, p);
}

template <class T>
bool rebuild_team_fits(const Context& context, int n) {
  return teams_for<T>(n).fit(context);
}

template <class T>
void rebuild_gpu_team(Context& context, const Eigenproblem& eigen, const ScalarFunction& f, const Batch& result) {
  const gpu::ColumnTeams teams = teams_for<T>(result.rows);
  gpu::launch(context, rebuild_kernel<T>, teams.grid(result.count), eigen, f, result, teams);
}

SHOAL_FOR_EACH_TYPE(function_gpu_lanes, void, Context&, const MatrixFunction&);
SHOAL_FOR_EACH_TYPE(rebuild_team_fits, bool, const Context&, int);
SHOAL_FOR_EACH_TYPE(rebuild_gpu_team, void, Context&, const Eigenproblem&, const ScalarFunction&, const Batch&);

}  // namespace shoal::impl
