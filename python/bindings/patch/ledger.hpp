// What patch() has served, and on request what it has not. Any thread may write to it, with or without the GIL.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "patch/rule.hpp"

namespace shoal::python::patch {

void count_served(const Rule& rule);
// Since the last such call, by the rules' names.
std::map<std::string, std::int64_t> take_counts();

// The calls that share a line of the report.
struct Line {
  std::string name, device, dtype, shapes;
  std::string objection;  // empty if they were served
  auto operator<=>(const Line&) const = default;

  void add_shape(std::span<const std::int64_t> shape);
};

struct Tally {
  std::int64_t calls = 0;
  double seconds = 0;
};

void set_reporting(bool on);
bool is_reporting();
void report(const Line& line, double seconds);
std::map<Line, Tally> take_report();

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace shoal::python::patch
