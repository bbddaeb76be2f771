// Leaving and entering the interpreter, also while it shuts down. Python ends a daemon thread that asks for the GIL
// then by unwinding its stack, which C++ cannot survive. Here such a thread sleeps until the process ends.
#pragma once

#include <exception>
#include <functional>

namespace shoal::python {

// Only this thread runs Python's signal handlers.
bool on_main_thread();

// Calls `work`, which must not throw, without the GIL.
void without_gil(const std::function<void()>& work) noexcept;

// Calls `work` with the GIL, from any thread. Returns what it throws.
std::exception_ptr with_gil(const std::function<void()>& work) noexcept;

// The same from a thread without the GIL, but out of reach of signal handlers. It is for imports: a module that a
// handler's exception leaves half run may never be imported again.
std::exception_ptr undisturbed(const std::function<void()>& work) noexcept;

// Marks this thread as being inside the library. A BLAS unmaps its buffers when the process exits, so the exit cancels
// such calls and waits for the routine that each is in.
class Working {
 public:
  Working();
  Working(const Working&) = delete;
  Working& operator=(const Working&) = delete;
  ~Working();
};

void watch_for_exit();
bool is_exiting();
bool is_any_thread_working();

}  // namespace shoal::python
