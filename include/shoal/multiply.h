/* Matrix products. They round, overflow and spread NaN and Inf as BLAS does, and no matrix fails: `info` may be null,
 * and is otherwise set to 0. An operand that is broadcast is never copied for each matrix. */
#ifndef SHOAL_MULTIPLY_H
#define SHOAL_MULTIPLY_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shoal_matmul_options {
  size_t struct_size;
  int32_t adjoint_a; /* A^H instead of A */
  int32_t adjoint_b;
  int32_t scaled; /* C = alpha A B + beta C instead of C = A B; C is not read if beta is 0 */
  double alpha, alpha_imaginary;
  double beta, beta_imaginary;
} shoal_matmul_options;

/* C = A B. For a transpose, exchange the lengths and the strides of the description. */
SHOAL_API shoal_status shoal_matmul(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                    const shoal_batch* c, int32_t* info, const shoal_matmul_options* options);

typedef struct shoal_gram_options {
  size_t struct_size;
} shoal_gram_options;

/* G = A^H diag(weights) A, exactly Hermitian. `weights` is real, with an entry for each row of A, or null for ones. */
SHOAL_API shoal_status shoal_gram(shoal_context* context, const shoal_batch* a, const shoal_batch* weights,
                                  const shoal_batch* g, int32_t* info, const shoal_gram_options* options);

typedef struct shoal_congruence_options {
  size_t struct_size;
} shoal_congruence_options;

/* C = A B A^H, exactly Hermitian. Of the Hermitian B, the lower triangle is read, without the imaginary part of the
 * diagonal. */
SHOAL_API shoal_status shoal_congruence(shoal_context* context, const shoal_batch* a, const shoal_batch* b,
                                        const shoal_batch* c, int32_t* info, const shoal_congruence_options* options);

#ifdef __cplusplus
}
#endif
#endif
