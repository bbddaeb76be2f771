// A warp's tile of a matrix product on the tensor cores, at the accuracy of the type.
//
// A float is split into two TF32 terms, of which three products count. The tensor cores truncate their sums, so those
// are kept short and gathered outside (Ootomo and Yokota, "Recovering single precision accuracy from Tensor Cores while
// surpassing the FP32 theoretical peak performance", Int. J. High Perform. Comput. Appl. 36, 2022). An infinite entry
// gives NaN, and so may one within 2^-12 of overflow.
#pragma once

#include "gpu/double_fragments.hpp"
#include "gpu/team.hpp"

namespace shoal::impl::gpu {

// 64 bytes of each of kLines lines of a factor, in shared memory. A line is a row of the left factor or a column of the
// right one, and memory runs either along the lines (kAlong) or across them.
//
// Lane 4 g + t of a warp holds steps kRun t ... kRun t + kRun - 1 of the lines line(0, g), line(1, g), ... In both
// layouts it reads them in whole packets, without bank conflicts.
template <class T, int kLines, bool kAlong>
struct TensorSlab {
  static constexpr int kRun = 16 / sizeof(T), kDepth = 4 * kRun, kPitch = kLines + 2 * kRun;
  static constexpr int kElements = kAlong ? kLines * kDepth : kDepth * kPitch;

  SHOAL_DEVICE static int at(int line, int k) {
    return kAlong ? line * kDepth + k : (k % kRun * 4 + k / kRun) * kPitch + line;
  }
  SHOAL_DEVICE static int line(int slot, int g) {
    return kAlong ? 8 * slot + g : (slot / kRun * 8 + g) * kRun + slot % kRun;
  }

  template <int kSlots>
  SHOAL_DEVICE static void read(T (&to)[kSlots][kRun], const T* slab, bool conjugated) {
    const int g = lane_index() / 4, t = lane_index() % 4;
    slab += kAlong ? g * kDepth + t * kRun : t * kPitch + g * kRun;
    SHOAL_UNROLL
    for (int p = 0; p < kSlots; ++p) {
      const int first = p / kRun * kRun;
      const auto packet = Packet<T, kRun>::load(slab + (kAlong ? at(line(p, 0), 0) : at(line(first, 0), p % kRun)));
      SHOAL_UNROLL
      for (int e = 0; e < kRun; ++e)
        (kAlong ? to[p][e] : to[first + e][p % kRun]) = conjugated ? conj(packet.at[e]) : packet.at[e];
    }
  }
};

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

// x = high + low, with `high` rounded to the 11 bits of TF32.
template <int kCount>
struct SplitFragment {
  unsigned high[kCount], low[kCount];

  SplitFragment() = default;
  SHOAL_DEVICE explicit SplitFragment(const float (&x)[kCount]) {
    SHOAL_UNROLL
    for (int k = 0; k < kCount; ++k) {
      high[k] = (bits_as<unsigned>(x[k]) + 0x1000U) & 0xffffe000U;
      low[k] = bits_as<unsigned>(x[k] - bits_as<float>(high[k]));
    }
  }
};

SHOAL_DEVICE void add_tf32(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// c += a b + x y, for 16 x 8 entries and 8 steps of each. The small terms come first.
SHOAL_DEVICE void add_split(float& c0, float& c1, float& c2, float& c3, const SplitFragment<4>& a,
                            const SplitFragment<2>& b, const SplitFragment<4>& x, const SplitFragment<2>& y) {
  float sum[4] = {};
  add_tf32(sum, a.low, b.high), add_tf32(sum, a.high, b.low);
  add_tf32(sum, x.low, y.high), add_tf32(sum, x.high, y.low);
  add_tf32(sum, a.high, b.high), add_tf32(sum, x.high, y.high);
  c0 += sum[0], c1 += sum[1], c2 += sum[2], c3 += sum[3];
}

#endif

// 8 kSlots x 32 entries. Cards without tensor cores use the same places, and multiply-adds.
template <class T, int kSlots, class Left, class Right>
struct TensorTile {
  static constexpr int kRun = Left::kRun;

  T sums[kSlots][4][2] = {};

  SHOAL_DEVICE static int row(int i) { return Left::line(i, lane_index() / 4); }
  SHOAL_DEVICE static int col(int j, int h) { return Right::line(j, lane_index() % 4 * 2 + h); }

  // `a` and `b` are at the tile's first lines in two slabs.
  SHOAL_DEVICE void add(const T* a, bool conjugate_a, const T* b, bool conjugate_b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    T x[kSlots][kRun], y[4][kRun];
    Left::read(x, a, conjugate_a), Right::read(y, b, conjugate_b);
    if constexpr (sizeof(Real<T>) == 8)
      add_doubles(x, y);
    else
      add_floats(x, y);
#else
    for (int k = 0; k < Left::kDepth; ++k) {
      T y[8];
      SHOAL_UNROLL
      for (int e = 0; e < 8; ++e) y[e] = oriented(b[Right::at(col(e / 2, e % 2), k)], conjugate_b);
      SHOAL_UNROLL
      for (int i = 0; i < kSlots; ++i) {
        const T x = oriented(a[Left::at(row(i), k)], conjugate_a);
        SHOAL_UNROLL
        for (int e = 0; e < 8; ++e) sums[i][e / 2][e % 2] = mul_add(x, y[e], sums[i][e / 2][e % 2]);
      }
    }
#endif
  }

 private:
  SHOAL_DEVICE static T oriented(T x, bool conjugated) { return conjugated ? conj(x) : x; }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  SHOAL_DEVICE void add_doubles(const T (&x)[kSlots][kRun], const T (&y)[4][kRun]) {
    SHOAL_UNROLL
    for (int e = 0; e < kRun; ++e) {
      SHOAL_UNROLL
      for (int i = 0; i < kSlots; i += 2) {
        SHOAL_UNROLL
        for (int j = 0; j < 4; ++j)
          add_fragments(sums[i][j][0], sums[i][j][1], sums[i + 1][j][0], sums[i + 1][j][1], x[i][e], x[i + 1][e],
                        y[j][e]);
      }
    }
  }

  // Float e of a line's half: its first or last two steps, or the real or the imaginary parts of both.
  SHOAL_DEVICE static float part(const T (&line)[kRun], int half, int e) {
    if constexpr (kIsComplex<T>)
      return half == 0 ? line[e].re : line[e].im;
    else
      return line[2 * half + e];
  }

  SHOAL_DEVICE void add_floats(const T (&x)[kSlots][kRun], const T (&y)[4][kRun]) {
    SplitFragment<2> right[4][2];
    SHOAL_UNROLL
    for (int e = 0; e < 8; ++e)
      right[e / 2][e % 2] = SplitFragment<2>({part(y[e / 2], e % 2, 0), part(y[e / 2], e % 2, 1)});
    SHOAL_UNROLL
    for (int i = 0; i < kSlots; i += 2) {
      const auto left = [&](int half, float sign) {
        return SplitFragment<4>({sign * part(x[i], half, 0), sign * part(x[i + 1], half, 0), sign * part(x[i], half, 1),
                                 sign * part(x[i + 1], half, 1)});
      };
      const SplitFragment<4> first = left(0, 1), second = left(1, 1);
      SHOAL_UNROLL
      for (int j = 0; j < 4; ++j) {
        T(&c)[2] = sums[i][j], (&d)[2] = sums[i + 1][j];
        if constexpr (kIsComplex<T>) {
          add_split(c[0].re, c[1].re, d[0].re, d[1].re, first, right[j][0], left(1, -1), right[j][1]);
          add_split(c[0].im, c[1].im, d[0].im, d[1].im, first, right[j][1], second, right[j][0]);
        } else {
          add_split(c[0], c[1], d[0], d[1], first, right[j][0], second, right[j][1]);
        }
      }
    }
  }
#endif
};

}  // namespace shoal::impl::gpu
