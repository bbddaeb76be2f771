// Where Shoal is faster than cuSOLVER 12.0.4 and cuBLAS 13.1, on an H200 at orders that are powers of two.
// tests/dropin/speed.py measures it.
//
// Shoal's least time is about 15 us, for a kernel and the step that finishes its info, and cuBLAS's is 10. So the
// smallest problems are often the vendor's, like the largest, on which it has more of the card at work.
#pragma once

#include "jacobi_settings.hpp"

namespace shoal::dropin {

inline Size longer_side(const Call& c) { return std::max(c.m, c.n); }
inline bool is_complex128(const Call& c) { return c.dtype == SHOAL_COMPLEX128; }

// ---- One matrix ----

inline bool syevd_is_faster(const Call& c) { return c.n <= 256; }
inline bool syevj_is_faster(const Call& c) { return c.n <= 256; }
inline bool sygvd_is_faster(const Call& c) { return c.n <= 192; }

inline bool svd_is_faster(const Call& c, bool all_vectors) {
  return c.steps() <= 256 && (all_vectors ? longer_side(c) <= 256 : c.m * c.n <= 1 << 19);
}
inline bool gesvd_is_faster(const Call& c) { return svd_is_faster(c, c.jobu == 'A'); }
inline bool gesvdj_is_faster(const Call& c) { return svd_is_faster(c, c.jobz == kVectors && c.econ == 0); }

inline bool geqrf_is_faster(const Call& c) { return longer_side(c) <= 256; }
inline bool orgqr_is_faster(const Call& c) { return c.m <= 96 || (c.m <= 256 && c.n <= 8); }
inline bool ormqr_is_faster(const Call& c) { return c.k >= 64 && longer_side(c) <= 128; }

inline bool getrf_is_faster(const Call& c) {
  return longer_side(c) <= (is_complex128(c) ? 32 : 64) || (longer_side(c) <= 256 && c.n <= 8);
}
inline bool getrs_is_faster(const Call& c) { return c.n <= 4 && c.nrhs <= 4; }
inline bool potrf_is_faster(const Call& c) { return c.n <= 32; }
inline bool potrs_is_faster(const Call& c) { return c.n <= 32 && c.nrhs == 1; }
inline bool sytrf_is_faster(const Call& c) { return c.n <= 512; }

// ---- Batches ----

// Shoal's Jacobi gives a matrix few threads, so it needs a long batch where a matrix is much work.
inline bool syevj_batched_is_faster(const Call& c) {
  const bool heavy = c.n > 16 && c.is_complex();
  return !settings_of(c.settings)->needs_jacobi() || (c.n <= 32 && (!heavy || c.batch >= 512));
}
inline bool syev_batched_is_faster(const Call& /*c*/) { return true; }
inline bool gesvdj_batched_is_faster(const Call& /*c*/) { return true; }
inline bool gesvda_is_faster(const Call& c) { return c.n <= 128 && c.m <= (c.batch >= 64 ? 4096 : 256); }

inline bool potrf_batched_is_faster(const Call& c) { return c.n <= 192; }
// cuSOLVER takes only one right side.
inline bool potrs_batched_is_faster(const Call& c) { return c.nrhs > 1 || c.n >= 8 || c.batch >= 2048; }

inline bool getrf_batched_is_faster(const Call& c) { return c.n >= 16 && !(is_complex128(c) && c.n > 32 && c.n < 64); }
inline bool getri_batched_is_faster(const Call& c) { return c.n >= 64 || (c.n >= 24 && c.batch >= 8192); }
inline bool getrs_batched_is_faster(const Call& c) {
  if (c.nrhs < 16) return c.n >= 64 && !is_complex128(c);
  return c.n >= 64 || (c.n >= 32 && c.batch >= 16) || (c.n >= 16 && c.batch >= 8192);
}
inline bool geqrf_batched_is_faster(const Call& c) { return c.steps() >= 8; }
inline bool gels_batched_is_faster(const Call& c) { return c.n >= 12; }
inline bool trsm_batched_is_faster(const Call& c) {
  const Size order = c.side == kLeft ? c.m : c.n, sides = c.side == kLeft ? c.n : c.m;
  if (sides == 1) return order >= 32 && !is_complex128(c);
  return sides >= 16 && ((order >= 64 && c.batch >= 256) || (order >= 16 && c.batch >= 8192));
}

}  // namespace shoal::dropin
