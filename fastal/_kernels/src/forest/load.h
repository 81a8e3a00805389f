/* Copies a block's columns in use to the tile, as float32, and checks all its values. */

typedef struct {
    vint nan;
    vfloat largest;
} FA(seen);

FA_INLINE void FA(check)(FA(seen) *seen, vfloat a, vfloat b) {
    seen->nan = vi_or(seen->nan, vi_keep(vf_either_nan(a, b), vi_set(~0u)));
    seen->largest = vf_max(vf_abs(b), vf_max(vf_abs(a), seen->largest));
}

FA_INLINE int FA(flags)(const FA(seen) seen[2]) {
    return (vi_odd_bits(vi_or(seen[0].nan, seen[1].nan)) ? FA_SAW_NAN : 0) |
           (vf_largest(vf_max(seen[0].largest, seen[1].largest)) == INFINITY ? FA_SAW_INFINITY : 0);
}

/* Four adjacent values from each of several places, `step` bytes apart. */
FA_INLINE vfloat FA(quads)(const char *first, int64_t step, int is_double) {
    const void *from[FA_QUADS];
    FA_EACH(q, FA_QUADS) from[q] = first + q * step;
    return vf_load_quads(from, is_double);
}

FA_INLINE vfloat FA(adjacent)(const char *from, int is_double) {
    return is_double ? FA(quads)(from, 32, 1) : vf_load(from);
}

/* Checks `n` adjacent values, and copies them if there is a place `to`. */
FA_INLINE void FA(read_run)(const char *from, int is_double, int64_t n, FA(seen) seen[2],
                            float *to) {
    const int size = is_double ? 8 : 4;
    int64_t r = 0;
    for (; r + 4 * FA_LANES <= n; r += 4 * FA_LANES) {
        vfloat x[4];
        FA_EACH(i, 4) x[i] = FA(adjacent)(from + (r + i * FA_LANES) * size, is_double);
        FA(check)(seen, x[0], x[1]);
        FA(check)(seen + 1, x[2], x[3]);
        if (to) FA_EACH(i, 4) vf_store(to + r + i * FA_LANES, x[i]);
        else fetch((upcoming){(uintptr_t)from + (uintptr_t)r * size + 4096, size}, 0, 4 * FA_LANES);
    }
    for (; n >= FA_LANES && r < n; r += FA_LANES) {
        const int64_t at = r + FA_LANES <= n ? r : n - FA_LANES;
        const vfloat x = FA(adjacent)(from + at * size, is_double);
        FA(check)(seen, x, x);
        if (to) vf_store(to + at, x);
    }
    for (; r < n; r++) {
        const float value = read_float(from + r * size, is_double);
        const vfloat x = vf_set(value);
        FA(check)(seen, x, x);
        if (to) to[r] = value;
    }
}

/* Reads `n` values of a column into `to`. */
FA_INLINE void FA(load_column)(const char *from, int64_t stride, int is_double, int n,
                               FA(seen) seen[2], float *to) {
    if (stride == (is_double ? 8 : 4)) {
        FA(read_run)(from, is_double, n, seen, to);
        return;
    }
    for (int r = 0; r < n; r++) to[r] = read_float(from + r * stride, is_double);
    FA(read_run)((const char *)to, 0, n, seen, NULL);
}

/* Checks 16 rows in the order of memory, then transposes the columns in use by fours. */
FA_INLINE void FA(load_strip)(const char *from, int64_t stride, int is_double, int64_t n_columns,
                              FA(seen) seen[2], float *const *targets, int first,
                              const workspace *w) {
    const int size = is_double ? 8 : 4;
    const int run = stride == n_columns * size ? 16 : 1;
    for (int r = 0; r < 16; r += run)
        FA(read_run)(from + r * stride, is_double, run * n_columns, seen, NULL);
    for (int64_t c = 0; c < n_columns; c += 4) {
        while (c < n_columns && targets[c] == w->unused) c++;
        if (c == n_columns) break;
        c = c + 4 <= n_columns ? c : n_columns - 4;
        float *to[4];
        FA_EACH(i, 4) to[i] = targets[c + i] + first;
        FA_EACH(part, LINE_VECTORS) {
            const char *at = from + part * FA_LANES * stride + c * size;
            vfloat x[4];
            FA_EACH(i, 4) x[i] = FA(quads)(at + i * stride, 4 * stride, is_double);
            FA_EACH(i, 4) vf_store(to[i] + part * FA_LANES, vf_across(x, i));
        }
    }
}

FA_INLINE int FA(load_panel)(const fa_panel *panel, int is_double, int64_t start, int n,
                             float *const *targets, const workspace *w) {
    const int64_t stride = panel->row_stride, n_columns = panel->n_columns;
    const char *from = panel->data + start * stride;
    FA(seen) seen[2] = {{vi_set(0), vf_set(0)}, {vi_set(0), vf_set(0)}};
    int done = 0;
    for (; is_row_major(panel) && n_columns >= 4 && done + 16 <= n; done += 16)
        FA(load_strip)(from + done * stride, stride, is_double, n_columns, seen, targets, done, w);
    for (int64_t c = 0; done < n && c < n_columns; c++) {
        if (targets[c] == w->unused && is_column_major(panel)) continue;
        FA(load_column)(from + done * stride + c * panel->column_stride, stride, is_double,
                        n - done, seen, targets[c] + done);
    }
    return FA(flags)(seen);
}

static int FA(load)(const fa_rows *rows, int64_t start, int n, const workspace *w) {
    int flags = 0;
    float *const *targets = w->targets;
    for (int64_t p = 0; p < rows->n_panels; targets += rows->panels[p++].n_columns) {
        const fa_panel *panel = rows->panels + p;
        flags |= panel->is_double ? FA(load_panel)(panel, 1, start, n, targets, w)
                                  : FA(load_panel)(panel, 0, start, n, targets, w);
    }
    return flags;
}

/* Checks the columns that `load` passes over. Read whole, they come at memory's speed. */
static int FA(check_unused)(const fa_rows *rows, const workspace *w) {
    FA(seen) seen[2] = {{vi_set(0), vf_set(0)}, {vi_set(0), vf_set(0)}};
    float *const *targets = w->targets;
    for (int64_t p = 0; p < rows->n_panels; targets += rows->panels[p++].n_columns) {
        const fa_panel *panel = rows->panels + p;
        for (int64_t c = 0; is_column_major(panel) && c < panel->n_columns; c++) {
            const char *column = panel->data + c * panel->column_stride;
            if (targets[c] != w->unused) continue;
            if (panel->is_double) FA(read_run)(column, 1, rows->n_rows, seen, NULL);
            else FA(read_run)(column, 0, rows->n_rows, seen, NULL);
        }
    }
    return FA(flags)(seen);
}
