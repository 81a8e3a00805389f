/* Decisions in double precision. */

/* One output keeps up with memory: 16 partial sums, then the last few columns in turn. */
FA_INLINE void FA(decide_one)(const fa_rows *x, const fa_head *head, double *out, const int type) {
    const int64_t d = x->n_features, size = item_size(type);
    const double *weights = head->weights, bias = *(const double *)head->bias;
    enum { VECTORS = 16 / FA_DOUBLE_LANES };
    for (int64_t i = 0; i < x->n_rows; i++) {
        const char *row = x->values + i * x->stride;
        vdouble sums[VECTORS];
        double parts[FA_DOUBLE_LANES];
        int64_t j = 0;
        FA_EACH(v, VECTORS) sums[v] = vd_set(0);
        for (; j + 16 <= d; j += 16) {
            read_ahead(row, j * size + 4096);
            if (type == FA_FLOAT64) read_ahead(row, j * size + 4096 + 64);
            FA_EACH(p, VECTORS / 2) {
                const int64_t at = j + p * FA_LANES;
                vdouble pair[2];
                FA(doubles_at)(row + at * size, type, pair);
                FA_EACH(v, 2) {
                    const vdouble w = vd_load(weights + at + v * FA_DOUBLE_LANES);
                    sums[2 * p + v] = vd_add(sums[2 * p + v], vd_mul(pair[v], w));
                }
            }
        }
        /* Sum l meets sum l + 8, then l + 4, l + 2 and l + 1, whatever the vectors' size. */
        FA_EACH(v, VECTORS / 2) sums[v] = vd_add(sums[v], sums[v + VECTORS / 2]);
        FA_EACH(v, VECTORS / 4) sums[v] = vd_add(sums[v], sums[v + VECTORS / 4]);
        FA_EACH(v, VECTORS / 8) sums[v] = vd_add(sums[v], sums[v + VECTORS / 8]);
        vd_store(parts, sums[0]);
        FA_EACH(l, FA_DOUBLE_LANES / 8 * 4) parts[l] += parts[(l + 4) % FA_DOUBLE_LANES];
        FA_EACH(l, FA_DOUBLE_LANES >= 4 ? 2 : 0) parts[l] += parts[(l + 2) % FA_DOUBLE_LANES];
        double total = parts[0] + parts[1];
        for (; j < d; j++) total += FA(value_at)(row + j * size, type) * weights[j];
        out[i] = total + bias;
    }
}

/* The rows after a tile, which may be none: they are only ever prefetched. */
FA_INLINE fa_rows FA(following)(const fa_rows *x, int64_t first) {
    fa_rows next = *x;
    next.values += lesser(first + HEIGHT, x->n_rows - 1) * x->stride;
    return next;
}

static void FA(decide)(const fa_rows *x, const fa_head *head, double *work, double *out) {
    const int64_t d = x->n_features, k = head->n_outputs, pitch = FA(pitch)(d);
    const int64_t padded = (k + FA_DOUBLE_LANES - 1) / FA_DOUBLE_LANES * FA_DOUBLE_LANES;
    double *sums = work + HEIGHT * pitch;
    if (k == 1) {
        FOR_TYPE(x->type, FA(decide_one)(x, head, out, TYPE));
        return;
    }
    for (int64_t first = 0; first < x->n_rows; first += HEIGHT) {
        const fa_rows next = FA(following)(x, first);
        for (int r = 0; r < HEIGHT; r++) { /* a short tile repeats its last row */
            const char *row = x->values + lesser(first + r, x->n_rows - 1) * x->stride;
            FOR_TYPE(x->type, FA(to_doubles)(row, d, TYPE, work + r * pitch));
        }
        /* Where products are exact, fusing them changes no bit. */
        if (HAS_FMA && head->narrow && x->type != FA_FLOAT64)
            FA(product_f64)(work, &next, head, sums, 1);
        else
            FA(product_f64)(work, &next, head, sums, 0);
        for (int64_t r = 0; r < lesser(HEIGHT, x->n_rows - first); r++)
            memcpy(out + (first + r) * k, sums + r * padded, (size_t)k * sizeof *out);
    }
}

FA_INLINE uint64_t FA(index_at)(const fa_csr *x, const void *array, uint64_t i) {
    return (uint64_t)(x->wide_indices ? ((const int64_t *)array)[i] : ((const int32_t *)array)[i]);
}

FA_INLINE int FA(add_entries)(const fa_csr x, const fa_head *head, const int64_t k,
                              double *FA_RESTRICT out) {
    const double *weights = head->weights, *bias = head->bias;
    for (int64_t i = 0; i < x.n_rows; i++, out += k) {
        const uint64_t stop = FA(index_at)(&x, x.starts, i + 1);
        uint64_t at = FA(index_at)(&x, x.starts, i);
        if (at > stop || stop > (uint64_t)x.n_values) return 0;
        for (int64_t c = 0; c < k; c++) out[c] = 0;
        for (; at < stop; at++) {
            const uint64_t j = FA(index_at)(&x, x.indices, at);
            const double value =
                x.wide_values ? ((const double *)x.values)[at] : ((const float *)x.values)[at];
            if (j >= (uint64_t)x.n_features) return 0;
            for (int64_t c = 0; c < k; c++) out[c] += value * weights[j * k + c];
        }
        for (int64_t c = 0; c < k; c++) out[c] += bias[c];
    }
    return 1;
}

static int FA(decide_csr)(const fa_csr *x, const fa_head *head, double *out) {
    return head->n_outputs == 1 ? FA(add_entries)(*x, head, 1, out)
                                : FA(add_entries)(*x, head, head->n_outputs, out);
}

static int FA(all_finite)(const double *values, int64_t n) {
    uint64_t carried = 0;
    for (int64_t i = 0; i < n; i++) {
        uint64_t bits;
        memcpy(&bits, values + i, sizeof bits);
        carried |= (bits & 0x7ff0000000000000) + 0x0010000000000000; /* from a full exponent */
    }
    return !(carried >> 63);
}
