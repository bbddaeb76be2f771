#include "providers/cusolver.hpp"

#include <string>
#include <tuple>
#include <vector>

#include "core/method.hpp"
#include "core/scratch.hpp"
#include "gpu/api.hpp"
#include "providers/nvidia.hpp"

namespace shoal::impl::cusolver {
namespace {

const NvidiaLibrary& library() {
  constexpr NvidiaLibrary::Interface kInterface = {
      "cusolverDnCreate", "cusolverDnDestroy", "cusolverDnSetStream", 2, 3, 9};
  // The toolkit's own release comes first. A later one may need a newer driver than the machine has.
#if CUDART_VERSION >= 13000
  static const NvidiaLibrary loaded({"libcusolver.so.12", "libcusolver.so.11"}, kInterface);
#else
  static const NvidiaLibrary loaded({"libcusolver.so.11"}, kInterface);
#endif
  return loaded;
}

// cublasFillMode_t and cudaDataType.
constexpr int kLower = 0;
int type_of(shoal_dtype dtype) { return (is_single(dtype) ? 0 : 1) + (is_complex(dtype) ? 4 : 0); }

// Matrix m, or null during a scratch query and for an absent batch.
void* at(const Batch& x, Index m) {
  return x.data == nullptr ? nullptr : static_cast<std::byte*>(x.data) + x.offset(m) * size_of(x.dtype);
}

void call_with(Context& context, const std::string& name, const auto& first, auto... rest) {
  std::apply([&](auto... each) { library().call(name, library().handle(context), each..., rest...); }, first);
}

// ---- The 64-bit interface: the type is an argument, and there is work space on both sides ----

constexpr void* kNoParameters = nullptr;

struct WorkBytes {
  std::size_t device = 0, host = 0;
};

// `arguments` come before the work space, and `last` after it.
WorkBytes work_bytes(Context& context, const std::string& name, const auto& arguments, auto... last) {
  WorkBytes bytes;
  call_with(context, name + "_bufferSize", arguments, &bytes.device, &bytes.host, last...);
  return bytes;
}

// Makes `calls` calls, each with arguments(m).
void call_wide(Context& context, const std::string& name, Index calls, std::int32_t* statuses, auto arguments,
               auto... last) {
  const WorkBytes bytes = work_bytes(context, name, arguments(0), last...);
  const Scratch work(context, Index(bytes.device));
  if (context.querying) return;
  // One release of the batched eigensolver reads its work space before writing it.
  if constexpr (sizeof...(last) != 0)
    gpu::check(SHOAL_GPU_API(MemsetAsync)(work.get(), 0, bytes.device, gpu::Stream(context.stream)),
               "clearing scratch");
  std::vector<std::byte> host(bytes.host);
  for (Index m = 0; m < calls; ++m)
    call_with(context, name, arguments(m), work.get(), bytes.device, host.data(), bytes.host, statuses + m, last...);
}

auto eigen_arguments(const Batch& a, const Batch& w, bool vectors) {
  return [=, n = Index{a.rows}, type = type_of(a.dtype)](Index m) {
    return std::tuple(kNoParameters, int{vectors}, kLower, n, type, at(a, m), n, type_of(real_dtype(a.dtype)), at(w, m),
                      type);
  };
}

// ---- The 32-bit interface: a name for each type ----

std::string typed(const Batch& x, const char* routine, const char* complex_routine = nullptr) {
  return std::string("cusolverDn") + "SDCZ"[x.dtype - SHOAL_FLOAT32] +
         (is_complex(x.dtype) && complex_routine != nullptr ? complex_routine : routine);
}

// Calls the routine with arguments(m, work, length of work) for each matrix of `x`. `sizes` go to its _bufferSize.
void call_narrow(Context& context, const std::string& name, const Batch& x, const auto& sizes, auto arguments) {
  int length = 0;
  call_with(context, name + "_bufferSize", sizes, &length);
  if (length < 0) throw Refusal{};  // the count has overflowed
  const Scratch work(context, length * size_of(x.dtype));
  for (Index m = 0; m < x.count && !context.querying; ++m) call_with(context, name, arguments(m, work.get(), length));
}

// For geqrf, orgqr and ormqr, which end in the work space and a status that tells nothing.
void call_infallible(Context& context, const std::string& name, const Batch& x, const auto& sizes, auto arguments) {
  const Scratch status(context, sizeof(int));
  call_narrow(context, name, x, sizes, [&](Index m, void* work, int length) {
    return std::tuple_cat(arguments(m), std::tuple(work, length, status.get<int>()));
  });
}

}  // namespace

bool has(Context& context, Routine routine) {
  constexpr const char* kNames[] = {"Xsyevd", "XsyevBatched", "Xgesvd", "Xpotrf",
                                    "Sgetrf", "Ssytrf",       "Sgeqrf", "Xgeev"};
  return !context.device->is_capturing(context.stream) &&
         library().has(std::string("cusolverDn") + kNames[static_cast<int>(routine)]);
}

void syevd(Context& context, const Batch& a, const Batch& w, bool vectors, std::int32_t* statuses) {
  call_wide(context, "cusolverDnXsyevd", a.count, statuses, eigen_arguments(a, w, vectors));
}

void syev_batched(Context& context, const Batch& a, const Batch& w, bool vectors, std::int32_t* statuses) {
  call_wide(context, "cusolverDnXsyevBatched", 1, statuses, eigen_arguments(a, w, vectors), a.count);
}

Index syevd_bytes(Context& context, const Batch& a, bool vectors) {
  const Batch shape = dense_batch(nullptr, a.dtype, 1, a.rows, a.cols);
  return Index(work_bytes(context, "cusolverDnXsyevd", eigen_arguments(shape, {}, vectors)(0)).device);
}

Index syev_batched_bytes(Context& context, const Batch& a, Index count, bool vectors) {
  const Batch shape = dense_batch(nullptr, a.dtype, count, a.rows, a.cols);
  return Index(work_bytes(context, "cusolverDnXsyevBatched", eigen_arguments(shape, {}, vectors)(0), count).device);
}

void geev(Context& context, const Batch& a, const Batch& w, const Batch& v, std::int32_t* statuses) {
  const Index n = a.rows;
  const int type = type_of(a.dtype), left = 0, right = v ? 1 : 0;
  call_wide(context, "cusolverDnXgeev", a.count, statuses, [&](Index m) {
    return std::tuple(kNoParameters, left, right, n, type, at(a, m), n, type, at(w, m), type, at({}, m), n, type,
                      at(v, m), n, type);
  });
}

void gesvd(Context& context, const Batch& a, const Batch& u, const Batch& s, const Batch& vh, std::int32_t* statuses) {
  const signed char job_u = !u ? 'N' : (u.cols > a.cols ? 'A' : 'S'), job_v = vh ? 'S' : 'N';
  const Index rows = a.rows, cols = a.cols;
  const int type = type_of(a.dtype);
  call_wide(context, "cusolverDnXgesvd", a.count, statuses, [&](Index m) {
    return std::tuple(kNoParameters, job_u, job_v, rows, cols, type, at(a, m), rows, type_of(s.dtype), at(s, m), type,
                      at(u, m), rows, type, at(vh, m), cols, type);
  });
}

void potrf(Context& context, const Batch& a, std::int32_t* statuses) {
  const Index n = a.rows;
  const int type = type_of(a.dtype);
  call_wide(context, "cusolverDnXpotrf", a.count, statuses,
            [&](Index m) { return std::tuple(kNoParameters, kLower, n, type, at(a, m), n, type); });
}

void sytrf(Context& context, const Batch& a, const Batch& pivots, std::int32_t* statuses) {
  call_narrow(context, typed(a, "sytrf"), a, std::tuple(a.rows, a.data, a.rows), [&](Index m, void* work, int length) {
    return std::tuple(kLower, a.rows, at(a, m), a.rows, at(pivots, m), work, length, statuses + m);
  });
}

void getrf(Context& context, const Batch& a, const Batch& pivots, std::int32_t* statuses) {
  const std::tuple sizes(a.rows, a.cols, a.data, a.rows);
  call_narrow(context, typed(a, "getrf"), a, sizes, [&](Index m, void* work, int /*length*/) {
    return std::tuple(a.rows, a.cols, at(a, m), a.rows, work, at(pivots, m), statuses + m);
  });
}

void geqrf(Context& context, const Batch& a, const Batch& tau) {
  call_infallible(context, typed(a, "geqrf"), a, std::tuple(a.rows, a.cols, a.data, a.rows),
                  [&](Index m) { return std::tuple(a.rows, a.cols, at(a, m), a.rows, at(tau, m)); });
}

void orgqr(Context& context, const Batch& q, const Batch& tau) {
  const auto arguments = [&](Index m) { return std::tuple(q.rows, q.cols, tau.rows, at(q, m), q.rows, at(tau, m)); };
  call_infallible(context, typed(q, "orgqr", "ungqr"), q, arguments(0), arguments);
}

void ormqr(Context& context, const Batch& reflectors, const Batch& tau, const Batch& c, bool adjoint) {
  constexpr int kLeft = 0, kPlain = 0, kTranspose = 1, kAdjoint = 2;  // cublasSideMode_t and cublasOperation_t
  const int operation = !adjoint ? kPlain : (is_complex(c.dtype) ? kAdjoint : kTranspose);
  const auto arguments = [&](Index m) {
    return std::tuple(kLeft, operation, c.rows, c.cols, tau.rows, at(reflectors, m), c.rows, at(tau, m), at(c, m),
                      c.rows);
  };
  call_infallible(context, typed(c, "ormqr", "unmqr"), c, arguments(0), arguments);
}

}  // namespace shoal::impl::cusolver
