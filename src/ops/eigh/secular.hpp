// The leaves and the vectors of divide and conquer on a tridiagonal matrix.
#pragma once

#include "math/rotation.hpp"
#include "ops/common/secular.hpp"

namespace shoal::impl {

template <class R>
SHOAL_DEVICE R floored(R z) {
  return times_sign(larger(abs(z), kLeastComponent<R>), z);
}

// The entry between rows k and k + 1 of a tridiagonal matrix of order n, or 0.
template <class R>
SHOAL_DEVICE R coupling_at(const R* e, int n, int k) {
  return k >= 0 && k < n - 1 ? e[k] : R(0);
}

template <class R>
struct PairMember {
  R value, first, second;  // an eigenvalue and its vector
};

// Eigenpair i % 2 of the 2 x 2 leaf that holds row i. T = diag(T1, T2) + |e| w w^T takes |e| off the diagonal on both
// sides of each cut.
template <class R>
SHOAL_DEVICE PairMember<R> solve_pair(const R* d, const R* e, int n, int i) {
  const int first = i & -2;
  const R coupling = coupling_at(e, n, first), top = (first < n ? d[first] : R(0)) - abs(coupling_at(e, n, first - 1));
  const R bottom = first + 1 < n ? d[first + 1] - abs(coupling_at(e, n, first + 1)) : top;
  const JacobiRotation<R> turn = jacobi_rotation(top, bottom, coupling, abs(coupling) > kLeastComponent<R>);
  if ((i == first) == (top <= bottom)) return {top - turn.shift, turn.c, -turn.s};
  return {bottom + turn.shift, turn.s, turn.c};
}

// The component along a child's eigenvector, whose `weight` is its exact component, of the eigenvector for `root`.
// It is not normalized, but scaled by the root's offset so that its square cannot overflow.
template <class P>
SHOAL_DEVICE auto merged_component(const P& child, const P& root, bool dropped) {
  const auto distance = child - root;
  return dropped ? decltype(distance)(distance == 0)
                 : child.weight * (root.weight * reciprocal(distance - root.weight));
}

// The eigenvalue of root j. It counts from the `sorted` poles as they were before they were moved apart, so that equal
// eigenvalues stay together.
template <class R>
SHOAL_DEVICE R value_of_root(const Root<R>& root, const R* sorted, int count, int j) {
  const R below = sorted[j], above = j + 1 < count ? sorted[j + 1] : kInfinity<R>;
  return smaller(larger((root.weight < 0 ? above : below) + root.weight, below), above);
}

}  // namespace shoal::impl
