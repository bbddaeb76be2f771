// The crossovers of eig and schur.
#pragma once

#include <bit>

#include "core/scratch.hpp"
#include "ops/eig/work.hpp"

namespace shoal::impl::eig {

// ---- CPU ----

// With AVX-512, a second register hides the latency of the smallest real matrices' roots and divisions (Xeon).
inline constexpr int kLargestOrderInTwoRegisters = 6;

// A group of lanes takes as long as about n / 40 calls of LAPACK, and more once it has left the cache (Zen 3).
inline bool lapack_is_faster(Context& /*context*/, const Problem& p) {
  const int n = p.a.rows;
  return n > (is_complex(p.a.dtype) ? 160 : 192) || (n > 64 && p.a.count <= n / 32);
}

// ---- GPU (H200) ----

inline Index work_bytes(const Problem& p) {
  return with_type(p.a.dtype, [&]<class T>() { return Work<T>::elements(p.a.rows, p.goal()) * Index{sizeof(T)}; });
}

// Each thread of a team repeats the scalar work, so the fewest are the fastest, as long as shared memory holds enough
// warps to hide their latency and the batch fills the card.
inline int team_size(Context& context, const Problem& p) {
  const Index for_memory = ceil_div(work_bytes(p), p.goal() == Goal::values ? 480 : 700);
  const Index for_card = smaller<Index>(Index{256} * context.device->multiprocessors / p.a.count, 2 * p.a.rows);
  return int(std::bit_ceil(unsigned(smaller<Index>(larger(for_memory, for_card), 32))));
}

inline bool team_is_faster(Context& /*context*/, const Problem& p) {
  return p.a.rows <= (p.goal() == Goal::values ? 56 : 40);
}

// A step updates up to n columns, and then up to 2 n rows with Z's.
inline constexpr int kMostThreads = 512;
inline int block_threads(const Problem& p) {
  const int n = smaller(p.a.rows, kMostThreads);
  return smaller(round_up(p.goal() == Goal::values ? n : n + n / 3, 32), kMostThreads);
}

// Once its matrix has left shared memory, a block takes as long as (n / 180)^2 calls of cuSOLVER.
inline bool cusolver_is_faster(Context& context, const Problem& p) {
  const Index n = p.a.rows, bytes = work_bytes(p);
  const Index at_once = items_that_fit(context, smaller<Index>(p.a.count, context.device->multiprocessors), bytes);
  return bytes > Index(context.device->shared_bytes) && at_once <= larger<Index>((n / 16) * (n / 16) / 128, 1);
}

}  // namespace shoal::impl::eig
