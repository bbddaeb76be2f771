// LU with the whole matrix in the registers of a team, between one read and one write and without scratch memory.
// Each type has a file that compiles its kernels.
#pragma once

#include "gpu/cyclic.hpp"
#include "ops/lu/team_results.hpp"
#include "ops/lu/tuning.hpp"

namespace shoal::impl {

template <class Rows, class T = typename Rows::Element>
constexpr int kTeamBytes =
    Rows::Team::template stride<T>(int(sizeof(typename Rows::Shared) + sizeof(T) * Rows::kWholePitch * Rows::kColumns));

// Left free, the compiler would give up a step of occupancy to load the factors of a solve early. With entries of 8
// bytes, its own choice is the faster at the multiples of 16.
template <class Rows, class T = typename Rows::Element>
constexpr int least_blocks() {
  if (sizeof(T) == 8 && Rows::kColumns % 16 == 0) return 0;
  const int others = (kIsComplex<T> ? 40 : 24) + 8 * (Rows::kPerThread > 1 && sizeof(Rows::a) < 400);
  return gpu::blocks_with_registers(Rows::Team::kBlockSize, larger<int>(sizeof(Rows::a) / 4 + others, 64));
}

// Reads along memory; row-major input then turns around in the work matrix.
template <class Rows, class T = typename Rows::Element>
SHOAL_DEVICE Screened load_rows(Rows& team, const Elimination& p, Index m) {
  const Batch& batch = p.a;
  const bool by_rows = batch.row_major();
  const Matrix<T> a = batch.matrix<T>(m);
  const auto for_entries = [&](auto f) {
    SHOAL_UNROLL
    for (int j = 0; j < Rows::kColumns; ++j) {
      SHOAL_UNROLL
      for (int r = 0; r < Rows::kPerThread; ++r) f(team.a[r][j], r, j);
    }
  };
  if (fills_bucket<Rows>(batch)) {
    const T* first = a.data + team.row(0);
    for_entries([&](T& x, int r, int j) { x = first[j * Rows::kRows + r * team.size()]; });
  } else {
    const Index along = by_rows ? a.col_stride : a.row_stride, across = by_rows ? a.row_stride : a.col_stride;
    const int lines = by_rows ? batch.rows : batch.cols, length = by_rows ? batch.cols : batch.rows;
    const T* next[Rows::kPerThread];
    int present[Rows::kPerThread];
    SHOAL_UNROLL
    for (int r = 0; r < Rows::kPerThread; ++r)
      next[r] = a.data + team.row(r) * along, present[r] = team.row(r) < length ? lines : 0;
    for_entries([&](T& x, int r, int j) { x = j < present[r] ? *next[r] : T(0), next[r] += across; });
    for_entries([&](T& x, int /*r*/, int /*j*/) { x = a.oriented(x); });
  }
  const Real<T> limit = entry_limit<T>(p);
  bool below = true;
  for_entries([&](T& x, int /*r*/, int /*j*/) { below &= is_below(x, limit); });
  const auto for_held = [&](auto f) {
    for_entries([&](T& x, int r, int j) {
      if (team.holds(r)) f(x, r, j);
    });
  };
  if (by_rows) {
    for_held([&](T& x, int r, int j) { team.work(j, team.row(r)) = x; });
    Rows::Team::sync();
  }
  // A huge matrix is shrunk in the work matrix too, which costs the others no registers.
  bool in_work = by_rows;
  const Screened screened = screen(team, p, below, [&](auto f) {
    if (!in_work) for_held([&](T& x, int r, int j) { team.work(team.row(r), j) = x; });
    in_work = true;
    SHOAL_UNROLL_BY(1)
    for (int k = 0; k < Rows::kPerThread * Rows::kColumns; ++k)
      if (team.holds(k / Rows::kColumns)) f(team.work(team.row(k / Rows::kColumns), k % Rows::kColumns));
  });
  if (in_work) for_held([&](T& x, int r, int j) { x = team.work(team.row(r), j); });
  return screened;
}

template <class Rows, class T = typename Rows::Element>
__global__ void __launch_bounds__(Rows::Team::kBlockSize, least_blocks<Rows>())
    lu_team_kernel(const SHOAL_GRID_CONSTANT Elimination p) {
  using Team = typename Rows::Team;
  using Shared = typename Rows::Shared;
  auto* shared = reinterpret_cast<Shared*>(gpu::shared_memory<char>() + Team::index_in_block() * kTeamBytes<Rows>);
  Rows team(*shared, p.a.rows, reinterpret_cast<T*>(shared + 1));
  // A spare team repeats the last matrix, and has read it before a team of its warp can overwrite it.
  if (!gpu::warp_any(Team::matrix() < p.a.count)) return;
  const Screened screened = load_rows(team, p, smaller(Team::matrix(), p.a.count - 1));
  team.eliminate(0, p.a.cols, p.pivoting);
  team_lu_results<Team::kBlockSize / Team::kPerBlock>(team, p, Team::matrix(), screened);
}

template <class T>
bool LuTeams<T>::launch(Context& context, const Elimination& p, bool only_ask) {
  return gpu::with_bucket_of<kLuTeamBuckets, T, bool>(larger(p.a.rows, p.a.cols), [&]<class, Bucket kBucket>() {
    using Rows = RowTeam<T, kBucket.threads, ceil_div(kBucket.order, kBucket.threads), kBucket.order, true>;
    const gpu::Grid grid = Rows::Team::grid(p.a.count, kTeamBytes<Rows>);
    if (!only_ask) gpu::launch(context, lu_team_kernel<Rows>, grid, p);
    return grid.fits(context);
  });
}

}  // namespace shoal::impl
