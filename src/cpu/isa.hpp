// The choice of instruction set at run time.
#pragma once

#include "core/context.hpp"

namespace shoal::impl::cpu {

Isa widest_isa();

// The set for `count` matrices whose kernel keeps `bytes` of each in its work space.
Isa choose_isa(const Context& context, Index count, Index bytes);

// Calls f.template operator()<isa>(), which calls that instantiation of a function in some cpu.cpp.
template <class F>
void with_isa(const Context& context, Index count, Index bytes, F f) {
  switch (choose_isa(context, count, bytes)) {
#ifdef __x86_64__
    case Isa::avx512: return f.template operator()<Isa::avx512>();
    case Isa::avx2: return f.template operator()<Isa::avx2>();
#endif
    case Isa::scalar: return f.template operator()<Isa::scalar>();
    default: return f.template operator()<Isa::baseline>();
  }
}

}  // namespace shoal::impl::cpu
