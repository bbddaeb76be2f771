// Keeps the BLAS's own threads out of the way while Shoal's threads call it, and leaves its settings as they were.
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "cpu/fork.hpp"
#include "providers/lapack.hpp"

namespace shoal::impl::lapack {
namespace {

using SetThreads = void (*)(int);
using SetLocalThreads = int (*)(int);

template <class Signature>
Signature* control(Context& context, const char* name) {
  return reinterpret_cast<Signature*>(find(context, name));
}

// One copy of OpenBLAS. Its thread count and its table of buffers are the process's, so all contexts share this.
struct OpenBlas {
  int (*get_threads)() = nullptr;
  SetThreads set_threads = nullptr;
  bool has_own_threads = false;
  int holders = 0, saved_threads = 1;
  unsigned most_callers = 0;
  sem_t places = {};

  // A count that the program has set meanwhile stays.
  void restore() const {
    if (get_threads() == 1) set_threads(saved_threads);
  }
};

std::mutex mutex;
// Never destroyed, since a call may still run while the process exits.
auto& copies = *new std::map<SetThreads, OpenBlas>;

// The calls that were running have no threads in the child.
void forget_calls() {
  for (auto& [key, blas] : copies) {
    if (std::exchange(blas.holders, 0) != 0) blas.restore();
    sem_init(&blas.places, 0, blas.most_callers);
  }
  mutex.unlock();
}
[[maybe_unused]] const int fork_handlers = pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, forget_calls);

// OpenBLAS has max(50, 2 MAX_THREADS) buffers, half of them for its own threads, and may end the process without one.
unsigned most_callers(const char* configuration) {
  constexpr long kStock = 64, kLeast = 25;
  if (configuration == nullptr) return kStock;
  const char* entry = std::strstr(configuration, "MAX_THREADS=");
  return entry == nullptr ? kLeast : std::max(kLeast, std::strtol(std::strchr(entry, '=') + 1, nullptr, 10));
}

OpenBlas* find_openblas(Context& context) {
  const auto get_threads = control<int()>(context, "openblas_get_num_threads");
  const auto set_threads = control<void(int)>(context, "openblas_set_num_threads");
  const auto threading = control<int()>(context, "openblas_get_parallel");
  const auto configuration = control<const char*()>(context, "openblas_get_config");
  if (get_threads == nullptr || set_threads == nullptr || threading == nullptr) return nullptr;
  const std::scoped_lock lock(mutex);
  OpenBlas& blas = copies[set_threads];
  if (blas.set_threads == nullptr) {
    constexpr int kPthreads = 1;
    blas.get_threads = get_threads, blas.set_threads = set_threads, blas.has_own_threads = threading() == kPthreads;
    blas.most_callers = most_callers(configuration != nullptr ? configuration() : nullptr);
    sem_init(&blas.places, 0, blas.most_callers);
  }
  return &blas;
}

// Holds OpenBLAS to one thread for its lifetime.
class Serial {
 public:
  explicit Serial(OpenBlas* blas) : blas_(blas != nullptr && blas->has_own_threads ? blas : nullptr) {
    if (blas_ == nullptr) return;
    const std::scoped_lock lock(mutex);
    if (blas_->holders++ == 0) blas_->saved_threads = blas_->get_threads(), blas_->set_threads(1);
  }
  Serial(const Serial&) = delete;
  Serial& operator=(const Serial&) = delete;
  ~Serial() {
    if (blas_ == nullptr) return;
    const std::scoped_lock lock(mutex);
    if (--blas_->holders == 0) blas_->restore();
  }

 private:
  OpenBlas* blas_;
};

// One thread's turn in the library. MKL's count is set for the thread, and so is OpenMP's, which an OpenMP build of
// any BLAS follows.
class Turn {
 public:
  Turn(OpenBlas* blas, SetLocalThreads set_mkl_threads, int threads) : blas_(blas), set_mkl_threads_(set_mkl_threads) {
    while (blas_ != nullptr && sem_wait(&blas_->places) != 0) continue;  // a signal ends the wait early
    if (set_mkl_threads_ != nullptr) mkl_threads_ = set_mkl_threads_(threads);
    if (threads != omp_threads_) omp_set_num_threads(threads);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (omp_get_max_threads() != omp_threads_) omp_set_num_threads(omp_threads_);
    if (set_mkl_threads_ != nullptr) set_mkl_threads_(mkl_threads_);
    if (blas_ != nullptr) sem_post(&blas_->places);
  }

 private:
  OpenBlas* blas_;
  SetLocalThreads set_mkl_threads_;
  int mkl_threads_ = 0, omp_threads_ = omp_get_max_threads();
};

}  // namespace

void run_matrices(Context& context, Index count, Index work_bytes, double flops, cpu::Task task, const void* body) {
  OpenBlas* const openblas = find_openblas(context);
  const Serial serial(!context.querying && (count > 1 || context.threads == 1) ? openblas : nullptr);
  const int threads = count > 1 || cpu::may_have_lost_its_team() ? 1 : cpu::thread_limit(context);
  const SetLocalThreads set_mkl_threads =
      threads == 1 ? control<int(int)>(context, "MKL_Set_Num_Threads_Local") : nullptr;
  cpu::parallel_for(context, count, work_bytes, flops, [&](Index matrix, std::byte* work) {
    const Turn turn(openblas, set_mkl_threads, threads);
    task(body, matrix, work);
  });
}

}  // namespace shoal::impl::lapack
