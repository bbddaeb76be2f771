#include <cinttypes>
#include <cstdio>
#include <sstream>

#include "harness.hpp"
#include "shoal/testing.h"

namespace shoal::bench {
namespace {

bool mentions(const std::string& path, const std::string& start) {
  return (" " + path + " ").find(" " + start) != std::string::npos;
}

}  // namespace

void Tuner::compare(Context& context, const Action& call, double seconds) {
  chosen_ = shoal_testing_path(context.get()), seconds_ = seconds;
  std::istringstream rows(shoal_testing_methods(int{kOnGpu}));
  for (std::string row; rows >> row;) {
    Rival& rival = rivals_[row];
    rival.seconds = 0;
    if (rival.hopeless || !mentions(chosen_, row.substr(0, row.find(':') + 1)) || mentions(chosen_, row + " "))
      continue;
    check(shoal_testing_force(context.get(), row.c_str()));
    context.scratch_needed(call);
    if (!mentions(shoal_testing_path(context.get()), row + " ")) continue;
    rival.seconds = median_seconds([] {}, call);
    const double slowdown = rival.seconds / seconds;
    rival.hopeless = slowdown > 4 && (rival.seconds > 0.05 || (rival.slowdown != 0 && slowdown > rival.slowdown));
    rival.slowdown = slowdown;
  }
  check(shoal_testing_force(context.get(), nullptr));
}

void Tuner::print(const std::string& prefix, Index batch) const {
  const double to_ns = 1e9 / double(batch);
  for (const auto& [row, rival] : rivals_) {
    if (rival.seconds == 0 || 1.1 * rival.seconds >= seconds_) continue;
    std::printf("%s,%" PRId64 ",%s,%.4g,%s,%.4g,%.2f\n", prefix.c_str(), batch, chosen_.c_str(), seconds_ * to_ns,
                row.c_str(), rival.seconds * to_ns, seconds_ / rival.seconds);
  }
  std::fflush(stdout);
}

}  // namespace shoal::bench
