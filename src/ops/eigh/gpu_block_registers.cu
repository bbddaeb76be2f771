// The end of the reduction, from the order at which the triangle fits the registers of a block.
#include "gpu/cyclic.hpp"
#include "gpu/launch.hpp"
#include "math/grading.hpp"
#include "math/reflector.hpp"
#include "ops/eigh/block_stages.hpp"
#include "ops/eigh/block_tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kSide = 16, kThreads = kSide * kSide, kWarps = kThreads / gpu::kWarp;

// Thread (i, j) has the entries (16 a + i, 16 b + j) for b <= a < kTiles. The tiles on the diagonal are whole.
template <class T, int kTiles>
class CyclicHouseholder {
  using R = Real<T>;
  using Vector = gpu::CyclicVector<T, kSide, kTiles>;
  using Run = typename Vector::Run;
  static constexpr int kOrder = kSide * kTiles, kRun = Vector::kRun;

 public:
  struct Shared {
    Vector u[2], q;
    T tau;
    alignas(16) R gammas[kWarps];
    // The pitches spread the stores of a warp over the banks.
    T across[kSide][kOrder + (sizeof(T) == 4 ? 2 : 1)], down[kSide][kOrder + (kTiles % 2 == 0 ? kSide : 0)];
  };

  SHOAL_DEVICE CyclicHouseholder(const Reductions<T>& r, Index m, int n)
      : s_(*gpu::shared_memory<Shared>()),
        far_{r.reflectors[m], r.pitch},
        d_(r.d[m]),
        e_(r.e[m]),
        tau_(r.tau[m]),
        n_(n) {
    SHOAL_UNROLL
    for (int a = 0; a < kTiles; ++a) {
      const int row = kSide * a + i();
      const T* from = far_[row] + j();
      SHOAL_UNROLL
      for (int b = 0; b < a; ++b) a_[a][b] = row < n ? from[kSide * b] : T(0);
      const int col = kSide * a + j();
      const T x = larger(row, col) < n ? far_[larger(row, col)][smaller(row, col)] : T(0);
      a_[a][a] = row >= col ? x : conj(x);
    }
    if (j() < kTiles) s_.u[n % 2](i(), j()) = T(0);
    if (gpu::thread_index() == 0) s_.tau = T(0);
    gpu::sync_block();
  }

  // Step r applies the reflector of row r, and makes that of row r - 1. The first has none to apply. What is left, of
  // kRest tiles, goes back to memory.
  template <int kRest>
  SHOAL_DEVICE void reduce() {
    gpu::for_constants<kTiles, kRest, -1>([&](auto tiles) {
      constexpr int kLive = decltype(tiles)::value;
      SHOAL_UNROLL_BY(1)
      for (int r = smaller(n_, kSide * kLive); r > kSide * (kLive - 1); --r) {
        apply<kLive>(r);
        if (gpu::warp_index() == (r - 1) % kSide / 2) publish_reflector<kLive>(r - 1);
        gpu::sync_block();
      }
    });
    if constexpr (kRest > 0) {
      apply<kRest>(kSide * kRest);
      SHOAL_UNROLL
      for (int a = 0; a < kRest; ++a) {
        T* to = far_[kSide * a + i()] + j();
        SHOAL_UNROLL
        for (int b = 0; b <= a; ++b) to[kSide * b] = a_[a][b];
      }
    }
  }

 private:
  SHOAL_DEVICE static int i() { return gpu::thread_index() >> 4; }
  SHOAL_DEVICE static int j() { return gpu::thread_index() & 15; }

  template <int kLive>
  SHOAL_DEVICE void apply(int r) {
    T u[kLive];
    s_.u[r % 2].read(j(), u);
    multiply(u, s_.u[r % 2]);
    gpu::sync_block();
    gather<kLive>(s_.u[r % 2], r);
    gpu::sync_block();
    update(u, s_.u[r % 2]);
  }

  // This thread's terms of A u. An entry below the tiles of the diagonal counts for its row and for its column.
  template <int kLive>
  SHOAL_DEVICE void multiply(const T (&u)[kLive], const Vector& whole) {
    T down[kLive] = {};
    Run own = {};
    SHOAL_UNROLL
    for (int a = 0; a < kLive; ++a) {
      if (a % kRun == 0) own = whole.run(i(), a);
      T across = a_[a][a] * u[a];
      SHOAL_UNROLL
      for (int b = 0; b < a; ++b)
        across = mul_add(a_[a][b], u[b], across), down[b] = mul_add(conj(a_[a][b]), own.at[a % kRun], down[b]);
      s_.across[j()][kSide * a + i()] = across;
    }
    SHOAL_UNROLL
    for (int b = 0; b < kLive - 1; ++b) s_.down[i()][kSide * b + j()] = down[b];
  }

  // q = tau A u, and each warp's part of gamma = |tau|^2 u^H A u. The reflector of row r goes to memory.
  template <int kLive>
  SHOAL_DEVICE void gather(Vector& whole, int r) {
    if (2 * gpu::warp_index() >= kLive) return;
    const int c = gpu::thread_index();
    T sums[4] = {}, q = T(0), u = T(0);
    if (c < r) {
      SHOAL_UNROLL
      for (int k = 0; k < kSide; ++k) sums[k % 4] += s_.across[k][c];
      if (i() < kLive - 1) {
        SHOAL_UNROLL
        for (int k = 0; k < kSide; ++k) sums[k % 4] += s_.down[k][c];
      }
      q = s_.tau * ((sums[0] + sums[1]) + (sums[2] + sums[3])), u = whole(j(), i());
      if (r < n_) far_[r][c] = u;
    }
    if (i() < kLive) s_.q(j(), i()) = q;
    const R gamma = gpu::reduce_lanes<gpu::kWarp>(dot_add(s_.tau * u, q, R(0)));
    if (gpu::lane_index() == 0) s_.gammas[gpu::warp_index()] = gamma;
  }

  // A -= u q^H + (q - gamma u) u^H
  template <int kLive>
  SHOAL_DEVICE void update(const T (&u)[kLive], const Vector& whole) {
    R gamma = s_.gammas[0];
    SHOAL_UNROLL
    for (int k = 1; 2 * k < kLive; ++k) gamma += s_.gammas[k];
    T q[kLive];
    s_.q.read(j(), q);
    Run own_u = {}, own_q = {};
    SHOAL_UNROLL
    for (int a = kLive - 1; a >= 0; --a) {
      if (a == kLive - 1 || a % kRun == kRun - 1) own_u = whole.run(i(), a), own_q = s_.q.run(i(), a);
      const T x = -own_u.at[a % kRun], w = mul_add(gamma, own_u.at[a % kRun], -own_q.at[a % kRun]);
      SHOAL_UNROLL
      for (int b = 0; b <= a; ++b) a_[a][b] = mul_add(w, conj(u[b]), mul_add(x, conj(q[b]), a_[a][b]));
    }
  }

  template <int kLive>
  SHOAL_DEVICE void publish_reflector(int r) {
    constexpr int kLast = kLive - 1;
    const T(&row)[kTiles] = a_[kLast];
    const int own = r % kSide, head_at = (own + kSide - 1) % kSide;
    const T last = j() < own ? row[kLast] : T(0);
    R sums[2] = {abs_squared(last), 0};
    SHOAL_UNROLL
    for (int b = 0; b < kLast; ++b) sums[b % 2] = dot_add(row[b], row[b], sums[b % 2]);
    const R squares = gpu::reduce_lanes<kSide>(sums[0] + sums[1]);
    const T head = gpu::shuffle(own > 0 ? last : row[larger(kLast - 1, 0)], head_at, kSide);
    const auto h = make_reflector(conj(head), squares, squares > kLeastSquares<R>);
    if (i() != own) return;
    if (j() == own) d_[r] = real(row[kLast]);
    if (r == 0) return;
    Vector& to = s_.u[r % 2];
    to.template write<0, kLive>(j(), [&](int b) { return conj(b == kLast ? last : row[b]); });
    if (j() == head_at) to(j(), (r - 1) / kSide) = h.head, e_[r - 1] = h.beta, tau_[r - 1] = s_.tau = h.tau;
  }

  Shared& s_;
  Rows<T> far_;
  R *d_, *e_;
  T* tau_;
  int n_;
  T a_[kTiles][kTiles];
};

template <class T, int kTiles, int kRest, int kBlocks>
__global__ void __launch_bounds__(kThreads, kBlocks)
    registers_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r, int top) {
  const int n = smaller(p.order(gpu::block_index()), top);
  if (n > kSide * kRest) CyclicHouseholder<T, kTiles>(r, gpu::block_index(), n).template reduce<kRest>();
}

template <class T, int kTiles>
constexpr std::size_t kSharedBytes = sizeof(typename CyclicHouseholder<T, kTiles>::Shared);

}  // namespace

int order_in_registers(const Context& context, shoal_dtype dtype) {
  int order = 0;
  for (const RegisterBucket& bucket : kEighRegisterBuckets) {
    const auto bytes = gpu::with_bucket<kEighRegisterBuckets, std::size_t>(
        dtype, bucket.order, [&]<class T, RegisterBucket kBucket>() { return kSharedBytes<T, kBucket.order / kSide>; });
    if ((bucket.types >> dtype & 1U) != 0 && bytes <= context.device->shared_bytes) order = bucket.order;
  }
  return order;
}

template <class T>
void reduce_in_registers(Context& context, const Eigenproblem& p, const Reductions<T>& r, int top) {
  while (top > 0) {
    top = gpu::with_bucket_of<kEighRegisterBuckets, T, int>(top, [&]<class, RegisterBucket kBucket>() {
      constexpr int kTiles = kBucket.order / kSide;
      gpu::launch(context, registers_kernel<T, kTiles, kBucket.rest / kSide, kBucket.blocks>,
                  {p.a.count, kThreads, kSharedBytes<T, kTiles>}, p, r, top);
      return kBucket.rest;
    });
  }
}

template void reduce_in_registers(Context&, const Eigenproblem&, const Reductions<float>&, int);
template void reduce_in_registers(Context&, const Eigenproblem&, const Reductions<double>&, int);
template void reduce_in_registers(Context&, const Eigenproblem&, const Reductions<Complex<float>>&, int);
template void reduce_in_registers(Context&, const Eigenproblem&, const Reductions<Complex<double>>&, int);

}  // namespace shoal::impl
