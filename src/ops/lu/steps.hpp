// The element-wise steps of the operations built on LU, on either device.
#pragma once

#include "ops/lu/methods.hpp"

namespace shoal::impl {

// Sets order[i] to the row of A that the exchanges make row i of L U, or all of it to -1 if a pivot is out of range.
void trace_pivots(Context& context, const Batch& pivots, const Batch& order);

// Sets info to SHOAL_INFO_BAD_INDEX where the order is -1.
void flag_bad_pivots(Context& context, const Batch& order, std::int32_t* info);

// Sets a positive info to 0.
void accept_singular(Context& context, std::int32_t* info, Index count);

// Writes NaN and the pivots 1, 2, ... for each matrix that failed.
void spoil_factors(Context& context, const Elimination& problem);

// Copies L, with its unit diagonal, and U out of the factors.
void split_factors(Context& context, const Batch& lu, const Batch& l, const Batch& u);

// Where a pivot is huge or has overflowed, replaces the factors by those of kShrink A, and their info by kAgain.
void shrink_huge(Context& context, const Batch& a, const Batch& lu, const Batch& pivots, std::int32_t* info);

// The outputs and the info of `determinant`, from the factors of `a` and their info. The factors may be lost.
void multiply_pivots(Context& context, const Batch& a, const Batch& lu, const Batch& pivots, const Batch& value,
                     const Batch& logarithm, std::int32_t* info);

}  // namespace shoal::impl
