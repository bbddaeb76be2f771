// The launches of the reduction that spreads a matrix over a square of blocks. As it shrinks, a smaller square takes
// over.
#include <vector>

#include "ops/eigh/block_tuning.hpp"
#include "ops/eigh/spread_householder.hpp"

namespace shoal::impl {
namespace {

template <class T>
constexpr int kTiles = largest_order(kEighRegisterBuckets, kDtype<T>) / kSpreadSide;
template <class T>
using Mail = SpreadMail<T, kTiles<T>>;
template <class T>
using Householder = SpreadHouseholder<T, kTiles<T>>;

// Each square of blocks takes one matrix after another.
template <class T>
__global__ void __launch_bounds__(kSpreadThreads, 1)
    spread_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r,
                  const SHOAL_GRID_CONSTANT Spread spread) {
  const int blocks = spread.side * spread.side;
  const auto [square, block] = share_of_block(blocks);
  Householder<T> householder(spread, block, r.mail.data + 2 * square * Mail<T>::bytes(spread.side));
  for (int m = int(square); m < p.a.count; m += int(gpu::grid_size()) / blocks)
    if (const int n = smaller(p.order(m), spread.orders.top); n > spread.orders.bottom) householder.reduce(r, m, n);
}

int largest_side(int resident) {
  int side = kMostSpreadSide;
  while (side * side > resident) --side;
  return side;
}

// Changes the square wherever another would take clearly less time for the chunk.
template <class T>
std::vector<Spread> plan(int resident, Index chunk, Orders orders) {
  constexpr int kStride = 32;
  std::vector<Spread> launches;
  for (int top = orders.top; top > orders.bottom; top = (top - 1) / kStride * kStride) {
    const auto time = [&](int side) {
      const double load = double(top) / (kSpreadSide * kTiles<T> * side);
      return double(ceil_div(chunk, Index{resident / (side * side)})) * spread_step_time(kDtype<T>, side, load);
    };
    int best = larger(ceil_div(top, kSpreadSide * kTiles<T>), 2);
    for (int side = best + 1; side <= largest_side(resident); ++side) best = time(side) < time(best) ? side : best;
    if (!launches.empty() && time(best) > kSpreadHandoverGain * time(launches.back().side)) continue;
    if (!launches.empty()) launches.back().orders.bottom = top;
    launches.push_back({{top, orders.bottom}, best});
  }
  return launches;
}

Index squares_of(const Spread& spread, int resident, Index chunk) {
  return smaller<Index>(resident / (spread.side * spread.side), chunk);
}

template <class T>
Index mail_bytes(const Spread& spread, Index squares) {
  return 2 * squares * Mail<T>::bytes(spread.side);
}

}  // namespace

int largest_spread_order(const Context& context, shoal_dtype dtype) {
  const int side = largest_side(gpu::blocks_together(context));
  return with_type(dtype, [&]<class T>() {
    const bool fits = side > 1 && sizeof(typename Householder<T>::Shared) <= context.device->shared_bytes;
    return fits ? kSpreadSide * kTiles<T> * side : 0;
  });
}

template <class T>
Index spread_mail_bytes(const Context& context, Index chunk, Orders orders) {
  const int resident = gpu::blocks_together(context);
  Index bytes = 0;
  for (const Spread& spread : plan<T>(resident, chunk, orders))
    bytes = larger(bytes, mail_bytes<T>(spread, squares_of(spread, resident, chunk)));
  return bytes;
}

template <class T>
int reduce_spread(Context& context, const Eigenproblem& p, const Reductions<T>& r, Orders orders) {
  const int resident = gpu::blocks_together(context);
  for (const Spread& spread : plan<T>(resident, r.chunk, orders)) {
    Index squares = squares_of(spread, resident, p.a.count);
    gpu::clear_mail(context, r.mail.data, mail_bytes<T>(spread, squares));
    const auto grid = [&] {
      return gpu::Grid{squares * spread.side * spread.side, kSpreadThreads, sizeof(typename Householder<T>::Shared)};
    };
    while (squares > 0 && !gpu::launch_together(context, spread_kernel<T>, grid(), p, r, spread)) squares /= 2;
    if (squares == 0) return spread.orders.top;
  }
  return orders.bottom;
}

#define SHOAL_INSTANTIATE(T)                                          \
  template Index spread_mail_bytes<T>(const Context&, Index, Orders); \
  template int reduce_spread(Context&, const Eigenproblem&, const Reductions<T>&, Orders)
SHOAL_INSTANTIATE(float);
SHOAL_INSTANTIATE(double);
SHOAL_INSTANTIATE(Complex<float>);
SHOAL_INSTANTIATE(Complex<double>);

}  // namespace shoal::impl
