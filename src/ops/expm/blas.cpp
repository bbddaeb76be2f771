// The exponential of one matrix at a time, with BLAS's products.
#include "core/checkpoint.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/expm/in_memory.hpp"
#include "providers/lapack.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kGemm = {"sgemm", "dgemm", "cgemm", "zgemm"};

template <class T>
void exponentiate_each(Context& context, const Exponential& p) {
  const lapack::Function gemm(context, kGemm, kDtype<T>);
  const int n = p.a.rows, stride = round_up(n, 16);
  // BLAS computes the column-major C^T = B^T A^T.
  const auto product = [&](Rows<T> c, Rows<T> a, Rows<T> b, bool add) {
    checkpoint(Index{n} * n);
    gemm('N', 'N', n, n, n, T(Real<T>(1)), b.data, stride, a.data, stride, T(Real<T>(add)), c.data, stride);
  };
  const Index bytes = Index{expm_work_rows(n)} * stride * Index{sizeof(T)};
  lapack::for_each_matrix(context, p.a.count, bytes, 2.0 * n * n * (n + 20), [&](Index m, std::byte* memory) {
    auto work = in_memory<AloneOnRows>(n, Rows<T>{reinterpret_cast<T*>(memory), stride}, product);
    copy_matrix(p.a.matrix<T>(m), Matrix<T>{work.matrix(0).data, stride, 1}, n, n);
    p.info[m] = std::int32_t(exponentiate<T>(work));
    copy_matrix(Matrix<T>{work.matrix(kResult).data, stride, 1}, p.result.matrix<T>(m), n, n);
  });
}

}  // namespace

bool expm_blas_loads(Context& context, const Exponential& /*problem*/) { return lapack::has<kGemm>(context); }

void expm_blas(Context& context, const Exponential& p) {
  with_type(p.a.dtype, [&]<class T>() { exponentiate_each<T>(context, p); });
}

}  // namespace shoal::impl
