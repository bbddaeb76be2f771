// The staged method's eigenvalues alone, by QL, with a matrix in each thread.
#include "ops/eigh/rows_ql.hpp"
#include "ops/eigh/staged_handover.hpp"
#include "ops/eigh/tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 64;

// Entries from n on become zero.
template <class R, int N>
SHOAL_DEVICE void load_list(R (&x)[N], const R* from, int n) {
  constexpr int kWide = 16 / sizeof(R);
  SHOAL_UNROLL
  for (int j = 0; j < N; j += kWide) {
    const auto run = j < n ? gpu::Packet<R, kWide>::load(from + j) : gpu::Packet<R, kWide>{};
    SHOAL_UNROLL
    for (int l = 0; l < kWide; ++l) x[j + l] = j + l < n ? run.at[l] : R(0);
  }
}

template <class R, int N>
__global__ void __launch_bounds__(kThreads)
    staged_ql_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Handover from) {
  const Index m = gpu::block_index() * kThreads + gpu::thread_index(), inside = smaller(m, p.a.count - 1);
  const int n = p.order(m);
  if (!gpu::warp_any(n > 0)) return;
  R d[N], e[N];
  load_list(d, from.tridiagonal<R>(inside)[0], n), load_list(e, from.tridiagonal<R>(inside)[1], n);
  const Outline<R>& outline = from.outline<R>(inside);
  const R floor = n > 0 ? coupling_floor(outline.structure == Structure::graded, outline.largest) : 0;
  const bool converged = rows_diagonalize(d, e, p.a.rows, floor, [](int /*i*/, R /*c*/, R /*s*/) {});
  int ranks[N];
  if (n > 0) write_ranked<1>(p, m, n, 0, d, outline.scaling, converged, ranks);
}

}  // namespace

void staged_ql(Context& context, const Eigenproblem& p, const Handover& handover) {
  gpu::with_bucket<kEigvalshQlBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    gpu::launch(context, staged_ql_kernel<Real<T>, kBucket.order>, {ceil_div(p.a.count, kThreads), kThreads}, p,
                handover);
  });
}

}  // namespace shoal::impl
