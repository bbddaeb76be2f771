// eig and schur with a matrix in shared memory for each team of 1 to 32 threads.
#include "ops/common/for_crews.hpp"
#include "ops/eig/solve.hpp"
#include "ops/eig/tuning.hpp"

namespace shoal::impl::eig {
namespace {

// The elements from one team's work space to the next. The teams of a warp start `size` banks apart.
template <class T>
Index team_stride(const Problem& p, int size) {
  const Index elements = Work<T>::elements(p.a.rows, p.goal());
  return size == gpu::kWarp ? round_up(elements, 4) : round_up(elements - size, 2 * size) + size;
}

// With a constant size of 1 the smallest matrices take up to a third less time. Larger teams gain nothing by one.
template <class T, bool kSingle>
__global__ void __launch_bounds__(gpu::kWarp)
    eig_team_kernel(const SHOAL_GRID_CONSTANT Problem p, int size, int stride) {
  if constexpr (kSingle) size = 1;
  const WarpCrew crew(size);
  const Index m = gpu::block_index() * (gpu::kWarp / size) + crew.index_in_warp();
  T* memory = gpu::shared_memory<T>() + crew.index_in_warp() * stride;
  solve_matrix(crew, OwnSteps{}, p, smaller(m, p.a.count - 1), m < p.a.count, memory);
}

template <class T>
gpu::Grid team_grid(const Problem& p, int size) {
  const int teams = gpu::kWarp / size;
  return {ceil_div(p.a.count, teams), gpu::kWarp, teams * team_stride<T>(p, size) * sizeof(T)};
}

}  // namespace

bool team_fits(Context& context, const Problem& p) {
  return with_type(p.a.dtype, [&]<class T>() { return team_grid<T>(p, team_size(context, p)).fits(context); });
}

void by_teams(Context& context, const Problem& p) {
  const int size = team_size(context, p);
  with_type(p.a.dtype, [&]<class T>() {
    gpu::launch(context, size == 1 ? eig_team_kernel<T, true> : eig_team_kernel<T, false>, team_grid<T>(p, size), p,
                size, int(team_stride<T>(p, size)));
  });
}

}  // namespace shoal::impl::eig
