// Divide and conquer on a team's tridiagonal matrix, with an eigenpair in each thread. The tree is that of a power of
// two, cut off at the matrix's order.
#pragma once

#include "ops/eigh/team_layout.hpp"

namespace shoal::impl {

template <class L>
class TeamDivideConquer {
  using R = typename L::R;
  using Team = typename L::Team;
  using P = Pole<R>;
  static constexpr int S = L::kSplit;

 public:
  // s.d and s.e hold the matrix, of order n; s.d is overwritten.
  SHOAL_DEVICE TeamDivideConquer(typename L::Shared& s, int n) : s_(s), n_(n), i_(L::row()) {}

  // Returns eigenvalue row(), and gives this thread's part of its vector.
  SHOAL_DEVICE R solve(R (&vector)[L::kOwned]) {
    const PairMember<R> member = solve_pair(s_.d, s_.e, n_, i_);
    value_ = member.value;
    if (writer()) gpu::Packet<R, 2>{member.first, member.second}.store(own_place(2));
    SHOAL_UNROLL_BY(1)
    for (int width = 4;; width *= 2) {
      find_root(width);
      if (width == 2 * L::kHalf) break;
      gpu::for_constants<2, kLevels>([&](auto level) {
        if (constexpr int kWidth = 1 << decltype(level)::value; width == kWidth) replace_children<kWidth>();
      });
    }
    combine<L::kHalf, L::kOrder - L::kHalf>(vector);
    return value_;
  }

 private:
  static constexpr int kLevels = std::bit_width(unsigned{L::kHalf});

  // A node of `width` stays inside a warp if it can.
  SHOAL_DEVICE static bool in_warp(int width) { return Team::kWarps == 1 || width * S <= gpu::kWarp; }
  SHOAL_DEVICE static void sync(int width) { in_warp(width) ? gpu::sync_warp() : gpu::sync_block(); }
  SHOAL_DEVICE bool writer() const { return L::part() == 0 && i_ < n_; }

  // Vector q of the two children of the node at `first`. The nodes of a warp lie side by side, in different banks.
  SHOAL_DEVICE R* child(int first, int q) const { return s_.children + q * L::kPitch + first / 2; }
  // Where this thread's vector goes, as a child of a node of twice `width`.
  SHOAL_DEVICE R* own_place(int width) const { return child(i_ & -(2 * width), i_ & (2 * width - 1)); }

  // Finds this thread's eigenvalue of its node, and leaves each child's pole and exact component in s.merge.poles.
  SHOAL_DEVICE void find_root(int width) {
    const int half = width / 2, first = i_ & -width, j = i_ - first;
    const bool left = j < half, inside = i_ < n_;
    const int count = inside ? smaller(width, n_ - first) : 0;
    const R e = coupling_at(s_.e, n_, first + half - 1), rho = abs(e);
    dropped_ = rho <= kLeastComponent<R>;
    P *poles = s_.merge.poles + first, *roots = s_.merge.roots + first;
    R *unsorted = reinterpret_cast<R*>(roots), *sorted = s_.d + first;

    sync(width);
    if (writer()) unsorted[j] = value_;
    sync(width);
    const R z = inside ? floored(left ? child(first, j)[half - 1] : times_sign(child(first, j)[0], e)) : R(0);
    const int others = left ? count - half : smaller(half, count);
    const int rank = inside ? (j & (half - 1)) + count_before(unsorted + (left ? half : 0), others, value_, left) : j;
    if (writer()) sorted[rank] = value_;
    sync(width);
    P pole = {value_, rho * z * z};
    const bool crowded = inside && rank > 0 && value_ < P::after(sorted[rank - 1]);
    if (in_warp(width) ? gpu::warp_any(crowded) : gpu::block_any(crowded)) {
      pole.value = sorted[0];
      for (int k = 1; k <= rank && inside; ++k) pole.value = larger(sorted[k], P::after(pole.value));
    }
    if (L::part() == 0) poles[rank] = inside ? pole : P::nothing();
    sync(width);
    root_ = secular_root<S>(poles, count, j, 2 * rho, inside && !dropped_);
    if (dropped_) root_ = {poles[j].value, 0};
    if (inside) value_ = value_of_root(root_, sorted, count, j);
    if (L::part() == 0) roots[j] = root_;
    sync(width);
    pole.weight = exact_component<S>(poles, roots, dropped_ ? 0 : count, rank, pole, z);
    sync(width);
    if (writer()) poles[j] = pole;
    sync(width);
  }

  // The unit eigenvector for root_, from the children's vectors of kLeft and kRight entries.
  template <int kLeft, int kRight, int kCount>
  SHOAL_DEVICE void combine(R (&vector)[kCount]) const {
    constexpr bool kShared = kCount < kLeft + kRight;  // else each of the S threads computes all of it
    const int first = i_ & -(2 * kLeft), count = i_ < n_ ? smaller(2 * kLeft, n_ - first) : 0;
    R squares = 0;
    SHOAL_UNROLL
    for (int l = 0; l < kCount; ++l) vector[l] = 0;
    gpu::for_constants<0, 2>([&](auto side) {
      constexpr int kFrom = decltype(side)::value * kLeft, kLength = kFrom == 0 ? kLeft : kRight;
      SHOAL_UNROLL_BY(2)
      for (int q = kFrom; q < smaller(kFrom + kLength, count); ++q) {
        const R u = merged_component(s_.merge.poles[first + q], root_, dropped_);
        squares = mul_add(u, u, squares);
        const auto add = [&](int l, R y) {
          R& x = vector[kFrom / (kShared ? S : 1) + l];
          x = mul_add(y, u, x);
        };
        if constexpr (kShared) {
          L::template for_owned<kLength>(child(first, q), add);
        } else {
          const auto entries = gpu::Packet<R, kLength>::load(child(first, q));
          SHOAL_UNROLL
          for (int l = 0; l < kLength; ++l) add(l, entries.at[l]);
        }
      }
    });
    const R scale = count > 0 ? inverse_root(squares) : R(0);
    SHOAL_UNROLL
    for (int l = 0; l < kCount; ++l) vector[l] *= scale;
  }

  template <int kWidth>
  SHOAL_DEVICE void replace_children() {
    constexpr bool kShared = S > 1 && kWidth > L::kChunk;
    constexpr int kRun = kShared ? L::kRun : smaller(kWidth, L::kChunk);
    R vector[kShared ? kWidth / S : kWidth];
    combine<kWidth / 2, kWidth / 2>(vector);
    sync(2 * kWidth);  // the place is shared with the sibling node
    if (kShared ? i_ >= n_ : !writer()) return;
    SHOAL_UNROLL
    for (int l = 0; l < int(sizeof vector / sizeof(R)); l += kRun) {
      gpu::Packet<R, kRun> packet;
      SHOAL_UNROLL
      for (int k = 0; k < kRun; ++k) packet.at[k] = vector[l + k];
      packet.store(own_place(kWidth) + (kShared ? L::index(l) : l));
    }
  }

  typename L::Shared& s_;
  int n_, i_;
  R value_ = 0;
  P root_ = {};
  bool dropped_ = false;  // the node's coupling is negligible, so its children's eigenpairs are its own
};

}  // namespace shoal::impl
