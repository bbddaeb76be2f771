// Left-looking LU with a warp for each matrix, so that nothing waits at a barrier and a multiprocessor has many
// matrices under way. A panel of columns comes into the registers, with a few rows in each lane, catches up with the
// earlier eliminations four at a time, and is factored. Rows stay in their lanes, and an exchange only changes their
// `place`. Finished columns wait in scratch memory until all places are known.
#include <bit>

#include "core/scratch.hpp"
#include "gpu/async_copy.hpp"
#include "gpu/search.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/lu/pivot.hpp"
#include "ops/lu/tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kStep = 4;

template <class T, int kOwned, int kWidth>
class WarpLu {
  using R = Real<T>;
  static constexpr int kPerLine = 16 / sizeof(T), kPitch = kWidth + 1;
  using Line = gpu::Packet<T, kPerLine>;
  using Slot = gpu::Packet<T, 1>;
  using Factors = T[kOwned][kStep];

 public:
  static constexpr int kRows = kOwned * gpu::kWarp;
  struct alignas(16) Shared {
    T pivot_rows[kStep][kWidth], pivot_factors[kStep][kStep];
    Slot panel[kRows * kPitch];  // on its way in or out
    std::int16_t pivots[kRows];
  };

  // `work` holds columns of kRows entries.
  SHOAL_DEVICE WarpLu(const Elimination& p, T* work) : p_(p), work_(work + gpu::lane_index()) {}

  // Returns info.
  SHOAL_DEVICE int factor(const Matrix<T>& a) {
    for_own([&](int r) { place_[r] = row(r); });
    bool finite = true;
    start_panel(a, 0);
    SHOAL_UNROLL_BY(1)
    for (int first = 0; first < p_.a.cols; first += kWidth) {
      const int width = smaller(p_.a.cols - first, kWidth);
      gpu::finish_copies();
      for_own([&](int r) {
        const int present = row(r) < p_.a.rows ? width : 0;
        SHOAL_UNROLL
        for (int j = 0; j < kWidth; ++j)
          finite &= is_finite(a_[r][j] = j < present ? a.oriented(staged(row(r), j)) : T(0));
      });
      gpu::sync_warp();
      if (first + kWidth < p_.a.cols) start_panel(a, first + kWidth);
      eliminate(first, first + width);
    }
    return gpu::warp_any(!finite) ? SHOAL_INFO_NOT_FINITE : first_zero_;
  }

  SHOAL_DEVICE void store(const Matrix<T>& to) const {
    SHOAL_UNROLL_BY(1)
    for (int first = 0; first < p_.a.cols; first += kWidth) {
      SHOAL_UNROLL_BY(1)
      for (int j = 0; j < kWidth && first + j < p_.a.cols; j += kStep) {
        const T* from = work_ + (first + j) * kRows;
        SHOAL_UNROLL
        for (int e = 0; e < kStep; ++e)
          for_own([&](int r) { gpu::start_copy(&staged(place_[r], j + e), from + e * kRows + r * gpu::kWarp); });
      }
      gpu::finish_copies();
      for_panel<8>(to, first, [&](const T& own, T* entry) { *entry = to.oriented(own); });
      gpu::sync_warp();
    }
  }

  SHOAL_DEVICE static Shared& shared() { return *gpu::shared_memory<Shared>(); }

 private:
  SHOAL_DEVICE static int row(int r) { return r * gpu::kWarp + gpu::lane_index(); }
  SHOAL_DEVICE static T& staged(int i, int j) { return shared().panel[i * kPitch + j].at[0]; }
  template <class F>
  SHOAL_DEVICE static void for_own(F f) {
    SHOAL_UNROLL
    for (int r = 0; r < kOwned; ++r) f(r);
  }

  // Calls f(entry of the staged panel, its address in x), with the lanes along memory.
  template <int kUnrolled, class F>
  SHOAL_DEVICE void for_panel(const Matrix<T>& x, int first, F f) const {
    const int across = p_.a.cols > 1 && x.row_major() ? int(std::bit_ceil(unsigned{kWidth})) : 1,
              down = gpu::kWarp / across;
    const int top = gpu::lane_index() / across, count = ceil_div(p_.a.rows - top, down);
    SHOAL_UNROLL_BY(1)
    for (int j = gpu::lane_index() & (across - 1); j < smaller(p_.a.cols - first, kWidth); j += across) {
      T *own = &staged(top, j), *entry = &x(top, first + j);
      SHOAL_UNROLL_BY(kUnrolled)
      for (int k = 0; k < count; ++k, own += down * kPitch, entry += down * x.row_stride) f(*own, entry);
    }
  }
  SHOAL_DEVICE void start_panel(const Matrix<T>& a, int first) const {
    for_panel<8>(a, first, [](T& own, const T* entry) { gpu::start_copy(&own, entry); });
  }

  // Goes through all steps up to the end of the panel. The multipliers of the earlier ones are loaded a turn ahead.
  SHOAL_DEVICE void eliminate(int first, int last) {
    Factors factors, next;
    const auto fetch = [&](int k) {
      SHOAL_UNROLL
      for (int e = 0; e < kStep; ++e) for_own([&](int r) { next[r][e] = work_[(k + e) * kRows + r * gpu::kWarp]; });
    };
    if (first > 0) fetch(0);
    SHOAL_UNROLL_BY(1)
    for (int k = 0; k < last; k += kStep) {
      if (k >= first) {
        gpu::for_constants<0, kStep>([&](auto e) { step<decltype(e)::value>(k + e); });
        for_own([&](int r) {
          SHOAL_UNROLL
          for (int j = 0; j < kWidth; ++j) (j < kStep ? next[r][j % kStep] : a_[r][larger(j - kStep, 0)]) = a_[r][j];
        });
      }
      SHOAL_UNROLL
      for (int e = 0; e < kStep; ++e)
        for_own([&](int r) { factors[r][e] = select(place_[r] > k + e, -next[r][e], T(0)); });
      if (k + kStep < first) fetch(k + kStep);
      const int live = last - larger(first, k + kStep);
      gpu::for_constants<kWidth, 0, -2 * kStep>([&](auto most) {
        if (live <= most && live > larger(most - 2 * kStep, 0)) update<decltype(most)::value>(k, factors);
      });
    }
  }

  // Eliminates in column k, which is register kAt, and in the others of its four. Past the last row or column there are
  // no candidates.
  template <int kAt>
  SHOAL_DEVICE void step(int k) {
    const int candidates = k >= p_.steps() ? 0 : (p_.pivoting ? p_.a.rows - k : 1);
    gpu::Candidate<R> own[kOwned];
    for_own([&](int r) {
      const unsigned tag = (kRows - place_[r]) * gpu::kWarp + gpu::lane_index();
      own[r] = gpu::Candidate<R>{pivot_size(a_[r][kAt]), tag}.only_if(unsigned(place_[r] - k) < unsigned(candidates));
    });
    const auto [size, tag] = gpu::largest_in_lanes<gpu::kWarp>(own);
    const int winner = candidates == 0 ? k : kRows - int(tag / gpu::kWarp), lane = int(tag % gpu::kWarp);
    if (size == 0 && candidates != 0 && first_zero_ == 0) first_zero_ = k + 1;
    T pivot_row[kStep];
    SHOAL_UNROLL
    for (int j = kAt; j < kStep; ++j) {
      T entry = a_[0][j];
      for_own([&](int r) { entry = select(place_[r] == winner, a_[r][j], entry); });
      pivot_row[j] = gpu::shuffle(entry, lane);
    }
    if (gpu::lane_index() == 0) shared().pivots[k] = static_cast<std::int16_t>(winner);
    const PivotDivisor<T> divide(pivot_row[kAt]);
    for_own([&](int r) {
      place_[r] = place_[r] == winner ? k : (place_[r] == k ? winner : place_[r]);
      if (place_[r] > k) {
        a_[r][kAt] = divide(a_[r][kAt]);
        SHOAL_UNROLL
        for (int j = kAt + 1; j < kStep; ++j) a_[r][j] = mul_add(-a_[r][kAt], pivot_row[j], a_[r][j]);
      }
      work_[k * kRows + r * gpu::kWarp] = a_[r][kAt];
    });
  }

  template <int kCount, int kLength>
  SHOAL_DEVICE static void publish(const T (&from)[kLength], T* to, bool due) {
    SHOAL_UNROLL
    for (int j = 0; j < kCount; j += kPerLine) {
      Line line;
      SHOAL_UNROLL
      for (int e = 0; e < kPerLine; ++e) line.at[e] = from[j + e];
      if (due) line.store(to + j);
    }
  }

  // Applies the four steps from `first` on to kLive columns. A lane for each column first brings their pivot rows up to
  // date among themselves.
  template <int kLive>
  SHOAL_DEVICE void update(int first, const Factors& factors) {
    auto& u = shared().pivot_rows;
    gpu::sync_warp();
    for_own([&](int r) {
      const unsigned at = place_[r] - first;
      publish<kLive>(a_[r], u[at % kStep], at < kStep),
          publish<kStep>(factors[r], shared().pivot_factors[at % kStep], at < kStep);
    });
    gpu::sync_warp();
    if (const int j = gpu::lane_index(); j < kLive) {
      T column[kStep] = {u[0][j]};
      SHOAL_UNROLL
      for (int k = 1; k < kStep; ++k) {
        column[k] = u[k][j];
        SHOAL_UNROLL
        for (int e = 0; e < k; ++e) column[k] = mul_add(shared().pivot_factors[k][e], column[e], column[k]);
      }
      SHOAL_UNROLL
      for (int k = 1; k < kStep; ++k) u[k][j] = column[k];
    }
    gpu::sync_warp();
    SHOAL_UNROLL
    for (int k = 0; k < kStep; ++k) {
      SHOAL_UNROLL
      for (int j = 0; j < kLive; j += kPerLine) {
        const Line line = Line::load(u[k] + j);
        SHOAL_UNROLL
        for (int e = 0; e < kPerLine; ++e)
          for_own([&](int r) { a_[r][j + e] = mul_add(factors[r][k], line.at[e], a_[r][j + e]); });
      }
    }
  }

  const Elimination& p_;
  T* work_;  // at this lane's first row
  T a_[kOwned][kWidth];
  int place_[kOwned], first_zero_ = 0;
};

// A block uses its scratch for one matrix after another.
template <class T, class Lu>
__global__ void __launch_bounds__(gpu::kWarp) lu_warp_kernel(const SHOAL_GRID_CONSTANT Elimination p, T* scratch) {
  SHOAL_UNROLL_BY(1)
  for (Index m = gpu::block_index(); m < p.a.count; m += gpu::grid_size()) {
    Lu lu(p, scratch + gpu::block_index() * Lu::kRows * round_up(p.a.cols, kStep));
    const int info = lu.factor(p.a.matrix<T>(m));
    const Matrix<T> to = p.lu.matrix<T>(m);
    const Matrix<std::int32_t> pivots = p.pivots.matrix<std::int32_t>(m);
    p.fails(info) ? fill_with_nan(to, p.a.rows, p.a.cols, Part::all, gpu::lane_index(), gpu::kWarp) : lu.store(to);
    for (int k = gpu::lane_index(); k < p.steps(); k += gpu::kWarp)
      pivots(k, 0) = (p.fails(info) ? k : Lu::shared().pivots[k]) + 1;
    if (gpu::lane_index() == 0) p.info[m] = info;
    gpu::sync_warp();
  }
}

}  // namespace

void lu_warp(Context& context, const Elimination& p) {
  gpu::with_bucket<kLuWarpBuckets>(p.a.dtype, larger(p.a.rows, p.a.cols), [&]<class T, LuPanelBucket kBucket>() {
    using Lu = WarpLu<T, kBucket.order / gpu::kWarp, kBucket.width>;
    const Index bytes = Index{Lu::kRows} * round_up(p.a.cols, kStep) * Index{sizeof(T)};
    const Index blocks =
        items_that_fit(context, smaller(p.a.count, Index{kLuWarpsEach} * context.device->multiprocessors), bytes);
    const Scratch scratch(context, blocks * bytes);
    gpu::launch(context, lu_warp_kernel<T, Lu>, {blocks, gpu::kWarp, sizeof(typename Lu::Shared)}, p, scratch.get<T>());
  });
}

}  // namespace shoal::impl
