// V f(w) V^H and its derivative, as matrix products.
#include "math/small_square.hpp"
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
  Functions functions;
  Batch images;
  SHOAL_INLINE void operator()(Index m) const {
    const int n = eigen.w.rows;
    R* to = reinterpret_cast<R*>(images.pointer<T>(m));
    const ScalarFunction f = functions.at<R>(m);
    eigen.info[m] =
        static_cast<std::int32_t>(map_spectrum(n, n, eigen.w.pointer<R>(m), to, f, R(f.floor), R(eigen.info[m])));
  }
};

// The triangle L for which L + L^H is the Hermitian part of `inner` times the divided differences, entry by entry.
template <class T>
struct Weigh {
  Batch w, inner, triangle;
  Functions functions;
  SHOAL_INLINE auto operator()(Index m) const {
    const Real<T>* values = w.pointer<Real<T>>(m);
    const ScalarFunction f = functions.at<Real<T>>(m);
    return [f, values, floor = Floor(f, values[w.rows - 1]), x = inner.matrix<T>(m), l = triangle.matrix<T>(m)](int i,
                                                                                                                int j) {
      const Real<T> share = i == j ? 0.25 : 0.5;
      l(i, j) = i < j
                    ? T(0)
                    : (x.get(i, j) + conj(x.get(j, i))) * (floored_difference(f, floor, values[i], values[j]) * share);
    };
  }
};

// Adds to that triangle what comes of a relative floor's moving with the largest eigenvalue. Where several tie for
// that, their mean stands for it, which is right for every direction along which it has a derivative.
template <class T, class R = Real<T>>
struct MoveFloor {
  Batch w, inner, triangle;
  Functions functions;
  bool adjoint;
  SHOAL_INLINE void operator()(Index m) const {
    const int n = w.rows;
    const R* values = w.pointer<R>(m);
    const ScalarFunction f = functions.at<R>(m);
    const Floor floor(f, values[n - 1]);
    const R reach = 16 * kEps<R> * larger(abs(values[0]), abs(values[n - 1]));
    int raised = 0, tied = 1;
    while (raised < n && floor.raises(values[raised])) ++raised;
    while (tied < n && values[n - 1] - values[n - 1 - tied] <= reach) ++tied;
    if (raised == 0 || (floor.level == 0 && !f.allows_negative)) return;
    const Matrix<T> x = inner.matrix<T>(m), l = triangle.matrix<T>(m);
    R sum = 0;
    for (int k = adjoint ? 0 : n - tied; k < (adjoint ? raised : n); ++k) sum += real(x(k, k));
    const R half = sum / R(2 * tied) * (R(f.floor) * divided_difference(f, floor.level, floor.level));
    for (int k = adjoint ? n - tied : 0; k < (adjoint ? n : raised); ++k) l(k, k) += T(half);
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

// The products, Weigh and AddAdjoint in one step, for orders so small that their passes would take longer than their
// arithmetic. A smaller matrix is padded with zeros.
template <class T>
struct DifferentiateSmall {
  using R = Real<T>;
  static constexpr int N = 3;
  using Square = T[N][N];
  Eigenproblem eigen;
  Functions functions;
  Batch direction, result;

  // X = U^H X U
  SHOAL_INLINE static void transform(Square& x, auto u) {
    Square y;
    for_square<N>(
        [&](auto i, auto j) { y[i][j] = mul_add(x[i][0], u(0, j), mul_add(x[i][1], u(1, j), x[i][2] * u(2, j))); });
    for_square<N>([&](auto i, auto j) {
      if (j > i) return;
      const T sum = mul_add(conj(u(0, i)), y[0][j], mul_add(conj(u(1, i)), y[1][j], conj(u(2, i)) * y[2][j]));
      x[j][i] = conj(sum), x[i][j] = i == j ? T(real(sum)) : sum;
    });
  }

  SHOAL_INLINE void operator()(Index m) const {
    const int n = eigen.w.rows;
    const R* w = eigen.w.pointer<R>(m);
    const Matrix<T> vectors = eigen.v.matrix<T>(m), given = direction.matrix<T>(m), to = result.matrix<T>(m);
    const ScalarFunction f = functions.at<R>(m);
    const Floor floor(f, w[n - 1]);
    Square v, x;
    for_square<N>([&](auto i, auto j) {
      v[i][j] = larger<int>(i, j) < n ? vectors.get(i, j) : T(0);
      x[i][j] = larger<int>(i, j) < n ? given.get(i, j) * R(0.5) + conj(given.get(j, i)) * R(0.5) : T(0);
    });
    transform(x, [&](int i, int j) { return v[i][j]; });
    for_square<N>([&](auto i, auto j) {
      if (j <= i && i < n) x[i][j] = x[i][j] * floored_difference(f, floor, w[i], w[j]), x[j][i] = conj(x[i][j]);
    });
    transform(x, [&](int i, int j) { return conj(v[j][i]); });
    for_square<N>([&](auto i, auto j) {
      if (larger<int>(i, j) >= n) return;
      to.set(i, j, x[i][j]);
      if (!is_finite(x[i][j]) && eigen.info[m] == 0) eigen.info[m] = SHOAL_INFO_OVERFLOW;
    });
  }
};

template <class T>
void rebuild(Context& context, const Eigenproblem& eigen, const MatrixFunction& p, const Batch& spare) {
  const Batch& result = p.spectrum.v;
  for_each_matrix(context, result.count, MapSpectrum<Real<T>>{eigen, p.f, eigen.w});
  for_each_element(context, spare, ScaleColumns<T>{eigen, spare});
  multiply(context, spare, eigen.v.adjoint(), result);
  complete_hermitian(context, result, result, eigen.info);
}

// V (F o V^H E V) V^H, where F holds the divided differences (Daleckii and Krein).
template <class T>
void differentiate(Context& context, const Eigenproblem& eigen, const MatrixFunction& p, const Batch& direction,
                   bool adjoint, const Batch& spare) {
  const Batch& result = p.spectrum.v;
  const Functions& f = p.f;
  flag_non_finite(context, direction, Part::all, eigen.info, SHOAL_INFO_NOT_FINITE);
  for_each_matrix(context, result.count, MapSpectrum<T>{eigen, f, spare});
  const ScalarFunction& common = f.common;
  if (f.powers || (common.allows_zero && !common.allows_negative && (f.floors || common.relative || common.floor <= 0)))
    for_each_element(context, eigen.w, FindNullSpace<T>{eigen, f});
  if (result.rows <= DifferentiateSmall<T>::N && !common.relative) {
    for_each_matrix(context, result.count, DifferentiateSmall<T>{eigen, f, direction, result});
    return invalidate(context, result, eigen.info);
  }
  multiply(context, direction, eigen.v, spare);
  multiply(context, eigen.v.adjoint(), spare, result);
  for_each_element(context, spare, Weigh<T>{eigen.w, result, spare, f});
  if (common.relative) for_each_matrix(context, result.count, MoveFloor<T>{eigen.w, result, spare, f, adjoint});
  multiply(context, eigen.v, spare, result);
  multiply(context, result, eigen.v.adjoint(), spare);
  for_each_element(context, result, AddAdjoint<T>{spare, result, eigen.info});
  invalidate(context, result, eigen.info);
}

}  // namespace

void function_composite(Context& context, const MatrixFunction& p) {
  after_eigh(context, p, true, [&](Chunk part, const Eigenproblem& eigen, const Batch& spare) {
    with_type(spare.dtype, [&]<class T>() { rebuild<T>(context, eigen, part(p), spare); });
  });
}

void function_derivative(Context& context, const MatrixFunction& p, const Batch& direction, bool adjoint) {
  after_eigh(context, p, true, [&](Chunk part, const Eigenproblem& eigen, const Batch& spare) {
    with_type(spare.dtype,
              [&]<class T>() { differentiate<T>(context, eigen, part(p), part(direction), adjoint, spare); });
  });
}

}  // namespace shoal::impl
