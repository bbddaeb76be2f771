// The steps of reverse-mode differentiation, and their methods.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl {

// gradient = L^-H M L^-1 / 2, where M is the Hermitian matrix with the lower triangle of L^H G.
// (Murray, "Differentiation of the Cholesky decomposition", 2016.)
struct CholeskyGradient {
  Batch a, g, gradient;  // `a` is L
};

template <Isa>
void cholesky_gradient_cpu_lanes(Context& context, const CholeskyGradient& problem);
void cholesky_gradient_team(Context& context, const CholeskyGradient& problem);

// Sets `to` to the lower triangle of -Y X^H, without the diagonal if `strict`, and to zero elsewhere.
void lower_product(Context& context, const Batch& y, const Batch& x, const Batch& to, bool strict);

inline constexpr int kLargestRotation = 3;
void rotation_gradient(Context& context, const Batch& a, const Batch& u, const Batch& g, const Batch& gradient);

// The arguments of shoal_check_ties.
struct TieCheck {
  Batch of_vectors, of_others, values, tied, g, term;
  bool singular;
};
void check_ties(Context& context, const TieCheck& problem);

}  // namespace shoal::impl
