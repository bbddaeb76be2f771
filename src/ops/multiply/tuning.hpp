// The crossovers of the matrix products.
#pragma once

#include "gpu/buckets.hpp"
#include "ops/common/views.hpp"
#include "ops/multiply/methods.hpp"

namespace shoal::impl {

// ---- CPU (Zen 3, AVX2) ----

// The rows of B that stay in cache, those of A that one thread takes at a time, and the bytes of a run of small
// products.
inline constexpr int kRowsDepth = 128, kRowsHeight = 128, kRowsRunBytes = 12 << 10;

// While a row of B is a few registers long, and B stays in cache.
inline bool rows_are_faster(Context& /*context*/, const Product& p) {
  if (!p.plain()) return false;
  if (has_contiguous_sums(p) && !is_shared(p.b)) return p.b.bytes_each() <= 16 << 10;
  const int longest = p.middle ? larger(p.b.cols, p.depth()) : p.b.cols;
  if (p.hermitian) return longest * size_of(p.b.dtype) <= 512;
  return longest <= (is_complex(p.b.dtype) ? 16 : (p.depth() <= 128 && p.b.bytes_each() <= 6 << 10 ? 64 : 31));
}

// With AVX-512 on Zen 5, the tiles of short rows wait for memory unless they fetch ahead. Where the operands are
// likely to be in cache, that only costs instructions.
inline bool prefetching_pays(const Product& p) {
  const bool short_rows = p.c.cols * size_of(p.c.dtype) <= (is_complex(p.c.dtype) ? 80 : 128);
  if (!short_rows || p.hermitian || !p.a.dense() || !p.c.dense()) return false;
  const Index bytes = p.c.count * (p.a.bytes_each() + p.c.bytes_each() + (is_shared(p.b) ? 0 : p.b.bytes_each()));
  return bytes >= (p.c.rows >= 4 * p.c.cols ? 4 << 20 : 24 << 20);
}

// Lanes pay for transposing the operands, which a call of BLAS undercuts from about 20 x 20 x 20 on.
inline bool blas_is_faster(Context& /*context*/, const Product& p) {
  return double(p.c.rows) * double(p.c.cols) * double(p.depth()) >= (p.c.rows == 1 ? 256 : 8000);
}

// ---- GPU (H200) ----

// A block's threads, and the shared memory that it fills if the matrices are smaller, and may fill otherwise.
inline constexpr int kStagedThreads = 128, kStagedBytes = 32 << 10, kMostStagedBytes = 48 << 10;

// The shortest of the three lengths, as cuBLAS would see them.
inline int shortest_side(const Product& product) {
  const Product p = product.may_load_cublas ? folded(product) : product;
  return smaller(smaller(p.c.rows, p.c.cols), p.depth());
}

// Where its tiles are full enough, in double precision on the tensor cores, to beat the kernels for small products.
inline bool cublas_overtakes(const Product& p) {
  if (!p.may_load_cublas || p.middle) return false;
  const int shortest = shortest_side(p), longest = larger(larger(p.c.rows, p.c.cols), p.depth());
  if (p.c.dtype == SHOAL_COMPLEX128) return shortest >= 12 && longest > 24 && (shortest >= 16 || !p.hermitian);
  if (p.c.dtype == SHOAL_FLOAT64) return (shortest >= 16 && longest > 32) || (shortest > 10 && p.depth() > 64);
  return shortest >= 32;
}

// For the longer side of the result, and for the order of M.
inline constexpr Bucket kFragmentBuckets[] = {{kEveryType, 16}, {kEveryType, 24}, {kS | kD, 32}};
inline int fragment_order(const Product& p) { return larger(larger(p.c.rows, p.c.cols), p.middle.rows); }

// A warp needs enough entries to pay for finding them, and a long sum needs a batch that fills the card.
inline bool fragments_are_faster(Context& context, const Product& p) {
  const int order = fragment_order(p), shorter = smaller(p.c.rows, p.c.cols);
  const shoal_dtype dtype = p.c.dtype;
  if (p.depth() > 64 && p.c.count < Index{8} * context.device->multiprocessors) return false;
  bool faster = dtype == SHOAL_FLOAT64 && shorter > 10 && order < 16 && p.depth() > 64;
  if (p.middle) {
    faster =
        smaller(shorter, p.depth()) > (dtype == SHOAL_FLOAT64 ? 8 : 12) && (dtype != SHOAL_COMPLEX128 || order <= 16);
  } else if (p.hermitian) {
    faster =
        p.depth() >= 2 * order && order >= (is_single(dtype) ? 10 : 8) && (dtype != SHOAL_COMPLEX64 || order <= 16);
  }
  return faster && has_fast_fragments(context);
}

// One tile of 16 x 16 that is nearly full. In float32 that takes a long sum.
inline bool fills_a_warp(const Product& p) {
  if (p.hermitian || larger(p.c.rows, p.c.cols) > 16 || is_shared(p.b) || cublas_overtakes(p)) return false;
  const int shorter = smaller(p.c.rows, p.c.cols);
  if (p.depth() > 64) return shorter >= 12 && p.depth() <= 512;
  return p.c.dtype != SHOAL_FLOAT32 && smaller(shorter, p.depth()) >= 15;
}

// While no sum is long and memory takes longer than arithmetic, if a thread moves at least 8 bytes of several terms at
// a time, or 16 of one.
inline bool packets_are_faster(Context& /*context*/, const Product& p) {
  if (cublas_overtakes(p) || fills_a_warp(p)) return false;
  const int longest = p.c.dtype == SHOAL_FLOAT32 ? 32 : 16, shortest = smaller(smaller(p.c.rows, p.c.cols), p.depth());
  // Staging reads each operand once, which pays for fuller products unless four numbers move together.
  if (packet_width(p) < 4 && shortest > (p.c.dtype == SHOAL_COMPLEX128 ? 4 : 8) && shortest <= 24) return false;
  return p.depth() <= 2 * longest && p.c.cols <= longest && packet_width(p) >= (p.c.dtype == SHOAL_COMPLEX128 ? 1 : 2);
}

// With one row to a thread, a warp's accesses are contiguous. More rows share the loads of B.
inline int rows_of_a_thread(const Product& p) {
  return smaller(p.c.rows, p.depth() * p.c.cols <= 16 ? 1 : (p.depth() * p.c.cols <= 64 ? 2 : 4));
}

// Beyond this, arithmetic takes longer than memory, and tiles that are made for it win. A congruence spares three
// passes.
inline bool staged_is_faster(Context& /*context*/, const Product& p) {
  const bool within = larger(larger(p.c.rows, p.c.cols), p.depth()) <= 24;
  return (within || shortest_side(p) <= (p.middle ? 32 : 16)) && !cublas_overtakes(p) && !fills_a_warp(p);
}

// A shared B that is too large to stage for each few rows meets them all as one matrix.
inline Product folded_if_faster(const Product& p) {
  if (p.b.bytes_each() <= kStagedBytes / 4) return p;
  Product tall = folded(p);
  tall.may_load_cublas = p.may_load_cublas;
  return tall;
}

// The rows of a strip, so that a block can stage it and its results.
inline int strip_height(const Product& p) {
  return static_cast<int>(kStagedBytes * 3 / 4 / ((Index{p.depth()} + p.c.cols + 8) * size_of(p.c.dtype)));
}

inline bool strips_are_faster(Context& /*context*/, const Product& p) {
  return smaller(p.depth(), p.c.cols) <= 16 && larger(p.depth(), p.c.cols) <= 96 &&
         p.b.bytes_each() <= kStagedBytes / 4 && p.c.rows > strip_height(p);
}

// Composite operations would not gain what loading it costs.
inline bool cublas_is_faster(Context& /*context*/, const Product& p) { return p.may_load_cublas && !fills_a_warp(p); }

inline bool entries_are_faster(Context& /*context*/, const Product& p) { return Index{p.c.rows} * p.c.cols <= 100; }

// Where tiles of 32 would be at least half empty.
inline bool warp_is_faster(Context& /*context*/, const Product& p) {
  const auto covered = [&](Index tile) { return round_up<Index>(p.c.rows, tile) * round_up<Index>(p.c.cols, tile); };
  return 2 * covered(16) <= covered(32);
}

inline bool team_is_faster(Context& /*context*/, const Product& p) { return smaller(p.c.rows, p.c.cols) <= 32; }

// ---- Both ----

// The terms of a piece: what a block can stage, or what is worth a thread.
inline int terms_in_a_piece(const Context& context, const Product& p) {
  if (!context.on_gpu()) return 4096;
  const Index lines = p.hermitian ? p.c.rows + 4 : Index{p.c.rows} + p.c.cols + 4;
  return static_cast<int>(larger<Index>(kStagedBytes / (lines * size_of(p.c.dtype)), 16));
}

// A small result gives too few threads work, unless the sum is shared out too.
inline bool terms_are_faster(Context& context, const Product& p) {
  if (context.on_gpu() && p.c.count >= context.device->multiprocessors && !staged_is_faster(context, p)) return false;
  return p.c.bytes_each() <= (context.on_gpu() ? 16 << 10 : 32 << 10) && p.depth() > terms_in_a_piece(context, p);
}

}  // namespace shoal::impl
