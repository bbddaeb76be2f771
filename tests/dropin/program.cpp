#include "program.hpp"

#include <dlfcn.h>

#include <utility>

#include "shoal/testing.h"
#include "shoal/wait.h"

namespace shoal::test {
namespace {

std::string prefix_of(const std::string& routine) {
  for (const char* prefix : {"cusolverDn", "cublas", "hipsolverDn"})
    if (routine.starts_with(prefix)) return prefix;
  return "hipsolver";
}

// The copy that the program is linked with. Failing that, `file` gets a scope of its own, as it would in Python.
void* library_with(const char* function, const char* file) {
  Dl_info linked = {};
  return dlopen(dladdr(dlsym(RTLD_DEFAULT, function), &linked) != 0 ? linked.dli_fname : file, RTLD_NOW);
}

template <std::size_t... kIndex>
int call_with(void* function, const std::vector<Word>& arguments, std::index_sequence<kIndex...> /*indices*/) {
  return reinterpret_cast<int (*)(decltype(Word(kIndex))...)>(function)(arguments[kIndex]...);
}

}  // namespace

void* find_function(Route route, const std::string& name) {
  static void* const cusolver = library_with("cusolverDnCreate", SHOAL_CUSOLVER_FILE);
  static void* const cublas = library_with("cublasCreate_v2", SHOAL_CUBLAS_FILE);
  static void* const hipsolver = library_with("hipsolverCreate", SHOAL_HIPSOLVER_FILE);
  void* library = name.starts_with("hip") ? hipsolver : (name.starts_with("cublas") ? cublas : cusolver);
  if (void* found = dlsym(RTLD_DEFAULT, name.c_str()); found != nullptr && route == Route::dropin) return found;
  return library != nullptr ? dlsym(library, name.c_str()) : nullptr;
}

int call_function(Route route, const std::string& name, std::vector<Word> arguments) {
  constexpr std::size_t kMostArguments = 24;
  static std::map<std::pair<Route, std::string>, void*> known;
  void*& function = known[{route, name}];
  if (function == nullptr) function = find_function(route, name);
  if (function == nullptr) throw std::runtime_error("there is no function " + name);
  arguments.resize(kMostArguments);
  return call_with(function, arguments, std::make_index_sequence<kMostArguments>());
}

void succeed(const std::string& name, const std::vector<Word>& arguments) {
  if (const int status = call_function(Route::dropin, name, arguments); status != 0)
    throw std::runtime_error(name + " returned status " + std::to_string(status));
}

Program::Program(void* stream) : stream_(stream), context_(Context::gpu(0, stream)) {}

Program::~Program() {  // NOLINT(bugprone-exception-escape): the functions are there
  if (memory_ != nullptr) shoal_testing_release(context_.get(), memory_);
  for (const auto& [destroy, object] : objects_) call_function(Route::dropin, destroy, {object});
}

Word Program::object(const std::string& create, const std::string& destroy) {
  if (!objects_.contains(destroy)) succeed(create, {word(&objects_[destroy])});
  return objects_[destroy];
}

Word Program::handle(const std::string& routine) {
  const std::string prefix = prefix_of(routine), suffix = prefix == "cublas" ? "_v2" : "";
  const bool is_new = !objects_.contains(prefix + "Destroy" + suffix);
  const Word result = object(prefix + "Create" + suffix, prefix + "Destroy" + suffix);
  if (is_new) succeed(prefix + "SetStream" + suffix, {result, word(stream_)});
  return result;
}

Word Program::settings(const std::string& routine, const std::string& kind) {
  return object(prefix_of(routine) + "Create" + kind + "Info", prefix_of(routine) + "Destroy" + kind + "Info");
}

Word Program::params() { return object("cusolverDnCreateParams", "cusolverDnDestroyParams"); }

std::string Program::settings_prefix(const std::string& routine, const std::string& kind) {
  return prefix_of(routine) + (kind == "Syevj" ? "Xsyevj" : "Xgesvdj");
}

void Program::set_tolerance(const std::string& routine, const std::string& kind, double tolerance) {
  void* function = find_function(Route::dropin, settings_prefix(routine, kind) + "SetTolerance");
  if (reinterpret_cast<int (*)(Word, double)>(function)(settings(routine, kind), tolerance) != 0)
    throw std::runtime_error("the tolerance was refused");
}

void* Program::allocate(std::size_t bytes) {
  constexpr std::size_t kAlignment = 256;
  if (memory_ == nullptr) check(shoal_testing_allocate(context_.get(), capacity, &memory_));
  if (bytes + kAlignment > capacity - used_) throw std::runtime_error("the program's memory is used up");
  return static_cast<char*>(memory_) + std::exchange(used_, used_ + (bytes / kAlignment + 1) * kAlignment);
}

void Program::wait() { check(shoal_context_wait(context_.get())); }

void Program::copy(void* to, const void* from, std::size_t bytes) {
  check(shoal_testing_copy(context_.get(), to, from, bytes));
}

}  // namespace shoal::test
