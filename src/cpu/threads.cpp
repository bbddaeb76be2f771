#include "cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cfenv>

#include "core/scratch.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace shoal::impl::cpu {
namespace {

bool forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

// Round to nearest, with subnormals and without traps; then the caller's mode and flags again.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
#ifdef __x86_64__
  DefaultFloatingPoint() { _mm_setcsr(_MM_MASK_MASK | (saved_ & _MM_EXCEPT_MASK)); }
  ~DefaultFloatingPoint() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#else
  DefaultFloatingPoint() { std::fegetenv(&saved_), std::fesetenv(FE_DFL_ENV); }
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_ = {};
#endif
};

bool cancel_requested(Context& context) {
  if (context.cancel == nullptr) return false;
  const auto now = std::chrono::steady_clock::now();
  if (now - context.last_poll < std::chrono::milliseconds(20)) return false;
  context.last_poll = now;
  return context.cancel(context.cancel_user) != 0;
}

}  // namespace

int thread_limit(const Context& context) {
  if (forked || omp_in_parallel() != 0) return 1;
  return context.threads != 0 ? context.threads : omp_get_max_threads();
}

void run_tasks(Context& context, Index items, Index work_bytes, double cost, Task task, const void* body) {
  if (items == 0) return;
  constexpr double kRunCost = 5e4;  // about 10 microseconds: less is not worth a thread, nor a turn at the counter
  const auto run = static_cast<Index>(std::clamp(kRunCost / (cost + 100), 1.0, kRunCost));
  const Index stride = round_up(work_bytes, Scratch::kAlignment);
  const auto threads =
      static_cast<int>(items_that_fit(context, std::min<Index>(items / run, thread_limit(context)), stride));
  const Scratch scratch(context, threads * stride);
  if (context.querying) return;

  // Only the caller's thread may poll, and the others could take every item before it does.
  bool cancelled = cancel_requested(context);
  std::atomic<Index> next = cancelled ? items : 0;
  const auto work = [&](int thread) {
    const DefaultFloatingPoint mode;
    for (Index first = next.fetch_add(run); first < items; first = next.fetch_add(run)) {
      if (thread == 0 && cancel_requested(context)) {
        cancelled = true, next = items;
        break;
      }
      for (Index item = first; item < std::min(first + run, items); ++item)
        task(body, item, scratch.get() + thread * stride);
    }
  };
  if (threads == 1) {
    work(0);
  } else {
#pragma omp parallel num_threads(threads)
    work(omp_get_thread_num());
  }
  if (cancelled) fail(SHOAL_CANCELLED, "cancelled by the caller");
}

}  // namespace shoal::impl::cpu

shoal_status shoal_context_get_threads(const shoal_context* context, int32_t* threads) {
  using namespace shoal::impl;
  return guarded("context_get_threads",
                 [&] { required(threads, "threads") = cpu::thread_limit(required(context, "context")); });
}
