// Threads across the batch.
#pragma once

#include <cstddef>

#include "core/context.hpp"

namespace shoal::impl::cpu {

// The threads that a call may use: one inside the caller's parallel region, and in a forked child, where libgomp hangs.
int thread_limit(const Context& context);

using Task = void (*)(const void* body, Index item, std::byte* work);
void run_tasks(Context& context, Index items, Index work_bytes, double cost, Task task, const void* body);

// Calls body(item, work) for every item, in IEEE's default floating-point mode; `body` must not throw. Each thread has
// `work_bytes` of scratch. `cost` is roughly an item's number of instructions. Throws if the caller cancels.
template <class Body>
void parallel_for(Context& context, Index items, Index work_bytes, double cost, const Body& body) {
  const Task task = [](const void* f, Index item, std::byte* work) { (*static_cast<const Body*>(f))(item, work); };
  run_tasks(context, items, work_bytes, cost, task, &body);
}

}  // namespace shoal::impl::cpu
