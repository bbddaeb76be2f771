// Reduced QR of a tall, narrow matrix in the registers of a block, with whole rows in each thread. A step takes one
// barrier. The columns rotate through the registers, so that the current one is always the first and the loop stays
// rolled. A finished column holds its reflector, whose products with the later ones then come free. They give Q without
// another sweep: Q = E - V Z, where (diag(1 / tau) + the strict upper triangle of V^H V) Z = (E^H V)^H.
// (Joffrain, Low, Quintana-Orti, van de Geijn and Van Zee, "Accumulating Householder transformations, revisited",
// 2006.)
#include "gpu/scattered_sum.hpp"
#include "math/householder.hpp"
#include "ops/qr/tall.hpp"

namespace shoal::impl {
namespace {

using gpu::kWarp;

template <class T, int N>
class TallQr {
  using R = Real<T>;
  using Line = gpu::Packet<T, N>;
  static constexpr int kRows = kTallRowBytes / (N * sizeof(T)), kPerColumn = kWarp / N,
                       kWarps = kMostTallThreads / kWarp;

 public:
  // The arrays of two are used by the steps in turn. Each warp's tile for turning rows follows.
  struct Shared {
    Line partial[2][kWarps], pivot_row[2], factors[kWarps];
    Line products[N], solved[N], r[N], taus;  // by columns; all but `r` in the places in which those end
    R extents[kWarps][N];
  };
  using Tile = T[kWarp][N + 1];

  SHOAL_DEVICE explicit TallQr(const QrProblem& p)
      : p_(p),
        shared_(*gpu::shared_memory<Shared>()),
        tile_(reinterpret_cast<Tile*>(&shared_ + 1)[gpu::warp_index()]) {}

  SHOAL_DEVICE void run() {
    const bool finite = !gpu::block_any(!load());
    SHOAL_UNROLL_BY(1)
    for (int k = 0; k < n_; ++k) reflect(k);
    const int info = int(qr_info<R>(finite, !gpu::block_any(!in_range_)));
    if (p_.info != nullptr && gpu::thread_index() == 0) p_.info[m_] = info;
    const Matrix<T> r = p_.r.matrix<T>(m_);
    SHOAL_UNROLL_BY(1)
    for (int i = gpu::thread_index() / N; i < n_ && own_col_ < n_; i += gpu::block_size() / N)
      r.set(i, own_col_, info != 0 ? filled<T>(kNaN<T>) : shared_.r[own_col_].at[i]);
    if (!p_.q) return;
    form_q();
    store(info != 0);
  }

 private:
  // Slot s of a thread is row s * threads + its own number. On the way in and out, a lane has column `own_col_` of its
  // warp's rows instead, so that the warp runs along memory. Calls f(register, its element, whether that exists).
  SHOAL_DEVICE void for_entries_along_memory(const Matrix<T>& x, int col, auto f) {
    SHOAL_UNROLL
    for (int s = 0; s < kRows; ++s) {
      const int top = s * gpu::block_size() + gpu::warp_index() * kWarp + gpu::lane_index() / N;
      const int left = col >= 0 && col < n_ ? p_.a.rows - top : 0;
      T* entry = &x(top, col);
      SHOAL_UNROLL
      for (int c = 0; c < N; ++c, entry += kPerColumn * x.row_stride) f(x_[s][c], entry, c * kPerColumn < left);
    }
  }

  template <bool kIntoRows>
  SHOAL_DEVICE void turn() {
    SHOAL_UNROLL
    for (int s = 0; s < kRows; ++s) {
      const auto place = [&](int c, bool in_row) -> T& {
        return in_row ? tile_[gpu::lane_index()][c] : tile_[c * kPerColumn + gpu::lane_index() / N][own_col_];
      };
      gpu::sync_warp();
      SHOAL_UNROLL
      for (int c = 0; c < N; ++c) place(c, !kIntoRows) = x_[s][c];
      gpu::sync_warp();
      SHOAL_UNROLL
      for (int c = 0; c < N; ++c) x_[s][c] = place(c, kIntoRows);
    }
  }

  // Divides each column by its power. Returns whether this lane's is finite.
  SHOAL_DEVICE bool load() {
    const Matrix<T> a = p_.a.matrix<T>(m_);
    for_entries_along_memory(a, own_col_, [&](T& x, const T* entry, bool inside) { x = inside ? *entry : T(0); });
    Extent<R> extent;
    SHOAL_UNROLL
    for (int e = 0; e < kRows * N; ++e) extent.add(x_[e / N][e % N]);
    R largest = gpu::reduce_lanes<kWarp, N>(extent.value(), gpu::Larger{});
    if (gpu::lane_index() < N) shared_.extents[gpu::warp_index()][own_col_] = largest;
    gpu::sync_block();
    for (int w = 0; w < gpu::block_size() / kWarp; ++w) largest = larger(largest, shared_.extents[w][own_col_]);
    power_ = column_power(largest);
    const R inverse = reciprocal(power_);
    SHOAL_UNROLL
    for (int e = 0; e < kRows * N; ++e) x_[e / N][e % N] = a.oriented(x_[e / N][e % N]) * inverse;
    turn<true>();
    return is_finite(largest);
  }

  SHOAL_DEVICE void reflect(int k) {
    const int row = gpu::thread_index(), j = gpu::lane_index() / kPerColumn;
    const bool leads = gpu::lane_index() % kPerColumn == 0;
    const T above = x_[0][0];
    T v[kRows], dots[N];
    SHOAL_UNROLL
    for (int s = 0; s < kRows; ++s) v[s] = s == 0 && row <= k ? T(0) : x_[s][0];
    if (row == k) {
      Line line;
      SHOAL_UNROLL
      for (int c = 0; c < N; ++c) line.at[c] = x_[0][c];
      shared_.pivot_row[k % 2] = line;
    }
    SHOAL_UNROLL
    for (int c = 0; c < N; ++c) {
      dots[c] = conj(v[0]) * x_[0][c];
      SHOAL_UNROLL
      for (int s = 1; s < kRows; ++s) dots[c] = mul_add(conj(v[s]), x_[s][c], dots[c]);
    }
    T dot = gpu::reduce_scattered(dots);
    if (leads) shared_.partial[k % 2][gpu::warp_index()].at[j] = dot;
    gpu::sync_block();

    T sums[2] = {};
    SHOAL_UNROLL
    for (int w = 0; w < kWarps; ++w)
      if (w * kWarp < gpu::block_size()) sums[w % 2] += shared_.partial[k % 2][w].at[j];
    dot = sums[0] + sums[1];
    const ColumnReflector<T> h(shared_.pivot_row[k % 2].at[0], gpu::shuffle(real(dot), 0));
    dot = mul_add(conj(h.head), shared_.pivot_row[k % 2].at[j], dot);
    const bool finished = j >= N - k;  // place j holds column (j + k) % N
    if (leads) shared_.factors[gpu::warp_index()].at[j] = finished ? T(0) : -conj(h.tau) * dot;
    const R power = gpu::shuffle(power_, k);
    if (row < kWarp) {
      const int place = N - n_ + k;
      if (leads) shared_.products[place].at[(j + place) % N] = finished ? conj(dot) : T(0);
      const T entry = row > k ? T(0) : (row == k ? T(h.beta) : above) * power;
      if (row < N) shared_.r[k].at[row] = entry;
      if (row == k) shared_.taus.at[place] = h.tau, v[0] = h.head;
      in_range_ &= is_finite(entry);
    }
    gpu::sync_warp();
    const Line factors = shared_.factors[gpu::warp_index()];
    SHOAL_UNROLL
    for (int s = 0; s < kRows; ++s) {
      SHOAL_UNROLL
      for (int c = 1; c < N; ++c) x_[s][c - 1] = mul_add(v[s], factors.at[c], x_[s][c]);
      x_[s][N - 1] = v[s];
    }
  }

  // Column k of V has ended in place N - n + k, after zeros, and so does that of Q. Z is upper triangular.
  SHOAL_DEVICE void form_q() {
    const int skipped = N - n_, row = gpu::thread_index();
    if (row < n_) {
      Line z;
      SHOAL_UNROLL
      for (int i = 0; i < N; ++i) z.at[i] = conj(x_[0][i]);
      SHOAL_UNROLL
      for (int l = N - 1; l >= 0; --l) {
        if (l < skipped) break;
        z.at[l] = -shared_.taus.at[l] * z.at[l];
        SHOAL_UNROLL
        for (int i = 0; i < l; ++i) z.at[i] = mul_add(shared_.products[l].at[i], z.at[l], z.at[i]);
      }
      shared_.solved[skipped + row] = z;
    }
    gpu::sync_block();
    SHOAL_UNROLL
    for (int c = N - 1; c >= 0; --c) {
      if (c < skipped) break;
      const Line z = shared_.solved[c];
      SHOAL_UNROLL
      for (int s = 0; s < kRows; ++s) {
        T sum = R(s == 0 && row + skipped == c ? 1 : 0);
        SHOAL_UNROLL
        for (int i = 0; i <= c; ++i) sum = mul_add(x_[s][i], z.at[i], sum);
        x_[s][c] = sum;
      }
    }
  }

  SHOAL_DEVICE void store(bool failed) {
    const Matrix<T> q = p_.q.matrix<T>(m_);
    turn<false>();
    for_entries_along_memory(q, own_col_ - (N - n_), [&](const T& x, T* entry, bool inside) {
      if (inside) *entry = failed ? filled<T>(kNaN<T>) : q.oriented(x);
    });
  }

  const QrProblem& p_;
  Shared& shared_;
  Tile& tile_;
  const Index m_ = gpu::block_index();
  const int n_ = p_.a.cols, own_col_ = gpu::lane_index() % N;
  R power_ = 1;
  bool in_range_ = true;
  T x_[kRows][N];
};

template <class T, int N>
__global__ void __launch_bounds__(kMostTallThreads) qr_tall_kernel(const SHOAL_GRID_CONSTANT QrProblem p) {
  TallQr<T, N>(p).run();
}

}  // namespace

void qr_tall(Context& context, const QrProblem& p) {
  gpu::with_bucket<kQrTallBuckets>(p.a.dtype, p.a.cols, [&]<class T, Bucket kBucket>() {
    using Kernel = TallQr<T, kBucket.order>;
    const int warps = ceil_div(p.a.rows, most_tall_rows(p.a) / kMostTallThreads * kWarp);
    gpu::launch(context, qr_tall_kernel<T, kBucket.order>,
                {p.a.count, warps * kWarp, sizeof(typename Kernel::Shared) + warps * sizeof(typename Kernel::Tile)}, p);
  });
}

}  // namespace shoal::impl
