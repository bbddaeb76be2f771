// Forward substitution by tiles of order 64, X_ic = L_ii^-1 (B_ic - sum of L_ik X_kc over k < i), in one launch with a
// block for each tile. A block adds each term as soon as its X_kc exists, so that only the last is on the critical
// path. Cholesky's method is the same recurrence with X = L^H (Buttari et al., "A class of parallel tiled linear
// algebra algorithms for multicore architectures", Parallel Comput. 35, 2009).
#pragma once

#include "core/scratch.hpp"
#include "gpu/async_copy.hpp"
#include "gpu/block_product.hpp"
#include "gpu/tickets.hpp"
#include "math/divisor.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/gpu_walk.hpp"
#include "ops/common/one_matrix.hpp"

namespace shoal::impl {

inline constexpr int kWavefrontTile = gpu::kProductSide;

// The counters of a launch, in scratch memory.
struct WavefrontCounters {
  int* data;
  int across;  // the tiles in a row of X

  SHOAL_INLINE static int for_each_matrix(int across) { return across + 3; }
  SHOAL_DEVICE int* tickets() const { return data; }
  SHOAL_DEVICE int* finished(Index m) const { return data + m * for_each_matrix(across) + 1; }
  // The worst so far, in an order that is the kernel's own.
  SHOAL_DEVICE int* fault(Index m) const { return finished(m) + 1; }
  // The tiles of a column that exist.
  SHOAL_DEVICE int* progress(Index m, int column) const { return finished(m) + 2 + column; }
};

// Two neighbouring threads hold a column of the tile, one its even rows and one its odd ones. After each pair of steps
// the rows move down a register, so that the loops stay rolled.
template <class T>
class WavefrontTile {
  using R = Real<T>;
  using Slot = gpu::Packet<T, 1>;
  using Run = gpu::Packet<T, 16 / sizeof(T)>;
  static constexpr int kSide = kWavefrontTile, kHalf = kSide / 2, kPitch = kSide + 1, kPhase = 8, kRun = 16 / sizeof(T);

 public:
  struct Shared {
    union {
      Run slabs[gpu::BlockProduct<T>::kSharedBytes / 16];
      Slot triangle[2 * kHalf * (kHalf + kPhase)];
    };
    Slot tile[kSide * kPitch];
    Divisor<T> divisors[kSide];
    R pivots[kSide + 1];
    int word;
  };

  const gpu::Tickets tickets;

  SHOAL_DEVICE WavefrontTile() : tickets(&shared().word) {}

  // Starts to load B, of which only the upper triangle exists if `hermitian`.
  SHOAL_DEVICE void start(const Matrix<T>& b, int rows, int cols, bool hermitian) {
    rows_ = smaller(rows, kSide), cols_ = smaller(cols, kSide), conjugated_ = b.conjugated, hermitian_ = hermitian;
    for_entries(b, rows_, cols_, hermitian, [](bool present, T& own, const T* entry) {
      present ? gpu::start_copy(&own, entry) : void(own = T(0));
    });
  }

  // Subtracts the `tiles` terms of L X. Each is there once both counters have passed it. Returns whether this thread's
  // share of B is finite.
  SHOAL_DEVICE bool subtract(const Matrix<T>& l, const Matrix<T>& x, int tiles, const int* of_l, const int* of_x) {
    gpu::BlockProduct<T> product(rows_, cols_);
    SHOAL_UNROLL_BY(1)
    for (int done = 0, ready = 0; done < tiles; done = ready) {
      ready = smaller(tickets.wait(of_x, done + 1), tiles);
      if (of_l != nullptr) ready = smaller(tickets.wait(of_l, done + 1), ready);
      product.add(product.left(starting_at(l, 0, done * kSide), l.row_major()),
                  product.right(starting_at(x, done * kSide, 0), x.row_major()), (ready - done) * kSide);
    }
    gpu::finish_copies();
    if (hermitian_ && kIsComplex<T>) {
      if (const int i = gpu::thread_index(); i < kSide) at(i, i) = real(at(i, i));
      gpu::sync_block();
    }
    bool finite = true;
    const Matrix<T> own = {&at(0, 0), kPitch, 1, conjugated_};
    product.for_entries(own, [&](int /*row*/, T& entry, T& sum) {
      finite &= is_finite(entry);
      entry = own.oriented(entry) - sum;
    });
    return finite;
  }

  // Replaces the tile by L^-1 times it. Returns the entry of the diagonal that has this thread's number, or 1.
  SHOAL_DEVICE T substitute(const Matrix<T>& l, bool unit_diagonal) {
    load_triangle(l);
    const int own = gpu::thread_index();
    const T pivot = unit_diagonal || own >= rows_ ? T(1) : l(own, own);
    if (own < kSide) shared().divisors[own] = Divisor<T>::of(pivot);
    gpu::finish_copies();
    // The conjugate of L solves for the conjugate of X.
    for_steps(l, [&]<int kLive, int kOdd>(int k, T(&x)[kHalf]) {
      const T unknown = gpu::shuffle(x[0] / shared().divisors[k], kOdd, 2);
      if (half() == kOdd) at(k, column()) = l.oriented(unknown);
      update<kLive, kOdd>(x, k, -unknown);
    });
    return pivot;
  }

  // Whether the first column is finite, as far as this thread sees.
  SHOAL_DEVICE bool starts_finite() const {
    return gpu::thread_index() >= rows_ || is_finite(at(gpu::thread_index(), 0));
  }

  // Replaces the upper triangle by U, where U^H U is the tile. Returns the order of the first minor that is not
  // positive definite, or 0. Every thread works out the next pivot for itself, so that a step has one barrier.
  SHOAL_DEVICE int factor() {
    gpu::sync_block();
    int minor = 0;
    R pivot = real(at(0, 0)), own_pivot = 1;
    for_steps({}, [&]<int kLive, int kOdd>(int k, T(&x)[kHalf]) {
      if (minor == 0 && k < rows_ && !(pivot > 0)) minor = k + 1;
      if (column() == k) own_pivot = pivot;
      // A pivot may be subnormal.
      const R boost = pivot < kSmallestNormal<R> ? 1 / kEps<R> : 1, scale = inverse_root(pivot * boost * boost) * boost;
      const T own = gpu::shuffle(x[0], kOdd, 2), u = column() > k ? own * scale : T(0);
      if (half() == kOdd && column() >= k - kOdd)
        rows_of(k, column() & 1, kLive)[(column() >> 1) - (k >> 1)] = {conj(u)};
      if (half() != kOdd && column() == k + 1) shared().pivots[k + 1] = real(x[kOdd]);
      gpu::sync_block();
      if (half() == kOdd) at(k, column()) = u;
      const T next = rows_of(k, 1 - kOdd, kLive)[kOdd].at[0];
      pivot = dot_add(-next, next, shared().pivots[k + 1]);
      update<kLive, kOdd>(x, k, -u);
    });
    gpu::sync_warp();
    if (half() == 0) at(column(), column()) = sqrt(own_pivot);
    return minor;
  }

  SHOAL_DEVICE void store(const Matrix<T>& to, bool upper_only) const {
    gpu::sync_block();
    for_entries(to, rows_, cols_, upper_only, [&](bool present, const T& own, T* entry) {
      const T x = to.oriented(own);
      if (present) *entry = x;
    });
  }
  // Sets a tile of the transposed shape to zero.
  SHOAL_DEVICE void clear_opposite(const Matrix<T>& to) const {
    for_entries(to, cols_, rows_, false, [](bool present, const T& /*own*/, T* entry) {
      if (present) *entry = T(0);
    });
  }

 private:
  SHOAL_DEVICE static Shared& shared() { return *gpu::shared_memory<Shared>(); }
  SHOAL_DEVICE static T& at(int i, int j) { return shared().tile[i * kPitch + j].at[0]; }
  SHOAL_DEVICE static int column() { return gpu::thread_index() >> 1; }
  SHOAL_DEVICE static int half() { return gpu::thread_index() & 1; }

  // Column k of L lies as the registers do at step k: the even rows from its pair on, and then the odd ones. `live` is
  // the number of each that its phase moves.
  SHOAL_DEVICE static Slot* rows_of(int k, int odd, int live) {
    const int phases = (kHalf - live) / kPhase, before = 2 * kPhase * phases * (kHalf + live + kPhase);
    return shared().triangle + (before + (2 * (k - 2 * (kHalf - live)) + odd) * live);
  }

  // Two threads share each position in the lines of a tile.
  SHOAL_DEVICE static int position() { return gpu::thread_index() & (kSide - 1); }
  SHOAL_DEVICE static int first_line() { return gpu::thread_index() >> 6; }

  // Calls f(whether x has it, entry of the tile, its address in x) for this thread's share.
  template <class F>
  SHOAL_DEVICE static void for_entries(const Matrix<T>& x, int rows, int cols, bool upper_only, F f) {
    gpu::Walk<T> walk(x, rows, cols, upper_only ? Part::upper : Part::all, false, position(), first_line(), 2);
    T* own = walk.by_rows ? &at(first_line(), position()) : &at(position(), first_line());
    const int step = walk.by_rows ? 2 * kPitch : 2;
    SHOAL_UNROLL_BY(8)
    for (int line = 0; line < kSide; line += 2, own += step) f(walk.covers(line), *own, walk.next());
  }

  // Starts to load the entries below the diagonal. What lies beside them reaches only rows that are not stored.
  SHOAL_DEVICE void load_triangle(const Matrix<T>& l) const {
    gpu::Walk<T> walk(l, rows_, rows_, Part::lower, true, position(), first_line(), 2);
    const int pair = position() >> 1;
    SHOAL_UNROLL_BY(1)
    for (int first = 0; first < kHalf; first += kPhase) {
      const int live = kHalf - ((walk.by_rows ? pair : first) & -kPhase), step = walk.by_rows ? 1 : 4 * live - 1;
      Slot* to = walk.by_rows ? rows_of(position(), first_line(), live) + (first - pair)
                              : rows_of(2 * first + first_line(), position() & 1, live) + (pair - first);
      SHOAL_UNROLL
      for (int e = 0; e < kPhase; ++e, to += step)
        if (const T* entry = walk.next(); walk.covers(2 * (first + e))) gpu::start_copy(to->at, entry);
    }
  }

  // Calls f.operator()<live registers, k % 2>(k, registers) for each step k, on the tile as `view` would orient it.
  template <class F>
  SHOAL_DEVICE void for_steps(const Matrix<T>& view, F f) const {
    T x[kHalf];
    SHOAL_UNROLL
    for (int r = 0; r < kHalf; ++r) x[r] = view.oriented(at(2 * r + half(), column()));
    gpu::for_constants<kHalf, 0, -kPhase>([&](auto live) {
      constexpr int kLive = decltype(live)::value, kFirst = 2 * (kHalf - kLive);
      SHOAL_UNROLL_BY(1)
      for (int k = kFirst; k < smaller(kFirst + 2 * kPhase, rows_); k += 2)
        f.template operator()<kLive, 0>(k, x), f.template operator()<kLive, 1>(k + 1, x);
    });
  }

  // Adds a multiple of column k of L, and after an odd step moves the rows down.
  template <int kLive, int kOdd>
  SHOAL_DEVICE static void update(T (&x)[kHalf], int k, T factor) {
    const auto* l = reinterpret_cast<const Run*>(rows_of(k, half(), kLive));
    SHOAL_UNROLL
    for (int first = 0; first < kLive; first += kRun) {
      const Run run = l[first / kRun];
      SHOAL_UNROLL
      for (int r = larger(first, kOdd); r < first + kRun; ++r) x[r - kOdd] = mul_add(run.at[r - first], factor, x[r]);
    }
  }

  int rows_ = 0, cols_ = 0;
  bool conjugated_ = false, hermitian_ = false;
};

inline bool wavefront_fits(const Context& context, shoal_dtype dtype) {
  return with_type(
      dtype, [&]<class T>() { return sizeof(typename WavefrontTile<T>::Shared) <= context.device->shared_bytes; });
}

// Calls launch(chunk, grid, counters) over matrices that have `tiles` tiles each.
template <class T, class Launch>
void in_wavefronts(Context& context, Index count, int across, Index tiles, Launch launch) {
  const Room room = {SHOAL_INT32, WavefrontCounters::for_each_matrix(across)};
  const Index most = smaller(items_that_fit(context, count, room.bytes()), larger<Index>(INT32_MAX / tiles, 1));
  const Temporary counters(context, most, room);
  in_chunks(count, most, [&](Chunk part) {
    fill(context, counters, 0, 0);
    launch(part, gpu::Grid{part.length * tiles, gpu::kProductThreads, sizeof(typename WavefrontTile<T>::Shared)},
           WavefrontCounters{counters.elements(), across});
  });
}

}  // namespace shoal::impl
