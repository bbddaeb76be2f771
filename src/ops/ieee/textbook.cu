#include "cpu/threads.hpp"
#include "ops/common/crew.hpp"
#include "ops/ieee/textbook.hpp"

#if SHOAL_HAS_GPU
#include "gpu/launch.hpp"
#endif

namespace shoal::impl {
namespace {

// The matrices whose info is due get another.
struct Codes {
  std::int32_t* info;
  bool keep_positive = false;

  SHOAL_INLINE bool is_due(Index m) const {
    const std::int32_t code = info[m];
    return code > 0 ? !keep_positive : code != 0 && code != SHOAL_INFO_BAD_INDEX;
  }
};

#if SHOAL_HAS_GPU
constexpr int kMostThreads = 256, kLargestForAThread = 16;

struct BlockCrew {
  SHOAL_DEVICE static void for_each(int first, int last, auto f) {
    SHOAL_UNROLL_BY(1)
    for (int i = first + gpu::thread_index(); i < last; i += gpu::block_size()) f(i);
    sync();
  }
  SHOAL_DEVICE static void sync() { gpu::sync_block(); }
};

template <class Step>
__global__ void __launch_bounds__(kMostThreads)
    thread_kernel(const SHOAL_GRID_CONSTANT Step step, Codes codes, Index count) {
  const Index m = gpu::block_index() * kMostThreads + gpu::thread_index();
  if (m < count && codes.is_due(m)) codes.info[m] = step(Alone{}, m);
}

// A block takes `share` matrices. Usually none is due, and it only reads their codes.
template <class Step>
__global__ void __launch_bounds__(kMostThreads)
    block_kernel(const SHOAL_GRID_CONSTANT Step step, Codes codes, Index count, Index share) {
  const Index begin = gpu::block_index() * share, end = smaller(begin + share, count);
  bool any_due = false;
  for (Index m = begin + gpu::thread_index(); m < end; m += gpu::block_size()) any_due |= codes.is_due(m);
  if (!gpu::block_any(any_due)) return;
  SHOAL_UNROLL_BY(1)
  for (Index m = begin; m < end; ++m) {
    if (!gpu::block_any(codes.is_due(m))) continue;
    const std::int32_t code = step(BlockCrew{}, m);
    if (gpu::thread_index() == 0) codes.info[m] = code;
  }
}
#endif

// info[m] = step(crew, m) for the matrices that are due. They are shaped like those of `like`.
template <class Step>
void redo(Context& context, const Batch& like, Codes codes, const Step& step) {
  const Index count = like.count;
  if (count == 0) return;
#if SHOAL_HAS_GPU
  if (context.on_gpu()) {
    // Programs test millions of small matrices for definiteness by their failure.
    if (like.rows <= kLargestForAThread && like.cols <= kLargestForAThread)
      return gpu::launch(context, thread_kernel<Step>, {ceil_div(count, kMostThreads), kMostThreads}, step, codes,
                         count);
    constexpr Index kResidentBlocks = 16, kLargestShare = 256;
    const Index share = smaller(ceil_div(count, kResidentBlocks * context.device->multiprocessors), kLargestShare);
    const int threads = round_up(larger(smaller(larger(like.rows, like.cols), kMostThreads), 1), gpu::kWarp);
    return gpu::launch(context, block_kernel<Step>, {ceil_div(count, share), threads}, step, codes, count, share);
  }
#endif
  constexpr Index kRun = 1024;
  cpu::parallel_for(context, ceil_div(count, kRun), 0, kRun, [&](Index item, std::byte*) {
    for (Index m = item * kRun; m < smaller((item + 1) * kRun, count); ++m)
      if (codes.is_due(m)) codes.info[m] = step(Alone{}, m);
  });
}

// Smith's division (CACM 5, 1962), which squares nothing.
template <class T>
SHOAL_INLINE T quotient(T x, T y) {
  if constexpr (kIsComplex<T>) {
    if (abs(y.re) < abs(y.im)) x = {x.im, -x.re}, y = {y.im, -y.re};
    const Real<T> slope = y.im / y.re;
    return T(x.re + x.im * slope, x.im - x.re * slope) / (y.re + y.im * slope);
  } else {
    return x / y;
  }
}

template <class T>
SHOAL_INLINE void copy_matrix(const auto& crew, const Matrix<T>& from, const Matrix<T>& to, int rows, int cols) {
  for_entries(crew, rows, cols, [&](int i, int j) { to.set(i, j, from.get(i, j)); });
}

template <class T>
SHOAL_INLINE void exchange(T& x, T& y) {
  const T kept = x;
  x = y, y = kept;
}

// Exchanges row j with the first from it on whose |re| + |im| in column j is largest, and returns that one's index.
template <class T>
SHOAL_INLINE int raise_pivot(const auto& crew, const Matrix<T>& a, int j, int rows, int cols) {
  const auto size = [&](int i) { return abs(real(a(i, j))) + abs(imag(a(i, j))); };
  int best = j;
  for (int i = j + 1; i < rows; ++i) best = size(i) > size(best) ? i : best;
  crew.sync();
  crew.for_each(0, cols, [&](int k) { exchange(a(j, k), a(best, k)); });
  return best;
}

template <class T>
struct Cholesky {
  Batch a, factor;
  bool accept_nan;

  SHOAL_INLINE std::int32_t operator()(const auto& crew, Index m) const {
    const Matrix<T> given = a.matrix<T>(m), l = factor.matrix<T>(m);
    const int n = a.rows;
    for_entries(crew, n, n, [&](int i, int j) { l.set(i, j, i >= j ? given.hermitian(i, j) : T(0)); });
    const auto reduced = [&](int i, int j) {
      T sum = l.get(i, j);
      for (int k = 0; k < j; ++k) sum -= l.get(i, k) * conj(l.get(j, k));
      return sum;
    };
    for (int j = 0; j < n; ++j) {
      const Real<T> pivot = real(reduced(j, j));
      const bool positive = accept_nan ? !(pivot <= 0) : pivot > 0;
      const Real<T> diagonal = positive ? sqrt(pivot) : pivot;
      crew.sync();
      crew.for_each(j, positive ? n : j + 1,
                    [&](int i) { l.set(i, j, i == j ? T(diagonal) : reduced(i, j) / diagonal); });
      if (!positive) return j + 1;
    }
    return 0;
  }
};

template <class T>
struct Elimination {
  Batch a, lu, pivots;
  bool pivoting;

  SHOAL_INLINE std::int32_t operator()(const auto& crew, Index m) const {
    const Matrix<T> w = lu.matrix<T>(m);
    const int rows = a.rows, cols = a.cols;
    copy_matrix(crew, a.matrix<T>(m), w, rows, cols);
    std::int32_t code = 0;
    for (int j = 0; j < smaller(rows, cols); ++j) {
      const int best = pivoting ? raise_pivot(crew, w, j, rows, cols) : j;
      const T pivot = w(j, j);
      const bool zero = real(pivot) == 0 && imag(pivot) == 0;
      if (zero && code == 0) code = j + 1;
      crew.for_each(j, rows, [&](int i) {
        if (i == j) return pivots.matrix<std::int32_t>(m).set(j, 0, best + 1);
        if (!zero) w(i, j) = quotient(w(i, j), pivot);
        for (int k = j + 1; k < cols; ++k) w(i, k) -= w(i, j) * w(j, k);
      });
    }
    return code;
  }
};

// Gauss-Jordan elimination in place: column j of the inverse takes the room that step j clears.
template <class T>
struct Inversion {
  Batch a, inverse, pivots;

  SHOAL_INLINE std::int32_t operator()(const auto& crew, Index m) const {
    const Matrix<T> w = inverse.matrix<T>(m);
    const Matrix<std::int32_t> exchanges = pivots.matrix<std::int32_t>(m);
    const int n = a.rows;
    copy_matrix(crew, a.matrix<T>(m), w, n, n);
    std::int32_t code = 0;
    for (int j = 0; j < n; ++j) {
      const int best = raise_pivot(crew, w, j, n, n);
      const T pivot = w(j, j);
      if (real(pivot) == 0 && imag(pivot) == 0 && code == 0) code = j + 1;
      crew.sync();
      crew.for_each(0, n, [&](int k) {
        if (k == j) exchanges(j, 0) = best;
        w(j, k) = quotient(k == j ? T(1) : w(j, k), pivot);
      });
      crew.for_each(0, n, [&](int i) {
        const T multiple = w(i, j);
        for (int k = 0; k < n && i != j; ++k) w(i, k) = (k == j ? T(0) : w(i, k)) - multiple * w(j, k);
      });
    }
    crew.for_each(0, n, [&](int i) {
      for (int j = n - 1; j >= 0; --j) exchange(w(i, j), w(i, exchanges(j, 0)));
    });
    return code;
  }
};

template <class T>
struct Solution {
  Substitution s;

  SHOAL_INLINE std::int32_t operator()(const auto& crew, Index m) const {
    const Matrix<T> x = s.x.matrix<T>(m);
    const int n = s.x.rows, cols = s.x.cols;
    const auto permute = [&](bool backward) {
      const Matrix<std::int32_t> exchanges = s.pivots.matrix<std::int32_t>(m);
      crew.for_each(0, cols, [&](int k) {
        for (int step = 0; step < n; ++step) {
          const int i = backward ? n - 1 - step : step, other = exchanges(i, 0) - 1;
          if (other >= 0 && other < n) exchange(x(i, k), x(other, k));
        }
      });
    };
    const auto substitute = [&](const Batch& triangle, bool unit, bool backward) {
      const Matrix<T> t = triangle.matrix<T>(m);
      for (int step = 0; step < n; ++step) {
        const int j = backward ? n - 1 - step : step, next = backward ? 0 : j + 1;
        if (!unit) crew.for_each(0, cols, [&](int k) { x(j, k) = quotient(x(j, k), t.get(j, j)); });
        for_entries(crew, n - 1 - step, cols, [&](int i, int k) { x(next + i, k) -= t.get(next + i, j) * x(j, k); });
      }
    };
    copy_matrix(crew, s.b.matrix<T>(m), x, n, cols);
    if (s.pivots && !s.pivots_last) permute(false);
    if (s.lower) substitute(s.lower, s.unit_lower, false);
    if (s.upper) substitute(s.upper, s.unit_upper, true);
    if (s.pivots && s.pivots_last) permute(true);
    return 0;
  }
};

}  // namespace

void redo_cholesky(Context& context, const Batch& a, const Batch& factor, bool accept_nan, std::int32_t* info) {
  with_type(a.dtype, [&]<class T>() { redo(context, a, {info}, Cholesky<T>{a, factor, accept_nan}); });
}

void redo_lu_factor(Context& context, const Batch& a, const Batch& lu, const Batch& pivots, bool pivoting,
                    std::int32_t* info) {
  // With pivoting, the factors of a singular matrix are valid already.
  with_type(a.dtype, [&]<class T>() { redo(context, a, {info, pivoting}, Elimination<T>{a, lu, pivots, pivoting}); });
}

void redo_inverse(Context& context, const Batch& a, const Batch& inverse, const Batch& pivots, std::int32_t* info) {
  with_type(a.dtype, [&]<class T>() { redo(context, a, {info}, Inversion<T>{a, inverse, pivots}); });
}

void redo_solve(Context& context, const Substitution& system, std::int32_t* info) {
  with_type(system.x.dtype, [&]<class T>() { redo(context, system.x, {info}, Solution<T>{system}); });
}

}  // namespace shoal::impl
