// QR through cuSOLVER, on column-major copies.
#include <string>

#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "gpu/team.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/qr/cusolver.hpp"
#include "ops/qr/householder.hpp"
#include "providers/cusolver.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 512;

// For float32, float64, complex64 and complex128.
using Routine = const char* const[4];
constexpr Routine kGeqrf = {"cusolverDnSgeqrf", "cusolverDnDgeqrf", "cusolverDnCgeqrf", "cusolverDnZgeqrf"},
                  kOrgqr = {"cusolverDnSorgqr", "cusolverDnDorgqr", "cusolverDnCungqr", "cusolverDnZungqr"},
                  kOrmqr = {"cusolverDnSormqr", "cusolverDnDormqr", "cusolverDnCunmqr", "cusolverDnZunmqr"};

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

// cublasSideMode_t and cublasOperation_t
constexpr int kLeft = 0, kPlain = 0, kTranspose = 1, kAdjoint = 2;
constexpr int adjoint_operation(shoal_dtype dtype) { return is_complex(dtype) ? kAdjoint : kTranspose; }

template <class... Arguments>
bool accepts(Context& context, const Routine& routine, shoal_dtype dtype, Arguments... arguments) {
  void* query = cusolver::find((std::string(routine[dtype - SHOAL_FLOAT32]) + "_bufferSize").c_str());
  int length = 0;
  const int status =
      reinterpret_cast<int (*)(void*, Arguments..., int*)>(query)(cusolver::handle(context), arguments..., &length);
  return status == 0 && length >= 0;
}

// A routine with its work space, whose length its _bufferSize function gives for `arguments`.
class Solver {
 public:
  template <class... Arguments>
  Solver(Context& context, const Routine& routine, shoal_dtype dtype, Arguments... arguments)
      : context_(context),
        name_(routine[dtype - SHOAL_FLOAT32]),
        work_(context, dtype, 1, work_length(arguments...), 1),
        status_(context, SHOAL_INT32, 1, 1, 1) {}

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    if (!context_.querying) cusolver::call(context_, name_, arguments..., work_.data, work_.rows, status_.data);
  }

 private:
  template <class... Arguments>
  int work_length(Arguments... arguments) const {
    int length = 0;
    cusolver::call(context_, (std::string(name_) + "_bufferSize").c_str(), arguments..., &length);
    return length;
  }

  Context& context_;
  const char* name_;
  Temporary work_, status_;
};

}  // namespace

bool qr_cusolver_available(Context& context) { return cusolver::has(context, kGeqrf[0]); }

bool qr_cusolver_accepts(Context& context, shoal_dtype dtype, int m, int n, int steps) {
  // It is known to refuse 2^23 rows. Somewhat below that, it is asked.
  if (m < 1 << 20) return true;
  if (m >= 1 << 23 || !qr_cusolver_available(context)) return false;
  void* none = nullptr;
  return accepts(context, kGeqrf, dtype, m, n, none, m) &&
         accepts(context, kOrgqr, dtype, m, smaller(larger(n, steps), m), steps, none, m, none) &&
         accepts(context, kOrmqr, dtype, kLeft, adjoint_operation(dtype), m, n, steps, none, m, none, none, m);
}

void qr_cusolver(Context& context, const Batch& factors, const Batch& tau) {
  const int m = factors.rows, n = factors.cols;
  const Temporary a(context, factors.dtype, 1, m, n, Layout::column_major), scalars(context, a.dtype, 1, tau.rows, 1);
  const Solver geqrf(context, kGeqrf, a.dtype, m, n, a.data, m);
  const Temporary powers(context, real_dtype(a.dtype), 1, n, 1);
  for (Index k = 0; k < factors.count; ++k) {
    copy(context, factors.slice(k, 1), a);
    with_scaled_columns(context, a, powers, Part::upper, [&] { geqrf(m, n, a.data, m, scalars.data); });
    copy(context, a, factors.slice(k, 1)), copy(context, scalars, tau.slice(k, 1));
  }
}

void reflect_cusolver(Context& context, const Reflection& p) {
  const shoal_dtype dtype = p.result.dtype;
  const int m = p.result.rows, n = p.result.cols, steps = p.steps();
  const Temporary c(context, dtype, 1, m, n, Layout::column_major), tau(context, dtype, 1, steps, 1),
      v(context, p.c ? dtype : 0, 1, m, steps, Layout::column_major),
      powers(context, p.c ? real_dtype(dtype) : 0, 1, n, 1);
  const auto for_each_matrix = [&](const Routine& routine, auto... arguments) {
    const Solver solver(context, routine, dtype, arguments...);
    for (Index k = 0; k < p.result.count; ++k) {
      copy(context, p.factors.slice(k, 1), p.c ? Batch(v) : c.block(0, 0, m, steps), Part::lower, true);
      copy(context, p.tau.slice(k, 1), tau);
      p.c ? copy(context, p.c.slice(k, 1), c) : fill(context, c.block(0, steps, m, n - steps), 0, 0);
      p.c ? with_scaled_columns(context, c, powers, Part::all, [&] { solver(arguments...); }) : solver(arguments...);
      copy(context, c, p.result.slice(k, 1));
    }
  };
  const int operation = p.adjoint ? adjoint_operation(dtype) : kPlain;
  if (p.c) return for_each_matrix(kOrmqr, kLeft, operation, m, n, steps, v.data, m, tau.data, c.data, m);
  for_each_matrix(kOrgqr, m, n, steps, c.data, m, tau.data);
}

}  // namespace shoal::impl
