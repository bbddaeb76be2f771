// Forward substitution by tiles of order W, X_i = L_ii^-1 (B_i - sum of L_ik X_k over k < i), with a column of X_i in
// the registers of each of W threads. Cholesky's method is the same recurrence with X = L^H.
#pragma once

#include "gpu/tile.hpp"
#include "math/divisor.hpp"
#include "ops/common/one_matrix.hpp"

namespace shoal::impl {

template <class T, int W>
struct TileSolver {
  using Tile = gpu::Tile<T, W>;
  // Only a whole warp has products to sum, and so needs two tiles.
  static constexpr bool kSums = W == gpu::kWarp;
  static constexpr int kSharedBytes = gpu::Team<W>::template stride<T>((kSums ? 2 : 1) * Tile::kElements * sizeof(T));

  Tile tile, other;
  T x[W];
  bool l_finite = true, b_finite = true;  // as far as this thread has read

  SHOAL_DEVICE TileSolver()
      : tile{reinterpret_cast<T*>(gpu::shared_memory<char>() + gpu::thread_index() / W * kSharedBytes)},
        other{tile.data + Tile::kElements} {}

  // x = B - L X, from the transpose `lt` of the `depth` columns of L, and the `depth` rows of X, that are known.
  SHOAL_DEVICE void gather(const Matrix<T>& b, gpu::Region region, bool real_diagonal, const Matrix<T>& lt,
                           const Matrix<T>& known, int depth) {
    if constexpr (kSums) {
      if (depth > 0) sum_products(lt, known, region, depth);
    }
    gpu::sync_warp();
    b_finite &= tile.load(b, region, real_diagonal);
    gpu::sync_warp();
    SHOAL_UNROLL
    for (int i = 0; i < W; ++i) x[i] = tile.get(i, Tile::rank());
    if (kSums && depth > 0) {
      SHOAL_UNROLL
      for (int i = 0; i < W; ++i) x[i] -= other.get(i, Tile::rank());
    }
    gpu::sync_warp();
  }

  // tile = L^-1 x, from the transpose `lt` of a triangle of order n. Returns whether this thread's pivot is zero.
  SHOAL_DEVICE bool substitute(const Matrix<T>& lt, int n, bool unit_diagonal) {
    l_finite &= tile.load(lt, {n, n, unit_diagonal ? gpu::Region::kStrictlyUpper : gpu::Region::kUpper});
    // A thread has loaded its own entry of the diagonal.
    const int own = Tile::rank();
    const T pivot = unit_diagonal || own >= n ? T(1) : tile.get(own, own);
    const auto divisor = Divisor<T>::of(pivot);
    tile.set(own, own, divisor.inverse), tile.set(own, W, divisor.boost);
    gpu::sync_warp();
    const bool boosted = gpu::warp_any(divisor.boost != 1);
    SHOAL_UNROLL
    for (int k = 0; k < W; ++k) {
      if (k % 8 == 0 && k >= n) break;
      const Real<T> boost = boosted ? real(tile.get(k, W)) : 1;
      tile.for_row(k, k, [&](int i, T l) { x[i] = i == k ? x[k] / Divisor<T>{l, boost} : mul_add(-l, x[k], x[i]); });
    }
    gpu::sync_warp();
    tile.set_column(x);
    gpu::sync_warp();
    return largest_part(pivot) == 0;
  }

 private:
  SHOAL_DEVICE void sum_products(const Matrix<T>& lt, const Matrix<T>& known, gpu::Region region, int depth) {
    gpu::TileProduct<T> product;
    SHOAL_UNROLL_BY(1)
    for (int k = 0; k < depth; k += W) {
      gpu::sync_warp();
      l_finite &= tile.load(starting_at(lt, k, 0), {W, region.rows});
      other.load(starting_at(known, k, 0), {W, region.cols});
      gpu::sync_warp();
      product.add(tile, other);
    }
    gpu::sync_warp();
    product.store(other);
  }
};

// Calls f.template operator()<W>() with the narrowest tile that holds order n, or else the widest.
template <class F>
void with_tile_width(int n, F f) {
  if (n <= 8) return f.template operator()<8>();
  if (n <= 16) return f.template operator()<16>();
  f.template operator()<gpu::kWarp>();
}

// The most warps of TileSolvers that a block's shared memory holds, up to `wanted`.
template <class T, int W>
int warps_that_fit(const Context& context, int wanted) {
  return smaller(wanted, int(context.device->shared_bytes / (gpu::kWarp / W * TileSolver<T, W>::kSharedBytes)));
}

}  // namespace shoal::impl
