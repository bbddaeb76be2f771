// A file named cpu.cpp is compiled once for each instruction set, with SHOAL_ISA naming it. Everything that it defines
// belongs in that set's namespace or an unnamed one; otherwise the linker may hand AVX-512 code to an AVX2 machine.
#pragma once

#include "core/context.hpp"

#ifndef SHOAL_ISA
#error "only the files that are compiled for each instruction set may include this"
#endif

namespace shoal::impl::cpu {
inline namespace SHOAL_ISA {

inline constexpr Isa kIsa = Isa::SHOAL_ISA;
inline constexpr int kRegisterBytes = kIsa == Isa::avx512 ? 64 : (kIsa == Isa::avx2 ? 32 : 16);

}  // namespace SHOAL_ISA
}  // namespace shoal::impl::cpu
