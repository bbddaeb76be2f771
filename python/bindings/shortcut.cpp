#include "shortcut.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "call.hpp"

namespace nb = nanobind;

namespace shoal::python {
namespace {

constexpr std::size_t kMostPlans = 256, kMostOwnCodes = 64;

template <class T>
void append(std::string& key, const T* values, std::size_t count = 1) {
  key.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

}  // namespace

Shortcut::Shortcut(nb::object planner)
    : planner_(std::move(planner)),
      array_type_(nb::module_::import_("numpy").attr("ndarray")),
      empty_(nb::module_::import_("numpy").attr("empty")) {}

nb::object Shortcut::empty(nb::handle shape, nb::handle dtype) const {
  return shape.is_none() ? nb::none() : empty_(shape, dtype);
}

nb::object Shortcut::run(std::string_view name, std::string_view entry, nb::handle inputs, const nb::dict& options,
                         bool check) {
  const nb::tuple given(inputs);
  for (const nb::handle x : given)
    if (!x.is_none() && !x.type().is(array_type_)) return nb::none();
  auto call = std::make_unique<Call>(name, entry, options, kCpu, nullptr, nb::none());
  if (given.size() > call->operands()) throw nb::value_error("the operation takes another number of arrays");

  std::string key;
  key.reserve(256);
  key.append(entry).push_back('\0');
  std::size_t k = 0;
  for (const nb::handle input : given) {
    const Array& x = call->hold(k++, input);
    if (x.present && x.dtype == 0) return nb::none();
    key.append({static_cast<char>(x.dtype), static_cast<char>(x.shape.size())});
    append(key, x.shape.data(), x.shape.size());
  }
  for (const Setting& setting : call->settings()) key.append(setting.name).push_back('\0'), append(key, &setting.value);
  const nb::bytes known(key.data(), key.size());
  nb::object found = nb::borrow(PyDict_GetItem(plans_.ptr(), known.ptr()));
  if (!found.is_valid()) {
    found = planner_(name, entry, given, options);
    if (plans_.size() >= kMostPlans) plans_.clear();
    plans_[known] = found;
  }
  if (found.is_none()) return found;

  const auto field = [&](std::size_t place) { return nb::borrow<nb::tuple>(nb::borrow<nb::tuple>(found)[place]); };
  const nb::tuple shapes = field(1), dtypes = field(2);
  const auto count = nb::cast<std::size_t>(nb::borrow<nb::tuple>(found)[3]);
  nb::list results;
  std::size_t result = 0;
  for (; k < call->operands(); ++k, ++result) {
    const nb::object x = empty(shapes[result], dtypes[result]);
    call->hold(k, x);
    results.append(x);
  }
  call->set_core_ranks(field(0));

  // An info that is only looked at needs no array, unless a matrix fails.
  std::int32_t own[kMostOwnCodes];
  const bool lazy = check && count <= kMostOwnCodes && !shapes[result].is_none() && !call->has_large_matrices();
  nb::object info = lazy ? nb::none() : empty(shapes[result], dtypes[result]);
  if (lazy) {
    call->use_info({own, count});
  } else {
    call->hold_info(info);
  }
  const bool failed = Call::finish(std::move(call));
  if (lazy && failed) {
    info = empty(shapes[result], dtypes[result]);
    std::copy_n(own, count, reinterpret_cast<std::int32_t*>(Memory().open(info).data));
  }
  results.append(check && !failed ? nb::none() : info);
  return results;
}

}  // namespace shoal::python
