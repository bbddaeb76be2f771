// The polar factor of large matrices from products alone: X <- X (a I - b X^H X), with a and b chosen so that the
// smallest singular values grow fastest (Chen and Chow, "A stable scaling of Newton-Schulz for improving the sign
// function computation of a Hermitian matrix", 2014).
//
// The host cannot ask whether it has converged. So it launches the most steps that can be needed, and they return at
// once for a matrix that is done.
#include <cmath>

#include "gpu/tensor_product.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/for_each.hpp"
#include "ops/svd/diagonal.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 256, kSide = 32;

// The step for singular values in [low, 1] takes both ends to the same value. With a lower `low` than this, the largest
// would come so near to zero that their rounding errors count.
constexpr double kLeastLow = 0.15;
// What the smallest gain in a step, at least, on average.
constexpr double kLeastGain = 2.3;

template <class R>
struct Progress {
  R extent;  // of A
  R a, b, low;
  R growth;  // of the probe, since `low` was last set back
  int steps;
  bool diagonal, done;

  // A step is the plain one on alpha X.
  SHOAL_DEVICE static R alpha(R least) { return sqrt(3 / (1 + least + least * least)); }
  SHOAL_DEVICE void plan(R least, R largest) {
    const R factor = alpha(least) / largest;
    low = least, a = R(1.5) * factor, b = R(0.5) * factor * factor * factor;
  }
};

// The iterates take turns in x[0] and x[1]. Below its rows, each has a probe: a random row that goes through the same
// products. It keeps growing for as long as any singular value does.
template <class T>
struct Iterates {
  using R = Real<T>;
  int m, n;
  Batch x[2], gram, parts, states;

  SHOAL_INLINE Progress<R>& progress(Index k) const { return static_cast<Progress<R>*>(states.data)[k]; }
  SHOAL_INLINE Complex<R>* parts_of(Index k) const { return static_cast<Complex<R>*>(parts.data) + k * parts.rows; }
  SHOAL_INLINE static gpu::Pitched<T> matrix(const Batch& batch, Index k) {
    return {static_cast<T*>(batch.data) + k * batch.rows * batch.cols, batch.cols};
  }
  SHOAL_INLINE gpu::Pitched<T> iterate(Index k, int step) const { return matrix(x[step % 2], k); }
};

// Gathers the extent of a share of A, and that of its entries off the diagonal.
template <class T, class R = Real<T>>
__global__ void __launch_bounds__(kThreads)
    extent_kernel(const SHOAL_GRID_CONSTANT Batch batch, const SHOAL_GRID_CONSTANT Iterates<T> it) {
  const Index k = gpu::block_index() / it.parts.rows;
  const int part = int(gpu::block_index() % it.parts.rows);
  const Matrix<T> a = batch.matrix<T>(k);
  Extent<R> extent;
  R off = 0;
  for (int i = part; i < batch.rows; i += it.parts.rows) {
    SHOAL_UNROLL_BY(4)
    for (int j = gpu::thread_index(); j < batch.cols; j += kThreads)
      extent.add(a(i, j)), off = larger(off, i == j ? R(0) : largest_part(a(i, j)));
  }
  const R all = gpu::reduce_block(extent.value(), gpu::shared_memory<R>(), gpu::Larger{});
  off = gpu::reduce_block(off, gpu::shared_memory<R>() + gpu::kWarp, gpu::Larger{});
  if (gpu::thread_index() == 0) it.parts_of(k)[part] = {all, off};
}

template <class T, class R = Real<T>>
__global__ void __launch_bounds__(gpu::kWarp) start_kernel(const SHOAL_GRID_CONSTANT Iterates<T> it) {
  const Index k = gpu::block_index();
  R all = 0, off = 0;
  for (int part = gpu::thread_index(); part < it.parts.rows; part += gpu::kWarp)
    all = larger(all, it.parts_of(k)[part].re), off = larger(off, it.parts_of(k)[part].im);
  all = gpu::reduce_lanes<gpu::kWarp>(all, gpu::Larger{}), off = gpu::reduce_lanes<gpu::kWarp>(off, gpu::Larger{});
  // This first "step" only measures the Gram matrix.
  if (gpu::thread_index() == 0) it.progress(k) = {all, 0, -1, 0, 0, 0, off == 0, off == 0 || !is_finite(all)};
}

// A number in [-1, 1) that looks random, and depends only on its place (the finalizer of SplitMix64).
template <class R>
SHOAL_INLINE R noise_at(int row, int col) {
  std::uint64_t x = ((std::uint64_t(row) << 32 | unsigned(col)) + 1) * 0x9e3779b97f4a7c15U;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U, x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return R(int(x >> 40) - (1 << 23)) * R(0x1p-23);
}

// A singular value of zero would stay zero. So each entry moves by about a rounding error, and a zero by one of the
// largest entry over the root of the rows, which makes the matrix regular.
template <class T>
struct LoadWithNoise {
  using R = Real<T>;
  Batch a;
  Iterates<T> it;
  SHOAL_INLINE auto operator()(Index k) const {
    return [this, from = a.matrix<T>(k), x = it.iterate(k, 0), scaling = Scaling<R>(it.progress(k).extent),
            diagonal = it.progress(k).diagonal, least = inverse_root(R(it.m))](int i, int j) {
      const R noise = noise_at<R>(i, j);
      T& to = x.data[i * x.pitch + j];
      if (i == it.m) {
        to = noise;
      } else if (diagonal) {
        to = i == j ? PolarForm<T>(from.get(i, j)).phase : T(0);
      } else {
        const T entry = scaling.apply(from.get(i, j));
        to = entry + T(noise * kEps<R> * (largest_part(entry) + least));
      }
    };
  }
};

template <class T>
struct GramProduct {
  Iterates<T> it;
  SHOAL_DEVICE gpu::TensorTerms<T> operator()(Index k) const {
    const gpu::Pitched<T> x = it.iterate(k, it.progress(k).steps);
    return {{x.data, x.pitch, true}, x, it.matrix(it.gram, k), it.progress(k).done ? 0 : it.n, it.n, it.m, 1, 0, true};
  }
};

template <class T>
struct StepProduct {
  Iterates<T> it;
  SHOAL_DEVICE gpu::TensorTerms<T> operator()(Index k) const {
    const int step = it.progress(k).steps, rows = it.progress(k).done ? 0 : it.m + 1;
    return {it.iterate(k, step), it.matrix(it.gram, k), it.iterate(k, step + 1), rows, it.n, it.n};
  }
};

// Turns the lower triangle of G into the whole of a I - b G, a tile and its mirror image at a time, and gathers the
// squares of G and of G - I.
template <class T, class R = Real<T>>
__global__ void __launch_bounds__(kThreads)
    polynomial_kernel(const SHOAL_GRID_CONSTANT Iterates<T> it, int per_matrix) {
  const Index k = gpu::block_index() / per_matrix;
  const Progress<R> progress = it.progress(k);
  if (progress.done) return;
  const gpu::Pitched<T> g = it.matrix(it.gram, k);
  const Rows<T> tile = {gpu::shared_memory<T>() + kThreads / gpu::kWarp * 2, kSide + 1};
  const int part = int(gpu::block_index() % per_matrix), col = gpu::lane_index();
  Complex<R> squares = R(0);
  // Tiles are numbered row by row within the triangle.
  for (int top = 0, side = part;; side += per_matrix) {
    while (side > top) side -= ++top;
    if (top * kSide >= it.n) break;
    gpu::sync_block();
    SHOAL_UNROLL
    for (int row = gpu::warp_index(); row < kSide; row += kThreads / gpu::kWarp) {
      const int i = top * kSide + row, j = side * kSide + col;
      if (i >= it.n || j > i) continue;
      T& entry = g.data[i * g.pitch + j];
      const T x = i == j ? T(real(entry)) : entry, unit = R(i == j ? 1 : 0);
      squares += Complex<R>(abs_squared(x), abs_squared(x - unit)) * R(i == j ? 1 : 2);
      entry = tile[row][col] = mul_add(-progress.b, x, unit * progress.a);
    }
    gpu::sync_block();
    SHOAL_UNROLL
    for (int row = gpu::warp_index(); row < kSide; row += kThreads / gpu::kWarp) {
      const int i = side * kSide + row, j = top * kSide + col;
      if (j < it.n && j > i) g.data[i * g.pitch + j] = conj(tile[col][row]);
    }
  }
  squares = gpu::reduce_block(squares, gpu::shared_memory<Complex<R>>());
  if (gpu::thread_index() == 0) it.parts_of(k)[part] = squares;
}

// Plans the next step, for a lower bound that rises to 1. It is set back when the probe has doubled, or when it has
// arrived and a singular value has not.
template <class T, class R = Real<T>>
__global__ void __launch_bounds__(kThreads) plan_kernel(const SHOAL_GRID_CONSTANT Iterates<T> it, bool first) {
  const Index k = gpu::block_index();
  Progress<R> p = it.progress(k);
  if (p.done) return;
  const gpu::Pitched<T> x = it.iterate(k, first ? 0 : p.steps + 1);
  T* probe = x.data + it.m * x.pitch;
  Complex<R> squares = R(0);
  for (int part = gpu::thread_index(); part < it.parts.rows; part += kThreads)
    squares.re += first ? it.parts_of(k)[part].re : it.parts_of(k)[part].im;
  for (int j = gpu::thread_index(); j < it.n; j += kThreads) squares.im += abs_squared(probe[j]);
  squares = gpu::reduce_block(squares, gpu::shared_memory<Complex<R>>());
  const R norm = sqrt(squares.re), growth = sqrt(squares.im);
  for (int j = gpu::thread_index(); j < it.n; j += kThreads) probe[j] = probe[j] / growth;
  if (gpu::thread_index() != 0) return;
  if (first) {
    p.growth = sqrt(norm), p.plan(R(kLeastLow), sqrt(norm));
  } else {
    // `norm` is that of G - I before the step, which squares it. Rounding alone leaves a part of n eps.
    const R tolerance = larger(sqrt(2 * kEps<R>), 2 * R(it.n) * kEps<R>);
    const bool near = p.steps > 0 && norm < R(0.9);
    p.done = near && norm <= tolerance && 1 - p.low <= tolerance;
    const R scaled = p.low * Progress<R>::alpha(p.low), image = scaled * (3 - scaled * scaled) / 2;
    p.growth *= growth, ++p.steps;
    const bool lags = !near && (p.growth > 2 || p.low > R(0.9999));
    if (lags) p.growth = 1;
    p.plan(lags ? R(kLeastLow) : smaller(image, R(1)), 1);
  }
  it.progress(k) = p;
}

// Leaves the factor in x[0], and A over its excess in x[1].
template <class T>
struct Finish {
  using R = Real<T>;
  Batch a;
  Iterates<T> it;
  Batch excess, codes;
  SHOAL_INLINE auto operator()(Index k) const {
    const Progress<R> p = it.progress(k);
    const Scaling<R> scaling(p.extent);
    const auto info = static_cast<std::int32_t>(eigh_info<R>(scaling.finite(), p.done, true));
    const R factor = p.extent == 0 ? 1 : scaling.excess();
    return [=, this, from = a.matrix<T>(k)](int i, int j) {
      const Index at = i * it.x[0].cols + j;
      if (i == 0 && j == 0)
        *excess.pointer<R>(k) = factor, *codes.pointer<std::int32_t>(k) = info == 0 && factor != 1 ? kAgain : info;
      it.iterate(k, 0).data[at] = info == 0 ? it.iterate(k, p.steps).data[at] : filled<T>(kNaN<R>);
      it.iterate(k, 1).data[at] = from.get(i, j) * reciprocal(factor);
    };
  }
};

// The noise leaves no singular value below eps / n^1.5 of the largest, but for a chance of t, which costs a factor t.
int most_steps(double eps, int n) {
  constexpr double kChance = 1e-9, kFinalSteps = 10;
  return int(kFinalSteps + std::log(n * std::sqrt(n) / (eps * kChance)) / std::log(kLeastGain));
}

template <class T>
void iterate(Context& context, const Batch& a, const Iterates<T>& it) {
  using R = Real<T>;
  const Index count = a.count;
  const std::size_t sums = 2 * gpu::kWarp * sizeof(R), tile = (kSide * (kSide + 1) + 16) * sizeof(T);
  gpu::launch(context, extent_kernel<T>, {count * it.parts.rows, kThreads, sums}, a.row_major() ? a : a.transposed(),
              it);
  gpu::launch(context, start_kernel<T>, {count, gpu::kWarp}, it);
  for_each_element(context, it.x[0].block(0, 0, it.m + 1, it.n), LoadWithNoise<T>{a, it});
  const auto polynomial = [&] {
    gpu::launch(context, polynomial_kernel<T>, {count * it.parts.rows, kThreads, tile}, it, it.parts.rows);
  };
  for (int step = 0; step < most_steps(kEps<R>, it.n); ++step) {
    gpu::launch_tensor_products<T, gpu::Transposed::left>(context, count, it.n, it.n, GramProduct<T>{it});
    if (step == 0) polynomial(), gpu::launch(context, plan_kernel<T>, {count, kThreads, sums}, it, true);
    polynomial();
    gpu::launch_tensor_products<T, gpu::Transposed::neither>(context, count, it.m + 1, it.n, StepProduct<T>{it});
    gpu::launch(context, plan_kernel<T>, {count, kThreads, sums}, it, false);
  }
}

}  // namespace

void with_polar_factor(Context& context, const Batch& a, const std::function<void(Chunk, const PolarFactor&)>& use) {
  with_type(a.dtype, [&]<class T>() {
    const int m = a.rows, n = a.cols, pitch = round_up(n, 32 / int{sizeof(T)}), tiles = ceil_div(n, kSide);
    const int parts = int(smaller(ceil_div<Index>(Index{tiles} * (tiles + 1), 8), 512));
    const auto step = [&](Chunk part, const Batch& x, const Batch& y, const Batch& gram, const Batch& sums,
                          const Batch& states, const Batch& excess, const Batch& codes) {
      const Iterates<T> it = {m, n, {x, y}, gram, sums, states};
      iterate(context, part(a), it);
      for_each_element(context, x.block(0, 0, m, n), Finish<T>{part(a), it, excess, codes});
      use(part, {x.block(0, 0, m, n), y.block(0, 0, m, n), gram.block(0, 0, n, n), excess, codes});
    };
    const shoal_dtype real = real_dtype(a.dtype);
    const Room rooms[] = {{a.dtype, m + 1, pitch},
                          {a.dtype, m + 1, pitch},
                          {a.dtype, n, pitch},
                          {real, parts, 2},
                          {SHOAL_INT32, sizeof(Progress<Real<T>>) / 4},
                          {real, 1},
                          kOneInteger};
    with_temporaries(context, a.count, rooms, step);
  });
}

}  // namespace shoal::impl
