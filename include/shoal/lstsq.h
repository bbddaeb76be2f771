/* Linear least squares. */
#ifndef SHOAL_LSTSQ_H
#define SHOAL_LSTSQ_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  SHOAL_LSTSQ_SVD = 0, /* any rank: singular values of at most rcond times the largest count as zero */
  /* Full rank, and faster. A matrix fails with info k if the k-th diagonal entry of R (of A^H if m < n) is the first
   * whose modulus is at most rcond times the largest. */
  SHOAL_LSTSQ_QR = 1
};

typedef struct shoal_lstsq_options {
  size_t struct_size;
  /* 0 is max(m, n) eps, but at least 5 eps and at most 100 eps; a negative number is eps; and a positive one up to
   * DBL_MIN is a cutoff of zero. */
  double rcond;
  int32_t driver; /* SHOAL_LSTSQ_* */
} shoal_lstsq_options;

/* For m x n matrices `a` and m x nrhs matrices `b`, the columns of `x` (n x nrhs) are the shortest that minimize
 * |A x - b|. The other outputs may be null: `residuals` (real, of length nrhs) receives |A x - b|^2, `rank` an int32,
 * and `singular_values` the min(m, n) of A in descending order, or none with SHOAL_LSTSQ_QR. A failed matrix has rank
 * 0. One whose solution is too large for the type fails with SHOAL_INFO_OVERFLOW; a residual or singular value that
 * is too large is Inf. */
SHOAL_API shoal_status shoal_lstsq(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                   const shoal_batch* x, const shoal_batch* residuals, const shoal_batch* rank,
                                   const shoal_batch* singular_values, int32_t* info,
                                   const shoal_lstsq_options* options);

/* The same for the sum of w_i |(A x - b)_i|^2, which `residuals` receives. `weights` is real and of length m, or null.
 * The rank and the singular values are those of diag(sqrt(w)) A. A weight of zero drops its row, even if that holds
 * NaN. One that is negative or not finite fails the system with SHOAL_INFO_NOT_FINITE. */
SHOAL_API shoal_status shoal_lstsq_weighted(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                            const shoal_batch* weights, const shoal_batch* x,
                                            const shoal_batch* residuals, const shoal_batch* rank,
                                            const shoal_batch* singular_values, int32_t* info,
                                            const shoal_lstsq_options* options);

#ifdef __cplusplus
}
#endif
#endif
