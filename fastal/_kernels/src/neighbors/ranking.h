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
    const double *values[3], *logs[3], *thresholds[3];
    const int32_t *classes = r->classes;
    double means[3], scales[3];
    const double *bonus = r->bonus;
    for (int m = 0; m < 3; m++) {
        const int64_t used = r->used[m];
        values[m] = r->values + used * r->n_rows, logs[m] = r->logs + used * r->n_rows;
        thresholds[m] = r->thresholds + used * r->n_classes;
        means[m] = r->means[used], scales[m] = r->scales[used];
    }
    for (int64_t i = first; i < last; i++) {
        double lowest = DBL_MAX, highest = -DBL_MAX;
        FA_UNROLL
        for (int m = 0; m < 3; m++) {
            const double rank = (logs[m][i] - means[m]) * scales[m];
            const double sure = values[m][i] > thresholds[m][classes[i]] ? rank : -DBL_MAX;
            lowest = rank < lowest ? rank : lowest;
            highest = sure > highest ? sure : highest;
        }
        const double rank = (highest > lowest ? highest : lowest) - (bonus ? bonus[i] : 0);
        scores[i] = (highest > -DBL_MAX ? 0.5 : 1.5) - 0.5 * rank / (1 + fabs(rank));
    }
}
