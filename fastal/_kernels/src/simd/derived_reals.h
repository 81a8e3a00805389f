/* What the narrower sets make from the other operations on floats or doubles. */
#if FA_ISA != FA_AVX512

/* The choice is made on b, so that a running maximum does not wait for it. */
FA_INLINE vreal vr(max_where)(vr(mask) mask, vreal a, vreal b) {
    return vr(max)(a, vr(select)(mask, b, vr(set)(-INFINITY)));
}
FA_INLINE vreal vr(max_unless)(vr(mask) mask, vreal a, vreal b) {
    return vr(max)(a, vr(select)(mask, vr(set)(-INFINITY), b));
}

FA_INLINE void vr(store_first)(real *to, vreal a, int64_t n) {
    if (n >= VR_LANES) {
        vr(store)(to, a);
        return;
    }
    real lanes[VR_LANES];
    vr(store)(lanes, a);
    to[0] = lanes[0];
    for (int i = 1; i < n; i++) to[i] = lanes[i];
}

#endif
#if FA_ISA == FA_PORTABLE

FA_INLINE real vr(largest)(vreal a) {
    real lanes[VR_LANES];
    vr(store)(lanes, a);
    for (int i = 1; i < VR_LANES; i++) lanes[0] = lanes[i] > lanes[0] ? lanes[i] : lanes[0];
    return lanes[0];
}

FA_INLINE real vr(least)(vreal a) {
    real lanes[VR_LANES];
    vr(store)(lanes, a);
    for (int i = 1; i < VR_LANES; i++) lanes[0] = lanes[i] < lanes[0] ? lanes[i] : lanes[0];
    return lanes[0];
}

/* Each stage interleaves the first half of the vectors with the second. */
FA_INLINE void vr(transpose)(vreal *rows) {
    FA_EACH(stage, 2 - VR_DOUBLE) {
        vreal mixed[VR_LANES];
        FA_EACH(i, VR_LANES) mixed[i] = vr(zip)(rows[i / 2], rows[(i + VR_LANES) / 2], i % 2);
        FA_EACH(i, VR_LANES) rows[i] = mixed[i];
    }
}

#endif
