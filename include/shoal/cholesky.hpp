// The Cholesky factorization for C++; see shoal/cholesky.h.
#pragma once

#include "shoal/cholesky.h"
#include "shoal/core.hpp"

namespace shoal {

struct CholeskyOptions {
  bool upper = false;
  bool keep_other_triangle = false;  // only `cholesky` has a use for it

  shoal_cholesky_options to_c() const { return {sizeof(shoal_cholesky_options), upper, keep_other_triangle}; }
};

template <class T>
void cholesky(Context& context, View<T> a, Out<T> factor, std::int32_t* info, const CholeskyOptions& options = {}) {
  const shoal_cholesky_options c = options.to_c();
  check(shoal_cholesky(context.get(), &a.description, &factor.description, info, &c));
}

template <class T>
void cholesky_solve(Context& context, View<T> factor, In<T> b, Out<T> x, std::int32_t* info,
                    const CholeskyOptions& options = {}) {
  const shoal_cholesky_solve_options c = {sizeof c, options.upper};
  check(shoal_cholesky_solve(context.get(), &factor.description, &b.description, &x.description, info, &c));
}

template <class T>
void cholesky_inverse(Context& context, View<T> factor, Out<T> inverse, std::int32_t* info,
                      const CholeskyOptions& options = {}) {
  const shoal_cholesky_inverse_options c = {sizeof c, options.upper};
  check(shoal_cholesky_inverse(context.get(), &factor.description, &inverse.description, info, &c));
}

}  // namespace shoal
