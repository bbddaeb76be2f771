// The two problems behind the QR functions, and the ways to run them.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// Gives either `factors` and `tau`, or `r` and perhaps `q`. A GPU kernel takes a null `info`.
struct QrProblem {
  Batch a, factors, tau, q, r;
  std::int32_t* info;

  SHOAL_INLINE int steps() const { return smaller(a.rows, a.cols); }
  SHOAL_INLINE int q_cols() const { return q ? q.cols : 0; }
};

// result = Q C or Q^H C, where `factors` has a column for each entry of `tau`. An absent `c` is the identity, and goes
// with Q only. A GPU kernel takes a null `info`.
struct Reflection {
  Batch factors, tau, c, result;
  std::int32_t* info;
  bool adjoint = false;

  SHOAL_INLINE int steps() const { return factors.cols; }
};

template <Isa>
void qr_cpu_lanes(Context& context, const QrProblem& problem);
template <Isa>
void reflect_cpu_lanes(Context& context, const Reflection& problem);

bool qr_lapack_available(Context& context);
void qr_lapack(Context& context, const QrProblem& problem);
void reflect_lapack(Context& context, const Reflection& problem);

// Whether LAPACK beats the lanes on `count` matrices with these dimensions.
bool qr_prefers_lapack(shoal_dtype dtype, Index count, int rows, int cols);

void qr_on_gpu(Context& context, const QrProblem& problem);
void reflect_on_gpu(Context& context, const Reflection& problem);

inline constexpr int kLargestQrLaneOrder = 4;
void qr_gpu_lanes(Context& context, const QrProblem& problem);

constexpr int largest_cyclic_qr(shoal_dtype dtype) { return is_complex(dtype) ? 0 : (is_single(dtype) ? 192 : 128); }
void qr_gpu_cyclic(Context& context, const QrProblem& problem);

// The most columns of this length that a team holds, which may be 0.
int qr_team_columns(const Context& context, shoal_dtype dtype, int rows);
void qr_gpu_team(Context& context, const QrProblem& problem);
// Each team takes `width` columns of the result. `info` must be null unless that is all of them.
void reflect_gpu_team(Context& context, const Reflection& problem, int width);

// These two serve columns of any length, kQrBlockColumns to a block. They work in place and write no info.
inline constexpr int kQrBlockColumns = 16;
void qr_gpu_block(Context& context, const Batch& panel, const Batch& tau);
void reflect_gpu_block(Context& context, const Reflection& problem);

}  // namespace shoal::impl
