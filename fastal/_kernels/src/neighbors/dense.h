/* Keys of dense rows against a panel.
 *
 * A panel is (groups, features, GROUP): the lanes of a vector are different panel rows,
 * and pool values are broadcast from where they lie. So the pool needs no packing, and
 * one label or thousands go through the same chain of fused multiply-adds.
 */
#define GROUP ((int64_t)(FA_GROUP_BYTES / sizeof(REAL)))
#define LONE_ROWS 16
#define NARROW_ROWS 8
#define WIDE_ROWS (FA_ISA == FA_AVX512 ? 8 : 6)
#define WIDE_VECTORS (FA_ISA == FA_AVX512 ? 3 : 2)

/* Each row's length, NaN or infinite if a value is; adds the rows to `sums` if given. */
static void T(survey)(const fa_dense *x, int64_t n_rows, double *lengths,
                      double *FA_RESTRICT sums) {
    const int64_t d = x->n_features;
    for (int64_t i = 0; i < n_rows; i++) {
        const REAL *row = (const REAL *)x->values + i * x->stride;
        double parts[16] = {0}, total;
        int64_t j = 0;
        for (; j + 16 <= d; j += 16) {
            FA_PREFETCH((const void *)((uintptr_t)(row + j) + 4096));
            FA_ROLLED
            for (int l = 0; l < 16; l++) parts[l] += (double)row[j + l] * row[j + l];
        }
        for (int l = 0; l < 8; l++) parts[l] += parts[l + 8];
        for (int l = 0; l < 4; l++) parts[l] += parts[l + 4];
        total = (parts[0] + parts[2]) + (parts[1] + parts[3]);
        for (; j < d; j++) total += (double)row[j] * row[j];
#if FA_WIDE
        lengths[i] = fa_length(row, d, total);
#else
        lengths[i] = sqrt(total);
#endif
        if (sums)
            for (j = 0; j < d; j++) sums[j] += row[j];
    }
}

FA_INLINE const REAL *T(row_at)(const fa_dense *x, int64_t i, int64_t n_rows) {
    i = i < n_rows ? i : n_rows - 1; /* a short tile repeats its last row */
    return (const REAL *)x->values + (x->rows ? x->rows[i] : i) * x->stride;
}

/* The keys of `height` rows from `first` against `width` vectors from `column`. */
FA_INLINE void T(tile)(const fa_dense *x, int64_t first, const REAL *panel, const REAL *scales,
                       int64_t column, const fa_keys *out, const int height, const int width,
                       const int euclidean, int fetch) {
    const int64_t d = x->n_features;
    const REAL *rows[NARROW_ROWS], *lanes[WIDE_VECTORS];
    VEC sums[NARROW_ROWS][WIDE_VECTORS];
    FA_UNROLL
    for (int r = 0; r < height; r++) {
        rows[r] = T(row_at)(x, first + r, out->n_rows);
        FA_UNROLL
        for (int v = 0; v < width; v++) sums[r][v] = V(set)(0);
    }
    FA_UNROLL
    for (int v = 0; v < width; v++) {
        const int64_t at = column + v * LANES;
        lanes[v] = panel + at / GROUP * d * GROUP + at % GROUP;
    }
    /* Later rows are fetched a little at a time, so that memory and arithmetic overlap. */
    const REAL *later[NARROW_ROWS];
    for (int r = 0; r < height; r++)
        later[r] = fetch ? T(row_at)(x, first + 2 * height + r, out->n_rows) : panel;
    for (int64_t start = 0, stop; start < d; start = stop) {
        stop = fetch && start + GROUP < d ? start + GROUP : d;
        if (fetch)
            for (int r = 0; r < height; r++) FA_PREFETCH(later[r] + start);
        for (int64_t j = start; j < stop; j++) {
            VEC theirs[WIDE_VECTORS];
            FA_UNROLL
            for (int v = 0; v < width; v++) theirs[v] = V(load)(lanes[v] + j * GROUP);
            FA_UNROLL
            for (int r = 0; r < height; r++) {
                const VEC ours = V(set)(rows[r][j]);
                FA_UNROLL
                for (int v = 0; v < width; v++) {
                    /* Differences, unlike dot products, lose nothing to a large offset. */
                    const VEC gap = euclidean ? V(sub)(theirs[v], ours) : ours;
                    sums[r][v] = V(fma)(gap, euclidean ? gap : theirs[v], sums[r][v]);
                }
            }
        }
    }
    FA_UNROLL
    for (int r = 0; r < height; r++) {
        if (first + r >= out->n_rows) continue;
        REAL *to = (REAL *)out->values + (first + r) * out->stride;
        const VEC scale = V(set)(euclidean ? -1 : ((const REAL *)x->scales)[first + r]);
        FA_UNROLL
        for (int v = 0; v < width; v++) {
            const int64_t at = column + v * LANES;
            const VEC sum = euclidean ? sums[r][v] : V(mul)(sums[r][v], V(load)(scales + at));
            V(store_first)(to + at, V(mul)(sum, scale), out->n_columns - at);
        }
    }
}

FA_INLINE void T(tiles)(const fa_dense *x, const REAL *panel, const REAL *scales,
                        const fa_keys *out, const int euclidean) {
    const int64_t strip = WIDE_VECTORS * LANES;
    const int64_t padded = (out->n_columns + LANES - 1) / LANES * LANES;
    const int64_t whole = padded / strip * strip;
    /* A part of the panel stays in the second-level cache while the rows go past it. */
    const int64_t part = (1 + (1 << 18) / (strip * x->n_features * (int64_t)sizeof(REAL))) * strip;
    for (int64_t start = 0; start < whole; start += part)
        for (int64_t i = 0; i < out->n_rows; i += WIDE_ROWS)
            for (int64_t at = start; at < whole && at < start + part; at += strip)
                T(tile)(x, i, panel, scales, at, out, WIDE_ROWS, WIDE_VECTORS, euclidean, !at);
    for (int64_t i = 0; i < out->n_rows; i += NARROW_ROWS)
        for (int64_t at = whole; at < padded; at += LANES)
            T(tile)(x, i, panel, scales, at, out, NARROW_ROWS, 1, euclidean, !at);
}

/* One step of T(lone): a square of values, from its column `skip` on. */
FA_INLINE VEC T(square)(const REAL *const *rows, const REAL *panel, int64_t j, int64_t skip,
                        VEC sum, const int euclidean) {
    VEC ours[LANES];
    FA_UNROLL
    for (int r = 0; r < LANES; r++) ours[r] = V(load)(rows[r] + j);
    V(transpose)(ours);
    FA_UNROLL
    for (int l = 0; l < LANES; l++) {
        const VEC theirs = V(set)(panel[(j + l) * GROUP]);
        const VEC gap = euclidean ? V(sub)(theirs, ours[l]) : ours[l];
        if (l >= skip) sum = V(fma)(gap, euclidean ? gap : theirs, sum);
    }
    return sum;
}

/* A panel of one row would leave all lanes but one idle. Here the lanes are pool rows
 * instead, turned in registers, which keeps up with memory and gives the same bits. */
FA_INLINE void T(lone)(const fa_dense *x, const REAL *panel, const REAL *scales,
                       const fa_keys *out, const int euclidean) {
    const int64_t d = x->n_features, n = out->n_rows;
    for (int64_t first = 0; first < n; first += LONE_ROWS) {
        const REAL *rows[LONE_ROWS], *later[LONE_ROWS];
        VEC sums[LONE_ROWS / LANES];
        REAL keys[LONE_ROWS];
        int64_t j = 0;
        for (int r = 0; r < LONE_ROWS; r++) {
            rows[r] = T(row_at)(x, first + r, n);
            later[r] = T(row_at)(x, first + LONE_ROWS + r, n);
        }
        for (int v = 0; v < LONE_ROWS / LANES; v++) sums[v] = V(set)(0);
        for (; j + LANES <= d; j += LANES) {
            if (j % GROUP == 0)
                for (int r = 0; r < LONE_ROWS; r++) FA_PREFETCH(later[r] + j);
            FA_UNROLL
            for (int v = 0; v < LONE_ROWS / LANES; v++)
                sums[v] = T(square)(rows + v * LANES, panel, j, 0, sums[v], euclidean);
        }
        for (int v = 0; v < LONE_ROWS / LANES; v++) {
            if (j < d)
                sums[v] = T(square)(rows + v * LANES, panel, d - LANES, j + LANES - d, sums[v],
                                    euclidean);
            V(store)(keys + v * LANES, V(mul)(sums[v], V(set)(euclidean ? -1 : scales[0])));
        }
        for (int64_t r = 0; r < LONE_ROWS && first + r < n; r++)
            ((REAL *)out->values)[(first + r) * out->stride] =
                euclidean ? keys[r] : keys[r] * ((const REAL *)x->scales)[first + r];
    }
}

/* The same for a pool stored by columns, which needs no turning. */
FA_INLINE void T(lone_by_column)(const fa_dense *x, const REAL *panel, const REAL *scales,
                                 const fa_keys *out, const int euclidean) {
    REAL sums[FA_BATCH_ROWS];
    for (int64_t first = 0; first < out->n_rows; first += FA_BATCH_ROWS) {
        const int64_t rest = out->n_rows - first, n = rest < FA_BATCH_ROWS ? rest : FA_BATCH_ROWS;
        memset(sums, 0, sizeof sums);
        for (int64_t j = 0; j < x->n_features; j++) {
            const REAL *column = (const REAL *)x->values + j * x->step + first;
            const VEC theirs = V(set)(panel[j * GROUP]);
            REAL tail[LANES] = {0};
            for (int64_t i = n - n % LANES; i < n; i++) tail[i % LANES] = column[i];
            for (int64_t i = 0; i < n; i += LANES) {
                const VEC ours = V(load)(i + LANES <= n ? column + i : tail);
                const VEC gap = euclidean ? V(sub)(theirs, ours) : ours;
                FA_PREFETCH((const void *)((uintptr_t)(column + i) + x->step * sizeof(REAL)));
                V(store)(sums + i, V(fma)(gap, euclidean ? gap : theirs, V(load)(sums + i)));
            }
        }
        for (int64_t i = 0; i < n; i++)
            ((REAL *)out->values)[(first + i) * out->stride] =
                euclidean ? -sums[i] : sums[i] * scales[0] * ((const REAL *)x->scales)[first + i];
    }
}

static void T(dense_keys)(const fa_dense *x, const void *panel, const void *scales,
                          const fa_keys *out) {
    const int lone = out->n_columns == 1 && x->n_features >= LANES;
    if (x->step != 1 && x->scales)
        T(lone_by_column)(x, panel, scales, out, 0);
    else if (x->step != 1)
        T(lone_by_column)(x, panel, scales, out, 1);
    else if (lone && x->scales)
        T(lone)(x, panel, scales, out, 0);
    else if (lone)
        T(lone)(x, panel, scales, out, 1);
    else if (x->scales)
        T(tiles)(x, panel, scales, out, 0);
    else
        T(tiles)(x, panel, scales, out, 1);
}

#undef GROUP
#undef LONE_ROWS
#undef NARROW_ROWS
#undef WIDE_ROWS
#undef WIDE_VECTORS
