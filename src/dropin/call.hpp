// One call of a vendor's routine. A row of a table of routines lists the members that are its parameters.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/dtype.hpp"

namespace shoal::dropin {

// A parameter of this type is an int, except in the vendor's 64-bit interface.
using Size = long;

// The values of the enumerations of cuSOLVER and cuBLAS.
enum { kLower = 0, kUpper = 1 };
enum { kValuesOnly = 0, kVectors = 1 };
enum { kLeft = 0, kRight = 1 };
enum { kPlain = 0, kTranspose = 1, kAdjoint = 2 };
enum { kNonUnit = 0, kUnit = 1 };
inline constexpr int kNoType = -1;

struct Call {
  shoal_dtype dtype = 0;  // from the routine's name, or else from a_type
  void *handle = nullptr, *params = nullptr, *settings = nullptr;

  int itype = 1, jobz = kVectors, uplo = kLower, side = kLeft, trans = kPlain, diag = kNonUnit, econ = 0;
  signed char jobu = 'N', jobvt = 'N';
  int a_type = kNoType, b_type = kNoType, w_type = kNoType, u_type = kNoType, v_type = kNoType, compute_type = kNoType;
  // A size that a routine does not take is 1.
  Size m = 1, n = 1, k = 1, nrhs = 1, batch = 1;
  Size lda = 0, ldb = 0, ldu = 0, ldv = 0;
  long long stride_a = 0, stride_w = 0, stride_u = 0, stride_v = 0;

  // `w` holds eigenvalues or singular values, and `b` the second matrix: the metric, the right sides or the inverse.
  void *a = nullptr, *b = nullptr, *w = nullptr, *u = nullptr, *v = nullptr, *tau = nullptr, *alpha = nullptr;
  std::int32_t* pivots = nullptr;
  std::int64_t* wide_pivots = nullptr;
  int *info = nullptr, *host_info = nullptr;
  double* host_residuals = nullptr;

  void *work = nullptr, *host_work = nullptr, *rwork = nullptr;
  int lwork = 0;
  std::size_t bytes = 0, host_bytes = 0;
  // The answers of a query.
  int* lwork_needed = nullptr;
  std::size_t *bytes_needed = nullptr, *host_bytes_needed = nullptr;

  bool is_complex() const { return impl::is_complex(dtype); }
  shoal_dtype real_dtype() const { return impl::real_dtype(dtype); }
  Size steps() const { return std::min(m, n); }

  // Column-major matrices of the call's type, one after another.
  shoal_batch packed(void* data, Size rows, Size cols, Size ld) const {
    return {data, dtype, 0, rows, cols, 1, ld, 1, {batch}, {Size(std::uint64_t(ld) * std::uint64_t(cols))}};
  }
  shoal_batch behind_pointers(void* data, Size rows, Size cols, Size ld) const {
    return {data, dtype, 1, rows, cols, 1, ld, 1, {batch}, {1}};
  }
  shoal_batch vectors(void* data, shoal_dtype type, Size length) const {
    return {data, type, 0, length, 1, 1, length, 1, {batch}, {length}};
  }
};

// Call::packed or Call::behind_pointers.
using Layout = shoal_batch (Call::*)(void*, Size, Size, Size) const;

inline shoal_batch transposed(shoal_batch x) {
  std::swap(x.rows, x.cols), std::swap(x.row_stride, x.col_stride);
  return x;
}

}  // namespace shoal::dropin
