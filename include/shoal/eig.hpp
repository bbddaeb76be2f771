// The general eigenproblem and the Schur form for C++; see shoal/eig.h.
#pragma once

#include "shoal/core.hpp"
#include "shoal/eig.h"

namespace shoal {

template <class T>
using ComplexOut = View<std::complex<RealOf<T>>>;

template <class T>
void eig(Context& context, View<T> a, ComplexOut<T> w, ComplexOut<T> v, std::int32_t* info) {
  check(shoal_eig(context.get(), &a.description, &w.description, &v.description, info, nullptr));
}

template <class T>
void eigvals(Context& context, View<T> a, ComplexOut<T> w, std::int32_t* info) {
  check(shoal_eig(context.get(), &a.description, &w.description, nullptr, info, nullptr));
}

template <class T>
void schur(Context& context, View<T> a, Out<T> t, Out<T> z, std::int32_t* info) {
  check(shoal_schur(context.get(), &a.description, &t.description, &z.description, info, nullptr));
}

// The triangular form, of real matrices too.
template <class T>
void complex_schur(Context& context, View<T> a, ComplexOut<T> t, ComplexOut<T> z, std::int32_t* info) {
  check(shoal_schur(context.get(), &a.description, &t.description, &z.description, info, nullptr));
}

}  // namespace shoal
