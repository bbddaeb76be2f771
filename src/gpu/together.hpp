// Blocks that wait for each other. They must be resident together, which only a cooperative launch guarantees.
#pragma once

#include "gpu/launch.hpp"
#include "gpu/together_launch.hpp"

namespace shoal::impl::gpu {

// As launch. Returns false, having started nothing, if the caller's share of the card cannot hold the whole grid.
template <class... Parameters>
[[nodiscard]] bool launch_together(Context& context, void (*kernel)(Parameters...), Grid grid,
                                   std::type_identity_t<Parameters>... arguments) {
  if (context.querying) return launch(context, kernel, grid, arguments...), true;
#ifdef SHOAL_GPU_EMULATED
  return launch_kernel_together([&] { kernel(arguments...); }, grid.blocks, grid.threads, grid.shared_bytes);
#else
  void* pointers[] = {&arguments...};
  return launch_kernel_together(context, reinterpret_cast<const void*>(kernel), grid.blocks, grid.threads,
                                grid.shared_bytes, pointers);
#endif
}

// Counts the looks that a thread has at another block's work. A wait of many seconds can only be a fault, and ends the
// kernel with an error instead of hanging the card.
class Patience {
 public:
  SHOAL_DEVICE void wait() {
#if defined(SHOAL_GPU_EMULATED)
    fibers::pause();
#elif defined(__CUDA_ARCH__)
    if (++looks_ == 1U << 24) __trap();
#endif
  }

 private:
  [[maybe_unused]] unsigned looks_ = 0;
};

// A whole warp looks at other blocks' work until `late` returns false in all its lanes. Lanes that left such a loop at
// different times would stay apart and run what follows one after another, which took two to four times as long.
template <class Late>
SHOAL_DEVICE void wait_while(Late late) {
  sync_warp();
  for (Patience patience; warp_any(late());) patience.wait();
}

// Words that one block writes while others read. Each arrives whole, and orders nothing else.
template <int kCount>
struct alignas(kCount == 1 ? 8 : 16) Post {
  std::uint64_t words[kCount];

  SHOAL_DEVICE void send(Post* to) const {
#ifdef __NVCC__
    if constexpr (kCount == 1) asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(words[0]) : "memory");
    SHOAL_UNROLL
    for (int k = 0; k + 1 < kCount; k += 2)
      asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(to->words + k), "l"(words[k]), "l"(words[k + 1])
                   : "memory");
#else
    for (int k = 0; k < kCount; ++k) static_cast<volatile Post*>(to)->words[k] = words[k];
#endif
  }
  SHOAL_DEVICE void receive(const Post* from) {
#ifdef __NVCC__
    if constexpr (kCount == 1)
      asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(words[0]) : "l"(from) : "memory");
    SHOAL_UNROLL
    for (int k = 0; k + 1 < kCount; k += 2)
      asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                   : "=l"(words[k]), "=l"(words[k + 1])
                   : "l"(from->words + k)
                   : "memory");
#else
    for (int k = 0; k < kCount; ++k) words[k] = static_cast<const volatile Post*>(from)->words[k];
#endif
  }
};

// A barrier for a group of blocks, after which each sees what all wrote before it. `arrivals` starts as 0.
class GroupBarrier {
 public:
  SHOAL_DEVICE GroupBarrier(unsigned* arrivals, int blocks) : arrivals_(arrivals), blocks_(blocks) {}

  SHOAL_DEVICE void sync() {
    sync_block();
    if (blocks_ == 1) return;
    expected_ += blocks_;
    if (thread_index() == 0) arrive();
    if (warp_index() == 0) wait_while([&] { return arrived() < expected_; });
    sync_block();
  }

 private:
#ifdef __NVCC__
  SHOAL_DEVICE void arrive() { asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(arrivals_) : "memory"); }
  SHOAL_DEVICE unsigned arrived() const {
    unsigned count;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(arrivals_) : "memory");
    return count;
  }
#else
  SHOAL_DEVICE void arrive() { __atomic_fetch_add(arrivals_, 1, __ATOMIC_RELEASE); }
  SHOAL_DEVICE unsigned arrived() const { return __atomic_load_n(arrivals_, __ATOMIC_ACQUIRE); }
#endif

  unsigned* arrivals_;
  unsigned blocks_, expected_ = 0;
};

}  // namespace shoal::impl::gpu
