// eigh at any order, in stages: Householder reduction, then divide and conquer and the transformation back, or
// bisection for eigenvalues alone.
#include "core/scratch.hpp"
#include "gpu/together_launch.hpp"
#include "ops/eigh/bisection.hpp"
#include "ops/eigh/block_io.hpp"
#include "ops/eigh/block_stages.hpp"
#include "ops/eigh/block_tuning.hpp"
#include "ops/eigh/secular.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 256, kWarps = kThreads / gpu::kWarp, kBisectionThreads = 64;

// The orders at which the stages of the reduction take over. Panels come first.
struct Route {
  int spread, registers;
  int blocks;  // that may wait for each other
};

// Places the pieces of r.chunk matrices in `memory`, if there is any, and returns the bytes that they take.
template <class T>
Index lay_out(const Context& context, const Eigenproblem& p, Route route, std::byte* memory, Reductions<T>& r) {
  const Index n = p.a.rows, pitch = r.pitch = round_up(p.a.rows, 8);
  Index used = 0;
  const auto place = [&]<class... X>(Index length, Pieces<X>&... pieces) {
    ((pieces = {reinterpret_cast<X*>(memory != nullptr ? memory + used : nullptr), length},
      used += round_up(r.chunk * length * Index{sizeof(X)}, 128)),
     ...);
  };
  place(1, r.scaling, r.sorted);
  place(pitch, r.d, r.e, r.tau, r.poles, r.ranks);
  place(pitch * pitch, r.reflectors);
  if (n > route.registers) place(panel_work_bytes<T>(r.pitch), r.work);
  place(n > route.registers ? round_up(n / 4 + 1, 32) : 0, r.arrivals);
  place(ceil_div(spread_mail_bytes<T>(context, r.chunk, {route.spread, route.registers}), r.chunk), r.mail);
  if (!p.v) return used;
  r.panel = int(smaller<Index>(pitch, back_panel(p.a.rows)));
  place(pitch, r.roots, r.children, r.numbers);
  place(n * pitch, r.vectors, r.spare, r.duals);
  r.cuts = back_cuts(context, p.a.rows, r.chunk);
  place(n * r.panel, r.triangles), place(n * r.panel * r.cuts, r.weights);
  place(kIsComplex<T> ? p.w.rows * pitch : 0, r.results);
  r.merged = {reinterpret_cast<Real<T>*>(r.duals.data), r.duals.length};
  return used;
}

// The extents of `parts` shares of each matrix wait in its `poles`.
template <class R>
SHOAL_DEVICE Extents<R>* partial_extents(const Tridiagonals<R>& t, Index m) {
  return reinterpret_cast<Extents<R>*>(t.poles[m]);
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    extents_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r, int parts) {
  const auto [m, part] = share_of_block(parts);
  const int n = p.order(m);
  if (n == 0) return;
  const auto extents = block_extents(p.a.matrix<T>(m), n, gpu::shared_memory<Real<T>>(), part, parts);
  if (gpu::thread_index() == 0) partial_extents(r, m)[part] = extents;
}

// Chooses each matrix's scaling, for a graded one's bisection as high as it goes, and ranks the rows of that. `orders`
// receives 0 for those that are set aside.
template <class T>
__global__ void __launch_bounds__(kThreads)
    survey_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r, int parts,
                  bool defers, std::int32_t* orders) {
  using R = Real<T>;
  const Index m = gpu::block_index();
  const int n = p.order(m);
  for (Index k = gpu::thread_index(); k < r.arrivals.length; k += kThreads) r.arrivals[m][k] = 0;
  Extents<R> extents = {};
  for (int k = gpu::lane_index(); k < parts && n > 0; k += gpu::kWarp) {
    const auto [all, off_diagonal] = partial_extents(r, m)[k];
    extents = {larger(extents.all, all), larger(extents.off_diagonal, off_diagonal)};
  }
  extents = {gpu::reduce_lanes<gpu::kWarp>(extents.all, gpu::Larger{}),
             gpu::reduce_lanes<gpu::kWarp>(extents.off_diagonal, gpu::Larger{})};
  const Survey<R> survey = n > 0 ? survey_matrix<T>(p, m, n, defers, r.d[m], extents) : Survey<R>{};
  const bool sorted = survey.graded && !p.v;
  for (int i = gpu::thread_index(); i < n && sorted; i += kThreads) r.ranks[m][i] = rank_among(r.d[m], n, i);
  if (gpu::thread_index() != 0) return;
  orders[m] = survey.set_aside ? 0 : n, *r.sorted[m] = sorted;
  *r.scaling[m] = sorted ? lifted_scaling(survey.extent) : Scaling<R>(survey.extent);
}

// Copies the lower triangle, scaled and sorted.
template <class T>
__global__ void __launch_bounds__(kThreads)
    scaling_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r, int parts) {
  const auto [m, part] = share_of_block(parts);
  const int n = p.order(m);
  if (n == 0) return;
  const Rows<T> a = {r.reflectors[m], r.pitch};
  const Scaling<Real<T>> scaling = *r.scaling[m];
  const int* ranks = *r.sorted[m] ? r.ranks[m] : nullptr;
  const auto copy = [&](int row, int col, T x) {
    if (ranks != nullptr) row = ranks[row], col = ranks[col];
    a[larger(row, col)][smaller(row, col)] = scaling.apply(row < col ? conj(x) : x);
  };
  for_lower_triangle(p.a.matrix<T>(m), n, copy, part, parts);
}

// The rows of the Sturm sequences take the place of the poles, and the bound on the eigenvalues that of e[0].
template <class R>
__global__ void __launch_bounds__(kThreads)
    sturm_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Tridiagonals<R> t) {
  const Index m = gpu::block_index();
  const int n = p.order(m);
  R *d = t.d[m], *e = t.e[m], largest = 0;
  for (int i = gpu::thread_index(); i < n; i += kThreads)
    largest = larger(largest, abs(d[i]) + abs(coupling_at(e, n, i - 1)) + abs(coupling_at(e, n, i)));
  const R bound = spectral_bound(gpu::reduce_block(largest, gpu::shared_memory<R>(), gpu::Larger{}));
  auto* rows = reinterpret_cast<SturmRow<R>*>(t.poles[m]);
  for (int i = gpu::thread_index(); i < round_up(n, 4); i += kThreads)
    rows[i] = i < n ? sturm_row(d[i], coupling_at(e, n, i - 1), bound, *t.sorted[m]) : sturm_padding<R>();
  gpu::sync_block();
  if (gpu::thread_index() == 0) e[0] = bound;
}

template <class R>
__global__ void __launch_bounds__(kBisectionThreads)
    bisection_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Tridiagonals<R> t, int parts) {
  const auto [m, part] = share_of_block(parts);
  const int n = p.order(m), i = part * kBisectionThreads + gpu::thread_index();
  if (i < n)
    t.d[m][i] = tridiagonal_eigenvalue(reinterpret_cast<SturmRow<R>*>(t.poles[m]), n, i, t.e[m][0], *t.sorted[m]);
}

// Writes w and info, of a problem without v.
template <class R>
__global__ void __launch_bounds__(kThreads)
    values_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Tridiagonals<R> t,
                  Pieces<Scaling<R>> scaling, bool sort, int parts) {
  const auto [m, part] = share_of_block(parts);
  if (const int n = p.order(m); n > 0) block_finish(p, m, n, t.d[m], Rows<R>{}, *scaling[m], true, sort, part, parts);
}

template <class T>
void reduce(Context& context, const Eigenproblem& p, const Reductions<T>& r, Route route) {
  reduce_by_panels(context, p, r, {p.a.rows, route.spread}, route.blocks);
  const int reached = reduce_spread(context, p, r, {route.spread, route.registers});
  reduce_by_panels(context, p, r, {reached, route.registers}, route.blocks);
  reduce_in_registers(context, p, r, route.registers);
}

template <class T>
Index chunk_that_fits(Context& context, const Eigenproblem& p, Route route) {
  const auto bytes = [&](Index chunk, Route way) {
    Reductions<T> r = {};
    r.chunk = chunk;
    return lay_out(context, p, way, nullptr, r) + chunk * kOneInteger.bytes();
  };
  const Index count = planned_count(p), processors = context.device->multiprocessors;
  Index most = items_that_fit(context, count, bytes(1, {route.registers, route.registers, 0}));
  // Whole waves of the kernels that give a matrix a multiprocessor.
  if (most > processors && most < count) most = most / processors * processors;
  const auto evened = [&] { return ceil_div(count, ceil_div(count, most)); };
  while (most > 1 && bytes(evened(), route) > scratch_room(context)) most = evened() - 1;  // the mail comes on top
  return evened();
}

template <class T>
void solve(Context& context, const Eigenproblem& problem, Route route) {
  using R = Real<T>;
  const int n = problem.a.rows, processors = context.device->multiprocessors;
  Reductions<T> r = {};
  r.chunk = chunk_that_fits<T>(context, problem, route);
  const Temporary orders(context, r.chunk, kOneInteger);
  const Scratch scratch(context, lay_out(context, problem, route, nullptr, r));
  lay_out(context, problem, route, scratch.get(), r);
  const bool defers = problem.v && n <= kLargestGradedEighOrder;
  const int parts = int(smaller<Index>(ceil_div(n, kWarps), ceil_div(Index{16} * processors, r.chunk)));
  constexpr std::size_t kPartialBytes = sizeof(R) * kWarps;
  in_chunks(problem.a.count, r.chunk, [&](Chunk part) {
    Eigenproblem p = part(problem);
    const gpu::Grid each = {part.length, kThreads, kPartialBytes},
                    shares = {part.length * parts, kThreads, kPartialBytes};
    gpu::launch(context, extents_kernel<T>, shares, p, r, parts);
    gpu::launch(context, survey_kernel<T>, each, p, r, parts, defers, orders.elements());
    p.sizes = orders.slice(0, part.length);
    gpu::launch(context, scaling_kernel<T>, shares, p, r, parts);
    reduce(context, p, r, route);
    if (p.v) {
      divide_and_conquer<R>(context, p, r);
    } else {
      const int runs = ceil_div(n, kBisectionThreads);
      gpu::launch(context, sturm_kernel<R>, each, p, r);
      gpu::launch(context, bisection_kernel<R>, {part.length * runs, kBisectionThreads}, p, r, runs);
    }
    Eigenproblem values = p;
    values.v = {};
    gpu::launch(context, values_kernel<R>, shares, values, r, r.scaling, bool(p.v), parts);
    if (p.v) transform_back(context, p, r);
  });
  if (defers) solve_deferred(context, problem);
}

void solve_by(Context& context, const Eigenproblem& problem, Route route) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem, route); });
}

// Where a stage that starts at order n hands over to one that could start at `most`. It keeps a part of even a small
// matrix.
int handover(int n, int most) { return n > most ? most : round_up(larger(n / 2, n - 40), 4); }

constexpr int kLeastSharedOrder = 32;

}  // namespace

bool panels_fit(Context& /*context*/, const Eigenproblem& p) { return !p.jacobi() && p.a.rows >= kLeastSharedOrder; }

void eigh_panels(Context& context, const Eigenproblem& p) {
  const int registers = order_in_registers(context, p.a.dtype);
  const int spread = handover(p.a.rows, larger(largest_spread_order(context, p.a.dtype), registers));
  solve_by(context, p, {spread, smaller(spread, registers), gpu::blocks_together(context)});
}

// x^H A x would overflow in a matrix that is lifted for its small eigenvalues.
bool spread_fits(Context& context, const Eigenproblem& p) {
  return panels_fit(context, p) && (p.v || p.a.rows > kLargestGradedEigvalshOrder) &&
         p.a.rows <= largest_spread_order(context, p.a.dtype);
}

void eigh_spread(Context& context, const Eigenproblem& p) {
  const int registers = handover(p.a.rows, order_in_registers(context, p.a.dtype));
  solve_by(context, p, {p.a.rows, registers, gpu::blocks_together(context)});
}

void eigh_block(Context& context, const Eigenproblem& p) {
  const int registers = smaller(p.a.rows, order_in_registers(context, p.a.dtype));
  solve_by(context, p, {registers, registers, 0});
}

}  // namespace shoal::impl
