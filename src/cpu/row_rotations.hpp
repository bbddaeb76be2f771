// Two ways to apply QL's sweeps to the rows of z. A sweep turns rows (i, i + 1) for i = n - 2 down to `low`:
// (x, y) <- (c x - s y, s x + c y).
#pragma once

#include "core/batch.hpp"
#include "cpu/target.hpp"

namespace shoal::impl {

// For small orders, for a single matrix, and for eigenvalues alone, where z is null.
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
  static constexpr int kStrip = kLanes<E> == 1 ? 1 : 8 * cpu::kRegisterBytes / sizeof(E);  // eight registers
  static constexpr bool kPairsSweeps = cpu::kIsa == Isa::avx512;  // two strips take 32 registers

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

  // kCount entries of the row that a sweep carries up from one rotation to the next.
  template <int kCount>
  struct Strip {
    E at[kCount];

    SHOAL_INLINE static Strip load(const E* row) {
      Strip strip;
#pragma GCC unroll 8
      for (int l = 0; l < kCount; ++l) strip.at[l] = row[l];
      return strip;
    }
    SHOAL_INLINE void store(E* row) const {
#pragma GCC unroll 8
      for (int l = 0; l < kCount; ++l) row[l] = at[l];
    }
    // Takes in entry l of the row above, and returns that of the finished row below.
    SHOAL_INLINE E turn(int l, const R& a, const R& b, const E& x) {
      const E finished = mul_add(b, x, at[l]);
      at[l] = mul_add(a, at[l], x);
      return finished;
    }
  };

  // Applies `count` rotations from `row` upwards.
  template <int kCount>
  SHOAL_INLINE static void sweep(E* row, Index stride, const R* coefficients, int count) {
    auto carried = Strip<kCount>::load(row);
    for (; count > 0; --count, coefficients += 2, row -= stride) {
      const R a = coefficients[0], b = coefficients[1];
#pragma GCC unroll 8
      for (int l = 0; l < kCount; ++l) row[l] = carried.turn(l, a, b, row[l - stride]);
    }
    carried.store(row);
  }

  // Applies `count` + 1 rotations of one sweep, and one row behind them `count` of the next, which halves the stores.
  template <int kCount>
  SHOAL_INLINE static void sweep_twice(E* row, Index stride, const R* first, const R* second, int count) {
    auto ahead = Strip<kCount>::load(row), behind = ahead;
#pragma GCC unroll 8
    for (int l = 0; l < kCount; ++l) behind.at[l] = ahead.turn(l, first[0], first[1], row[l - stride]);
    for (; count > 0; --count, first += 2, second += 2, row -= stride) {
      const R a = first[2], b = first[3], c = second[0], d = second[1];
#pragma GCC unroll 8
      for (int l = 0; l < kCount; ++l) row[l] = behind.turn(l, c, d, ahead.turn(l, a, b, row[l - 2 * stride]));
    }
    behind.store(row), ahead.store(row - stride);
  }

  template <int kCount>
  SHOAL_INLINE void flush_strip(int j, Number<R> limit) const {
    const Rows<E> z = z_;  // a copy, which the stores below cannot alias
    const R* coefficients = factors_ + n_;
    for (int k = 0, done = 0; k < pending_; ++k) {
      const int length = n_ - 1 - lows_[k];
      if (kPairsSweeps && k % 2 == 0 && k + 1 < pending_) {
        done = n_ - 1 - lows_[k + 1];  // no sweep is longer than the one before
        sweep_twice<kCount>(z[n_ - 1] + j, z.stride, coefficients, coefficients + 2 * length, done - 1);
      }
      sweep<kCount>(z[n_ - 1 - done] + j, z.stride, coefficients + 2 * done, length - done);
      coefficients += 2 * length, done = k % 2 == 0 ? larger(done - 1, 0) : 0;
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
