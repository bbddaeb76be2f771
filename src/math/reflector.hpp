// Householder reflectors.
#pragma once

#include "core/scalar.hpp"

namespace shoal::impl {

// H = I - tau u u^H with H^H x = beta e and beta real. u is x, except that `head` replaces its entry along e.
// In LAPACK's terms the vector is u / head, and the factor tau |head|^2.
template <class E>
struct Reflector {
  Real<E> beta;
  E head, tau;
};

// `squares` is |x|^2 and must be a normal number where `reflect` is true. Elsewhere H = I and beta = re(head).
template <class E, class R = Real<E>>
SHOAL_INLINE Reflector<E> make_reflector(const E& head, const R& squares, const Mask<R>& reflect) {
  const R beta = select(reflect, -times_sign(fast_sqrt(squares), real(head)), real(head));
  const E u = head - E(beta);
  if constexpr (kIsComplex<E>) {
    return {beta, u, select(reflect, u * reciprocal(abs_squared(u)) * -reciprocal(beta), E(R(0)))};
  } else {
    return {beta, u, select(reflect, reciprocal(-beta * u), R(0))};
  }
}

}  // namespace shoal::impl
