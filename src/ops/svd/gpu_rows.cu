// The SVD of a bidiagonal matrix by implicit QR, with a few GPU threads for each matrix and many rows of its vectors in
// each. They run the same iteration on their own copies of the matrix, so they exchange nothing.
#include "gpu/team.hpp"
#include "ops/svd/register_qr.hpp"
#include "ops/svd/stages.hpp"
#include "ops/svd/tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 64;

// Writes s, info and the order of the columns. Nothing is less than the padding, so it stays last.
template <int N, class R>
SHOAL_DEVICE void write_values(const SvdProblem& p, const Stages& stages, Index m, R (&d)[N], bool converged) {
  int columns[N];
  SHOAL_UNROLL
  for (int i = 0; i < N; ++i) d[i] = i < p.a.rows ? abs(d[i]) : -1, columns[i] = i;
  sorting_network(Fixed<N>{}, [&](int i, int j) __attribute__((always_inline)) {
    const bool swap = d[i] < d[j];
    swap_where(swap, d[i], d[j]), swap_where(swap, columns[i], columns[j]);
  });
  const Scaling<R> scaling = stages.scaling<R>(m);
  const R poison = stages.conclude(p, m, converged, unscaled(d[0], scaling, p), true);
  const Matrix<R> s = p.s.matrix<R>(m);
  SHOAL_UNROLL
  for (int k = 0; k < N; ++k) {
    if (k < p.s.rows) s(k, 0) = unscaled(d[k], scaling, p) + poison;
    if (stages.columns && k < p.a.rows) stages.columns_of(m)[k] = columns[k];
  }
}

// Thread `part` of a matrix's S has the rows part, part + S, ... of both sides. With S = 0 there are no vectors.
template <class R, int N, int S>
__global__ void __launch_bounds__(kThreads)
    svd_rows_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, const SHOAL_GRID_CONSTANT Stages stages) {
  constexpr int kSplit = larger(S, 1), kRows = ceil_div(N, kSplit);
  const Index thread = gpu::block_index() * kThreads + gpu::thread_index(), m = thread / kSplit;
  const int part = int(thread % kSplit), n = p.a.rows;
  if (m >= p.a.count) return;
  R d[N], e[N];
  const R* given = stages.diagonal<R>(m);
  SHOAL_UNROLL
  for (int i = 0; i < N; ++i) d[i] = i < n ? given[i] : 0, e[i] = i < n ? given[n + i] : 0;
  if constexpr (S == 0) {
    return write_values(p, stages, m, d, diagonalize_in_registers(d, e, [](int, auto, auto) {}));
  } else {
    R z[2][kRows][N];
    SHOAL_UNROLL
    for (int l = 0; l < kRows * N; ++l)
      z[0][l / N][l % N] = z[1][l / N][l % N] = l % N / S == l / N && l % N % S == part ? 1 : 0;
    const bool converged = diagonalize_in_registers(d, e, [&](int i, const Givens<R>& right, const Givens<R>& left) {
      SHOAL_UNROLL
      for (int r = 0; r < kRows; ++r)
        right.apply(1, z[0][r] + i, z[0][r] + i + 1), left.apply(1, z[1][r] + i, z[1][r] + i + 1);
    });
    SHOAL_UNROLL
    for (int l = 0; l < 2 * kRows; ++l) {
      const int side = l / kRows, r = l % kRows;
      SHOAL_UNROLL
      for (int j = 0; j < N; j += 4) {
        gpu::Packet<R, 4> packet = {};
        SHOAL_UNROLL
        for (int k = j; k < smaller(j + 4, N); ++k)
          packet.at[k - j] = side == 0 ? times_sign(z[0][r][k], d[k]) : z[1][r][k];
        if (r * S + part < n && j < n) packet.store(stages.vectors_of<R>(m, side)[r * S + part] + j);
      }
    }
    if (part == 0) write_values(p, stages, m, d, converged);
  }
}

template <const auto& kBuckets>
void launch_rows(Context& context, const SvdProblem& p, const Stages& stages) {
  const auto run = [&]<class R, Bucket kBucket>() {
    gpu::launch(context, svd_rows_kernel<R, kBucket.order, kBucket.threads>,
                {ceil_div(p.a.count * larger(kBucket.threads, 1), kThreads), kThreads}, p, stages);
  };
  is_single(p.s.dtype) ? gpu::with_bucket_of<kBuckets, float>(p.a.rows, run)
                       : gpu::with_bucket_of<kBuckets, double>(p.a.rows, run);
}

}  // namespace

void bidiagonal_by_rows(Context& context, const SvdProblem& p, const Stages& stages) {
  stages.vectors ? launch_rows<kSvdRowsBuckets>(context, p, stages)
                 : launch_rows<kSvdValuesBuckets>(context, p, stages);
}

}  // namespace shoal::impl
