#include "cpu/isa.hpp"

#include "core/scratch.hpp"

namespace shoal::impl::cpu {

Isa widest_isa() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::baseline;
  const bool wide =
      __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

Isa choose_isa(const Context& context, Index count, Index bytes) {
  constexpr Index kMostLanes = 64, kLargestWork = Index{256} << 20;
  if (bytes > smaller(scratch_room(context), kLargestWork) / kMostLanes) return Isa::scalar;
  if (context.forced_isa != Isa::automatic) return context.forced_isa;
  return count <= 2 ? Isa::scalar : widest_isa();
}

}  // namespace shoal::impl::cpu

using namespace shoal::impl;

const char* shoal_cpu_instruction_set() {
  const Isa isa = cpu::widest_isa();
  return isa == Isa::avx512 ? "avx512" : (isa == Isa::avx2 ? "avx2" : "baseline");
}

shoal_status shoal_testing_force_isa(shoal_context* context, int32_t isa) {
  return guarded("testing_force_isa", [&] {
    Context& c = required(context, "context");
    if (isa < 0 || isa > SHOAL_ISA_AVX512) fail(SHOAL_INVALID_VALUE, "there is no instruction set %d", isa);
    if (static_cast<Isa>(isa) > cpu::widest_isa())
      fail(SHOAL_UNSUPPORTED, "this processor stops at %s", shoal_cpu_instruction_set());
    c.forced_isa = static_cast<Isa>(isa);
  });
}
