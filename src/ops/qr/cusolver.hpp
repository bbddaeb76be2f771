// QR through cuSOLVER, one matrix after another. Like the block kernels, these write no info.
#pragma once

#include "ops/qr/ways.hpp"

namespace shoal::impl {

bool qr_cusolver_available(Context& context);
// Whether it takes `steps` reflectors of length m over n columns.
bool qr_cusolver_accepts(Context& context, shoal_dtype dtype, int m, int n, int steps);
// In place.
void qr_cusolver(Context& context, const Batch& factors, const Batch& tau);
void reflect_cusolver(Context& context, const Reflection& problem);

}  // namespace shoal::impl
