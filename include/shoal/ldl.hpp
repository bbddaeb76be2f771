// The Bunch-Kaufman factorization for C++; see shoal/ldl.h.
#pragma once

#include "shoal/core.hpp"
#include "shoal/ldl.h"

namespace shoal {

struct LdlOptions {
  bool hermitian = false;
  bool upper = false;

  shoal_ldl_options to_c() const { return {sizeof(shoal_ldl_options), hermitian, upper}; }
};

template <class T>
void ldl_factor(Context& context, View<T> a, Out<T> ld, View<std::int32_t> pivots, std::int32_t* info,
                const LdlOptions& options = {}) {
  const shoal_ldl_options c = options.to_c();
  check(shoal_ldl_factor(context.get(), &a.description, &ld.description, &pivots.description, info, &c));
}

template <class T>
void ldl_solve(Context& context, View<T> ld, In<std::int32_t> pivots, In<T> b, Out<T> x, std::int32_t* info,
               const LdlOptions& options = {}) {
  const shoal_ldl_options c = options.to_c();
  check(shoal_ldl_solve(context.get(), &ld.description, &pivots.description, &b.description, &x.description, info, &c));
}

}  // namespace shoal
