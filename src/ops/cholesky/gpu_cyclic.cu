// cholesky with the triangle in the registers of a square team, between one read and one write.
#include "gpu/cyclic.hpp"
#include "math/scaling.hpp"
#include "ops/cholesky/tuning.hpp"
#include "ops/common/gpu_team_image.hpp"
#include "ops/common/one_matrix.hpp"

namespace shoal::impl {
namespace {

// The matrix lies in the last of kTiles x kTiles tiles, so a smaller one starts at a later and shorter step. Columns
// stay undivided by the roots of their pivots until they are stored.
template <class T, int kSide, int kTiles>
class CyclicCholesky {
  using R = Real<T>;

 public:
  using Team = gpu::Team<kSide * kSide>;
  using Image = gpu::TeamImage<T, kSide * kSide, kSide * kTiles, true>;
  struct Shared {
    gpu::CyclicVector<T, kSide, kTiles> columns[2];
    gpu::CyclicVector<R, kSide, kTiles> pivots;
    T image[Image::kElements];
  };
  static constexpr int kTeamBytes = Team::template stride<T>(sizeof(Shared));
  static constexpr int kBlocks =
      gpu::blocks_with_registers(Team::kBlockSize, (kTiles + 3) * kTiles / 2 * sizeof(T) / 4 + 36 + 2 * sizeof(T));

  SHOAL_DEVICE explicit CyclicCholesky(int n)
      : s_(*reinterpret_cast<Shared*>(gpu::shared_memory<char>() + Team::index_in_block() * kTeamBytes)),
        image_(s_.image, kTeamBytes),
        n_(n),
        skipped_(kTiles - ceil_div(n, kSide)),
        i_(Team::rank() / kSide),
        j_(Team::rank() % kSide) {}

  // Returns whether this thread's entries are finite.
  SHOAL_DEVICE bool load(const Matrix<T>& from) {
    image_.load(from, n_, n_);
    Extent<R> extent;
    for_lower([&](T& x, bool present, const T* entry, int a, int b) {
      x = present ? gpu::Packet<T, 1>::load(entry).at[0] : T(0);
      extent.add(x = a == b && i_ == j_ ? T(real(x)) : from.oriented(x));
    });
    return extent.probe == 0;
  }

  // Returns the order of the first minor that is not positive definite, or 0.
  SHOAL_DEVICE int factor() {
    int minor = 0;
    gpu::for_constants<0, kTiles>([&](auto tile) {
      constexpr int kFirst = decltype(tile)::value;
      const int start = (kFirst - skipped_) * kSide, steps = start < 0 ? 0 : smaller(n_ - start, kSide);
      SHOAL_UNROLL_BY(1)
      for (int k = 0; k < steps; ++k) {
        auto& column = s_.columns[k & 1];
        if (j_ == k) column.template write<kFirst, kTiles>(i_, [&](int a) { return a_[a][kFirst]; });
        Team::sync();
        const R pivot = real(column(k, kFirst));
        if (Team::rank() == 0) s_.pivots(k, kFirst) = pivot;
        if (minor == 0 && !(pivot > 0)) minor = start + k + 1;
        update<kFirst>(column, k, inverse_root_of(pivot));
      }
    });
    Team::sync();
    return minor;
  }

  SHOAL_DEVICE void store(const Matrix<T>& to, Part part) {
    R inverses[kTiles];
    s_.pivots.read(j_, inverses);
    SHOAL_UNROLL
    for (int b = 0; b < kTiles; ++b) {
      if (b < skipped_) continue;
      const R root = sqrt(inverses[b]);
      inverses[b] = reciprocal(root);
      if (i_ == j_) a_[b][b] = root;
    }
    for_lower([&](T& x, bool present, T* entry, int a, int b) {
      if (present) gpu::Packet<T, 1>{to.oriented(a == b && i_ == j_ ? x : x * inverses[b])}.store(entry);
    });
    image_.store(to, n_, n_, part);
  }

 private:
  // A pivot may be subnormal.
  SHOAL_DEVICE static R inverse_root_of(R pivot) {
    const R boost = pivot < kSmallestNormal<R> ? 1 / kEps<R> : 1;
    return inverse_root(pivot * boost * boost) * boost;
  }

  // Calls f(register, whether the matrix has it, its address in the image, a, b) for this thread's places in the lower
  // tiles.
  template <class F>
  SHOAL_DEVICE void for_lower(F f) {
    const int shift = skipped_ * kSide;
    SHOAL_UNROLL
    for (int a = 0; a < kTiles; ++a) {
      T* row = &image_(a * kSide + i_ - shift, j_ - shift);
      const int first = a < kTiles - 1 || a * kSide + i_ - shift < n_ ? skipped_ : kTiles;
      SHOAL_UNROLL
      for (int b = 0; b <= a; ++b) f(a_[a][b], b >= first && (b < a || j_ <= i_), row + b * kSide, a, b);
    }
  }

  // A -= l l^H below and beside entry k of tile kFirst, where l is the column times `scale`.
  template <int kFirst>
  SHOAL_DEVICE void update(const gpu::CyclicVector<T, kSide, kTiles>& column, int k, R scale) {
    T across[kTiles];
    column.template read<kFirst>(j_, across);
    SHOAL_UNROLL
    for (int b = kFirst; b < kTiles; ++b) across[b] = b > kFirst || j_ > k ? conj(across[b]) * scale : T(0);
    auto own = column.run(i_, kFirst);
    SHOAL_UNROLL
    for (int a = kFirst; a < kTiles; ++a) {
      if (a > kFirst && a % column.kRun == 0) own = column.run(i_, a);
      const T down = a > kFirst || i_ > k ? own.at[a % column.kRun] * -scale : T(0);
      SHOAL_UNROLL
      for (int b = kFirst; b <= a; ++b) a_[a][b] = mul_add(down, across[b], a_[a][b]);
    }
  }

  Shared& s_;
  Image image_;
  int n_, skipped_, i_, j_;
  T a_[kTiles][kTiles];
};

template <class T, class Method>
__global__ void __launch_bounds__(Method::Team::kBlockSize, Method::kBlocks)
    cholesky_cyclic_kernel(const SHOAL_GRID_CONSTANT CholeskyProblem p) {
  using Team = typename Method::Team;
  constexpr int kSize = Team::kBlockSize / Team::kPerBlock;
  // A spare team repeats the last matrix, and has read it before it can be overwritten.
  const Index m = smaller(Team::matrix(), p.a.count - 1);
  Method method(p.a.rows);
  const bool finite = !gpu::own_team_any<kSize>(!method.load(p.a.matrix<T>(m)));
  const int minor = method.factor(), info = finite ? minor : SHOAL_INFO_NOT_FINITE;
  Matrix<T> factor = p.factor.matrix<T>(m);
  if (m != Team::matrix()) factor.data = nullptr;
  method.store(factor, p.written());
  if (m != Team::matrix()) return;
  if (Team::rank() == 0) p.info[m] = info;
  if (info != 0) fill_with_nan(factor, p.a.rows, p.a.rows, p.written(), Team::rank(), kSize);
}

// Returns f(kernel, grid) for the matrix's bucket.
template <class Result, class F>
Result with_kernel(const Batch& a, F f) {
  return gpu::with_bucket<kCholeskyCyclicBuckets, Result>(a.dtype, a.rows, [&]<class T, Bucket kBucket>() {
    using Method = CyclicCholesky<T, kBucket.threads, kBucket.order / kBucket.threads>;
    return f(cholesky_cyclic_kernel<T, Method>, Method::Team::grid(a.count, Method::kTeamBytes));
  });
}

}  // namespace

bool cyclic_fits(Context& context, const CholeskyProblem& p) {
  return fits_a_bucket<kCholeskyCyclicBuckets>(context, p) &&
         with_kernel<bool>(p.a, [&](auto /*kernel*/, gpu::Grid grid) { return grid.fits(context); });
}

void cholesky_cyclic(Context& context, const CholeskyProblem& p) {
  with_kernel<void>(p.a, [&](auto kernel, gpu::Grid grid) { gpu::launch(context, kernel, grid, p); });
}

}  // namespace shoal::impl
