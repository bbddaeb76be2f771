// Generalized and ragged eigenproblems for C++; see shoal/eigh_generalized.h.
#pragma once

#include <optional>

#include "shoal/eigh.hpp"
#include "shoal/eigh_generalized.h"

namespace shoal {

// What makes a problem generalized or ragged: eigh(context, a, {.b = b}, w, v, info).
template <class T>
struct Generalized {
  std::optional<View<const T>> b = {};
  int itype = 1;
  std::optional<View<const std::int32_t>> sizes = {};
  std::optional<View<const T>> b_factor = {};  // in place of `b`: its Cholesky factor

  void solve(Context& context, const shoal_batch& a, const shoal_batch& w, const shoal_batch* v, std::int32_t* info,
             const EighOptions& options) const {
    const shoal_eigh_options s = options.to_c();
    const shoal_eigh_generalized_options c = {sizeof c, s.upper,    s.precision, s.method, s.max_sweeps,
                                              s.tol,    s.unsorted, s.first,     itype};
    if (b && b_factor) throw Error(SHOAL_INVALID_VALUE, "eigh: give b or b_factor, not both");
    const std::optional<View<const T>>& right = b_factor ? b_factor : b;
    check((b_factor ? shoal_eigh_factored : shoal_eigh_generalized)(
        context.get(), &a, right ? &right->description : nullptr, sizes ? &sizes->description : nullptr, &w, v, info,
        &c));
  }
};

template <class T>
void eigh(Context& context, View<T> a, const Generalized<std::remove_const_t<T>>& problem, RealOut<T> w, Out<T> v,
          std::int32_t* info, const EighOptions& options = {}) {
  problem.solve(context, a.description, w.description, &v.description, info, options);
}

template <class T>
void eigvalsh(Context& context, View<T> a, const Generalized<std::remove_const_t<T>>& problem, RealOut<T> w,
              std::int32_t* info, const EighOptions& options = {}) {
  problem.solve(context, a.description, w.description, nullptr, info, options);
}

}  // namespace shoal
