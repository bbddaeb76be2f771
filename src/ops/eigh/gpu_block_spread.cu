// The reduction to tridiagonal form with a matrix spread over the registers of many blocks, and one exchange a step.
//
// A block has a run of whole rows, so A u needs no sum across blocks. In one pass over its registers it applies the
// last step's update, and multiplies by the next column x before the reflector is known: u differs from x only in its
// head, so A u = A x' + head A e, where x' is x without that entry. The block posts A x' and A e for its rows, and from
// those every block works out the update and the next column for itself.
#include <algorithm>
#include <vector>

#include "gpu/scattered_sum.hpp"
#include "gpu/together.hpp"
#include "math/grading.hpp"
#include "math/reflector.hpp"
#include "ops/eigh/block_stages.hpp"
#include "ops/eigh/block_tuning.hpp"

namespace shoal::impl {
namespace {

constexpr int kWarps = 8, kThreads = kWarps * gpu::kWarp, kRowGroup = 4;

// One launch. As the matrix shrinks, the next one takes fewer blocks.
struct Spread {
  Orders orders;
  int cols, rows;  // of a thread
  int across;      // warps along a row
  int blocks;      // for each matrix
  Index mail;      // the words of `mail` before its own

  SHOAL_INLINE int height() const { return kWarps / across * rows; }
};

// A row's entries of A x' and A e. Each word carries a flag in its last bit, so a letter needs no fence, and one that
// is left from two rounds before shows the other flag. The numbers are rounded to make room.
template <class T>
struct Letter {
  using R = Real<T>;
  static constexpr int kWords = sizeof(T) / 4;
  using Post = gpu::Post<kWords>;

  T product, edge;

  SHOAL_DEVICE Post sealed(unsigned flag) const {
    Post post = bits_as<Post>(*this);
    SHOAL_UNROLL
    for (std::uint64_t& word : post.words) word = ((word + (word >> 1 & word & 1)) & ~std::uint64_t{1}) | flag;
    return post;
  }
  SHOAL_DEVICE static bool has_come(const Post& post, unsigned flag) {
    unsigned differ = 0;
    SHOAL_UNROLL
    for (const std::uint64_t word : post.words) differ |= static_cast<unsigned>(word) ^ flag;
    return (differ & 1) == 0;
  }
  SHOAL_DEVICE static Letter opened(Post post) {
    SHOAL_UNROLL
    for (std::uint64_t& word : post.words) word &= ~std::uint64_t{1};
    return bits_as<Letter>(post);
  }
};

template <class T, int kCols, int kRows>
class SpreadHouseholder {
  using R = Real<T>;
  using Post = typename Letter<T>::Post;
  using Four = gpu::Packet<T, kRowGroup>;
  static constexpr int kLength = kThreads * kCols + kWarps * kRows;

 public:
  struct Shared {
    // The last reflector, tau A u, and the next column before their update.
    alignas(16) T u[kLength], q[kLength], column[kLength];
    T products[kWarps][kRows], edge[kWarps * kRows];
    alignas(16) R squares[kWarps], gammas[kWarps];
  };

  SHOAL_DEVICE SpreadHouseholder(const Spread& spread, int block, std::uint64_t* mail)
      : s_(*gpu::shared_memory<Shared>()),
        spread_(spread),
        mail_(reinterpret_cast<Post*>(mail)),
        top_(block * spread.height()),
        down_(gpu::warp_index() / spread.across * kRows),
        col_(gpu::warp_index() % spread.across * (kCols * gpu::kWarp) + gpu::lane_index()) {}

  SHOAL_DEVICE void reduce(const Reductions<T>& reductions, Index m, int n) {
    const Rows<T> far = {reductions.reflectors[m], reductions.pitch};
    load(far, n);
    R shift = 0;  // the update is A -= u w^H + w u^H, with w = q + shift u
    SHOAL_UNROLL_BY(1)
    for (int r = n - 1;; --r, ++round_) {
      const Update update = {conj(s_.u[r]), conj(mul_add(shift, s_.u[r], s_.q[r])), shift};
      const R diagonal = real(updated(update, r));
      const T head = updated(update, r - 1);
      const R squares = update_and_multiply(update, r - 1);
      if (r < spread_.orders.bottom) break;
      leave_edge(r - 1);
      if (const R sum = gpu::reduce_lanes<gpu::kWarp>(squares); gpu::lane_index() == 0)
        s_.squares[gpu::warp_index()] = down_ == 0 ? sum : 0;
      gpu::sync_block();
      send();
      const R length = total(s_.squares) + abs_squared(head);
      const auto h = make_reflector(head, length, length > kLeastSquares<R>);
      if (top_ == 0 && gpu::thread_index() == kThreads - 1)
        reductions.d[m][r] = diagonal, reductions.e[m][r - 1] = h.beta, reductions.tau[m][r - 1] = h.tau;
      const R gamma = gpu::reduce_lanes<gpu::kWarp>(receive(update, h, r));
      if (gpu::lane_index() == 0) s_.gammas[gpu::warp_index()] = gamma;
      gpu::sync_block();
      shift = total(s_.gammas) * R(-0.5);
      // Not before the barrier: only then has every block posted, and so read this row.
      if (const int j = top_ + gpu::thread_index(); j < smaller(r, top_ + spread_.height())) far[r][j] = s_.u[j];
    }
    store(far);
  }

 private:
  // The pending update, for column r: the conjugates of u and w there.
  struct Update {
    T u, w;
    R shift;
  };
  SHOAL_DEVICE T updated(const Update& update, int j) const {
    const T u = s_.u[j], w = mul_add(update.shift, u, s_.q[j]);
    return mul_add(-w, update.u, mul_add(-u, update.w, s_.column[j]));
  }
  SHOAL_DEVICE static R total(const R (&parts)[kWarps]) {
    const auto x = gpu::Packet<R, kWarps>::load(parts);
    return ((x.at[0] + x.at[1]) + (x.at[2] + x.at[3])) + ((x.at[4] + x.at[5]) + (x.at[6] + x.at[7]));
  }
  // Keeps the compiler from holding every entry's address in registers from one matrix to the next.
  SHOAL_DEVICE static int opaque(int x) {
#ifdef __CUDA_ARCH__
    asm volatile("" : "+r"(x));
#endif
    return x;
  }

  SHOAL_DEVICE void load(const Rows<T>& far, int n) {
    const int first = opaque(top_ + down_), col = opaque(col_);
    SHOAL_UNROLL
    for (int c = 0; c < kCols; ++c) {
      const int j = col + c * gpu::kWarp;
      SHOAL_UNROLL
      for (int k = 0; k < kRows; ++k) {
        const int i = first + k;
        const T x = larger(i, j) < n ? far.data[larger(i, j) * far.stride + smaller(i, j)] : T(0);
        a_[k][c] = j > i ? conj(x) : x;
      }
    }
    gpu::sync_block();
    for (int j = gpu::thread_index(); j < kLength; j += kThreads)
      s_.u[j] = s_.q[j] = T(0), s_.column[j] = j < n ? conj(far[n - 1][j]) : T(0);
    gpu::sync_block();
  }

  SHOAL_DEVICE void store(const Rows<T>& far) const {
    const int first = opaque(top_ + down_), col = opaque(col_);
    SHOAL_UNROLL
    for (int k = 0; k < kRows; ++k) {
      if (first + k >= spread_.orders.bottom) break;
      T* row = far[first + k] + col;
      SHOAL_UNROLL
      for (int c = 0; c < kCols; ++c)
        if (col + c * gpu::kWarp <= first + k) row[c * gpu::kWarp] = a_[k][c];
    }
  }

  // Leaves each warp's part of A x' in shared memory, and returns this thread's part of |x'|^2.
  SHOAL_DEVICE R update_and_multiply(const Update& update, int head_at) {
    T u[kCols], w[kCols], x[kCols];
    R squares = 0;
    SHOAL_UNROLL
    for (int c = 0; c < kCols; ++c) {
      const int j = col_ + c * gpu::kWarp;
      u[c] = conj(s_.u[j]), w[c] = conj(mul_add(update.shift, s_.u[j], s_.q[j]));
      x[c] = select(j < head_at, updated(update, j), T(0));
      squares = dot_add(x[c], x[c], squares);
    }
    T sums[kRows / kRowGroup][kRowGroup] = {};
    SHOAL_UNROLL
    for (int first = 0; first < kRows; first += kRowGroup) {
      const Four own_u = Four::load(s_.u + top_ + down_ + first), own_q = Four::load(s_.q + top_ + down_ + first);
      T(&sum)[kRowGroup] = sums[first / kRowGroup];
      SHOAL_UNROLL
      for (int k = 0; k < kRowGroup; ++k) {
        const T own_w = mul_add(update.shift, own_u.at[k], own_q.at[k]);
        SHOAL_UNROLL
        for (int c = 0; c < kCols; ++c) {
          T& entry = a_[first + k][c];
          entry = mul_add(-own_u.at[k], w[c], mul_add(-own_w, u[c], entry));
          sum[k] = mul_add(entry, x[c], sum[k]);
        }
      }
      const T product = gpu::reduce_scattered(sum);
      constexpr int kSame = gpu::kWarp / kRowGroup;
      if (gpu::lane_index() % kSame == 0) s_.products[gpu::warp_index()][first + gpu::lane_index() / kSame] = product;
    }
    return squares;
  }

  SHOAL_DEVICE void leave_edge(int at) {
    SHOAL_UNROLL
    for (int c = 0; c < kCols; ++c) {
      if (col_ + c * gpu::kWarp != at) continue;
      SHOAL_UNROLL
      for (int k = 0; k < kRows; ++k) s_.edge[down_ + k] = a_[k][c];
    }
  }

  // Two rounds of letters alternate. Rows that are finished go on posting, so that no block falls two rounds behind.
  SHOAL_DEVICE Post* letters() const { return mail_ + round_ % 2 * spread_.orders.top; }
  SHOAL_DEVICE unsigned flag() const { return ~(round_ / 2) & 1; }

  SHOAL_DEVICE void send() const {
    const int k = gpu::thread_index();
    if (k >= spread_.height() || top_ + k >= spread_.orders.top) return;
    const T* parts = &s_.products[k / kRows * spread_.across][k % kRows];
    T sum = parts[0];
    SHOAL_UNROLL
    for (int part = 1; part < kWarps; ++part)
      if (part < spread_.across) sum += parts[part * kRows];
    Letter<T>{sum, s_.edge[k]}.sealed(flag()).send(letters() + top_ + k);
  }

  // Replaces the vectors in shared memory, and returns this thread's part of gamma = |tau|^2 u^H A u.
  SHOAL_DEVICE R receive(const Update& update, const Reflector<T>& h, int r) {
    const Post* from = letters() + gpu::thread_index();
    const int left = spread_.orders.top - gpu::thread_index();
    Post posts[kCols];
    for (gpu::Patience patience;; patience.wait()) {
      SHOAL_UNROLL
      for (int c = 0; c < kCols; ++c)
        if (c * kThreads < left) posts[c].receive(from + c * kThreads);
      bool all = true;
      SHOAL_UNROLL
      for (int c = 0; c < kCols; ++c) all &= c * kThreads >= left || Letter<T>::has_come(posts[c], flag());
      if (all) break;
    }
    R gamma = 0;
    SHOAL_UNROLL
    for (int c = 0; c < kCols; ++c) {
      if (c * kThreads >= left) break;
      const int j = c * kThreads + gpu::thread_index();
      const auto [product, edge] = Letter<T>::opened(posts[c]);
      const T u = select(j < r - 1, updated(update, j), select(j == r - 1, h.head, T(0)));
      const T q = select(j < r, h.tau * mul_add(h.head, edge, product), T(0));
      s_.u[j] = u, s_.q[j] = q, s_.column[j] = edge;
      gamma = dot_add(h.tau * u, q, gamma);
    }
    return gamma;
  }

  Shared& s_;
  const Spread& spread_;
  Post* mail_;
  int top_, down_, col_;  // the block's first row, this thread's first row after that, and its first column
  unsigned round_ = 0;
  T a_[kRows][kCols];
};

// Each group of blocks takes one matrix after another, and has the mail of its first.
template <class T, int kCols, int kRows>
__global__ void __launch_bounds__(kThreads, 1)
    spread_kernel(const SHOAL_GRID_CONSTANT Eigenproblem p, const SHOAL_GRID_CONSTANT Reductions<T> r,
                  const SHOAL_GRID_CONSTANT Spread spread) {
  const auto [group, block] = share_of_block(spread.blocks);
  SpreadHouseholder<T, kCols, kRows> householder(spread, block, r.mail[group] + spread.mail);
  for (int m = int(group); m < p.a.count; m += int(gpu::grid_size()) / spread.blocks)
    if (const int n = smaller(p.order(m), spread.orders.top); n > spread.orders.bottom) householder.reduce(r, m, n);
}

SHOAL_INLINE int width_of(const Spread& spread) { return spread.across * spread.cols * gpu::kWarp; }

// Each way to lay a block over whole rows, with as many rows as it holds, from the narrowest to the widest.
std::vector<Spread> layouts(shoal_dtype dtype) {
  std::vector<Spread> all;
  for (int across = 1; across <= kWarps; across *= 2)
    for (const SpreadBucket& bucket : kEighSpreadBuckets)
      if ((bucket.types >> dtype & 1U) != 0) all.push_back({{}, bucket.order, bucket.rows, across, 0, 0});
  return all;
}

template <class T>
Index words_of(const Spread& spread) {
  return round_up(2 * Index{spread.orders.top} * Letter<T>::kWords, 16);
}

template <class T>
std::vector<Spread> launches(Orders orders) {
  std::vector<Spread> all;
  int narrower = 0;
  Index mail = 0;
  for (Spread spread : layouts(kDtype<T>)) {
    spread.orders = {smaller(orders.top, width_of(spread)), larger(orders.bottom, narrower)};
    narrower = width_of(spread);
    if (spread.orders.top <= spread.orders.bottom) continue;
    spread.mail = mail, mail += words_of<T>(spread);
    all.insert(all.begin(), spread);
  }
  return all;
}

template <class T, int kCols, int kRows>
bool launch_spread(Context& context, const Eigenproblem& p, const Reductions<T>& r, Spread spread, Index groups) {
  spread.blocks = ceil_div(spread.orders.top, spread.height());
  constexpr std::size_t kBytes = sizeof(typename SpreadHouseholder<T, kCols, kRows>::Shared);
  for (groups = smaller(groups, p.a.count); groups > 0; groups /= 2) {
    if (gpu::launch_together(context, spread_kernel<T, kCols, kRows>, {groups * spread.blocks, kThreads, kBytes}, p, r,
                             spread))
      return true;
  }
  return false;
}

}  // namespace

int largest_spread_order(const Context& context, shoal_dtype dtype) {
  const int resident = gpu::blocks_together(context);
  int order = 0;
  for (const Spread& spread : layouts(dtype)) {
    if (resident * spread.height() < width_of(spread)) return larger(order, resident * spread.height());
    order = width_of(spread);
  }
  return order;
}

template <class T>
Needs needs_of_spreading(const Context& /*context*/, Orders orders) {
  const std::vector<Spread> all = launches<T>(orders);
  return {0, all.empty() ? 0 : all[0].mail + words_of<T>(all[0])};
}

template <class T>
int reduce_spread(Context& context, const Eigenproblem& p, const Reductions<T>& r, Orders orders) {
  for (Spread spread : launches<T>(orders)) {
    // As few waves as the registers allow, and then as few rows for each thread as the blocks allow.
    const int resident = gpu::blocks_together(context), top = spread.orders.top;
    const Index waves = ceil_div(r.chunk, Index{resident / ceil_div(top, spread.height())});
    const Index groups = ceil_div(r.chunk, waves);
    const int rows = ceil_div(top, resident / int(groups) * (kWarps / spread.across));
    const bool started =
        gpu::with_bucket_of<kEighSpreadBuckets, T, bool>(spread.cols, [&]<class, SpreadBucket kBucket>() {
          constexpr int kFew = kRowGroup, kHalf = round_up(kBucket.rows / 2, kRowGroup);
          const auto with_rows = [&]<int kRows>() {
            spread.rows = kRows;
            return launch_spread<T, kBucket.order, kRows>(context, p, r, spread, groups);
          };
          if (rows <= kFew) return with_rows.template operator()<kFew>();
          if (rows <= kHalf) return with_rows.template operator()<kHalf>();
          return with_rows.template operator()<kBucket.rows>();
        });
    if (!started) return top;
  }
  return orders.bottom;
}

#define SHOAL_INSTANTIATE(T)                                    \
  template Needs needs_of_spreading<T>(const Context&, Orders); \
  template int reduce_spread(Context&, const Eigenproblem&, const Reductions<T>&, Orders)
SHOAL_INSTANTIATE(float);
SHOAL_INSTANTIATE(double);
SHOAL_INSTANTIATE(Complex<float>);
SHOAL_INSTANTIATE(Complex<double>);

}  // namespace shoal::impl
