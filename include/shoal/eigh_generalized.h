/* The generalized Hermitian eigenproblem, and batches of matrices of different orders. */
#ifndef SHOAL_EIGH_GENERALIZED_H
#define SHOAL_EIGH_GENERALIZED_H

#include "shoal/eigh.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The fields that shoal_eigh_options has mean the same here. */
typedef struct shoal_eigh_generalized_options {
  size_t struct_size;
  int32_t upper;
  int32_t precision;
  int32_t method;
  int32_t max_sweeps;
  double tol;
  int32_t unsorted;
  int32_t first;
  int32_t itype; /* 0 or 1: A v = w B v; 2: A B v = w v; 3: B A v = w v */
} shoal_eigh_generalized_options;

/* shoal_eigh with two more inputs, either of which may be null.
 *
 * `b` is positive definite, and the same triangle is read as of `a`. V^H B V = I, or V^H B^-1 V = I for itype 3. The
 * error grows with the condition of B. info is k > 0 if B's leading minor of order k is not positive definite.
 *
 * `sizes` holds an int32 number from 0 to n for each matrix, which is then the leading square of that order. The rest
 * is not read, and `w` and `v` are zero beyond the size. */
SHOAL_API shoal_status shoal_eigh_generalized(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                              const shoal_batch* sizes, const shoal_batch* w, const shoal_batch* v,
                                              int32_t* info, const shoal_eigh_generalized_options* options);

/* The same from the factor that shoal_cholesky gives: B = L L^H, or U^H U with `upper`. Only that triangle is read,
 * without the imaginary part of the diagonal. info is k > 0 if the k-th entry of the diagonal is zero. */
SHOAL_API shoal_status shoal_eigh_factored(shoal_context* context, const shoal_batch* a, const shoal_batch* b_factor,
                                           const shoal_batch* sizes, const shoal_batch* w, const shoal_batch* v,
                                           int32_t* info, const shoal_eigh_generalized_options* options);

#ifdef __cplusplus
}
#endif
#endif
