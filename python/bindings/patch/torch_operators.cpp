// An operator that waits for a GPU to look for failures leaves a batch with one to PyTorch, whose exception it then is.
// The others never wait, and use the entries of shoal/ieee.h.
#include "patch/torch_operators.hpp"

#include <algorithm>
#include <numeric>

#include "shoal/lstsq.h"

namespace shoal::python::patch {
namespace {

using libtorch::OwnedTensor;
using libtorch::Tensor;
using Info = Job::Info;

bool is_complex(shoal_dtype x) { return x == SHOAL_COMPLEX64 || x == SHOAL_COMPLEX128; }
bool is_single(shoal_dtype x) { return x == SHOAL_FLOAT32 || x == SHOAL_COMPLEX64; }
shoal_dtype real_type(shoal_dtype x) { return is_single(x) ? SHOAL_FLOAT32 : SHOAL_FLOAT64; }
shoal_dtype complex_type(shoal_dtype x) { return is_single(x) ? SHOAL_COMPLEX64 : SHOAL_COMPLEX128; }

// ---- The work of a call. It is empty if an argument is no batch of matrices. ----

struct Matrices {
  std::int64_t count = 0, rows = 0, cols = 0;

  explicit Matrices(libtorch::Value& x) {
    const Lengths shape = x.is_tensor() ? x.tensor().shape() : Lengths();
    if (shape.size() < 2) return;
    count = std::accumulate(shape.begin(), shape.end() - 2, std::int64_t{1}, std::multiplies());
    rows = shape[shape.size() - 2], cols = shape.back();
  }
};

Work factoring(Arguments x, bool complete) {
  const Matrices a(x[0]);
  const std::int64_t basis = complete ? std::max(a.rows, a.cols) : 0;
  return Work::of_matrices(a.count, a.rows, a.cols, basis);
}

Work of_first(Arguments x) { return factoring(x, false); }
Work of_svd(Arguments x) { return factoring(x, x[1].flag() && x[2].flag()); }
Work of_qr(Arguments x) { return factoring(x, x[1].text() == "complete"); }

template <std::size_t kMatrix, std::size_t kSides>
Work of_system(Arguments x) {
  const Matrices a(x[kMatrix]), b(x[kSides]);
  if (a.rows == 0 || b.count * b.rows * b.cols == 0) return {};
  return Work::of_matrices(std::max(a.count, b.count), a.rows, a.cols, b.rows * b.cols / a.rows);
}

// lstsq takes a b that has the shape of a's columns for vectors.
bool holds_vectors(Tensor a, Tensor b) {
  return b.shape().size() == 1 || std::ranges::equal(a.shape().first(a.shape().size() - 1), b.shape());
}

Work of_least_squares(Arguments x) {
  const Matrices a(x[0]), b(x[1]);
  if (a.count == 0 || !x[1].is_tensor() || x[1].tensor().size() == 0) return {};
  if (holds_vectors(x[0].tensor(), x[1].tensor())) return Work::of_matrices(a.count, a.rows, a.cols, 1);
  return Work::of_matrices(std::max(a.count, b.count), a.rows, a.cols, b.cols);
}

Work of_products(Arguments x) {
  const Matrices a(x[0]), b(x[1]);
  return Work::of_products(a.count, a.rows, a.cols, b.cols);
}

// matmul folds a batch that shares its second factor into the rows of one product.
Work of_folded_products(Arguments x) {
  const Matrices a(x[0]), b(x[1]);
  const std::int64_t order = std::max(a.cols, b.cols);
  if (a.count * a.rows * a.cols * b.cols == 0) return {};
  const std::int64_t count = x[0].tensor().strides()[1] == 1 ? (a.rows + order - 1) / order : 1;
  return Work::of_products(count, order, order, order);
}

// ---- Factorizations ----

void cholesky(Job& job) {
  job.fill_empty_outs();
  const Array a = job.read(job.tensor(0));
  // cuSOLVER goes on at NaN, except in the lower triangle of a single matrix.
  const bool accept_nan = job.on_gpu() && (job.flag(1) || job.tensor(0).size() > a.rows() * a.cols());
  job.compute("ieee_cholesky", {a, job.write({a.rows(), a.cols()}, a.dtype)}, Info::result,
              {{"upper", double(job.flag(1))}, {"_accept_nan", double(accept_nan)}});
  if (job.flag(2)) job.object_to_failures();
}

void lu_factor(Job& job) {
  expect(job.flag(1));
  job.fill_empty_outs();
  const Array a = job.read(job.tensor(0));
  job.compute("ieee_lu_factor",
              {a, job.write({a.rows(), a.cols()}, a.dtype), job.write({std::min(a.rows(), a.cols())}, SHOAL_INT32)},
              Info::result);
  if (job.flag(2)) job.object_to_failures();
}

void ldl_factor(Job& job) {
  job.fill_empty_outs();
  const Array a = job.read(job.tensor(0));
  expect(!(job.on_gpu() && job.flag(1) && is_complex(a.dtype)));  // PyTorch raises unless it has MAGMA
  job.compute("ldl_factor", {a, job.write({a.rows(), a.cols()}, a.dtype), job.write({a.rows()}, SHOAL_INT32)},
              Info::result, {{"hermitian", double(job.flag(1))}});
  if (job.flag(2) || !job.on_gpu()) return job.object_to_failures();
  job.info().clear_negatives();
}

void qr(Job& job) {
  job.fill_empty_outs();
  const std::string_view mode = job.text(1);
  expect(mode == "reduced" || mode == "complete" || mode == "r");
  const Array a = job.read(job.tensor(0));
  const std::int64_t k = mode == "complete" ? a.rows() : std::min(a.rows(), a.cols());
  job.compute(
      "qr", {a, mode == "r" ? job.skip(a.dtype) : job.write({a.rows(), k}, a.dtype), job.write({k, a.cols()}, a.dtype)},
      Info::own);
  if (!job.on_gpu()) job.object_to_failures();
}

void geqrf(Job& job) {
  const Array a = job.read(job.tensor(0));
  job.compute("geqrf",
              {a, job.write({a.rows(), a.cols()}, a.dtype), job.write({std::min(a.rows(), a.cols())}, a.dtype)},
              Info::own);
  if (!job.on_gpu()) job.object_to_failures();
}

void householder_product(Job& job) {
  const Array a = job.read(job.tensor(0)), tau = job.read(job.tensor(1), 1);
  expect(std::ranges::equal(a.shape.first(a.depth()), tau.shape.first(tau.depth())));
  job.compute("householder_product", {a, tau, job.write({a.rows(), a.cols()}, a.dtype)}, Info::own);
  if (!job.on_gpu()) job.object_to_failures();
}

// ---- Solves and inverses ----

void inverse(Job& job) {
  job.fill_empty_outs();
  const Array a = job.read(job.tensor(0));
  job.compute("ieee_inv", {a, job.write({a.rows(), a.cols()}, a.dtype)}, Info::result);
  if (job.flag(1)) job.object_to_failures();
}

// X A = B is A^T X^T = B^T. PyTorch's complex X is then a conjugated view.
void lu_solve(Job& job) {
  const bool left = job.flag(3), adjoint = job.flag(4);
  const auto turned = [&](Tensor x) { return left ? x : job.keep(OwnedTensor::transpose(x)); };
  const Array lu = job.read(job.tensor(0)), pivots = job.read(job.tensor(1), 1), b = job.read(turned(job.tensor(2)));
  expect(std::ranges::equal(lu.shape.first(lu.depth() + 1), pivots.shape) && job.tensor(1).is_contiguous());
  expect(left || !is_complex(lu.dtype));
  const Tensor x = left ? job.result({b.rows(), b.cols()}, b.dtype) : job.result({b.cols(), b.rows()}, b.dtype);
  job.compute("ieee_lu_solve", {lu, pivots, b, job.write(turned(x), 2)}, Info::own,
              {{"adjoint", double(adjoint == left)}});
}

// The adjoint of a conjugated view is plain memory, and needs no copy.
Array read_or_adjoint(Job& job, Tensor x) {
  return job.read(x.is_conjugated() ? job.keep(OwnedTensor::adjoint(x)) : x);
}

void solve_triangular(Job& job) {
  const bool adjoint = job.tensor(0).is_conjugated();
  const Array a = read_or_adjoint(job, job.tensor(0)), b = job.read(job.tensor(1));
  // PyTorch's X is row-major if A, once it is broadcast, is the adjoint of a contiguous tensor.
  const bool whole = adjoint && job.keep(OwnedTensor::transpose(job.tensor(0))).is_contiguous() && job.spans_batch(a);
  const Array x = job.write({b.rows(), b.cols()}, b.dtype, whole ? Layout::row_major : Layout::column_major);
  job.compute("ieee_solve_triangular", {a, b, x}, Info::own,
              {{"upper", double(job.flag(2) != adjoint)},
               {"right", double(!job.flag(3))},
               {"adjoint", double(adjoint)},
               {"unit_diagonal", double(job.flag(4))}});
}

void triangular_solve(Job& job) {
  const Array b = job.read(job.tensor(0)), a = job.read(job.tensor(1)), x = job.write({b.rows(), b.cols()}, b.dtype);
  const Tensor copy = job.result({a.rows(), a.cols()}, a.dtype);
  job.compute(
      "ieee_solve_triangular", {a, b, x}, Info::own,
      {{"upper", double(job.flag(2))}, {"transpose", double(job.flag(3))}, {"unit_diagonal", double(job.flag(4))}});
  copy.assign(job.tensor(1));
}

void cholesky_solve(Job& job) {
  const Array b = job.read(job.tensor(0)), factor = job.read(job.tensor(1));
  job.compute("ieee_cholesky_solve", {factor, b, job.write({b.rows(), b.cols()}, b.dtype)}, Info::own,
              {{"upper", double(job.flag(2))}});
}

void cholesky_inverse(Job& job) {
  const Array factor = job.read(job.tensor(0));
  job.compute("cholesky_inverse", {factor, job.write({factor.rows(), factor.cols()}, factor.dtype)}, Info::own,
              {{"upper", double(job.flag(1))}});
  job.object_to_failures();
}

// Only on the CPU.
void ldl_solve(Job& job) {
  const Array ld = job.read(job.tensor(0)), pivots = job.read(job.tensor(1), 1), b = job.read(job.tensor(2));
  expect(std::ranges::equal(ld.shape.first(ld.depth() + 1), pivots.shape));
  job.compute("ldl_solve", {ld, pivots, b, job.write({b.rows(), b.cols()}, b.dtype)}, Info::own,
              {{"hermitian", double(job.flag(3))}});
  job.object_to_failures();
}

// gels assumes full rank and gives residuals. gelsy gives the rank, and agrees with an SVD only at the default rcond.
void least_squares(Job& job) {
  const std::string_view driver = !job.is_none(3) ? job.text(3) : (job.on_gpu() ? "gels" : "gelsy");
  const bool by_qr = driver == "gels", vectors = holds_vectors(job.tensor(0), job.tensor(1));
  expect(job.is_none(2) && (by_qr || (driver == "gelsy" && !job.on_gpu())));
  const Array a = job.read(job.tensor(0)), b = job.read(job.tensor(1), vectors ? 1 : 2);
  expect(a.depth() == b.depth());
  const std::int64_t m = a.rows(), n = a.cols(), longer = std::max(m, n);
  const Array x = vectors ? job.write(job.padded_result({n}, a.dtype, longer), 1)
                          : job.write(job.padded_result({n, b.cols()}, a.dtype, longer), 2);
  const Array residuals = by_qr && m > n ? job.write({b.cols()}, real_type(a.dtype)) : job.skip(real_type(a.dtype));
  const Tensor ranks = job.temporary({}, SHOAL_INT32);
  const double eps = is_single(a.dtype) ? 0x1p-23 : 0x1p-52;
  job.compute("lstsq", {a, b, x, residuals, job.write(ranks, 0), {}}, Info::own,
              {{"rcond", double(longer) * eps}, {"driver", double(by_qr ? SHOAL_LSTSQ_QR : SHOAL_LSTSQ_SVD)}});
  job.object_to_failures();
  by_qr ? void(job.skip(libtorch::kInt64)) : job.result({}, libtorch::kInt64).assign(ranks);
  job.skip(real_type(a.dtype));
}

// ---- Spectra ----

void eigh(Job& job) {
  job.fill_empty_outs();
  const std::string_view triangle = job.text(1);
  expect(triangle == "L" || triangle == "l" || triangle == "U" || triangle == "u");
  const Array a = job.read(job.tensor(0)), w = job.write({a.rows()}, real_type(a.dtype));
  job.compute("eigh", {a, w, job.flag(2) ? job.write({a.rows(), a.rows()}, a.dtype) : job.skip(a.dtype)}, Info::own,
              {{"upper", double(triangle == "U" || triangle == "u")}});
  job.object_to_failures();
}

void svd(Job& job) {
  expect(job.is_none(3));
  const Array a = job.read(job.tensor(0));
  const bool full = job.flag(1), vectors = job.flag(2);
  const std::int64_t m = a.rows(), n = a.cols(), k = std::min(m, n);
  job.compute("svd",
              {a, vectors ? job.write({m, full ? m : k}, a.dtype) : job.skip(a.dtype),
               job.write({k}, real_type(a.dtype)), vectors ? job.write({full ? n : k, n}, a.dtype) : job.skip(a.dtype)},
              Info::own);
  job.object_to_failures();
}

template <bool kVectors>
void eig(Job& job) {
  const Array a = job.read(job.tensor(0)), w = job.write({a.rows()}, complex_type(a.dtype));
  const Layout layout = job.on_gpu() ? Layout::row_major : Layout::column_major;
  job.compute("eig", {a, w, kVectors ? job.write({a.rows(), a.rows()}, w.dtype, layout) : Array()}, Info::own);
  job.object_to_failures();
}

void exponential(Job& job) {
  const Array a = job.read(job.tensor(0));
  expect(a.rows() > 1);  // PyTorch takes exp of each number, and does not wait
  job.compute("expm", {a, job.write({a.rows(), a.cols()}, a.dtype, Layout::row_major)}, Info::own);
  job.object_to_failures();
}

// ---- Products ----

template <std::size_t kDepth>
void product(Job& job) {
  const Tensor left = job.tensor(0), right = job.tensor(1);
  const Array a = read_or_adjoint(job, left), b = read_or_adjoint(job, right);
  expect(a.depth() == kDepth && std::ranges::equal(a.shape.first(kDepth), b.shape.first(b.depth())));
  job.compute("matmul", {a, b, job.write({left.shape()[kDepth], right.shape().back()}, a.dtype)}, Info::none,
              {{"adjoint_a", double(left.is_conjugated())}, {"adjoint_b", double(right.is_conjugated())}});
}

using T = const libtorch::Handle&;
using Text = libtorch::Text;

constexpr Operator kOperators[] = {
    Gates<cholesky, 2, T, bool, bool>::of(
        {"linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False) -> (Tensor L, Tensor info)",
         "L", "torch.linalg.cholesky", of_first}),
    Gates<lu_factor, 3, T, bool, bool>::of(
        {"linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) "
         "-> (Tensor LU, Tensor pivots, Tensor info)",
         "out", "torch.linalg.lu_factor", of_first}),
    Gates<qr, 2, T, Text>::of(
        {"linalg_qr(Tensor A, str mode=\"reduced\") -> (Tensor Q, Tensor R)", "out", "torch.linalg.qr", of_qr}),
    Gates<geqrf, 2, T>::of({"geqrf(Tensor self) -> (Tensor a, Tensor tau)", nullptr, "torch.geqrf", of_first}),
    Gates<householder_product, 1, T, T>::of({"linalg_householder_product(Tensor input, Tensor tau) -> Tensor", nullptr,
                                             "torch.linalg.householder_product", of_first}),
    Gates<inverse, 2, T, bool>::of(
        {"linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)", "inverse",
         "torch.linalg.inv", of_first}),
    Gates<lu_solve, 1, T, T, T, bool, bool>::of(
        {"linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> Tensor", "out",
         "torch.linalg.lu_solve", of_system<0, 2>}),
    Gates<solve_triangular, 1, T, T, bool, bool, bool>::of(
        {"linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True, bool unitriangular=False) "
         "-> Tensor",
         nullptr, "torch.linalg.solve_triangular", of_system<0, 1>}),
    Gates<triangular_solve, 2, T, T, bool, bool, bool>::of(
        {"triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False, bool unitriangular=False) "
         "-> (Tensor solution, Tensor cloned_coefficient)",
         "X", "torch.triangular_solve", of_system<1, 0>}),
    Gates<cholesky_solve, 1, T, T, bool>::of({"_cholesky_solve_helper(Tensor self, Tensor A, bool upper) -> Tensor",
                                              nullptr, "torch.cholesky_solve", of_system<1, 0>}),
    Gates<cholesky_inverse, 1, T, bool>::of(
        {"cholesky_inverse(Tensor self, bool upper=False) -> Tensor", nullptr, "torch.cholesky_inverse", of_first}),
    Gates<ldl_factor, 3, T, bool, bool>::of(
        {"linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, bool check_errors=False) "
         "-> (Tensor LD, Tensor pivots, Tensor info)",
         "out", "torch.linalg.ldl_factor", of_first}),
    Gates<ldl_solve, 1, T, T, T, bool>::of(
        {"linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor", "out",
         "torch.linalg.ldl_solve", of_system<0, 2>}),
    Gates<least_squares, 4, T, T, std::optional<double>, libtorch::OptionalText>::of(
        {"linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None) "
         "-> (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)",
         nullptr, "torch.linalg.lstsq", of_least_squares}),
    Gates<eigh, 2, T, Text, bool>::of(
        {"_linalg_eigh(Tensor A, str UPLO=\"L\", bool compute_v=True) -> (Tensor eigenvalues, Tensor eigenvectors)",
         "eigenvalues", "torch.linalg.eigh", of_first, "torch.linalg.eigvalsh", 2}),
    Gates<svd, 3, T, bool, bool, libtorch::OptionalText>::of(
        {"_linalg_svd(Tensor A, bool full_matrices=False, bool compute_uv=True, *, str? driver=None) "
         "-> (Tensor U, Tensor S, Tensor Vh)",
         "U", "torch.linalg.svd", of_svd, "torch.linalg.svdvals", 2}),
    Gates<eig<true>, 2, T>::of({"linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)", nullptr,
                                "torch.linalg.eig", of_first}),
    Gates<eig<false>, 1, T>::of({"_linalg_eigvals(Tensor self) -> Tensor", nullptr, "torch.linalg.eigvals", of_first}),
    Gates<exponential, 1, T>::of(
        {"linalg_matrix_exp(Tensor self) -> Tensor", nullptr, "torch.linalg.matrix_exp", of_first}),
    Gates<product<1>, 1, T, T>::of({"bmm(Tensor self, Tensor mat2) -> Tensor", "out", "torch.bmm", of_products}),
    Gates<product<0>, 1, T, T>::of({"mm(Tensor self, Tensor mat2) -> Tensor", "out", "torch.mm", of_folded_products}),
};

}  // namespace

std::span<const Operator> torch_operators() { return kOperators; }

}  // namespace shoal::python::patch
