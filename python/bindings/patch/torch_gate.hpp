// Stands in PyTorch's dispatcher in place of one of ATen's kernels, and hands each call to Shoal or on to that kernel.
#pragma once

#include <optional>
#include <tuple>

#include "patch/ledger.hpp"
#include "patch/torch_job.hpp"

namespace shoal::python::patch {

struct Gate;

// An operator of ATen that Shoal can compute.
struct Operator {
  const char* schema;  // of the overload that makes its results, as PyTorch prints it
  // A structured operator's overload that writes into its last arguments, and then the one that Shoal computes. So
  // PyTorch's own code checks the arguments and lays the results out.
  const char* out;
  const char* name;  // of its rule
  Work (*work)(Arguments);
  // If the flag that is argument `vectors` is false, the rule is `values_name`.
  const char* values_name = nullptr;
  std::size_t vectors = 0;

  void (*run)(Job&) = nullptr;
  Gate* (*gate)(bool gpu, bool writes) = nullptr;
};

// One overload on one kind of device.
struct Gate {
  std::size_t inputs, outs;
  libtorch::Kernel ours, theirs = {}, through_out = {};
  const Operator* op = nullptr;
  const Rule *rule = nullptr, *values_rule = nullptr;
};

// One call at a gate: it is decided, perhaps served, and at its end reported.
class Visit {
 public:
  Visit(const Gate& gate, Arguments arguments);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  // The kernel that is to take the call, or null if it has been served.
  const libtorch::Kernel* next() const { return next_; }
  // Then the results that were made, in order.
  bool has_result() const { return !made_.empty(); }
  libtorch::Value take_result();

 private:
  const char* serve(const Gate& gate, const Rule& rule, Arguments arguments);

  struct Timing {
    Line line;
    int device;
    Stopwatch watch;
  };
  const libtorch::Kernel* next_ = nullptr;
  bool entered_pytorch_ = false;
  std::list<libtorch::OwnedTensor> made_;
  std::unique_ptr<Timing> timing_;
};

void enter_boxed(const Gate& gate, const void* operation, std::uint64_t keys, libtorch::Stack* stack);

// The gates of an operator with these inputs and kResults tensors. C++ callers pass their arguments unboxed, and boxing
// them would add a tenth to the smallest calls.
template <void (*kRun)(Job&), std::size_t kResults, class... Inputs>
class Gates {
  using Handle = libtorch::Handle;
  template <class T, std::size_t>
  using Each = T;

  template <bool kGpu, class Places, class... Outs>
  struct Overload;

  template <bool kGpu, std::size_t... kPlace, class... Outs>
  struct Overload<kGpu, std::index_sequence<kPlace...>, Outs...> {
    using One = std::conditional_t<sizeof...(Outs) == 0, Handle, Handle&>;
    using Result = std::conditional_t<kResults == 1, One, std::tuple<Each<One, kPlace>...>>;

    static Result unboxed(void* /*functor*/, std::uint64_t keys, Inputs... inputs, Outs... outs) {
      libtorch::Borrowed borrowed;
      libtorch::Value arguments[] = {borrowed(inputs)..., borrowed(outs)...};
      Visit visit(gate, arguments);
      if (const libtorch::Kernel* next = visit.next())
        return reinterpret_cast<decltype(&unboxed)>(next->unboxed)(next->functor, keys, inputs..., outs...);
      if constexpr (sizeof...(Outs) == 0) {
        return {(void(kPlace), Handle{visit.take_result().payload})...};
      } else {
        return {outs...};
      }
    }
    static void boxed(void* /*functor*/, const void* operation, std::uint64_t keys, libtorch::Stack* stack) {
      enter_boxed(gate, operation, keys, stack);
    }
    static inline Gate gate = {sizeof...(Inputs), sizeof...(Outs), {nullptr, boxed, reinterpret_cast<void*>(unboxed)}};
  };

  template <bool kGpu, std::size_t... kPlace>
  static Gate* find_on(bool writes, std::index_sequence<kPlace...> places) {
    using Places = decltype(places);
    return writes ? &Overload<kGpu, Places, Each<Handle&, kPlace>...>::gate : &Overload<kGpu, Places>::gate;
  }

 public:
  static constexpr Operator of(Operator op) {
    op.run = kRun;
    op.gate = [](bool gpu, bool writes) {
      constexpr std::make_index_sequence<kResults> kPlaces;
      return gpu ? find_on<true>(writes, kPlaces) : find_on<false>(writes, kPlaces);
    };
    return op;
  }
};

}  // namespace shoal::python::patch
