// The reduction to tridiagonal form with a triangle spread over the registers of many blocks, and one exchange a step.
//
// The blocks form a square, and so do their threads. Together those hold the matrix cyclically, so each has a small
// triangle of its own, and all have less to do as the matrix shrinks. A block applies the last step's update and then
// multiplies by the next column x before the reflector is known: u = x - beta e, so A u = A x - beta A e. It posts its
// terms of A x, A e, x^H A x and |x|^2. From those every block works out the reflector, and its own rows and columns of
// the update and of the next x.
#pragma once

#include "gpu/cyclic.hpp"
#include "gpu/flagged.hpp"
#include "math/grading.hpp"
#include "math/reflector.hpp"
#include "ops/eigh/block_stages.hpp"

namespace shoal::impl {

inline constexpr int kSpreadSide = 16, kSpreadThreads = kSpreadSide * kSpreadSide, kMostSpreadSide = 11;

// One launch.
struct Spread {
  Orders orders;
  int side;  // of the square of blocks

  SHOAL_INLINE int period() const { return kSpreadSide * side; }
  SHOAL_INLINE int tiles() const { return ceil_div(orders.top, period()); }
};

// What a square of blocks posts in one round. Lists follow it, 2 side + 1 for each row of the square and the column of
// the same number: their entries of A e, and then in turn the terms of A x from that row's and that column's blocks.
template <class T, int kTiles>
struct alignas(128) SpreadMail {
  static constexpr int kLength = kSpreadSide * kTiles;
  struct Totals {
    Real<T> form, squares;
  };
  gpu::Flagged<Totals> totals[kMostSpreadSide * kMostSpreadSide];
  gpu::Flagged<T> head;

  SHOAL_INLINE static int bytes(int side) {
    return int(sizeof(SpreadMail) + side * (2 * side + 1) * kLength * sizeof(T));
  }
  SHOAL_DEVICE gpu::Flagged<T>* list(int side, int place, int number) {
    return reinterpret_cast<gpu::Flagged<T>*>(this + 1) + (place * (2 * side + 1) + number) * kLength;
  }
};

// Thread (i, j) of block (I, J) has the entries (period a + 16 I + i, period b + 16 J + j) for b <= a < kTiles.
template <class T, int kTiles>
class SpreadHouseholder {
  using R = Real<T>;
  using Mail = SpreadMail<T, kTiles>;
  using Totals = typename Mail::Totals;
  using Letter = gpu::Flagged<T>;
  static constexpr int kSide = kSpreadSide, kWarps = kSpreadThreads / gpu::kWarp, kLength = kSide * kTiles;
  using Vector = gpu::CyclicVector<T, kSide, kTiles>;
  using Run = typename Vector::Run;
  static constexpr int kRun = Vector::kRun;
  // In the exchange a thread has one entry of both the rows' and the columns' vectors, or of one if there are threads
  // enough. It waits for kBatch terms of each at a time.
  static constexpr int kOwned = 2 * kLength <= kSpreadThreads ? 1 : 2,
                       kBatch = sizeof(T) == 4 ? 12 : (sizeof(T) == 8 ? 6 : 8);
  static constexpr int kTotals = ceil_div(kMostSpreadSide * kMostSpreadSide, gpu::kWarp);

 public:
  struct Shared {
    Vector u[2], w[2], x[2], edge;  // for the block's rows, and for its columns
    alignas(16) R forms[kWarps], squares[kWarps];
    // The pitches spread the stores of a warp over the banks.
    T across[kSide][kLength + (sizeof(T) == 4 ? 2 : 1)], down[kSide][kLength + (kTiles % 2 == 0 ? kSide : 0)];
  };

  // `mail` has room for two rounds, and starts as zero.
  SHOAL_DEVICE SpreadHouseholder(const Spread& spread, int block, std::byte* mail)
      : s_(*gpu::shared_memory<Shared>()),
        spread_(spread),
        mail_(mail),
        place_{block / spread.side, block % spread.side},
        side_(spread.side),
        tiles_(spread.tiles()) {}

  SHOAL_DEVICE void reduce(const Reductions<T>& reductions, Index m, int n) {
    const Rows<T> far = {reductions.reflectors[m], reductions.pitch};
    load(far, n);
    if (is_scribe()) reductions.d[m][n - 1] = real(far[n - 1][n - 1]);
    Position head = position_of(n - 1);
    SHOAL_UNROLL_BY(1)
    for (int r = n - 1;; --r, ++round_) {
      const int live = head.a + 1;
      head = before(head);
      forget_addresses();
      update(live, head);
      if (r < spread_.orders.bottom) break;
      multiply(live);
      gpu::sync_block();
      forget_addresses();
      send(head);
      forget_addresses();
      const Step step = receive(r, head, far[r]);
      if (is_scribe()) {
        reductions.e[m][r - 1] = step.h.beta, reductions.tau[m][r - 1] = step.h.tau;
        reductions.d[m][r - 1] = step.diagonal;
      }
      gpu::sync_block();
    }
    store(far);
  }

 private:
  SHOAL_DEVICE int i() const { return thread_ >> 4; }
  SHOAL_DEVICE int j() const { return thread_ & 15; }
  SHOAL_DEVICE bool on_diagonal() const { return place_[0] == place_[1]; }
  SHOAL_DEVICE bool is_scribe() const { return place_[0] + place_[1] + gpu::thread_index() == 0; }

  // Index period a + rest is entry 16 a + rest % 16 of the blocks in row or column rest / 16.
  struct Position {
    int a, rest;
    SHOAL_DEVICE int place() const { return rest >> 4; }
    SHOAL_DEVICE int entry() const { return kSide * a + (rest & 15); }
  };
  SHOAL_DEVICE Position position_of(int index) const { return {index / spread_.period(), index % spread_.period()}; }
  SHOAL_DEVICE Position before(Position p) const {
    return p.rest > 0 ? Position{p.a, p.rest - 1} : Position{p.a - 1, spread_.period() - 1};
  }

  // This thread's entries of the vectors: (j(), tile()) of side(k), for k < kOwned.
  SHOAL_DEVICE int tile() const { return kOwned == 2 ? i() : i() % (kSide / 2); }
  SHOAL_DEVICE int side(int k) const { return kOwned == 2 ? k : i() / (kSide / 2); }
  SHOAL_DEVICE int entry() const { return kSide * tile() + j(); }
  SHOAL_DEVICE int place(int k) const { return side(k) == 0 ? place_[0] : place_[1]; }
  SHOAL_DEVICE int index(int k) const { return tile() * kSide * side_ + kSide * place(k) + j(); }

  // Keeps the compiler from holding in registers, from one phase to the next, every address that follows from these.
  SHOAL_DEVICE void forget_addresses() {
#ifdef __CUDA_ARCH__
    asm volatile("" : "+r"(thread_), "+r"(side_));
#endif
  }

  SHOAL_DEVICE void load(const Rows<T>& far, int n) {
    forget_addresses();
    const int period = kSide * side_, top = kSide * place_[0] + i(), left = kSide * place_[1] + j();
    SHOAL_UNROLL
    for (int a = 0; a < kTiles; ++a) {
      const int row = period * a + top, col = period * a + left;
      const T* from = far[row] + left;
      SHOAL_UNROLL
      for (int b = 0; b < a; ++b) a_[a][b] = row < n ? from[period * b] : T(0);
      const T x = larger(row, col) < n ? far[larger(row, col)][smaller(row, col)] : T(0);
      a_[a][a] = row >= col ? x : conj(x);
    }
    gpu::sync_block();
    R squares = 0;
    SHOAL_UNROLL
    for (int k = 0; k < kOwned; ++k)
      if (tile() < kTiles) set_vectors(k, T(0), T(0), index(k) < n - 1 ? conj(far[n - 1][index(k)]) : T(0), squares);
    leave_sum(squares, s_.squares);
    gpu::sync_block();
  }

  SHOAL_DEVICE void store(const Rows<T>& far) {
    forget_addresses();
    const int period = kSide * side_, top = kSide * place_[0] + i(), left = kSide * place_[1] + j();
    SHOAL_UNROLL
    for (int a = 0; a < kTiles; ++a) {
      if (period * a + top >= spread_.orders.bottom) break;
      T* to = far[period * a + top] + left;
      SHOAL_UNROLL
      for (int b = 0; b <= a; ++b)
        if (b < a || left <= top) to[period * b] = a_[a][b];
    }
  }

  SHOAL_DEVICE void set_vectors(int k, T u, T w, T x, R& squares) {
    s_.u[side(k)](j(), tile()) = u, s_.w[side(k)](j(), tile()) = w, s_.x[side(k)](j(), tile()) = x;
    if (side(k) == 0 && on_diagonal()) squares = abs_squared(x);
  }
  SHOAL_DEVICE static void leave_sum(R x, R* partial) {
    x = gpu::reduce_lanes<gpu::kWarp>(x);
    if (gpu::lane_index() == 0) partial[gpu::warp_index()] = x;
  }
  SHOAL_DEVICE static R total(const R* partial) {
    const auto x = gpu::Packet<R, kWarps>::load(partial);
    return ((x.at[0] + x.at[1]) + (x.at[2] + x.at[3])) + ((x.at[4] + x.at[5]) + (x.at[6] + x.at[7]));
  }

  // Whether a pass over the first `live` rows of tiles ends before row a. Fewer branches leave more to overlap.
  SHOAL_DEVICE static bool is_past(int a, int live) { return a % 2 == 0 && a >= kTiles / 4 && a >= live; }

  // A -= u w^H + w u^H. Afterwards the row of the head is A e, conjugated.
  SHOAL_DEVICE void update(int live, Position head) {
    T u[kTiles], w[kTiles];
    s_.u[1].read(j(), u), s_.w[1].read(j(), w);
    Run own_u = {}, own_w = {};
    SHOAL_UNROLL
    for (int a = 0; a < kTiles; ++a) {
      if (is_past(a, live)) break;
      if (a % kRun == 0) own_u = s_.u[0].run(i(), a), own_w = s_.w[0].run(i(), a);
      SHOAL_UNROLL
      for (int b = 0; b <= a; ++b)
        a_[a][b] = mul_add(-own_w.at[a % kRun], conj(u[b]), mul_add(-own_u.at[a % kRun], conj(w[b]), a_[a][b]));
    }
    if (kSide * place_[0] + i() != head.rest) return;
    gpu::for_constants<0, kTiles>([&](auto row) {
      constexpr int kRow = decltype(row)::value;
      if (head.a == kRow) s_.edge.template write<0, kRow + 1>(j(), [&](int b) { return a_[kRow][b]; });
    });
  }

  // This thread's terms of A x and of x^H A x. An entry below the tiles of the diagonal counts for its row and for its
  // column.
  SHOAL_DEVICE void multiply(int live) {
    T x[kTiles], down[kTiles] = {};
    s_.x[1].read(j(), x);
    Run own = {};
    R forms[2] = {};
    SHOAL_UNROLL
    for (int a = 0; a < kTiles; ++a) {
      if (is_past(a, live)) break;
      if (a % kRun == 0) own = s_.x[0].run(i(), a);
      T across = a_[a][a] * x[a];
      SHOAL_UNROLL
      for (int b = 0; b < a; ++b)
        across = mul_add(a_[a][b], x[b], across), down[b] = mul_add(conj(a_[a][b]), own.at[a % kRun], down[b]);
      s_.across[j()][kSide * a + i()] = across;
      forms[0] = dot_add(own.at[a % kRun], across, forms[0]);
    }
    SHOAL_UNROLL
    for (int b = 0; b < kTiles; ++b) {
      if (b < live) s_.down[i()][kSide * b + j()] = down[b];
      forms[b % 2] = dot_add(x[b], down[b], forms[b % 2]);
    }
    leave_sum(forms[0] + forms[1], s_.forms);
  }

  // Two rounds of letters alternate. Each is posted and awaited in every round, even where its rows are finished, so
  // that none is older than two rounds and no block falls further behind.
  SHOAL_DEVICE Mail* mail() const { return reinterpret_cast<Mail*>(mail_ + round_ % 2 * Mail::bytes(side_)); }
  SHOAL_DEVICE Letter* list(int place, int number) const { return mail()->list(side_, place, number); }
  SHOAL_DEVICE unsigned flag() const { return ~(round_ / 2) & 1; }

  SHOAL_DEVICE void send(Position head) {
    if (gpu::thread_index() == kSpreadThreads - 1)
      mail()->totals[place_[0] * side_ + place_[1]].send({total(s_.forms), total(s_.squares)}, flag());
    if (tile() >= tiles_) return;
    SHOAL_UNROLL
    for (int k = 0; k < kOwned; ++k) {
      const bool rows = side(k) == 0;
      T sums[4] = {};
      if (tile() <= head.a) {
        const T* terms = (rows ? s_.across[0] : s_.down[0]) + entry();
        const int pitch = rows ? int(sizeof s_.across[0] / sizeof(T)) : int(sizeof s_.down[0] / sizeof(T));
        SHOAL_UNROLL
        for (int t = 0; t < kSide; ++t) sums[t % 4] += terms[t * pitch];
      }
      list(place(k), rows ? 1 + 2 * place_[1] : 2 + 2 * place_[0])[entry()].send(
          (sums[0] + sums[1]) + (sums[2] + sums[3]), flag());
      if (!rows || place_[0] != head.place()) continue;
      list(place_[1], 0)[entry()].send(tile() <= head.a ? conj(s_.edge(j(), tile())) : T(0), flag());
      if (on_diagonal() && entry() == head.entry()) mail()->head.send(s_.x[0](j(), tile()), flag());
    }
  }

  // The next kBatch terms of each of this thread's entries of A x, of which `count` are left.
  using Terms = Letter[kOwned][kBatch];
  SHOAL_DEVICE unsigned fetch(Terms& terms, const Letter* const (&from)[kOwned], int count) const {
    SHOAL_UNROLL
    for (int e = 0; e < kOwned * kBatch; ++e)
      terms[e % kOwned][e / kOwned].fetch(from[e % kOwned] + (1 + e / kOwned) * kLength, (e / kOwned & -2) < count,
                                          flag());
    unsigned late = 0;
    SHOAL_UNROLL
    for (int e = 0; e < kOwned * kBatch; ++e) late |= terms[e % kOwned][e / kOwned].late(flag());
    return late;
  }
  SHOAL_DEVICE static void add(const Terms& terms, T (&sums)[kOwned]) {
    SHOAL_UNROLL
    for (int e = 0; e < kOwned * kBatch; e += 2)
      sums[e / kBatch] += terms[e / kBatch][e % kBatch].opened() + terms[e / kBatch][e % kBatch + 1].opened();
  }

  struct Step {
    Reflector<T> h;
    R diagonal;  // of the head's row, after the update
  };

  // Makes the reflector of row r, and replaces the vectors. Each warp gathers the numbers that all need: its lanes have
  // the terms of the head's entry of A x, and the last two that of A e and of x.
  SHOAL_DEVICE Step receive(int r, Position head, T* reflector) {
    const int lane = thread_ & (gpu::kWarp - 1), blocks = side_ * side_;
    const Letter* of_head = lane == 31 ? &mail()->head : list(head.place(), lane == 30 ? 0 : 1 + lane) + head.entry();
    const int count = tile() < tiles_ ? 2 * side_ : 0;
    const Letter* from[kOwned];
    SHOAL_UNROLL
    for (int k = 0; k < kOwned; ++k) from[k] = list(place(k), 0) + entry();
    Terms terms;
    Letter at_head, edges[kOwned];
    gpu::Flagged<Totals> totals[kTotals];
    gpu::wait_while([&] {
      at_head.fetch(of_head, lane >= 30 || lane < 2 * side_, flag());
      SHOAL_UNROLL
      for (int k = 0; k < kTotals; ++k)
        totals[k].fetch(mail()->totals + k * gpu::kWarp + lane, k * gpu::kWarp + lane < blocks, flag());
      SHOAL_UNROLL
      for (int k = 0; k < kOwned; ++k) edges[k].fetch(from[k], count > 0, flag());
      unsigned late = fetch(terms, from, count);
      late |= at_head.late(flag());
      SHOAL_UNROLL
      for (const auto& letter : totals) late |= letter.late(flag());
      SHOAL_UNROLL
      for (const Letter& letter : edges) late |= letter.late(flag());
      return late != 0;
    });
    R form = 0, length = 0;
    SHOAL_UNROLL
    for (const auto& letter : totals) form += letter.opened().form, length += letter.opened().squares;
    T products[kOwned] = {};
    add(terms, products);
    SHOAL_UNROLL_BY(1)
    for (int first = kBatch; first < 2 * side_; first += kBatch) {
      SHOAL_UNROLL
      for (const Letter*& next : from) next += kBatch * kLength;
      gpu::wait_while([&] { return fetch(terms, from, count - first) != 0; });
      add(terms, products);
    }

    form = gpu::reduce_lanes<gpu::kWarp>(form), length = gpu::reduce_lanes<gpu::kWarp>(length);
    const T product = gpu::reduce_lanes<gpu::kWarp>(lane < 30 ? at_head.opened() : T(0));
    const R corner = gpu::shuffle(real(at_head.opened()), 30);
    const auto h = make_reflector(gpu::shuffle(at_head.opened(), 31), length, length > kLeastSquares<R>);
    // w = tau A u + shift u, with shift = -|tau|^2 u^H A u / 2.
    const R middle = mul_add(h.beta, mul_add(h.beta, corner, -2 * real(product)), form);
    const R shift = dot_add(h.tau * middle, h.tau, R(0)) * R(-0.5);
    const T w_head = mul_add(shift, h.head, h.tau * (product - T(h.beta * corner)));
    R squares = 0;
    SHOAL_UNROLL
    for (int k = 0; k < kOwned; ++k) {
      if (tile() >= kTiles) break;
      const int at = index(k);
      T u = s_.x[side(k)](j(), tile()), w = mul_add(shift, u, h.tau * mul_add(-h.beta, edges[k].opened(), products[k]));
      T x = mul_add(-w, conj(h.head), mul_add(-u, conj(w_head), edges[k].opened()));
      if (at >= r - 1) x = T(0), u = at == r - 1 ? h.head : T(0), w = at == r - 1 ? w_head : T(0);
      set_vectors(k, u, w, x, squares);
      if (side(k) == 0 && on_diagonal() && at < r) reflector[at] = u;
    }
    leave_sum(squares, s_.squares);
    return {h, corner - 2 * dot_add(h.head, w_head, R(0))};
  }

  Shared& s_;
  const Spread& spread_;
  std::byte* mail_;
  int place_[2];  // the block's row and column
  int side_, tiles_, thread_ = gpu::thread_index();
  unsigned round_ = 0;
  T a_[kTiles][kTiles];
};

}  // namespace shoal::impl
