/* Steps of reverse-mode differentiation, each in one call. Given the cotangent `g` of an operation's result, they write
 * the gradients of its arguments under the inner product Re tr(X^H Y).
 *
 * No matrix fails in them: NaN and Inf spread within their matrix. `info` may be NULL, and is set to 0 otherwise. */
#ifndef SHOAL_GRADIENTS_H
#define SHOAL_GRADIENTS_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shoal_gradient_options {
  size_t struct_size;
  int32_t upper;         /* as in the operation, if it has this option */
  int32_t unit_diagonal; /* likewise */
  int32_t singular;      /* the values of shoal_check_ties are singular values */
} shoal_gradient_options;

/* For the n x n `factor` of shoal_cholesky. The factor's triangle of `factor` and of `g` is read. `gradient` is exactly
 * Hermitian. */
SHOAL_API shoal_status shoal_cholesky_gradient(shoal_context* context, const shoal_batch* factor, const shoal_batch* g,
                                               const shoal_batch* gradient, int32_t* info,
                                               const shoal_gradient_options* options);

/* For the n x k solution `x` of A X = B by shoal_solve_triangular. `of_a` is zero where `a` is not read. Neither output
 * may be in the place of `a` or `x`. */
SHOAL_API shoal_status shoal_solve_triangular_gradient(shoal_context* context, const shoal_batch* a,
                                                       const shoal_batch* x, const shoal_batch* g,
                                                       const shoal_batch* of_a, const shoal_batch* of_b, int32_t* info,
                                                       const shoal_gradient_options* options);

/* For the orthogonal factor `u` of shoal_polar or shoal_nearest_rotation, if `a` is real, square and of order at
 * most 3. A plane in which `u` is not determined, to within rounding errors, adds nothing. */
SHOAL_API shoal_status shoal_rotation_gradient(shoal_context* context, const shoal_batch* a, const shoal_batch* u,
                                               const shoal_batch* g, const shoal_batch* gradient, int32_t* info,
                                               const shoal_gradient_options* options);

/* Whether a loss may use tied eigenvectors or singular vectors although their own cotangents are zero, as that of
 * V diag(w) V^H does at A = 0. `of_vectors` and the optional `of_others` are the cotangents of the vectors. The real n
 * x 1 `values` have the cotangent `g`, and `tied` is not zero for those that are tied. The real `term` becomes NaN if
 * equal values have unequal cotangents, or a singular value of zero has any. So it does if all values are tied, unless
 * their cotangents are zero and some other of the batch is not. Otherwise it becomes 0. */
SHOAL_API shoal_status shoal_check_ties(shoal_context* context, const shoal_batch* of_vectors,
                                        const shoal_batch* of_others, const shoal_batch* values,
                                        const shoal_batch* tied, const shoal_batch* g, const shoal_batch* term,
                                        int32_t* info, const shoal_gradient_options* options);

#ifdef __cplusplus
}
#endif
#endif
