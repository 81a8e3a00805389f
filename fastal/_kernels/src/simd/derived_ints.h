/* What the portable set does to integers lane by lane, as SSE2 has no instruction for it. */
#if FA_ISA == FA_PORTABLE

/* Returns the vector whose lane i is `value`, where x holds the lanes of `a`. */
#define LANEWISE(a, value)                      \
    uint32_t x[4], out[4];                      \
    vi_store(x, a);                             \
    for (int i = 0; i < 4; i++) out[i] = value; \
    return vi_load(out)

FA_INLINE vf_mask vi_first(int n) {
    static const uint32_t lane_numbers[4] = {0, 1, 2, 3};
    return vi_gt(vi_set((uint32_t)n), vi_load(lane_numbers));
}
FA_INLINE vint vi_load_first(const void *from, int n) {
    return vi_keep(vi_first(n), vi_load(from));
}
FA_INLINE void vi_store_first(void *to, vint a, int n) { memcpy(to, &a, 4 * (size_t)n); }
FA_INLINE vint vi_shr_each(vint a, vint counts) {
    uint32_t n[4];
    vi_store(n, counts);
    LANEWISE(a, x[i] >> n[i]);
}
FA_INLINE uint32_t vi_bits_at(vint a, vint at) {
    return vi_odd_bits(vi_shr_each(a, vi_and(at, vi_set(31))));
}
FA_INLINE vint vi_make_odd(vint a, uint32_t bits) { LANEWISE(a, x[i] | (bits >> i & 1)); }
FA_INLINE vint vi_last(vint a) { LANEWISE(a, x[3]); }
FA_INLINE vint vi_running_sum(vint a) { LANEWISE(a, x[i] + (i ? out[i - 1] : 0)); }
FA_INLINE vint vi_compress(vint a, uint32_t bits) {
    uint32_t x[4];
    vi_store(x, a);
    for (int i = 0, n = 0; i < 4; n += bits >> i++ & 1) x[n] = x[i];
    return vi_load(x);
}
FA_INLINE vint vi_gather(const void *table, vint at) {
    uint32_t x[4];
    vi_store(x, at);
    for (int i = 0; i < 4; i++) memcpy(x + i, (const char *)table + 4 * (size_t)x[i], 4);
    return vi_load(x);
}
FA_INLINE vint vi_lookup(const void *table, int size, vint at) {
    return vi_gather(table, vi_and(at, vi_set((uint32_t)size - 1)));
}

#undef LANEWISE
#endif
