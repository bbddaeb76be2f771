// The QR factorization, for the C ABI and for the operations built on it. shoal/qr.h gives the shapes and the format.
// Operands may be any views, and an output may be the same view as an input.
#pragma once

#include <functional>

#include "core/scratch.hpp"

namespace shoal::impl {

// `q` may be absent. Faster than geqrf followed by householder_product.
void qr(Context& context, const Batch& a, const Batch& q, const Batch& r, std::int32_t* info);

void geqrf(Context& context, const Batch& a, const Batch& factors, const Batch& tau, std::int32_t* info);

// The same two for A / excess, where `excess` receives a power of two for each matrix that keeps R well inside the
// range. It is 1 for all but huge and tiny ones. A is not wide, and the outputs are Temporaries of the reduced shapes.
void qr_in_range(Context& context, const Batch& a, const Batch& q, const Batch& r, const Batch& excess,
                 std::int32_t* info);
void geqrf_in_range(Context& context, const Batch& a, const Batch& factors, const Batch& tau, const Batch& excess,
                    std::int32_t* info);
// Adds their info and excess to those of a later step on R.
void merge_qr_outcome(Context& context, const Batch& qr_info, const Batch& qr_excess, std::int32_t* info,
                      const Batch& excess);

// Whether LAPACK factors `a` faster than SIMD lanes do.
bool qr_prefers_lapack(Context& context, const Batch& a);

// Whether qr splits the rows of `a`. Its reduced Q then comes far faster than ormqr applies it.
bool qr_splits_rows(Context& context, const Batch& a);
// Whether it can.
bool qr_can_split_rows(Context& context, const Batch& a);

// For such matrices: R, and the product of the reduced Q with right(chunk), which is called once that chunk's R and
// info are written. It saves a pass over Q. `product` must take another axis (views.hpp).
using RightFactor = std::function<Batch(Chunk)>;
void qr_times(Context& context, const Batch& a, const Batch& product, const Batch& r, std::int32_t* info,
              const RightFactor& right);

void householder_product(Context& context, const Batch& factors, const Batch& tau, const Batch& q, std::int32_t* info);

// Q C, or Q^H C.
void ormqr(Context& context, const Batch& factors, const Batch& tau, const Batch& c, const Batch& result,
           std::int32_t* info, bool adjoint);

}  // namespace shoal::impl
