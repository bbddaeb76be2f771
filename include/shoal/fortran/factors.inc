  ! Factorizations, inverses, determinants and products.
  use shoal_entries
  implicit none
  private
  public :: shoal_cholesky, shoal_cholesky_inverse, shoal_lu_factor, shoal_lu, shoal_inv, shoal_det, shoal_slogdet, &
    shoal_ldl_factor, shoal_qr, shoal_geqrf, shoal_pivoted_qr, shoal_geqp3, shoal_householder_product, shoal_gram, &
    shoal_congruence

  interface shoal_cholesky
    module procedure typed_cholesky
  end interface
  interface shoal_cholesky_inverse
    module procedure typed_cholesky_inverse
  end interface
  interface shoal_lu_factor
    module procedure typed_lu_factor
  end interface
  interface shoal_lu
    module procedure typed_lu
  end interface
  interface shoal_inv
    module procedure typed_inv
  end interface
  interface shoal_det
    module procedure typed_det
  end interface
  interface shoal_slogdet
    module procedure typed_slogdet
  end interface
  interface shoal_ldl_factor
    module procedure typed_ldl_factor
  end interface
  interface shoal_qr
    module procedure typed_qr
  end interface
  interface shoal_geqrf
    module procedure typed_geqrf
  end interface
  interface shoal_pivoted_qr
    module procedure typed_pivoted_qr
  end interface
  interface shoal_geqp3
    module procedure typed_geqp3
  end interface
  interface shoal_householder_product
    module procedure typed_householder_product
  end interface
  interface shoal_gram
    module procedure typed_gram
  end interface
  interface shoal_congruence
    module procedure typed_congruence
  end interface

contains

  subroutine typed_cholesky(context, a, factor, info, upper, keep_other_triangle, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: factor(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: upper, keep_other_triangle
    call run_with_flags("cholesky", c_funloc(c_cholesky), context, [described(a), described(factor)], info, &
      [flag(upper), flag(keep_other_triangle)], stat, errmsg)
  end subroutine

  subroutine typed_cholesky_inverse(context, factor, inverse, info, upper, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: factor(:, :, :)
    ELEMENT, intent(inout), target :: inverse(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: upper
    call run_with_flags("cholesky_inverse", c_funloc(c_cholesky_inverse), context, [described(factor), &
      described(inverse)], info, [flag(upper)], stat, errmsg)
  end subroutine

  subroutine typed_lu_factor(context, a, lu, pivots, info, pivot, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: lu(:, :, :)
    integer(c_int32_t), intent(inout), target :: pivots(:, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: pivot
    call run_with_flags("lu_factor", c_funloc(c_lu_factor), context, [described(a), described(lu), &
      described(pivots)], info, [negated(pivot)], stat, errmsg)
  end subroutine

  subroutine typed_lu(context, a, p, l, u, info, pivot, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target, optional :: p(:, :, :)
    ELEMENT, intent(inout), target :: l(:, :, :), u(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: pivot
    type(batch) :: operands(4)
    operands(1) = described(a)
    if (present(p)) operands(2) = described(p)
    operands(3) = described(l)
    operands(4) = described(u)
    call run_with_flags("lu", c_funloc(c_lu), context, operands, info, [negated(pivot)], stat, errmsg)
  end subroutine

  subroutine typed_inv(context, a, inverse, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: inverse(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    call run_with_flags("inv", c_funloc(c_inv), context, [described(a), described(inverse)], info, stat=stat, &
      errmsg=errmsg)
  end subroutine

  subroutine typed_det(context, a, determinant, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: determinant(:)
    integer(c_int32_t), intent(inout), target :: info(:)
    call run_with_flags("det", c_funloc(c_det), context, [described(a), described(determinant)], info, stat=stat, &
      errmsg=errmsg)
  end subroutine

  subroutine typed_slogdet(context, a, sign, logabsdet, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: sign(:)
    real(PART), intent(inout), target :: logabsdet(:)
    integer(c_int32_t), intent(inout), target :: info(:)
    call run_with_flags("slogdet", c_funloc(c_slogdet), context, [described(a), described(sign), &
      described(logabsdet)], info, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine typed_ldl_factor(context, a, ld, pivots, info, hermitian, upper, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: ld(:, :, :)
    integer(c_int32_t), intent(inout), target :: pivots(:, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    logical, intent(in), optional :: hermitian, upper
    call run_with_flags("ldl_factor", c_funloc(c_ldl_factor), context, [described(a), described(ld), &
      described(pivots)], info, [flag(hermitian), flag(upper)], stat, errmsg)
  end subroutine

  subroutine typed_qr(context, a, q, r, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target, optional :: q(:, :, :)
    ELEMENT, intent(inout), target :: r(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    type(batch) :: operands(3)
    operands(1) = described(a)
    if (present(q)) operands(2) = described(q)
    operands(3) = described(r)
    call run_with_flags("qr", c_funloc(c_qr), context, operands, info, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine typed_geqrf(context, a, factors, tau, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: factors(:, :, :), tau(:, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    call run_with_flags("geqrf", c_funloc(c_geqrf), context, [described(a), described(factors), described(tau)], &
      info, stat=stat, errmsg=errmsg)
  end subroutine

  ! The permutation counts from 1, here and in geqp3.
  subroutine typed_pivoted_qr(context, a, q, r, permutation, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target, optional :: q(:, :, :)
    ELEMENT, intent(inout), target :: r(:, :, :)
    integer(c_int32_t), intent(inout), target :: permutation(:, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    type(batch) :: operands(4)
    operands(1) = described(a)
    if (present(q)) operands(2) = described(q)
    operands(3) = described(r)
    operands(4) = described(permutation)
    call run_with_flags("pivoted_qr", c_funloc(c_pivoted_qr), context, operands, info, [flag(.true.)], stat, errmsg)
  end subroutine

  subroutine typed_geqp3(context, a, factors, tau, permutation, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    ELEMENT, intent(inout), target :: factors(:, :, :), tau(:, :)
    integer(c_int32_t), intent(inout), target :: permutation(:, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    call run_with_flags("geqp3", c_funloc(c_geqp3), context, [described(a), described(factors), described(tau), &
      described(permutation)], info, [flag(.true.)], stat, errmsg)
  end subroutine

  subroutine typed_householder_product(context, factors, tau, q, info, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: factors(:, :, :), tau(:, :)
    ELEMENT, intent(inout), target :: q(:, :, :)
    integer(c_int32_t), intent(inout), target :: info(:)
    call run_with_flags("householder_product", c_funloc(c_householder_product), context, [described(factors), &
      described(tau), described(q)], info, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine typed_gram(context, a, g, weights, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :)
    real(PART), target, optional :: weights(:, :)
    ELEMENT, intent(inout), target :: g(:, :, :)
    type(batch) :: operands(3)
    operands(1) = described(a)
    if (present(weights)) operands(2) = described(weights)
    operands(3) = described(g)
    call run_with_flags("gram", c_funloc(c_gram), context, operands, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine typed_congruence(context, a, b, c, stat, errmsg)
#include "common.inc"
    ELEMENT, target :: a(:, :, :), b(:, :, :)
    ELEMENT, intent(inout), target :: c(:, :, :)
    call run_with_flags("congruence", c_funloc(c_congruence), context, [described(a), described(b), described(c)], &
      stat=stat, errmsg=errmsg)
  end subroutine
