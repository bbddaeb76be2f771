// Products that share their reflectors go as one, with all their columns side by side. Columns never meet, so NaN in
// one product stays there.
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/views.hpp"
#include "ops/qr/methods.hpp"

namespace shoal::impl {
namespace {

// `result` can lie side by side.
void multiply_wide(Context& context, const Reflection& p, Chunk part, const Batch& result) {
  const Index width = smaller(shared_run(p), part.length);
  const Batch wide = assured(side_by_side(result, width));
  const std::optional<Batch> c = side_by_side(part(p.c), width);
  if (!c) copy(context, part(p.c), result);
  const Reflection one = {assured(every(part(p.factors), width)),
                          assured(every(part(p.tau), width)),
                          c.value_or(wide),
                          wide,
                          nullptr,
                          p.adjoint,
                          false};
  context.on_gpu() ? reflect(context, one) : reflect_lapack(context, one);
}

}  // namespace

Index shared_run(const Reflection& p) {
  const Index run = smaller(sharing(p.factors), sharing(p.tau));
  const auto repeats = [&](const Batch& x) { return sharing(x) % run == 0 && every(x, run); };
  return repeats(p.factors) && repeats(p.tau) ? run : 1;
}

void check_reflectors(Context& context, const Batch& factors, const Batch& tau, std::int32_t* info) {
  clear_info(context, info, factors.count);
  flag_non_finite(context, tau, Part::all, info, SHOAL_INFO_NOT_FINITE);
  flag_non_finite(context, factors.block(1, 0, factors.rows - 1, factors.cols), Part::lower, info,
                  SHOAL_INFO_NOT_FINITE);
}

bool side_by_side_fits(Context& context, const Reflection& p) {
  constexpr Index kMostColumns = 1 << 24;
  const Index run = shared_run(p), runs = p.result.count / run;
  const bool aliased = p.result.data != nullptr && (p.result.data == p.factors.data || p.result.data == p.tau.data);
  if (!p.c || !p.checked || aliased || p.c.cols > kMostColumns / (runs == 1 ? 1 : run)) return false;
  const bool in_scratch = items_that_fit(context, runs, 16) == runs &&
                          (runs == 1 || items_that_fit(context, run, 4 * p.c.bytes_each()) == run);
  return in_scratch && (context.on_gpu() || qr_lapack_loads(context));
}

void reflect_side_by_side(Context& context, const Reflection& p) {
  const Index run = shared_run(p), count = p.result.count;
  const Temporary codes(context, count / run, kOneInteger);
  check_reflectors(context, assured(every(p.factors, run)), assured(every(p.tau, run)), codes.elements());
  clear_info(context, p.info, count);
  merge_info(context, repeated(codes, run), p.info);
  flag_non_finite(context, p.c, Part::all, p.info, SHOAL_INFO_NOT_FINITE);

  // A chunk takes whole runs, unless there is only one. LAPACK works on a copy of it.
  const Index unit = run == count ? 1 : run;
  const bool direct = (unit == run || p.result.rank == 1) && side_by_side(p.result, run);
  const Room room = {p.c.dtype, p.c.rows, int(unit * p.c.cols), Layout::column_major};
  const Index most = smaller(chunk_length(context, count / unit, direct && context.on_gpu() ? 0 : room.bytes()),
                             Index{1 << 24} / room.cols);
  const Temporary memory(context, most, direct ? Room{} : room);
  in_chunks(count / unit, most, [&](Chunk units) {
    const Chunk part = {units.first * unit, units.length * unit};
    if (direct) return multiply_wide(context, p, part, part(p.result));
    const Batch result = dense_batch(memory.data, room.dtype, part.length, p.c.rows, p.c.cols, Layout::column_major);
    multiply_wide(context, p, part, result);
    copy(context, result, part(p.result));
  });

  flag_non_finite(context, p.result, Part::all, p.info, SHOAL_INFO_OVERFLOW);
  invalidate(context, p.result, p.info);
}

}  // namespace shoal::impl
