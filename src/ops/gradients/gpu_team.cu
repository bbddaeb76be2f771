// Cholesky's gradient with a column in the registers of each thread. Every step reads L by rows, which the whole team
// takes from shared memory at once.
#include "gpu/team.hpp"
#include "ops/gradients/tuning.hpp"

namespace shoal::impl {
namespace {

// A smaller L is padded with the identity, and G with zeros.
template <class T, int N>
struct GradientTeam {
  using Team = gpu::Team<N>;
  static constexpr int kWidth = smaller<int>(16 / sizeof(T), N);
  using Run = gpu::Packet<T, kWidth>;

  Run factor[N][N / kWidth];  // conjugated, and without the diagonal
  Real<T> diagonal[N], inverses[N];
  T square[N][N + 1];

  // y += conj(row k of L) x, before the diagonal.
  SHOAL_DEVICE void add_row(int k, T x, T (&y)[N]) const {
    SHOAL_UNROLL
    for (int first = 0; first < N; first += kWidth) {
      if (first >= k) continue;
      const Run run = factor[k][first / kWidth];
      SHOAL_UNROLL
      for (int e = 0; e < kWidth; ++e)
        if (first + e < k) y[first + e] = mul_add(run.at[e], x, y[first + e]);
    }
  }

  // x = L^-H x
  SHOAL_DEVICE void substitute(T (&x)[N]) const {
    SHOAL_UNROLL
    for (int k = N - 1; k >= 0; --k) x[k] = x[k] * inverses[k], add_row(k, -x[k], x);
  }

  // The columns become those of the adjoint, or only above the diagonal if `mirror`.
  SHOAL_DEVICE void exchange(T (&x)[N], bool mirror) {
    const int j = Team::rank();
    Team::sync();
    SHOAL_UNROLL
    for (int i = 0; i < N; ++i) square[i][j] = mirror && i == j ? T(real(x[i])) : x[i];
    Team::sync();
    SHOAL_UNROLL
    for (int i = 0; i < N; ++i)
      if (!mirror || i <= j) x[i] = conj(square[j][i]);
  }

  SHOAL_DEVICE void run(const CholeskyGradient& p) {
    const Index m = smaller(Team::matrix(), p.a.count - 1);
    const int n = p.a.rows, j = Team::rank();
    const Matrix<T> l = p.a.matrix<T>(m), g = p.g.matrix<T>(m), gradient = p.gradient.matrix<T>(m);
    T column[N], x[N];
    SHOAL_UNROLL
    for (int i = 0; i < N; ++i)
      column[i] = j < i && i < n ? l.get(i, j) : T(0), x[i] = j <= i && i < n ? g.get(i, j) : T(0);
    diagonal[j] = j < n ? real(l(j, j)) : 1, inverses[j] = 1 / diagonal[j];
    SHOAL_UNROLL
    for (int i = 0; i < N; ++i) factor[i][j / kWidth].at[j % kWidth] = conj(column[i]);
    Team::sync();
    SHOAL_UNROLL
    for (int k = 0; k < N; ++k) {
      const T half = x[k] * Real<T>(0.5);
      add_row(k, half, x), x[k] = half * diagonal[k];
    }
    SHOAL_UNROLL_BY(1)
    for (int side = 0;; ++side) {
      exchange(x, side != 1);
      if (side == 2) break;
      substitute(x);
    }
    SHOAL_UNROLL
    for (int i = 0; i < N; ++i)
      if (i < n && j < n && Team::matrix() == m) gradient.set(i, j, x[i]);
  }
};

template <class T, int N>
constexpr int kTeamBytes = gpu::Team<N>::template stride<T>(sizeof(GradientTeam<T, N>));

template <class T, int N>
__global__ void __launch_bounds__(gpu::Team<N>::kBlockSize)
    cholesky_gradient_kernel(const SHOAL_GRID_CONSTANT CholeskyGradient p) {
  char* memory = gpu::shared_memory<char>() + gpu::Team<N>::index_in_block() * kTeamBytes<T, N>;
  reinterpret_cast<GradientTeam<T, N>*>(memory)->run(p);
}

}  // namespace

void cholesky_gradient_team(Context& context, const CholeskyGradient& p) {
  gpu::with_bucket<kCholeskyGradientBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    constexpr int N = kBucket.order;
    gpu::launch(context, cholesky_gradient_kernel<T, N>, gpu::Team<N>::grid(p.a.count, kTeamBytes<T, N>), p);
  });
}

}  // namespace shoal::impl
