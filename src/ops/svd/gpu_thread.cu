// svd by Jacobi's method or by bidiagonal QR, with a matrix in each GPU thread's registers.
#include "gpu/staging.hpp"
#include "ops/svd/by_columns.hpp"
#include "ops/svd/grading.hpp"
#include "ops/svd/jacobi.hpp"
#include "ops/svd/register_qr.hpp"
#include "ops/svd/tuning.hpp"

namespace shoal::impl {
namespace {

// These kernels would lose a step of occupancy for a few registers. 0 leaves the choice to the compiler.
template <class T>
constexpr int least_blocks(int order, bool vectors) {
  if (!vectors) return kDtype<T> == SHOAL_COMPLEX128 && order == 4 ? 8 : 0;
  if (kDtype<T> == SHOAL_COMPLEX64) return order == 3 ? 10 : 0;
  return kDtype<T> == SHOAL_FLOAT64 && order == 4 ? 6 : 0;
}

template <class T, int N, class R>
SHOAL_DEVICE Outcome<R> svd_by_register_qr(const auto& t, const SvdProblem& p, R (&d)[N]) {
  T work[3 * N];
  R e[N];
  return svd_around(t, p, work, e, [&]() __attribute__((always_inline)) {
    return diagonalize_in_registers(d, e, [&](int i, const Givens<R>& right, const Givens<R>& left) {
      if (t.has_v) right.apply(N, t.v[i], t.v[i + 1]), left.apply(N, t.u[i], t.u[i + 1]);
    });
  });
}

template <class T, int N, bool kVectors, bool kJacobi>
__global__ void __launch_bounds__(gpu::kLaneBlockSize, least_blocks<T>(N, kVectors))
    svd_thread_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, const SHOAL_GRID_CONSTANT ByColumns io) {
  using R = Real<T>;
  const gpu::Stage<T, N * N> stage(p.a.count);
  T u[N][N], v[N][N], spare[N];
  R s[1][N];
  stage.load(u, io.a);
  const Triplets<R, T(*)[N], Fixed<N>, Fixed<N>> t = {s[0], u, v, {}, {}, {}, {}, kVectors, kVectors};
  const bool graded = is_graded<WholeColumns, R>(t.m, t.n, u);
  // The mark waits in memory. Kept in a register, it makes nvcc recompute the address of each staged element.
  if (stage.in_batch()) p.info[stage.matrix()] = graded ? kAgain : 0;
  Outcome<R> outcome;
  if constexpr (kJacobi) {
    outcome = svd_by_jacobi<WholeColumns>(t, p, spare);
  } else {
    outcome = svd_by_register_qr<T>(t, p, s[0]);
  }
  const auto [info, excess] = outcome;
  if (stage.in_batch()) {
    std::int32_t& code = p.info[stage.matrix()];
    if (info != 0) code = std::int32_t(mark_graded(info, code == kAgain));
    if (p.excess) *p.excess.pointer<R>(stage.matrix()) = excess;
  }
  stage.store(io.s, s);
  if constexpr (kVectors) stage.store(io.u, u), stage.store(io.v, v);
}

template <const auto& kBuckets, bool kVectors, bool kJacobi>
void launch_threads(Context& context, const SvdProblem& p) {
  gpu::with_bucket<kBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, svd_thread_kernel<T, N, kVectors, kJacobi>, gpu::Stage<T, N * N>::grid(p.a.count), p,
                ByColumns(p));
  });
}

}  // namespace

void svd_thread(Context& context, const SvdProblem& p) {
  p.u || p.vh ? launch_threads<kSvdThreadBuckets, true, true>(context, p)
              : launch_threads<kSvdThreadBuckets, false, true>(context, p);
}

void svd_thread_qr(Context& context, const SvdProblem& p) {
  p.u || p.vh ? launch_threads<kSvdThreadQrBuckets, true, false>(context, p)
              : launch_threads<kSvdThreadValuesBuckets, false, false>(context, p);
}

}  // namespace shoal::impl
