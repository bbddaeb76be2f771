// Products that are made of smaller or simpler ones, on either device.
#include <algorithm>

#include "math/long_sum.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/multiply/tuning.hpp"

namespace shoal::impl {
namespace {

template <class T>
struct AddParts {
  Batch parts, c;
  int terms;
  T alpha, beta;

  // A real factor must not meet an infinite number with its zero imaginary part.
  SHOAL_INLINE static T times(T factor, T x) { return imag(factor) == 0 ? x * real(factor) : x * factor; }

  SHOAL_INLINE auto operator()(Index m) const {
    return [this, x = parts.matrix<T>(m * terms), y = c.matrix<T>(m)](int row, int col) {
      T sum = T(0);
      sum_in_blocks(0, terms, [&](int k) { sum += (&x(row, col))[k * parts.strides[0]]; }, sum);
      sum = times(alpha, sum);
      y.set(row, col, largest_part(beta) == 0 ? sum : sum + times(beta, y.get(row, col)));
    };
  }
};

template <class T>
struct WeighRows {
  Batch from, weights, to;
  SHOAL_INLINE auto operator()(Index m) const {
    return [x = from.matrix<T>(m), w = weights.matrix<Real<T>>(m), y = to.matrix<T>(m)](int row, int col) {
      y(row, col) = x.get(row, col) * w(row, 0);
    };
  }
};

// The terms from `first` on, as `pieces` products of `length` terms for each matrix.
Product terms_of(Product p, int first, int pieces, int length) {
  const auto cut = [&](const Batch& x) { return cut_rows(x.block(first, 0, length, x.cols), pieces, length); };
  p.a = cut(p.a.transposed()).transposed(), p.b = cut(p.b), p.weights = cut(p.weights);
  p.alpha = 1, p.beta = 0;
  return p;
}

}  // namespace

void add_parts(Context& context, const Batch& parts, int terms, const Batch& c, Complex<double> alpha,
               Complex<double> beta) {
  with_type(c.dtype, [&]<class T>() {
    for_each_element(context, c, AddParts<T>{parts, c, terms, convert<T>(alpha), convert<T>(beta)});
  });
}

bool terms_can_be_cut(Context& context, const Product& p) {
  return !p.middle && p.depth() > terms_in_a_piece(context, p) &&
         ceil_div(p.depth(), terms_in_a_piece(context, p)) <= INT32_MAX / p.c.rows && takes_an_axis(p.a) &&
         takes_an_axis(p.b) && takes_an_axis(p.weights);
}

// The pieces depend on the shape alone, so the order of the sum does too.
void multiply_by_terms(Context& context, const Product& product) {
  const int length = terms_in_a_piece(context, product), whole = product.depth() / length;
  const int rest = product.depth() - whole * length, pieces = whole + int{rest != 0}, rows = product.c.rows;
  const Room room = {product.c.dtype, pieces * rows, product.c.cols};
  with_temporaries(context, product.c.count, {room}, [&](Chunk part, const Batch& parts) {
    const auto compute = [&](int first, int many, int terms) {
      Product p = terms_of(part(product), first * length, many, terms);
      p.c = cut_rows(parts.block(first * rows, 0, rows, parts.cols), many, rows);
      run_product(context, p);
    };
    compute(0, whole, length);
    if (rest != 0) compute(whole, 1, rest);
    add_parts(context, cut_rows(parts, pieces, rows), pieces, part(product.c), product.alpha, product.beta);
  });
}

bool rows_can_be_cut(Context& /*context*/, const Product& p) {
  return strip_height(p) > 0 && p.c.rows > strip_height(p) &&
         std::ranges::all_of(std::array{p.a, p.b, p.c}, takes_an_axis);
}

void multiply_by_strips(Context& context, const Product& p) {
  const int height = strip_height(p), strips = p.c.rows / height, done = strips * height;
  const auto rest = [&](const Batch& x) { return x.block(done, 0, x.rows - done, x.cols); };
  multiply(context, cut_rows(p.a, strips, height), repeated(p.b, strips), cut_rows(p.c, strips, height), p.alpha,
           p.beta);
  multiply(context, rest(p.a), p.b, rest(p.c), p.alpha, p.beta);
}

void multiply_then_mirror(Context& context, const Product& product) {
  const auto general = [&](const Batch& a, const Batch& b, const Batch& c) {
    run_product(context, {.a = a, .b = b, .c = c, .may_load_cublas = product.may_load_cublas});
  };
  // An M that all matrices share is completed once.
  const bool shares_middle = product.middle && is_shared(product.middle);
  const Temporary shared(context, 1, shares_middle ? room_like(product.middle) : Room{});
  if (shares_middle) complete_hermitian(context, product.middle.slice(0, 1), shared, nullptr);
  const Room for_right = product.weights || product.middle ? room_like(product.b) : Room{};
  const Room for_middle = shares_middle ? Room{} : room_like(product.middle);
  with_temporaries(
      context, product.c.count, {for_right, for_middle}, [&](Chunk part, const Batch& right, const Batch& middle) {
        const Product p = part(product);
        if (middle) complete_hermitian(context, p.middle, middle, nullptr);
        if (p.middle) general(middle ? middle : repeated(shared, part.length), p.b, right);
        if (p.weights)
          with_type(right.dtype,
                    [&]<class T>() { for_each_element(context, right, WeighRows<T>{p.b, p.weights, right}); });
        general(p.a, right ? right : p.b, p.c);
        complete_hermitian(context, p.c, p.c, nullptr);
      });
}

}  // namespace shoal::impl
