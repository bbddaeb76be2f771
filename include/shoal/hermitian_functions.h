/* Functions of Hermitian matrices. */
#ifndef SHOAL_HERMITIAN_FUNCTIONS_H
#define SHOAL_HERMITIAN_FUNCTIONS_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  SHOAL_FUNCTION_SQRT = 0,
  SHOAL_FUNCTION_INVERSE_SQRT = 1,
  SHOAL_FUNCTION_LOG = 2,
  SHOAL_FUNCTION_EXP = 3,
  SHOAL_FUNCTION_POWER = 4
};

typedef struct shoal_hermitian_function_options {
  size_t struct_size;
  int32_t function;  /* SHOAL_FUNCTION_* */
  int32_t upper;     /* read the upper triangle instead of the lower */
  int32_t precision; /* SHOAL_PRECISION_* */
  int32_t use_floor; /* raise the eigenvalues to at least `floor` */
  double floor;
  double power; /* for SHOAL_FUNCTION_POWER */
} shoal_hermitian_function_options;

/* result = V f(w) V^H for A = V diag(w) V^H. Both triangles of `result` are written.
 *
 * Eigenvalues within (n + 16) eps |A|_2 below zero count as zero, with the eps of A's type in every `precision`, so a
 * root accepts every matrix that is semidefinite up to rounding. Small positive ones are kept as in shoal_eigh.
 * info is k > 0 if, after the floor, the k-th smallest is the
 * first outside the domain: a negative one for roots, logarithms and fractional powers, or zero for logarithms and
 * negative powers. It is SHOAL_INFO_OVERFLOW if f of one overflows. */
SHOAL_API shoal_status shoal_hermitian_function(shoal_context* context, const shoal_batch* a, const shoal_batch* result,
                                                int32_t* info, const shoal_hermitian_function_options* options);

/* The derivative of that function at A along H, the Hermitian part of `direction`, all of which is read:
 * result = V (F * (V^H H V)) V^H, where * is entry by entry and F holds f's divided differences. It is self-adjoint, so
 * it also maps a gradient with respect to f(A) to one with respect to A.
 *
 * Eigenvalues below the floor, and those of zero under a root, are held fixed. info is as above. */
SHOAL_API shoal_status shoal_hermitian_function_derivative(shoal_context* context, const shoal_batch* a,
                                                           const shoal_batch* direction, const shoal_batch* result,
                                                           int32_t* info,
                                                           const shoal_hermitian_function_options* options);

#ifdef __cplusplus
}
#endif
#endif
