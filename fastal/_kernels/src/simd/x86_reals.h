/* Floats or doubles on AVX-512, AVX2 and SSE2. */
#if VR_DOUBLE
#define TYPED(prefix, name, suffix) prefix##name##_pd##suffix
#define VECTOR(bits) __m##bits##d
#else
#define TYPED(prefix, name, suffix) prefix##name##_ps##suffix
#define VECTOR(bits) __m##bits
#endif

#if FA_ISA == FA_AVX512
typedef VECTOR(512) vreal;
#define mm(name) TYPED(_mm512_, name, )
#define COMPARE(a, b, test, sse2) TYPED(_mm512_, cmp, _mask)(a, b, test)
#elif FA_ISA == FA_AVX2
typedef VECTOR(256) vreal;
#define mm(name) TYPED(_mm256_, name, )
#define COMPARE(a, b, test, sse2) mm(cmp)(a, b, test)
#else
typedef VECTOR(128) vreal;
#define mm(name) TYPED(_mm_, name, )
#define COMPARE(a, b, test, sse2) mm(sse2)(a, b)
#endif

#if FA_ISA != FA_AVX512
typedef vreal vr(mask);
#elif VR_DOUBLE
typedef __mmask8 vr(mask);
#else
typedef __mmask16 vr(mask);
#endif

FA_INLINE vreal vr(set)(real x) { return mm(set1)(x); }
FA_INLINE vreal vr(load)(const void *from) { return mm(loadu)((const real *)from); }
FA_INLINE void vr(store)(void *to, vreal a) { mm(storeu)((real *)to, a); }
FA_INLINE vreal vr(add)(vreal a, vreal b) { return mm(add)(a, b); }
FA_INLINE vreal vr(sub)(vreal a, vreal b) { return mm(sub)(a, b); }
FA_INLINE vreal vr(mul)(vreal a, vreal b) { return mm(mul)(a, b); }
FA_INLINE vreal vr(div)(vreal a, vreal b) { return mm(div)(a, b); }
FA_INLINE vreal vr(abs)(vreal a) { return mm(andnot)(vr(set)(-0.0f), a); }
FA_INLINE vreal vr(max)(vreal a, vreal b) { return mm(max)(a, b); }
FA_INLINE vreal vr(min)(vreal a, vreal b) { return mm(min)(a, b); }
FA_INLINE vr(mask) vr(gt)(vreal a, vreal b) { return COMPARE(a, b, _CMP_GT_OQ, cmpgt); }
FA_INLINE vr(mask) vr(ge)(vreal a, vreal b) { return COMPARE(a, b, _CMP_GE_OQ, cmpge); }
FA_INLINE vr(mask) vr(eq)(vreal a, vreal b) { return COMPARE(a, b, _CMP_EQ_OQ, cmpeq); }
FA_INLINE vr(mask) vr(either_nan)(vreal a, vreal b) {
    return COMPARE(a, b, _CMP_UNORD_Q, cmpunord);
}

#if FA_ISA != FA_AVX512
FA_INLINE uint32_t vr(bits)(vr(mask) mask) { return (uint32_t)mm(movemask)(mask); }
FA_INLINE vreal vr(tally)(vreal counts, vr(mask) mask) {
    return vr(add)(counts, mm(and)(mask, vr(set)(1)));
}
#endif

#if FA_ISA == FA_AVX512

FA_INLINE vreal vr(fma)(vreal a, vreal b, vreal c) { return mm(fmadd)(a, b, c); }
FA_INLINE real vr(largest)(vreal a) { return mm(reduce_max)(a); }
FA_INLINE real vr(least)(vreal a) { return mm(reduce_min)(a); }
FA_INLINE uint32_t vr(bits)(vr(mask) mask) { return mask; }
FA_INLINE vreal vr(select)(vr(mask) mask, vreal yes, vreal no) {
    return mm(mask_mov)(no, mask, yes);
}
FA_INLINE vreal vr(tally)(vreal counts, vr(mask) mask) {
    return mm(mask_add)(counts, mask, counts, vr(set)(1));
}
FA_INLINE vreal vr(max_where)(vr(mask) mask, vreal a, vreal b) {
    return mm(mask_max)(a, mask, a, b);
}
FA_INLINE vreal vr(max_unless)(vr(mask) mask, vreal a, vreal b) {
    return vr(max_where)((vr(mask))(VR_DOUBLE ? _knot_mask8((__mmask8)mask) : _knot_mask16(mask)),
                         a, b);
}
FA_INLINE void vr(store_first)(real *to, vreal a, int64_t n) {
    if (n >= VR_LANES) vr(store)(to, a);
    else mm(mask_storeu)(to, (vr(mask))((1u << n) - 1), a);
}

/* Each stage interleaves the first half of the vectors with the second. */
FA_INLINE void vr(transpose)(vreal *rows) {
#if VR_DOUBLE
    const __m512i low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    const __m512i high = _mm512_add_epi64(low, _mm512_set1_epi64(4));
#else
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
#endif
    FA_EACH(stage, 4 - VR_DOUBLE) {
        vreal mixed[VR_LANES];
        FA_EACH(i, VR_LANES)
            mixed[i] = mm(permutex2var)(rows[i / 2], i % 2 ? high : low, rows[(i + VR_LANES) / 2]);
        FA_EACH(i, VR_LANES) rows[i] = mixed[i];
    }
}

#elif FA_ISA == FA_AVX2

FA_INLINE vreal vr(fma)(vreal a, vreal b, vreal c) { return mm(fmadd)(a, b, c); }
FA_INLINE vreal vr(select)(vr(mask) mask, vreal yes, vreal no) { return mm(blendv)(no, yes, mask); }

/* Halves the vector until one lane is left. */
#if VR_DOUBLE
#define FOLD(name)                                                                          \
    const __m128d half = _mm_##name##_pd(_mm256_castpd256_pd128(a), mm(extractf128)(a, 1)); \
    return _mm_cvtsd_f64(_mm_##name##_sd(half, _mm_unpackhi_pd(half, half)))
#else
#define FOLD(name)                                                                    \
    __m128 half = _mm_##name##_ps(_mm256_castps256_ps128(a), mm(extractf128)(a, 1));  \
    half = _mm_##name##_ps(half, _mm_movehl_ps(half, half));                          \
    return _mm_cvtss_f32(_mm_##name##_ss(half, _mm_movehdup_ps(half)))
#endif
FA_INLINE real vr(largest)(vreal a) { FOLD(max); }
FA_INLINE real vr(least)(vreal a) { FOLD(min); }
#undef FOLD

/* Swaps the far quarters of the square, then interleaves within each half vector. */
FA_INLINE void vr(transpose)(vreal *rows) {
    enum { HALF = VR_LANES / 2 };
    vreal mixed[VR_LANES];
    FA_EACH(i, HALF) {
        const vreal top = rows[i], bottom = rows[HALF + i];
        rows[i] = mm(permute2f128)(top, bottom, 0x20);
        rows[HALF + i] = mm(permute2f128)(top, bottom, 0x31);
    }
    FA_EACH(stage, 2 - VR_DOUBLE) {
        FA_EACH(i, HALF) {
            const int from = 2 * i / HALF * HALF + 2 * i % HALF / 2;
            mixed[2 * i] = mm(unpacklo)(rows[from], rows[from + HALF / 2]);
            mixed[2 * i + 1] = mm(unpackhi)(rows[from], rows[from + HALF / 2]);
        }
        FA_EACH(i, VR_LANES) rows[i] = mixed[i];
    }
}

#else

#include "simd/fused.h"
FA_INLINE vreal vr(fma)(vreal a, vreal b, vreal c) { return TYPED(fa_, fused, )(a, b, c); }
FA_INLINE vreal vr(select)(vr(mask) mask, vreal yes, vreal no) {
    return mm(or)(mm(and)(mask, yes), mm(andnot)(mask, no));
}
FA_INLINE vreal vr(zip)(vreal a, vreal b, int high) {
    return high ? mm(unpackhi)(a, b) : mm(unpacklo)(a, b);
}

#endif

#undef TYPED
#undef VECTOR
#undef COMPARE
#undef mm
