! The operations of the C ABI, which differ only in the number of their operands, and the structs of their options.

module shoal_entries
  use shoal_core
  use shoal_arrays_int32
  use shoal_arrays_float32
  use shoal_arrays_float64
  use shoal_arrays_complex64
  use shoal_arrays_complex128
  implicit none

  abstract interface
    integer(c_int32_t) function takes_2(context, x1, x2, info, options) bind(c)
      import
      type(c_ptr), value :: context, x1, x2, info, options
    end function
    integer(c_int32_t) function takes_3(context, x1, x2, x3, info, options) bind(c)
      import
      type(c_ptr), value :: context, x1, x2, x3, info, options
    end function
    integer(c_int32_t) function takes_4(context, x1, x2, x3, x4, info, options) bind(c)
      import
      type(c_ptr), value :: context, x1, x2, x3, x4, info, options
    end function
    integer(c_int32_t) function takes_5(context, x1, x2, x3, x4, x5, info, options) bind(c)
      import
      type(c_ptr), value :: context, x1, x2, x3, x4, x5, info, options
    end function
    integer(c_int32_t) function takes_7(context, x1, x2, x3, x4, x5, x6, x7, info, options) bind(c)
      import
      type(c_ptr), value :: context, x1, x2, x3, x4, x5, x6, x7, info, options
    end function
  end interface

  procedure(takes_2), bind(c, name="shoal_cholesky") :: c_cholesky
  procedure(takes_2), bind(c, name="shoal_cholesky_inverse") :: c_cholesky_inverse
  procedure(takes_2), bind(c, name="shoal_inv") :: c_inv
  procedure(takes_2), bind(c, name="shoal_det") :: c_det
  procedure(takes_2), bind(c, name="shoal_nearest_rotation") :: c_nearest_rotation
  procedure(takes_2), bind(c, name="shoal_expm") :: c_expm
  procedure(takes_3), bind(c, name="shoal_cholesky_solve") :: c_cholesky_solve
  procedure(takes_3), bind(c, name="shoal_lu_factor") :: c_lu_factor
  procedure(takes_3), bind(c, name="shoal_solve") :: c_solve
  procedure(takes_3), bind(c, name="shoal_slogdet") :: c_slogdet
  procedure(takes_3), bind(c, name="shoal_qr") :: c_qr
  procedure(takes_3), bind(c, name="shoal_geqrf") :: c_geqrf
  procedure(takes_3), bind(c, name="shoal_householder_product") :: c_householder_product
  procedure(takes_3), bind(c, name="shoal_solve_triangular") :: c_solve_triangular
  procedure(takes_3), bind(c, name="shoal_ldl_factor") :: c_ldl_factor
  procedure(takes_3), bind(c, name="shoal_pinv") :: c_pinv
  procedure(takes_3), bind(c, name="shoal_polar") :: c_polar
  procedure(takes_3), bind(c, name="shoal_matmul") :: c_matmul
  procedure(takes_3), bind(c, name="shoal_gram") :: c_gram
  procedure(takes_3), bind(c, name="shoal_congruence") :: c_congruence
  procedure(takes_3), bind(c, name="shoal_eig") :: c_eig
  procedure(takes_3), bind(c, name="shoal_schur") :: c_schur
  procedure(takes_3), bind(c, name="shoal_expm_derivative") :: c_expm_derivative
  procedure(takes_4), bind(c, name="shoal_svd") :: c_svd
  procedure(takes_4), bind(c, name="shoal_lu") :: c_lu
  procedure(takes_4), bind(c, name="shoal_lu_solve") :: c_lu_solve
  procedure(takes_4), bind(c, name="shoal_ormqr") :: c_ormqr
  procedure(takes_4), bind(c, name="shoal_ldl_solve") :: c_ldl_solve
  procedure(takes_4), bind(c, name="shoal_hermitian_function_each") :: c_function
  procedure(takes_4), bind(c, name="shoal_pivoted_qr") :: c_pivoted_qr
  procedure(takes_4), bind(c, name="shoal_geqp3") :: c_geqp3
  procedure(takes_5), bind(c, name="shoal_eigh_generalized") :: c_eigh_generalized
  procedure(takes_5), bind(c, name="shoal_eigh_factored") :: c_eigh_factored
  procedure(takes_5), bind(c, name="shoal_hermitian_function_each_derivative") :: c_function_derivative
  procedure(takes_7), bind(c, name="shoal_lstsq_weighted") :: c_lstsq_weighted

  ! Any struct that holds only integers. Those that an operation does not have stay 0, which the library accepts.
  type, bind(c) :: flag_options
    integer(c_size_t) :: struct_size
    integer(c_int32_t) :: flags(6) = 0
  end type

  ! Those of eigh_generalized. The SVD's are the same up to `unsorted`, with `hermitian` for `upper`.
  type, bind(c) :: iteration_options
    integer(c_size_t) :: struct_size
    integer(c_int32_t) :: upper, precision, method, max_sweeps
    real(c_double) :: tol = 0
    integer(c_int32_t) :: unsorted, first = 0, itype = 0, padding = 0
  end type

  type, bind(c) :: pinv_options
    integer(c_size_t) :: struct_size
    integer(c_int32_t) :: hermitian, precision
    real(c_double) :: rcond = 0
  end type

  type, bind(c) :: lstsq_options
    integer(c_size_t) :: struct_size
    real(c_double) :: rcond = 0
    integer(c_int32_t) :: driver, padding = 0
  end type

  type, bind(c) :: function_options
    integer(c_size_t) :: struct_size
    integer(c_int32_t) :: function, upper, precision, use_floor = 0
    real(c_double) :: floor = 0, power = 0
    integer(c_int32_t) :: relative_floor, adjoint
  end type

  type, bind(c) :: matmul_options
    integer(c_size_t) :: struct_size
    integer(c_int32_t) :: adjoint_a, adjoint_b, scaled = 1, padding = 0
    complex(c_double) :: alpha = 1, beta = 0
  end type

contains

  ! In C a cutoff of 0 is the default, and the least positive number is a cutoff of zero.
  real(c_double) function cutoff(rcond)
    real(c_double), intent(in) :: rcond
    cutoff = rcond
    if (abs(rcond) < tiny(rcond)) cutoff = tiny(rcond)
  end function

  subroutine run_with_flags(name, operation, context, x, info, flags, stat, errmsg)
    character(*), intent(in) :: name
    type(c_funptr), value :: operation
    type(shoal_context), intent(in) :: context
    type(batch), intent(in) :: x(:)
    integer(c_int32_t), intent(inout), target, optional :: info(:)
    integer(c_int32_t), intent(in), optional :: flags(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(flag_options), target :: options
    options%struct_size = c_sizeof(options)
    if (present(flags)) options%flags(:size(flags)) = flags
    call run(name, operation, context, x, info, c_loc(options), stat, errmsg)
  end subroutine

  ! Checks what C cannot see, and calls `operation` with the operands `x`.
  subroutine run(name, operation, context, x, info, options, stat, errmsg)
    character(*), intent(in) :: name
    type(c_funptr), value :: operation
    type(shoal_context), intent(in) :: context
    type(batch), intent(in), target :: x(:)
    integer(c_int32_t), intent(inout), target, optional :: info(:)
    type(c_ptr), value :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    procedure(takes_2), pointer :: f2
    procedure(takes_3), pointer :: f3
    procedure(takes_4), pointer :: f4
    procedure(takes_5), pointer :: f5
    procedure(takes_7), pointer :: f7
    type(batch) :: codes
    type(c_ptr) :: c, p(size(x))
    integer(c_int64_t) :: matrices
    integer(c_int32_t) :: status
    integer :: k
    character(160) :: message

    matrices = maxval(x%batch_shape(1))
    if (any(x%batch_shape(1) == 0)) matrices = 0
    message = ""
    if (present(info)) then
      codes = described(info)
      if (codes%batch_shape(1) /= matrices) then
        write (message, "(a, i0, a, i0)") "info must have an entry for each of ", matrices, " matrices, got ", &
          codes%batch_shape(1)
      else if (matrices > 1 .and. codes%batch_strides(1) /= 1) then
        write (message, "(a, i0)") "info must be contiguous, got stride ", codes%batch_strides(1)
      end if
    end if
    if (any(x%dtype == misaligned)) message = "an array's strides must be whole numbers of its elements"
    if (message /= "") then
      call refuse(SHOAL_INVALID_VALUE, name // ": " // trim(message), stat, errmsg)
      return
    end if

    c = shoal_context_handle(context)
    p = [(merge(c_loc(x(k)), c_null_ptr, x(k)%dtype /= 0), k = 1, size(x))]
    select case (size(x))
    case (2)
      call c_f_procpointer(operation, f2)
      status = f2(c, p(1), p(2), codes%data, options)
    case (3)
      call c_f_procpointer(operation, f3)
      status = f3(c, p(1), p(2), p(3), codes%data, options)
    case (4)
      call c_f_procpointer(operation, f4)
      status = f4(c, p(1), p(2), p(3), p(4), codes%data, options)
    case (5)
      call c_f_procpointer(operation, f5)
      status = f5(c, p(1), p(2), p(3), p(4), p(5), codes%data, options)
    case default
      call c_f_procpointer(operation, f7)
      status = f7(c, p(1), p(2), p(3), p(4), p(5), p(6), p(7), codes%data, options)
    end select
    call report(status, stat, errmsg)
  end subroutine
end module
