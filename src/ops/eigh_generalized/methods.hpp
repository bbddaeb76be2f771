// The generalized problem, and its methods. With B = L L^H it becomes the standard one for C = L^-1 A L^-H
// (itype 1) or C = L^H A L, whose vectors y give v = L^-H y, or v = L y for itype 3 (Martin and Wilkinson,
// "Reduction of the symmetric eigenproblem Ax = lambda Bx and related problems to standard form", Numer. Math. 11,
// 1968).
#pragma once

#include <functional>

#include "ops/eigh/eigh.hpp"

namespace shoal::impl {

struct Pencil {
  Eigenproblem standard;  // with A in place of C
  Batch b;                // its lower triangle is read; absent for a ragged standard problem
  int itype;
  bool factored = false;  // `b` is L
  // If present, `b` has been through prepare_factor, which gave this info.
  Batch factor_info = {};

  Pencil slice(Index first, Index length) const {
    return {standard.slice(first, length), b.slice(first, length), itype, factored, factor_info.slice(first, length)};
  }
};

// The info of a pencil from that of its reduction to C, and that of C. If C is not finite, it overflowed.
template <class Code>
SHOAL_INLINE Code pencil_info(const Code& reduction, const Code& standard) {
  const Code solved = select(standard == Code(SHOAL_INFO_NOT_FINITE), Code(SHOAL_INFO_OVERFLOW), standard);
  return select(reduction == Code(0), solved, reduction);
}

// Writes L, with zeros above it and the identity beyond each matrix's order, to `l`, which may be the pencil's b.
void prepare_factor(Context& context, const Pencil& pencil, const Batch& l, std::int32_t* info);
// Prepares each distinct b once, in `dtype`, and calls solve(the pencil with these factors).
void with_shared_factors(Context& context, const Pencil& pencil, shoal_dtype dtype,
                         const std::function<void(const Pencil&)>& solve);
// The same on a GPU for matrices of these sizes. It calls solve(some of the pencil, their sizes).
void with_shared_leading_factors(Context& context, const Pencil& pencil, const Batch& sizes, shoal_dtype dtype,
                                 const std::function<void(const Pencil&, const Batch&)>& solve);

void eigh_generalized(Context& context, const Pencil& pencil);
// Matrix m is its leading square of order sizes[m].
void eigh_ragged(Context& context, const Pencil& pencil, const Batch& sizes);

template <Isa>
void pencil_cpu_lanes(Context& context, const Pencil& pencil);
void pencil_thread(Context& context, const Pencil& pencil);
bool team_fits(Context& context, const Pencil& pencil);
void pencil_team(Context& context, const Pencil& pencil);
void pencil_composite(Context& context, const Pencil& pencil);

}  // namespace shoal::impl
