// svd by bidiagonal QR, with a matrix for each GPU thread in scratch memory.
#include "gpu/launch.hpp"
#include "ops/svd/bidiagonal_qr.hpp"
#include "ops/svd/by_columns.hpp"
#include "ops/svd/methods.hpp"

namespace shoal::impl {
namespace {

template <bool kLoad, class T>
SHOAL_DEVICE void move_rows(const Batch& batch, Index m, Rows<T> rows) {
  if (!batch) return;
  const Matrix<T> x = batch.matrix<T>(m);
  for (int i = 0; i < batch.rows; ++i) {
    SHOAL_UNROLL_BY(1)
    for (int j = 0; j < batch.cols; ++j) kLoad ? void(rows[i][j] = x.get(i, j)) : x.set(i, j, rows[i][j]);
  }
}

template <class T>
__global__ void __launch_bounds__(gpu::kWarp)
    svd_bidiagonal_kernel(const SHOAL_GRID_CONSTANT SvdProblem p, const SHOAL_GRID_CONSTANT ByColumns io, T* scratch) {
  const Index m = gpu::block_index() * gpu::kWarp + gpu::thread_index();
  if (m >= p.a.count) return;
  const LaneWork<T> work(p, scratch + m * LaneWork<T>::elements(p));
  const auto t = work.triplets;
  move_rows<true>(io.a, m, t.u);
  svd_by_bidiagonal_qr(t, p, work.spare).store(p, m);
  move_rows<false>(io.s, m, Rows<Real<T>>{t.s, 0}), move_rows<false>(io.u, m, t.u), move_rows<false>(io.v, m, t.v);
}

}  // namespace

void svd_bidiagonal(Context& context, const SvdProblem& p) {
  with_type(p.a.dtype, [&]<class T>() {
    const Index bytes = LaneWork<T>::elements(p) * Index{sizeof(T)}, most = items_that_fit(context, p.a.count, bytes);
    const Scratch scratch(context, most * bytes);
    in_chunks(p.a.count, most, [&](Chunk part) {
      gpu::launch(context, svd_bidiagonal_kernel<T>, {ceil_div(part.length, gpu::kWarp), gpu::kWarp}, part(p),
                  ByColumns(part(p)), scratch.get<T>());
    });
  });
}

}  // namespace shoal::impl
