// The QR factorization with column pivoting for C++; see shoal/pivoted_qr.h.
#pragma once

#include "shoal/core.hpp"
#include "shoal/pivoted_qr.h"

namespace shoal {

template <class T>
void pivoted_qr(Context& context, View<T> a, Out<T> q, Out<T> r, Out<std::int32_t> permutation, std::int32_t* info) {
  check(shoal_pivoted_qr(context.get(), &a.description, &q.description, &r.description, &permutation.description, info,
                         nullptr));
}

// Without Q.
template <class T>
void pivoted_qr(Context& context, View<T> a, Out<T> r, Out<std::int32_t> permutation, std::int32_t* info) {
  check(shoal_pivoted_qr(context.get(), &a.description, nullptr, &r.description, &permutation.description, info,
                         nullptr));
}

template <class T>
void geqp3(Context& context, View<T> a, Out<T> factors, Out<T> tau, Out<std::int32_t> permutation, std::int32_t* info) {
  check(shoal_geqp3(context.get(), &a.description, &factors.description, &tau.description, &permutation.description,
                    info, nullptr));
}

}  // namespace shoal
