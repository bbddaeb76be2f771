#include "routines.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>
#include <stdexcept>

namespace shoal::test {
namespace {

using enum OnNan;

// A query has the first of these, and then where its answer goes.
Routine typed(const std::string& pattern, Setup setup, OnNan on_nan, const std::string& first,
              const std::string& last = "") {
  return {pattern, setup, on_nan, first + " work lwork info " + last, first + " &lwork " + last};
}
Routine wide(const std::string& pattern, Setup setup, OnNan on_nan, const std::string& first,
             const std::string& last = "") {
  return {pattern, setup, on_nan, "params " + first + " computeType work bytes hostWork hostBytes info " + last,
          "params " + first + " computeType &bytes &hostBytes " + last};
}

std::vector<Routine> list() {
  const std::string eigh = "jobz uplo n A lda W", sygvd = "itype jobz uplo n A lda B ldb W",
                    wide_eigh = "jobz uplo n type A lda realType W", svd = "m n A lda W U ldu V ldv",
                    gesvda = "jobz rank m n A lda strideA W strideW U ldu strideU V ldv strideV";
  std::vector<Routine> all = {
      typed("cusolverDn?sy|heevd", eigenproblem, n, eigh),
      wide("cusolverDnXsyevd", eigenproblem, n, wide_eigh),
      typed("cusolverDn?sy|heevj", eigenproblem, n_plus_one, eigh, "Syevj"),
      typed("cusolverDn?sy|heevjBatched", eigenproblem, n_plus_one, eigh, "Syevj batch"),
      wide("cusolverDnXsyevBatched", eigenproblem, n, wide_eigh, "batch"),
      typed("cusolverDn?sy|hegvd", generalized_eigenproblem, n, sygvd),
      wide("cusolverDnXsygvd", generalized_eigenproblem, n, "itype jobz uplo n type A lda type B ldb realType W"),
      {"cusolverDn?gesvd", singular_values, n, "jobu jobvt " + svd + " work lwork null info", "m n &lwork"},
      wide("cusolverDnXgesvd", singular_values, n, "jobu jobvt m n type A lda realType W type U ldu type V ldv"),
      typed("cusolverDn?gesvdj", singular_values, n_plus_one, "jobz econ " + svd, "Gesvdj"),
      typed("cusolverDn?gesvdjBatched", singular_values, n_plus_one, "jobz " + svd, "Gesvdj batch"),
      {"cusolverDn?gesvdaStridedBatched", singular_values, n_plus_one, gesvda + " work lwork info residuals batch",
       gesvda + " &lwork batch"},
      {"cusolverDn?geqrf", qr_factors, zero, "m n A lda tau work lwork info", "m n A lda &lwork"},
      wide("cusolverDnXgeqrf", qr_factors, zero, "m n type A lda type tau"),
      typed("cusolverDn?or|ungqr", q_from_reflectors, zero, "m n k A lda tau"),
      typed("cusolverDn?or|unmqr", product_with_q, zero, "side trans m n k A lda tau B ldb"),
      {"cusolverDn?getrf", lu_factors, zero, "m n A lda work ipiv info", "m n A lda &lwork"},
      {"cusolverDnXgetrf", lu_factors, zero,
       "params m n type A lda ipiv computeType work bytes hostWork hostBytes info",
       "params m n type A lda computeType &bytes &hostBytes"},
      {"cusolverDn?getrs", lu_solution, zero, "trans n nrhs A lda ipiv B ldb info"},
      {"cusolverDnXgetrs", lu_solution, zero, "params trans n nrhs type A lda ipiv type B ldb info"},
      typed("cusolverDn?potrf", cholesky_factor, one, "uplo n A lda"),
      wide("cusolverDnXpotrf", cholesky_factor, one, "uplo n type A lda"),
      {"cusolverDn?potrs", cholesky_solution, zero, "uplo n nrhs A lda B ldb info"},
      {"cusolverDnXpotrs", cholesky_solution, zero, "params uplo n nrhs type A lda type B ldb info"},
      {"cusolverDn?potrfBatched", cholesky_factor, one, "uplo n A[] lda info batch"},
      {"cusolverDn?potrsBatched", cholesky_solution, zero, "uplo n nrhs A[] lda B[] ldb info batch"},
      {"cusolverDn?sytrf", ldl_factors, zero, "uplo n A lda ipiv work lwork info", "n A lda &lwork"},
      {"cublas?getrfBatched", lu_factors, zero, "n A[] lda ipiv info batch"},
      {"cublas?getrsBatched", lu_solution, zero, "trans n nrhs A[] lda ipiv B[] ldb hostInfo batch"},
      {"cublas?getriBatched", lu_inverse, zero, "n A[] lda ipiv B[] ldb info batch"},
      {"cublas?geqrfBatched", qr_factors, zero, "m n A[] lda tau[] hostInfo batch"},
      {"cublas?trsmBatched", triangular_solution, zero, "side uplo trans diag m n alpha A[] lda B[] ldb batch"},
      {"cublas?gelsBatched", least_squares, zero, "trans m n nrhs A[] lda B[] ldb hostInfo info batch"},
      typed("hipsolver?potrfBatched", cholesky_factor, one, "uplo n A[] lda", "batch"),
      {"hipsolverDn?potrfBatched", cholesky_factor, one, "uplo n A[] lda info batch"},
  };
  for (const std::string prefix : {"hipsolver", "hipsolverDn"}) {
    all.push_back(typed(prefix + "?sy|heevjBatched", eigenproblem, one, eigh, "Syevj batch"));
    all.push_back(typed(prefix + "?sy|heevd", eigenproblem, n, eigh));
    all.push_back(typed(prefix + "?sy|hegvd", generalized_eigenproblem, n, sygvd));
  }
  return all;
}

}  // namespace

std::vector<std::string> words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string Routine::name(shoal_dtype dtype) const {
  std::string result = pattern;
  if (const std::size_t bar = result.find('|'); bar != std::string::npos)
    result.erase(is_complex(dtype) ? bar - 2 : bar, 3);
  std::ranges::replace(result, '?', "SDCZ"[dtype - SHOAL_FLOAT32]);
  return result;
}

bool Routine::has(const std::string& parameter) const {
  return (" " + parameters + " ").find(" " + parameter + " ") != std::string::npos;
}

const std::vector<Routine>& routines() {
  static const std::vector<Routine> all = list();
  return all;
}

const Routine& routine(const std::string& pattern) {
  const auto found = std::ranges::find(routines(), pattern, &Routine::pattern);
  if (found == routines().end()) throw std::invalid_argument("there is no routine " + pattern);
  return *found;
}

}  // namespace shoal::test
