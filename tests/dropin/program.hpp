// A program that knows only the vendors' interfaces. Shoal's context serves it for copying arrays.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "shoal/core.hpp"

namespace shoal::test {

// Who gets a call: the vendor's library itself, or whoever has the name in the process.
enum class Route { vendor, dropin };

// Every integer and pointer takes one register or one slot of the stack, so a call needs no declaration.
using Word = std::int64_t;
inline Word word(const void* pointer) { return reinterpret_cast<Word>(pointer); }

// Null if there is none.
void* find_function(Route route, const std::string& name);
int call_function(Route route, const std::string& name, std::vector<Word> arguments);
// Through the drop-in. Throws unless it succeeds.
void succeed(const std::string& name, const std::vector<Word>& arguments);

class Program {
 public:
  explicit Program(void* stream = nullptr);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  // Each is created on first use, in the library and the spelling of `routine`. `kind` is "Syevj" or "Gesvdj".
  Word handle(const std::string& routine);
  Word settings(const std::string& routine, const std::string& kind);
  Word params();
  void set_tolerance(const std::string& routine, const std::string& kind, double tolerance);
  // "cusolverDnXsyevj", say
  static std::string settings_prefix(const std::string& routine, const std::string& kind);

  // Device memory, which lasts until `release_all`.
  void* allocate(std::size_t bytes);
  void release_all() { used_ = 0; }
  // In either direction, after all queued work.
  void copy(void* to, const void* from, std::size_t bytes);
  void wait();

  std::size_t capacity = std::size_t{1} << 28;  // read by the first allocation

 private:
  Word object(const std::string& create, const std::string& destroy);

  void* stream_;
  Context context_;
  std::map<std::string, Word> objects_;  // by the function that destroys them
  void* memory_ = nullptr;
  std::size_t used_ = 0;
};

}  // namespace shoal::test
