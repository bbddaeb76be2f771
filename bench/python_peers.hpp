// The peers that only Python has. They run in a process of their own, peers.py, on copies of the same matrices.
#pragma once

#include <cstdio>

#include "harness.hpp"

namespace shoal::bench {

class PythonPeers {
 public:
  explicit PythonPeers(const std::string& interpreter);

  // Adds to `run` the peer of `operation`, if there is one.
  void time(const std::string& operation, Run& run) const;

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> requests_, replies_;
};

}  // namespace shoal::bench
