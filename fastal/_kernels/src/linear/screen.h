/* Ceilings on a row's uncertainty, from decisions in single precision.
 *
 * If no decision is off by more than e, the gap between the two highest is off by at most
 * 2e, and each probability by a factor of exp(2e). The entropy is off by at most e times the
 * mean deviation of -log p: under log(classes) / 2 from its part up to log(classes), and
 * under 0.75 from the rest.
 */

/* Squares may have underflowed. A NaN or an overflow in the row shows in the result. */
FA_INLINE double FA(error)(const fa_head *head, float squares) {
    return head->slope * sqrtf(squares + 1e-30f) + head->offset;
}

/* e^x for -80 <= x <= 0, within a factor of 1 + 2e-5. */
FA_INLINE vfloat FA(rough_decay)(vfloat x) {
    const vfloat t = vf_mul(x, vf_set(1.442695041f)), shifted = vf_add(t, vf_set(0x1.8p23f));
    const vfloat r = vf_mul(vf_sub(t, vf_sub(shifted, vf_set(0x1.8p23f))), vf_set(0.693147181f));
    static const float terms[5] = {1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
    vfloat series = vf_set(1.0f / 120);
    FA_EACH(i, 5) series = vf_add(vf_mul(series, r), vf_set(terms[i]));
    return vi_as_float(vi_add(vf_as_int(series), vi_shl(vf_as_int(shifted), 23)));
}

/* Also gives the highest of `decisions`, which has whole vectors, padded with minus infinity. */
FA_INLINE double FA(least_gap)(const float *decisions, int64_t k, double error, float *highest) {
    vfloat first = vf_set(-INFINITY), second = first;
    for (int64_t c = 0; c < k; c += FA_LANES) {
        const vfloat z = vf_load(decisions + c);
        second = vf_max(second, vf_min(first, z)), first = vf_max(first, z);
    }
    const float top = *highest = vf_largest(first);
    const vf_mask is_top = vf_eq(first, vf_set(top));
    const uint32_t tops = vf_bits(is_top);
    const double next = tops & (tops - 1) ? top : vf_largest(vf_select(is_top, second, first));
    const double least = top - next - 2 * error;
    return least > 0 ? least : 0;
}

/* The highest probability is at least 1 / k, and 1 - exp(-x) >= x / (1 + x). */
FA_INLINE double FA(gap_ceiling)(double gap, int64_t k, int measure) {
    return 1 - gap / ((measure == FA_MARGIN ? (double)k : 1) * (1 + gap));
}

FA_INLINE double FA(ceiling)(const float *decisions, int64_t k, float top, double gap, double error,
                             int measure, double bar) {
    const double by_gap = FA(gap_ceiling)(gap, k, measure);
    if (measure == FA_DECISION_GAP) return by_gap;
    if (measure == FA_MARGIN && (by_gap < bar || gap == 0)) return by_gap;

    vfloat sums = vf_set(0), moments = sums;
    for (int64_t c = 0; c < k; c += FA_LANES) {
        const vfloat z = vf_max(vf_sub(vf_load(decisions + c), vf_set(top)), vf_set(-60));
        const vfloat odds = FA(rough_decay)(z);
        sums = vf_add(sums, odds), moments = vf_sub(moments, vf_mul(odds, z));
    }
    /* What the exponentials and their sums may be off by, as a share. */
    const double sum = FA(lane_sum)(sums), rough = 1e-4 + (double)k * 0x1p-23;
    if (measure == FA_ENTROPY) {
        const double entropy = log(sum) + FA(lane_sum)(moments) / sum;
        return entropy + rough + (error / 2 + 2 * rough) * log((double)k) + 0.75 * error;
    }
    /* The highest probability is 1 / sum, and exp(-2e) >= (1 - e / 4) ^ 8. */
    double shrunk = error < 4 ? 1 - error / 4 : 0;
    FA_EACH(i, 3) shrunk *= shrunk;
    const double likeliest = shrunk * (1 - rough) / sum;
    if (measure != FA_MARGIN) return 1 - likeliest;
    return likeliest * (double)k > 1 ? 1 - likeliest * gap / (1 + gap) : by_gap;
}

/* With one output, every uncertainty falls as the decision moves away from 0. */
FA_INLINE double FA(binary_ceiling)(double gap, int measure) {
    if (measure == FA_DECISION_GAP) return 1 / (1 + gap);
    /* The start of the exponential's series is below it, so p is above the lesser chance. */
    const double t = gap / 4, root = 1 + t * (1 + t * (0.5 + t * (1.0 / 6)));
    const double p = 1 / (1 + root * root * (root * root));
    if (measure == FA_ENTROPY) return 1.3862943611198908 * sqrt(p * (1 - p)); /* log 4 */
    return measure == FA_MARGIN ? 2 * p : p;
}

FA_INLINE void FA(screen_one)(const fa_rows *x, const fa_head *head, int measure, double *out,
                              const int type) {
    const int64_t d = x->n_features, size = item_size(type);
    const float *weights = head->weights, bias = *(const float *)head->bias;
    for (int64_t i = 0; i < x->n_rows; i++) {
        const char *row = x->values + i * x->stride;
        vfloat sums[2] = {vf_set(0), vf_set(0)}, squares[2] = {vf_set(0), vf_set(0)};
        int64_t j = 0;
        for (; j + 2 * FA_LANES <= d; j += 2 * FA_LANES) {
            for (int64_t at = 0; at < 2 * FA_LANES * size; at += 64)
                read_ahead(row, j * size + at + 4096);
            FA_EACH(v, 2) {
                const int64_t at = j + v * FA_LANES;
                const vfloat values = FA(floats_at)(row + at * size, type);
                sums[v] = FA(add_product)(sums[v], values, vf_load(weights + at));
                squares[v] = FA(add_product)(squares[v], values, values);
            }
        }
        float sum = FA(lane_sum)(vf_add(sums[0], sums[1]));
        float square = FA(lane_sum)(vf_add(squares[0], squares[1]));
        for (; j < d; j++) {
            const float value = (float)FA(value_at)(row + j * size, type);
            sum += value * weights[j], square += value * value;
        }
        const double error = FA(error)(head, square), least = fabs(sum + bias) - error;
        const double ceiling = FA(binary_ceiling)(least > 0 ? least : 0, measure);
        out[i] = error < 1e20 ? ceiling + 1e-12 : INFINITY;
    }
}

static void FA(ceilings)(const fa_rows *x, const fa_head *head, int measure, double bar,
                         double *work, double *out) {
    const int64_t d = x->n_features, k = head->n_outputs, pitch = FA(pitch)(d);
    const int64_t padded = (k + FA_LANES - 1) / FA_LANES * FA_LANES;
    float *rows = (float *)work, *sums = rows + HEIGHT * pitch, squares[HEIGHT];
    if (k == 1) {
        FOR_TYPE(x->type, FA(screen_one)(x, head, measure, out, TYPE));
        return;
    }
    for (int64_t first = 0; first < x->n_rows; first += HEIGHT) {
        const fa_rows next = FA(following)(x, first);
        for (int r = 0; r < HEIGHT; r++) {
            const char *row = x->values + lesser(first + r, x->n_rows - 1) * x->stride;
            vfloat lanes;
            FOR_TYPE(x->type, lanes = FA(to_floats)(row, d, TYPE, rows + r * pitch));
            squares[r] = FA(lane_sum)(lanes);
        }
        FA(product_f32)(rows, &next, head, sums, HAS_FMA);
        for (int64_t r = 0; r < lesser(HEIGHT, x->n_rows - first); r++) {
            const double error = FA(error)(head, squares[r]);
            out[first + r] = INFINITY;
            if (!(error < 1e20)) continue;
            float top;
            const float *decisions = sums + r * padded;
            const double gap = FA(least_gap)(decisions, k, error, &top);
            out[first + r] = FA(ceiling)(decisions, k, top, gap, error, measure, bar) + 1e-12;
        }
    }
}
