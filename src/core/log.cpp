// SHOAL_LOG=1: a line on standard error for each call.
#include <cstdio>
#include <cstdlib>

#include "core/call.hpp"
#include "core/method.hpp"

namespace shoal::impl {
namespace {

bool logging() {
  static const bool wanted = [] {
    const char* value = std::getenv("SHOAL_LOG");
    return value != nullptr && *value != '\0' && std::string_view(value) != "0";
  }();
  return wanted;
}

// Such as " a=(1000, 3, 3)".
std::string shape_of(const Argument& argument) {
  const shoal_batch& d = *argument.description;
  std::string text = std::string(" ") + argument.name + "=(";
  for (Index axis = 0; axis < d.batch_rank; ++axis) text += std::to_string(d.batch_shape[axis]) + ", ";
  return text + std::to_string(d.rows) + ", " + std::to_string(d.cols) + ")";
}

}  // namespace

void log_call(const Context& context, const char* operation, std::span<const Argument> arguments) {
  if (!logging() || context.querying) return;
  std::string inputs, outputs;
  for (const Argument& argument : arguments) {
    if (argument.description == nullptr) continue;
    if (argument.written) {
      outputs.append(" ").append(argument.name);
    } else {
      inputs += shape_of(argument);
    }
  }
  const std::string device = context.on_gpu() ? "gpu " + std::to_string(context.device->ordinal) : "cpu";
  const std::string path = describe(context.trace.path);
  std::fprintf(stderr, "shoal: %s %s%s ->%s on %s by %s\n", operation, name_of(arguments[0].description->dtype),
               inputs.c_str(), outputs.c_str(), device.c_str(), path.empty() ? "no method" : path.c_str());
}

}  // namespace shoal::impl
