// ldl_solve, on either device. A small system is solved by a thread for each right-hand side. For a large one the
// interchanges are first applied to all of L, which gives P A P^T = L D L^T and leaves the work to solve_triangular.
#include "core/checkpoint.hpp"
#include "core/method.hpp"
#include "ops/common/block_divisor.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/common/views.hpp"
#include "ops/ldl/bunch_kaufman.hpp"
#include "ops/ldl/tuning.hpp"
#include "ops/solve_triangular/solve_triangular.hpp"

namespace shoal::impl {
namespace {

// The factors of one matrix. Its methods work on column 0 of x.
template <class T>
class Factors {
 public:
  SHOAL_INLINE Factors(const LdlSystem& s, Index m)
      : ld_(s.ld.matrix<T>(m)), pivots_(s.pivots.matrix<std::int32_t>(m)), format_(s.format), n(s.format.n) {}

  // `so_far` is the info of the entries below the diagonal.
  SHOAL_INLINE int info(int so_far) const {
    if (format_.first_bad_pivot(pivots_) >= 0) return SHOAL_INFO_BAD_INDEX;
    for (int k = 0; k < n; ++k) so_far = is_finite(d(k)) ? so_far : SHOAL_INFO_NOT_FINITE;
    for (int k = 0; k < n && so_far == 0; k += step(k).size)
      if (step(k).size == 2 ? !pair(k).invertible() : pivot_size(d(k)) == 0) so_far = format_.stored(k) + 1;
    return so_far;
  }

  // x = L^-1 P x, or P x without `with_l`.
  SHOAL_INLINE void forward(const Matrix<T>& x, bool with_l) const {
    for (int k = 0, next = 0; k < n; k = next) {
      next = k + step(k).size;
      exchange(x, next - 1, step(k).row);
      for (int j = k; j < next && with_l; ++j) {
        const T factor = -x.get(j);
        for (int i = next; i < n; ++i) x.set(i, 0, mul_add(ld_.get(i, j), factor, x.get(i)));
      }
    }
  }

  // x = D^-1 x
  SHOAL_INLINE void divide(const Matrix<T>& x) const {
    for (int k = 0; k < n; k += step(k).size) {
      T first = x.get(k);
      if (step(k).size == 2) {
        T second = x.get(k + 1);
        pair(k).solve(first, second);
        x.set(k + 1, 0, second);
      } else {
        first = first / Divisor<T>::of(d(k));
      }
      x.set(k, 0, first);
    }
  }

  // x = P^T L^-T x, or P^T x without `with_l`.
  SHOAL_INLINE void backward(const Matrix<T>& x, bool with_l) const {
    for (int next = n; next > 0; next -= step(next - 1).size) {
      for (int j = next - step(next - 1).size; j < next && with_l; ++j) {
        T sum = x.get(j);
        for (int i = next; i < n; ++i) sum = mul_add(-format_.mirror(ld_.get(i, j)), x.get(i), sum);
        x.set(j, 0, sum);
      }
      exchange(x, next - 1, step(next - 1).row);
    }
  }

  // Takes D's entry out of a copy of column j, and applies the interchanges of the later steps.
  SHOAL_INLINE void unpack(const Matrix<T>& column, int j) const {
    for (int k = 0; k < n; k += step(k).size) {
      if (k == j && step(k).size == 2) column(k + 1, 0) = T(0);
      if (k > j) exchange(column, k + step(k).size - 1, step(k).row);
    }
  }

  // Writes P as an order of rows, and D. If the factors have failed, both are the identity.
  SHOAL_INLINE void describe(bool failed, std::int32_t* order, BlockDivisor<T>* rows) const {
    for (int k = 0; k < n; ++k) order[k] = k, rows[k] = {Divisor<T>::of(failed ? T(1) : d(k))};
    for (int k = 0; k < n && !failed; k += step(k).size) {
      const int last = k + step(k).size - 1, kept = order[last];
      order[last] = order[step(k).row], order[step(k).row] = kept;
      if (last != k) describe_pair(k, rows[k], rows[last]);
    }
  }

 private:
  SHOAL_INLINE LdlStep step(int k) const { return format_.decode(pivots_, k); }
  SHOAL_INLINE T d(int k) const { return format_.on_diagonal(ld_.get(k, k)); }
  SHOAL_INLINE PairPivot<T> pair(int k) const {
    const auto below = Divisor<T>::of(ld_.get(k + 1, k));
    return {d(k), d(k + 1), {format_.mirror(below.inverse), below.boost}, below};
  }
  // As PairPivot solves.
  SHOAL_INLINE void describe_pair(int k, BlockDivisor<T>& first, BlockDivisor<T>& second) const {
    second.own = Divisor<T>::of(ld_.get(k + 1, k)), first.own = {format_.mirror(second.own.inverse), second.own.boost};
    first.ratio = d(k + 1) / second.own, second.ratio = d(k) / first.own, first.starts_a_pair = true;
    first.determinant = second.determinant = Divisor<T>::of(first.ratio * second.ratio - T(1));
  }
  SHOAL_INLINE static void exchange(const Matrix<T>& x, int i, int j) {
    const T kept = x(i, 0);
    x(i, 0) = x(j, 0), x(j, 0) = kept;
  }

  Matrix<T> ld_;
  Matrix<std::int32_t> pivots_;
  LdlFormat format_;
  int n;
};

enum class Task { inspect, solve, unpack, permute, divide, permute_back };

// A task on each column of `columns`. Failed systems are left alone, since their pivots may be wrong.
template <class T>
struct OnColumns {
  LdlSystem s;
  Batch columns;
  Task task;

  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m](int /*row*/, int col) {
      checkpoint(Index{s.ld.rows} * s.ld.rows);
      const Factors<T> factors(s, m);
      if (task == Task::inspect) s.info[m] = factors.info(s.info[m]);
      if (task == Task::inspect || s.info[m] != 0) return;
      const Matrix<T> x = starting_at(columns.matrix<T>(m), 0, col);
      const bool all = task == Task::solve;
      if (task == Task::unpack) factors.unpack(x, col);
      if (all || task == Task::permute) factors.forward(x, all);
      if (all || task == Task::divide) factors.divide(x);
      if (all || task == Task::permute_back) factors.backward(x, all);
    };
  }
};

template <class T>
struct Describe {
  LdlSystem s;
  Batch order, blocks;
  SHOAL_INLINE void operator()(Index m) const {
    Factors<T>(s, m).describe(s.info[m] != 0, order.pointer<std::int32_t>(m),
                              reinterpret_cast<BlockDivisor<T>*>(blocks.pointer<T>(m)));
  }
};

void run(Context& context, const LdlSystem& s, Task task, const Batch& columns) {
  with_type(s.ld.dtype, [&]<class T>() {
    for_each_element(context, columns.block(0, 0, 1, columns.cols), OnColumns<T>{s, columns, task});
  });
}

// Writes the L of `s`, whose info must be known, with all interchanges applied.
void unpack(Context& context, const LdlSystem& s, const Batch& l) {
  copy(context, s.ld, l, Part::lower);
  run(context, s, Task::unpack, l);
}

void substitute(Context& context, const LdlSystem& s, const Batch& l) {
  run(context, s, Task::permute, s.x);
  solve_triangular(context, l, s.x, s.x, nullptr, Part::lower, true);
  run(context, s, Task::divide, s.x);
  solve_triangular(context, s.format.hermitian ? l.adjoint() : l.transposed(), s.x, s.x, nullptr, Part::upper, true);
  run(context, s, Task::permute_back, s.x);
}

// Writes the info of the factors alone.
void inspect_factors(Context& context, const LdlSystem& s) {
  const int n = s.format.n;
  clear_info(context, s.info, s.ld.count);
  flag_non_finite(context, s.ld.block(1, 0, n - 1, n - 1), Part::lower, s.info, SHOAL_INFO_NOT_FINITE);
  run(context, s, Task::inspect, s.ld.block(0, 0, n, 1));
}

// Calls solve() once the right-hand sides are checked and in x.
void with_sides(Context& context, const LdlSystem& s, auto solve) {
  if (s.b.cols == 0) return;
  flag_non_finite(context, s.b, Part::all, s.info, SHOAL_INFO_NOT_FINITE);
  copy(context, s.b, s.x);
  solve();
  invalidate(context, s.x, s.info);
}

void solve_by_columns(Context& context, const LdlSystem& s) {
  inspect_factors(context, s);
  with_sides(context, s, [&] { run(context, s, Task::solve, s.x); });
}

void solve_unpacked(Context& context, const LdlSystem& s) {
  inspect_factors(context, s);
  with_sides(context, s, [&] {
    with_temporaries(context, s.ld.count, {{s.ld.dtype, s.format.n, s.format.n}}, [&](Chunk part, const Batch& l) {
      unpack(context, part(s), l);
      substitute(context, part(s), l);
    });
  });
}

bool shares_its_factors(Context& context, const LdlSystem& s) {
  const Index run = sharing(s.ld), runs = s.ld.count / run;
  return run > 1 && sharing(s.pivots) == run && items_that_fit(context, runs, 4 * s.ld.bytes_each()) == runs;
}

void solve_shared(Context& context, const LdlSystem& s) {
  const Index run = sharing(s.ld), runs = s.ld.count / run;
  const Temporary codes(context, runs, kOneInteger), l(context, runs, {s.ld.dtype, s.format.n, s.format.n});
  const LdlSystem own = {assured(every(s.ld, run)), assured(every(s.pivots, run)), {}, {}, codes.elements(), s.format};
  inspect_factors(context, own);
  unpack(context, own, l);
  if (fits_one_pass(context, s.ld, s.b)) {
    const Temporary order(context, runs, {SHOAL_INT32, s.format.n}),
        blocks(context, runs, room_for_block_divisors(l.dtype, l.rows));
    with_type(l.dtype, [&]<class T>() { for_each_matrix(context, runs, Describe<T>{own, order, blocks}); });
    const Triangles lower = {l, Part::lower, true},
                    upper = {s.format.hermitian ? l.adjoint() : l.transposed(), Part::upper, true};
    return solve_in_one_pass(context, {lower, upper, codes, blocks, order, {}, true, true, false, s.b, s.x, s.info});
  }
  clear_info(context, s.info, s.ld.count);
  merge_info(context, repeated(codes, run), s.info);
  with_sides(context, s, [&] { substitute(context, s, repeated(l, run)); });
}

constexpr Method<LdlSystem> kMethods[] = {
    {"shared", anywhere, shares_its_factors, sharing_is_faster, solve_shared},
    {"columns", anywhere, any_size, columns_are_faster, solve_by_columns},
    {"unpacked", anywhere, any_size, always, solve_unpacked},
};
const MethodTable kTable("ldl_solve", kMethods);

}  // namespace

void ldl_solve(Context& context, const LdlSystem& s) {
  if (s.ld.count == 0 || s.format.n == 0) return clear_info(context, s.info, s.ld.count);
  kTable.run(context, s);
}

}  // namespace shoal::impl
