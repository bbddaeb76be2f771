#include "patch/torch_attach.hpp"

#include <nanobind/stl/string.h>

#include <list>

#include "patch/torch_operators.hpp"

namespace shoal::python::patch {
namespace {

// No operator has a kernel of its own for this key. A structured one thus shows the kernel that makes its results and
// then calls the overload that writes them.
constexpr const char* kUnusedKey = "PrivateUse3";

// Never destroyed: at exit the dispatcher may be gone already.
auto& libraries = *new std::list<libtorch::Library>;

}  // namespace

void attach_to_torch(const std::string& path, bool gpu, const nanobind::callable& check_schema,
                     const nanobind::callable& get_kernel) {
  libtorch::load(path, gpu);
  const auto kernel = [&](const std::string& overload, const char* key) {
    return libtorch::Kernel::inside(get_kernel(overload, key).ptr());
  };
  for (const Operator& op : torch_operators()) check_schema(op.schema);
  std::list<libtorch::Library> opened;
  for (const bool on_gpu : {false, true}) {
    if (on_gpu && !gpu) break;
    const char* key = on_gpu ? "CUDA" : "CPU";
    libtorch::Library& library = opened.emplace_back(key);
    for (const Operator& op : torch_operators()) {
      const Rule* rule = find_rule(op.name, on_gpu);
      if (rule == nullptr) continue;
      const std::string name(op.schema, std::string_view(op.schema).find('('));
      for (const bool writes : {true, false}) {
        if (writes && op.out == nullptr) continue;
        const std::string overload = writes ? name + "." + op.out : name;
        Gate& gate = *op.gate(on_gpu, writes);
        gate.op = &op, gate.rule = rule, gate.theirs = kernel(overload, key);
        gate.values_rule = op.values_name == nullptr ? nullptr : find_rule(op.values_name, on_gpu);
        if (!writes && op.out != nullptr) gate.through_out = kernel(name, kUnusedKey);
        // A kernel that is written in Python takes only boxed calls.
        const bool unboxed = gate.theirs.unboxed != nullptr &&
                             (gate.through_out.boxed == nullptr || gate.through_out.unboxed != nullptr);
        library.implement(overload.c_str(), {nullptr, gate.ours.boxed, unboxed ? gate.ours.unboxed : nullptr});
      }
    }
  }
  libraries = std::move(opened);
}

void detach_from_torch() { libraries.clear(); }

}  // namespace shoal::python::patch
