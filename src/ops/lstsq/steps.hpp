// The element-wise steps of the composite drivers, on either device.
#pragma once

#include "ops/lstsq/ways.hpp"

namespace shoal::impl {

// Where info is 0, applies the QR driver's test to the diagonal of `factors`.
void flag_deficient(Context& context, const Batch& factors, double rcond, std::int32_t* info);

// Divides row i of `y` by s[i], or clears it if s[i] counts as zero.
void divide_by_singular_values(Context& context, const Batch& y, const Batch& s, double rcond);

// The squares of each column of `tail`, and of those rows of `y` that divide_by_singular_values will clear. `y` and `s`
// may be absent.
void sum_residuals(Context& context, const Batch& tail, const Batch& y, const Batch& s, const LeastSquares& problem);

// Sets info to the entry of `of_a` where it is 0.
void inherit_info(Context& context, const Batch& of_a, std::int32_t* info);

// The singular values that count, or min(m, n) if `s` is absent; 0 for a failed matrix.
void count_rank(Context& context, const Batch& s, const LeastSquares& problem);

}  // namespace shoal::impl
