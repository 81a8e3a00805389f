/* FA_LANES narrow numbers, loaded as floats with no rounding. Include it after simd.h. */
#define vf_load_halves FA(vf_load_halves) /* (from): float16 */
#define vf_load_brains FA(vf_load_brains) /* (from): bfloat16 */
#define vf_load_bytes FA(vf_load_bytes)   /* (from): int8 */

#if FA_ISA == FA_AVX512

FA_INLINE vfloat vf_load_halves(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
}
FA_INLINE vfloat vf_load_brains(const void *from) {
    return vi_as_float(vi_shl(_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from)), 16));
}
FA_INLINE vfloat vf_load_bytes(const void *from) {
    return vi_to_float(_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)from)));
}

#elif FA_ISA == FA_AVX2

FA_INLINE vfloat vf_load_halves(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
}
FA_INLINE vfloat vf_load_brains(const void *from) {
    return vi_as_float(vi_shl(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from)), 16));
}
FA_INLINE vfloat vf_load_bytes(const void *from) {
    return vi_to_float(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)from)));
}

#else

FA_INLINE vfloat vf_load_brains(const void *from) {
#if FA_X86 && !defined(FA_NO_VECTORS)
    return vi_as_float(
        _mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64((const __m128i *)from)));
#else
    uint16_t narrow[4];
    uint32_t wide[4];
    memcpy(narrow, from, sizeof narrow);
    for (int i = 0; i < 4; i++) wide[i] = (uint32_t)narrow[i] << 16;
    return vf_load(wide);
#endif
}

FA_INLINE vfloat vf_load_halves(const void *from) {
#if FA_NEON
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
#else
    const vint bits = vf_as_int(vf_load_brains(from)), size = vi_and(bits, vi_set(0x7fff0000));
    /* Infinity and NaN have the top exponent, and move to float32's. */
    const vint top = vi_keep(vi_gt(size, vi_set(0x7bff0000)), vi_set(112u << 23));
    const vint normal = vi_add(vi_add(vi_shr(size, 3), vi_set(112u << 23)), top);
    const vfloat tiny = vf_mul(vi_to_float(size), vf_set(0x1p-40f));
    const vfloat value = vf_select(vi_gt(vi_set(0x04000000), size), tiny, vi_as_float(normal));
    return vi_as_float(vi_or(vf_as_int(value), vi_xor(bits, size)));
#endif
}

FA_INLINE vfloat vf_load_bytes(const void *from) {
#if FA_X86 && !defined(FA_NO_VECTORS)
    int32_t four;
    memcpy(&four, from, sizeof four);
    const __m128i bytes = _mm_cvtsi32_si128(four), pairs = _mm_unpacklo_epi8(bytes, bytes);
    return vi_to_float(_mm_srai_epi32(_mm_unpacklo_epi16(pairs, pairs), 24));
#else
    int32_t wide[4];
    for (int i = 0; i < 4; i++) wide[i] = ((const int8_t *)from)[i];
    return vi_to_float(vi_load(wide));
#endif
}

#endif
