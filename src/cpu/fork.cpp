#include "cpu/fork.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <string>

namespace shoal::impl::cpu {
namespace {

// No handler saw a fork that came before the library was loaded, but Linux keeps a flag until the next exec: see
// proc_pid_stat(5). Without /proc the answer is the safe one.
bool forked_without_exec() noexcept {
  constexpr unsigned kForkNoExec = 0x40;
  constexpr int kFieldsBeforeFlags = 6;
  std::string text;
  if (!std::getline(std::ifstream("/proc/self/stat"), text, '\0')) return true;
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  for (int k = 0; k < kFieldsBeforeFlags; ++k) fields >> text;
  unsigned flags = 0;
  return !(fields >> flags) || (flags & kForkNoExec) != 0;
}

const bool forked_before = forked_without_exec();
bool forked_after = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked_after = true; });

}  // namespace

bool forked_after_loading() { return forked_after; }

// The thread that forked is the child's first.
bool may_have_lost_its_team() { return (forked_before || forked_after) && syscall(SYS_gettid) == getpid(); }

}  // namespace shoal::impl::cpu
