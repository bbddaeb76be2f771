// Many large matrix products in one launch, on the tensor cores. tensor_tile.hpp says how they round.
#pragma once

#include "gpu/tensor_tile.hpp"

namespace shoal::impl::gpu {

// Rows that are `pitch` elements apart. Each starts at a multiple of 16 bytes.
template <class T>
struct Pitched {
  T* data;
  Index pitch;
  bool conjugated = false;  // of a factor
};

// C = alpha A B + beta C. C is not read if beta is 0. Nothing happens unless `rows` and `cols` are positive.
template <class T>
struct TensorTerms {
  Pitched<T> a, b, c;
  int rows, cols, depth;
  Real<T> alpha = 1, beta = 0;
  bool lower = false;  // tiles above the diagonal may be left out
};

// Which factors lie in memory as their transposes.
enum class Transposed { neither, left, right, both };

inline constexpr int kTensorThreads = 4 * kWarp;

// A block's 16 kSlots x 64 entries, from four warps. Several slabs are on their way to shared memory at any time.
template <class T, int kSlots, Transposed kTransposed>
class TensorProduct {
 public:
  static constexpr int kHeight = 16 * kSlots, kWidth = 64;

 private:
  static constexpr bool kLeftAlong = kTransposed == Transposed::neither || kTransposed == Transposed::right,
                        kRightAlong = kTransposed == Transposed::right || kTransposed == Transposed::both;
  using Left = TensorSlab<T, kHeight, kLeftAlong>;
  using Right = TensorSlab<T, kWidth, kRightAlong>;
  using Tile = TensorTile<T, kSlots, Left, Right>;
  static constexpr int kRun = Left::kRun, kDepth = Left::kDepth, kBoth = Left::kElements + Right::kElements;
  // Double precision takes two slabs between barriers, so that reading the second overlaps with the first one's sums.
  static constexpr int kSlabs = sizeof(Real<T>) == 8 ? 2 : 1, kStage = kSlabs * kBoth, kStages = 5 - kSlabs;

 public:
  static constexpr std::size_t kSharedBytes = sizeof(T) * kStages * kStage;
  static constexpr int kResidentBlocks = sizeof(Tile) > 256 ? 2 : (sizeof(Tile) > 128 ? 3 : 4);

  SHOAL_DEVICE static void run(const TensorTerms<T>& t, int top, int side) {
    Source<kHeight, kLeftAlong> a(t.a, top, t.rows);
    Source<kWidth, kRightAlong> b(t.b, side, t.cols);
    T* shared = shared_memory<T>();
    const auto fetch = [&](int stage) {
      T* to = shared + stage % kStages * kStage;
      const int left = t.depth - stage * kSlabs * kDepth;
      SHOAL_UNROLL
      for (int k = 0; k < kSlabs; ++k)
        if (left > 0)
          a.fetch(to + k * kBoth, left - k * kDepth), b.fetch(to + k * kBoth + Left::kElements, left - k * kDepth);
      end_group();
    };
    SHOAL_UNROLL_BY(1)
    for (int stage = 0; stage < kStages - 1; ++stage) fetch(stage);
    const int down = warp_index() / 2 * (kHeight / 2), across = warp_index() % 2 * (kWidth / 2);
    top += down, side += across;
    const bool wanted = top < t.rows && side < t.cols && !(t.lower && side >= top + kHeight / 2);
    Tile tile;
    SHOAL_UNROLL_BY(1)
    for (int stage = 0; stage * kSlabs * kDepth < t.depth; ++stage) {
      finish_oldest_group();
      fetch(stage + kStages - 1);
      if (!wanted) continue;
      const T* from = shared + stage % kStages * kStage;
      SHOAL_UNROLL
      for (int k = 0; k < kSlabs; ++k, from += kBoth)
        tile.add(from + Left::at(down, 0), t.a.conjugated, from + Left::kElements + Right::at(across, 0),
                 t.b.conjugated);
    }
    if (wanted) store(t, tile, top, side);
  }

 private:
  // A thread's packets of a factor's slabs. What lies beyond the factor arrives as zero.
  template <int kLines, bool kAlong>
  class Source {
    static constexpr int kInRow = kAlong ? 4 : kLines / kRun, kRows = kTensorThreads / kInRow;
    static constexpr int kCount = 4 * kLines / kTensorThreads;
    SHOAL_DEVICE static int row() { return thread_index() / kInRow; }
    SHOAL_DEVICE static int col() { return thread_index() % kInRow * kRun; }

   public:
    SHOAL_DEVICE Source(const Pitched<T>& x, int first, int lines)
        : from_(x.data + (row() + (kAlong ? first : 0)) * x.pitch + (col() + (kAlong ? 0 : first))),
          pitch_(x.pitch),
          lines_(lines - first) {}

    SHOAL_DEVICE void fetch(T* to, int left) {
      const int rows = (kAlong ? lines_ : left) - row();
      const int count = larger(smaller((kAlong ? left : lines_) - col(), kRun), 0);
      SHOAL_UNROLL
      for (int p = 0; p < kCount; ++p) {
        const int own = row() + p * kRows;
        copy(to + TensorSlab<T, kLines, kAlong>::at(kAlong ? own : col(), kAlong ? col() : own),
             from_ + p * kRows * pitch_, p * kRows < rows ? count : 0);
      }
      from_ += kAlong ? kDepth : kDepth * pitch_;
    }

   private:
    const T* from_;
    Index pitch_;
    int lines_;
  };

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  SHOAL_DEVICE static void copy(T* to, const T* from, int count) {
    const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(count * int{sizeof(T)})
                 : "memory");
  }
  SHOAL_DEVICE static void end_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }
  SHOAL_DEVICE static void finish_oldest_group() {
    asm volatile("cp.async.wait_group %0;" ::"n"(kStages - 2) : "memory");
    sync_block();
  }
#else
  SHOAL_DEVICE static void copy(T* to, const T* from, int count) {
    for (int e = 0; e < kRun; ++e) to[e] = e < count ? from[e] : T(0);
  }
  SHOAL_DEVICE static void end_group() {}
  SHOAL_DEVICE static void finish_oldest_group() { sync_block(); }
#endif

  // A thread's entries of a row lie in runs of kWide. Old values are loaded for several rows before the first store,
  // which could otherwise be to the same place.
  SHOAL_DEVICE static void store(const TensorTerms<T>& t, Tile& tile, int top, int side) {
    constexpr int kWide = kRightAlong ? smaller(2, kRun) : kRun, kRuns = 8 / kWide;
    constexpr int kTogether = sizeof(T) == 4 ? 4 : (sizeof(T) == 8 ? 2 : 1);
    using Run = Packet<T, kWide>;
    const auto j_of = [](int e) { return kRightAlong ? e / 2 : e % 4; };
    const auto h_of = [](int e) { return kRightAlong ? e % 2 : e / 4; };
    T* corner = t.c.data + top * t.c.pitch + side;
    const int rows = t.rows - top, cols = t.cols - side;
    if (cols % kWide != 0 && cols < kWidth / 2) {
      SHOAL_UNROLL
      for (int e = 0; e < 8 * kSlots; ++e) {
        const int row = Tile::row(e / 8), col = Tile::col(e % 4, e / 4 % 2);
        if (row >= rows || col >= cols) continue;
        T& to = corner[row * t.c.pitch + col];
        to = mul_add(t.beta, t.beta != 0 ? to : T(0), tile.sums[e / 8][e % 4][e / 4 % 2] * t.alpha);
      }
      return;
    }
    SHOAL_UNROLL
    for (int first = 0; first < kSlots; first += kTogether) {
      Run runs[kTogether * kRuns] = {};
      const auto for_runs = [&](auto f) {
        SHOAL_UNROLL
        for (int k = 0; k < kTogether * kRuns; ++k) {
          const int i = first + k / kRuns, e = k % kRuns * kWide, col = Tile::col(j_of(e), h_of(e));
          if (Tile::row(i) < rows && col < cols) f(runs[k], corner + Tile::row(i) * t.c.pitch + col, i, e);
        }
      };
      if (t.beta != 0) for_runs([](Run& run, const T* from, int /*i*/, int /*e*/) { run = Run::load(from); });
      for_runs([&](Run& run, T* to, int i, int e) {
        SHOAL_UNROLL
        for (int l = 0; l < kWide; ++l)
          run.at[l] = mul_add(t.beta, run.at[l], tile.sums[i][j_of(e + l)][h_of(e + l)] * t.alpha);
        run.store(to);
      });
    }
  }
};

template <class Product, class Describe>
__global__ void __launch_bounds__(kTensorThreads, Product::kResidentBlocks)
    tensor_product_kernel(const SHOAL_GRID_CONSTANT Describe describe, unsigned down, unsigned across) {
  const auto block = static_cast<unsigned>(block_index());
  const int top = int(block / across % down) * Product::kHeight, side = int(block % across) * Product::kWidth;
  const auto terms = describe(block / across / down);
  if (top >= terms.rows || side >= terms.cols || (terms.lower && side >= top + Product::kHeight)) return;
  Product::run(terms, top, side);
}

// Runs the products describe(0) ... describe(count - 1), none of which has more than `rows` x `cols` entries. Their
// bits do not depend on the tiles.
template <class T, Transposed kTransposed, class Describe>
void launch_tensor_products(Context& context, Index count, int rows, int cols, const Describe& describe) {
  const auto with_tiles = [&]<int kSlots>() {
    using Product = TensorProduct<T, kSlots, kTransposed>;
    const int down = ceil_div(rows, Product::kHeight), across = ceil_div(cols, Product::kWidth);
    launch(context, tensor_product_kernel<Product, Describe>,
           {count * down * across, kTensorThreads, Product::kSharedBytes}, describe, down, across);
  };
  if constexpr (!kIsComplex<T>) {
    const bool many = count * rows * cols >= Index{2} * 128 * 64 * context.device->multiprocessors;
    const bool fits = TensorProduct<T, 8, kTransposed>::kSharedBytes <= context.device->shared_bytes;
    if (many && fits && 8 * round_up(rows, 128) <= 9 * round_up(rows, 64)) return with_tiles.template operator()<8>();
  }
  with_tiles.template operator()<4>();
}

}  // namespace shoal::impl::gpu
