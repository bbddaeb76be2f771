#include "patch/torch_gate.hpp"

#include <algorithm>
#include <stdexcept>

#include "shoal/core.hpp"

namespace shoal::python::patch {
namespace {

// A call that is left to PyTorch keeps its bits, so the operators that it calls in turn are left too.
thread_local bool inside_pytorch = false;

bool on_one_device(Arguments inputs) {
  const int device = inputs[0].tensor().device();
  return std::ranges::all_of(inputs,
                             [&](libtorch::Value& x) { return !x.is_tensor() || x.tensor().device() == device; });
}

Line describe(const Rule& rule, Arguments inputs) {
  constexpr const char* kTypes[] = {"other", "float32", "float64", "complex64", "complex128", "other"};
  Line line = {rule.name, rule.gpu ? "GPU" : "CPU", kTypes[inputs[0].tensor().dtype()], "", ""};
  for (libtorch::Value& x : inputs)
    if (x.is_tensor()) line.add_shape(x.tensor().shape());
  return line;
}

}  // namespace

Visit::Visit(const Gate& gate, Arguments arguments) : next_(&gate.theirs) {
  const Arguments inputs = arguments.first(gate.inputs);
  if (inside_pytorch || !inputs[0].is_tensor()) return;
  const Rule& rule = gate.values_rule != nullptr && !inputs[gate.op->vectors].flag() ? *gate.values_rule : *gate.rule;
  const shoal_dtype dtype = inputs[0].tensor().dtype();
  const bool complex = dtype == SHOAL_COMPLEX64 || dtype == SHOAL_COMPLEX128;
  const char* objection =
      dtype == 0 || dtype == SHOAL_INT32 ? "its type" : rule.objection(gate.op->work(inputs), complex);
  if (objection == nullptr && !on_one_device(inputs)) objection = "its arguments";
  if (objection == nullptr && gate.through_out.boxed != nullptr) {
    next_ = &gate.through_out;
    return;
  }
  if (is_reporting()) {
    const int device = inputs[0].tensor().device();
    libtorch::wait_for(device);
    timing_ = std::make_unique<Timing>(Timing{describe(rule, inputs), device, {}});
  }
  if (objection == nullptr) objection = serve(gate, rule, arguments);
  if (objection == nullptr) {
    next_ = nullptr;
    return;
  }
  if (timing_) timing_->line.objection = objection;
  entered_pytorch_ = inside_pytorch = true;
}

Visit::~Visit() {
  if (entered_pytorch_) inside_pytorch = false;
  if (!timing_) return;
  libtorch::wait_for(timing_->device);
  report(timing_->line, timing_->watch.seconds());
}

// Returns null or an objection.
const char* Visit::serve(const Gate& gate, const Rule& rule, Arguments arguments) try {
  Job job(arguments.first(gate.inputs), arguments.last(gate.outs), arguments[0].tensor().device());
  expect(job.on_gpu() == rule.gpu);
  gate.op->run(job);
  made_ = std::move(job.made());
  count_served(rule);
  return nullptr;
} catch (const Objection& objection) {
  return objection.reason;
} catch (const Error& error) {
  switch (error.status()) {
    case SHOAL_OUT_OF_MEMORY: return "no memory";
    case SHOAL_UNSUPPORTED:
    case SHOAL_DEVICE_ERROR: return "this build cannot use the GPU";
    default: return "its arguments";
  }
} catch (const std::invalid_argument&) {
  return "not in this build";
}

libtorch::Value Visit::take_result() {
  const libtorch::Value result = std::move(made_.front()).release();
  made_.pop_front();
  return result;
}

void enter_boxed(const Gate& gate, const void* operation, std::uint64_t keys, libtorch::Stack* stack) {
  const Arguments arguments = Arguments(*stack).last(gate.inputs + gate.outs);
  Visit visit(gate, arguments);
  if (const libtorch::Kernel* next = visit.next()) return next->boxed(next->functor, operation, keys, stack);
  for (libtorch::Value& x : arguments.first(gate.inputs)) x.destroy();
  const auto first = stack->end() - std::ssize(arguments);
  stack->erase(first, first + static_cast<std::ptrdiff_t>(gate.inputs));
  while (visit.has_result()) stack->push_back(visit.take_result());
}

}  // namespace shoal::python::patch
