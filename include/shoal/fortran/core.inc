! The counterpart of shoal/core.h: constants, descriptions of batches, the context and errors.

module shoal_constants
  implicit none
  integer, parameter :: SHOAL_OK = 0, SHOAL_INVALID_VALUE = 1, SHOAL_INVALID_TYPE = 2, SHOAL_OUT_OF_MEMORY = 3, &
    SHOAL_UNSUPPORTED = 4, SHOAL_DEVICE_ERROR = 5, SHOAL_CANCELLED = 6, SHOAL_INTERNAL_ERROR = 7
  integer, parameter :: SHOAL_INFO_NOT_FINITE = -1, SHOAL_INFO_NO_CONVERGENCE = -2, SHOAL_INFO_BAD_INDEX = -3, &
    SHOAL_INFO_OVERFLOW = -4
  integer, parameter :: SHOAL_METHOD_AUTO = 0, SHOAL_METHOD_JACOBI = 1, SHOAL_METHOD_TRIDIAGONAL = 2, &
    SHOAL_METHOD_BIDIAGONAL = 3
  integer, parameter :: SHOAL_PRECISION_INPUT = 0, SHOAL_PRECISION_DOUBLE = 1
  integer, parameter :: SHOAL_LSTSQ_SVD = 0, SHOAL_LSTSQ_QR = 1
  integer, parameter :: SHOAL_FUNCTION_SQRT = 0, SHOAL_FUNCTION_INVERSE_SQRT = 1, SHOAL_FUNCTION_LOG = 2, &
    SHOAL_FUNCTION_EXP = 3, SHOAL_FUNCTION_POWER = 4
end module

module shoal_core
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  use shoal_constants
  implicit none

  type :: shoal_context
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! shoal_batch. A dtype of 0 stands for an operand that is absent.
  type, bind(c) :: batch
    type(c_ptr) :: data = c_null_ptr
    integer(c_int32_t) :: dtype = 0, indirect = 0
    integer(c_int64_t) :: rows = 1, cols = 1, row_stride = 0, col_stride = 0
    integer(c_int64_t) :: batch_rank = 1, batch_shape(8) = 1, batch_strides(8) = 0
  end type
  ! The dtype of an array whose elements are not a whole number of elements apart, as in a derived type they can be.
  integer(c_int32_t), parameter :: misaligned = -1

  interface
    integer(c_int32_t) function shoal_gpu_count() bind(c)
      import
    end function
    type(c_ptr) function c_version() bind(c, name="shoal_version")
      import
    end function
    type(c_ptr) function c_last_error() bind(c, name="shoal_last_error")
      import
    end function
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
    integer(c_int32_t) function c_create_cpu(context) bind(c, name="shoal_context_create_cpu")
      import
      type(c_ptr), intent(inout) :: context
    end function
    integer(c_int32_t) function c_create_gpu(device, stream, context) bind(c, name="shoal_context_create_gpu")
      import
      integer(c_int32_t), value :: device
      type(c_ptr), value :: stream
      type(c_ptr), intent(inout) :: context
    end function
    subroutine c_destroy(context) bind(c, name="shoal_context_destroy")
      import
      type(c_ptr), value :: context
    end subroutine
    integer(c_int32_t) function c_set_stream(context, stream) bind(c, name="shoal_context_set_stream")
      import
      type(c_ptr), value :: context, stream
    end function
    integer(c_int32_t) function c_set_threads(context, threads) bind(c, name="shoal_context_set_threads")
      import
      type(c_ptr), value :: context
      integer(c_int32_t), value :: threads
    end function
    integer(c_int32_t) function c_set_scratch_cap(context, bytes) bind(c, name="shoal_context_set_scratch_cap")
      import
      type(c_ptr), value :: context
      integer(c_size_t), value :: bytes
    end function
    integer(c_int32_t) function c_wait(context) bind(c, name="shoal_context_wait")
      import
      type(c_ptr), value :: context
    end function
  end interface

contains

  function from_c(text) result(string)
    type(c_ptr), intent(in) :: text
    character(:), allocatable :: string
    character(kind=c_char), pointer :: characters(:)
    call c_f_pointer(text, characters, [c_strlen(text)])
    allocate (character(size(characters)) :: string)
    string = transfer(characters, string)
  end function

  ! As for Fortran's own statements, an error stops the program unless `stat` is present.
  subroutine refuse(status, message, stat, errmsg)
    integer, intent(in) :: status
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. present(stat)) then
      write (error_unit, "(2a)") "shoal: ", message
      error stop 1
    end if
    stat = status
    if (present(errmsg)) errmsg = message
  end subroutine

  subroutine report(status, stat, errmsg)
    integer(c_int32_t), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = SHOAL_OK
    if (status /= SHOAL_OK) call refuse(int(status), from_c(c_last_error()), stat, errmsg)
  end subroutine

  function shoal_version() result(version)
    character(:), allocatable :: version
    version = from_c(c_version())
  end function

  ! The shoal_context* of the C ABI.
  type(c_ptr) function shoal_context_handle(context)
    type(shoal_context), intent(in) :: context
    shoal_context_handle = context%handle
  end function

  subroutine shoal_context_create_cpu(context, stat, errmsg)
    type(shoal_context), intent(out) :: context
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_create_cpu(context%handle), stat, errmsg)
  end subroutine

  ! Devices count from 0, as in CUDA and HIP.
  subroutine shoal_context_create_gpu(context, device, stream, stat, errmsg)
    type(shoal_context), intent(out) :: context
    integer, intent(in), optional :: device
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: queue
    queue = c_null_ptr
    if (present(stream)) queue = stream
    call report(c_create_gpu(number(device), queue, context%handle), stat, errmsg)
  end subroutine

  subroutine shoal_context_destroy(context)
    type(shoal_context), intent(inout) :: context
    call c_destroy(context%handle)
    context%handle = c_null_ptr
  end subroutine

  subroutine shoal_context_set_stream(context, stream, stat, errmsg)
    type(shoal_context), intent(in) :: context
    type(c_ptr), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_set_stream(context%handle, stream), stat, errmsg)
  end subroutine

  subroutine shoal_context_set_threads(context, threads, stat, errmsg)
    type(shoal_context), intent(in) :: context
    integer, intent(in) :: threads
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_set_threads(context%handle, number(threads)), stat, errmsg)
  end subroutine

  subroutine shoal_context_set_scratch_cap(context, bytes, stat, errmsg)
    type(shoal_context), intent(in) :: context
    integer(c_size_t), intent(in) :: bytes
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_set_scratch_cap(context%handle, bytes), stat, errmsg)
  end subroutine

  subroutine shoal_context_wait(context, stat, errmsg)
    type(shoal_context), intent(in) :: context
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_wait(context%handle), stat, errmsg)
  end subroutine

  ! An option as C takes it, where 0 is the default.

  integer(c_int32_t) function flag(option)
    logical, intent(in), optional :: option
    flag = 0
    if (present(option)) flag = merge(1, 0, option)
  end function

  integer(c_int32_t) function negated(option)
    logical, intent(in), optional :: option
    negated = 0
    if (present(option)) negated = merge(0, 1, option)
  end function

  integer(c_int32_t) function number(option)
    integer, intent(in), optional :: option
    number = 0
    if (present(option)) number = int(option, c_int32_t)
  end function
end module
