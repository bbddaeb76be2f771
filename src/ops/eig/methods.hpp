// The methods of eig and schur.
#pragma once

#include "core/batch.hpp"
#include "core/context.hpp"

namespace shoal::impl::eig {

enum class Goal { values, vectors, schur_form };

// Either `w` and perhaps `v`, which are complex, or `t` and `z`. Any of them may be `a`.
struct Problem {
  Batch a, w, v, t, z;
  std::int32_t* info;
  bool only_marked = false;  // for by_blocks: leave out the matrices whose info is not kAgain

  SHOAL_INLINE Goal goal() const { return t ? Goal::schur_form : (v ? Goal::vectors : Goal::values); }
  Problem slice(Index first, Index length) const {
    const auto part = [&](const Batch& whole) { return whole.slice(first, length); };
    return {part(a), part(w), part(v), part(t), part(z), info + first, only_marked};
  }
};

bool lapack_fits(Context& context, const Problem& problem);
void by_lapack(Context& context, const Problem& problem);
template <Isa>
void in_cpu_lanes(Context& context, const Problem& problem);

bool team_fits(Context& context, const Problem& problem);
void by_teams(Context& context, const Problem& problem);
bool cusolver_fits(Context& context, const Problem& problem);
void by_cusolver(Context& context, const Problem& problem);
void by_blocks(Context& context, const Problem& problem);

}  // namespace shoal::impl::eig
