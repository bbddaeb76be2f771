// The nearest rotation with a matrix in each GPU thread's registers.
#include "gpu/staging.hpp"
#include "ops/svd/methods.hpp"
#include "ops/svd/rotation.hpp"

namespace shoal::impl {
namespace {

// `from` and `to` come transposed, as the registers are.
template <class R>
__global__ void __launch_bounds__(gpu::kLaneBlockSize)
    rotation_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, const SHOAL_GRID_CONSTANT Batch from,
                    const SHOAL_GRID_CONSTANT Batch to, std::int32_t* marks) {
  const gpu::Stage<R, 9> stage(p.a.count);
  R a[3][3];
  stage.load(a, from);
  const auto info = static_cast<std::int32_t>(rotate_nearest(a, p));
  if (stage.in_batch()) p.info[stage.matrix()] = marks[stage.matrix()] = info;
  stage.store(to, a);
}

}  // namespace

void rotations_thread(Context& context, const SvdProblem& p, const Batch& r, std::int32_t* marks) {
  const auto run = [&]<class R>() {
    gpu::launch(context, rotation_kernel<R>, gpu::Stage<R, 9>::grid(p.a.count), p, p.a.transposed(), r.transposed(),
                marks);
  };
  is_single(r.dtype) ? run.operator()<float>() : run.operator()<double>();
}

}  // namespace shoal::impl
