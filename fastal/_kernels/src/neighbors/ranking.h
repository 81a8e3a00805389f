/* From measures to the order in which rows are offered. */

/* How far each row's measure `m` is above its threshold; only the sign counts. */
FA_INLINE void T(excesses)(const fa_lists *lists, const fa_ranking *r, int64_t m, int64_t first,
                           int64_t n, double *FA_RESTRICT gaps) {
    const double *logs = r->logs + m * lists->n_rows + first;
    const double *limits = r->limits + m * r->n_classes;
    const int32_t *classes = lists->classes + first;
    int64_t n_close = 0;
    for (int64_t i = 0; i < n; i++) gaps[i] = logs[i] - limits[classes[i]];
    for (int64_t i = 0; i < n; i++) n_close += fabs(gaps[i]) < 1e-12;
    /* Only the logarithms are kept. Where rounding could mislead, the lists decide. */
    for (int64_t i = 0; n_close; i++) {
        if (!(fabs(gaps[i]) < 1e-12)) continue;
        const int64_t code = classes[i], k = r->ks[3 * code + m];
        const double value = T(measure_row)(lists, first + i, (int)m, k, r->n_labeled);
        gaps[i] = value > r->thresholds[m * r->n_classes + code] ? 1 : -1;
        n_close--;
    }
}

/* A confident row ranks by its highest confident measure, any other by its lowest.
 * Scores fall as ranks rise: within (0, 1) if confident, and within (1, 2) if not. */
static void T(score)(const fa_lists *lists, const fa_ranking *r, int64_t first, int64_t last,
                     double *FA_RESTRICT scores) {
    /* Short loops over a few rows: compilers vectorize each, but not one that does it all. */
    enum { SIZE = 128 };
    double lowest[SIZE], highest[SIZE], gaps[SIZE];
    for (int64_t done = 0; first + done < last; done += SIZE) {
        const int64_t row = first + done, n = last - row < SIZE ? last - row : SIZE;
        for (int64_t i = 0; i < n; i++) lowest[i] = DBL_MAX, highest[i] = -DBL_MAX;
        for (int64_t u = 0; u < r->n_used; u++) {
            const int64_t m = r->used[u];
            const double *logs = r->logs + m * lists->n_rows + row;
            const double mean = r->means[m], scale = r->scales[m];
            T(excesses)(lists, r, m, row, n, gaps);
            for (int64_t i = 0; i < n; i++) {
                const double rank = (logs[i] - mean) * scale, low = lowest[i], high = highest[i];
                const double sure = gaps[i] > 0 ? rank : -DBL_MAX;
                lowest[i] = low < rank ? low : rank;
                highest[i] = high > sure ? high : sure;
            }
        }
        for (int64_t i = 0; i < n; i++) lowest[i] = highest[i] > lowest[i] ? highest[i] : lowest[i];
        if (r->bonus)
            for (int64_t i = 0; i < n; i++) lowest[i] -= r->bonus[done + i];
        for (int64_t i = 0; i < n; i++) {
            const double rank = lowest[i], middle = highest[i] > -DBL_MAX ? 0.5 : 1.5;
            scores[done + i] = middle - 0.5 * rank / (1 + fabs(rank));
        }
    }
}
