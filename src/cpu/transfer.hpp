// Moves a group of matrices between the caller's memory and lanes.
#pragma once

#include "core/batch.hpp"
#include "cpu/pack.hpp"

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

// The matrices that share a pack. Spare lanes repeat the last matrix.
struct Group {
  Index first;
  int count;
};

// Lanes without their static type, so that the transposition is compiled once.
template <class R>
struct LaneMatrix {
  R* data;
  int lanes, stride;
};

template <bool kLoad, class R>
void transfer(LaneMatrix<R> lanes, const Batch& batch, Group group, Part part);

// Fills at least `part` of `to`; the rest is unspecified.
template <class E>
SHOAL_INLINE void load(Rows<E> to, const Batch& from, Group group, Part part = Part::all) {
  transfer<true, Number<E>>({reinterpret_cast<Number<E>*>(to.data), kLanes<E>, to.stride}, from, group, part);
}

// Writes `part` of `to` and nothing else.
template <class E>
SHOAL_INLINE void store(const Batch& to, Rows<E> from, Group group, Part part = Part::all) {
  transfer<false, Number<E>>({reinterpret_cast<Number<E>*>(from.data), kLanes<E>, from.stride}, to, group, part);
}

// Lanes hold integers (info, pivots, ranks) as real numbers.
template <class R>
SHOAL_INLINE void store_info(std::int32_t* info, const R& codes, Group group) {
  Number<R> values[kLanes<R>];
  __builtin_memcpy(values, &codes, sizeof codes);
  for (int l = 0; l < group.count; ++l) info[group.first + l] = static_cast<std::int32_t>(values[l]);
}

template <class R>
void load_integers(R* to, const Batch& vectors, Group group) {
  auto* values = reinterpret_cast<Number<R>*>(to);
  for (int l = 0; l < kLanes<R>; ++l) {
    const auto from = vectors.matrix<std::int32_t>(group.first + smaller(l, group.count - 1));
    for (int i = 0; i < vectors.rows; ++i) values[Index{i} * kLanes<R> + l] = static_cast<Number<R>>(from(i, 0));
  }
}

template <class R>
void store_integers(const Batch& vectors, const R* from, Group group) {
  const auto* values = reinterpret_cast<const Number<R>*>(from);
  for (int l = 0; l < group.count; ++l) {
    const auto to = vectors.matrix<std::int32_t>(group.first + l);
    for (int i = 0; i < vectors.rows; ++i) to(i, 0) = static_cast<std::int32_t>(values[Index{i} * kLanes<R> + l]);
  }
}

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu
