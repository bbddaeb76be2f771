// Systems that share their triangles, with a right-hand side in each GPU thread. The triangles are first packed in the
// order in which the threads read them, all at the same place and 16 bytes at a time.
#include "core/scratch.hpp"
#include "math/divisor.hpp"
#include "math/scaling.hpp"
#include "ops/common/block_divisor.hpp"
#include "ops/common/crew.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/gpu_sides.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/solve_triangular/shared.hpp"
#include "ops/solve_triangular/tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kHeight = 8;

// A lower triangle is packed as panels of kHeight rows, each in lines that are its columns, negated. The diagonal
// entries are replaced by their divisors' inverses, and a last line has their boosts.
SHOAL_INLINE int lines_before(int panel) { return panel * (panel + 1) / 2 * kHeight + panel; }
SHOAL_INLINE int packed_lines(int n) { return lines_before(ceil_div(n, kHeight)); }

template <class T>
struct PackTriangles {
  Triangles steps[2];  // lower ones
  Batch packed;

  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int line, int place) {
      const int n = steps[0].a.rows, each = packed_lines(n);
      const Triangles& step = steps[line / each];
      int panel = 0;
      while (lines_before(panel + 1) <= line % each) ++panel;
      const int i = panel * kHeight + place, k = line % each - lines_before(panel);
      const Matrix<T> a = step.a.template matrix<T>(m);
      const auto divisor = Divisor<T>::of(i >= n || step.unit_diagonal ? T(1) : a.get(i, i));
      T& to = packed.matrix<T>(m)(line, place);
      to = k == (panel + 1) * kHeight ? T(divisor.boost)
                                      : (k == i ? divisor.inverse : (k < i && i < n ? -a.get(i, k) : T(0)));
    };
  }
};

// Entry i of the right-hand side is y[i * step].
template <class T>
SHOAL_DEVICE void substitute(const T* packed, int n, T* y, int step) {
  using Line = gpu::Packet<T, kHeight>;
  const Line* lines = reinterpret_cast<const Line*>(packed);
  SHOAL_UNROLL_BY(1)
  for (int top = 0; top < n; top += kHeight) {
    T sums[kHeight];
    SHOAL_UNROLL
    for (int i = 0; i < kHeight; ++i) sums[i] = top + i < n ? y[(top + i) * step] : T(0);
    SHOAL_UNROLL_BY(4)
    for (int k = 0; k < top; ++k) {
      const Line line = *lines++;
      const T known = y[k * step];
      SHOAL_UNROLL
      for (int i = 0; i < kHeight; ++i) sums[i] = mul_add(line.at[i], known, sums[i]);
    }
    const Line boosts = lines[kHeight];
    SHOAL_UNROLL
    for (int k = 0; k < kHeight; ++k) {
      if (top + k >= n) break;
      const Line line = lines[k];
      const T known = y[(top + k) * step] = sums[k] * line.at[k] * real(boosts.at[k]);
      SHOAL_UNROLL
      for (int i = k + 1; i < kHeight; ++i) sums[i] = mul_add(line.at[i], known, sums[i]);
    }
    lines += kHeight + 1;
  }
}

// The block's `most` systems are dealt out to its threads.
template <class T>
__global__ void __launch_bounds__(kSharedTriangleThreads)
    solve_shared_kernel(const SHOAL_GRID_CONSTANT SharedSolve s, const SHOAL_GRID_CONSTANT Batch packed, Index run,
                        int most) {
  using R = Real<T>;
  const Systems systems(run, most);
  const int n = s.x.rows, pitch = n | 1;
  const int length = packed.rows * kHeight;
  T *triangles = gpu::shared_memory<T>(), *vectors = triangles + length;
  auto* finite = reinterpret_cast<bool*>(vectors + most * pitch);
  using Run = gpu::Packet<T, 16 / sizeof(T)>;
  const Run* given = reinterpret_cast<const Run*>(packed.pointer<T>(systems.run_number));
  SHOAL_UNROLL_BY(1)
  for (int e = gpu::thread_index(); e < length / int{16 / sizeof(T)}; e += gpu::block_size())
    gpu::start_copy(reinterpret_cast<Run*>(triangles) + e, given + e);
  const std::int32_t* order = s.order ? s.order.pointer<std::int32_t>(systems.run_number) : nullptr;
  const bool ordered = order != nullptr && *order >= 0;
  const R factor =
      s.scale.marks && *s.scale.marks.pointer<std::int32_t>(systems.run_number) == kAgain ? R(s.scale.factor) : 1;
  const Matrix<T> of_b = {nullptr, 0, 0, s.b.conjugated}, of_x = {nullptr, 0, 0, s.x.conjugated};

  SHOAL_UNROLL_BY(1)
  for (int col = 0; col < s.b.cols; ++col) {
    if (ordered && s.order_first) {
      systems.walk<T>(s.b, col, [&](int system, int i, const T& x) {
        gpu::start_copy(vectors + system * pitch + i, &x + (order[i] - i) * s.b.row_stride);
      });
    } else {
      systems.load(s.b, col, vectors, pitch);
    }
    gpu::finish_copies();
    SHOAL_UNROLL_BY(1)
    for (int own = gpu::thread_index(); own < systems.count; own += gpu::block_size()) {
      T* y = vectors + own * pitch;
      Extent<R> extent;
      SHOAL_UNROLL_BY(4)
      for (int i = 0; i < n; ++i) {
        extent.add(y[i]);
        if (factor != 1 || (kIsComplex<T> && of_b.conjugated)) y[i] = of_b.oriented(y[i]) * factor;
      }
      finite[own] = (col == 0 || finite[own]) && extent.probe == 0;
      SHOAL_UNROLL_BY(1)
      for (int step = 0; step < (s.second.a ? 2 : 1); ++step) {
        const bool upper = (step == 0 ? s.first : s.second).part == Part::upper;
        if (step == 1 && s.between)
          divide_by_blocks(reinterpret_cast<const BlockDivisor<T>*>(s.between.pointer<T>(systems.run_number)), n, y);
        substitute(triangles + step * packed_lines(n) * kHeight, n, upper ? y + n - 1 : y, upper ? -1 : 1);
      }
    }
    gpu::sync_block();
    systems.walk<T>(s.x, col, [&](int system, int i, T& x) {
      (&x)[ordered && s.order_last ? (order[i] - i) * s.x.row_stride : 0] = of_x.oriented(vectors[system * pitch + i]);
    });
    gpu::sync_block();
  }
  if (s.info == nullptr) return;
  const auto code = R(*s.codes.pointer<std::int32_t>(systems.run_number));
  SHOAL_UNROLL_BY(1)
  for (int own = gpu::thread_index(); own < systems.count; own += gpu::block_size()) {
    const Index m = systems.first + own;
    s.info[m] = std::int32_t(shared_info(s, code, finite[own]));
    if (s.info[m] != 0) fill_with_nan(s.x.matrix<T>(m), n, s.x.cols, Part::all);
  }
}

}  // namespace

bool threads_take_sides(Context& context, const Batch& triangles, Index runs) {
  const int n = triangles.rows;
  const Index size = size_of(triangles.dtype);
  if (n * size > kMostSharedSideBytes) return false;
  const Index bytes = 2 * size * packed_lines(n) * kHeight;
  return items_that_fit(context, runs, 2 * bytes) == runs &&
         std::size_t(bytes + kSharedTriangleThreads * ((n | 1) * size + 1)) <= context.device->shared_bytes;
}

void solve_shared_in_threads(Context& context, const SharedSolve& s) {
  const int n = s.x.rows;
  const Index runs = s.first.a.count, run = s.x.count / runs, each = (n | 1) * size_of(s.x.dtype) + 1;
  int most = kMostSharedSides;
  while ((most > kSharedTriangleThreads && most * each > kSharedSidesBytes) || (most > gpu::kWarp && most >= 2 * run))
    most /= 2;
  const Temporary packed(context, runs, {s.x.dtype, (s.second.a ? 2 : 1) * packed_lines(n), kHeight});
  with_type(s.x.dtype, [&]<class T>() {
    for_each_element(context, packed, PackTriangles<T>{{s.first.as_lower(), s.second.as_lower()}, packed});
    const gpu::Grid grid = {Systems::blocks(s.x.count, run, most), smaller(most, kSharedTriangleThreads),
                            std::size_t(packed.bytes_each() + most * each)};
    gpu::launch(context, solve_shared_kernel<T>, grid, s, packed, run, most);
  });
}

}  // namespace shoal::impl
