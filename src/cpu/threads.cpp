#include "cpu/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <thread>
#include <vector>

#include "core/checkpoint.hpp"
#include "core/scratch.hpp"
#include "cpu/fork.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace shoal::impl::cpu {
namespace {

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

struct Cancelled {};

// A thread's part in a loop. Only the caller's thread polls the caller, and it tells the others.
class Share {
 public:
  Share(Context* polled, std::atomic<bool>& cancelled) : polled_(polled), cancelled_(cancelled) { current = this; }
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { current = outer_; }

  bool cancelled() const {
    if (polled_ != nullptr && !cancelled_ && cancel_requested(*polled_)) cancelled_ = true;
    return cancelled_;
  }

  static inline thread_local const Share* current = nullptr;

 private:
  Context* polled_;
  std::atomic<bool>& cancelled_;
  const Share* outer_ = current;  // the callback may itself call Shoal
};

// Hands out runs of items. Each thread has a range of its own, and helps with the others' when that is done. Threads
// that took turns along the batch would wait for one another while the system clears each fresh page of the results.
class Ranges {
 public:
  Ranges(Index items, int threads)
      : many_(threads == 1 ? 0 : threads), ranges_(threads == 1 ? &one_ : many_.data()), threads_(threads) {
    for (int k = 0; k < threads; ++k)
      ranges_[k].next = items / threads * k, ranges_[k].end = k + 1 < threads ? items / threads * (k + 1) : items;
  }

  // Calls step(first, end) until no item is left, or it returns false.
  void work_through(int thread, Index run, auto step) {
    for (int k = 0; k < threads_; ++k) {
      Range& range = ranges_[(thread + k) % threads_];
      for (Index first = range.next.fetch_add(run); first < range.end; first = range.next.fetch_add(run))
        if (!step(first, std::min(first + run, range.end))) return;
    }
  }

 private:
  struct alignas(64) Range {
    std::atomic<Index> next;
    Index end;
  };
  Range one_ = {};
  std::vector<Range> many_;
  Range* ranges_;
  int threads_;
};

// Calls work(0) on this thread, and work(k) on threads - 1 others. Returns when all have ended.
template <class Work>
void in_team(int threads, bool with_openmp, const Work& work) {
  if (threads == 1) return work(0);
  if (with_openmp) {
#pragma omp parallel num_threads(threads)
    work(omp_get_thread_num());
    return;
  }
  std::vector<std::jthread> others;
  for (int thread = 1; thread < threads; ++thread) others.emplace_back(work, thread);
  work(0);
}

}  // namespace

int thread_limit(const Context& context) {
  if (forked_after_loading() || omp_in_parallel() != 0) return 1;
  return context.threads != 0 ? context.threads : omp_get_max_threads();
}

void run_tasks(Context& context, Index items, Index work_bytes, double cost, Task task, const void* body) {
  if (items == 0) return;
  constexpr double kRunCost = 5e4;  // about 10 microseconds: less is not worth a thread, nor a turn at the counter
  constexpr double kLongItem = 1e9, kNewThreadCost = 20 * kRunCost;
  const auto run = static_cast<Index>(std::clamp(kRunCost / (cost + 100), 1.0, kRunCost));
  const Index stride = round_up(work_bytes, Scratch::kAlignment);
  Index wanted = std::min<Index>(items / run, thread_limit(context));
  const bool with_openmp = wanted <= 1 || !may_have_lost_its_team();
  if (!with_openmp) wanted = Index(std::min(double(wanted), double(items) * (cost + 100) / kNewThreadCost));
  const auto threads = static_cast<int>(items_that_fit(context, wanted, stride));
  const Scratch scratch(context, threads * stride);
  if (context.querying) return context.trace.kernels.push_back(reinterpret_cast<const void*>(task));

  // The other threads could take every item before the caller's polls.
  std::atomic<bool> cancelled = cancel_requested(context);
  Ranges ranges(items, threads);
  std::atomic<int> busy = 0;
  const bool polls_to_the_end = context.cancel != nullptr && threads > 1 && cost > kLongItem;
  in_team(threads, with_openmp, [&](int thread) {
    const DefaultFloatingPoint mode;
    const Share share(thread == 0 ? &context : nullptr, cancelled);
    if (polls_to_the_end) ++busy;
    try {
      ranges.work_through(thread, run, [&](Index first, Index end) {
        if (share.cancelled()) return false;
        for (Index item = first; item < end; ++item) task(body, item, scratch.get() + thread * stride);
        return true;
      });
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): `cancelled` is set
    }
    if (!polls_to_the_end) return;
    --busy;
    while (thread == 0 && busy != 0 && !share.cancelled()) std::this_thread::sleep_for(std::chrono::microseconds(200));
  });
  if (cancelled) fail(SHOAL_CANCELLED, "cancelled by the caller");
}

}  // namespace shoal::impl::cpu

void shoal::impl::leave_if_cancelled() {
  if (cpu::Share::current != nullptr && cpu::Share::current->cancelled()) throw cpu::Cancelled{};
}

shoal_status shoal_context_get_threads(const shoal_context* context, int32_t* threads) {
  using namespace shoal::impl;
  return guarded("context_get_threads",
                 [&] { required(threads, "threads") = cpu::thread_limit(required(context, "context")); });
}
