// Typed views, the context and errors for C++. The C headers state what each call does.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "shoal/core.h"

namespace shoal {

class SHOAL_API Error : public std::runtime_error {
 public:
  Error(shoal_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  shoal_status status() const { return status_; }

 private:
  shoal_status status_;
};

inline void check(shoal_status status) {
  if (status != SHOAL_OK) throw Error(status, shoal_last_error());
}

enum class Method : std::int32_t {
  automatic = SHOAL_METHOD_AUTO,
  jacobi = SHOAL_METHOD_JACOBI,
  tridiagonal = SHOAL_METHOD_TRIDIAGONAL,
  bidiagonal = SHOAL_METHOD_BIDIAGONAL,
};

enum class Precision : std::int32_t { input = SHOAL_PRECISION_INPUT, float64 = SHOAL_PRECISION_DOUBLE };

namespace detail {

template <class T, class Part>
using IfPairOf = std::enable_if_t<sizeof(T) == 2 * sizeof(Part)>;

template <class T, class = void>
struct RealOf {
  using type = T;
};
// std::complex, and those of Thrust and libcu++.
template <class T>
struct RealOf<T, IfPairOf<T, decltype(std::declval<const T&>().imag())>> {
  using type = typename T::value_type;
};
// The complex types of CUDA and HIP are vectors of x and y. Knowing them by that takes no header of either.
// In HIP 5 those are proxies, which the sum sees through.
template <class T>
using SumOfParts = decltype(std::declval<const T&>().x + std::declval<const T&>().y);
template <class T>
struct RealOf<T, IfPairOf<T, SumOfParts<T>>> {
  using type = SumOfParts<T>;
};

}  // namespace detail

// The type of the real part.
template <class T>
using RealOf = typename detail::RealOf<std::remove_const_t<T>>::type;

template <class T>
constexpr shoal_dtype dtype_of() {
  constexpr bool kIsReal = sizeof(T) == sizeof(RealOf<T>);
  if constexpr (std::is_same_v<RealOf<T>, float>) {
    return kIsReal ? SHOAL_FLOAT32 : SHOAL_COMPLEX64;
  } else if constexpr (std::is_same_v<RealOf<T>, double>) {
    return kIsReal ? SHOAL_FLOAT64 : SHOAL_COMPLEX128;
  } else {
    static_assert(std::is_same_v<const T, const std::int32_t>,
                  "Shoal takes float, double, their complex types of C++, CUDA and HIP, and int32_t");
    return SHOAL_INT32;
  }
}

// A batch of matrices in memory that the caller owns.
template <class T>
struct View {
  shoal_batch description;

  // To const elements, and between spellings of one complex type.
  template <class U,
            class = std::enable_if_t<dtype_of<U>() == dtype_of<T>() && (std::is_const_v<U> || !std::is_const_v<T>)>>
  operator View<U>() const {
    return {description};
  }
  View transposed() const {
    View view = *this;
    std::swap(view.description.rows, view.description.cols);
    std::swap(view.description.row_stride, view.description.col_stride);
    return view;
  }
};

// An operation takes its element type T from its first argument; these name the other arguments.
template <class T>
using In = View<const std::remove_const_t<T>>;
template <class T>
using Out = View<std::remove_const_t<T>>;
template <class T>
using RealOut = View<RealOf<T>>;

struct Strides {
  std::int64_t batch, row, col;
};

template <class T>
View<T> strided(T* data, std::int64_t batch, std::int64_t rows, std::int64_t cols, Strides strides) {
  void* address = const_cast<std::remove_const_t<T>*>(data);
  return {{address, dtype_of<T>(), 0, rows, cols, strides.row, strides.col, 1, {batch}, {strides.batch}}};
}

// Row-major matrices, one after another.
template <class T>
View<T> matrices(T* data, std::int64_t batch, std::int64_t rows, std::int64_t cols) {
  // Unsigned products wrap, and the library then refuses the sizes.
  return strided(data, batch, rows, cols, {std::int64_t(std::uint64_t(rows) * std::uint64_t(cols)), cols, 1});
}

// LAPACK's layout: each matrix takes ld * cols elements.
template <class T>
View<T> column_major(T* data, std::int64_t batch, std::int64_t rows, std::int64_t cols, std::int64_t ld) {
  return strided(data, batch, rows, cols, {std::int64_t(std::uint64_t(ld) * std::uint64_t(cols)), 1, ld});
}

// Column-major matrices behind an array of pointers, as cuBLAS's batched routines take them.
template <class T>
View<T> pointers(T* const* data, std::int64_t batch, std::int64_t rows, std::int64_t cols, std::int64_t ld) {
  void* address = const_cast<void*>(static_cast<const void*>(data));
  return {{address, dtype_of<T>(), 1, rows, cols, 1, ld, 1, {batch}, {1}}};
}

template <class T>
View<T> vectors(T* data, std::int64_t batch, std::int64_t length) {
  return matrices(data, batch, length, 1);
}

template <class T>
View<T> scalars(T* data, std::int64_t batch) {
  return matrices(data, batch, 1, 1);
}

class Context {
 public:
  static Context cpu(int threads = 0) {
    shoal_context* handle = nullptr;
    check(shoal_context_create_cpu(&handle));
    Context context(handle);
    context.set_threads(threads);
    return context;
  }
  static Context gpu(int device = 0, void* stream = nullptr) {
    shoal_context* handle = nullptr;
    check(shoal_context_create_gpu(device, stream, &handle));
    return Context(handle);
  }

  shoal_context* get() const { return handle_.get(); }
  void set_stream(void* stream) { check(shoal_context_set_stream(get(), stream)); }
  void set_threads(int threads) { check(shoal_context_set_threads(get(), threads)); }
  void set_allocator(const shoal_allocator& allocator) { check(shoal_context_set_allocator(get(), &allocator)); }
  void set_scratch_cap(std::size_t bytes) { check(shoal_context_set_scratch_cap(get(), bytes)); }
  void set_cancel(shoal_cancel_callback callback, void* user) {
    check(shoal_context_set_cancel(get(), callback, user));
  }
  void set_lapack(shoal_symbol_lookup lookup, void* user) { check(shoal_context_set_lapack(get(), lookup, user)); }

  // The scratch that the calls made by `calls` need. They compute nothing.
  template <class Calls>
  std::size_t scratch_needed(Calls&& calls) {
    std::size_t bytes = 0;
    check(shoal_context_begin_scratch_query(get()));
    try {
      calls();
    } catch (...) {
      shoal_context_end_scratch_query(get(), &bytes);
      throw;
    }
    check(shoal_context_end_scratch_query(get(), &bytes));
    return bytes;
  }

 private:
  struct Destroy {
    void operator()(shoal_context* handle) const { shoal_context_destroy(handle); }
  };
  explicit Context(shoal_context* handle) : handle_(handle) {}
  std::unique_ptr<shoal_context, Destroy> handle_;
};

}  // namespace shoal
