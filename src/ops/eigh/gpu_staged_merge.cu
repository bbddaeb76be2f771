// The staged method's divide and conquer, with an eigenpair in each thread. The leaves are pairs of rows, and each node
// is cut as evenly as they allow, so the time has no steps at the powers of two.
#include <bit>

#include "math/conventions.hpp"
#include "math/grading.hpp"
#include "ops/eigh/secular.hpp"
#include "ops/eigh/staged_handover.hpp"
#include "ops/eigh/tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kMostThreads = 320, kMostDepth = 8;

// The tree, and a team's shared memory in numbers. The vectors of each depth are rows of one of two tables in turn.
struct MergePlan {
  int depth;                                // of the leaves
  int tile[kMostDepth], tiles[kMostDepth];  // the pieces in which a product takes the vectors of a depth
  int pitch[2] = {}, list, numbers;

  MergePlan(int n, int most_tile, int number_bytes)
      : depth(larger(int(std::bit_width(unsigned(n - 1) / 2)), 1)), list(round_up(n, 4) + 4) {
    for (int level = 1; level <= depth; ++level) {
      const int longest = 2 * ceil_div(ceil_div(n, 2), 1 << level);
      tiles[level] = ceil_div(longest, most_tile), tile[level] = round_up(ceil_div(longest, tiles[level]), 4);
      // An odd number of 16-byte words spreads the rows over the banks.
      pitch[level % 2] = larger(pitch[level % 2], tile[level] * tiles[level] | 16 / number_bytes);
    }
    numbers = 11 * list + n * (pitch[0] + pitch[1]);
  }
};

// S neighbouring threads share an eigenpair.
template <class R, int S, int kMostTile>
class Merger {
  using P = Pole<R>;
  static constexpr int kWide = 16 / sizeof(R);

 public:
  SHOAL_DEVICE Merger(const MergePlan& plan, R* memory, int order, int n, int rank)
      : plan_(plan),
        unsorted(memory),
        d(unsorted + plan.list),
        e(d + plan.list),
        roots_(reinterpret_cast<P*>(e + plan.list)),
        children_(roots_ + plan.list),
        poles_(children_ + plan.list),
        tables_(reinterpret_cast<R*>(poles_ + 2 * plan.list)),
        order_(order),
        n_(n),
        i_(rank / S),
        part_(rank % S) {}

  SHOAL_DEVICE int row() const { return i_; }
  SHOAL_DEVICE bool writer() const { return part_ == 0 && i_ < n_; }

  // d and e hold the matrix, with entries of about 1. Returns eigenvalue row(), whose vector goes to that column of z.
  SHOAL_DEVICE R solve(Rows<R> z) {
    const PairMember<R> member = solve_pair(d, e, n_, smaller(i_, n_));
    value_ = member.value;
    if (writer()) gpu::Packet<R, 2>{member.first, member.second}.store(table(plan_.depth)[i_]);
    const int pairs = ceil_div(n_, 2), leaf = (((i_ / 2 + 1) << plan_.depth) - 1) / larger(pairs, 1);
    SHOAL_UNROLL_BY(1)
    for (int level = plan_.depth - 1; level >= 0; --level) {
      const int number = i_ < n_ ? leaf >> (plan_.depth - level) : 0;
      const auto bound = [&](int k) {
        return i_ < n_ ? smaller(((2 * number + k) * pairs >> (level + 1)) * 2, n_) : 0;
      };
      const Node node = {bound(0), bound(1), bound(2)};
      find_root(node, table(level + 1), poles_ + node.first + 2 * number);
      combine(node, level, z);
    }
    return value_;
  }

 private:
  struct Node {
    int first, middle, end;  // either half may be empty
  };

  SHOAL_DEVICE Rows<R> table(int level) const {
    return {tables_ + (level % 2 == 0 ? 0 : order_ * plan_.pitch[0]), plan_.pitch[level % 2]};
  }

  // Finds this thread's eigenvalue of its node, and leaves each child's pole and exact component in children_.
  SHOAL_DEVICE void find_root(const Node& node, Rows<R> vectors, P* poles) {
    const int count = node.end - node.first, half = node.middle - node.first, j = i_ - node.first;
    const bool inside = count > 0, left = j < half;
    const R coupling = half > 0 && half < count ? e[node.middle - 1] : R(0), rho = abs(coupling);
    dropped_ = rho <= kLeastComponent<R>;
    R* sorted = d + node.first;
    P* roots = roots_ + node.first;

    if (writer()) unsorted[i_] = value_;
    gpu::sync_block();
    const R z = inside ? floored(left ? vectors[i_][half - 1] : times_sign(vectors[i_][0], coupling)) : R(0);
    const int rank = (left ? j : j - half) + count_before(unsorted + (left ? node.middle : node.first),
                                                          left ? count - half : half, value_, left);
    P pole = {value_, rho * z * z};
    if (writer()) {
      sorted[rank] = value_, poles[rank] = pole;
      for (int k = count; j == 0 && k % 4 != 0; ++k) poles[k] = P::nothing();
    }
    gpu::sync_block();
    if (gpu::block_any(inside && rank > 0 && value_ < P::after(sorted[rank - 1]))) {
      if (inside) pole.value = sorted[0];
      for (int k = 1; k <= rank && inside; ++k) pole.value = larger(sorted[k], P::after(pole.value));
      if (writer()) poles[rank] = pole;
      gpu::sync_block();
    }
    root_ = secular_root<S>(poles, count, j, 2 * rho, !dropped_);
    if (dropped_ && inside) root_ = {poles[j].value, 0};
    if (inside) value_ = value_of_root(root_, sorted, count, j);
    if (writer()) roots[j] = root_;
    gpu::sync_block();
    pole.weight = exact_component<S>(poles, roots, dropped_ ? 0 : count, rank, pole, z);
    if (writer()) children_[i_] = pole;
    gpu::sync_block();
  }

  // The eigenvector for root_, from those of the children. Below the top it gets unit length.
  SHOAL_DEVICE void combine(const Node& node, int level, Rows<R> z) const {
    const Rows<R> from = table(level + 1);
    R* own = table(level)[i_ < n_ ? i_ : 0];
    R squares = 0;
    SHOAL_UNROLL_BY(1)
    for (int side = part_; side < 2; side += S) {
      const int first = side == 0 ? node.first : node.middle, length = (side == 0 ? node.middle : node.end) - first;
      gpu::for_constants<4, kMostTile + 4, 4>([&](auto tile) {
        constexpr int kTile = decltype(tile)::value;
        if (plan_.tile[level + 1] != kTile) return;
        SHOAL_UNROLL_BY(1)
        for (int done = 0; done < length; done += kTile) {
          R x[kTile] = {};
          const R sum = accumulate(x, children_ + first, {from[first] + done, from.stride}, length);
          squares += done == 0 ? sum : R(0);
          if (level == 0) {
            R* to = z[first + done] + i_;
            SHOAL_UNROLL
            for (int l = 0; l < kTile; ++l)
              if (l < length - done) to[l * z.stride] = x[l];
          } else {
            SHOAL_UNROLL
            for (int l = 0; l < kTile; l += 2)
              if (l < length - done) gpu::Packet<R, 2>{x[l], x[l + 1]}.store(own + (first - node.first + done) + l);
          }
        }
      });
    }
    if (level == 0) return;
    const R scale = inverse_root(gpu::reduce_lanes<S>(squares));
    if (S > 1) gpu::sync_warp();
    SHOAL_UNROLL_BY(1)
    for (int l = part_ * kWide; l < node.end - node.first; l += S * kWide) {
      auto run = gpu::Packet<R, kWide>::load(own + l);
      SHOAL_UNROLL
      for (R& x : run.at) x *= scale;
      run.store(own + l);
    }
  }

  // Adds a piece of each of a child's vectors, and returns the sum of the squares of their coefficients.
  template <int kTile>
  SHOAL_DEVICE R accumulate(R (&x)[kTile], const P* children, Rows<R> vectors, int count) const {
    R squares = 0;
    const R* vector = vectors.data;
    SHOAL_UNROLL_BY(2)
    for (int q = 0; q < count; ++q, vector += vectors.stride) {
      const R u = merged_component(children[q], root_, dropped_);
      squares = mul_add(u, u, squares);
      const auto piece = gpu::Packet<R, kTile>::load(vector);
      SHOAL_UNROLL
      for (int l = 0; l < kTile; ++l) x[l] = mul_add(piece.at[l], u, x[l]);
    }
    return squares;
  }

  const MergePlan& plan_;

 public:
  R *const unsorted, *const d, *const e;

 private:
  P *roots_, *children_, *poles_;  // each node's poles are padded to whole groups of four
  R* tables_;
  int order_, n_, i_, part_;
  R value_ = 0;
  P root_ = {};
  bool dropped_ = false;  // the node's coupling is negligible, so its children's eigenpairs are its own
};

template <class R, int S, int kMostTile>
__global__ void __launch_bounds__(kMostThreads)
    staged_merge_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Handover from,
                        const SHOAL_GRID_CONSTANT PackedTeams teams, const SHOAL_GRID_CONSTANT MergePlan plan) {
  const auto member = teams.member<R>(p);
  const Index m = member.m;
  const Outline<R>& outline = from.outline<R>(m);
  const int n = member.n > 0 ? from.order<R>(p, m) : 0;
  if (!gpu::block_any(n > 0)) return;
  Merger<R, S, kMostTile> merger(plan, member.memory, p.a.rows, n, member.rank);
  const int i = merger.row();
  const Rows<R> t = from.tridiagonal<R>(m);
  // A diagonal matrix has the vectors of the one whose entries are the ranks of its own.
  const bool diagonal = n > 0 && outline.structure == Structure::diagonal;
  const R unit = n > 0 && !diagonal ? power_of_two_below(outline.largest) : R(1);
  const int place = diagonal && i < n ? rank_among(t[0], n, i) : i;
  if (merger.writer())
    merger.d[i] = diagonal ? R(place) : t[0][i] * reciprocal(unit), merger.e[i] = t[1][i] * reciprocal(unit);
  gpu::sync_block();
  R value = merger.solve(from.z<R>(m)) * unit;
  if (merger.writer()) merger.unsorted[i] = value = outline.scaling.undo(diagonal ? t[0][i] : value);
  gpu::sync_block();
  if (!merger.writer()) return;
  const bool in_range = is_finite(merger.unsorted[0]) && is_finite(merger.unsorted[n - 1]);
  const R info = eigh_info<R>(outline.scaling.finite(), true, in_range);
  if (i == 0) p.info[m] = static_cast<std::int32_t>(info);
  write_eigenvalue(p, m, place, value + (info == 0 ? 0 : kNaN<R>));
}

// Calls f(kernel, teams, plan).
template <class F>
auto with_merge(Context& context, const Eigenproblem& p, F f) {
  return with_type(p.a.dtype, [&]<class T>() {
    using R = Real<T>;
    constexpr int kWideTile = sizeof(R) == 8 ? 32 : 16;
    const int n = p.a.rows, split = merge_splits_roots(context, p) ? 2 : 1;
    const bool wide = split == 1 && merge_takes_wide_tiles(p);
    const MergePlan plan(n, wide ? kWideTile : 16, sizeof(R));
    const PackedTeams teams(context, n * split, plan.numbers * int{sizeof(R)}, 192);
    const auto narrow = split == 1 ? staged_merge_kernel<R, 1, 16> : staged_merge_kernel<R, 2, 16>;
    return f(wide ? staged_merge_kernel<R, 1, kWideTile> : narrow, teams, plan);
  });
}

}  // namespace

bool staged_merge_fits(Context& context, const Eigenproblem& p) {
  return with_merge(context, p, [&](auto /*kernel*/, const PackedTeams& teams, const MergePlan& /*plan*/) {
    return teams.grid(1).fits(context);
  });
}

void staged_merge(Context& context, const Eigenproblem& p, const Handover& handover) {
  with_merge(context, p, [&](auto kernel, const PackedTeams& teams, const MergePlan& plan) {
    gpu::launch(context, kernel, teams.grid(p.a.count), p, handover, teams, plan);
  });
}

}  // namespace shoal::impl
