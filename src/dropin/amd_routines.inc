// The routines of hipSOLVER that the drop-in takes, in its own spelling and in the one that imitates cuSOLVER.
// entry.hpp explains the rows.

#define SHOAL_IN_SPELLING(prefix)                                                                                     \
  SIZED(kHipsolver, TYPED(prefix, syevjBatched, heevjBatched), kSyevjBatched,                                         \
        (handle, jobz, uplo, n, a, lda, w, work, lwork, info, settings, batch),                                       \
        (handle, jobz, uplo, n, a, lda, w, lwork_needed, settings, batch))                                            \
  ROUTINE(kHipsolver, TYPED(prefix, syevd, heevd), kSyevd, (handle, jobz, uplo, n, a, lda, w, work, lwork, info))     \
  ROUTINE(kHipsolver, TYPED(prefix, sygvd, hegvd), kSygvd,                                                            \
          (handle, itype, jobz, uplo, n, a, lda, b, ldb, w, work, lwork, info))                                       \
  SETTINGS(kHipsolver, prefix, Syevj, syevj)                                                                          \
  DESTROY(kHipsolver, prefix##Destroy)

SHOAL_IN_SPELLING(hipsolver)
SHOAL_IN_SPELLING(hipsolverDn)
ROUTINE(kHipsolver, TYPED(hipsolver, potrfBatched, potrfBatched), kPotrfBatched,
        (handle, uplo, n, a, lda, work, lwork, info, batch))
ROUTINE(kHipsolver, TYPED(hipsolverDn, potrfBatched, potrfBatched), kPotrfBatched,
        (handle, uplo, n, a, lda, info, batch))
