// The LU factorization and its solves. Null pivots ask for none. The vendor does not flag NaN or Inf here.
#include "shoal/lu.h"

#include <bit>

#include "operations.hpp"
#include "shoal/solve_triangular.h"
#include "tuning.hpp"

namespace shoal::dropin {
namespace {

bool has_pivots(const Call& c) { return c.pivots != nullptr || c.wide_pivots != nullptr; }

// Of 64-bit pivots, Shoal sees the low halves.
shoal_batch pivots_of(const Call& c, Size steps) {
  static_assert(std::endian::native == std::endian::little);
  if (c.wide_pivots == nullptr) return c.vectors(c.pivots, SHOAL_INT32, steps);
  shoal_batch halves = c.vectors(c.wide_pivots, SHOAL_INT32, steps);
  halves.row_stride = 2;
  return halves;
}

void factor(Session& session, const Call& c, const shoal_batch& a) {
  const Size steps = std::min(a.rows, a.cols);
  const Buffer<int> unwanted(session, has_pivots(c) ? 0 : c.batch * steps);
  const shoal_batch pivots = has_pivots(c) ? pivots_of(c, steps) : c.vectors(unwanted.get(), SHOAL_INT32, steps);
  const shoal_lu_options options = {sizeof options, !has_pivots(c)};
  check(shoal_lu_factor(session.context(), &a, &a, &pivots, c.info, &options));
  if (c.wide_pivots != nullptr) return widen_pivots(session.queue(), c.wide_pivots, steps, c.info);
  replace_negative_info(session.queue(), c.info, c.batch, 0);
}

void getrf(Session& session, const Call& c) { factor(session, c, c.packed(c.a, c.m, c.n, c.lda)); }
void getrf_batched(Session& session, const Call& c) { factor(session, c, c.behind_pointers(c.a, c.n, c.n, c.lda)); }

// op(L U) X = B. A zero on U's diagonal is reported if op is plain, which solves with U last.
void solve(Session& session, const Call& c, const shoal_batch& lu, const shoal_batch& b, const shoal_batch& x,
           int* info) {
  if (has_pivots(c)) {
    const shoal_batch pivots = pivots_of(c, c.n);
    const shoal_lu_solve_options options = {sizeof options, c.trans == kTranspose, c.trans == kAdjoint};
    return check(shoal_lu_solve(session.context(), &lu, &pivots, &b, &x, info, &options));
  }
  for (const bool second : {false, true}) {
    const bool upper = second == (c.trans == kPlain);
    const shoal_solve_triangular_options options = {sizeof options,      upper, 0, c.trans == kTranspose,
                                                    c.trans == kAdjoint, !upper};
    check(shoal_solve_triangular(session.context(), &lu, second ? &x : &b, &x, info, &options));
  }
}

template <Layout kLayout>
void getrs(Session& session, const Call& c) {
  const shoal_batch lu = (c.*kLayout)(c.a, c.n, c.n, c.lda), b = (c.*kLayout)(c.b, c.n, c.nrhs, c.ldb);
  solve_columns_apart(session, b, c.info, [&](int* info) { solve(session, c, lu, b, b, info); });
  if (c.host_info != nullptr) *c.host_info = 0;
}

// The batch shares one identity as its right side.
void getri_batched(Session& session, const Call& c) {
  const Buffer<std::byte> memory(session, c.n * c.n * impl::size_of(c.dtype));
  shoal_batch identity = c.packed(memory.get(), c.n, c.n, c.n);
  identity.batch_shape[0] = 1;
  set_identity(session.queue(), identity);
  solve(session, c, c.behind_pointers(c.a, c.n, c.n, c.lda), identity, c.behind_pointers(c.b, c.n, c.n, c.ldb), c.info);
  replace_negative_info(session.queue(), c.info, c.batch, 0);
}

bool solve_takes(const Call& c) {
  return c.lda >= c.n && c.ldb >= c.n && (c.info != nullptr || c.host_info != nullptr);
}

}  // namespace

const Operation kGetrf = {[](const Call& c) { return c.lda >= c.m && c.info != nullptr; }, getrf_is_faster, getrf};
const Operation kGetrfBatched = {[](const Call& c) { return c.lda >= c.n && c.info != nullptr; },
                                 getrf_batched_is_faster, getrf_batched};
const Operation kGetrs = {solve_takes, getrs_is_faster, getrs<&Call::packed>};
const Operation kGetrsBatched = {solve_takes, getrs_batched_is_faster, getrs<&Call::behind_pointers>};
const Operation kGetriBatched = {solve_takes, getri_batched_is_faster, getri_batched};

}  // namespace shoal::dropin
