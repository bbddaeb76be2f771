// The QR driver with a system in each GPU thread, which keeps only R in its registers. The rows stream past a few at a
// time, are weighed on the way, and are annihilated against R: the flat tree of Demmel, Grigori, Hoemmen and Langou,
// "Communication-optimal parallel and sequential QR and LU factorizations", 2012. A matrix that the systems share is
// read by a whole warp at once.
//
// A first attempt takes the rows as they are. If R then shows that the system is huge, tiny or stiff, it is scaled and
// factored again with the largest entry of each column as its pivot (Powell and Reid, "On applying Householder
// transformations to linear least squares problems", 1969).
#include "gpu/launch.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/tuning.hpp"
#include "ops/lstsq/weights.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 64;

// A is padded with zeros to N columns, and column N is b.
template <class T, int N, int kRows, bool kCareful>
class Stream {
  using R = Real<T>;

 public:
  SHOAL_DEVICE Stream(const LeastSquares& p, Index m)
      : p_(p), a_(p.a.matrix<T>(m)), b_(p.b.matrix<T>(m)), w_(p.weights ? p.weights.matrix<R>(m) : Matrix<R>{}) {}

  // Returns false, and writes nothing, if the system needs the careful attempt.
  SHOAL_DEVICE bool solve(Index m) {
    const bool finite = !kCareful || measure();
    T r[N + 1][N + 1] = {};
    factor(r);
    if (!kCareful && !is_ordinary(r)) return false;
    R residual;
    constexpr Fixed<N + 1> kWidth;
    SHOAL_UNROLL
    for (int j = 0; j <= N && !kCareful; ++j) powers_[j] = 1;
    const R info =
        substitute_back<T>(kWidth, Fixed<N>{}, kWidth, p_.a.cols, r, powers_, &residual, p_.rcond, finite, shift_);
    if (!kCareful && info != 0) return false;
    const Matrix<T> x = p_.x.matrix<T>(m);
    SHOAL_UNROLL
    for (int k = 0; k < N; ++k)
      if (k < p_.a.cols) x.set(k, 0, r[N][k]);
    p_.info[m] = static_cast<std::int32_t>(info);
    if (p_.residuals) *p_.residuals.pointer<R>(m) = residual;
    if (p_.rank) *p_.rank.pointer<std::int32_t>(m) = info == 0 ? p_.a.cols : 0;
    return true;
  }

 private:
  // Finds the shift and the powers, and returns whether the weighed system is finite.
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
        powers_[j] = column_power(extents[j].value());
        if (j < N) of_a = larger(of_a, extents[j].value());
      }
      const R of_b = extents[N].value(), largest = larger(of_a, of_b);
      if (first_try) shift_ = shift_of_roots(smaller(of_a, of_b), largest);
      if (!first_try || shift_ == 1) return is_finite(largest);
    }
  }

  // Leaves the columns of the triangular factor of [A b], each over its power.
  SHOAL_DEVICE void factor(T (&r)[N + 1][N + 1]) {
    R squares = 0;
    for_blocks([&](T(&x)[N + 1][kRows]) {
      SHOAL_UNROLL
      for (int at = 0; at < (N + 1) * kRows && kCareful; ++at)
        x[at / kRows][at % kRows] = x[at / kRows][at % kRows] * reciprocal(powers_[at / kRows]);
      SHOAL_UNROLL
      for (int k = 0; k < N; ++k) {
        if (k >= p_.a.cols) continue;
        if constexpr (kCareful) raise_pivot(r, x, k);
        annihilate_block(r, x, k);
      }
      squares += add_squares<T>(0, 0, Fixed<kRows>{}, x[N]);
    });
    r[N][N] = p_.a.rows == p_.a.cols ? 0 : sqrt(squares);
  }

  // The columns of R are as long as those of [A b]. Weights far apart do harm only if they make A ill-conditioned.
  SHOAL_DEVICE bool is_ordinary(const T (&r)[N + 1][N + 1]) const {
    constexpr R kMost = sizeof(R) == 4 ? 0x1p40 : 0x1p400;
    const bool stiff = are_far_apart(least_root_, largest_root_);
    bool ordinary = true;
    SHOAL_UNROLL
    for (int j = 0; j <= N; ++j) {
      const R squares = add_squares<T>(0, 0, Fixed<N + 1>{}, r[j]);
      if (j < p_.a.cols || j == N) ordinary &= squares > 1 / kMost && squares < kMost;
      if (j < p_.a.cols && stiff) ordinary &= abs_squared(r[j][j]) * (kMostRootRatio * kMostRootRatio) > squares;
    }
    return ordinary;
  }

  // Calls f(columns) for each block of weighed rows. The last is padded with zeros.
  template <class F>
  SHOAL_DEVICE void for_blocks(F f) {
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
        // The quick root of a weight that is negative, subnormal or not finite is not finite.
        const R root = first + i > last || weights[i] == 0
                           ? 0
                           : (kCareful ? root_of_weight(weights[i]) * shift_ : fast_sqrt(weights[i]));
        widen_range(least_root_, largest_root_, root);
        SHOAL_UNROLL
        for (int j = 0; j <= N; ++j) x[j][i] = weighed(x[j][i], root);
      }
      f(x);
    }
  }

  // Exchanges row k of R with the rows of the block whose entries in column k are larger.
  SHOAL_DEVICE static void raise_pivot(T (&r)[N + 1][N + 1], T (&x)[N + 1][kRows], int k) {
    SHOAL_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const bool exchange = largest_part(x[k][i]) > largest_part(r[k][k]);
      SHOAL_UNROLL
      for (int j = 0; j <= N; ++j) {
        if (j < k) continue;
        const T kept = r[j][k];
        r[j][k] = select(exchange, x[j][i], kept), x[j][i] = select(exchange, kept, x[j][i]);
      }
    }
  }

  // The reflector of column k of the block, beneath row k of R.
  SHOAL_DEVICE static void annihilate_block(T (&r)[N + 1][N + 1], T (&x)[N + 1][kRows], int k) {
    const ColumnReflector<T> h(kCareful ? r[k][k] : T(real(r[k][k])), add_squares<T>(0, 0, Fixed<kRows>{}, x[k]));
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
  R shift_ = 1, powers_[N + 1], least_root_ = kInfinity<R>, largest_root_ = 0;
};

template <class T, int N>
__global__ void __launch_bounds__(kThreads, kResidentStreamBlocks)
    lstsq_stream_kernel(const SHOAL_GRID_CONSTANT LeastSquares p) {
  const Index m = gpu::block_index() * kThreads + gpu::thread_index();
  if (m < p.a.count && !Stream<T, N, kStreamRows<T>, false>(p, m).solve(m)) Stream<T, N, 2, true>(p, m).solve(m);
}

}  // namespace

void lstsq_stream(Context& context, const LeastSquares& p) {
  gpu::with_bucket<kStreamBuckets>(p.a.dtype, p.a.cols, [&]<class T, Bucket kBucket>() {
    gpu::launch(context, lstsq_stream_kernel<T, kBucket.order>, {ceil_div(p.a.count, kThreads), kThreads}, p);
  });
}

}  // namespace shoal::impl
