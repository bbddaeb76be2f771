// What cuSOLVER and cuBLAS have in common: a library that is loaded on first use, and a handle for each context.
#pragma once

#include <string>

#include "core/context.hpp"

namespace shoal::impl {

class NvidiaLibrary {
 public:
  // The names of its functions for handles, and the statuses with which it lacks memory or refuses a problem.
  struct Interface {
    const char *create, *destroy, *set_stream;
    int out_of_memory, invalid_value, not_supported;
  };

  // Loads the first of `files` that is there. Instances live as long as the process.
  NvidiaLibrary(std::initializer_list<const char*> files, const Interface& interface);

  bool has(const std::string& name) const { return find(name) != nullptr; }
  bool has_handle(const Context& context) const;
  // The context's handle, set to its stream.
  void* handle(Context& context) const;

  // Nothing declares the functions, so each call must give its arguments their exact types. Throws Refusal if the
  // library does not take them.
  template <class... Arguments>
  void call(const std::string& name, Arguments... arguments) const {
    check(reinterpret_cast<int (*)(Arguments...)>(find(name))(arguments...), name);
  }

 private:
  void* find(const std::string& name) const;
  void check(int status, const std::string& name) const;

  void* loaded_ = nullptr;
  Interface interface_;
};

}  // namespace shoal::impl
