// The crossovers of the matrix products.
#pragma once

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
  return longest <= (is_complex(p.b.dtype) ? 16 : (p.depth() <= 128 ? 64 : 32));
}

// Lanes pay for transposing the operands, which a call of BLAS undercuts from about 20 x 20 x 20 on.
inline bool blas_is_faster(Context& /*context*/, const Product& p) {
  return double(p.c.rows) * double(p.c.cols) * double(p.depth()) >= (p.c.rows == 1 ? 256 : 8000);
}

// ---- GPU (H200) ----

// A block's threads, and the shared memory that it fills if the matrices are smaller, and may fill otherwise.
inline constexpr int kStagedThreads = 128, kStagedBytes = 20 << 10, kMostStagedBytes = 48 << 10;

// Beyond this, arithmetic takes longer than memory, and tiles that are made for it win.
inline bool staged_is_faster(Context& /*context*/, const Product& p) {
  return smaller(smaller(p.c.rows, p.c.cols), p.depth()) <= 32;
}

// The rows of a strip, so that a block can stage it and its results.
inline int strip_height(const Product& p) {
  return static_cast<int>(kStagedBytes / ((Index{p.depth()} + p.c.cols + 2) * size_of(p.c.dtype)));
}

inline bool strips_are_faster(Context& /*context*/, const Product& p) {
  return p.depth() <= 96 && p.c.cols <= 96 && p.b.bytes_each() <= kStagedBytes / 2 && p.c.rows > strip_height(p);
}

// Composite operations would not gain what loading it costs.
inline bool cublas_is_faster(Context& /*context*/, const Product& p) { return p.may_load_cublas; }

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
  const Index lines = p.hermitian ? p.c.rows + 2 : Index{p.c.rows} + p.c.cols + 2;
  return static_cast<int>(larger<Index>(3 * kStagedBytes / 2 / (lines * size_of(p.c.dtype)), 16));
}

// A small result gives too few threads work, unless the sum is shared out too.
inline bool terms_are_faster(Context& context, const Product& p) {
  return p.c.bytes_each() <= (context.on_gpu() ? 16 << 10 : 32 << 10) && p.depth() > terms_in_a_piece(context, p);
}

}  // namespace shoal::impl
