/* Forces and reports the way a call runs, for tests and benchmarks. This header is not stable. */
#ifndef SHOAL_TESTING_H
#define SHOAL_TESTING_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Who works on a matrix: a SIMD lane or GPU thread, a team of GPU threads, a GPU block, or LAPACK or cuSOLVER. */
enum { SHOAL_WAY_AUTO = 0, SHOAL_WAY_LANE = 1, SHOAL_WAY_TEAM = 2, SHOAL_WAY_BLOCK = 3, SHOAL_WAY_PROVIDER = 4 };

/* SHOAL_ISA_SCALAR runs the lane kernels on one matrix at a time. */
enum { SHOAL_ISA_AUTO = 0, SHOAL_ISA_SCALAR = 1, SHOAL_ISA_BASELINE = 2, SHOAL_ISA_AVX2 = 3, SHOAL_ISA_AVX512 = 4 };

/* Later calls take `way` wherever it can serve them. SHOAL_UNSUPPORTED if the processor lacks `isa`. */
SHOAL_API shoal_status shoal_testing_force(shoal_context* context, int32_t way, int32_t isa);

/* The ways that the latest call took, such as "eigh:lane" or "cholesky:team eigh:block". */
SHOAL_API const char* shoal_testing_path(shoal_context* context);

/* Copies between host memory and memory of the context's device, in either direction, after all queued work. */
SHOAL_API shoal_status shoal_testing_copy(shoal_context* context, void* to, const void* from, size_t bytes);
/* Allocates exactly `bytes` on the context's device. */
SHOAL_API shoal_status shoal_testing_allocate(shoal_context* context, size_t bytes, void** memory);
SHOAL_API void shoal_testing_release(shoal_context* context, void* memory);

#ifdef __cplusplus
}
#endif
#endif
