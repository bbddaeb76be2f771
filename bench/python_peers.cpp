#include "python_peers.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>

#include "shoal/testing.h"

namespace shoal::bench {

PythonPeers::PythonPeers(const std::string& interpreter) {
  int down[2], up[2];
  if (pipe2(down, O_CLOEXEC) != 0 || pipe2(up, O_CLOEXEC) != 0) throw std::runtime_error("could not open a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, down[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, up[1], STDOUT_FILENO);
  const char* arguments[] = {interpreter.c_str(), SHOAL_PEERS, kOnGpu ? "gpu" : "cpu", nullptr};
  const int status = posix_spawnp(nullptr, arguments[0], &actions, nullptr, const_cast<char**>(arguments), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(down[0]), close(up[1]);
  requests_.reset(fdopen(down[1], "w")), replies_.reset(fdopen(up[0], "r"));
  if (status != 0) throw std::runtime_error("could not start " + interpreter);
}

void PythonPeers::time(const std::string& operation, Run& run) const {
  char name[64], number[64];
  const auto reply = [&] {
    std::fflush(requests_.get());
    if (std::fscanf(replies_.get(), "%63s %63s", name, number) != 2) throw std::runtime_error("peers.py has stopped");
    return std::stod(number);
  };
  if (run.operands().empty()) return;
  std::fprintf(requests_.get(), "%s %" PRId64 "\n", operation.c_str(), run.batch);
  const auto wanted = std::size_t(reply());
  if (wanted == 0) return;
  const Index distinct = std::min(run.batch, std::max<Index>((1 << 18) / run.n / run.n, 4));
  for (std::size_t k = 0; k < wanted; ++k) {
    const Buffer& operand = run.operands().at(k);
    const shoal_batch& d = operand.description;
    std::vector<char> host(operand.bytes / run.batch * distinct);
    check(shoal_testing_copy(run.context.get(), host.data(), operand.data(), host.size()));
    std::fprintf(requests_.get(), "%d %" PRId64 " %" PRId64 " %" PRId64 " %d\n", d.dtype, distinct, d.rows, d.cols,
                 int{d.col_stride != 1});
    std::fwrite(host.data(), 1, host.size(), requests_.get());
  }
  const double seconds = reply();
  run.add_peer(name, seconds);
}

}  // namespace shoal::bench
