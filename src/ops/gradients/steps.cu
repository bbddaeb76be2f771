// The gradients' element-wise steps, on either device.
#include "core/call.hpp"
#include "math/hermitian_jacobi.hpp"
#include "math/small_square.hpp"
#include "ops/common/for_each.hpp"
#include "ops/gradients/tuning.hpp"
#include "ops/multiply/multiply.hpp"

namespace shoal::impl {
namespace {

// Without `y`, it only clears the rest.
template <class T>
struct LowerProduct {
  Batch y, x, to;
  int skipped;  // diagonals
  SHOAL_INLINE auto operator()(Index m) const {
    return [left = y ? y.matrix<T>(m) : Matrix<T>{}, right = x.matrix<T>(m), result = to.matrix<T>(m), terms = y.cols,
            first = skipped](int i, int j) {
      T sum = T(0);
      SHOAL_UNROLL_BY(1)
      for (int k = 0; k < terms && i - j >= first; ++k) sum = mul_add(-left.get(i, k), conj(right.get(j, k)), sum);
      if (terms != 0 || i - j < first) result.set(i, j, sum);
    };
  }
};

// With H = U^T A, the gradient is U K, where K H + H K = U^T G - G^T U. In three dimensions that is
// (tr(H) I - H) k = b for the axes k and b of the two skew matrices. Smaller ones are padded.
template <class R>
struct RotationGradient {
  static constexpr int N = kLargestRotation;
  Batch a, u, g, gradient;

  SHOAL_INLINE static int next(int i, int steps = 1) { return (i + steps) % N; }

  SHOAL_INLINE void load(R (&to)[N][N], const Batch& batch, Index m, R padding) const {
    const Matrix<R> from = batch.matrix<R>(m);
    for_square<N>([&](auto i, auto j) { to[i][j] = larger<int>(i, j) < a.rows ? from(i, j) : (i == j ? padding : 0); });
  }

  // Entry (i, j) of X^T Y.
  SHOAL_INLINE static R inner(const R (&x)[N][N], int i, const R (&y)[N][N], int j) {
    return x[0][i] * y[0][j] + x[1][i] * y[1][j] + x[2][i] * y[2][j];
  }

  // By elimination, unless the matrix is near a singular one.
  SHOAL_INLINE static bool solve_directly(const R (&h)[N][N], const R (&b)[N], R (&k)[N]) {
    const R d0 = h[1][1] + h[2][2], l1 = -h[1][0] / d0, l2 = -h[2][0] / d0, d1 = h[0][0] + h[2][2] + l1 * h[1][0];
    const R below = l2 * h[1][0] - h[2][1], l3 = below / d1, d2 = h[0][0] + h[1][1] + l2 * h[2][0] - l3 * below;
    if (!(smaller(smaller(d0, d1), d2) > 0 && d0 * d1 * d2 > R(0x1p-8))) return false;
    const R y1 = b[1] - l1 * b[0];
    k[2] = (b[2] - l2 * b[0] - l3 * y1) / d2, k[1] = y1 / d1 - l3 * k[2], k[0] = b[0] / d0 - l1 * k[1] - l2 * k[2];
    return true;
  }

  // About eigenvector i of H, the divisor is the sum of the other two eigenvalues. The rounding error of one is eps
  // times the norm or (sum_r |z_r| sqrt(h_rr))^2, which spares the small ones of a graded matrix.
  SHOAL_INLINE static void solve_by_axes(R (&h)[N][N], const R (&b)[N], R (&k)[N]) {
    const R roots[N] = {sqrt(abs(h[0][0])), sqrt(abs(h[1][1])), sqrt(abs(h[2][2]))};
    R values[N], z[N][N], noise[N];
    const Scaling<R> scaling = scale_hermitian(Fixed<N>{}, h, values).scaling;
    jacobi<R>(Fixed<N>{}, h, values, z, true, Iteration{});
    SHOAL_UNROLL
    for (int i = 0; i < N; ++i) values[i] = scaling.undo(values[i]), k[i] = 0;
    SHOAL_UNROLL
    for (int i = 0; i < N; ++i) {
      const R reach = abs(z[i][0]) * roots[0] + abs(z[i][1]) * roots[1] + abs(z[i][2]) * roots[2];
      noise[i] = kEps<R> * smaller(reach * reach, larger(larger(values[0], values[1]), values[2])) + kSmallestNormal<R>;
    }
    SHOAL_UNROLL
    for (int i = 0; i < N; ++i) {
      const R sum = values[next(i)] + values[next(i, 2)], along = z[i][0] * b[0] + z[i][1] * b[1] + z[i][2] * b[2];
      const R turn = along / (abs(sum) <= noise[next(i)] + noise[next(i, 2)] ? kInfinity<R> : sum);
      SHOAL_UNROLL
      for (int r = 0; r < N; ++r) k[r] += turn * z[i][r];
    }
  }

  SHOAL_INLINE void operator()(Index m) const {
    R x[N][N], q[N][N], y[N][N], h[N][N], b[N], k[N];
    load(x, a, m, 0), load(q, u, m, 1), load(y, g, m, 0);
    Extent<R> extent;
    for_square<N>([&](auto i, auto j) { extent.add(x[i][j]); });
    const Scaling<R> scaling(extent.value());
    for_square<N>([&](auto i, auto j) { x[i][j] = scaling.apply(x[i][j]); });
    for_square<N>([&](auto i, auto j) { h[i][j] = inner(q, i, x, j); });
    for_square<N>([&](auto i, auto j) {
      if (j != next(i)) return;
      // The shorter column of A gives an entry the smaller error.
      const R entry = abs(h[j][j]) < abs(h[i][i]) ? h[i][j] : h[j][i];
      h[i][j] = entry, h[j][i] = entry;
      b[next(j)] = inner(q, j, y, i) - inner(q, i, y, j);
    });
    if (!solve_directly(h, b, k)) solve_by_axes(h, b, k);
    const Matrix<R> to = gradient.matrix<R>(m);
    for_square<N>([&](auto i, auto j) {
      const R entry = q[i][next(j)] * k[next(j, 2)] - q[i][next(j, 2)] * k[next(j)];
      if (larger<int>(i, j) < a.rows) to(i, j) = scaling.finite() ? scaling.apply(entry) : kNaN<R>;
    });
  }
};

}  // namespace

void lower_product(Context& context, const Batch& y, const Batch& x, const Batch& to, bool strict) {
  const bool direct = y.cols != 0 && y.cols <= kMostDirectTerms;
  if (!direct) multiply(context, y, x.adjoint(), to, -1);
  with_type(to.dtype, [&]<class T>() {
    for_each_element(context, to, LowerProduct<T>{direct ? y : Batch{}, x, to, strict ? 1 : 0});
  });
}

void rotation_gradient(Context& context, const Batch& a, const Batch& u, const Batch& g, const Batch& gradient) {
  with_type(a.dtype,
            [&]<class T>() { for_each_matrix(context, a.count, RotationGradient<Real<T>>{a, u, g, gradient}); });
}

}  // namespace shoal::impl
