// The generalized problem, and the ways to run it. With B = L L^H it becomes the standard one for C = L^-1 A L^-H
// (itype 1) or C = L^H A L, whose vectors y give v = L^-H y, or v = L y for itype 3.
#pragma once

#include "ops/eigh/eigh.hpp"

namespace shoal::impl {

struct Pencil {
  Eigenproblem standard;  // with A in place of C
  Batch b;                // its lower triangle is read; absent for a ragged standard problem
  int itype;
  Batch factor_info = {};  // if present, `b` holds L already, and this is Cholesky's info

  Pencil slice(Index first, Index length) const {
    return {standard.slice(first, length), b.slice(first, length), itype, factor_info.slice(first, length)};
  }
};

// The info of a pencil from that of its reduction to C, and that of C. If C is not finite, it overflowed.
template <class Code>
SHOAL_INLINE Code pencil_info(const Code& reduction, const Code& standard) {
  const Code solved = select(standard == Code(SHOAL_INFO_NOT_FINITE), Code(SHOAL_INFO_OVERFLOW), standard);
  return select(reduction == Code(0), solved, reduction);
}

void eigh_generalized(Context& context, const Pencil& pencil);
void eigh_ragged_on_cpu(Context& context, const Pencil& pencil, const Batch& sizes);
void eigh_ragged_on_gpu(Context& context, const Pencil& pencil, const Batch& sizes);

template <Isa>
void pencil_cpu_lanes(Context& context, const Pencil& pencil);
// From the basic operations, at any order.
void pencil_composite(Context& context, const Pencil& pencil);

template <class T>
inline constexpr int kLargestPencilLaneOrder = sizeof(T) == 4 ? 8 : 4;
template <class T>
void pencil_gpu_lanes(Context& context, const Pencil& pencil);
template <class T>
bool pencil_team_fits(const Context& context, int n);
template <class T>
void pencil_gpu_team(Context& context, const Pencil& pencil);

// Zero beyond each size, and NaN throughout for a failed matrix. Sets the info of sizes that are 0 or out of range.
void pad_ragged_results(Context& context, const Eigenproblem& problem, const Batch& sizes);

}  // namespace shoal::impl
