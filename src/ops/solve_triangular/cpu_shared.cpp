// Systems that share their matrix, with a right-hand side in each SIMD lane and the triangles as plain numbers.
#include <algorithm>

#include "core/checkpoint.hpp"
#include "cpu/lanes.hpp"
#include "math/divisor.hpp"
#include "math/scaling.hpp"
#include "ops/common/block_divisor.hpp"
#include "ops/common/crew.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/solve_triangular/shared.hpp"
#include "ops/solve_triangular/tuning.hpp"

namespace shoal::impl {
namespace {

template <class E, class T>
SHOAL_INLINE E in_every_lane(const T& x) {
  if constexpr (kIsComplex<T>) {
    return {Real<E>(x.re), Real<E>(x.im)};
  } else {
    return E(x);
  }
}

// Forward substitution, two rows at a time. An entry of y lies `step` after the one before.
template <class E, class T>
void substitute(const Matrix<T> a, int n, const Divisor<T>* divisors, E* y, int step) {
  const auto finish = [&](int i, const E& sum) __attribute__((always_inline)) {
    return y[i * step] = sum * in_every_lane<E>(divisors[i].inverse) * Real<E>(divisors[i].boost);
  };
  if (n % 2 == 1) finish(0, y[0]);
  for (int i = n % 2; i < n; i += 2) {
    checkpoint(n);
    E upper = y[i * step], lower = y[(i + 1) * step];
    for (int k = 0; k < i; ++k) {
      const E known = y[k * step];
      upper = mul_add(-in_every_lane<E>(a.get(i, k)), known, upper);
      lower = mul_add(-in_every_lane<E>(a.get(i + 1, k)), known, lower);
    }
    finish(i + 1, mul_add(-in_every_lane<E>(a.get(i + 1, i)), finish(i, upper), lower));
  }
}

template <class T>
class SharedLanes {
  using E = cpu::Lanes<T, kIsComplex<T> ? 2 : 4>;
  using R = Real<E>;

 public:
  static constexpr int kCount = kLanes<E>;
  static Index work_bytes(int n) { return 2 * Index{n} * Index{sizeof(E) + sizeof(Divisor<T>)}; }

  // For the systems of that run.
  SharedLanes(const SharedSolve& s, Index run, std::byte* work)
      : s_(s), run_(run), n_(s.x.rows), y_(reinterpret_cast<E*>(work)), outer_(y_ + n_) {
    if (s.order && *s.order.pointer<std::int32_t>(run) >= 0) order_ = s.order.pointer<std::int32_t>(run);
    if (s.scale.marks && *s.scale.marks.pointer<std::int32_t>(run) == kAgain) factor_ = Real<T>(s.scale.factor);
    for (const Triangles* given : {&s.first, &s.second}) {
      if (!given->a) continue;
      auto* divisors = reinterpret_cast<Divisor<T>*>(outer_ + n_) + Index{count_} * n_;
      const Matrix<T> a = given->as_lower().a.matrix<T>(run);
      for (int i = 0; i < n_; ++i) divisors[i] = Divisor<T>::of(given->unit_diagonal ? T(1) : a.get(i, i));
      steps_[count_++] = {a, divisors, given->part == Part::upper};
    }
  }

  void solve(cpu::Group group) const {
    const bool before = order_ != nullptr && s_.order_first, after = order_ != nullptr && s_.order_last;
    Extent<R> extent;
    for (int col = 0; col < s_.b.cols; ++col) {
      cpu::load(Rows<E>{before ? outer_ : y_, 1}, s_.b.block(0, col, n_, 1), group);
      for (int i = 0; i < n_ && before; ++i) y_[i] = outer_[order_[i]];
      for (int i = 0; i < n_; ++i) extent.add(y_[i]);
      for (int i = 0; i < n_ && factor_ != 1; ++i) y_[i] = y_[i] * R(factor_);
      for (int k = 0; k < count_; ++k) {
        const Step& step = steps_[k];
        if (k == 1 && s_.between)
          divide_by_blocks(reinterpret_cast<const BlockDivisor<T>*>(s_.between.pointer<T>(run_)), n_, y_);
        substitute(step.a, n_, step.divisors, step.upper ? y_ + n_ - 1 : y_, step.upper ? -1 : 1);
      }
      for (int i = 0; i < n_ && after; ++i) outer_[order_[i]] = y_[i];
      cpu::store(s_.x.block(0, col, n_, 1), Rows<E>{after ? outer_ : y_, 1}, group);
    }
    if (s_.info == nullptr) return;
    const R info = shared_info(s_, R(Number<E>(*s_.codes.pointer<std::int32_t>(run_))), extent.probe == R(0));
    if (!any(info != R(0))) return void(std::fill_n(s_.info + group.first, group.count, 0));
    cpu::store_info(s_.info, info, group);
    for (Index m = group.first; m < group.first + group.count; ++m)
      if (s_.info[m] != 0) fill_with_nan(s_.x.matrix<T>(m), n_, s_.x.cols, Part::all);
  }

 private:
  struct Step {
    Matrix<T> a;  // lower triangular
    const Divisor<T>* divisors;
    bool upper;
  };

  const SharedSolve& s_;
  Index run_;
  int n_, count_ = 0;
  E *y_, *outer_;  // the latter in the order of B or X
  Step steps_[2] = {};
  const std::int32_t* order_ = nullptr;
  Real<T> factor_ = 1;
};

}  // namespace

template <Isa>
void solve_shared_in_lanes(Context& context, const SharedSolve& s) {
  with_type(s.x.dtype, [&]<class T>() {
    constexpr int kCount = SharedLanes<T>::kCount, kTogether = kCount * kSharedTriangleGroups;
    const int n = s.x.rows;
    const Index runs = s.first.a.count, run = s.x.count / runs, pieces = ceil_div(run, kTogether);
    const auto solve = [&](Index item, std::byte* work) {
      const Index which = item / pieces, begin = which * run + item % pieces * kTogether;
      const SharedLanes<T> lanes(s, which, work);
      for (Index first = begin, end = smaller(begin + kTogether, (which + 1) * run); first < end; first += kCount)
        lanes.solve({first, static_cast<int>(smaller<Index>(end - first, kCount))});
    };
    cpu::parallel_for(context, runs * pieces, SharedLanes<T>::work_bytes(n), (n + 16.0) * n * s.b.cols * kTogether / 16,
                      solve);
  });
}

template void solve_shared_in_lanes<cpu::kIsa>(Context&, const SharedSolve&);

}  // namespace shoal::impl
