// Jacobi's method at any order, with a block for each matrix. A round applies n / 2 disjoint rotations at once, in the
// order of Brent and Luk, "The solution of singular-value and symmetric eigenvalue problems on multiprocessor arrays",
// SIAM J. Sci. Stat. Comput. 6, 1985.
#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "math/hermitian_jacobi.hpp"
#include "ops/eigh/block_io.hpp"
#include "ops/eigh/methods.hpp"

namespace shoal::impl {
namespace {

// A block's working memory, for an even order. An odd matrix gets a row and a column of zeros.
template <class T>
struct JacobiWork {
  struct Pair {
    Rotation<T> rotation;
    int p, q;
  };
  Rows<T> a, z;
  Real<T>* d;
  Pair* pairs;

  SHOAL_INLINE static Index bytes(Index order, bool vectors) {
    return round_up(
        order * (order + 1) * Index{sizeof(T)} * (vectors ? 2 : 1) + order * Index{sizeof(T) + sizeof(Pair)}, 16);
  }
  SHOAL_DEVICE JacobiWork(std::byte* memory, int order, bool vectors)
      : a{reinterpret_cast<T*>(memory), order + 1},
        z{a[order], order + 1},
        d(reinterpret_cast<Real<T>*>(z[vectors ? order : 0])),
        pairs(reinterpret_cast<Pair*>(d + order)) {}
};

// Calls f(i, j) over rows x cols with the block's threads.
template <class F>
SHOAL_DEVICE void for_grid(int rows, int cols, F f) {
  const int down = gpu::block_size() / cols, across = gpu::block_size() % cols;
  for (int i = gpu::thread_index() / cols, j = gpu::thread_index() % cols; i < rows;) {
    f(i, j);
    i += down, j += across;
    if (j >= cols) ++i, j -= cols;
  }
}

// |a_pq| > eps sqrt(|a_pp a_qq|). Once no entry is, the matrix is as good as diagonal.
template <class T, class R = Real<T>>
SHOAL_DEVICE bool needs_rotation(T entry, R top, R bottom) {
  return couples(abs_squared(entry), top, bottom, R(kSmallestNormal<R>), kEps<R>);
}

// The pairs of a round are those of a round-robin tournament, in which the last player keeps its seat.
template <class T>
SHOAL_DEVICE void rotate_round(const JacobiWork<T>& work, int order, int round, bool vectors) {
  const int half = order / 2, moving = order - 1;
  const Rows<T> a = work.a;
  for (int k = gpu::thread_index(); k < half; k += gpu::block_size()) {
    const int p = (round + k) % moving, q = k == 0 ? moving : (round + moving - k) % moving;
    const bool turn = needs_rotation(a[q][p], work.d[p], work.d[q]);
    const JacobiRotation<T> rotation = jacobi_rotation(work.d[p], work.d[q], a[q][p], turn);
    work.d[p] -= rotation.shift, work.d[q] += rotation.shift;
    if (turn) a[q][p] = a[p][q] = T(0);
    work.pairs[k] = {rotation, p, q};
  }
  gpu::sync_block();
  // Each 2 x 2 block below the diagonal is rotated from both sides, and mirrored.
  for_grid(half / 2, half, [&](int distance, int j) {
    const int i = j + distance + 1 < half ? j + distance + 1 : j + distance + 1 - half;
    if (2 * (distance + 1) == half && i < j) return;
    const auto rows = work.pairs[i], cols = work.pairs[j];
    T pp = a[rows.p][cols.p], pq = a[rows.p][cols.q], qp = a[rows.q][cols.p], qq = a[rows.q][cols.q];
    const Rotation<T> from_left = {rows.rotation.c, conj(rows.rotation.s)};
    cols.rotation.apply(pp, pq), cols.rotation.apply(qp, qq), from_left.apply(pp, qp), from_left.apply(pq, qq);
    a[rows.p][cols.p] = pp, a[rows.p][cols.q] = pq, a[rows.q][cols.p] = qp, a[rows.q][cols.q] = qq;
    a[cols.p][rows.p] = conj(pp), a[cols.q][rows.p] = conj(pq), a[cols.p][rows.q] = conj(qp),
    a[cols.q][rows.q] = conj(qq);
  });
  for_grid(vectors ? half : 0, order, [&](int k, int j) {
    const auto pair = work.pairs[k];
    pair.rotation.apply(work.z[pair.p][j], work.z[pair.q][j]);
  });
  gpu::sync_block();
}

template <class T>
SHOAL_DEVICE void solve_matrix(const Eigenproblem& p, Index m, int n, std::byte* memory, Real<T>* partial) {
  using R = Real<T>;
  const int order = round_up(n, 2);
  const bool vectors = bool(p.v);
  const JacobiWork<T> work(memory, order, vectors);
  const Matrix<T> a = p.a.matrix<T>(m);
  const auto [extent, off_diagonal] = block_extents(a, n, partial);
  const Scaling<R> scaling = lifted_scaling(extent, off_diagonal);
  const auto total = [&](R x) {
    gpu::sync_block();
    return gpu::reduce_block(x, partial);
  };
  R squares = 0;
  for_grid(order, order, [&](int i, int j) {
    const T x = i < n && j < n ? scaling.apply(a.hermitian(i, j)) : T(0);
    squares += abs_squared(x);
    work.a[i][j] = i == j ? T(0) : x;
    if (i == j) work.d[i] = real(x);
    if (vectors) work.z[i][j] = T(i == j ? 1 : 0);
  });
  const JacobiLimits<R> limits(p.iteration, n, total(squares));
  bool converged = false;
  for (int sweep = 0;; ++sweep) {
    bool needed = false;
    squares = 0;
    for_grid(order, order, [&](int i, int j) {
      squares += abs_squared(work.a[i][j]), needed |= needs_rotation(work.a[i][j], work.d[j], work.d[i]);
    });
    converged = !gpu::block_any(needed) || (!limits.relative && total(squares) <= 2 * limits.off_squared);
    if (converged || sweep == limits.sweeps) break;
    for (int round = 0; round < order - 1; ++round) rotate_round(work, order, round, vectors);
  }
  block_finish(p, m, n, work.d, work.z, scaling, converged, p.sort);
}

constexpr int kMostThreads = 512;
constexpr std::size_t kPartialBytes = kMostThreads / gpu::kWarp * sizeof(double);

// Works in shared memory if `scratch` is null.
template <class T>
__global__ void __launch_bounds__(kMostThreads)
    eigh_jacobi_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, std::byte* scratch, Index bytes) {
  std::byte* memory =
      scratch != nullptr ? scratch + gpu::block_index() * bytes : gpu::shared_memory<std::byte>() + kPartialBytes;
  for (Index m = gpu::block_index(); m < p.a.count; m += gpu::grid_size()) {
    if (const int n = p.order(m); n > 0) solve_matrix<T>(p, m, n, memory, gpu::shared_memory<Real<T>>());
    gpu::sync_block();
  }
}

template <class T>
void solve(Context& context, const Eigenproblem& p) {
  const Index order = round_up(p.a.rows, 2), bytes = JacobiWork<T>::bytes(order, bool(p.v));
  const bool on_chip = kPartialBytes + bytes <= context.device->shared_bytes;
  const Index blocks =
      on_chip ? smaller<Index>(p.a.count, 1 << 20)
              : items_that_fit(context, smaller<Index>(p.a.count, Index{2} * context.device->multiprocessors), bytes);
  const Scratch scratch(context, on_chip ? 0 : blocks * bytes);
  const auto threads = static_cast<int>(smaller<Index>(round_up(order * order / 8 + 1, gpu::kWarp), kMostThreads));
  gpu::launch(context, eigh_jacobi_kernel<T>, {blocks, threads, kPartialBytes + (on_chip ? bytes : 0)}, p,
              scratch.get(), bytes);
}

}  // namespace

void eigh_jacobi(Context& context, const Eigenproblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem); });
}

}  // namespace shoal::impl
