// V f(w) V^H at large orders: one triangle, on the tensor cores.
#include "gpu/tensor_product.hpp"
#include "math/scaling.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/hermitian_functions/spectrum.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 256;

// Updates info, and replaces the eigenvalues by their images over a power of two, which goes to `scales`. The tensor
// cores would lose digits near either end of the range.
template <class R>
__global__ void __launch_bounds__(kThreads) images_kernel(const SHOAL_GRID_CONSTANT Eigenproblem eigen,
                                                          const SHOAL_GRID_CONSTANT Functions functions, R* scales) {
  const Index m = gpu::block_index();
  const int n = eigen.w.rows;
  R *w = eigen.w.pointer<R>(m), *partial = gpu::shared_memory<R>();
  const ScalarFunction f = functions.at<R>(m);
  const R top = w[n - 1], level = f.level(R(f.floor), top);
  gpu::sync_block();
  Extent<R> extent;
  R from_outside = 0;  // the eigenvalues from the first outside the domain on
  for (int k = gpu::thread_index(); k < n; k += kThreads) {
    const Image<R> image = image_of(f, w[k], top, level);
    extent.add(w[k] = image.value), from_outside = larger(from_outside, image.in_domain ? R(0) : R(n - k));
  }
  const R largest = gpu::reduce_block(extent.value(), partial, gpu::Larger{});
  from_outside = gpu::reduce_block(from_outside, partial + kThreads / gpu::kWarp, gpu::Larger{});
  const R scale = power_of_two_below(smaller(larger(largest, kSmallestNormal<R>), 1 / kSmallestNormal<R>));
  for (int k = gpu::thread_index(); k < n; k += kThreads) w[k] /= scale;
  if (gpu::thread_index() != 0) return;
  const R solved = floor_info(f, R(f.floor), level, R(eigen.info[m]));
  const R outside = from_outside > 0 ? R(n + 1) - from_outside : R(0);
  eigen.info[m] = static_cast<std::int32_t>(function_info(solved, outside, is_finite(largest))), scales[m] = scale;
}

template <class T>
struct Rebuild {
  Batch scaled, v, triangle;
  const Real<T>* scales;

  SHOAL_DEVICE gpu::TensorTerms<T> operator()(Index m) const {
    const auto rows = [m](const Batch& x, bool conjugated) {
      return gpu::Pitched<T>{x.pointer<T>(m), x.row_stride, conjugated};
    };
    return {rows(scaled, false), rows(v, true), rows(triangle, false), v.rows, v.rows, v.rows, scales[m], 0, true};
  }
};

}  // namespace

void function_tensor(Context& context, const MatrixFunction& p) {
  const Batch& a = p.spectrum.a;
  const int n = a.rows;
  const Room padded = {a.dtype, n, round_up(n, 4)}, values = {real_dtype(a.dtype), n}, number = {values.dtype, 1};
  const auto step = [&](Chunk part, const Batch& w, const Batch& scales, const Batch& x, const Batch& y,
                        const Batch& z) {
    const Batch v = x.block(0, 0, n, n), scaled = y.block(0, 0, n, n), triangle = z.block(0, 0, n, n);
    const Eigenproblem eigen = {part(a), w, v, part(p.spectrum.info)};
    eigh(context, eigen);
    with_type(a.dtype, [&]<class T>() {
      using R = Real<T>;
      gpu::launch(context, images_kernel<R>, {part.length, kThreads, 2 * sizeof(R) * kThreads / gpu::kWarp}, eigen,
                  part(p).f, scales.elements<R>());
      for_each_element(context, scaled, ScaleColumns<T>{eigen, scaled});
      gpu::launch_tensor_products<T, gpu::Transposed::right>(context, part.length, n, n,
                                                             Rebuild<T>{scaled, v, triangle, scales.elements<R>()});
    });
    complete_hermitian(context, triangle, part(p.spectrum.v), eigen.info);
  };
  with_temporaries(context, a.count, {values, number, padded, padded, padded}, step);
}

}  // namespace shoal::impl
