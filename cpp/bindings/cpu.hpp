// Which cores this CPU can run. The build asks this too, so it must not need Python.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#if defined(_MSC_VER) && defined(_M_X64)
#include <intrin.h>
#elif defined(__x86_64__)
#include <cpuid.h>
#endif

namespace bregman::cpu {

#if defined(__x86_64__) || defined(_M_X64)

// CPUID is read directly, since MSVC lacks __builtin_cpu_supports, and clang 14 its levels.
struct Registers {
  unsigned eax, ebx, ecx, edx;
};

inline Registers cpuid(unsigned leaf) {
#ifdef _MSC_VER
  std::array<int, 4> found;
  __cpuidex(found.data(), static_cast<int>(leaf), 0);
  return {unsigned(found[0]), unsigned(found[1]), unsigned(found[2]), unsigned(found[3])};
#else
  Registers found;
  __cpuid_count(leaf, 0, found.eax, found.ebx, found.ecx, found.edx);
  return found;
#endif
}

// The registers that the operating system saves when it switches threads.
inline std::uint64_t saved_state() {
#ifdef _MSC_VER
  return _xgetbv(0);
#else
  unsigned low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

template <int... Bits>
bool has(std::uint64_t flags) {
  return ((flags >> Bits & 1) && ...);
}

// The psABI's level x86-64-v3.
inline bool has_avx2() {
  // SSE3, SSSE3, FMA, CMPXCHG16B, SSE4.1, SSE4.2, MOVBE, POPCNT, OSXSAVE, AVX and F16C
  const bool basic = has<0, 9, 12, 13, 19, 20, 22, 23, 27, 28, 29>(cpuid(1).ecx);
  if (!basic || cpuid(0).eax < 7) return false;
  return has<3, 5, 8>(cpuid(7).ebx) &&        // BMI1, AVX2 and BMI2
         has<0, 5>(cpuid(0x80000001).ecx) &&  // LAHF and LZCNT
         has<1, 2>(saved_state());            // XMM and YMM
}

// The level x86-64-v4.
inline bool has_avx512() {
  return has_avx2() && has<16, 17, 28, 30, 31>(cpuid(7).ebx) &&  // F, DQ, CD, BW and VL
         has<5, 6, 7>(saved_state());                            // the masks and ZMM
}

#else

inline bool has_avx2() { return false; }
inline bool has_avx512() { return false; }

#endif

// Their names, the fastest first, with spaces between.
inline std::string supported_variants() {
  return std::string(has_avx512() ? "avx512 " : "") + (has_avx2() ? "avx2 " : "") + "baseline";
}

}  // namespace bregman::cpu
