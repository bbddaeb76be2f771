// svd through cuSOLVER's bidiagonal QR, one scaled copy after another, with our own checks around it.
#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/svd/block_work.hpp"
#include "ops/svd/conventions.hpp"
#include "ops/svd/methods.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 1024;

template <class T, class R = Real<T>>
__global__ void __launch_bounds__(kThreads) scale_kernel(T* a, Index size, Scaling<R>* kept) {
  Extent<R> extent;
  for (Index k = gpu::thread_index(); k < size; k += kThreads) extent.add(a[k]);
  const Scaling<R> scaling(gpu::reduce_block(extent.value(), gpu::shared_memory<R>(), gpu::Larger{}));
  if (gpu::thread_index() == 0) *kept = scaling;
  // Entries far below rounding only give the vendor's sums of squares a chance to underflow.
  for (Index k = gpu::thread_index(); k < size; k += kThreads) {
    const T x = scaling.apply(a[k]);
    a[k] = largest_part(x) < kEps<R> * kEps<R> ? T(0) : x;
  }
}

template <class R>
__global__ void __launch_bounds__(kThreads)
    unscale_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, R* s, const Scaling<R>* kept, const int* status) {
  const Scaling<R>& scaling = *kept;
  block_for(p.a.cols, [&](int k) { s[k] = abs(unscaled(s[k], scaling, p)); });
  if (gpu::thread_index() == 0)
    Outcome<R>{eigh_info<R>(scaling.finite(), *status == 0, is_finite(s[0])), scaling.excess()}.store(p, 0);
}

template <class T>
void solve(Context& context, const SvdProblem& p) {
  using R = Real<T>;
  const int m = p.a.rows, n = p.a.cols;
  const Temporary a(context, 1, room_by_columns(p.a)), s(context, 1, {p.s.dtype, n}),
      u(context, 1, {p.u.dtype, m, larger(n, p.u.cols), Layout::column_major}),
      vh(context, 1, {p.vh.dtype, n, n, Layout::column_major}), status(context, 1, kOneInteger);
  const Scratch scaling(context, sizeof(Scaling<R>));
  in_chunks(p.a.count, 1, [&](Chunk chunk) {
    const SvdProblem one = chunk(p);
    copy(context, one.a, a);
    gpu::launch(context, scale_kernel<T>, {1, kThreads, kThreads / gpu::kWarp * sizeof(R)}, a.elements<T>(),
                Index{m} * n, scaling.get<Scaling<R>>());
    cusolver::gesvd(context, a, u, s, vh, status.elements());
    gpu::launch(context, unscale_kernel<R>, {1, kThreads}, one, s.elements<R>(), scaling.get<Scaling<R>>(),
                status.elements());
    copy(context, s, one.s), copy(context, u, one.u), copy(context, vh, one.vh);
  });
  for (const Batch& result : {p.u, p.s, p.vh}) invalidate(context, result, p.info);
}

}  // namespace

void svd_cusolver(Context& context, const SvdProblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem); });
}

}  // namespace shoal::impl
