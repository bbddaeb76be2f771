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
  double power;           /* for SHOAL_FUNCTION_POWER */
  int32_t relative_floor; /* the floor, number or array, is a fraction of each matrix's largest eigenvalue */
  int32_t adjoint;        /* the derivative's adjoint, which differs from it only with a relative floor */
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
 * it also maps a gradient with respect to f(A) to one with respect to A. The exception is a relative floor, which moves
 * with the largest eigenvalue, or with the mean of those that tie for it: set `adjoint` for gradients then.
 *
 * Eigenvalues below the floor, and those of zero under a root, move only with the floor. info is as above. */
SHOAL_API shoal_status shoal_hermitian_function_derivative(shoal_context* context, const shoal_batch* a,
                                                           const shoal_batch* direction, const shoal_batch* result,
                                                           int32_t* info,
                                                           const shoal_hermitian_function_options* options);

/* The same two with a floor or a power for each matrix: numbers of A's real type, which replace those of the options.
 * Either may be null. `floor` counts without use_floor, and only SHOAL_FUNCTION_POWER reads `power`. A floor of
 * -infinity is none. info is SHOAL_INFO_NOT_FINITE for a floor of NaN or +infinity, and for a power or a relative floor
 * that is not finite. */
SHOAL_API shoal_status shoal_hermitian_function_each(shoal_context* context, const shoal_batch* a,
                                                     const shoal_batch* floor, const shoal_batch* power,
                                                     const shoal_batch* result, int32_t* info,
                                                     const shoal_hermitian_function_options* options);
SHOAL_API shoal_status shoal_hermitian_function_each_derivative(shoal_context* context, const shoal_batch* a,
                                                                const shoal_batch* floor, const shoal_batch* power,
                                                                const shoal_batch* direction, const shoal_batch* result,
                                                                int32_t* info,
                                                                const shoal_hermitian_function_options* options);

#ifdef __cplusplus
}
#endif
#endif
