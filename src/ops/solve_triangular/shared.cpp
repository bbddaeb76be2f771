// Systems that share their matrix are solved as one with all their right-hand sides. Columns never meet, so NaN in one
// system's B stays there.
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/solve_triangular/tuning.hpp"

namespace shoal::impl {
namespace {

// The systems of a whole run, or on the CPU those that stay in cache.
Index width_for(const Context& context, const TriangularSystem& s) {
  if (!is_shared(s.a)) return sharing(s.a);
  return smaller(s.a.count, larger<Index>((context.on_gpu() ? 1 << 30 : kSharedTriangleColumns) / s.b.cols, 1));
}

// s.x can lie side by side.
void solve_side_by_side(Context& context, const TriangularSystem& s) {
  const Batch& x = s.x;
  const Index width = width_for(context, s), whole = x.count / width * width;
  for (const auto& [part, together] : {std::pair<Chunk, Index>{{0, whole}, width}, {{whole, x.count - whole}, x.count - whole}}) {
    if (part.length == 0) continue;
    const Batch to = *side_by_side(part(x), together);
    const std::optional<Batch> from = side_by_side(part(s.b), together);
    if (!from) copy(context, part(s.b), part(x));
    solve_system(context, {*every(part(s.a), together), from ? *from : to, to, nullptr, s.upper, s.unit_diagonal, true});
  }
}

}  // namespace

bool shares_its_matrix(Context& context, const TriangularSystem& s) {
  const Index run = sharing(s.a);
  if (s.side_by_side || run == 1) return false;
  if (is_shared(s.a)) return true;
  return run * s.b.cols <= 1 << 24 && items_that_fit(context, run, 4 * s.b.bytes_each()) == run &&
         items_that_fit(context, s.a.count / run, 16) == s.a.count / run;
}

void solve_shared(Context& context, const TriangularSystem& s) {
  const Index run = sharing(s.a);
  if (s.info != nullptr) {
    const Batch own = *every(s.a, run), no_sides = own.block(0, 0, own.rows, 0);
    const Temporary codes(context, own.count, kOneInteger);
    check_triangular_system(context, {own, no_sides, no_sides, codes.elements(), s.upper, s.unit_diagonal});
    clear_info(context, s.info, s.a.count);
    merge_info(context, repeated(codes, run), s.info);
    flag_non_finite(context, s.b, Part::all, s.info, SHOAL_INFO_NOT_FINITE);
  }
  if ((s.x.rank == 1 || !is_shared(s.a)) && side_by_side(s.x, is_shared(s.a) ? smaller<Index>(run, 2) : run)) {
    solve_side_by_side(context, s);
  } else {
    // A chunk takes whole runs, unless there is only one.
    const Index unit = is_shared(s.a) ? 1 : run;
    const Room room = {s.x.dtype, s.x.rows, static_cast<int>(unit * s.x.cols), Layout::column_major};
    with_temporaries(context, s.x.count / unit, {room}, [&](Chunk units, const Batch& memory) {
      const Chunk part = {units.first * unit, units.length * unit};
      const Batch columns = dense_batch(memory.data, s.x.dtype, part.length, s.x.rows, s.x.cols, Layout::column_major);
      solve_side_by_side(context, {part(s.a), part(s.b), columns, nullptr, s.upper, s.unit_diagonal});
      copy(context, columns, part(s.x));
    });
  }
  if (s.info != nullptr) invalidate(context, s.x, s.info);
}

}  // namespace shoal::impl
