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

/* The same sums for COLUMN_ROWS rows that are stored by columns: here the lanes are rows. */
FA_INLINE void FA(down_columns)(const fa_rows *x, const char *first, const fa_head *head,
                                double *out, const int type) {
    const int64_t d = x->n_features, whole = d / 16 * 16, size = item_size(type);
    double parts[16][COLUMN_ROWS];
    memset(parts, 0, whole ? sizeof parts : sizeof *parts);
    for (int64_t j = 0;; j++) {
        for (int half = 8; half && whole && j == whole; half /= 2)
            for (int l = 0; l < half; l++)
                for (int i = 0; i < COLUMN_ROWS; i++) parts[l][i] += parts[l + half][i];
        if (j == d) break;
        const char *column = first + j * x->step;
        const vdouble weight = vd_set(((const double *)head->weights)[j]);
        double *sums = parts[j < whole ? j % 16 : 0];
        for (int64_t i = 0; i < COLUMN_ROWS * size; i += 64) read_ahead(column, COLUMN_ROWS * size + i);
        for (int i = 0; i < COLUMN_ROWS; i += FA_LANES) {
            vdouble pair[2];
            FA(doubles_at)(column + i * size, type, pair);
            FA_EACH(v, 2) {
                double *at = sums + i + v * FA_DOUBLE_LANES;
                vd_store(at, vd_add(vd_load(at), vd_mul(pair[v], weight)));
            }
        }
    }
    for (int i = 0; i < COLUMN_ROWS; i++) out[i] = parts[0][i] + *(const double *)head->bias;
}

static void FA(decide_by_column)(const fa_rows *x, int64_t first, const fa_head *head, double *out) {
    FOR_TYPE(x->type, FA(down_columns)(x, x->values + first * x->stride, head, out + first, TYPE));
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

FA_INLINE double FA(entry_at)(const fa_csr *x, uint64_t at) {
    return x->wide_values ? ((const double *)x->values)[at] : ((const float *)x->values)[at];
}

/* Up to 16 outputs of one row, from the `first`. Lanes past the last output are dropped. */
FA_INLINE void FA(add_entries)(const fa_csr *x, uint64_t start, uint64_t stop, const fa_head *head,
                               int64_t first, double *out, const int width) {
    const int64_t k = head->n_outputs;
    vdouble sums[16 / FA_DOUBLE_LANES];
    FA_EACH(v, width) sums[v] = vd_set(0);
    for (uint64_t at = start; at < stop; at++) {
        const double *weights = (const double *)head->weights + FA(index_at)(x, x->indices, at) * k;
        const vdouble value = vd_set(FA(entry_at)(x, at));
        FA_EACH(v, width) {
            const vdouble w = vd_load(weights + first + v * FA_DOUBLE_LANES);
            sums[v] = vd_add(sums[v], vd_mul(value, w));
        }
    }
    FA_EACH(v, width) {
        const int64_t c = first + v * FA_DOUBLE_LANES;
        const double *bias = (const double *)head->bias + c;
        if (c < k) vd_store_first(out + c, vd_add(sums[v], vd_load(bias)), k - c);
    }
}

static int FA(decide_csr)(const fa_csr *rows, const fa_head *head, double *out) {
    const fa_csr x = *rows;
    const int64_t k = head->n_outputs;
    const double *weights = head->weights;
    for (int64_t i = 0; i < x.n_rows; i++, out += k) {
        const uint64_t start = FA(index_at)(&x, x.starts, i);
        const uint64_t stop = FA(index_at)(&x, x.starts, i + 1);
        double total = 0;
        if (start > stop || stop > (uint64_t)x.n_values) return 0;
        /* This checks the indices, and with more outputs sends for all their weights. */
        for (uint64_t at = start; at < stop; at++) {
            const uint64_t j = FA(index_at)(&x, x.indices, at);
            if (j >= (uint64_t)x.n_features) return 0;
            if (k == 1) total += FA(entry_at)(&x, at) * weights[j];
            else FA_PREFETCH(weights + j * k), FA_PREFETCH(weights + j * k + k - 1);
        }
        if (k == 1) *out = total + *(const double *)head->bias;
        for (int64_t c = 0; k > 1 && c < k; c += 16) {
            if (k - c > 8) FA(add_entries)(&x, start, stop, head, c, out, 16 / FA_DOUBLE_LANES);
            else FA(add_entries)(&x, start, stop, head, c, out, 8 / FA_DOUBLE_LANES);
        }
    }
    return 1;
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
