// Makes a GPU current for a while, and gives the thread back as it was.
#pragma once

#include <cstdint>

namespace shoal::impl::gpu {

// A CUDA context that the caller has made current on that GPU serves as it is. Otherwise the GPU's primary one does.
class Selection {
 public:
  explicit Selection(int device);
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;
  ~Selection();

 private:
  bool switched_ = false;
  [[maybe_unused]] void* previous_context_ = nullptr;
  [[maybe_unused]] int previous_device_ = 0;
};

// Tells the thread's CUDA context from every other that the process has had. 0 where there is no such thing.
std::uint64_t current_context();

// A Locator. It opens no context.
int locate(const void* memory);

}  // namespace shoal::impl::gpu
