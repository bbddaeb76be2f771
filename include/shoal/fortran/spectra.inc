  ! Eigenproblems and singular values, and the matrices made from them.
  use shoal_entries
  implicit none
  private
  public :: shoal_eigh, shoal_svd, shoal_pinv, shoal_polar, shoal_nearest_rotation, shoal_hermitian_function, &
    shoal_hermitian_function_derivative, shoal_eig, shoal_schur, shoal_expm, shoal_expm_derivative

  interface shoal_eigh
    module procedure typed_eigh
  end interface
  interface shoal_svd
    module procedure typed_svd
  end interface
  interface shoal_pinv
    module procedure typed_pinv
  end interface
  interface shoal_polar
    module procedure typed_polar
  end interface
  interface shoal_nearest_rotation
    module procedure typed_nearest_rotation
  end interface
  interface shoal_hermitian_function
    module procedure typed_hermitian_function
  end interface
  interface shoal_hermitian_function_derivative
    module procedure typed_hermitian_function_derivative
  end interface
  interface shoal_eig
    module procedure typed_eig
  end interface
  interface shoal_schur
    module procedure typed_schur
#ifdef IS_REAL
    module procedure complex_schur
#endif
  end interface
  interface shoal_expm
    module procedure typed_expm
  end interface
  interface shoal_expm_derivative
    module procedure typed_expm_derivative
  end interface

contains

  ! `first` counts from 1.
  subroutine typed_eigh(context, a, w, v, info, b, b_factor, itype, sizes, first, upper, precision, method, tol, &
    max_sweeps, sort, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    real(PART), intent(inout), target :: w(:, :)
    ELEMENT, intent(inout), target, optional :: v(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    ELEMENT, target, optional :: b(:, :, :), b_factor(:, :, :)
    integer(c_int32_t), target, optional :: sizes(:)
    integer, intent(in), optional :: itype, first, precision, method, max_sweeps
    logical, intent(in), optional :: upper, sort
    real(PART), intent(in), optional :: tol
    type(batch) :: operands(5)
    type(iteration_options), target :: options
    if (present(b) .and. present(b_factor)) then
      call refuse(SHOAL_INVALID_VALUE, "eigh: give b or b_factor, not both", stat, errmsg)
      return
    end if
    options = iteration_options(c_sizeof(options), flag(upper), number(precision), number(method), &
      number(max_sweeps), unsorted=negated(sort))
    options%itype = number(itype)
    if (present(first)) options%first = number(first) - 1
    if (present(tol)) options%tol = tol
    operands(1) = described(a)
    if (present(b)) operands(2) = described(b)
    if (present(b_factor)) operands(2) = described(b_factor)
    if (present(sizes)) operands(3) = described(sizes)
    operands(4) = described(w)
    if (present(v)) operands(5) = described(v)
    call run("eigh", merge(c_funloc(c_eigh_factored), c_funloc(c_eigh_generalized), present(b_factor)), context, &
      operands, info, c_loc(options), stat, errmsg)
  end subroutine

  subroutine typed_svd(context, a, u, s, vh, info, hermitian, precision, method, tol, max_sweeps, sort, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target, optional :: u(:, :, :), vh(:, :, :)
    real(PART), intent(inout), target :: s(:, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: hermitian, sort
    integer, intent(in), optional :: precision, method, max_sweeps
    real(PART), intent(in), optional :: tol
    type(batch) :: operands(4)
    type(iteration_options), target :: options
    options = iteration_options(c_sizeof(options), flag(hermitian), number(precision), number(method), &
      number(max_sweeps), unsorted=negated(sort))
    if (present(tol)) options%tol = tol
    operands(1) = described(a)
    if (present(u)) operands(2) = described(u)
    operands(3) = described(s)
    if (present(vh)) operands(4) = described(vh)
    call run("svd", c_funloc(c_svd), context, operands, info, c_loc(options), stat, errmsg)
  end subroutine

  subroutine typed_pinv(context, a, x, info, rcond, rconds, hermitian, precision, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: x(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    real(PART), intent(in), optional :: rcond
    real(PART), target, optional :: rconds(:)
    logical, intent(in), optional :: hermitian
    integer, intent(in), optional :: precision
    type(batch) :: operands(3)
    type(pinv_options), target :: options
    options = pinv_options(c_sizeof(options), flag(hermitian), number(precision))
    if (present(rcond)) options%rcond = cutoff(real(rcond, c_double))
    operands(1) = described(a)
    if (present(rconds)) operands(2) = described(rconds)
    operands(3) = described(x)
    call run("pinv", c_funloc(c_pinv), context, operands, info, c_loc(options), stat, errmsg)
  end subroutine

  subroutine typed_polar(context, a, u, p, info, precision, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: u(:, :, :)
    ELEMENT, intent(inout), target, optional :: p(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    integer, intent(in), optional :: precision
    type(batch) :: operands(3)
    operands(1) = described(a)
    operands(2) = described(u)
    if (present(p)) operands(3) = described(p)
    call run_with_flags("polar", c_funloc(c_polar), context, operands, info, [number(precision)], stat, errmsg)
  end subroutine

  subroutine typed_nearest_rotation(context, a, r, info, precision, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: r(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    integer, intent(in), optional :: precision
    call run_with_flags("nearest_rotation", c_funloc(c_nearest_rotation), context, [described(a), described(r)], &
      info, [number(precision)], stat, errmsg)
  end subroutine

  subroutine typed_hermitian_function(context, function, a, result, info, upper, precision, power, powers, floor, &
    floors, relative_floor, stat, errmsg)
#include "common.inc"
    integer, intent(in) :: function
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: result(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: upper, relative_floor
    integer, intent(in), optional :: precision
    real(PART), intent(in), optional :: power, floor
    real(PART), target, optional :: powers(:), floors(:)
    type(batch) :: operands(4)
    type(function_options), target :: options
    options = function_options(c_sizeof(options), number(function), flag(upper), number(precision), &
      use_floor=flag(present(floor)), relative_floor=flag(relative_floor), adjoint=0)
    if (present(floor)) options%floor = floor
    if (present(power)) options%power = power
    if (function == SHOAL_FUNCTION_POWER .and. .not. (present(power) .or. present(powers))) then
      call refuse(SHOAL_INVALID_VALUE, "hermitian_function: give power or powers", stat, errmsg)
      return
    end if
    operands(1) = described(a)
    if (present(floors)) operands(2) = described(floors)
    if (present(powers)) operands(3) = described(powers)
    operands(4) = described(result)
    call run("hermitian_function", c_funloc(c_function), context, operands, info, c_loc(options), stat, errmsg)
  end subroutine

  subroutine typed_hermitian_function_derivative(context, function, a, direction, result, info, upper, precision, &
    power, powers, floor, floors, relative_floor, adjoint, stat, errmsg)
#include "common.inc"
    integer, intent(in) :: function
    ELEMENT, target :: a(:, :, :), direction(:, :, :)
    ELEMENT, intent(inout), target :: result(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: upper, relative_floor, adjoint
    integer, intent(in), optional :: precision
    real(PART), intent(in), optional :: power, floor
    real(PART), target, optional :: powers(:), floors(:)
    type(batch) :: operands(5)
    type(function_options), target :: options
    options = function_options(c_sizeof(options), number(function), flag(upper), number(precision), &
      use_floor=flag(present(floor)), relative_floor=flag(relative_floor), adjoint=flag(adjoint))
    if (present(floor)) options%floor = floor
    if (present(power)) options%power = power
    if (function == SHOAL_FUNCTION_POWER .and. .not. (present(power) .or. present(powers))) then
      call refuse(SHOAL_INVALID_VALUE, "hermitian_function_derivative: give power or powers", stat, errmsg)
      return
    end if
    operands(1) = described(a)
    if (present(floors)) operands(2) = described(floors)
    if (present(powers)) operands(3) = described(powers)
    operands(4) = described(direction)
    operands(5) = described(result)
    call run("hermitian_function_derivative", c_funloc(c_function_derivative), context, operands, info, &
      c_loc(options), stat, errmsg)
  end subroutine

  subroutine typed_eig(context, a, w, v, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    complex(PART), intent(inout), target :: w(:, :)
    complex(PART), intent(inout), target, optional :: v(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    type(batch) :: operands(3)
    operands(1) = described(a)
    operands(2) = described(w)
    if (present(v)) operands(3) = described(v)
    call run_with_flags("eig", c_funloc(c_eig), context, operands, info, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine typed_schur(context, a, t, z, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: t(:, :, :), z(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    call run_with_flags("schur", c_funloc(c_schur), context, [described(a), described(t), described(z)], info, &
      stat=stat, errmsg=errmsg)
  end subroutine

#ifdef IS_REAL
  subroutine complex_schur(context, a, t, z, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    complex(PART), intent(inout), target :: t(:, :, :), z(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    call run_with_flags("schur", c_funloc(c_schur), context, [described(a), described(t), described(z)], info, &
      stat=stat, errmsg=errmsg)
  end subroutine
#endif

  subroutine typed_expm(context, a, result, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: result(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    call run_with_flags("expm", c_funloc(c_expm), context, [described(a), described(result)], info, stat=stat, &
      errmsg=errmsg)
  end subroutine

  subroutine typed_expm_derivative(context, a, direction, result, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :), direction(:, :, :)
    ELEMENT, intent(inout), target :: result(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    call run_with_flags("expm_derivative", c_funloc(c_expm_derivative), context, [described(a), &
      described(direction), described(result)], info, stat=stat, errmsg=errmsg)
  end subroutine
