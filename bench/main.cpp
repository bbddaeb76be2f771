// Prints a CSV row for each operation, type and order.
#include <algorithm>
#include <cstdio>
#include <map>
#include <optional>
#include <sstream>

#include "harness.hpp"
#include "python_peers.hpp"
#include "shoal/testing.h"

namespace shoal::bench {
namespace {

constexpr const char* kUsage = R"(Arguments are NAME=VALUE, with commas in lists:
  ops=eigh,...      default: all
  types=s,d,c,z     float32, float64, complex64, complex128
  sizes=3,4,...     default: 3,4,5,6,8,12,16,24,32,33,48,64,96,128; "sweep" is both sides of every bucket, to 1024
  batch=N,...       default: 0, a full batch: min(2^20, 2^24/n^2) on a GPU and min(2^16, 2^20/n^2) on the CPU
  layout=row|column
  methods=NAME,...  force these where they fit: "team" in every table, or "cholesky:team" in one
  isa=auto|scalar|baseline|avx2|avx512
  threads=N         default: 1
  peers=yes|no
  python=PROGRAM    also time the peers that only Python has: PyTorch on a GPU, SciPy on the CPU
  tune=no|yes       time the methods instead of the peers, and print those that beat the tables' choice by a tenth;
                    the batches are then 1, 8, 64, ... up to a full one, unless given
)";

constexpr const char* kSizes = "3,4,5,6,8,12,16,24,32,33,48,64,96,128";
constexpr const char* kSweep =
    "4,5,6,7,8,9,12,13,16,17,24,25,32,33,40,48,49,56,64,65,72,80,88,96,97,104,112,120,128,129,136,144,152,160,192,193,"
    "256,257,384,512,513,1024";

std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

int position(const std::string& item, const std::string& list) {
  const std::vector<std::string> items = split(list);
  const auto found = std::ranges::find(items, item);
  if (found == items.end()) throw std::invalid_argument("expected one of " + list + ", got " + item);
  return int(found - items.begin());
}

std::vector<Index> batches(const std::string& list, Index n, bool tune) {
  const Index full = std::clamp<Index>((kOnGpu ? 1 << 24 : 1 << 20) / (n * n), 1, kOnGpu ? 1 << 20 : 1 << 16);
  std::vector<Index> lengths;
  for (Index length = 1; tune && list == "0" && length < full; length *= 8) lengths.push_back(length);
  for (const std::string& item : split(list)) lengths.push_back(item == "0" ? full : std::stoll(item));
  return lengths;
}

bool run_all(const std::vector<std::string>& arguments) {
  std::string names;
  for (const Benchmark& benchmark : benchmarks()) names += benchmark.name + ",";
  std::map<std::string, std::string> settings = {
      {"ops", names}, {"types", "s,d,c,z"}, {"sizes", kSizes}, {"batch", "0"},   {"layout", "row"}, {"methods", ""},
      {"tune", "no"}, {"isa", "auto"},      {"threads", "1"},  {"peers", "yes"}, {"python", ""}};
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos || !settings.contains(argument.substr(0, equals)))
      throw std::invalid_argument(kUsage);
    settings[argument.substr(0, equals)] = argument.substr(equals + 1);
  }
  if (settings["sizes"] == "sweep") settings["sizes"] = kSweep;
  Context context = make_context(std::stoi(settings["threads"]));
  std::ranges::replace(settings["methods"], ',', ' ');
  check(shoal_testing_force(context.get(), settings["methods"].c_str()));
  check(shoal_testing_force_isa(context.get(), position(settings["isa"], "auto,scalar,baseline,avx2,avx512")));
  const bool tune = position(settings["tune"], "no,yes") == 1, peers = position(settings["peers"], "no,yes") == 1;
  std::printf(
      "# %s\n%s\n", describe_machine().c_str(),
      tune ? Tuner::kHeader : "op,dtype,n,batch,ns,peer,peer_ns,ratio,over_floor,error,scratch,path,all_peers_ns");
  std::optional<PythonPeers> python;
  if (peers && !tune && !settings["python"].empty()) python.emplace(settings["python"]);
  bool correct = true;
  for (const std::string& name : split(settings["ops"])) {
    for (const std::string& type : split(settings["types"])) {
      for (const std::string& size : split(settings["sizes"])) {
        const int n = std::stoi(size);
        Tuner tuner;
        for (const Index batch : batches(settings["batch"], n, tune)) {
          Run run(context, SHOAL_FLOAT32 + position(type, "s,d,c,z"), n, batch,
                  position(settings["layout"], "row,column") == 1, peers && !tune, tune ? &tuner : nullptr);
          benchmarks()[position(name, names)].body(run);
          if (run.with_peers) time_compact_peer(name, run);
          if (python) python->time(name, run);
          correct = run.print(name) && correct;
        }
      }
    }
  }
  return correct;
}

}  // namespace
}  // namespace shoal::bench

int main(int count, char** arguments) {
  try {
    if (shoal::bench::run_all({arguments + 1, arguments + count})) return 0;
    std::fputs("Some results were wrong: see the error column\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 1;
}
