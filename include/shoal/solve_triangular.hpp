// Triangular systems for C++; see shoal/solve_triangular.h.
#pragma once

#include "shoal/core.hpp"
#include "shoal/solve_triangular.h"

namespace shoal {

struct SolveTriangularOptions {
  bool upper = false;
  bool right = false;
  bool transpose = false;
  bool adjoint = false;
  bool unit_diagonal = false;

  shoal_solve_triangular_options to_c() const {
    return {sizeof(shoal_solve_triangular_options), upper, right, transpose, adjoint, unit_diagonal};
  }
};

template <class T>
void solve_triangular(Context& context, View<T> a, In<T> b, Out<T> x, std::int32_t* info,
                      const SolveTriangularOptions& options = {}) {
  const shoal_solve_triangular_options c = options.to_c();
  check(shoal_solve_triangular(context.get(), &a.description, &b.description, &x.description, info, &c));
}

}  // namespace shoal
