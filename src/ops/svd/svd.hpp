// The singular value decomposition, for the C ABI and for the operations built on it.
#pragma once

#include <functional>

#include "core/call.hpp"
#include "core/scratch.hpp"

namespace shoal::impl {

// A = U diag(s) Vh. The shapes say what is wanted, as for shoal_svd.
struct SvdProblem {
  Batch a;
  Batch u;  // or absent
  Batch s;
  Batch vh;  // or absent
  std::int32_t* info;
  Iteration iteration = {};
  bool sort = true;
  bool hermitian = false;
  // For square matrices: a method may skip those whose info is not kAgain (crew.hpp).
  bool only_marked = false;
  // If present, it receives a power of two for each matrix, and `s` the singular values over that, which then stay
  // inside the range. It is 1 for all but huge and tiny matrices. U and Vh must be wanted, as Temporaries.
  Batch excess = {};

  bool jacobi() const { return iteration.method == SHOAL_METHOD_JACOBI; }
  bool bidiagonal() const { return iteration.method == SHOAL_METHOD_BIDIAGONAL; }
  // The info other than 0 with which a matrix still returns numbers, if there is one.
  SHOAL_INLINE std::int32_t tolerated() const { return iteration.max_sweeps != 0 ? SHOAL_INFO_NO_CONVERGENCE : 0; }
  // A^T = Vh^T diag(s) U^T
  SvdProblem transposed() const {
    return {a.transposed(), vh.transposed(), s, u.transposed(), info, iteration, sort, hermitian, only_marked, excess};
  }
  SvdProblem slice(Index start, Index length) const {
    SvdProblem part = *this;
    for (Batch* batch : {&part.a, &part.u, &part.s, &part.vh, &part.excess}) *batch = batch->slice(start, length);
    part.info += start;
    return part;
  }
};

// SvdProblem::excess for a small or diagonal matrix with this extent.
template <class R>
SHOAL_INLINE R excess_of(const R& extent) {
  const R step = kEps<R> * kEps<R>, inverse_step = 1 / (kEps<R> * kEps<R>);
  return select(extent < R(kUnderflow<R>), step, select(extent > R(0x1p-6 / kSmallestNormal<R>), inverse_step, R(1)));
}

// The outputs must not be the input.
void svd(Context& context, const SvdProblem& problem);
bool svd_prefers_lapack(Context& context, const Batch& a);

// For real 3 x 3 matrices, writes the rotations U diag(1, 1, det(U Vh)) Vh to `r` in the same pass, and not the
// factors. A graded matrix gets kAgain (crew.hpp) in `marks`, and its factors instead. `r` may be the input.
void rotations_of_three(Context& context, const SvdProblem& factors, const Batch& r, std::int32_t* marks);

// Calls use(chunk, factors) over `a`, with the reduced SVD and the excess in scratch memory.
void with_reduced_svd(Context& context, const Batch& a, bool hermitian, std::int32_t* info,
                      const std::function<void(Chunk, const SvdProblem&)>& use);

// A = excess X H, with X orthonormal and H = X^H `a` positive semidefinite. All are in scratch memory, for the caller
// to overwrite. `spare` has H's shape. `codes` has the info, and kAgain (crew.hpp) where the excess is not 1.
struct PolarFactor {
  Batch x, a, spare, excess, codes;
};

// On a GPU, calls use(chunk, factor) over `a`, which is neither wide nor empty. A failed matrix's X is NaN.
void with_polar_factor(Context& context, const Batch& a, const std::function<void(Chunk, const PolarFactor&)>& use);
// Whether that is faster than the SVD.
bool polar_factor_is_faster(const Batch& a);

// Whether a result of matrix m needs restore_excess. A zero matrix is tiny, but stays as it is.
template <class R>
SHOAL_INLINE bool has_excess(const Batch& s, const Batch& excess, Index m) {
  return *excess.pointer<R>(m) != 1 && *s.pointer<R>(m) > 0;
}

// Multiplies `x` by the excess, or by its inverse, where info is kAgain (crew.hpp), and sets that info. If `x`
// overflows, `other` fails with it.
void restore_excess(Context& context, const Batch& excess, std::int32_t* info, const Batch& x, bool inverse,
                    const Batch& other = {});

}  // namespace shoal::impl
