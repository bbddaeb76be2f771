/* The QR factorization with column pivoting: each step takes the column whose remainder is longest, so the moduli of
 * R's diagonal descend and show the rank.
 *
 * `permutation` is an int32 vector of length n, counted from 0: column j of Q R is column permutation[j] of A. A failed
 * matrix has the identity. Everything else is as in shoal/qr.h. */
#ifndef SHOAL_PIVOTED_QR_H
#define SHOAL_PIVOTED_QR_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shoal_pivoted_qr_options {
  size_t struct_size;
  int32_t from_one; /* count the permutation from 1, as LAPACK does */
} shoal_pivoted_qr_options;

/* As shoal_qr. `q` may be null. */
SHOAL_API shoal_status shoal_pivoted_qr(shoal_context* context, const shoal_batch* a, const shoal_batch* q,
                                        const shoal_batch* r, const shoal_batch* permutation, int32_t* info,
                                        const shoal_pivoted_qr_options* options);

/* As shoal_geqrf. The results serve shoal_householder_product and shoal_ormqr. */
SHOAL_API shoal_status shoal_geqp3(shoal_context* context, const shoal_batch* a, const shoal_batch* factors,
                                   const shoal_batch* tau, const shoal_batch* permutation, int32_t* info,
                                   const shoal_pivoted_qr_options* options);

#ifdef __cplusplus
}
#endif
#endif
