// The merge step of divide and conquer: the eigenpairs of diag(poles) + rho z z^T (Cuppen, "A divide and conquer
// method for the symmetric tridiagonal eigenproblem", Numer. Math. 36, 1981; Gu and Eisenstat, "A divide-and-conquer
// algorithm for the symmetric tridiagonal eigenproblem", SIAM J. Matrix Anal. Appl. 16, 1995).
//
// Instead of deflating, the poles are moved slightly apart and the weights rho z^2 kept above a floor, so that every
// thread takes the same path. Both changes are of the size of rounding errors in the scaled matrix.
#pragma once

#include "gpu/team.hpp"

namespace shoal::impl {

template <class R>
struct alignas(2 * sizeof(R)) Pole {
  R value, weight;

  SHOAL_DEVICE R operator-(const Pole& other) const { return value - other.value; }
  // Pads a list to whole groups of four, and adds nothing to any sum.
  SHOAL_DEVICE static Pole nothing() { return {1 / kEps<R>, 0}; }
  // The least position that counts as distinct from `previous`.
  SHOAL_DEVICE static R after(R previous) { return mul_add(kEps<R> * R(0.75), abs(previous), previous + kEps<R> / 16); }
};

// A root is kept as an offset from the nearer pole, so that its distances to the poles have no cancellation.
// `weight` holds the offset.
template <class R>
using Root = Pole<R>;

template <class P>
SHOAL_DEVICE auto root_minus_pole(const P& root, const P& pole) {
  return (root - pole) + root.weight;
}

template <class R>
inline constexpr R kLeastComponent = kEps<R> / 4;  // of z; also the largest coupling rho that is dropped

// How many of `count` ascending values precede x. Ties go to the left half.
template <class R>
SHOAL_DEVICE int count_before(const R* values, int count, R x, bool x_is_left) {
  int low = 0;
  for (int high = count; low < high;) {
    const int middle = (low + high) / 2;
    const bool before = x_is_left ? values[middle] < x : values[middle] <= x;
    low = before ? middle + 1 : low, high = before ? high : middle;
  }
  return low;
}

// Root j of f(x) = 1 + sum weight / (pole - x), where the weights sum to about `total`. S neighbouring threads share
// the sums; they must all call, and get no result if not `wanted`.
template <int S, class P, class R>
SHOAL_DEVICE P secular_root(const P* poles, int count, int j, R total, bool wanted) {
  constexpr R kAccept = sizeof(R) == 4 ? R(3e-4) : R(1e-8);  // under sqrt(eps): the next step would be about eps
  const bool last = j == count - 1;
  P near = P::nothing(), far = near;
  if (wanted) near = poles[j], far = poles[last ? j - 1 : j + 1];
  // The search runs over x = side * offset in (low, high), starting midway between the poles.
  R side = 1, low = 0, high = last ? total * R(1.001) : (far - near) / 2, x = high;
  bool searching = wanted;
  for (int step = 0; step < 80 && (S == 1 ? searching : gpu::warp_any(searching)); ++step) {
    const R offset = side * x;
    R f = 0, size = 0, slope = 0, lean = 0;
    SHOAL_UNROLL_BY(2)
    for (int group = 4 * (gpu::thread_index() % S); group < (searching ? count : 0); group += 4 * S) {
      const auto four = gpu::Packet<P, 4>::load(poles + group);
      SHOAL_UNROLL
      for (const P& pole : four.at) {
        const R r = reciprocal((pole - near) - offset), term = pole.weight * r;
        f += term, size += abs(term), slope = mul_add(term, r, slope), lean = mul_add(abs(term), r, lean);
      }
    }
    f = gpu::reduce_lanes<S>(f) + 1, size = gpu::reduce_lanes<S>(size) + 1;
    slope = gpu::reduce_lanes<S>(slope), lean = gpu::reduce_lanes<S>(lean);
    if (!searching) continue;
    if (step == 0 && !last && f < 0) {
      const P other = near;
      near = far, far = other, side = -1;
    }
    f *= side;
    searching = abs(f) > kEps<R> * size;
    if (!searching) continue;
    low = f < 0 ? x : low, high = f < 0 ? high : x;
    // The model c - a / x + b / (gap - x) matches the value, and the slope from each side.
    const R gap = side * (far - near), rest = gap - x, over_x = reciprocal(x);
    R a = last || step == 0 ? near.weight : larger(x * (x * (slope - side * lean)) / 2, near.weight);
    R b = step == 0 ? far.weight
                    : rest * rest * larger(last ? slope - a * over_x * over_x : (slope + side * lean) / 2, R(0));
    const R c = f + a * over_x - b * reciprocal(rest), scale = reciprocal(gap);
    a *= scale, b *= scale;
    const R sum = c + a + b, root = fast_sqrt(larger((c - a + b) * (c - a + b) + 4 * a * b, kSmallestNormal<R>));
    R next = gap * (sum > 0 ? 2 * a : sum - root) * reciprocal(sum > 0 ? sum + root : 2 * c);
    const bool close = step > 0 && abs(next - x) <= kAccept * x;
    if (!close && !(next > low && next < high)) next = low > 0 ? fast_sqrt(low) * fast_sqrt(high) : high / 16;
    x = next;
    searching = !close && high - low > kEps<R> * high;
  }
  near.weight = side * x;
  return near;
}

// The component of z at `rank` for which the computed roots are exact (Gu and Eisenstat), up to a common factor.
// Using it keeps the vectors orthogonal.
template <int S, class P, class R>
SHOAL_DEVICE R exact_component(const P* poles, const P* roots, int count, int rank, const P& pole, R sign) {
  R product = 1;
  SHOAL_UNROLL_BY(2)
  for (int group = 4 * (gpu::thread_index() % S); group < count; group += 4 * S) {
    const auto four_poles = gpu::Packet<P, 4>::load(poles + group), four_roots = gpu::Packet<P, 4>::load(roots + group);
    SHOAL_UNROLL
    for (int k = 0; k < 4; ++k) {
      const R ratio = root_minus_pole(four_roots.at[k], pole) * reciprocal(four_poles.at[k] - pole);
      product *= group + k == rank || group + k >= count ? R(1) : ratio;
    }
  }
  product = gpu::reduce_lanes<S>(product, [](R a, R b) { return a * b; });
  return count == 0
             ? R(0)
             : times_sign(fast_sqrt(larger(product * root_minus_pole(roots[rank], pole), kSmallestNormal<R>)), sign);
}

}  // namespace shoal::impl
