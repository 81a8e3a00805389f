/* Adds up the trees' leaves for a block, and turns the sums into scores.
 *
 * Variance and KL add up each tree's difference from the first tree, so that trees
 * which agree give exactly 0. Sums are planar (CHANNEL_STRIDE apart) or row by row.
 */

/* Adds `k` trees in order, so the sums have the same bits however trees are grouped. */
FA_INLINE void FA(add_leaves)(const double *const *tables, const uint32_t *FA_RESTRICT numbers,
                              int64_t stride, int k, int n, int64_t width, int centred,
                              const double *FA_RESTRICT first, double *FA_RESTRICT sums,
                              double *FA_RESTRICT squares) {
    for (int r = 0; r < n; r++) {
        const double *leaves[GROUP_TREES];
        FA_EACH(t, k) leaves[t] = tables[t] + numbers[t * stride + r] * width;
        for (int64_t c = 0; c < width; c++) {
            const int64_t at = r * width + c;
            double sum = sums[at], square = centred ? squares[at] : 0;
            FA_EACH(t, k) {
                const double term = centred ? leaves[t][c] - first[at] : leaves[t][c];
                sum += term;
                square += term * term;
            }
            sums[at] = sum;
            if (centred) squares[at] = square;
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
    vdouble held[8];
    FA_EACH(i, 8) held[i] = vd_load(values + (i < vectors ? 8 * i : 0));
    for (int r = 0; r < n; r += 8) {
        const __m512i at =
            _mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)(numbers + r)));
        vdouble part[4];
        FA_EACH(i, 4) part[i] = _mm512_permutex2var_pd(held[2 * i], at, held[2 * i + 1]);
        vdouble term = part[0];
        if (vectors > 2) {
            const __mmask8 odd = _mm512_test_epi64_mask(at, _mm512_set1_epi64(16));
            term = _mm512_mask_blend_pd(odd, part[0], part[1]);
            if (vectors > 4)
                term = _mm512_mask_blend_pd(_mm512_test_epi64_mask(at, _mm512_set1_epi64(32)), term,
                                            _mm512_mask_blend_pd(odd, part[2], part[3]));
        }
        if (centred) {
            term = vd_sub(term, vd_load(first + r));
            const vdouble square = vd_mul(term, term);
            vd_store(squares + r, vd_add(vd_load(squares + r), square));
        }
        vd_store(sums + r, vd_add(vd_load(sums + r), term));
    }
}
#endif

/* Whether the leaves of every tree are few enough to be looked up by shuffles. */
FA_INLINE int FA(is_shuffled)(const fa_forest *forest, const fa_leaf_terms *terms) {
    int64_t most = 0;
    for (int64_t t = 0; t < forest->n_trees; t++)
        most = forest->trees[t].n_values > most ? forest->trees[t].n_values : most;
    return FA_ISA == FA_AVX512 && terms->width <= 3 && most <= 64;
}

#if FA_ISA == FA_AVX512
static void FA(add_planar)(const fa_leaf_terms *terms, const fa_tree *tree, int n, int is_first,
                           const workspace *w) {
    const int centred = is_centred(terms) && !is_first;
    double *sums = is_centred(terms) && is_first ? w->first : w->sums;
    for (int64_t c = 0; c < terms->width; c++) {
#define ADD(vectors, centred)                                                                      \
    FA(add_shuffled)(terms->table + tree->first_value * terms->width + c, tree->n_values,          \
                     terms->width, vectors, w->numbers, n, centred, w->first + c * CHANNEL_STRIDE, \
                     sums + c * CHANNEL_STRIDE, w->squares + c * CHANNEL_STRIDE)
        if (tree->n_values <= 16) centred ? ADD(2, 1) : ADD(2, 0);
        else if (tree->n_values <= 32) centred ? ADD(4, 1) : ADD(4, 0);
        else centred ? ADD(8, 1) : ADD(8, 0);
#undef ADD
    }
}
#endif

FA_INLINE void FA(add_as)(const double *const *tables, const uint32_t *numbers, int k, int n,
                          int64_t width, int centred, double *sums, const workspace *w) {
#define ADD(width) \
    FA(add_leaves)(tables, numbers, w->stride, k, n, width, centred, w->first, sums, w->squares)
    if (width == 1) ADD(1);
    else if (width == 2) ADD(2);
    else if (width == 3) ADD(3);
    else if (width == 4) ADD(4);
    else ADD(width);
#undef ADD
}

/* Adds `k` trees row by row. The first tree of a centred measure comes alone. */
static void FA(add)(const fa_leaf_terms *terms, const double *const *tables, int k, int n,
                    int is_first, const workspace *w) {
    const int64_t width = terms->width;
    const int centred = is_centred(terms) && !is_first;
    double *sums = is_centred(terms) && is_first ? w->first : w->sums;
#define ADD(t, k, centred) \
    FA(add_as)(tables + t, w->numbers + t * w->stride, k, n, width, centred, sums, w)
    if (k == GROUP_TREES) centred ? ADD(0, GROUP_TREES, 1) : ADD(0, GROUP_TREES, 0);
    for (int t = 0; k < GROUP_TREES && t < k; t++) centred ? ADD(t, 1, 1) : ADD(t, 1, 0);
#undef ADD
}

/* Scores up to STRIP_ROWS rows, whose class c of row r is p[r * rows + c * classes]. */
FA_INLINE void FA(score_strip)(int measure, const double *FA_RESTRICT p, int n, int64_t n_classes,
                               int64_t rows, int64_t classes, double *FA_RESTRICT out) {
    double best[STRIP_ROWS], second[STRIP_ROWS];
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
    for (int64_t r = 0; r < n; r += STRIP_ROWS) {
        const int m = (int)(n - r < STRIP_ROWS ? n - r : STRIP_ROWS);
        if (rows == 1) FA(score_strip)(measure, p + r, m, n_classes, 1, classes, out + r);
        else if (rows == 2) FA(score_strip)(measure, p + 2 * r, m, n_classes, 2, 1, out + r);
        else FA(score_strip)(measure, p + r * rows, m, n_classes, rows, 1, out + r);
    }
}

static void FA(finish)(const fa_leaf_terms *terms, double k, int n, int planar, const workspace *w,
                       double *FA_RESTRICT out) {
    const int64_t width = terms->width, rows = planar ? 1 : width,
                  classes = planar ? CHANNEL_STRIDE : 1;
    const int64_t n_runs = planar ? width : 1, run = planar ? n : n * width;
    for (int64_t c = 0; c < n_runs; c++) {
        double *FA_RESTRICT sums = w->sums + c * CHANNEL_STRIDE;
        const double *FA_RESTRICT first = w->first + c * CHANNEL_STRIDE;
        const double *FA_RESTRICT squares = w->squares + c * CHANNEL_STRIDE;
        if (terms->measure == FA_VARIANCE)
            for (int64_t i = 0; i < run; i++)
                sums[i] = fa_variance_term(first[i], sums[i], squares[i], k);
        else if (terms->measure == FA_SPREAD)
            for (int64_t i = 0; i < run; i++) {
                const double spread = squares[i] - sums[i] * (sums[i] / k);
                sums[i] = (spread > 0 ? spread : 0.0) / k;
            }
        else if (terms->measure == FA_KL)
            for (int64_t i = 0; i < run; i++) sums[i] = first[i] + sums[i] / k;
        else
            for (int64_t i = 0; i < run; i++) sums[i] /= k;
    }

    const double *means = w->sums;
    switch (terms->measure) {
    case FA_PROBA:
    case FA_MEAN:
    case FA_SPREAD:
        if (!planar || width == 1) memcpy(out, means, (size_t)(n * width) * sizeof *out);
        else if (width == 2)
            for (int r = 0; r < n; r++)
                out[2 * r] = means[r], out[2 * r + 1] = means[CHANNEL_STRIDE + r];
        else
            for (int r = 0; r < n; r++)
                for (int64_t c = 0; c < width; c++)
                    out[r * width + c] = means[c * CHANNEL_STRIDE + r];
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
        FA(score)(terms->measure == FA_VOTES ? FA_ENTROPY : terms->measure, means, n, width, rows,
                  classes, out);
    }
}
