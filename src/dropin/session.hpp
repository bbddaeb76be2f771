// Runs Shoal on behalf of a vendor's handle: on its GPU and stream, with the caller's workspace as scratch memory.
#pragma once

#include <functional>
#include <mutex>
#include <span>

#include "shoal/core.hpp"
#include "steps.hpp"
#include "vendor.hpp"

namespace shoal::dropin {

using Workspace = std::span<std::byte>;
inline constexpr std::size_t kWorkspaceCap = std::size_t{1} << 30;

class Session {
 public:
  explicit Session(const Vendor& owner);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Calls `work` with the handle's session, and turns what it throws into the vendor's status.
  static int run(const Original& routine, void* handle, Workspace workspace,
                 const std::function<void(Session&)>& work) noexcept;
  static void close(void* handle);

  shoal_context* context() const { return context_.get(); }
  const Queue& queue() const { return queue_; }
  // Whether the handle's pointer mode puts scalars such as alpha on the device.
  bool has_scalars_on_device();

  // Takes from the workspace, or from the card if that has no room. Null if there is no memory.
  void* allocate(std::size_t bytes) noexcept;
  void release(void* memory, std::size_t bytes) noexcept;

  // The workspace that `calls` of Shoal need: never 0, and at most 1 GiB or what one matrix takes.
  std::size_t workspace_needed(const std::function<void()>& calls);

  const Vendor& vendor;

 private:
  void* allocate_elsewhere(std::size_t bytes) noexcept;

  std::mutex mutex_;
  Original get_stream_, get_pointer_mode_;
  void* handle_ = nullptr;
  int device_;
  bool has_pools_;
  Context context_;
  Queue queue_;
  void* pool_ = nullptr;
  Workspace workspace_;
  std::size_t used_ = 0;
};

// Scratch memory of a session for `count` elements.
template <class T>
class Buffer {
 public:
  Buffer(Session& session, Size count)
      : session_(session), bytes_(count * sizeof(T)), memory_(count != 0 ? session.allocate(bytes_) : nullptr) {
    if (count != 0 && memory_ == nullptr) throw Error(SHOAL_OUT_OF_MEMORY, "could not allocate scratch memory");
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (memory_ != nullptr) session_.release(memory_, bytes_);
  }
  T* get() const { return static_cast<T*>(memory_); }

 private:
  Session& session_;
  std::size_t bytes_;
  void* memory_;
};

// Runs `solve(info)`, which replaces the columns of `sides` by their solutions, for a routine that reports no failures.
// To Shoal one NaN fails a whole matrix, and to the vendor's callers the other columns are still good.
// `cleared`, unless null, is set to 0.
void solve_columns_apart(Session& session, const shoal_batch& sides, int* cleared,
                         const std::function<void(int* info)>& solve);

}  // namespace shoal::dropin
