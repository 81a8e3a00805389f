/* Integers and conversions on AVX-512, AVX2 and SSE2. */
#if FA_ISA == FA_AVX512
typedef __m512i vint;
#define mm(name) _mm512_##name
#define si(name) _mm512_##name##_si512
FA_INLINE vfloat vi_as_float(vint a) { return _mm512_castsi512_ps(a); }
#elif FA_ISA == FA_AVX2
typedef __m256i vint;
#define mm(name) _mm256_##name
#define si(name) _mm256_##name##_si256
FA_INLINE vfloat vi_as_float(vint a) { return _mm256_castsi256_ps(a); }
#else
typedef __m128i vint;
#define mm(name) _mm_##name
#define si(name) _mm_##name##_si128
FA_INLINE vfloat vi_as_float(vint a) { return _mm_castsi128_ps(a); }
#endif

FA_INLINE vint vf_as_int(vfloat a) { return si(castps)(a); }
FA_INLINE vfloat vi_to_float(vint a) { return mm(cvtepi32_ps)(a); }
FA_INLINE vint vi_set(uint32_t x) { return mm(set1_epi32)((int)x); }
FA_INLINE vint vi_load(const void *from) { return si(loadu)((const vint *)from); }
FA_INLINE void vi_store(void *to, vint a) { si(storeu)((vint *)to, a); }
FA_INLINE vint vi_add(vint a, vint b) { return mm(add_epi32)(a, b); }
FA_INLINE vint vi_sub(vint a, vint b) { return mm(sub_epi32)(a, b); }
FA_INLINE vint vi_and(vint a, vint b) { return si(and)(a, b); }
FA_INLINE vint vi_or(vint a, vint b) { return si(or)(a, b); }
FA_INLINE vint vi_xor(vint a, vint b) { return si(xor)(a, b); }
FA_INLINE vint vi_shl(vint a, int n) { return mm(slli_epi32)(a, n); }
FA_INLINE vint vi_shr(vint a, int n) { return mm(srli_epi32)(a, n); }

/* Many CPUs have more units that shuffle integers than floats. */
FA_INLINE vfloat vf_across(const vfloat x[4], int i) {
    vint pairs[2];
    FA_EACH(j, 2) {
        const vint a = vf_as_int(x[2 * j]), b = vf_as_int(x[2 * j + 1]);
        pairs[j] = i / 2 ? mm(unpackhi_epi32)(a, b) : mm(unpacklo_epi32)(a, b);
    }
    return vi_as_float(i % 2 ? mm(unpackhi_epi64)(pairs[0], pairs[1])
                             : mm(unpacklo_epi64)(pairs[0], pairs[1]));
}

#if FA_ISA != FA_PORTABLE
FA_INLINE vint vi_shr_each(vint a, vint counts) { return mm(srlv_epi32)(a, counts); }
FA_INLINE __m128 FA(fa_quad)(const void *from, int is_double) {
    return is_double ? _mm256_cvtpd_ps(_mm256_loadu_pd(from)) : _mm_loadu_ps(from);
}
#endif

#if FA_ISA != FA_AVX512
FA_INLINE vf_mask vi_gt(vint a, vint b) { return vi_as_float(mm(cmpgt_epi32)(a, b)); }
FA_INLINE vint vi_keep(vf_mask mask, vint a) { return vi_and(vf_as_int(mask), a); }
FA_INLINE vint vi_tally(vint counts, vf_mask mask) { return vi_sub(counts, vf_as_int(mask)); }
FA_INLINE uint32_t vi_odd_bits(vint a) { return vf_bits(vi_as_float(vi_shl(a, 31))); }
#endif

#if FA_ISA == FA_AVX512

FA_INLINE vf_mask vi_gt(vint a, vint b) { return _mm512_cmpgt_epi32_mask(a, b); }
FA_INLINE vf_mask vi_le_unsigned(vint a, vint b) { return _mm512_cmple_epu32_mask(a, b); }
FA_INLINE vf_mask vi_first(int n) { return (vf_mask)_bzhi_u32(~0u, (unsigned)n); }
FA_INLINE vint vi_keep(vf_mask mask, vint a) { return _mm512_maskz_mov_epi32(mask, a); }
FA_INLINE vint vi_tally(vint counts, vf_mask mask) {
    return _mm512_mask_add_epi32(counts, mask, counts, vi_set(1));
}
FA_INLINE vint vi_load_first(const void *from, int n) {
    return _mm512_maskz_loadu_epi32(vi_first(n), from);
}
FA_INLINE void vi_store_first(void *to, vint a, int n) {
    _mm512_mask_storeu_epi32(to, vi_first(n), a);
}
FA_INLINE uint32_t vi_odd_bits(vint a) { return _mm512_test_epi32_mask(a, vi_set(1)); }
FA_INLINE uint32_t vi_bits_at(vint a, vint at) { return vi_odd_bits(_mm512_rorv_epi32(a, at)); }
FA_INLINE vint vi_make_odd(vint a, uint32_t bits) {
    return _mm512_mask_or_epi32(a, (vf_mask)bits, a, vi_set(1));
}
FA_INLINE vint vi_last(vint a) { return _mm512_permutexvar_epi32(vi_set(15), a); }
FA_INLINE vint vi_running_sum(vint a) {
    const vint zero = vi_set(0);
    a = vi_add(a, _mm512_alignr_epi32(a, zero, 15));
    a = vi_add(a, _mm512_alignr_epi32(a, zero, 14));
    a = vi_add(a, _mm512_alignr_epi32(a, zero, 12));
    return vi_add(a, _mm512_alignr_epi32(a, zero, 8));
}
FA_INLINE vint vi_compress(vint a, uint32_t bits) {
    return _mm512_mask_compress_epi32(a, (vf_mask)bits, a);
}
FA_INLINE vint vi_gather(const void *table, vint at) {
    return _mm512_i32gather_epi32(at, table, 4);
}

FA_INLINE vint FA(fa_by_bit)(vint at, int bit, vint clear, vint set) {
    return _mm512_mask_blend_epi32(_mm512_test_epi32_mask(at, vi_set(1u << bit)), clear, set);
}
FA_INLINE vint FA(fa_from_1)(const char *table, vint at) {
    return _mm512_permutexvar_epi32(at, vi_load(table));
}
FA_INLINE vint FA(fa_from_2)(const char *table, vint at) {
    return _mm512_permutex2var_epi32(vi_load(table), at, vi_load(table + sizeof at));
}

FA_INLINE vdouble vd_load_floats(const void *from) {
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
}
FA_INLINE vfloat vf_load_quads(const void *const from[], int is_double) {
    vfloat all = _mm512_castps128_ps512(FA(fa_quad)(from[0], is_double));
    all = _mm512_insertf32x4(all, FA(fa_quad)(from[1], is_double), 1);
    all = _mm512_insertf32x4(all, FA(fa_quad)(from[2], is_double), 2);
    return _mm512_insertf32x4(all, FA(fa_quad)(from[3], is_double), 3);
}

#elif FA_ISA == FA_AVX2

FA_INLINE vf_mask vi_le_unsigned(vint a, vint b) {
    return vi_as_float(_mm256_cmpeq_epi32(_mm256_min_epu32(a, b), a));
}
FA_INLINE vint FA(fa_lane_numbers)(void) { return _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7); }
FA_INLINE vf_mask vi_first(int n) { return vi_gt(vi_set((uint32_t)n), FA(fa_lane_numbers)()); }
FA_INLINE vint vi_load_first(const void *from, int n) {
    return vi_keep(vi_first(n), vi_load(from));
}
FA_INLINE void vi_store_first(void *to, vint a, int n) {
    _mm256_maskstore_epi32(to, vf_as_int(vi_first(n)), a);
}
FA_INLINE uint32_t vi_bits_at(vint a, vint at) {
    return vf_bits(vi_as_float(_mm256_sllv_epi32(a, _mm256_andnot_si256(at, vi_set(31)))));
}
FA_INLINE vint vi_make_odd(vint a, uint32_t bits) {
    return vi_or(a, vi_and(vi_shr_each(vi_set(bits), FA(fa_lane_numbers)()), vi_set(1)));
}
FA_INLINE vint vi_last(vint a) { return _mm256_permutevar8x32_epi32(a, vi_set(7)); }
FA_INLINE vint vi_running_sum(vint a) {
    a = vi_add(a, _mm256_slli_si256(a, 4));
    a = vi_add(a, _mm256_slli_si256(a, 8));
    const vint ends = _mm256_shuffle_epi32(a, 0xff);
    return vi_add(a, _mm256_permute2x128_si256(ends, ends, 0x08));
}

FA_INLINE vint vi_compress(vint a, uint32_t bits) {
/* For each value of `bits`, the lanes that it names, a byte each. */
#define PUT(m, lane, rest) ((m) >> (lane) & 1 ? (uint64_t)(rest) << 8 | (lane) : (uint64_t)(rest))
#define SET_IN(m) PUT(m, 0, PUT(m, 1, PUT(m, 2, PUT(m, 3, 0))))
#define COUNT(m) (((m) & 1) + ((m) >> 1 & 1) + ((m) >> 2 & 1) + ((m) >> 3 & 1))
#define LANES_OF(high, low) (SET_IN(low) | (SET_IN(high) + 0x04040404) << 8 * COUNT(low))
#define FOUR(h, l) LANES_OF(h, l), LANES_OF(h, l + 1), LANES_OF(h, l + 2), LANES_OF(h, l + 3)
#define SIXTEEN(h) FOUR(h, 0), FOUR(h, 4), FOUR(h, 8), FOUR(h, 12)
#define QUARTER(h) SIXTEEN(h), SIXTEEN(h + 1), SIXTEEN(h + 2), SIXTEEN(h + 3)
    static const uint64_t named[256] = {QUARTER(0), QUARTER(4), QUARTER(8), QUARTER(12)};
#undef PUT
#undef SET_IN
#undef COUNT
#undef LANES_OF
#undef FOUR
#undef SIXTEEN
#undef QUARTER
    const __m128i lanes = _mm_loadl_epi64((const __m128i *)&named[bits]);
    return _mm256_permutevar8x32_epi32(a, _mm256_cvtepu8_epi32(lanes));
}
FA_INLINE vint vi_gather(const void *table, vint at) {
    return _mm256_i32gather_epi32((const int *)table, at, 4);
}

FA_INLINE vint FA(fa_by_bit)(vint at, int bit, vint clear, vint set) {
    const vfloat sign = vi_as_float(vi_shl(at, 31 - bit));
    return vf_as_int(_mm256_blendv_ps(vi_as_float(clear), vi_as_float(set), sign));
}
FA_INLINE vint FA(fa_from_1)(const char *table, vint at) {
    return _mm256_permutevar8x32_epi32(vi_load(table), at);
}
FA_INLINE vint FA(fa_from_2)(const char *table, vint at) {
    return FA(fa_by_bit)(at, 3, FA(fa_from_1)(table, at), FA(fa_from_1)(table + sizeof at, at));
}

FA_INLINE vdouble vd_load_floats(const void *from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }
FA_INLINE vfloat vf_load_quads(const void *const from[], int is_double) {
    const vfloat low = _mm256_castps128_ps256(FA(fa_quad)(from[0], is_double));
    return _mm256_insertf128_ps(low, FA(fa_quad)(from[1], is_double), 1);
}

#else

FA_INLINE vf_mask vi_le_unsigned(vint a, vint b) {
    const vint sign = vi_set(1u << 31);
    return vi_as_float(vi_xor(_mm_cmpgt_epi32(vi_xor(a, sign), vi_xor(b, sign)), vi_set(~0u)));
}
FA_INLINE vdouble vd_load_floats(const void *from) {
    return _mm_cvtps_pd(vi_as_float(_mm_loadl_epi64(from)));
}
FA_INLINE vfloat vf_load_quads(const void *const from[], int is_double) {
    const char *at = from[0];
    if (!is_double) return vf_load(at);
    return _mm_movelh_ps(_mm_cvtpd_ps(vd_load(at)), _mm_cvtpd_ps(vd_load(at + 16)));
}

#endif

#if FA_ISA != FA_PORTABLE
/* fa_from_N looks up a table of N vectors: one more bit of `at` chooses between halves. */
FA_INLINE vint FA(fa_from_4)(const char *table, vint at) {
    return FA(fa_by_bit)(at, FA_LANES == 16 ? 5 : 4, FA(fa_from_2)(table, at),
                         FA(fa_from_2)(table + 2 * sizeof at, at));
}
FA_INLINE vint FA(fa_from_8)(const char *table, vint at) {
    return FA(fa_by_bit)(at, FA_LANES == 16 ? 6 : 5, FA(fa_from_4)(table, at),
                         FA(fa_from_4)(table + 4 * sizeof at, at));
}
FA_INLINE vint vi_lookup(const void *table, int size, vint at) {
    return size == FA_LANES       ? FA(fa_from_1)(table, at)
           : size == 2 * FA_LANES ? FA(fa_from_2)(table, at)
           : size == 4 * FA_LANES ? FA(fa_from_4)(table, at)
                                  : FA(fa_from_8)(table, at);
}
#endif

#undef mm
#undef si
