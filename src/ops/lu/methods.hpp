// The methods of elimination.
#pragma once

#include "ops/common/crew.hpp"
#include "ops/lu/lu.hpp"

namespace shoal::impl {

// What one pass over the matrices does: factor them, solve with given factors, or both.
struct Elimination {
  Batch a;  // the matrices, or their factors if `factored`
  std::int32_t* info;
  Batch lu = {};      // receives the factors, or is absent
  Batch pivots = {};  // read if `factored`, else written along with `lu`
  Batch b = {};       // absent for the identity
  Batch x = {};       // receives the solution, or is absent
  bool pivoting = true;
  bool factored = false;
  bool transposed = false;  // `a` holds U^T and L^T, and the system is U^T L^T P^T X = B
  Batch marks = {};         // if present, int32 that are kAgain where the given factors are those of kShrink A

  SHOAL_INLINE int steps() const { return smaller(a.rows, a.cols); }
  // Whether a zero pivot spoils the results.
  SHOAL_INLINE bool needs_regular() const { return !pivoting || bool(x); }
  SHOAL_INLINE bool fails(std::int32_t code) const { return code < 0 || (code > 0 && needs_regular()); }
  SHOAL_INLINE bool is_marked(Index m) const { return marks && *marks.pointer<std::int32_t>(m) == kAgain; }

  Elimination slice(Index start, Index length) const {
    Elimination part = *this;
    for (Batch* batch : {&part.a, &part.lu, &part.pivots, &part.b, &part.x, &part.marks})
      *batch = batch->slice(start, length);
    part.info += start;
    return part;
  }
};

// The info of a matrix that lu_lapack leaves untouched for our own kernel.
inline constexpr std::int32_t kDeclined = std::numeric_limits<std::int32_t>::min();

bool lapack_fits(Context& context, const Elimination& problem);
void lu_lapack(Context& context, const Elimination& problem);
template <Isa>
void lu_cpu_lanes(Context& context, const Elimination& problem);
// It always pivots, takes no given factors, and declines as lu_lapack does.
template <Isa>
void lu_cpu_row_lanes(Context& context, const Elimination& problem);

void lu_thread(Context& context, const Elimination& problem);
bool vectors_fit(Context& context, const Elimination& problem);
void lu_solve_vectors(Context& context, const Elimination& problem);

// The kernels below do not take given factors.
template <class T>
struct LuTeams {
  // Returns whether the card's shared memory is enough.
  static bool launch(Context& context, const Elimination& problem, bool only_ask);
};

// A block has a thread for each row, and walks along the columns.
inline constexpr int kMostLuBlockRows = 512, kMostLuBlockColumns = 1024;
void lu_block(Context& context, const Elimination& problem);

// These factor, and do not solve.
void lu_warp(Context& context, const Elimination& problem);
void lu_panels(Context& context, const Elimination& problem);
bool cusolver_fits(Context& context, const Elimination& problem);
void lu_cusolver(Context& context, const Elimination& problem);

}  // namespace shoal::impl
