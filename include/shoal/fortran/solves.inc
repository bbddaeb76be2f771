  ! Solves and products, whose right sides are vectors if ONE_SIDE is defined, and else matrices.
#ifdef ONE_SIDE
#define SIDES :, :
#define EACH_SIDE :
#else
#define SIDES :, :, :
#define EACH_SIDE :, :
#endif
  use shoal_entries
  implicit none
  private
  public :: shoal_solve, shoal_lu_solve, shoal_cholesky_solve, shoal_ldl_solve, shoal_solve_triangular, shoal_ormqr, &
    shoal_lstsq, shoal_matmul

  interface shoal_solve
    module procedure typed_solve
  end interface
  interface shoal_lu_solve
    module procedure typed_lu_solve
  end interface
  interface shoal_cholesky_solve
    module procedure typed_cholesky_solve
  end interface
  interface shoal_ldl_solve
    module procedure typed_ldl_solve
  end interface
  interface shoal_solve_triangular
    module procedure typed_solve_triangular
  end interface
  interface shoal_ormqr
    module procedure typed_ormqr
  end interface
  interface shoal_lstsq
    module procedure typed_lstsq
  end interface
  interface shoal_matmul
    module procedure typed_matmul
  end interface

contains

  subroutine typed_solve(context, a, b, x, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :), b(SIDES)
    ELEMENT, intent(inout), target :: x(SIDES)
    integer(c_int32_t), intent(inout), target :: info(:)
    call run_with_flags("solve", c_funloc(c_solve), context, [described(a), described(b), described(x)], info, &
      stat=stat, errmsg=errmsg)
  end subroutine

  subroutine typed_lu_solve(context, lu, pivots, b, x, info, transpose, adjoint, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: lu(:, :, :), b(SIDES)
    integer(c_int32_t), target :: pivots(:, :)
    ELEMENT, intent(inout), target :: x(SIDES)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: transpose, adjoint
    call run_with_flags("lu_solve", c_funloc(c_lu_solve), context, [described(lu), described(pivots), described(b), &
      described(x)], info, [flag(transpose), flag(adjoint)], stat, errmsg)
  end subroutine

  subroutine typed_cholesky_solve(context, factor, b, x, info, upper, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: factor(:, :, :), b(SIDES)
    ELEMENT, intent(inout), target :: x(SIDES)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: upper
    call run_with_flags("cholesky_solve", c_funloc(c_cholesky_solve), context, [described(factor), described(b), &
      described(x)], info, [flag(upper)], stat, errmsg)
  end subroutine

  subroutine typed_ldl_solve(context, ld, pivots, b, x, info, hermitian, upper, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: ld(:, :, :), b(SIDES)
    integer(c_int32_t), target :: pivots(:, :)
    ELEMENT, intent(inout), target :: x(SIDES)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: hermitian, upper
    call run_with_flags("ldl_solve", c_funloc(c_ldl_solve), context, [described(ld), described(pivots), &
      described(b), described(x)], info, [flag(hermitian), flag(upper)], stat, errmsg)
  end subroutine

  subroutine typed_solve_triangular(context, a, b, x, info, upper, right, transpose, adjoint, unit_diagonal, stat, &
    errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :), b(SIDES)
    ELEMENT, intent(inout), target :: x(SIDES)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: upper, right, transpose, adjoint, unit_diagonal
    call run_with_flags("solve_triangular", c_funloc(c_solve_triangular), context, [described(a), described(b), &
      described(x)], info, [flag(upper), flag(right), flag(transpose), flag(adjoint), flag(unit_diagonal)], stat, &
      errmsg)
  end subroutine

  subroutine typed_ormqr(context, factors, tau, c, result, info, right, adjoint, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: factors(:, :, :), tau(:, :), c(SIDES)
    ELEMENT, intent(inout), target :: result(SIDES)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: right, adjoint
    call run_with_flags("ormqr", c_funloc(c_ormqr), context, [described(factors), described(tau), described(c), &
      described(result)], info, [flag(right), flag(adjoint)], stat, errmsg)
  end subroutine

  subroutine typed_lstsq(context, a, b, x, info, weights, residuals, rank, singular_values, rcond, driver, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :), b(SIDES)
    ELEMENT, intent(inout), target :: x(SIDES)
    integer(c_int32_t), intent(inout), target :: info(:)
    real(PART), target, optional :: weights(:, :)
    real(PART), intent(inout), target, optional :: residuals(EACH_SIDE), singular_values(:, :)
    integer(c_int32_t), intent(inout), target, optional :: rank(:)
    real(PART), intent(in), optional :: rcond
    integer, intent(in), optional :: driver
    type(batch) :: operands(7)
    type(lstsq_options), target :: options
    options = lstsq_options(c_sizeof(options), driver=number(driver))
    if (present(rcond)) options%rcond = cutoff(real(rcond, c_double))
    operands(1) = described(a)
    operands(2) = described(b)
    if (present(weights)) operands(3) = described(weights)
    operands(4) = described(x)
    if (present(residuals)) operands(5) = described(residuals)
    if (present(rank)) operands(6) = described(rank)
    if (present(singular_values)) operands(7) = described(singular_values)
    call run("lstsq", c_funloc(c_lstsq_weighted), context, operands, info, c_loc(options), stat, errmsg)
  end subroutine

  subroutine typed_matmul(context, a, b, c, adjoint_a, adjoint_b, alpha, beta, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :), b(SIDES)
    ELEMENT, intent(inout), target :: c(SIDES)
    logical, intent(in), optional :: adjoint_a, adjoint_b
    ELEMENT, intent(in), optional :: alpha, beta
    type(matmul_options), target :: options
    options = matmul_options(c_sizeof(options), flag(adjoint_a), flag(adjoint_b))
    if (present(alpha)) options%alpha = alpha
    if (present(beta)) options%beta = beta
    call run("matmul", c_funloc(c_matmul), context, [described(a), described(b), described(c)], &
      options=c_loc(options), stat=stat, errmsg=errmsg)
  end subroutine
#undef ONE_SIDE
#undef SIDES
#undef EACH_SIDE
