/* Copies a block's columns in use to the tile, as float32, and checks all its values. */

typedef struct {
    vec nan, largest;
} FA(seen);

FA_INLINE void FA(check)(FA(seen) *seen, vec a, vec b) {
    const vec magnitude = v_set(0x7fffffff);
    seen->nan = v_or(seen->nan, v_is_nan(a, b));
    seen->largest = v_larger(v_and(b, magnitude), v_larger(v_and(a, magnitude), seen->largest));
}

FA_INLINE int FA(flags)(const FA(seen) seen[2]) {
    uint32_t nan[LANES], largest[LANES];
    v_store(nan, v_or(seen[0].nan, seen[1].nan));
    v_store(largest, v_larger(seen[0].largest, seen[1].largest));
    int flags = 0;
    for (int lane = 0; lane < LANES; lane++)
        flags |= (nan[lane] ? FA_SAW_NAN : 0) | (largest[lane] == 0x7f800000 ? FA_SAW_INFINITY : 0);
    return flags;
}

/* Reads `n` values of a column into `to`, and pads them with zeros to a multiple of 16. */
FA_INLINE int FA(load_column)(const char *from, int64_t stride, int is_double, int n, float *to) {
    FA(seen) seen[2] = {{v_set(0), v_set(0)}, {v_set(0), v_set(0)}};
    int r = 0;
#if LANES > 1
    const int size = is_double ? 8 : 4;
    for (; stride == size && r + 4 * LANES <= n; r += 4 * LANES) {
        vec x[4];
        EACH(i, 4) {
            const char *at = from + (r + i * LANES) * size;
            x[i] = is_double ? v_quads(at, 32, 1) : v_load(at);
            v_store(to + r + i * LANES, x[i]);
        }
        FA(check)(seen, x[0], x[1]);
        FA(check)(seen + 1, x[2], x[3]);
    }
#endif
    int end = r;
    for (; end < n; end++) to[end] = read_float(from + end * stride, is_double);
    for (; end % 16; end++) to[end] = 0;
    for (; r < end; r += LANES) FA(check)(seen, v_load(to + r), v_load(to + r));
    return FA(flags)(seen);
}

#if LANES > 1
/* Transposes `n` rows, a multiple of LANES, four columns at a time. */
FA_INLINE int FA(load_rows)(const char *from, int64_t stride, int is_double, int n,
                            int64_t n_columns, float *const *targets) {
    FA(seen) seen[2] = {{v_set(0), v_set(0)}, {v_set(0), v_set(0)}};
    for (int r = 0; r < n; r += LANES) {
        for (int64_t next = 0; next < n_columns; next += 4) {
            const int64_t c = next + 4 <= n_columns ? next : n_columns - 4;
            const char *at = from + r * stride + c * (is_double ? 8 : 4);
            vec x[4];
            EACH(i, 4) x[i] = v_quads(at + i * stride, 4 * stride, is_double);
            FA(check)(seen, x[0], x[1]);
            FA(check)(seen + 1, x[2], x[3]);
            EACH(i, 4) {
                const vec upper = v_zip32(x[0], x[1], i / 2), lower = v_zip32(x[2], x[3], i / 2);
                v_store(targets[c + i] + r, v_zip64(upper, lower, i % 2));
            }
        }
    }
    return FA(flags)(seen);
}
#endif

static int FA(load_panel)(const fa_panel *panel, int64_t start, int n, float *const *targets) {
    const int64_t stride = panel->row_stride, n_columns = panel->n_columns;
    const char *from = panel->data + start * stride;
    int flags = 0, done = 0;
#if LANES > 1
    if (is_row_major(panel) && n_columns >= 4) {
        done = n - n % 16;
        flags = panel->is_double ? FA(load_rows)(from, stride, 1, done, n_columns, targets)
                                 : FA(load_rows)(from, stride, 0, done, n_columns, targets);
    }
#endif
    for (int64_t c = 0; done < n && c < n_columns; c++) {
        const char *column = from + done * stride + c * panel->column_stride;
        float *to = targets[c] + done;
        flags |= panel->is_double ? FA(load_column)(column, stride, 1, n - done, to)
                                  : FA(load_column)(column, stride, 0, n - done, to);
    }
    return flags;
}

static int FA(load)(const fa_rows *rows, int64_t start, int n, const workspace *w) {
    int flags = 0;
    float *const *targets = w->targets;
    for (int64_t p = 0; p < rows->n_panels; targets += rows->panels[p++].n_columns)
        flags |= FA(load_panel)(rows->panels + p, start, n, targets);
    return flags;
}
