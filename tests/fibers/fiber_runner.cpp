#include "fiber_runner.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "stack_switch.hpp"
#include "taking_turns.hpp"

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
  bool done = true, paused = false;
  const Barrier* barrier = nullptr;
  unsigned round = 0;
  std::uint64_t words[2] = {};

  bool runnable() const { return !done && !paused && (barrier == nullptr || barrier->round != round); }
};

struct Block {
  std::vector<std::unique_ptr<Fiber>> threads;
  Barrier all, warps[kMostThreads / kWarp];
  std::vector<unsigned char> shared;
};

struct ThreadEnded {};

std::mutex card;
Stack scheduler;
Block resident[kResidentBlocks];
Block* block = resident;
const std::function<void()>* body = nullptr;

std::uint32_t vote(Barrier& barrier, std::uint32_t bits) {
  Fiber& self = *block->threads[threadIdx.x];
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
    Fiber& self = *block->threads[threadIdx.x];
    self.done = true;
    for (Barrier* barrier : {&block->all, &block->warps[threadIdx.x / kWarp]})
      --barrier->expected, barrier->release_if_full();
    self.stack.switch_to(scheduler);
  }
}

void start(Block& fresh, unsigned size, std::size_t shared_bytes) {
  while (fresh.threads.size() < size) fresh.threads.emplace_back(std::make_unique<Fiber>())->stack.start_at(serve);
  if (fresh.shared.size() != shared_bytes) fresh.shared = std::vector<unsigned char>(shared_bytes);
  std::ranges::fill(fresh.shared, 0xff);
  fresh.all = {.expected = size};
  for (unsigned w = 0; w * kWarp < size; ++w) fresh.warps[w] = {.expected = std::min(kWarp, size - w * kWarp)};
  for (unsigned t = 0; t < size; ++t) fresh.threads[t]->done = false, fresh.threads[t]->barrier = nullptr;
}

// Runs a block until its threads have all ended or wait. One warp runs as far as it can before the next starts.
// Returns whether any thread did more than pause again.
bool advance(Block& chosen, bool backwards) {
  block = &chosen;
  const unsigned size = blockDim.x, count = (size + kWarp - 1) / kWarp;
  for (unsigned t = 0; t < size; ++t) chosen.threads[t]->paused = false;
  bool moved = false;
  for (bool progress = true; progress; backwards = !backwards) {
    progress = false;
    for (unsigned k = 0; k < count; ++k) {
      const unsigned first = (backwards ? count - 1 - k : k) * kWarp, lanes = std::min(kWarp, size - first);
      for (bool ran = true, down = backwards; ran; down = !down) {
        ran = false;
        for (unsigned l = 0; l < lanes; ++l) {
          threadIdx.x = first + (down ? lanes - 1 - l : l);
          Fiber& fiber = *chosen.threads[threadIdx.x];
          if (!fiber.runnable()) continue;
          scheduler.switch_to(fiber.stack);
          ran = progress = true, moved |= !fiber.paused;
        }
      }
    }
  }
  return moved;
}

bool is_valid(int size, std::size_t shared_bytes) {
  const std::size_t static_bytes = is_amd() ? 256 : 0;
  return size > 0 && unsigned(size) <= kMostThreads && static_bytes + shared_bytes <= std::size_t(shared_limit());
}

cudaError_t abandon() {
  for (Block& stuck : resident) stuck.threads.clear();
  return cudaErrorDeadlock;
}

}  // namespace

bool is_amd() { return warpSize == 64; }
bool has_pools() {
  static const bool has = !emulates("virtual");
  return has;
}
int blocks_granted() { return emulates("shared") ? 1 : kResidentBlocks; }
void end_thread() { throw ThreadEnded{}; }
int shared_limit() { return (is_amd() ? 64 : 227) << 10; }
void* shared_memory() { return block->shared.data(); }

std::uint64_t exchange(std::uint64_t word, unsigned from_thread) {
  Barrier& warp = block->warps[threadIdx.x / kWarp];
  const unsigned side = warp.round % 2;
  block->threads[threadIdx.x]->words[side] = word;
  vote(warp, 0);
  const bool in_warp = from_thread / kWarp == threadIdx.x / kWarp && from_thread < blockDim.x;
  return in_warp ? block->threads[from_thread]->words[side] : ~std::uint64_t{0};
}

void pause() {
  Fiber& self = *block->threads[threadIdx.x];
  self.paused = true, self.barrier = nullptr;
  self.stack.switch_to(scheduler);
}

cudaError_t launch(FiberIndex blocks, int size, std::size_t shared_bytes, const std::function<void()>& kernel) {
  if (!is_valid(size, shared_bytes) || (is_amd() && std::uint64_t{blocks.x} * size >= kAmdGridThreads))
    return cudaErrorInvalidConfiguration;
  const std::scoped_lock lock(card);
  body = &kernel, blockDim.x = size, gridDim = blocks;
  for (std::uint64_t k = 0; k < std::uint64_t{blocks.x} * blocks.y; ++k) {
    blockIdx = {unsigned(k % blocks.x), unsigned(k / blocks.x)};
    start(resident[0], size, shared_bytes);
    advance(resident[0], blockIdx.x % 2 == 1);
    if (resident[0].all.expected != 0) return abandon();
  }
  return cudaSuccess;
}

// Each block runs as far ahead of the others as it can, and the order of their turns alternates.
cudaError_t launch_together(unsigned blocks, int size, std::size_t shared_bytes, const std::function<void()>& kernel) {
  if (!is_valid(size, shared_bytes) || blocks > kResidentBlocks) return cudaErrorInvalidConfiguration;
  const std::scoped_lock lock(card);
  body = &kernel, blockDim.x = size, gridDim = {blocks, 1};
  for (unsigned b = 0; b < blocks; ++b) start(resident[b], size, shared_bytes);
  // A thread may post and pause without meeting a barrier, so one idle turn proves nothing.
  for (unsigned turn = 0, idle = 0; idle <= blocks; ++turn, ++idle) {
    for (unsigned k = 0; k < blocks; ++k) {
      blockIdx = {turn % 2 == 0 ? k : blocks - 1 - k, 0};
      if (advance(resident[blockIdx.x], (blockIdx.x + turn / 2) % 2 == 1)) idle = 0;
    }
    if (std::all_of(resident, resident + blocks, [](const Block& b) { return b.all.expected == 0; }))
      return cudaSuccess;
  }
  return abandon();
}

}  // namespace fibers

// NOLINTBEGIN(bugprone-reserved-identifier)
int __syncthreads_or(int x) { return int(fibers::vote(fibers::block->all, x != 0)); }

std::uint64_t __ballot(int x) {
  using fibers::kWarp;
  const std::uint64_t own =
      fibers::vote(fibers::block->warps[threadIdx.x / kWarp], std::uint32_t(x != 0) << threadIdx.x % kWarp);
  const std::uint64_t other = warpSize == 64 ? ~std::uint32_t{0} : 0;
  return threadIdx.x % warpSize < kWarp ? own | other << kWarp : own << kWarp | other;
}
// NOLINTEND(bugprone-reserved-identifier)
