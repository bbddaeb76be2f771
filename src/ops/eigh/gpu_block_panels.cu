// The reduction to tridiagonal form of a matrix that stays in memory. Within a panel of steps the triangle is only
// read, and its update A -= U W^H + W U^H is one matrix product at the end (Dongarra, Sorensen and Hammarling, "Block
// reduction of matrices to condensed forms for eigenvalue computations", J. Comput. Appl. Math. 27, 1989).
//
// Any number of blocks share a matrix. They meet twice a step: for the column x, and for the parts of A u.
#include "gpu/buckets.hpp"
#include "gpu/scattered_sum.hpp"
#include "gpu/together.hpp"
#include "math/grading.hpp"
#include "math/reflector.hpp"
#include "ops/eigh/block_stages.hpp"

namespace shoal::impl {
namespace {

constexpr int kSteps = gpu::kWarp, kMostBlocks = 512;
constexpr int kWarps = kSpillsSooner ? 8 : 16;

// One launch.
struct Panel {
  Orders orders;
  int blocks;  // for each matrix

  SHOAL_DEVICE int steps(int n) const { return smaller(n, orders.top) - orders.bottom; }
};

// `work` holds the rows W, U and W again, so that both factors of the update are runs of it. Then come the sums.
template <class T>
struct PanelWork {
  using R = Real<T>;
  Rows<T> w, u, w_again;
  T* dots;       // W^H u and U^H u
  Rows<T> sums;  // the tiles' terms of A u
  R *squares, *gammas;

  SHOAL_INLINE static Index bytes(Index pitch) {
    return ((3 * kSteps + 2 + pitch / gpu::kWarp) * pitch + 2 * kSteps + 2 * kMostBlocks) * Index{sizeof(T)};
  }
  SHOAL_DEVICE PanelWork(std::byte* memory, int pitch, int steps)
      : w{reinterpret_cast<T*>(memory), pitch},
        u{w[steps], pitch},
        w_again{u[steps], pitch},
        dots(w[3 * kSteps]),
        sums{dots + 2 * kSteps + 2 * kMostBlocks, pitch},
        squares(reinterpret_cast<R*>(dots + 2 * kSteps)),
        gammas(squares + kMostBlocks) {}
};

template <class T>
class PanelHouseholder {
  using R = Real<T>;
  // A warp's tile has 32 rows of a packet for each lane, and kFlight of those are on their way at a time.
  static constexpr int kRun = 16 / sizeof(T), kWide = kRun * gpu::kWarp, kFlight = 8;
  using Run = gpu::Packet<T, kRun>;

 public:
  struct Shared {
    // What multiplies the earlier steps' U and W in A u, and in the next column.
    gpu::Packet<T, 4> factors[kSteps];
    T products[kWarps][gpu::kWarp], columns[kWarps][gpu::kWarp];
    T w_head;
    R shift, squares[kWarps], gammas[kWarps];
  };

  SHOAL_DEVICE PanelHouseholder(const Reductions<T>& r, const Panel& panel, Share share, int steps)
      : s_(*gpu::shared_memory<Shared>()),
        a_{r.reflectors[share.m], r.pitch},
        work_(r.work[share.m], r.pitch, steps),
        barrier_(r.arrivals[share.m] + panel.orders.bottom / 4, panel.blocks),
        block_(share.part),
        blocks_(panel.blocks),
        steps_(steps) {}

  // Step j makes the reflector of row r, and finishes that of the row below.
  SHOAL_DEVICE void reduce(int r, R* d, R* e, T* tau) {
    for (int j = 0;; ++j, --r) {
      if (j > 0) find_factors(j - 1, r);
      const R squares = finish_and_begin(j, r, d);
      if (j == steps_) return;
      post(squares, s_.squares, work_.squares);
      const T head = work_.u[j][r - 1];
      const R length = gather(work_.squares);
      h_ = make_reflector(head, length, length > kLeastSquares<R>);
      if (block_ == 0 && gpu::thread_index() == 0) e[r - 1] = h_.beta, tau[r - 1] = h_.tau;
      post(multiply(j, r), s_.gammas, work_.gammas);
    }
  }

 private:
  // Leaves the block's sum of x for the others, and waits for them.
  SHOAL_DEVICE void post(R x, R* partial, R* sums) {
    x = gpu::reduce_block(x, partial);
    if (gpu::thread_index() == 0) sums[block_] = x;
    barrier_.sync();
  }
  SHOAL_DEVICE R gather(const R* sums) const {
    R sum = 0;
    SHOAL_UNROLL_BY(4)
    for (int k = gpu::lane_index(); k < blocks_; k += gpu::kWarp) sum += sums[k];
    return gpu::reduce_lanes<gpu::kWarp>(sum);
  }

  // Every `step`-th of the tiles' terms of entry i of A u, where u has `length` entries. Those from its row come first,
  // and those from its column have the number of their strip, plus one.
  SHOAL_DEVICE T terms(int i, int length, int first, int step) const {
    const int in_row = i / kWide + 1, skipped = i / gpu::kWarp + 1 - in_row;
    const int count = ceil_div(length, gpu::kWarp) + 1 - skipped;
    T sum = T(0);
    SHOAL_UNROLL_BY(8)
    for (int k = first; k < count; k += step) sum += work_.sums[k < in_row ? k : k + skipped][i];
    return sum;
  }

  // For reflector j, whose head is entry r. The next column needs that entry of its w at once.
  SHOAL_DEVICE void find_factors(int j, int r) {
    if (gpu::warp_index() == 0) {
      const int k = gpu::lane_index();
      T of_u = T(0), of_w = T(0), u = T(0), w = T(0);
      if (k < j) of_u = work_.dots[2 * k], of_w = work_.dots[2 * k + 1], u = work_.u[k][r], w = work_.w[k][r];
      const T product = terms(r, r + 1, k, gpu::kWarp) - mul_add(u, of_u, w * of_w);
      s_.factors[k] = {of_u, of_w, conj(w), conj(u)};
      const R rho = real(h_.tau), earlier = gpu::reduce_lanes<gpu::kWarp>(dot_add(rho * of_u, of_w, R(0)));
      const R ratio = rho > 0 ? dot_add(h_.tau, h_.tau * reciprocal(rho), R(0)) : R(0);
      const R shift = (earlier - gather(work_.gammas) / 2) * ratio;
      const T w_head = mul_add(shift, h_.head, h_.tau * gpu::reduce_lanes<gpu::kWarp>(product));
      if (k == 0) s_.shift = shift, s_.w_head = w_head;
    }
    gpu::sync_block();
  }

  // w = tau A u + shift u of step j - 1, and the column x of step j, which is left in the place of its u. Returns this
  // thread's part of |x|^2. A run of 32 entries has several warps if there are enough.
  SHOAL_DEVICE R finish_and_begin(int j, int r, R* d) {
    const int runs = r / gpu::kWarp + 1, lane = gpu::lane_index();
    int slices = 1;
    while (2 * slices <= kWarps && 2 * slices * runs <= blocks_ * kWarps) slices *= 2;
    const int slice = gpu::warp_index() % slices, each = kWarps / slices;
    R squares = 0;
    for (int first = block_ * each; first < runs; first += blocks_ * each) {
      const int i = (first + gpu::warp_index() / slices) * gpu::kWarp + lane;
      const bool writes = slice == 0 && i <= r;
      T product = T(0), x = writes ? conj(a_[r][i]) : T(0);
      const T u = writes && j > 0 && i < r ? work_.u[j - 1][i] : h_.head;
      if (j > 0 && i <= r) {
        product = terms(i, r + 1, slice, slices);
        SHOAL_UNROLL_BY((sizeof(T) == 16 ? 4 : 8))
        for (int k = slice; k < j - 1; k += slices) {
          const T earlier_u = -work_.u[k][i], earlier_w = -work_.w[k][i];
          const auto [f] = s_.factors[k];
          product = mul_add(earlier_u, f[0], mul_add(earlier_w, f[1], product));
          x = mul_add(earlier_u, f[2], mul_add(earlier_w, f[3], x));
        }
      }
      if (slices > 1) {
        s_.products[gpu::warp_index()][lane] = product, s_.columns[gpu::warp_index()][lane] = x;
        gpu::sync_block();
        for (int k = 1; k < slices && writes; ++k)
          product += s_.products[gpu::warp_index() + k][lane], x += s_.columns[gpu::warp_index() + k][lane];
      }
      if (!writes) continue;
      if (j > 0) {
        const T w = i == r ? s_.w_head : mul_add(s_.shift, u, h_.tau * product);
        work_.w[j - 1][i] = work_.w_again[j - 1][i] = w, work_.u[j - 1][i] = a_[r + 1][i] = u;
        x = mul_add(-u, conj(s_.w_head), mul_add(-w, conj(h_.head), x));
      }
      if (j == steps_) continue;
      if (i == r) d[r] = real(x);
      if (i < r) work_.u[j][i] = x, squares = dot_add(x, x, squares);
    }
    return squares;
  }

  // Entries first ... of u, which has r of them.
  template <bool kEdge>
  SHOAL_DEVICE Run u_at(const T* x, int first, int r) const {
    if (!kEdge) return Run::load(x + first);
    Run u = first < r ? Run::load(x + first) : Run{};
    SHOAL_UNROLL
    for (int e = 0; e < kRun; ++e) u.at[e] = select(first + e < r - 1, u.at[e], select(first + e < r, h_.head, T(0)));
    return u;
  }

  // The warps share the tiles of A u and the earlier steps' products with u. They take them in the opposite order at
  // every other step, which finds the last ones still in cache. Returns this thread's part of re(tau) u^H A u.
  SHOAL_DEVICE R multiply(int j, int r) {
    const int side = ceil_div(r, kWide), jobs = side * (side + 1) / 2 * kRun + 2 * j;
    const int own = gpu::warp_index() * blocks_ + block_, all = blocks_ * kWarps, turns = ceil_div(jobs - own, all);
    R gamma = 0;
    for (int turn = 0; turn < turns; ++turn) {
      const int job = own + (j % 2 == 0 ? turn : turns - 1 - turn) * all, tile = job - 2 * j;
      if (tile < 0) {
        dot_with_u((job % 2 == 0 ? work_.w : work_.u)[job / 2], work_.u[j], r, work_.dots[job]);
        continue;
      }
      const int square = tile / kRun;
      int down = int((sqrt(8 * float(square) + 1) - 1) / 2);
      down += int{(down + 1) * (down + 2) / 2 <= square} - int{down * (down + 1) / 2 > square};
      const int top = down * kWide + tile % kRun * gpu::kWarp, left = (square - down * (down + 1) / 2) * kWide;
      if (top >= r) continue;
      gamma += left + kWide > top || top + gpu::kWarp >= r ? multiply_tile<true>(work_.u[j], top, left, r)
                                                           : multiply_tile<false>(work_.u[j], top, left, r);
    }
    return gamma;
  }

  SHOAL_DEVICE void dot_with_u(const T* y, const T* x, int r, T& result) const {
    const int whole = (r - 1) / kRun * kRun;
    T sums[kRun] = {};
    SHOAL_UNROLL_BY(kFlight)
    for (int i = gpu::lane_index() * kRun; i < whole; i += kWide) {
      const Run earlier = Run::load(y + i), u = Run::load(x + i);
      SHOAL_UNROLL
      for (int e = 0; e < kRun; ++e) sums[e] = mul_add(conj(earlier.at[e]), u.at[e], sums[e]);
    }
    const int i = whole + gpu::lane_index();
    T sum = i < r ? conj(y[i]) * (i == r - 1 ? h_.head : x[i]) : T(0);
    SHOAL_UNROLL
    for (int e = 0; e < kRun; ++e) sum += sums[e];
    sum = gpu::reduce_lanes<gpu::kWarp>(sum);
    if (gpu::lane_index() == 0) result = sum;
  }

  // An entry below the diagonal counts for its row and for its column. kEdge tiles reach the diagonal or the head.
  template <bool kEdge>
  SHOAL_DEVICE R multiply_tile(const T* x, int top, int left, int r) const {
    constexpr int kSame = gpu::kWarp / kFlight;
    const int lane = gpu::lane_index(), col = left + lane * kRun;
    const Run u = u_at<kEdge>(x, col, r);
    const R rho = real(h_.tau);
    Run down = {};
    R gamma = 0;
    SHOAL_UNROLL_BY((kEdge && sizeof(T) > 4 ? 1 : 2))
    for (int first = top; first < top + gpu::kWarp; first += kFlight) {
      Run rows[kFlight], own[kFlight / kRun];
      SHOAL_UNROLL
      for (int k = 0; k < kFlight; ++k)
        rows[k] = !kEdge || (col <= first + k && first + k < r) ? Run::load(a_[first + k] + col) : Run{};
      SHOAL_UNROLL
      for (int k = 0; k < kFlight; k += kRun) own[k / kRun] = u_at<kEdge>(x, first + k, r);
      T across[kFlight] = {};
      SHOAL_UNROLL
      for (int k = 0; k < kFlight; ++k) {
        const T weight = own[k / kRun].at[k % kRun];
        SHOAL_UNROLL
        for (int e = 0; e < kRun; ++e) {
          const T entry = rows[k].at[e], below = select(!kEdge || col + e < first + k, entry, T(0));
          across[k] = mul_add(select(kEdge && col + e == first + k, T(real(entry)), below), u.at[e], across[k]);
          down.at[e] = mul_add(conj(below), weight, down.at[e]);
        }
        if (kEdge) gamma = dot_add(rho * weight, across[k], gamma);
      }
      const T sum = gpu::reduce_scattered(across);
      if (const int i = first + lane / kSame; lane % kSame == 0 && i < r) work_.sums[left / kWide][i] = sum;
    }
    if (kEdge && col >= smaller(top + gpu::kWarp, r)) return gamma;
    down.store(work_.sums[top / gpu::kWarp + 1] + col);
    SHOAL_UNROLL
    for (int e = 0; e < kRun; ++e) gamma = dot_add(rho * u.at[e], down.at[e], gamma);
    return kEdge ? gamma : 2 * gamma;
  }

  Shared& s_;
  Rows<T> a_;
  PanelWork<T> work_;
  gpu::GroupBarrier barrier_;
  int block_, blocks_, steps_;
  Reflector<T> h_ = {};
};

template <class T>
__global__ void __launch_bounds__(kWarps* gpu::kWarp, 1)
    panel_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r, Panel panel) {
  const Share share = share_of_block(panel.blocks);
  const int steps = panel.steps(p.order(share.m));
  if (steps <= 0) return;
  PanelHouseholder<T>(r, panel, share, steps)
      .reduce(panel.orders.bottom + steps - 1, r.d[share.m], r.e[share.m], r.tau[share.m]);
}

template <class T>
struct PanelUpdate {
  Eigenproblem p;
  Reductions<T> r;
  Panel panel;

  SHOAL_DEVICE gpu::TensorTerms<T> operator()(Index m) const {
    const int steps = panel.steps(p.order(m)), order = steps > 0 ? panel.orders.bottom : 0;
    const PanelWork<T> work(r.work[m], r.pitch, steps);
    return {{work.w.data, r.pitch},
            {work.u.data, r.pitch, true},
            {r.reflectors[m], r.pitch},
            order,
            order,
            2 * steps,
            -1,
            1,
            true};
  }
};

}  // namespace

template <class T>
Index panel_work_bytes(int pitch) {
  return round_up(PanelWork<T>::bytes(pitch), 128);
}

template <class T>
void reduce_by_panels(Context& context, const Eigenproblem& p, const Reductions<T>& r, Orders orders, int blocks) {
  for (int k = ceil_div(orders.top - orders.bottom, kSteps); k > 0; --k) {
    const int bottom = orders.bottom + (k - 1) * kSteps, top = smaller(orders.top, bottom + kSteps);
    Panel panel = {{top, bottom}, int(smaller<Index>(blocks / r.chunk, smaller(ceil_div(top, 10), kMostBlocks)))};
    const auto grid = [&] {
      return gpu::Grid{p.a.count * panel.blocks, kWarps * gpu::kWarp, sizeof(typename PanelHouseholder<T>::Shared)};
    };
    while (panel.blocks > 1 && !gpu::launch_together(context, panel_kernel<T>, grid(), p, r, panel)) panel.blocks /= 2;
    if (panel.blocks <= 1) panel.blocks = 1, gpu::launch(context, panel_kernel<T>, grid(), p, r, panel);
    gpu::launch_tensor_products<T, gpu::Transposed::left>(context, p.a.count, bottom, bottom,
                                                          PanelUpdate<T>{p, r, panel});
  }
}

#define SHOAL_INSTANTIATE(T)               \
  template Index panel_work_bytes<T>(int); \
  template void reduce_by_panels(Context&, const Eigenproblem&, const Reductions<T>&, Orders, int)
SHOAL_INSTANTIATE(float);
SHOAL_INSTANTIATE(double);
SHOAL_INSTANTIATE(Complex<float>);
SHOAL_INSTANTIATE(Complex<double>);

}  // namespace shoal::impl
