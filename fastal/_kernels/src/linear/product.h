/* HEIGHT converted rows times a panel, in one precision. The lanes of a vector are
 * different outputs, so each sum is one chain in column order. */
#define GROUP ((int64_t)(FA_GROUP_BYTES / sizeof(REAL)))

FA_INLINE void T(strip)(const REAL *rows, const fa_rows *next, const fa_head *head, int64_t first,
                        REAL *out, const int width, const int fused) {
    const int64_t d = next->n_features, pitch = FA(pitch)(d), pace = HEIGHT * next->step;
    const REAL *lanes[WIDTH];
    VEC sums[HEIGHT][WIDTH];
    FA_EACH(v, width) {
        const int64_t at = first + v * LANES;
        lanes[v] = (const REAL *)head->weights + at / GROUP * d * GROUP + at % GROUP;
        FA_EACH(r, HEIGHT) sums[r][v] = V(set)(0);
    }
    for (int64_t j = 0; j < d; j++) {
        VEC weights[WIDTH];
        /* The next rows are fetched a little at a time, so memory and arithmetic overlap. */
        read_ahead(next->values, j * pace);
        FA_EACH(v, width) weights[v] = V(load)(lanes[v] + j * GROUP);
        FA_EACH(r, HEIGHT) {
            const VEC x = V(set)(rows[r * pitch + j]);
            FA_EACH(v, width) {
                sums[r][v] = fused ? V(fma)(x, weights[v], sums[r][v])
                                   : V(add)(V(mul)(x, weights[v]), sums[r][v]);
            }
        }
    }
    const int64_t padded = (head->n_outputs + LANES - 1) / LANES * LANES;
    FA_EACH(v, width) {
        const VEC bias = V(load)((const REAL *)head->bias + first + v * LANES);
        FA_EACH(r, HEIGHT) V(store)(out + r * padded + first + v * LANES, V(add)(sums[r][v], bias));
    }
}

/* Fills (HEIGHT, outputs padded to whole vectors). */
FA_INLINE void T(product)(const REAL *rows, const fa_rows *next, const fa_head *head, REAL *out,
                          const int fused) {
    const int64_t n_vectors = (head->n_outputs + LANES - 1) / LANES;
    FOR_STRIPS(n_vectors, T(strip)(rows, next, head, at * LANES, out, STRIP, fused));
}

#undef GROUP
#undef REAL
#undef VEC
#undef LANES
#undef V
#undef T
