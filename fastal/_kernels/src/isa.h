/* Instruction sets, and the few things that C compilers spell differently. */
#ifndef FA_ISA_H
#define FA_ISA_H

#include <stddef.h>
#include <stdint.h>

#define FA_PORTABLE 0
#define FA_AVX2 1
#define FA_AVX512 2

#if defined(__x86_64__) || defined(_M_X64)
#define FA_X86 1
#include <immintrin.h>
#else
#define FA_X86 0
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define FA_INLINE static __forceinline
#define FA_RESTRICT __restrict
#if FA_X86
#define FA_PREFETCH(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define FA_PREFETCH(address) ((void)(address))
#endif
FA_INLINE int fa_lowest_bit(uint64_t bits) {
    unsigned long index;
    _BitScanForward64(&index, bits);
    return (int)index;
}
#else
#define FA_INLINE static inline __attribute__((always_inline))
#define FA_RESTRICT __restrict__
#define FA_PREFETCH(address) __builtin_prefetch(address)
FA_INLINE int fa_lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
#endif

/* FA_UNROLL keeps a tile in registers; FA_ROLLED leaves a loop for the vectorizer. */
#if defined(__clang__)
#define FA_UNROLL _Pragma("unroll")
#define FA_ROLLED
#elif defined(__GNUC__)
#define FA_UNROLL _Pragma("GCC unroll 32")
#define FA_ROLLED _Pragma("GCC unroll 2")
#else
#define FA_UNROLL
#define FA_ROLLED
#endif
/* A short loop over vectors that are to stay in registers. */
#define FA_EACH(i, n) FA_UNROLL for (int i = 0; i < (n); i++)

/* The variant of a function from variants.h that suits `isa`. */
#if FA_X86
#define FA_PICK(isa, name) \
    ((isa) == FA_AVX512 ? name##_avx512 : (isa) == FA_AVX2 ? name##_avx2 : name##_portable)
#else
#define FA_PICK(isa, name) ((void)(isa), name##_portable)
#endif

#endif
