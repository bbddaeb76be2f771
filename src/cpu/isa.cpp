#include "cpu/isa.hpp"

#include "core/scratch.hpp"

namespace shoal::impl::cpu {
namespace {

Isa processors_isa() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::baseline;
  const bool wide =
      __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

}  // namespace

Isa widest_isa() {
  Isa isa = processors_isa();
  while (!is_built(isa)) isa = static_cast<Isa>(static_cast<int>(isa) - 1);
  return isa;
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
  constexpr const char* kNames[] = {"", "scalar", "baseline", "avx2", "avx512"};
  return kNames[static_cast<int>(cpu::widest_isa())];
}

shoal_status shoal_testing_force_isa(shoal_context* context, int32_t isa) {
  return guarded("testing_force_isa", [&] {
    Context& c = required(context, "context");
    if (isa < 0 || isa > SHOAL_ISA_AVX512) fail(SHOAL_INVALID_VALUE, "there is no instruction set %d", isa);
    if (!cpu::is_built(static_cast<Isa>(isa))) fail(SHOAL_UNSUPPORTED, "this build lacks instruction set %d", isa);
    if (static_cast<Isa>(isa) > cpu::widest_isa())
      fail(SHOAL_UNSUPPORTED, "this processor stops at %s", shoal_cpu_instruction_set());
    c.forced_isa = static_cast<Isa>(isa);
  });
}
