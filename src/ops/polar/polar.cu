// The polar decomposition A = (U Vh) (V diag(s) Vh), and the nearest rotation U diag(turns) Vh.
// (Higham, "Computing the polar decomposition - with applications", 1986.)
#include "core/method.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/crew.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/precision.hpp"
#include "ops/lu/lu.hpp"
#include "ops/multiply/multiply.hpp"
#include "ops/polar/turns.hpp"
#include "ops/svd/svd.hpp"
#include "shoal/svd.h"

namespace shoal::impl {
namespace {

// It also marks the matrices with an excess.
template <class T>
struct ScaleRowsByRoots {
  Batch s, vh, excess;
  std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m, values = s.matrix<Real<T>>(m), x = vh.matrix<T>(m)](int k, int col) {
      if (k == 0 && col == 0 && has_excess<Real<T>>(s, excess, m)) info[m] = kAgain;
      x(k, col) = x(k, col) * sqrt(values(k, 0));
    };
  }
};

struct Polar {
  Batch a, u, p;  // p may be absent
  std::int32_t* info;
};

void polar_through_svd(Context& context, const Polar& problem) {
  with_reduced_svd(context, problem.a, false, problem.info, [&](Chunk part, const SvdProblem& f) {
    const Batch u = part(problem.u), p = part(problem.p);
    multiply(context, f.u, f.vh, u);
    if (!p) return;
    with_type(p.dtype,
              [&]<class T>() { for_each_element(context, f.vh, ScaleRowsByRoots<T>{f.s, f.vh, f.excess, f.info}); });
    multiply(context, f.vh.adjoint(), f.vh, p);
    restore_excess(context, f.excess, f.info, p, false, u);
    complete_hermitian(context, p, p, f.info);  // a product rounds its two triangles differently
  });
}

#if SHOAL_HAS_GPU
Batch upright(const Batch& a) { return a.rows < a.cols ? a.transposed() : a; }
bool is_not_empty(Context& /*context*/, const Polar& p) { return p.a.count > 0 && p.a.rows > 0 && p.a.cols > 0; }
bool products_are_faster(Context& /*context*/, const Polar& p) { return polar_factor_is_faster(upright(p.a)); }

// P = U^H A, also for a wide matrix, whose U is the transpose of that of A^T.
void polar_by_products(Context& context, const Polar& problem) {
  const auto as_given = [&](const Batch& x) { return problem.a.rows < problem.a.cols ? x.transposed() : x; };
  with_polar_factor(context, upright(problem.a), [&](Chunk part, const PolarFactor& f) {
    const Batch u = part(problem.u), p = part(problem.p);
    std::int32_t* info = part(problem.info);
    copy(context, as_given(f.x), u);
    clear_info(context, info, part.length), merge_info(context, f.codes, info);
    if (p) multiply(context, as_given(f.x).adjoint(), as_given(f.a), p);
    restore_excess(context, f.excess, info, p ? p : u.block(0, 0, 0, 0), false, u);
    if (p) complete_hermitian(context, p, p, info);
  });
}
#endif

constexpr Method<Polar> kPolarMethods[] = {
#if SHOAL_HAS_GPU
    {"products", on_gpu, is_not_empty, products_are_faster, polar_by_products},
#endif
    {"composite", anywhere, any_size, always, polar_through_svd},
};
const MethodTable kPolarTable("polar", kPolarMethods);

// The whole of the step from the SVD to the rotation, for order 3.
template <class T>
struct RotationOfThree {
  Batch u, s, vh, r;
  const std::int32_t* marks = nullptr;  // if present, only the matrices with kAgain
  SHOAL_INLINE static T determinant(const T* x) {
    return x[0] * (x[4] * x[8] - x[5] * x[7]) - x[1] * (x[3] * x[8] - x[5] * x[6]) + x[2] * (x[3] * x[7] - x[4] * x[6]);
  }
  SHOAL_INLINE void operator()(Index m) const {
    if (marks != nullptr && marks[m] != kAgain) return;
    const T *left = u.pointer<T>(m), *right = vh.pointer<T>(m);
    T turns[3], product[9];
    find_turns(3, s.pointer<Real<T>>(m), determinant(left) * determinant(right), turns);
    SHOAL_UNROLL
    for (int at = 0; at < 9; ++at) {
      product[at] = T(0);
      SHOAL_UNROLL
      for (int k = 0; k < 3; ++k) product[at] += left[at / 3 * 3 + k] * turns[k] * right[k * 3 + at % 3];
    }
    const Matrix<T> x = r.matrix<T>(m);
    SHOAL_UNROLL
    for (int at = 0; at < 9; ++at) x(at / 3, at % 3) = product[at];
  }
};

template <class T>
struct FindTurns {
  Batch s, determinants, turns;
  SHOAL_INLINE void operator()(Index m) const {
    const T* both = determinants.pointer<T>(m);
    find_turns(s.rows, s.pointer<Real<T>>(m), both[0] * both[1], turns.pointer<T>(m));
  }
};

template <class T>
struct TurnRows {
  Batch turns, vh;
  SHOAL_INLINE auto operator()(Index m) const {
    return [factors = turns.pointer<T>(m), x = vh.matrix<T>(m)](int k, int col) { x(k, col) = x(k, col) * factors[k]; };
  }
};

template <class T>
void rotate_from_factors(Context& context, const Batch& a, const Batch& r, std::int32_t* info) {
  with_reduced_svd(context, a, false, info, [&](Chunk part, const SvdProblem& f) {
    const Index count = a.rows == 0 ? 0 : part.length;
    if (a.rows == 3) return for_each_matrix(context, count, RotationOfThree<T>{f.u, f.s, f.vh, part(r)});
    const Temporary determinants(context, part.length, {a.dtype, 2}), turns(context, part.length, {a.dtype, a.rows}),
        ignored(context, part.length, kOneInteger);  // only factors that have failed already can fail here
    for (const int k : {0, 1})
      determinant(context, k == 0 ? f.u : f.vh, determinants.block(k, 0, 1, 1), {}, ignored.elements());
    for_each_matrix(context, count, FindTurns<T>{f.s, determinants, turns});
    for_each_element(context, f.vh, TurnRows<T>{turns, f.vh});
    multiply(context, f.u, f.vh, part(r));
  });
}

struct NearestRotation {
  Batch a, r;
  std::int32_t* info;
};

bool is_real_of_three(Context& /*context*/, const NearestRotation& p) {
  return p.a.rows == 3 && !is_complex(p.a.dtype);
}

// The temporaries are touched only for graded matrices.
void rotate_in_one_pass(Context& context, const NearestRotation& p) {
  const auto step = [&](Chunk part, const Batch& u, const Batch& s, const Batch& vh, const Batch& excess,
                        const Batch& marks) {
    rotations_of_three(context, {.a = part(p.a), .u = u, .s = s, .vh = vh, .info = part(p.info), .excess = excess},
                       part(p.r), marks.elements());
    const auto finish = [&]<class R>() {
      for_each_matrix(context, part.length, RotationOfThree<R>{u, s, vh, part(p.r), marks.elements()});
    };
    is_single(u.dtype) ? finish.operator()<float>() : finish.operator()<double>();
  };
  const shoal_dtype dtype = p.a.dtype;
  with_temporaries(context, p.a.count, {{dtype, 3, 3}, {dtype, 3}, {dtype, 3, 3}, {dtype, 1}, kOneInteger}, step);
}

void rotate_in_steps(Context& context, const NearestRotation& p) {
  with_type(p.a.dtype, [&]<class T>() { rotate_from_factors<T>(context, p.a, p.r, p.info); });
}

constexpr Method<NearestRotation> kMethods[] = {
    {"lanes", on_cpu, is_real_of_three, always, rotate_in_one_pass},
#if SHOAL_HAS_GPU
    {"thread", on_gpu, is_real_of_three, always, rotate_in_one_pass},
#endif
    {"composite", anywhere, any_size, always, rotate_in_steps},
};
const MethodTable kTable("nearest_rotation", kMethods);

}  // namespace
}  // namespace shoal::impl

using namespace shoal::impl;

shoal_status shoal_polar(shoal_context* context, const shoal_batch* a, const shoal_batch* u, const shoal_batch* p,
                         int32_t* info, const shoal_polar_options* options) {
  const auto body = [&](Context& c, const Operand& matrices, const Operand& unitary, const Operand& definite) {
    matrices.expect_floating();
    unitary.expect(matrices.dtype, matrices.rows, matrices.cols);
    definite.expect(matrices.dtype, matrices.cols, matrices.cols);
    const auto compute = [&](std::span<const Batch> all, std::int32_t* codes) {
      kPolarTable.run(c, {all[0], all[1], all[2], codes});
    };
    if (widens(read_options(options).precision, matrices.dtype))
      return in_double_precision(c, {matrices}, {unitary, definite}, info, compute);
    compute(std::array<Batch, 3>{matrices, unitary, definite}, info);
  };
  return call("polar", context, {input("a", a), output("u", u), optional(output("p", p))}, info, body);
}

shoal_status shoal_nearest_rotation(shoal_context* context, const shoal_batch* a, const shoal_batch* r, int32_t* info,
                                    const shoal_nearest_rotation_options* options) {
  const auto body = [&](Context& c, const Operand& matrices, const Operand& rotations) {
    matrices.expect_square();
    rotations.expect(matrices.dtype, matrices.rows, matrices.rows);
    const auto compute = [&](std::span<const Batch> all, std::int32_t* codes) {
      kTable.run(c, {all[0], all[1], codes});
    };
    if (widens(read_options(options).precision, matrices.dtype))
      return in_double_precision(c, {matrices}, {rotations}, info, compute);
    compute(std::array<Batch, 2>{matrices, rotations}, info);
  };
  return call("nearest_rotation", context, {input("a", a), output("r", r)}, info, body);
}
