// The arithmetic that kernels are written in. An element is a float, a double, a SIMD pack of either (cpu/pack.hpp)
// or a Complex of any of those. conj and real are harmless on reals, so the complex formula is the only formula.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#if defined(__CUDACC__) || defined(__HIPCC__)
#define SHOAL_INLINE __host__ __device__ inline __attribute__((always_inline))
#else
#define SHOAL_INLINE inline __attribute__((always_inline))
#endif

// GPU registers have no run-time indices, so loops over them must unroll. On a CPU the compiler decides.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define SHOAL_PRAGMA(text) _Pragma(#text)
#define SHOAL_UNROLL SHOAL_PRAGMA(unroll)
#define SHOAL_UNROLL_BY(count) SHOAL_PRAGMA(unroll count)
#else
#define SHOAL_UNROLL
#define SHOAL_UNROLL_BY(count)
#endif

namespace shoal::impl {

using Index = std::int64_t;

// A size known at compile time, for functions that take `auto n`.
template <int N>
struct Fixed {
  static constexpr int value = N;
  SHOAL_INLINE constexpr operator int() const { return N; }
};

template <std::integral I>
SHOAL_INLINE constexpr I ceil_div(I a, std::type_identity_t<I> b) {
  return (a + b - 1) / b;
}
template <std::integral I>
SHOAL_INLINE constexpr I round_up(I a, std::type_identity_t<I> b) {
  return ceil_div(a, b) * b;
}

template <class R>
struct Complex {
  R re, im;

  Complex() = default;
  SHOAL_INLINE Complex(const R& x, const R& y) : re(x), im(y) {}
  template <std::convertible_to<R> X>
  SHOAL_INLINE Complex(const X& x) : re(x), im(0) {}

  using Z = const Complex&;
  SHOAL_INLINE friend Complex operator-(Z a) { return {-a.re, -a.im}; }
  SHOAL_INLINE friend Complex operator+(Z a, Z b) { return {a.re + b.re, a.im + b.im}; }
  SHOAL_INLINE friend Complex operator-(Z a, Z b) { return {a.re - b.re, a.im - b.im}; }
  SHOAL_INLINE friend Complex operator*(Z a, Z b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
  SHOAL_INLINE friend Complex operator*(Z a, const R& b) { return {a.re * b, a.im * b}; }
  SHOAL_INLINE friend Complex operator*(const R& a, Z b) { return b * a; }
  SHOAL_INLINE friend Complex operator/(Z a, const R& b) { return {a.re / b, a.im / b}; }
  SHOAL_INLINE Complex& operator+=(Z b) { return *this = *this + b; }
  SHOAL_INLINE Complex& operator-=(Z b) { return *this = *this - b; }
};

// Real: an element without its imaginary part. Number: float or double. Stored: what one lane is in memory.
template <class E>
struct ElementTraits {
  using Real = E;
  using Number = E;
  using Stored = E;
  static constexpr int kLanes = 1;
};
template <class R>
struct ElementTraits<Complex<R>> : ElementTraits<R> {
  using Stored = Complex<typename ElementTraits<R>::Number>;
};

template <class E>
using Real = typename ElementTraits<E>::Real;
template <class E>
using Number = typename ElementTraits<E>::Number;
template <class E>
using Stored = typename ElementTraits<E>::Stored;
template <class E>
using Mask = decltype(Real<E>{} < Real<E>{});  // combined with &, | and !
template <class E>
inline constexpr int kLanes = ElementTraits<E>::kLanes;
template <class E>
inline constexpr bool kIsComplex = !std::is_same_v<E, Real<E>>;
template <class R>
concept RealElement = !kIsComplex<R> && std::floating_point<Number<R>>;

template <class E>
inline constexpr Number<E> kEps = std::numeric_limits<Number<E>>::epsilon();
template <class E>
inline constexpr Number<E> kSmallestNormal = std::numeric_limits<Number<E>>::min();
template <class E>
inline constexpr Number<E> kInfinity = std::numeric_limits<Number<E>>::infinity();
template <class E>
inline constexpr Number<E> kNaN = std::numeric_limits<Number<E>>::quiet_NaN();
// A sum of squares below this has lost digits to underflow.
template <class E>
inline constexpr Number<E> kUnderflow = kSmallestNormal<E> / kEps<E>;

// ---- What a pack provides for itself, on plain numbers ----

using std::abs, std::sqrt;
template <class T>
  requires std::is_arithmetic_v<T>
SHOAL_INLINE T select(bool mask, T a, std::type_identity_t<T> b) {
  return mask ? a : b;
}
SHOAL_INLINE bool any(bool mask) { return mask; }
// If one of the two is NaN, either may come back.
template <class T>
  requires std::is_arithmetic_v<T>
SHOAL_INLINE constexpr T larger(T a, std::type_identity_t<T> b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) return fmaxf(a, b);
#endif
  return a > b ? a : b;
}
template <class T>
  requires std::is_arithmetic_v<T>
SHOAL_INLINE constexpr T smaller(T a, std::type_identity_t<T> b) {
  return a < b ? a : b;
}

template <class To, class From>
SHOAL_INLINE To bits_as(From x) {
  static_assert(sizeof(To) == sizeof(From));
  To y;
  __builtin_memcpy(&y, &x, sizeof y);
  return y;
}

// The largest power of two that is at most |x|; zero for subnormal x.
SHOAL_INLINE float power_of_two_below(float x) { return bits_as<float>(bits_as<std::uint32_t>(x) & 0xffU << 23); }
SHOAL_INLINE double power_of_two_below(double x) { return bits_as<double>(bits_as<std::uint64_t>(x) & 0x7ffUL << 52); }

// 1 / x and 1 / sqrt(x) to about an ulp, where x and the result are normal numbers. On NVIDIA cards they avoid the
// slow path that exact division and square root would add to every unrolled step.
#ifdef __CUDA_ARCH__
SHOAL_INLINE float reciprocal(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}
SHOAL_INLINE double reciprocal(double x) {
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = ::fma(-x, y, 1.0);
  return ::fma(y, ::fma(error, error, error), y);
}
SHOAL_INLINE float inverse_root(float x) {
  float y;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return fmaf(0.5F * y, fmaf(-x * y, y, 1.0F), y);
}
SHOAL_INLINE double inverse_root(double x) {
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = ::fma(-x * y, y, 1.0);
  return ::fma(y * error, ::fma(0.375, error, 0.5), y);
}
#else
template <std::floating_point R>
SHOAL_INLINE R reciprocal(R x) {
  return 1 / x;
}
template <std::floating_point R>
SHOAL_INLINE R inverse_root(R x) {
  return 1 / sqrt(x);
}
#endif

// ---- Real elements ----

// sqrt(x) to about an ulp, for a positive normal x.
template <RealElement R>
SHOAL_INLINE R fast_sqrt(const R& x) {
#ifdef __CUDA_ARCH__
  return x * inverse_root(x);
#else
  return sqrt(x);
#endif
}
template <RealElement R>
SHOAL_INLINE R conj(const R& x) {
  return x;
}
template <RealElement R>
SHOAL_INLINE R real(const R& x) {
  return x;
}
template <RealElement R>
SHOAL_INLINE R imag(const R& /*x*/) {
  return R(0);
}
template <RealElement R>
SHOAL_INLINE R abs_squared(const R& x) {
  return x * x;
}
// max(|re|, |im|), which cannot overflow.
template <RealElement R>
SHOAL_INLINE R largest_part(const R& x) {
  return abs(x);
}
// c + a b, in the form that compilers contract to fused multiply-adds.
template <RealElement R>
SHOAL_INLINE R mul_add(const R& a, const R& b, const R& c) {
  return c + a * b;
}
// c + re(conj(a) b)
template <RealElement R>
SHOAL_INLINE R dot_add(const R& a, const R& b, const R& c) {
  return c + a * b;
}
// -a where b < 0, else a. Unlike copysign it ignores the sign of zero, which a lane's neighbours can change.
template <RealElement R>
SHOAL_INLINE R times_sign(const R& a, const R& b) {
  return select(b < R(0), -a, a);
}
template <RealElement R>
SHOAL_INLINE Mask<R> is_finite(const R& x) {
  return abs(x) < R(kInfinity<R>);
}

// ---- Complex elements ----

template <class R>
SHOAL_INLINE Complex<R> conj(const Complex<R>& x) {
  return {x.re, -x.im};
}
template <class R>
SHOAL_INLINE R real(const Complex<R>& x) {
  return x.re;
}
template <class R>
SHOAL_INLINE R imag(const Complex<R>& x) {
  return x.im;
}
template <class R>
SHOAL_INLINE R abs_squared(const Complex<R>& x) {
  return x.re * x.re + x.im * x.im;
}
template <class R>
SHOAL_INLINE R largest_part(const Complex<R>& x) {
  return larger(abs(x.re), abs(x.im));
}
template <class R>
SHOAL_INLINE Complex<R> mul_add(const Complex<R>& a, const Complex<R>& b, const Complex<R>& c) {
  return {(c.re + a.re * b.re) - a.im * b.im, (c.im + a.re * b.im) + a.im * b.re};
}
template <class R>
SHOAL_INLINE Complex<R> mul_add(const R& a, const Complex<R>& b, const Complex<R>& c) {
  return {c.re + a * b.re, c.im + a * b.im};
}
template <class R>
SHOAL_INLINE R dot_add(const Complex<R>& a, const Complex<R>& b, const R& c) {
  return (c + a.re * b.re) + a.im * b.im;
}
template <class R>
SHOAL_INLINE Complex<R> select(const Mask<R>& mask, const Complex<R>& a, const Complex<R>& b) {
  return {select(mask, a.re, b.re), select(mask, a.im, b.im)};
}
template <class R>
SHOAL_INLINE Mask<R> is_finite(const Complex<R>& x) {
  return is_finite(x.re) & is_finite(x.im);
}

// ---- Any element ----

// x in every part of an element: the way to write NaN.
template <class E>
SHOAL_INLINE E filled(Real<E> x) {
  if constexpr (kIsComplex<E>) {
    return {x, x};
  } else {
    return x;
  }
}

// Changes precision, or makes a real number complex; a real result drops the imaginary part.
template <class To, class From>
SHOAL_INLINE To convert(const From& x) {
  if constexpr (kIsComplex<To>) {
    return {Real<To>(real(x)), Real<To>(imag(x))};
  } else {
    return To(real(x));
  }
}

}  // namespace shoal::impl
