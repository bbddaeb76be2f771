// V f(w) V^H and its derivative, as matrix products.
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/hermitian_functions/differences.hpp"
#include "ops/hermitian_functions/spectrum.hpp"
#include "ops/multiply/multiply.hpp"

namespace shoal::impl {
namespace {

// Updates info, and leaves f of the eigenvalues at the start of `images`, which may be eigen.w.
template <class T, class R = Real<T>>
struct MapSpectrum {
  Eigenproblem eigen;
  ScalarFunction f;
  Batch images;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int /*col*/) {
      const int n = eigen.w.rows;
      R* d = reinterpret_cast<R*>(images.pointer<T>(m));
      for (int k = 0; k < n; ++k) d[k] = eigen.w.pointer<R>(m)[k];
      eigen.info[m] = static_cast<std::int32_t>(map_spectrum(n, n, d, f, R(eigen.info[m])));
    };
  }
};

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

// Multiplies the Hermitian part of `inner` by the divided differences, entry by entry.
template <class T>
struct Weigh {
  Batch w, inner;
  ScalarFunction f;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, values = w.pointer<Real<T>>(m), x = inner.matrix<T>(m)](int i, int j) {
      if (i < j) return;
      const T weighed = (x.get(i, j) + conj(x.get(j, i))) * (floored_difference(f, values[i], values[j]) / 2);
      x.set(j, i, conj(weighed)), x.set(i, j, weighed);
    };
  }
};

// Makes the result exactly Hermitian, or NaN.
template <class T>
struct Mirror {
  Batch result;
  const std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [x = result.matrix<T>(m), failed = info[m] != 0](int i, int j) {
      if (failed || i <= j) x.set(i, j, failed ? filled<T>(kNaN<T>) : x.hermitian(i, j));
    };
  }
};

}  // namespace

void rebuild_by_product(Context& context, const Eigenproblem& eigen, const ScalarFunction& f, const Batch& spare,
                        const Batch& result) {
  with_type(result.dtype, [&]<class T>() {
    for_each_element(context, eigen.w.block(0, 0, 1, 1), MapSpectrum<Real<T>>{eigen, f, eigen.w});
    for_each_element(context, spare, ScaleColumns<T>{eigen, spare});
    multiply(context, spare, eigen.v.adjoint(), result);
    for_each_element(context, result, Mirror<T>{result, eigen.info});
  });
}

void derivative_by_products(Context& context, const Eigenproblem& eigen, const ScalarFunction& f,
                            const Batch& direction, const Batch& spare, const Batch& result) {
  with_type(result.dtype, [&]<class T>() {
    flag_non_finite(context, direction, Part::all, eigen.info, SHOAL_INFO_NOT_FINITE);
    for_each_element(context, eigen.w.block(0, 0, 1, 1), MapSpectrum<T>{eigen, f, spare});
    multiply(context, direction, eigen.v, spare);
    multiply(context, eigen.v.adjoint(), spare, result);
    for_each_element(context, result, Weigh<T>{eigen.w, result, f});
    multiply(context, eigen.v, result, spare);
    multiply(context, spare, eigen.v.adjoint(), result);
    flag_non_finite(context, result, Part::lower, eigen.info, SHOAL_INFO_OVERFLOW);
    for_each_element(context, result, Mirror<T>{result, eigen.info});
  });
}

}  // namespace shoal::impl
