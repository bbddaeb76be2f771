// Determinants from the factors. A matrix whose elimination left the range is equilibrated and factored again.
#include "ops/common/for_crews.hpp"
#include "ops/common/for_each.hpp"
#include "ops/lu/crew_elimination.hpp"
#include "ops/lu/steps.hpp"

namespace shoal::impl {
namespace {

// x 2^by
template <class T>
SHOAL_INLINE T shifted(const T& x, Index by) {
  const auto bounded = static_cast<int>(larger<Index>(smaller<Index>(by, 1 << 16), -(1 << 16)));
  return convert<T>(Complex<double>(::ldexp(double{real(x)}, bounded), ::ldexp(double{imag(x)}, bounded)));
}

// mantissa * 2^exponent, with a mantissa whose square is in range.
template <class W>
struct Scaled {
  W mantissa;
  Index exponent = 0;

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
struct Determinants {
  using R = Real<T>;
  using Wide = std::conditional_t<kIsComplex<T>, Complex<double>, double>;
  Batch lu, pivots, value, logarithm;
  std::int32_t* info;

  SHOAL_INLINE static Wide signed_pivot(const T& pivot, bool exchanged) {
    return convert<Wide>(pivot) * double(1 - 2 * int(exchanged));
  }

  struct Product {
    Scaled<Wide> value;
    bool trusted;
  };
  // An overflow always reaches a pivot. Multipliers underflow only if the pivots lie far apart, or one is lost.
  SHOAL_INLINE Product multiply(Index m) const {
    const Matrix<T> factors = lu.matrix<T>(m);
    const Matrix<std::int32_t> exchanges = pivots.matrix<std::int32_t>(m);
    Scaled<Wide> result = {Wide(1)};
    R most = 0, least = kInfinity<R>;
    for (int k = 0; k < lu.rows; ++k) {
      const R size = largest_part(factors(k, k));
      most = larger(most, size), least = size > 0 ? smaller(least, size) : least;
      result = result.times(signed_pivot(factors(k, k), exchanges(k, 0) != k + 1));
    }
    const bool lost = largest_part(result.mantissa) == 0 && most > 1 / (kEps<R> * kEps<R>);
    return {result, is_finite(result.mantissa) && least >= kUnderflow<R> * larger(most, R(1)) && !lost};
  }

  SHOAL_INLINE void write(Index m, const Scaled<Wide>& determinant) const {
    constexpr double kLogOfTwo = 0.693147180559945309417;
    auto [result, exponent] = determinant;
    if (largest_part(result) == 0) result = Wide(0);  // not -0
    if (logarithm) {
      const double modulus = kIsComplex<T> ? sqrt(abs_squared(result)) : abs(real(result));
      *logarithm.pointer<R>(m) = R(::log(modulus) + double(exponent) * kLogOfTwo);
      if (modulus != 0) result = result / modulus;
    } else if (exponent != 0) {
      result = shifted(result, exponent);
    }
    value.matrix<T>(m).set(0, 0, convert<T>(result));
  }

  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int /*col*/) {
      const std::int32_t code = info[m];
      const Product product = code < 0 ? Product{{filled<Wide>(kNaN<double>)}, true} : multiply(m);
      if (!product.trusted || code > 0) info[m] = product.trusted ? 0 : kAgain;
      if (product.trusted) write(m, product.value);
    };
  }
};

template <class T>
struct Equilibrated {
  using Wide = typename Determinants<T>::Wide;
  // Entries are brought to 2^kTop, which leaves room for the growth of kSteps steps.
  static constexpr int kTop = sizeof(Real<T>) == 4 ? 60 : 500, kSteps = 32, kNone = -(1 << 14);
  Batch a;
  Determinants<T> results;

  SHOAL_INLINE static int exponent_of(const T& x) {
    return largest_part(x) == 0 ? kNone : ::ilogb(double{largest_part(x)});
  }

  // Sets the block of `to` from (k, k) on to that of `from`, with row i divided by 2^of_row(i) and each column then
  // brought to the top. Returns the exponent that the determinant has lost, and sets `flushed` if an entry underflows.
  SHOAL_INLINE Index scale(const auto& crew, const Matrix<T>& from, const Matrix<T>& to, int k, auto of_row,
                           bool& flushed) const {
    double lost = 0;
    crew.for_each(k, a.rows, [&](int j) {
      int of_column = kNone;
      for (int i = k; i < a.rows; ++i)
        if (largest_part(from(i, j)) != 0) of_column = larger(of_column, exponent_of(from(i, j)) - of_row(i));
      for (int i = k; i < a.rows; ++i) {
        const T old = from.get(i, j);
        to(i, j) = shifted(old, kTop - of_column - of_row(i));
        flushed |= largest_part(old) != 0 && largest_part(to(i, j)) < kSmallestNormal<T>;
      }
      lost += of_column + of_row(j) - kTop;
    });
    return Index(crew.total(lost));
  }

  SHOAL_INLINE void operator()(const auto& crew, Index m, bool /*due*/) const {
    const Matrix<T> given = a.matrix<T>(m), x = results.lu.template matrix<T>(m);
    const Matrix<std::int32_t> of_rows = results.pivots.template matrix<std::int32_t>(m);
    const Scaled<Wide> before = results.multiply(m).value;
    crew.sync();
    crew.for_each(0, a.rows, [&](int i) {
      int exponent = kNone;
      for (int j = 0; j < a.cols; ++j) exponent = larger(exponent, exponent_of(given(i, j)));
      of_rows(i, 0) = exponent;
    });
    bool flushed = false;
    Scaled<Wide> result = {Wide(1), scale(crew, given, x, 0, [&](int i) { return of_rows(i, 0); }, flushed)};
    for (int k = 0; k < a.rows; ++k) {
      if (k > 0 && k % kSteps == 0) result.exponent += scale(crew, x, x, k, [](int) { return 0; }, flushed);
      const bool exchanged = eliminate_column(crew, x, a.rows, k) != k;
      result = result.times(results.signed_pivot(x(k, k), exchanged));
    }
    // Scaling can itself lose an entry that is far below both its row and its column.
    if (crew.in_crew(flushed) && largest_part(result.mantissa) == 0 && is_finite(before.mantissa)) result = before;
    if (crew.rank() == 0) results.write(m, result), results.info[m] = 0;
  }
};

}  // namespace

void multiply_pivots(Context& context, const Batch& a, const Batch& lu, const Batch& pivots, const Batch& value,
                     const Batch& logarithm, std::int32_t* info) {
  with_type(lu.dtype, [&]<class T>() {
    const Determinants<T> results = {lu, pivots, value, logarithm, info};
    for_each_element(context, value, results);
    for_crews(context, {a.count, info}, Equilibrated<T>{a, results});
  });
}

}  // namespace shoal::impl
