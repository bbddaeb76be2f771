// What users of hipsolverDnDsyevjBatched do: column-major matrices of which the upper triangle is read, the vectors in
// place of the matrices, and then a look at info. Shoal's default method is the fast one, and meets any tolerance.
// Jacobi's settings come second, for a program that needs what only they give.
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <shoal/shoal.hpp>
#include <vector>

namespace {

void check(hipError_t result) {
  if (result != hipSuccess) throw std::runtime_error(hipGetErrorString(result));
}

template <class T>
T* to_gpu(const std::vector<T>& host) {
  void* device = nullptr;
  check(hipMalloc(&device, host.size() * sizeof(T)));
  check(hipMemcpy(device, host.data(), host.size() * sizeof(T), hipMemcpyHostToDevice));
  return static_cast<T*>(device);
}

// Waits for the default stream.
template <class T>
void copy_back(std::vector<T>& host, const T* device) {
  check(hipMemcpy(host.data(), device, host.size() * sizeof(T), hipMemcpyDeviceToHost));
}

constexpr int kBatch = 2, kOrder = 3, kLeadingDimension = 3;

// Returns the number of matrices that failed.
int decompose(shoal::Context& gpu, const shoal::EighOptions& options) {
  const std::vector<double> a = {3, 0, 0, 1, 2, 0, 0, 1, 1,   // eigenvalues 2 + sqrt(3), 2 and 2 - sqrt(3)
                                 5, 0, 0, 0, 9, 0, 0, 0, 7};  // diagonal
  std::vector<double> w(kBatch * kOrder);
  std::vector<int> info(kBatch);
  double *gpu_a = to_gpu(a), *gpu_w = to_gpu(w);
  int* gpu_info = to_gpu(info);

  // There is no workspace to ask for, and no settings object to create.
  const auto matrices = shoal::column_major(gpu_a, kBatch, kOrder, kOrder, kLeadingDimension);
  shoal::eigh(gpu, matrices, shoal::vectors(gpu_w, kBatch, kOrder), matrices, gpu_info, options);

  copy_back(w, gpu_w);
  copy_back(info, gpu_info);
  for (void* memory : std::initializer_list<void*>{gpu_a, gpu_w, gpu_info}) check(hipFree(memory));

  int failed = 0;
  for (int k = 0; k < kBatch; ++k) {
    const double* values = &w[k * kOrder];
    if (info[k] == 0) {
      std::printf("matrix %d: %.6f %.6f %.6f\n", k, values[0], values[1], values[2]);
    } else {
      ++failed;
      std::printf("matrix %d: %s\n", k, info[k] == SHOAL_INFO_NO_CONVERGENCE ? "needs more sweeps" : "is not finite");
    }
  }
  return failed;
}

}  // namespace

int main() try {
  shoal::Context gpu = shoal::Context::gpu();
  int failed = decompose(gpu, {.upper = true});

  // Any of these three selects Jacobi's method, which is slower. It can stop early, and keep the order of the
  // diagonal: the second matrix now gives 5, 9 and 7.
  failed += decompose(gpu, {.upper = true, .max_sweeps = 10, .tol = 1e-12, .sort = false});
  return failed == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
