// The function on the eigenvalues, and the matrix from them, for one lane.
#pragma once

#include "ops/hermitian_functions/methods.hpp"

namespace shoal::impl {

using std::exp, std::log, std::pow;

template <class R>
struct Image {
  R value;
  Mask<R> in_domain;
};

// f of eigenvalue x of a matrix whose largest is `top`, with the floor at `level`.
template <class R>
SHOAL_INLINE Image<R> image_of(const ScalarFunction& f, R x, const R& top, const R& level) {
  using N = Number<R>;
  if (!f.allows_negative || !f.allows_zero)
    x = select((x < R(0)) & (x >= larger(top, R(N(f.margin.least_normal))) * R(N(-f.margin.slack))), R(0), x);
  x = larger(x, level);
  const Mask<R> in_domain =
      (x > R(0)) | (x < R(f.allows_negative ? N(0) : -kInfinity<R>)) | (x == R(f.allows_zero ? N(0) : kNaN<R>));
  switch (f.kind) {
    case SHOAL_FUNCTION_SQRT: return {sqrt(x), in_domain};
    case SHOAL_FUNCTION_INVERSE_SQRT: return {reciprocal(sqrt(x)), in_domain};
    case SHOAL_FUNCTION_LOG: return {log(x), in_domain};
    case SHOAL_FUNCTION_EXP: return {exp(x), in_domain};
    default: return {R(pow(x, f.power)), in_domain};
  }
}

// The info of eigh, with that of the matrix's floor.
template <class R>
SHOAL_INLINE R floor_info(const ScalarFunction& f, const R& floor, const R& level, R solved) {
  if (f.relative) solved = select((solved == R(0)) & (level == R(kInfinity<R>)), R(SHOAL_INFO_OVERFLOW), solved);
  return select(floor <= R(kInfinity<R>), solved, R(SHOAL_INFO_NOT_FINITE));
}

// The info of the function, from that one, the position from 1 of the first eigenvalue outside the domain (or 0),
// and whether all images are finite.
template <class R>
SHOAL_INLINE R function_info(const R& solved, const R& outside, const Mask<R>& finite) {
  return select(solved == R(0), select(finite | (outside > R(0)), outside, R(SHOAL_INFO_OVERFLOW)), solved);
}

// Writes the images of the `count` ascending eigenvalues d, and then zeros, to `images`, which may be d. Returns info.
// `floor` stands for f.floor, so that each lane can have its own.
template <class R>
SHOAL_INLINE R map_spectrum(auto n, int count, const R* d, R* images, const ScalarFunction& f, const R& floor,
                            const R& solved) {
  R top = d[0], outside = 0, probe = 0;
  SHOAL_UNROLL
  for (int k = 0; k < n; ++k)
    if (k < count) top = larger(top, d[k]);
  const R level = f.level(floor, top);
  SHOAL_UNROLL
  for (int k = n - 1; k >= 0; --k) {
    const Image<R> image = image_of(f, d[k], top, level);
    images[k] = k < count ? image.value : R(0);
    if (k < count) outside = select(image.in_domain, outside, R(Number<R>(k + 1)));
    probe = mul_add(images[k], R(0), probe);
  }
  return function_info(floor_info(f, floor, level, solved), outside, probe == R(0));
}

// A step of for_each_element: V diag(w).
template <class T>
struct ScaleColumns {
  Eigenproblem eigen;
  Batch scaled;
  SHOAL_INLINE auto operator()(Index m) const {
    return [w = eigen.w.pointer<Real<T>>(m), v = eigen.v.matrix<T>(m), x = scaled.matrix<T>(m)](int i, int k) {
      x(i, k) = v(i, k) * w[k];
    };
  }
};

// a = sum over k of d[k] z[k] z[k]^H, or NaN if info is not 0. `scaled` has room for n elements.
template <class E, class R = Real<E>>
SHOAL_INLINE void rebuild_lane(auto n, auto& a, const R* d, const auto& z, E* scaled, const R& info) {
  const R poison = select(info == R(0), R(0), R(kNaN<R>));
  SHOAL_UNROLL
  for (int j = 0; j < n; ++j) {
    SHOAL_UNROLL
    for (int k = 0; k < n; ++k) scaled[k] = conj(z[k][j]) * d[k];
    SHOAL_UNROLL
    for (int i = j; i < n; ++i) {
      E sum = filled<E>(poison);
      SHOAL_UNROLL
      for (int k = 0; k < n; ++k) sum = mul_add(z[k][i], scaled[k], sum);
      if constexpr (kIsComplex<E>) sum.im = i == j ? poison : sum.im;
      a[j][i] = conj(sum), a[i][j] = sum;
    }
  }
}

}  // namespace shoal::impl
