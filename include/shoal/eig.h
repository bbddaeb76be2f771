/* The eigenproblem and the Schur form of general square matrices. */
#ifndef SHOAL_EIG_H
#define SHOAL_EIG_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shoal_eig_options {
  size_t struct_size;
} shoal_eig_options;

/* A V = V diag(w) for n x n matrices `a`. The eigenvalues `w` (n) and their vectors, the columns of `v` (n x n, or
 * null), are complex, in the precision of `a`, and come in the order of the diagonal of a Schur form.
 *
 * A real matrix's real eigenvalues and their vectors are exactly real. Its others come in adjacent, exactly conjugate
 * pairs, the positive imaginary part first. A vector has unit length, and its first component whose modulus is at least
 * 0.99 of the largest is real and positive. The vectors of a defective matrix are dependent, or nearly so.
 *
 * A badly scaled matrix is balanced first, unless that would leave its vectors with a large residual. A matrix that a
 * permutation makes triangular gives its diagonal exactly. */
SHOAL_API shoal_status shoal_eig(shoal_context* context, const shoal_batch* a, const shoal_batch* w,
                                 const shoal_batch* v, int32_t* info, const shoal_eig_options* options);

typedef struct shoal_schur_options {
  size_t struct_size;
} shoal_schur_options;

/* A = Z T Z^H with a unitary `z`. All three are n x n. A complex `t` is upper triangular. A real one also has a block
 * [x b; c x] with b c < 0 on its diagonal for each pair of eigenvalues x +- i sqrt(-b c).
 * `t` and `z` have the type of `a`, or its complex counterpart, which treats a real `a` as complex. */
SHOAL_API shoal_status shoal_schur(shoal_context* context, const shoal_batch* a, const shoal_batch* t,
                                   const shoal_batch* z, int32_t* info, const shoal_schur_options* options);

#ifdef __cplusplus
}
#endif
#endif
