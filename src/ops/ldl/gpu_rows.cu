// ldl_factor with whole rows of the symmetric matrix in the registers of a team of at most a warp.
//
// Rows and columns stay where they are: an interchange only changes their `place`. A column is the mirror of its row,
// so the thread that holds the row publishes both, and no register is named at run time. Entries (i, j) and (j, i)
// differ by rounding, but only that of the row which is eliminated first is used.
#include "gpu/search.hpp"
#include "ops/common/gpu_team_image.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/ldl/bunch_kaufman.hpp"
#include "ops/ldl/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, int kThreads, int kOrder>
class RowLdl {
  using R = Real<T>;
  static constexpr int kOwned = ceil_div(kOrder, kThreads), kPerLine = 16 / sizeof(T);
  using Image = gpu::TeamImage<T, kThreads, kOrder, true>;
  using Line = gpu::Packet<T, kPerLine>;

  struct alignas(16) Row {
    T entries[kOwned * kThreads], diagonal, in_column_k;
  };

 public:
  static constexpr int kSize = kThreads;
  using Team = gpu::Team<kSize>;
  struct Shared {
    Row rows[2];                // the one at place k, and its rival
    T image[Image::kElements];  // first of A, and then of the result
    std::int16_t pivots[kOrder];
  };
  static constexpr int kTeamBytes = Team::template stride<T>(sizeof(Shared));

  SHOAL_DEVICE explicit RowLdl(const LdlFormat& format)
      : s_(*reinterpret_cast<Shared*>(gpu::shared_memory<char>() + Team::index_in_block() * kTeamBytes)),
        image_(s_.image, kTeamBytes),
        format_(format) {}

  // Returns whether the triangle is finite.
  SHOAL_DEVICE bool load(const Matrix<T>& from) {
    image_.load(from, format_.n, format_.n);
    bool finite = true;
    for_own([&](int r) {
      const int i = place_[r] = row(r), last = i < format_.n ? format_.n : 0;
      finite &= is_finite(diagonal_[r] = last > 0 ? format_.on_diagonal(from.oriented(image_(i, i))) : T(0));
      SHOAL_UNROLL
      for (int j = 0; j < kOrder; ++j) {
        const T x = j < last && j != i ? from.oriented(j < i ? image_(i, j) : image_(j, i)) : T(0);
        finite &= is_finite(a_[r][j] = j < i ? x : format_.mirror(x));
      }
    });
    return largest(R(finite ? 0 : 1)) == 0;
  }

  // Returns info. A 2 x 2 pivot takes two turns, so that the teams of a warp keep in step.
  SHOAL_DEVICE int factor() {
    int info = 0;
    bool second = false;  // the turn of a 2 x 2 pivot
    T waiting[kOwned];    // the multipliers for that turn
    SHOAL_UNROLL_BY(1)
    for (int k = 0; k < format_.n; ++k) {
      Team::sync();
      T column[kOwned], rival[kOwned], l[kOwned];
      const LdlStep step = in_any_team(!second) ? choose(k, !second, column, rival) : LdlStep{1, k};
      const int last = k + step.size - 1;
      const bool swapped = step.size == 1 && step.row != k;
      const Row& pivot_row = s_.rows[second || swapped ? 1 : 0];
      if (!second && Team::rank() == 0)
        s_.pivots[k] = s_.pivots[last] = static_cast<std::int16_t>(format_.encode(step));
      for_own([&](int r) {
        place_[r] = place_[r] == step.row ? last : (place_[r] == last ? step.row : place_[r]);
        l[r] = second ? waiting[r] : (swapped ? rival[r] : column[r]);
      });
      const T pivot = step.size == 2 ? s_.rows[1].in_column_k : pivot_row.diagonal;
      const bool zero = !second && pivot_size(pivot) == 0;
      if (zero && info == 0) info = format_.stored(k) + 1;
      const auto divisor = Divisor<T>::of(pivot);
      if (step.size == 2) {
        const PairPivot<T> pair(s_.rows[0].diagonal, s_.rows[1].diagonal, divisor,
                                {format_.mirror(divisor.inverse), divisor.boost});
        for_own([&](int r) { pair.solve(l[r], waiting[r] = rival[r]); });
      } else if (!second && !zero) {
        for_own([&](int r) { l[r] = l[r] / divisor; });
      }
      for_own([&](int r) {
        const int i = place_[r];
        if (i >= k && i < format_.n) image_(i, k) = i == k ? diagonal_[r] : (i == last ? column[r] : l[r]);
        l[r] = -l[r];
        if (i > last) diagonal_[r] = format_.on_diagonal(mul_add(l[r], pivot_row.entries[row(r)], diagonal_[r]));
      });
      update(pivot_row, l);
      second = step.size == 2;
    }
    Team::sync();
    return info;
  }

  SHOAL_DEVICE void store(const Matrix<T>& to) const {
    if (kIsComplex<T> && to.conjugated)
      for (int k = Team::rank(); k < Image::kElements; k += kThreads) s_.image[k] = conj(s_.image[k]);
    image_.store(to, format_.n, format_.n);
  }
  SHOAL_DEVICE std::int32_t pivot(int k) const { return s_.pivots[k]; }

 private:
  SHOAL_DEVICE static int row(int r) { return r * kThreads + Team::rank(); }
  SHOAL_DEVICE static R largest(R x) { return gpu::largest_in_lanes<kThreads>(x); }
  // Of the teams that keep in step, for an x that is the same throughout each.
  SHOAL_DEVICE static bool in_any_team(bool x) { return kThreads == gpu::kWarp ? x : gpu::warp_any(x); }

  template <class F>
  SHOAL_DEVICE static void for_own(F f) {
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r) f(r);
  }

  // Publishes the row at a place, and returns this thread's entries of its column.
  template <class Also>
  SHOAL_DEVICE void publish(Row& to, int place, T (&column)[kOwned], Also also) const {
    for_own([&](int r) {
      // A store that no thread makes still takes its turn in shared memory. A loop, unlike an `if`, stays a branch.
      unsigned owners = kThreads == gpu::kWarp && kOrder > gpu::kWarp ? gpu::ballot(place_[r] == place) : 1;
      SHOAL_UNROLL_BY(1)
      for (; owners != 0; owners &= owners - 1) {
        SHOAL_UNROLL
        for (int first = 0; first < kOrder; first += kPerLine) {
          Line line;
          SHOAL_UNROLL
          for (int e = 0; e < kPerLine; ++e) line.at[e] = a_[r][first + e];
          if (place_[r] == place) line.store(to.entries + first);
        }
        if (place_[r] == place) to.diagonal = diagonal_[r], also(r);
      }
    });
    Team::sync();
    for_own([&](int r) { column[r] = format_.mirror(to.entries[row(r)]); });
  }

  // A team that is not `due` changes nothing.
  SHOAL_DEVICE LdlStep choose(int k, bool due, T (&column)[kOwned], T (&rival)[kOwned]) const {
    const int n = format_.n;
    publish(s_.rows[0], due ? k : -1, column, [](int /*r*/) {});
    // Of equal entries LAPACK takes the first as they are stored.
    gpu::Candidate<R> below[kOwned];
    for_own([&](int r) {
      const auto tag = unsigned(n - format_.stored(place_[r]));
      below[r] = gpu::Candidate<R>{pivot_size(column[r]), tag}.only_if(place_[r] > k && place_[r] < n);
    });
    const auto best = gpu::largest_in_lanes<kThreads>(below);
    const R a_kk = pivot_size(s_.rows[0].diagonal);
    const bool small = due && is_small(a_kk, best.size);
    if (!in_any_team(small)) return {1, k};
    const int other = format_.stored(n - int(best.tag));
    publish(s_.rows[1], small ? other : -1, rival, [&](int r) { s_.rows[1].in_column_k = column[r]; });
    R own = best.size;
    for_own([&](int r) {
      own = larger(place_[r] >= k && place_[r] < n && place_[r] != other ? pivot_size(rival[r]) : 0, own);
    });
    const R in_row = largest(own);
    if (!small || !must_swap(a_kk, best.size, in_row)) return {1, k};
    return {is_small(pivot_size(s_.rows[1].diagonal), in_row) ? 2 : 1, other};
  }

  // Rows and columns that are done with may come to hold anything.
  SHOAL_DEVICE void update(const Row& pivot_row, const T (&factors)[kOwned]) {
    SHOAL_UNROLL
    for (int first = 0; first < kOrder; first += kPerLine) {
      const Line line = Line::load(pivot_row.entries + first);
      SHOAL_UNROLL
      for (int e = 0; e < kPerLine; ++e)
        for_own([&](int r) { a_[r][first + e] = mul_add(factors[r], line.at[e], a_[r][first + e]); });
    }
  }

  Shared& s_;
  Image image_;
  const LdlFormat& format_;
  T a_[kOwned][kOrder], diagonal_[kOwned];
  int place_[kOwned];
};

template <class T, class Rows>
__global__ void __launch_bounds__(Rows::Team::kBlockSize) ldl_rows_kernel(const SHOAL_GRID_CONSTANT LdlProblem p) {
  using Team = typename Rows::Team;
  // A spare team repeats the last matrix, and has read it before it can be overwritten.
  const Index m = smaller(Team::matrix(), p.a.count - 1);
  Rows rows(p.format);
  const bool finite = rows.load(p.a.matrix<T>(m));
  const int info = rows.factor();
  Matrix<T> ld = p.ld.matrix<T>(m);
  if (m != Team::matrix()) ld.data = nullptr;
  rows.store(ld);
  if (m != Team::matrix()) return;
  const int n = p.format.n;
  const Matrix<std::int32_t> pivots = p.pivots.matrix<std::int32_t>(m);
  if (Team::rank() == 0) p.info[m] = finite ? info : SHOAL_INFO_NOT_FINITE;
  for (int k = Team::rank(); k < n; k += Rows::kSize) pivots(k, 0) = finite ? rows.pivot(p.format.stored(k)) : k + 1;
  if (!finite) fill_with_nan(ld, n, n, Part::all, Team::rank(), Rows::kSize);
}

}  // namespace

void ldl_rows(Context& context, const LdlProblem& p) {
  gpu::with_bucket<kLdlRowBuckets>(p.a.dtype, p.format.n, [&]<class T, Bucket kBucket>() {
    using Rows = RowLdl<T, kBucket.threads, kBucket.order>;
    gpu::launch(context, ldl_rows_kernel<T, Rows>, Rows::Team::grid(p.a.count, Rows::kTeamBytes), p.in_kernels_order());
  });
}

}  // namespace shoal::impl
