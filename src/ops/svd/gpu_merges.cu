// The SVD of a bidiagonal matrix by divide and conquer, with a triplet in each GPU thread or pair of threads (Gu and
// Eisenstat, "A divide-and-conquer algorithm for the bidiagonal SVD", SIAM J. Matrix Anal. Appl. 16, 1995).
//
// A node is a run of columns with the rows that lie inside it. Unless it holds the last column it is "open": it has one
// row less than columns, and its first triplet has the value 0, the null vector, and the axis of the missing row. That
// row joins two nodes, and adds a matrix of rank one to B^T B. So a merge is that of secular.hpp, on the squares.
#include "math/rotation.hpp"
#include "math/sort.hpp"
#include "ops/common/secular.hpp"
#include "ops/svd/stages.hpp"
#include "ops/svd/tuning.hpp"

namespace shoal::impl {
namespace {

// Nodes are cut at multiples of this, so that their rows are whole packets.
constexpr int kUnit = 4;

SHOAL_INLINE int first_half(int count) { return kUnit * ((count + 2 * kUnit - 1) / (2 * kUnit)); }

// A triplet of a child, as a merge sees it.
template <class R>
struct alignas(16) Child {
  R pole;
  R components[2];  // of the joining row along its right vector, and that times its value
  R edge;           // the entry of its right vector at the node's end
};

template <class R>
struct MergeMemory {
  Child<R>* children;
  Pole<R>*poles, *roots;
  R *values, *sorted, *components;
  Rows<R> vectors;  // the right ones and then the left ones, each within its half of the matrix

  SHOAL_INLINE static int pitch(int n) { return first_half(n) + (sizeof(R) == 8 ? 2 : kUnit & ~first_half(n)); }
  static Index bytes(int n, bool has_vectors) {
    return (11 * round_up(n, kUnit) + (has_vectors ? 2 * n * pitch(n) + 32 : 0)) * Index{sizeof(R)};
  }
  SHOAL_DEVICE MergeMemory(char* memory, int n) : children(reinterpret_cast<Child<R>*>(memory)) {
    const int padded = round_up(n, kUnit);
    poles = reinterpret_cast<Pole<R>*>(children + padded), roots = poles + padded;
    values = reinterpret_cast<R*>(roots + padded), sorted = values + padded, components = sorted + padded;
    vectors = {components + padded, pitch(n)};
  }
};

template <class R, int S>
class Merges {
  using P = Pole<R>;
  // The largest entry is scaled to about this, which keeps the slopes of the secular function within float's range.
  static constexpr R kTop = 0x1p24, kLeast = kTop * kLeastComponent<R>;
  static constexpr int kWide = 16 / sizeof(R);

 public:
  SHOAL_DEVICE Merges(const Teammate& mate, const Stages& stages)
      : mate_(mate),
        stages_(stages),
        n_(stages.layout.n),
        i_(mate.rank / S),
        s_(mate.shared, n_),
        d_(stages.diagonal<R>(mate.matrix)) {}

  SHOAL_DEVICE void run(const SvdProblem& p) {
    if (writer()) s_.sorted[i_] = larger(abs(d_[i_]), abs(d_[n_ + i_]));
    gpu::sync_block();
    R largest = 1;
    for (int k = 0; k < n_; ++k) largest = larger(largest, s_.sorted[k]);
    lift_ = kTop * reciprocal(power_of_two_below(largest));
    solve_pair();

    int depth = 0;
    while (kUnit << depth < n_) ++depth;
    SHOAL_UNROLL_BY(1)
    for (int level = depth; level >= 0; --level) {
      const int widest = find_node(level, level == depth);
      merge();
      if (!stages_.vectors) continue;
      if (level == depth) {
        combine_unit();
        continue;
      }
      // Each run of rows costs its factors again, which is about as much as 6 rows.
      const auto cost = [&](int rows) { return ceil_div(widest, rows) * (rows + 6); };
      const int least = smaller(smaller(cost(8), cost(12)), smaller(cost(16), cost(20)));
      if (least == cost(8)) {
        combine<8>(widest, level == 0);
      } else if (least == cost(12)) {
        combine<12>(widest, level == 0);
      } else if (least == cost(16)) {
        combine<16>(widest, level == 0);
      } else {
        combine<20>(widest, level == 0);
      }
    }
    write_values(p);
  }

 private:
  SHOAL_DEVICE bool writer() const { return mate_.present && mate_.rank % S == 0; }
  SHOAL_DEVICE static R floored(R z) { return times_sign(larger(abs(z), kLeast), z); }
  SHOAL_DEVICE static R after(R pole) { return pole * kEps<R> + (pole + kLeast * kLeast / 16); }
  // Entry `row` of the vector of triplet q.
  SHOAL_DEVICE R* entry(int side, int q, int row) const {
    return s_.vectors[side * n_ + q] + (q < first_half(n_) ? row : row - first_half(n_));
  }
  SHOAL_DEVICE void for_sides(auto f) const {
    SHOAL_UNROLL_BY(1)
    for (int side = mate_.rank % S; side < 2; side += S) f(side);
  }

  // The leaves are [d, e; 0, g], where g is 0 in an open one. A rotation makes the two rows orthogonal.
  SHOAL_DEVICE void solve_pair() {
    const int first = i_ & -2;
    const R d = floored(d_[first] * lift_), e = d_[n_ + first] * lift_, g = first + 2 == n_ ? d_[first + 1] * lift_ : 0;
    const Rotation<R> turn = jacobi_rotation(d * d + e * e, g * g, e * g, abs(e * g) > kLeast * kLeast * kEps<R>);
    R large[4] = {d, e, 1, 0}, small[4] = {0, g, 0, 1};  // a row, and its left vector
    SHOAL_UNROLL
    for (int l = 0; l < 4; ++l) turn.apply(large[l], small[l]);
    const R x_squares = large[0] * large[0] + large[1] * large[1],
            y_squares = small[0] * small[0] + small[1] * small[1];
    SHOAL_UNROLL
    for (int l = 0; l < 4; ++l) swap_where(x_squares < y_squares, large[l], small[l]);
    const R squares = larger(x_squares, y_squares), inverse = inverse_root(squares);
    const R c = large[0] * inverse, s = large[1] * inverse, least = small[1] * c - small[0] * s;
    const bool upper = i_ != first || first + 1 == n_;
    value_ = upper ? squares : smaller(least * least, squares);
    head_ = upper ? c : -s, tail_ = upper ? s : c;
    if (!stages_.vectors || !mate_.present) return;
    for_sides([&](int side) {
      const R x = side == 0 ? head_ : (upper ? large[2] : times_sign(small[2], least));
      const R y = side == 0 ? tail_ : (upper ? large[3] : times_sign(small[3], least));
      gpu::Packet<R, 2>{x, y}.store(entry(side, i_, first));
      gpu::Packet<R, 2>{0, 0}.store(entry(side, i_, first ^ 2));
    });
  }

  // Sets the node of this thread at a level of the tree, with no columns if it has nothing to merge there. Returns the
  // width of the level's largest child.
  SHOAL_DEVICE int find_node(int level, bool lowest) {
    int widest = n_;
    first_ = 0, count_ = n_;
    for (int k = 0; k < level; ++k) {
      const int half = smaller(first_half(count_), count_);
      const bool right = i_ >= first_ + half;
      first_ += right ? half : 0, count_ = right ? count_ - half : half, widest = first_half(widest);
    }
    left_ = lowest ? 2 : first_half(count_);
    if (left_ >= count_ || !mate_.present) count_ = left_ = 0;
    return first_half(widest);
  }

  // Finds this thread's triplet of its node, as a combination of the children's.
  SHOAL_DEVICE void merge() {
    const int j = i_ - first_, middle = first_ + left_, open = first_ + count_ < n_ ? 1 : 0;
    const bool inside = count_ > 0, left = j < left_, writes = inside && writer();
    R z = inside ? floored(lift_ * (left ? d_[middle - 1] * tail_ : d_[n_ + middle - 1] * head_)) : 0;
    if (writes) s_.values[i_] = value_, s_.components[i_] = z;
    gpu::sync_block();

    // A rotation of the two null vectors leaves one with all of their weight, and the other as the node's.
    const R z_left = inside ? s_.components[first_] : 1, z_right = inside && open ? s_.components[middle] : 0;
    const R null_weight = mul_add(z_left, z_left, z_right * z_right), null_inverse = inverse_root(null_weight);
    const int others = inside ? (left ? count_ - left_ : left_) : 0;
    const int rank = (left ? j : j - left_) + count_before(s_.values + (left ? middle : first_), others, value_, left);
    R* sorted = s_.sorted + first_;
    if (writes) sorted[rank] = value_;
    gpu::sync_block();
    const int place = inside ? larger(rank - open, 0) : 0, length = inside ? count_ - open : 0;
    P pole = {value_, place == 0 ? null_weight : z * z};
    if (gpu::block_any(place > 0 && value_ < after(sorted[rank - 1]))) {
      pole.value = 0;
      for (int k = 1; k <= place; ++k) pole.value = larger(sorted[k + open], after(pole.value));
    }
    P *poles = s_.poles + first_, *roots = s_.roots + first_;
    if (writes && rank >= open) poles[place] = pole;
    if (writes && length + j < round_up(count_, kUnit)) poles[length + j] = {-kTop * kTop, 0};
    const R d = inside ? d_[middle - 1] * lift_ : 0, e = inside ? d_[n_ + middle - 1] * lift_ : 0;
    gpu::sync_block();

    const bool solves = inside && j >= open;
    root_ = secular_root<S>(poles, length, j - open, d * d + e * e + R(count_) * (kLeast * kLeast), solves);
    if (!solves) root_ = {-1, 0};
    if (writes && solves) roots[j - open] = root_;
    gpu::sync_block();
    z = exact_component<S>(poles, roots, length, place, pole, z) * (place == 0 ? abs(z) * null_inverse : R(1));
    if (writes) s_.children[i_] = {pole.value, {z, place == 0 ? 0 : z * fast_sqrt(pole.value)}, left ? head_ : tail_};
    gpu::sync_block();
    if (!inside) return;

    // v = z / (poles - root), and u = (-1, sqrt(poles) v). Both are multiplied by the root's offset.
    R squares[2] = {0, root_.weight * root_.weight}, edges[2] = {0, 0};
    SHOAL_UNROLL
    for (int half = 0; half < 2; ++half) {
      SHOAL_UNROLL_BY(2)
      for (int q = half == 0 ? first_ : middle; q < (half == 0 ? middle : first_ + count_); ++q) {
        const Child<R> child = s_.children[q];
        const R t = root_.weight * over_distance(child.pole), v = child.components[0] * t, u = child.components[1] * t;
        squares[0] = mul_add(v, v, squares[0]), squares[1] = mul_add(u, u, squares[1]);
        edges[half] = mul_add(v, child.edge, edges[half]);
      }
    }
    const R scale = solves ? inverse_root(squares[0]) : 0;
    scales_[0] = root_.weight * scale, scales_[1] = solves ? root_.weight * inverse_root(squares[1]) : 0;
    null_[0] = solves ? 0 : -z_right * null_inverse, null_[1] = solves ? 0 : z_left * null_inverse;
    head_ = mul_add(null_[0], s_.children[first_].edge, edges[0] * scale);
    tail_ = mul_add(null_[1], s_.children[middle].edge, edges[1] * scale);
    // The value counts from the poles as they were before they were parted, so that equal values stay together.
    const R below = larger(sorted[j], kSmallestNormal<R>);
    const R above = j + 1 < count_ ? larger(sorted[j + 1], below) : kInfinity<R>;
    value_ = solves ? smaller(larger((root_.weight < 0 ? above : below) + root_.weight, below), above) : 0;
  }

  SHOAL_DEVICE R over_distance(R pole) const { return reciprocal((pole - root_.value) - root_.weight); }

  // Adds one child's share of the entries from `row` on. Entries beyond the child's are of no use.
  template <int kCount>
  SHOAL_DEVICE void add_child(int side, int half, int row, R (&sums)[kCount]) const {
    const int first = first_ + half * left_, last = first_ + (half == 0 ? left_ : count_);
    const R scale = side == 0 ? scales_[0] : scales_[1];
    R extra = side == 0 ? (half == 0 ? null_[0] : null_[1]) : (half == 0 ? -scale : R(root_.value < 0));
    const R* from = entry(side, first, row);
    SHOAL_UNROLL_BY(2)
    for (int q = first; q < last; ++q, from += s_.vectors.stride, extra = 0) {
      const Child<R>& child = s_.children[q];
      const R factor = mul_add(child.components[side], scale * over_distance(child.pole), extra);
      SHOAL_UNROLL
      for (int l = 0; l < kCount; l += kWide) {
        const auto packet = gpu::Packet<R, kWide>::load(from + l);
        SHOAL_UNROLL
        for (int e = 0; e < kWide; ++e) sums[l + e] = mul_add(packet.at[e], factor, sums[l + e]);
      }
    }
  }

  SHOAL_DEVICE void combine_unit() const {
    for_sides([&](int side) {
      gpu::Packet<R, kUnit> sums = {};
      add_child(side, 0, first_, sums.at), add_child(side, 1, first_, sums.at);
      gpu::sync_block();
      if (count_ > 0) sums.store(entry(side, i_, first_));
    });
  }

  // Replaces the children's vectors, kCount rows at a time. Those of the root go to global memory.
  template <int kCount>
  SHOAL_DEVICE void combine(int widest, bool root) const {
    for_sides([&](int side) {
      SHOAL_UNROLL_BY(1)
      for (int step = 0; step < 2 * ceil_div(widest, kCount); ++step) {
        const int half = step % 2, row = first_ + half * left_ + step / 2 * kCount;
        const int rows = first_ + (half == 0 ? left_ : count_) - row;
        R sums[kCount] = {};
        if (rows > 0) add_child(side, half, row, sums);
        if (root) {
          const Rows<R> to = stages_.vectors_of<R>(mate_.matrix, side);
          R* column = to[row] + i_;
          SHOAL_UNROLL
          for (int l = 0; l < kCount; ++l)
            if (l < rows) column[l * to.stride] = sums[l];
          continue;
        }
        gpu::sync_block();
        SHOAL_UNROLL
        for (int l = 0; l < kCount; l += kUnit)
          if (l < rows)
            gpu::Packet<R, kUnit>{sums[l], sums[l + 1], sums[l + 2], sums[l + 3]}.store(entry(side, i_, row + l));
      }
    });
  }

  SHOAL_DEVICE void write_values(const SvdProblem& p) const {
    const Scaling<R> scaling = stages_.scaling<R>(mate_.matrix);
    const R value = unscaled(sqrt(value_) * reciprocal(lift_), scaling, p);
    if (writer()) s_.values[i_] = value;
    gpu::sync_block();
    if (!writer()) return;
    const int k = n_ - 1 - i_;
    const R poison = stages_.conclude(p, mate_.matrix, true, s_.values[n_ - 1], k == 0);
    if (k < p.s.rows) p.s.matrix<R>(mate_.matrix)(k, 0) = value + poison;
    if (stages_.columns) stages_.columns_of(mate_.matrix)[k] = i_;
  }

  const Teammate& mate_;
  const Stages& stages_;
  int n_, i_;
  MergeMemory<R> s_;
  const R* d_;
  R lift_ = 1;
  int first_ = 0, count_ = 0, left_ = 0;  // the node's first column, its width, and that of its left child
  R value_ = 0, head_ = 0, tail_ = 0;     // the square, and the ends of the right vector
  P root_ = {};                           // negative for the null vector
  R scales_[2] = {}, null_[2] = {};       // of each side's vector; the null vector in terms of the children's
};

template <class R, int S>
__global__ void __launch_bounds__(PackedTeams::kLargestTeam)
    svd_merges_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, const SHOAL_GRID_CONSTANT Stages stages,
                      PackedTeams teams) {
  const Teammate mate(teams, p.a.count, gpu::block_index());
  Merges<R, S>(mate, stages).run(p);
}

PackedTeams teams_for(const Context& context, const SvdProblem& p) {
  const int n = p.a.rows;
  const auto bytes = is_single(p.s.dtype) ? MergeMemory<float>::bytes : MergeMemory<double>::bytes;
  return {context, splits_triplets(context, p) ? 2 * n : n, bytes(n, p.u || p.vh)};
}

}  // namespace

bool merges_fit(Context& context, const SvdProblem& p) {
  return p.a.rows > kUnit && teams_for(context, p).grid(1).fits(context);
}

void bidiagonal_by_merges(Context& context, const SvdProblem& p, const Stages& stages) {
  const PackedTeams teams = teams_for(context, p);
  const auto run = [&]<class R>() {
    gpu::launch(context, teams.size == p.a.rows ? svd_merges_kernel<R, 1> : svd_merges_kernel<R, 2>,
                teams.grid(p.a.count), p, stages, teams);
  };
  is_single(p.s.dtype) ? run.operator()<float>() : run.operator()<double>();
}

}  // namespace shoal::impl
