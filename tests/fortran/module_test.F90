module checks
  use, intrinsic :: iso_c_binding
  use shoal
  implicit none
  integer :: failures = 0

  interface
    integer(c_int32_t) function allocate_on_device(context, bytes, memory) bind(c, name="shoal_testing_allocate")
      import
      type(c_ptr), value :: context
      integer(c_size_t), value :: bytes
      type(c_ptr), intent(out) :: memory
    end function
    integer(c_int32_t) function copy(context, to, from, bytes) bind(c, name="shoal_testing_copy")
      import
      type(c_ptr), value :: context, to, from
      integer(c_size_t), value :: bytes
    end function
  end interface

contains

  subroutine expect(what, holds)
    character(*), intent(in) :: what
    logical, intent(in) :: holds
    if (holds) return
    print "(2a)", "FAILED: ", what
    failures = failures + 1
  end subroutine

#define ELEMENT real(PART)
#define UNIT (-0.5)
#define CONJUGATE(x) x
#define NAME check_float32
#define PART c_float
#include "operations.inc"
#define NAME check_float64
#define PART c_double
#include "operations.inc"
#undef ELEMENT
#undef UNIT
#undef CONJUGATE

#define ELEMENT complex(PART)
#define UNIT (0, 1)
#define CONJUGATE(x) conjg(x)
#define NAME check_complex64
#define PART c_float
#include "operations.inc"
#define NAME check_complex128
#define PART c_double
#include "operations.inc"

  subroutine check_failures(cpu)
    type(shoal_context), intent(in) :: cpu
    real :: a(2, 2, 3), x(2, 2, 3), w(2, 3)
    integer :: info(6), stat
    character(200) :: message
    type(shoal_context) :: missing

    a = reshape([1, 0, 0, 1, 1, 1, 1, 1, 2, 0, 0, 4], shape(a))
    call shoal_inv(cpu, a, x, info(:3), stat=stat)
    call expect("a singular matrix fails alone", stat == SHOAL_OK .and. all(info(:3) == [0, 2, 0]) .and. x(2, 2, 3) == 0.25)
    call shoal_inv(cpu, a(:, :, 1:0), x(:, :, 1:0), info(1:0), stat=stat)
    call expect("an empty batch", stat == SHOAL_OK)

    x = 7
    call shoal_inv(cpu, a, x, info(:2), stat=stat, errmsg=message)
    call refused("inv: info must have an entry for each of 3 matrices, got 2")
    call shoal_inv(cpu, a, x, info(::2), stat=stat, errmsg=message)
    call refused("inv: info must be contiguous, got stride 2")
    call shoal_inv(cpu, a(:, :1, :), x, info(:3), stat=stat, errmsg=message)
    call refused("inv: a must be square, got 2 x 1")
    call shoal_inv(missing, a, x, info(:3), stat=stat, errmsg=message)
    call refused("inv: context must not be null")
    call shoal_eigh(cpu, a, w, x, info(:3), b=a, b_factor=a, stat=stat, errmsg=message)
    call refused("eigh: give b or b_factor, not both")
    call shoal_hermitian_function(cpu, SHOAL_FUNCTION_POWER, a, x, info(:3), stat=stat, errmsg=message)
    call refused("hermitian_function: give power or powers")
    call shoal_context_set_threads(cpu, -1, stat, message)
    call refused("context_set_threads: threads must be from 0 to 4096, got -1")

  contains

    subroutine refused(expected)
      character(*), intent(in) :: expected
      call expect(expected // ", not " // trim(message), stat == SHOAL_INVALID_VALUE .and. message == expected)
      call expect(expected // " writes nothing", all(x == 7))
    end subroutine
  end subroutine

  ! Arrays that are only addresses on the device, as those from acc_deviceptr or omp_target_alloc are.
  subroutine check_device_pointers()
    integer, parameter :: n = 4, batch = 100
    real(c_double), target :: a(n + 1, n, batch), w(n, batch)
    integer, target :: info(batch)
    real(c_double), pointer :: device_a(:, :, :), device_w(:, :)
    integer, pointer :: device_info(:)
    type(c_ptr) :: memory(3)
    type(shoal_context) :: gpu
    integer :: k

    a = spread(spread([(k, k = 1, batch)], 1, n), 1, n + 1)
    call shoal_context_create_gpu(gpu, device=0, stream=c_null_ptr)
    call shoal_context_set_stream(gpu, c_null_ptr)
    do k = 1, 3
      call expect("allocating", allocate_on_device(shoal_context_handle(gpu), c_sizeof(a), memory(k)) == SHOAL_OK)
    end do
    call expect("copying", copy(shoal_context_handle(gpu), memory(1), c_loc(a), c_sizeof(a)) == SHOAL_OK)
    call c_f_pointer(memory(1), device_a, shape(a))
    call c_f_pointer(memory(2), device_w, shape(w))
    call c_f_pointer(memory(3), device_info, shape(info))
    call shoal_eigh(gpu, device_a(2:, :, :), device_w, info=device_info)
    call shoal_context_wait(gpu)
    call expect("copying", copy(shoal_context_handle(gpu), c_loc(w), memory(2), c_sizeof(w)) == SHOAL_OK)
    call expect("copying", copy(shoal_context_handle(gpu), c_loc(info), memory(3), c_sizeof(info)) == SHOAL_OK)
    call expect("eigh on a GPU", all(info == 0) .and. all(abs(w(n, :) - n * a(1, 1, :)) < 1e-11))
    call shoal_context_destroy(gpu)
    print "(a)", "device pointers were checked"
  end subroutine
end module

program module_test
  use checks
  implicit none
  type(shoal_context) :: cpu
  real :: a(2, 1, 1)
  integer :: info(1), length, k

  call random_seed(size=length)
  call random_seed(put=[(k, k = 1, length)])
  call shoal_context_create_cpu(cpu)
  call shoal_context_set_threads(cpu, 2)
  call shoal_context_set_scratch_cap(cpu, 2_c_size_t**26)
  if (command_argument_count() > 0) call shoal_inv(cpu, a, a, info)

  call expect("the version", verify(shoal_version(), "0123456789.") == 0 .and. len(shoal_version()) >= 5)
  call check_float32(cpu)
  call check_float64(cpu)
  call check_complex64(cpu)
  call check_complex128(cpu)
  call check_failures(cpu)
  call shoal_context_destroy(cpu)
  if (shoal_gpu_count() > 0) call check_device_pointers()
  if (failures > 0) error stop 1
end program
