// Hermitian reflectors, and the reduction to Hessenberg form (Golub and Van Loan, Matrix Computations, 7.4.2).
#pragma once

#include "ops/eig/work.hpp"

namespace shoal::impl::eig {

// I - tau v v^H, with v = (1, tail * factor), takes (head, tail) to (beta, 0).
template <class E>
struct Mirror {
  E beta, factor;
};

// The squares must not have underflowed where `reflect` holds. Elsewhere the factor is zero.
template <class E, class R = Real<E>>
SHOAL_INLINE Mirror<E> make_mirror(const E& head, const R& tail_squares, const Mask<E>& reflect) {
  const R squares = select(reflect, dot_add(head, head, tail_squares), R(1)), norm = squares * inverse_root(squares);
  E phase;
  if constexpr (kIsComplex<E>) {
    const R size = abs_squared(head);
    phase = select(size >= R(kSmallestNormal<R>), head * inverse_root(size), E(R(1)));
  } else {
    phase = times_sign(R(1), head);
  }
  return {-phase * norm, conj(phase) * select(reflect, reciprocal(dot_add(phase, head, norm)), R(0))};
}

// Taken from the rounded v, so that the reflector is as unitary as it can be.
template <class R>
SHOAL_INLINE R mirror_tau(const R& squares_of_v, const Mask<R>& reflect) {
  return select(reflect, reciprocal(squares_of_v) * R(2), R(0));
}

// Either Z is multiplied by the reflectors, or their vectors stay below the subdiagonal, zero for the identity.
enum class Reflectors { applied, kept };

template <Reflectors kReflectors = Reflectors::applied, class E, class R = Real<E>>
SHOAL_INLINE void reduce_to_hessenberg(const auto& crew, const Work<E> w) {
  const int n = w.n;
  const Rows<E> h = w.h;
  constexpr bool kKept = kReflectors == Reflectors::kept;
  E* v = w.list;
  for (int k = 1; k + 1 < n; ++k) {
    checkpoint(Index{n} * n);
    const E head = h[k][k - 1];
    R largest = 0;
    crew.for_each(k + 1, n, [&](int i) { largest = larger(largest, largest_part(h[i][k - 1])); });
    largest = crew.largest(largest);
    if (!crew.in_step(largest > R(0))) continue;
    // A tail whose part in v could underflow is dropped.
    const Mask<E> reflect = largest > largest_part(head) * R(kUnderflow<R>);
    const Mask<E> faint = larger(largest, largest_part(head)) < R(kFaint<E>);

    const R boost = select(faint, R(kBoost<E>), R(1));
    const R tail_squares = crew_sum(crew, k + 1, n, [&](int i) { return abs_squared(h[i][k - 1] * boost); });
    const Mirror<E> mirror = make_mirror(head * boost, tail_squares, reflect);
    const R tau = mirror_tau(mul_add(tail_squares, abs_squared(mirror.factor), R(1)), reflect);
    crew.sync();
    crew.for_each(k + 1, n, [&](int i) {
      v[i] = h[i][k - 1] * boost * mirror.factor;
      h[i][k - 1] = kKept ? v[i] : zero<E>();
    });
    if (crew.rank() == 0) set_where(reflect, h[k][k - 1], mirror.beta * select(faint, R(1 / kBoost<E>), R(1)));

    crew.for_each(k, n, [&](int j) {
      E sum = h[k][j];
      for (int i = k + 1; i < n; ++i) sum = mul_add(conj(v[i]), h[i][j], sum);
      sum = sum * -tau;
      h[k][j] += sum;
      for (int i = k + 1; i < n; ++i) h[i][j] = mul_add(v[i], sum, h[i][j]);
    });
    crew.for_each(kKept ? 0 : w.first_row, n, [&](int i) {
      E* row = h[i];
      E sum = row[k];
      for (int j = k + 1; j < n; ++j) sum = mul_add(v[j], row[j], sum);
      sum = sum * -tau;
      row[k] += sum;
      for (int j = k + 1; j < n; ++j) row[j] = mul_add(conj(v[j]), sum, row[j]);
    });
  }
}

}  // namespace shoal::impl::eig
