// The nearest rotation with a matrix in each SIMD lane.
#include <atomic>

#include "cpu/lanes.hpp"
#include "ops/svd/methods.hpp"
#include "ops/svd/rotation.hpp"

namespace shoal::impl {

template <Isa>
bool rotations_cpu_lanes(Context& context, const SvdProblem& p, const Batch& r, std::int32_t* marks) {
  std::atomic<bool> marked = context.querying;
  const auto run = [&]<class R>() {
    cpu::for_each_group<R>(context, p.a.count, 0, 2400, [&](cpu::Group group, R* /*work*/) {
      R a[3][3];
      cpu::load(Rows<R>{a[0], 3}, p.a.transposed(), group);
      const R info = rotate_nearest(a, p);
      if (any(info == R(kAgain)) && !marked) marked = true;
      cpu::store_info(p.info, info, group), cpu::store_info(marks, info, group);
      cpu::store(r.transposed(), Rows<R>{a[0], 3}, group);
    });
  };
  is_single(r.dtype) ? run.template operator()<cpu::Lanes<float, 2>>()
                     : run.template operator()<cpu::Lanes<double, 2>>();
  return marked;
}

template bool rotations_cpu_lanes<cpu::kIsa>(Context&, const SvdProblem&, const Batch&, std::int32_t*);

}  // namespace shoal::impl
