// The table of the C ABI's operations, through which one binding serves them all. Each file in ops/ adds its own.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/core.h"

namespace shoal::python {

inline constexpr std::size_t kMostOperands = 8;

struct Setting {
  std::string_view name;  // of a field of the options struct; one that starts with "_" is Python's own, and ignored
  double value;
};

struct Entry {
  std::size_t operands;  // inputs, then outputs, without info
  std::function<shoal_status(shoal_context*, const shoal_batch* const*, std::int32_t*, std::span<const Setting>)> call;
};

const Entry& find_entry(std::string_view name);
void add_entry(const char* name, Entry entry);

template <class Options>
struct Field {
  Field(std::string_view text, std::int32_t Options::* member) : name(text), integer(member) {}
  Field(std::string_view text, double Options::* member) : name(text), number(member) {}

  void set(Options& options, double value) const {
    if (number != nullptr) {
      options.*number = value;
    } else if (std::abs(value) <= INT32_MAX) {
      options.*integer = static_cast<std::int32_t>(value);
    } else {
      throw std::invalid_argument(std::string(name) + " must fit in 32 bits");
    }
  }

  std::string_view name;
  std::int32_t Options::* integer = nullptr;
  double Options::* number = nullptr;
};

// Adds `function`, which takes a context, batches, info and a pointer to Options.
template <class Options, class... Parameters>
bool add(const char* name, shoal_status (*function)(shoal_context*, Parameters...),
         const std::vector<Field<Options>>& fields = {}) {
  constexpr std::size_t kOperands = sizeof...(Parameters) - 2;
  static_assert(kOperands <= kMostOperands);
  add_entry(name, {kOperands, [=](shoal_context* context, const shoal_batch* const* operands, std::int32_t* info,
                                  std::span<const Setting> settings) {
                     Options options = {};
                     options.struct_size = sizeof options;
                     for (const Setting& setting : settings) {
                       bool known = setting.name.starts_with('_');
                       for (const Field<Options>& field : fields)
                         if (field.name == setting.name) field.set(options, setting.value), known = true;
                       if (!known) throw std::invalid_argument("there is no option " + std::string(setting.name));
                     }
                     return [&]<std::size_t... I>(std::index_sequence<I...>) {
                       return function(context, operands[I]..., info, &options);
                     }(std::make_index_sequence<kOperands>{});
                   }});
  return true;
}

}  // namespace shoal::python
