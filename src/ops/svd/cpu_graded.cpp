// svd of the marked matrices on the CPU. A group that holds one goes through the lanes as a whole.
#include <algorithm>

#include "cpu/lanes.hpp"
#include "ops/svd/graded.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {
namespace {

template <class E>
Stored<E> lane_of(const E& x, int lane) {
  if constexpr (kIsComplex<E>) {
    return {lane_of(x.re, lane), lane_of(x.im, lane)};
  } else {
    return reinterpret_cast<const Number<E>*>(&x)[lane];
  }
}

template <class E>
void solve_group(const SvdProblem& p, cpu::Group group, E* memory) {
  const std::int32_t* marks = p.info + group.first;
  if (std::count(marks, marks + group.count, kAgain) == 0) return;
  const Alone crew;
  const GradedSvd<Alone, E> solver(crew, p, memory);
  cpu::load(solver.a, p.a.transposed(), group);
  const Outcome<Real<E>> outcome = solver.run();
  for (int lane = 0; lane < group.count; ++lane)
    store_graded<Stored<E>>(crew, p, group.first + lane, marks[lane] == kAgain, solver, outcome,
                            [lane](const auto& x) { return lane_of(x, lane); });
}

}  // namespace

template <Isa>
void svd_cpu_graded(Context& context, const SvdProblem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    cpu::for_each_group<E>(context, p.a.count, GradedSvd<Alone, E>::elements(p), 20.0 * p.a.rows * p.a.cols * p.a.cols,
                           [&](cpu::Group group, E* memory) { solve_group(p, group, memory); });
  });
}

template void svd_cpu_graded<cpu::kIsa>(Context&, const SvdProblem&);

}  // namespace shoal::impl
