// Systems that share their matrix, with a right-hand side in each SIMD lane and the basis as plain numbers, or
// with registers along the right-hand sides.
#include "cpu/lanes.hpp"
#include "ops/lstsq/basis.hpp"
#include "ops/lstsq/cpu_basis_rows.hpp"
#include "ops/lstsq/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, int K, class E = cpu::Lanes<T, 1>>
void solve_group(const LeastSquares& p, const Batch& records, cpu::Group group, E* b) {
  using R = Real<E>;
  using Of = Record<T, K>;
  const Of record = {reinterpret_cast<const typename Of::Line*>(records.pointer<T>(group.first)), p.a.rows};
  BasisSolver<E, K> solver(p, record);
  for (int col = 0; col < p.b.cols; ++col) {
    E x[K];
    cpu::load(Rows<E>{b, 1}, p.b.block(0, col, p.b.rows, 1), group);
    R residual = solver.solve(b, x);
    cpu::store(p.x.block(0, col, p.x.rows, 1), Rows<E>{x, 1}, group);
    if (p.residuals) cpu::store(p.residuals.block(col, 0, 1, 1), Rows<R>{&residual, 1}, group);
  }
  cpu::store_info(p.info, solver.info(), group);
  for (Index m = group.first; m < group.first + group.count; ++m) {
    const bool failed = p.info[m] != 0;
    finish_system(p, m, record, failed);
    if (!p.singular_values) continue;
    const Matrix<Real<T>> values = p.singular_values.matrix<Real<T>>(m);
    for (int k = 0; k < p.a.cols; ++k) values(k, 0) = failed ? kNaN<T> : record.singular_value(k);
  }
}

template <class T, int K>
void solve_along_rows(Context& context, const LeastSquares& p, const Batch& records) {
  using Solver = cpu::RowSolver<T, K>;
  constexpr Index kLength = 512;  // the systems for which a task arranges the basis
  const Index run = sharing(p.a), pieces = ceil_div(run, kLength);
  const double cost = 0.5 * double(smaller(run, kLength)) * K * p.b.rows;
  cpu::parallel_for(context, p.a.count / run * pieces, Solver::work_bytes(p.a.rows), cost,
                    [&](Index item, std::byte* work) {
                      const Index start = item / pieces * run, begin = start + item % pieces * kLength;
                      const Record<T, K> record = {
                          reinterpret_cast<const typename Record<T, K>::Line*>(records.pointer<T>(begin)), p.a.rows};
                      Solver(p, record, work).solve(begin, smaller(begin + kLength, start + run));
                    });
}

}  // namespace

template <Isa>
void solve_by_bases_cpu(Context& context, const LeastSquares& p, const Batch& records) {
  gpu::with_bucket<kBasisBuckets>(p.a.dtype, p.a.cols, [&]<class T, Bucket kBucket>() {
    using E = cpu::Lanes<T, 1>;
    if constexpr (cpu::kHasRows<T, kBucket.order>) {
      if (cpu::RowSolver<T, kBucket.order>::takes(p)) return solve_along_rows<T, kBucket.order>(context, p, records);
    }
    const Index run = sharing(p.a), groups = ceil_div(run, kLanes<E>);
    const double cost = 3.0 * (kBucket.order + 4) * p.b.rows * p.b.cols;
    cpu::parallel_for(
        context, p.a.count / run * groups, p.b.rows * Index{sizeof(E)}, cost, [&](Index item, std::byte* work) {
          const Index first = item % groups * kLanes<E>;
          const cpu::Group group = {item / groups * run + first, int(smaller<Index>(run - first, kLanes<E>))};
          solve_group<T, kBucket.order>(p, records, group, reinterpret_cast<E*>(work));
        });
  });
}

template void solve_by_bases_cpu<cpu::kIsa>(Context&, const LeastSquares&, const Batch&);

}  // namespace shoal::impl
