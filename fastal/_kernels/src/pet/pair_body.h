/* Numeric features at a node of two classes, for any weights. */

FA_INLINE double FA(pair_score)(const grower *g, pair all, pair cut) {
    double x[8] = {cut.second, cut.left - cut.second, all.second - cut.second, 0, cut.left,
                   all.left - cut.left};
    x[3] = x[5] - x[2];
    if (g->whole) for (int i = 0; i < 6; i++) x[i] = term(g, x[i]);
    else FA(xlogx_all)(x, 8);
    return (x[0] + x[1] - x[4]) + (x[2] + x[3] - x[5]);
}

/* Lists the cut before each new value, and returns the running sums. */
FA_INLINE pair FA(add_pairs)(grower *g, const entry *entries, int32_t n,
                             const int tied, int32_t *n_listed) {
    const pair *FA_RESTRICT rows = g->pairs;
    pair *FA_RESTRICT cuts = g->cuts;
    int32_t *FA_RESTRICT positions = g->positions;
    const int shift = g->data->shift;
    int64_t count = 0;
    pair sum = {0, 0};
    for (int32_t i = 0; i < n; i++) {
        const entry e = entries[i];
        cuts[count] = sum;
        if (tied) positions[count] = i;
        count += tied ? e & FIRST : 1;
        sum.left += rows[e >> shift].left;
        sum.second += rows[e >> shift].second;
    }
    *n_listed = (int32_t)count;
    return sum;
}

static int FA(search_pair)(grower *g, const list *l, int32_t source) {
    const entry *entries = l->entries;
    int32_t n = l->length[ABOVE], n_values = 0;
    if (l->sparse && !(n = fa_pet_known_rows(g, l, &entries))) return 0;
    if (l->sparse) {
        const row_info *zeros = g->info + g->data->in.n_rows;
        g->pairs[g->data->in.n_rows] = (pair){zeros[0].weight, 0};
        g->pairs[g->data->in.n_rows + 1] = (pair){zeros[1].weight, zeros[1].weight};
    }
    const int tied = l->tied || l->sparse;
    const pair none = {0, 0}, all = tied ? FA(add_pairs)(g, entries, n, 1, &n_values)
                                         : FA(add_pairs)(g, entries, n, 0, &n_values);
    const double least = least_side(g, all.left);
    int32_t start = 1, stop = n_values;
    while (start < stop && g->cuts[start].left < least) start++;
    while (start < stop && g->cuts[stop - 1].left > all.left - least) stop--;
    const int32_t n_cuts = stop - start;
    if (n_cuts <= 0) return n_values > 1;
    const pair *cuts = g->cuts + start;
    const double cost = FA(pair_score)(g, all, none) + FA(penalty)(g, n_cuts);

    int32_t n_near = n_cuts, *near = g->branch;
    if (n_cuts <= (g->whole ? 8 : 2)) {
        for (int32_t i = 0; i < 8; i++) near[i] = i;
    } else {
        float *FA_RESTRICT lefts = g->rough_lefts, *FA_RESTRICT seconds = g->rough_seconds;
        for (int32_t i = 0; i < n_cuts; i++) {
            lefts[i] = (float)cuts[i].left;
            seconds[i] = (float)cuts[i].second;
        }
        FA(score_roughly)(g, n_cuts, (float)all.left, (float)all.second);
        const float best = FA(best_rough)(g->rough_scores, n_cuts);
        if (!FA(may_pay)(best, all.left, cost)) return 1;
        n_near = FA(shortlist)(g, g->rough_scores, n_cuts, best, all.left);
    }
    double *scores = g->cut_scores, best = -INFINITY;
    for (int32_t i = 0; i < n_near; i++) {
        scores[i] = FA(pair_score)(g, all, cuts[near[i]]);
        best = scores[i] > best ? scores[i] : best;
    }
    if (best <= cost) return 1;
    int32_t i = 0;
    while (scores[i] < best - TOLERANCE * g->weight) i++;
    const int32_t at = start + near[i];
    FA(propose_cut)(g, l, source, scores[i] - cost, g->cuts[at].left, all.left,
                    tied ? g->positions[at] : at);
    return 1;
}
