/* Factorizations and solves for code that stands in for LAPACK, which gives no matrix up.
 *
 * Each is the function of the same name without "ieee_". A matrix that fails there is then computed by the textbook's
 * loops, in which NaN, Inf and a division by zero reach only the results that depend on them. So a column of NaN in B
 * leaves the other columns of X, and diag(Inf, 1) has the inverse diag(0, 1). This is much slower for each such matrix,
 * and does not wait for a GPU either.
 *
 * `info` is never SHOAL_INFO_NOT_FINITE. No output may be an input. */
#ifndef SHOAL_IEEE_H
#define SHOAL_IEEE_H

#include "shoal/cholesky.h"
#include "shoal/lu.h"
#include "shoal/solve_triangular.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shoal_ieee_cholesky_options {
  size_t struct_size;
  int32_t upper;      /* as for shoal_cholesky */
  int32_t accept_nan; /* go on at a pivot that is NaN, as cuSOLVER and OpenBLAS do, instead of stopping */
} shoal_ieee_cholesky_options;

/* info = k > 0 says that pivot k is not positive. The first k - 1 columns of L are then complete, entry
 * (k, k) is that pivot, and the rest of the triangle is that of `a`. */
SHOAL_API shoal_status shoal_ieee_cholesky(shoal_context* context, const shoal_batch* a, const shoal_batch* factor,
                                           int32_t* info, const shoal_ieee_cholesky_options* options);

/* info = k > 0 says that pivot k is the first that is zero. */
SHOAL_API shoal_status shoal_ieee_lu_factor(shoal_context* context, const shoal_batch* a, const shoal_batch* lu,
                                            const shoal_batch* pivots, int32_t* info, const shoal_lu_options* options);
SHOAL_API shoal_status shoal_ieee_inv(shoal_context* context, const shoal_batch* a, const shoal_batch* inverse,
                                      int32_t* info, const shoal_inv_options* options);

/* info is 0, or SHOAL_INFO_BAD_INDEX for a pivot in GPU memory that is out of range. */
SHOAL_API shoal_status shoal_ieee_lu_solve(shoal_context* context, const shoal_batch* lu, const shoal_batch* pivots,
                                           const shoal_batch* b, const shoal_batch* x, int32_t* info,
                                           const shoal_lu_solve_options* options);
SHOAL_API shoal_status shoal_ieee_cholesky_solve(shoal_context* context, const shoal_batch* factor,
                                                 const shoal_batch* b, const shoal_batch* x, int32_t* info,
                                                 const shoal_cholesky_solve_options* options);
SHOAL_API shoal_status shoal_ieee_solve_triangular(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                                   const shoal_batch* x, int32_t* info,
                                                   const shoal_solve_triangular_options* options);

#ifdef __cplusplus
}
#endif
#endif
