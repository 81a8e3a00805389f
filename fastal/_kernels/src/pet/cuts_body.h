/* Numeric features, for any classes and weights.
 *
 * With f(x) = x log2 x, a cut's score is the sum of f over each class on each side, less
 * f of the two sides. Taking away the score of no cut leaves its gain times the weight.
 * A scan lists the allowed cuts: score, left weight and position.
 */

FA_INLINE int32_t FA(count_values)(const entry *entries, int32_t n) {
    int32_t count = 0;
    for (int32_t i = 0; i < n; i++) count += entries[i] & FIRST;
    return count;
}

/* What choosing among the cuts costs, in bits. A gain must exceed it. */
FA_INLINE double FA(penalty)(const grower *g, int32_t n_cuts) {
    return (n_cuts < g->data->table_size ? g->data->table[n_cuts] : xlogx(n_cuts)) / n_cuts;
}

FA_INLINE void FA(propose_cut)(grower *g, const list *l, int32_t source, double bits, double left,
                               double known, int32_t position) {
    if (bits <= TOLERANCE * g->weight) return;
    candidate *c = propose(g, g->data->columns[l->column].feature, source, bits,
                           term(g, left) + term(g, known - left), known);
    c->left = left;
    c->position = position;
}

/* Moving a row across changes only its own class's terms, however many classes there are. */
static int32_t FA(scan_whole_rows)(grower *g, const entry *entries, int32_t n, double known_weight) {
    const double *table = g->data->table;
    const row_info *info = g->info;
    const int shift = g->data->shift;
    double *FA_RESTRICT scores = g->exact[0], *FA_RESTRICT lefts = g->exact[1];
    double *FA_RESTRICT terms = g->term, sum = 0;
    int32_t *FA_RESTRICT tally = g->tally, *FA_RESTRICT positions = g->positions;
    for (int32_t slot = 0; slot < g->n_classes; slot++) {
        tally[2 * slot] = 0;
        tally[2 * slot + 1] = (int32_t)g->known[slot];
        sum += terms[slot] = table[tally[2 * slot + 1]];
    }
    const int32_t known = (int32_t)known_weight, least = (int32_t)least_side(g, known) + 1;
    int32_t n_cuts = 0;
    for (int32_t i = 0, left = 0; i < n && left <= known - least; i++) {
        scores[n_cuts] = sum - (table[left] + table[known - left]);
        lefts[n_cuts] = left;
        positions[n_cuts] = i;
        n_cuts += entries[i] & (left >= least);
        const row_info *row = &info[entries[i] >> shift];
        const int64_t slot = row->slot;
        const int32_t moved = tally[2 * slot] += row->count;
        const double now = table[moved] + table[tally[2 * slot + 1] - moved];
        sum += now - terms[slot];
        terms[slot] = now;
        left += row->count;
    }
    return n_cuts;
}

/* The same in three passes, so that the logarithms are taken by vector code. */
static int32_t FA(scan_rows)(grower *g, const entry *entries, int32_t n, double known) {
    const int shift = g->data->shift;
    double *scores = g->exact[0], *lefts = g->exact[1], *rests = g->exact[2];
    double *class_left = g->exact[3], *class_right = g->exact[4];
    const double least = least_side(g, known);
    double left = 0, sum = 0;
    int32_t n_cuts = 0;
    memset(g->left, 0, g->n_classes * sizeof(double));
    for (int32_t i = 0; i < n; i++) {
        const row_info *row = &g->info[entries[i] >> shift];
        lefts[n_cuts] = left;
        g->positions[n_cuts] = i;
        n_cuts += entries[i] & (left >= least) & (known - left >= least);
        class_left[i] = g->left[row->slot] += row->weight;
        class_right[i] = g->known[row->slot] - class_left[i];
        left += row->weight;
    }
    if (!n_cuts) return 0;
    n = g->positions[n_cuts - 1];
    for (int32_t i = 0; i < n; i++) class_left[i] = xlogx(class_left[i]) + xlogx(class_right[i]);
    for (int32_t i = 0; i < n_cuts; i++) rests[i] = xlogx(lefts[i]) + xlogx(known - lefts[i]);
    for (int32_t slot = 0; slot < g->n_classes; slot++) g->term[slot] = xlogx(g->known[slot]);
    for (int32_t slot = 0; slot < g->n_classes; slot++) sum += g->term[slot];
    for (int32_t i = 0; i < n; i++) {
        double *before = &g->term[g->info[entries[i] >> shift].slot];
        class_right[i] = sum += class_left[i] - *before;
        *before = class_left[i];
    }
    for (int32_t i = 0; i < n_cuts; i++) scores[i] = class_right[g->positions[i] - 1] - rests[i];
    return n_cuts;
}

/* With few distinct values, it is quicker to score each cut afresh. */
static int32_t FA(scan_values)(grower *g, const entry *entries, int32_t n, double known) {
    const int shift = g->data->shift;
    const int32_t n_classes = g->n_classes;
    const double least = least_side(g, known);
    double *FA_RESTRICT moved = g->left, *FA_RESTRICT terms = g->term, left = 0;
    int32_t n_cuts = 0;
    memset(moved, 0, n_classes * sizeof(double));
    for (int32_t i = 0; i < n; i++) {
        if (entries[i] & FIRST && left >= least) {
            if (known - left < least) break;
            for (int32_t slot = 0; slot < n_classes; slot++) {
                terms[slot] = moved[slot];
                terms[n_classes + slot] = g->known[slot] - moved[slot];
            }
            FA(to_terms)(g, terms, 2 * (int64_t)n_classes);
            double sum = 0;
            for (int32_t slot = 0; slot < n_classes; slot++) sum += terms[slot] + terms[n_classes + slot];
            g->exact[0][n_cuts] = sum - (term(g, left) + term(g, known - left));
            g->exact[1][n_cuts] = left;
            g->positions[n_cuts++] = i;
        }
        const row_info *row = &g->info[entries[i] >> shift];
        moved[row->slot] += row->weight;
        left += row->weight;
    }
    return n_cuts;
}

FA_INLINE double FA(highest)(const double *scores, int32_t n) {
    double best[4] = {scores[0], scores[0], scores[0], scores[n - 1]};
    int32_t i = 0;
    for (; i + 4 <= n; i += 4)
        for (int j = 0; j < 4; j++) best[j] = scores[i + j] > best[j] ? scores[i + j] : best[j];
    for (; i < n; i++) best[0] = scores[i] > best[0] ? scores[i] : best[0];
    for (int j = 1; j < 4; j++) best[0] = best[j] > best[0] ? best[j] : best[0];
    return best[0];
}

/* Like the other searches, returns whether the feature may split a node below. */
static int FA(search_cuts)(grower *g, const list *l, int32_t source, const entry *entries, int32_t n) {
    const int32_t n_values = FA(count_values)(entries, n);
    if (n_values < 2) return 0;
    double known = 0, uncut = 0;
    for (int32_t slot = 0; slot < g->n_classes; slot++) known += g->known[slot];
    const int32_t n_cuts = (int64_t)(n_values - 1) * (g->n_classes + 8) < n ? FA(scan_values)(g, entries, n, known)
                           : g->whole ? FA(scan_whole_rows)(g, entries, n, known)
                                      : FA(scan_rows)(g, entries, n, known);
    if (!n_cuts) return 1;
    uncut = FA(sum_of_terms)(g, g->known, g->n_classes) - term(g, known);
    const double *scores = g->exact[0], best = FA(highest)(scores, n_cuts);
    const double cost = uncut + FA(penalty)(g, n_cuts);
    if (best <= cost) return 1;
    int32_t i = 0;
    while (scores[i] < best - TOLERANCE * g->weight) i++;
    FA(propose_cut)(g, l, source, scores[i] - cost, g->exact[1][i], known, g->positions[i]);
    return 1;
}
