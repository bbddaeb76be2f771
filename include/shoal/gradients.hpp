// Steps of reverse-mode differentiation for C++; see shoal/gradients.h.
#pragma once

#include "shoal/core.hpp"
#include "shoal/gradients.h"

namespace shoal {

struct GradientOptions {
  bool upper = false;
  bool unit_diagonal = false;
  bool singular = false;

  shoal_gradient_options to_c() const { return {sizeof(shoal_gradient_options), upper, unit_diagonal, singular}; }
};

template <class T>
void cholesky_gradient(Context& context, View<T> factor, In<T> g, Out<T> gradient,
                       const GradientOptions& options = {}) {
  const shoal_gradient_options c = options.to_c();
  check(
      shoal_cholesky_gradient(context.get(), &factor.description, &g.description, &gradient.description, nullptr, &c));
}

template <class T>
void solve_triangular_gradient(Context& context, View<T> a, In<T> x, In<T> g, Out<T> of_a, Out<T> of_b,
                               const GradientOptions& options = {}) {
  const shoal_gradient_options c = options.to_c();
  check(shoal_solve_triangular_gradient(context.get(), &a.description, &x.description, &g.description,
                                        &of_a.description, &of_b.description, nullptr, &c));
}

template <class T>
void rotation_gradient(Context& context, View<T> a, In<T> u, In<T> g, Out<T> gradient) {
  check(shoal_rotation_gradient(context.get(), &a.description, &u.description, &g.description, &gradient.description,
                                nullptr, nullptr));
}

// `of_others` may be `of_vectors` again.
template <class T>
void check_ties(Context& context, View<T> of_vectors, In<T> of_others, In<RealOf<T>> values, In<RealOf<T>> tied,
                In<RealOf<T>> g, Out<RealOf<T>> term, const GradientOptions& options = {}) {
  const shoal_gradient_options c = options.to_c();
  check(shoal_check_ties(context.get(), &of_vectors.description, &of_others.description, &values.description,
                         &tied.description, &g.description, &term.description, nullptr, &c));
}

}  // namespace shoal
