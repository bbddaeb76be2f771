// The SVD driver for tall matrices, with a system in each SIMD lane. QR turns |A x - b| into |R x - c|. If the singular
// values of R show full rank, back substitution solves that, so only the other systems need singular vectors.
#include <atomic>

#include "cpu/householder_panels.hpp"
#include "cpu/lanes.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/crew.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/methods.hpp"
#include "ops/svd/svd.hpp"

namespace shoal::impl {
namespace {

// What a group keeps between the passes, in lanes.
template <class E, class R = Real<E>>
struct Triangle {
  struct State {
    R excess;  // the singular values are those of A over this
    Mask<R> finite, needs_vectors;
  };
  int n, width;
  State* state;
  Rows<E> a;  // the columns of R and of c, each over its power. Below c stands the norm of the rest of Q^H b.
  R *powers, *values;

  static Index elements(const LeastSquares& p) {
    return 3 + (Index{p.a.cols} + p.b.cols) * (cpu::padded(p.a.cols + 1) + 2);
  }
  Triangle(const LeastSquares& p, E* all, cpu::Group group) : n(p.a.cols), width(n + p.b.cols) {
    E* own = all + group.first / kLanes<E> * elements(p);
    state = reinterpret_cast<State*>(own), a = {own + 3, cpu::padded(n + 1)};
    powers = reinterpret_cast<R*>(a[width]), values = powers + width;
  }

  // Whether R's diagonal has an entry of at most `fraction` times the largest. Its singular values then have one too.
  SHOAL_INLINE Mask<R> diagonal_falls_to(double fraction) const {
    const auto entry = [&](int k) { return real(a[k][k]); };
    return scaled_rank_info<R>(n, n, fraction, entry, [&](int k) { return powers[k]; }) != R(0);
  }
  SHOAL_INLINE Mask<R> counts(int k, double rcond) const { return values[k] > values[0] * R(Number<R>(rcond)); }
};

// Writes the matrices of `of_values`, and marks those that can hope to do without vectors.
template <class E, class R = Real<E>>
void reduce(const LeastSquares& p, const SvdProblem& of_values, const Triangle<E> t, cpu::Group group, E* work) {
  const int m = p.a.rows, n = t.n;
  const Rows<E> a = {work + t.width, cpu::padded(m)};
  cpu::load(a, p.a.transposed(), group);
  cpu::load(Rows<E>{a[n], a.stride}, p.b.transposed(), group);
  const Mask<R> finite = cpu::scale_long_columns(m, t.width, a, t.powers);
  cpu::factor_long_columns(m, t.width, n, a, work);
  R extent = 0;
  for (int j = 0; j < t.width; ++j) {
    R largest = 0;
    for (int i = 0; i < smaller(j + 1, n); ++i) largest = larger(largest, largest_part(t.a[j][i] = a[j][i]));
    if (j < n) extent = larger(extent, largest * t.powers[j]);
    if (j >= n) t.a[j][n] = sqrt(add_squares<E>(0, n, m, a[j]));
  }
  const R excess = excess_of(extent), shrink = reciprocal(excess);
  for (int j = 0; j < n; ++j) {
    const R power = t.powers[j] * shrink;
    for (int i = 0; i < n; ++i) a[j][i] = i <= j ? select(finite, a[j][i] * power, E(R(i == j ? 1 : 0))) : E(R(0));
  }
  // An exact dependence leaves a few rounding errors on the diagonal.
  const Mask<R> doubtful = finite & t.diagonal_falls_to(larger<double>(p.rcond, 1024 * kEps<R>));
  *t.state = {excess, finite, doubtful};
  cpu::store(of_values.a.transposed(), a, group);
  cpu::store_info(of_values.info, select(doubtful, R(0), R(kAgain)), group);
}

// Sets the columns x to V diag(1 / s) U^H c without the values that do not count, and gives their residuals. Returns
// whether they are in range.
template <class E, class R = Real<E>>
Mask<R> find_shortest(const SvdProblem& of_vectors, double rcond, const Triangle<E> t, cpu::Group group, Rows<E> x,
                      R* residuals, E* work) {
  const int n = t.n;
  const Rows<E> u = {work + 2 * Index{n}, cpu::padded(n)}, v = {u[n], u.stride};
  E* y = work;
  R* inverses = reinterpret_cast<R*>(y + n);
  cpu::load(u, of_vectors.u.transposed(), group);
  cpu::load(v, of_vectors.vh.conjugate(), group);
  // Over a power of two midway between them, the values that count and their inverses are all in range.
  R least = t.values[0];
  for (int k = 1; k < n; ++k) least = select(t.counts(k, rcond), t.values[k], least);
  const R unit = column_power(sqrt(t.values[0]) * sqrt(least));
  for (int k = 0; k < n; ++k) inverses[k] = select(t.counts(k, rcond), unit / t.values[k], R(0));
  Extent<R> solutions;
  for (int j = 0; j < t.width - n; ++j) {
    checkpoint(Index{n} * n);
    const E* c = t.a[n + j];
    const R power = t.powers[n + j];
    R squares = abs_squared(c[n]);
    for (int k = 0; k < n; ++k) {
      E along = R(0);
      for (int i = 0; i < n; ++i) along = mul_add(conj(u[k][i]), c[i], along);
      squares += select(t.counts(k, rcond), R(0), abs_squared(along)), y[k] = along * inverses[k];
    }
    residuals[j] = squares * power * power;
    for (int i = 0; i < n; ++i) {
      E sum = R(0);
      for (int k = 0; k < n; ++k) sum = mul_add(v[k][i], y[k], sum);
      solutions.add(x[j][i] = times_powers(sum, power, reciprocal(unit)) * reciprocal(t.state->excess));
    }
  }
  return is_finite(solutions.value());
}

Index finishing_elements(const LeastSquares& p) {
  return (Index{p.b.cols} + 2 * Index{p.a.cols} + 2) * (cpu::padded(p.a.cols) + 2);
}

// Solves the group's systems and writes their results. `of_vectors` is null if none of them needs those.
template <class E, class R = Real<E>>
void finish(const LeastSquares& p, const SvdProblem* of_vectors, const Triangle<E> t, cpu::Group group, E* work) {
  const int n = t.n, nrhs = t.width - n;
  const auto [excess, finite, needs_vectors] = *t.state;
  R *residuals = reinterpret_cast<R*>(work), *shortest_residuals = residuals + nrhs, of_svd = 0, of_shortest = 0;
  const Rows<E> shortest = {work + 2 * Index{nrhs}, cpu::padded(n)}, x = {t.a[n], t.a.stride};
  Mask<R> deficient{};
  if (of_vectors != nullptr) {
    R* values = reinterpret_cast<R*>(shortest[nrhs]);
    cpu::load(Rows<R>{values, 1}, of_vectors->s, group);
    for (int k = 0; k < n; ++k) t.values[k] = select(needs_vectors, values[k], t.values[k]);
    of_svd = select(needs_vectors & !is_finite(values[0]), R(SHOAL_INFO_NO_CONVERGENCE), R(0));
    deficient = needs_vectors & (t.diagonal_falls_to(0) | !t.counts(n - 1, p.rcond));
    if (any(deficient))
      of_shortest = qr_info<R>(
          finite, find_shortest(*of_vectors, p.rcond, t, group, shortest, shortest_residuals, shortest[nrhs]));
  }
  R info = substitute_back<E>(n + 1, n, t.width, n, t.a, t.powers, residuals, 0, finite, R(1));
  info = select(of_svd != R(0), of_svd, select(deficient, of_shortest, info));
  for (int j = 0; j < nrhs && of_vectors != nullptr; ++j) {
    if (any(deficient)) {
      for (int i = 0; i < n; ++i) x[j][i] = select(deficient, shortest[j][i], x[j][i]);
      residuals[j] = select(deficient, shortest_residuals[j], residuals[j]);
    }
    spoil(n, x[j], info), spoil(1, residuals + j, info);
  }
  R rank = 0;
  for (int k = 0; k < n; ++k) rank += select(t.counts(k, p.rcond) & (info == R(0)), R(1), R(0));
  for (int k = 0; k < n; ++k) t.values[k] = select(info == R(0), t.values[k] * excess, R(kNaN<R>));
  cpu::store_info(p.info, info, group);
  cpu::store(p.x.transposed(), x, group);
  if (p.residuals) cpu::store(p.residuals, Rows<R>{residuals, 1}, group);
  if (p.rank) cpu::store_integers(p.rank, &rank, group);
  if (p.singular_values) cpu::store(p.singular_values, Rows<R>{t.values, 1}, group);
}

template <class E, class R = Real<E>>
void solve_chunk(Context& context, const LeastSquares& p, SvdProblem of_r) {
  const Index count = p.a.count;
  const int m = p.a.rows, n = p.a.cols, width = n + p.b.cols;
  const Scratch kept(context, ceil_div(count, kLanes<E>) * Triangle<E>::elements(p) * Index{sizeof(E)});
  const auto for_groups = [&](Index elements, double flops, auto kernel) {
    cpu::for_each_group<E>(context, count, elements, flops, [&](cpu::Group group, E* work) {
      kernel(Triangle<E>(p, kept.get<E>(), group), group, work);
    });
  };
  for_groups(width * (Index{cpu::padded(m)} + 1), 4.0 * m * width * (n + 4),
             [&](const Triangle<E>& t, cpu::Group group, E* work) { reduce(p, of_r, t, group, work); });
  svd(context, of_r);

  std::atomic<bool> marked = context.querying;
  for_groups(
      2 * Index{p.b.cols}, 4.0 * width * (n + 16) * p.b.cols, [&](const Triangle<E>& t, cpu::Group group, E* work) {
        cpu::load(Rows<R>{t.values, 1}, of_r.s, group);
        const Mask<R> needs_vectors = t.state->needs_vectors = t.state->needs_vectors | !t.counts(n - 1, p.rcond);
        cpu::store_info(of_r.info, select(needs_vectors, R(kAgain), R(0)), group);
        if (!any(needs_vectors)) return finish(p, nullptr, t, group, work);
        if (!marked) marked = true;
      });
  if (!marked) return;

  const Temporary u(context, count, room_like(of_r.a)), vh(context, count, {p.a.dtype, n, n});
  of_r.u = u, of_r.vh = vh;
  svd(context, of_r);
  for_groups(finishing_elements(p), 8.0 * n * (n + 16) * (p.b.cols + 1),
             [&](const Triangle<E>& t, cpu::Group group, E* work) {
               if (any(t.state->needs_vectors)) finish(p, &of_r, t, group, work);
             });
}

}  // namespace

template <Isa>
void lstsq_cpu_triangles(Context& context, const LeastSquares& p) {
  with_type(p.a.dtype, [&]<class T>() {
    using E = cpu::Lanes<T, 1>;
    const int n = p.a.cols;
    const Room for_r = {p.a.dtype, n, n, Layout::column_major};
    const auto step = [&](Chunk part, const Batch& r, const Batch& s, const Batch& codes) {
      solve_chunk<E>(context, part(p),
                     {.a = r, .u = {}, .s = s, .vh = {}, .info = codes.elements(), .only_marked = true});
    };
    with_temporaries(context, p.a.count, {for_r, {real_dtype(p.a.dtype), n}, kOneInteger}, step,
                     Triangle<E>::elements(p) * Index{sizeof(T)} + 2 * for_r.bytes());
  });
}

template void lstsq_cpu_triangles<cpu::kIsa>(Context&, const LeastSquares&);

}  // namespace shoal::impl
