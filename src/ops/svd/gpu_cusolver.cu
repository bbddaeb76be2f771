// svd through cuSOLVER's bidiagonal QR, one scaled copy after another, with our own checks around it.
#include <vector>

#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/svd/block_work.hpp"
#include "ops/svd/conventions.hpp"
#include "ops/svd/ways.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 1024;

template <class R>
struct State {
  Scaling<R> scaling;
  int status;
};

template <class T, class R = Real<T>>
__global__ void __launch_bounds__(kThreads) scale_kernel(T* a, Index size, State<R>* state) {
  Extent<R> extent;
  for (Index k = gpu::thread_index(); k < size; k += kThreads) extent.add(a[k]);
  const Scaling<R> scaling(gpu::reduce_block(extent.value(), gpu::shared_memory<R>(), gpu::Larger{}));
  if (gpu::thread_index() == 0) state->scaling = scaling;
  // Entries far below rounding only give the vendor's sums of squares a chance to underflow.
  for (Index k = gpu::thread_index(); k < size; k += kThreads) {
    const T x = scaling.apply(a[k]);
    a[k] = largest_part(x) < kEps<R> * kEps<R> ? T(0) : x;
  }
}

template <class R>
__global__ void __launch_bounds__(kThreads)
    unscale_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, R* s, const State<R>* state) {
  const Scaling<R>& scaling = state->scaling;
  block_for(p.a.cols, [&](int k) { s[k] = abs(unscaled(s[k], scaling, p)); });
  if (gpu::thread_index() == 0)
    Outcome<R>{eigh_info<R>(scaling.finite(), state->status == 0, is_finite(s[0])), scaling.excess()}.store(p, 0);
}

template <class T>
void solve(Context& context, const SvdProblem& p) {
  using R = Real<T>;
  constexpr int kType = cusolver::data_type(kDtype<T>), kRealType = cusolver::data_type(kDtype<R>);
  const int m = p.a.rows, n = p.a.cols;
  const Temporary a(context, kDtype<T>, 1, m, n, Layout::column_major), s(context, kDtype<R>, 1, n, 1);
  const Temporary u(context, p.u.dtype, 1, m, larger(n, p.u.cols), Layout::column_major);
  const Temporary vh(context, p.vh.dtype, 1, n, n, Layout::column_major);
  const Scratch state_memory(context, sizeof(State<R>));
  auto* state = state_memory.get<State<R>>();
  const signed char job_u = !u ? 'N' : (u.cols > n ? 'A' : 'S'), job_v = vh ? 'S' : 'N';
  const auto call = [&](const char* name, auto... rest) {
    cusolver::call(context, name, static_cast<void*>(nullptr), job_u, job_v, Index{m}, Index{n}, kType, a.data,
                   Index{m}, kRealType, s.data, kType, u.data, Index{m}, kType, vh.data, Index{n}, kType, rest...);
  };
  std::size_t device_bytes = 0, host_bytes = 0;
  call("cusolverDnXgesvd_bufferSize", &device_bytes, &host_bytes);
  const Scratch work(context, Index(device_bytes));
  if (context.querying) return;
  std::vector<std::byte> host(host_bytes);

  for (Index k = 0; k < p.a.count; ++k) {
    const SvdProblem one = p.slice(k, 1);
    copy(context, one.a, a);
    gpu::launch(context, scale_kernel<T>, {1, kThreads, kThreads / gpu::kWarp * sizeof(R)}, a.pointer<T>(0),
                Index{m} * n, state);
    call("cusolverDnXgesvd", work.get<void>(), device_bytes, host.data(), host_bytes, &state->status);
    gpu::launch(context, unscale_kernel<R>, {1, kThreads}, one, s.pointer<R>(0), state);
    copy(context, s, one.s), copy(context, u, one.u), copy(context, vh, one.vh);
  }
  for (const Batch& result : {p.u, p.s, p.vh}) invalidate(context, result, p.info);
}

}  // namespace

bool svd_cusolver_available(Context& context) { return cusolver::has(context, "cusolverDnXgesvd"); }

void svd_cusolver(Context& context, const SvdProblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem); });
}

}  // namespace shoal::impl
