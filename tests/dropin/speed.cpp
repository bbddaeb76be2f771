// Times calls with and without the drop-in, for speed.py.
//
// Each line of the input is "PATTERN TYPE m n nrhs batch variant [sweeps]", with the pattern of routines.cpp and a
// shoal_dtype. The answer is a line with the vendor's time and the drop-in's in microseconds, from the call until the
// card is idle, or nan for a call that fails.
#include <chrono>
#include <cmath>
#include <iostream>
#include <sstream>

#include "trial.hpp"

namespace shoal::test {
namespace {

// The least of several runs. The first loads kernels and fills pools.
double microseconds(Trial& trial, Route route) try {
  constexpr int kMostRuns = 5;
  constexpr double kEnough = 1200;
  if (trial.query(route) != 0) return NAN;
  const std::function<int()> call = trial.prepared(route);
  double least = INFINITY;
  for (int run = 0; run < kMostRuns && (run < 2 || run * least < kEnough); ++run) {
    trial.reset();
    const auto start = std::chrono::steady_clock::now();
    if (call() != 0) return NAN;
    trial.program.wait();
    least =
        std::min(least, std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
} catch (const std::runtime_error&) {
  return NAN;  // the workspace does not fit
}

}  // namespace
}  // namespace shoal::test

int main() try {
  using namespace shoal::test;
  Program program;
  program.capacity = std::size_t{3} << 30;
  for (std::string line, pattern; std::getline(std::cin, line);) {
    std::istringstream fields(line);
    shoal_dtype dtype = 0;
    Shape shape = {};
    int sweeps = 0;
    fields >> pattern >> dtype >> shape.m >> shape.n >> shape.nrhs >> shape.batch >> shape.variant >> sweeps;
    Trial trial(program, routine(pattern), dtype, shape);
    for (const char* kind : {"Syevj", "Gesvdj"})
      if (trial.routine.has(kind))
        succeed(Program::settings_prefix(trial.name, kind) + "SetMaxSweeps",
                {trial.arguments[kind], sweeps != 0 ? sweeps : 100});
    const double vendor = microseconds(trial, Route::vendor);
    std::cout << vendor << ' ' << microseconds(trial, Route::dropin) << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
