// LAPACK and BLAS, found on first use: the caller's symbols if it gave any, else the system's library.
#pragma once

#include <tuple>

#include "core/dtype.hpp"
#include "cpu/threads.hpp"

namespace shoal::impl::lapack {

// A routine's names for float32, float64, complex64 and complex128.
struct Routine {
  const char* names[4];
};

void* find(Context& context, const char* name);

// Whether the library has these routines in every type.
template <const Routine&... kRoutines>
bool has(Context& context) {
  for (const Routine* routine : {&kRoutines...})
    for (const char* name : routine->names)
      if (find(context, name) == nullptr) return false;
  return true;
}

// Calls a routine as Fortran does: pointers as they are, everything else by address, then the length of each char.
class Function {
 public:
  Function(Context& context, const Routine& routine, shoal_dtype dtype)
      : address_(find(context, routine.names[dtype - SHOAL_FLOAT32])) {}

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    static_assert(!(std::is_same_v<Arguments, Index> || ...), "LAPACK's integers have 32 bits");
    const auto invoke = [this](auto... all) { reinterpret_cast<void (*)(decltype(all)...)>(address_)(all...); };
    std::apply(invoke, std::tuple_cat(std::tuple(by_address(arguments)...), length_of<Arguments>()...));
  }

 private:
  template <class T>
  static const void* by_address(const T& x) {
    if constexpr (std::is_pointer_v<T>) {
      return x;
    } else {
      return &x;
    }
  }
  template <class T>
  static auto length_of() {
    if constexpr (std::is_same_v<T, char>) {
      return std::tuple<std::size_t>(1);
    } else {
      return std::tuple<>();
    }
  }
  void* address_;
};

void run_matrices(Context& context, Index count, Index work_bytes, double flops, cpu::Task task, const void* body);

// Calls body(matrix, work) with threads across the batch. A single large matrix leaves the threads to LAPACK.
template <class Body>
void for_each_matrix(Context& context, Index count, Index work_bytes, double flops, const Body& body) {
  const cpu::Task task = [](const void* f, Index m, std::byte* work) { (*static_cast<const Body*>(f))(m, work); };
  run_matrices(context, count, work_bytes, flops, task, &body);
}

}  // namespace shoal::impl::lapack
