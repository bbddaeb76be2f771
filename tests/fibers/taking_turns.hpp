// The fiber runner's cooperative launch, in which the blocks take turns.
#pragma once

#include "fiber_runner.hpp"

namespace fibers {

// The blocks that the card holds at once, and those that a launch is granted. With SHOAL_EMULATE=shared that is fewer,
// as for a process that has only a part of a card.
inline constexpr int kResidentBlocks = 9;
int blocks_granted();

cudaError_t launch_together(unsigned blocks, int threads, std::size_t shared_bytes,
                            const std::function<void()>& kernel);
// For a thread that waits for another block. If all keep waiting, the launch ends with cudaErrorDeadlock.
void pause();

}  // namespace fibers
