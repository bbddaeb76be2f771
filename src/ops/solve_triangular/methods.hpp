// The methods of solve_triangular.
#pragma once

#include "ops/solve_triangular/solve_triangular.hpp"

namespace shoal::impl {

struct TriangularSystem {
  Batch a, b, x;
  std::int32_t* info;  // may be null
  bool upper, unit_diagonal;
  bool side_by_side = false;  // it is made of systems that share their matrix

  Part triangle() const { return upper ? Part::upper : Part::lower; }
  TriangularSystem slice(Index first, Index length) const {
    TriangularSystem part = *this;
    part.a = a.slice(first, length), part.b = b.slice(first, length), part.x = x.slice(first, length);
    if (info != nullptr) part.info += first;
    return part;
  }

  // For kernels that know only the lower triangle: the views reversed if `upper`, and where their row k is stored.
  TriangularSystem as_lower() const {
    return upper ? TriangularSystem{a.reversed(), b.reversed(), x.reversed(), info, true, unit_diagonal} : *this;
  }
  SHOAL_INLINE int stored(int k) const { return upper ? a.rows - 1 - k : k; }
};

// A fault of A goes before one of B.
template <class R>
SHOAL_INLINE R triangular_info(const R& info_of_a, const Mask<R>& b_finite) {
  return select(b_finite | (info_of_a != R(0)), info_of_a, R(SHOAL_INFO_NOT_FINITE));
}

// Writes info without solving.
void check_triangular_system(Context& context, const TriangularSystem& system);

// Through the table, for a system that is not empty.
void solve_system(Context& context, const TriangularSystem& system);

bool blas_fits(Context& context, const TriangularSystem& system);
void solve_triangular_blas(Context& context, const TriangularSystem& system);
template <Isa>
void solve_triangular_cpu_lanes(Context& context, const TriangularSystem& system);

void solve_triangular_thread(Context& context, const TriangularSystem& system);
bool chain_fits(Context& context, const TriangularSystem& system);
void solve_triangular_chain(Context& context, const TriangularSystem& system);
bool vectors_fit(Context& context, const TriangularSystem& system);
void solve_triangular_vectors(Context& context, const TriangularSystem& system);
bool wavefront_fits(Context& context, const TriangularSystem& system);
void solve_triangular_wavefront(Context& context, const TriangularSystem& system);
void solve_triangular_team(Context& context, const TriangularSystem& system);

}  // namespace shoal::impl
