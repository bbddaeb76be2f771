// The staged method's eigenvalues alone, by bisection, with a thread for each.
#include "math/conventions.hpp"
#include "math/grading.hpp"
#include "ops/eigh/bisection.hpp"
#include "ops/eigh/staged_handover.hpp"

namespace shoal::impl {
namespace {

constexpr int kMostThreads = 256;

// Eigenvalue i of a divided matrix whose spectrum is inside (-edge, edge). The team first counts at n evenly spaced
// points and shares the results, which spares each thread the first halvings. Secant steps on the determinant take
// over once the eigenvalue is alone in its interval. Synchronizes.
template <class R>
SHOAL_DEVICE R multisect(const SturmRow<R>* rows, SturmValue<R>* grid, int n, int i, bool wanted, R edge) {
  const R spacing = 2 * edge * reciprocal(R(n + 1));
  const auto point = [&](int k) { return mul_add(R(k + 1), spacing, -edge); };
  if (wanted) grid[i] = sturm_value(rows, n, point(i));
  gpu::sync_block();
  if (!wanted) return 0;
  int left = -1, right = n;
  while (right - left > 1) {
    const int middle = (left + right) / 2;
    (grid[middle].below > i ? right : left) = middle;
  }
  int below_low = left < 0 ? 0 : grid[left].below, below_high = right == n ? n : grid[right].below;
  SturmValue<R> previous = grid[larger(left, 0)];
  R low = point(left), high = point(right), x = (low + high) / 2;
  R last_step = x - point(larger(left, 0)), step_before = 2, reach = kEps<R> / 2;
  SHOAL_UNROLL_BY(1)
  for (int round = 0; round < 256; ++round) {
    const SturmValue<R> value = sturm_value(rows, n, x);
    const bool above = value.below > i;
    (above ? high : low) = x, (above ? below_high : below_low) = value.below;
    R next = (low + high) / 2;
    if (high - low <= kEps<R> * R(0.75)) return next;
    if (below_high - below_low == 1) {
      constexpr R kRoom = 0x1p-20;  // for the ratio of the two values, which are near overflow in single precision
      const R here = value.p * kRoom, rise = std::ldexp(previous.p * kRoom, previous.exponent - value.exponent) - here;
      R step = last_step * (here * reciprocal(rise));
      // Rounding hides the root from the secant at last, and growing steps close the interval from the other side.
      const bool closing = abs(step) < reach;
      if (closing) step = above ? -reach : reach, reach += reach;
      if (x + step > low && x + step < high && (closing || 2 * abs(step) < abs(step_before))) next = x + step;
    }
    step_before = last_step, last_step = next - x, previous = value, x = next;
  }
  return x;
}

template <class R>
__global__ void __launch_bounds__(kMostThreads)
    staged_bisect_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Handover from,
                         const SHOAL_GRID_CONSTANT PackedTeams teams) {
  const auto [m, n, i, rows] = teams.member<SturmRow<R>>(p);
  if (!gpu::block_any(n > 0)) return;
  R* list = reinterpret_cast<R*>(rows + from.pitch);
  const bool inside = i < n;
  const Rows<R> t = from.tridiagonal<R>(m);
  const Outline<R> outline = inside ? from.outline<R>(m) : Outline<R>{};
  const bool graded = outline.structure == Structure::graded, diagonal = outline.structure == Structure::diagonal;
  const R d = inside ? t[0][i] : 0, before = inside && i > 0 ? t[1][i - 1] : 0;
  if (inside) list[i] = diagonal ? d : abs(d) + abs(before) + abs(t[1][i]);
  gpu::sync_block();
  R radius = 0;
  for (int k = 0; k < n; ++k) radius = larger(radius, list[k]);
  const R bound = spectral_bound(radius);
  const int place = inside && diagonal ? rank_among(list, n, i) : i;
  if (inside) rows[i] = sturm_row(d, before, bound, graded);
  for (int k = n + i; k < round_up(n, 4); k += teams.size) rows[k] = sturm_padding<R>();
  gpu::sync_block();
  const bool level = inside && !diagonal && !graded;
  const R edge = smaller(radius * reciprocal(bound) + 4 * kEps<R>, R(1));
  const R found = multisect(rows, reinterpret_cast<SturmValue<R>*>(list + from.pitch), n, i, level, edge) * bound;
  const R value = outline.scaling.undo(level ? found : (graded ? bisect_bits(rows, n, i, bound) : d));
  if (inside) list[place] = value;
  gpu::sync_block();
  if (!inside) return;
  const R info = eigh_info<R>(outline.scaling.finite(), true, is_finite(list[0]) && is_finite(list[n - 1]));
  if (i == 0) p.info[m] = static_cast<std::int32_t>(info);
  write_eigenvalue(p, m, place, value + (info == 0 ? 0 : kNaN<R>));
}

}  // namespace

void staged_bisect(Context& context, const Eigenproblem& p, const Handover& handover) {
  with_type(p.a.dtype, [&]<class T>() {
    using R = Real<T>;
    constexpr int kRowBytes = sizeof(SturmRow<R>) + sizeof(R) + sizeof(SturmValue<R>);
    const PackedTeams teams(context, p.a.rows, handover.pitch * kRowBytes, kMostThreads);
    gpu::launch(context, staged_bisect_kernel<R>, teams.grid(p.a.count), p, handover, teams);
  });
}

}  // namespace shoal::impl
