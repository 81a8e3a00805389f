/* Moments with no rounding, which therefore do not depend on how the rows are divided. */

/* Cuts each value, below 32 in size, into multiples a, b and c of 2^-15, 2^-36 and 2^-57.
 * Adds to `out` the sums of a, b, c, aa, ab, ac, bb, bc and cc, each in its own unit.
 * A part has 20 bits, so 4,096 products add up exactly, in whatever order. n <= 2^22. */
static void FA(moments)(const double *values, int64_t n, int64_t *out) {
    static const int units[9] = {15, 36, 57, 30, 51, 72, 72, 93, 114};
    const vdouble rounders[3] = {vd_set(0x1.8p37), vd_set(0x1.8p16), vd_set(0x1.8p-5)};
    double lanes[FA_DOUBLE_LANES];
    for (int64_t start = 0; start < n; start += 4096) {
        const int64_t stop = start + 4096 < n ? start + 4096 : n;
        vdouble sums[9];
        FA_EACH(s, 9) sums[s] = vd_set(0);
        for (int64_t i = start; i < stop; i += FA_DOUBLE_LANES) {
            const int is_whole = i + FA_DOUBLE_LANES <= stop;
            for (int l = 0; !is_whole && l < FA_DOUBLE_LANES; l++)
                lanes[l] = i + l < stop ? values[i + l] : 0;
            vdouble rest = vd_load(is_whole ? values + i : lanes), parts[3];
            FA_EACH(p, 3) {
                parts[p] = vd_sub(vd_add(rest, rounders[p]), rounders[p]);
                rest = vd_sub(rest, parts[p]);
                sums[p] = vd_add(sums[p], parts[p]);
                FA_EACH(q, p + 1) {
                    const int s = 3 + p + q + (q > 0);
                    sums[s] = vd_add(sums[s], vd_mul(parts[p], parts[q]));
                }
            }
        }
        FA_EACH(s, 9) {
            double total = 0;
            vd_store(lanes, sums[s]);
            for (int l = 0; l < FA_DOUBLE_LANES; l++) total += lanes[l];
            out[s] += (int64_t)ldexp(total, units[s]);
        }
    }
}
