// The singular value decomposition for C++; see shoal/svd.h.
#pragma once

#include "shoal/core.hpp"
#include "shoal/svd.h"

namespace shoal {

struct SvdOptions {
  bool hermitian = false;
  Precision precision = Precision::input;
  Method method = Method::automatic;
  int max_sweeps = 0;
  double tol = 0;
  bool sort = true;

  shoal_svd_options to_c() const {
    return {
        sizeof(shoal_svd_options), hermitian, std::int32_t(precision), std::int32_t(method), max_sweeps, tol, !sort};
  }
};

struct PinvOptions {
  bool hermitian = false;
  Precision precision = Precision::input;
  double rcond = 0;

  shoal_pinv_options to_c() const { return {sizeof(shoal_pinv_options), hermitian, std::int32_t(precision), rcond}; }
};

template <class T>
void svd(Context& context, View<T> a, Out<T> u, RealOut<T> s, Out<T> vh, std::int32_t* info,
         const SvdOptions& options = {}) {
  const shoal_svd_options c = options.to_c();
  check(shoal_svd(context.get(), &a.description, &u.description, &s.description, &vh.description, info, &c));
}

template <class T>
void svdvals(Context& context, View<T> a, RealOut<T> s, std::int32_t* info, const SvdOptions& options = {}) {
  const shoal_svd_options c = options.to_c();
  check(shoal_svd(context.get(), &a.description, nullptr, &s.description, nullptr, info, &c));
}

template <class T>
void pinv(Context& context, View<T> a, Out<T> x, std::int32_t* info, const PinvOptions& options = {}) {
  const shoal_pinv_options c = options.to_c();
  check(shoal_pinv(context.get(), &a.description, nullptr, &x.description, info, &c));
}

template <class T>
void polar(Context& context, View<T> a, Out<T> u, Out<T> p, std::int32_t* info,
           Precision precision = Precision::input) {
  const shoal_polar_options c = {sizeof c, std::int32_t(precision)};
  check(shoal_polar(context.get(), &a.description, &u.description, &p.description, info, &c));
}

template <class T>
void nearest_rotation(Context& context, View<T> a, Out<T> r, std::int32_t* info,
                      Precision precision = Precision::input) {
  const shoal_nearest_rotation_options c = {sizeof c, std::int32_t(precision)};
  check(shoal_nearest_rotation(context.get(), &a.description, &r.description, info, &c));
}

}  // namespace shoal
