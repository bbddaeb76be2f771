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

// The triangle L for which L + L^H is the Hermitian part of `inner` times the divided differences, entry by entry.
template <class T>
struct Weigh {
  Batch w, inner, triangle;
  ScalarFunction f;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, values = w.pointer<Real<T>>(m), x = inner.matrix<T>(m), l = triangle.matrix<T>(m)](int i, int j) {
      const Real<T> share = i == j ? 0.25 : 0.5;
      l(i, j) =
          i < j ? T(0) : (x.get(i, j) + conj(x.get(j, i))) * (floored_difference(f, values[i], values[j]) * share);
    };
  }
};

template <class T>
struct AddAdjoint {
  Batch half, result;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [x = half.matrix<T>(m), y = result.matrix<T>(m), code = info + m](int i, int j) {
      const T sum = x(i, j) + conj(x(j, i));
      y.set(i, j, sum);
      if (!is_finite(sum) && *code == 0) *code = SHOAL_INFO_OVERFLOW;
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
    if (f.allows_zero && !f.allows_negative && f.floor <= 0)
      for_each_element(context, eigen.w, FindNullSpace<T>{eigen});
    multiply(context, direction, eigen.v, spare);
    multiply(context, eigen.v.adjoint(), spare, result);
    for_each_element(context, spare, Weigh<T>{eigen.w, result, spare, f});
    multiply(context, eigen.v, spare, result);
    multiply(context, result, eigen.v.adjoint(), spare);
    for_each_element(context, result, AddAdjoint<T>{spare, result, eigen.info});
    invalidate(context, result, eigen.info);
  });
}

}  // namespace shoal::impl
