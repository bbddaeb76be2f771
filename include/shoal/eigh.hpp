// The Hermitian eigenproblem for C++; see shoal/eigh.h.
#pragma once

#include "shoal/core.hpp"
#include "shoal/eigh.h"

namespace shoal {

struct EighOptions {
  bool upper = false;
  Precision precision = Precision::input;
  Method method = Method::automatic;
  int max_sweeps = 0;
  double tol = 0;
  bool sort = true;
  int first = 0;

  shoal_eigh_options to_c() const {
    return {sizeof(shoal_eigh_options),
            upper,
            std::int32_t(precision),
            std::int32_t(method),
            max_sweeps,
            tol,
            !sort,
            first};
  }
};

template <class T>
void eigh(Context& context, View<T> a, RealOut<T> w, Out<T> v, std::int32_t* info, const EighOptions& options = {}) {
  const shoal_eigh_options c = options.to_c();
  check(shoal_eigh(context.get(), &a.description, &w.description, &v.description, info, &c));
}

template <class T>
void eigvalsh(Context& context, View<T> a, RealOut<T> w, std::int32_t* info, const EighOptions& options = {}) {
  const shoal_eigh_options c = options.to_c();
  check(shoal_eigh(context.get(), &a.description, &w.description, nullptr, info, &c));
}

}  // namespace shoal
