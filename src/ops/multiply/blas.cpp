// The matrix product through BLAS, which computes the column-major C^T = B^T A^T.
#include "ops/common/one_matrix.hpp"
#include "ops/multiply/methods.hpp"
#include "providers/lapack.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kGemm = {"sgemm", "dgemm", "cgemm", "zgemm"}, kGemv = {"sgemv", "dgemv", "cgemv", "zgemv"},
                          kHerk = {"ssyrk", "dsyrk", "cherk", "zherk"};

// An operand where it is, or else through a row-major copy.
struct Access : BlasAccess {
  Index copied = 0;  // elements

  Access(const Batch& x, bool must_be_plain) : BlasAccess(x) {
    if (operation == 0 || (must_be_plain && operation != 'N'))
      operation = 'N', leading = x.cols, copied = Index{x.rows} * x.cols;
  }

  template <class T>
  T* prepare(const Batch& x, Index m, T* buffer) const {
    if (copied == 0) return x.pointer<T>(m);
    copy_matrix(x.matrix<T>(m), Matrix<T>{buffer, x.cols, 1}, x.rows, x.cols);
    return buffer;
  }
};

template <class T>
void multiply_each(Context& context, const Product& p) {
  using R = Real<T>;
  const lapack::Function gemm(context, kGemm, kDtype<T>), gemv(context, kGemv, kDtype<T>),
      herk(context, kHerk, kDtype<T>);
  const int m = p.c.rows, n = p.c.cols, k = p.depth();
  Access a(p.a, m == 1), b(p.b, false);
  const Access c(p.c, true);
  // herk takes X X^H or X^H X, and so needs only the operand that lies by rows.
  const bool from_a = p.hermitian && a.copied == 0 && a.operation == 'N';
  if (p.hermitian) b = Access(p.b, true), (from_a ? b : a).copied = 0;
  const Index bytes = (a.copied + b.copied + c.copied) * Index{sizeof(T)};
  lapack::for_each_matrix(context, p.c.count, bytes, double(m) * n * k / 8, [&](Index i, std::byte* memory) {
    T* buffer = reinterpret_cast<T*>(memory);
    T *result = c.prepare(p.c, i, buffer), *right = b.prepare(p.b, i, buffer + c.copied),
      *left = a.prepare(p.a, i, buffer + c.copied + b.copied);
    const T alpha = R(p.alpha), beta = R(p.beta);
    const Matrix<T> found = {result, c.leading, 1};
    if (p.hermitian) {
      herk('U', from_a ? 'C' : 'N', n, k, R(1), from_a ? left : right, from_a ? a.leading : b.leading, R(0), result,
           c.leading);
      copy_matrix(conjugate(transposed(starting_at(found, 1, 0))), starting_at(found, 0, 1), n - 1, n - 1, Part::upper);
    } else if (m == 1) {
      const bool plain = b.operation == 'N';
      gemv(b.operation, plain ? n : k, plain ? k : n, alpha, right, b.leading, left, 1, beta, result, 1);
    } else {
      gemm(b.operation, a.operation, n, m, k, alpha, right, b.leading, left, a.leading, beta, result, c.leading);
    }
    if (c.copied != 0) copy_matrix(found, p.c.matrix<T>(i), m, n);
  });
}

}  // namespace

BlasAccess::BlasAccess(const Batch& x) {
  const bool conjugated = x.conjugated && is_complex(x.dtype);
  const auto lies = [&](Index along, int length, Index across, int lines) {
    leading = lines == 1 ? length : static_cast<int>(across);
    return (along == 1 || length == 1) && (lines == 1 || (across >= length && across <= INT32_MAX));
  };
  if (!conjugated && lies(x.col_stride, x.cols, x.row_stride, x.rows)) {
    operation = 'N';
  } else if (lies(x.row_stride, x.rows, x.col_stride, x.cols)) {
    operation = conjugated ? 'C' : 'T';
  }
}

// BLAS refuses the leading dimension of an empty operand.
bool blas_fits(Context& context, const Product& p) {
  return p.depth() > 0 && !p.weights && !p.middle && lapack::has<kGemm, kGemv, kHerk>(context);
}

void multiply_blas(Context& context, const Product& p) {
  with_type(p.c.dtype, [&]<class T>() { multiply_each<T>(context, folded(p)); });
}

}  // namespace shoal::impl
