// Batches of matrices of different orders, in the time that their true orders take.
#include <algorithm>
#include <numeric>
#include <utility>

#include "core/scratch.hpp"
#include "cpu/isa.hpp"
#include "ops/eigh/ways.hpp"
#include "ops/eigh_generalized/ways.hpp"

namespace shoal::impl {
namespace {

// The leading n x n problem of each matrix, with those of the wanted eigenvalues that it has.
Pencil leading(Pencil p, int n) {
  Eigenproblem& s = p.standard;
  s.first = smaller(s.first, n);
  const int kept = smaller(s.w.rows, n - s.first);
  s.a = s.a.block(0, 0, n, n), p.b = p.b.block(0, 0, n, n), s.w = s.w.block(0, 0, kept, 1),
  s.v = s.v.block(0, 0, n, kept);
  return p;
}

// Points `batch` at the matrices `members` of itself, through `table`, which is null during a scratch query.
void gather(Batch& batch, void** table, const std::int32_t* members, Index count) {
  if (batch && table != nullptr)
    with_type(batch.dtype, [&]<class T>() {
      std::transform(members, members + count, table, [&](Index m) { return batch.pointer<T>(m); });
    });
  batch.data = static_cast<void*>(table), batch.indirect = true, batch.rank = 1, batch.first = batch.corner = 0;
  batch.count = batch.shape[0] = count, batch.strides[0] = 1;
}

// How many matrices share an order depends on a matrix's neighbours, so it must not decide how the matrix is solved.
// This chooses as if the orders were spread evenly.
class EvenChoice {
 public:
  EvenChoice(Context& context, const Batch& a, Index typical_count)
      : context_(context), way_(context.forced_way), isa_(context.forced_isa) {
    if (way_ == Way::automatic)
      context.forced_way = eigh_lapack_is_faster(a.dtype, a.rows, typical_count) ? Way::provider : Way::lane;
    if (isa_ == Isa::automatic) context.forced_isa = typical_count <= 2 ? Isa::scalar : cpu::widest_isa();
  }
  EvenChoice(const EvenChoice&) = delete;
  EvenChoice& operator=(const EvenChoice&) = delete;
  ~EvenChoice() { context_.forced_way = way_, context_.forced_isa = isa_; }

 private:
  Context& context_;
  Way way_;
  Isa isa_;
};

}  // namespace

// Sorts the matrices by order, and solves those of each order together through arrays of pointers.
void eigh_ragged_on_cpu(Context& context, const Pencil& pencil, const Batch& sizes) {
  constexpr Index kBytes = 4 * sizeof(void*) + 2 * sizeof(std::int32_t);
  const Index count = sizes.count, chunk = chunk_length(context, count, kBytes);
  const int padded = pencil.standard.a.rows;
  const Scratch tables(context, 4 * chunk * Index{sizeof(void*)}), order(context, 4 * chunk), codes(context, 4 * chunk);
  in_chunks(count, chunk, [&](Index first, Index length) {
    const Pencil part = pencil.slice(first, length);
    const auto solve = [&](int n, const std::int32_t* members, Index many) {
      Pencil p = leading(part, n);
      void** table = tables.get<void*>();
      for (Batch* batch : {&p.standard.a, &p.b, &p.standard.w, &p.standard.v})
        gather(*batch, std::exchange(table, table ? table + chunk : table), members, many);
      p.standard.info = codes.get<std::int32_t>();
      const EvenChoice choice(context, p.standard.a, length / larger(padded, 1));
      eigh_generalized(context, p);
    };
    for (int n = 1; context.querying && n <= padded; ++n) solve(n, nullptr, length);
    if (context.querying) return;

    const auto order_of = [&](Index m) { return *sizes.pointer<std::int32_t>(first + m); };
    std::int32_t *begin = order.get<std::int32_t>(), *const end = begin + length;
    std::iota(begin, end, 0);
    std::stable_sort(begin, end, [&](Index i, Index j) { return order_of(i) < order_of(j); });
    while (begin != end) {
      const int n = order_of(*begin);
      const Index many = std::partition_point(begin, end, [&](Index m) { return order_of(m) == n; }) - begin;
      solve(n, begin, many);
      for (Index k = 0; k < many; ++k) part.standard.info[begin[k]] = codes.get<std::int32_t>()[k];
      begin += many;
    }
  });
  pad_ragged_results(context, pencil.standard, sizes);
}

// The host cannot see the orders without waiting. Each bucket's kernels run over the whole batch, and the teams whose
// matrix belongs to another bucket return at once.
void eigh_ragged_on_gpu(Context& context, const Pencil& pencil, const Batch& sizes) {
  const int padded = pencil.standard.a.rows;
  for (int above = 0; above < padded;) {
    const int n =
        smaller(above < 32 ? above + 8 : (above < 64 ? above + 16 : (above < 128 ? above + 32 : padded)), padded);
    Pencil p = leading(pencil, n);
    p.standard.sizes = sizes, p.standard.order_above = std::exchange(above, n);
    eigh_generalized(context, p);
  }
  pad_ragged_results(context, pencil.standard, sizes);
}

}  // namespace shoal::impl
