// eigh by Jacobi's method in registers. A warp has as many rings as fit, and each thread two rows of the vectors.
#include "ops/common/eigenpairs.hpp"
#include "ops/eigh/jacobi_ring.hpp"
#include "ops/eigh/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, int N>
struct JacobiShared {
  typename JacobiRing<T, N>::Shared ring;
  int columns[N];       // of the vectors, in the order of the results
  T vectors[N][N + 1];  // by columns; last, since eigenvalues alone do not need it

  SHOAL_INLINE static constexpr int bytes(bool vectors) {
    return round_up(int{sizeof(JacobiShared)} - (vectors ? 0 : N * (N + 1) * int{sizeof(T)}), 16) | 16;
  }
};

// Returns the number of sweeps, and leaves `going` false where the matrix has converged.
template <class T, int N, class F>
SHOAL_DEVICE int iterate(JacobiRing<T, N>& ring, const Eigenproblem& p, bool& going, bool vectors, F vector_entry) {
  using R = Real<T>;
  const int order = p.a.rows;
  const R on_diagonal = mul_add(ring.d[0], ring.d[0], ring.d[1] * ring.d[1]);
  const JacobiLimits<R> limits(p.iteration, order, ring.reduce(mul_add(R(2), ring.squares(), on_diagonal)));
  SHOAL_UNROLL_BY(1)
  for (int sweep = 0;; ++sweep) {
    const R squares = ring.reduce(ring.coupled() ? ring.squares() : R(0));
    going = going && squares > (limits.relative ? R(0) : limits.off_squared);
    if (sweep == limits.sweeps || !gpu::warp_any(going)) return sweep;
    const int first = sweep * order, last = first + order;
    SHOAL_UNROLL_BY(1)
    for (int even = first / 2 * 2; even < last; even += 2) {
      SHOAL_UNROLL
      for (int odd = 0; odd < 2; ++odd) {
        if (odd == 0 ? even < first : even + 1 == last) continue;
        ring.round(odd, order, going, limits);
        if (vectors) ring.turn_vectors(odd, vector_entry);
      }
    }
  }
}

template <class T, int N>
__global__ void __launch_bounds__(gpu::kWarp) eigh_jacobi_rows_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p) {
  using R = Real<T>;
  using Ring = JacobiRing<T, N>;
  using Shared = JacobiShared<T, N>;
  const int team = gpu::lane_index() / Ring::kThreads, member = smaller(team, Ring::kMatrices - 1);
  const Index m = smaller(gpu::block_index() * Ring::kMatrices + member, p.a.count - 1);
  const int n = team == member ? p.order(gpu::block_index() * Ring::kMatrices + member) : 0;
  if (!gpu::warp_any(n > 0)) return;
  auto& s = *reinterpret_cast<Shared*>(gpu::shared_memory<char>() + member * Shared::bytes(bool(p.v)));
  Ring ring = {s.ring, member * Ring::kThreads, gpu::lane_index() % Ring::kThreads, team != member};

  const Matrix<T> a = p.a.matrix<T>(m);
  Extent<R> on, off;
  SHOAL_UNROLL
  for (int k = 0; k < 2; ++k) on.add(ring.d[k] = ring.row(k) < n ? real(a(ring.row(k), ring.row(k))) : R(0));
  ring.for_entries([&](T& x, int i, int j) {
    off.add(x = larger(ring.row(i), ring.row(j)) < n ? a.hermitian(ring.row(i), ring.row(j)) : T(0));
  });
  const R off_diagonal = ring.reduce(off.value(), gpu::Larger{});
  const Scaling<R> scaling = lifted_scaling(larger(ring.reduce(on.value(), gpu::Larger{}), off_diagonal), off_diagonal);
  for (R& x : ring.d) x = scaling.apply(x);
  ring.for_entries([&](T& x, int /*i*/, int /*j*/) { x = scaling.apply(x); });

  constexpr bool kInRegisters = N * sizeof(T) <= kMostJacobiRowBytes;
  const bool vectors = p.v && n > 0;
  const auto own = [&](int i) { return ring.rank + i * Ring::kThreads; };
  T z[2][kInRegisters ? N : 1];
  const auto vector_entry = [&](int i, int j) -> T& {
    return kInRegisters ? z[i][kInRegisters ? j : 0] : s.vectors[j][own(i)];
  };
  SHOAL_UNROLL
  for (int e = 0; e < 2 * N; ++e)
    if (kInRegisters || vectors) vector_entry(e / N, e % N) = T(own(e / N) == e % N ? 1 : 0);

  bool going = n > 0;
  const int sweeps = iterate(ring, p, going, kInRegisters ? bool(p.v) : vectors, vector_entry);

  const auto origin = [&](int j) { return sweeps % 2 == 0 || j >= p.a.rows ? j : p.a.rows - 1 - j; };
  const bool overflows = ring.reduce(R(!is_finite(scaling.undo(larger(abs(ring.d[0]), abs(ring.d[1])))))) != 0;
  const R info = eigh_info<R>(scaling.finite(), !going, !overflows), poison = poison_for(info, p);
  if (ring.rank == 0 && n > 0) p.info[m] = static_cast<std::int32_t>(info);
  gpu::sync_warp();
  for (int k = 0; k < 2 && n > 0; ++k) s.ring.d[origin(ring.row(k))] = ring.d[k];
  SHOAL_UNROLL
  for (int e = 0; e < 2 * N; ++e)
    if (kInRegisters && vectors) s.vectors[e % N][own(e / N)] = vector_entry(e / N, e % N);
  gpu::sync_warp();
  SHOAL_UNROLL_BY(1)
  for (int i = ring.rank; i < n; i += Ring::kThreads) {
    const int place = p.sort ? rank_among(s.ring.d, n, i) : i, k = place - p.first;
    if (k >= 0 && k < p.w.rows) p.w.matrix<R>(m)(k, 0) = scaling.undo(s.ring.d[i]) + poison;
    s.columns[place] = origin(i);
    if (vectors) finish_vector(n, s.vectors[origin(i)], poison);
  }
  gpu::sync_warp();
  if (!vectors) return;
  const Matrix<T> v = p.v.matrix<T>(m);
  for (int line = 0; line < n; ++line) {
    for (int i = ring.rank; i < n; i += Ring::kThreads) {
      const int j = v.row_major() ? line : i, k = v.row_major() ? i : line;
      if (k >= p.first && k < p.first + p.v.cols) v.set(j, k - p.first, s.vectors[s.columns[k]][j]);
    }
  }
}

}  // namespace

void eigh_jacobi_rows(Context& context, const Eigenproblem& p) {
  gpu::with_bucket<kEighJacobiBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    constexpr int kMatrices = JacobiRing<T, kBucket.order>::kMatrices;
    const std::size_t bytes = kMatrices * JacobiShared<T, kBucket.order>::bytes(bool(p.v));
    gpu::launch(context, eigh_jacobi_rows_kernel<T, kBucket.order>, {ceil_div(p.a.count, kMatrices), gpu::kWarp, bytes},
                p);
  });
}

}  // namespace shoal::impl
