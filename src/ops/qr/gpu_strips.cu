// QR, and products with reflectors, by strips of columns that each stay in the registers of a block, with a few rows in
// each thread. To factor, a block applies the reflectors of the strips before it as soon as they exist, and then makes
// its own, so one launch spreads a matrix over the card.
#include "gpu/scattered_sum.hpp"
#include "gpu/search.hpp"
#include "gpu/tickets.hpp"
#include "math/householder.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/qr/tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kMostThreads = 256, kMostWarps = kMostThreads / gpu::kWarp;

template <class T, int kOwned, int kWidth>
class Strip {
  using R = Real<T>;
  using Line = gpu::Packet<T, kWidth>;

 public:
  // Steps take turns with the first two.
  struct Shared {
    Line partial[2][kMostWarps], pivot_row[2], factors[kMostWarps];
    R extents[kMostWarps][kWidth], powers[kWidth];
    int word;
  };

  SHOAL_DEVICE Strip(int rows, int cols) : rows_(rows), cols_(smaller(cols, kWidth)) {}
  SHOAL_DEVICE static Shared& shared() { return *gpu::shared_memory<Shared>(); }

  // Divides each column by its power of two.
  SHOAL_DEVICE void load(const Matrix<T>& from) {
    for_entries(from, [](T& x, const T* entry, int /*j*/) { x = entry != nullptr ? *entry : T(0); });
    SHOAL_UNROLL
    for (int j = 0; j < kWidth; ++j) {
      Extent<R> extent;
      for_rows([&](int r) { extent.add(a_[r][j]); });
      const R largest = gpu::largest_in_lanes<gpu::kWarp>(extent.value());
      if (gpu::lane_index() == 0) shared().extents[gpu::warp_index()][j] = largest;
    }
    gpu::sync_block();
    if (const int j = gpu::thread_index(); j < kWidth) {
      R largest = 0;
      for (int warp = 0; warp < warps(); ++warp) largest = larger(largest, shared().extents[warp][j]);
      shared().powers[j] = column_power(largest);
    }
    gpu::sync_block();
    SHOAL_UNROLL
    for (int j = 0; j < kWidth; ++j) {
      const R inverse = reciprocal(shared().powers[j]);
      for_rows([&](int r) { a_[r][j] = from.oriented(a_[r][j]) * inverse; });
    }
  }

  // The columns of the identity from `first` on.
  SHOAL_DEVICE void set_identity(int first) {
    if (gpu::thread_index() < kWidth) shared().powers[gpu::thread_index()] = 1;
    gpu::sync_block();
    SHOAL_UNROLL
    for (int j = 0; j < kWidth; ++j) for_rows([&](int r) { a_[r][j] = R(row(r) == first + j ? 1 : 0); });
  }

  SHOAL_DEVICE void store(const Matrix<T>& to) {
    for_entries(to, [&](T& x, T* entry, int j) {
      if (entry != nullptr) *entry = to.oriented(x * shared().powers[j]);
    });
  }

  // Applies the reflectors from `first` to before `last`: their adjoints in order, or themselves backwards.
  SHOAL_DEVICE void reflect(const Matrix<T>& v, const Matrix<T>& tau, int first, int last, bool adjoint) {
    const int direction = adjoint ? 1 : -1;
    T next[kOwned], next_tau = T(0);
    const auto fetch = [&](int k) {
      const T* entry = &v(row(0), k);
      for_rows([&](int r) {
        next[r] = row(r) > k && row(r) < rows_ ? *entry : T(R(row(r) == k ? 1 : 0));
        entry += gpu::block_size() * v.row_stride;
      });
      next_tau = tau(k, 0);
    };
    int k = adjoint ? first : last - 1;
    if (first < last) fetch(k);
    SHOAL_UNROLL_BY(1)
    for (int left = last - first; left > 0; --left, k += direction) {
      T u[kOwned];
      for_rows([&](int r) { u[r] = v.oriented(next[r]); });
      const T scalar = tau.oriented(adjoint ? conj(next_tau) : next_tau);
      if (left > 1) fetch(k + direction);
      update<0>(u, -scalar * dots(u, k), k);
    }
  }

  // Factors from row `first` on. Each step stores a column in LAPACK's format and moves the others a register down.
  SHOAL_DEVICE void factor(const Matrix<T>& to, const Matrix<T>& tau, int first) {
    SHOAL_UNROLL_BY(1)
    for (int k = first; k < first + cols_; ++k) {
      Line& pivot_row = shared().pivot_row[k & 1];
      T u[kOwned];
      for_rows([&](int r) {
        u[r] = row(r) > k ? a_[r][0] : T(0);
        if (row(r) != k) return;
        Line line;
        SHOAL_UNROLL
        for (int j = 0; j < kWidth; ++j) line.at[j] = a_[r][j];
        pivot_row = line;
      });
      const T dot = dots(u, k), own = k < rows_ ? pivot_row.at[gpu::lane_index() % kWidth] : T(0);
      const ColumnReflector<T> h(k < rows_ ? pivot_row.at[0] : T(0), gpu::shuffle(real(dot), 0));
      const T normalizer = h.normalizer();
      const R power = shared().powers[k - first];
      T* entry = &to(row(0), k - first);
      for_rows([&](int r) {
        if (row(r) < rows_)
          *entry = to.oriented(row(r) > k ? u[r] * normalizer : (row(r) < k ? a_[r][0] : T(h.beta)) * power);
        if (row(r) == k) u[r] = h.head;
        entry += gpu::block_size() * to.row_stride;
      });
      if (gpu::thread_index() == 0 && k < rows_) tau.set(k, 0, h.lapack_tau());
      update<1>(u, -conj(h.tau) * mul_add(conj(h.head), own, dot), 0);
    }
  }

 private:
  SHOAL_DEVICE static int warps() { return gpu::block_size() / gpu::kWarp; }
  SHOAL_DEVICE static int row(int r) { return r * gpu::block_size() + gpu::thread_index(); }
  template <class F>
  SHOAL_DEVICE static void for_rows(F f) {
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r) f(r);
  }
  // Leaves out quarters of the registers that are above row k in every thread.
  template <class F>
  SHOAL_DEVICE static void for_rows_from(int k, F f) {
    constexpr int kGroup = larger(kOwned / 4, 1);
    SHOAL_UNROLL
    for (int end = kOwned; end > 0; end -= kGroup) {
      if (end < kOwned && end * gpu::block_size() <= k) break;
      SHOAL_UNROLL
      for (int r = end - 1; r >= end - kGroup; --r) f(r);
    }
  }

  // Calls f(register, address or null, column).
  template <class F>
  SHOAL_DEVICE void for_entries(const Matrix<T>& x, F f) {
    for_rows([&](int r) {
      T* entry = &x(row(r), 0);
      const int present = row(r) < rows_ ? cols_ : 0;
      SHOAL_UNROLL
      for (int j = 0; j < kWidth; ++j, entry += x.col_stride) f(a_[r][j], j < present ? entry : nullptr, j);
    });
  }

  // The parts of complex numbers go one by one, which keeps them in registers.
  SHOAL_DEVICE static T sum_over_warp(const T (&x)[kWidth]) {
    R parts[2][kWidth];
    SHOAL_UNROLL
    for (int j = 0; j < kWidth; ++j) parts[0][j] = real(x[j]), parts[1][j] = imag(x[j]);
    T sum = gpu::reduce_scattered(parts[0]);
    if constexpr (kIsComplex<T>) sum.im = gpu::reduce_scattered(parts[1]);
    return sum;
  }

  // Returns u^H a_j to the lanes that are j modulo the width, where u is zero above row k. Synchronizes.
  SHOAL_DEVICE T dots(const T (&u)[kOwned], int k) const {
    T sums[kWidth];
    for_rows_from(k, [&](int r) {
      SHOAL_UNROLL
      for (int j = 0; j < kWidth; ++j)
        sums[j] = r == kOwned - 1 ? conj(u[r]) * a_[r][j] : mul_add(conj(u[r]), a_[r][j], sums[j]);
    });
    Line* partial = shared().partial[k & 1];
    const T own = sum_over_warp(sums);
    constexpr int kLanesEach = gpu::kWarp / kWidth;
    if (gpu::lane_index() % kLanesEach == 0) partial[gpu::warp_index()].at[gpu::lane_index() / kLanesEach] = own;
    gpu::sync_block();
    T sum = 0;
    SHOAL_UNROLL
    for (int warp = 0; warp < kMostWarps; ++warp)
      if (warp < warps()) sum += partial[warp].at[gpu::lane_index() % kWidth];
    return sum;
  }

  // a_j += u f_j, with f_j from the lanes that dots() gave column j. The columns move kShift down.
  template <int kShift>
  SHOAL_DEVICE void update(const T (&u)[kOwned], T factor, int k) {
    Line& line = shared().factors[gpu::warp_index()];
    if (gpu::lane_index() < kWidth) line.at[gpu::lane_index()] = factor;
    gpu::sync_warp();
    const Line factors = line;
    for_rows_from(k, [&](int r) {
      SHOAL_UNROLL
      for (int j = kShift; j < kWidth; ++j) a_[r][j - kShift] = mul_add(u[r], factors.at[j], a_[r][j]);
    });
  }

  int rows_, cols_;
  T a_[kOwned][kWidth];
};

// To factor, p.factors is p.result, and `counters` holds the tickets and then each matrix's finished strips. Tickets go
// strip by strip.
template <class T, int kOwned, int kWidth>
__global__ void __launch_bounds__(kMostThreads, 1)
    qr_strips_kernel(const SHOAL_GRID_CONSTANT Reflection p, int* counters) {
  using Columns = Strip<T, kOwned, kWidth>;
  const gpu::Tickets tickets(&Columns::shared().word);
  const bool factoring = counters != nullptr;
  const int strips = ceil_div(p.result.cols, kWidth), count = int(p.result.count);
  const int task = factoring ? tickets.draw(counters) : int(gpu::block_index());
  // The last columns of Q take the longest.
  const int m = factoring ? task % count : task / strips,
            first = (factoring ? task / count : strips - 1 - task % strips) * kWidth;
  const Matrix<T> v = p.factors.matrix<T>(m), tau = p.tau.matrix<T>(m),
                  to = starting_at(p.result.matrix<T>(m), 0, first);
  Columns strip(p.result.rows, p.result.cols - first);
  p.c ? strip.load(starting_at(p.c.matrix<T>(m), 0, first)) : strip.set_identity(first);
  const int used = smaller(p.tau.rows, factoring ? first : (p.c ? p.tau.rows : first + kWidth));
  SHOAL_UNROLL_BY(1)
  for (int done = 0, ready = used; done < used; done = ready) {
    if (factoring) ready = smaller(tickets.wait(counters + 1 + m, done / kWidth + 1) * kWidth, used);
    strip.reflect(v, tau, done, ready, p.adjoint);
  }
  if (!factoring || first >= p.tau.rows) return strip.store(to);
  strip.factor(to, tau, first);
  gpu::Tickets::advance(counters + 1 + m);
}

void launch_strips(Context& context, const Reflection& p, int* counters) {
  gpu::with_bucket<kQrStripBuckets>(p.result.dtype, p.result.rows, [&]<class T, QrStripBucket kBucket>() {
    constexpr int kOwned = kBucket.order / kMostThreads;
    const gpu::Grid grid = {p.result.count * ceil_div(p.result.cols, kBucket.width),
                            round_up(ceil_div(p.result.rows, kOwned), gpu::kWarp),
                            sizeof(typename Strip<T, kOwned, kBucket.width>::Shared)};
    gpu::launch(context, qr_strips_kernel<T, kOwned, kBucket.width>, grid, p, counters);
  });
}

// Every strip reads the reflectors, so they should lie by columns.
bool worth_turning(const Context& context, const Batch& factors) {
  return factors.row_major() && factors.cols > 1 && factors.distinct().count == factors.count &&
         2 * factors.bytes_each() <= scratch_room(context);
}

}  // namespace

void factor_by_strips(Context& context, const Batch& factors, const Batch& tau) {
  const bool turned = worth_turning(context, factors);
  const Room room = turned ? room_by_columns(factors) : Room{0, 0};
  with_temporaries(
      context, factors.count, {room, {SHOAL_INT32, 2}}, [&](Chunk part, const Batch& columns, const Batch& counters) {
        const Batch result = turned ? columns : part(factors);
        fill(context, counters, 0, 0);
        launch_strips(context, {result, part(tau), part(factors), result, nullptr, true}, counters.elements());
        if (turned) copy(context, columns, part(factors));
      });
}

void reflect_by_strips(Context& context, const Reflection& p) {
  if (!worth_turning(context, p.factors)) return launch_strips(context, p, nullptr);
  with_temporaries(context, p.result.count, {room_by_columns(p.factors)}, [&](Chunk part, const Batch& columns) {
    copy(context, part(p.factors), columns, Part::lower);
    launch_strips(context, {columns, part(p.tau), part(p.c), part(p.result), nullptr, p.adjoint}, nullptr);
  });
}

}  // namespace shoal::impl
