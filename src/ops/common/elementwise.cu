#include "ops/common/crew.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/one_matrix.hpp"

#if SHOAL_HAS_GPU
#include "ops/common/gpu_turn.hpp"
#endif

namespace shoal::impl {
namespace {

template <class From, class To>
struct Copy {
  Batch from, to;
  Part part;
  bool clear_rest;
  SHOAL_INLINE auto operator()(Index m) const {
    return [x = from.matrix<From>(m), y = to.matrix<To>(m), part = part, clear = clear_rest](int row, int col) {
      if (in_part(part, row, col)) {
        y.set(row, col, convert<To>(x.get(row, col)));
      } else if (clear) {
        y(row, col) = To(0);
      }
    };
  }
};

template <class T>
struct Fill {
  Batch to;
  T elsewhere, diagonal;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, y = to.matrix<T>(m)](int row, int col) { y(row, col) = row == col ? diagonal : elsewhere; };
  }
};

// In place, only the upper triangle and the diagonal are written, which no other element reads.
template <class T>
struct CompleteHermitian {
  Batch from, to;
  const std::int32_t* info;
  SHOAL_INLINE auto operator()(Index m) const {
    return [x = from.matrix<T>(m), y = to.matrix<T>(m), failed = info != nullptr && info[m] != 0](int row, int col) {
      if (failed || row <= col || x.data != y.data)
        y.set(row, col, failed ? filled<T>(kNaN<T>) : x.hermitian(row, col));
    };
  }
};

template <class T>
struct PermuteRows {
  Batch from, to, order;
  bool back;
  MarkedFactor scale;
  SHOAL_INLINE auto operator()(Index m) const {
    const bool marked = scale.marks && *scale.marks.pointer<std::int32_t>(m) == kAgain;
    return [this, factor = Real<T>(marked ? scale.factor : 1), x = from ? from.matrix<T>(m) : Matrix<T>{},
            y = to.matrix<T>(m), rows = order.matrix<std::int32_t>(m)](int row, int col) {
      const int other = rows(row, 0), source = back ? row : other;
      if (other < 0) return y.set(row, col, filled<T>(kNaN<T>));
      y.set(back ? other : row, col, (from ? x.get(source, col) : T(Real<T>(source == col))) * factor);
    };
  }
};

template <class T>
struct FlagNonFinite {
  Batch batch;
  Part part;
  std::int32_t* info;
  std::int32_t code;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m, x = batch.matrix<T>(m)](int row, int col) {
      if (in_part(part, row, col) && !is_finite(x(row, col)) && info[m] == 0) info[m] = code;
    };
  }
};

// The same for a whole row at a time, so that a CPU passes over nothing outside the part.
template <class T>
struct FlagNonFiniteRows {
  Batch batch;
  Part part;
  std::int32_t* info;
  std::int32_t code;
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m, x = batch.matrix<T>(m)](int row, int /*col*/) {
      const int end = part == Part::lower ? smaller(row + 1, batch.cols) : batch.cols;
      bool finite = true;
      for (int col = part == Part::upper ? row : 0; col < end; ++col) finite &= is_finite(x(row, col));
      if (!finite && info[m] == 0) info[m] = code;
    };
  }
};

// The same for all of a dense batch, which is one run of elements. Their matrix is looked for only at a fault.
template <class T>
struct FlagNonFiniteInRun {
  const T* data;
  Index total, each;
  std::int32_t* info;
  std::int32_t code;
  static constexpr int kLines = 8, kLength = 32;
  SHOAL_INLINE auto operator()(Index piece) const {
    return [this, first = piece * (kLines * kLength)](int /*row*/, int col) {
      T x[kLines];
      SHOAL_UNROLL
      for (int k = 0; k < kLines; ++k) x[k] = data[smaller(first + k * kLength + col, total - 1)];
      SHOAL_UNROLL
      for (int k = 0; k < kLines; ++k) {
        if (is_finite(x[k])) continue;
        std::int32_t& own = info[smaller(first + k * kLength + col, total - 1) / each];
        if (own == 0) own = code;
      }
    };
  }
};

struct MergeInfo {
  Batch earlier;
  std::int32_t* info;
  SHOAL_INLINE void operator()(Index m) const {
    if (const std::int32_t code = *earlier.pointer<std::int32_t>(m); code != 0) info[m] = code;
  }
};

template <class T>
struct Invalidate {
  Batch batch;
  const std::int32_t* info;
  std::int32_t tolerated;
  int tasks;
  // One call serves many rows, so that the usual case costs little more than reading info.
  SHOAL_INLINE auto operator()(Index m) const {
    return [this, m, failed = info[m] != 0 && info[m] != tolerated](int task, int /*col*/) {
      if (!failed) return;
      const Matrix<T> x = batch.matrix<T>(m);
      for (int row = task; row < batch.rows; row += tasks)
        for (int col = 0; col < batch.cols; ++col) x(row, col) = filled<T>(kNaN<T>);
    };
  }
};

}  // namespace

void copy(Context& context, const Batch& from, const Batch& to, Part part, bool clear_rest) {
  if (!to) return;
#if SHOAL_HAS_GPU
  if (context.on_gpu() && from.dtype == to.dtype && from.row_major() != to.row_major() &&
      smaller(to.rows, to.cols) >= 64)
    return copy_turned(context, from, to, part, clear_rest);
#endif
  with_type(from.dtype, [&]<class From>() {
    with_type(to.dtype, [&]<class To>() { for_each_element(context, to, Copy<From, To>{from, to, part, clear_rest}); });
  });
}

void fill(Context& context, const Batch& to, double elsewhere, double diagonal) {
  if (!to) return;
  const auto run = [&]<class T>() {
    for_each_element(context, to, Fill<T>{to, T(Real<T>(elsewhere)), T(Real<T>(diagonal))});
  };
  to.dtype == SHOAL_INT32 ? run.operator()<std::int32_t>() : with_type(to.dtype, run);
}

void complete_hermitian(Context& context, const Batch& from, const Batch& to, const std::int32_t* info) {
  with_type(to.dtype, [&]<class T>() { for_each_element(context, to, CompleteHermitian<T>{from, to, info}); });
}

void permute_rows(Context& context, const Batch& from, const Batch& to, const Batch& order, bool back,
                  const MarkedFactor& scale) {
  if (!to) return;
  with_type(to.dtype, [&]<class T>() { for_each_element(context, to, PermuteRows<T>{from, to, order, back, scale}); });
}

void clear_info(Context& context, std::int32_t* info, Index count) {
  fill(context, dense_batch(info, SHOAL_INT32, count, 1, 1), 0, 0);
}

void flag_non_finite(Context& context, const Batch& batch, Part part, std::int32_t* info, std::int32_t code) {
  if (!batch) return;
  with_type(batch.dtype, [&]<class T>() {
    if (!context.on_gpu()) {
      const Batch rows = batch.row_major() ? batch : batch.transposed();
      return for_each_element(context, rows.block(0, 0, rows.rows, smaller(rows.cols, 1)),
                              FlagNonFiniteRows<T>{rows, batch.row_major() ? part : transposed(part), info, code});
    }
    if (part != Part::all || !batch.dense())
      return for_each_element(context, batch, FlagNonFinite<T>{batch, part, info, code});
    using Step = FlagNonFiniteInRun<T>;
    const Index each = Index{batch.rows} * batch.cols, total = batch.count * each;
    for_each_element(context,
                     dense_batch(nullptr, batch.dtype, ceil_div(total, Step::kLines * Step::kLength), 1, Step::kLength),
                     Step{context.querying || total == 0 ? nullptr : batch.pointer<T>(0), total, each, info, code});
  });
}

void merge_info(Context& context, const Batch& earlier, std::int32_t* info) {
  for_each_matrix(context, earlier.count, MergeInfo{earlier, info});
}

void invalidate(Context& context, const Batch& batch, const std::int32_t* info, std::int32_t tolerated) {
  if (!batch) return;
  with_type(batch.dtype, [&]<class T>() {
    const int tasks = int(smaller<Index>(batch.rows, ceil_div(Index{batch.rows} * batch.cols, 256)));
    for_each_element(context, batch.block(0, 0, tasks, 1), Invalidate<T>{batch, info, tolerated, tasks});
  });
}

}  // namespace shoal::impl
