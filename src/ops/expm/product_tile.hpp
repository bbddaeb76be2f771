// A block's tile of the product of two working matrices in global memory.
#pragma once

#include "gpu/block_product.hpp"

namespace shoal::impl {

// Calls finish(row, col, entry of c, entry of a b) for tile number `tile`, of ceil(n / kProductSide)^2.
template <class T, class Finish>
SHOAL_DEVICE void multiply_tile(int n, int tile, Rows<T> c, Rows<T> a, Rows<T> b, Finish finish) {
  const int across = ceil_div(n, gpu::kProductSide);
  const int top = tile / across * gpu::kProductSide, side = tile % across * gpu::kProductSide;
  gpu::BlockProduct<T> product(n - top, n - side);
  product.add(product.left({a[top], a.stride, 1}, true), product.right({b[0] + side, b.stride, 1}, true), n);
  product.for_entries({c[top] + side, c.stride, 1}, [&](int row, T& entry, const T& sum) {
    finish(top + row, int(&entry - c[top + row]), entry, sum);
  });
}

SHOAL_INLINE int product_tiles(int n) { return ceil_div(n, gpu::kProductSide) * ceil_div(n, gpu::kProductSide); }

}  // namespace shoal::impl
