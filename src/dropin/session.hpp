// Runs Shoal on behalf of a cuSOLVER handle: on its GPU and stream, with the caller's workspace as scratch memory.
#pragma once

#include <cusolverDn.h>

#include <functional>
#include <mutex>
#include <span>

#include "shoal/core.hpp"

namespace shoal::dropin {

using Workspace = std::span<std::byte>;

class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  shoal_context* context() const { return context_.get(); }
  cudaStream_t stream() const { return stream_; }

  // Takes from the workspace, or from the card if that has no room. Null if there is no memory.
  void* allocate(std::size_t bytes) noexcept;
  void release(void* memory, std::size_t bytes) noexcept;

  // Calls `work` with the handle's session, and turns what it throws into a status.
  static cusolverStatus_t run(const char* name, cusolverDnHandle_t handle, Workspace workspace,
                              const std::function<void(Session&)>& work) noexcept;

  // The workspace that `calls` of Shoal need: never 0, and at most 1 GiB or what one matrix takes.
  std::size_t workspace_needed(const std::function<void()>& calls);

 private:
  void* allocate_elsewhere(std::size_t bytes) noexcept;

  std::mutex mutex_;
  int device_;
  bool has_pools_;
  Context context_;
  cudaStream_t stream_ = nullptr;
  cudaMemPool_t pool_ = nullptr;
  Workspace workspace_;
  std::size_t used_ = 0;
};

// Throws unless `result` is success.
void check_cuda(cudaError_t result);

}  // namespace shoal::dropin
