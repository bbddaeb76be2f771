// The 2 x 2 blocks on the diagonal: their eigenvalues, and their standard form, which is triangular or, for a real
// block with complex eigenvalues, [a b; c a] with b c < 0 (Bai and Demmel, Linear Algebra Appl. 186, 1993).
#pragma once

#include "ops/eig/work.hpp"

namespace shoal::impl::eig {

// [a b; c d], as d plus [2p b; c 0] / boost.
template <class E>
struct Block {
  using R = Real<E>;
  E p, b, c;
  R unboost;

  SHOAL_INLINE Block(const E& a, const E& above, const E& below, const E& d) : p(a - d) {
    const Mask<E> faint = larger(largest_part(p), larger(largest_part(above), largest_part(below))) < R(kFaint<E>);
    const R boost = select(faint, R(kBoost<E>), R(1));
    p = p * boost * R(0.5), b = above * boost, c = below * boost;
    unboost = select(faint, R(1 / kBoost<E>), R(1));
  }

  SHOAL_INLINE E discriminant() const { return mul_add(p, p, b * c); }

  // The discriminant's square root on the side of p. For a real block it is that of the modulus.
  SHOAL_INLINE E root(const E& square) const {
    if constexpr (kIsComplex<E>) {
      const R power = magnitude(square), modulus = sqrt(abs_squared(square * reciprocal(power))) * power;
      const R major = sqrt((modulus + abs(square.re)) * R(0.5));
      const R minor = select(major > R(0), square.im / (major + major), R(0));
      const E x = select(square.re < R(0), E(minor, major), E(major, minor));
      return select(dot_add(p, x, R(0)) < R(0), -x, x);
    } else {
      return times_sign(sqrt(abs(square)), p);
    }
  }

  // With z = p + root, the eigenvalues are a + offset and d - offset.
  SHOAL_INLINE E offset(const E& z) const { return select(is_zero(z), zero<E>(), quotient(b * c, z) * unboost); }
};

// The unitary [u -conj(s); s conj(u)].
template <class E>
struct Turn {
  E u, s;

  // The one whose first column lies along (x, y), or the identity.
  SHOAL_INLINE static Turn towards(E x, E y, const Mask<E>& wanted) {
    using R = Real<E>;
    const R boost = select(larger(largest_part(x), largest_part(y)) < R(kFaint<E>), R(kBoost<E>), R(1));
    x = select(wanted, x * boost, E(R(1))), y = select(wanted, y * boost, zero<E>());
    const R length = sqrt(dot_add(x, x, abs_squared(y)));
    return {x / length, y / length};
  }

  SHOAL_INLINE Turn then(const Turn& next) const {
    return {u * next.u - conj(s) * next.s, s * next.u + conj(u) * next.s};
  }
  // (x y) <- (x y) G
  SHOAL_INLINE void apply(E& x, E& y) const {
    const E old = x;
    x = mul_add(s, y, u * old), y = mul_add(-conj(s), old, conj(u) * y);
  }
  // The corners of G^H B G. The diagonal is the caller's to set.
  SHOAL_INLINE void transform(Block<E>& block) const {
    const E b = block.b, c = block.c, cross = (block.p + block.p), uu = u * u, ss = s * s, us = u * s;
    block.b = b * conj(uu) - c * conj(ss) - cross * conj(us), block.c = c * uu - b * ss - cross * us;
  }
};

// Turns a real block with complex eigenvalues so that its diagonal entries are equal.
template <class R>
SHOAL_INLINE Turn<R> equalize(Block<R>& block, const Mask<R>& wanted) {
  // (cos, sin) of the double angle lies along (b + c, -2p).
  const R sum = block.b + block.c;
  const Turn<R> twice = Turn<R>::towards(abs(sum), times_sign(block.p * R(-2), sum), wanted);
  const Turn<R> turn = Turn<R>::towards(R(1) + twice.u, twice.s, wanted);
  turn.transform(block);
  block.p = select(wanted, R(0), block.p);
  return turn;
}

// Brings every 2 x 2 block of H to its standard form, and lists the imaginary parts of a real H's eigenvalues.
template <class E, class R = Real<E>>
SHOAL_INLINE void standardize_blocks(const auto& crew, const Work<E> w) {
  const Rows<E> h = w.h;
  if constexpr (!kIsComplex<E>) crew.for_each(0, w.n, [&](int k) { w.imaginary[k] = R(0); });
  for (int k = 1; k < w.n; ++k) {
    const Mask<E> coupled = !is_zero(h[k][k - 1]);
    if (!crew.in_step(coupled)) continue;
    E a = h[k - 1][k - 1], d = h[k][k];
    Block<E> block(a, h[k - 1][k], h[k][k - 1], d);
    Turn<E> turn = {R(1), R(0)};
    Mask<E> splits = coupled;
    if constexpr (!kIsComplex<E>) {
      const Mask<E> uneven = coupled & (block.discriminant() < R(0)) & (block.p != R(0));
      turn = equalize(block, uneven);
      const R mean = (a + d) * R(0.5);
      a = select(uneven, mean, a), d = select(uneven, mean, d);
    }
    // Where b c underflows, the smaller of the two is negligible.
    const Mask<E> slight = largest_part(block.b * block.c) < R(kSmallestNormal<R>);
    const Mask<E> without_c = slight & (largest_part(block.c) <= largest_part(block.b));
    block.b = select(coupled & slight & !without_c, zero<E>(), block.b);
    const E discriminant = block.discriminant(), root = block.root(discriminant), z = block.p + root;
    // A block that was not made even is real, though a fused product may round its discriminant otherwise this time.
    if constexpr (!kIsComplex<E>) splits = coupled & (without_c | (block.p != R(0)) | (discriminant >= R(0)));
    const Mask<E> turns = splits & !without_c;
    const E offset = select(turns, block.offset(z), zero<E>());
    const Turn<E> second = Turn<E>::towards(z, block.c, turns);
    second.transform(block);
    turn = turn.then(second);

    crew.sync();
    if (crew.rank() == 0) {
      set_where(coupled, h[k - 1][k - 1], a + offset), set_where(coupled, h[k][k], d - offset);
      set_where(coupled, h[k - 1][k], block.b * block.unboost);
      h[k][k - 1] = select(coupled & !splits, block.c * block.unboost, zero<E>());
      if constexpr (!kIsComplex<E>) {
        const Mask<E> pair = h[k][k - 1] != R(0);
        const R frequency = abs(root) * block.unboost;
        set_where(pair, w.imaginary[k - 1], frequency), set_where(pair, w.imaginary[k], -frequency);
      }
    }
    const Turn<E> left = {conj(turn.u), conj(turn.s)};
    crew.for_each(w.first_row, w.goal == Goal::values ? 0 : w.n, [&](int i) {
      if (i < k - 1) turn.apply(h[i][k - 1], h[i][k]);
      if (i > k) left.apply(h[k - 1][i], h[k][i]);
    });
  }
}

}  // namespace shoal::impl::eig
