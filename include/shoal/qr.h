/* The QR factorization by Householder reflectors, in LAPACK's format.
 *
 * Q = H_0 H_1 ... H_(k-1) with H_j = I - tau_j v_j v_j^H. Entry j of v_j is 1, those before it are 0, and those after
 * it lie below the diagonal in column j of `factors`. A matrix whose result is too large for its type, which needs a
 * column whose norm is, fails with SHOAL_INFO_OVERFLOW. */
#ifndef SHOAL_QR_H
#define SHOAL_QR_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shoal_qr_options {
  size_t struct_size;
} shoal_qr_options;

/* A = Q R for m x n matrices `a`. `r` is k x n and upper triangular with a real diagonal, and `q` (or null) is m x k
 * with orthonormal columns. k is min(m, n) for the reduced factorization, and m for the complete one. */
SHOAL_API shoal_status shoal_qr(shoal_context* context, const shoal_batch* a, const shoal_batch* q,
                                const shoal_batch* r, int32_t* info, const shoal_qr_options* options);

typedef struct shoal_geqrf_options {
  size_t struct_size;
} shoal_geqrf_options;

/* `factors` (m x n) receives R on and above the diagonal and the reflectors below it; `tau` has length min(m, n). */
SHOAL_API shoal_status shoal_geqrf(shoal_context* context, const shoal_batch* a, const shoal_batch* factors,
                                   const shoal_batch* tau, int32_t* info, const shoal_geqrf_options* options);

typedef struct shoal_householder_product_options {
  size_t struct_size;
} shoal_householder_product_options;

/* The leading columns of Q: `q` has the m rows of `factors`, and from k to m columns, where k is the length of `tau`.
 * Of `factors`, only the first k columns are read, below the diagonal. */
SHOAL_API shoal_status shoal_householder_product(shoal_context* context, const shoal_batch* factors,
                                                 const shoal_batch* tau, const shoal_batch* q, int32_t* info,
                                                 const shoal_householder_product_options* options);

typedef struct shoal_ormqr_options {
  size_t struct_size;
  int32_t right;   /* C Q instead of Q C */
  int32_t adjoint; /* Q^H, which for real types is the transpose, instead of Q */
} shoal_ormqr_options;

/* Multiplies `c` by the m x m matrix Q without forming it. `factors` and `tau` are read as by
 * shoal_householder_product, and `result` has the shape of `c`. */
SHOAL_API shoal_status shoal_ormqr(shoal_context* context, const shoal_batch* factors, const shoal_batch* tau,
                                   const shoal_batch* c, const shoal_batch* result, int32_t* info,
                                   const shoal_ormqr_options* options);

#ifdef __cplusplus
}
#endif
#endif
