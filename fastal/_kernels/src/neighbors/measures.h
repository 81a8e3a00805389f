/* The three confidence measures of Hu, Delany and Mac Namee (2009), equations 1 to 3. */

FA_INLINE double T(sum_similarities)(const REAL *keys, int64_t n, int euclidean) {
    double total = 0;
    for (int64_t i = 0; i < n; i++) total += T(similarity)(keys[i], euclidean);
    return total;
}

FA_INLINE int64_t T(unlike_rank)(const REAL *unlike, fa_links ahead, int64_t i, int64_t n_labeled) {
    return 1 + (unlike[i] == -INFINITY ? n_labeled : i + fa_link(ahead, i));
}

FA_INLINE double T(measure_row)(const fa_lists *lists, int64_t row, int which, int64_t k,
                                int64_t n_labeled) {
    const int euclidean = lists->euclidean;
    const REAL *like = (const REAL *)lists->keys + row * 2 * lists->depth;
    const REAL *unlike = like + lists->depth;
    const fa_links ahead = fa_links_of(lists, row);
    int64_t total = 0;
    if (which == 0) {
        for (int64_t i = 0; i < k; i++) total += T(unlike_rank)(unlike, ahead, i, n_labeled);
        return (double)total / (double)k;
    }
    if (which == 1)
        return (T(sum_similarities)(like, k, euclidean) + FA_EPSILON) /
               (T(sum_similarities)(unlike, k, euclidean) + FA_EPSILON);
    while (total < k && total + fa_link(ahead, total) < k) total++;
    return T(sum_similarities)(like, k - total, euclidean) /
           (T(sum_similarities)(unlike, total, euclidean) + FA_EPSILON);
}

/* Some rows' measures, as (n, 3). `ks` is (classes, 3). */
static void T(measure)(const fa_lists *lists, const int64_t *rows, int64_t n, const int64_t *ks,
                       int64_t n_labeled, double *values) {
    for (int64_t i = 0; i < n; i++) {
        const int64_t *ours = ks + 3 * (int64_t)lists->classes[rows[i]];
        FA_EACH(m, 3) values[3 * i + m] = T(measure_row)(lists, rows[i], m, ours[m], n_labeled);
    }
}

/* Brings the measures' logarithms, (3, n), up to date: all three of a stale row, and
 * measure m in every row of a class if redo[class] has bit m. */
static void T(refresh)(const fa_lists *lists, int64_t first, int64_t last, const int64_t *ks,
                       const uint8_t *redo, int64_t n_labeled, double *logs) {
    for (int64_t start = first; start < last; start += FA_BATCH_ROWS) {
        const int64_t stop = start + FA_BATCH_ROWS < last ? start + FA_BATCH_ROWS : last;
        int64_t hits[FA_BATCH_ROWS], n_hits = 0;
        for (int64_t row = start; row < stop; row++) {
            hits[n_hits] = row;
            n_hits += (lists->status[row] | redo[lists->classes[row]]) != 0;
        }
        for (int64_t h = -FA_ROWS_AHEAD; h < n_hits; h++) {
            if (h + FA_ROWS_AHEAD < n_hits) T(fetch_row)(lists, hits[h + FA_ROWS_AHEAD]);
            if (h < 0) continue;
            const int64_t row = hits[h], code = lists->classes[row];
            const int wanted = lists->status[row] ? 7 : redo[code];
            FA_UNROLL
            for (int m = 0; m < 3; m++) {
                if (!(wanted >> m & 1)) continue;
                const double value = T(measure_row)(lists, row, m, ks[3 * code + m], n_labeled);
                logs[m * lists->n_rows + row] = log(value + FA_EPSILON);
            }
            lists->status[row] = 0;
        }
    }
}

/* The labelled rows' measures at every k, as (rows, 3, max_k): measure_row's very bits. */
static void T(tabulate)(const fa_lists *lists, const int64_t *rows, int64_t n_labeled,
                        int64_t max_k, double *table) {
    const int euclidean = lists->euclidean;
    for (int64_t i = 0; i < n_labeled; i++, table += 3 * max_k) {
        const REAL *like = (const REAL *)lists->keys + rows[i] * 2 * lists->depth;
        const REAL *unlike = like + lists->depth;
        const fa_links ahead = fa_links_of(lists, rows[i]);
        double likes = 0, unlikes = 0, near_likes = 0, near_unlikes = 0;
        int64_t ranks = 0, u = 0;
        if (i + FA_ROWS_AHEAD < n_labeled) T(fetch_row)(lists, rows[i + FA_ROWS_AHEAD]);
        for (int64_t k = 0; k < max_k; k++) {
            ranks += T(unlike_rank)(unlike, ahead, k, n_labeled);
            likes += T(similarity)(like[k], euclidean);
            unlikes += T(similarity)(unlike[k], euclidean);
            if (u + fa_link(ahead, u) <= k)
                near_unlikes += T(similarity)(unlike[u++], euclidean);
            else
                near_likes += T(similarity)(like[k - u], euclidean);
            table[k] = (double)ranks / (double)(k + 1);
            table[max_k + k] = (likes + FA_EPSILON) / (unlikes + FA_EPSILON);
            table[2 * max_k + k] = near_likes / (near_unlikes + FA_EPSILON);
        }
    }
}
