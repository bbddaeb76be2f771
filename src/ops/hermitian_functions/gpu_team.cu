// Matrix functions by eigh, and then a team of GPU threads for each matrix.
#include "gpu/async_copy.hpp"
#include "ops/common/gpu_packed_teams.hpp"
#include "ops/hermitian_functions/spectrum.hpp"

namespace shoal::impl {
namespace {

constexpr int kTile = 4;
template <class T>
constexpr int kLargestOrder = sizeof(T) == 16 ? 88 : 128;  // in a block of more than 256, complex128 spills

constexpr int team_threads(int n) { return ceil_div(n, kTile) * (ceil_div(n, kTile) + 1) / 2; }
template <class T>
constexpr int kMostThreads = round_up(team_threads(kLargestOrder<T>), gpu::kWarp);

// A team's shared memory starts with this. The images of the eigenvalues, their flags and the matrix follow.
template <class T>
struct alignas(16) Target {
  T* result;
  Real<T> poison;
};

template <class T>
struct TeamMemory {
  Target<T>& target;
  Rows<T> square;  // first the vectors, then the result
  Real<T>* images;
  bool* in_domain;

  static int bytes(int n) { return sizeof(Target<T>) + n * ((n | 1) * sizeof(T) + sizeof(Real<T>) + sizeof(bool)); }
  SHOAL_DEVICE TeamMemory(char* memory, int n)
      : target(*reinterpret_cast<Target<T>*>(memory)),
        square{reinterpret_cast<T*>(&target + 1), n | 1},
        images(reinterpret_cast<Real<T>*>(square[n])),
        in_domain(reinterpret_cast<bool*>(images + n)) {}
};

// Calls f(memory of the team, i, j, number of the entry) for the entries of the block's `count` matrices, with the
// threads along the rows.
template <class T, class F>
SHOAL_DEVICE void for_block_entries(const PackedTeams& teams, int count, int n, F f) {
  const unsigned magic = (1U << 20) / n + 1;  // for x / n, exact while x n < 2^20
  const int down = gpu::block_size() * magic >> 20, across = gpu::block_size() - down * n;
  int line = gpu::thread_index() * magic >> 20, j = gpu::thread_index() - line * n;
  SHOAL_UNROLL_BY(4)
  for (int k = gpu::thread_index(); k < count * n * n; k += gpu::block_size()) {
    const int team = line * magic >> 20;
    f(TeamMemory<T>(gpu::shared_memory<char>() + team * teams.bytes, n), line - team * n, j, k);
    line += down, j += across;
    if (j >= n) ++line, j -= n;
  }
}

// With S = n / 4 rounded up, thread (p, q), q <= p < S, forms the entries (p + r S, q + c S) and their mirror images.
// eigen.v is dense and row-major, and the rows of `result` run along memory.
template <class T>
__global__ void __launch_bounds__(kMostThreads<T>)
    rebuild_kernel(const SHOAL_GRID_CONSTANT Eigenproblem eigen, const SHOAL_GRID_CONSTANT Functions functions,
                   const SHOAL_GRID_CONSTANT Batch result, const SHOAL_GRID_CONSTANT PackedTeams teams) {
  using R = Real<T>;
  const int n = result.rows, side = ceil_div(n, kTile);
  const Index first = gpu::block_index() * teams.per_block;
  const int count = int(smaller<Index>(result.count - first, teams.per_block));
  const T* vectors = eigen.v.pointer<T>(first);
  for_block_entries<T>(teams, count, n, [&](const TeamMemory<T>& to, int i, int j, int k) {
    gpu::start_copy(&to.square[i][j], vectors + k);
  });

  const auto member = teams.member<char>(eigen);
  const TeamMemory<T> s(member.memory, n);
  const Matrix<R> w = eigen.w.matrix<R>(member.m);
  const ScalarFunction f = functions.at<R>(member.m);
  const R top = w(n - 1, 0), level = f.level(R(f.floor), top);
  for (int k = member.rank; k < member.n; k += teams.size) {
    const Image<R> image = image_of(f, w(k, 0), top, level);
    s.images[k] = image.value, s.in_domain[k] = image.in_domain;
  }
  const R solved = member.n > 0 && member.rank == 0 ? floor_info(f, R(f.floor), level, R(eigen.info[member.m])) : R(0);
  gpu::finish_copies();

  int p = int(sqrt(float(2 * member.rank))), outside = 0;
  p -= p * (p + 1) / 2 > member.rank;
  const int q = member.rank - p * (p + 1) / 2;
  const T *rows[kTile], *cols[kTile];
  SHOAL_UNROLL
  for (int r = 0; r < kTile; ++r)
    rows[r] = s.square[smaller(p + r * side, n - 1)], cols[r] = s.square[smaller(q + r * side, n - 1)];
  T sums[kTile][kTile] = {};
  SHOAL_UNROLL_BY(4)
  for (int k = 0; k < member.n; ++k) {
    SHOAL_UNROLL
    for (int c = 0; c < kTile; ++c) {
      const T scaled = conj(cols[c][k]) * s.images[k];
      SHOAL_UNROLL
      for (int r = 0; r < kTile; ++r) sums[r][c] = mul_add(rows[r][k], scaled, sums[r][c]);
    }
  }
  if (member.n > 0 && member.rank == 0) {
    bool finite = true;
    for (int k = n - 1; k >= 0; --k) outside = s.in_domain[k] ? outside : k + 1, finite &= is_finite(s.images[k]);
    const R info = function_info(solved, R(outside), finite);
    eigen.info[member.m] = static_cast<std::int32_t>(info);
    s.target = {result.pointer<T>(member.m), info == 0 ? 0 : kNaN<R>};
  }
  gpu::sync_block();
  SHOAL_UNROLL
  for (int l = 0; l < kTile * kTile; ++l) {
    const int r = l / kTile, c = l % kTile, i = p + r * side, j = q + c * side;
    if (i >= member.n || j >= member.n || (r < c && p == q)) continue;
    const T x = r == c && p == q ? T(real(sums[r][c])) : sums[r][c];
    s.square[j][i] = conj(x), s.square[i][j] = x;
  }
  gpu::sync_block();
  for_block_entries<T>(teams, count, n, [&](const TeamMemory<T>& from, int i, int j, int /*k*/) {
    const Matrix<T> to = {from.target.result, result.row_stride, result.col_stride, result.conjugated};
    to(i, j) = to.oriented(from.square[i][j]) + filled<T>(from.target.poison);
  });
}

template <class T>
PackedTeams teams_for(const Context& context, int n) {
  return {context, team_threads(n), TeamMemory<T>::bytes(n), 256};
}

}  // namespace

bool team_fits(Context& context, const MatrixFunction& p) {
  const Batch& a = p.spectrum.a;
  return with_type(a.dtype, [&]<class T>() {
    return a.rows <= kLargestOrder<T> && teams_for<T>(context, a.rows).grid(1).fits(context);
  });
}

void function_team(Context& context, const MatrixFunction& p) {
  after_eigh(context, p, false, [&](Chunk part, const Eigenproblem& eigen, const Batch& /*spare*/) {
    const Batch result = part(p.spectrum.v);  // is its own adjoint
    with_type(eigen.a.dtype, [&]<class T>() {
      const PackedTeams teams = teams_for<T>(context, eigen.a.rows);
      gpu::launch(context, rebuild_kernel<T>, teams.grid(part.length), eigen, part(p).f,
                  result.row_major() ? result : result.adjoint(), teams);
    });
  });
}

}  // namespace shoal::impl
