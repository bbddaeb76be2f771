// Matrix products for C++; see shoal/multiply.h.
#pragma once

#include <complex>

#include "shoal/core.hpp"
#include "shoal/multiply.h"

namespace shoal {

struct MatmulOptions {
  bool adjoint_a = false, adjoint_b = false;
  std::complex<double> alpha = 1, beta = 0;

  shoal_matmul_options to_c() const {
    return {
        sizeof(shoal_matmul_options), adjoint_a, adjoint_b, 1, alpha.real(), alpha.imag(), beta.real(), beta.imag()};
  }
};

// C = alpha A B + beta C
template <class T>
void matmul(Context& context, View<T> a, In<T> b, Out<T> c, const MatmulOptions& options = {}) {
  const shoal_matmul_options given = options.to_c();
  check(shoal_matmul(context.get(), &a.description, &b.description, &c.description, nullptr, &given));
}

template <class T>
void gram(Context& context, View<T> a, Out<T> g) {
  check(shoal_gram(context.get(), &a.description, nullptr, &g.description, nullptr, nullptr));
}

template <class T>
void gram(Context& context, View<T> a, In<RealOf<T>> weights, Out<T> g) {
  check(shoal_gram(context.get(), &a.description, &weights.description, &g.description, nullptr, nullptr));
}

template <class T>
void congruence(Context& context, View<T> a, In<T> b, Out<T> c) {
  check(shoal_congruence(context.get(), &a.description, &b.description, &c.description, nullptr, nullptr));
}

}  // namespace shoal
