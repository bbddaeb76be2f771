! Calls every operation on ELEMENT, with options that change its result, and checks that by Fortran's own arithmetic.
subroutine NAME(cpu)
  type(shoal_context), intent(in) :: cpu
  integer, parameter :: m = 5, n = 3, count = 2
  ELEMENT, dimension(n, n, count), target :: a, h, b, x, y, z
  ELEMENT :: tall(m, n, count), q(m, n, count), wide(n, m, count), tau(n, count), d(count), eye(n, n), turn
  ELEMENT :: side(m, count), reflected(m, count), vector(n, count), solution(n, count)
  complex(PART) :: values(n, count), t(n, n, count), v(n, n, count)
  real(PART) :: w(n, count), other(n, count), weights(m, count), numbers(count), parts(m, n, count, 2)
  integer :: info(count), pivots(n, count), ranks(count), i, k

  call random_number(parts)
  tall = UNIT * parts(:, :, :, 2) + parts(:, :, :, 1)
  turn = UNIT
  eye = 0
  do i = 1, n
    eye(i, i) = 1
    tall(i, mod(i, n) + 1, :) = tall(i, mod(i, n) + 1, :) + 3  ! which takes pivoting, and has complex eigenvalues
  end do
  a = tall(:n, :, :)
  b = tall(m - n + 1:, :, :)
  side = tall(:, 1, :) + tall(m:1:-1, 2, :)**2
  vector = side(:n, :)
  weights = parts(:, 1, :, 1) + 1
  k = count  ! the matrix that is checked
  h = 0
  call shoal_gram(cpu, a, h)
  call same("gram", h(:, :, k), matmul(adjoint(a(:, :, k)), a(:, :, k)))
  call shoal_gram(cpu, a, x, weights=weights(:n, :))
  call same("weighted gram", x(:, :, k), matmul(adjoint(a(:, :, k)), spread(weights(:n, k), 2, n) * a(:, :, k)))
  call shoal_congruence(cpu, b, h, x)
  call same("congruence", x(:, :, k), matmul(b(:, :, k), matmul(h(:, :, k), adjoint(b(:, :, k)))))
  x = h
  call shoal_matmul(cpu, a, b, x, adjoint_b=.true., alpha=turn + 1, beta=2 * turn)
  call same("matmul", x(:, :, k), (turn + 1) * matmul(a(:, :, k), adjoint(b(:, :, k))) + 2 * turn * h(:, :, k))
  call shoal_matmul(cpu, a(:, :, 1:1), vector, solution, adjoint_a=.true.)
  call same("matmul with a shared matrix", solution, matmul(adjoint(a(:, :, 1)), vector))

  x = h
  x(3, 1, :) = 1000
  call shoal_eigh(cpu, x, w, x, info, upper=.true.)
  call same("eigh in place", matmul(h(:, :, k), x(:, :, k)), x(:, :, k) * spread(w(:, k), 1, n))
  call shoal_eigh(cpu, h, other(:2, :), info=info, first=2, method=SHOAL_METHOD_JACOBI, &
    precision=SHOAL_PRECISION_DOUBLE)
  call same("eigh from the second", turn * other(:2, :), turn * w(2:, :))
  call shoal_eigh(cpu, h, other, info=info, max_sweeps=1, tol=tiny(w), sort=.false.)
  call expect("eigh with one sweep", all(info == SHOAL_INFO_NO_CONVERGENCE))
  call shoal_eigh(cpu, h, other, info=info, sizes=[n, 1])
  call expect("eigh with sizes", abs(other(1, 2) - h(1, 1, 2)) < 1e-4 .and. all(other(2:, 2) == 0))
  call shoal_eigh(cpu, h, other, info=info, b=h, itype=2)
  call same("generalized eigh", turn * other, turn * w**2)
  call shoal_cholesky(cpu, h, y, info, upper=.true.)
  call same("cholesky", matmul(adjoint(y(:, :, k)), y(:, :, k)), h(:, :, k))
  call shoal_eigh(cpu, h, other, info=info, b_factor=y, upper=.true.)
  call expect("eigh with a factor", all(abs(other - 1) < 1e-4))
  call shoal_cholesky_solve(cpu, y, vector, solution, info, upper=.true.)
  call same("cholesky_solve", matmul(h(:, :, k), solution(:, k:k)), vector(:, k:k))
  call shoal_cholesky_inverse(cpu, y, x, info, upper=.true.)
  call same("cholesky_inverse", matmul(h(:, :, k), x(:, :, k)), eye)
  call shoal_solve_triangular(cpu, y, b, x, info, upper=.true., right=.true., adjoint=.true.)
  call same("solve_triangular", matmul(x(:, :, k), adjoint(y(:, :, k))), b(:, :, k))
  x = 7
  call shoal_cholesky(cpu, h, x, info, keep_other_triangle=.true.)
  call expect("cholesky keeps the other triangle", x(1, 2, k) == 7)
  call shoal_ldl_factor(cpu, h, y, pivots, info, hermitian=.true.)
  call shoal_ldl_solve(cpu, y, pivots, b, x, info, hermitian=.true.)
  call same("ldl", matmul(h(:, :, k), x(:, :, k)), b(:, :, k))

  call shoal_hermitian_function(cpu, SHOAL_FUNCTION_SQRT, h, y, info)
  call same("square root", matmul(y(:, :, k), y(:, :, k)), h(:, :, k))
  call shoal_hermitian_function_derivative(cpu, SHOAL_FUNCTION_POWER, h, y, x, info, power=real(2, PART))
  call same("derivative of a square", x(:, :, k), 2 * matmul(h(:, :, k), y(:, :, k)))
  call shoal_hermitian_function(cpu, SHOAL_FUNCTION_POWER, h, x, info, powers=[real(PART) :: 0, 1], floor=real(1, PART), &
    relative_floor=.true.)
  call same("power with a floor", x(:, :, k), eye * w(n, k))

  call shoal_lu_factor(cpu, a, y, pivots, info)
  call shoal_lu_solve(cpu, y, pivots, b, x, info, adjoint=.true.)
  call same("lu_solve", matmul(adjoint(a(:, :, k)), x(:, :, k)), b(:, :, k))
  call shoal_lu(cpu, a, x, y, z, info)
  call same("lu", matmul(x(:, :, k), matmul(y(:, :, k), z(:, :, k))), a(:, :, k))
  call shoal_lu(cpu, h, l=y, u=z, info=info, pivot=.false.)
  call same("lu without pivots", matmul(y(:, :, k), z(:, :, k)), h(:, :, k))
  call shoal_solve(cpu, tall(n:1:-1, :, :), vector, solution, info)
  call same("solve on a section", matmul(tall(n:1:-1, :, k), solution(:, k:k)), vector(:, k:k))
  call shoal_inv(cpu, a, x, info)
  call same("inv", matmul(a(:, :, k), x(:, :, k)), eye)
  call shoal_det(cpu, h, d, info)
  call same("det", eye * d(k), eye * product(w(:, k)))
  call shoal_slogdet(cpu, -h, d, numbers, info)
  call same("slogdet", eye * d(k) * exp(numbers(k)), -eye * product(w(:, k)))

  call shoal_qr(cpu, tall, q, x, info)
  call same("qr", matmul(q(:, :, k), x(:, :, k)), tall(:, :, k))
  call shoal_geqrf(cpu, tall, q, tau, info)
  call shoal_ormqr(cpu, q, tau, side, reflected, info, adjoint=.true.)
  call shoal_householder_product(cpu, q, tau, q, info)
  call same("geqrf and householder_product", matmul(q(:, :, k), x(:, :, k)), tall(:, :, k))
  call same("ormqr", reflected(:n, k:k), matmul(adjoint(q(:, :, k)), side(:, k:k)))
  call shoal_lstsq(cpu, tall, side, solution, info, weights=weights, residuals=numbers, rank=ranks, &
    driver=SHOAL_LSTSQ_QR)
  call same("lstsq", matmul(adjoint(tall(:, :, k)), weights(:, k:k) * matmul(tall(:, :, k), solution(:, k:k))), &
    matmul(adjoint(tall(:, :, k)), weights(:, k:k) * side(:, k:k)))
  call expect("lstsq's rank and residual", all(ranks == n) .and. &
    abs(numbers(k) - sum(weights(:, k) * abs(matmul(tall(:, :, k), solution(:, k)) - side(:, k))**2)) < 1e-2)
  call shoal_lstsq(cpu, a, b, x, info, rank=ranks, singular_values=other, rcond=real(0.999, PART))
  call expect("lstsq's cutoff", all(ranks == 1) .and. abs(other(1, k)**2 / w(n, k) - 1) < 1e-4)

  call shoal_svd(cpu, tall, q, other, x, info)
  call same("svd", matmul(q(:, :, k) * spread(other(:, k), 1, m), x(:, :, k)), tall(:, :, k))
  call shoal_svd(cpu, h, s=other, info=info, hermitian=.true.)
  call same("singular values", turn * other(n:1:-1, :), turn * w)
  call shoal_pinv(cpu, tall, wide, info, rcond=real(0, PART))
  call same("pinv", matmul(wide(:, :, k), tall(:, :, k)), eye)
  call shoal_pinv(cpu, tall, wide, info, rconds=[real(PART) :: 0, 2])
  call expect("pinv's cutoffs", any(wide(:, :, 1) /= 0) .and. all(wide(:, :, 2) == 0))
  call shoal_polar(cpu, a, x, y, info)
  call same("polar", matmul(x(:, :, k), y(:, :, k)), a(:, :, k))
  call shoal_nearest_rotation(cpu, h, x, info, precision=SHOAL_PRECISION_DOUBLE)
  call same("nearest_rotation", x(:, :, k), eye)

  call shoal_pivoted_qr(cpu, tall, q, x, pivots, info)
  call same("pivoted_qr", matmul(q(:, :, k), x(:, :, k)), tall(:, pivots(:, k), k))
  call shoal_geqp3(cpu, tall, q, tau, pivots, info)
  call shoal_householder_product(cpu, q, tau, q, info)
  call same("geqp3", matmul(q(:, :, k), x(:, :, k)), tall(:, pivots(:, k), k))
  call shoal_eig(cpu, a, values, v, info)
  call expect("eig", all(abs(matmul(a(:, :, k), v(:, :, k)) - v(:, :, k) * spread(values(:, k), 1, n)) < 1e-4))
  call shoal_schur(cpu, a, x, z, info)
  call same("schur", matmul(a(:, :, k), z(:, :, k)), matmul(z(:, :, k), x(:, :, k)))
  call shoal_schur(cpu, a, t, v, info)
  call expect("complex schur", t(2, 1, k) == 0 .and. t(3, 2, k) == 0 .and. &
    all(abs(matmul(a(:, :, k), v(:, :, k)) - matmul(v(:, :, k), t(:, :, k))) < 1e-4))
  call shoal_expm(cpu, h / 8, x, info)
  call shoal_hermitian_function(cpu, SHOAL_FUNCTION_EXP, h / 8, y, info)
  call same("expm", x(:, :, k), y(:, :, k))
  call shoal_expm_derivative(cpu, h / 8, h, z, info)
  call same("expm_derivative", z(:, :, k), matmul(h(:, :, k), x(:, :, k)))
  call expect("no matrix failed", all(info == 0))

contains

  function adjoint(matrix)
    ELEMENT, intent(in) :: matrix(:, :)
    ELEMENT :: adjoint(size(matrix, 2), size(matrix, 1))
    adjoint = transpose(CONJUGATE(matrix))
  end function

  subroutine same(what, found, expected)
    character(*), intent(in) :: what
    ELEMENT, intent(in) :: found(:, :), expected(:, :)
    call expect(what, all(abs(found - expected) <= 20 * m * epsilon(w) * sum(abs(expected))))
  end subroutine
end subroutine
#undef NAME
#undef PART
