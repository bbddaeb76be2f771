// eigh through LAPACK's divide and conquer.
#include "providers/lapack.hpp"

#include "ops/eigh/conventions.hpp"
#include "ops/eigh/ways.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kEvd = {"ssyevd", "dsyevd", "cheevd", "zheevd"};

template <class T>
void solve(Context& context, const Eigenproblem& p) {
  using R = Real<T>;
  const lapack::Function evd(context, kEvd, kDtype<T>);
  const int n = p.a.rows, blocked = 64 * (n + 80);  // what lets the reduction and its transformation run blocked
  const bool vectors = bool(p.v);
  const int squares = vectors ? n * n : 0, integers = 5 * n + 3;
  const int work_length = blocked + 6 * n + 1 + 2 * squares;
  const int real_length = kIsComplex<T> ? 5 * n + 1 + 2 * squares : 0;
  const Index bytes = (Index{n} * n + work_length) * Index{sizeof(T)} + (Index{n} + real_length) * Index{sizeof(R)} +
                      Index{4} * integers;

  lapack::for_each_matrix(context, p.a.count, bytes, double(n) * n * (n + 100), [&](Index m, std::byte* memory) {
    const Rows<T> columns = {reinterpret_cast<T*>(memory), n};
    T* work = columns[n];
    R *d = reinterpret_cast<R*>(work + work_length), *real_work = d + n;
    int* integer_work = reinterpret_cast<int*>(real_work + real_length);

    const Matrix<T> a = p.a.matrix<T>(m);
    Extent<R> extent;
    for (int j = 0; j < n; ++j)
      for (int i = j; i < n; ++i) extent.add(columns[j][i] = i == j ? T(real(a(i, i))) : a.get(i, j));
    const Scaling<R> scaling(extent.value());
    for (int j = 0; j < n; ++j)
      for (int i = j; i < n; ++i) columns[j][i] = scaling.apply(columns[j][i]);

    int status = 0;
    const char job = vectors ? 'V' : 'N';
    if constexpr (kIsComplex<T>) {
      evd(job, 'L', n, columns[0], n, d, work, work_length, real_work, real_length, integer_work, integers, &status);
    } else {
      evd(job, 'L', n, columns[0], n, d, work, work_length, integer_work, integers, &status);
    }

    const bool in_range = is_finite(scaling.undo(d[0])) && is_finite(scaling.undo(d[n - 1]));
    p.info[m] = static_cast<std::int32_t>(eigh_info<R>(scaling.finite(), status == 0, in_range));
    const R poison = p.info[m] == 0 ? 0 : kNaN<R>;
    const Matrix<R> w = p.w.matrix<R>(m);
    for (int k = 0; k < p.w.rows; ++k) w(k, 0) = scaling.undo(d[p.first + k]) + poison;
    if (!vectors) return;
    const Matrix<T> v = p.v.matrix<T>(m);
    for (int k = 0; k < p.w.rows; ++k) {
      finish_vector(n, columns[p.first + k], poison);
      for (int i = 0; i < n; ++i) v.set(i, k, columns[p.first + k][i]);
    }
  });
}

}  // namespace

bool eigh_lapack_available(Context& context) { return lapack::has<kEvd>(context); }

void eigh_lapack(Context& context, const Eigenproblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { solve<T>(context, problem); });
}

}  // namespace shoal::impl
