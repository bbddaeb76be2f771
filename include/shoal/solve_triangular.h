/* Triangular systems. */
#ifndef SHOAL_SOLVE_TRIANGULAR_H
#define SHOAL_SOLVE_TRIANGULAR_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shoal_solve_triangular_options {
  size_t struct_size;
  int32_t upper;         /* `a`, as it is stored, is upper triangular instead of lower */
  int32_t right;         /* solve X op(A) = B */
  int32_t transpose;     /* op(A) = A^T */
  int32_t adjoint;       /* op(A) = A^H; an error beside `transpose` */
  int32_t unit_diagonal; /* take the diagonal as 1, without reading it */
} shoal_solve_triangular_options;

/* Solves op(A) X = B for n x n matrices `a`, of which one triangle is read. `b` and `x` are n x k, or k x n with
 * `right`. info is k > 0 if entry k of the diagonal is the first that is zero; a fault of `a` is reported before one of
 * `b`. As in LAPACK, a solution that overflows is not flagged. */
SHOAL_API shoal_status shoal_solve_triangular(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                              const shoal_batch* x, int32_t* info,
                                              const shoal_solve_triangular_options* options);

#ifdef __cplusplus
}
#endif
#endif
