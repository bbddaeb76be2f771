// Least squares on copies of A and B that are weighed and brought near 1.
//
// The product of an entry and the root of its weight may lie outside the range, and so may the power of two that brings
// it back. Each of the two factors therefore takes a `half`, the root of that power. A has one, and so has each column
// of B.
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/lstsq/by_qr.hpp"
#include "ops/lstsq/steps.hpp"
#include "ops/lstsq/tuning.hpp"
#include "ops/lstsq/weights.hpp"

namespace shoal::impl {
namespace {

constexpr int kRowsPerKey = 64;

template <class R>
struct Exponents {
  using Bits = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int kBias = std::numeric_limits<R>::max_exponent - 1, kPlace = std::numeric_limits<R>::digits - 1;

  SHOAL_INLINE static int biased(R x) { return int(bits_as<Bits>(x) << 1 >> (kPlace + 1)); }
  SHOAL_INLINE static R power(int exponent) { return bits_as<R>(Bits(larger(exponent + kBias, 1)) << kPlace); }
};

template <class R>
struct TakeRoots {
  Batch weights, roots;
  SHOAL_INLINE auto operator()(Index m) const {
    return [from = weights.matrix<R>(m), to = roots.matrix<R>(m)](int i, int /*col*/) {
      to(i, 0) = root_of_weight(from(i, 0));
    };
  }
};

// The key of some rows of a column: the largest sum of the biased exponents of an entry and its root, or 0 if all their
// products are zero.
template <class T>
struct FindKeys {
  using R = Real<T>;
  Batch x, roots, keys;
  SHOAL_INLINE auto operator()(Index m) const {
    return [rows = x.rows, from = x.matrix<T>(m), w = roots ? roots.pointer<R>(m) : nullptr,
            to = keys.matrix<std::int32_t>(m), cols = keys.cols](int task, int /*col*/) {
      const int part = task / cols, col = task - part * cols;
      int key = 0;
      const int first = part * kRowsPerKey, last = first + smaller(rows - first, kRowsPerKey);
      SHOAL_UNROLL_BY(16)
      for (int i = first; i < last; ++i) {
        const R size = largest_part(from(i, col)), root = w != nullptr ? w[i] : 1;
        key = larger(key, size == 0 || root == 0 ? 0 : Exponents<R>::biased(size) + Exponents<R>::biased(root));
      }
      to(part, col) = key;
    };
  }
};

struct MergeKeys {
  Batch keys, fewer;
  SHOAL_INLINE auto operator()(Index m) const {
    return [rows = keys.rows, from = keys.matrix<std::int32_t>(m), to = fewer.matrix<std::int32_t>(m),
            cols = keys.cols](int task, int /*col*/) {
      const int part = task / cols, col = task - part * cols;
      int key = 0;
      SHOAL_UNROLL_BY(16)
      for (int i = part * kRowsPerKey; i < smaller(rows, (part + 1) * kRowsPerKey); ++i)
        key = larger(key, from(i, col));
      to(part, col) = key;
    };
  }
};

// A single half serves all columns.
template <class R>
struct ChooseHalves {
  Batch keys, halves;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, from = keys.matrix<std::int32_t>(m), to = halves.pointer<R>(m)](int /*row*/, int col) {
      int key = 0;
      for (int j = col; j < (halves.cols == 1 ? keys.cols : col + 1); ++j)
        for (int i = 0; i < keys.rows; ++i) key = larger(key, from(i, j));
      to[col] = key == 0 ? 1 : Exponents<R>::power(Exponents<R>::kBias - key / 2);
    };
  }
};

template <class T>
struct Weigh {
  using R = Real<T>;
  Batch x, roots, halves, copies;
  SHOAL_INLINE auto operator()(Index m) const {
    return [from = x.matrix<T>(m), to = copies.matrix<T>(m), w = roots ? roots.pointer<R>(m) : nullptr,
            half = halves.pointer<R>(m), step = halves.cols == 1 ? 0 : 1](int i, int j) {
      // The root's factor can overflow only beside an entry of zero.
      const R own = half[j * step], root = w != nullptr ? w[i] : 1;
      to(i, j) = root == 0 ? T(0) : from.get(i, j) * own * smaller(1 / kSmallestNormal<R>, root * own);
    };
  }
};

template <class T>
struct RestoreSolution {
  using R = Real<T>;
  Batch x, of_a, of_b;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return
        [y = x.matrix<T>(m), half = *of_a.pointer<R>(m), halves = of_b.pointer<R>(m), code = info + m](int i, int j) {
          const R inverse = 1 / halves[j];
          y(i, j) = times_powers(times_powers(y(i, j), half, inverse), half, inverse);
          if (!is_finite(y(i, j)) && *code == 0) *code = SHOAL_INFO_OVERFLOW;
        };
  }
};

template <class R>
struct RestoreReport {
  LeastSquares p;
  Batch of_a, of_b;
  SHOAL_INLINE void operator()(Index m) const {
    const bool failed = p.info[m] != 0;
    if (failed && p.rank) *p.rank.pointer<std::int32_t>(m) = 0;
    const Matrix<R> values = p.singular_values ? p.singular_values.matrix<R>(m) : Matrix<R>{};
    const R factor = failed ? kNaN<R> : 1 / *of_a.pointer<R>(m);
    SHOAL_UNROLL_BY(8)
    for (int k = 0; k < p.singular_values.rows; ++k) values(k, 0) = values(k, 0) * factor * factor;
    for (int j = 0; j < p.residuals.rows; ++j) {
      R& squares = p.residuals.matrix<R>(m)(j, 0);
      const R half = of_b.pointer<R>(m)[j];
      squares = failed ? kNaN<R> : squares / half / half / half / half;
    }
  }
};

Room room_for_keys(const Batch& x) { return {SHOAL_INT32, ceil_div(x.rows, kRowsPerKey), x.cols}; }

// As one column, so that each key has a GPU thread of its own.
Batch as_tasks(const Batch& keys) { return dense_batch(nullptr, keys.dtype, keys.count, keys.rows * keys.cols, 1); }

template <class R>
void choose_halves(Context& context, const Batch& keys, const Batch& halves) {
  if (keys.rows <= 8) return for_each_element(context, halves, ChooseHalves<R>{keys, halves});
  const Temporary fewer(context, keys.count, room_for_keys(keys));
  for_each_element(context, as_tasks(fewer), MergeKeys{keys, fewer});
  choose_halves<R>(context, fewer, halves);
}

// Writes `halves` and `copies`.
template <class T>
void weigh(Context& context, const Batch& x, const Batch& roots, const Batch& halves, const Batch& copies) {
  const Temporary keys(context, copies.count, room_for_keys(x));
  for_each_element(context, as_tasks(keys), FindKeys<T>{x, roots, keys});
  choose_halves<Real<T>>(context, keys, halves);
  for_each_element(context, copies, Weigh<T>{x, roots, halves, copies});
}

// A = Q R turns |A x - b| into |R x - Q^H b|. The triangular factor of [A B] has all of that in its few rows.
void solve_triangle(Context& context, LeastSquares p, const Batch& both) {
  const int n = p.a.cols, width = both.cols;
  const Temporary r(context, both.count, {both.dtype, width, width});
  qr(context, both, {}, r, p.info);  // a failure leaves NaN, which the solve reports again
  p.a = r.block(0, 0, width, n), p.b = r.block(0, n, width, width - n), p.reduced = true;
  lstsq(context, p);
}

template <class T>
void solve_copies(Context& context, const LeastSquares& problem, bool by_tree) {
  using R = Real<T>;
  const int m = problem.a.rows, n = problem.a.cols, nrhs = problem.b.cols;
  const bool once = !by_tree && problem.weights && repeats_a_matrix(problem);
  const Room for_roots = {problem.weights.dtype, m}, for_a = {kDtype<T>, m, by_tree ? n + nrhs : n},
             for_half = {kDtype<R>, 1}, for_exchanges = {problem.weights ? SHOAL_INT32 : 0, smaller(m, n)};
  const Room rooms[] = {once ? Room{} : for_roots, once ? Room{} : for_exchanges,      once ? Room{} : for_a,
                        once ? Room{} : for_half,  {by_tree ? 0 : kDtype<T>, m, nrhs}, {kDtype<R>, 1, nrhs}};
  const auto weigh_matrices = [&](const LeastSquares& p, const Batch& roots, const Batch& exchanges, const Batch& a,
                                  const Batch& of_a) {
    if (roots)
      for_each_element(context, roots, TakeRoots<R>{p.weights, roots}), find_heavy_rows(context, roots, exchanges);
    weigh<T>(context, p.a, roots, of_a, a.block(0, 0, m, n));
    exchange_rows(context, exchanges, a.block(0, 0, m, n));
  };
  // Systems that share both the matrix and the weights share the weighed matrix.
  const Temporary one_roots(context, 1, once ? for_roots : Room{}), one_a(context, 1, once ? for_a : Room{}),
      one_half(context, 1, once ? for_half : Room{}), one_exchanges(context, 1, once ? for_exchanges : Room{});
  if (once) weigh_matrices(problem, one_roots, one_exchanges, one_a, one_half);

  const auto step = [&](Chunk part, Batch roots, Batch exchanges, Batch a, Batch of_a, const Batch& b,
                        const Batch& of_b) {
    const LeastSquares given = part(problem);
    if (once) {
      roots = repeated(one_roots, part.length), a = repeated(one_a, part.length),
      of_a = repeated(one_half, part.length), exchanges = repeated(one_exchanges, part.length);
    } else {
      weigh_matrices(given, roots, exchanges, a, of_a);
    }
    LeastSquares p = given;
    p.a = a.block(0, 0, m, n), p.b = by_tree ? a.block(0, n, m, nrhs) : b, p.weights = {}, p.copied = true;
    p.weighed = bool(roots);
    weigh<T>(context, given.b, roots, of_b, p.b);
    exchange_rows(context, exchanges, p.b);
    by_tree ? solve_triangle(context, p, a) : lstsq(context, p);
    for_each_element(context, p.x, RestoreSolution<T>{p.x, of_a, of_b, p.info});
    for_each_matrix(context, part.length, RestoreReport<R>{p, of_a, of_b});
    invalidate(context, p.x, p.info);
  };
  const Index key_bytes = 2 * larger(room_for_keys(problem.a).bytes() * int{!once}, room_for_keys(problem.b).bytes());
  with_temporaries(context, problem.a.count, rooms, step, key_bytes + (by_tree ? for_a.bytes() / 4 : 0));
}

}  // namespace

void lstsq_weighed(Context& context, const LeastSquares& p) {
  with_type(p.a.dtype, [&]<class T>() { solve_copies<T>(context, p, false); });
}

void lstsq_tree(Context& context, const LeastSquares& p) {
  with_type(p.a.dtype, [&]<class T>() { solve_copies<T>(context, p, true); });
}

}  // namespace shoal::impl
