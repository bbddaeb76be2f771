// Copying, filling, permuting and flagging, on either device. Each does nothing for an absent batch.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// Copies `part` of each matrix, converting between floating-point types, and sets the rest to zero if `clear_rest`.
void copy(Context& context, const Batch& from, const Batch& to, Part part = Part::all, bool clear_rest = false);

// Sets the diagonal to `diagonal` and the rest to `elsewhere`. It takes int32 batches as well.
void fill(Context& context, const Batch& to, double elsewhere, double diagonal);

// Writes the Hermitian matrices that the lower triangles of `from` define, and NaN for those that failed. `to` may be
// `from`, and `info` null.
void complete_hermitian(Context& context, const Batch& from, const Batch& to, const std::int32_t* info);

// A factor for the matrices whose entry of the int32 batch `marks` is kAgain (crew.hpp), if there is such a batch.
struct MarkedFactor {
  Batch marks;
  double factor = 1;
};

// Row i of `to` becomes row order[i] of `from`, or the other way round if `back`. An absent `from` is the identity.
// An order of -1 gives NaN.
void permute_rows(Context& context, const Batch& from, const Batch& to, const Batch& order, bool back = false,
                  const MarkedFactor& scale = {});

void clear_info(Context& context, std::int32_t* info, Index count);

// Sets info to `code` where it is 0 and `part` of the matrix holds NaN or Inf.
void flag_non_finite(Context& context, const Batch& batch, Part part, std::int32_t* info, std::int32_t code);

// Sets info to the matrix's entry of the int32 batch `earlier` where that is not 0: the first failure counts.
void merge_info(Context& context, const Batch& earlier, std::int32_t* info);

// Fills the matrices whose info is neither 0 nor `tolerated` with NaN.
void invalidate(Context& context, const Batch& batch, const std::int32_t* info, std::int32_t tolerated = 0);

}  // namespace shoal::impl
