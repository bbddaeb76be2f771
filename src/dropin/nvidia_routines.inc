// The routines of cuSOLVER and cuBLAS that the drop-in takes. entry.hpp explains the rows.

ROUTINE(kCusolver, TYPED(cusolverDn, syevd, heevd), kSyevd, (handle, jobz, uplo, n, a, lda, w, work, lwork, info))
ROUTINE(kCusolver, WIDE(cusolverDnXsyevd), kSyevd,
        (handle, params, jobz, uplo, n, a_type, a, lda, w_type, w, compute_type, work, bytes, host_work, host_bytes,
         info))
ROUTINE(kCusolver, TYPED(cusolverDn, syevj, heevj), kSyevj,
        (handle, jobz, uplo, n, a, lda, w, work, lwork, info, settings))
SIZED(kCusolver, TYPED(cusolverDn, syevjBatched, heevjBatched), kSyevjBatched,
      (handle, jobz, uplo, n, a, lda, w, work, lwork, info, settings, batch),
      (handle, jobz, uplo, n, a, lda, w, lwork_needed, settings, batch))
SIZED(kCusolver, WIDE(cusolverDnXsyevBatched), kSyevBatched,
      (handle, params, jobz, uplo, n, a_type, a, lda, w_type, w, compute_type, work, bytes, host_work, host_bytes, info,
       batch),
      (handle, params, jobz, uplo, n, a_type, a, lda, w_type, w, compute_type, bytes_needed, host_bytes_needed, batch))
ROUTINE(kCusolver, TYPED(cusolverDn, sygvd, hegvd), kSygvd,
        (handle, itype, jobz, uplo, n, a, lda, b, ldb, w, work, lwork, info))
#ifdef SHOAL_HAS_XSYGVD
ROUTINE(kCusolver, WIDE(cusolverDnXsygvd), kSygvd,
        (handle, params, itype, jobz, uplo, n, a_type, a, lda, b_type, b, ldb, w_type, w, compute_type, work, bytes,
         host_work, host_bytes, info))
#endif

ROUTINE(kCusolver, TYPED(cusolverDn, gesvd, gesvd), kGesvd,
        (handle, jobu, jobvt, m, n, a, lda, w, u, ldu, v, ldv, work, lwork, rwork, info))
ROUTINE(kCusolver, WIDE(cusolverDnXgesvd), kGesvd,
        (handle, params, jobu, jobvt, m, n, a_type, a, lda, w_type, w, u_type, u, ldu, v_type, v, ldv, compute_type,
         work, bytes, host_work, host_bytes, info))
ROUTINE(kCusolver, TYPED(cusolverDn, gesvdj, gesvdj), kGesvdj,
        (handle, jobz, econ, m, n, a, lda, w, u, ldu, v, ldv, work, lwork, info, settings))
SIZED(kCusolver, TYPED(cusolverDn, gesvdjBatched, gesvdjBatched), kGesvdjBatched,
      (handle, jobz, m, n, a, lda, w, u, ldu, v, ldv, work, lwork, info, settings, batch),
      (handle, jobz, m, n, a, lda, w, u, ldu, v, ldv, lwork_needed, settings, batch))
ROUTINE(kCusolver, TYPED(cusolverDn, gesvdaStridedBatched, gesvdaStridedBatched), kGesvda,
        (handle, jobz, k, m, n, a, lda, stride_a, w, stride_w, u, ldu, stride_u, v, ldv, stride_v, work, lwork, info,
         host_residuals, batch))

ROUTINE(kCusolver, TYPED(cusolverDn, geqrf, geqrf), kGeqrf, (handle, m, n, a, lda, tau, work, lwork, info))
ROUTINE(kCusolver, WIDE(cusolverDnXgeqrf), kGeqrf,
        (handle, params, m, n, a_type, a, lda, b_type, tau, compute_type, work, bytes, host_work, host_bytes, info))
ROUTINE(kCusolver, TYPED(cusolverDn, orgqr, ungqr), kOrgqr, (handle, m, n, k, a, lda, tau, work, lwork, info))
ROUTINE(kCusolver, TYPED(cusolverDn, ormqr, unmqr), kOrmqr,
        (handle, side, trans, m, n, k, a, lda, tau, b, ldb, work, lwork, info))

ROUTINE(kCusolver, TYPED(cusolverDn, getrf, getrf), kGetrf, (handle, m, n, a, lda, work, pivots, info))
ROUTINE(kCusolver, WIDE(cusolverDnXgetrf), kGetrf,
        (handle, params, m, n, a_type, a, lda, wide_pivots, compute_type, work, bytes, host_work, host_bytes, info))
ROUTINE(kCusolver, TYPED(cusolverDn, getrs, getrs), kGetrs, (handle, trans, n, nrhs, a, lda, pivots, b, ldb, info))
ROUTINE(kCusolver, WIDE(cusolverDnXgetrs), kGetrs,
        (handle, params, trans, n, nrhs, a_type, a, lda, wide_pivots, b_type, b, ldb, info))

ROUTINE(kCusolver, TYPED(cusolverDn, potrf, potrf), kPotrf, (handle, uplo, n, a, lda, work, lwork, info))
ROUTINE(kCusolver, WIDE(cusolverDnXpotrf), kPotrf,
        (handle, params, uplo, n, a_type, a, lda, compute_type, work, bytes, host_work, host_bytes, info))
ROUTINE(kCusolver, TYPED(cusolverDn, potrs, potrs), kPotrs, (handle, uplo, n, nrhs, a, lda, b, ldb, info))
ROUTINE(kCusolver, WIDE(cusolverDnXpotrs), kPotrs, (handle, params, uplo, n, nrhs, a_type, a, lda, b_type, b, ldb, info))
ROUTINE(kCusolver, TYPED(cusolverDn, potrfBatched, potrfBatched), kPotrfBatched, (handle, uplo, n, a, lda, info, batch))
ROUTINE(kCusolver, TYPED(cusolverDn, potrsBatched, potrsBatched), kPotrsBatched,
        (handle, uplo, n, nrhs, a, lda, b, ldb, info, batch))
ROUTINE(kCusolver, TYPED(cusolverDn, sytrf, sytrf), kSytrf, (handle, uplo, n, a, lda, pivots, work, lwork, info))

ROUTINE(kCublas, TYPED(cublas, getrfBatched, getrfBatched), kGetrfBatched, (handle, n, a, lda, pivots, info, batch))
ROUTINE(kCublas, TYPED(cublas, getrsBatched, getrsBatched), kGetrsBatched,
        (handle, trans, n, nrhs, a, lda, pivots, b, ldb, host_info, batch))
ROUTINE(kCublas, TYPED(cublas, getriBatched, getriBatched), kGetriBatched,
        (handle, n, a, lda, pivots, b, ldb, info, batch))
ROUTINE(kCublas, TYPED(cublas, geqrfBatched, geqrfBatched), kGeqrfBatched, (handle, m, n, a, lda, tau, host_info, batch))
ROUTINE(kCublas, TYPED(cublas, trsmBatched, trsmBatched), kTrsmBatched,
        (handle, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb, batch))
ROUTINE(kCublas, TYPED(cublas, gelsBatched, gelsBatched), kGelsBatched,
        (handle, trans, m, n, nrhs, a, lda, b, ldb, host_info, info, batch))

SETTINGS(kCusolver, cusolverDn, Syevj, syevj)
SETTINGS(kCusolver, cusolverDn, Gesvdj, gesvdj)
DESTROY(kCusolver, cusolverDnDestroy)
DESTROY(kCublas, cublasDestroy_v2)
