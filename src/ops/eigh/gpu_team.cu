// eigh with a team of threads for each matrix, in one kernel and without scratch memory: Householder reduction, then
// divide and conquer and the transformation back, or bisection for eigenvalues alone. The graded matrices whose small
// eigenvalues divide and conquer would lose, go to gpu_rows.cu.
#include "gpu/launch.hpp"
#include "math/conventions.hpp"
#include "ops/eigh/bisection.hpp"
#include "ops/eigh/diagonal.hpp"
#include "ops/eigh/team_divide_conquer.hpp"
#include "ops/eigh/team_householder.hpp"
#include "ops/eigh/tuning.hpp"

namespace shoal::impl {
namespace {

SHOAL_DEVICE int triangle(int row) { return row * (row + 1) / 2; }

// Entry (i, j) of the matrix whose lower triangle is in s.reflectors.
template <class L, class T = typename L::Element>
SHOAL_DEVICE T staged_entry(const typename L::Shared& s, int i, int j) {
  const T x = s.reflectors[j <= i ? triangle(i) + j : triangle(j) + i];
  return j <= i ? x : conj(x);
}

// Reads the lower triangle along memory into shared memory, and returns its extent. Synchronizes.
template <class L, class T = typename L::Element>
SHOAL_DEVICE Real<T> stage_triangle(typename L::Shared& s, const Matrix<T>& a, int n) {
  const int i = L::row();
  const bool by_rows = a.row_major();
  const Index along = by_rows ? a.row_stride : a.col_stride;
  const T* line = a.data + i * (by_rows ? a.col_stride : a.row_stride);
  const int low = by_rows ? i : 0, length = i >= n ? 0 : (by_rows ? n - i : i + 1);
  Extent<Real<T>> extent;
  constexpr int kInFlight = L::kOwned % 16 == 0 && sizeof(T) < 16 ? 16 : 8;
  SHOAL_UNROLL_BY(1)
  for (int base = 0; base < L::kOrder; base += kInFlight * L::kSplit) {
    T values[kInFlight];
    SHOAL_UNROLL
    for (int l = 0; l < kInFlight; ++l) {
      const int j = base + L::index(l);
      values[l] = unsigned(j - low) < unsigned(length) ? line[j * along] : T(0);
    }
    SHOAL_UNROLL
    for (int l = 0; l < kInFlight; ++l) {
      const int j = base + L::index(l);
      const T x = j == i ? T(real(values[l])) : a.oriented(values[l]);
      extent.add(x);
      if (i < L::kOrder && (by_rows ? j >= i : j <= i)) s.reflectors[by_rows ? triangle(j) + i : triangle(i) + j] = x;
    }
  }
  return L::Team::reduce(extent.value(), s.sums[1], gpu::Larger{});
}

enum class Structure { diagonal, level, graded };

// Leaves the sizes of the rows in s.d, or the entries of a diagonal matrix. Synchronizes.
template <class L, class R = typename L::R>
SHOAL_DEVICE Structure find_structure(typename L::Shared& s, int n, const Scaling<R>& scaling, R extent) {
  const int i = L::row();
  const RowSizes<R> sizes = {scaling.apply(extent)};
  const auto entry = [&](int j) { return scaling.apply(staged_entry<L>(s, i, j)); };
  const R size = i < n ? sizes.of(n, i, entry) : kInfinity<R>;
  bool coupled = !scaling.finite();
  SHOAL_UNROLL_BY(1)
  for (int j = i - 1; j >= 0 && i < n && !coupled; --j) coupled = largest_part(s.reflectors[triangle(i) + j]) != 0;
  const int found = L::Team::reduce(int{coupled} | int{sizes.small(size)} << 1, reinterpret_cast<int*>(s.sums[0]),
                                    [](int x, int y) { return x | y; });
  const Structure structure = found == 3 ? Structure::graded : (found == 1 ? Structure::level : Structure::diagonal);
  if (L::part() == 0 && i < n) s.d[i] = structure == Structure::diagonal ? real(staged_entry<L>(s, i, i)) : size;
  L::Team::sync();
  return structure;
}

// Hands each thread its part of a whole scaled row, in the order of s.d if `sort`. Returns the row's entry in column
// `steps` - 1.
template <class L, class T = typename L::Element>
SHOAL_DEVICE T take_row(typename L::Shared& s, const Scaling<Real<T>>& scaling, int n, int steps, bool sort,
                        T (&row)[L::kOwned]) {
  const auto take = [&](auto origin) {
    const int own = origin(smaller(L::row(), L::kOrder - 1));
    SHOAL_UNROLL
    for (int l = 0; l < L::kOwned; ++l) row[l] = scaling.apply(staged_entry<L>(s, own, origin(L::index(l))));
    return scaling.apply(staged_entry<L>(s, own, origin(steps - 1)));
  };
  if (!gpu::warp_any(sort)) return take([](int j) { return j; });
  int* origins = reinterpret_cast<int*>(s.e);
  if (const int i = L::row(); L::part() == 0) origins[sort && i < n ? rank_among(s.d, n, i) : i] = i;
  L::Team::sync();
  const T last = take([&](int j) { return origins[j]; });
  L::Team::sync();
  return last;
}

template <class L, class R = typename L::R>
SHOAL_DEVICE R eigenvalue_by_bisection(typename L::Shared& s, int n, bool graded) {
  const int i = L::row();
  const R d = i < n ? s.d[i] : 0, before = coupling_at(s.e, n, i - 1), after = coupling_at(s.e, n, i);
  const R bound = spectral_bound(L::Team::reduce(abs(d) + abs(before) + abs(after), s.sums[0], gpu::Larger{}));
  auto* rows = reinterpret_cast<SturmRow<R>*>(s.merge.poles);
  if (L::part() == 0) rows[i] = i < n ? sturm_row(d, before, bound, graded) : sturm_padding<R>();
  L::Team::sync();
  return i < n ? tridiagonal_eigenvalue(rows, n, i, bound, graded) : 0;
}

template <class L, class T = typename L::Element>
SHOAL_DEVICE void fix_phase(T (&x)[L::kOwned], Real<T> poison) {
  using R = Real<T>;
  R largest = 0;
  SHOAL_UNROLL
  for (int l = 0; l < L::kOwned; ++l) largest = larger(largest, abs_squared(x[l]));
  const R threshold = gpu::reduce_lanes<L::kSplit>(largest, gpu::Larger{}) * kLeadingShare<R>;
  int own = L::kOrder;
  T leading = T(0);
  SHOAL_UNROLL
  for (int l = L::kOwned - 1; l >= 0; --l)
    if (reaches(x[l], threshold)) own = L::index(l), leading = x[l];
  const int at = -gpu::reduce_lanes<L::kSplit>(-own, gpu::Larger{});
  const T phase = phase_of(gpu::reduce_lanes<L::kSplit>(own == at ? leading : T(0)));
  SHOAL_UNROLL
  for (int l = 0; l < L::kOwned; ++l) {
    x[l] = mul_add(x[l], phase, filled<T>(poison));
    if constexpr (kIsComplex<T>) x[l].im = L::index(l) == at ? poison : x[l].im;
  }
}

// Stores vectors first ... first + count - 1. Column-major output passes through shared memory, 8 rows at a time.
template <class L, class T = typename L::Element>
SHOAL_DEVICE void store_vectors(typename L::Shared& s, const Matrix<T>& v, const T (&x)[L::kOwned], int n, int first,
                                int count) {
  const int i = L::row();
  if (v.row_major()) {
    if (i < first || i >= first + count) return;
    T* to = &v(L::index(0), i - first);
    SHOAL_UNROLL
    for (int l = 0; l < L::kOwned; ++l) {
      if (L::index(l) < n) *to = v.oriented(x[l]);
      to += (L::index(l + 1) - L::index(l)) * v.row_stride;
    }
    return;
  }
  constexpr int kPitch = L::kChunk + 1;
  SHOAL_UNROLL
  for (int base = 0; base < L::kOrder; base += L::kChunk) {
    L::Team::sync();
    SHOAL_UNROLL
    for (int l = 0; l < L::kRun; ++l)
      if (i < L::kOrder) s.reflectors[i * kPitch + L::index(l)] = x[base / L::kSplit + l];
    L::Team::sync();
    const int r = L::Team::rank() % L::kChunk;
    SHOAL_UNROLL_BY(1)
    for (int k = L::Team::rank() / L::kChunk; k < count && base + r < n; k += L::kRows / L::kRun)
      v.set(base + r, k, s.reflectors[(first + k) * kPitch + r]);
  }
}

template <class L>
__global__ void __launch_bounds__(L::Team::kBlockSize, L::kBlocks)
    eigh_team_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p) {
  using T = typename L::Element;
  using R = Real<T>;
  using Team = typename L::Team;
  auto& s = *reinterpret_cast<typename L::Shared*>(gpu::shared_memory<char>() +
                                                   Team::index_in_block() * L::shared_bytes(bool(p.v)));
  const int i = L::row();
  int n = p.order(Team::matrix());
  if (!gpu::warp_any(n > 0)) return;
  const Index m = smaller(Team::matrix(), p.a.count - 1);
  const int steps = L::kRows * L::kSplit < gpu::kWarp ? p.a.rows : n;  // teams in one warp keep in step

  const R extent = stage_triangle<L>(s, p.a.matrix<T>(m), n);
  // Divide and conquer measures against entries of about 1.
  const Scaling<R> scaling = p.v ? Scaling<R>(extent) : lifted_scaling(extent);
  const Structure structure = find_structure<L>(s, n, scaling, extent);
  const bool graded = structure == Structure::graded, deferred = graded && p.v && L::kOrder <= kLargestGradedEighOrder;
  if (structure == Structure::diagonal && n > 0)
    write_diagonal_results<T>(p, m, n, s.d, Team::rank(), L::kRows * L::kSplit);
  if (deferred && Team::rank() == 0) p.info[m] = kDeferred;
  if (structure == Structure::diagonal || deferred) n = 0;
  if (!gpu::warp_any(n > 0)) return;
  if (Team::kPerBlock > 1) gpu::sync_warp();

  T x[L::kOwned];
  const T last = take_row<L>(s, scaling, n, steps, graded && !p.v, x);
  team_tridiagonalize<L>(s, x, last, steps);
  R value;
  if (p.v) {
    R tridiagonal_vector[L::kOwned];
    value = TeamDivideConquer<L>(s, n).solve(tridiagonal_vector);
    SHOAL_UNROLL
    for (int l = 0; l < L::kOwned; ++l) x[l] = tridiagonal_vector[l];
    team_transform_back<L>(s, x, steps);
  } else {
    value = eigenvalue_by_bisection<L>(s, n, graded);
  }

  value = scaling.undo(value);
  const bool in_range = Team::reduce(R(i < n && !is_finite(value)), s.sums[1], gpu::Larger{}) == 0;
  const R info = eigh_info<R>(scaling.finite(), true, in_range), poison = info == 0 ? 0 : kNaN<R>;
  const int count = smaller(p.w.rows, n - p.first);
  if (Team::rank() == 0 && n > 0) p.info[m] = static_cast<std::int32_t>(info);
  if (L::part() == 0 && i >= p.first && i < p.first + count) p.w.matrix<R>(m)(i - p.first, 0) = value + poison;
  if (!p.v) return;
  fix_phase<L>(x, poison);
  store_vectors<L>(s, p.v.matrix<T>(m), x, n, p.first, count);
}

}  // namespace

bool team_fits(Context& context, const Eigenproblem& p) {
  return !p.jacobi() && fits_a_bucket<kEighTeamBuckets>(context, p) &&
         gpu::with_bucket<kEighTeamBuckets, bool>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
           using L = TeamLayout<T, kBucket.order, kBucket.threads>;
           return L::Team::grid(p.a.count, L::shared_bytes(true)).fits(context);
         });
}

void eigh_team(Context& context, const Eigenproblem& p) {
  gpu::with_bucket<kEighTeamBuckets>(p.a.dtype, p.a.rows, [&]<class T, Bucket kBucket>() {
    using L = TeamLayout<T, kBucket.order, kBucket.threads>;
    gpu::launch(context, eigh_team_kernel<L>, L::Team::grid(p.a.count, L::shared_bytes(bool(p.v))), p);
  });
  if (p.v && p.a.rows <= kLargestGradedEighOrder) solve_deferred(context, p);
}

}  // namespace shoal::impl
