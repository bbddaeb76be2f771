! The two phonon branches of a chain of alternating masses: K(q) u = omega^2 M u at each wave number q.
program phonons
  use, intrinsic :: iso_fortran_env, only: real64
  use shoal
  implicit none
  integer, parameter :: points = 1000
  real(real64), parameter :: pi = acos(-1.0_real64), light = 1, heavy = 3
  complex(real64) :: stiffness(2, 2, points), mass(2, 2, 1), modes(2, 2, points)
  real(real64) :: squares(2, points)
  integer :: info(points), k
  type(shoal_context) :: cpu

  stiffness = 2
  do k = 1, points  ! only the lower triangle is read
    stiffness(2, 1, k) = -1 - exp(cmplx(0, pi * k / points, real64))
  end do
  mass(:, :, 1) = reshape([complex(real64) :: light, 0, 0, heavy], [2, 2])  ! a batch of one serves every matrix

  call shoal_context_create_cpu(cpu)
  call shoal_eigh(cpu, stiffness, squares, modes, info, b=mass)
  call shoal_context_destroy(cpu)

  print "(a, 2f9.5)", "the band gap lies between", sqrt(squares(:, points))
  if (any(info /= 0) .or. any(abs(squares(:, points) - [2 / heavy, 2 / light]) > 1e-12_real64)) error stop 1
end program
