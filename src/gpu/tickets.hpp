// Blocks of one launch that use one another's results.
//
// A block draws a ticket when it starts, which names its task, and waits only for tasks with lower tickets. Those have
// started, so all get done however few blocks the card runs at a time (Merrill and Garland, "Single-pass parallel
// prefix scan with decoupled look-back", 2016). Counters start at zero. Every thread of the block makes each call.
#pragma once

#include "gpu/together.hpp"

namespace shoal::impl::gpu {

#ifdef SHOAL_GPU_EMULATED
inline int add_atomically(int* to, int x) { return (*to += x) - x; }
inline void raise_atomically(int* to, int x) { *to = larger(*to, x); }
inline void fence() {}
#else
SHOAL_DEVICE int add_atomically(int* to, int x) { return atomicAdd(to, x); }
SHOAL_DEVICE void raise_atomically(int* to, int x) { atomicMax(to, x); }
SHOAL_DEVICE void fence() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
#else
  __threadfence();
#endif
}
#endif

// A number that one thread sends to others. Each of its words travels with a mark, so that no fence is needed. It
// starts as zeros.
template <class T>
class Letter {
  static constexpr int kWords = sizeof(T) / 4;
  struct Words {
    std::uint32_t at[kWords];
  };

 public:
  SHOAL_DEVICE void send(T x) {
    const auto words = bits_as<Words>(x);
    Post<kWords> post;
    SHOAL_UNROLL
    for (int k = 0; k < kWords; ++k) post.words[k] = std::uint64_t{1} << 32 | words.at[k];
    post.send(&marked_);
  }
  SHOAL_DEVICE T receive() const {
    for (Patience patience;; patience.wait()) {
      Post<kWords> post;
      post.receive(&marked_);
      Words words;
      bool whole = true;
      SHOAL_UNROLL
      for (int k = 0; k < kWords; ++k) words.at[k] = std::uint32_t(post.words[k]), whole &= post.words[k] >> 32 != 0;
      if (whole) return bits_as<T>(words);
    }
  }

 private:
  Post<kWords> marked_;
};

class Tickets {
 public:
  // `word` is shared memory.
  SHOAL_DEVICE explicit Tickets(int* word) : word_(word) {}

  SHOAL_DEVICE int draw(int* counter) const {
    block_index();  // ends a block that only pads the grid
    return by_one_thread([&] { return add_atomically(counter, 1); });
  }

  // Adds 1 to the counter, once all can see what this block has written.
  SHOAL_DEVICE static void advance(int* counter) {
    sync_block();
    if (thread_index() == 0) fence(), add_atomically(counter, 1);
  }

  // The same, and returns whether that makes `total`. The block then sees what all those blocks have written.
  SHOAL_DEVICE bool is_last(int* counter, int total) const {
    return total == by_one_thread([&] {
             fence();
             const int reached = add_atomically(counter, 1) + 1;
             fence();
             return reached;
           });
  }

  // Returns the counter once it is at least `least`. The block then sees what was written before it got there.
  SHOAL_DEVICE int wait(const int* counter, int least) const {
    return by_one_thread([&] {
      int reached = 0;
      for (Patience patience; (reached = *static_cast<const volatile int*>(counter)) < least;) patience.wait();
      fence();
      return reached;
    });
  }

 private:
  template <class F>
  SHOAL_DEVICE int by_one_thread(F f) const {
    sync_block();
    if (thread_index() == 0) *word_ = f();
    sync_block();
    return *word_;
  }

  int* word_;
};

}  // namespace shoal::impl::gpu
