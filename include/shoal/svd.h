/* The singular value decomposition, and the matrices made from it. */
#ifndef SHOAL_SVD_H
#define SHOAL_SVD_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `tol`, `max_sweeps` and `unsorted` each select Jacobi's method, and are an error beside another explicit one. */
typedef struct shoal_svd_options {
  size_t struct_size;
  int32_t hermitian;  /* read the lower triangle only, and use shoal_eigh with the options below */
  int32_t precision;  /* SHOAL_PRECISION_* */
  int32_t method;     /* SHOAL_METHOD_AUTO, _BIDIAGONAL or _JACOBI */
  int32_t max_sweeps; /* a matrix that this stops keeps its last iterate, with SHOAL_INFO_NO_CONVERGENCE */
  double tol;         /* stop once no cosine between two columns of A V exceeds it */
  int32_t unsorted;   /* leave the singular values in the order of those columns */
} shoal_svd_options;

/* A = U diag(s) Vh for m x n matrices `a`. `s` receives the k <= min(m, n) largest singular values, descending.
 * `u` is m x k and `vh` is k x n; with k = min(m, n) they may also be m x m and n x n. Either may be null.
 * The columns of U and the rows of Vh are orthonormal at any rank, and have no sign convention. The values of a
 * diagonal matrix are exact, and those of a graded definite one up to order 24 have high relative accuracy. */
SHOAL_API shoal_status shoal_svd(shoal_context* context, const shoal_batch* a, const shoal_batch* u,
                                 const shoal_batch* s, const shoal_batch* vh, int32_t* info,
                                 const shoal_svd_options* options);

typedef struct shoal_pinv_options {
  size_t struct_size;
  int32_t hermitian; /* read the lower triangle only */
  int32_t precision; /* SHOAL_PRECISION_* */
  /* Singular values of at most `rcond` times the largest count as zero. 0 is max(m, n) eps, but at least 5 eps and at
   * most 100 eps; a negative number is max(m, n) eps; and a positive one up to DBL_MIN is a cutoff of zero. */
  double rcond;
} shoal_pinv_options;

/* The n x m pseudo-inverses `x` of m x n matrices `a`. `rcond`, unless null, holds a real number for each matrix, which
 * replaces the option: 0 keeps every singular value above zero, and NaN or a negative number fails the matrix. */
SHOAL_API shoal_status shoal_pinv(shoal_context* context, const shoal_batch* a, const shoal_batch* rcond,
                                  const shoal_batch* x, int32_t* info, const shoal_pinv_options* options);

typedef struct shoal_polar_options {
  size_t struct_size;
  int32_t precision; /* SHOAL_PRECISION_* */
} shoal_polar_options;

/* A = U P for m x n matrices `a`. `u` (m x n) has orthonormal columns, or rows if m < n. `p` (n x n, or null) is
 * Hermitian and positive semidefinite. */
SHOAL_API shoal_status shoal_polar(shoal_context* context, const shoal_batch* a, const shoal_batch* u,
                                   const shoal_batch* p, int32_t* info, const shoal_polar_options* options);

typedef struct shoal_nearest_rotation_options {
  size_t struct_size;
  int32_t precision; /* SHOAL_PRECISION_* */
} shoal_nearest_rotation_options;

/* The orthogonal or unitary matrices `r` of determinant +1 that are nearest to the square `a` in the Frobenius norm. */
SHOAL_API shoal_status shoal_nearest_rotation(shoal_context* context, const shoal_batch* a, const shoal_batch* r,
                                              int32_t* info, const shoal_nearest_rotation_options* options);

#ifdef __cplusplus
}
#endif
#endif
