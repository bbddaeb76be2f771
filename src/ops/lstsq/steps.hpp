// The element-wise steps of the composite drivers, on either device.
#pragma once

#include "ops/lstsq/methods.hpp"

namespace shoal::impl {

// The QR driver has the reflectors of A, or of A^H if A is wide. The other has the SVD of A, or if A is tall its
// reflectors and the SVD of R. What a driver does not use is absent. All are those of A / excess.
//
// If QR splits the rows of A^H, the QR driver has Q in place of the reflectors, and `r`.
struct Factors {
  Batch reflectors, tau, r, u, s, vh, excess, info;

  template <class Change>
  Factors each(Change change) const {
    Factors result = *this;
    for (Batch* batch :
         {&result.reflectors, &result.tau, &result.r, &result.u, &result.s, &result.vh, &result.excess, &result.info})
      *batch = change(*batch);
    return result;
  }
  Factors slice(Index start, Index length) const {
    return each([&](const Batch& batch) { return batch.slice(start, length); });
  }
};

// The singular values that do not count as zero.
template <class R>
SHOAL_INLINE int rank_of(const Matrix<R>& s, int length, double rcond) {
  while (length > 0 && !(s(length - 1, 0) > s(0, 0) * R(rcond))) --length;
  return length;
}

// A longer column is summed, or searched, by several tasks.
inline constexpr int kRowsPerTask = 256;

// Sets `scaled` to B with each column over its entry of the row `of_b`: a power of two, 1 if possible, that keeps the
// norms of the column and of its solution in range. The first entry of `leading` stands for the norm of A. Flags NaN
// and Inf.
void scale_sides(Context& context, const LeastSquares& problem, const Batch& leading, const Batch& scaled,
                 const Batch& of_b);

// Undoes the scaling of A by `of_a` and of B by `of_b`, and flags a solution that overflows.
void unscale_solution(Context& context, const LeastSquares& problem, const Batch& of_a, const Batch& of_b);

// Where info is 0, applies the QR driver's test to the diagonal of `factors`.
void flag_deficient(Context& context, const Batch& factors, double rcond, std::int32_t* info);

// Divides row i of `y` by s[i], or clears it if s[i] counts as zero. The residuals are the squares of what is cleared,
// and of `tail`. `y` and `s` may be absent.
void project(Context& context, const Batch& tail, const Batch& y, const Batch& s, const Batch& of_b,
             const LeastSquares& problem);

// Solves R x = c instead, for the matrices of full rank whose weights may have made them ill-conditioned. The singular
// vectors would mix the rounding errors of the heavy rows into the light ones.
void substitute_where_stiff(Context& context, const LeastSquares& problem, const Factors& factors, const Batch& c);

// Writes the singular values and the rank, which is min(m, n) if `s` is absent, and spoils a failed matrix's residuals.
void report(Context& context, const Batch& s, const Batch& of_a, const LeastSquares& problem);

// Row k is to be exchanged with row exchanges[k], for each k in turn. That brings the heaviest rows to the top, unless
// the dense `roots` of their weights are all alike.
void find_heavy_rows(Context& context, const Batch& roots, const Batch& exchanges);
void exchange_rows(Context& context, const Batch& exchanges, const Batch& x);

// Everything that follows the factorization in one pass, where is_short() holds.
void solve_short(Context& context, const LeastSquares& problem, const Factors& factors);

}  // namespace shoal::impl
