// The choice of instruction set at run time.
#pragma once

#include "core/context.hpp"

namespace shoal::impl::cpu {

#ifndef SHOAL_BUILT_SETS
#ifdef __x86_64__
#define SHOAL_BUILT_SETS Isa::baseline, Isa::avx2, Isa::avx512
#else
#define SHOAL_BUILT_SETS Isa::baseline
#endif
#endif

constexpr bool is_built(Isa isa) {
  constexpr Isa kBuilt[] = {Isa::automatic, Isa::scalar, SHOAL_BUILT_SETS};
  for (const Isa built : kBuilt)
    if (built == isa) return true;
  return false;
}

// Of those that are built, and that the processor has.
Isa widest_isa();

// The set for `count` matrices whose kernel keeps `bytes` of each in its work space.
Isa choose_isa(const Context& context, Index count, Index bytes);

// Calls f.template operator()<isa>(), which calls that instantiation of a function in some cpu.cpp.
template <class F>
void with_isa(const Context& context, Index count, Index bytes, F f) {
  const Isa isa = choose_isa(context, count, bytes);
  if constexpr (is_built(Isa::avx512))
    if (isa == Isa::avx512) return f.template operator()<Isa::avx512>();
  if constexpr (is_built(Isa::avx2))
    if (isa == Isa::avx2) return f.template operator()<Isa::avx2>();
  if constexpr (is_built(Isa::baseline))
    if (isa == Isa::baseline) return f.template operator()<Isa::baseline>();
  f.template operator()<Isa::scalar>();
}

}  // namespace shoal::impl::cpu
