// Matrix functions by eigh, and then a team of GPU threads for each matrix.
#include "gpu/column_team.hpp"
#include "ops/hermitian_functions/spectrum.hpp"

namespace shoal::impl {
namespace {

// Thread j forms column j from the diagonal down, and the upper triangle mirrors it.
template <class T>
__global__ void __launch_bounds__(gpu::kMostColumnThreads)
    rebuild_kernel(const SHOAL_GRID_CONSTANT Eigenproblem eigen, const SHOAL_GRID_CONSTANT Functions functions,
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
  const ScalarFunction f = functions.at<R>(m);
  const R top = w(result.rows - 1, 0), level = f.level(R(f.floor), top);
  const R solved = n > 0 ? floor_info(f, R(f.floor), level, R(eigen.info[m])) : R(0);
  const Image<R> image = own < n ? image_of(f, w(own, 0), top, level) : Image<R>{0, true};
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

bool team_fits(Context& context, const MatrixFunction& p) {
  return with_type(p.spectrum.a.dtype, [&]<class T>() { return teams_for<T>(p.spectrum.a.rows).fit(context); });
}

void function_team(Context& context, const MatrixFunction& p) {
  after_eigh(context, p, false, [&](Chunk part, const Eigenproblem& eigen, const Batch& /*spare*/) {
    with_type(eigen.a.dtype, [&]<class T>() {
      const gpu::ColumnTeams teams = teams_for<T>(eigen.a.rows);
      gpu::launch(context, rebuild_kernel<T>, teams.grid(part.length), eigen, part(p).f, part(p.spectrum.v), teams);
    });
  });
}

}  // namespace shoal::impl
