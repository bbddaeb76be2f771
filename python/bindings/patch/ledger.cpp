#include "patch/ledger.hpp"

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <utility>

namespace shoal::python::patch {
namespace {

// Never destroyed, since a daemon thread may use them while the process exits.
auto* const counts = new std::atomic<std::int64_t>[rules().size()]();
auto& lines = *new std::map<Line, Tally>;
std::mutex lines_mutex;
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { lines_mutex.lock(); }, [] { lines_mutex.unlock(); }, [] { lines_mutex.unlock(); });
std::atomic<bool> reporting = false;

}  // namespace

void count_served(const Rule& rule) { counts[&rule - rules().data()].fetch_add(1, std::memory_order_relaxed); }

std::map<std::string, std::int64_t> take_counts() {
  std::map<std::string, std::int64_t> taken;
  for (std::size_t k = 0; k < rules().size(); ++k)
    if (const std::int64_t calls = counts[k].exchange(0); calls != 0) taken[rules()[k].name] += calls;
  return taken;
}

void Line::add_shape(std::span<const std::int64_t> shape) {
  if (!shapes.empty()) shapes += ", ";
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    shapes.append(axis == 0 ? "" : "x").append(std::to_string(shape[axis]));
}

void set_reporting(bool on) { reporting = on; }

bool is_reporting() { return reporting.load(std::memory_order_relaxed); }

void report(const Line& line, double seconds) {
  const std::scoped_lock lock(lines_mutex);
  Tally& tally = lines[line];
  ++tally.calls, tally.seconds += seconds;
}

std::map<Line, Tally> take_report() {
  const std::scoped_lock lock(lines_mutex);
  return std::exchange(lines, {});
}

}  // namespace shoal::python::patch
