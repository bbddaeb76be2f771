// The matrix product on a GPU: a thread for each entry of a small result, else tiles through shared memory.
#include "gpu/block_product.hpp"
#include "gpu/launch.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/multiply/methods.hpp"

namespace shoal::impl {
namespace {

constexpr int kEntryThreads = kMostProductEntries;

template <class T>
__global__ void __launch_bounds__(kEntryThreads)
    multiply_entry_kernel(const SHOAL_GRID_CONSTANT Product p, int per_block) {
  const int size = p.c.rows * p.c.cols, own = gpu::thread_index() / size, entry = gpu::thread_index() % size;
  const Index m = gpu::block_index() * per_block + own;
  if (own >= per_block || m >= p.c.count) return;
  const Matrix<T> a = p.a.matrix<T>(m), b = p.b.matrix<T>(m);
  const int i = entry / p.c.cols, j = entry % p.c.cols;
  T sum = T(0);
  SHOAL_UNROLL_BY(4)
  for (int k = 0; k < p.a.cols; ++k) sum = mul_add(a.get(i, k), b.get(k, j), sum);
  const Matrix<T> c = p.c.matrix<T>(m);
  c.set(i, j, mul_add(Real<T>(p.beta), p.beta == 0 ? T(0) : c.get(i, j), sum * Real<T>(p.alpha)));
}

// One factor's share of a tile: kLength rows of A, or columns of B, by kDepth steps of the sum. A thread owns every
// kSpan-th of them, and shared memory holds them so that it reads its own in 16-byte packets.
template <class T, int kSpan, int kOwned, int kDepth, int kThreads>
class Panel {
 public:
  static constexpr int kLength = kSpan * kOwned, kWide = smaller(16 / int{sizeof(T)}, kOwned), kPitch = kLength + kWide;
  static constexpr int kElements = kDepth * kPitch;

  // x(line, k), with `lines` lines left from this tile's first.
  SHOAL_DEVICE Panel(const Matrix<T>& x, int lines, T* shared)
      : x_(x), lines_(lines), shared_(shared), along_k_(x.row_major()) {
    line_ = along_k_ ? gpu::thread_index() / kDepth : gpu::thread_index() % kLength;
    k_ = along_k_ ? gpu::thread_index() % kDepth : gpu::thread_index() / kLength;
    step_ = along_k_ ? kThreads / kDepth * x.row_stride : kThreads / kLength * x.col_stride;
    x_.data = &x(line_, k_);
  }

  // Starts loading the next kDepth steps, of which `left` exist.
  SHOAL_DEVICE void fetch(int left) {
    SHOAL_UNROLL
    for (int r = 0; r < kCount; ++r) fetched_[r] = line(r) < lines_ && k(r) < left ? x_.data[r * step_] : T(0);
    x_.data += kDepth * x_.col_stride;
  }
  SHOAL_DEVICE void publish() const {
    SHOAL_UNROLL
    for (int r = 0; r < kCount; ++r) {
      const unsigned owner = unsigned(line(r)) % kSpan, l = unsigned(line(r)) / kSpan;
      shared_[k(r) * kPitch + (l / kWide * kSpan + owner) * kWide + l % kWide] = x_.oriented(fetched_[r]);
    }
  }
  SHOAL_DEVICE void read(int step, int owner, T (&to)[kOwned]) const {
    SHOAL_UNROLL
    for (int l = 0; l < kOwned; l += kWide) {
      const auto packet = gpu::Packet<T, kWide>::load(shared_ + step * kPitch + l * kSpan + owner * kWide);
      SHOAL_UNROLL
      for (int e = 0; e < kWide; ++e) to[l + e] = packet.at[e];
    }
  }

 private:
  static constexpr int kCount = kLength * kDepth / kThreads;
  SHOAL_DEVICE int line(int r) const { return line_ + (along_k_ ? r * (kThreads / kDepth) : 0); }
  SHOAL_DEVICE int k(int r) const { return k_ + (along_k_ ? 0 : r * (kThreads / kLength)); }

  Matrix<T> x_;
  int lines_;
  T* shared_;
  bool along_k_;
  int line_, k_;
  Index step_;
  T fetched_[kCount];
};

// kDown x kAcross threads, each with kRows x kCols entries.
template <class T, int kDown, int kAcross, int kRows, int kCols>
struct Tiling {
  static constexpr int kThreads = kDown * kAcross, kDepth = sizeof(T) == 4 ? 16 : 8;
  using Left = Panel<T, kDown, kRows, kDepth, kThreads>;
  using Right = Panel<T, kAcross, kCols, kDepth, kThreads>;

  SHOAL_DEVICE static void run(const Product& p) {
    const unsigned across = ceil_div(p.c.cols, Right::kLength), tiles = across * ceil_div(p.c.rows, Left::kLength);
    const auto block = static_cast<unsigned>(gpu::block_index()), m = block / tiles;
    const int top = int(block % tiles / across) * Left::kLength, side = int(block % across) * Right::kLength;
    const Matrix<T> a = p.a.matrix<T>(m), b = p.b.matrix<T>(m);
    Left left({&a(top, 0), a.row_stride, a.col_stride, a.conjugated}, p.c.rows - top, gpu::shared_memory<T>());
    Right right({&b(0, side), b.col_stride, b.row_stride, b.conjugated}, p.c.cols - side,
                gpu::shared_memory<T>() + Left::kElements);
    const int row = gpu::thread_index() / kAcross, col = gpu::thread_index() % kAcross;
    T sums[kRows][kCols] = {};
    left.fetch(p.a.cols), right.fetch(p.a.cols);
    for (int remaining = p.a.cols; remaining > 0; remaining -= kDepth) {
      gpu::sync_block();
      left.publish(), right.publish();
      gpu::sync_block();
      if (remaining > kDepth) left.fetch(remaining - kDepth), right.fetch(remaining - kDepth);
      SHOAL_UNROLL
      for (int k = 0; k < kDepth; ++k) {
        T x[kRows], y[kCols];
        left.read(k, row, x), right.read(k, col, y);
        SHOAL_UNROLL
        for (int e = 0; e < kRows * kCols; ++e)
          sums[e / kCols][e % kCols] = mul_add(x[e / kCols], y[e % kCols], sums[e / kCols][e % kCols]);
      }
    }
    const Matrix<T> c = p.c.matrix<T>(m);
    SHOAL_UNROLL
    for (int r = 0; r < kRows; ++r) {
      // A row's old values are all loaded before the first store, which could otherwise be to the same place.
      const int i = top + row + r * kDown;
      T old[kCols];
      SHOAL_UNROLL
      for (int l = 0; l < kCols; ++l) {
        const int j = side + col + l * kAcross;
        old[l] = p.beta != 0 && i < p.c.rows && j < p.c.cols ? c.get(i, j) : T(0);
      }
      SHOAL_UNROLL
      for (int l = 0; l < kCols; ++l)
        if (const int j = side + col + l * kAcross; i < p.c.rows && j < p.c.cols)
          c.set(i, j, mul_add(Real<T>(p.beta), old[l], sums[r][l] * Real<T>(p.alpha)));
    }
  }
};

template <class Tiles>
__global__ void __launch_bounds__(Tiles::kThreads) multiply_tile_kernel(const SHOAL_GRID_CONSTANT Product p) {
  Tiles::run(p);
}

template <class T, class Tiles>
void launch_tiles(Context& context, const Product& p) {
  const Index blocks = p.c.count * ceil_div(p.c.rows, Tiles::Left::kLength) * ceil_div(p.c.cols, Tiles::Right::kLength);
  gpu::launch(context, multiply_tile_kernel<Tiles>,
              {blocks, Tiles::kThreads, (Tiles::Left::kElements + Tiles::Right::kElements) * sizeof(T)}, p);
}

template <class T>
__global__ void __launch_bounds__(gpu::kProductThreads, gpu::BlockProduct<T>::kResidentBlocks)
    multiply_block_kernel(const SHOAL_GRID_CONSTANT Product p) {
  constexpr int kSide = gpu::kProductSide;
  const unsigned across = ceil_div(p.c.cols, kSide), tiles = across * ceil_div(p.c.rows, kSide);
  const auto block = static_cast<unsigned>(gpu::block_index()), m = block / tiles;
  const int top = int(block % tiles / across) * kSide, side = int(block % across) * kSide;
  const Matrix<T> a = starting_at(p.a.matrix<T>(m), top, 0), b = starting_at(p.b.matrix<T>(m), 0, side);
  gpu::BlockProduct<T> product(p.c.rows - top, p.c.cols - side);
  product.add(product.left(a, a.row_major()), product.right(b, b.row_major()), p.a.cols);
  // The old values are all loaded before the first store, which could otherwise be to the same place.
  const Matrix<T> c = starting_at(p.c.matrix<T>(m), top, side);
  const auto alpha = Real<T>(p.alpha), beta = Real<T>(p.beta);
  if (beta != 0) {
    product.for_entries(c, [&](int /*row*/, T& old, T& sum) { sum = mul_add(beta, c.oriented(old), sum * alpha); });
  }
  const Real<T> factor = beta != 0 ? 1 : alpha;
  product.for_entries(c, [&](int /*row*/, T& to, T& sum) { to = c.oriented(sum * factor); });
}

}  // namespace

void multiply_entries(Context& context, const Product& p) {
  const int per_block = kEntryThreads / (p.c.rows * p.c.cols);
  with_type(p.c.dtype, [&]<class T>() {
    gpu::launch(context, multiply_entry_kernel<T>, {ceil_div(p.c.count, per_block), kEntryThreads}, p, per_block);
  });
}

void multiply_warp(Context& context, const Product& p) {
  with_type(p.c.dtype, [&]<class T>() { launch_tiles<T, Tiling<T, 4, 8, 4, 2>>(context, p); });
}

void multiply_team(Context& context, const Product& p) {
  with_type(p.c.dtype, [&]<class T>() { launch_tiles<T, Tiling<T, 8, 8, 4, 4>>(context, p); });
}

void multiply_block(Context& context, const Product& p) {
  const Index tiles = Index{ceil_div(p.c.rows, gpu::kProductSide)} * ceil_div(p.c.cols, gpu::kProductSide);
  with_type(p.c.dtype, [&]<class T>() {
    gpu::launch(context, multiply_block_kernel<T>,
                {p.c.count * tiles, gpu::kProductThreads, gpu::BlockProduct<T>::kSharedBytes}, p);
  });
}

}  // namespace shoal::impl
