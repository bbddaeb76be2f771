// LU of one matrix at a time, with the SIMD lanes along its rows, by halves of the columns (Toledo, "Locality of
// reference in LU decomposition with partial pivoting", SIAM J. Matrix Anal. Appl. 18, 1997).
#include <algorithm>

#include "cpu/wide_matrix.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/lu/methods.hpp"
#include "ops/lu/pivot.hpp"

namespace shoal::impl {
namespace {

template <class T>
class RowElimination {
  using Wide = cpu::WideMatrix<T>;
  using E = typename Wide::E;
  using R = Real<E>;
  static constexpr int kWidth = Wide::kWidth, kBlock = 32, kTile = 4;

 public:
  // The right-hand sides stand beside the matrix, and take its steps.
  static int width(const Elimination& p) { return round_up(p.a.cols, kWidth) + p.x.cols; }

  RowElimination(const Elimination& p, std::byte* memory)
      : a_(memory, p.a.rows, width(p)),
        rows_(p.a.rows),
        steps_(p.steps()),
        pivots_(reinterpret_cast<int*>(memory + Wide::bytes(p.a.rows, width(p)))) {}

  // Writes nothing for a matrix that needs care: one that is not finite, has a pivot near an end of the range, or whose
  // solution overflows.
  std::int32_t run(const Elimination& p, Index m) {
    const Wide lu = a_.columns(0, p.a.cols), x = a_.columns(lu.elements(), p.x.cols);
    if (!lu.load(p.a, m) || (p.b && !x.load(p.b, m))) return kDeclined;
    for (int i = 0; p.x && !p.b && i < rows_; ++i) std::fill_n(x[i], x.elements(), E(R(0))), x.set(i, i, T(1));
    factor(0, a_.elements());
    if (info_ == 0 && p.x) substitute_back({lu.elements(), a_.elements()});
    if (info_ == kDeclined || (info_ == 0 && p.x && !x.finite())) return kDeclined;
    if (p.x) info_ == 0 ? x.store(p.x, m) : fill_with_nan(p.x.matrix<T>(m), rows_, p.x.cols, Part::all);
    if (!p.lu) return info_;
    lu.store(p.lu, m);
    const Matrix<std::int32_t> pivots = p.pivots.matrix<std::int32_t>(m);
    for (int k = 0; k < steps_; ++k) pivots(k, 0) = pivots_[k] + 1;
    return info_;
  }

 private:
  // Each row takes the products with those below it, in three sizes of block so that nearly all of them are tiles.
  void substitute_back(cpu::Span sides) const {
    for (int end = rows_; end > 0; --end) {
      const int done = rows_ - end, height = done % kBlock == 0 ? kBlock : (done % kTile == 0 ? kTile : 1);
      const int depth = height == kBlock ? done : done % (height == kTile ? kBlock : kTile);
      a_.template subtract_product<false>({larger(end - height, 0), end}, sides, {end, end + depth});
      const PivotDivisor<E> divide(Wide::repeated(a_.get(end - 1, end - 1)));
      for (int v = sides.first; v < sides.end; ++v) a_[end - 1][v] = divide(a_[end - 1][v]);
    }
  }

  // The columns of these elements, which have taken all earlier steps.
  void factor(int first, int end) {  // NOLINT(misc-no-recursion): as deep as the logarithm of the order
    if (first * kWidth >= steps_ || info_ == kDeclined) return;
    if (end - first == 1) return factor_panel(first);
    const int middle = (first + end) / 2, top = first * kWidth, bottom = smaller(middle * kWidth, steps_);
    factor(first, middle);
    for (int i = top; i < bottom; i += kTile) {
      const int below = smaller(i + kTile, bottom);
      a_.template subtract_product<false>({i, below}, {middle, end}, {top, i});
      for (int r = i + 1; r < below; ++r) a_.template subtract_product<false>({r, r + 1}, {middle, end}, {i, r});
    }
    a_.template subtract_product<false>({bottom, rows_}, {middle, end}, {top, bottom});
    factor(middle, end);
  }

  // Calls update(element v) in the rows from `first` on, and returns the largest size of each column's results.
  SHOAL_INLINE R for_rows(int first, int v, auto update) const {
    R even = 0, odd = 0;
    const Index stride = a_[1] - a_[0];
    E* x = a_[first] + v;
    int left = rows_ - first;
    for (; left > 1; left -= 2, x += 2 * stride)
      even = larger(even, pivot_size(update(x[0]))), odd = larger(odd, pivot_size(update(x[stride])));
    if (left == 1) even = larger(even, pivot_size(update(x[0])));
    return larger(even, odd);
  }

  void factor_panel(int v) {
    R numbers = Wide::lane_numbers(), largest = for_rows(v * kWidth, v, [](E& x) -> E& { return x; });
    for (int l = 0, k = v * kWidth; l < kWidth && k < steps_; ++l, ++k) {
      const Real<T> size = reinterpret_cast<const Real<T>*>(&largest)[l];
      int row = k;
      while (row < rows_ - 1 && pivot_size(Wide::lane(a_[row][v], l)) != size) ++row;
      if (troubles_providers(a_.get(row, k))) return void(info_ = kDeclined);
      if (size == 0 && info_ == 0) info_ = k + 1;
      pivots_[k] = row;
      std::swap_ranges(a_[k], a_[k] + a_.elements(), a_[row]);

      const T pivot = size == 0 ? T(1) : a_.get(k, k), inverse = PivotDivisor<T>(pivot)(T(1));
      E u = select(numbers > R(Real<T>(l)), a_[k][v], E(R(0))), by = Wide::repeated(inverse),
        of = Wide::repeated(pivot);
      const Mask<R> own = numbers == R(Real<T>(l));
      largest = for_rows(k + 1, v, [&](E& x) __attribute__((always_inline)) {
        E entry = Wide::repeated(Wide::lane(x, l)), factor = entry * by;
        // A quotient that is representable comes out exactly, so equal rows cancel.
        if constexpr (!kIsComplex<T>) factor = mul_add(mul_add(-factor, of, entry), by, factor);
        return x = select(own, factor, mul_add(-factor, u, x));
      });
    }
  }

  Wide a_;
  int rows_, steps_;
  int* pivots_;
  std::int32_t info_ = 0;
};

}  // namespace

template <Isa>
void lu_cpu_row_lanes(Context& context, const Elimination& p) {
  with_type(p.a.dtype, [&]<class T>() {
    using Wide = cpu::WideMatrix<T>;
    const int width = RowElimination<T>::width(p);
    const double cost = double(p.a.rows) * width * (p.steps() + 60) / Wide::kWidth;
    cpu::parallel_for(context, p.a.count, Wide::bytes(p.a.rows, width) + Index{4} * p.steps(), cost,
                      [&](Index m, std::byte* memory) { p.info[m] = RowElimination<T>(p, memory).run(p, m); });
  });
}

template void lu_cpu_row_lanes<cpu::kIsa>(Context&, const Elimination&);

}  // namespace shoal::impl
