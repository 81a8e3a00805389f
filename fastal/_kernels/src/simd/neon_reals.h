/* Floats or doubles on NEON. */
#if VR_DOUBLE
typedef float64x2_t vreal;
typedef uint64x2_t vr(mask);
#define neon(name) name##_f64
#define FROM_BYTES vreinterpretq_f64_u8
#else
typedef float32x4_t vreal;
typedef uint32x4_t vr(mask);
#define neon(name) name##_f32
#define FROM_BYTES vreinterpretq_f32_u8
#endif

FA_INLINE vreal vr(set)(real x) { return neon(vdupq_n)(x); }
FA_INLINE vreal vr(load)(const void *from) { return FROM_BYTES(vld1q_u8(from)); }
FA_INLINE void vr(store)(void *to, vreal a) { vst1q_u8(to, neon(vreinterpretq_u8)(a)); }
FA_INLINE vreal vr(add)(vreal a, vreal b) { return neon(vaddq)(a, b); }
FA_INLINE vreal vr(sub)(vreal a, vreal b) { return neon(vsubq)(a, b); }
FA_INLINE vreal vr(mul)(vreal a, vreal b) { return neon(vmulq)(a, b); }
FA_INLINE vreal vr(div)(vreal a, vreal b) { return neon(vdivq)(a, b); }
FA_INLINE vreal vr(fma)(vreal a, vreal b, vreal c) { return neon(vfmaq)(c, a, b); }
FA_INLINE vreal vr(abs)(vreal a) { return neon(vabsq)(a); }
FA_INLINE vr(mask) vr(gt)(vreal a, vreal b) { return neon(vcgtq)(a, b); }
FA_INLINE vr(mask) vr(ge)(vreal a, vreal b) { return neon(vcgeq)(a, b); }
FA_INLINE vr(mask) vr(eq)(vreal a, vreal b) { return neon(vceqq)(a, b); }
FA_INLINE vreal vr(select)(vr(mask) mask, vreal yes, vreal no) { return neon(vbslq)(mask, yes, no); }
/* NEON's own maximum passes NaN on, where x86's gives b. */
FA_INLINE vreal vr(max)(vreal a, vreal b) { return vr(select)(vr(gt)(a, b), a, b); }
FA_INLINE vreal vr(min)(vreal a, vreal b) { return vr(select)(vr(gt)(b, a), a, b); }
FA_INLINE vreal vr(tally)(vreal counts, vr(mask) mask) {
    return vr(add)(counts, vr(select)(mask, vr(set)(1), vr(set)(0)));
}
FA_INLINE vreal vr(zip)(vreal a, vreal b, int high) {
    return high ? neon(vzip2q)(a, b) : neon(vzip1q)(a, b);
}

#if VR_DOUBLE
FA_INLINE vd_mask vd_either_nan(vdouble a, vdouble b) {
    const vdouble either = vmaxq_f64(a, b);
    return veorq_u64(vd_eq(either, either), vdupq_n_u64(UINT64_MAX));
}
FA_INLINE uint32_t vd_bits(vd_mask mask) {
    static const uint64_t bits[2] = {1, 2};
    return (uint32_t)vaddvq_u64(vandq_u64(mask, vld1q_u64(bits)));
}
#else
FA_INLINE vf_mask vf_either_nan(vfloat a, vfloat b) {
    const vfloat either = vmaxq_f32(a, b);
    return vmvnq_u32(vf_eq(either, either));
}
FA_INLINE uint32_t vf_bits(vf_mask mask) {
    static const uint32_t bits[4] = {1, 2, 4, 8};
    return vaddvq_u32(vandq_u32(mask, vld1q_u32(bits)));
}
#endif

#undef neon
#undef FROM_BYTES
