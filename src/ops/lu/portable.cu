#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/pivots.hpp"
#include "ops/lu/steps.hpp"

namespace shoal::impl {
namespace {

struct TracePivots {
  Batch pivots, order;
  // Each row walks back through the exchanges, so that none waits for another.
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, from = pivots.matrix<std::int32_t>(m), to = order.matrix<std::int32_t>(m)](int i, int /*col*/) {
      int row = i;
      bool valid = true;
      for (int k = pivots.rows; k > 0; --k) {
        const std::int32_t other = from(k - 1, 0);
        valid &= IndexRange{1, order.rows}.contains(other);
        if (valid) row = row == k - 1 ? other - 1 : (row == other - 1 ? k - 1 : row);
      }
      to(i, 0) = valid ? row : -1;
    };
  }
};

template <class T>
struct PermuteRows {
  Batch from, to, order;
  bool back;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, x = from ? from.matrix<T>(m) : Matrix<T>{}, y = to.matrix<T>(m),
            rows = order.matrix<std::int32_t>(m)](int row, int col) {
      const int other = rows(row, 0), source = back ? row : other;
      if (other < 0) return y.set(row, col, filled<T>(kNaN<T>));
      y.set(back ? other : row, col, from ? x.get(source, col) : T(Real<T>(source == col)));
    };
  }
};

struct FlagBadPivots {
  Batch order;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int /*col*/) {
      if (*order.pointer<std::int32_t>(m) < 0) info[m] = SHOAL_INFO_BAD_INDEX;
    };
  }
};

struct AcceptSingular {
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [code = info + m](int /*row*/, int /*col*/) { *code = smaller(*code, 0); };
  }
};

template <class T>
struct SpoilFactors {
  Elimination p;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m, failed = p.fails(p.info[m])](int row, int /*col*/) {
      if (failed && row < p.steps()) p.pivots.matrix<std::int32_t>(m)(row, 0) = row + 1;
      for (int col = 0; failed && col < p.lu.cols; ++col) p.lu.matrix<T>(m)(row, col) = filled<T>(kNaN<T>);
    };
  }
};

// mantissa * 2^exponent, with a mantissa whose square is in range.
template <class W>
struct Scaled {
  W mantissa;
  Index exponent = 0;

  SHOAL_INLINE static W shifted(const W& x, Index by) {
    const auto bounded = static_cast<int>(larger<Index>(smaller<Index>(by, 1 << 16), -(1 << 16)));
    return convert<W>(Complex<double>(::ldexp(real(x), bounded), ::ldexp(imag(x), bounded)));
  }
  SHOAL_INLINE Scaled normalized() const {
    const double size = largest_part(mantissa);
    if (size > 0x1p-250 && size < 0x1p250) return *this;
    int shift = 0;
    ::frexp(size, &shift);
    return {shifted(mantissa, -shift), exponent + shift};
  }
  SHOAL_INLINE Scaled times(const W& x) const {
    const Scaled factor = Scaled{x}.normalized();
    return Scaled{mantissa * factor.mantissa, exponent + factor.exponent}.normalized();
  }
};

template <class T>
struct MultiplyPivots {
  using Wide = std::conditional_t<kIsComplex<T>, Complex<double>, double>;
  Batch lu, pivots, value, logarithm;
  const std::int32_t* info;

  SHOAL_INLINE Scaled<Wide> product(Index m) const {
    if (info[m] != 0) return {filled<Wide>(info[m] > 0 ? 0 : double(kNaN<double>))};
    const Matrix<T> factors = lu.matrix<T>(m);
    const Matrix<std::int32_t> exchanges = pivots.matrix<std::int32_t>(m);
    Scaled<Wide> result = {Wide(1)};
    for (int k = 0; k < lu.rows; ++k)
      result = result.times(convert<Wide>(factors(k, k)) * double(1 - 2 * int(exchanges(k, 0) != k + 1)));
    return result;
  }

  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int /*col*/) {
      constexpr double kLogOfTwo = 0.693147180559945309417;
      auto [result, exponent] = product(m);
      if (logarithm) {
        const double modulus = kIsComplex<T> ? sqrt(abs_squared(result)) : abs(real(result));
        *logarithm.pointer<Real<T>>(m) = Real<T>(::log(modulus) + double(exponent) * kLogOfTwo);
        if (modulus != 0) result = result / modulus;
      } else if (exponent != 0) {
        result = Scaled<Wide>::shifted(result, exponent);
      }
      value.matrix<T>(m).set(0, 0, convert<T>(result));
    };
  }
};

}  // namespace

void trace_pivots(Context& context, const Batch& pivots, const Batch& order) {
  for_each_element(context, order, TracePivots{pivots, order});
}

void permute_rows(Context& context, const Batch& from, const Batch& to, const Batch& order, bool back) {
  with_type(to.dtype, [&]<class T>() { for_each_element(context, to, PermuteRows<T>{from, to, order, back}); });
}

void flag_bad_pivots(Context& context, const Batch& order, std::int32_t* info) {
  for_each_element(context, order.block(0, 0, 1, 1), FlagBadPivots{order, info});
}

void accept_singular(Context& context, std::int32_t* info, Index count) {
  for_each_element(context, dense_batch(info, SHOAL_INT32, count, 1, 1), AcceptSingular{info});
}

void spoil_factors(Context& context, const Elimination& p) {
  with_type(p.lu.dtype,
            [&]<class T>() { for_each_element(context, p.lu.block(0, 0, p.lu.rows, 1), SpoilFactors<T>{p}); });
}

void split_factors(Context& context, const Batch& lu, const Batch& l, const Batch& u) {
  copy(context, lu, l, Part::lower, true);
  fill(context, l.diagonal(), 1, 1);
  copy(context, lu, u, Part::upper, true);
}

void multiply_pivots(Context& context, const Batch& lu, const Batch& pivots, const Batch& value, const Batch& logarithm,
                     const std::int32_t* info) {
  with_type(lu.dtype, [&]<class T>() {
    for_each_element(context, value, MultiplyPivots<T>{lu, pivots, value, logarithm, info});
  });
}

}  // namespace shoal::impl
