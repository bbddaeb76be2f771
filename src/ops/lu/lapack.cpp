// LU through LAPACK's getrf and getrs.
#include "providers/lapack.hpp"

#include <algorithm>

#include "ops/common/turning_copy.hpp"
#include "ops/lu/methods.hpp"
#include "ops/lu/pivot.hpp"

namespace shoal::impl {
namespace {

constexpr lapack::Routine kGetrf = {"sgetrf", "dgetrf", "cgetrf", "zgetrf"};
constexpr lapack::Routine kGetrs = {"sgetrs", "dgetrs", "cgetrs", "zgetrs"};

// For a column-major matrix.
template <class T>
bool all_finite(const Matrix<T>& a, int rows, int cols) {
  // The high word of NaN or Inf has a full exponent, which carries into the sign bit. This form vectorizes.
  using Word = std::conditional_t<sizeof(Real<T>) == 4, std::uint32_t, std::uint64_t>;
  const auto exponent = bits_as<Word>(kInfinity<T>), one = bits_as<Word>(kSmallestNormal<T>);
  Word carries = 0;
  for (int j = 0; j < cols; ++j) {
    const auto* words = reinterpret_cast<const Word*>(&a(0, j));
    for (Index i = 0; i < Index{rows} * (kIsComplex<T> ? 2 : 1); ++i) carries |= (words[i] & exponent) + one;
  }
  return carries >> (8 * sizeof(Word) - 1) == 0;
}

// Copies into a column-major matrix, and says whether every entry is finite.
template <class T>
bool copy_in(const Matrix<T>& from, const Matrix<T>& to, int rows, int cols) {
  turning_copy(from, to, rows, cols);
  return all_finite(to, rows, cols);
}

template <class T>
void spoil(const Batch& batch, Index m) {
  const Matrix<T> to = batch.matrix<T>(m);
  for (int i = 0; i < batch.rows; ++i)
    for (int j = 0; j < batch.cols; ++j) to(i, j) = filled<T>(kNaN<T>);
}

template <class T>
std::int32_t inspect_pivots(const Matrix<T>& lu, int steps) {
  std::int32_t info = 0;
  for (int k = steps - 1; k >= 0; --k) {
    if (troubles_providers(lu(k, k))) return kDeclined;
    if (largest_part(lu(k, k)) == 0) info = k + 1;
  }
  return info;
}

// Whether getrf can work in the output: the input must survive in case it is declined.
bool factors_in_output(const Elimination& p) {
  return p.lu && p.lu.data != p.a.data && !p.lu.indirect && !p.a.indirect && !p.lu.conjugated && p.lu.row_stride == 1 &&
         p.lu.col_stride >= p.lu.rows && p.lu.col_stride <= INT32_MAX;
}

template <class T>
void eliminate_each(Context& context, const Elimination& p) {
  const lapack::Function getrf(context, kGetrf, kDtype<T>), getrs(context, kGetrs, kDtype<T>);
  const int rows = p.a.rows, cols = p.a.cols, steps = p.steps(), sides = p.x.cols;
  const bool direct = factors_in_output(p);
  const Batch given = p.transposed ? p.a.transposed() : p.a;
  const Index own = direct ? 0 : Index{rows} * cols, elements = own + Index{rows} * sides;
  const Index bytes = elements * Index{sizeof(T)} + Index{4} * steps;
  const double flops = double(rows) * cols * (steps + sides + 50);

  lapack::for_each_matrix(context, p.a.count, bytes, flops, [&](Index m, std::byte* memory) {
    if (p.is_marked(m)) return void(p.info[m] = kDeclined);
    T* work = reinterpret_cast<T*>(memory);
    const Matrix<T> lu = direct ? p.lu.matrix<T>(m) : Matrix<T>{work, 1, rows}, x = {work + own, 1, rows};
    int *pivots = reinterpret_cast<int*>(work + elements), status = 0;
    const bool finite =
        copy_in(given.matrix<T>(m), lu, rows, cols) && (!p.b || copy_in(p.b.matrix<T>(m), x, rows, sides));
    if (finite && !p.factored) getrf(rows, cols, lu.data, int(lu.col_stride), pivots, &status);
    const std::int32_t info = p.info[m] = finite ? inspect_pivots(lu, steps) : SHOAL_INFO_NOT_FINITE;
    if (info == kDeclined) return;
    if (p.lu) {
      for (int k = 0; k < steps; ++k) p.pivots.matrix<std::int32_t>(m)(k, 0) = finite ? pivots[k] : k + 1;
    }
    if (p.fails(info)) return spoil<T>(p.x ? p.x : p.lu, m);
    if (!p.x) return direct ? void() : turning_copy(lu, p.lu.matrix<T>(m), rows, cols);

    for (int k = 0; p.factored && k < steps; ++k) pivots[k] = p.pivots.matrix<std::int32_t>(m)(k, 0);
    if (!p.b) {
      // getri takes fewer operations, but it bounds X A - I, where the other methods and NumPy bound A X - I.
      std::fill_n(x.data, Index{rows} * rows, T(0));
      for (int k = 0; k < rows; ++k) x(k, k) = T(1);
    }
    getrs(p.transposed ? 'T' : 'N', rows, sides, lu.data, rows, pivots, x.data, rows, &status);
    if (!all_finite(x, rows, sides)) return void(p.info[m] = kDeclined);
    turning_copy(x, p.x.matrix<T>(m), rows, sides);
  });
}

}  // namespace

bool lapack_fits(Context& context, const Elimination& p) { return p.pivoting && lapack::has<kGetrf, kGetrs>(context); }

void lu_lapack(Context& context, const Elimination& problem) {
  with_type(problem.a.dtype, [&]<class T>() { eliminate_each<T>(context, problem); });
}

}  // namespace shoal::impl
