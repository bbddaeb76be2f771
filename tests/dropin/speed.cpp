// Times each routine through the drop-in beside the C++ call on the same data, in device time between events.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <random>
#include <vector>

#include "routines.hpp"
#include "shoal/shoal.hpp"

namespace shoal::test {
namespace {

using Action = std::function<void()>;

void succeed(int status) {
  if (status != 0) throw std::runtime_error("a call returned status " + std::to_string(status));
}

template <class T>
struct Buffer {
  T* data = nullptr;
  std::size_t bytes;

  explicit Buffer(std::size_t count) : bytes(count * sizeof(T)) {
    succeed(cudaMalloc(reinterpret_cast<void**>(&data), bytes));
  }
  explicit Buffer(const std::vector<T>& host) : Buffer(host.size()) { copy_from(host.data()); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { cudaFree(data); }
  void copy_from(const T* source) const { succeed(cudaMemcpyAsync(data, source, bytes, cudaMemcpyDefault)); }
};

// The median in microseconds.
double time(const Action& prepare, const Action& call) {
  cudaEvent_t start = nullptr, stop = nullptr;
  succeed(cudaEventCreate(&start)), succeed(cudaEventCreate(&stop));
  std::vector<float> times(7);
  for (float& milliseconds : times) {
    prepare();
    succeed(cudaEventRecord(start));
    call();
    succeed(cudaEventRecord(stop)), succeed(cudaEventSynchronize(stop));
    succeed(cudaEventElapsedTime(&milliseconds, start, stop));
  }
  succeed(cudaEventDestroy(start)), succeed(cudaEventDestroy(stop));
  std::sort(times.begin(), times.end());
  return 1e3 * times[times.size() / 2];
}

// Random normal entries, in a few thousand matrices that repeat.
template <class T>
std::vector<T> random_matrices(int batch, int n, float shift) {
  std::mt19937 generator(n);
  std::normal_distribution<float> normal;
  std::vector<T> a(std::size_t(batch) * n * n);
  const std::size_t fresh = std::size_t(n) * n * std::min(batch, (1 << 17) / (n * n) + 1);
  for (std::size_t k = 0; k < fresh; ++k) {
    const bool diagonal = k % (n * n) % (n + 1) == 0;
    a[k] = normal(generator) + (diagonal ? shift : 0);
    if constexpr (!std::is_floating_point_v<T>) a[k].imag(diagonal ? 0 : normal(generator));
  }
  for (std::size_t k = fresh; k < a.size(); ++k) a[k] = a[k - fresh];
  return a;
}

template <class T>
std::vector<T*> addresses(T* first, int batch, int stride) {
  std::vector<T*> each(batch);
  for (int k = 0; k < batch; ++k) each[k] = first + std::size_t(k) * stride;
  return each;
}

template <class T>
void compare(cusolverDnHandle_t handle, syevjInfo_t syevj_params, gesvdjInfo_t gesvdj_params, int n, int batch) {
  using Api = Routines<T>;
  using E = typename Api::Element;
  const std::size_t elements = std::size_t(batch) * n * n;
  Context gpu = Context::gpu();
  const Buffer<T> general(random_matrices<T>(batch, n, 0)), a(elements), u(elements), v(elements),
      work((1 << 30) / sizeof(T));
  const Buffer<typename Api::Real> w(std::size_t(batch) * n);
  const Buffer<int> info(batch);
  const auto raw = [](const Buffer<T>& buffer) { return reinterpret_cast<E*>(buffer.data); };
  const auto square = [&](const Buffer<T>& buffer) { return column_major(buffer.data, batch, n, n, n); };
  const auto row = [&](const char* name, const Action& prepare, const std::function<int()>& dropin,
                       const Action& direct) {
    const double ours = time(prepare, direct), theirs = time(prepare, [&] { succeed(dropin()); });
    std::printf("%s %-7s %4d %8d %10.1f %10.1f %6.2f\n", Api::kLetter, name, n, batch, theirs, ours, theirs / ours);
  };

  const Action refill = [&] { a.copy_from(general.data); };
  const Action direct_eigh = [&] { eigh(gpu, square(a), vectors(w.data, batch, n), square(a), info.data); };
  const int lwork = int(work.bytes / sizeof(T));
  row(
      "Xsyev", refill,
      [&] {
        return cusolverDnXsyevBatched(handle, nullptr, kVectors, kLower, n, Api::kType, a.data, n, Api::kRealType,
                                      w.data, Api::kType, work.data, work.bytes, nullptr, 0, info.data, batch);
      },
      direct_eigh);
  row(
      "syevj", refill,
      [&] {
        return Api::syevj(handle, kVectors, kLower, n, raw(a), n, w.data, raw(work), lwork, info.data, syevj_params,
                          batch);
      },
      direct_eigh);
  row(
      "gesvdj", refill,
      [&] {
        return Api::gesvdj(handle, kVectors, n, n, raw(a), n, w.data, raw(u), n, raw(v), n, raw(work), lwork, info.data,
                           gesvdj_params, batch);
      },
      [&] { svd(gpu, square(a), square(u), vectors(w.data, batch, n), square(v), info.data); });

  const Buffer<T> definite(random_matrices<T>(batch, n, 3.0F * n + 9));
  const Buffer<T*> factors(addresses(a.data, batch, n * n)), sides(addresses(u.data, batch, n));
  const auto table = [](const Buffer<T*>& buffer) { return reinterpret_cast<E**>(buffer.data); };
  const View<T> factor = pointers(factors.data, batch, n, n, n), side = pointers(sides.data, batch, n, 1, n);
  row(
      "potrf", [&] { a.copy_from(definite.data); },
      [&] { return Api::potrf(handle, kLower, n, table(factors), n, info.data, batch); },
      [&] { cholesky(gpu, factor, factor, info.data, {.keep_other_triangle = true}); });
  row(
      "potrs", [&] { u.copy_from(general.data); },
      [&] { return Api::potrs(handle, kLower, n, 1, table(factors), n, table(sides), n, info.data, batch); },
      [&] { cholesky_solve(gpu, factor, side, side, info.data); });
}

}  // namespace
}  // namespace shoal::test

int main() try {
  using namespace shoal::test;
  cusolverDnHandle_t handle = nullptr;
  syevjInfo_t syevj_params = nullptr;
  gesvdjInfo_t gesvdj_params = nullptr;
  succeed(cusolverDnCreate(&handle));
  succeed(cusolverDnCreateSyevjInfo(&syevj_params)), succeed(cusolverDnCreateGesvdjInfo(&gesvdj_params));
  std::printf("routine      n    batch drop-in us     C++ us  ratio\n");
  for (const int n : {3, 8, 32}) {
    for (const int batch : {std::min(1 << 20, (1 << 24) / (n * n)), 128}) {
      compare<float>(handle, syevj_params, gesvdj_params, n, batch);
      compare<double>(handle, syevj_params, gesvdj_params, n, batch);
      compare<std::complex<float>>(handle, syevj_params, gesvdj_params, n, batch);
      compare<std::complex<double>>(handle, syevj_params, gesvdj_params, n, batch);
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
