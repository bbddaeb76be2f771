// Divide and conquer by a whole block, at any order. The eigenvectors are rows of a matrix in global memory.
#pragma once

#include "core/batch.hpp"
#include "ops/eigh/secular.hpp"

namespace shoal::impl {

// A pole at value + nudge. Moving a long run of equal poles apart by whole ulps would cost accuracy at large orders.
template <class R>
struct alignas(16) NudgedPole {
  R value, nudge, weight;

  SHOAL_DEVICE R operator-(const NudgedPole& other) const { return (value - other.value) + (nudge - other.nudge); }
  SHOAL_DEVICE static NudgedPole nothing() { return {1 / kEps<R>, 0, 0}; }
};

template <class R>
class BlockDivideConquer {
  using P = NudgedPole<R>;
  static constexpr int kVectors = 8, kSlots = 4;  // a warp forms 8 vectors by 128 entries at a time

 public:
  static constexpr Index kWarpBytes = sizeof(R) * kVectors * gpu::kWarp;
  SHOAL_INLINE static constexpr Index work_bytes(Index n) {
    return round_up(n, 4) * Index(3 * sizeof(P) + sizeof(R) + sizeof(int));
  }

  // `buffers` is shared memory of kWarpBytes for each warp.
  SHOAL_DEVICE BlockDivideConquer(R* d, const R* e, int n, void* work, R* buffers)
      : d_(d),
        e_(e),
        n_(n),
        poles_(static_cast<P*>(work)),
        roots_(poles_ + round_up(n, 4)),
        children_(roots_ + round_up(n, 4)),
        numbers_(reinterpret_cast<R*>(children_ + n)),
        ranks_(reinterpret_cast<int*>(numbers_ + n)),
        buffer_(buffers + gpu::warp_index() * kVectors * gpu::kWarp) {}

  // Leaves the eigenvalues in d, in no strict order, and returns the one of the two matrices that has their vectors.
  SHOAL_DEVICE Rows<R> solve(Rows<R> z, Rows<R> spare) {
    each([&](int i) {
      const PairMember<R> member = solve_pair(d_, e_, n_, i);
      numbers_[i] = member.value, z[i][i & -2] = member.first;
      if ((i | 1) < n_) z[i][i | 1] = member.second;
    });
    each([&](int i) { d_[i] = numbers_[i]; });
    for (width_ = 4; width_ / 2 < n_; width_ *= 2) {
      find_roots(z);
      combine(z, spare);
      const Rows<R> old = z;
      z = spare, spare = old;
    }
    return z;
  }

 private:
  struct Node {
    int first, count;
    R coupling;
    SHOAL_DEVICE bool dropped() const { return abs(coupling) <= kLeastComponent<R>; }
  };
  SHOAL_DEVICE Node node_of(int i) const {
    const int first = i & -width_;
    return {first, smaller(width_, n_ - first), coupling_at(e_, n_, first + width_ / 2 - 1)};
  }

  template <class F>
  SHOAL_DEVICE void each(F f) const {
    for (int i = gpu::thread_index(); i < n_; i += gpu::block_size()) f(i);
    gpu::sync_block();
  }

  // Leaves the roots, each child's pole and exact component, and in numbers_ the factors that normalize the vectors.
  SHOAL_DEVICE void find_roots(Rows<R> z) {
    each([&](int i) {
      const Node node = node_of(i);
      int rank = node.first;
      for (int k = node.first; k < node.first + node.count; ++k) rank += d_[k] < d_[i] || (d_[k] == d_[i] && k < i);
      ranks_[i] = rank, numbers_[rank] = d_[i];
    });
    each([&](int i) {
      const Node node = node_of(i);
      const int middle = node.first + width_ / 2;
      R nudge = 0;
      for (int k = node.first; k < ranks_[i]; ++k)
        nudge = larger(nudge + (kEps<R> / 16 - (numbers_[k + 1] - numbers_[k])), R(0));
      const R component =
          node.dropped() ? R(1) : floored(i < middle ? z[i][middle - 1] : times_sign(z[i][middle], node.coupling));
      poles_[ranks_[i]] = {d_[i], nudge, abs(node.coupling) * component * component};
      children_[i] = {d_[i], nudge, component};
      for (int k = n_; i == 0 && k % 4 != 0; ++k) poles_[k] = roots_[k] = P::nothing();
    });
    each([&](int i) {
      const Node node = node_of(i);
      const P root = node.dropped() ? P{poles_[i].value, poles_[i].nudge, 0}
                                    : secular_root<1>(poles_ + node.first, node.count, i - node.first,
                                                      2 * abs(node.coupling), true);
      roots_[i] = root, d_[i] = node.dropped() ? root.value : root.value + (root.nudge + root.weight);
    });
    each([&](int i) {
      if (const Node node = node_of(i); !node.dropped())
        children_[i].weight = exact_component<1>(poles_ + node.first, roots_ + node.first, node.count,
                                                 ranks_[i] - node.first, P(children_[i]), children_[i].weight);
    });
    each([&](int i) {
      const Node node = node_of(i);
      const P root = roots_[i];
      R squares = 0;
      SHOAL_UNROLL_BY(4)
      for (int k = node.first; k < node.first + node.count; ++k)
        squares += abs_squared(merged_component(children_[k], root, node.dropped()));
      numbers_[i] = inverse_root(squares);
    });
  }

  // to = U from, where U is made as it is needed. Each half of a node's entries comes from one child.
  SHOAL_DEVICE void combine(Rows<R> from, Rows<R> to) const {
    const int half = width_ / 2, vectors = smaller(width_, kVectors), groups = ceil_div(n_, vectors);
    const int span = smaller(half, kSlots * gpu::kWarp), lane = gpu::lane_index();
    for (int task = gpu::warp_index(); task < groups * (width_ / span); task += gpu::block_size() / gpu::kWarp) {
      const int j = task % groups * vectors;
      const Node node = node_of(j);
      const int start = node.first + task / groups * span, child = start & -half, child_end = smaller(child + half, n_);
      const int length = smaller(span, n_ - start), count = smaller(vectors, n_ - j);
      if (length <= 0) continue;
      R sums[kVectors][kSlots] = {};
      for (int base = child; base < child_end; base += gpu::kWarp) {
        gpu::Packet<R, kVectors> u;
        const P pole = children_[smaller(base + lane, child_end - 1)];
        SHOAL_UNROLL
        for (int v = 0; v < kVectors; ++v)
          u.at[v] = v < count ? merged_component(pole, roots_[j + v], node.dropped()) * numbers_[j + v] : R(0);
        gpu::sync_warp();
        u.store(buffer_ + lane * kVectors);
        gpu::sync_warp();
        SHOAL_UNROLL_BY(4)
        for (int q = 0; q < smaller(child_end - base, int{gpu::kWarp}); ++q) {
          const R* row = from[base + q] + start + lane;
          u = gpu::Packet<R, kVectors>::load(buffer_ + q * kVectors);
          SHOAL_UNROLL
          for (int s = 0; s < kSlots; ++s) {
            const R y = lane + s * gpu::kWarp < length ? row[s * gpu::kWarp] : R(0);
            SHOAL_UNROLL
            for (int v = 0; v < kVectors; ++v) sums[v][s] = mul_add(u.at[v], y, sums[v][s]);
          }
        }
      }
      SHOAL_UNROLL
      for (int e = 0; e < kVectors * kSlots; ++e)
        if (const int v = e / kSlots, i = lane + e % kSlots * gpu::kWarp; v < count && i < length)
          to[j + v][start + i] = sums[v][e % kSlots];
    }
    gpu::sync_block();
  }

  R* d_;
  const R* e_;
  int n_, width_ = 0;
  P *poles_, *roots_, *children_;
  R* numbers_;
  int* ranks_;
  R* buffer_;
};

}  // namespace shoal::impl
