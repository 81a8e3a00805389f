/* From decisions to probabilities, in plain arithmetic that is the same on every machine. */

/* e^x for x <= 0, within two units in the last place; 0 where it would be subnormal. */
FA_INLINE double FA(decay)(double x) {
    const double kept = x > -708 ? x : -708, shifted = kept * 1.4426950408889634 + 0x1.8p52;
    const double n = shifted - 0x1.8p52;
    const double r = kept - n * 0x1.62e42fee00000p-1 - n * 0x1.a39ef35793c76p-33, s = r * r;
    const double even = 1.0 / 2 + s * (1.0 / 24 + s * (1.0 / 720 + s * (1.0 / 40320 +
                        s * (1.0 / 3628800 + s * (1.0 / 479001600)))));
    const double odd = 1.0 / 6 + s * (1.0 / 120 + s * (1.0 / 5040 + s * (1.0 / 362880 +
                       s * (1.0 / 39916800 + s * (1.0 / 6227020800)))));
    uint64_t bits;
    double power;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, sizeof power);
    return (1 + (r + s * (even + r * odd))) * (x > -708 ? power : 0);
}

static void FA(logistic)(const double *FA_RESTRICT decisions, int64_t n_rows,
                         double *FA_RESTRICT out) {
    for (int64_t i = 0; i < n_rows; i++) {
        const double odds = FA(decay)(-fabs(decisions[i]));
        const double p = (decisions[i] < 0 ? odds : 1) / (1 + odds);
        out[2 * i] = 1 - p, out[2 * i + 1] = p;
    }
}

static void FA(softmax)(double *decisions, int64_t n_rows, int64_t k) {
    const int64_t step = 1 + 1024 / k;
    /* The exponentials of several rows make one run, which suits few classes too. */
    for (int64_t first = 0; first < n_rows; first += step) {
        double *block = decisions + first * k, *end = block + lesser(step, n_rows - first) * k;
        for (double *row = block; row < end; row += k) {
            vdouble tops = vd_set(row[0]);
            int64_t c = 0;
            for (; c + FA_DOUBLE_LANES <= k; c += FA_DOUBLE_LANES)
                tops = vd_max(tops, vd_load(row + c));
            double top = vd_largest(tops);
            for (; c < k; c++) top = row[c] > top ? row[c] : top;
            for (c = 0; c < k; c++) row[c] -= top;
        }
        for (int64_t i = 0; i < end - block; i++) block[i] = FA(decay)(block[i]);
        for (double *row = block; row < end; row += k) {
            double total = 0;
            for (int64_t c = 0; c < k; c++) total += row[c];
            const double share = 1 / total;
            for (int64_t c = 0; c < k; c++) row[c] *= share;
        }
    }
}
