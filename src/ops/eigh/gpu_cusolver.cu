// eigh through cuSOLVER, on a scaled copy, with our own checks and conventions around it.
#include <vector>

#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/eigh/block_io.hpp"
#include "ops/eigh/ways.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 1024;

template <class R>
constexpr R kCusolverLift = 0x1p32;

template <class T>
struct Staged {
  T* matrices;  // column-major
  Real<T>* values;
  Scaling<Real<T>>* scalings;
  int* statuses;
  bool* set_aside;
};

// cuSOLVER loses orthogonality, or returns NaN, when a column of the reduction becomes so small that its squares
// underflow, as for graded or exactly singular matrices. So the matrix is lifted, and each entry gets noise of an ulp
// of its own size. Off the diagonal the noise has a floor of eps^2 of the largest entry, far below any rounding error:
// without it, many zero rows take the columns close to underflow again.
template <class T>
SHOAL_DEVICE T dithered(T x, int row, int col) {
  using R = Real<T>;
  std::uint32_t hash = (unsigned(row) * 0x9e3779b1U) ^ (unsigned(col) * 0x85ebca77U);
  hash = (hash ^ hash >> 15) * 0xc2b2ae3dU;
  const R floor = row == col ? 0 : kEps<R> * kCusolverLift<R>;
  return x + T(R(int(hash >> 16) - 32768) / 32768 * kEps<R> * (largest_part(x) + floor));
}

template <class T>
__global__ void __launch_bounds__(kThreads) prepare_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, Staged<T> staged) {
  using R = Real<T>;
  const Index m = gpu::block_index(), n = p.a.rows;
  const Survey<R> survey =
      survey_matrix<T>(p, m, p.a.rows, n <= kLargestGradedEighOrder, staged.values + m * n, gpu::shared_memory<R>());
  const Scaling<R> scaling(larger(survey.extent / kCusolverLift<R>, kSmallestNormal<R>));
  if (gpu::thread_index() == 0) staged.scalings[m] = scaling, staged.set_aside[m] = survey.set_aside;
  for_lower_triangle(p.a.matrix<T>(m), p.a.rows, [&](int row, int col, T x) {
    staged.matrices[(m * n + col) * n + row] = survey.set_aside ? T(0) : dithered(scaling.apply(x), row, col);
  });
}

// `parts` blocks share a matrix. They sort, since cuSOLVER can leave the values of a cluster out of order.
template <class T>
__global__ void __launch_bounds__(kThreads)
    finish_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, Staged<T> staged, int parts) {
  const Index m = gpu::block_index() / parts;
  const int n = p.a.rows;
  if (staged.set_aside[m]) return;
  block_finish(p, m, n, staged.values + m * n, Rows<T>{staged.matrices + m * n * n, n}, staged.scalings[m],
               staged.statuses[m] == 0, true, int(gpu::block_index() % parts), parts);
}

// XsyevBatched, or Xsyevd on one matrix after another. They differ by the last argument.
template <class T>
class Solver {
 public:
  Solver(Context& context, const Eigenproblem& p, bool batched)
      : context_(context),
        n_(p.a.rows),
        job_(p.v ? cusolver::kWithVectors : cusolver::kValuesOnly),
        batched_(batched) {}

  Index work_bytes(Index count) {
    const Staged<T> none = {};
    batched_ ? call("cusolverDnXsyevBatched_bufferSize", none, 0, &device_bytes_, &host_bytes_, count)
             : call("cusolverDnXsyevd_bufferSize", none, 0, &device_bytes_, &host_bytes_);
    return round_up(Index(device_bytes_), 1024);
  }

  void solve(const Staged<T>& staged, Index count) {
    const Index bytes = work_bytes(count);
    const Temporary work(context_, SHOAL_INT32, bytes / 1024, 256, 1);
    if (context_.querying) return;
    std::vector<std::byte> host(host_bytes_);
    if (batched_) {
      fill(context_, work, 0, 0);  // one release reads its work space before writing it
      return call("cusolverDnXsyevBatched", staged, 0, work.data, device_bytes_, host.data(), host_bytes_,
                  staged.statuses, count);
    }
    for (Index m = 0; m < count; ++m)
      call("cusolverDnXsyevd", staged, m, work.data, device_bytes_, host.data(), host_bytes_, staged.statuses + m);
  }

 private:
  void call(const char* name, const Staged<T>& staged, Index m, auto... rest) {
    constexpr int kType = cusolver::data_type(kDtype<T>), kRealType = cusolver::data_type(kDtype<Real<T>>);
    cusolver::call(context_, name, static_cast<void*>(nullptr), job_, cusolver::kLower, n_, kType,
                   staged.matrices + m * n_ * n_, n_, kRealType, staged.values + m * n_, kType, rest...);
  }

  Context& context_;
  Index n_;
  int job_;
  bool batched_;
  std::size_t device_bytes_ = 0, host_bytes_ = 0;
};

}  // namespace

bool eigh_cusolver_available(Context& context) { return cusolver::has(context, "cusolverDnXsyevd"); }

template <class T>
void eigh_cusolver(Context& context, const Eigenproblem& p) {
  using R = Real<T>;
  const Index n = p.a.rows;
  // XsyevBatched fails at 65,536 matrices and at 2^31 elements.
  const Index most = smaller<Index>(32768, std::numeric_limits<std::int32_t>::max() / (n * n));
  Solver<T> solver(context, p, p.a.count > 1 && most > 1 && cusolver::has(context, "cusolverDnXsyevBatched"));
  const Index bytes = n * n * Index{sizeof(T)} + n * Index{sizeof(R)} + Index(sizeof(Scaling<R>) + sizeof(int) + 1);
  Index chunk = items_that_fit(context, smaller(p.a.count, larger<Index>(most, 1)), bytes);
  while (chunk > 1 && chunk * bytes + solver.work_bytes(chunk) > scratch_room(context)) chunk = chunk * 3 / 4;

  const Temporary matrices(context, kDtype<T>, chunk, p.a.rows, p.a.rows),
      values(context, kDtype<R>, chunk, p.a.rows, 1);
  const Scratch scalings(context, chunk * Index{sizeof(Scaling<R>)}), statuses(context, chunk * Index{sizeof(int)}),
      set_aside(context, chunk);
  const Staged<T> staged = {static_cast<T*>(matrices.data), static_cast<R*>(values.data), scalings.get<Scaling<R>>(),
                            statuses.get<int>(), set_aside.get<bool>()};
  in_chunks(p.a.count, chunk, [&](Index first, Index length) {
    const Eigenproblem part = p.slice(first, length);
    const auto parts = static_cast<int>(ceil_div(n, kThreads / gpu::kWarp));
    gpu::launch(context, prepare_kernel<T>, {length, kThreads, kThreads / gpu::kWarp * sizeof(R)}, part, staged);
    solver.solve(staged, length);
    gpu::launch(context, finish_kernel<T>, {length * parts, kThreads}, part, staged, parts);
  });
  if (n <= kLargestGradedEighOrder) eigh_gpu_rows<T>(context, p, true);
}

SHOAL_FOR_EACH_TYPE(eigh_cusolver, void, Context&, const Eigenproblem&);

}  // namespace shoal::impl
