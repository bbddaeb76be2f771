/* The exponential of general square matrices. */
#ifndef SHOAL_EXPM_H
#define SHOAL_EXPM_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shoal_expm_options {
  size_t struct_size;
} shoal_expm_options;

/* result = exp(A). Each matrix is scaled by its own power of two, and a triangular one gets the exponentials of its
 * diagonal. Entries that decay below the type's range become zero, and info is SHOAL_INFO_OVERFLOW if one grows past
 * it.
 */
SHOAL_API shoal_status shoal_expm(shoal_context* context, const shoal_batch* a, const shoal_batch* result,
                                  int32_t* info, const shoal_expm_options* options);

/* The derivative of exp at A along `direction`. Its adjoint is the derivative at A^H, so with that it maps a gradient
 * with respect to exp(A) to one with respect to A. info is as above, and counts the overflow of exp(A) too. */
SHOAL_API shoal_status shoal_expm_derivative(shoal_context* context, const shoal_batch* a, const shoal_batch* direction,
                                             const shoal_batch* result, int32_t* info,
                                             const shoal_expm_options* options);

#ifdef __cplusplus
}
#endif
#endif
