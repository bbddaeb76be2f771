/* LU factorization with partial pivoting, and the solves, inverses and determinants built on it. */
#ifndef SHOAL_LU_H
#define SHOAL_LU_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shoal_lu_options {
  size_t struct_size;
  int32_t no_pivoting; /* keep the rows in order: errors can grow without bound, and a zero pivot is a failure */
} shoal_lu_options;

/* A = P L U for m x n matrices `a`, in the format of LAPACK's getrf. `lu` (m x n) receives U, and L without its unit
 * diagonal. `pivots` receives min(m, n) int32: counting from 1, step k exchanged rows k and pivots[k].
 * info = k > 0 says that U(k, k) is the first zero pivot; with pivoting, the factors are valid all the same.
 * A failed matrix's pivots are 1, 2, ... */
SHOAL_API shoal_status shoal_lu_factor(shoal_context* context, const shoal_batch* a, const shoal_batch* lu,
                                       const shoal_batch* pivots, int32_t* info, const shoal_lu_options* options);

/* A = P L U with the factors apart: for k = min(m, n), `p` is m x m (or null), `l` is m x k and `u` is k x n.
 * With pivoting, a singular matrix has info 0. */
SHOAL_API shoal_status shoal_lu(shoal_context* context, const shoal_batch* a, const shoal_batch* p,
                                const shoal_batch* l, const shoal_batch* u, int32_t* info,
                                const shoal_lu_options* options);

/* At most one of the two may be set. */
typedef struct shoal_lu_solve_options {
  size_t struct_size;
  int32_t transpose; /* solve A^T X = B */
  int32_t adjoint;   /* solve A^H X = B */
} shoal_lu_solve_options;

/* Solves A X = B, given the n x n factors and the pivots of shoal_lu_factor or getrf. `b` and `x` are n x k.
 * info = k > 0 says that U(k, k) is zero. A pivot outside 1 ... n is an error on the CPU, and SHOAL_INFO_BAD_INDEX on
 * a GPU. */
SHOAL_API shoal_status shoal_lu_solve(shoal_context* context, const shoal_batch* lu, const shoal_batch* pivots,
                                      const shoal_batch* b, const shoal_batch* x, int32_t* info,
                                      const shoal_lu_solve_options* options);

typedef struct shoal_solve_options {
  size_t struct_size;
} shoal_solve_options;

/* Solves A X = B for n x n matrices `a` and n x k matrices `b` and `x`. A matrix that is broadcast is factored once.
 * info = k > 0 says that A is singular: pivot k is zero. */
SHOAL_API shoal_status shoal_solve(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                   const shoal_batch* x, int32_t* info, const shoal_solve_options* options);

typedef struct shoal_inv_options {
  size_t struct_size;
} shoal_inv_options;

/* Solves A X = I, with the info of shoal_solve. */
SHOAL_API shoal_status shoal_inv(shoal_context* context, const shoal_batch* a, const shoal_batch* inverse,
                                 int32_t* info, const shoal_inv_options* options);

typedef struct shoal_det_options {
  size_t struct_size;
} shoal_det_options;

/* The determinant of n x n matrices, as one number each. Nothing overflows or underflows on the way.
 * A singular matrix gives 0, with info 0. */
SHOAL_API shoal_status shoal_det(shoal_context* context, const shoal_batch* a, const shoal_batch* determinant,
                                 int32_t* info, const shoal_det_options* options);

/* det A = sign exp(logabsdet), where `sign` has the type of `a` and modulus 1, and `logabsdet` is real.
 * A singular matrix gives 0 and -Inf, with info 0. */
SHOAL_API shoal_status shoal_slogdet(shoal_context* context, const shoal_batch* a, const shoal_batch* sign,
                                     const shoal_batch* logabsdet, int32_t* info, const shoal_det_options* options);

#ifdef __cplusplus
}
#endif
#endif
