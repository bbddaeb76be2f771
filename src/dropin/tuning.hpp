// Where Shoal is faster than the vendor.
#pragma once

#include "jacobi_settings.hpp"

namespace shoal::dropin {

inline bool syevd_is_faster(const Call& c) { return c.n <= 32; }
inline bool syevj_is_faster(const Call& c) { return c.n <= 32; }
inline bool syevj_batched_is_faster(const Call& /*c*/) { return true; }
inline bool syev_batched_is_faster(const Call& /*c*/) { return true; }
inline bool sygvd_is_faster(const Call& c) { return c.n <= 32; }
inline bool gesvd_is_faster(const Call& c) { return c.n <= 32; }
inline bool gesvdj_is_faster(const Call& c) { return c.n <= 32; }
inline bool gesvdj_batched_is_faster(const Call& /*c*/) { return true; }
inline bool gesvda_is_faster(const Call& c) { return c.n <= 32; }
inline bool geqrf_is_faster(const Call& /*c*/) { return false; }
inline bool geqrf_batched_is_faster(const Call& c) { return c.n <= 32 && c.batch >= 4096; }
inline bool orgqr_is_faster(const Call& /*c*/) { return false; }
inline bool ormqr_is_faster(const Call& /*c*/) { return false; }
inline bool gels_batched_is_faster(const Call& c) { return c.n <= 32 && c.batch >= 4096; }
inline bool getrf_is_faster(const Call& /*c*/) { return false; }
inline bool getrf_batched_is_faster(const Call& c) { return c.n <= 32 && c.batch >= 4096; }
inline bool getrs_is_faster(const Call& /*c*/) { return false; }
inline bool getrs_batched_is_faster(const Call& c) { return c.n <= 32 && c.batch >= 4096; }
inline bool getri_batched_is_faster(const Call& c) { return c.n <= 32 && c.batch >= 4096; }
inline bool potrf_is_faster(const Call& /*c*/) { return false; }
inline bool potrf_batched_is_faster(const Call& /*c*/) { return true; }
inline bool potrs_is_faster(const Call& /*c*/) { return false; }
inline bool potrs_batched_is_faster(const Call& /*c*/) { return true; }
inline bool sytrf_is_faster(const Call& /*c*/) { return false; }
inline bool trsm_batched_is_faster(const Call& c) { return c.n <= 32 && c.batch >= 4096; }

}  // namespace shoal::dropin
