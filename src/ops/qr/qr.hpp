// The QR factorization, for the C ABI and for the operations built on it. shoal/qr.h gives the shapes and the format.
// Operands may be any views, and an output may be the same view as an input.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// `q` may be absent. Faster than geqrf followed by householder_product.
void qr(Context& context, const Batch& a, const Batch& q, const Batch& r, std::int32_t* info);

void geqrf(Context& context, const Batch& a, const Batch& factors, const Batch& tau, std::int32_t* info);

void householder_product(Context& context, const Batch& factors, const Batch& tau, const Batch& q, std::int32_t* info);

// Q C, or Q^H C.
void ormqr(Context& context, const Batch& factors, const Batch& tau, const Batch& c, const Batch& result,
           std::int32_t* info, bool adjoint);

}  // namespace shoal::impl
