// The shifts of the QR iteration, and what becomes of them when a block is slow to split.
#pragma once

#include "ops/eig/blocks.hpp"

namespace shoal::impl::eig {

// The 2 x 2 block at one end of the active block, and the subdiagonal entry that joins it to the rest.
template <class E>
struct Corner {
  E outer, inner;  // on the diagonal
  E above, below, next;

  SHOAL_INLINE Real<E> coupling() const { return largest_part(below) + largest_part(next); }
};

template <class E>
struct Bulge {
  E x, y, z;
};

// The two shifts are centre +- i frequency.
template <class E>
class Shifts {
  using R = Real<E>;

 public:
  // `sweep` counts from 1 since the block last split.
  SHOAL_INLINE void choose(const Corner<E>& top, const Corner<E>& bottom, const Place<E>& sweep) {
    // The conjugate eigenvalues of the last 2 x 2 block, or else its nearer one twice, which takes fewer sweeps than
    // both and falls into fewer cycles.
    const Block<E> block(bottom.inner, bottom.above, bottom.below, bottom.outer);
    const E discriminant = block.discriminant(), root = block.root(discriminant);
    E centre = bottom.outer - block.offset(block.p + root);
    R frequency = 0;
    if constexpr (!kIsComplex<E>) {
      const Mask<E> pair = discriminant < R(0);
      centre = select(pair, (bottom.inner + bottom.outer) * R(0.5), centre);
      frequency = select(pair, abs(root) * block.unboost, R(0));
    }
    if (any(sweep >= place<E>(kPeriod))) {
      const auto at = [&](int k) { return sweep == place<E>(k); };
      // Shifts stall midway between eigenvalues that lie about as far apart as the entry that has to vanish is large.
      const R step = select(at(kPeriod) | at(3 * kPeriod), largest_part(bottom.next), R(0));
      centre += convert<E>(Complex<R>(step * R(0.6), step * R(0.35)));

      // The exceptional shifts of Martin, Peters and Wilkinson (Numer. Math. 14, 1970), from either end in turn.
      const Mask<E> from_top = at(2 * kPeriod) | at(16 * kPeriod) | at(64 * kPeriod);
      const Mask<E> afresh = from_top | at(4 * kPeriod) | at(32 * kPeriod);
      const R size = select(from_top, top.coupling(), bottom.coupling());
      centre = select(afresh, select(from_top, top.outer, bottom.outer) + E(size * R(0.75)), centre);
      frequency = select(afresh, size * R(0.66143783), frequency);

      // On nearly skew blocks that are far from normal, the shifts wander without end (Day, Sandia report 96-0913J).
      // Held for some sweeps, they draw the nearest eigenvalues to the bottom as inverse iteration does.
      const Mask<E> held = (sweep > place<E>(5 * kPeriod)) & (sweep < due_);
      centre = select(held, centre_, centre), frequency = select(held, frequency_, frequency);
      due_ = select(held, due_, sweep + place<E>(kHold));
    }
    centre_ = centre, frequency_ = frequency;
  }

  // The direction of the first column of (H - centre)^2 + frequency^2.
  SHOAL_INLINE Bulge<E> start_bulge(const Corner<E>& top) const {
    const E gap = top.outer - centre_;
    const R scale = reciprocal(larger(largest_part(gap) + frequency_ + largest_part(top.below), R(kSmallestNormal<R>)));
    const E below = top.below * scale;
    return {mul_add(below, top.above, mul_add(gap, gap * scale, E(frequency_ * (frequency_ * scale)))),
            below * (gap + (top.inner - centre_)), below * top.next};
  }

 private:
  static constexpr int kPeriod = 8, kHold = 4;

  E centre_ = zero<E>();
  R frequency_ = 0;
  Place<E> due_ = place<E>(0);
};

}  // namespace shoal::impl::eig
