// The kernels between the vendor's conventions and Shoal's. A batch here has one batch axis.
#pragma once

#include <complex>
#include <cstdint>

#include "shoal/core.h"

namespace shoal::dropin {

struct Queue {
  void* stream = nullptr;
  bool starts_early = false;  // steps_can_start_early()
  bool is_dry = false;        // nothing is launched, as in a scratch query
};

// Whether a step can be set up while the kernel before it still runs.
bool steps_can_start_early();

// Throws unless `result`, of CUDA's or HIP's runtime, is success.
void check_runtime(int result);

// To the vendor's callers a negative info means a bad argument, so each of SHOAL_INFO_* becomes `code`.
void replace_negative_info(const Queue& queue, int* info, std::int64_t count, std::int64_t code);
void clear_info(const Queue& queue, int* info);
// sygvd's one info, from that of the eigenproblem of order n and that of factoring B.
void merge_generalized_info(const Queue& queue, int* info, const int* of_factor, int n);
// Of each 64-bit pivot Shoal has written the low half. A negative `info` becomes 0.
void widen_pivots(const Queue& queue, std::int64_t* pivots, std::int64_t count, int* info);
// Copies one triangle of a single matrix. A negative `info` becomes 0.
void copy_triangle(const Queue& queue, const shoal_batch& from, const shoal_batch& to, bool upper, int* info);

void conjugate(const Queue& queue, const shoal_batch& x);
void set_identity(const Queue& queue, const shoal_batch& x);
// x = alpha x, which is 0 for alpha = 0 whatever x was. `on_device`, unless null, holds alpha in the type of x.
void scale(const Queue& queue, const shoal_batch& x, std::complex<double> alpha, const void* on_device);

// Replaces NaN and Inf by 0, and writes for each column whether it held any.
void set_aside_columns(const Queue& queue, const shoal_batch& x, std::uint8_t* marked);
// Fills the marked columns with NaN, and sets `cleared`, unless null, to 0.
void restore_columns(const Queue& queue, const shoal_batch& x, const std::uint8_t* marked, int* cleared);

}  // namespace shoal::dropin
