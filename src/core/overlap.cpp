#include "core/overlap.hpp"

#include <algorithm>

namespace shoal::impl {
namespace {

// The sums of step * x over the terms, for all 0 <= x <= most.
class Lattice {
 public:
  void add(Index step, Index most) {
    if (step == 0 || most == 0) return;
    reach_ += step * most;
    Term* at = std::find_if(terms_, terms_ + size_, [&](const Term& term) { return term.step <= step; });
    if (at != terms_ + size_ && at->step == step) {
      at->most += most;
    } else {
      terms_[size_++] = {step, most};
      std::rotate(at, terms_ + size_ - 1, terms_ + size_);
    }
  }
  bool contains(Index target) {
    int budget = 1 << 14;
    return search(0, target, reach_, budget);
  }

 private:
  struct Term {
    Index step, most;
  };
  bool search(int k, Index target, Index reach, int& budget) {
    if (target < 0 || target > reach) return false;
    if (k == size_) return true;
    const auto [step, most] = terms_[k];
    reach -= step * most;
    for (Index x = std::min(most, target / step); x >= 0 && target - x * step <= reach && --budget > 0; --x)
      if (search(k + 1, target - x * step, reach, budget)) return true;
    return false;
  }

  Term terms_[2 * (SHOAL_MAX_BATCH_RANK + 3)];  // by descending step
  int size_ = 0;
  Index reach_ = 0;
};

bool is_empty(const Batch& a) { return a.count == 0 || a.rows == 0 || a.cols == 0; }

// Calls f(stride, length) for the axes of a direct batch, or of one matrix of an indirect one.
template <class F>
void for_each_axis(const Batch& a, F f) {
  f(a.row_stride, Index{a.rows}), f(a.col_stride, Index{a.cols});
  for (int axis = 0; axis < a.rank && !a.indirect; ++axis) f(a.strides[axis], a.shape[axis]);
}

struct Span {
  Index low, high;  // addresses of the first and the last byte
};

Span span_of(const Batch& a) {
  const auto address = static_cast<Index>(reinterpret_cast<std::uintptr_t>(a.data));
  const Index size = size_of(a.dtype);
  Span span = {address, address + size - 1};
  for_each_axis(
      a, [&](Index stride, Index length) { (stride < 0 ? span.low : span.high) += stride * (length - 1) * size; });
  return span;
}

}  // namespace

bool overlap(const Batch& a, const Batch& b) {
  if (is_empty(a) || is_empty(b)) return false;
  if (a.indirect || b.indirect) return a.data == b.data;
  const Span x = span_of(a), y = span_of(b);
  if (x.high < y.low || y.high < x.low) return false;
  // A byte of a, counted up from its first, is a byte of b, counted down from its last.
  Lattice lattice;
  for (const Batch* batch : {&a, &b}) {
    const Index size = size_of(batch->dtype);
    lattice.add(1, size - 1);
    for_each_axis(*batch, [&](Index stride, Index length) { lattice.add(abs(stride) * size, length - 1); });
  }
  return lattice.contains(y.high - x.low);
}

bool overlaps_itself(const Batch& a) {
  if (is_empty(a) || a.dense()) return false;
  bool found = false;
  for (int axis = 0; axis < a.rank; ++axis) found |= a.strides[axis] == 0 && a.shape[axis] > 1;
  // Two index tuples meet if their difference, positive along one axis and free along the earlier ones, sums to zero.
  Lattice earlier;
  Index centre = 0;
  for_each_axis(a, [&](Index stride, Index length) {
    if (length == 1) return;
    Lattice lattice = earlier;
    lattice.add(abs(stride), length - 2);
    found |= lattice.contains(centre - abs(stride));
    earlier.add(abs(stride), 2 * (length - 1));
    centre += abs(stride) * (length - 1);
  });
  return found;
}

bool same_elements(const Batch& a, const Batch& b) {
  return a.data == b.data && a.dtype == b.dtype && a.indirect == b.indirect && a.rows == b.rows && a.cols == b.cols &&
         a.row_stride == b.row_stride && a.col_stride == b.col_stride && a.rank == b.rank && a.first == b.first &&
         a.corner == b.corner && a.conjugated == b.conjugated && std::equal(a.shape, a.shape + a.rank, b.shape) &&
         std::equal(a.strides, a.strides + a.rank, b.strides);
}

}  // namespace shoal::impl
