// Small products on the double-precision tensor cores, with a warp for each. The operands go from global memory
// straight into the fragments, so nothing is staged and nobody waits. Single precision is widened on the way.
#include "gpu/double_fragments.hpp"
#include "gpu/team.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/multiply/tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kWarps = 4, kSide = 8, kStep = 4;

template <class T, int kTiles>
constexpr int kStepsAhead = sizeof(T) * kTiles <= 32 ? 4 : 2;
template <class T>
using Wide = std::conditional_t<kIsComplex<T>, Complex<double>, double>;

// A result of kTiles x kTiles tiles, or its lower triangle.
template <class T, int kTiles, bool kLower>
struct Fragments {
  using W = Wide<T>;
  const int g = gpu::lane_index() / kStep, t = gpu::lane_index() % kStep;
  W sums[kTiles][kTiles][2] = {};

  // Entry k of row g of each tile of x. Rows beyond the last repeat it, and their results are dropped.
  SHOAL_DEVICE void load(T (&to)[kTiles], const Matrix<T>& x, int rows, int k, int depth) const {
    SHOAL_UNROLL
    for (int i = 0; i < kTiles; ++i) to[i] = k < depth ? x.get(smaller(i * kSide + g, rows - 1), k) : T(0);
  }

  SHOAL_DEVICE void add(auto left, const T (&right)[kTiles]) {
    SHOAL_UNROLL
    for (int e = 0; e < kTiles * kTiles; ++e)
      if (const int i = e / kTiles, j = e % kTiles; !kLower || j <= i)
        gpu::add_fragment_product(sums[i][j][0], sums[i][j][1], left(i), convert<W>(right[j]));
  }

  // Calls fetch(k, left, right) for this lane's terms, of which several are on their way at a time.
  SHOAL_DEVICE void add_terms(int depth, auto fetch) {
    constexpr int kAhead = kStepsAhead<T, kTiles>;
    SHOAL_UNROLL_BY(1)
    for (int first = 0; first < depth; first += kAhead * kStep) {
      T left[kAhead][kTiles], right[kAhead][kTiles];
      SHOAL_UNROLL
      for (int s = 0; s < kAhead; ++s) fetch(first + s * kStep + t, left[s], right[s]);
      SHOAL_UNROLL
      for (int s = 0; s < kAhead; ++s)
        if (first + s * kStep < depth) add([&](int i) { return convert<W>(left[s][i]); }, right[s]);
    }
  }

  // Calls f(row, col, sum) for this lane's entries of a rows x cols matrix.
  SHOAL_DEVICE void for_entries(int rows, int cols, auto f) const {
    SHOAL_UNROLL
    for (int e = 0; e < kTiles * kTiles * 2; ++e) {
      const int i = e / 2 / kTiles, j = e / 2 % kTiles, row = i * kSide + g, col = j * kSide + 2 * t + e % 2;
      if ((!kLower || (j <= i && col <= row)) && row < rows && col < cols) f(row, col, convert<T>(sums[i][j][e % 2]));
    }
  }
};

SHOAL_DEVICE Index own_matrix() { return gpu::block_index() * kWarps + gpu::warp_index(); }

template <class T, int kTiles>
__global__ void __launch_bounds__(kWarps* gpu::kWarp) multiply_fragment_kernel(const SHOAL_GRID_CONSTANT Product p) {
  const Index m = own_matrix();
  if (m >= p.c.count) return;
  const Matrix<T> a = p.a.matrix<T>(m), b = transposed(p.b.matrix<T>(m)), c = p.c.matrix<T>(m);
  Fragments<T, kTiles, false> product;
  product.add_terms(p.depth(), [&](int k, auto& left, auto& right) {
    product.load(left, a, p.c.rows, k, p.depth()), product.load(right, b, p.c.cols, k, p.depth());
  });
  const auto alpha = Real<T>(p.alpha), beta = Real<T>(p.beta);
  product.for_entries(p.c.rows, p.c.cols, [&](int i, int j, T sum) {
    c.set(i, j, beta == 0 ? sum * alpha : mul_add(beta, c.get(i, j), sum * alpha));
  });
}

template <class T, int kTiles, bool kMiddle>
__global__ void __launch_bounds__(kWarps* gpu::kWarp) hermitian_fragment_kernel(const SHOAL_GRID_CONSTANT Product p) {
  const Index m = own_matrix();
  if (m >= p.c.count) return;
  const int n = p.c.rows, depth = p.depth();
  const Matrix<T> a = p.a.matrix<T>(m), c = p.c.matrix<T>(m);
  Fragments<T, kTiles, true> product;
  if constexpr (kMiddle) {
    // The terms of a sum may come in any order, so each entry of A M serves in the lane that has it.
    const Matrix<T> middle = p.middle.matrix<T>(m);
    Fragments<T, kTiles, false> half;
    half.add_terms(depth, [&](int k, auto& left, auto& right) {
      half.load(left, a, n, k, depth);
      SHOAL_UNROLL
      for (int j = 0; j < kTiles; ++j)
        right[j] = k < depth ? middle.hermitian(k, smaller(j * kSide + half.g, depth - 1)) : T(0);
    });
    SHOAL_UNROLL
    for (int e = 0; e < 2 * kTiles; ++e) {
      if (e / 2 * kSide >= depth) break;
      const int k = e / 2 * kSide + 2 * half.t + e % 2;
      T right[kTiles];
      half.load(right, {a.data, a.row_stride, a.col_stride, !a.conjugated}, n, k, depth);
      product.add([&](int i) { return k < depth ? half.sums[i][e / 2][e % 2] : Wide<T>(0); }, right);
    }
  } else {
    const Matrix<Real<T>> weights = p.weights ? p.weights.matrix<Real<T>>(m) : Matrix<Real<T>>{};
    // The next terms are on their way while these are multiplied.
    constexpr int kAhead = kStepsAhead<T, kTiles>;
    T terms[kAhead][kTiles];
    Real<T> factors[kAhead];
    const auto fetch = [&](int s, int k) {
      product.load(terms[s], a, n, k, depth);
      factors[s] = weights.data != nullptr && k < depth ? weights(k, 0) : 1;
    };
    SHOAL_UNROLL
    for (int s = 0; s < kAhead; ++s) fetch(s, s * kStep + product.t);
    SHOAL_UNROLL_BY(1)
    for (int first = 0; first < depth; first += kAhead * kStep) {
      SHOAL_UNROLL
      for (int s = 0; s < kAhead; ++s) {
        T left[kTiles], right[kTiles];
        SHOAL_UNROLL
        for (int j = 0; j < kTiles; ++j) left[j] = terms[s][j], right[j] = conj(left[j]) * factors[s];
        fetch(s, first + (kAhead + s) * kStep + product.t);
        product.add([&](int i) { return convert<Wide<T>>(left[i]); }, right);
      }
    }
  }
  product.for_entries(n, n, [&](int i, int j, T sum) {
    if (i != j) c.set(j, i, conj(sum));
    c.set(i, j, i == j ? T(real(sum)) : sum);
  });
}

}  // namespace

bool has_fast_fragments(const Context& context) { return gpu::has_fast_double_fragments(context); }

void multiply_fragments(Context& context, const Product& p) {
  gpu::with_bucket<kFragmentBuckets>(p.c.dtype, fragment_order(p), [&]<class T, Bucket kBucket>() {
    constexpr int kTiles = kBucket.order / kSide;
    const auto hermitian =
        p.middle ? hermitian_fragment_kernel<T, kTiles, true> : hermitian_fragment_kernel<T, kTiles, false>;
    gpu::launch(context, p.hermitian ? hermitian : multiply_fragment_kernel<T, kTiles>,
                {ceil_div(p.c.count, kWarps), kWarps * gpu::kWarp}, p);
  });
}

}  // namespace shoal::impl
