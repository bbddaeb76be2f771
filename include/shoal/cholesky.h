/* The Cholesky factorization, and solves with it. */
#ifndef SHOAL_CHOLESKY_H
#define SHOAL_CHOLESKY_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shoal_cholesky_options {
  size_t struct_size;
  int32_t upper;               /* A = U^H U from the upper triangle, instead of A = L L^H from the lower */
  int32_t keep_other_triangle; /* leave the other triangle of `factor` unwritten, as LAPACK does, instead of zero */
} shoal_cholesky_options;

/* Factors Hermitian positive definite n x n matrices `a`, of which one triangle is read, without the diagonal's
 * imaginary part. info is k > 0 if the leading minor of order k is the first that is not positive definite. */
SHOAL_API shoal_status shoal_cholesky(shoal_context* context, const shoal_batch* a, const shoal_batch* factor,
                                      int32_t* info, const shoal_cholesky_options* options);

typedef struct shoal_cholesky_solve_options {
  size_t struct_size;
  int32_t upper; /* `factor` holds U in its upper triangle, instead of L in its lower */
} shoal_cholesky_solve_options;

/* Solves A X = B for n x k matrices `b`, given A's factor. info is k > 0 if entry k of the factor's diagonal is the
 * first that is zero. */
SHOAL_API shoal_status shoal_cholesky_solve(shoal_context* context, const shoal_batch* factor, const shoal_batch* b,
                                            const shoal_batch* x, int32_t* info,
                                            const shoal_cholesky_solve_options* options);

typedef struct shoal_cholesky_inverse_options {
  size_t struct_size;
  int32_t upper; /* as for shoal_cholesky_solve */
} shoal_cholesky_inverse_options;

/* Writes both triangles of A's inverse, which is exactly Hermitian, given A's factor. info is as for the solve. */
SHOAL_API shoal_status shoal_cholesky_inverse(shoal_context* context, const shoal_batch* factor,
                                              const shoal_batch* inverse, int32_t* info,
                                              const shoal_cholesky_inverse_options* options);

#ifdef __cplusplus
}
#endif
#endif
