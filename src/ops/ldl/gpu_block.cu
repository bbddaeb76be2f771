// ldl_factor with a block for each matrix, whose packed triangle is in shared memory or else in scratch memory.
#include "core/scratch.hpp"
#include "gpu/launch.hpp"
#include "gpu/team.hpp"
#include "ops/ldl/bunch_kaufman.hpp"
#include "ops/ldl/methods.hpp"

namespace shoal::impl {
namespace {

template <bool kShared>
constexpr int kMostThreads = kShared ? 256 : 512;

// The triangle by columns, then the pivot's two columns.
SHOAL_INLINE Index work_elements(Index n) { return n * (n + 1) / 2 + 2 * n; }

// The largest of the warp's sizes, which are not negative and so ordered as their bits are.
SHOAL_DEVICE float warp_largest(float x) { return bits_as<float>(gpu::warp_max(bits_as<unsigned>(x))); }
SHOAL_DEVICE double warp_largest(double x) {
  const auto bits = bits_as<std::uint64_t>(x);
  const unsigned high = gpu::warp_max(unsigned(bits >> 32));
  return bits_as<double>(std::uint64_t{high} << 32 | gpu::warp_max(bits >> 32 == high ? unsigned(bits) : 0));
}

// Offset is wide enough to count the triangle's elements.
template <class T, class Offset>
class BlockLdl {
  using R = Real<T>;
  using Slot = gpu::Packet<T, 1>;  // moves a complex number in one access

 public:
  SHOAL_DEVICE BlockLdl(T* work, const LdlFormat& format)
      : n(format.n), format_(format), data_(reinterpret_cast<Slot*>(work)), u1_(data_ + start(n) + n), u2_(u1_ + n) {}

  // Synchronizes, and returns whether the triangle is finite.
  SHOAL_DEVICE bool load(const Matrix<T>& from) const {
    constexpr int kInFlight = 32 / sizeof(R);
    bool finite = true;
    for (Cursor cursor(n, from.row_major()); cursor.inside();) {
      T values[kInFlight];
      Cursor ahead = cursor;
      SHOAL_UNROLL
      for (int r = 0; r < kInFlight; ++r, ahead.advance())
        values[r] = ahead.in_triangle() ? from.get(ahead.row(), ahead.col()) : T(0);
      SHOAL_UNROLL
      for (int r = 0; r < kInFlight; ++r, cursor.advance()) {
        const T x = cursor.row() == cursor.col() ? format_.on_diagonal(values[r]) : values[r];
        finite &= is_finite(x);
        if (cursor.in_triangle()) set(cursor.row(), cursor.col(), x);
      }
    }
    return !gpu::block_any(!finite);
  }

  SHOAL_DEVICE void store(const Matrix<T>& to, bool finite) const {
    for (Cursor cursor(n, to.row_major()); cursor.inside(); cursor.advance()) {
      const T x = cursor.in_triangle() ? get(cursor.row(), cursor.col()) : T(0);
      to.set(cursor.row(), cursor.col(), finite ? x : filled<T>(kNaN<T>));
    }
  }

  // Returns info.
  SHOAL_DEVICE int factor(const Matrix<std::int32_t>& pivots) const {
    int info = 0;
    for (int k = 0; k < n;) {
      const LdlStep step = choose(k);
      const int last = k + step.size - 1;
      if (gpu::thread_index() < step.size) pivots(format_.stored(k + gpu::thread_index()), 0) = format_.encode(step);
      gpu::sync_block();
      if (step.row != last) interchange(k, last, step.row);
      if (step.size == 2) {
        eliminate<2>(k);
      } else if (pivot_size(get(k, k)) != 0) {
        eliminate<1>(k);
      } else if (info == 0) {
        info = format_.stored(k) + 1;
      }
      k = last + 1;
    }
    return info;
  }

 private:
  // Takes the block's threads through a square matrix in the order of its memory.
  class Cursor {
   public:
    SHOAL_DEVICE Cursor(int order, bool by_rows)
        : n_(order),
          by_rows_(by_rows),
          line_(gpu::thread_index() / order),
          at_(gpu::thread_index() % order),
          lines_(gpu::block_size() / order),
          rest_(gpu::block_size() % order) {}
    SHOAL_DEVICE int row() const { return by_rows_ ? line_ : at_; }
    SHOAL_DEVICE int col() const { return by_rows_ ? at_ : line_; }
    SHOAL_DEVICE bool inside() const { return line_ < n_; }
    SHOAL_DEVICE bool in_triangle() const { return inside() && row() >= col(); }
    SHOAL_DEVICE void advance() {
      line_ += lines_, at_ += rest_;
      if (at_ >= n_) at_ -= n_, ++line_;
    }

   private:
    int n_;
    bool by_rows_;
    int line_, at_, lines_, rest_;
  };

  // Where row 0 of column j would be.
  SHOAL_DEVICE Offset start(int j) const { return Offset(j) * (2 * n - 1 - j) >> 1; }
  SHOAL_DEVICE static T read(const Slot* from) { return Slot(*from).at[0]; }
  SHOAL_DEVICE T get(int i, int j) const { return read(data_ + start(j) + i); }
  SHOAL_DEVICE void set(int i, int j, T x) const { data_[start(j) + i] = {x}; }

  // Every warp searches for itself, which saves the barriers of a reduction.
  SHOAL_DEVICE LdlStep choose(int k) const {
    R own = 0;
    int own_row = 0;
    for (int i = k + 1 + gpu::lane_index(); i < n; i += gpu::kWarp) {
      const R size = pivot_size(get(i, k));
      if (format_.upper ? size >= own : size > own) own = size, own_row = i;
    }
    const R column = warp_largest(own), a_kk = pivot_size(get(k, k));
    if (!is_small(a_kk, column)) return {1, k};
    // Of equal entries LAPACK takes the first as they are stored.
    const int r = format_.stored(n - int(gpu::warp_max(own == column ? n - format_.stored(own_row) : 0)));
    for (int i = k + 1 + gpu::lane_index(); i < n; i += gpu::kWarp) {
      const R size = pivot_size(get(larger(i, r), smaller(i, r)));
      if (i != r && size > own) own = size;
    }
    const R row = warp_largest(own);
    if (!must_swap(a_kk, column, row)) return {1, k};
    return {is_small(pivot_size(get(r, r)), row) ? 2 : 1, r};
  }

  // Swaps rows and columns p < r of the matrix from k on.
  SHOAL_DEVICE void interchange(int k, int p, int r) const {
    for (int i = k + gpu::thread_index(); i < n; i += gpu::block_size()) {
      const int other = i == p ? r : i;  // entry (i, p) and entry (other, r) change places
      Slot *first = data_ + start(smaller(i, p)) + larger(i, p),
           *second = i == r ? first : data_ + start(smaller(other, r)) + larger(other, r);
      const T x = read(first), y = read(second);
      const bool crosses = i > p && i <= r;  // from below the diagonal to above it
      *first = {crosses ? format_.mirror(y) : y}, *second = {crosses ? format_.mirror(x) : x};
    }
    gpu::sync_block();
  }

  // Replaces the pivot's columns U by L = U D^-1, and subtracts L U^T from the rest.
  template <int kSize>
  SHOAL_DEVICE void eliminate(int k) const {
    const int next = k + kSize;
    const auto first = Divisor<T>::of(get(next - 1, k));
    for (int i = next + gpu::thread_index(); i < n; i += gpu::block_size()) {
      T l1 = get(i, k);
      u1_[i] = {format_.mirror(l1)};
      if constexpr (kSize == 2) {
        T l2 = get(i, k + 1);
        u2_[i] = {format_.mirror(l2)};
        PairPivot<T>(get(k, k), get(k + 1, k + 1), first, {format_.mirror(first.inverse), first.boost}).solve(l1, l2);
        set(i, k + 1, l2);
      }
      set(i, k, kSize == 2 ? l1 : l1 / first);
    }
    gpu::sync_block();
    // Runs of 32 rows are counted from the end, so that the one that is not full has the shortest rows. It is shared
    // among halves or quarters of each warp.
    for (int end = n; end > next; end -= gpu::kWarp) {
      const int shift = end - next > 16 ? 5 : (end - next > 8 ? 4 : 3);
      const int i = end - 1 - (gpu::thread_index() & ((1 << shift) - 1));
      if (i >= next) update_row<kSize>(k, i, gpu::thread_index() >> shift, gpu::block_size() >> shift);
    }
    gpu::sync_block();
  }

  // `groups` threads share the row's columns, kTogether at a time.
  template <int kSize>
  SHOAL_DEVICE void update_row(int k, int i, int group, int groups) const {
    constexpr int kTogether = 4;
    const T l1 = -get(i, k), l2 = -get(i, k + kSize - 1);
    SHOAL_UNROLL_BY(1)
    for (int j = k + kSize + group * kTogether; j <= i; j += groups * kTogether) {
      Slot* entries[kTogether];
      T sums[kTogether];
      SHOAL_UNROLL
      for (int c = 0; c < kTogether; ++c) {
        entries[c] = c == 0 ? data_ + start(j) + i : entries[c - 1] + (n - j - c);
        if (j + c > i) continue;
        sums[c] = mul_add(l1, read(u1_ + j + c), read(entries[c]));
        if constexpr (kSize == 2) sums[c] = mul_add(l2, read(u2_ + j + c), sums[c]);
      }
      SHOAL_UNROLL
      for (int c = 0; c < kTogether; ++c)
        if (j + c <= i) *entries[c] = {j + c == i ? format_.on_diagonal(sums[c]) : sums[c]};
    }
  }

  int n;
  LdlFormat format_;
  Slot *data_, *u1_, *u2_;
};

// p.a and p.ld come as views in the kernels' order.
template <class T, bool kShared>
__global__ void __launch_bounds__(kMostThreads<kShared>)
    ldl_block_kernel(const SHOAL_GRID_CONSTANT LdlProblem p, T* scratch) {
  const Index m = gpu::block_index();
  if (p.only_flagged && p.info[m] == 0) return;
  const int n = p.format.n;
  const BlockLdl<T, std::conditional_t<kShared, int, Index>> matrix(
      kShared ? gpu::shared_memory<T>() : scratch + m * work_elements(n), p.format);
  const Matrix<std::int32_t> pivots = p.pivots.matrix<std::int32_t>(m);
  const bool finite = matrix.load(p.a.matrix<T>(m));
  const int info = finite ? matrix.factor(pivots) : SHOAL_INFO_NOT_FINITE;
  if (gpu::thread_index() == 0) p.info[m] = info;
  for (int i = gpu::thread_index(); i < n && !finite; i += gpu::block_size()) pivots(i, 0) = i + 1;
  matrix.store(p.ld.matrix<T>(m), finite);
}

Index work_bytes(const LdlProblem& p) { return work_elements(p.format.n) * size_of(p.a.dtype); }

}  // namespace

bool team_fits(Context& context, const LdlProblem& p) {
  return work_elements(p.format.n) <= Index(context.device->shared_bytes) / size_of(p.a.dtype);
}

void ldl_team(Context& context, const LdlProblem& p) {
  // About 24 warps on a multiprocessor, from as many matrices as there are and as its shared memory holds.
  const Index resident = smaller(Index(context.device->shared_bytes) / work_bytes(p),
                                 ceil_div(p.a.count, context.device->multiprocessors));
  const auto warps = int(smaller<Index>(ceil_div<Index>(24, resident), ceil_div(p.format.n, 8)));
  const gpu::Grid grid = {p.a.count, smaller(warps * gpu::kWarp, kMostThreads<true>), std::size_t(work_bytes(p))};
  with_type(p.a.dtype,
            [&]<class T>() { gpu::launch(context, ldl_block_kernel<T, true>, grid, p.in_kernels_order(), nullptr); });
}

void ldl_block(Context& context, const LdlProblem& p) {
  const Index most = items_that_fit(context, p.a.count, work_bytes(p));
  const Scratch scratch(context, most * work_bytes(p));
  in_chunks(p.a.count, most, [&](Chunk part) {
    with_type(p.a.dtype, [&]<class T>() {
      gpu::launch(context, ldl_block_kernel<T, false>, {part.length, kMostThreads<false>}, part(p).in_kernels_order(),
                  scratch.get<T>());
    });
  });
}

}  // namespace shoal::impl
