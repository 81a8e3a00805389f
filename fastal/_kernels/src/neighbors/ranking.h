/* From measures to the order in which rows are offered. */

/* Over the rows with no slot: the sums of (value - shift) and of its square. */
static void FA(moments)(const double *values, const int32_t *slots, int64_t n, double shift,
                        double *out) {
    double sums[16] = {0}, squares[16] = {0};
    int64_t i = 0;
    for (; i + 16 <= n; i += 16) {
        FA_ROLLED
        for (int l = 0; l < 16; l++) {
            const double gap = (values[i + l] - shift) * (double)((uint32_t)slots[i + l] >> 31);
            sums[l] += gap, squares[l] += gap * gap;
        }
    }
    for (; i < n; i++) {
        const double gap = slots[i] < 0 ? values[i] - shift : 0;
        sums[0] += gap, squares[0] += gap * gap;
    }
    out[0] = out[1] = 0;
    for (int l = 0; l < 16; l++) out[0] += sums[l], out[1] += squares[l];
}

/* A confident row ranks by its highest confident measure, any other by its lowest.
 * Scores fall as ranks rise: within (0, 1) if confident, and within (1, 2) if not. */
static void FA(score)(const fa_ranking *r, int64_t first, int64_t last,
                      double *FA_RESTRICT scores) {
    /* Short loops over a few rows: compilers vectorize each, but not one that does it all. */
    enum { SIZE = 128 };
    double lowest[SIZE], highest[SIZE], limits[SIZE];
    for (; first < last; first += SIZE) {
        const int64_t n = last - first < SIZE ? last - first : SIZE;
        for (int64_t i = 0; i < n; i++) lowest[i] = DBL_MAX, highest[i] = -DBL_MAX;
        for (int64_t u = 0; u < r->n_used; u++) {
            const int64_t m = r->used[u], at = m * r->n_rows + first;
            const double *values = r->values + at, *logs = r->logs + at;
            const double *thresholds = r->thresholds + m * r->n_classes;
            const double mean = r->means[m], scale = r->scales[m];
            for (int64_t i = 0; i < n; i++) limits[i] = thresholds[r->classes[first + i]];
            for (int64_t i = 0; i < n; i++) {
                const double rank = (logs[i] - mean) * scale, low = lowest[i], high = highest[i];
                const double sure = values[i] > limits[i] ? rank : -DBL_MAX;
                lowest[i] = low < rank ? low : rank;
                highest[i] = high > sure ? high : sure;
            }
        }
        for (int64_t i = 0; i < n; i++) lowest[i] = highest[i] > lowest[i] ? highest[i] : lowest[i];
        if (r->bonus)
            for (int64_t i = 0; i < n; i++) lowest[i] -= r->bonus[first + i];
        for (int64_t i = 0; i < n; i++) {
            const double rank = lowest[i], middle = highest[i] > -DBL_MAX ? 0.5 : 1.5;
            scores[first + i] = middle - 0.5 * rank / (1 + fabs(rank));
        }
    }
}
