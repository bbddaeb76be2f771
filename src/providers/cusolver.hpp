// cuSOLVER, loaded on first use; nothing of it is needed to build.
//
// The routines take dense column-major batches in device memory, work on them in place, and take their own work space
// from the context. `statuses` receives cuSOLVER's info for each matrix. Each throws Refusal where cuSOLVER refuses the
// shape, which it does before it has written anything.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl::cusolver {

enum class Routine { syevd, syev_batched, gesvd, potrf, getrf, sytrf, geqrf, geev };

// Whether the library has the routine and may be used now: not during graph capture, since it may wait for the host.
bool has(Context& context, Routine routine);

// From the lower triangle. The vectors replace `a`.
void syevd(Context& context, const Batch& a, const Batch& w, bool vectors, std::int32_t* statuses);
// The same in one call for the whole batch.
void syev_batched(Context& context, const Batch& a, const Batch& w, bool vectors, std::int32_t* statuses);
// The scratch that each takes for matrices like `a`.
Index syevd_bytes(Context& context, const Batch& a, bool vectors);
Index syev_batched_bytes(Context& context, const Batch& a, Index count, bool vectors);

// Destroys `a`. All have its type: a real `w` has 2 n entries, the imaginary parts last. `v` may be absent.
void geev(Context& context, const Batch& a, const Batch& w, const Batch& v, std::int32_t* statuses);

// `a` is at least as tall as it is wide. `u` and `vh` may be absent.
void gesvd(Context& context, const Batch& a, const Batch& u, const Batch& s, const Batch& vh, std::int32_t* statuses);

// Of the lower triangle.
void potrf(Context& context, const Batch& a, std::int32_t* statuses);
void sytrf(Context& context, const Batch& a, const Batch& pivots, std::int32_t* statuses);
void getrf(Context& context, const Batch& a, const Batch& pivots, std::int32_t* statuses);

// These three come together, and cannot fail. orgqr finds the reflectors in the first columns of `q`.
void geqrf(Context& context, const Batch& a, const Batch& tau);
void orgqr(Context& context, const Batch& q, const Batch& tau);
// C = Q C or Q^H C
void ormqr(Context& context, const Batch& reflectors, const Batch& tau, const Batch& c, bool adjoint);

}  // namespace shoal::impl::cusolver
