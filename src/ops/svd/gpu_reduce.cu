// Golub and Kahan's reduction, from the last row and column up, with the matrix in the registers of a square of GPU
// threads. Thread (r, c) of the G x G holds rows r, r + G, ... and columns c, c + G, ..., so all shares shrink evenly.
// Once they are small, a kernel with fewer threads takes over the rest of the matrix.
#include "gpu/team.hpp"
#include "math/reflector.hpp"
#include "ops/svd/stages.hpp"
#include "ops/svd/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T, int N, int G>
class Reduction {
  using R = Real<T>;
  static constexpr int W = N / G, kWide = W * sizeof(T) % 16 == 0 ? 16 / sizeof(T) : 1;
  // The side of a thread's part that its registers hold. The rest is the first to go, and waits in shared memory.
  static constexpr int kHeld = smaller(W, sizeof(T) == 4 ? 12 : (sizeof(T) == 8 ? 8 : 6));
  // A list has the W entries of each thread side by side. Odd pitches keep the threads in different banks.
  static constexpr int kRun = (W / kWide | 1) * kWide, kList = G * kRun, kPitch = (kList / kWide | 1) * kWide;

 public:
  using Team = gpu::Team<G * G>;
  struct Shared {
    alignas(16) T partial[G][kPitch];
    alignas(16) T line[2][kList];  // what the next reflector of each side clears
    alignas(16) T pivot[kList], factors[kList];
    alignas(16) R squares[G];
    R extents[Team::kWarps];
    T border[larger((W * W - kHeld * kHeld) * G * G, 1)];
  };
  static constexpr int kBytes = Team::template stride<gpu::Packet<T, kWide>>(sizeof(Shared));

  SHOAL_DEVICE Reduction(const Stages& stages, Index count)
      : s_(*reinterpret_cast<Shared*>(gpu::shared_memory<char>() + Team::index_in_block() * kBytes)),
        stages_(stages),
        m_(smaller(Team::matrix(), count - 1)),
        present_(Team::matrix() < count) {}

  // Goes down to order `stop`, a multiple of G that is at least kLeast.
  template <int kLeast>
  SHOAL_DEVICE void run(const Batch& batch, int stop) {
    const int n = batch.rows;
    load(batch.matrix<T>(m_), n);
    gpu::for_constants<W, larger(kLeast / G - 1, 0), -1>([&](auto live) {
      constexpr int kLive = decltype(live)::value, kFirst = (kLive - 1) * G;
      if (n > kFirst && n <= kFirst + G) start<kLive>(n - 1);
      SHOAL_UNROLL_BY(1)
      for (int k = smaller(n, kFirst + G) - 1; k >= larger(kFirst, stop - 1); --k) {
        if (k < n - 1) reflect<1, kLive>(k);
        if (kFirst >= kLeast && k >= stop) reflect<0, kLive>(k);
      }
    });
  }

  template <int kOrder>
  SHOAL_DEVICE void store_rest() {
    const Rows<T> rest = {static_cast<T*>(stages_.rest.data) + m_ * stages_.rest.strides[0], stages_.rest.cols};
    SHOAL_UNROLL
    for (int i = 0; i < kOrder / G; ++i) {
      // Only `line` has the last column as it is now.
      if (place(1) == G - 1) entry(i, kOrder / G - 1) = s_.line[0][place(0) * kRun + i];
      T* row = rest[i * G + place(0)] + place(1);
      SHOAL_UNROLL
      for (int j = 0; j < kOrder / G; ++j)
        if (present_) row[j * G] = entry(i, j);
    }
  }

 private:
  // This thread's place along the columns (side 0) or along the rows (side 1).
  SHOAL_DEVICE static int place(int side) { return side == 0 ? Team::rank() / G : Team::rank() % G; }
  SHOAL_DEVICE static int slot(int index) { return index % G * kRun + index / G; }
  // Side 1 works on the transpose.
  SHOAL_DEVICE T& at(int side, int along, int across) {
    return side == 0 ? entry(along, across) : entry(across, along);
  }
  SHOAL_DEVICE T& entry(int i, int j) {
    if (i < kHeld && j < kHeld) return held_[i][j];
    return s_.border[(i < kHeld ? i * (W - kHeld) + j - kHeld : i * W + j - kHeld * kHeld) * G * G + Team::rank()];
  }

  template <int kCount, class F>
  SHOAL_DEVICE static void write_own(T* list, int own, F value) {
    SHOAL_UNROLL
    for (int l = 0; l < kCount; l += kWide) {
      gpu::Packet<T, kWide> packet;
      SHOAL_UNROLL
      for (int e = 0; e < kWide; ++e) packet.at[e] = l + e < kCount ? value(l + e) : T(0);
      packet.store(list + own * kRun + l);
    }
  }
  template <int kCount>
  SHOAL_DEVICE static void read_own(const T* list, int own, T (&to)[kCount]) {
    SHOAL_UNROLL
    for (int l = 0; l < kCount; l += kWide) {
      const auto packet = gpu::Packet<T, kWide>::load(list + own * kRun + l);
      SHOAL_UNROLL
      for (int e = 0; e < kWide; ++e)
        if (l + e < kCount) to[l + e] = packet.at[e];
    }
  }

  SHOAL_DEVICE void load(const Matrix<T>& a, int n) {
    const T* row = &a(place(0), place(1));
    SHOAL_UNROLL
    for (int i = 0; i < W; ++i, row += G * a.row_stride) {
      const int cols = i * G + place(0) < n ? n - place(1) : 0;
      SHOAL_UNROLL
      for (int j = 0; j < W; ++j) entry(i, j) = j * G < cols ? row[j * G * a.col_stride] : T(0);
    }
    if (n < stages_.layout.n) return;  // the rest of a larger matrix is scaled already
    Extent<R> extent;
    SHOAL_UNROLL
    for (int e = 0; e < W * W; ++e) extent.add(entry(e / W, e % W));
    const R largest = Team::reduce(extent.value(), s_.extents, gpu::Larger{});
    if (present_ && Team::rank() == 0) stages_.diagonal<R>(m_)[2 * n - 1] = 0, stages_.diagonal<R>(m_)[2 * n] = largest;
    bool special = false;
    if constexpr (G * G <= gpu::kWarp) special = n <= kLargestGradedOrder && is_graded_or_diagonal();
    if (present_ && Team::rank() == 0) stages_.diagonal<R>(m_)[2 * n + 1] = special ? 1 : 0;
    const Scaling<R> scaling(largest);
    SHOAL_UNROLL
    for (int e = 0; e < W * W; ++e) entry(e / W, e % W) = scaling.apply(a.oriented(entry(e / W, e % W)));
  }

  SHOAL_DEVICE bool is_graded_or_diagonal() {
    Grading<R> grading;
    R off_diagonal = 0;
    SHOAL_UNROLL
    for (int k = 0; k < W; ++k) {
      R row = 0, column = grading.size(entry(k, k));
      SHOAL_UNROLL
      for (int l = 0; l < W; ++l)
        if (l != k) row += grading.size(entry(k, l)), column += grading.size(entry(l, k));
      off_diagonal += place(0) == place(1) ? row : row + grading.size(entry(k, k));
      grading.add_row(gpu::reduce_lanes<G>(row + grading.size(entry(k, k))));
      grading.add_column(gpu::reduce_lanes<G * G, G>(column));
    }
    const auto most = [](R x) { return gpu::reduce_lanes<G * G>(x, gpu::Larger{}); };
    grading = {most(grading.most), -most(-grading.least_row), -most(-grading.least_column)};
    return most(off_diagonal) == 0 || grading.steep();
  }

  template <int kLive>
  SHOAL_DEVICE void start(int k) {
    if (place(1) == k % G) write_own<kLive>(s_.line[0], place(0), [&](int i) { return entry(i, kLive - 1); });
    Team::sync();
  }

  // Takes x = line[kSide] to beta e_k, and leaves the new row k in the other line. With u = x - beta e_k, the sums
  // x^H a_j need not wait for beta. A thread has kLive rows and columns left.
  template <int kSide, int kLive>
  SHOAL_DEVICE void reflect(int k) {
    T x[kLive], factors[kLive];
    read_own(s_.line[kSide], place(kSide), x);
    R squares = 0;
    SHOAL_UNROLL
    for (int i = 0; i < kLive; ++i) squares = dot_add(x[i], x[i], squares);
    if (place(1 - kSide) == 0) s_.squares[place(kSide)] = squares;
    write_own<kLive>(s_.partial[place(kSide)], place(1 - kSide), [&](int j) {
      T sum = conj(x[0]) * at(kSide, 0, j);
      SHOAL_UNROLL
      for (int i = 1; i < kLive; ++i) sum = mul_add(conj(x[i]), at(kSide, i, j), sum);
      return sum;
    });
    if (place(kSide) == k % G)
      write_own<kLive>(s_.pivot, place(1 - kSide), [&](int j) { return at(kSide, kLive - 1, j); });
    Team::sync();
    finish_sums<kSide, kLive>(k);
    Team::sync();
    read_own(s_.factors, place(1 - kSide), factors);
    SHOAL_UNROLL
    for (int e = 0; e < kLive * kLive; ++e) {
      T& y = at(kSide, e / kLive, e % kLive);
      y = mul_add(x[e / kLive], factors[e % kLive], y);
    }
  }

  // A thread for each column. Those that are done get zeros.
  template <int kSide, int kLive>
  SHOAL_DEVICE void finish_sums(int k) {
    const auto parts = gpu::Packet<R, G>::load(s_.squares);
    R squares = parts.at[0];
    SHOAL_UNROLL
    for (int g = 1; g < G; ++g) squares += parts.at[g];
    const Reflector<T> h = make_reflector(s_.line[kSide][slot(k)], squares, squares > kUnderflow<R>);
    const ReflectorLayout layout = stages_.layout;
    const bool keeps = present_ && stages_.reflectors;
    T* kept = stages_.reflectors_of<T>(m_, kSide);
    if (present_ && Team::rank() == 0) stages_.diagonal<R>(m_)[kSide * layout.n + k] = h.beta;
    if (keeps && Team::rank() == 0) kept[layout.taus() + k] = h.tau;
    kept += layout.start(k);
    SHOAL_UNROLL
    for (int first = 0; first < kLive * G; first += G * G) {
      const int j = first + Team::rank(), own = slot(j);
      if (j >= kLive * G) break;
      const T pivot = s_.pivot[own];
      T sum = -h.beta * pivot;
      SHOAL_UNROLL
      for (int g = 0; g < G; ++g) sum += s_.partial[g][own];
      const T factor = -conj(h.tau) * sum;
      s_.factors[own] = factor, s_.line[1 - kSide][own] = j < k + kSide ? mul_add(h.head, factor, pivot) : T(0);
      if (keeps && j <= k) kept[j] = j == k ? h.head : s_.line[kSide][own];
    }
    for (int j = k + 1 + Team::rank(); keeps && j <= (k | (layout.chunk() - 1)); j += G * G) kept[j] = T(0);
  }

  Shared& s_;
  const Stages& stages_;
  Index m_;
  bool present_;
  T held_[kHeld][kHeld];
};

template <class T, int N, int G, int kRest>
__global__ void __launch_bounds__(gpu::Team<G * G>::kBlockSize)
    svd_reduce_kernel(const SHOAL_GRID_CONSTANT Batch a, const SHOAL_GRID_CONSTANT Stages stages, int stop) {
  Reduction<T, N, G> reduction(stages, a.count);
  reduction.template run<(G * G > gpu::kWarp ? kRest : 0)>(a, stop);
  if (stop != 0) reduction.template store_rest<kRest>();
}

template <class T, ReductionBucket kBucket>
gpu::Grid grid_for(Index count) {
  using Kernel = Reduction<T, kBucket.order, kBucket.threads>;
  return Kernel::Team::grid(count, Kernel::kBytes);
}

}  // namespace

bool reduction_fits(Context& context, const SvdProblem& p) {
  return fits_a_bucket<kSvdReduceBuckets>(context, p) &&
         gpu::with_bucket<kSvdReduceBuckets, bool>(p.a.dtype, p.a.rows, [&]<class T, ReductionBucket kBucket>() {
           return grid_for<T, kBucket>(1).fits(context);
         });
}

int rest_of_reduction(const Batch& a) {
  return gpu::with_bucket<kSvdReduceBuckets, int>(
      a.dtype, a.rows, [&]<class T, ReductionBucket kBucket>() { return hands_over(kBucket, a) ? kBucket.rest : 0; });
}

void reduce_to_bidiagonal(Context& context, const Batch& matrices, const Stages& stages) {
  for (Batch a = matrices; a.rows != 0;) {
    const int rest = rest_of_reduction(a);
    gpu::with_bucket<kSvdReduceBuckets>(a.dtype, a.rows, [&]<class T, ReductionBucket kBucket>() {
      gpu::launch(context, svd_reduce_kernel<T, kBucket.order, kBucket.threads, kBucket.rest>,
                  grid_for<T, kBucket>(a.count), a, stages, rest);
    });
    a = stages.rest.block(0, 0, rest, rest);
  }
}

}  // namespace shoal::impl
