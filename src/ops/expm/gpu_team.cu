// The exponential with the working matrices in the registers of a square team, which may be a single thread. Thread
// (y, x) has rows y, y + side, ... and columns x, x + side, ...; a product's factors pass through shared memory.
#include "gpu/staging.hpp"
#include "gpu/team.hpp"
#include "ops/expm/squaring.hpp"
#include "ops/expm/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, int kOrder, int kSide>
class ExponentialInRegisters {
  using R = Real<T>;
  static constexpr int kTile = kOrder / kSide, kRun = kTile == 3 && sizeof(T) < 16 ? 4 : kTile;
  // Row k of a factor in shared memory has a run for each thread along the side.
  static constexpr int kPitch = kSide * kRun + int{16 / sizeof(T)};
  using Run = gpu::Packet<T, kRun>;

 public:
  using Team = gpu::Team<kSide * kSide>;
  static constexpr int kBytes =
      Team::template stride<Run>(2 * kOrder * kPitch * sizeof(T) + (kOrder + Team::kWarps) * sizeof(R));

  const int n;
  T m[kWorkingMatrices][kTile][kTile];

  SHOAL_DEVICE explicit ExponentialInRegisters(int order) : n(order) {}

  SHOAL_DEVICE void each(auto f) {
    for_tile([&](int r, int c) { f(y() + r * kSide, x() + c * kSide, entries(r, c)); });
  }
  SHOAL_DEVICE void each_diagonal(auto f) {
    if (kSide > 1) Team::sync();
    if (x() != y()) return;
    SHOAL_UNROLL
    for (int r = 0; r < kTile; ++r) f(entries(r, r), originals_[r], unit(y() + r * kSide));
  }
  SHOAL_DEVICE R& unit(int i) { return kSide == 1 ? units_[i] : reals()[i]; }

  SHOAL_DEVICE R largest(R value) const {
    if constexpr (kSide == 1) return value;
    if (Team::kWarps > 1) Team::sync();
    return Team::reduce(value, reals() + kOrder, gpu::Larger{});
  }
  SHOAL_DEVICE static bool in_step(bool mask) { return kSide == 1 ? mask : Team::any(mask); }

  SHOAL_DEVICE void multiply(int to, int left, int right, bool add) {
    if (!add) for_tile([&](int r, int c) { m[to][r][c] = T(0); });
    if constexpr (kSide == 1) {
      SHOAL_UNROLL
      for (int k = 0; k < kOrder; ++k)
        for_tile([&](int r, int c) { m[to][r][c] = mul_add(m[left][r][k], m[right][k][c], m[to][r][c]); });
    } else {
      T *columns = factors() + y() * kRun, *rows = factors() + kOrder * kPitch + x() * kRun;
      Team::sync();
      SHOAL_UNROLL
      for (int k = 0; k < kTile; ++k) {
        Run column = {}, row = {};
        SHOAL_UNROLL
        for (int l = 0; l < kTile; ++l) column.at[l] = m[left][l][k], row.at[l] = m[right][k][l];
        column.store(columns + (x() + k * kSide) * kPitch), row.store(rows + (y() + k * kSide) * kPitch);
      }
      Team::sync();
      // The padding is zero outside its own block, so the sum may run into it.
      constexpr int kSteps = kOrder % 4 == 0 && sizeof(T) == 4 ? 4 : 2;
      SHOAL_UNROLL_BY(1)
      for (int first = 0; first < n; first += kSteps, columns += kSteps * kPitch, rows += kSteps * kPitch) {
        SHOAL_UNROLL
        for (int k = 0; k < kSteps; ++k) {
          const Run column = Run::load(columns + k * kPitch), row = Run::load(rows + k * kPitch);
          for_tile([&](int r, int c) { m[to][r][c] = mul_add(column.at[r], row.at[c], m[to][r][c]); });
        }
      }
    }
  }

 private:
  SHOAL_DEVICE static int y() { return Team::rank() / kSide; }
  SHOAL_DEVICE static int x() { return Team::rank() % kSide; }
  SHOAL_DEVICE static T* factors() {
    return reinterpret_cast<T*>(gpu::shared_memory<char>() + Team::index_in_block() * kBytes);
  }
  SHOAL_DEVICE static R* reals() { return reinterpret_cast<R*>(factors() + 2 * kOrder * kPitch); }

  SHOAL_DEVICE static void for_tile(auto f) {
    SHOAL_UNROLL
    for (int r = 0; r < kTile; ++r) {
      SHOAL_UNROLL
      for (int c = 0; c < kTile; ++c) f(r, c);
    }
  }
  SHOAL_DEVICE auto entries(int r, int c) {
    return [this, r, c](int k) -> T& { return m[k][r][c]; };
  }

  T originals_[kTile];
  R units_[kTile];  // of a single thread
};

template <class T, int kOrder, int kSide>
__global__ void __launch_bounds__(gpu::Team<kSide * kSide>::kBlockSize)
    expm_team_kernel(const SHOAL_GRID_CONSTANT Exponential p) {
  using Work = ExponentialInRegisters<T, kOrder, kSide>;
  Work work(p.a.rows);
  const Index matrix = Work::Team::matrix();
  const bool in_batch = matrix < p.a.count;
  const auto inside = [&](int i, int j) { return in_batch && i < work.n && j < work.n; };
  if constexpr (kSide == 1) {
    gpu::Stage<T, kOrder * kOrder>(p.a.count).load(work.m[0], p.a);
  } else {
    const Matrix<T> a = p.a.matrix<T>(smaller(matrix, p.a.count - 1));
    work.each([&](int i, int j, auto x) { x(0) = inside(i, j) ? a.get(i, j) : T(0); });
  }
  const auto info = std::int32_t(exponentiate<T>(work));
  if (in_batch && Work::Team::rank() == 0) p.info[matrix] = info;
  if constexpr (kSide == 1) {
    gpu::Stage<T, kOrder * kOrder>(p.a.count).store(p.result, work.m[kResult]);
  } else {
    const Matrix<T> result = p.result.matrix<T>(smaller(matrix, p.a.count - 1));
    work.each([&](int i, int j, auto x) {
      if (inside(i, j)) result.set(i, j, x(kResult));
    });
  }
}

// Returns f(kernel, grid).
template <class Result, class F>
Result with_kernel(const Batch& a, F f) {
  return gpu::with_bucket<kExpmTeamBuckets, Result>(a.dtype, a.rows, [&]<class T, Bucket kBucket>() {
    constexpr int kOrder = kBucket.order, kSide = kBucket.threads;
    using Work = ExponentialInRegisters<T, kOrder, kSide>;
    return f(expm_team_kernel<T, kOrder, kSide>,
             kSide == 1 ? gpu::Stage<T, kOrder * kOrder>::grid(a.count) : Work::Team::grid(a.count, Work::kBytes));
  });
}

}  // namespace

bool expm_team_fits(Context& context, const Exponential& p) {
  return fits_a_bucket<kExpmTeamBuckets>(context, p) &&
         with_kernel<bool>(p.a, [&](auto /*kernel*/, gpu::Grid grid) { return grid.fits(context); });
}

void expm_team(Context& context, const Exponential& p) {
  with_kernel<void>(p.a, [&](auto kernel, gpu::Grid grid) { gpu::launch(context, kernel, grid, p); });
}

}  // namespace shoal::impl
