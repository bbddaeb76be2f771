// Batches of matrices of different orders, in the time that their true orders take.
#include <algorithm>
#include <numeric>
#include <utility>

#include "core/method.hpp"
#include "core/scratch.hpp"
#include "cpu/isa.hpp"
#include "ops/common/chunks.hpp"
#include "ops/common/elementwise.hpp"
#include "ops/common/for_each.hpp"
#include "ops/common/views.hpp"
#include "ops/eigh_generalized/tuning.hpp"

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
  EvenChoice(Context& context, const Eigenproblem& problem, Index typical_count)
      : context_(context), methods_(context.forced_methods), isa_(context.forced_isa) {
    const auto forced = [&](const char* method) { return names_method(methods_, "eigh_generalized", method); };
    const bool lapack = forced("composite") || forced("lapack") ||
                        (!forced("lanes") && eigh_takes_lapack(context, problem, typical_count));
    context.forced_methods += lapack ? " composite lapack blas" : " lanes";
    if (isa_ == Isa::automatic) context.forced_isa = cpu::choose_isa(context, typical_count, 0);
  }
  EvenChoice(const EvenChoice&) = delete;
  EvenChoice& operator=(const EvenChoice&) = delete;
  ~EvenChoice() { context_.forced_methods = std::move(methods_), context_.forced_isa = isa_; }

 private:
  Context& context_;
  std::string methods_;
  Isa isa_;
};

// Sorts the matrices by order, and solves those of each order together through arrays of pointers.
void solve_sorted(Context& context, const Pencil& pencil, const Batch& sizes) {
  constexpr Index kBytes = 4 * sizeof(void*) + 2 * sizeof(std::int32_t);
  const Index count = sizes.count, chunk = chunk_length(context, count, kBytes);
  const int padded = pencil.standard.a.rows;
  const bool shared = pencil.b && count > 1 && is_shared(pencil.b);
  const Scratch tables(context, 4 * chunk * Index{sizeof(void*)}), order(context, 4 * chunk), codes(context, 4 * chunk);
  in_chunks(count, chunk, [&](Chunk run) {
    const Pencil part = run(pencil);
    const auto solve = [&](int n, const std::int32_t* members, Index many) {
      Pencil p = leading(part, n);
      void** table = tables.get<void*>();
      for (Batch* batch : {&p.standard.a, &p.b, &p.standard.w, &p.standard.v})
        gather(*batch, std::exchange(table, table ? table + chunk : table), members, many);
      p.standard.info = codes.get<std::int32_t>();
      const EvenChoice choice(context, p.standard, run.length / larger(padded, 1));
      if (!shared || n == 0) return eigh_generalized(context, p);
      p.b.strides[0] = 0;
      with_shared_factors(context, p, p.b.dtype, [&](const Pencil& prepared) { eigh_generalized(context, prepared); });
    };
    for (int n = 1; context.querying && n <= padded; ++n) solve(n, nullptr, run.length);
    if (context.querying) return;

    const auto order_of = [&](Index m) { return *sizes.pointer<std::int32_t>(run.first + m); };
    std::int32_t *begin = order.get<std::int32_t>(), *const end = begin + run.length;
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
}

// The host cannot see the orders without waiting. Each bucket's kernels run over the whole batch, and the teams whose
// matrix belongs to another bucket return at once.
void solve_in_buckets(Context& context, const Pencil& pencil, const Batch& sizes) {
  const int padded = pencil.standard.a.rows;
  int above = 0;
  const auto solve_to = [&](int n) {
    Pencil p = leading(pencil, n);
    p.standard.sizes = sizes, p.standard.order_above = std::exchange(above, n);
    eigh_generalized(context, p);
  };
  for (const int n : kRaggedBuckets)
    if (n < padded) solve_to(n);
  if (padded > 0) solve_to(padded);
}

struct FlagSizes {
  Eigenproblem problem;
  Batch sizes;
  SHOAL_INLINE void operator()(Index m) const {
    const int n = *sizes.pointer<std::int32_t>(m);
    if (n <= 0 || n > problem.a.rows) problem.info[m] = n == 0 ? 0 : SHOAL_INFO_BAD_INDEX;
  }
};

// Zero beyond each size, and NaN throughout for a failed matrix. Column k of `results` belongs to eigenvalue first + k.
template <class T>
struct Pad {
  Eigenproblem problem;
  Batch sizes, results;
  SHOAL_INLINE auto operator()(Index m) const {
    return [first = problem.first, n = *sizes.pointer<std::int32_t>(m), kept = problem.keeps(problem.info[m]),
            x = results.matrix<T>(m)](int i, int k) {
      if (!kept || i >= n || first + k >= n) x(i, k) = filled<T>(kept ? 0 : kNaN<T>);
    };
  }
};

template <class T>
struct FlagRows {
  Batch b, flags;
  SHOAL_INLINE auto operator()(Index m) const {
    return [x = b.matrix<T>(m), to = flags.pointer<std::int32_t>(m)](int i, int /*col*/) {
      bool finite = true;
      for (int j = 0; j <= i; ++j) finite &= is_finite(x.hermitian(i, j));
      to[i] = finite ? 0 : 1;
    };
  }
};

struct CountFiniteRows {
  Batch flags, finite;
  SHOAL_INLINE void operator()(Index m) const {
    int n = 0;
    while (n < flags.rows && flags.pointer<std::int32_t>(m)[n] == 0) ++n;
    *finite.pointer<std::int32_t>(m) = n;
  }
};

// Turns the info of a factor into the order of its largest leading block that is sound.
struct CountSoundRows {
  Batch finite, sound;
  SHOAL_INLINE void operator()(Index m) const {
    std::int32_t& n = *sound.pointer<std::int32_t>(m);
    n = n > 0 ? n - 1 : *finite.pointer<std::int32_t>(m);
  }
};

struct JudgeSizes {
  Batch sizes, finite, sound, info;
  SHOAL_INLINE void operator()(Index m) const {
    const auto at = [m](const Batch& x) -> std::int32_t& { return *x.pointer<std::int32_t>(m); };
    at(info) = at(sizes) > at(finite) ? SHOAL_INFO_NOT_FINITE : (at(sizes) > at(sound) ? at(sound) + 1 : 0);
  }
};

}  // namespace

// A leading block of L is the factor of that block of B. A failure spoils all of L, so a first attempt finds out how
// much of B can be factored.
void with_shared_leading_factors(Context& context, const Pencil& p, const Batch& sizes, shoal_dtype dtype,
                                 const std::function<void(const Pencil&, const Batch&)>& solve) {
  const Batch own = p.b.distinct();
  const Temporary factors(context, own.count, {dtype, own.rows, own.rows}),
      flags(context, own.count, {SHOAL_INT32, own.rows}), finite(context, own.count, kOneInteger),
      sound(context, own.count, kOneInteger);
  const auto factor = [&](const Batch& orders, const Batch& info) {
    copy(context, own, factors, Part::lower);
    prepare_factor(context,
                   {{.a = factors, .w = {}, .v = {}, .info = nullptr, .sizes = orders}, factors, p.itype, p.factored},
                   factors, info.elements());
  };
  with_type(own.dtype, [&]<class T>() { for_each_element(context, flags, FlagRows<T>{own, flags}); });
  for_each_matrix(context, own.count, CountFiniteRows{flags, finite});
  factor(finite, sound);
  for_each_matrix(context, own.count, CountSoundRows{finite, sound});
  factor(sound, flags);
  const Pencil prepared = {p.standard, p.b.repeat(factors), p.itype, true};
  with_temporaries(context, sizes.count, {kOneInteger}, [&](Chunk part, const Batch& info) {
    for_each_matrix(context, part.length,
                    JudgeSizes{part(sizes), part(p.b.repeat(finite)), part(p.b.repeat(sound)), info});
    Pencil some = part(prepared);
    some.factor_info = info;
    solve(some, part(sizes));
  });
}

void eigh_ragged(Context& context, const Pencil& pencil, const Batch& sizes) {
  context.on_gpu() ? solve_in_buckets(context, pencil, sizes) : solve_sorted(context, pencil, sizes);
  const Eigenproblem& s = pencil.standard;
  for_each_matrix(context, sizes.count, FlagSizes{s, sizes});
  for (const Batch& results : {s.w.transposed(), s.v})
    if (results)
      with_type(results.dtype, [&]<class T>() { for_each_element(context, results, Pad<T>{s, sizes, results}); });
}

}  // namespace shoal::impl
