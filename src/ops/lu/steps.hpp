// The element-wise steps of the operations built on LU, on either device.
#pragma once

#include "ops/lu/ways.hpp"

namespace shoal::impl {

// Sets order[i] to the row of A that the exchanges make row i of L U, or all of it to -1 if a pivot is out of range.
void trace_pivots(Context& context, const Batch& pivots, const Batch& order);

// Row i of `to` becomes row order[i] of `from`, or the other way round if `back`. An absent `from` is the identity.
// An order of -1 gives NaN.
void permute_rows(Context& context, const Batch& from, const Batch& to, const Batch& order, bool back);

// Sets info to SHOAL_INFO_BAD_INDEX where the order is -1.
void flag_bad_pivots(Context& context, const Batch& order, std::int32_t* info);

// Sets a positive info to 0.
void accept_singular(Context& context, std::int32_t* info, Index count);

// Writes NaN and the pivots 1, 2, ... for each matrix that failed.
void spoil_factors(Context& context, const Elimination& problem);

// Copies L, with its unit diagonal, and U out of the factors.
void split_factors(Context& context, const Batch& lu, const Batch& l, const Batch& u);

// The outputs of `determinant` from the factors; NaN where info is negative.
void multiply_pivots(Context& context, const Batch& lu, const Batch& pivots, const Batch& value, const Batch& logarithm,
                     const std::int32_t* info);

}  // namespace shoal::impl
