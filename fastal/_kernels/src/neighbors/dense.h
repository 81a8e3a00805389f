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

FA_INLINE int64_t T(item_size)(int halves) { return halves ? 2 : (int64_t)sizeof(REAL); }

FA_INLINE const char *T(row_at)(const fa_dense *x, int64_t i, int64_t n_rows) {
    i = i < n_rows ? i : n_rows - 1; /* a short tile repeats its last row */
    i = x->rows ? x->rows[i] : i;
    return (const char *)x->values + i * x->stride * T(item_size)(x->halves);
}

FA_INLINE VEC T(load)(const char *row, int64_t j, const int halves) {
#if !FA_WIDE
    if (halves) return vf_load_halves(row + 2 * j);
#endif
    return V(load)(row + j * T(item_size)(halves));
}

/* Each row's length, NaN or infinite if a value is. */
FA_INLINE void T(lengths)(const fa_dense *x, int64_t n_rows, double *lengths, const int halves) {
    const int64_t d = x->n_features, size = T(item_size)(halves);
    for (int64_t i = 0; i < n_rows; i++) {
        const char *row = T(row_at)(x, i, n_rows);
        vdouble sums[16 / FA_DOUBLE_LANES];
        double parts[16], total;
        REAL values[16];
        int64_t j = 0;
        FA_EACH(v, 16 / FA_DOUBLE_LANES) sums[v] = vd_set(0);
        for (; j + 16 <= d; j += 16) {
            const REAL *from = halves ? values : (const REAL *)row + j;
            FA_PREFETCH((const void *)((uintptr_t)(row + j * size) + 4096));
            /* The square of a half is exact as a float. */
            FA_EACH(v, 16 / LANES) {
                if (!halves) continue;
                const VEC ours = T(load)(row, j + v * LANES, 1);
                V(store)(values + v * LANES, V(mul)(ours, ours));
            }
            FA_EACH(v, 16 / FA_DOUBLE_LANES) {
                const REAL *at = from + v * FA_DOUBLE_LANES;
                const vdouble ours = FA_WIDE ? vd_load(at) : vd_load_floats(at);
                sums[v] = vd_add(sums[v], halves ? ours : vd_mul(ours, ours));
            }
        }
        FA_EACH(v, 16 / FA_DOUBLE_LANES) vd_store(parts + v * FA_DOUBLE_LANES, sums[v]);
        for (int l = 0; l < 8; l++) parts[l] += parts[l + 8];
        for (int l = 0; l < 4; l++) parts[l] += parts[l + 4];
        total = (parts[0] + parts[2]) + (parts[1] + parts[3]);
        if (halves) FA(widen_row)((const uint16_t *)row + j, d - j, (float *)values);
        const REAL *rest = halves ? values : (const REAL *)row + j;
        for (int64_t l = 0; l < d - j; l++) total += (double)rest[l] * rest[l];
        lengths[i] = FA_WIDE ? fa_length((const double *)row, d, total) : sqrt(total);
    }
}

static void T(survey)(const fa_dense *x, int64_t n_rows, double *lengths) {
    if (!FA_WIDE && x->halves)
        T(lengths)(x, n_rows, lengths, 1);
    else
        T(lengths)(x, n_rows, lengths, 0);
}

/* Adds the rows to `sums`, (FA_LIMBS, features), as whole numbers, whose sum is the same in
 * any order. `scale` is a power of two that brings the values within 2^FA_LIMB_BITS. */
static void T(add_up)(const fa_dense *x, int64_t n_rows, double scale, int64_t *FA_RESTRICT sums) {
    const int64_t d = x->n_features;
    for (int64_t i = 0; i < n_rows; i++) {
        const char *stored = T(row_at)(x, i, n_rows);
        const REAL *row = x->halves ? (const REAL *)x->tile : (const REAL *)stored;
        if (x->halves) FA(widen_row)((const uint16_t *)stored, d, x->tile);
        for (int64_t j = 0; j < d; j++) {
            double rest = row[j] * scale;
            FA_EACH(l, FA_LIMBS) {
                const int32_t limb = (int32_t)rest;
                sums[l * d + j] += limb;
                rest = (rest - limb) * (1 << FA_LIMB_BITS);
            }
        }
    }
}

/* The rows of `x` that come `skip` after a tile's own. Floats are fetched meanwhile. Halves
 * are widened into `to`, and those a further `x->tile_rows` on are fetched. */
typedef struct {
    const fa_dense *x;
    int64_t skip, n_rows;
    float *to;
} T(coming);

/* The keys of `height` rows from `first` against `width` vectors from `column`. */
FA_INLINE void T(tile)(const fa_dense *x, int64_t first, const REAL *panel, const REAL *scales,
                       int64_t column, const fa_keys *out, const int height, const int width,
                       const int euclidean, const T(coming) *fetch) {
    const int64_t d = x->n_features;
    const REAL *rows[NARROW_ROWS], *lanes[WIDE_VECTORS];
    VEC sums[NARROW_ROWS][WIDE_VECTORS];
    FA_UNROLL
    for (int r = 0; r < height; r++) {
        rows[r] = (const REAL *)T(row_at)(x, first + r, out->n_rows);
        FA_UNROLL
        for (int v = 0; v < width; v++) sums[r][v] = V(set)(0);
    }
    FA_UNROLL
    for (int v = 0; v < width; v++) {
        const int64_t at = column + v * LANES;
        lanes[v] = panel + at / GROUP * d * GROUP + at % GROUP;
    }
    /* Later rows are fetched a little at a time, so that memory and arithmetic overlap. */
    const char *later[NARROW_ROWS] = {0}, *next[NARROW_ROWS] = {0};
    float *wide = fetch && fetch->to ? fetch->to + first * d : NULL;
    for (int r = 0; fetch && r < height; r++) {
        const int64_t i = first + fetch->skip + r;
        next[r] = T(row_at)(fetch->x, i, fetch->n_rows);
        later[r] = T(row_at)(fetch->x, i + fetch->x->tile_rows, fetch->n_rows);
    }
    for (int64_t start = 0, stop; start < d; start = stop) {
        stop = fetch && start + GROUP < d ? start + GROUP : d;
        for (int r = 0; fetch && r < height; r++)
            FA_PREFETCH(later[r] + start * T(item_size)(wide != NULL));
        for (int r = 0; !FA_WIDE && wide && start + GROUP <= d && r < height; r++)
            FA_EACH(v, GROUP / LANES) {
                const int64_t j = start + v * LANES;
                V(store)(wide + r * d + j, T(load)(next[r], j, 1));
            }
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
    const int64_t n_rows = out->n_rows - first, n_columns = out->n_columns - column;
    const int64_t stride = out->stride;
    const REAL *ours = euclidean ? NULL : (const REAL *)x->scales + first;
    REAL *to = (REAL *)out->values + first * stride + column;
    VEC theirs[WIDE_VECTORS];
    FA_EACH(v, width) theirs[v] = V(load)(scales + column + v * LANES);
#define KEYS(r, v)                              \
    (euclidean ? V(mul)(sums[r][v], V(set)(-1)) \
               : V(mul)(V(mul)(sums[r][v], theirs[v]), V(set)(ours[r])))
    if (n_rows >= height && n_columns >= width * LANES) {
        FA_EACH(r, height) FA_EACH(v, width) V(store)(to + r * stride + v * LANES, KEYS(r, v));
        return;
    }
    FA_EACH(r, height) FA_EACH(v, width) {
        if (r >= n_rows) continue;
        V(store_first)(to + r * stride + v * LANES, KEYS(r, v), n_columns - v * LANES);
    }
#undef KEYS
}

FA_INLINE void T(tiles)(const fa_dense *x, const REAL *panel, const REAL *scales,
                        const fa_keys *out, const int euclidean, const T(coming) *fetch) {
    const int64_t strip = WIDE_VECTORS * LANES;
    const int64_t padded = (out->n_columns + LANES - 1) / LANES * LANES;
    const int64_t whole = padded / strip * strip;
    /* A part of the panel stays in the second-level cache while the rows go past it. */
    const int64_t part = (1 + (1 << 18) / (strip * x->n_features * (int64_t)sizeof(REAL))) * strip;
    for (int64_t start = 0; start < whole; start += part)
        for (int64_t i = 0; i < out->n_rows; i += WIDE_ROWS)
            for (int64_t at = start; at < whole && at < start + part; at += strip)
                T(tile)(x, i, panel, scales, at, out, WIDE_ROWS, WIDE_VECTORS, euclidean,
                        at ? NULL : fetch);
    for (int64_t i = 0; i < out->n_rows; i += NARROW_ROWS)
        for (int64_t at = whole; at < padded; at += LANES)
            T(tile)(x, i, panel, scales, at, out, NARROW_ROWS, 1, euclidean, at ? NULL : fetch);
}

static void T(panel_keys)(const fa_dense *x, const REAL *panel, const REAL *scales,
                          const fa_keys *out, const T(coming) *fetch) {
    if (x->scales)
        T(tiles)(x, panel, scales, out, 0, fetch);
    else
        T(tiles)(x, panel, scales, out, 1, fetch);
}

/* The scratch has two tiles. While one is used, the next rows are widened into the other. */
static void T(panel_keys_of_halves)(const fa_dense *x, const REAL *panel, const REAL *scales,
                                    const fa_keys *out) {
    const int64_t d = x->n_features, n = out->n_rows, step = x->tile_rows;
    float *tile = x->tile, *other = tile + step * d;
    for (int64_t first = 0; first < n; first += step) {
        const int64_t count = n - first < step ? n - first : step, done = first ? d - d % GROUP : 0;
        const REAL *ours = x->scales ? (const REAL *)x->scales + first : NULL;
        const fa_dense wide = {.values = tile, .scales = ours, .stride = d, .n_features = d};
        const fa_keys part = {(REAL *)out->values + first * out->stride, count, out->n_columns,
                              out->stride};
        const T(coming) fetch = {x, first + step, n, other};
        for (int64_t i = 0; done < d && i < count; i++) {
            const uint16_t *row = (const uint16_t *)T(row_at)(x, first + i, n);
            FA(widen_row)(row + done, d - done, tile + i * d + done);
        }
        T(panel_keys)(&wide, panel, scales, &part, &fetch);
        other = tile, tile = fetch.to;
    }
}

/* One step of T(lone): a square of values, from its column `skip` on. */
FA_INLINE VEC T(square)(const char *const *rows, const REAL *panel, int64_t j, int64_t skip,
                        VEC sum, const int euclidean, const int halves) {
    VEC ours[LANES];
    FA_UNROLL
    for (int r = 0; r < LANES; r++) ours[r] = T(load)(rows[r], j, halves);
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
                       const fa_keys *out, const int euclidean, const int halves) {
    const int64_t d = x->n_features, n = out->n_rows, size = T(item_size)(halves);
    for (int64_t first = 0; first < n; first += LONE_ROWS) {
        const char *rows[LONE_ROWS], *later[LONE_ROWS];
        VEC sums[LONE_ROWS / LANES];
        REAL keys[LONE_ROWS];
        int64_t j = 0;
        for (int r = 0; r < LONE_ROWS; r++) {
            rows[r] = T(row_at)(x, first + r, n);
            later[r] = T(row_at)(x, first + LONE_ROWS + r, n);
        }
        for (int v = 0; v < LONE_ROWS / LANES; v++) sums[v] = V(set)(0);
        for (; j + LANES <= d; j += LANES) {
            if (j * size % 64 == 0)
                for (int r = 0; r < LONE_ROWS; r++) FA_PREFETCH(later[r] + j * size);
            FA_UNROLL
            for (int v = 0; v < LONE_ROWS / LANES; v++)
                sums[v] = T(square)(rows + v * LANES, panel, j, 0, sums[v], euclidean, halves);
        }
        for (int v = 0; v < LONE_ROWS / LANES; v++) {
            if (j < d)
                sums[v] = T(square)(rows + v * LANES, panel, d - LANES, j + LANES - d, sums[v],
                                    euclidean, halves);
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
    const int lone = out->n_columns == 1 && x->n_features >= LANES, halves = !FA_WIDE && x->halves;
    const T(coming) fetch = {x, 2 * NARROW_ROWS, out->n_rows, NULL};
    if (x->step != 1 && x->scales)
        T(lone_by_column)(x, panel, scales, out, 0);
    else if (x->step != 1)
        T(lone_by_column)(x, panel, scales, out, 1);
    else if (lone && halves && x->scales)
        T(lone)(x, panel, scales, out, 0, 1);
    else if (lone && halves)
        T(lone)(x, panel, scales, out, 1, 1);
    else if (lone && x->scales)
        T(lone)(x, panel, scales, out, 0, 0);
    else if (lone)
        T(lone)(x, panel, scales, out, 1, 0);
    else if (halves)
        T(panel_keys_of_halves)(x, panel, scales, out);
    else
        T(panel_keys)(x, panel, scales, out, &fetch);
}

#undef GROUP
#undef LONE_ROWS
#undef NARROW_ROWS
#undef WIDE_ROWS
#undef WIDE_VECTORS
