// solve_triangular for a few right-hand sides of a few large matrices, with a warp for each 32 rows. A warp has its
// next tile on chip before the unknowns for it arrive, so only those travel on the critical path.
#include "gpu/tickets.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/gpu_vector_tile.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/common/triangular_fault.hpp"
#include "ops/solve_triangular/methods.hpp"

namespace shoal::impl {
namespace {

constexpr int kRows = gpu::kWarp;

// A matrix's scratch, which starts as zeros. The letters of its unknowns follow.
struct alignas(16) Header {
  int tickets, finished, fault;
};

template <class T>
struct Shared {
  gpu::Packet<T, 1> tiles[3][VectorTile<T, kRows>::kElements], known[kRows];
  int word;
};

// A is lower triangular. Tickets go row by row.
template <class T>
__global__ void __launch_bounds__(kRows) solve_triangular_chain_kernel(const SHOAL_GRID_CONSTANT TriangularSystem s,
                                                                       const SHOAL_GRID_CONSTANT Batch scratch) {
  auto& shared = *gpu::shared_memory<Shared<T>>();
  const gpu::Tickets tickets(&shared.word);
  const auto header = [&](Index m) { return reinterpret_cast<Header*>(scratch.pointer<std::int32_t>(m)); };
  const int ticket = tickets.draw(&header(0)->tickets), in_row = int(s.a.count) * s.b.cols, own = gpu::lane_index();
  const int n = s.a.rows, top = ticket / in_row * kRows, rows = smaller(n - top, kRows), col = ticket % s.b.cols;
  const Index m = ticket % in_row / s.b.cols;
  auto* letters = reinterpret_cast<gpu::Letter<T>*>(header(m) + 1) + Index{col} * n;
  const Matrix<T> l = starting_at(s.a.matrix<T>(m), top, 0), x = s.x.matrix<T>(m);

  VectorTile<T, kRows> diagonal = {shared.tiles[2]}, tile = {shared.tiles[0]}, next = {shared.tiles[1]};
  diagonal.load(starting_at(l, 0, top), rows, rows, Part::lower, s.unit_diagonal);
  if (top > 0) tile.load(l, rows, kRows);
  TriangularFault fault(n);
  T y = own < rows ? s.b.matrix<T>(m).get(top + own, col) : T(0);
  if (!is_finite(y)) fault.of_b();
  gpu::finish_copies();
  const T pivot = diagonal.template pivot<false>(rows, s.unit_diagonal);
  const auto divisor = Divisor<T>::of(pivot);
  SHOAL_UNROLL_BY(1)
  for (int left = 0; left < top; left += kRows) {
    if (left + kRows < top) next.load(starting_at(l, 0, left + kRows), rows, kRows);
    shared.known[own] = {letters[left + own].receive()};
    gpu::sync_warp();
    if (own < rows) y -= tile.template product<false>(shared.known, kRows);
    auto* used = tile.data;
    tile.data = next.data, next.data = used;
    gpu::finish_copies();
  }
  y = diagonal.template substitute<false, false>(y, divisor, rows);
  if (own < rows) letters[top + own].send(y), x.set(top + own, col, y);
  if (s.info == nullptr) return;

  if (largest_part(pivot) == 0) fault.zero_at(s.stored(top + own));
  if (diagonal.probe != 0 || tile.probe != 0) fault.of_a();
  if (fault.rank != 0) gpu::raise_atomically(&header(m)->fault, fault.rank);
  if (!tickets.is_last(&header(m)->finished, ceil_div(n, kRows) * s.b.cols)) return;
  fault.rank = header(m)->fault;
  if (own == 0) s.info[m] = fault.info();
  if (fault.rank != 0) fill_with_nan(transposed(x), s.x.cols, n, Part::all, own, kRows);
}

}  // namespace

bool chain_fits(Context& /*context*/, const TriangularSystem& s) { return s.b.count * s.b.rows * s.b.cols <= 1 << 24; }

void solve_triangular_chain(Context& context, const TriangularSystem& system) {
  const TriangularSystem s = system.as_lower();
  with_type(s.a.dtype, [&]<class T>() {
    const auto bytes = round_up(sizeof(Header) + sizeof(gpu::Letter<T>) * s.b.rows * s.b.cols, alignof(Header));
    with_temporaries(context, s.a.count, {{SHOAL_INT32, int(bytes / 4)}}, [&](Chunk part, const Batch& scratch) {
      fill(context, scratch, 0, 0);
      gpu::launch(context, solve_triangular_chain_kernel<T>,
                  {part.length * s.b.cols * ceil_div(s.a.rows, kRows), kRows, sizeof(Shared<T>)}, part(s), scratch);
    });
  });
}

}  // namespace shoal::impl
