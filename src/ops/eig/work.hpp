// The work space of the QR algorithm, and what its steps share. Each step is written once for a crew (common/crew.hpp)
// and an element, so it serves SIMD lanes, the threads of a warp and a block.
#pragma once

#include "core/batch.hpp"
#include "core/checkpoint.hpp"
#include "ops/common/crew.hpp"
#include "ops/eig/methods.hpp"

namespace shoal::impl::eig {

template <class E>
struct Work {
  using R = Real<E>;

  int n;
  Goal goal;
  // The basis Z lies in the n rows above H, so that one loop transforms the columns of both. Without it this is 0.
  int first_row;
  Complex<R>* values;
  E* list;               // the balancing factors, then a reflector, then the diagonal of T
  R *below, *imaginary;  // of a real T: its subdiagonal, and the imaginary parts of its eigenvalues
  E* sines;              // these two serve repair.hpp
  R* residuals;
  Rows<E> h;

  SHOAL_INLINE static Index lists(Goal goal) { return (kIsComplex<E> ? 2 : 5) + (goal == Goal::vectors ? 2 : 0); }
  // The rows have an odd length, so that a column spreads over the cache's sets and shared memory's banks.
  SHOAL_INLINE static Index elements(int n, Goal goal) {
    return Index{n} * (lists(goal) + Index{n | 1} * (goal == Goal::values ? 1 : 2));
  }
  SHOAL_INLINE Work(int order, Goal wanted, E* memory)
      : n(order),
        goal(wanted),
        first_row(goal == Goal::values ? 0 : -n),
        values(reinterpret_cast<Complex<R>*>(memory)),
        list(reinterpret_cast<E*>(values + n)),
        below(reinterpret_cast<R*>(list + n)),
        imaginary(below + n),
        sines(memory + lists(Goal::values) * n),
        residuals(reinterpret_cast<R*>(sines + n)),
        h{memory + lists(goal) * n - Index{first_row} * (n | 1), n | 1} {}

  SHOAL_INLINE Rows<E> z() const { return {h[-n], h.stride}; }
};

// 2^(kPercent / 100 of the type's largest exponent)
template <class E, int kPercent>
inline constexpr Number<E> kPower = [] {
  Number<E> power = 1;
  const int exponent = std::numeric_limits<Number<E>>::max_exponent * (kPercent < 0 ? -kPercent : kPercent) / 100;
  for (int k = 0; k < exponent; ++k) power *= kPercent < 0 ? Number<E>(0.5) : Number<E>(2);
  return power;
}();

// The size of H's largest entry. Products of two entries cannot overflow, and small entries have most of the range.
template <class E>
inline constexpr Number<E> kLevel = kPower<E, 25>;

// Below this size, numbers are multiplied by kBoost before they are squared. After that, whatever has a square that
// underflows is negligible beside the largest.
template <class E>
inline constexpr Number<E> kFaint = kPower<E, -29>;
template <class E>
inline constexpr Number<E> kBoost = kPower<E, 70>;

// A row or a count that differs from matrix to matrix. Lanes hold it as a real number.
template <class E>
using Place = std::conditional_t<kLanes<E> == 1, int, Real<E>>;

template <class E>
SHOAL_INLINE Place<E> place(int k) {
  if constexpr (kLanes<E> == 1) {
    return k;
  } else {
    return Number<E>(k);
  }
}

// Calls f(k, mask) for each k in [first, last] that `at` holds where `wanted` does. Without lanes it calls f exactly
// once, so `at` must always be a valid row.
template <class E>
SHOAL_INLINE void for_places(const Place<E>& at, const Mask<E>& wanted, int first, int last, auto f) {
  if constexpr (kLanes<E> == 1) {
    f(at, wanted);
  } else {
    for (int k = first; k <= last; ++k)
      if (const Mask<E> here = wanted & (at == place<E>(k)); any(here)) f(k, here);
  }
}

template <class E>
SHOAL_INLINE Mask<E> everywhere(bool value = true) {
  return Real<E>(Number<E>(value)) > Real<E>(0);
}

template <class E>
SHOAL_INLINE E zero() {
  return E(Real<E>(0));
}

// Without lanes nothing is touched unless the mask holds, so `to` may then belong to another thread.
template <class E>
SHOAL_INLINE void set_where(const Mask<E>& mask, E& to, const std::type_identity_t<E>& x) {
  if constexpr (kLanes<E> == 1) {
    if (mask) to = x;
  } else {
    to = select(mask, x, to);
  }
}

template <class E>
SHOAL_INLINE Mask<E> is_zero(const E& x) {
  return largest_part(x) == Real<E>(0);
}

// A normal power of two near the size of x.
template <class E, class R = Real<E>>
SHOAL_INLINE R magnitude(const E& x) {
  return power_of_two_below(larger(largest_part(x), R(kSmallestNormal<R>)));
}

// 1 / x is inverse / power, where the inverse is of order 1. The caller keeps x from being zero.
template <class E>
struct Split {
  E inverse;
  Real<E> power, inverse_power;

  SHOAL_INLINE explicit Split(const E& x) : power(magnitude(x)), inverse_power(reciprocal(power)) {
    const E unit = x * inverse_power;
    inverse = conj(unit) * reciprocal(abs_squared(unit));
  }
};

template <class E>
SHOAL_INLINE E quotient(const E& x, const E& y) {
  if constexpr (kIsComplex<E>) {
    const Split<E> split(y);
    return x * split.inverse * split.inverse_power;
  } else {
    return x / y;
  }
}

}  // namespace shoal::impl::eig
