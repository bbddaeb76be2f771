// QR of nearly square matrices, which a team holds cyclically in registers between one read and one write.
// Each type has a file that compiles its kernels.
#pragma once

#include "gpu/cyclic.hpp"
#include "math/householder.hpp"
#include "ops/common/gpu_team_image.hpp"
#include "ops/qr/tuning.hpp"

namespace shoal::impl {

// The kDown threads of a column are neighbours in a warp. The matrix is padded to a square, which lies at the end of
// the kOrder x kOrder places, so a smaller one starts at a later and shorter step. A column keeps its reflector
// unnormalized until the end.
template <class T, int kDown, int kAcross, int kOrder>
class CyclicQr {
  using R = Real<T>;
  static constexpr int kRows = kOrder / kDown, kCols = kOrder / kAcross;
  using Vector = gpu::CyclicVector<T, kDown, kRows>;

 public:
  static constexpr int kSize = kDown * kAcross;
  using Team = gpu::Team<kSize>;
  // The threads of a small team would each touch a sector of their own, so its matrix goes through shared memory.
  static constexpr bool kStaged = kSize <= gpu::kWarp && kDown * sizeof(T) <= 32;
  using Image = gpu::TeamImage<T, kSize, kOrder, false>;
  struct Shared {
    Vector v[2];
    T factors[2], heads[kOrder];  // a head gives way to LAPACK's tau
    R tails[kOrder], powers[kOrder];
    T image[kStaged ? Image::kElements : 1];
  };
  static constexpr int kTeamBytes = Team::template stride<T>(sizeof(Shared));
  static constexpr int kBlocks = gpu::blocks_with_registers(
      Team::kBlockSize, (kRows * kCols + kRows + kCols) * sizeof(T) / 4 + 32 + 2 * sizeof(T));

  SHOAL_DEVICE explicit CyclicQr(const QrProblem& p)
      : s_(*reinterpret_cast<Shared*>(gpu::shared_memory<char>() + Team::index_in_block() * kTeamBytes)),
        start_(kOrder - round_up(larger(p.a.rows, p.a.cols), kAcross)),
        end_(start_ + p.steps()) {}

  // Divides each column by its power of two. Returns whether this thread's are finite.
  SHOAL_DEVICE bool load(const Batch& batch, Index m) {
    const Matrix<T> from = batch.matrix<T>(m);
    if constexpr (kStaged) Image(s_.image, kTeamBytes).load(from, batch.rows, batch.cols);
    for_entries(batch, nearest(from),
                [](T& x, const T* entry, int /*a*/, int /*b*/) { x = entry != nullptr ? *entry : T(0); });
    bool finite = true;
    for_columns([&](int b) {
      Extent<R> extent;
      SHOAL_UNROLL
      for (int a = 0; a < kRows; ++a) extent.add(a_[a][b]);
      const R power = column_power(gpu::reduce_lanes<kDown>(extent.largest, gpu::Larger{})),
              inverse = reciprocal(power);
      SHOAL_UNROLL
      for (int a = 0; a < kRows; ++a) a_[a][b] = from.oriented(a_[a][b]) * inverse;
      if (i() == 0) s_.powers[col(b)] = power;
      finite &= extent.probe == 0;
    });
    return finite;
  }

  // Leaves LAPACK's format. Returns whether this thread's part of R is in range.
  SHOAL_DEVICE bool factor() {
    for_steps<false>([&](auto tile, int k) {
      constexpr int kTop = decltype(tile)::value, kLeft = kTop * kDown / kAcross;
      if (in_this_warp(k)) {
        const T top = row(kTop) > k ? a_[kTop][kLeft] : T(0), head = gpu::shuffle(a_[kTop][kLeft], k, kDown);
        R sums[2] = {abs_squared(top), 0};
        SHOAL_UNROLL
        for (int a = kTop + 1; a < kRows; ++a) sums[a % 2] = dot_add(a_[a][kLeft], a_[a][kLeft], sums[a % 2]);
        const R tail = gpu::reduce_lanes<kDown>(sums[0] + sums[1]);
        const ColumnReflector<T> h(head, tail);
        if (col(kLeft) == k) publish<kTop>(k, row(kTop) == k ? h.head : top, conj(h.tau));
        if (col(kLeft) == k && i() == 0) s_.heads[k] = head, s_.tails[k] = tail;
      }
      reflect<kTop>(k, k + 1);
    });
    Team::sync();
    Extent<R> extent;
    for_columns([&](int b) {
      const bool reflected = col(b) < end_;
      const ColumnReflector<T> h(reflected ? s_.heads[col(b)] : T(0), reflected ? s_.tails[col(b)] : 0);
      const T normalizer = h.normalizer();
      const R power = s_.powers[col(b)];
      SHOAL_UNROLL
      for (int a = 0; a < kRows; ++a) {
        T& x = a_[a][b];
        x = is_below(a, b) ? x * normalizer : (is_diagonal(a, b) ? T(h.beta) : x) * power;
        if (!all_below(a, b)) extent.add(x);
      }
      gpu::sync_warp();
      if (i() == 0) s_.heads[col(b)] = h.lapack_tau();
    });
    Team::sync();
    return extent.probe == 0;
  }

  // Replaces the result of factor() by Q.
  SHOAL_DEVICE void form_q() {
    for_columns([&](int b) {
      SHOAL_UNROLL
      for (int a = 0; a < kRows; ++a) a_[a][b] = is_below(a, b) ? a_[a][b] : T(R(is_diagonal(a, b) ? 1 : 0));
    });
    for_steps<true>([&](auto tile, int k) {
      constexpr int kTop = decltype(tile)::value, kLeft = kTop * kDown / kAcross;
      if (col(kLeft) == k) {
        publish<kTop>(k, a_[kTop][kLeft], s_.heads[k]);
        SHOAL_UNROLL
        for (int a = kTop; a < kRows; ++a) a_[a][kLeft] = R(a == kTop && row(a) == k ? 1 : 0);
      }
      reflect<kTop>(k, k);
    });
  }

  // `poison` is NaN for a failed matrix, and otherwise 0. A spare team writes nothing.
  SHOAL_DEVICE void store(const Batch& batch, Index m, bool spare, bool triangle, R poison) {
    Matrix<T> to = batch.matrix<T>(m);
    if (spare) to.data = nullptr;
    if (spare && !kStaged) return;
    for_entries(batch, nearest(to), [&](T& x, T* entry, int a, int b) {
      if (entry != nullptr) *entry = to.oriented((triangle && is_below(a, b) ? T(0) : x) + filled<T>(poison));
    });
    if constexpr (kStaged) Image(s_.image, kTeamBytes).store(to, batch.rows, batch.cols);
  }
  SHOAL_DEVICE void store_tau(const Matrix<T>& to, R poison) const {
    for (int k = Team::rank(); k < end_ - start_; k += kSize) to.set(k, 0, s_.heads[start_ + k] + filled<T>(poison));
  }

 private:
  SHOAL_DEVICE Matrix<T> nearest(const Matrix<T>& x) const {
    return kStaged ? Matrix<T>{s_.image, Image::kPitch, 1} : x;
  }
  SHOAL_DEVICE static int i() { return Team::rank() & (kDown - 1); }
  SHOAL_DEVICE static int j() { return int(unsigned(Team::rank()) / kDown); }
  SHOAL_DEVICE static int row(int a) { return kDown * a + i(); }
  SHOAL_DEVICE static int col(int b) { return kAcross * b + j(); }
  // Most of these are known when the kernel is compiled.
  SHOAL_DEVICE static bool all_below(int a, int b) { return a * kDown / kAcross > b; }
  SHOAL_DEVICE static bool is_below(int a, int b) {
    return a * kDown / kAcross == b ? row(a) > col(b) : all_below(a, b);
  }
  SHOAL_DEVICE static bool is_diagonal(int a, int b) { return a * kDown / kAcross == b && row(a) == col(b); }
  SHOAL_DEVICE static bool in_this_warp(int column) {
    return kSize <= gpu::kWarp || (column & (kAcross - 1)) * kDown / gpu::kWarp == gpu::warp_index();
  }

  template <class F>
  SHOAL_DEVICE void for_columns(F f) const {
    SHOAL_UNROLL
    for (int b = 0; b < kCols; ++b)
      if (kAcross * b >= start_) f(b);
  }

  // Calls f(register, address or null, a, b) for this thread's places, but not for the columns before the start.
  template <class F>
  SHOAL_DEVICE void for_entries(const Batch& batch, const Matrix<T>& x, F f) {
    T* corner = &x(i() - start_, j() - start_);
    unsigned present = 0;
    SHOAL_UNROLL
    for (int a = 0; a < kRows; ++a) present |= unsigned{unsigned(row(a) - start_) < unsigned(batch.rows)} << a;
    for_columns([&](int b) {
      T* column = corner + kAcross * b * x.col_stride;
      const unsigned rows = col(b) - start_ < batch.cols ? present : 0;
      SHOAL_UNROLL
      for (int a = 0; a < kRows; ++a)
        f(a_[a][b], (rows >> a & 1) != 0 ? column + kDown * a * x.row_stride : nullptr, a, b);
    });
  }

  // Calls f(Fixed<a>, k) for each step k, which lies in the rows of tile a.
  template <bool kBackward, class F>
  SHOAL_DEVICE void for_steps(F f) const {
    gpu::for_constants<0, kRows>([&](auto count) {
      constexpr int kTop = kBackward ? kRows - 1 - count.value : count.value;
      const int steps = kTop * kDown < start_ ? 0 : smaller(end_ - kTop * kDown, kDown);
      SHOAL_UNROLL_BY(1)
      for (int step = 0; step < steps; ++step) f(Fixed<kTop>{}, kTop * kDown + (kBackward ? steps - 1 - step : step));
    });
  }

  template <int kTop>
  SHOAL_DEVICE void publish(int k, T top, T factor) {
    s_.v[k & 1].template write<kTop, kRows>(i(),
                                            [&](int a) { return a == kTop ? top : a_[a][kTop * kDown / kAcross]; });
    if (i() == 0) s_.factors[k & 1] = -factor;
  }

  // c -= tau v (v^H c) for the columns from `from` on, with the reflector that step k has published.
  template <int kTop>
  SHOAL_DEVICE void reflect(int k, int from) {
    constexpr int kLeft = kTop * kDown / kAcross;
    Team::sync();
    T v[kRows], dots[kCols];
    s_.v[k & 1].template read<kTop>(i(), v);
    const T factor = s_.factors[k & 1];
    SHOAL_UNROLL
    for (int b = kLeft; b < kCols; ++b) {
      dots[b] = conj(v[kTop]) * a_[kTop][b];
      SHOAL_UNROLL
      for (int a = kTop + 1; a < kRows; ++a) dots[b] = mul_add(conj(v[a]), a_[a][b], dots[b]);
    }
    SHOAL_UNROLL
    for (int b = kLeft; b < kCols; ++b) dots[b] = factor * gpu::reduce_lanes<kDown>(dots[b]);
    if (col(kLeft) < from) dots[kLeft] = T(0);
    SHOAL_UNROLL
    for (int b = kLeft; b < kCols; ++b) {
      SHOAL_UNROLL
      for (int a = kTop; a < kRows; ++a) a_[a][b] = mul_add(v[a], dots[b], a_[a][b]);
    }
  }

  Shared& s_;
  int start_, end_;  // of the steps
  T a_[kRows][kCols] = {};
};

template <class T, class Method>
__global__ void __launch_bounds__(Method::Team::kBlockSize, Method::kBlocks)
    qr_cyclic_kernel(const SHOAL_GRID_CONSTANT QrProblem p) {
  using Team = typename Method::Team;
  using R = Real<T>;
  // A spare team repeats the last matrix, and has read it before a team of its warp can overwrite it.
  const Index m = smaller(Team::matrix(), p.a.count - 1);
  const bool in_batch = m == Team::matrix();
  if (!Method::kStaged && !gpu::warp_any(in_batch)) return;
  Method method(p);
  const bool finite = !gpu::own_team_any<Method::kSize>(!method.load(p.a, m));
  const R info = qr_info<R>(finite, !gpu::own_team_any<Method::kSize>(!method.factor()));
  const R poison = info == 0 ? 0 : kNaN<R>;
  if (in_batch && Team::rank() == 0) p.info[m] = static_cast<std::int32_t>(info);
  if (in_batch && p.tau) method.store_tau(p.tau.matrix<T>(m), poison);
  SHOAL_UNROLL_BY(1)
  for (int result = 0; result < (p.q ? 2 : 1); ++result) {
    if (result == 1) method.form_q();
    method.store(result == 1 ? p.q : (p.r ? p.r : p.factors), m, !in_batch, result == 0 && p.r, poison);
  }
}

template <class T>
void qr_cyclic_of(Context& context, const QrProblem& p) {
  gpu::with_bucket_of<kQrCyclicBuckets, T>(larger(p.a.rows, p.a.cols), [&]<class, QrCyclicBucket kBucket>() {
    using Method = CyclicQr<T, kBucket.down, kBucket.across, kBucket.order>;
    gpu::launch(context, qr_cyclic_kernel<T, Method>, Method::Team::grid(p.a.count, Method::kTeamBytes), p);
  });
}

}  // namespace shoal::impl
