// A program that knows only cuSOLVER's interface. Shoal's context serves it for copying arrays.
#pragma once

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include "routines.hpp"
#include "support/array.hpp"
#include "support/families.hpp"

#define EXPECT_SUCCESS(call) EXPECT_EQ(int(call), 0)

namespace shoal::test {

// Whether the batched routines are the drop-in's.
bool uses_dropin();

// With cuSOLVER, records `values`. With the drop-in, expects them within `tolerance` of those recorded at this point.
void expect_as_recorded(const Mat& values, double tolerance);
void expect_as_recorded(const std::vector<int>& codes);

// Pads the columns to `ld` with a value that must stay, and removes the padding with a check that it did.
Mats with_leading_dimension(const Mats& matrices, int ld);
Mats without_padding(const Mats& matrices, int rows);

// An opaque pointer to the data, for whichever parameter it is passed as.
struct Data {
  void* address;
  explicit Data(const Array& array) : address(array.description.data) {}
  template <class T>
  operator T*() const {
    return static_cast<T*>(address);
  }
};

class Program : public testing::Test {
 protected:
  static constexpr int kBatch = 5;

  Program();
  ~Program() override;

  // Runs `call` as a captured graph, which fails if it waits for the host or uses another stream.
  void run_as_graph(const std::function<void()>& call);

  cudaStream_t stream;
  Context context;
  cusolverDnHandle_t handle = nullptr;
  syevjInfo_t syevj_params = nullptr;
  gesvdjInfo_t gesvdj_params = nullptr;
  cusolverDnParams_t params = nullptr;
};

using Types = testing::Types<float, double, std::complex<float>, std::complex<double>>;

}  // namespace shoal::test
