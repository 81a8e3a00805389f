/* Floats or doubles on any other CPU: 16 bytes in a struct, for the compiler to vectorise. */
typedef struct {
    real at[VR_LANES];
} vreal;

typedef struct {
    int at[VR_LANES];
} vr(mask);

#define LANEWISE(type, value)                             \
    type out;                                             \
    for (int i = 0; i < VR_LANES; i++) out.at[i] = value; \
    return out
#define A a.at[i]
#define B b.at[i]

FA_INLINE vreal vr(set)(real x) { LANEWISE(vreal, x); }
FA_INLINE vreal vr(load)(const void *from) {
    vreal a;
    return memcpy(&a, from, sizeof a), a;
}
FA_INLINE void vr(store)(void *to, vreal a) { memcpy(to, &a, sizeof a); }
FA_INLINE vreal vr(add)(vreal a, vreal b) { LANEWISE(vreal, A + B); }
FA_INLINE vreal vr(sub)(vreal a, vreal b) { LANEWISE(vreal, A - B); }
FA_INLINE vreal vr(mul)(vreal a, vreal b) { LANEWISE(vreal, A * B); }
FA_INLINE vreal vr(div)(vreal a, vreal b) { LANEWISE(vreal, A / B); }
#if VR_DOUBLE
FA_INLINE vreal vr(fma)(vreal a, vreal b, vreal c) { LANEWISE(vreal, fma(A, B, c.at[i])); }
#else
FA_INLINE vreal vr(fma)(vreal a, vreal b, vreal c) { LANEWISE(vreal, fmaf(A, B, c.at[i])); }
#endif
FA_INLINE vreal vr(abs)(vreal a) { LANEWISE(vreal, (real)fabs(A)); }
FA_INLINE vreal vr(max)(vreal a, vreal b) { LANEWISE(vreal, A > B ? A : B); }
FA_INLINE vreal vr(min)(vreal a, vreal b) { LANEWISE(vreal, A < B ? A : B); }
FA_INLINE vr(mask) vr(gt)(vreal a, vreal b) { LANEWISE(vr(mask), A > B); }
FA_INLINE vr(mask) vr(ge)(vreal a, vreal b) { LANEWISE(vr(mask), A >= B); }
FA_INLINE vr(mask) vr(eq)(vreal a, vreal b) { LANEWISE(vr(mask), A == B); }
FA_INLINE vr(mask) vr(either_nan)(vreal a, vreal b) { LANEWISE(vr(mask), isunordered(A, B)); }
FA_INLINE vreal vr(select)(vr(mask) mask, vreal a, vreal b) { LANEWISE(vreal, mask.at[i] ? A : B); }
FA_INLINE vreal vr(tally)(vreal a, vr(mask) b) { LANEWISE(vreal, A + (real)B); }
FA_INLINE vreal vr(zip)(vreal a, vreal b, int high) {
    LANEWISE(vreal, (i % 2 ? b : a).at[(high * VR_LANES + i) / 2]);
}
FA_INLINE uint32_t vr(bits)(vr(mask) mask) {
    uint32_t bits = 0;
    for (int i = 0; i < VR_LANES; i++) bits |= (uint32_t)mask.at[i] << i;
    return bits;
}

#undef LANEWISE
#undef A
#undef B
