// Small products one matrix at a time, with SIMD registers along the rows of the result. Nothing is transposed or
// packed while B lies by rows (Heinecke et al., "LIBXSMM: accelerating small matrix multiplications", SC 2016).
#include <utility>

#include "cpu/register.hpp"
#include "cpu/threads.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/multiply/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T>
class RowProduct {
  using R = Real<T>;
  using Reg = cpu::Register<R>;
  using Vec = typename Reg::Vec;
  static constexpr int kParts = kIsComplex<T> ? 2 : 1, kWidth = Reg::kWidth, kHeight = 4;

 public:
  // C = A B, or C += A B if `add`. The rows of b and c are contiguous. With `lower`, tiles above the diagonal are left
  // out.
  Matrix<T> a, b, c;
  int rows, cols, depth;
  bool add = false, lower = false;

  SHOAL_INLINE void run() const {
    int i = 0;
    for (; i + kHeight <= rows; i += kHeight) strip<kHeight>(i);
    if (rows - i == 3) strip<3>(i);
    if (rows - i == 2) strip<2>(i);
    if (rows - i == 1) strip<1>(i);
  }

 private:
  // Eight registers hold sums.
  template <int kRows>
  SHOAL_INLINE void strip(int i) const {
    constexpr int kMost = kRows * kParts <= 4 ? 2 : 1;
    const int end = (lower ? i + kRows : cols) * kParts;
    int j = 0;
    if constexpr (kMost == 2) {
      for (; end - j > kWidth; j += 2 * kWidth) tile<kRows, 2>(i, j, smaller(end - j - kWidth, kWidth));
    }
    for (; j < end; j += kWidth) tile<kRows, 1>(i, j, smaller(end - j, kWidth));
  }

  // kRows rows from i, and kCount registers from number j of each, the last of which has `tail` numbers.
  template <int kRows, int kCount>
  SHOAL_INLINE void tile(int i, int j, int tail) const {
    Vec sums[kRows][kCount][kParts] = {};
    const T* left = &a(i, 0);
    const R* right = reinterpret_cast<const R*>(b.data) + j;
    for (int k = 0; k < depth; ++k, left += a.col_stride, right += b.row_stride * kParts) {
      Vec across[kCount];
#pragma GCC unroll 2
      for (int v = 0; v < kCount; ++v) across[v] = load(right + v * kWidth, v + 1 < kCount ? kWidth : tail);
#pragma GCC unroll 8
      for (int at = 0; at < kRows * kParts; ++at) {
        const R x = reinterpret_cast<const R*>(left + at / kParts * a.row_stride)[at % kParts];
#pragma GCC unroll 2
        for (int v = 0; v < kCount; ++v) sums[at / kParts][v][at % kParts] += x * across[v];
      }
    }
#pragma GCC unroll 8
    for (int at = 0; at < kRows * kCount; ++at) {
      const int v = at % kCount, count = v + 1 < kCount ? kWidth : tail;
      R* to = reinterpret_cast<R*>(c.data + (i + at / kCount) * c.row_stride) + j + v * kWidth;
      const Vec x = combined(sums[at / kCount][v], std::make_integer_sequence<int, kWidth>{});
      store(to, add ? x + load(to, count) : x, count);
    }
  }

  // The sums of re(a) b and of im(a) b make that of a b, or of conj(a) b; the other two are their conjugates.
  template <int... I>
  SHOAL_INLINE Vec combined(const Vec* sums, std::integer_sequence<int, I...> /*numbers*/) const {
    if constexpr (kIsComplex<T>) {
      constexpr Vec kTimesI = {R(I % 2 == 0 ? -1 : 1)...};
      const Vec turned = __builtin_shufflevector(sums[1], sums[1], (I ^ 1)...) * kTimesI;
      const Vec x = a.conjugated == b.conjugated ? sums[0] + turned : sums[0] - turned;
      return b.conjugated == c.conjugated ? x : x * -kTimesI;
    } else {
      return sums[0];
    }
  }

  SHOAL_INLINE static Vec load(const R* from, int count) {
    if ((cpu::kRegisterBytes > 16 && !__builtin_constant_p(count)) || count != kWidth)
      return Reg::load_part(from, count);
    Vec x;
    __builtin_memcpy(&x, from, sizeof x);
    return x;
  }

  // In halves, quarters and so on: AVX2's masked store takes dozens of cycles on AMD's processors.
  SHOAL_INLINE static void store(R* to, const Vec& x, int count) {
    if (cpu::kIsa == Isa::avx512) return Reg::store_part(to, x, count);
    if (count == kWidth) return static_cast<void>(__builtin_memcpy(to, &x, sizeof x));
    const R* from = reinterpret_cast<const R*>(&x);
#pragma GCC unroll 4
    for (int piece = kWidth / 2; piece >= kParts; piece /= 2)
      if ((count & piece) != 0) __builtin_memcpy(to, from, piece * sizeof(R)), to += piece, from += piece;
  }
};

// Rows first ... first + count - 1 of diag(weights) B, in `buffer` unless they are contiguous where they are.
template <class T>
SHOAL_INLINE Matrix<T> rows_of(const Product& p, Index m, int first, int count, T* buffer) {
  const Matrix<T> b = starting_at(p.b.matrix<T>(m), first, 0);
  const int cols = p.b.cols;
  if (!p.weights && (b.col_stride == 1 || cols == 1)) return b;
  for (int k = 0; k < count; ++k) {
    const Real<T> weight = p.weights ? p.weights.matrix<Real<T>>(m)(first + k, 0) : 1;
    for (int j = 0; j < cols; ++j) buffer[k * cols + j] = b(k, j) * weight;
  }
  return {buffer, cols, 1, b.conjugated};
}

template <class T>
void multiply_by_rows(Context& context, const Product& p) {
  const int rows = p.c.rows, cols = p.c.cols, depth = p.depth();
  const int height = p.hermitian ? rows : smaller(rows, kRowsHeight), strips = ceil_div(rows, height);
  const int steps = p.middle ? depth : smaller(depth, kRowsDepth);
  const bool direct = p.plain() && (p.c.col_stride == 1 || cols == 1);
  const bool same_b = is_shared(p.b) && (!p.weights || is_shared(p.weights)) && steps == depth;
  const Index turned = p.weights || p.b.col_stride != 1 ? Index{steps} * cols : 0,
              results = direct ? 0 : Index{height} * cols;
  const Index completed = p.middle ? Index{depth} * depth : 0, between = p.middle ? Index{depth} * cols : 0;
  const double cost = double(height) * cols * (depth + 4) / 4 + 30;
  const Index items = p.c.count * strips, run = Index(20'000 / cost) + 1;

  const auto work = [&](Index item, std::byte* memory) {
    T *const for_b = reinterpret_cast<T*>(memory), *const for_c = for_b + turned, *const for_m = for_c + results;
    Matrix<T> b = {};
    for (Index at = item * run, end = smaller(at + run, items); at < end; ++at) {
      const Index m = strips == 1 ? at : at / strips;
      const int top = int(at - m * strips) * height, count = smaller(rows - top, height);
      const Matrix<T> a = starting_at(p.a.matrix<T>(m), top, 0), to = starting_at(p.c.matrix<T>(m), top, 0);
      const Matrix<T> c = direct ? to : Matrix<T>{for_c, cols, 1};
      for (int first = 0; first == 0 || first < depth; first += larger(steps, 1)) {
        const int terms = smaller(depth - first, steps);
        if (!same_b || at == item * run) b = rows_of(p, m, first, terms, for_b);
        RowProduct<T> product = {starting_at(a, 0, first), b, c, count, cols, terms, first != 0, p.hermitian};
        if (p.middle) {
          const Matrix<T> lower = p.middle.matrix<T>(m), whole = {for_m, depth, 1};
          for (int i = 0; i < depth; ++i) {
            for (int j = 0; j < i; ++j) whole(j, i) = conj(whole(i, j) = lower.get(i, j));
            whole(i, i) = T(real(lower(i, i)));
          }
          product.b = {for_m + completed, cols, 1};
          RowProduct<T>{whole, b, product.b, depth, cols, depth}.run();
        }
        product.run();
      }
      for (int i = 0; i < count && p.hermitian; ++i) {
        for (int j = 0; j < i; ++j) c(j, i) = conj(c(i, j));
        c(i, i) = T(real(c(i, i)));
      }
      for (int i = 0; i < count && !direct; ++i) {
        for (int j = 0; j < cols; ++j)
          to.set(i, j, mul_add(Real<T>(p.beta), p.beta == 0 ? T(0) : to.get(i, j), c(i, j) * Real<T>(p.alpha)));
      }
    }
  };
  cpu::parallel_for(context, ceil_div(items, run), (turned + results + completed + between) * Index{sizeof(T)},
                    cost * double(run), work);
}

}  // namespace

template <Isa>
void multiply_cpu_rows(Context& context, const Product& p) {
  with_type(p.c.dtype, [&]<class T>() { multiply_by_rows<T>(context, p); });
}

template void multiply_cpu_rows<cpu::kIsa>(Context&, const Product&);

}  // namespace shoal::impl
