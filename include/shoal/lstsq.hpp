// Linear least squares for C++; see shoal/lstsq.h.
#pragma once

#include "shoal/core.hpp"
#include "shoal/lstsq.h"

namespace shoal {

enum class LstsqDriver : std::int32_t { svd = SHOAL_LSTSQ_SVD, qr = SHOAL_LSTSQ_QR };

struct LstsqOptions {
  double rcond = 0;
  LstsqDriver driver = LstsqDriver::svd;

  shoal_lstsq_options to_c() const { return {sizeof(shoal_lstsq_options), rcond, std::int32_t(driver)}; }
};

template <class T>
void lstsq(Context& context, View<T> a, In<T> b, Out<T> x, std::int32_t* info, const LstsqOptions& options = {}) {
  const shoal_lstsq_options c = options.to_c();
  check(
      shoal_lstsq(context.get(), &a.description, &b.description, &x.description, nullptr, nullptr, nullptr, info, &c));
}

template <class T>
void lstsq(Context& context, View<T> a, In<T> b, Out<T> x, RealOut<T> residuals, View<std::int32_t> rank,
           RealOut<T> singular_values, std::int32_t* info, const LstsqOptions& options = {}) {
  const shoal_lstsq_options c = options.to_c();
  check(shoal_lstsq(context.get(), &a.description, &b.description, &x.description, &residuals.description,
                    &rank.description, &singular_values.description, info, &c));
}

template <class T>
using Weights = In<RealOf<T>>;

template <class T>
void lstsq_weighted(Context& context, View<T> a, In<T> b, Weights<T> weights, Out<T> x, std::int32_t* info,
                    const LstsqOptions& options = {}) {
  const shoal_lstsq_options c = options.to_c();
  check(shoal_lstsq_weighted(context.get(), &a.description, &b.description, &weights.description, &x.description,
                             nullptr, nullptr, nullptr, info, &c));
}

template <class T>
void lstsq_weighted(Context& context, View<T> a, In<T> b, Weights<T> weights, Out<T> x, RealOut<T> residuals,
                    View<std::int32_t> rank, RealOut<T> singular_values, std::int32_t* info,
                    const LstsqOptions& options = {}) {
  const shoal_lstsq_options c = options.to_c();
  check(shoal_lstsq_weighted(context.get(), &a.description, &b.description, &weights.description, &x.description,
                             &residuals.description, &rank.description, &singular_values.description, info, &c));
}

}  // namespace shoal
