// Forward substitution by tiles of order W, X_i = L_ii^-1 (B_i - sum of L_ik X_k over k < i), with a column of X_i in
// the registers of each of W threads. Cholesky's method is the same recurrence with X = L^H.
#pragma once

#include "gpu/warp_product.hpp"
#include "math/divisor.hpp"
#include "ops/common/gpu_tile.hpp"
#include "ops/common/one_matrix.hpp"

namespace shoal::impl {

// A tile's steps run in a rolled loop of this many, so that the code stays in the instruction cache. The unknowns move
// down in their registers after each turn, which keeps the indices constant.
inline constexpr int kStepsPerTurn = 8;

// Subtracts the share of this turn's unknowns, x[0] ... x[7], from the later ones below order n, and moves those down.
// Row k of the tile holds column k of L, or its conjugate.
template <bool kConjugate, class T, int W>
SHOAL_DEVICE void finish_turn(T (&x)[W], gpu::Tile<T, W> tile, int first, int n) {
  T known[kStepsPerTurn];
  SHOAL_UNROLL
  for (int k = 0; k < kStepsPerTurn; ++k) known[k] = x[k];
  SHOAL_UNROLL
  for (int ahead = kStepsPerTurn; ahead < W; ahead += kStepsPerTurn) {
    if (first + ahead >= n) break;
    T* moved = x + ahead - kStepsPerTurn;
    SHOAL_UNROLL
    for (int k = 0; k < kStepsPerTurn; ++k) {
      tile.template for_entries<kStepsPerTurn>(first + k, first + ahead, 0, [&](int i, T l) {
        moved[i] = mul_add(-(kConjugate ? conj(l) : l), known[k], k == 0 ? x[ahead + i] : moved[i]);
      });
    }
  }
}

template <class T, int W>
struct TileSolver {
  using Tile = gpu::Tile<T, W>;
  // Only a whole warp has products to sum, and so needs two tiles.
  static constexpr bool kSums = W == gpu::kWarp;
  static constexpr int kSharedBytes = gpu::Team<W>::template stride<T>((kSums ? 2 : 1) * Tile::kElements * sizeof(T));

  Tile tile, other;
  bool l_finite = true, b_finite = true;  // as far as this thread has read

  SHOAL_DEVICE TileSolver()
      : tile{reinterpret_cast<T*>(gpu::shared_memory<char>() + gpu::thread_index() / W * kSharedBytes)},
        other{tile.data + Tile::kElements} {}

  // other = the part of L X from k = begin to end, given the transpose `lt` of L, and the `known` rows of X.
  SHOAL_DEVICE void sum_products(const Matrix<T>& lt, const Matrix<T>& known, int rows, int cols, int begin, int end) {
    const bool same = !kIsComplex<T> && lt.data == known.data;  // on the diagonal of a Cholesky factor
    gpu::WarpProduct<T> product;
    SHOAL_UNROLL_BY(1)
    for (int k = begin; k < end; k += W) {
      gpu::sync_warp();
      l_finite &= tile.load(starting_at(lt, k, 0), {W, rows});
      if (!same) other.load(starting_at(known, k, 0), {W, cols});
      gpu::sync_warp();
      product.template add<W, Tile::kPitch>(tile.data, (same ? tile : other).data);
    }
    gpu::sync_warp();
    product.template store<Tile::kPitch>(other.data);
  }

  // x = B less `sums` results of sum_products: this warp's, and those of every `step`-th warp after it.
  SHOAL_DEVICE void gather(T (&x)[W], const Matrix<T>& b, gpu::Region region, bool real_diagonal, int sums,
                           int step = 1) {
    gpu::sync_warp();
    b_finite &= tile.load(b, region, real_diagonal);
    gpu::sync_warp();
    SHOAL_UNROLL
    for (int i = 0; i < W; ++i) x[i] = tile.get(i, Tile::rank());
    SHOAL_UNROLL_BY(1)
    for (int k = 0; k < sums; ++k) {
      const Tile sum = {other.data + k * step * (kSharedBytes / int{sizeof(T)})};
      SHOAL_UNROLL
      for (int i = 0; i < W; ++i) x[i] -= sum.get(i, Tile::rank());
    }
    gpu::sync_warp();
  }

  // tile = L^-1 x, from the transpose `lt` of a triangle of order n. Returns whether this thread's pivot is zero.
  SHOAL_DEVICE bool substitute(T (&x)[W], const Matrix<T>& lt, int n, bool unit_diagonal) {
    l_finite &= tile.load(lt, {n, n, unit_diagonal ? gpu::Region::kStrictlyUpper : gpu::Region::kUpper});
    // A thread has loaded its own entry of the diagonal.
    const int own = Tile::rank();
    const T pivot = unit_diagonal || own >= n ? T(1) : tile.get(own, own);
    const auto divisor = Divisor<T>::of(pivot);
    tile.set(own, own, divisor.inverse), tile.set(own, W, divisor.boost);
    gpu::sync_warp();
    SHOAL_UNROLL_BY(1)
    for (int first = 0; first < (W == kStepsPerTurn ? 1 : n); first += kStepsPerTurn) {
      T solved[kStepsPerTurn];
      SHOAL_UNROLL
      for (int k = 0; k < kStepsPerTurn; ++k) {
        const Real<T> boost = real(tile.get(first + k, W));
        tile.template for_entries<kStepsPerTurn>(first + k, first, k, [&](int i, T l) {
          x[i] = i == k ? x[k] / Divisor<T>{l, boost} : mul_add(-l, x[k], x[i]);
        });
        solved[k] = x[k];
      }
      finish_turn<false>(x, tile, first, n);
      gpu::sync_warp();
      SHOAL_UNROLL
      for (int k = 0; k < kStepsPerTurn; ++k) tile.set(first + k, own, solved[k]);
    }
    gpu::sync_warp();
    return largest_part(pivot) == 0;
  }
};

// The most warps of TileSolvers that a block's shared memory holds, up to `wanted`.
template <class T, int W>
int warps_that_fit(const Context& context, int wanted) {
  return smaller(wanted, int(context.device->shared_bytes / (gpu::kWarp / W * TileSolver<T, W>::kSharedBytes)));
}

}  // namespace shoal::impl
