// svd with two or four GPU threads for each matrix: Jacobi in registers, each thread holding some rows of U and of V.
#include "gpu/team.hpp"
#include "ops/svd/grading.hpp"
#include "ops/svd/jacobi.hpp"
#include "ops/svd/tuning.hpp"

namespace shoal::impl {
namespace {

// Thread s of the S holds rows s, s + S, ...
template <int S>
struct SplitColumns {
  static constexpr bool kMovesColumns = true;  // a whole unrolled sweep overflows the instruction cache
  SHOAL_DEVICE static int row(int own) { return own * S + gpu::Team<S>::rank(); }
  SHOAL_DEVICE static auto sum(const auto& x) { return gpu::reduce_lanes<S>(x); }
  SHOAL_DEVICE static auto largest(const auto& x) { return gpu::reduce_lanes<S>(x, gpu::Larger{}); }
  SHOAL_DEVICE static bool anywhere(bool x) { return gpu::warp_any(x); }
};

// Moves a warp's matrices between global memory and registers, through shared memory so that the accesses coalesce.
template <class T, int N, int S>
class TeamStage {
 public:
  static constexpr int kTeams = gpu::kWarp / S, kSlot = kMostTeamRows * kMostTeamRows + S;
  using Columns = T[N][N / S];

  // Elements outside the batch's shape become zero.
  SHOAL_DEVICE static void load(Columns& to, const Batch& from) {
    const Matrix<T> global = own_matrix(from);
    T values[kTeams][kSteps];
    for_elements(from, global, [&](int team, int step, const T* x) { values[team][step] = x != nullptr ? *x : T(0); });
    SHOAL_UNROLL
    for (int k = 0; k < kTeams * kSteps; ++k) staged(from, k / kSteps, k % kSteps) = values[k / kSteps][k % kSteps];
    gpu::sync_warp();
    SHOAL_UNROLL
    for (int k = 0; k < N * N / S; ++k) to[k % N][k / N] = global.oriented(own(k / N, k % N));
  }

  // Stores the leading block that has the batch's shape.
  SHOAL_DEVICE static void store(const Batch& to, const Columns& from) {
    if (!to) return;
    const Matrix<T> global = own_matrix(to);
    gpu::sync_warp();
    SHOAL_UNROLL
    for (int k = 0; k < N * N / S; ++k) own(k / N, k % N) = global.oriented(from[k % N][k / N]);
    gpu::sync_warp();
    for_elements(to, global, [&](int team, int step, T* x) {
      if (x != nullptr) *x = staged(to, team, step);
    });
  }

 private:
  static constexpr int kLines = gpu::kWarp / kMostTeamRows, kSteps = kMostTeamRows / kLines;

  SHOAL_DEVICE static Matrix<T> own_matrix(const Batch& batch) {
    return batch.matrix<T>(smaller(gpu::Team<S>::matrix(), batch.count - 1));
  }
  SHOAL_DEVICE static T& slot(int team, int row, int col) {
    return gpu::shared_memory<T>()[(gpu::warp_index() * kTeams + team) * kSlot + col * kMostTeamRows + row];
  }
  SHOAL_DEVICE static T& own(int i, int col) { return slot(gpu::lane_index() / S, SplitColumns<S>::row(i), col); }

  // The row or column that this thread moves at `step`, of each matrix in turn.
  SHOAL_DEVICE static int index(bool along_memory, int step) {
    return along_memory ? gpu::lane_index() % kMostTeamRows : gpu::lane_index() / kMostTeamRows + step * kLines;
  }
  SHOAL_DEVICE static T& staged(const Batch& batch, int team, int step) {
    return slot(team, index(!batch.row_major(), step), index(batch.row_major(), step));
  }

  // Calls f(team, step, address), with null where the batch has no such element.
  template <class F>
  SHOAL_DEVICE static void for_elements(const Batch& batch, const Matrix<T>& global, F f) {
    const Index teams = batch.count - (gpu::Team<S>::matrix() - gpu::lane_index() / S);
    SHOAL_UNROLL
    for (int team = 0; team < kTeams; ++team) {
      T* data = bits_as<T*>(gpu::shuffle(bits_as<double>(global.data), team * S));
      SHOAL_UNROLL
      for (int step = 0; step < kSteps; ++step) {
        const int row = index(!batch.row_major(), step), col = index(batch.row_major(), step);
        const bool there = team < teams && row < batch.rows && col < batch.cols;
        f(team, step, there ? data + (row * batch.row_stride + col * batch.col_stride) : nullptr);
      }
    }
  }
};

template <class T, int N, int S, bool kVectors>
__global__ void __launch_bounds__(gpu::Team<S>::kBlockSize)
    svd_team_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, const SHOAL_GRID_CONSTANT Batch v_columns) {
  using R = Real<T>;
  using Stage = TeamStage<T, N, S>;
  T u[N][N / S], v[N][N / S], spare[N / S];
  R s[N];
  Stage::load(u, p.a);
  const Triplets<R, T(*)[N / S], Fixed<N / S>, Fixed<N>> t = {s, u, v, {}, {}, {}, {}, kVectors, kVectors};
  const bool graded = is_graded<SplitColumns<S>, R>(t.m, t.n, u);
  const auto [info, excess] = svd_by_jacobi<SplitColumns<S>>(t, p, spare);
  if constexpr (kVectors) Stage::store(p.u, u), Stage::store(v_columns, v);
  const Index m = gpu::Team<S>::matrix();
  if (m >= p.a.count || gpu::Team<S>::rank() != 0) return;
  Outcome<R>{mark_graded(info, graded), excess}.store(p, m);
  const Matrix<R> values = p.s.matrix<R>(m);
  SHOAL_UNROLL
  for (int k = 0; k < N; ++k)
    if (k < p.s.rows) values(k, 0) = s[k];
}

}  // namespace

void svd_team(Context& context, const SvdProblem& p) {
  gpu::with_bucket<kSvdTeamBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order, S = kBucket.threads;
    gpu::launch(context, p.u || p.vh ? svd_team_kernel<T, N, S, true> : svd_team_kernel<T, N, S, false>,
                gpu::Team<S>::grid(p.a.count, sizeof(T) * TeamStage<T, N, S>::kSlot), p, p.vh.adjoint());
  });
}

}  // namespace shoal::impl
