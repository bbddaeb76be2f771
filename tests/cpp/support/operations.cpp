#include "support/operations.hpp"

#include <cstring>
#include <utility>

#include "shoal/shoal.h"

namespace shoal::test {
namespace {

template <class Options, class Function, std::size_t kCount>
Operation operation(const char* name, Function* function, const Parameter (&parameters)[kCount], Options options) {
  std::vector<unsigned char> bytes(sizeof options);
  options.struct_size = sizeof options;
  std::memcpy(bytes.data(), &options, sizeof options);
  const auto call = [function](shoal_context* context, const shoal_batch* const* batches, std::int32_t* info,
                               const void* given) {
    return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      return function(context, batches[kIndex]..., info, static_cast<const Options*>(given));
    }(std::make_index_sequence<kCount>());
  };
  return {name, {parameters, parameters + kCount}, bytes, call};
}

Parameter out(Axis rows, Axis cols = Axis::one, Element element = Element::scalar) {
  return {Role::output, rows, cols, element};
}

Parameter optional(Parameter parameter) {
  parameter.optional = true;
  return parameter;
}

std::vector<Operation> table() {
  using enum Axis;
  using enum Element;
  const Parameter none = {Role::absent}, square = {Role::general, n, n}, dominant = {Role::dominant, n, n},
                  general = {Role::general, m, n}, b = {Role::general, n, nrhs}, c = {Role::general, m, nrhs},
                  reflectors = {Role::dominant, m, n}, tau = {Role::general, shorter},
                  pivots = {Role::pivots, n, one, integer}, sizes = {Role::sizes, one, one, integer},
                  w = out(n, one, real), v = optional(out(n, n)), x = out(n, nrhs), s = out(shorter, one, real),
                  u = optional(out(m, shorter)), vh = optional(out(shorter, n)),
                  residuals = optional(out(nrhs, one, real)), rank = optional(out(one, one, integer));
  const Parameter number = optional({Role::general, one, one, real});
  const Parameter column = {Role::general, m}, weights = optional({Role::positive, m, one, real}),
                  residual = optional(out(one, one, real));
  return {
      operation("eigh", shoal_eigh, {square, w, v}, shoal_eigh_options{}),
      operation("eigh_values", shoal_eigh, {square, w, none}, shoal_eigh_options{.upper = 1}),
      operation("eigh_jacobi", shoal_eigh, {square, w, v}, shoal_eigh_options{.method = SHOAL_METHOD_JACOBI}),
      operation("eigh_widened", shoal_eigh, {square, w, v}, shoal_eigh_options{.precision = SHOAL_PRECISION_DOUBLE}),
      operation("eigh_generalized", shoal_eigh_generalized, {square, optional(dominant), none, w, v},
                shoal_eigh_generalized_options{}),
      operation("eigh_generalized_ragged", shoal_eigh_generalized, {square, none, optional(sizes), w, v},
                shoal_eigh_generalized_options{}),
      operation("eigh_factored", shoal_eigh_factored, {square, dominant, none, w, v}, shoal_eigh_generalized_options{}),
      operation("hermitian_function", shoal_hermitian_function, {dominant, out(n, n)},
                shoal_hermitian_function_options{}),
      operation("hermitian_function_derivative", shoal_hermitian_function_derivative, {dominant, square, out(n, n)},
                shoal_hermitian_function_options{.function = SHOAL_FUNCTION_LOG}),
      operation("hermitian_function_each", shoal_hermitian_function_each, {dominant, number, number, out(n, n)},
                shoal_hermitian_function_options{.function = SHOAL_FUNCTION_POWER, .relative_floor = 1}),
      operation("hermitian_function_derivative_each", shoal_hermitian_function_each_derivative,
                {dominant, number, number, square, out(n, n)},
                shoal_hermitian_function_options{.function = SHOAL_FUNCTION_POWER}),
      operation("eig", shoal_eig, {square, out(n, one, complex), optional(out(n, n, complex))}, shoal_eig_options{}),
      operation("eig_values", shoal_eig, {square, out(n, one, complex), none}, shoal_eig_options{}),
      operation("schur", shoal_schur, {square, out(n, n), out(n, n)}, shoal_schur_options{}),
      operation("svd", shoal_svd, {general, u, s, vh}, shoal_svd_options{}),
      operation("svd_values", shoal_svd, {general, none, s, none}, shoal_svd_options{}),
      operation("svd_full", shoal_svd, {general, optional(out(m, m)), s, v}, shoal_svd_options{}),
      operation("svd_hermitian", shoal_svd, {square, v, w, v}, shoal_svd_options{.hermitian = 1}),
      operation("pinv", shoal_pinv, {reflectors, none, out(n, m)}, shoal_pinv_options{}),
      operation("polar", shoal_polar, {general, out(m, n), v}, shoal_polar_options{}),
      operation("nearest_rotation", shoal_nearest_rotation, {dominant, out(n, n)}, shoal_nearest_rotation_options{}),
      operation("cholesky", shoal_cholesky, {dominant, out(n, n)}, shoal_cholesky_options{}),
      operation("cholesky_solve", shoal_cholesky_solve, {dominant, b, x}, shoal_cholesky_solve_options{}),
      operation("cholesky_inverse", shoal_cholesky_inverse, {dominant, out(n, n)}, shoal_cholesky_inverse_options{}),
      operation("cholesky_gradient", shoal_cholesky_gradient, {dominant, square, out(n, n)}, shoal_gradient_options{}),
      operation("solve_triangular", shoal_solve_triangular, {dominant, b, x}, shoal_solve_triangular_options{}),
      operation("ldl_factor", shoal_ldl_factor, {square, out(n, n), out(n, one, integer)}, shoal_ldl_options{}),
      operation("ldl_solve", shoal_ldl_solve, {dominant, pivots, b, x}, shoal_ldl_options{}),
      operation("lu_factor", shoal_lu_factor, {general, out(m, n), out(shorter, one, integer)}, shoal_lu_options{}),
      operation("lu", shoal_lu, {general, optional(out(m, m)), out(m, shorter), out(shorter, n)}, shoal_lu_options{}),
      operation("lu_solve", shoal_lu_solve, {dominant, pivots, b, x}, shoal_lu_solve_options{}),
      operation("solve", shoal_solve, {square, b, x}, shoal_solve_options{}),
      operation("inv", shoal_inv, {square, out(n, n)}, shoal_inv_options{}),
      operation("det", shoal_det, {dominant, out(one)}, shoal_det_options{}),
      operation("slogdet", shoal_slogdet, {square, out(one), out(one, one, real)}, shoal_det_options{}),
      operation("qr", shoal_qr, {general, u, out(shorter, n)}, shoal_qr_options{}),
      operation("geqrf", shoal_geqrf, {general, out(m, n), out(shorter)}, shoal_geqrf_options{}),
      operation("pivoted_qr", shoal_pivoted_qr, {general, u, out(shorter, n), out(n, one, integer)},
                shoal_pivoted_qr_options{}),
      operation("geqp3", shoal_geqp3, {general, out(m, n), out(shorter), out(n, one, integer)},
                shoal_pivoted_qr_options{}),
      operation("expm", shoal_expm, {square, out(n, n)}, shoal_expm_options{}),
      operation("expm_derivative", shoal_expm_derivative, {square, square, out(n, n)}, shoal_expm_options{}),
      operation("householder_product", shoal_householder_product, {reflectors, tau, out(m, shorter)},
                shoal_householder_product_options{}),
      operation("ormqr", shoal_ormqr, {reflectors, tau, c, out(m, nrhs)}, shoal_ormqr_options{}),
      operation("matmul", shoal_matmul, {general, b, out(m, nrhs)}, shoal_matmul_options{}),
      operation("matmul_adjoint", shoal_matmul, {square, b, x}, shoal_matmul_options{.adjoint_a = 1}),
      operation("matmul_long", shoal_matmul, {{Role::general, nrhs, m}, general, out(nrhs, n)}, shoal_matmul_options{}),
      operation("gram", shoal_gram, {general, optional({Role::general, m, one, real}), out(n, n)},
                shoal_gram_options{}),
      operation("gram_unweighted", shoal_gram, {general, none, out(n, n)}, shoal_gram_options{}),
      operation("congruence", shoal_congruence, {general, square, out(m, m)}, shoal_congruence_options{}),
      operation("lstsq", shoal_lstsq, {reflectors, c, x, residuals, rank, optional(s)}, shoal_lstsq_options{}),
      operation("lstsq_qr", shoal_lstsq, {reflectors, c, x, residuals, rank, none},
                shoal_lstsq_options{.driver = SHOAL_LSTSQ_QR}),
      operation("lstsq_weighted", shoal_lstsq_weighted, {reflectors, column, weights, out(n), residual, rank, none},
                shoal_lstsq_options{.driver = SHOAL_LSTSQ_QR}),
  };
}

}  // namespace

const std::vector<Operation>& all_operations() {
  static const std::vector<Operation> operations = table();
  return operations;
}

}  // namespace shoal::test
