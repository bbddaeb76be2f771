/* What every operation of the C ABI shares: statuses, descriptions of batches and the context.
 *
 * An operation has the form
 *
 *     shoal_status shoal_NAME(context, inputs..., outputs..., int32_t* info, const shoal_..._options* options);
 *
 * - Inputs broadcast over their batch axes by NumPy's rules; outputs have the whole batch shape.
 * - An output may be one of the inputs if the two descriptions are the same. Any other overlap is an error.
 * - `info` has one entry for each matrix, in row-major order of the batch axes, on the context's device. It is 0 for
 *   success, positive as in LAPACK, or one of SHOAL_INFO_*. A failed matrix's outputs are NaN unless the operation
 *   says otherwise, and its neighbours are not affected.
 * - `options` may be null. Set `struct_size` to the size of the struct; zero is the default of every other field.
 * - A call that is refused for its arguments writes nothing. */
#ifndef SHOAL_CORE_H
#define SHOAL_CORE_H

#include <stddef.h>
#include <stdint.h>

#define SHOAL_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t shoal_status;
enum {
  SHOAL_OK = 0,
  SHOAL_INVALID_VALUE = 1, /* a shape, pointer, option or pivot is wrong */
  SHOAL_INVALID_TYPE = 2,  /* an element type is wrong */
  SHOAL_OUT_OF_MEMORY = 3,
  SHOAL_UNSUPPORTED = 4, /* this build or machine lacks what the call needs */
  SHOAL_DEVICE_ERROR = 5,
  SHOAL_CANCELLED = 6,
  SHOAL_INTERNAL_ERROR = 7
};

enum {
  SHOAL_INFO_NOT_FINITE = -1,     /* NaN or Inf in the part that is read, or a negative weight or cutoff */
  SHOAL_INFO_NO_CONVERGENCE = -2, /* an iteration reached its limit */
  SHOAL_INFO_BAD_INDEX = -3,      /* a pivot or size in GPU memory is out of range */
  SHOAL_INFO_OVERFLOW = -4        /* a result is too large for the type */
};

typedef int32_t shoal_dtype;
enum { SHOAL_FLOAT32 = 1, SHOAL_FLOAT64 = 2, SHOAL_COMPLEX64 = 3, SHOAL_COMPLEX128 = 4, SHOAL_INT32 = 5 };

enum { SHOAL_METHOD_AUTO = 0, SHOAL_METHOD_JACOBI = 1, SHOAL_METHOD_TRIDIAGONAL = 2, SHOAL_METHOD_BIDIAGONAL = 3 };

/* SHOAL_PRECISION_DOUBLE computes single-precision input in double precision and rounds the results. */
enum { SHOAL_PRECISION_INPUT = 0, SHOAL_PRECISION_DOUBLE = 1 };

enum { SHOAL_MAX_BATCH_RANK = 8 };

/* A batch of matrices. A vector is a matrix of one column, and a number has one row as well.
 * Strides are signed and count elements; a stride of 0 repeats an input. */
typedef struct shoal_batch {
  void* data; /* the element whose indices are all 0 */
  shoal_dtype dtype;
  /* If nonzero, `data` is an array of pointers to the matrices, on their device, and batch strides count pointers. */
  int32_t indirect;
  int64_t rows, cols;
  int64_t row_stride, col_stride;
  int64_t batch_rank;
  int64_t batch_shape[SHOAL_MAX_BATCH_RANK];
  int64_t batch_strides[SHOAL_MAX_BATCH_RANK];
} shoal_batch;

/* Where and with what resources calls run. One thread uses a context at a time. */
typedef struct shoal_context shoal_context;

/* The source of scratch memory on the context's device. `allocate` returns memory aligned to 16 bytes, or null.
 * On a GPU, `release` comes while work that uses the memory is still queued on `stream`. */
typedef struct shoal_allocator {
  void* (*allocate)(size_t bytes, void* stream, void* user);
  void (*release)(void* memory, size_t bytes, void* stream, void* user);
  void* user;
} shoal_allocator;

/* Returns nonzero to end the call with SHOAL_CANCELLED, which leaves the outputs partly written. */
typedef int32_t (*shoal_cancel_callback)(void* user);

/* Returns the LAPACK routine `name` (such as "dsyevd", with 32-bit integers), or null. */
typedef void* (*shoal_symbol_lookup)(const char* name, void* user);

SHOAL_API const char* shoal_version(void);
/* "cuda", "hip" or "none". */
SHOAL_API const char* shoal_gpu_backend(void);
/* The widest instruction set that the CPU kernels use on this machine: "avx512", "avx2" or "baseline". */
SHOAL_API const char* shoal_cpu_instruction_set(void);
/* The number of GPUs that this build can use. */
SHOAL_API int32_t shoal_gpu_count(void);
/* Why the calling thread's latest failed call failed. */
SHOAL_API const char* shoal_last_error(void);

SHOAL_API shoal_status shoal_context_create_cpu(shoal_context** context);
/* `stream` is a cudaStream_t or hipStream_t of `device`; null is the default stream. */
SHOAL_API shoal_status shoal_context_create_gpu(int32_t device, void* stream, shoal_context** context);
SHOAL_API void shoal_context_destroy(shoal_context* context);

SHOAL_API shoal_status shoal_context_set_stream(shoal_context* context, void* stream);
/* 0, the default, follows OpenMP's setting. */
SHOAL_API shoal_status shoal_context_set_threads(shoal_context* context, int32_t threads);
SHOAL_API shoal_status shoal_context_get_threads(const shoal_context* context, int32_t* threads);
/* Null restores the default: malloc on the CPU, a stream-ordered pool on a GPU. */
SHOAL_API shoal_status shoal_context_set_allocator(shoal_context* context, const shoal_allocator* allocator);
/* A call works in chunks so as to hold at most this much scratch (default 1 GiB), or what one matrix needs. */
SHOAL_API shoal_status shoal_context_set_scratch_cap(shoal_context* context, size_t bytes);
/* The calling thread polls `callback` about every 20 ms during work on the CPU. */
SHOAL_API shoal_status shoal_context_set_cancel(shoal_context* context, shoal_cancel_callback callback, void* user);
/* Null restores the default, the system's LAPACK. A routine is looked up when it is first needed. */
SHOAL_API shoal_status shoal_context_set_lapack(shoal_context* context, shoal_symbol_lookup lookup, void* user);

/* Between these two, calls check their arguments and compute nothing. `bytes` is the most scratch that any of them
 * would hold at one time. */
SHOAL_API shoal_status shoal_context_begin_scratch_query(shoal_context* context);
SHOAL_API shoal_status shoal_context_end_scratch_query(shoal_context* context, size_t* bytes);

#ifdef __cplusplus
}
#endif
#endif
