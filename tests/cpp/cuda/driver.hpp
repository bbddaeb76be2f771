// CUDA contexts as the driver shows them. It is loaded by hand, so that a test program starts without one.
#pragma once

#include <cuda.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <vector>

#define SHOAL_TEXT_OF(symbol) #symbol
// Expects success. The header's macros turn a name into that of its current version.
#define EXPECT_DRIVER(name, ...)                                                                                    \
  EXPECT_EQ(                                                                                                        \
      reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), SHOAL_TEXT_OF(name)))(__VA_ARGS__), \
      CUDA_SUCCESS)

namespace shoal::test {

inline CUcontext current_cuda_context() {
  CUcontext context = nullptr;
  EXPECT_DRIVER(cuCtxGetCurrent, &context);
  return context;
}

// The cards whose primary context is open.
inline std::vector<int> open_cards() {
  int count = 0;
  EXPECT_DRIVER(cuDeviceGetCount, &count);
  std::vector<int> cards;
  for (int card = 0; card < count; ++card) {
    unsigned flags = 0;
    int active = 0;
    EXPECT_DRIVER(cuDevicePrimaryCtxGetState, card, &flags, &active);
    if (active != 0) cards.push_back(card);
  }
  return cards;
}

// A context of the program's own, which is current for its lifetime.
class OwnContext {
 public:
  explicit OwnContext(int card) {
#if CUDA_VERSION >= 13000
    EXPECT_DRIVER(cuCtxCreate, &handle, nullptr, 0, card);
#else
    EXPECT_DRIVER(cuCtxCreate, &handle, 0, card);
#endif
  }
  OwnContext(const OwnContext&) = delete;
  OwnContext& operator=(const OwnContext&) = delete;
  ~OwnContext() { EXPECT_DRIVER(cuCtxDestroy, handle); }

  CUcontext handle = nullptr;
};

}  // namespace shoal::test
