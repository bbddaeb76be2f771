// cuSOLVER's types and conventions in Shoal's terms.
#pragma once

#include <algorithm>
#include <climits>

#include "session.hpp"

// Applies X(letter, element, real, stem of the eigensolver) to each of cuSOLVER's four types.
#define SHOAL_FOR_EACH_TYPE(X)  \
  X(S, float, float, syevj)     \
  X(D, double, double, syevj)   \
  X(C, cuComplex, float, heevj) \
  X(Z, cuDoubleComplex, double, heevj)

namespace shoal::dropin {

template <class T>
inline constexpr bool kIsComplex = !std::is_floating_point_v<T>;

// The same elements, under the type that Shoal knows them by.
template <class T>
using Element = std::conditional_t<kIsComplex<T>, std::complex<std::conditional_t<sizeof(T) == 8, float, double>>, T>;

template <class T>
shoal_batch packed(const T* data, std::int64_t batch, std::int64_t rows, std::int64_t cols, std::int64_t ld) {
  return column_major(reinterpret_cast<const Element<T>*>(data), batch, rows, cols, ld).description;
}

template <class T>
shoal_batch behind_pointers(T* const* data, int batch, int rows, int cols, int ld) {
  return pointers(reinterpret_cast<Element<T>* const*>(data), batch, rows, cols, ld).description;
}

inline bool is_valid(cublasFillMode_t uplo) { return uplo == CUBLAS_FILL_MODE_LOWER || uplo == CUBLAS_FILL_MODE_UPPER; }
inline bool is_valid(cusolverEigMode_t jobz) {
  return jobz == CUSOLVER_EIG_MODE_NOVECTOR || jobz == CUSOLVER_EIG_MODE_VECTOR;
}

template <class T>
Workspace workspace_of(T* work, int lwork) {
  return {reinterpret_cast<std::byte*>(work), sizeof(T) * std::max(lwork, 0)};
}

template <class T>
int lwork_of(std::size_t bytes) {
  return static_cast<int>(std::min<std::size_t>((bytes + sizeof(T) - 1) / sizeof(T), INT_MAX));
}

}  // namespace shoal::dropin
