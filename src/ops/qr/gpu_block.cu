// QR of a panel, and products with reflectors, for columns of any length: a block spreads over the rows of a few
// columns.
#include "core/overlap.hpp"
#include "gpu/team.hpp"
#include "math/householder.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/qr/methods.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 256, kWarps = kThreads / gpu::kWarp, kColumns = kQrBlockColumns;
// What the registers of a product with reflectors allow, without spilling from its inner loops.
template <class T>
constexpr int kResidentBlocks = kIsComplex<T> ? 16 / sizeof(T) : 3;

template <class T>
struct alignas(16) Shared {
  T partial[kWarps][kColumns], factors[kColumns];
  Real<T> powers[kColumns];
};

// Up to kColumns columns, in shared memory if `cached` and else where they are. A thread touches only its own rows.
template <class T>
class Columns {
  using R = Real<T>;

 public:
  SHOAL_DEVICE Columns(const Matrix<T>& home, int m, int n, bool cached)
      : shared(*gpu::shared_memory<Shared<T>>()),
        at(cached ? Matrix<T>{reinterpret_cast<T*>(&shared + 1), 1, m, home.conjugated} : home),
        home_(home),
        m_(m),
        n_(n) {
    if (cached) copy(home_, at);
  }
  SHOAL_DEVICE void write_back() const {
    if (at.data != home_.data) copy(at, home_);
  }

  template <class F>
  SHOAL_DEVICE void for_rows(int first, int last, F f) const {
    SHOAL_UNROLL_BY(1)
    for (int i = first_own_row(first); i < last; i += kThreads) f(i);
  }
  template <class F>
  SHOAL_DEVICE void for_rows(int first, F f) const {
    for_rows(first, m_, f);
  }

  // Divides each column by its entry of shared.powers.
  SHOAL_DEVICE void scale() const {
    for (int j = 0; j < n_; ++j) {
      Extent<R> extent;
      for_rows(0, [&](int i) { extent.add(at(i, j)); });
      const R power = column_power(reduce(extent.value(), gpu::Larger{})), inverse = reciprocal(power);
      for_rows(0, [&](int i) { at(i, j) = at(i, j) * inverse; });
      if (gpu::thread_index() == 0) shared.powers[j] = power;
    }
  }
  // Whether a sum over a column could overflow.
  SHOAL_DEVICE bool huge() const {
    R largest = 0;
    for_rows(0, [&](int i) { for_columns(0, [&](int j) { largest = larger(largest, largest_part(at(i, j))); }); });
    return gpu::block_any(largest > 1 / kUnderflow<R>);
  }

  SHOAL_DEVICE R squares_below(int k) const {
    const int start = first_own_row(k + 1), own = start < m_ ? (m_ - start - 1) / kThreads + 1 : 0;
    R sum = 0;
    sum_in_blocks(0, own, [&](int step) { sum += abs_squared(at(start + step * kThreads, k)); }, sum);
    return reduce(sum);
  }

  // c -= tau v (v^H c) for the columns from `first` on, where v is 1 in row k and column k of `v` below.
  SHOAL_DEVICE void reflect(const Matrix<T>& v, int k, T tau, int first) const {
    // The sums go in blocks of rows, and lane j of each warp gathers the blocks of column j.
    T dots[kColumns], total = 0, block = 0;
    SHOAL_UNROLL_BY(1)
    for (int top = k, bottom = 0; top < m_; top = bottom) {
      bottom = top + smaller(m_ - top, kSumBlock * kThreads);
      SHOAL_UNROLL
      for (T& dot : dots) dot = 0;
      for_rows(top, bottom, [&](int i) {
        const T x = i == k ? T(1) : conj(v.get(i, k));
        for_columns(first, [&](int j) { dots[j] = mul_add(x, at.get(i, j), dots[j]); });
      });
      for_columns(first, [&](int j) {
        const T sum = gpu::reduce_lanes<gpu::kWarp>(dots[j]);
        if (gpu::lane_index() == j) block += sum;
      });
      carry(total, block);
    }
    if (gpu::lane_index() < kColumns) shared.partial[gpu::warp_index()][gpu::lane_index()] = total + block;
    gpu::sync_block();
    if (const int j = first + gpu::thread_index(); j < n_) {
      T sum = 0;
      for (int warp = 0; warp < kWarps; ++warp) sum += shared.partial[warp][j];
      shared.factors[j] = -tau * sum;
    }
    gpu::sync_block();
    for_rows(k, [&](int i) {
      const T x = i == k ? T(1) : v.get(i, k);
      for_columns(first, [&](int j) { dots[j] = mul_add(x, shared.factors[j], at.get(i, j)); });
      for_columns(first, [&](int j) { at.set(i, j, dots[j]); });
    });
  }

  template <class X, class Op = gpu::Plus>
  SHOAL_DEVICE X reduce(X x, Op op = {}) const {
    x = gpu::reduce_block(x, reinterpret_cast<X*>(shared.partial), op);
    gpu::sync_block();
    return x;
  }

  Shared<T>& shared;
  const Matrix<T> at;

 private:
  SHOAL_DEVICE static int first_own_row(int first) { return first + ((gpu::thread_index() - first) & (kThreads - 1)); }
  template <class F>
  SHOAL_DEVICE void for_columns(int first, F f) const {
    SHOAL_UNROLL
    for (int j = 0; j < kColumns; ++j)
      if (j >= first && j < n_) f(j);
  }
  SHOAL_DEVICE void copy(const Matrix<T>& from, const Matrix<T>& to) const {
    for_rows(0, [&](int i) {
      for (int j = 0; j < n_; ++j) to(i, j) = from(i, j);
    });
  }

  Matrix<T> home_;
  int m_, n_;
};

template <class T>
__global__ void __launch_bounds__(kThreads)
    qr_block_kernel(const SHOAL_GRID_CONSTANT Batch panel, const SHOAL_GRID_CONSTANT Batch taus, bool cached) {
  const Columns<T> columns(panel.matrix<T>(gpu::block_index()), panel.rows, panel.cols, cached);
  const Matrix<T>& a = columns.at;
  columns.scale();
  for (int k = 0; k < taus.rows; ++k) {
    const Real<T> tail = columns.squares_below(k);
    const ColumnReflector<T> reflector(a.get(k, k), tail);
    const T normalizer = reflector.normalizer(), tau = reflector.lapack_tau();
    columns.for_rows(k + 1, [&](int i) { a.set(i, k, a.get(i, k) * normalizer); });
    columns.reflect(a, k, conj(tau), k + 1);
    if (gpu::thread_index() == k) a(k, k) = reflector.beta, taus.matrix<T>(gpu::block_index()).set(k, 0, tau);
  }
  if (const int i = gpu::thread_index(); i < taus.rows)
    for (int j = i; j < panel.cols; ++j) a(i, j) = a(i, j) * columns.shared.powers[j];
  columns.write_back();
}

template <class T>
__global__ void __launch_bounds__(kThreads, kResidentBlocks<T>)
    reflect_block_kernel(const SHOAL_GRID_CONSTANT Reflection p, bool cached) {
  const int tiles = ceil_div(p.result.cols, kColumns), first = int(gpu::block_index() % tiles) * kColumns;
  const int n = smaller(p.result.cols - first, kColumns), used = p.c ? p.steps() : smaller(p.steps(), first + n);
  const Index matrix = gpu::block_index() / tiles;
  Matrix<T> home = p.result.matrix<T>(matrix);
  home.data = &home(0, first);
  const Columns<T> columns(home, p.result.rows, n, cached);
  const Matrix<T> v = p.factors.matrix<T>(matrix), tau = p.tau.matrix<T>(matrix);
  const bool scaled = p.c && columns.huge();
  if (scaled) columns.scale(), gpu::sync_block();
  for (int step = 0; step < used; ++step) {
    const int k = p.adjoint ? step : used - 1 - step;
    columns.reflect(v, k, p.adjoint ? conj(tau.get(k)) : tau.get(k), 0);
  }
  for (int j = 0; scaled && j < n; ++j)
    columns.for_rows(0, [&](int i) { columns.at(i, j) = columns.at(i, j) * columns.shared.powers[j]; });
  columns.write_back();
}

// Calls launch(grid, cached) for blocks that each work on kColumns columns of `batch`.
template <class T, class Launch>
void with_grid(const Context& context, const Batch& batch, Launch launch) {
  const std::size_t bytes = sizeof(Shared<T>) + sizeof(T) * batch.rows * smaller(batch.cols, kColumns);
  const bool cached = bytes <= context.device->shared_bytes;
  launch(gpu::Grid{batch.count * ceil_div(batch.cols, kColumns), kThreads, cached ? bytes : sizeof(Shared<T>)}, cached);
}

}  // namespace

void qr_block(Context& context, const Batch& panel, const Batch& tau) {
  with_type(panel.dtype, [&]<class T>() {
    with_grid<T>(context, panel, [&](gpu::Grid grid, bool cached) {
      gpu::launch(context, qr_block_kernel<T>, grid, panel, tau, cached);
    });
  });
}

void reflect_block(Context& context, const Reflection& p) {
  if (!p.c) fill(context, p.result, 0, 1);
  if (p.c && !same_elements(p.c, p.result)) copy(context, p.c, p.result);
  with_type(p.result.dtype, [&]<class T>() {
    with_grid<T>(context, p.result,
                 [&](gpu::Grid grid, bool cached) { gpu::launch(context, reflect_block_kernel<T>, grid, p, cached); });
  });
}

}  // namespace shoal::impl
