// The contents of a syevjInfo_t or gesvdjInfo_t, noted as they pass on their way to cuSOLVER.
#pragma once

namespace shoal::dropin {

struct JacobiSettings {
  double tolerance = 0;
  int max_sweeps = 100;
  bool sort = true;

  // Jacobi's method runs where the settings can cut it short or need its order. With ample sweeps they ask only that
  // the tolerance be met, and Shoal's fastest method meets any.
  template <class Options>
  Options options() const {
    constexpr int kAmpleSweeps = 10;
    Options result = {};
    result.struct_size = sizeof result;
    if (max_sweeps < kAmpleSweeps || !sort)
      result.tol = tolerance, result.max_sweeps = max_sweeps, result.unsorted = !sort;
    return result;
  }
};

// Null for an object that was not created through the drop-in.
const JacobiSettings* settings_of(const void* params);

}  // namespace shoal::dropin
