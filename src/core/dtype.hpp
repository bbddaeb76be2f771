// Run-time element types, and the step from one to a C++ type.
#pragma once

#include <cstddef>

#include "core/scalar.hpp"
#include "shoal/core.h"

namespace shoal::impl {

constexpr bool is_floating(shoal_dtype dtype) { return dtype >= SHOAL_FLOAT32 && dtype <= SHOAL_COMPLEX128; }
constexpr bool is_complex(shoal_dtype dtype) { return dtype == SHOAL_COMPLEX64 || dtype == SHOAL_COMPLEX128; }
constexpr bool is_single(shoal_dtype dtype) { return dtype == SHOAL_FLOAT32 || dtype == SHOAL_COMPLEX64; }
constexpr shoal_dtype real_dtype(shoal_dtype dtype) { return is_single(dtype) ? SHOAL_FLOAT32 : SHOAL_FLOAT64; }
constexpr shoal_dtype double_dtype(shoal_dtype dtype) { return is_complex(dtype) ? SHOAL_COMPLEX128 : SHOAL_FLOAT64; }

constexpr Index size_of(shoal_dtype dtype) {
  return Index{is_single(dtype) || dtype == SHOAL_INT32 ? 4 : 8} * (is_complex(dtype) ? 2 : 1);
}

constexpr const char* name_of(shoal_dtype dtype) {
  switch (dtype) {
    case SHOAL_FLOAT32: return "float32";
    case SHOAL_FLOAT64: return "float64";
    case SHOAL_COMPLEX64: return "complex64";
    case SHOAL_COMPLEX128: return "complex128";
    case SHOAL_INT32: return "int32";
    default: return "an unknown type";
  }
}

template <class T>
inline constexpr shoal_dtype kDtype = std::is_same_v<T, std::int32_t> ? SHOAL_INT32
                                      : kIsComplex<T> ? (sizeof(Real<T>) == 4 ? SHOAL_COMPLEX64 : SHOAL_COMPLEX128)
                                                      : (sizeof(T) == 4 ? SHOAL_FLOAT32 : SHOAL_FLOAT64);

// Calls f.template operator()<T>() for a floating-point dtype: with_type(dtype, [&]<class T>() { ... }).
template <class F>
decltype(auto) with_type(shoal_dtype dtype, F&& f) {
  switch (dtype) {
    case SHOAL_FLOAT32: return f.template operator()<float>();
    case SHOAL_FLOAT64: return f.template operator()<double>();
    case SHOAL_COMPLEX64: return f.template operator()<Complex<float>>();
    default: return f.template operator()<Complex<double>>();
  }
}

// Instantiates the function template `name` for the four types.
#define SHOAL_FOR_EACH_TYPE(name, Result, ...)       \
  template Result name<float>(__VA_ARGS__);          \
  template Result name<double>(__VA_ARGS__);         \
  template Result name<Complex<float>>(__VA_ARGS__); \
  template Result name<Complex<double>>(__VA_ARGS__)

}  // namespace shoal::impl
