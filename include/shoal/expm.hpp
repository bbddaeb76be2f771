// The matrix exponential for C++; see shoal/expm.h.
#pragma once

#include "shoal/core.hpp"
#include "shoal/expm.h"

namespace shoal {

template <class T>
void expm(Context& context, View<T> a, Out<T> result, std::int32_t* info) {
  check(shoal_expm(context.get(), &a.description, &result.description, info, nullptr));
}

template <class T>
void expm_derivative(Context& context, View<T> a, In<T> direction, Out<T> result, std::int32_t* info) {
  check(
      shoal_expm_derivative(context.get(), &a.description, &direction.description, &result.description, info, nullptr));
}

}  // namespace shoal
