// The matrix product through BLAS, which computes the column-major C^T = B^T A^T.
#include "ops/multiply/methods.hpp"
#include "providers/lapack.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kGemm = {"sgemm", "dgemm", "cgemm", "zgemm"};

// How BLAS reaches the transpose of a batch's matrices: where they are, or through a row-major copy.
struct Access {
  char operation = 'N';
  int leading;
  Index copied = 0;  // elements

  Access(const Batch& x, bool written) : leading(x.cols) {
    const bool conjugated = x.conjugated && is_complex(x.dtype);
    const auto fits = [](Index stride, int length) { return stride >= length && stride <= INT32_MAX; };
    if (x.col_stride == 1 && fits(x.row_stride, x.cols) && !conjugated) {
      leading = static_cast<int>(x.row_stride);
    } else if (x.row_stride == 1 && fits(x.col_stride, x.rows) && !written) {
      operation = conjugated ? 'C' : 'T', leading = static_cast<int>(x.col_stride);
    } else {
      copied = Index{x.rows} * x.cols;
    }
  }

  template <class T>
  T* prepare(const Batch& x, Index m, T* buffer) const {
    const Matrix<T> matrix = x.matrix<T>(m);
    if (copied == 0) return matrix.data;
    for (int i = 0; i < x.rows; ++i)
      for (int j = 0; j < x.cols; ++j) buffer[Index{i} * x.cols + j] = matrix.get(i, j);
    return buffer;
  }
};

}  // namespace

// BLAS refuses the leading dimension of an empty operand.
bool blas_fits(Context& context, const Product& p) { return p.a.cols > 0 && lapack::has<kGemm>(context); }

void multiply_blas(Context& context, const Product& p) {
  const lapack::Function gemm(context, kGemm, p.c.dtype);
  const Access a(p.a, false), b(p.b, false), c(p.c, true);
  const int m = p.c.rows, n = p.c.cols, k = p.a.cols;
  with_type(p.c.dtype, [&]<class T>() {
    const Index bytes = (a.copied + b.copied + c.copied) * Index{sizeof(T)};
    lapack::for_each_matrix(context, p.c.count, bytes, double(m) * n * k / 8, [&](Index i, std::byte* memory) {
      T* buffer = reinterpret_cast<T*>(memory);
      T* result = c.prepare(p.c, i, buffer);
      gemm(b.operation, a.operation, n, m, k, T(Real<T>(p.alpha)), b.prepare(p.b, i, buffer + c.copied), b.leading,
           a.prepare(p.a, i, buffer + c.copied + b.copied), a.leading, T(Real<T>(p.beta)), result, c.leading);
      const Matrix<T> to = p.c.matrix<T>(i);
      for (int row = 0; row < m && c.copied != 0; ++row)
        for (int col = 0; col < n; ++col) to.set(row, col, result[Index{row} * n + col]);
    });
  });
}

}  // namespace shoal::impl
