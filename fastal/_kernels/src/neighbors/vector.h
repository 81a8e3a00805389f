/* Vectors of REAL for the instruction set being compiled. Included once for each pair. */
#undef VEC
#undef LANES
#undef V

#if FA_ISA == FA_AVX512

#undef V_MASK
#if FA_WIDE
#define VEC __m512d
#define LANES 8
#define V(op) _mm512_##op##_pd
#define V_MASK _mm512_cmp_pd_mask
#else
#define VEC __m512
#define LANES 16
#define V(op) _mm512_##op##_ps
#define V_MASK _mm512_cmp_ps_mask
#endif

FA_INLINE uint64_t T(bits_ge)(VEC a, VEC b) { return V_MASK(a, b, _CMP_GE_OQ); }
FA_INLINE uint64_t T(bits_eq)(VEC a, VEC b) { return V_MASK(a, b, _CMP_EQ_OQ); }
FA_INLINE void T(raise_either)(VEC a, VEC b, VEC values, VEC *equal, VEC *other) {
    *equal = V(mask_max)(*equal, V_MASK(a, b, _CMP_EQ_OQ), *equal, values);
    *other = V(mask_max)(*other, V_MASK(a, b, _CMP_NEQ_OQ), *other, values);
}
FA_INLINE VEC T(tally_gt)(VEC count, VEC a, VEC b) {
    return V(mask_add)(count, V_MASK(a, b, _CMP_GT_OQ), count, V(set1)(1));
}
FA_INLINE VEC T(tally_eq)(VEC count, VEC a, VEC b) {
    return V(mask_add)(count, V_MASK(a, b, _CMP_EQ_OQ), count, V(set1)(1));
}
FA_INLINE REAL T(least_where_ge)(VEC a, VEC b, VEC values) {
    return V(mask_reduce_min)(V_MASK(a, b, _CMP_GE_OQ), values);
}

/* Each stage interleaves the first half of the vectors with the second. */
FA_INLINE void T(transpose)(VEC *rows) {
#if FA_WIDE
    const __m512i low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    const __m512i high = _mm512_add_epi64(low, _mm512_set1_epi64(4));
#else
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
#endif
    FA_UNROLL
    for (int stage = 0; stage < 4 - FA_WIDE; stage++) {
        VEC mixed[LANES];
        FA_UNROLL
        for (int i = 0; i < LANES; i++)
            mixed[i] = V(permutex2var)(rows[i / 2], i % 2 ? high : low, rows[(i + LANES) / 2]);
        FA_UNROLL
        for (int i = 0; i < LANES; i++) rows[i] = mixed[i];
    }
}

#elif FA_ISA == FA_AVX2

#if FA_WIDE
#define VEC __m256d
#define LANES 4
#define V(op) _mm256_##op##_pd
#else
#define VEC __m256
#define LANES 8
#define V(op) _mm256_##op##_ps
#endif

FA_INLINE uint64_t T(bits_ge)(VEC a, VEC b) {
    return (uint64_t)V(movemask)(V(cmp)(a, b, _CMP_GE_OQ));
}
FA_INLINE uint64_t T(bits_eq)(VEC a, VEC b) {
    return (uint64_t)V(movemask)(V(cmp)(a, b, _CMP_EQ_OQ));
}
FA_INLINE VEC T(if_eq)(VEC a, VEC b, VEC yes, VEC no) {
    return V(blendv)(no, yes, V(cmp)(a, b, _CMP_EQ_OQ));
}
FA_INLINE VEC T(tally_gt)(VEC count, VEC a, VEC b) {
    return V(add)(count, V(and)(V(cmp)(a, b, _CMP_GT_OQ), V(set1)(1)));
}
FA_INLINE VEC T(tally_eq)(VEC count, VEC a, VEC b) {
    return V(add)(count, V(and)(V(cmp)(a, b, _CMP_EQ_OQ), V(set1)(1)));
}

/* Swaps the far quarters of the square, then interleaves within each half vector. */
FA_INLINE void T(transpose)(VEC *rows) {
    const int half = LANES / 2;
    VEC mixed[LANES];
    FA_UNROLL
    for (int i = 0; i < half; i++) {
        const VEC top = rows[i], bottom = rows[half + i];
        rows[i] = V(permute2f128)(top, bottom, 0x20);
        rows[half + i] = V(permute2f128)(top, bottom, 0x31);
    }
    FA_UNROLL
    for (int stage = 0; stage < 2 - FA_WIDE; stage++) {
        FA_UNROLL
        for (int i = 0; i < LANES; i += 2) {
            const int from = i / half * half + i % half / 2;
            mixed[i] = V(unpacklo)(rows[from], rows[from + half / 2]);
            mixed[i + 1] = V(unpackhi)(rows[from], rows[from + half / 2]);
        }
        FA_UNROLL
        for (int i = 0; i < LANES; i++) rows[i] = mixed[i];
    }
}

#else /* 16 bytes in a struct, which compilers keep in a NEON or SSE register */

#define VEC T(vector)
#define LANES (FA_WIDE ? 2 : 4)
#define V(op) T(vector_##op)
#define LANEWISE(value)                                \
    VEC out;                                           \
    for (int i = 0; i < LANES; i++) out.at[i] = value; \
    return out
#define BITWISE(test)                                                \
    uint64_t bits = 0;                                               \
    for (int i = 0; i < LANES; i++) bits |= (uint64_t)(test) << i; \
    return bits

typedef struct {
    REAL at[LANES];
} VEC;

FA_INLINE VEC V(set1)(REAL value) { LANEWISE(value); }
FA_INLINE VEC V(loadu)(const REAL *from) { LANEWISE(from[i]); }
FA_INLINE void V(storeu)(REAL *to, VEC a) {
    for (int i = 0; i < LANES; i++) to[i] = a.at[i];
}
FA_INLINE VEC V(add)(VEC a, VEC b) { LANEWISE(a.at[i] + b.at[i]); }
FA_INLINE VEC V(sub)(VEC a, VEC b) { LANEWISE(a.at[i] - b.at[i]); }
FA_INLINE VEC V(mul)(VEC a, VEC b) { LANEWISE(a.at[i] * b.at[i]); }
FA_INLINE VEC V(max)(VEC a, VEC b) { LANEWISE(a.at[i] > b.at[i] ? a.at[i] : b.at[i]); }
#if FA_X86
#include "neighbors/fused.h"
FA_INLINE VEC V(fmadd)(VEC a, VEC b, VEC c) {
#if FA_WIDE
    _mm_storeu_pd(c.at, fa_fused_pd(_mm_loadu_pd(a.at), _mm_loadu_pd(b.at), _mm_loadu_pd(c.at)));
#else
    _mm_storeu_ps(c.at, fa_fused_ps(_mm_loadu_ps(a.at), _mm_loadu_ps(b.at), _mm_loadu_ps(c.at)));
#endif
    return c;
}
#elif FA_WIDE
FA_INLINE VEC V(fmadd)(VEC a, VEC b, VEC c) { LANEWISE(fma(a.at[i], b.at[i], c.at[i])); }
#else
FA_INLINE VEC V(fmadd)(VEC a, VEC b, VEC c) { LANEWISE(fmaf(a.at[i], b.at[i], c.at[i])); }
#endif
FA_INLINE uint64_t T(bits_ge)(VEC a, VEC b) { BITWISE(a.at[i] >= b.at[i]); }
FA_INLINE uint64_t T(bits_eq)(VEC a, VEC b) { BITWISE(a.at[i] == b.at[i]); }
FA_INLINE VEC T(if_eq)(VEC a, VEC b, VEC yes, VEC no) {
    LANEWISE(a.at[i] == b.at[i] ? yes.at[i] : no.at[i]);
}
FA_INLINE VEC T(tally_gt)(VEC count, VEC a, VEC b) {
    LANEWISE(count.at[i] + (REAL)(a.at[i] > b.at[i]));
}
FA_INLINE VEC T(tally_eq)(VEC count, VEC a, VEC b) {
    LANEWISE(count.at[i] + (REAL)(a.at[i] == b.at[i]));
}
FA_INLINE void T(transpose)(VEC *rows) {
    VEC mixed[LANES];
    for (int i = 0; i < LANES; i++)
        for (int j = 0; j < LANES; j++) mixed[i].at[j] = rows[j].at[i];
    for (int i = 0; i < LANES; i++) rows[i] = mixed[i];
}

#undef LANEWISE
#undef BITWISE
#endif

#if FA_ISA != FA_AVX512
/* Raises the lanes of `equal` to `values` where a == b, and those of `other` elsewhere. */
FA_INLINE void T(raise_either)(VEC a, VEC b, VEC values, VEC *equal, VEC *other) {
    const VEC nothing = V(set1)(-INFINITY);
    *equal = V(max)(*equal, T(if_eq)(a, b, values, nothing));
    *other = V(max)(*other, T(if_eq)(a, b, nothing, values));
}

FA_INLINE REAL T(least_where_ge)(VEC a, VEC b, VEC values) {
    REAL lanes[LANES], least = INFINITY;
    V(storeu)(lanes, T(if_eq)(V(max)(a, b), a, values, V(set1)(INFINITY)));
    for (int i = 0; i < LANES; i++) least = lanes[i] < least ? lanes[i] : least;
    return least;
}
#endif

/* Stores the first `count` lanes. */
FA_INLINE void T(store_some)(REAL *to, VEC a, int64_t count) {
    if (count >= LANES) {
        V(storeu)(to, a);
        return;
    }
#if FA_ISA == FA_AVX512
    V(mask_storeu)(to, (1u << count) - 1, a);
#else
    REAL lanes[LANES];
    V(storeu)(lanes, a);
    to[0] = lanes[0];
    for (int i = 1; i < count; i++) to[i] = lanes[i];
#endif
}
