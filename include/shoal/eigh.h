/* The Hermitian eigenproblem. */
#ifndef SHOAL_EIGH_H
#define SHOAL_EIGH_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `tol`, `max_sweeps` and `unsorted` each select Jacobi's method, and are an error beside another explicit one. */
typedef struct shoal_eigh_options {
  size_t struct_size;
  int32_t upper;      /* read the upper triangle instead of the lower */
  int32_t precision;  /* SHOAL_PRECISION_* */
  int32_t method;     /* SHOAL_METHOD_AUTO, _TRIDIAGONAL or _JACOBI */
  int32_t max_sweeps; /* a matrix that this stops keeps its last iterate, with SHOAL_INFO_NO_CONVERGENCE */
  double tol;         /* stop once off(A) <= tol |A|_F; 0 goes on until the small eigenvalues are accurate too */
  int32_t unsorted;   /* leave the eigenvalues in the order of the diagonal */
  int32_t first;      /* the index of the first eigenvalue returned; the length of w says how many */
} shoal_eigh_options;

/* A = V diag(w) V^H for n x n matrices `a`, of which one triangle is read, without the diagonal's imaginary part.
 * `w` receives k <= n real eigenvalues in ascending order, and `v` (n x k, or null) their vectors as columns.
 * A vector's first component whose modulus is at least 0.99 of the largest is real and positive.
 *
 * A definite matrix D C D, with D diagonal and C dense and well conditioned, keeps its small eigenvalues as LAPACK
 * does on sorted rows: to order 24, and to 128 without `v`. Jacobi's method keeps them for every well-conditioned C at
 * any order. A diagonal matrix gives its entries exactly, and to order 24 a zero row and column give a zero one. */
SHOAL_API shoal_status shoal_eigh(shoal_context* context, const shoal_batch* a, const shoal_batch* w,
                                  const shoal_batch* v, int32_t* info, const shoal_eigh_options* options);

#ifdef __cplusplus
}
#endif
#endif
