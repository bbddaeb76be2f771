// LU of matrices of any size, in global memory, by halves of the columns (Toledo, "Locality of reference in LU
// decomposition with partial pivoting", SIAM J. Matrix Anal. Appl. 18, 1997). A block factors each narrow panel, and
// the rest is triangular solves and matrix products.
#include "core/overlap.hpp"
#include "gpu/async_copy.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/lu/memory_elimination.hpp"
#include "ops/lu/steps.hpp"
#include "ops/lu/team_elimination.hpp"
#include "ops/lu/tuning.hpp"
#include "ops/multiply/multiply.hpp"

namespace shoal::impl {
namespace {

// Columns first ... first + width - 1, from the diagonal down.
struct Panel {
  int first, width;
};

// The work matrix is in shared memory.
template <class Rows, class T = typename Rows::Element>
__global__ void __launch_bounds__(kPanelThreads) lu_panel_kernel(const SHOAL_GRID_CONSTANT Elimination p, Panel panel) {
  constexpr int kWidth = Rows::kColumns;
  const Index m = gpu::block_index();
  const int rows = p.lu.rows - panel.first, width = panel.width, rank = gpu::thread_index();
  const Matrix<T> a = starting_at(p.lu.matrix<T>(m), panel.first, panel.first);
  auto* shared = gpu::shared_memory<typename Rows::Shared>();
  Rows team(*shared, rows, reinterpret_cast<T*>(shared + 1), rows | 1);
  const auto for_entries = [&](auto f) {
    if (!a.row_major()) {
      for (int i = rank; i < rows; i += team.size())
        for (int j = 0; j < width; ++j) f(i, j);
    } else if (rank % kWidth < width) {
      SHOAL_UNROLL_BY(4)
      for (int i = rank / kWidth; i < rows; i += team.size() / kWidth) f(i, rank % kWidth);
    }
  };
  for_entries([&](int i, int j) { gpu::start_copy(&team.work(i, j), &a(i, j)); });
  gpu::finish_copies();
  SHOAL_UNROLL
  for (int j = 0; j < kWidth; ++j) {
    SHOAL_UNROLL
    for (int r = 0; r < Rows::kPerThread; ++r) team.a[r][j] = j < width ? team.own_entry(r, j) : T(0);
  }
  team.eliminate(0, width, p.pivoting);

  SHOAL_UNROLL
  for (int r = 0; r < Rows::kPerThread; ++r) shared->order[team.place[r]] = static_cast<std::int16_t>(team.row(r));
  gpu::sync_block();
  for_entries([&](int i, int j) { a(i, j) = team.work(shared->order[i], j); });
  if (rank >= gpu::kWarp) return;
  if (rank < width) p.pivots.matrix<std::int32_t>(m)(panel.first + rank, 0) = panel.first + shared->pivots[rank] + 1;
  const bool zero = rank < width && largest_part(team.work(shared->order[rank], rank)) == 0;
  const int from_end = int(gpu::warp_max(zero ? width - rank : 0));
  if (rank == 0 && from_end != 0 && p.info[m] == 0) p.info[m] = panel.first + width - from_end + 1;
}

template <class T>
__global__ void __launch_bounds__(kPanelThreads)
    lu_long_panel_kernel(const SHOAL_GRID_CONSTANT Elimination p, Panel panel) {
  eliminate_in_memory<T>(p, gpu::block_index(), panel.first, panel.first + panel.width);
}

constexpr int kMostWidth = 32, kExchangeColumns = 32, kExchangeThreads = 256;

// Makes a panel's exchanges in the other columns. They bring some rows to the top, and send some from there down.
template <class T>
__global__ void __launch_bounds__(kExchangeThreads)
    lu_exchange_kernel(const SHOAL_GRID_CONSTANT Elimination p, Panel panel) {
  constexpr int kMoves = 2 * kMostWidth, kEach = kMoves * kExchangeColumns / kExchangeThreads;
  int *from = gpu::shared_memory<int>(), *to = from + kMoves, *pivots = to + kMoves;
  const int others = p.lu.cols - panel.width, strips = ceil_div(others, kExchangeColumns), rank = gpu::thread_index();
  const Index m = gpu::block_index() / strips;
  if (rank < panel.width) pivots[rank] = p.pivots.matrix<std::int32_t>(m)(panel.first + rank, 0) - 1 - panel.first;
  gpu::sync_block();
  if (rank < kMoves) {
    const int top = rank % kMostWidth;
    const bool up = rank < kMostWidth;
    int row = top;
    SHOAL_UNROLL_BY(4)
    for (int step = 0; step < panel.width; ++step) {
      const int k = up ? panel.width - 1 - step : step;
      row = row == k ? pivots[k] : (row == pivots[k] ? k : row);
    }
    const bool moves = top < panel.width && (up ? row != top : row >= panel.width);
    from[rank] = up ? row : top, to[rank] = moves ? (up ? top : row) : -1;
  }
  gpu::sync_block();
  const Matrix<T> a = starting_at(p.lu.matrix<T>(m), panel.first, 0);
  const auto for_moves = [&](auto f) {
    SHOAL_UNROLL
    for (int e = 0; e < kEach; ++e) {
      const int at = e * kExchangeThreads + rank, move = a.row_major() ? at / kExchangeColumns : at % kMoves;
      const int j = int(gpu::block_index() - m * strips) * kExchangeColumns +
                    (a.row_major() ? at % kExchangeColumns : at / kMoves);
      if (j < others && to[move] >= 0) f(e, move, j < panel.first ? j : j + panel.width);
    }
  };
  T values[kEach];
  for_moves([&](int e, int move, int j) { values[e] = a(from[move], j); });
  gpu::sync_block();
  for_moves([&](int e, int move, int j) { a(to[move], j) = values[e]; });
}

// Factors the matrices in p.lu, which is not conjugated.
template <class T>
class Halving {
 public:
  Halving(Context& context, const Elimination& p) : context_(context), p_(p), a_(p.lu) {}

  void factor(Panel panel) const {
    const auto [first, width] = panel;
    const Leaf leaf = leaf_for(a_.rows - first, width);
    if (width > leaf.most) {
      const int left = round_up(ceil_div(width, 2), leaf.most);
      factor({first, left}), update({first, left}, width - left), factor({first + left, width - left});
      return;
    }
    gpu::launch(context_, leaf.kernel, leaf.grid, p_, panel);
    const Index strips = p_.pivoting ? ceil_div(a_.cols - width, kExchangeColumns) : 0;
    gpu::launch(context_, lu_exchange_kernel<T>, {a_.count * strips, kExchangeThreads, 5 * kMostWidth * sizeof(int)},
                p_, panel);
  }

  // The `cols` columns after a factored panel.
  void update(Panel panel, int cols) const {
    const int next = panel.first + panel.width, below = a_.rows - next;
    const Batch u = a_.block(panel.first, next, panel.width, cols);
    solve_triangular(context_, a_.block(panel.first, panel.first, panel.width, panel.width), u, u, nullptr, Part::lower,
                     true);
    multiply(context_, a_.block(next, panel.first, below, panel.width), u, a_.block(next, next, below, cols), -1, 1);
  }

 private:
  struct Leaf {
    void (*kernel)(Elimination, Panel);
    gpu::Grid grid;
    int most;  // columns
  };

  Leaf leaf_for(int rows, int width) const {
    return gpu::with_bucket_of<kLuPanelBuckets, T, Leaf>(rows, [&]<class, LuPanelBucket kBucket>() -> Leaf {
      using Rows = RowTeam<T, kPanelThreads, kBucket.order / kPanelThreads, kBucket.width, false>;
      const Index column = Index{rows | 1} * sizeof(T), rest = sizeof(typename Rows::Shared);
      const Index fitting = smaller<Index>((Index(context_.device->shared_bytes) - rest) / column, kBucket.width);
      if (rows > kBucket.order || fitting < 4)
        return {lu_long_panel_kernel<T>, {a_.count, kPanelThreads, sizeof(PanelShared<T>)}, kPanelWidth};
      const int most = int(std::bit_floor(unsigned(fitting)));
      const int threads = round_up(ceil_div(rows, Rows::kPerThread), gpu::kWarp);
      return {lu_panel_kernel<Rows>, {a_.count, threads, std::size_t(rest + column * smaller(width, most))}, most};
    });
  }

  Context& context_;
  const Elimination& p_;
  const Batch& a_;
};

}  // namespace

void lu_panels(Context& context, const Elimination& problem) {
  clear_info(context, problem.info, problem.a.count);
  flag_non_finite(context, problem.a, Part::all, problem.info, SHOAL_INFO_NOT_FINITE);
  if (!same_elements(problem.a, problem.lu)) copy(context, problem.a, problem.lu);
  // The conjugate has the conjugate factors.
  Elimination p = problem;
  p.lu.conjugated = false;
  with_type(p.a.dtype, [&]<class T>() {
    const Halving<T> halving(context, p);
    halving.factor({0, p.steps()});
    if (p.a.cols > p.steps()) halving.update({0, p.steps()}, p.a.cols - p.steps());
  });
  spoil_factors(context, p);
}

}  // namespace shoal::impl
