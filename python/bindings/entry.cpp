#include "entry.hpp"

#include <unordered_map>

namespace shoal::python {
namespace {

std::unordered_map<std::string_view, Entry>& entries() {
  // Never destroyed, since a daemon thread may use it while the process exits.
  static auto& table = *new std::unordered_map<std::string_view, Entry>;
  return table;
}

}  // namespace

void add_entry(const char* name, Entry entry) { entries().emplace(name, std::move(entry)); }

const Entry& find_entry(std::string_view name) {
  const auto found = entries().find(name);
  if (found == entries().end()) throw std::invalid_argument("this build has no operation " + std::string(name));
  return found->second;
}

}  // namespace shoal::python
