// LU factorization and what is built on it, for C++; see shoal/lu.h.
#pragma once

#include "shoal/core.hpp"
#include "shoal/lu.h"

namespace shoal {

struct LuOptions {
  bool pivot = true;

  shoal_lu_options to_c() const { return {sizeof(shoal_lu_options), !pivot}; }
};

struct LuSolveOptions {
  bool transpose = false;
  bool adjoint = false;

  shoal_lu_solve_options to_c() const { return {sizeof(shoal_lu_solve_options), transpose, adjoint}; }
};

template <class T>
void lu_factor(Context& context, View<T> a, Out<T> lu, View<std::int32_t> pivots, std::int32_t* info,
               const LuOptions& options = {}) {
  const shoal_lu_options c = options.to_c();
  check(shoal_lu_factor(context.get(), &a.description, &lu.description, &pivots.description, info, &c));
}

template <class T>
void lu(Context& context, View<T> a, Out<T> p, Out<T> l, Out<T> u, std::int32_t* info, const LuOptions& options = {}) {
  const shoal_lu_options c = options.to_c();
  check(shoal_lu(context.get(), &a.description, &p.description, &l.description, &u.description, info, &c));
}

template <class T>
void lu_solve(Context& context, View<T> lu, View<const std::int32_t> pivots, In<T> b, Out<T> x, std::int32_t* info,
              const LuSolveOptions& options = {}) {
  const shoal_lu_solve_options c = options.to_c();
  check(shoal_lu_solve(context.get(), &lu.description, &pivots.description, &b.description, &x.description, info, &c));
}

template <class T>
void solve(Context& context, View<T> a, In<T> b, Out<T> x, std::int32_t* info) {
  check(shoal_solve(context.get(), &a.description, &b.description, &x.description, info, nullptr));
}

template <class T>
void inv(Context& context, View<T> a, Out<T> inverse, std::int32_t* info) {
  check(shoal_inv(context.get(), &a.description, &inverse.description, info, nullptr));
}

template <class T>
void det(Context& context, View<T> a, Out<T> determinant, std::int32_t* info) {
  check(shoal_det(context.get(), &a.description, &determinant.description, info, nullptr));
}

template <class T>
void slogdet(Context& context, View<T> a, Out<T> sign, RealOut<T> logabsdet, std::int32_t* info) {
  check(shoal_slogdet(context.get(), &a.description, &sign.description, &logabsdet.description, info, nullptr));
}

}  // namespace shoal
