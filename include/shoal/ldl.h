/* The Bunch-Kaufman factorization of symmetric and Hermitian indefinite matrices, and solves with it. */
#ifndef SHOAL_LDL_H
#define SHOAL_LDL_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A solve needs the options that its factorization had. */
typedef struct shoal_ldl_options {
  size_t struct_size;
  int32_t hermitian; /* complex A = A^H instead of A = A^T; the diagonal's imaginary part is then not read */
  int32_t upper;     /* A = U D U^T in the upper triangle, instead of A = L D L^T in the lower */
} shoal_ldl_options;

/* Factors n x n matrices `a`, of which one triangle is read. That triangle of `ld`, and the n int32 `pivots`, are as
 * LAPACK's sytrf and hetrf leave them; the other triangle is zero. info is k > 0 if entry k of D's diagonal is a zero
 * pivot, and the factors are then still valid. A matrix that is not finite gets the pivots 1 ... n. */
SHOAL_API shoal_status shoal_ldl_factor(shoal_context* context, const shoal_batch* a, const shoal_batch* ld,
                                        const shoal_batch* pivots, int32_t* info, const shoal_ldl_options* options);

/* Solves A X = B for n x k matrices `b`, given A's factors. info is k > 0 if D is singular at entry k. Pivots that no
 * factorization of this triangle can give are an error, or SHOAL_INFO_BAD_INDEX on a GPU. */
SHOAL_API shoal_status shoal_ldl_solve(shoal_context* context, const shoal_batch* ld, const shoal_batch* pivots,
                                       const shoal_batch* b, const shoal_batch* x, int32_t* info,
                                       const shoal_ldl_options* options);

#ifdef __cplusplus
}
#endif
#endif
