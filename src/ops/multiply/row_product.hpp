// Small products with SIMD registers along the rows of B, or along its columns if that is how it lies. Nothing is
// packed (Heinecke et al., "LIBXSMM: accelerating small matrix multiplications by runtime code generation", SC 2016).
#pragma once

#include <bit>
#include <utility>

#include "core/batch.hpp"
#include "cpu/register.hpp"

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

// Matrices at equal distances.
template <class T>
struct Series : Matrix<T> {
  Index apart = 0;

  SHOAL_INLINE Matrix<T> operator[](int g) const {
    return {this->data + g * apart, this->row_stride, this->col_stride, this->conjugated};
  }
};

// C = A B, or C += A B if `add`, for `many` matrices. Each tile goes through all of them, so that choosing it costs
// nothing. The rows of c are contiguous.
template <class T>
struct RowProduct {
  Series<T> a, b, c;
  int many, rows, cols, depth;
  bool add = false;
  bool fetches = false;  // what follows dense operands in memory

  // For contiguous rows of b. With `lower`, tiles above the diagonal are left out.
  void by_rows(bool lower = false) const {
    int whole = rows / kHeight * kHeight;
    for (int i = 0; i < whole; i += lower ? kHeight : whole)
      strips<kHeight>(i, lower ? i + kHeight : whole, lower ? i + kHeight : cols);
    if (kHeight > 4 && rows - whole >= 4) strips<4>(whole, whole + 4, lower ? whole + 4 : cols), whole += 4;
    if (rows - whole == 3) strips<3>(whole, rows, cols);
    if (rows - whole == 2) strips<2>(whole, rows, cols);
    if (rows - whole == 1) strips<1>(whole, rows, cols);
  }

  // For one contiguous row of a, and contiguous columns of b.
  void by_columns() const {
    constexpr int kColumns = smaller(kWidth / kParts, 4);
    const RowProduct p = *this;
    const int length = depth * kParts;
    for (int g = 0; g < p.many; ++g) {
      const R* left = numbers(p.a[g].data);
      for (int j = 0; j < p.cols; j += kColumns) {
        Vec sums[kColumns][kParts] = {};
        const auto add_terms = [&](int k, int count) __attribute__((always_inline)) {
          const Vec x = load(left + k, count);
#pragma GCC unroll 4
          for (int at = 0; at < kColumns; ++at) {
            const Vec y = load(numbers(&p.b[g](0, smaller(j + at, p.cols - 1))) + k, count);
#pragma GCC unroll 2
            for (int part = 0; part < kParts; ++part) sums[at][part] += part_of(x, part, Numbers{}) * y;
          }
        };
        int k = 0;
        for (; k + kWidth <= length; k += kWidth) add_terms(k, kWidth);
        if (k < length) add_terms(k, length - k);
        Vec totals[kColumns];
#pragma GCC unroll 4
        for (int at = 0; at < kColumns; ++at) totals[at] = p.combined(sums[at], Numbers{});
        // Each round halves the registers, until one is left, and the terms of each sum, until one is left.
        constexpr int kRounds = std::countr_zero(unsigned{kWidth / kParts});
#pragma GCC unroll 4
        for (int round = 1; round <= kRounds; ++round) {
          totals[0] = pair_sums(totals[0], totals[kColumns >> round == 0 ? 0 : 1], Numbers{});
          if constexpr (kColumns == 4) totals[1] = round == 1 ? pair_sums(totals[2], totals[3], Numbers{}) : totals[1];
        }
        p.write(&p.c[g](0, j), totals[0], smaller(p.cols - j, kColumns) * kParts);
      }
    }
  }

 private:
  using R = Real<T>;
  using Reg = Register<R>;
  using Vec = typename Reg::Vec;
  static constexpr int kParts = kIsComplex<T> ? 2 : 1, kWidth = Reg::kWidth;
  // Half of the registers hold sums.
  static constexpr int kSums = kIsa == Isa::avx512 ? 16 : 8, kHeight = larger(kSums / 2 / kParts, 4);
  using Numbers = std::make_integer_sequence<int, kWidth>;

  SHOAL_INLINE static R* numbers(T* x) { return reinterpret_cast<R*>(x); }

  template <int kRows>
  SHOAL_INLINE void strips(int top, int bottom, int end) const {
    int j = 0;
    if constexpr (2 * kRows * kParts <= kSums) {
      for (; (end - j) * kParts > kWidth; j += 2 * kWidth / kParts)
        tiles<kRows, 2>(top, bottom, j, smaller((end - j) * kParts - kWidth, kWidth));
    }
    for (; j < end; j += kWidth / kParts) tiles<kRows, 1>(top, bottom, j, smaller((end - j) * kParts, kWidth));
  }

  // Tiles of kRows rows, and of kCount registers from column j, the last of which has `tail` numbers.
  template <int kRows, int kCount, bool kFetches = false>
  __attribute__((noinline)) void tiles(int top, int bottom, int j, int tail) const {
    if constexpr (kIsa == Isa::avx512 && !kFetches) {
      if (fetches) return tiles<kRows, kCount, true>(top, bottom, j, tail);
    }
    const RowProduct p = *this;
    for (int g = 0; g < p.many; ++g) {
      for (int i = top; i < bottom; i += kRows) {
        if (kFetches && j == 0) {
          fetch_beyond(p.a[g].data + Index{i} * p.depth, kRows * p.depth);
          fetch_beyond(p.c[g].data + Index{i} * p.cols, kRows * p.cols);
          if (i == 0 && p.b.apart != 0) fetch_beyond(p.b[g].data, p.depth * p.cols);
        }
        Vec sums[kRows][kCount][kParts] = {};
        T *left = &p.a[g](i, 0), *right = p.b[g].data + j;
        for (int k = 0; k < p.depth; ++k, left += p.a.col_stride, right += p.b.row_stride) {
          // Products that fill the tiles take long enough for the next one's operands to arrive meanwhile.
          if constexpr (kRows * kCount * kParts == 16) {
            __builtin_prefetch(right + p.b.apart + (i / kRows % kCount) * kWidth / kParts);
            __builtin_prefetch(left + p.a.apart + k % kRows * p.a.row_stride);
          }
          Vec across[kCount];
#pragma GCC unroll 2
          for (int v = 0; v < kCount; ++v)
            across[v] = load(numbers(right) + v * kWidth, v + 1 < kCount ? kWidth : tail);
#pragma GCC unroll 8
          for (int at = 0; at < kRows * kParts; ++at) {
            const R x = numbers(left + at / kParts * p.a.row_stride)[at % kParts];
#pragma GCC unroll 2
            for (int v = 0; v < kCount; ++v) sums[at / kParts][v][at % kParts] += x * across[v];
          }
        }
#pragma GCC unroll 16
        for (int at = 0; at < kRows * kCount; ++at) {
          const int v = at % kCount;
          p.write(&p.c[g](i + at / kCount, 0) + j + v * kWidth / kParts, p.combined(sums[at / kCount][v], Numbers{}),
                  v + 1 < kCount ? kWidth : tail);
        }
      }
    }
  }

  SHOAL_INLINE static void fetch_beyond(const T* x, int count) {
    for (int k = 0; k < count; k += 64 / sizeof(T)) __builtin_prefetch(x + 2048 / sizeof(T) + k);
  }

  SHOAL_INLINE void write(T* to, const Vec& x, int count) const {
    store(numbers(to), __builtin_expect(add, 0) ? x + load(numbers(to), count) : x, count);
  }

  // The real or the imaginary part of each element, in both of its places.
  template <int... I>
  SHOAL_INLINE static Vec part_of(const Vec& x, int part, std::integer_sequence<int, I...> /*numbers*/) {
    if constexpr (!kIsComplex<T>) return x;
    return part == 0 ? __builtin_shufflevector(x, x, (I & ~1)...) : __builtin_shufflevector(x, x, (I | 1)...);
  }

  // The sums of neighbouring elements: those of x, and then those of y.
  template <int... I>
  SHOAL_INLINE static Vec pair_sums(const Vec& x, const Vec& y, std::integer_sequence<int, I...> /*numbers*/) {
    return __builtin_shufflevector(x, y, (2 * I - I % kParts)...) +
           __builtin_shufflevector(x, y, (2 * I - I % kParts + kParts)...);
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
    if ((kRegisterBytes > 16 && !__builtin_constant_p(count)) || count != kWidth) return Reg::load_part(from, count);
    Vec x;
    __builtin_memcpy(&x, from, sizeof x);
    return x;
  }

  // In halves, quarters and so on: AVX2's masked store takes dozens of cycles on AMD's processors.
  SHOAL_INLINE static void store(R* to, const Vec& x, int count) {
    if (kIsa == Isa::avx512) return Reg::store_part(to, x, count);
    if (count == kWidth) return static_cast<void>(__builtin_memcpy(to, &x, sizeof x));
    const R* from = reinterpret_cast<const R*>(&x);
#pragma GCC unroll 4
    for (int piece = kWidth / 2; piece >= kParts; piece /= 2)
      if ((count & piece) != 0) __builtin_memcpy(to, from, piece * sizeof(R)), to += piece, from += piece;
  }
};

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu
