// Small products straight from global memory. A thread computes a few rows by a few columns, and moves up to 16 bytes
// of a row at a time. The first-level cache serves what the threads of a matrix share, so nothing is staged and nobody
// waits.
#include "gpu/team.hpp"
#include "ops/multiply/tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kThreads = 128;

// A thread's rows lie `down` apart, and its packets of columns `across` apart.
template <class T, int kWidth, int kRows, int kPackets>
__global__ void __launch_bounds__(kThreads)
    multiply_packet_kernel(const SHOAL_GRID_CONSTANT Product p, unsigned down, unsigned across) {
  using Run = gpu::Packet<T, kWidth>;
  const unsigned at = unsigned(gpu::block_index()) * kThreads + gpu::thread_index(), line = at / across,
                 m = line / down;
  if (m >= p.c.count) return;
  const int top = int(line - m * down), side = int(at - line * across) * kWidth;
  const auto start = [&](const Batch& x) {
    return static_cast<T*>(x.data) + (x.corner + (x.first + m) * x.strides[0]);
  };
  const T *a[kRows], *b[kPackets];
  SHOAL_UNROLL
  for (int r = 0; r < kRows; ++r) a[r] = start(p.a) + smaller<int>(top + r * down, p.c.rows - 1) * p.a.row_stride;
  SHOAL_UNROLL
  for (int t = 0; t < kPackets; ++t) b[t] = start(p.b) + smaller<int>(side + t * across * kWidth, p.c.cols - kWidth);

  // A conjugated A waits until the end: conj(a) b = conj(a conj(b)).
  const Matrix<T> of_b = {nullptr, 0, 0, p.a.conjugated != p.b.conjugated},
                  of_c = {nullptr, 0, 0, p.a.conjugated != p.c.conjugated};
  Run sums[kRows][kPackets] = {};
  SHOAL_UNROLL_BY(2)
  for (int k = 0; k < p.depth(); k += kWidth) {
    Run x[kRows];
    SHOAL_UNROLL
    for (int r = 0; r < kRows; ++r) x[r] = Run::load(a[r] + k);
    SHOAL_UNROLL
    for (int step = 0; step < kWidth * kPackets; ++step) {
      const int term = step / kPackets, t = step % kPackets;
      const Run y = Run::load(b[t] + (k + term) * p.b.row_stride);
      SHOAL_UNROLL
      for (int e = 0; e < kRows * kWidth; ++e) {
        T& sum = sums[e / kWidth][t].at[e % kWidth];
        sum = mul_add(x[e / kWidth].at[term], of_b.oriented(y.at[e % kWidth]), sum);
      }
    }
  }

  const auto alpha = Real<T>(p.alpha), beta = Real<T>(p.beta);
  SHOAL_UNROLL
  for (int e = 0; e < kRows * kPackets; ++e) {
    const int i = int(top + e / kPackets * down), j = int(side + e % kPackets * across * kWidth);
    if (i >= p.c.rows || j >= p.c.cols) continue;
    T* to = start(p.c) + (i * p.c.row_stride + j);
    Run result = beta != 0 ? Run::load(to) : Run{};
    SHOAL_UNROLL
    for (int w = 0; w < kWidth; ++w)
      result.at[w] = mul_add(beta, result.at[w], of_c.oriented(sums[e / kPackets][e % kPackets].at[w] * alpha));
    result.store(to);
  }
}

template <class T, int kWidth, int kRows, int kPackets = 1>
void launch_packets(Context& context, const Product& p) {
  const int down = ceil_div(p.c.rows, kRows), across = ceil_div(p.c.cols, kWidth * kPackets);
  gpu::launch(context, multiply_packet_kernel<T, kWidth, kRows, kPackets>,
              {ceil_div(p.c.count * down * across, kThreads), kThreads}, p, down, across);
}

template <class T, int kWidth = 16 / sizeof(T)>
void with_width(Context& context, const Product& p, int width) {
  if constexpr (kWidth > 1) {
    if (width < kWidth) return with_width<T, kWidth / 2>(context, p, width);
  }
  const int rows = rows_of_a_thread(p);
  if (rows == 1) return launch_packets<T, kWidth, 1>(context, p);
  if (rows == 2) return launch_packets<T, kWidth, 2>(context, p);
  launch_packets < T, kWidth, 4, kWidth<4 ? 2 : 1>(context, p);
}

}  // namespace

int packet_width(const Product& p) {
  Index multiple = p.depth() | p.c.cols;
  const Index size = size_of(p.c.dtype);
  for (const Batch* x : {&p.a, &p.b, &p.c}) {
    const auto address = static_cast<Index>(reinterpret_cast<std::uintptr_t>(x->data));
    if (x->indirect || x->rank != 1 || (x->col_stride != 1 && x->cols > 1) || address % size != 0) return 0;
    multiple |= (address / size + x->corner) | x->strides[0] | (x->rows > 1 ? x->row_stride : 0);
  }
  multiple |= 16 / size;
  return static_cast<int>(multiple & -multiple);
}

bool packets_fit(Context& /*context*/, const Product& p) {
  return packet_width(p) != 0 && p.c.count <= (Index{1} << 31) / p.c.rows / p.c.cols;
}

void multiply_packets(Context& context, const Product& p) {
  with_type(p.c.dtype, [&]<class T>() { with_width<T>(context, p, packet_width(p)); });
}

}  // namespace shoal::impl
