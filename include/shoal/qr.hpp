// The QR factorization for C++; see shoal/qr.h.
#pragma once

#include "shoal/core.hpp"
#include "shoal/qr.h"

namespace shoal {

template <class T>
void qr(Context& context, View<T> a, Out<T> q, Out<T> r, std::int32_t* info) {
  check(shoal_qr(context.get(), &a.description, &q.description, &r.description, info, nullptr));
}

// R alone.
template <class T>
void qr(Context& context, View<T> a, Out<T> r, std::int32_t* info) {
  check(shoal_qr(context.get(), &a.description, nullptr, &r.description, info, nullptr));
}

template <class T>
void geqrf(Context& context, View<T> a, Out<T> factors, Out<T> tau, std::int32_t* info) {
  check(shoal_geqrf(context.get(), &a.description, &factors.description, &tau.description, info, nullptr));
}

template <class T>
void householder_product(Context& context, View<T> factors, In<T> tau, Out<T> q, std::int32_t* info) {
  check(
      shoal_householder_product(context.get(), &factors.description, &tau.description, &q.description, info, nullptr));
}

struct OrmqrOptions {
  bool left = true;
  bool adjoint = false;

  shoal_ormqr_options to_c() const { return {sizeof(shoal_ormqr_options), !left, adjoint}; }
};

template <class T>
void ormqr(Context& context, View<T> factors, In<T> tau, In<T> c, Out<T> result, std::int32_t* info,
           const OrmqrOptions& options = {}) {
  const shoal_ormqr_options given = options.to_c();
  check(shoal_ormqr(context.get(), &factors.description, &tau.description, &c.description, &result.description, info,
                    &given));
}

}  // namespace shoal
