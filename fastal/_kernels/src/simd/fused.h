/* Fused multiply-add on x86 CPUs that lack it, where the C library's is very slow.
 *
 * By rounding to odd (Boldo and Melquiond, 2008) the result has the instruction's very
 * bits, as long as no product of doubles is below 1e-290.
 */
#ifndef FA_SIMD_FUSED_H
#define FA_SIMD_FUSED_H

/* What rounding took from a + b to make `sum`. */
FA_INLINE __m128d fa_sum_error(__m128d a, __m128d b, __m128d sum) {
    const __m128d part = _mm_sub_pd(sum, a);
    return _mm_add_pd(_mm_sub_pd(a, _mm_sub_pd(sum, part)), _mm_sub_pd(b, part));
}

/* a + b, cut towards zero, with the last bit set if that lost anything. */
FA_INLINE __m128d fa_odd_sum(__m128d a, __m128d b) {
    const __m128d sum = _mm_add_pd(a, b), error = fa_sum_error(a, b, sum);
    const __m128i lost = _mm_castpd_si128(_mm_cmpneq_pd(error, _mm_setzero_pd()));
    const __m128i beyond = _mm_and_si128(lost, _mm_castpd_si128(_mm_xor_pd(sum, error)));
    const __m128i cut = _mm_sub_epi64(_mm_castpd_si128(sum), _mm_srli_epi64(beyond, 63));
    return _mm_castsi128_pd(_mm_or_si128(cut, _mm_srli_epi64(lost, 63)));
}

FA_INLINE __m128d fa_upper_half(__m128d a) {
    const __m128d scaled = _mm_mul_pd(a, _mm_set1_pd(0x1p27 + 1));
    return _mm_sub_pd(scaled, _mm_sub_pd(scaled, a));
}

FA_INLINE __m128d fa_fused_pd(__m128d a, __m128d b, __m128d c) {
    const __m128d a1 = fa_upper_half(a), a2 = _mm_sub_pd(a, a1);
    const __m128d b1 = fa_upper_half(b), b2 = _mm_sub_pd(b, b1);
    const __m128d product = _mm_mul_pd(a, b), sum = _mm_add_pd(c, product);
    __m128d rest = _mm_sub_pd(_mm_mul_pd(a1, b1), product);
    rest = _mm_add_pd(_mm_add_pd(rest, _mm_mul_pd(a1, b2)), _mm_mul_pd(a2, b1));
    rest = _mm_add_pd(rest, _mm_mul_pd(a2, b2));
    return _mm_add_pd(sum, fa_odd_sum(fa_sum_error(c, product, sum), rest));
}

/* The two lower lanes. A product of floats is exact as a double. */
FA_INLINE __m128 fa_fused_pair(__m128 a, __m128 b, __m128 c) {
    return _mm_cvtpd_ps(fa_odd_sum(_mm_mul_pd(_mm_cvtps_pd(a), _mm_cvtps_pd(b)), _mm_cvtps_pd(c)));
}

FA_INLINE __m128 fa_fused_ps(__m128 a, __m128 b, __m128 c) {
    return _mm_movelh_ps(fa_fused_pair(a, b, c), fa_fused_pair(_mm_movehl_ps(a, a),
                                                               _mm_movehl_ps(b, b),
                                                               _mm_movehl_ps(c, c)));
}

#endif
