/* Integers and conversions on any other CPU. */
typedef struct {
    uint32_t at[4];
} vint;

#define LANEWISE(type, value)                                                      \
    type out;                                                                      \
    for (size_t i = 0; i < sizeof out.at / sizeof *out.at; i++) out.at[i] = value; \
    return out
#define A a.at[i]
#define B b.at[i]

FA_INLINE vint vi_load(const void *from) {
    vint a;
    return memcpy(&a, from, sizeof a), a;
}
FA_INLINE void vi_store(void *to, vint a) { memcpy(to, &a, sizeof a); }
FA_INLINE vfloat vi_as_float(vint a) { return vf_load(&a); }
FA_INLINE vint vf_as_int(vfloat a) { return vi_load(&a); }
FA_INLINE vfloat vi_to_float(vint a) { LANEWISE(vfloat, (float)(int32_t)A); }
FA_INLINE vint vi_set(uint32_t x) { LANEWISE(vint, x); }
FA_INLINE vint vi_add(vint a, vint b) { LANEWISE(vint, A + B); }
FA_INLINE vint vi_sub(vint a, vint b) { LANEWISE(vint, A - B); }
FA_INLINE vint vi_and(vint a, vint b) { LANEWISE(vint, A & B); }
FA_INLINE vint vi_or(vint a, vint b) { LANEWISE(vint, A | B); }
FA_INLINE vint vi_xor(vint a, vint b) { LANEWISE(vint, A ^ B); }
FA_INLINE vint vi_shl(vint a, int n) { LANEWISE(vint, A << n); }
FA_INLINE vint vi_shr(vint a, int n) { LANEWISE(vint, A >> n); }
FA_INLINE vf_mask vi_gt(vint a, vint b) { LANEWISE(vf_mask, (int32_t)A > (int32_t)B); }
FA_INLINE vf_mask vi_le_unsigned(vint a, vint b) { LANEWISE(vf_mask, A <= B); }
FA_INLINE vint vi_keep(vf_mask b, vint a) { LANEWISE(vint, B ? A : 0); }
FA_INLINE vint vi_tally(vint a, vf_mask b) { LANEWISE(vint, A + (uint32_t)B); }
FA_INLINE uint32_t vi_odd_bits(vint a) { return vf_bits(vi_gt(vi_and(a, vi_set(1)), vi_set(0))); }

FA_INLINE vfloat vf_across(const vfloat x[4], int lane) { LANEWISE(vfloat, x[i].at[lane]); }
FA_INLINE vdouble vd_load_floats(const void *from) {
    float narrow[2];
    memcpy(narrow, from, sizeof narrow);
    LANEWISE(vdouble, narrow[i]);
}
FA_INLINE vfloat vf_load_quads(const void *const from[], int is_double) {
    if (!is_double) return vf_load(from[0]);
    double wide[4];
    memcpy(wide, from[0], sizeof wide);
    LANEWISE(vfloat, (float)wide[i]);
}

#undef LANEWISE
#undef A
#undef B
