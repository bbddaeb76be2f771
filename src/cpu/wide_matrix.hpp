// One matrix with the SIMD lanes along its rows, for factorizations too large for a matrix in each lane.
#pragma once

#include "core/checkpoint.hpp"
#include "cpu/lanes.hpp"
#include "cpu/unrolled.hpp"
#include "math/scaling.hpp"

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

// Indices from `first` to before `end`.
struct Span {
  int first, end;
};

// Entry (i, j) is lane j % kWidth of element j / kWidth of row i. The lanes that pad a row start as copies of its last
// entry.
template <class T>
class WideMatrix {
 public:
  using E = Lanes<T, 1>;
  using R = Real<E>;
  using N = Real<T>;
  static constexpr int kWidth = kLanes<E>;

  static Index bytes(int rows, int cols) { return Index{rows} * padded(ceil_div(cols, kWidth)) * Index{sizeof(E)}; }
  WideMatrix(std::byte* memory, int rows, int cols)
      : rows_(rows), cols_(cols), data_{reinterpret_cast<E*>(memory), padded(elements())} {}

  // `cols` of its columns, from the start of an element.
  WideMatrix columns(int element, int cols) const {
    WideMatrix part = *this;
    part.data_.data += element, part.cols_ = cols;
    return part;
  }

  SHOAL_INLINE int elements() const { return ceil_div(cols_, kWidth); }
  SHOAL_INLINE E* operator[](int i) const { return data_[i]; }
  SHOAL_INLINE T get(int i, int j) const { return lane(data_[i][j / kWidth], j % kWidth); }
  SHOAL_INLINE void set(int i, int j, const T& x) const {
    N* parts = reinterpret_cast<N*>(data_[i] + j / kWidth) + j % kWidth;
    parts[0] = real(x);
    if constexpr (kIsComplex<T>) parts[kWidth] = x.im;
  }

  SHOAL_INLINE static T lane(const E& x, Index l) {
    const N* parts = reinterpret_cast<const N*>(&x) + l;
    if constexpr (kIsComplex<T>) {
      return {parts[0], parts[kWidth]};
    } else {
      return parts[0];
    }
  }
  SHOAL_INLINE static E repeated(const T& x) { return convert<E>(x); }
  // 0, 1, 2, ...
  SHOAL_INLINE static R lane_numbers() {
    static constexpr N kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    R numbers;
    __builtin_memcpy(static_cast<void*>(&numbers), kNumbers, sizeof numbers);
    return numbers;
  }

  // With Part::upper, the elements wholly left of the diagonal are left alone, and other such lanes become zero.
  // Returns whether the part is finite.
  bool load(const Batch& batch, Index m, Part part = Part::all) const {
    move<true>(batch, m, part);
    R numbers = lane_numbers();
    for (int i = 0; i < rows_ && part == Part::upper; ++i) {
      R diagonal = N(i % kWidth);
      E& x = data_[i][i / kWidth];
      x = select(numbers > diagonal, x, E(select(numbers == diagonal, real(x), R(0))));
    }
    return finite(part);
  }

  bool finite(Part part = Part::all) const {
    Extent<R> extents[2];
    for (int i = 0, last = elements() - 1; i < rows_; ++i) {
      for (int v = part == Part::upper ? i / kWidth : 0; v < last; v += 2)
        extents[0].add(data_[i][v]), extents[1].add(data_[i][v + 1]);
      extents[0].add(data_[i][last]);
    }
    return !any(extents[0].probe + extents[1].probe != R(0));
  }

  // With Part::upper, it writes the elements that `load` fills.
  void store(const Batch& batch, Index m, Part part = Part::all) const { move<false>(batch, m, part); }

  // Entry (i, j) loses the sum of c(i, k) entry (k, j) over k, one term after the other. c(i, k) is entry (i, k), or
  // the conjugate of entry (k, i) if kAdjoint, for which several rows must start at a multiple of 4.
  template <bool kAdjoint>
  __attribute__((noinline)) void subtract_product(Span rows, Span elements, Span depth) const {
    // Three quarters of the registers hold sums, and a strip of the right factor stays in the first-level cache.
    constexpr int kAcross = kIsComplex<T> ? (kIsa == Isa::avx512 ? 2 : 1) : (kIsa == Isa::avx512 ? 4 : 3), kDepth = 96;
    for (int k = depth.first; k < depth.end; k += kDepth) {
      const Span part = {k, smaller(k + kDepth, depth.end)};
      checkpoint(Index{rows.end - rows.first} * cols_);
      int v = elements.first;
      for (; v + kAcross <= elements.end; v += kAcross) subtract_strip<kAdjoint, kAcross>(rows, v, part);
      if (kAcross > 2 && v + 2 <= elements.end) subtract_strip<kAdjoint, 2>(rows, v, part), v += 2;
      if (kAcross > 1 && v < elements.end) subtract_strip<kAdjoint, 1>(rows, v, part);
    }
  }

 private:
  template <bool kAdjoint, int kAcross>
  SHOAL_INLINE void subtract_strip(Span rows, int v, Span depth) const {
    constexpr int kDown = kAdjoint ? smaller(kWidth, 4) : 4;
    int i = rows.first;
    for (; i + kDown <= rows.end; i += kDown) subtract_tile<kAdjoint, kDown, kAcross>(i, v, depth);
    for (; i < rows.end; ++i) subtract_tile<kAdjoint, 1, kAcross>(i, v, depth);
  }

  template <bool kAdjoint, int kDown, int kAcross>
  SHOAL_INLINE void subtract_tile(int i, int v, Span depth) const {
    const Index stride = data_.stride;
    E sums[kDown * kAcross], *tile = data_[i] + v;
    const auto for_tile = [&](auto f) __attribute__((always_inline)) {
      unrolled<kDown * kAcross>([&](auto t) __attribute__((always_inline)) { f(t / kAcross, t % kAcross, sums[t]); });
    };
    for_tile([&](int r, int c, E& sum) __attribute__((always_inline)) { sum = tile[r * stride + c]; });
    const E *right = data_[depth.first] + v, *left = kAdjoint ? data_[depth.first] + i / kWidth : data_[i];
    for (unsigned k = depth.first; k < unsigned(depth.end); ++k, right += stride, left += kAdjoint ? stride : 0) {
      for_tile([&](int r, int c, E& sum) __attribute__((always_inline)) {
        E x = repeated(kAdjoint ? lane(*left, i % kWidth + r)
                                : lane(left[r * stride], kIsComplex<T> ? k + k / kWidth * kWidth : k));
        // Written out, since GCC would negate x before it repeats it, in two more instructions.
        if constexpr (!kIsComplex<T>) {
          sum -= x * right[c];
        } else if constexpr (kAdjoint) {
          sum = {(sum.re - x.re * right[c].re) - x.im * right[c].im,
                 (sum.im - x.re * right[c].im) + x.im * right[c].re};
        } else {
          sum = {(sum.re - x.re * right[c].re) + x.im * right[c].im,
                 (sum.im - x.re * right[c].im) - x.im * right[c].re};
        }
      });
    }
    for_tile([&](int r, int c, E& sum) __attribute__((always_inline)) { tile[r * stride + c] = sum; });
  }

  template <bool kLoad>
  __attribute__((noinline)) void move(const Batch& batch, Index m, Part part) const {
    const Matrix<T> x = batch.matrix<T>(m);
    const int whole = x.col_stride == 1 ? cols_ / kWidth : 0;
    for (int i = 0; i < rows_ && whole > 0; ++i)
      for (int v = part == Part::upper ? i / kWidth : 0; v < whole; ++v)
        move_element<kLoad>(data_[i][v], reinterpret_cast<N*>(&x(i, Index{v} * kWidth)), x.conjugated);
    // To `transfer`, an element's columns are a group of vectors. It would store the padding over the last one.
    Batch columns = dense_batch(x.data, batch.dtype, cols_, rows_, 1);
    columns.row_stride = x.row_stride, columns.strides[0] = x.col_stride, columns.conjugated = x.conjugated;
    for (int v = whole; v < elements(); ++v) {
      const Group group = {Index{v} * kWidth, smaller(cols_ - v * kWidth, kWidth)};
      columns.rows = part == Part::upper ? smaller((v + 1) * kWidth, rows_) : rows_;
      for (int j = v * kWidth; !kLoad && group.count < kWidth && j < cols_; ++j)
        for (int i = 0; i < columns.rows; ++i) x.set(i, j, get(i, j));
      if (kLoad || group.count == kWidth)
        transfer<kLoad, N>({reinterpret_cast<N*>(data_.data + v), kWidth, data_.stride}, columns, group, Part::all);
    }
  }

  template <bool kLoad>
  SHOAL_INLINE static void move_element(E& element, N* __restrict memory, bool conjugated) {
    N* __restrict parts = reinterpret_cast<N*>(&element);
    if constexpr (kIsComplex<T>) {
      const N sign = conjugated ? -1 : 1;
      for (Index l = 0; l < kWidth; ++l) {
        if (kLoad) parts[l] = memory[2 * l], parts[kWidth + l] = memory[2 * l + 1] * sign;
        if (!kLoad) memory[2 * l] = parts[l], memory[2 * l + 1] = parts[kWidth + l] * sign;
      }
    } else {
      __builtin_memcpy(kLoad ? parts : memory, kLoad ? memory : parts, sizeof(E));
    }
  }

  int rows_, cols_;
  Rows<E> data_;
};

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu
