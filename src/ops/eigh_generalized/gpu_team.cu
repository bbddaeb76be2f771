// The generalized problem with a team of threads for each pencil: one kernel makes L and C, eigh solves C, and one
// more turns its vectors into the pencil's.
#include "gpu/column_team.hpp"
#include "math/conventions.hpp"
#include "math/sort.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/eigh_generalized/methods.hpp"

namespace shoal::impl {
namespace {

using gpu::kTile;

// A lower triangular matrix M, kept by columns, that each thread applies to its own row of `lines`. Up to `bound` it is
// padded with the identity. With rows and columns reversed, L^H is lower triangular too.
template <class T>
class Factor {
  using R = Real<T>;

 public:
  static Index elements(const gpu::ColumnTeams& teams) {
    return Index{teams.order} * (teams.common_pitch<T>() + teams.own_pitch() + 1);
  }

  SHOAL_DEVICE Factor(const gpu::ColumnTeams& teams, int n)
      : bound(teams.per_block > 1 ? teams.order : round_up(n, kTile)),
        columns{teams.memory<T>(), teams.common_pitch<T>()},
        lines{columns[teams.order], teams.own_pitch()},
        teams_(teams),
        n_(n),
        own_(teams.rank()),
        inverse_(reinterpret_cast<R*>(lines[teams.order])) {}

  SHOAL_DEVICE int place(int i, bool reversed) const { return reversed ? bound - 1 - i : i; }

  // Takes the lower triangle of x, or its reversed adjoint. Returns whether this thread's share is finite.
  SHOAL_DEVICE bool load(const Matrix<T>& x, bool reversed) const {
    bool finite = true;
    teams_.read(
        x, bound, [&](int i, int j) { return j <= i && i < n_; },
        [&](int i, int j, T y) {
          y = i != j ? y : T(i < n_ ? real(y) : R(1));
          finite &= is_finite(y);
          reversed ? columns[bound - 1 - i][bound - 1 - j] = conj(y) : columns[j][i] = y;
        });
    gpu::sync_block();
    if (own_ < bound) inverse_[own_] = 1 / real(columns[own_][own_]);
    gpu::sync_block();
    return finite;
  }

  // Replaces B by L, with a row in each thread. Returns the order of the first minor that is not positive definite.
  SHOAL_DEVICE int factor() const {
    int failed = 0;
    for (int first = 0; first < bound; first += kTile) {
      const bool active = own_ >= first && own_ < bound;
      T sums[kTile] = {};  // conjugated
      if (active) {
        SHOAL_UNROLL
        for (int r = 0; r < kTile; ++r) sums[r] = conj(columns[first + r][own_]);
        gpu::accumulate_tile(sums, columns, first, first, [&](int k) { return -conj(columns[k][own_]); });
      }
      SHOAL_UNROLL
      for (int r = 0; r < kTile; ++r) {
        if (active) columns[first + r][own_] = conj(sums[r]);
        gpu::sync_block();
        const auto top = gpu::Packet<T, kTile>::load(columns[first + r] + first);
        const R pivot = real(top.at[r]), inverse = reciprocal(sqrt(pivot));
        if (!(pivot > 0) && failed == 0) failed = first + r + 1;
        if (own_ == first + r) inverse_[own_] = inverse;
        sums[r] = sums[r] * inverse;
        SHOAL_UNROLL
        for (int later = r + 1; later < kTile; ++later)
          sums[later] = mul_add(-sums[r], top.at[later] * inverse, sums[later]);
      }
      gpu::sync_block();
      SHOAL_UNROLL
      for (int r = 0; r < kTile; ++r)
        if (active)
          columns[first + r][own_] = own_ > first + r ? conj(sums[r]) : T(own_ == first + r ? real(sums[r]) : R(0));
      gpu::sync_block();
    }
    return failed;
  }

  // The position from 1 of the first zero on the diagonal of L, or 0.
  SHOAL_DEVICE int first_zero(bool reversed) const {
    int first = 0;
    for (int i = n_ - 1; i >= 0; --i)
      first = real(columns[place(i, reversed)][place(i, reversed)]) == 0 ? i + 1 : first;
    return first;
  }

  // x <- M^-1 x or M x for this thread's line.
  SHOAL_DEVICE void apply(bool solve) const {
    T* x = lines[own_];
    for (int done = 0; done < bound && own_ < bound; done += kTile) {
      const int first = solve ? done : bound - kTile - done;
      T sums[kTile] = {};
      gpu::accumulate_tile(sums, columns, first, solve ? first : first + kTile, [&](int k) { return x[k]; });
      SHOAL_UNROLL
      for (int r = 0; r < kTile && solve; ++r) {
        const auto top = gpu::Packet<T, kTile>::load(columns[first + r] + first);
        sums[r] = (x[first + r] - sums[r]) * inverse_[first + r];
        SHOAL_UNROLL
        for (int later = r + 1; later < kTile; ++later) sums[later] = mul_add(sums[r], top.at[later], sums[later]);
      }
      SHOAL_UNROLL
      for (int r = 0; r < kTile; ++r) x[first + r] = sums[r];
    }
  }

  const int bound;
  const Rows<T> columns, lines;

 private:
  const gpu::ColumnTeams& teams_;
  int n_, own_;
  R* inverse_;
};

struct Buffers {
  Batch c, factors;       // `factors` is the pencil's b if that holds L already
  std::int32_t* reduced;  // the info so far
};

template <class T>
__global__ void __launch_bounds__(gpu::kMostColumnThreads)
    reduce_kernel(const SHOAL_GRID_CONSTANT Pencil p, const SHOAL_GRID_CONSTANT Buffers to,
                  const SHOAL_GRID_CONSTANT gpu::ColumnTeams teams) {
  const int n = p.standard.order(teams.matrix()), own = teams.rank();
  if (!gpu::warp_any(n > 0)) return;
  const Index m = smaller(teams.matrix(), p.b.count - 1);
  const Factor<T> factor(teams, n);
  const Rows<T> x = factor.lines;
  const bool reversed = p.itype != 1, factored = p.factored;

  // Line j is column j of A, and later of the adjoint of the first product.
  bool finite = true;
  teams.read(
      p.standard.a.matrix<T>(m), factor.bound, [&](int i, int j) { return j <= i && i < n; },
      [&](int i, int j, T y) {
        if (j > i) return;
        y = i == j ? T(real(y)) : y;
        finite &= is_finite(y);
        i = factor.place(i, reversed), j = factor.place(j, reversed);
        x[i][j] = conj(y), x[j][i] = y;
      });
  int failed = p.factor_info ? *p.factor_info.pointer<std::int32_t>(m) : 0;
  if (!factored) {
    finite &= factor.load(p.b.matrix<T>(m), false);
    failed = factor.factor();
    teams.write(to.factors.matrix<T>(m), n, n, [&](int i, int j) { return factor.columns[j][i]; });
    gpu::sync_block();
  }
  const bool loaded_finite = (factored || reversed) && factor.load(to.factors.matrix<T>(m), reversed);
  if (factored && !p.factor_info) finite &= loaded_finite, failed = factor.first_zero(reversed);
  SHOAL_UNROLL_BY(1)
  for (int side = 0; side < 2; ++side) {
    factor.apply(!reversed);
    gpu::sync_block();
    for (int k = 0; k <= own && own < factor.bound && side == 0; ++k) {
      const T below = x[own][k], above = x[k][own];
      x[own][k] = conj(above), x[k][own] = conj(below);
    }
    gpu::sync_block();
  }
  teams.write(to.c.matrix<T>(m), n, n,
              [&](int i, int j) { return x[factor.place(j, reversed)][factor.place(i, reversed)]; });
  finite = !teams.any(!finite);
  if (own == 0 && n > 0) to.reduced[m] = finite ? failed : SHOAL_INFO_NOT_FINITE;
}

template <class T>
__global__ void __launch_bounds__(gpu::kMostColumnThreads)
    restore_kernel(const SHOAL_GRID_CONSTANT Pencil p, const SHOAL_GRID_CONSTANT Buffers from,
                   const SHOAL_GRID_CONSTANT gpu::ColumnTeams teams) {
  using R = Real<T>;
  const Eigenproblem& s = p.standard;
  const int n = s.order(teams.matrix()), own = teams.rank(), count = smaller(s.w.rows, n - s.first);
  if (!gpu::warp_any(n > 0)) return;
  const Index m = smaller(teams.matrix(), p.b.count - 1);
  const std::int32_t reduced = n > 0 ? from.reduced[m] : 0;
  if (own == 0 && n > 0) s.info[m] = pencil_info(reduced, s.info[m]);
  if (own < count && reduced != 0) s.w.matrix<R>(m)(own, 0) = kNaN<R>;
  if (!s.v) return;

  const Factor<T> factor(teams, n);
  const bool reversed = p.itype != 3;
  const Matrix<T> v = s.v.matrix<T>(m);
  teams.read(
      v, factor.bound, [&](int i, int k) { return i < n && k < count; },
      [&](int i, int k, T y) { factor.lines[k][factor.place(i, reversed)] = y; });
  factor.load(from.factors.matrix<T>(m), reversed);
  factor.apply(reversed);
  if (own < count) {
    T* x = factor.lines[own];
    for (int i = 0; i < factor.bound / 2 && reversed; ++i) swap_where(true, x[i], x[factor.bound - 1 - i]);
    finish_vector(n, x, reduced == 0 ? R(0) : kNaN<R>);
  }
  gpu::sync_block();
  teams.write(v, n, count, [&](int i, int k) { return factor.lines[k][i]; });
}

template <class T>
gpu::ColumnTeams teams_for(int n) {
  gpu::ColumnTeams teams(n);
  return teams.holding<T>(Factor<T>::elements(teams));
}

template <class T>
void solve(Context& context, const Pencil& p, const Buffers& buffers) {
  const gpu::ColumnTeams teams = teams_for<T>(p.b.rows);
  Eigenproblem standard = p.standard;
  standard.a = buffers.c;
  gpu::launch(context, reduce_kernel<T>, teams.grid(p.b.count), p, buffers, teams);
  eigh(context, standard);
  gpu::launch(context, restore_kernel<T>, teams.grid(p.b.count), p, buffers, teams);
}

}  // namespace

bool team_fits(Context& context, const Pencil& p) {
  return with_type(p.b.dtype, [&]<class T>() { return teams_for<T>(p.b.rows).fit(context); });
}

void pencil_team(Context& context, const Pencil& p) {
  // A given factor is read where it is, unless the vectors of the standard problem will replace it.
  const bool stays = p.factored && (p.b.data == nullptr || p.b.data != p.standard.v.data);
  const Room square = {p.b.dtype, p.b.rows, p.b.rows}, factor = stays ? Room{} : square;
  const auto step = [&](Chunk part, const Batch& c, const Batch& factors, const Batch& reduced) {
    if (p.factored) copy(context, part(p.b), factors);
    const Buffers buffers = {c, factors ? factors : part(p.b), reduced.elements()};
    with_type(c.dtype, [&]<class T>() { solve<T>(context, part(p), buffers); });
  };
  with_temporaries(context, p.b.count, {square, factor, kOneInteger}, step, square.bytes() - factor.bytes());
}

}  // namespace shoal::impl
