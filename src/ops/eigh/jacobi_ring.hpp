// Jacobi's method on a ring of GPU threads, each with two neighbouring rows of A. Rounds rotate the even and the odd
// pairs of neighbours in turn, and swap them, so all pairs meet in n rounds and the order is then reversed (Luk and
// Park, "On parallel Jacobi orderings", SIAM J. Sci. Stat. Comput. 10, 1989).
//
// A row keeps only the half that follows its diagonal entry, going round. So no rotation is applied to both triangles,
// and the entry to be cleared is always in the same register. After each round, every thread moves on by one row.
#pragma once

#include "gpu/team.hpp"
#include "math/hermitian_jacobi.hpp"

namespace shoal::impl {

// A rotation that also swaps. {1, 0} leaves the first of a pair as it is, and negates the second.
template <class T>
struct alignas(smaller(2 * sizeof(T), 16)) Turn {
  T s;
  Real<T> c;

  SHOAL_DEVICE void apply(T& left, T& right) const {
    const T old = left;
    left = mul_add(c, right, conj(s) * old), right = mul_add(c, old, -s * right);
  }
  SHOAL_DEVICE Turn for_rows() const { return {conj(s), c}; }
};

// A matrix is padded with zeros to order N. Lanes that are left over in a warp only go through the motions.
template <class T, int N>
struct JacobiRing {
  using R = Real<T>;
  static constexpr int kThreads = N / 2, kMatrices = gpu::kWarp / kThreads;
  static constexpr int kBlocks = kThreads / 2, kReach = 2 * kBlocks;  // of 2 x 2, that follow the diagonal one

  // The lists go round twice, so that a thread reads on from its own place.
  struct alignas(16) Shared {
    Turn<T> turns[2][N];  // of the even and of the odd pairs
    R d[2 * N];
  };

  Shared& s;
  int first_lane, rank;
  bool idle;
  int top = 2 * rank;
  R d[2] = {};
  T upper[kReach + 1] = {}, lower[kReach] = {};  // entries (i, i + 1 + k) of the two rows i

  SHOAL_DEVICE int row(int k) const { return top + k < N ? top + k : top + k - N; }
  SHOAL_DEVICE int lane_ahead(int k) const { return first_lane + (rank + k) % kThreads; }

  template <class F>
  SHOAL_DEVICE void for_entries(F f) {
    SHOAL_UNROLL
    for (int k = 0; k <= kReach; ++k) {
      f(upper[k], 0, k + 1);
      if (k < kReach) f(lower[k], 1, k + 2);
    }
  }

  // All threads of the ring get the same bits.
  template <class Op = gpu::Plus>
  SHOAL_DEVICE R reduce(R x, Op op = {}) const {
    R all = gpu::shuffle(x, first_lane);
    for (int k = 1; k < kThreads; ++k) all = op(all, gpu::shuffle(x, first_lane + k));
    return all;
  }

  // This thread's share of the squares of one triangle. In a ring of even length, two threads have each last block.
  SHOAL_DEVICE R squares() {
    R once = 0, twice = 0;
    for_entries([&](T x, int /*i*/, int j) {
      R& sum = kThreads % 2 == 0 && j >= kReach ? twice : once;
      sum = dot_add(x, x, sum);
    });
    return mul_add(R(0.5), twice, once);
  }

  // Whether any of its entries is too large for its row and column.
  SHOAL_DEVICE bool coupled() {
    for (int k = 0; k < 2 && !idle; ++k) s.d[row(k)] = s.d[row(k) + N] = d[k];
    gpu::sync_warp();
    bool found = false;
    for_entries([&](T x, int i, int j) {
      found |= couples(abs_squared(x), d[i], s.d[top + j], R(kSmallestNormal<R>), kEps<R>);
    });
    return found;
  }

  // Leaves the round's rotations in s.turns[odd].
  SHOAL_DEVICE void round(int odd, int order, bool going, const JacobiLimits<R>& limits) {
    const bool paired = top + 1 < order;
    const T below = conj(upper[0]);
    const auto rotation = jacobi_rotation(d[0], d[1], below, going && limits.worth_turning(below, d[0], d[1]));
    const Turn<T> turn = paired ? Turn<T>{rotation.s, rotation.c} : Turn<T>{T(1), 0};
    Turn<T>* const turns = s.turns[odd] + top / 2;
    if (!idle) turns[0] = turns[kThreads] = turn;
    const R d_top = paired ? d[1] + rotation.shift : d[0], d_bottom = paired ? d[0] - rotation.shift : d[1];
    upper[0] = paired ? T(0) : -upper[0];
    gpu::sync_warp();
    SHOAL_UNROLL
    for (int k = 1; k < kReach; k += 2) {
      turn.for_rows().apply(upper[k], lower[k - 1]), turn.for_rows().apply(upper[k + 1], lower[k]);
      const Turn<T> other = turns[k / 2 + 1];
      other.apply(upper[k], upper[k + 1]), other.apply(lower[k - 1], lower[k]);
    }

    // The lower row becomes the upper one, and gets its last entry from the other triangle.
    const int next = lane_ahead(1);
    upper[kReach] = conj(gpu::shuffle(upper[N - kReach - 2], lane_ahead(kBlocks + 1)));
    SHOAL_UNROLL
    for (int k = 0; k < kReach; ++k) {
      const T arriving = gpu::shuffle(upper[k], next);
      upper[k] = lower[k], lower[k] = arriving;
    }
    d[0] = d_bottom, d[1] = gpu::shuffle(d_top, next), top = row(1);
  }

  // Applies them to the two rows of the vectors that at(i, j) reaches.
  template <class F>
  SHOAL_DEVICE void turn_vectors(int odd, F at) const {
    if (odd != 0) at(0, 0) = -at(0, 0), at(1, 0) = -at(1, 0);  // as the pair of the last and the first row did
    SHOAL_UNROLL
    for (int j = odd; j + 1 < N; j += 2) {
      const Turn<T> turn = s.turns[odd][j / 2];
      turn.apply(at(0, j), at(0, j + 1)), turn.apply(at(1, j), at(1, j + 1));
    }
  }
};

}  // namespace shoal::impl
