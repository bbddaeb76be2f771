#include "core/method.hpp"

#include <algorithm>
#include <utility>

namespace shoal::impl {
namespace {

constinit const AnyMethodTable* latest_table = nullptr;

void add(std::vector<Trace::Step>& steps, Trace::Step step) {
  if (std::ranges::find(steps, step) == steps.end()) steps.push_back(step);
}

}  // namespace

const AnyMethodTable* AnyMethodTable::first() { return latest_table; }

AnyMethodTable::AnyMethodTable(const char* name, std::size_t count) noexcept
    : operation(name), rows(static_cast<int>(count)), next(std::exchange(latest_table, this)) {}

bool AnyMethodTable::attempt(int number, Context& context, const void* problem) const {
  if (!fits(number, context, problem)) return false;
  std::vector<Trace::Step>& path = context.trace.path;
  const std::size_t before = path.size();
  add(path, {operation, row(number).name});
  try {
    run_row(number, context, problem);
    return true;
  } catch (const Refusal&) {
    path.resize(before);
    return false;
  }
}

void AnyMethodTable::choose_and_run(Context& context, const void* problem) const {
  const Place here = context.on_gpu() ? on_gpu : on_cpu;
  const auto is_here = [&](int k) { return (row(k).place & here) != 0; };
  for (int k = 0; k < rows && !context.forced_methods.empty(); ++k) {
    if (is_here(k) && names_method(context.forced_methods, operation, row(k).name) && attempt(k, context, problem)) {
      if (!context.querying) add(context.trace.forced, {operation, row(k).name});
      return;
    }
  }
  for (int k = 0; k < rows; ++k)
    if (is_here(k) && preferred(k, context, problem) && attempt(k, context, problem)) return;
  fail(SHOAL_INTERNAL_ERROR, "no method of %s serves this problem", operation);
}

bool names_method(std::string_view names, std::string_view operation, std::string_view method) {
  for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
    end = std::min(names.find(' ', start), names.size());
    const std::string_view name = names.substr(start, end - start);
    const std::size_t colon = name.find(':');
    if (colon == std::string_view::npos ? name == method
                                        : name.substr(0, colon) == operation && name.substr(colon + 1) == method)
      return true;
  }
  return false;
}

std::string describe(const std::vector<Trace::Step>& steps) {
  std::string text;
  for (const Trace::Step& step : steps)
    text.append(text.empty() ? "" : " ").append(step.operation).append(":").append(step.method);
  return text;
}

}  // namespace shoal::impl
