// Views that move an axis between the batch and its matrices: a shared operand then meets one large matrix, and a few
// tall matrices become many short ones.
#pragma once

#include <optional>

#include "core/batch.hpp"

namespace shoal::impl {

// Whether all matrices of the batch are one and the same.
bool is_shared(const Batch& x);

// The length of the runs in which the batch repeats a matrix: its count if it is shared, 1 if it has no such runs.
Index sharing(const Batch& x);

// Matrices 0, step, 2 step, ..., if the batch's axes allow that. `step` divides the count.
std::optional<Batch> every(const Batch& x, Index step);

// Each `width` matrices beside one another as a single one, if their strides allow that. `width` divides the count.
std::optional<Batch> side_by_side(const Batch& x, Index width);

// The matrices one below the other as a single one, if their strides allow that.
std::optional<Batch> stacked(const Batch& x);

// A view that the method's conditions guarantee.
Batch assured(const std::optional<Batch>& view);

// Whether the batch can take another axis, as the two functions below need.
bool takes_an_axis(const Batch& x);
// Each matrix `times` times in a row.
Batch repeated(const Batch& x, Index times);
// Each matrix's first pieces * height rows, as `pieces` matrices in a row.
Batch cut_rows(const Batch& x, int pieces, int height);

}  // namespace shoal::impl
