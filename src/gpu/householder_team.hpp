// Householder QR on columns that a team keeps in registers; householder_tile.hpp gives their layout. A reflector is
// shared through its column of the tile, with its tau in the spare packet, so only dot products of split columns cross
// threads.
#pragma once

#include "gpu/householder_tile.hpp"
#include "math/householder.hpp"

namespace shoal::impl {

// With kLeading = 1, column 0 stays in the tile and the threads hold the others. With kPivots, a column has a position
// apart from the threads that hold it.
template <class T, class Kind, int kLeading = 0, bool kPivots = false>
class TeamColumns {
 protected:
  using R = Real<T>;
  // The code grows with the number of packets, so the longest columns take two at a time.
  static constexpr int kRows = Kind::kRows, kLength = larger(kPacketLength<T>, kRows / 8), kPackets = kRows / kLength;
  using Packet = gpu::Packet<T, kLength>;
  using Bits = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int kLowBits = 8 * sizeof(R) - 32;

 public:
  SHOAL_DEVICE explicit TeamColumns(const Tile<T, Kind>& tile)
      : tile_(tile), share_(tile.rank & (split() - 1)), pair_(tile.rank / split()) {
    // The shuffle tells the compiler that these are the same throughout the warp.
    if (!tile.within_warp()) warp_pairs_ = gpu::kWarp / split(), first_pair_ = gpu::shuffle(pair_, 0);
    restore_positions();
  }

  // A thread's two columns are in slots 0 and 1.
  SHOAL_DEVICE int index(int slot) const { return kLeading + pair_ + slot * tile_.shape.half; }
  SHOAL_DEVICE int position(int slot) const { return kPivots ? positions_[slot] : index(slot); }
  SHOAL_DEVICE bool holds() const { return pair_ < tile_.shape.half; }
  // One of the threads that hold a column.
  SHOAL_DEVICE bool leads() const { return holds() && share_ == 0; }

  // Calls f(row, element) over this thread's share of a column. The padding has negative rows.
  template <class F>
  SHOAL_DEVICE void for_rows(int slot, F f) {
    SHOAL_UNROLL
    for (int l = 0; l < kRows; ++l) f(offset(l / kLength) + l % kLength - tile_.shape.padding, a_[slot][l]);
  }
  template <class F>
  SHOAL_DEVICE static void for_slots(F f) {
    gpu::for_constants<0, 2>(f);
  }
  // Combines x over the threads that hold a column.
  template <class X, class Op = gpu::Plus>
  SHOAL_DEVICE X reduce(X x, Op op = {}) const {
    SHOAL_UNROLL_BY(1)
    for (int step = 1; step < split(); step *= 2) x = op(x, gpu::shuffle_xor(x, step));
    return x;
  }

  // Prepares the tile for loading n columns: what they do not cover must be zero.
  SHOAL_DEVICE void clear_tile(int n) {
    if (tile_.shape.padding == 0 && n == kLeading + 2 * tile_.shape.half) return;
    write([](int /*slot*/, int /*row*/, T /*x*/) { return T(0); });
    gpu::sync_block();
  }

  // Sets the tile to change(slot, row, element).
  template <class Change = Unchanged>
  SHOAL_DEVICE void write(Change change = {}) {
    if (!holds()) return;
    for_slots([&](int slot) {
      SHOAL_UNROLL
      for (int q = 0; q < kPackets; ++q) {
        Packet packet;
        SHOAL_UNROLL
        for (int w = 0; w < kLength; ++w)
          packet.at[w] = change(slot, offset(q) + w - tile_.shape.padding, a_[slot][q * kLength + w]);
        packet.store(tile_.column(position(slot)) + offset(q));
      }
    });
  }

  // Takes the columns from the tile and divides them by `powers`. Returns whether this thread's are finite.
  SHOAL_DEVICE bool read_scaled() {
    bool finite = true;
    gpu::sync_block();
    for_slots([&](int slot) { read(slot, index(slot)), finite &= scale(slot); });
    return finite;
  }

  struct Leading {
    R beta, power;
    bool finite;
  };
  // Replaces the leading column by its reflector. Call it before read_scaled(), since it borrows slot 0.
  SHOAL_DEVICE Leading annihilate_leading() {
    gpu::sync_block();
    read(0, 0);
    for_rows(0, [](int i, T& x) { x = i < 0 ? T(0) : x; });
    const bool finite = scale(0);
    T head = 0;
    R tail = 0;
    for_rows(0, [&](int i, T& x) { i == 0 ? void(head = x) : void(tail = dot_add(x, x, tail)); });
    const ColumnReflector<T> reflector(reduce(head), reduce(tail));
    tile_.sync();
    if (pair_ == 0) for_rows(0, [&](int i, T& x) { tile_(i, 0) = i == 0 ? reflector.head : x; });
    if (tile_.rank == 0) tile_.spare(0) = conj(reflector.tau);
    return {reflector.beta, powers[0], finite};
  }

  // The columns of the identity from `first` on.
  SHOAL_DEVICE void set_identity(int first) {
    for_slots([&](int slot) {
      powers[slot] = 1;
      for_rows(slot, [&](int i, T& x) { x = R(i == first + index(slot) ? 1 : 0); });
    });
  }

  SHOAL_DEVICE bool finite() { return !holds() || is_finite(value_of(larger(extent(0), extent(1)))); }
  // Scaled entries stay under 2^10, so a column seldom needs to be looked at.
  SHOAL_DEVICE bool unscaled_in_range() {
    return larger(powers[0], powers[1]) < R(0x1p-12 / kSmallestNormal<R>) || finite();
  }

  SHOAL_DEVICE void spoil() {
    for_slots([&](int slot) { for_rows(slot, [](int /*row*/, T& x) { x = filled<T>(kNaN<T>); }); });
  }

  // Factors the first `steps` columns and multiplies the others by Q^H. Leaves LAPACK's format, with R times `powers`
  // if `unscale` is set, and the columns' own entries of tau.
  SHOAL_DEVICE void factor(int steps, bool unscale, T (&taus)[2]) {
    ColumnReflector<T> kept[2] = {{T(0), 0}, {T(0), 0}};
    if constexpr (kLeading == 1) reflect<0, 0>(0, 0);
    for_steps<false>(kLeading, steps, [&](auto first_packet, int k) {
      const auto step = [&](auto slot) {
        const int owner = k - kLeading - slot * tile_.shape.half;
        if (in_this_warp(owner)) share_reflector<first_packet.value>(a_[slot], k, pair_ == owner, kept[slot]);
        tile_.sync();
        if (warp_reaches(k + 1)) reflect<first_packet.value, slot.value>(k, k + 1);
      };
      k < kLeading + tile_.shape.half ? step(Fixed<0>{}) : step(Fixed<1>{});
    });
    finish(steps, unscale, kept, taus);
  }

  // Replaces the result of factor() by the columns of Q.
  SHOAL_DEVICE void form_q(int steps, const T (&taus)[2]) {
    write([&](int slot, int i, T x) { return i > position(slot) ? x : T(R(i == position(slot) ? 1 : 0)); });
    if (leads()) tile_.spare(position(0)) = taus[0], tile_.spare(position(1)) = taus[1];
    restore_positions(), set_identity(0);
    tile_.sync();
    for_steps<true>(0, steps, [&](auto first_packet, int k) {
      if (!warp_reaches(k)) return;
      k < tile_.shape.half ? reflect<first_packet.value, 0>(k, 0) : reflect<first_packet.value, 1>(k, 0);
    });
    tile_.sync();
  }

  // Applies reflectors [first, last), which lie in the tile from column 0 on.
  template <bool kBackward>
  SHOAL_DEVICE void multiply(int first, int last) {
    for_steps<kBackward>(first, last, [&](auto first_packet, int k) { reflect<first_packet.value, 0>(k - first, 0); });
  }

  R powers[2];

 protected:
  SHOAL_DEVICE void restore_positions() { positions_[0] = index(0), positions_[1] = index(1); }

  // From columns that their reflectors were `kept` from, to LAPACK's format.
  SHOAL_DEVICE void finish(int steps, bool unscale, const ColumnReflector<T> (&kept)[2], T (&taus)[2]) {
    tile_.sync();
    for_slots([&](int slot) {
      const int diagonal = position(slot) < steps ? position(slot) : tile_.rows();
      const T normalizer = kept[slot].normalizer(), power = unscale ? powers[slot] : R(1);
      taus[slot] = kept[slot].lapack_tau();
      for_rows(slot, [&](int i, T& x) {
        x = (i == diagonal ? T(kept[slot].beta) : x) * (i > diagonal ? normalizer : power);
      });
    });
  }

  SHOAL_DEVICE int split() const { return Kind::kWhole ? 1 : tile_.shape.split; }
  // The padded row at which this thread's packet q starts.
  SHOAL_DEVICE int offset(int q) const { return (q * split() + share_) * kLength; }

  SHOAL_DEVICE bool in_this_warp(int pair) const {
    return Kind::kWhole || unsigned(pair - first_pair_) < unsigned(warp_pairs_);
  }
  // Whether this warp has a column from j on.
  SHOAL_DEVICE bool warp_reaches(int j) const {
    return Kind::kWhole || j < kLeading + tile_.shape.half + first_pair_ + warp_pairs_;
  }

  SHOAL_DEVICE void read(int slot, int j) {
    SHOAL_UNROLL
    for (int q = 0; q < kPackets; ++q) {
      const Packet packet = holds() ? Packet::load(tile_.column(j) + offset(q)) : Packet{};
      SHOAL_UNROLL
      for (int w = 0; w < kLength; ++w) a_[slot][q * kLength + w] = packet.at[w];
    }
  }
  // Returns whether the column is finite.
  SHOAL_DEVICE bool scale(int slot) {
    const R largest = value_of(reduce(extent(slot), gpu::Larger{}));
    powers[slot] = column_power(largest);
    const R inverse = reciprocal(powers[slot]);
    for_rows(slot, [&](int /*row*/, T& x) { x = x * inverse; });
    return is_finite(largest);
  }

  // The high word of the largest real or imaginary part, doubled. That orders NaN above Inf, at one instruction each.
  SHOAL_DEVICE unsigned extent(int slot) {
    unsigned largest = 0;
    for_rows(slot, [&](int /*row*/, T& x) {
      largest = larger(largest, larger(2 * high_word(real(x)), 2 * high_word(imag(x))));
    });
    return largest;
  }
  SHOAL_DEVICE static unsigned high_word(R x) { return unsigned(bits_as<Bits>(x) >> kLowBits); }
  SHOAL_DEVICE static R value_of(unsigned extent) { return bits_as<R>(Bits{extent / 2} << kLowBits); }

  // Calls f(Fixed<q>, k) for k in [first, last), where row k lies in some thread's packet q. Registers are named by q
  // alone, so the loop over k stays rolled.
  template <bool kBackward, class F>
  SHOAL_DEVICE void for_steps(int first, int last, F f) const {
    gpu::for_constants<0, kPackets>([&](auto count) {
      constexpr int kPacket = kBackward ? kPackets - 1 - count.value : count.value;
      const int top = kPacket * split() * kLength - tile_.shape.padding;
      const int begin = larger(first, top), end = smaller(last, top + split() * kLength);
      SHOAL_UNROLL_BY(1)
      for (int k = kBackward ? end - 1 : begin; kBackward ? k >= begin : k < end; k += kBackward ? -1 : 1)
        f(Fixed<kPacket>{}, k);
    });
  }

  // The owners of column k publish its reflector without normalizing it, and keep the column as it is.
  template <int kFirst>
  SHOAL_DEVICE void share_reflector(const T (&x)[kRows], int k, bool owner, ColumnReflector<T>& kept) const {
    const int diagonal = k + tile_.shape.padding - offset(kFirst);
    Packet packet;
    T head = 0;
    R tails[2] = {};
    SHOAL_UNROLL
    for (int w = 0; w < kLength; ++w) {
      head = w == diagonal ? x[kFirst * kLength + w] : head;
      packet.at[w] = w > diagonal ? x[kFirst * kLength + w] : T(0);
      tails[w % 2] = dot_add(packet.at[w], packet.at[w], tails[w % 2]);
    }
    SHOAL_UNROLL
    for (int l = (kFirst + 1) * kLength; l < kRows; ++l) tails[l % 2] = dot_add(x[l], x[l], tails[l % 2]);
    SHOAL_UNROLL
    for (int q = kFirst + 1; q < kPackets; ++q) {
      Packet below;
      SHOAL_UNROLL
      for (int w = 0; w < kLength; ++w) below.at[w] = x[q * kLength + w];
      if (owner) below.store(tile_.column(k) + offset(q));
    }
    if constexpr (!Kind::kWhole) head = gpu::shuffle(head, gpu::lane_index() + (diagonal & -kLength) / kLength);
    const ColumnReflector<T> reflector(head, reduce(tails[0] + tails[1]));
    if (!owner) return;
    kept = reflector;
    if (share_ == 0) tile_.spare(k) = conj(reflector.tau);
    SHOAL_UNROLL
    for (int w = 0; w < kLength; ++w) packet.at[w] = w == diagonal ? reflector.head : packet.at[w];
    packet.store(tile_.column(k) + offset(kFirst));
  }

  // c -= tau v (v^H c) for the columns from `from` on, with the reflector in column `place` of the tile. Packets before
  // kFirst and slots before kSlot are known not to change.
  template <int kFirst, int kSlot>
  SHOAL_DEVICE void reflect(int place, int from) {
    const auto for_entries = [&](auto f) {
      SHOAL_UNROLL
      for (int q = kFirst; q < kPackets; ++q) {
        const Packet packet = Packet::load(tile_.column(place) + offset(q));
        SHOAL_UNROLL
        for (int w = 0; w < kLength; ++w)
          gpu::for_constants<kSlot, 2>([&](int slot) { f(slot, q * kLength + w, packet.at[w]); });
      }
    };
    const T tau = tile_.spare(place);
    T sums[2][2] = {}, dots[2];
    for_entries([&](int slot, int l, T v) { sums[slot][l % 2] = mul_add(conj(v), a_[slot][l], sums[slot][l % 2]); });
    gpu::for_constants<kSlot, 2>([&](int slot) { dots[slot] = sums[slot][0] + sums[slot][1]; });
    SHOAL_UNROLL_BY(1)
    for (int step = 1; step < split(); step *= 2)
      gpu::for_constants<kSlot, 2>([&](int slot) { dots[slot] += gpu::shuffle_xor(dots[slot], step); });
    gpu::for_constants<kSlot, 2>([&](int slot) { dots[slot] = position(slot) >= from ? -tau * dots[slot] : T(0); });
    for_entries([&](int slot, int l, T v) { a_[slot][l] = mul_add(v, dots[slot], a_[slot][l]); });
  }

  const Tile<T, Kind>& tile_;
  int share_, pair_;
  int first_pair_ = 0, warp_pairs_ = gpu::kWarp;
  int positions_[2];
  T a_[2][kRows];
};

}  // namespace shoal::impl
