// QR through cuSOLVER, on column-major copies.
#include "core/scratch.hpp"
#include "gpu/team.hpp"
#include "math/householder.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/qr/methods.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 512;

// A block takes a column.
template <class T>
__global__ void __launch_bounds__(kThreads) scale_kernel(T* a, int m, Real<T>* powers) {
  using R = Real<T>;
  T* column = a + gpu::block_index() * m;
  Extent<R> extent;
  for (int i = gpu::thread_index(); i < m; i += kThreads) extent.add(column[i]);
  const R power = column_power(gpu::reduce_block(extent.value(), gpu::shared_memory<R>(), gpu::Larger{}));
  for (int i = gpu::thread_index(); i < m; i += kThreads) column[i] = column[i] * reciprocal(power);
  if (gpu::thread_index() == 0) powers[gpu::block_index()] = power;
}

template <class T>
__global__ void __launch_bounds__(kThreads) unscale_kernel(T* a, int m, const Real<T>* powers, Part part) {
  const Index j = gpu::block_index();
  for (int i = gpu::thread_index(); i < m && (i <= j || part == Part::all); i += kThreads)
    a[j * m + i] = a[j * m + i] * powers[j];
}

// Calls step() while each column of the one matrix `a` is divided by a power of two, and then scales `part` back.
template <class Step>
void with_scaled_columns(Context& context, const Batch& a, const Batch& powers, Part part, Step step) {
  with_type(a.dtype, [&]<class T>() {
    const gpu::Grid grid = {a.cols, kThreads, sizeof(T) * kThreads / gpu::kWarp};
    gpu::launch(context, scale_kernel<T>, grid, static_cast<T*>(a.data), a.rows, static_cast<Real<T>*>(powers.data));
    step();
    gpu::launch(context, unscale_kernel<T>, grid, static_cast<T*>(a.data), a.rows, static_cast<Real<T>*>(powers.data),
                part);
  });
}

}  // namespace

bool cusolver_takes(Context& context, const Batch& x, int steps) {
  // It counts elements in 32 bits, and refuses 2^23 rows.
  return steps > 0 && x.rows < 1 << 23 && Index{x.rows} * larger(x.cols, steps) < Index{1} << 30 &&
         cusolver::has(context, cusolver::Routine::geqrf);
}

void factor_by_cusolver(Context& context, const Batch& factors, const Batch& tau) {
  const Temporary a(context, 1, room_by_columns(factors)), scalars(context, 1, room_like(tau)),
      powers(context, 1, {real_dtype(a.dtype), a.cols});
  in_chunks(factors.count, 1, [&](Chunk one) {
    copy(context, one(factors), a);
    with_scaled_columns(context, a, powers, Part::upper, [&] { cusolver::geqrf(context, a, scalars); });
    copy(context, a, one(factors)), copy(context, scalars, one(tau));
  });
}

void reflect_by_cusolver(Context& context, const Reflection& p) {
  const int m = p.result.rows, n = p.result.cols, steps = p.steps();
  const Temporary c(context, 1, room_by_columns(p.result)), tau(context, 1, room_like(p.tau)),
      v(context, 1, {p.c.dtype, m, steps, Layout::column_major}),
      powers(context, 1, {p.c ? real_dtype(c.dtype) : 0, n});
  in_chunks(p.result.count, 1, [&](Chunk one) {
    copy(context, one(p.factors), p.c ? Batch(v) : c.block(0, 0, m, steps), Part::lower, true);
    copy(context, one(p.tau), tau);
    if (p.c) {
      copy(context, one(p.c), c);
      with_scaled_columns(context, c, powers, Part::all, [&] { cusolver::ormqr(context, v, tau, c, p.adjoint); });
    } else {
      fill(context, c.block(0, steps, m, n - steps), 0, 0);
      cusolver::orgqr(context, c, tau);
    }
    copy(context, c, one(p.result));
  });
}

}  // namespace shoal::impl
