// Functions of Hermitian matrices for C++; see shoal/hermitian_functions.h.
#pragma once

#include <optional>

#include "shoal/core.hpp"
#include "shoal/hermitian_functions.h"

namespace shoal {

// A real number for each matrix, such as scalars(data, batch).
struct Numbers {
  template <class R>
  Numbers(View<R> view) : description(view.description) {}

  shoal_batch description;
};

struct FunctionOptions {
  bool upper = false;
  Precision precision = Precision::input;
  std::optional<double> floor = {};
  std::optional<Numbers> floors = {};  // in place of `floor`
  bool relative_floor = false;         // either is a fraction of each matrix's largest eigenvalue
  bool adjoint = false;                // of the derivative

  shoal_hermitian_function_options for_function(std::int32_t function, double power) const {
    return {sizeof(shoal_hermitian_function_options),
            function,
            upper,
            std::int32_t(precision),
            floor.has_value(),
            floor.value_or(0),
            power,
            relative_floor,
            adjoint};
  }
  void apply(Context& context, std::int32_t function, double power, const shoal_batch& a, const shoal_batch& result,
             std::int32_t* info, const shoal_batch* powers = nullptr) const {
    const shoal_hermitian_function_options c = for_function(function, power);
    check(shoal_hermitian_function_each(context.get(), &a, floors ? &floors->description : nullptr, powers, &result,
                                        info, &c));
  }
  void differentiate(Context& context, std::int32_t function, double power, const shoal_batch& a,
                     const shoal_batch& direction, const shoal_batch& result, std::int32_t* info,
                     const shoal_batch* powers = nullptr) const {
    const shoal_hermitian_function_options c = for_function(function, power);
    check(shoal_hermitian_function_each_derivative(context.get(), &a, floors ? &floors->description : nullptr, powers,
                                                   &direction, &result, info, &c));
  }
};

template <class T>
void sqrtmh(Context& context, View<T> a, Out<T> result, std::int32_t* info, const FunctionOptions& options = {}) {
  options.apply(context, SHOAL_FUNCTION_SQRT, 0, a.description, result.description, info);
}

template <class T>
void invsqrtmh(Context& context, View<T> a, Out<T> result, std::int32_t* info, const FunctionOptions& options = {}) {
  options.apply(context, SHOAL_FUNCTION_INVERSE_SQRT, 0, a.description, result.description, info);
}

template <class T>
void logmh(Context& context, View<T> a, Out<T> result, std::int32_t* info, const FunctionOptions& options = {}) {
  options.apply(context, SHOAL_FUNCTION_LOG, 0, a.description, result.description, info);
}

template <class T>
void expmh(Context& context, View<T> a, Out<T> result, std::int32_t* info, const FunctionOptions& options = {}) {
  options.apply(context, SHOAL_FUNCTION_EXP, 0, a.description, result.description, info);
}

template <class T>
void powmh(Context& context, View<T> a, double power, Out<T> result, std::int32_t* info,
           const FunctionOptions& options = {}) {
  options.apply(context, SHOAL_FUNCTION_POWER, power, a.description, result.description, info);
}

template <class T>
void powmh(Context& context, View<T> a, const Numbers& powers, Out<T> result, std::int32_t* info,
           const FunctionOptions& options = {}) {
  options.apply(context, SHOAL_FUNCTION_POWER, 0, a.description, result.description, info, &powers.description);
}

// `function` is one of SHOAL_FUNCTION_*, and only SHOAL_FUNCTION_POWER reads `power`.
template <class T>
void hermitian_function_derivative(Context& context, std::int32_t function, double power, View<T> a, In<T> direction,
                                   Out<T> result, std::int32_t* info, const FunctionOptions& options = {}) {
  options.differentiate(context, function, power, a.description, direction.description, result.description, info);
}

template <class T>
void hermitian_function_derivative(Context& context, std::int32_t function, const Numbers& powers, View<T> a,
                                   In<T> direction, Out<T> result, std::int32_t* info,
                                   const FunctionOptions& options = {}) {
  options.differentiate(context, function, 0, a.description, direction.description, result.description, info,
                        &powers.description);
}

}  // namespace shoal
