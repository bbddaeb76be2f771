// Numbers that one block posts while others wait for them.
#pragma once

#include "gpu/together.hpp"

namespace shoal::impl::gpu {

// Floating-point numbers in words that each arrive whole, with a flag in their last bit. So they need no fence,
// and a reader tells them from those before by that flag. The numbers are rounded to make room.
template <class X>
struct alignas(smaller(sizeof(X), 16)) Flagged {
  using Word = std::conditional_t<sizeof(X) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int kWords = sizeof(X) / sizeof(Word);
  static_assert(kWords <= 2);

  Word words[kWords];

  // To this place, in global memory.
  SHOAL_DEVICE void send(X x, unsigned flag) {
    Flagged sealed = bits_as<Flagged>(x);
    Word* w = sealed.words;
    SHOAL_UNROLL
    for (int k = 0; k < kWords; ++k) w[k] = ((w[k] + (w[k] >> 1 & w[k] & 1)) & ~Word{1}) | flag;
#ifdef __NVCC__
    if constexpr (sizeof(X) == 4)
      asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(this), "r"(w[0]) : "memory");
    else if constexpr (sizeof(X) == 8)
      asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(this), "l"(w[0]) : "memory");
    else
      asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(this), "l"(w[0]), "l"(w[1]) : "memory");
#else
    for (int k = 0; k < kWords; ++k) static_cast<volatile Word*>(words)[k] = w[k];
#endif
  }

  // Copies what global memory holds now, or is a zero that has come if not `wanted`.
  SHOAL_DEVICE void fetch(const Flagged* from, bool wanted, unsigned flag) {
    SHOAL_UNROLL
    for (Word& word : words) word = flag;
    if (!wanted) return;
#ifdef __NVCC__
    if constexpr (sizeof(X) == 4)
      asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(words[0]) : "l"(from) : "memory");
    else if constexpr (sizeof(X) == 8)
      asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(words[0]) : "l"(from) : "memory");
    else
      asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                   : "=l"(words[0]), "=l"(words[1])
                   : "l"(from)
                   : "memory");
#else
    for (int k = 0; k < kWords; ++k) words[k] = static_cast<const volatile Word*>(from->words)[k];
#endif
  }

  // 1 if any word still has the other flag, else 0.
  SHOAL_DEVICE unsigned late(unsigned flag) const {
    return ((unsigned(words[0]) ^ flag) | (unsigned(words[kWords - 1]) ^ flag)) & 1;
  }
  SHOAL_DEVICE X opened() const {
    Flagged plain = *this;
    SHOAL_UNROLL
    for (Word& word : plain.words) word &= ~Word{1};
    return bits_as<X>(plain);
  }
};

}  // namespace shoal::impl::gpu
