/* Forces and reports the methods that calls run, for tests and benchmarks. This header is not stable. */
#ifndef SHOAL_TESTING_H
#define SHOAL_TESTING_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each list below is names with spaces between them, and lasts until the thread asks for the next. */

/* The rows of every operation's table for the CPU, or for a GPU: "cholesky:lapack cholesky:lanes ...". */
SHOAL_API const char* shoal_testing_methods(int32_t gpu);

/* Later calls take the listed methods wherever those fit. "cholesky:team" is one row, and "team" is that row of every
 * table. Null or "" lets the tables choose. */
SHOAL_API shoal_status shoal_testing_force(shoal_context* context, const char* methods);
/* The forced rows that have run on this context so far, scratch queries aside. */
SHOAL_API const char* shoal_testing_forced_runs(const shoal_context* context);

/* SHOAL_ISA_SCALAR runs the lane kernels on one matrix at a time. */
enum { SHOAL_ISA_AUTO = 0, SHOAL_ISA_SCALAR = 1, SHOAL_ISA_BASELINE = 2, SHOAL_ISA_AVX2 = 3, SHOAL_ISA_AVX512 = 4 };

/* SHOAL_UNSUPPORTED if the processor lacks `isa`. */
SHOAL_API shoal_status shoal_testing_force_isa(shoal_context* context, int32_t isa);

/* The methods that the latest call ran, such as "eigh_generalized:composite cholesky:team eigh:block". */
SHOAL_API const char* shoal_testing_path(const shoal_context* context);
/* After a call in a scratch query: a hash of the set of kernels that it would start. It changes at every bucket. */
SHOAL_API uint64_t shoal_testing_kernels(const shoal_context* context);

/* Copies between host memory and memory of the context's device, in either direction, after all queued work. */
SHOAL_API shoal_status shoal_testing_copy(shoal_context* context, void* to, const void* from, size_t bytes);
/* Allocates exactly `bytes` on the context's device. */
SHOAL_API shoal_status shoal_testing_allocate(shoal_context* context, size_t bytes, void** memory);
SHOAL_API void shoal_testing_release(shoal_context* context, void* memory);

#ifdef __cplusplus
}
#endif
#endif
