// Small products near the speed of memory. A block copies the operands of several whole products into shared memory in
// the order in which they lie, each thread computes a few entries from there, and the results leave the same way. All
// lengths are run-time values, and an operand that the batch shares is copied once for the block.
#include "gpu/async_copy.hpp"
#include "gpu/team.hpp"
#include "ops/multiply/tuning.hpp"

namespace shoal::impl {
namespace {

// Division by a product, exact while the dividend times the divisor is under 2^31.
class Quotient {
 public:
  Quotient() = default;
  explicit Quotient(int divisor) : magic_((1U << 31) / larger(divisor, 1) + 1) {}
  SHOAL_DEVICE int of(int x) const { return static_cast<int>(std::uint64_t{2U * x} * magic_ >> 32); }

 private:
  unsigned magic_ = 0;
};

// Where an operand's matrices are in shared memory. A line is a row or a column, whichever lies along memory.
struct Place {
  int start = 0, table = 0;  // in bytes; the table has the matrices' addresses, unless they are `consecutive`
  int row_step = 0, col_step = 0, apart = 0;
  int length = 0, lines = 0, pitch = 0;
  Quotient by_length = {}, by_size = {};
  bool shared = false, consecutive = true, conjugated = false;

  template <class T>
  SHOAL_DEVICE T* data() const {
    return reinterpret_cast<T*>(gpu::shared_memory<char>() + start);
  }
  template <class T>
  SHOAL_DEVICE T** addresses() const {
    return reinterpret_cast<T**>(gpu::shared_memory<char>() + table);
  }
};

// One product within shared memory. A thread's entries lie `down` rows and `across` columns apart.
struct Pass {
  Place a, b, c;
  int rows = 0, cols = 0, down = 0, across = 0;
  Quotient by_tiles = {}, by_across = {};
};

struct Plan {
  Place a, b, weights, middle, c;
  Pass passes[2];
  int pass_count = 0, group = 1, tile = 1;
  Index bytes = 0;
};

class Group {
 public:
  SHOAL_DEVICE Group(const Product& p, const Plan& plan)
      : first_(gpu::block_index() * plan.group),
        count_(static_cast<int>(smaller<Index>(p.c.count - first_, plan.group))) {}

  template <class T>
  SHOAL_DEVICE void find(const Batch& batch, const Place& place) const {
    SHOAL_UNROLL_BY(1)
    for (int g = gpu::thread_index(); !place.consecutive && g < own(place); g += kStagedThreads)
      place.addresses<T>()[g] = batch.pointer<T>(first_ + g);
  }

  // Calls f(in shared memory, in the batch) for elements or packets of them, with neighbouring threads on neighbours in
  // memory.
  template <class T, class F>
  SHOAL_DEVICE void walk(const Batch& batch, const Place& place, F f) const {
    T* staged = place.data<T>();
    const int size = place.lines * place.length, total = own(place) * size;
    if (total == 0) return;
    if (place.consecutive) {
      T* global = batch.pointer<T>(first_);
      const int after_line = place.pitch - place.length, after_matrix = place.apart - place.lines * place.pitch;
      const auto staged_at = [&](int e) {
        return staged + (e + place.by_length.of(e) * after_line + place.by_size.of(e) * after_matrix);
      };
      // Padding comes only between whole packets.
      constexpr int kWidth = 16 / sizeof(T);
      using Run = gpu::Packet<T, kWidth>;
      const int packed = reinterpret_cast<std::uintptr_t>(global) % 16 == 0 ? total / kWidth * kWidth : 0;
      SHOAL_UNROLL_BY(2)
      for (int e = gpu::thread_index() * kWidth; e < packed; e += kStagedThreads * kWidth)
        f(reinterpret_cast<Run*>(staged_at(e)), reinterpret_cast<Run*>(global + e));
      SHOAL_UNROLL_BY(1)
      for (int e = packed + gpu::thread_index(); e < total; e += kStagedThreads) f(staged_at(e), global + e);
      return;
    }
    const bool by_rows = batch.row_major();
    const Index along = by_rows ? batch.col_stride : batch.row_stride,
                across = by_rows ? batch.row_stride : batch.col_stride;
    SHOAL_UNROLL_BY(2)
    for (int e = gpu::thread_index(); e < total; e += kStagedThreads) {
      const int g = place.by_size.of(e), line = place.by_length.of(e - g * size),
                k = e - g * size - line * place.length;
      f(staged + (g * place.apart + line * place.pitch + k), place.addresses<T>()[g] + (line * across + k * along));
    }
  }

  template <class T>
  SHOAL_DEVICE void load(const Batch& batch, const Place& place) const {
    walk<T>(batch, place, [](auto* staged, const auto* global) { gpu::start_copy(staged, global); });
  }

  // Writes the upper triangles from the lower ones.
  template <class T>
  SHOAL_DEVICE void complete(const Place& place) const {
    const int n = place.length;
    SHOAL_UNROLL_BY(1)
    for (int e = gpu::thread_index(); e < own(place) * n * n; e += kStagedThreads) {
      const int g = place.by_size.of(e), i = place.by_length.of(e - g * n * n), j = e - (g * n + i) * n;
      const Matrix<T> m = {place.data<T>() + g * place.apart, place.row_step, place.col_step};
      if (i <= j) m(i, j) = m.hermitian(i, j);
    }
  }

  template <class T, int kTile>
  SHOAL_DEVICE void multiply(const Pass& pass, int depth, const Place* weights, bool hermitian) const {
    const int tiles = pass.down * pass.across;
    SHOAL_UNROLL_BY(1)
    for (int item = gpu::thread_index(); item < count_ * tiles; item += kStagedThreads) {
      const int g = pass.by_tiles.of(item), top = pass.by_across.of(item - g * tiles);
      const int side = item - g * tiles - top * pass.across;
      const T *a[kTile], *b[kTile];
      SHOAL_UNROLL
      for (int t = 0; t < kTile; ++t) {
        a[t] = pass.a.data<T>() + (g * pass.a.apart + smaller(top + t * pass.down, pass.rows - 1) * pass.a.row_step);
        b[t] = pass.b.data<T>() + (g * pass.b.apart + smaller(side + t * pass.across, pass.cols - 1) * pass.b.col_step);
      }
      const Real<T>* w = weights != nullptr ? weights->data<Real<T>>() + g * weights->apart : nullptr;
      // A conjugated A waits until the end: conj(a) b = conj(a conj(b)).
      const Matrix<T> of_b = {nullptr, 0, 0, pass.a.conjugated != pass.b.conjugated};
      T sums[kTile][kTile] = {};
      SHOAL_UNROLL_BY(kTile >= 3 ? 1 : 4)
      for (int k = 0; k < depth; ++k) {
        T y[kTile];
        SHOAL_UNROLL
        for (int t = 0; t < kTile; ++t) {
          y[t] = of_b.oriented(read(b[t] + k * pass.b.row_step));
          if (weights != nullptr) y[t] = y[t] * w[k];
        }
        SHOAL_UNROLL
        for (int r = 0; r < kTile; ++r) {
          const T x = read(a[r] + k * pass.a.col_step);
          SHOAL_UNROLL
          for (int t = 0; t < kTile; ++t) sums[r][t] = mul_add(x, y[t], sums[r][t]);
        }
      }
      T* c = pass.c.data<T>() + g * pass.c.apart;
      SHOAL_UNROLL
      for (int at = 0; at < kTile * kTile; ++at) {
        const int i = top + at / kTile * pass.down, j = side + at % kTile * pass.across;
        if (i >= pass.rows || j >= pass.cols || (hermitian && j > i)) continue;
        const T sum = sums[at / kTile][at % kTile];
        const T x = hermitian && i == j ? T(real(sum)) : (pass.a.conjugated ? conj(sum) : sum);
        c[i * pass.c.row_step + j * pass.c.col_step] = x;
        if (hermitian && i != j) c[j * pass.c.row_step + i * pass.c.col_step] = conj(x);
      }
    }
  }

 private:
  SHOAL_DEVICE int own(const Place& place) const { return place.shared ? 1 : count_; }
  template <class T>
  SHOAL_DEVICE static T read(const T* from) {
    return gpu::Packet<T, 1>::load(from).at[0];
  }

  Index first_;
  int count_;
};

template <class T, int kTile>
__global__ void __launch_bounds__(kStagedThreads)
    multiply_staged_kernel(const SHOAL_GRID_CONSTANT Product p, const SHOAL_GRID_CONSTANT Plan plan) {
  using R = Real<T>;
  const Group group(p, plan);
  if (!(plan.a.consecutive && plan.b.consecutive && plan.weights.consecutive && plan.middle.consecutive &&
        plan.c.consecutive)) {
    group.find<T>(p.a, plan.a), group.find<T>(p.b, plan.b), group.find<T>(p.c, plan.c);
    group.find<R>(p.weights, plan.weights), group.find<T>(p.middle, plan.middle);
    gpu::sync_block();
  }
  group.load<T>(p.a, plan.a), group.load<T>(p.b, plan.b), group.load<T>(p.middle, plan.middle);
  group.load<R>(p.weights, plan.weights);
  gpu::finish_copies();
  if (p.middle) group.complete<T>(plan.middle), gpu::sync_block();
  SHOAL_UNROLL_BY(1)
  for (int k = 0; k < plan.pass_count; ++k) {
    group.multiply<T, kTile>(plan.passes[k], p.depth(), p.weights ? &plan.weights : nullptr,
                             p.hermitian && k + 1 == plan.pass_count);
    gpu::sync_block();
  }
  const Matrix<T> c = {nullptr, 0, 0, p.c.conjugated};
  const auto alpha = R(p.alpha), beta = R(p.beta);
  group.walk<T>(p.c, plan.c, [&]<class X>(const X* staged, X* to) {
    X x = *staged, result = beta != 0 ? *to : X{};
    T *from = reinterpret_cast<T*>(&x), *into = reinterpret_cast<T*>(&result);
    SHOAL_UNROLL
    for (int e = 0; e < int{sizeof(X) / sizeof(T)}; ++e) into[e] = mul_add(beta, into[e], c.oriented(from[e] * alpha));
    *to = result;
  });
}

// Takes room for `group` matrices of x after `bytes`. Distances of an odd number of packets keep the threads of a warp
// in different banks, and a length that is no whole number of packets needs none.
Place place_of(const Batch& x, int group, Index& bytes) {
  if (!x) return {};
  const bool by_rows = x.row_major(), shared = is_shared(x);
  Place place = {.length = by_rows ? x.cols : x.rows, .lines = by_rows ? x.rows : x.cols};
  const auto padded = [width = int(16 / size_of(x.dtype))](int length) {
    return length % width == 0 ? length | width : length;
  };
  place.pitch = padded(place.length);
  place.row_step = by_rows ? place.pitch : 1, place.col_step = by_rows ? 1 : place.pitch;
  place.by_length = Quotient(place.length), place.by_size = Quotient(place.length * place.lines);
  place.shared = shared, place.consecutive = shared ? x.compact() : x.dense(), place.conjugated = x.conjugated;
  const int size = padded(place.lines * place.pitch), matrices = shared ? 1 : group;
  place.apart = shared ? 0 : size;
  place.start = static_cast<int>(bytes), bytes += round_up(Index{matrices} * size * size_of(x.dtype), 16);
  place.table = static_cast<int>(bytes), bytes += place.consecutive ? 0 : round_up(matrices * Index{sizeof(void*)}, 16);
  return place;
}

constexpr int largest_tile(Index element_bytes) { return element_bytes == 4 ? 5 : (element_bytes == 8 ? 4 : 3); }

template <class T, int kTile = largest_tile(sizeof(T))>
auto kernel_for(int tile) -> void (*)(Product, Plan) {
  if constexpr (kTile > 1) {
    if (tile < kTile) return kernel_for<T, kTile - 1>(tile);
  }
  return multiply_staged_kernel<T, kTile>;
}

// The cycles that a block spends on a product with this tile, roughly.
Index cost_of(const Pass& pass, int tile, const Product& p, int group) {
  const Index words = size_of(p.c.dtype) / 4,
              items = Index{group} * ceil_div(pass.rows, tile) * ceil_div(pass.cols, tile);
  const Index step = 8 * words * tile + words * (is_complex(p.c.dtype) ? 2 : 1) * tile * tile;
  return larger<Index>(ceil_div(items, gpu::kWarp), 2) * (p.depth() * step + 30 + Index{8} * tile * tile);
}

Plan plan_for(const Product& p, int group) {
  Plan plan;
  plan.group = group;
  plan.a = place_of(p.a, group, plan.bytes), plan.c = place_of(p.c, group, plan.bytes);
  plan.weights = place_of(p.weights, group, plan.bytes), plan.middle = place_of(p.middle, group, plan.bytes);
  if (!p.hermitian) plan.b = place_of(p.b, group, plan.bytes);
  Place left = plan.a, right = p.hermitian ? plan.a : plan.b;
  if (p.hermitian) std::swap(right.row_step, right.col_step), right.conjugated = !right.conjugated;
  if (p.middle) {
    left = place_of(dense_batch(nullptr, p.a.dtype, p.a.count, p.a.rows, p.a.cols), group, plan.bytes);
    plan.passes[plan.pass_count++] = {plan.a, plan.middle, left, p.a.rows, p.a.cols};
  }
  const Pass& last = plan.passes[plan.pass_count++] = {left, right, plan.c, p.c.rows, p.c.cols};
  plan.tile = 1;
  for (int tile = 2; tile <= largest_tile(size_of(p.c.dtype)); ++tile)
    if (cost_of(last, tile, p, group) < cost_of(last, plan.tile, p, group)) plan.tile = tile;
  for (Pass& pass : plan.passes) {
    pass.down = ceil_div(pass.rows, plan.tile), pass.across = ceil_div(pass.cols, plan.tile);
    pass.by_tiles = Quotient(pass.down * pass.across), pass.by_across = Quotient(pass.across);
  }
  return plan;
}

int rounds_of(const Plan& plan) {
  const Pass& last = plan.passes[plan.pass_count - 1];
  return ceil_div(plan.group * last.down * last.across, kStagedThreads);
}

}  // namespace

bool staged_fits(Context& /*context*/, const Product& p) {
  const auto is_small = [](const Batch& x) {
    return larger(x.rows, x.cols) <= kMostStagedBytes && x.bytes_each() <= kMostStagedBytes;
  };
  return is_small(p.a) && is_small(p.b) && is_small(p.c) && is_small(p.middle) &&
         plan_for(p, 1).bytes <= kMostStagedBytes;
}

// Neither the group nor the tile changes the order of a sum.
void multiply_staged(Context& context, const Product& p) {
  constexpr int kSome = 16;
  const Index each = larger<Index>((plan_for(p, 1 + kSome).bytes - plan_for(p, 1).bytes) / kSome, 1);
  const Index fills = smaller<Index>(kStagedBytes / each, (kMostStagedBytes - plan_for(p, 1).bytes) / (each + kSome));
  const Index most = larger<Index>(smaller(fills, p.c.count / (Index{2} * context.device->multiprocessors)), 1);
  // Multiples of four, so that each block's matrices start at a whole packet. A few less can spare its threads a round.
  Plan plan = plan_for(p, int(most > 8 ? most / 4 * 4 : most));
  if (plan.group > 8) {
    const Plan fewer = plan_for(p, plan.group - 4);
    if (rounds_of(fewer) * plan.group < rounds_of(plan) * fewer.group) plan = fewer;
  }
  const int group = plan.group;
  with_type(p.c.dtype, [&]<class T>() {
    gpu::launch(context, kernel_for<T>(plan.tile),
                {ceil_div(p.c.count, group), kStagedThreads, std::size_t(plan.bytes)}, p, plan);
  });
}

}  // namespace shoal::impl
