! Solves systems in arrays that OpenACC or OpenMP keeps on the GPU. Where the compiler does not offload, they stay on
! the host, and so does Shoal.
program offload
  use, intrinsic :: iso_fortran_env, only: real64
#ifdef _OPENACC
  use openacc
#else
  use omp_lib
#endif
  use shoal
  implicit none
  integer, parameter :: n = 5, batch = 2000
  real(real64), allocatable, target :: a(:, :, :), x(:, :)
  integer, allocatable, target :: info(:)
  type(shoal_context) :: context
  integer :: device, i

#ifdef _OPENACC
  device = merge(-1, acc_get_device_num(acc_get_device_type()), acc_get_device_type() == acc_device_host)
#else
  device = merge(-1, omp_get_default_device(), omp_get_num_devices() == 0)
#endif
  if (device >= 0) then
    call shoal_context_create_gpu(context, device)
  else
    call shoal_context_create_cpu(context)
  end if

  allocate (a(n, n, batch), x(n, batch), info(batch))
  call random_number(a)
  do i = 1, n
    a(i, i, :) = a(i, i, :) + n
  end do
  x = sum(a, dim=2)  ! so every solution is all ones
  call solve_on_device(a, x, info)
  call shoal_context_destroy(context)
  print "(a, es9.2)", "the largest error is", maxval(abs(x - 1))
  if (any(info /= 0) .or. maxval(abs(x - 1)) > 1e-13_real64) error stop 1

contains

  subroutine solve_on_device(a, x, info)
    real(real64), intent(in), target :: a(n, n, batch)
    real(real64), intent(inout), target :: x(n, batch)
    integer, intent(out), target :: info(batch)

    ! Inside these regions the arrays have their addresses on the device.
    !$acc data copyin(a) copy(x) copyout(info)
    !$acc host_data use_device(a, x, info)
    !$omp target data map(to: a) map(tofrom: x) map(from: info)
    !$omp target data use_device_addr(a, x, info)
    call shoal_solve(context, a, x, x, info)
    call shoal_context_wait(context)
    !$omp end target data
    !$omp end target data
    !$acc end host_data
    !$acc end data
  end subroutine
end program
