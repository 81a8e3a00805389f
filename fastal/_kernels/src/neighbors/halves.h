/* float16 to float32, exactly. NumPy's own cast takes many times as long as a pass. */
FA_INLINE void FA(widen_row)(const uint16_t *FA_RESTRICT halves, int64_t n,
                             float *FA_RESTRICT out) {
    int64_t i = 0;
    for (; i + FA_LANES <= n; i += FA_LANES) vf_store(out + i, vf_load_halves(halves + i));
    if (i == n) return;
    uint16_t last[FA_LANES] = {0};
    memcpy(last, halves + i, (size_t)(n - i) * sizeof *last);
    vf_store_first(out + i, vf_load_halves(last), n - i);
}

static void FA(widen)(const uint16_t *halves, int64_t n, float *out) {
    FA(widen_row)(halves, n, out);
}

/* Each row's largest magnitude, NaN or infinite if a value is. */
static void FA(peaks)(const fa_dense *x, int64_t n_rows, double *out) {
    for (int64_t i = 0; i < n_rows; i++) {
        const uint16_t *row = (const uint16_t *)x->values + i * x->stride;
        uint16_t bits[FA_LANES] = {0};
        float wide[FA_LANES];
        int16_t most = 0;
        for (int64_t j = 0; j < x->n_features; j += 32)
            FA_PREFETCH((const void *)((uintptr_t)(row + j) + 4096));
        for (int64_t j = 0; j < x->n_features; j++) {
            const int16_t size = (int16_t)(row[j] & 0x7fff);
            most = size > most ? size : most;
        }
        for (int l = 0; l < FA_LANES; l++) bits[l] = (uint16_t)most;
        vf_store(wide, vf_load_halves(bits));
        out[i] = wide[0];
    }
}
