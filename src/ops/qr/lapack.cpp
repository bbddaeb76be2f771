// QR through LAPACK, on scaled column-major copies.
#include "providers/lapack.hpp"

#include <algorithm>

#include "math/householder.hpp"
#include "ops/common/turning_copy.hpp"
#include "ops/qr/methods.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kGeqrf = {"sgeqrf", "dgeqrf", "cgeqrf", "zgeqrf"},
                          kOrgqr = {"sorgqr", "dorgqr", "cungqr", "zungqr"},
                          kOrmqr = {"sormqr", "dormqr", "cunmqr", "zunmqr"};

// What lets the three routines run blocked on n columns.
constexpr int work_length(int n) { return 64 * (n + 65); }

template <class T>
void read(Rows<T> columns, const Batch& batch, Index matrix) {
  turning_copy(batch.matrix<T>(matrix), Matrix<T>{columns.data, 1, columns.stride}, batch.rows, batch.cols);
}

template <class T>
void write(const Batch& batch, Index matrix, Rows<T> columns, std::int32_t info) {
  for (int j = 0; j < batch.cols; ++j) spoil(batch.rows, columns[j], Real<T>(info));
  turning_copy(Matrix<T>{columns.data, 1, columns.stride}, batch.matrix<T>(matrix), batch.rows, batch.cols);
}

// LAPACK scales for itself where it must, so only a matrix near an end of the range pays for scale_columns. This pass
// finds those, in a form that compilers vectorize.
template <class T, class R = Real<T>>
bool is_moderate(const T* x, Index count) {
  constexpr R kLimit = sizeof(R) == 4 ? 0x1p40 : 0x1p400;
  const R* numbers = reinterpret_cast<const R*>(x);
  int extreme = 0;
  for (Index k = 0; k < count * (kIsComplex<T> ? 2 : 1); ++k) {
    const R size = abs(numbers[k]);
    extreme |= int(!(size < kLimit)) | (int(size < 1 / kLimit) & int(size > 0));
  }
  return extreme == 0;
}

template <class T>
void factor(Context& context, const QrProblem& p) {
  using R = Real<T>;
  const lapack::Function geqrf(context, kGeqrf, kDtype<T>), orgqr(context, kOrgqr, kDtype<T>);
  const int m = p.a.rows, n = p.a.cols, steps = p.steps(), length = work_length(larger(n, p.q_cols()));
  const Index elements = Index{m} * (Index{n} + p.q_cols()) + Index{2} * n + length;
  const auto body = [&](Index matrix, std::byte* memory) {
    const Rows<T> a = {reinterpret_cast<T*>(memory), m}, q = {a[n], m};
    T *tau = q[p.q_cols()], *work = tau + n;
    R* powers = reinterpret_cast<R*>(work + length);
    int status = 0;
    read(a, p.a, matrix);
    const bool moderate = is_moderate(a[0], Index{m} * n), finite = moderate || scale_columns(m, n, a, powers);
    if (finite) geqrf(m, n, a[0], m, tau, work, length, &status);
    const auto info = p.info[matrix] =
        std::int32_t(qr_info<R>(finite, moderate || unscale_columns(m, n, a, powers, true)));
    if (p.factors) return write(p.factors, matrix, a, info), write(p.tau, matrix, Rows<T>{tau, 0}, info);
    if (p.q) {
      std::copy(a[0], a[steps], q[0]);
      if (info == 0) orgqr(m, p.q.cols, steps, q[0], m, tau, work, length, &status);
      write(p.q, matrix, q, info);
    }
    for (int j = 0; j < steps; ++j) clear_below_diagonal(p.r.rows, j, a[j], R(0));
    write(p.r, matrix, a, info);
  };
  lapack::for_each_matrix(context, p.a.count, elements * Index{sizeof(T)}, double(m) * n * (steps + 50), body);
}

template <class T>
void multiply(Context& context, const Reflection& p) {
  using R = Real<T>;
  const lapack::Function routine(context, p.c ? kOrmqr : kOrgqr, kDtype<T>);
  const int m = p.result.rows, n = p.result.cols, steps = p.steps(), length = work_length(n);
  const Index elements = Index{m} * (Index{n} + (p.c ? steps : 0)) + steps + n + length;
  const char operation = !p.adjoint ? 'N' : (kIsComplex<T> ? 'C' : 'T');
  const auto body = [&](Index matrix, std::byte* memory) {
    const Rows<T> v = {reinterpret_cast<T*>(memory), m}, c = {v[p.c ? steps : 0], m};
    T *tau = c[n], *work = tau + steps;
    R* powers = reinterpret_cast<R*>(work + length);
    int status = 0;
    read(v, p.factors, matrix), read(Rows<T>{tau, 0}, p.tau, matrix);
    bool finite = reflectors_are_finite(m, steps, v, tau), in_range = true;
    if (p.c) {
      read(c, p.c, matrix);
      finite &= scale_columns(m, n, c, powers);
      if (finite || !p.checked) routine('L', operation, m, n, steps, v[0], m, tau, c[0], m, work, length, &status);
      in_range = unscale_columns(m, n, c, powers, false);
    } else if (finite) {
      routine(m, n, steps, c[0], m, tau, work, length, &status);
    }
    if (!p.checked) return write(p.result, matrix, c, 0);
    write(p.result, matrix, c, p.info[matrix] = std::int32_t(qr_info<R>(finite, in_range)));
  };
  lapack::for_each_matrix(context, p.result.count, elements * Index{sizeof(T)}, double(m) * n * (steps + 50), body);
}

}  // namespace

bool qr_lapack_loads(Context& context) { return lapack::has<kGeqrf, kOrgqr, kOrmqr>(context); }

void qr_lapack(Context& context, const QrProblem& problem) {
  with_type(problem.a.dtype, [&]<class T>() { factor<T>(context, problem); });
}

void reflect_lapack(Context& context, const Reflection& problem) {
  with_type(problem.result.dtype, [&]<class T>() { multiply<T>(context, problem); });
}

}  // namespace shoal::impl
