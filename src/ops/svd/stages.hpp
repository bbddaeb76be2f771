// The SVD of square matrices on a GPU in three kernels: the reduction to a real bidiagonal matrix, its SVD, and the
// transformation of its vectors back. Each has its own layout of threads, and scratch memory lies between them.
#pragma once

#include "gpu/launch.hpp"
#include "ops/svd/conventions.hpp"
#include "ops/svd/grading.hpp"

namespace shoal::impl {

// The reflectors of one side. Number k has k + 1 entries, padded with zeros to whole chunks. The factors tau follow.
struct ReflectorLayout {
  int n, chunk_bits;

  SHOAL_INLINE int chunk() const { return 1 << chunk_bits; }
  SHOAL_INLINE int start(int k) const {
    const int whole = k >> chunk_bits;
    return (whole + 1) * (2 * k - (whole << chunk_bits)) << chunk_bits >> 1;
  }
  SHOAL_INLINE int taus() const { return start(n); }
  SHOAL_INLINE int size() const { return round_up(taus() + n, 4); }
};

// A / scaling = Q B^T P^T, with B upper bidiagonal, and B = Y diag(s) X^T. So U = Q X and Vh^T = P Y. Side 0 is that of
// U, and side 1 that of Vh. Without vectors, the last three are absent.
struct Stages {
  ReflectorLayout layout;
  Batch bidiagonal;  // the diagonal, the entries above it and a zero, the extent of A, and whether A is graded
  Batch rest;        // of A, between two kernels of the reduction
  Batch reflectors;  // a row for each side
  Batch vectors;     // X above Y, with rows of whole packets
  Batch columns;     // of X and Y, by descending singular value

  template <class R>
  SHOAL_INLINE R* diagonal(Index m) const {
    return static_cast<R*>(bidiagonal.data) + m * bidiagonal.rows;
  }
  template <class R>
  SHOAL_INLINE Scaling<R> scaling(Index m) const {
    return Scaling<R>(diagonal<R>(m)[2 * layout.n]);
  }
  // Writes info and the excess, given the largest singular value as the caller gets it. Returns the results' poison.
  template <class R>
  SHOAL_INLINE R conclude(const SvdProblem& p, Index m, bool converged, R largest, bool writes) const {
    const R info = eigh_info<R>(scaling<R>(m).finite(), converged, is_finite(largest));
    if (writes)
      Outcome<R>{mark_graded(info, diagonal<R>(m)[2 * layout.n + 1] != 0), scaling<R>(m).excess()}.store(p, m);
    return info == 0 ? 0 : kNaN<R>;
  }
  template <class T>
  SHOAL_INLINE T* reflectors_of(Index m, int side) const {
    return static_cast<T*>(reflectors.data) + (2 * m + side) * reflectors.cols;
  }
  template <class R>
  SHOAL_INLINE Rows<R> vectors_of(Index m, int side) const {
    return {static_cast<R*>(vectors.data) + (2 * m + side) * layout.n * vectors.cols, vectors.cols};
  }
  SHOAL_INLINE std::int32_t* columns_of(Index m) const {
    return static_cast<std::int32_t*>(columns.data) + m * layout.n;
  }
};

// Teams of any size, side by side in a block that wastes few threads. They share the block's barriers.
struct PackedTeams {
  static constexpr int kMostThreads = 256, kLargestTeam = 512;  // of a block of several, and of one
  int size, per_block = 1, bytes;

  // Each has `shared_bytes`, rounded to an odd number of 16-byte words, which spreads a warp's teams over the banks.
  PackedTeams(const Context& context, int threads, Index shared_bytes)
      : size(threads), bytes(int(ceil_div(shared_bytes, 16) | 1) * 16) {
    // In sixteenths of the block.
    const auto used = [&](int teams) { return teams * size * 16 / larger(round_up(teams * size, gpu::kWarp), 64); };
    for (int teams = 2; used(per_block) < 14 && teams * size <= kMostThreads; ++teams)
      if (used(teams) > used(per_block) && std::size_t{2} * teams * bytes <= context.device->shared_bytes)
        per_block = teams;
  }
  gpu::Grid grid(Index count) const {
    return {ceil_div(count, per_block), round_up(per_block * size, gpu::kWarp), std::size_t(per_block) * bytes};
  }
};

// A thread's place among PackedTeams. One that has no matrix must still reach every barrier, and write nothing.
struct Teammate {
  int rank;
  Index matrix;
  bool present;
  char* shared;

  SHOAL_DEVICE Teammate(const PackedTeams& teams, Index count, Index block) {
    const int team = gpu::thread_index() / teams.size;
    rank = gpu::thread_index() - team * teams.size, matrix = block * teams.per_block + team;
    present = team < teams.per_block && matrix < count;
    matrix = present ? matrix : 0, shared = gpu::shared_memory<char>() + (present ? team * teams.bytes : 0);
  }
};

bool reduction_fits(Context& context, const SvdProblem& problem);
// The order at which the first kernel of the reduction stops.
int rest_of_reduction(const Batch& a);
void reduce_to_bidiagonal(Context& context, const Batch& a, const Stages& stages);

// Either of these writes s, info and the excess.
void bidiagonal_by_rows(Context& context, const SvdProblem& problem, const Stages& stages);
bool merges_fit(Context& context, const SvdProblem& problem);
void bidiagonal_by_merges(Context& context, const SvdProblem& problem, const Stages& stages);

ReflectorLayout reflector_layout(const Batch& a);
bool back_fits(Context& context, const SvdProblem& problem);
void transform_back(Context& context, const SvdProblem& problem, const Stages& stages);

}  // namespace shoal::impl
