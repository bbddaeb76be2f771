// The staged method's reduction to tridiagonal form by Householder's reflections, from the last row up, with the whole
// matrix in registers.
#pragma once

#include "gpu/async_copy.hpp"
#include "math/grading.hpp"
#include "math/reflector.hpp"
#include "ops/eigh/staged_handover.hpp"
#include "ops/eigh/tuning.hpp"

namespace shoal::impl {

// Thread (p, q) of P x Q has the entries (r P + p, c Q + q), so that all parts shrink evenly. A number that it reads
// from shared memory serves a whole line of them, and the scalar work of a step is shared by few threads.
// The leading square of order kRest is left to another kernel.
template <class T, int N, int P, int Q, int kRest>
class Reduction {
  static_assert(N % P == 0 && P % Q == 0 && P % 2 == 0 && 2 * Q <= gpu::kWarp && N % 4 == 0 && kRest % P == 0);
  using R = Real<T>;
  static constexpr int kThreads = P * Q, kRows = N / P, kCols = N / Q, kWide = 16 / sizeof(T);
  using Run = gpu::Packet<T, kWide>;
  SHOAL_INLINE static constexpr int triangle(int row) { return row * (row + 1) >> 1; }

 public:
  using Team = gpu::Team<kThreads>;
  static constexpr int kOrder = N;
  struct alignas(16) Shared {
    union {
      T lower[round_up(triangle(N), kWide)];
      struct {
        T u[2][round_up(N, kReflectorChunk)], product[N], tau[N];
        R d[N], e[N];
      } steps;
    };
    alignas(16) R sizes[N];
    int origins[N];
    R partial[3][Team::kWarps];
  };
  static constexpr int kBytes = Team::template stride<T>(sizeof(Shared));
  static constexpr int kRegisters = (kRows * kCols + kRows + kCols / 2) * int{sizeof(T)} / 4 + 22;

  SHOAL_DEVICE explicit Reduction(int n)
      : s_(*reinterpret_cast<Shared*>(gpu::shared_memory<char>() + own_offset())),
        n_(n),
        steps_(kThreads < gpu::kWarp ? int(gpu::warp_max(n)) : n) {}

  // Scales the staged matrix, and finds whether it is graded if `grades`.
  SHOAL_DEVICE Outline<R> examine(bool grades) const {
    Outline<R> outline = survey();
    if (grades && find_sizes(outline) && outline.structure == Structure::level) outline.structure = Structure::graded;
    return outline;
  }

  // Copies the lower triangle along memory, and pads it with zeros as far as the steps read.
  SHOAL_DEVICE void stage(const Matrix<T>& from) const {
    // A thread takes a column from its end up, or else a row from its start.
    const bool by_rows = from.row_major();
    const Index step = by_rows ? -from.row_stride : from.col_stride;
    for_own(n_, [&](int own) {
      const T* source = by_rows ? &from(n_ - 1, own) : &from(own, 0);
      T* to = s_.lower + (by_rows ? triangle(n_ - 1) + own : triangle(own));
      int distance = by_rows ? 1 - n_ : 1;
      SHOAL_UNROLL_BY(1)
      for (int left = by_rows ? n_ - own : own + 1; left > 0; left -= 4) {
        SHOAL_UNROLL
        for (int k = 0; k < 4; ++k, source += step, to += distance, distance += int{by_rows})
          if (k < left) gpu::start_copy(to, source);
      }
    });
    const int padding = round_up(triangle(round_up(steps_, P)), kWide) - triangle(n_);
    for_own(padding, [&](int k) { s_.lower[triangle(n_) + k] = T(0); });
    gpu::finish_copies();
  }

  // From shared memory into the registers, with the rows in ascending order of size if `sort`.
  SHOAL_DEVICE void take(bool sort, bool conjugated) {
    for_own(N, [&](int i) { s_.origins[sort && i < n_ ? rank_among(s_.sizes, n_, i) : i] = i; });
    Team::sync();
    // In bytes: entry (i, j) or its mirror image is at the larger of starts[i] + j and starts[j] + i.
    int rows[kRows], starts[kRows];
    SHOAL_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const int i = s_.origins[r * P + p()];
      rows[r] = i * int{sizeof(T)}, starts[r] = own_offset() + triangle(i) * int{sizeof(T)};
    }
    SHOAL_UNROLL
    for (int c = 0; c < kCols; ++c) {
      if (c * Q % P == 0 && c * Q >= steps_) break;
      const int j = s_.origins[c * Q + q()], col = j * int{sizeof(T)},
                start = own_offset() + triangle(j) * int{sizeof(T)};
      SHOAL_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const T x = *reinterpret_cast<const T*>(gpu::shared_memory<char>() + larger(starts[r] + col, start + rows[r]));
        a_[r][c] = select((rows[r] < col) != conjugated, conj(x), x);
      }
    }
    Team::sync();
  }

  // Writes the reflectors as they come, if `reflectors` is not null. The steps stay rolled while they reach the same
  // registers, which keeps the code within the instruction cache.
  SHOAL_DEVICE void reduce(T* reflectors) {
    gpu::for_constants<kRows, kRest / P, -1>([&](auto live) {
      constexpr int kLive = decltype(live)::value;
      SHOAL_UNROLL_BY(1)
      for (int k = smaller(kLive * P, steps_) - 1; k >= (kLive - 1) * P; --k) {
        T* u = s_.steps.u[k & 1];
        if (Team::kWarps == 1 || gpu::warp_index() == (k & (P - 1)) * Q / gpu::kWarp) publish<kLive>(k, u);
        Team::sync();
        const int length = reflectors != nullptr && k < n_ ? round_up(k, kReflectorChunk) : 0;
        SHOAL_UNROLL
        for (int first = 0; first < round_up(kLive * P, kReflectorChunk); first += kThreads * kWide)
          if (const int j = first + Team::rank() * kWide; j < length)
            Run::load(u + j).store(reflectors + (reflector_start(k) + j));
        if (kLive > 1 || k > 1) reflect<kLive>(u, s_.steps.tau[k]);  // H[1] is a phase, which leaves d[0] as it is
      }
    });
  }

  // `whole` tells whether the last row is the matrix's.
  SHOAL_DEVICE void store(const Handover& to, Index m, bool vectors, bool whole) const {
    const Rows<R> tridiagonal = to.tridiagonal<R>(m);
    for_own(n_ - kRest, [&](int row) {
      const int k = kRest + row;
      tridiagonal[0][k] = s_.steps.d[k];
      if (k > 0) tridiagonal[1][k - 1] = s_.steps.e[k - 1];
      if (vectors) to.tau<T>(m)[k] = k > 0 ? s_.steps.tau[k] : T(0);
    });
    if (whole && n_ > 0 && Team::rank() == 0) tridiagonal[1][n_ - 1] = 0;
    gpu::for_constants<0, kRest / P>([&](auto index) {
      constexpr int kRow = decltype(index)::value;
      const int i = kRow * P + p();
      T* row = to.rest<T>(m)[i] + q();
      SHOAL_UNROLL
      for (int c = 0; c < (kRow + 1) * P / Q; ++c) {
        const T x = a_[kRow][c];
        if (i < n_) row[c * Q] = select(c >= kRow * P / Q && c * Q + q() == i, T(real(x)), x);
      }
    });
  }

 private:
  SHOAL_DEVICE static int own_offset() { return Team::index_in_block() * kBytes; }
  // Shared memory serves two lanes at once if they are neighbours, or next but one, and read the same address. This
  // numbering gives that to the reads along rows and to those along columns.
  SHOAL_DEVICE static int p() { return Team::rank() / (2 * Q) * 2 + Team::rank() % 2; }
  SHOAL_DEVICE static int q() { return Team::rank() / 2 % Q; }
  template <class X>
  SHOAL_DEVICE static X row_sum(X x) {
    return gpu::reduce_lanes<2 * Q, 2>(x);
  }

  template <int kInFlight = 1, class F>
  SHOAL_DEVICE static void for_own(int count, F f) {
    SHOAL_UNROLL_BY(kInFlight)
    for (int i = Team::rank(); i < count; i += kThreads) f(i);
  }
  SHOAL_DEVICE T& diagonal(int i) const { return s_.lower[triangle(i) + i]; }

  // Scales the triangle, and makes its diagonal real.
  SHOAL_DEVICE Outline<R> survey() const {
    Extent<R> on, off;
    for_own(n_, [&](int i) { on.add(s_.sizes[i] = real(diagonal(i))), diagonal(i) = T(0); });
    Team::sync();
    for_own<4>(ceil_div(triangle(n_), kWide), [&](int k) {
      const Run run = Run::load(s_.lower + k * kWide);
      SHOAL_UNROLL
      for (const T& x : run.at) off.add(x);
    });
    const R off_diagonal = Team::reduce(off.value(), s_.partial[0], gpu::Larger{});
    const R extent = larger(Team::reduce(on.value(), s_.partial[1], gpu::Larger{}), off_diagonal);
    const Scaling<R> scaling = lifted_scaling(extent, off_diagonal);
    for_own<4>(ceil_div(triangle(n_), kWide), [&](int k) {
      Run run = Run::load(s_.lower + k * kWide);
      SHOAL_UNROLL
      for (T& x : run.at) x = scaling.apply(x);
      run.store(s_.lower + k * kWide);
    });
    Team::sync();
    for_own(n_, [&](int i) { diagonal(i) = scaling.apply(s_.sizes[i]); });
    Team::sync();
    return {scaling, scaling.apply(extent),
            off_diagonal == 0 || !scaling.finite() ? Structure::diagonal : Structure::level};
  }

  // Returns whether a row is small.
  SHOAL_DEVICE bool find_sizes(const Outline<R>& outline) const {
    const RowSizes<R> sizes = {outline.largest};
    R small = 0;
    for_own(n_, [&](int i) {
      const auto entry = [&](int j) { return s_.lower[larger(triangle(i) + j, triangle(j) + i)]; };
      s_.sizes[i] = sizes.of(n_, i, entry);
      if (sizes.small(s_.sizes[i])) small = 1;
    });
    return Team::reduce(small, s_.partial[2], gpu::Larger{}) != 0;
  }

  // The threads that hold row k make H[k], which clears column k above its entry k - 1.
  template <int kLive>
  SHOAL_DEVICE void publish(int k, T* u) const {
    constexpr int kLiveCols = kLive * P / Q, kInner = (kLive - 1) * P / Q - 1;  // the columns that are left of the head
    const T(&row)[kCols] = a_[kLive - 1];
    const int edge = k - 1 - q();  // c Q of the head, if this thread has it
    T head = T(0), last = T(0);
    R tails[2] = {};
    SHOAL_UNROLL
    for (int c = 0; c < kLiveCols; ++c) {
      if (c < kInner || c * Q < edge) tails[c % 2] = dot_add(row[c], row[c], tails[c % 2]);
      if (c >= kInner) head = c * Q == edge ? conj(row[c]) : head, last = c * Q == edge + 1 ? row[c] : last;
    }
    R tail = row_sum(tails[0] + tails[1]);
    if constexpr (kIsComplex<T>) tail = mul_add(head.im, head.im, tail);
    const auto h = make_reflector(head, mul_add(real(head), real(head), tail), tail > kLeastSquares<R>);
    if (p() != (k & (P - 1))) return;
    SHOAL_UNROLL
    for (int c = 0; c < round_up(kLive * P, kReflectorChunk) / Q; ++c) {
      const T x = c < kLiveCols ? conj(row[smaller(c, kLiveCols - 1)]) : T(0);
      u[c * Q + q()] = c < kInner || c >= kLiveCols || c * Q < edge ? x : (c * Q == edge ? h.head : T(0));
    }
    if ((edge & (Q - 1)) == 0 && (kLive > 1 || k > 0)) s_.steps.tau[k] = h.tau, s_.steps.e[k - 1] = h.beta;
    if (((edge + 1) & (Q - 1)) == 0) s_.steps.d[k] = real(last);
  }

  // Sums x[r] along the rows, and calls f(r, sum) in the thread whose q is r % Q. Each level halves the list.
  template <int kBit, int kCount, class F>
  SHOAL_DEVICE static void scatter_sums(const T (&x)[kCount], F f) {
    if constexpr (kBit == Q) {
      SHOAL_UNROLL
      for (int k = 0; k < kCount; ++k) f(k * Q, x[k]);
    } else {
      const bool odd = (q() & kBit) != 0;
      T kept[ceil_div(kCount, 2)];
      SHOAL_UNROLL
      for (int k = 0; k < kCount; k += 2) {
        const T low = x[k], high = x[smaller(k + 1, kCount - 1)];
        kept[k / 2] = select(odd, high, low) + gpu::shuffle_xor(select(odd, low, high), 2 * kBit);
      }
      scatter_sums<2 * kBit>(kept, f);
    }
  }

  // H^H A H = A - u y^H + (gamma u - y) u^H, with y = tau A u and gamma = |tau|^2 u^H A u.
  template <int kLive>
  SHOAL_DEVICE void reflect(const T* u, T tau) {
    constexpr int kLiveCols = kLive * P / Q;
    T* y = s_.steps.product;
    T factors[kLive] = {};
    SHOAL_UNROLL
    for (int c = 0; c < kLiveCols; ++c) {
      const T x = u[c * Q + q()];
      SHOAL_UNROLL
      for (int r = 0; r < kLive; ++r) factors[r] = mul_add(a_[r][c], x, factors[r]);
    }
    scatter_sums<1>(factors, [&](int first, T sum) {
      if (first + Q <= kLive || first + q() < kLive) y[(first + q()) * P + p()] = tau * sum;
    });
    Team::sync();
    T dot = T(0);
    SHOAL_UNROLL
    for (int r = 0; r < kLive; ++r) factors[r] = u[r * P + p()];
    SHOAL_UNROLL
    for (int c = 0; c < kLiveCols; ++c) {
      const T x = conj(y[c * Q + q()]);
      dot = mul_add(u[c * Q + q()], x, dot);
      SHOAL_UNROLL
      for (int r = 0; r < kLive; ++r) a_[r][c] = mul_add(-factors[r], x, a_[r][c]);
    }
    const R gamma = row_sum(real(tau * dot));
    SHOAL_UNROLL
    for (int r = 0; r < kLive; ++r) factors[r] = mul_add(gamma, factors[r], -y[r * P + p()]);
    // A barrier makes the assembler load u again, where keeping it would spill.
    if constexpr (kLive > kRows - 2) gpu::sync_warp();
    SHOAL_UNROLL
    for (int c = 0; c < kLiveCols; ++c) {
      const T x = conj(u[c * Q + q()]);
      SHOAL_UNROLL
      for (int r = 0; r < kLive; ++r) a_[r][c] = mul_add(factors[r], x, a_[r][c]);
    }
  }

  Shared& s_;
  int n_, steps_;  // the teams of a warp keep in step
  T a_[kRows][kCols];
};

// If `resumes`, it goes on with what the kernel of a larger bucket has left.
template <class T, class Tiles, class Team = typename Tiles::Team>
__global__ void __launch_bounds__(Team::kBlockSize, blocks_with(Tiles::kRegisters, Team::kBlockSize))
    staged_reduce_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Handover to,
                         bool resumes) {
  const int n = smaller(p.order(Team::matrix()), Tiles::kOrder);
  if (!gpu::block_any(n > 0)) return;
  const Index m = smaller(Team::matrix(), p.a.count - 1);
  Tiles reduction(n);
  const Rows<T> rest = to.rest<T>(m);
  const Matrix<T> a = resumes ? Matrix<T>{rest.data, rest.stride, 1} : p.a.matrix<T>(m);
  reduction.stage(a);
  bool graded = false;
  if (!resumes) {
    const auto outline = reduction.examine(!p.v || p.a.rows <= kLargestGradedEighOrder);
    graded = outline.structure == Structure::graded;
    if (n > 0 && Team::rank() == 0) {
      to.outline<Real<T>>(m) = outline;
      if (graded && p.v) p.info[m] = kDeferred;
    }
    if (Team::kWarps == 1 && p.v && !gpu::warp_any(n > 0 && !graded)) return;
  }
  reduction.take(graded, a.conjugated);
  reduction.reduce(p.v ? to.reflectors<T>(m) : nullptr);
  reduction.store(to, m, bool(p.v), !resumes);
}

template <class T>
bool staged_reduce_fits(Context& context, int n) {
  return gpu::with_bucket_of<kEighReduceBuckets, T, bool>(n, [&]<class, ReduceBucket kBucket>() {
    using Tiles = Reduction<T, kBucket.order, kBucket.down, kBucket.across, kBucket.rest>;
    return Tiles::Team::grid(1, Tiles::kBytes).fits(context);
  });
}

template <class T>
void staged_reduce(Context& context, const Eigenproblem& p, const Handover& handover) {
  for (int n = p.a.rows; n > 0;) {
    gpu::with_bucket_of<kEighReduceBuckets, T>(n, [&]<class, ReduceBucket kBucket>() {
      using Tiles = Reduction<T, kBucket.order, kBucket.down, kBucket.across, kBucket.rest>;
      static_assert(kBucket.rest == 0 || bucket_for(kEighReduceBuckets, kDtype<T>, kBucket.rest).order == kBucket.rest);
      gpu::launch(context, staged_reduce_kernel<T, Tiles>, Tiles::Team::grid(p.a.count, Tiles::kBytes), p, handover,
                  n < p.a.rows);
      n = kBucket.rest;
    });
  }
}

}  // namespace shoal::impl
