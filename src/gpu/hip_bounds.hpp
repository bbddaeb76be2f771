// hipcc reads this before each file of kernels.
//
// The second launch bound counts blocks on a multiprocessor in CUDA, and wavefronts on a SIMD in HIP. The kernels' are
// tuned for the first meaning, and in the second they leave so few registers that hundreds spill. So HIP gets only the
// size of the block, and takes the registers that it needs.
#pragma once

#include <hip/hip_runtime.h>

#undef __launch_bounds__
// NOLINTNEXTLINE(bugprone-reserved-identifier): it replaces HIP's own.
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
