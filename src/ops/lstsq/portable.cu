#include "ops/common/for_each.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/steps.hpp"

namespace shoal::impl {
namespace {

template <class R>
SHOAL_INLINE bool counts(const Matrix<R>& s, int i, double rcond) {
  return s(i, 0) > s(0, 0) * R(rcond);
}

template <class T>
struct FlagDeficient {
  Batch factors;
  double rcond;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int /*col*/) {
      const Matrix<T> r = factors.matrix<T>(m);
      const auto size = [&](int k) { return abs(real(r(k, k))); };
      if (info[m] == 0) info[m] = std::int32_t(rank_info<Real<T>>(factors.cols, factors.cols, rcond, size));
    };
  }
};

template <class T>
struct Divide {
  Batch y, s;
  double rcond;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, x = y.matrix<T>(m), values = s.matrix<Real<T>>(m)](int row, int col) {
      x(row, col) = counts(values, row, rcond) ? x(row, col) / values(row, 0) : T(0);
    };
  }
};

template <class T>
struct SumResiduals {
  Batch tail, y, s, residuals;
  double rcond;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int j, int /*col*/) {
      double sum = 0;
      const auto add = [&](T x) { sum += abs_squared(convert<Complex<double>>(x)); };
      const Matrix<T> below = tail.matrix<T>(m);
      for (int i = 0; i < tail.rows; ++i) add(below(i, j));
      for (int i = s ? s.rows - 1 : -1; i >= 0 && !counts(s.matrix<Real<T>>(m), i, rcond); --i)
        add(y.matrix<T>(m)(i, j));
      residuals.matrix<Real<T>>(m)(j, 0) = Real<T>(sum);
    };
  }
};

struct InheritInfo {
  Batch of_a;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int /*col*/) {
      if (info[m] == 0) info[m] = *of_a.pointer<std::int32_t>(m);
    };
  }
};

template <class R>
struct CountRank {
  Batch s, rank;
  int full;
  double rcond;
  const std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int /*col*/) {
      int count = info[m] == 0 ? full : 0;
      while (s && count > 0 && !counts(s.matrix<R>(m), count - 1, rcond)) --count;
      *rank.pointer<std::int32_t>(m) = count;
    };
  }
};

}  // namespace

void flag_deficient(Context& context, const Batch& factors, double rcond, std::int32_t* info) {
  with_type(factors.dtype, [&]<class T>() {
    for_each_element(context, factors.block(0, 0, 1, 1), FlagDeficient<T>{factors, rcond, info});
  });
}

void divide_by_singular_values(Context& context, const Batch& y, const Batch& s, double rcond) {
  with_type(y.dtype, [&]<class T>() { for_each_element(context, y, Divide<T>{y, s, rcond}); });
}

void sum_residuals(Context& context, const Batch& tail, const Batch& y, const Batch& s, const LeastSquares& p) {
  if (!p.residuals) return;
  with_type(p.a.dtype, [&]<class T>() {
    for_each_element(context, p.residuals, SumResiduals<T>{tail, y, s, p.residuals, p.rcond});
  });
}

void inherit_info(Context& context, const Batch& of_a, std::int32_t* info) {
  for_each_element(context, of_a, InheritInfo{of_a, info});
}

void count_rank(Context& context, const Batch& s, const LeastSquares& p) {
  if (!p.rank) return;
  with_type(p.a.dtype, [&]<class T>() {
    for_each_element(context, p.rank, CountRank<Real<T>>{s, p.rank, smaller(p.a.rows, p.a.cols), p.rcond, p.info});
  });
}

}  // namespace shoal::impl
