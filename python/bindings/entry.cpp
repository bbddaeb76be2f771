#include "entry.hpp"

#include <unordered_map>

namespace shoal::python {
namespace {

std::unordered_map<std::string_view, Entry>& entries() {
  static std::unordered_map<std::string_view, Entry> table;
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
