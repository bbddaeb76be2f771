// Householder's method is accurate for rows of any weights if the heaviest serve as its pivots, in descending order
// (Cox and Higham, "Stability of Householder QR factorization for weighted least squares problems", 1998).
#include "core/checkpoint.hpp"
#include "core/scratch.hpp"
#include "ops/common/for_crews.hpp"
#include "ops/common/for_each.hpp"
#include "ops/lstsq/steps.hpp"
#include "ops/lstsq/weights.hpp"

namespace shoal::impl {
namespace {

constexpr int kRowsOfACrew = 2048;

// A crew lists the heaviest of `length` candidates, which are rows or else the lists of an earlier round. A list that
// runs out is filled with -1. The last round turns it into exchanges.
template <class R>
struct ListHeaviest {
  Batch roots, candidates, lists;
  int parts, length, wanted;

  SHOAL_INLINE void operator()(const auto& crew, Index item, bool /*due*/) const {
    const Index m = item / parts;
    const int part = int(item - m * parts), first = part * length;
    const int last = first + smaller(length, (candidates ? candidates.rows : roots.rows) - first);
    const R* root = roots.pointer<R>(m);
    const std::int32_t* given = candidates ? candidates.pointer<std::int32_t>(m) : nullptr;
    std::int32_t* list = lists.pointer<std::int32_t>(m) + Index{part} * wanted;
    if (parts == 1 && given == nullptr) {
      R least = kInfinity<R>, largest = 0;
      crew.for_each(first, last, [&](int i) { widen_range(least, largest, root[i]); });
      if (!are_far_apart(-crew.largest(-least), crew.largest(largest)))
        return crew.for_each(0, wanted, [&](int k) { list[k] = k; });
    }

    R above = kInfinity<R>;
    for (int k = 0, before = -1; k < wanted; ++k) {
      checkpoint(last - first);
      R best = -1;
      int row = INT32_MAX;
      crew.for_each(first, last, [&](int t) {
        const int i = given != nullptr ? given[t] : t;
        const R x = i < 0 ? -1 : root[i];
        if (x > best && (x < above || (x == above && i > before))) best = x, row = i;
      });
      above = crew.largest(best), before = -crew.largest(best == above ? -row : -INT32_MAX);
      if (crew.rank() == 0) list[k] = above < 0 ? -1 : before;
    }
    // Each row is followed through the earlier exchanges.
    for (int k = 0; k < wanted && parts == 1 && crew.rank() == 0; ++k) {
      int place = list[k];
      while (place >= 0 && place < k) place = list[place];
      list[k] = place < 0 ? k : place;
    }
  }
};

template <class T>
struct ExchangeRows {
  Batch exchanges, x;
  SHOAL_INLINE auto operator()(Index m) const {
    return [n = exchanges.rows, other = exchanges.pointer<std::int32_t>(m), y = x.matrix<T>(m)](int /*row*/, int col) {
      for (int k = 0; k < n; ++k) {
        if (other[k] == k) continue;
        const T kept = y(k, col);
        y(k, col) = y(other[k], col), y(other[k], col) = kept;
      }
    };
  }
};

template <class R>
void list_heaviest(Context& context, const Batch& roots, const Batch& candidates, const Batch& exchanges) {
  const int wanted = exchanges.rows, rows = candidates ? candidates.rows : roots.rows;
  const int length = int(smaller<Index>(larger<Index>(kRowsOfACrew, Index{16} * wanted), rows)),
            parts = ceil_div(rows, length);
  const Temporary lists(context, roots.count, parts == 1 ? Room{} : Room{SHOAL_INT32, parts * wanted});
  for_crews(context, {roots.count * parts, nullptr},
            ListHeaviest<R>{roots, candidates, parts == 1 ? exchanges : Batch(lists), parts, length, wanted});
  if (parts != 1) list_heaviest<R>(context, roots, lists, exchanges);
}

}  // namespace

void find_heavy_rows(Context& context, const Batch& roots, const Batch& exchanges) {
  if (exchanges.rows != 0)
    with_type(roots.dtype, [&]<class T>() { list_heaviest<Real<T>>(context, roots, {}, exchanges); });
}

void exchange_rows(Context& context, const Batch& exchanges, const Batch& x) {
  if (exchanges && exchanges.rows != 0)
    with_type(x.dtype,
              [&]<class T>() { for_each_element(context, x.block(0, 0, 1, x.cols), ExchangeRows<T>{exchanges, x}); });
}

}  // namespace shoal::impl
