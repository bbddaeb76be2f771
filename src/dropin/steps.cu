#include "core/dtype.hpp"
#include "gpu/portability.hpp"
#include "gpu/result.hpp"
#include "shoal/core.hpp"
#include "steps.hpp"

namespace shoal::dropin {
namespace {

using namespace impl;

// Blocks stride over their items, so no grid meets a limit of any card.
constexpr int kThreads = 256, kItemsOfABlock = 4 * kThreads;
#ifdef SHOAL_GPU_EMULATED
constexpr Index kMostBlocks = 3;
#else
constexpr Index kMostBlocks = 1 << 16;
#endif

// From sm_90 on a kernel can be set up while the one before it still runs, and waits here for that one's results.
// Beside a call that takes tens of microseconds, an ordinary launch would show.
SHOAL_DEVICE void wait_for_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

template <class Step>
void launch(const Queue& queue, void (*kernel)(Index, Step), Index blocks, std::size_t shared_bytes, Index count,
            Step step) {
  if (queue.is_dry) return;
  const auto grid = static_cast<unsigned>(smaller(blocks, kMostBlocks));
#if defined(SHOAL_GPU_EMULATED)
  check_runtime(fibers::launch({grid, 1}, kThreads, shared_bytes, [&] { kernel(count, step); }));
#elif defined(SHOAL_GPU_HIP)
  void* arguments[] = {&count, &step};
  check_runtime(hipLaunchKernel(reinterpret_cast<const void*>(kernel), dim3(grid), dim3(kThreads), arguments,
                                shared_bytes, gpu::Stream(queue.stream)));
#else
  cudaLaunchAttribute early = {};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {
      grid, kThreads, shared_bytes, gpu::Stream(queue.stream), &early, queue.starts_early ? 1U : 0U};
  check_runtime(cudaLaunchKernelEx(&config, kernel, count, step));
#endif
}

template <class Step>
__global__ void __launch_bounds__(kThreads) each_kernel(Index count, Step step) {
  wait_for_previous_kernel();
  for (Index at = gpu::block_index() * kThreads + gpu::thread_index(); at < count; at += gpu::grid_size() * kThreads)
    step(at);
}

template <class Step>
void for_each(const Queue& queue, Index count, Step step) {
  launch(queue, each_kernel<Step>, (count + kThreads - 1) / kThreads, 0, count, step);
}

// The columns of all matrices of a batch, counted through.
template <class T>
struct Columns {
  void* data;
  bool indirect;
  Index rows, cols, row_stride, col_stride, batch_stride, count;

  explicit Columns(const shoal_batch& x)
      : data(x.data),
        indirect(x.indirect != 0),
        rows(x.rows),
        cols(x.cols),
        row_stride(x.row_stride),
        col_stride(x.col_stride),
        batch_stride(x.batch_strides[0]),
        count(x.batch_shape[0] * x.cols) {}

  Index elements() const { return count * rows; }
  SHOAL_DEVICE T& operator()(Index row, Index column) const {
    const Index at = column / cols * batch_stride;
    T* matrix = indirect ? static_cast<T* const*>(data)[at] : static_cast<T*>(data) + at;
    return matrix[row * row_stride + column % cols * col_stride];
  }
  SHOAL_DEVICE T& operator[](Index element) const { return (*this)(element % rows, element / rows); }
};

struct ReplaceNegative {
  int* info;
  int code;
  SHOAL_DEVICE void operator()(Index at) const {
    if (info[at] < 0) info[at] = code;
  }
};

struct Clear {
  int* info;
  SHOAL_DEVICE void operator()(Index at) const { info[at] = 0; }
};

struct MergeGeneralized {
  int* info;
  const int* of_factor;
  int n;
  SHOAL_DEVICE void operator()(Index /*at*/) const {
    *info = *of_factor != 0 ? n + larger(*of_factor, 1) : (*info != 0 ? n : 0);
  }
};

struct Widen {
  std::int32_t* halves;
  int* info;
  SHOAL_DEVICE void operator()(Index at) const {
    halves[2 * at + 1] = 0;
    if (at == 0) ReplaceNegative{info, 0}(0);
  }
};

template <class T>
struct CopyTriangle {
  Columns<T> from, to;
  bool upper;
  int* info;
  SHOAL_DEVICE void operator()(Index at) const {
    const Index row = at % to.rows, column = at / to.rows;
    if (upper ? row <= column : row >= column) to(row, column) = from(row, column);
    if (at == 0) ReplaceNegative{info, 0}(0);
  }
};

template <class T>
struct Conjugate {
  Columns<T> x;
  SHOAL_DEVICE void operator()(Index at) const {
    T& element = x[at];
    element = conj(element);
  }
};

template <class T>
struct Identity {
  Columns<T> x;
  SHOAL_DEVICE void operator()(Index at) const { x[at] = T(Real<T>(at % x.rows == at / x.rows % x.cols)); }
};

template <class T>
struct Scale {
  Columns<T> x;
  T on_host;
  const T* on_device;
  SHOAL_DEVICE void operator()(Index at) const {
    const T alpha = on_device != nullptr ? *on_device : on_host;
    if (real(alpha) == 1 && imag(alpha) == 0) return;
    T& element = x[at];
    element = real(alpha) == 0 && imag(alpha) == 0 ? alpha : alpha * element;
  }
};

template <class T>
struct SetAside {
  Columns<T> x;
  std::uint8_t* marked;
  int group;  // the columns that a block takes at a time
};

template <class T>
__global__ void __launch_bounds__(kThreads) set_aside_kernel(Index count, SetAside<T> step) {
  wait_for_previous_kernel();
  const Columns<T>& x = step.x;
  int* found = gpu::shared_memory<int>();
  for (Index first = gpu::block_index() * step.group; first < count; first += gpu::grid_size() * step.group) {
    const auto columns = static_cast<unsigned>(smaller<Index>(step.group, count - first)), rows = unsigned(x.rows);
    for (unsigned j = gpu::thread_index(); j < columns; j += kThreads) found[j] = 0;
    gpu::sync_block();
    for (unsigned at = gpu::thread_index(); at < columns * rows; at += kThreads) {
      T& element = x(at % rows, first + at / rows);
      if (!is_finite(element)) element = T(Real<T>(0)), found[at / rows] = 1;
    }
    gpu::sync_block();
    for (unsigned j = gpu::thread_index(); j < columns; j += kThreads) step.marked[first + j] = found[j];
  }
}

template <class T>
struct Restore {
  Columns<T> x;
  const std::uint8_t* marked;
  int* cleared;
  SHOAL_DEVICE void operator()(Index column) const {
    if (column == 0 && cleared != nullptr) *cleared = 0;
    for (Index row = 0; marked[column] != 0 && row < x.rows; ++row) x(row, column) = filled<T>(kNaN<T>);
  }
};

}  // namespace

// The code that a card runs may have been compiled for an older one, in which case it does not wait.
bool steps_can_start_early() {
#ifdef __NVCC__
  cudaFuncAttributes attributes = {};
  return gpu::succeeded(cudaFuncGetAttributes(&attributes, each_kernel<Clear>)) && attributes.ptxVersion >= 90;
#else
  return false;
#endif
}

void check_runtime(int result) {
  const auto error = static_cast<SHOAL_GPU_API(Error_t)>(result);
  if (!gpu::succeeded(error)) throw Error(SHOAL_DEVICE_ERROR, SHOAL_GPU_API(GetErrorString)(error));
}

void replace_negative_info(const Queue& queue, int* info, Index count, Index code) {
  for_each(queue, count, ReplaceNegative{info, static_cast<int>(code)});
}

void clear_info(const Queue& queue, int* info) { for_each(queue, 1, Clear{info}); }

void merge_generalized_info(const Queue& queue, int* info, const int* of_factor, int n) {
  for_each(queue, 1, MergeGeneralized{info, of_factor, n});
}

void widen_pivots(const Queue& queue, std::int64_t* pivots, Index count, int* info) {
  for_each(queue, count, Widen{reinterpret_cast<std::int32_t*>(pivots), info});
}

void copy_triangle(const Queue& queue, const shoal_batch& from, const shoal_batch& to, bool upper, int* info) {
  with_type(to.dtype, [&]<class T>() {
    for_each(queue, to.rows * to.cols, CopyTriangle<T>{Columns<T>(from), Columns<T>(to), upper, info});
  });
}

void conjugate(const Queue& queue, const shoal_batch& x) {
  with_type(x.dtype, [&]<class T>() {
    if constexpr (kIsComplex<T>) for_each(queue, Columns<T>(x).elements(), Conjugate<T>{Columns<T>(x)});
  });
}

void set_identity(const Queue& queue, const shoal_batch& x) {
  with_type(x.dtype, [&]<class T>() { for_each(queue, Columns<T>(x).elements(), Identity<T>{Columns<T>(x)}); });
}

void scale(const Queue& queue, const shoal_batch& x, std::complex<double> alpha, const void* on_device) {
  with_type(x.dtype, [&]<class T>() {
    T on_host = T(Real<T>(alpha.real()));
    if constexpr (kIsComplex<T>) on_host.im = Real<T>(alpha.imag());
    for_each(queue, Columns<T>(x).elements(), Scale<T>{Columns<T>(x), on_host, static_cast<const T*>(on_device)});
  });
}

void set_aside_columns(const Queue& queue, const shoal_batch& x, std::uint8_t* marked) {
  with_type(x.dtype, [&]<class T>() {
    const SetAside<T> step = {Columns<T>(x), marked, static_cast<int>(larger<Index>(kItemsOfABlock / x.rows, 1))};
    launch(queue, set_aside_kernel<T>, (step.x.count + step.group - 1) / step.group, step.group * sizeof(int),
           step.x.count, step);
  });
}

void restore_columns(const Queue& queue, const shoal_batch& x, const std::uint8_t* marked, int* cleared) {
  with_type(x.dtype,
            [&]<class T>() { for_each(queue, Columns<T>(x).count, Restore<T>{Columns<T>(x), marked, cleared}); });
}

}  // namespace shoal::dropin
