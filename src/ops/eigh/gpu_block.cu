// eigh at any order, in stages: Householder reduction, then divide and conquer and the transformation back, or
// bisection for eigenvalues alone.
#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "ops/eigh/bisection.hpp"
#include "ops/eigh/block_io.hpp"
#include "ops/eigh/block_stages.hpp"
#include "ops/eigh/methods.hpp"
#include "ops/eigh/secular.hpp"

namespace shoal::impl {
namespace {

constexpr int kMostThreads = 512;

// Places the pieces of `count` matrices in `memory`, if there is any, and returns the bytes that they take.
template <class T>
Index lay_out(const Context& context, const Eigenproblem& p, Index count, std::byte* memory, Reductions<T>& r) {
  const Index n = p.a.rows, pitch = r.pitch = round_up(p.a.rows, 8);
  Index used = 0;
  const auto place = [&]<class... X>(Index length, Pieces<X>&... pieces) {
    ((pieces = {reinterpret_cast<X*>(memory != nullptr ? memory + used : nullptr), length},
      used += round_up(count * length * Index{sizeof(X)}, 32)),
     ...);
  };
  place(1, r.scaling, r.sorted);
  place(pitch, r.d, r.e, r.tau, r.poles, r.ranks);
  place(pitch * pitch, r.reflectors);
  place(reduction_work_bytes(context, p.a), r.work);
  if (!p.v) return used;
  place(pitch, r.roots, r.children, r.numbers);
  place(n * pitch, r.vectors, r.spare, r.duals);
  place(n * kPanel, r.weights);
  place(kIsComplex<T> ? p.w.rows * pitch : 0, r.results);
  return used;
}

// Scales each matrix, for bisection as high as it goes, and ranks the rows of a graded one. `orders` receives 0 for
// those that are set aside.
template <class T>
__global__ void __launch_bounds__(kMostThreads)
    survey_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r, bool defers,
                  std::int32_t* orders) {
  using R = Real<T>;
  const Index m = gpu::block_index();
  const int n = p.order(m);
  const Survey<R> survey = n > 0 ? survey_matrix<T>(p, m, n, defers, r.d[m], gpu::shared_memory<R>()) : Survey<R>{};
  const bool sorted = survey.graded && !p.v;
  for (int i = gpu::thread_index(); i < n && sorted; i += gpu::block_size()) r.ranks[m][i] = rank_among(r.d[m], n, i);
  if (gpu::thread_index() != 0) return;
  orders[m] = survey.set_aside ? 0 : n, *r.sorted[m] = sorted;
  *r.scaling[m] = p.v ? Scaling<R>(survey.extent) : lifted_scaling(survey.extent);
}

template <class R>
SHOAL_DEVICE void bisect_all(R* d, const R* e, int n, bool graded, SturmRow<R>* rows) {
  R largest = 0;
  for (int i = gpu::thread_index(); i < n; i += gpu::block_size())
    largest = larger(largest, abs(d[i]) + abs(coupling_at(e, n, i - 1)) + abs(coupling_at(e, n, i)));
  const R bound = spectral_bound(gpu::reduce_block(largest, gpu::shared_memory<R>(), gpu::Larger{}));
  for (int i = gpu::thread_index(); i < round_up(n, 4); i += gpu::block_size())
    rows[i] = i < n ? sturm_row(d[i], coupling_at(e, n, i - 1), bound, graded) : sturm_padding<R>();
  gpu::sync_block();
  for (int i = gpu::thread_index(); i < n; i += gpu::block_size())
    d[i] = tridiagonal_eigenvalue(rows, n, i, bound, graded);
  gpu::sync_block();
}

// Writes w and info, of a problem without v. The eigenvalues are in d if they have been `solved`.
template <class R>
__global__ void __launch_bounds__(kMostThreads)
    values_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Tridiagonals<R> t,
                  Pieces<Scaling<R>> scaling, bool solved) {
  const Index m = gpu::block_index();
  const int n = p.order(m);
  if (n == 0) return;
  if (!solved) bisect_all(t.d[m], t.e[m], n, *t.sorted[m], reinterpret_cast<SturmRow<R>*>(t.poles[m]));
  block_finish(p, m, n, t.d[m], Rows<R>{}, *scaling[m], true, solved);
}

template <class T>
void solve(Context& context, const Eigenproblem& problem) {
  using R = Real<T>;
  Reductions<T> r = {};
  const Index chunk = items_that_fit(context, problem.a.count, lay_out(context, problem, 1, nullptr, r) + 4);
  const Temporary orders(context, chunk, kOneInteger);
  const Scratch scratch(context, lay_out(context, problem, chunk, nullptr, r));
  lay_out(context, problem, chunk, scratch.get(), r);
  const bool defers = problem.v && problem.a.rows <= kLargestGradedEighOrder;
  const int threads = smaller(round_up(problem.a.rows, gpu::kWarp), kMostThreads);
  constexpr std::size_t kPartialBytes = sizeof(R) * kMostThreads / gpu::kWarp;
  in_chunks(problem.a.count, chunk, [&](Chunk part) {
    Eigenproblem p = part(problem);
    gpu::launch(context, survey_kernel<T>, {part.length, kMostThreads, kPartialBytes}, p, r, defers, orders.elements());
    p.sizes = orders.slice(0, part.length);
    Eigenproblem values = p;
    values.v = {};
    reduce_to_tridiagonal(context, p, r);
    if (p.v) divide_and_conquer<R>(context, p, r);
    gpu::launch(context, values_kernel<R>, {part.length, threads, kPartialBytes}, values, r, r.scaling, bool(p.v));
    if (p.v) transform_back(context, p, r);
  });
  if (defers) solve_deferred(context, problem);
}

}  // namespace

void eigh_block(Context& context, const Eigenproblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem); });
}

}  // namespace shoal::impl
