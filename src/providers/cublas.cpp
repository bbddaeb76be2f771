#include "providers/cublas.hpp"

#include "core/scratch.hpp"
#include "gpu/api.hpp"
#include "providers/nvidia.hpp"

namespace shoal::impl::cublas {
namespace {

const NvidiaLibrary& library() {
  constexpr NvidiaLibrary::Interface kInterface = {
      "cublasCreate_v2", "cublasDestroy_v2", "cublasSetStream_v2", 3, 7, 15};
#if CUDART_VERSION >= 13000
  static const NvidiaLibrary loaded({"libcublas.so.13", "libcublas.so.12"}, kInterface);
#else
  static const NvidiaLibrary loaded({"libcublas.so.12"}, kInterface);
#endif
  return loaded;
}

// cublasOperation_t
int code_of(char operation) { return operation == 'N' ? 0 : (operation == 'T' ? 1 : 2); }

}  // namespace

bool is_there(Context& context) {
  return library().has("cublasSetWorkspace_v2") &&
         (library().has_handle(context) || !context.device->is_capturing(context.stream));
}

void gemm(Context& context, shoal_dtype dtype, int count, int m, int n, int k, double alpha, Operand a, Operand b,
          double beta, Operand c) {
  constexpr Index kWorkBytes = 32 << 20;  // what its manual recommends for Hopper
  const Index bytes = smaller(kWorkBytes, scratch_room(context));
  const Scratch work(context, bytes);
  if (context.querying) return;
  void* handle = library().handle(context);
  library().call("cublasSetWorkspace_v2", handle, work.get(), static_cast<std::size_t>(bytes));
  with_type(dtype, [&]<class T>() {
    alignas(16) const T factors[] = {T(Real<T>(alpha)), T(Real<T>(beta))};
    const std::string name = std::string("cublas") + "SDCZ"[dtype - SHOAL_FLOAT32] + "gemm";
    const int of_a = code_of(a.operation), of_b = code_of(b.operation);
    // For a single product it has more kernels to choose from.
    if (count == 1)
      return library().call(name + "_v2", handle, of_a, of_b, m, n, k, &factors[0], a.data, a.leading, b.data,
                            b.leading, &factors[1], c.data, c.leading);
    library().call(name + "StridedBatched", handle, of_a, of_b, m, n, k, &factors[0], a.data, a.leading, a.stride,
                   b.data, b.leading, b.stride, &factors[1], c.data, c.leading, c.stride, count);
  });
}

}  // namespace shoal::impl::cublas
