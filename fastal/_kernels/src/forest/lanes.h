/* A vector of LANES 32-bit lanes, which hold bits or floats, on each instruction set.
 *
 * v_greater and v_is_nan fill a lane with ones. v_larger keeps `b` where `a` is NaN.
 * A quad is four floats; v_quads joins one for each four lanes, `step` bytes apart, and
 * v_triples takes the quad at table + 3 * at[lane] for every fourth lane.
 * v_zip32 and v_zip64 interleave the low or high halves of each quad.
 */
#undef vec
#undef LANES
#undef MM
#undef SI
#undef AS_FLOATS
#undef AS_BITS

#if FA_X86 && !(defined(FA_NO_VECTORS) && FA_ISA == FA_PORTABLE)

#if FA_ISA == FA_AVX512
#define vec __m512i
#define LANES 16
#define MM(name) _mm512_##name
#define SI(name) _mm512_##name##_si512
#define AS_FLOATS _mm512_castsi512_ps
#define AS_BITS _mm512_castps_si512
#elif FA_ISA == FA_AVX2
#define vec __m256i
#define LANES 8
#define MM(name) _mm256_##name
#define SI(name) _mm256_##name##_si256
#define AS_FLOATS _mm256_castsi256_ps
#define AS_BITS _mm256_castps_si256
#else /* Every x86-64 CPU has SSE2. */
#define vec __m128i
#define LANES 4
#define MM(name) _mm_##name
#define SI(name) _mm_##name##_si128
#define AS_FLOATS _mm_castsi128_ps
#define AS_BITS _mm_castps_si128
#endif

FA_INLINE vec v_load(const void *from) { return SI(loadu)((const vec *)from); }
FA_INLINE void v_store(void *to, vec a) { SI(storeu)((vec *)to, a); }
FA_INLINE vec v_set(uint32_t bits) { return MM(set1_epi32)((int)bits); }
FA_INLINE vec v_and(vec a, vec b) { return SI(and)(a, b); }
FA_INLINE vec v_or(vec a, vec b) { return SI(or)(a, b); }
FA_INLINE vec v_xor(vec a, vec b) { return SI(xor)(a, b); }
FA_INLINE vec v_sub(vec a, vec b) { return MM(sub_epi32)(a, b); }
FA_INLINE vec v_up(vec a, int n) { return MM(slli_epi32)(a, n); }
FA_INLINE vec v_down(vec a, int n) { return MM(srli_epi32)(a, n); }
FA_INLINE vec v_larger(vec a, vec b) { return AS_BITS(MM(max_ps)(AS_FLOATS(a), AS_FLOATS(b))); }
FA_INLINE vec v_zip32(vec a, vec b, int high) {
    return high ? MM(unpackhi_epi32)(a, b) : MM(unpacklo_epi32)(a, b);
}
FA_INLINE vec v_zip64(vec a, vec b, int high) {
    return high ? MM(unpackhi_epi64)(a, b) : MM(unpacklo_epi64)(a, b);
}

FA_INLINE __m128 FA(quad)(const char *from, int is_double) {
    if (!is_double) return _mm_loadu_ps((const float *)from);
#if LANES > 4
    return _mm256_cvtpd_ps(_mm256_loadu_pd((const double *)from));
#else
    return _mm_movelh_ps(_mm_cvtpd_ps(_mm_loadu_pd((const double *)from)),
                         _mm_cvtpd_ps(_mm_loadu_pd((const double *)(from + 16))));
#endif
}

#if LANES == 16
FA_INLINE vec v_greater(vec a, vec b) {
    return _mm512_movm_epi32(_mm512_cmp_ps_mask(AS_FLOATS(a), AS_FLOATS(b), _CMP_GT_OQ));
}
FA_INLINE vec v_is_nan(vec a, vec b) {
    return _mm512_movm_epi32(_mm512_cmp_ps_mask(AS_FLOATS(a), AS_FLOATS(b), _CMP_UNORD_Q));
}
FA_INLINE vec v_quads(const char *from, int64_t step, int is_double) {
    __m512 all = _mm512_castps128_ps512(FA(quad)(from, is_double));
    all = _mm512_insertf32x4(all, FA(quad)(from + step, is_double), 1);
    all = _mm512_insertf32x4(all, FA(quad)(from + 2 * step, is_double), 2);
    return AS_BITS(_mm512_insertf32x4(all, FA(quad)(from + 3 * step, is_double), 3));
}
#elif LANES == 8
FA_INLINE vec v_greater(vec a, vec b) {
    return AS_BITS(_mm256_cmp_ps(AS_FLOATS(a), AS_FLOATS(b), _CMP_GT_OQ));
}
FA_INLINE vec v_is_nan(vec a, vec b) {
    return AS_BITS(_mm256_cmp_ps(AS_FLOATS(a), AS_FLOATS(b), _CMP_UNORD_Q));
}
FA_INLINE vec v_quads(const char *from, int64_t step, int is_double) {
    const __m256 low = _mm256_castps128_ps256(FA(quad)(from, is_double));
    return AS_BITS(_mm256_insertf128_ps(low, FA(quad)(from + step, is_double), 1));
}
#else
FA_INLINE vec v_greater(vec a, vec b) { return AS_BITS(_mm_cmpgt_ps(AS_FLOATS(a), AS_FLOATS(b))); }
FA_INLINE vec v_is_nan(vec a, vec b) {
    return AS_BITS(_mm_cmpunord_ps(AS_FLOATS(a), AS_FLOATS(b)));
}
FA_INLINE vec v_quads(const char *from, int64_t step, int is_double) {
    (void)step;
    return AS_BITS(FA(quad)(from, is_double));
}
#endif

#elif FA_NEON && !defined(FA_NO_VECTORS)

#define vec uint32x4_t
#define LANES 4
#define AS_FLOATS vreinterpretq_f32_u32

FA_INLINE vec v_load(const void *from) { return vreinterpretq_u32_u8(vld1q_u8(from)); }
FA_INLINE void v_store(void *to, vec a) { vst1q_u8(to, vreinterpretq_u8_u32(a)); }
FA_INLINE vec v_set(uint32_t bits) { return vdupq_n_u32(bits); }
FA_INLINE vec v_and(vec a, vec b) { return vandq_u32(a, b); }
FA_INLINE vec v_or(vec a, vec b) { return vorrq_u32(a, b); }
FA_INLINE vec v_xor(vec a, vec b) { return veorq_u32(a, b); }
FA_INLINE vec v_sub(vec a, vec b) { return vsubq_u32(a, b); }
FA_INLINE vec v_up(vec a, int n) { return vshlq_u32(a, vdupq_n_s32(n)); }
FA_INLINE vec v_down(vec a, int n) { return vshlq_u32(a, vdupq_n_s32(-n)); }
FA_INLINE vec v_greater(vec a, vec b) { return vcgtq_f32(AS_FLOATS(a), AS_FLOATS(b)); }
FA_INLINE vec v_larger(vec a, vec b) { return vbslq_u32(v_greater(a, b), a, b); }
FA_INLINE vec v_is_nan(vec a, vec b) {
    const float32x4_t either = vmaxq_f32(AS_FLOATS(a), AS_FLOATS(b));
    return vmvnq_u32(vceqq_f32(either, either));
}
FA_INLINE vec v_zip32(vec a, vec b, int high) { return high ? vzip2q_u32(a, b) : vzip1q_u32(a, b); }
FA_INLINE vec v_zip64(vec a, vec b, int high) {
    const uint64x2_t x = vreinterpretq_u64_u32(a), y = vreinterpretq_u64_u32(b);
    return vreinterpretq_u32_u64(high ? vzip2q_u64(x, y) : vzip1q_u64(x, y));
}
FA_INLINE vec v_quads(const char *from, int64_t step, int is_double) {
    (void)step;
    if (!is_double) return v_load(from);
    const float32x2_t low = vcvt_f32_f64(vreinterpretq_f64_u32(v_load(from)));
    return vreinterpretq_u32_f32(vcvt_high_f32_f64(low, vreinterpretq_f64_u32(v_load(from + 16))));
}

#else

#define vec uint32_t
#define LANES 1

FA_INLINE vec v_load(const void *from) {
    vec a;
    memcpy(&a, from, sizeof a);
    return a;
}
FA_INLINE void v_store(void *to, vec a) { memcpy(to, &a, sizeof a); }
FA_INLINE vec v_set(uint32_t bits) { return bits; }
FA_INLINE vec v_and(vec a, vec b) { return a & b; }
FA_INLINE vec v_or(vec a, vec b) { return a | b; }
FA_INLINE vec v_xor(vec a, vec b) { return a ^ b; }
FA_INLINE vec v_sub(vec a, vec b) { return a - b; }
FA_INLINE vec v_up(vec a, int n) { return a << n; }
FA_INLINE vec v_down(vec a, int n) { return a >> n; }
FA_INLINE vec v_greater(vec a, vec b) { return read_float(&a, 0) > read_float(&b, 0) ? ~0u : 0; }
FA_INLINE vec v_larger(vec a, vec b) { return v_greater(a, b) ? a : b; }
FA_INLINE vec v_is_nan(vec a, vec b) {
    return isunordered(read_float(&a, 0), read_float(&b, 0)) ? ~0u : 0;
}

#endif

#if LANES > 1
FA_INLINE vec v_triples(const float *table, const uint32_t *at) {
#define QUAD(lane) (table + 3 * (size_t)at[lane])
#if LANES == 4
    return v_load(QUAD(0));
#elif LANES == 8
    return AS_BITS(_mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(QUAD(0))),
                                        _mm_loadu_ps(QUAD(4)), 1));
#else
    __m512 all = _mm512_castps128_ps512(_mm_loadu_ps(QUAD(0)));
    all = _mm512_insertf32x4(all, _mm_loadu_ps(QUAD(4)), 1);
    all = _mm512_insertf32x4(all, _mm_loadu_ps(QUAD(8)), 2);
    return AS_BITS(_mm512_insertf32x4(all, _mm_loadu_ps(QUAD(12)), 3));
#endif
#undef QUAD
}

/* Element `i` of each of the four vectors' quads: one row of their transposes. */
FA_INLINE vec v_across(const vec x[4], int i) {
    return v_zip64(v_zip32(x[0], x[1], i / 2), v_zip32(x[2], x[3], i / 2), i % 2);
}
#endif

/* LANES adjacent values, as floats. */
FA_INLINE vec v_floats(const char *from, int is_double) {
#if LANES == 1
    return bits_of(read_float(from, is_double));
#else
    return is_double ? v_quads(from, 32, 1) : v_load(from);
#endif
}
