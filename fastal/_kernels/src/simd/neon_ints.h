/* Integers and conversions on NEON. */
typedef uint32x4_t vint;

FA_INLINE vfloat vi_as_float(vint a) { return vreinterpretq_f32_u32(a); }
FA_INLINE vint vf_as_int(vfloat a) { return vreinterpretq_u32_f32(a); }
FA_INLINE vfloat vi_to_float(vint a) { return vcvtq_f32_s32(vreinterpretq_s32_u32(a)); }
FA_INLINE vint vi_set(uint32_t x) { return vdupq_n_u32(x); }
FA_INLINE vint vi_load(const void *from) { return vreinterpretq_u32_u8(vld1q_u8(from)); }
FA_INLINE void vi_store(void *to, vint a) { vst1q_u8(to, vreinterpretq_u8_u32(a)); }
FA_INLINE vint vi_add(vint a, vint b) { return vaddq_u32(a, b); }
FA_INLINE vint vi_sub(vint a, vint b) { return vsubq_u32(a, b); }
FA_INLINE vint vi_and(vint a, vint b) { return vandq_u32(a, b); }
FA_INLINE vint vi_or(vint a, vint b) { return vorrq_u32(a, b); }
FA_INLINE vint vi_xor(vint a, vint b) { return veorq_u32(a, b); }
FA_INLINE vint vi_shl(vint a, int n) { return vshlq_u32(a, vdupq_n_s32(n)); }
FA_INLINE vint vi_shr(vint a, int n) { return vshlq_u32(a, vdupq_n_s32(-n)); }
FA_INLINE vf_mask vi_gt(vint a, vint b) {
    return vcgtq_s32(vreinterpretq_s32_u32(a), vreinterpretq_s32_u32(b));
}
FA_INLINE vf_mask vi_le_unsigned(vint a, vint b) { return vcleq_u32(a, b); }
FA_INLINE vint vi_keep(vf_mask mask, vint a) { return vi_and(mask, a); }
FA_INLINE vint vi_tally(vint counts, vf_mask mask) { return vi_sub(counts, mask); }
FA_INLINE uint32_t vi_odd_bits(vint a) { return vf_bits(vtstq_u32(a, vi_set(1))); }

FA_INLINE vfloat vf_across(const vfloat x[4], int i) {
    const vdouble a = vreinterpretq_f64_f32(vf_zip(x[0], x[1], i / 2));
    const vdouble b = vreinterpretq_f64_f32(vf_zip(x[2], x[3], i / 2));
    return vreinterpretq_f32_f64(vd_zip(a, b, i % 2));
}
FA_INLINE vdouble vd_load_floats(const void *from) {
    return vcvt_f64_f32(vreinterpret_f32_u8(vld1_u8(from)));
}
FA_INLINE vfloat vf_load_quads(const void *const from[], int is_double) {
    const char *at = from[0];
    if (!is_double) return vf_load(at);
    return vcvt_high_f32_f64(vcvt_f32_f64(vd_load(at)), vd_load(at + 16));
}
