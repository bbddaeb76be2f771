// Two ways to apply QL's sweeps to the rows of z. A sweep turns rows (i, i + 1) for i = n - 2 down to `low`:
// (x, y) <- (c x - s y, s x + c y).
#pragma once

#include "core/batch.hpp"
#include "cpu/target.hpp"

namespace shoal::impl {

// For small orders, and for eigenvalues alone, where z is null.
template <class E, class Order>
struct DirectRotations {
  using R = Real<E>;
  Order n;
  Rows<E> z;

  SHOAL_INLINE void rotate(int i, const R& c, const R& s) const {
    if (z.data == nullptr) return;
    E* __restrict upper = z[i], * __restrict lower = z[i + 1];
    for (int j = 0; j < n; ++j) {
      const E x = upper[j], y = lower[j];
      upper[j] = mul_add(-s, y, x * c), lower[j] = mul_add(s, x, y * c);
    }
  }
  SHOAL_INLINE void end_sweep(int /*low*/) const {}
  SHOAL_INLINE void finish() const {}
};

// Each row has a pending factor that takes up the cosines, which halves the arithmetic (fast Givens). Several sweeps
// are then applied to one strip of columns while it is in cache, with the row that two rotations share in registers.
template <class E>
class DeferredRotations {
  using R = Real<E>;
  static constexpr int kSweeps = 8;
  static constexpr int kStrip = kLanes<E> == 1 ? 8 : 8 * cpu::kRegisterBytes / sizeof(E);  // eight registers

 public:
  static constexpr int kLists = 2 * kSweeps + 1;  // of n real elements in `work`

  DeferredRotations(int n, Rows<E> z, R* work) : n_(n), z_(z), factors_(work), next_(work + n) {
    for (int i = 0; i < n; ++i) factors_[i] = 1;
  }

  SHOAL_INLINE void rotate(int i, const R& c, const R& s) {
    const R cosine = times_sign(larger(abs(c), R(kEps<R> / 8)), c), x = factors_[i], y = factors_[i + 1];
    factors_[i] = cosine * x, factors_[i + 1] = cosine * y;
    *next_++ = -s * y / factors_[i], *next_++ = s * x / factors_[i + 1];
    least_ = smaller(least_, abs(factors_[i + 1]));
  }

  // What a lane's rows are multiplied by, and when, depends on that lane alone.
  SHOAL_INLINE void end_sweep(int low) {
    lows_[pending_++] = low;
    if (++sweeps_ % kSweeps == 0) return finish();
    if (any(smaller(least_, abs(factors_[low])) < R(kLeastFactor))) flush(kLeastFactor);
  }
  void finish() { flush(kInfinity<R>); }

 private:
  // A sweep shrinks a factor by at most (eps / 8)^2, which must leave it a normal number.
  static constexpr Number<R> kLeastFactor = kSmallestNormal<R> * 4096 / kEps<R> / kEps<R>;

  // Applies the pending sweeps, and those factors that are below `limit`.
  void flush(Number<R> limit) {
    int j = 0, top = n_;
    for (int k = 0; k < pending_; ++k) top = smaller(top, lows_[k]);
    unsettled_ = smaller(unsettled_, top);
    for (; j + kStrip <= n_; j += kStrip) flush_strip<kStrip>(j, limit);
    for (; j < n_; ++j) flush_strip<1>(j, limit);
    for (int i = unsettled_; i < n_; ++i) factors_[i] = select(abs(factors_[i]) < R(limit), R(1), factors_[i]);
    next_ = factors_ + n_, pending_ = 0, least_ = 1;
    if (limit > 1) unsettled_ = n_;
  }

  template <int kCount>
  SHOAL_INLINE void flush_strip(int j, Number<R> limit) const {
    const Rows<E> z = z_;  // a copy, which the stores below cannot alias
    const R* coefficients = factors_ + n_;
    for (int k = 0; k < pending_; ++k) {
      E* row = z[n_ - 1] + j;
      E carried[kCount];
#pragma GCC unroll 8
      for (int l = 0; l < kCount; ++l) carried[l] = row[l];
      for (int left = n_ - 1 - lows_[k]; left > 0; --left, coefficients += 2, row -= z.stride) {
        const R a = coefficients[0], b = coefficients[1];
#pragma GCC unroll 8
        for (int l = 0; l < kCount; ++l) {
          const E x = row[l - z.stride];
          row[l] = mul_add(b, x, carried[l]), carried[l] = mul_add(a, carried[l], x);
        }
      }
#pragma GCC unroll 8
      for (int l = 0; l < kCount; ++l) row[l] = carried[l];
    }
    for (int i = unsettled_; i < n_; ++i) {
      const R factor = select(abs(factors_[i]) < R(limit), factors_[i], R(1));
#pragma GCC unroll 8
      for (int l = 0; l < kCount; ++l) z[i][j + l] = z[i][j + l] * factor;
    }
  }

  int n_;
  const Rows<E> z_;
  R *factors_, *next_;
  R least_ = 1;
  int lows_[kSweeps] = {}, pending_ = 0, sweeps_ = 0;
  int unsettled_ = n_;  // the rows before this have a factor of 1
};

}  // namespace shoal::impl
