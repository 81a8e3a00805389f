/* Adds up the trees' leaves for a block, and turns the sums into scores.
 *
 * Variance and KL add up each tree's difference from the first tree, so that trees
 * which agree give exactly 0. Sums are planar (PLANE apart) or row by row.
 */

FA_INLINE void FA(add_leaves)(const double *FA_RESTRICT table, const uint32_t *FA_RESTRICT numbers,
                              int n, int64_t width, int64_t table_width, int centred,
                              const double *FA_RESTRICT first, double *FA_RESTRICT sums,
                              double *FA_RESTRICT squares) {
    for (int r = 0; r < n; r++) {
        const double *leaf = table + numbers[r] * table_width;
        for (int64_t c = 0; c < width; c++) {
            const int64_t at = r * width + c;
            const double term = centred ? leaf[c] - first[at] : leaf[c];
            sums[at] += term;
            if (centred) squares[at] += term * term;
        }
    }
}

#if FA_ISA == FA_AVX512
/* One channel, from a table of at most 8 * `vectors` values that stays in registers. */
FA_INLINE void FA(add_shuffled)(const double *table, int64_t n_values, int64_t width, int vectors,
                                const uint32_t *numbers, int n, int centred, const double *first,
                                double *sums, double *squares) {
    double values[64];
    for (int v = 0; v < 8 * vectors; v++) values[v] = table[(v < n_values ? v : 0) * width];
    __m512d held[8];
    EACH(i, 8) held[i] = _mm512_loadu_pd(values + (i < vectors ? 8 * i : 0));
    for (int r = 0; r < n; r += 8) {
        const __m512i at = _mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)(numbers + r)));
        __m512d part[4];
        EACH(i, 4) part[i] = _mm512_permutex2var_pd(held[2 * i], at, held[2 * i + 1]);
        __m512d term = part[0];
        if (vectors > 2) {
            const __mmask8 odd = _mm512_test_epi64_mask(at, _mm512_set1_epi64(16));
            term = _mm512_mask_blend_pd(odd, part[0], part[1]);
            if (vectors > 4)
                term = _mm512_mask_blend_pd(_mm512_test_epi64_mask(at, _mm512_set1_epi64(32)), term,
                                            _mm512_mask_blend_pd(odd, part[2], part[3]));
        }
        if (centred) {
            term = _mm512_sub_pd(term, _mm512_loadu_pd(first + r));
            const __m512d square = _mm512_mul_pd(term, term);
            _mm512_storeu_pd(squares + r, _mm512_add_pd(_mm512_loadu_pd(squares + r), square));
        }
        _mm512_storeu_pd(sums + r, _mm512_add_pd(_mm512_loadu_pd(sums + r), term));
    }
}
#endif

FA_INLINE int FA(is_planar)(int64_t width) { return width <= (FA_ISA == FA_AVX512 ? 3 : 1); }

FA_INLINE void FA(add_as)(const double *table, int64_t n_values, int64_t width,
                          const uint32_t *numbers, int n, int centred, const double *first,
                          double *sums, double *squares) {
#define ADD(width, table_width) \
    FA(add_leaves)(table, numbers, n, width, table_width, centred, first, sums, squares)
#if FA_ISA == FA_AVX512
#define SHUFFLE(vectors) \
    FA(add_shuffled)(table, n_values, width, vectors, numbers, n, centred, first, sums, squares)
    if (FA(is_planar)(width)) {
        for (int64_t c = 0; c < width; c++, table++, first += PLANE, sums += PLANE, squares += PLANE) {
            if (n_values <= 16) SHUFFLE(2);
            else if (n_values <= 32) SHUFFLE(4);
            else if (n_values <= 64) SHUFFLE(8);
            else ADD(1, width);
        }
        return;
    }
#undef SHUFFLE
#endif
    (void)n_values;
    if (width == 1) ADD(1, 1);
    else if (width == 2) ADD(2, 2);
    else if (width == 3) ADD(3, 3);
    else if (width == 4) ADD(4, 4);
    else ADD(width, width);
#undef ADD
}

static void FA(add)(const fa_task *task, const double *table, int64_t n_values,
                    const uint32_t *numbers, int n, int is_first, const workspace *w) {
    const int64_t width = task->width;
    if (is_centred(task) && !is_first)
        FA(add_as)(table, n_values, width, numbers, n, 1, w->first, w->sums, w->squares);
    else
        FA(add_as)(table, n_values, width, numbers, n, 0, w->first,
                   is_centred(task) ? w->first : w->sums, w->squares);
}

/* Scores up to STRIP rows, whose class c of row r is p[r * rows + c * classes]. */
FA_INLINE void FA(score_strip)(int measure, const double *FA_RESTRICT p, int n, int64_t n_classes,
                               int64_t rows, int64_t classes, double *FA_RESTRICT out) {
    double best[STRIP], second[STRIP];
    for (int r = 0; r < n; r++) best[r] = second[r] = 0;
    for (int64_t c = 0; c < n_classes; c++, p += classes) {
        if (measure == FA_ENTROPY) {
            for (int r = 0; r < n; r++) best[r] -= fa_p_log_p(p[r * rows]);
            continue;
        }
        for (int r = 0; r < n; r++) {
            const double x = p[r * rows], top = best[r], next = second[r];
            const double loser = x < top ? x : top;
            second[r] = loser > next ? loser : next;
            best[r] = top > x ? top : x;
        }
    }
    if (measure == FA_ENTROPY) for (int r = 0; r < n; r++) out[r] = best[r];
    else if (measure == FA_MARGIN) for (int r = 0; r < n; r++) out[r] = 1 - (best[r] - second[r]);
    else for (int r = 0; r < n; r++) out[r] = 1 - best[r];
}

static void FA(score)(int measure, const double *p, int64_t n, int64_t n_classes, int64_t rows,
                      int64_t classes, double *out) {
    for (int64_t r = 0; r < n; r += STRIP) {
        const int m = (int)(n - r < STRIP ? n - r : STRIP);
        if (rows == 1) FA(score_strip)(measure, p + r, m, n_classes, 1, classes, out + r);
        else if (rows == 2) FA(score_strip)(measure, p + 2 * r, m, n_classes, 2, 1, out + r);
        else FA(score_strip)(measure, p + r * rows, m, n_classes, rows, 1, out + r);
    }
}

static void FA(finish)(const fa_task *task, double k, int n, int planar, const workspace *w,
                       double *FA_RESTRICT out) {
    const int64_t width = task->width, rows = planar ? 1 : width, classes = planar ? PLANE : 1;
    const int64_t n_runs = planar ? width : 1, run = planar ? n : n * width;
    for (int64_t c = 0; c < n_runs; c++) {
        double *FA_RESTRICT sums = w->sums + c * PLANE;
        const double *FA_RESTRICT first = w->first + c * PLANE;
        const double *FA_RESTRICT squares = w->squares + c * PLANE;
        if (task->measure == FA_VARIANCE)
            for (int64_t i = 0; i < run; i++)
                sums[i] = fa_variance_term(first[i], sums[i], squares[i], k);
        else if (task->measure == FA_KL)
            for (int64_t i = 0; i < run; i++) sums[i] = first[i] + sums[i] / k;
        else
            for (int64_t i = 0; i < run; i++) sums[i] /= k;
    }

    const double *means = w->sums;
    switch (task->measure) {
    case FA_PROBA:
        if (!planar || width == 1) memcpy(out, means, (size_t)(n * width) * sizeof *out);
        else if (width == 2)
            for (int r = 0; r < n; r++) out[2 * r] = means[r], out[2 * r + 1] = means[PLANE + r];
        else
            for (int r = 0; r < n; r++)
                for (int64_t c = 0; c < width; c++) out[r * width + c] = means[c * PLANE + r];
        break;
    case FA_VARIANCE:
        for (int r = 0; r < n; r++) out[r] = 0;
        for (int64_t c = 0; c < width; c++)
            for (int r = 0; r < n; r++) out[r] += means[r * rows + c * classes];
        break;
    case FA_KL:
        /* The mean divergence is the mean's entropy less the mean entropy, the last channel. */
        FA(score)(FA_ENTROPY, means, n, width - 1, rows, classes, out);
        for (int r = 0; r < n; r++) {
            const double divergence = out[r] - means[r * rows + (width - 1) * classes];
            out[r] = divergence > 0 ? divergence : 0.0;
        }
        break;
    default:
        FA(score)(task->measure == FA_VOTES ? FA_ENTROPY : task->measure, means, n, width, rows,
                  classes, out);
    }
}
