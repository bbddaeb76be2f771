// Jacobi's method in registers, with a row in each thread: one warp has those of A and another those of the vectors,
// for as many matrices as fit. Rounds rotate the even and the odd pairs of neighbours in turn, and swap them, so all
// pairs meet in n rounds and the order is then reversed (Luk and Park, "On parallel Jacobi orderings", SIAM J. Sci.
// Stat. Comput. 10, 1989).
#include "gpu/team.hpp"
#include "math/hermitian_jacobi.hpp"
#include "ops/common/eigenpairs.hpp"
#include "ops/eigh/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T>
struct alignas(smaller(2 * sizeof(T), 16)) Turn {
  T s;
  Real<T> c;
};

template <class T, int N>
struct alignas(16) JacobiShared {
  Turn<T> turns[2][N / 2];  // of the even and of the odd pairs
  alignas(16) Real<T> d[N], list[N];
  int places[N];
  T vectors[N][N + 1];  // last, since eigenvalues alone do not need it

  SHOAL_INLINE static constexpr int bytes(bool vectors) {
    return round_up(int{sizeof(JacobiShared)} - (vectors ? 0 : N * (N + 1) * int{sizeof(T)}), 16) | 16;
  }
};

// Row i of a matrix that is padded with zeros to `order`. The diagonal of A is kept apart.
template <class T, int N>
struct JacobiRow {
  using R = Real<T>;
  JacobiShared<T, N>& s;
  int order, i;
  bool writer;  // of a matrix's shared memory: it has a row of A
  R d;
  T x[N];

  // Calls f(j) for j = kFirst, kFirst + kStep, ... below the order, and for a few more.
  template <int kFirst, int kStep, class F>
  SHOAL_DEVICE void for_columns(F f) const {
    SHOAL_UNROLL
    for (int j = kFirst; j + kStep <= N; j += kStep) {
      if (const int run = (j - kFirst) / 4 * 4 + kFirst; run <= N - 8 || run + kStep <= order) f(j);
    }
  }

  // Makes the rotation of this row's pair, and applies it from the left.
  template <int kOdd>
  SHOAL_DEVICE void rotate_rows(bool going, const JacobiLimits<R>& limits) {
    const bool top = i % 2 == kOdd, paired = top ? i + 1 < order : i > 0;
    const int partner = gpu::lane_index() + (paired ? (top ? 1 : -1) : 0), first = top ? i : i - 1;
    T own = T(0);
    for_columns<kOdd, 2>([&](int j) {
      const bool pair = j == first;
      own = select(pair, x[j] + x[j + 1], own), x[j] = select(pair, T(0), x[j]),
      x[j + 1] = select(pair, T(0), x[j + 1]);
    });
    // Rounding makes the two triangles differ, so both threads take the mean.
    own = top ? conj(own) : own;
    const T below = (own + gpu::shuffle(own, partner)) * R(0.5);
    const R other = gpu::shuffle(d, partner), above = top ? d : other, under = top ? other : d;
    const auto rotation = jacobi_rotation(above, under, below, going && limits.worth_turning(below, above, under));
    const Turn<T> turn = paired ? Turn<T>{rotation.s, rotation.c} : Turn<T>{T(1), 0};
    if (writer && top && i + 1 < N) s.turns[kOdd][i / 2] = turn;
    if (paired) d = top ? other + rotation.shift : other - rotation.shift;
    const T factor = top || !paired ? turn.s : -conj(turn.s);
    for_columns<0, 1>([&](int j) { x[j] = mul_add(turn.c, gpu::shuffle(x[j], partner), factor * x[j]); });
  }

  template <int kOdd>
  SHOAL_DEVICE void rotate_columns() {
    for_columns<kOdd, 2>([&](int j) {
      const Turn<T> turn = s.turns[kOdd][j / 2];
      const T left = x[j], right = x[j + 1];
      x[j] = mul_add(turn.c, right, conj(turn.s) * left), x[j + 1] = mul_add(turn.c, left, -turn.s * right);
    });
  }

  // Combines a number from each row of A, and hands it to both warps.
  template <class Op = gpu::Plus>
  SHOAL_DEVICE R over_rows(R y, Op op = {}) const {
    gpu::sync_block();
    if (writer) s.list[i] = y;
    gpu::sync_block();
    y = s.list[0];
    for (int k = 1; k < order; ++k) y = op(y, s.list[k]);
    return y;
  }
  SHOAL_DEVICE R squares() const {
    R sum = 0;
    for_columns<0, 1>([&](int j) { sum = dot_add(x[j], x[j], sum); });
    return sum;
  }
};

template <class T, int N>
__global__ void __launch_bounds__(2 * gpu::kWarp) eigh_jacobi_rows_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p) {
  using R = Real<T>;
  using Shared = JacobiShared<T, N>;
  const int order = p.a.rows, per_block = gpu::kWarp / order, team = gpu::lane_index() / order;
  const int member = smaller(team, per_block - 1), i = gpu::lane_index() - team * order;
  const Index m = gpu::block_index() * per_block + member;
  const int n = team == member ? p.order(m) : 0;
  if (!gpu::block_any(n > 0)) return;
  auto& s = *reinterpret_cast<Shared*>(gpu::shared_memory<char>() + member * Shared::bytes(bool(p.v)));
  const bool of_a = gpu::warp_index() == 0, writer = of_a && team == member;
  JacobiRow<T, N> row = {s, order, i, writer, 0, {}};

  const Matrix<T> a = p.a.matrix<T>(smaller(m, p.a.count - 1));
  Extent<R> on, off;
  if (of_a && i < n) {
    on.add(row.d = real(a(i, i)));
    SHOAL_UNROLL
    for (int j = 0; j < N; ++j) off.add(row.x[j] = j < n && j != i ? a.hermitian(i, j) : T(0));
  }
  for (int j = i; j < N && writer; j += order) s.turns[j % 2][j / 2] = {T(1), 0}, s.d[j] = 0;
  const R off_diagonal = row.over_rows(off.value(), gpu::Larger{});
  const Scaling<R> scaling =
      lifted_scaling(larger(row.over_rows(on.value(), gpu::Larger{}), off_diagonal), off_diagonal);
  row.d = scaling.apply(row.d);
  SHOAL_UNROLL
  for (int j = 0; j < N; ++j) row.x[j] = of_a ? scaling.apply(row.x[j]) : T(i == j ? 1 : 0);
  const JacobiLimits<R> limits(p.iteration, order, row.over_rows(mul_add(row.d, row.d, row.squares())));

  bool going = true;
  int sweep = 0;
  SHOAL_UNROLL_BY(1)
  for (;; ++sweep) {
    if (writer) s.d[i] = row.d;
    gpu::sync_block();
    bool large = false;
    if (of_a)
      row.template for_columns<0, 1>(
          [&](int j) { large |= couples(abs_squared(row.x[j]), row.d, s.d[j], R(kSmallestNormal<R>), kEps<R>); });
    const R squares = row.over_rows(large ? row.squares() : R(0));
    going = going && n > 0 && squares > (limits.relative ? R(0) : 2 * limits.off_squared);
    if (sweep == limits.sweeps || !gpu::block_any(going)) break;
    SHOAL_UNROLL_BY(1)
    for (int round = sweep * order; round < (sweep + 1) * order; ++round) {
      gpu::for_constants<0, 2>([&](auto odd) {
        constexpr int kOdd = decltype(odd)::value;
        if (round % 2 != kOdd) return;
        if (of_a) row.template rotate_rows<kOdd>(going, limits);
        gpu::sync_block();
        row.template rotate_columns<kOdd>();
      });
    }
  }

  const auto origin = [&](int j) { return sweep % 2 == 0 ? j : order - 1 - j; };
  const bool overflows = row.over_rows(R(!is_finite(scaling.undo(row.d)))) != 0;
  const R info = eigh_info<R>(scaling.finite(), !going, !overflows), poison = poison_for(info, p);
  if (writer) s.d[origin(i)] = row.d;
  gpu::sync_block();
  if (of_a && i < n) {
    const int k = (s.places[i] = p.sort ? rank_among(s.d, n, i) : i) - p.first;
    if (k >= 0 && k < p.w.rows) p.w.matrix<R>(m)(k, 0) = scaling.undo(s.d[i]) + poison;
    if (i == 0) p.info[m] = static_cast<std::int32_t>(info);
  }
  if (!p.v) return;
  gpu::sync_block();
  SHOAL_UNROLL
  for (int j = 0; j < N; ++j)
    if (!of_a && i < n && j < order && origin(j) < n) s.vectors[s.places[origin(j)]][i] = row.x[j];
  gpu::sync_block();
  if (of_a && i < n) finish_vector(n, s.vectors[i], poison);
  gpu::sync_block();
  const Matrix<T> v = p.v.matrix<T>(smaller(m, p.a.count - 1));
  for (int line = gpu::warp_index(); line < n && i < n; line += 2) {
    const int j = v.row_major() ? line : i, k = v.row_major() ? i : line;
    if (k >= p.first && k < p.first + p.v.cols) v.set(j, k - p.first, s.vectors[k][j]);
  }
}

}  // namespace

void eigh_jacobi_rows(Context& context, const Eigenproblem& p) {
  gpu::with_bucket<kEighJacobiBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    const int per_block = gpu::kWarp / p.a.rows;
    const std::size_t bytes = per_block * JacobiShared<T, kBucket.order>::bytes(bool(p.v));
    gpu::launch(context, eigh_jacobi_rows_kernel<T, kBucket.order>,
                {ceil_div(p.a.count, per_block), (p.v ? 2 : 1) * gpu::kWarp, bytes}, p);
  });
}

}  // namespace shoal::impl
