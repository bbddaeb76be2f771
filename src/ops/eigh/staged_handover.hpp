// The staged method's three stages: the reduction to tridiagonal form, a solver of that, and the transformation back.
// Each is a kernel of its own, because they want different numbers of threads and registers for a matrix.
#pragma once

#include "gpu/team.hpp"
#include "math/scaling.hpp"
#include "ops/common/gpu_packed_teams.hpp"
#include "ops/eigh/methods.hpp"

namespace shoal::impl {

enum class Structure : int { level, graded, diagonal };

template <class R>
struct alignas(16) Outline {
  Scaling<R> scaling;
  R largest;  // part of any entry, after it
  Structure structure;
};

// Reflector k has k entries, and zeros up to a multiple of this.
inline constexpr int kReflectorChunk = 8;

// Where reflector k > 0 starts in their list.
SHOAL_INLINE constexpr int reflector_start(int k) {
  const int chunks = (k + kReflectorChunk - 1) / kReflectorChunk;
  return kReflectorChunk * chunks * (k - 1 - (chunks - 1) * (kReflectorChunk / 2));
}

// The scratch memory through which the stages hand on each matrix. With Q = H[n-1] ... H[1], it holds
// Q^H A Q = tridiag(e, d, e) = Z diag(w) Z^T. Without vectors there are only d and e, of a matrix whose rows were
// sorted if it is graded.
class Handover {
 public:
  // `rest` is the order that the first kernel of the reduction leaves to the next.
  Handover(const Eigenproblem& p, int rest) : pitch(round_up(p.a.rows, 4)), rest_(rest) {
    const int n = p.a.rows, element = int(size_of(p.a.dtype)), number = int(size_of(real_dtype(p.a.dtype)));
    d_ = number == 4 ? sizeof(Outline<float>) : sizeof(Outline<double>);
    tau_ = round_up(d_ + 2 * pitch * number, 32), reflectors_ = tau_ + round_up(n, kReflectorChunk) * element;
    z_ = p.v ? reflectors_ + reflector_start(n) * element : tau_;
    bytes = round_up(z_ + larger(p.v ? n * pitch * number : 0, rest * rest * element), 32);
  }

  template <class R>
  SHOAL_DEVICE Outline<R>& outline(Index m) const {
    return *at<Outline<R>>(m, 0);
  }
  // That of matrix m, or 0 if it is left to the rows method.
  template <class R>
  SHOAL_DEVICE int order(const Eigenproblem& p, Index m) const {
    const int n = p.order(m);
    return n > 0 && p.v && p.a.rows <= kLargestGradedEighOrder && outline<R>(m).structure == Structure::graded ? 0 : n;
  }
  // e follows d, as a second row.
  template <class R>
  SHOAL_DEVICE Rows<R> tridiagonal(Index m) const {
    return {at<R>(m, d_), pitch};
  }
  // H[k] = I - tau[k] u u^H. The list of the u follows tau.
  template <class T>
  SHOAL_DEVICE T* tau(Index m) const {
    return at<T>(m, tau_);
  }
  template <class T>
  SHOAL_DEVICE T* reflectors(Index m) const {
    return at<T>(m, reflectors_);
  }
  // Its columns need not have unit length.
  template <class R>
  SHOAL_DEVICE Rows<R> z(Index m) const {
    return {at<R>(m, z_), pitch};
  }
  // What is still to be reduced. Z takes its place later.
  template <class T>
  SHOAL_DEVICE Rows<T> rest(Index m) const {
    return {at<T>(m, z_), rest_};
  }

  std::byte* data = nullptr;
  int pitch, bytes;

 private:
  template <class X>
  SHOAL_DEVICE X* at(Index m, int offset) const {
    return reinterpret_cast<X*>(data + m * bytes + offset);
  }

  int rest_, d_, tau_, reflectors_, z_;
};

// Writes eigenvalue k, counted from the smallest, if it is among those wanted.
template <class R>
SHOAL_DEVICE void write_eigenvalue(const Eigenproblem& p, Index m, int k, R value) {
  if (k >= p.first && k < p.first + p.w.rows) p.w.matrix<R>(m)(k - p.first, 0) = value;
}

template <class T>
void staged_reduce(Context& context, const Eigenproblem& problem, const Handover& handover);
template <class T>
bool staged_reduce_fits(Context& context, int n);

// The solvers write w and info, and divide and conquer also Z.
void staged_bisect(Context& context, const Eigenproblem& problem, const Handover& handover);
void staged_ql(Context& context, const Eigenproblem& problem, const Handover& handover);
void staged_merge(Context& context, const Eigenproblem& problem, const Handover& handover);
bool staged_merge_fits(Context& context, const Eigenproblem& problem);

template <class T>
void staged_transform_back(Context& context, const Eigenproblem& problem, const Handover& handover);

}  // namespace shoal::impl
