// Systems that share their matrix are solved as one with all their right-hand sides. Columns never meet, so NaN in one
// system's B stays there.
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/views.hpp"
#include "ops/solve_triangular/shared.hpp"

namespace shoal::impl {
namespace {

// `wide` is s.x, side by side.
void solve_wide(Context& context, const TriangularSystem& s, const Batch& wide) {
  const Index run = s.x.count / wide.count;
  const std::optional<Batch> b = side_by_side(s.b, run);
  if (!b) copy(context, s.b, s.x);
  solve_system(context, {assured(every(s.a, run)), b.value_or(wide), wide, nullptr, s.upper, s.unit_diagonal, true});
}

}  // namespace

void solve_side_by_side(Context& context, const TriangularSystem& s, const Batch& codes) {
  const Index run = sharing(s.a);
  if (s.info != nullptr) {
    clear_info(context, s.info, s.a.count);
    merge_info(context, repeated(codes, run), s.info);
    flag_non_finite(context, s.b, Part::all, s.info, SHOAL_INFO_NOT_FINITE);
  }
  if (const std::optional<Batch> wide = side_by_side(s.x, run)) {
    solve_wide(context, s, *wide);
  } else {
    // A chunk takes whole runs, unless there is only one.
    const Index unit = is_shared(s.a) ? 1 : run;
    const Room room = {s.x.dtype, s.x.rows, static_cast<int>(unit * s.x.cols), Layout::column_major};
    with_temporaries(context, s.x.count / unit, {room}, [&](Chunk units, const Batch& memory) {
      const Chunk part = {units.first * unit, units.length * unit};
      const Batch x = dense_batch(memory.data, s.x.dtype, part.length, s.x.rows, s.x.cols, Layout::column_major);
      solve_wide(context, {part(s.a), part(s.b), x, nullptr, s.upper, s.unit_diagonal},
                 assured(side_by_side(x, smaller(run, part.length))));
      copy(context, x, part(s.x));
    });
  }
  if (s.info != nullptr) invalidate(context, s.x, s.info);
}

}  // namespace shoal::impl
