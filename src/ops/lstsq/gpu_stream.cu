// The QR driver with a system in each GPU thread, which keeps only R in its registers. The rows stream past a few at a
// time, are weighed on the way, and are annihilated against R: the flat tree of Demmel, Grigori, Hoemmen and Langou,
// "Communication-optimal parallel and sequential QR and LU factorizations", 2012. A matrix that the systems share is
// read by a whole warp at once.
#include "gpu/launch.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/tuning.hpp"
#include "ops/lstsq/weights.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 64;

// A is padded with zeros to N columns, and column N is b.
template <class T, int N>
class Stream {
  using R = Real<T>;
  static constexpr int kRows = kStreamRows<T>;

 public:
  SHOAL_DEVICE Stream(const LeastSquares& p, Index m)
      : p_(p), a_(p.a.matrix<T>(m)), b_(p.b.matrix<T>(m)), w_(p.weights ? p.weights.matrix<R>(m) : Matrix<R>{}) {}

  // Finds `shift` and `powers`, and returns whether the weighed system is finite.
  SHOAL_DEVICE bool measure() {
    SHOAL_UNROLL_BY(1)
    for (bool first_try = true;; first_try = false) {
      Extent<R> extents[N + 1];
      for_blocks([&](const T(&x)[N + 1][kRows]) {
        SHOAL_UNROLL
        for (int at = 0; at < (N + 1) * kRows; ++at) extents[at / kRows].add(x[at / kRows][at % kRows]);
      });
      R of_a = 0;
      SHOAL_UNROLL
      for (int j = 0; j <= N; ++j) {
        powers[j] = column_power(extents[j].value());
        if (j < N) of_a = larger(of_a, extents[j].value());
      }
      const R of_b = extents[N].value(), largest = larger(of_a, of_b);
      if (first_try) shift = shift_of_roots(smaller(of_a, of_b), largest);
      if (!first_try || shift == 1) return is_finite(largest);
    }
  }

  // Leaves the columns of the triangular factor of [A b], each over its power.
  SHOAL_DEVICE void factor(T (&r)[N + 1][N + 1]) const {
    R squares = 0, inverses[N + 1];
    SHOAL_UNROLL
    for (int j = 0; j <= N; ++j) inverses[j] = reciprocal(powers[j]);
    for_blocks([&](T(&x)[N + 1][kRows]) {
      SHOAL_UNROLL
      for (int at = 0; at < (N + 1) * kRows; ++at)
        x[at / kRows][at % kRows] = x[at / kRows][at % kRows] * inverses[at / kRows];
      SHOAL_UNROLL
      for (int k = 0; k < N; ++k)
        if (k < p_.a.cols) annihilate_block(r, x, k);
      squares += add_squares<T>(0, 0, Fixed<kRows>{}, x[N]);
    });
    r[N][N] = p_.a.rows == p_.a.cols ? 0 : sqrt(squares);
  }

  R shift = 1, powers[N + 1];

 private:
  // Calls f(columns) for each block of weighed rows. The last is padded with zeros.
  template <class F>
  SHOAL_DEVICE void for_blocks(F f) const {
    const int last = p_.a.rows - 1;
    SHOAL_UNROLL_BY(1)
    for (int first = 0; first <= last; first += kRows) {
      T x[N + 1][kRows];
      R weights[kRows];
      SHOAL_UNROLL
      for (int i = 0; i < kRows; ++i) {
        const int row = smaller(first + i, last);
        weights[i] = w_.data != nullptr ? w_(row, 0) : 1, x[N][i] = b_.get(row);
        SHOAL_UNROLL
        for (int j = 0; j < N; ++j) x[j][i] = j < p_.a.cols ? a_.get(row, j) : T(0);
      }
      SHOAL_UNROLL
      for (int i = 0; i < kRows; ++i) {
        const R root = first + i <= last ? root_of_weight(weights[i]) * shift : 0;
        SHOAL_UNROLL
        for (int j = 0; j <= N; ++j) x[j][i] = weighed(x[j][i], root);
      }
      f(x);
    }
  }

  // The reflector of column k of the block, beneath row k of R.
  SHOAL_DEVICE static void annihilate_block(T (&r)[N + 1][N + 1], T (&x)[N + 1][kRows], int k) {
    const ColumnReflector<T> h(T(real(r[k][k])), add_squares<T>(0, 0, Fixed<kRows>{}, x[k]));
    r[k][k] = h.beta;
    SHOAL_UNROLL
    for (int j = 1; j <= N; ++j) {
      if (j <= k) continue;
      T dot = conj(h.head) * r[j][k];
      SHOAL_UNROLL
      for (int i = 0; i < kRows; ++i) dot = mul_add(conj(x[k][i]), x[j][i], dot);
      dot = -conj(h.tau) * dot;
      r[j][k] = mul_add(h.head, dot, r[j][k]);
      SHOAL_UNROLL
      for (int i = 0; i < kRows; ++i) x[j][i] = mul_add(x[k][i], dot, x[j][i]);
    }
  }

  const LeastSquares& p_;
  Matrix<T> a_, b_;
  Matrix<R> w_;
};

template <class T, int N>
__global__ void __launch_bounds__(kThreads) lstsq_stream_kernel(const SHOAL_GRID_CONSTANT LeastSquares p) {
  using R = Real<T>;
  const Index m = gpu::block_index() * kThreads + gpu::thread_index();
  if (m >= p.a.count) return;
  Stream<T, N> stream(p, m);
  const bool finite = stream.measure();
  T r[N + 1][N + 1] = {};
  stream.factor(r);
  R residual;
  constexpr Fixed<N + 1> kWidth;
  const R info = substitute_back<T>(kWidth, Fixed<N>{}, kWidth, p.a.cols, r, stream.powers, &residual, p.rcond, finite,
                                    stream.shift);
  const Matrix<T> x = p.x.matrix<T>(m);
  SHOAL_UNROLL
  for (int k = 0; k < N; ++k)
    if (k < p.a.cols) x.set(k, 0, r[N][k]);
  p.info[m] = static_cast<std::int32_t>(info);
  if (p.residuals) *p.residuals.pointer<R>(m) = residual;
  if (p.rank) *p.rank.pointer<std::int32_t>(m) = info == 0 ? p.a.cols : 0;
}

}  // namespace

void lstsq_stream(Context& context, const LeastSquares& p) {
  gpu::with_bucket<kStreamBuckets>(p.a.dtype, p.a.cols, [&]<class T, Bucket kBucket>() {
    gpu::launch(context, lstsq_stream_kernel<T, kBucket.order>, {ceil_div(p.a.count, kThreads), kThreads}, p);
  });
}

}  // namespace shoal::impl
