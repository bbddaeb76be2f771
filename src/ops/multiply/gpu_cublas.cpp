// The matrix product through cuBLAS, which computes the column-major C^T = B^T A^T.
#include "ops/multiply/methods.hpp"
#include "providers/cublas.hpp"

namespace shoal::impl {
namespace {

// It has no conjugate without a transpose, and takes complex numbers only where they are aligned as a whole.
bool reaches(const Batch& x) {
  return BlasAccess(x).operation != 0 && x.rank == 1 && !x.indirect && x.strides[0] >= 0 &&
         reinterpret_cast<std::uintptr_t>(x.data) % size_of(x.dtype) == 0;
}

cublas::Operand operand(const Batch& x) {
  const BlasAccess access(x);
  return {static_cast<std::byte*>(x.data) + (x.offset(0) + x.corner) * size_of(x.dtype), access.operation,
          access.leading, x.strides[0]};
}

}  // namespace

bool cublas_fits(Context& context, const Product& p) {
  return p.depth() > 0 && p.c.count <= INT32_MAX && reaches(p.a) && reaches(p.b) && reaches(p.c) &&
         BlasAccess(p.c).operation == 'N' && cublas::is_there(context);
}

void multiply_cublas(Context& context, const Product& product) {
  const Product one = folded(product), &p = reaches(one.a) && BlasAccess(one.c).operation == 'N' ? one : product;
  cublas::gemm(context, p.c.dtype, static_cast<int>(p.c.count), p.c.cols, p.c.rows, p.depth(), p.alpha, operand(p.b),
               operand(p.a), p.beta, operand(p.c));
}

}  // namespace shoal::impl
