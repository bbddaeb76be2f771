#include "core/way.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace shoal::impl {
namespace {

Way record(Path& path, const char* operation, Way way) {
  const bool known = std::any_of(path.steps, path.steps + path.length, [&](const Path::Step& step) {
    return step.way == way && std::strcmp(step.operation, operation) == 0;
  });
  if (!known && path.length < Path::kMaxSteps) path.steps[path.length++] = {operation, way};
  return way;
}

}  // namespace

Way choose_way(Context& context, const char* operation, std::initializer_list<Candidate> candidates) {
  const auto serves = [&](const Candidate& c) { return c.fits && (c.available == nullptr || c.available(context)); };
  for (const Candidate& c : candidates)
    if (c.way == context.forced_way && serves(c)) return record(context.path, operation, c.way);
  for (const Candidate& c : candidates)
    if (c.preferred && serves(c)) return record(context.path, operation, c.way);
  return record(context.path, operation, (candidates.end() - 1)->way);
}

}  // namespace shoal::impl

const char* shoal_testing_path(shoal_context* context) {
  if (context == nullptr) return "";
  static constexpr const char* kNames[] = {"auto", "lane", "team", "block", "provider"};
  auto& path = context->path;
  path.text[0] = '\0';
  for (int k = 0; k < path.length; ++k) {
    const std::size_t used = std::strlen(path.text);
    std::snprintf(path.text + used, sizeof path.text - used, "%s%s:%s", k == 0 ? "" : " ", path.steps[k].operation,
                  kNames[static_cast<int>(path.steps[k].way)]);
  }
  return path.text;
}
