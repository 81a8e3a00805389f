/* The vector operations that AVX2 and AVX-512 spell differently. A mask is an integer
 * with a bit for each lane. */
#if FA_ISA == FA_AVX512

#define LANES 16
#define ints __m512i
#define floats __m512
#define V(name) _mm512_##name

FA_INLINE ints FA(load)(const void *p) { return _mm512_loadu_si512(p); }
FA_INLINE void FA(store)(void *p, ints v) { _mm512_storeu_si512(p, v); }
FA_INLINE ints FA(both)(ints a, ints b) { return _mm512_and_si512(a, b); }
FA_INLINE ints FA(either)(ints a, ints b) { return _mm512_or_si512(a, b); }
FA_INLINE ints FA(bits_of)(floats v) { return _mm512_castps_si512(v); }
FA_INLINE floats FA(from_bits)(ints v) { return _mm512_castsi512_ps(v); }
FA_INLINE uint32_t FA(greater)(ints a, ints b) { return _mm512_cmpgt_epi32_mask(a, b); }
FA_INLINE uint32_t FA(at_most)(ints a, ints b) { return _mm512_cmple_epu32_mask(a, b); }
FA_INLINE uint32_t FA(odd)(ints v) { return _mm512_test_epi32_mask(v, _mm512_set1_epi32(1)); }
FA_INLINE float FA(largest)(floats v) { return _mm512_reduce_max_ps(v); }
FA_INLINE ints FA(last)(ints v) { return _mm512_permutexvar_epi32(_mm512_set1_epi32(15), v); }
FA_INLINE ints FA(gather)(const uint32_t *table, ints i) {
    return _mm512_i32gather_epi32(i, table, 4);
}

FA_INLINE uint32_t FA(at_least)(floats a, floats b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
}

FA_INLINE floats FA(size)(floats v) { return _mm512_abs_ps(v); }

/* The larger of a and b in the first n lanes, and a in the rest. */
FA_INLINE floats FA(max_of_some)(floats a, floats b, int n) {
    return _mm512_mask_max_ps(a, (__mmask16)_bzhi_u32(~0u, n), a, b);
}

/* The first n entries, then zeros. */
FA_INLINE ints FA(load_some)(const void *p, int n) {
    return _mm512_maskz_loadu_epi32((__mmask16)_bzhi_u32(~0u, n), p);
}

FA_INLINE void FA(store_some)(void *p, ints v, int n) {
    _mm512_mask_storeu_epi32(p, (__mmask16)_bzhi_u32(~0u, n), v);
}

/* v where a > b, else 0. */
FA_INLINE ints FA(where_greater)(ints a, ints b, ints v) {
    return _mm512_maskz_mov_epi32(_mm512_cmpgt_epi32_mask(a, b), v);
}

FA_INLINE ints FA(compress)(ints v, uint32_t mask) {
    return _mm512_mask_compress_epi32(v, (__mmask16)mask, v);
}

FA_INLINE ints FA(with_odd)(ints v, uint32_t mask) {
    return _mm512_mask_or_epi32(v, (__mmask16)mask, v, _mm512_set1_epi32(1));
}

FA_INLINE ints FA(running_sum)(ints v) {
    const ints zero = _mm512_setzero_si512();
    v = _mm512_add_epi32(v, _mm512_alignr_epi32(v, zero, 15));
    v = _mm512_add_epi32(v, _mm512_alignr_epi32(v, zero, 14));
    v = _mm512_add_epi32(v, _mm512_alignr_epi32(v, zero, 12));
    return _mm512_add_epi32(v, _mm512_alignr_epi32(v, zero, 8));
}

#else

#define LANES 8
#define ints __m256i
#define floats __m256
#define V(name) _mm256_##name

FA_INLINE ints FA(load)(const void *p) { return _mm256_loadu_si256((const ints *)p); }
FA_INLINE void FA(store)(void *p, ints v) { _mm256_storeu_si256((ints *)p, v); }
FA_INLINE ints FA(both)(ints a, ints b) { return _mm256_and_si256(a, b); }
FA_INLINE ints FA(either)(ints a, ints b) { return _mm256_or_si256(a, b); }
FA_INLINE ints FA(bits_of)(floats v) { return _mm256_castps_si256(v); }
FA_INLINE floats FA(from_bits)(ints v) { return _mm256_castsi256_ps(v); }
FA_INLINE uint32_t FA(signs)(ints v) { return _mm256_movemask_ps(_mm256_castsi256_ps(v)); }
FA_INLINE uint32_t FA(greater)(ints a, ints b) { return FA(signs)(_mm256_cmpgt_epi32(a, b)); }
FA_INLINE uint32_t FA(odd)(ints v) { return FA(signs)(_mm256_slli_epi32(v, 31)); }
FA_INLINE ints FA(last)(ints v) { return _mm256_permutevar8x32_epi32(v, _mm256_set1_epi32(7)); }

FA_INLINE ints FA(gather)(const uint32_t *table, ints i) {
    return _mm256_i32gather_epi32((const int *)table, i, 4);
}

FA_INLINE uint32_t FA(at_most)(ints a, ints b) {
    return FA(signs)(_mm256_cmpeq_epi32(_mm256_min_epu32(a, b), a));
}

FA_INLINE uint32_t FA(at_least)(floats a, floats b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GE_OQ));
}

FA_INLINE float FA(largest)(floats v) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

FA_INLINE ints FA(leading)(int n) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(n), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

FA_INLINE floats FA(size)(floats v) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0f), v); }

FA_INLINE floats FA(max_of_some)(floats a, floats b, int n) {
    return _mm256_blendv_ps(a, _mm256_max_ps(a, b), FA(from_bits)(FA(leading)(n)));
}

FA_INLINE ints FA(load_some)(const void *p, int n) { return FA(both)(FA(load)(p), FA(leading)(n)); }

FA_INLINE void FA(store_some)(void *p, ints v, int n) {
    _mm256_maskstore_epi32((int *)p, FA(leading)(n), v);
}

FA_INLINE ints FA(where_greater)(ints a, ints b, ints v) {
    return FA(both)(_mm256_cmpgt_epi32(a, b), v);
}

/* For each mask, the lanes that are set, a byte each. */
#define PUT(m, lane, rest) ((m) >> (lane) & 1 ? (uint64_t)(rest) << 8 | (lane) : (uint64_t)(rest))
#define SET_IN(m) PUT(m, 0, PUT(m, 1, PUT(m, 2, PUT(m, 3, 0))))
#define COUNT(m) (((m) & 1) + ((m) >> 1 & 1) + ((m) >> 2 & 1) + ((m) >> 3 & 1))
#define LANES_OF(high, low) (SET_IN(low) | (SET_IN(high) + 0x04040404) << 8 * COUNT(low))
#define FOUR(h, l) LANES_OF(h, l), LANES_OF(h, l + 1), LANES_OF(h, l + 2), LANES_OF(h, l + 3)
#define ROW(h) FOUR(h, 0), FOUR(h, 4), FOUR(h, 8), FOUR(h, 12)
#define ROWS(h) ROW(h), ROW(h + 1), ROW(h + 2), ROW(h + 3)
static const uint64_t SET_LANES[256] = {ROWS(0), ROWS(4), ROWS(8), ROWS(12)};

FA_INLINE ints FA(compress)(ints v, uint32_t mask) {
    const __m128i lanes = _mm_loadl_epi64((const __m128i *)&SET_LANES[mask]);
    return _mm256_permutevar8x32_epi32(v, _mm256_cvtepu8_epi32(lanes));
}

FA_INLINE ints FA(with_odd)(ints v, uint32_t mask) {
    const ints lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    const ints bits = _mm256_srlv_epi32(_mm256_set1_epi32((int)mask), lanes);
    return FA(either)(v, FA(both)(bits, _mm256_set1_epi32(1)));
}

FA_INLINE ints FA(running_sum)(ints v) {
    v = _mm256_add_epi32(v, _mm256_slli_si256(v, 4));
    v = _mm256_add_epi32(v, _mm256_slli_si256(v, 8));
    const ints ends = _mm256_shuffle_epi32(v, 0xff);
    return _mm256_add_epi32(v, _mm256_permute2x128_si256(ends, ends, 0x08));
}

#endif
