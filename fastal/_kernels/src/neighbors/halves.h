/* float16 to float32, exactly. NumPy's own cast takes many times as long as a pass. */
static void FA(widen)(const uint16_t *FA_RESTRICT halves, int64_t n, float *FA_RESTRICT out) {
    int64_t i = 0;
    for (; i + FA_LANES <= n; i += FA_LANES) {
        FA_PREFETCH((const void *)((uintptr_t)(halves + i) + 4096));
        vf_store(out + i, vf_load_halves(halves + i));
    }
    if (i == n) return;
    uint16_t last[FA_LANES] = {0};
    memcpy(last, halves + i, (size_t)(n - i) * sizeof *last);
    vf_store_first(out + i, vf_load_halves(last), n - i);
}
