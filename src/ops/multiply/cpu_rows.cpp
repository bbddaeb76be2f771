// Products one matrix at a time: feeds runs of small ones, or strips of a tall one, to RowProduct.
#include "cpu/threads.hpp"
#include "ops/common/one_matrix.hpp"
#include "ops/multiply/row_product.hpp"
#include "ops/multiply/tuning.hpp"

namespace shoal::impl {
namespace {

using cpu::Series;

// Calls f(g, row, col) for `many` matrices, or for their lower triangles, with the longer loop inside.
SHOAL_INLINE void for_entries(int many, int rows, int cols, bool lower, auto f) {
  for (int g = 0; g < (many > cols ? 1 : many); ++g) {
    for (int i = 0; i < rows; ++i) {
      if (many <= cols) {
        for (int j = 0; j < (lower ? i + 1 : cols); ++j) f(g, i, j);
      } else {
        for (int j = 0; j < (lower ? i + 1 : cols); ++j)
          for (int each = 0; each < many; ++each) f(each, i, j);
      }
    }
  }
}

// Writes the Hermitian matrices of the lower triangles of `from`, which may be `to`.
template <class T>
void mirror(int many, int n, const Series<T> from, const Series<T> to) {
  for_entries(many, n, n, true, [&](int g, int i, int j) {
    const T x = i == j ? T(real(from[g](i, j))) : from[g](i, j);
    to[g](j, i) = conj(x), to[g](i, j) = x;
  });
}

template <class T>
class Feeder {
  using R = Real<T>;

 public:
  explicit Feeder(const Product& p)
      : p_(p),
        depth_(p.depth()),
        cols_(p.c.cols),
        height_(p.hermitian ? p.c.rows : smaller(p.c.rows, kRowsHeight)),
        strips_(ceil_div(p.c.rows, height_)),
        by_columns_(has_contiguous_sums(p)),
        steps_(p.middle || by_columns_ ? depth_ : smaller(depth_, kRowsDepth)),
        turns_b_(p.weights || (p.b.col_stride != 1 && cols_ != 1 && !by_columns_)),
        same_b_(is_shared(p.b) && (!p.weights || is_shared(p.weights))),
        direct_(p.plain() && (p.c.col_stride == 1 || cols_ == 1)),
        fetches_(prefetching_pays(p)) {
    bool even = strips_ == 1;
    for (const Batch* x : {&p.a, &p.b, &p.c, &p.weights, &p.middle}) even &= x->rank == 1 && !x->indirect;
    const Index bytes = p.a.bytes_each() + p.b.bytes_each() + p.c.bytes_each() + p.middle.bytes_each();
    many_ = even ? static_cast<int>(larger<Index>(kRowsRunBytes / bytes, 1)) : 1;
  }

  Index items() const { return ceil_div(p_.c.count, many_) * strips_; }
  double cost() const { return many_ * (double(height_) * cols_ * (depth_ + 4) / 4 + 30); }
  Index work_bytes() const {
    const Index rows = (turns_b_ ? steps_ : 0) + (direct_ ? 0 : height_) + (p_.middle ? depth_ : 0);
    return many_ * (rows * cols_ + (p_.middle ? Index{depth_} * depth_ : 0)) * Index{sizeof(T)};
  }

  void run(Index item, T* work) const {
    const Index m = item / strips_ * many_;
    const int top = int(item % strips_) * height_, rows = smaller(p_.c.rows - top, height_);
    const int many = static_cast<int>(smaller<Index>(p_.c.count - m, many_));
    const auto take = [&](int height, int width, bool conjugated = false) {
      return Series<T>{{std::exchange(work, work + Index{many} * height * width), width, 1, conjugated},
                       Index{height} * width};
    };
    const Series<T> to = series<T>(p_.c, m, top, 0), c = direct_ ? to : take(height_, cols_);
    const Series<T> turned = take(turns_b_ ? steps_ : 0, cols_, p_.b.conjugated);
    for (int first = 0; first == 0 || first < depth_; first += larger(steps_, 1)) {
      const int terms = smaller(depth_ - first, steps_);
      Series<T> b = turns_b_ ? turn(m, many, first, terms, turned) : series<T>(p_.b, m, first, 0);
      if (p_.middle) {
        const Series<T> whole = take(depth_, depth_, p_.middle.conjugated), between = take(depth_, cols_);
        mirror(many, depth_, series<T>(p_.middle, m, 0, 0), whole);
        cpu::RowProduct<T>{whole, std::exchange(b, between), between, many, depth_, cols_, depth_}.by_rows();
      }
      const cpu::RowProduct<T> product = {
          series<T>(p_.a, m, top, first), b, c, many, rows, cols_, terms, first != 0, fetches_};
      by_columns_ ? product.by_columns() : product.by_rows(p_.hermitian);
    }
    if (p_.hermitian) mirror(many, rows, c, c);
    if (direct_) return;
    for_entries(many, rows, cols_, false, [=, alpha = R(p_.alpha), beta = R(p_.beta)](int g, int i, int j) {
      to[g].set(i, j, mul_add(beta, beta == 0 ? T(0) : to[g].get(i, j), c[g](i, j) * alpha));
    });
  }

 private:
  template <class X>
  static Series<X> series(const Batch& x, Index m, int row, int col) {
    return {starting_at(x.matrix<X>(m), row, col), x.strides[0]};
  }

  // Writes `terms` rows of diag(weights) B by rows.
  Series<T> turn(Index m, int many, int first, int terms, Series<T> to) const {
    const Series<T> b = series<T>(p_.b, m, first, 0);
    if (same_b_) many = 1, to.apart = 0;
    if (p_.weights) {
      const Series<R> w = series<R>(p_.weights, m, first, 0);
      for_entries(many, terms, cols_, false, [=](int g, int k, int j) { to[g](k, j) = b[g](k, j) * w[g](k, 0); });
    } else {
      for_entries(many, terms, cols_, false, [=](int g, int k, int j) { to[g](k, j) = b[g](k, j); });
    }
    return to;
  }

  const Product& p_;
  int depth_, cols_, height_, strips_;
  bool by_columns_;
  int steps_;
  bool turns_b_, same_b_, direct_, fetches_;
  int many_ = 1;
};

}  // namespace

template <Isa>
void multiply_cpu_rows(Context& context, const Product& p) {
  with_type(p.c.dtype, [&]<class T>() {
    const Feeder<T> feeder(p);
    cpu::parallel_for(context, feeder.items(), feeder.work_bytes(), feeder.cost(),
                      [&](Index item, std::byte* work) { feeder.run(item, reinterpret_cast<T*>(work)); });
  });
}

template void multiply_cpu_rows<cpu::kIsa>(Context&, const Product&);

}  // namespace shoal::impl
