/* Compiles the file named by FA_BODY once for each instruction set.
 *
 * In the body, FA_ISA is the set being compiled and FA(name) gives a name its suffix;
 * FA_PICK(isa, name) then chooses at run time. Targets are set by pragma, so every
 * file builds with the same flags and nothing outside a body uses vector extensions.
 * A body may include simd.h, but no system header: include those first.
 */
#include "isa.h"

#define FA_ISA FA_PORTABLE
#define FA(name) name##_portable
#include FA_BODY
#undef FA
#undef FA_ISA

#if FA_X86

#if defined(__clang__)
#define FA_PRAGMA(text) _Pragma(#text)
#define FA_TARGET(sets) \
    FA_PRAGMA(clang attribute push(__attribute__((target(sets))), apply_to = function))
#define FA_END_TARGET FA_PRAGMA(clang attribute pop)
#elif defined(__GNUC__)
#define FA_PRAGMA(text) _Pragma(#text)
#define FA_TARGET(sets) FA_PRAGMA(GCC push_options) FA_PRAGMA(GCC target(sets))
#define FA_END_TARGET FA_PRAGMA(GCC pop_options)
#else /* MSVC allows any intrinsic anywhere, but vectorises plain loops for SSE2 only. */
#define FA_TARGET(sets)
#define FA_END_TARGET
#endif

FA_TARGET("avx2,fma,f16c,bmi,bmi2,popcnt")
#define FA_ISA FA_AVX2
#define FA(name) name##_avx2
#include FA_BODY
#undef FA
#undef FA_ISA
FA_END_TARGET

FA_TARGET("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,f16c,bmi,bmi2,popcnt")
#define FA_ISA FA_AVX512
#define FA(name) name##_avx512
#include FA_BODY
#undef FA
#undef FA_ISA
FA_END_TARGET

#endif
#undef FA_BODY
