// Gives matrices to crews (crew.hpp), on either device. Only a .cu file may include this.
#pragma once

#include <bit>

#include "cpu/threads.hpp"
#include "ops/common/crew.hpp"

#if SHOAL_HAS_GPU
#include "gpu/launch.hpp"
#endif

namespace shoal::impl {

struct Crews {
  Index count;
  const std::int32_t* marks;  // only the matrices whose entry is kAgain; all of them if null
  int size = 32;              // the threads that a matrix could use on a GPU
  Index shared_bytes = 0;     // for each crew
};

#if SHOAL_HAS_GPU
// Neighbouring threads of a warp, with the functions of Alone. The crews of a warp keep in step.
class WarpCrew {
 public:
  SHOAL_DEVICE explicit WarpCrew(int size) : size_(size) {}

  SHOAL_DEVICE void for_each(int first, int last, auto f) const {
    SHOAL_UNROLL_BY(1)
    for (int i = first + rank(); i < last; i += size_) f(i);
    sync();
  }
  SHOAL_DEVICE static void sync() { gpu::sync_warp(); }
  SHOAL_DEVICE bool in_crew(bool x) const {
    return gpu::ballot(x) >> (gpu::lane_index() - rank()) << (gpu::kWarp - size_) != 0;
  }
  SHOAL_DEVICE static bool in_step(bool x) { return gpu::warp_any(x); }
  SHOAL_DEVICE auto largest(auto x) const {
    for (int step = 1; step < size_; step *= 2) x = larger(x, gpu::shuffle_xor(x, step));
    return x;
  }
  SHOAL_DEVICE auto total(auto x) const {
    for (int step = 1; step < size_; step *= 2) x += gpu::shuffle_xor(x, step);
    return x;
  }
  SHOAL_DEVICE int rank() const { return gpu::lane_index() & (size_ - 1); }
  SHOAL_DEVICE int size() const { return size_; }
  SHOAL_DEVICE int index_in_warp() const { return gpu::lane_index() / size_; }

 private:
  int size_;
};

// A block is a warp, and takes `share` matrices. Usually none is marked, and it only reads their marks.
template <class Step>
__global__ void __launch_bounds__(gpu::kWarp)
    crew_kernel(const SHOAL_GRID_CONSTANT Step step, Crews crews, Index share) {
  const Index begin = gpu::block_index() * share, end = smaller(begin + share, crews.count);
  if (crews.marks != nullptr) {
    // A whole round of reads is in flight at once, even where the share is shorter.
    constexpr int kReads = 8;
    bool marked = false;
    SHOAL_UNROLL_BY(1)
    for (Index first = begin; first < end; first += kReads * gpu::kWarp) {
      const int last = int(smaller<Index>(end - first, kReads * gpu::kWarp)) - 1;
      SHOAL_UNROLL
      for (int k = 0; k < kReads; ++k)
        marked |= crews.marks[first + smaller(k * gpu::kWarp + gpu::lane_index(), last)] == kAgain;
    }
    if (!gpu::warp_any(marked)) return;
  }
  const WarpCrew crew(crews.size);
  SHOAL_UNROLL_BY(1)
  for (Index first = begin; first < end; first += gpu::kWarp / crews.size) {
    const Index m = first + crew.index_in_warp();
    const bool due = m < end && (crews.marks == nullptr || crews.marks[m] == kAgain);
    crew.sync();
    if (gpu::warp_any(due)) step(crew, smaller(m, end - 1), due);
  }
}

template <class Step>
void launch_crews(Context& context, Crews crews, const Step& step) {
  constexpr Index kResidentBlocks = 32;
  if (crews.count == 0) return;
  crews.size = int(std::bit_ceil(unsigned(smaller(larger(crews.size, 1), gpu::kWarp))));
  const int per_warp = gpu::kWarp / crews.size;
  const Index share = round_up(ceil_div(crews.count, kResidentBlocks * context.device->multiprocessors), per_warp);
  const gpu::Grid grid = {ceil_div(crews.count, share), gpu::kWarp, std::size_t(per_warp * crews.shared_bytes)};
  gpu::launch(context, crew_kernel<Step>, grid, step, crews, share);
}
#endif

// Calls step(crew, matrix, due). A crew that is not due only keeps the others of its warp company, and must write
// nothing; with the default size that never happens.
template <class Step>
void for_crews(Context& context, const Crews& crews, const Step& step) {
#if SHOAL_HAS_GPU
  if (context.on_gpu()) return launch_crews(context, crews, step);
#endif
  const Index run = crews.marks != nullptr ? 1024 : 16;
  cpu::parallel_for(context, ceil_div(crews.count, run), 0, 1e4, [&](Index item, std::byte*) {
    for (Index m = item * run; m < smaller((item + 1) * run, crews.count); ++m)
      if (crews.marks == nullptr || crews.marks[m] == kAgain) step(Alone{}, m, true);
  });
}

}  // namespace shoal::impl
