#include "fiber_runner.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "stack_switch.hpp"

namespace {

bool emulates(std::string_view name) noexcept {
  const char* card = std::getenv("SHOAL_EMULATE");
  return card != nullptr && std::string_view(card) == name;
}

}  // namespace

FiberIndex threadIdx, blockIdx, blockDim, gridDim;
const unsigned warpSize = emulates("amd") ? 64 : 32;

namespace fibers {
namespace {

constexpr unsigned kMostThreads = 1024, kWarp = 32;

// Threads that have returned no longer count. Results alternate between two places, so that a thread that runs ahead
// to the next round cannot overwrite one that another has yet to read.
struct Barrier {
  unsigned expected = 0, arrived = 0, round = 0;
  std::uint32_t votes[2] = {};

  void release_if_full() {
    if (arrived != expected) return;
    arrived = 0, votes[++round % 2] = 0;
  }
};

struct Fiber {
  Stack stack;
  bool done = true;
  const Barrier* barrier = nullptr;
  unsigned round = 0;
  std::uint64_t words[2] = {};

  bool runnable() const { return !done && (barrier == nullptr || barrier->round != round); }
};

struct ThreadEnded {};

std::mutex card;
Stack scheduler;
std::vector<std::unique_ptr<Fiber>> threads;
Barrier block, warps[kMostThreads / kWarp];
const std::function<void()>* body = nullptr;
void* shared = nullptr;

std::uint32_t vote(Barrier& barrier, std::uint32_t bits) {
  Fiber& self = *threads[threadIdx.x];
  self.barrier = &barrier, self.round = barrier.round;
  barrier.votes[self.round % 2] |= bits;
  ++barrier.arrived, barrier.release_if_full();
  self.stack.switch_to(scheduler);
  return barrier.votes[self.round % 2];
}

// A fiber serves one thread index for ever.
[[noreturn]] void serve() {
  for (;;) {
    try {
      (*body)();
    } catch (const ThreadEnded&) {  // NOLINT(bugprone-empty-catch): the same as a return
    }
    Fiber& self = *threads[threadIdx.x];
    self.done = true;
    for (Barrier* barrier : {&block, &warps[threadIdx.x / kWarp]}) --barrier->expected, barrier->release_if_full();
    self.stack.switch_to(scheduler);
  }
}

// One warp runs as far as it can before the next starts.
bool run_block(unsigned size, bool backwards) {
  block = {.expected = size};
  const unsigned count = (size + kWarp - 1) / kWarp;
  for (unsigned w = 0; w < count; ++w) warps[w] = {.expected = std::min(kWarp, size - w * kWarp)};
  for (unsigned t = 0; t < size; ++t) threads[t]->done = false, threads[t]->barrier = nullptr;
  for (bool progress = true; progress; backwards = !backwards) {
    progress = false;
    for (unsigned k = 0; k < count; ++k) {
      const unsigned first = (backwards ? count - 1 - k : k) * kWarp, lanes = std::min(kWarp, size - first);
      for (bool ran = true, down = backwards; ran; down = !down) {
        ran = false;
        for (unsigned l = 0; l < lanes; ++l) {
          threadIdx.x = first + (down ? lanes - 1 - l : l);
          if (!threads[threadIdx.x]->runnable()) continue;
          scheduler.switch_to(threads[threadIdx.x]->stack);
          ran = progress = true;
        }
      }
    }
  }
  return block.expected == 0;
}

}  // namespace

bool is_amd() { return warpSize == 64; }
bool has_pools() {
  static const bool has = !emulates("virtual");
  return has;
}
void end_thread() { throw ThreadEnded{}; }
int shared_limit() { return (is_amd() ? 64 : 227) << 10; }
void* shared_memory() { return shared; }

std::uint64_t exchange(std::uint64_t word, unsigned from_thread) {
  Barrier& warp = warps[threadIdx.x / kWarp];
  const unsigned side = warp.round % 2;
  threads[threadIdx.x]->words[side] = word;
  vote(warp, 0);
  const bool in_warp = from_thread / kWarp == threadIdx.x / kWarp && from_thread < blockDim.x;
  return in_warp ? threads[from_thread]->words[side] : ~std::uint64_t{0};
}

cudaError_t launch(FiberIndex blocks, int size, std::size_t shared_bytes, const std::function<void()>& kernel) {
  const std::size_t static_bytes = is_amd() ? 256 : 0;
  if (size <= 0 || unsigned(size) > kMostThreads || static_bytes + shared_bytes > std::size_t(shared_limit()))
    return cudaErrorInvalidConfiguration;
  if (is_amd() && std::uint64_t{blocks.x} * size >= kAmdGridThreads) return cudaErrorInvalidConfiguration;
  const std::scoped_lock lock(card);
  while (threads.size() < std::size_t(size)) threads.emplace_back(std::make_unique<Fiber>())->stack.start_at(serve);
  std::vector<unsigned char> memory(shared_bytes);
  body = &kernel, shared = memory.data(), blockDim.x = size, gridDim = blocks;
  for (std::uint64_t k = 0; k < std::uint64_t{blocks.x} * blocks.y; ++k) {
    blockIdx = {unsigned(k % blocks.x), unsigned(k / blocks.x)};
    std::fill(memory.begin(), memory.end(), 0xff);
    if (!run_block(size, blockIdx.x % 2 == 1)) {
      threads.clear();
      return cudaErrorDeadlock;
    }
  }
  return cudaSuccess;
}

}  // namespace fibers

// NOLINTBEGIN(bugprone-reserved-identifier)
int __syncthreads_or(int x) { return int(fibers::vote(fibers::block, x != 0)); }

std::uint64_t __ballot(int x) {
  using fibers::kWarp;
  const std::uint64_t own =
      fibers::vote(fibers::warps[threadIdx.x / kWarp], std::uint32_t(x != 0) << threadIdx.x % kWarp);
  const std::uint64_t other = warpSize == 64 ? ~std::uint32_t{0} : 0;
  return threadIdx.x % warpSize < kWarp ? own | other << kWarp : own << kWarp | other;
}
// NOLINTEND(bugprone-reserved-identifier)
