// The exponential of large matrices, with each step of squaring.hpp spread over the card.
//
// The host does not know how many squarings a matrix needs. It starts a fixed number, whose blocks return at once for a
// matrix that is done. One that needs more, or is not finite, is marked and goes to a block of its own.
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/common/for_each.hpp"
#include "ops/expm/in_memory.hpp"
#include "ops/expm/product_tile.hpp"
#include "ops/expm/tuning.hpp"
#include "ops/multiply/multiply.hpp"

namespace shoal::impl {
namespace {

// What the steps share. `measures` has the extents of each row of A^6 and of A's two triangles, and then those of the
// whole: its scale, in place of the first.
template <class T>
struct Spread {
  using R = Real<T>;
  struct NoProduct {};
  Exponential p;
  Batch room, measures;

  SHOAL_INLINE auto work(Index m) const {
    return in_memory<Alone>(p.a.rows, Rows<T>{room.pointer<T>(m), p.a.rows}, NoProduct{});
  }
  SHOAL_INLINE R* measured(Index m, int row) const { return measures.pointer<R>(m) + Index{3} * row; }
  SHOAL_INLINE R scale(Index m) const { return measured(m, p.a.rows)[0]; }
  SHOAL_INLINE bool triangular(Index m) const { return measured(m, p.a.rows)[1] == 0 || measured(m, p.a.rows)[2] == 0; }
  // The squarings go back and forth between two of the matrices.
  SHOAL_INLINE static int holder(int squarings) { return squarings % 2 == 0 ? kResult : 0; }
};

template <class T>
struct MeasureRow : Spread<T> {
  SHOAL_INLINE void operator()(const auto& crew, Index item, bool /*due*/) const {
    const int n = this->p.a.rows, i = int(item % n);
    const auto work = this->work(item / n);
    Extent<Real<T>> power, below, above;
    crew.for_each(0, n, [&](int j) {
      const auto x = work.entries(i, j);
      power.add(x(kSixthPower)), below.add(j < i ? x(0) : T(0)), above.add(j > i ? x(0) : T(0));
    });
    const Real<T> extents[] = {crew.largest(power.value()), crew.largest(below.value()), crew.largest(above.value())};
    crew.for_each(0, 3, [&](int k) { this->measured(item / n, i)[k] = extents[k]; });
  }
};

template <class T>
struct ChooseScale : Spread<T> {
  SHOAL_INLINE void operator()(const auto& crew, Index m, bool /*due*/) const {
    using R = Real<T>;
    const int n = this->p.a.rows;
    const auto work = this->work(m);
    R extents[3] = {};
    crew.for_each(0, n, [&](int i) {
      for (int k = 0; k < 3; ++k) extents[k] = larger(extents[k], this->measured(m, i)[k]);
      work.rows[kWorkingMatrices * n][i] = work.matrix(0)[i][i], work.unit(i) = 1;
    });
    for (R& extent : extents) extent = crew.largest(extent);
    const R norm = norm_bound<T>(n, extents[0]), scale = norm <= kLargestSixthPower<R> ? taylor_scale(norm) : 0;
    const bool served = scale * R(1 << kSpreadSquarings) >= 1;
    extents[0] = served ? scale : 1;
    crew.for_each(0, 3, [&](int k) { this->measured(m, n)[k] = extents[k]; });
    if (crew.rank() == 0) this->p.info[m] = served ? 0 : kAgain;
  }
};

template <class T>
struct CombinePowers : Spread<T> {
  SHOAL_INLINE auto operator()(Index m) const {
    return
        [work = this->work(m), scale = this->scale(m)](int i, int j) { combine_powers<T>(work.entries(i, j), scale); };
  }
};

template <class T>
struct AddInnerProduct : Spread<T> {
  SHOAL_INLINE auto operator()(Index m) const {
    return [work = this->work(m)](int i, int j) { add_inner_product<T>(work.entries(i, j)); };
  }
};

template <class T>
struct SettleDiagonal : Spread<T> {
  int squarings;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m, work = this->work(m), time = this->scale(m) * Real<T>(1 << squarings)](int i, int /*col*/) {
      if (time > 1) return;
      settle_diagonal(work.matrix(this->holder(squarings))[i][i], work.unit(i), work.rows[kWorkingMatrices * work.n][i],
                      time, this->triangular(m));
    };
  }
};

template <class T>
__global__ void __launch_bounds__(gpu::kProductThreads, gpu::BlockProduct<T>::kResidentBlocks)
    square_kernel(const SHOAL_GRID_CONSTANT Spread<T> s, int squarings) {
  const int n = s.p.a.rows;
  const Index m = gpu::block_index() / product_tiles(n);
  if (s.scale(m) * Real<T>(1 << squarings) >= 1) return;
  const auto work = s.work(m);
  const Rows<T> x = work.matrix(s.holder(squarings));
  multiply_tile(
      n, int(gpu::block_index() % product_tiles(n)), work.matrix(s.holder(squarings + 1)), x, x,
      [&](int i, int j, T& entry, const T& sum) { entry = mul_add(work.unit(i) + work.unit(j), x[i][j], sum); });
}

template <class T>
struct WriteResult : Spread<T> {
  SHOAL_INLINE auto operator()(Index m) const {
    const int squarings = -std::ilogb(this->scale(m));
    return [x = this->work(m).matrix(this->holder(squarings)), result = this->p.result.template matrix<T>(m),
            served = this->p.info[m] == 0](int i, int j) {
      if (served) result.set(i, j, x[i][j]);
    };
  }
};

template <class T>
void spread(Context& context, const Spread<T>& s) {
  const Exponential& p = s.p;
  const int n = p.a.rows;
  const auto matrix = [&](int k) { return s.room.block(k * n, 0, n, n); };
  const auto product = [&](int c, int a, int b, double beta) {
    multiply(context, matrix(a), matrix(b), matrix(c), 1, beta);
  };
  copy(context, p.a, matrix(0));
  product(1, 0, 0, 0), product(2, 1, 0, 0), product(kSixthPower, 2, 2, 0);
  launch_crews(context, {p.a.count * n, nullptr}, MeasureRow<T>{s});
  launch_crews(context, {p.a.count, nullptr}, ChooseScale<T>{s});
  for_each_element(context, matrix(0), CombinePowers<T>{s});
  product(2, 0, 1, 1);
  for_each_element(context, matrix(0), AddInnerProduct<T>{s});
  product(kResult, 3, 2, 1);
  const gpu::Grid tiles = {p.a.count * product_tiles(n), gpu::kProductThreads, gpu::BlockProduct<T>::kSharedBytes};
  for (int squarings = 0; squarings <= kSpreadSquarings; ++squarings) {
    for_each_element(context, matrix(0).diagonal(), SettleDiagonal<T>{s, squarings});
    if (squarings < kSpreadSquarings) gpu::launch(context, square_kernel<T>, tiles, s, squarings);
  }
  for_each_element(context, p.result, WriteResult<T>{s});
  flag_non_finite(context, p.result, Part::all, p.info, SHOAL_INFO_OVERFLOW);
  invalidate(context, p.result, p.info, kAgain);
  expm_in_blocks(context, p, s.room, true);
}

}  // namespace

void expm_spread(Context& context, const Exponential& p) {
  const int n = p.a.rows;
  with_temporaries(context, p.a.count, {Room{p.a.dtype, expm_work_rows(n), n}, Room{real_dtype(p.a.dtype), n + 1, 3}},
                   [&](Chunk part, const Batch& room, const Batch& measures) {
                     with_type(p.a.dtype, [&]<class T>() { spread<T>(context, {part(p), room, measures}); });
                   });
}

}  // namespace shoal::impl
