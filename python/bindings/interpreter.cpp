#include "interpreter.hpp"

#include <Python.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

namespace shoal::python {
namespace {

std::atomic<int> workers = 0;
std::atomic<bool> exiting = false;
thread_local bool working = false;

[[noreturn]] void sleep_for_ever() {
  for (;;) pause();
}

// Returns the former state.
bool set_working(bool now) {
  const bool before = std::exchange(working, now);
  if (now != before) workers += now ? 1 : -1;
  if (now && exiting) {
    --workers;
    sleep_for_ever();
  }
  return before;
}

// Returns what `work` throws. The unwinding of a thread is no C++ exception.
template <class Work>
std::exception_ptr attempt(const Work& work) noexcept {
  try {
    work();
    return nullptr;
  } catch (...) {
    if (std::exception_ptr error = std::current_exception()) return error;
    sleep_for_ever();
  }
}

void end_calls() {
  exiting = true;
  while (workers != 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

bool on_main_thread() { return syscall(SYS_gettid) == getpid(); }

void without_gil(const std::function<void()>& work) noexcept {
  PyThreadState* state = PyEval_SaveThread();
  work();
  attempt([&] { PyEval_RestoreThread(state); });
}

std::exception_ptr with_gil(const std::function<void()>& work) noexcept {
  const bool was_working = set_working(false);
  if (Py_IsInitialized() == 0 && !on_main_thread()) sleep_for_ever();
  PyGILState_STATE state = {};
  attempt([&] { state = PyGILState_Ensure(); });
  std::exception_ptr error = attempt(work);
  attempt([&] { PyGILState_Release(state); });
  set_working(was_working);
  return error;
}

std::exception_ptr undisturbed(const std::function<void()>& work) noexcept {
  if (!on_main_thread() || Py_IsInitialized() == 0) return with_gil(work);
  std::exception_ptr error;
  const std::exception_ptr no_thread = attempt([&] { std::thread([&] { error = with_gil(work); }).join(); });
  return no_thread ? with_gil(work) : error;
}

Working::Working() { set_working(true); }
Working::~Working() { set_working(false); }

// The handler that is registered last runs first, before those of libraries that were loaded after Shoal. It does not
// run at all after an uncaught KeyboardInterrupt, when Python ends by the signal.
void watch_for_exit() {
  Py_AtExit([] { std::atexit(end_calls); });
  pthread_atfork(nullptr, nullptr, [] { workers = working ? 1 : 0; });
}

bool is_exiting() { return exiting; }

bool is_any_thread_working() { return workers != 0; }

}  // namespace shoal::python
