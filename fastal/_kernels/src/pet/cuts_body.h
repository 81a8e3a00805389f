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

/* Tables f(x) + f(total - x) for x from 0 to `total`, and returns the end of that. */
FA_INLINE double *FA(table_both_sides)(const double *FA_RESTRICT table, int64_t total,
                                       double *FA_RESTRICT out) {
    for (int64_t x = 0; x <= total; x++) out[x] = table[x] + table[total - x];
    return out + total + 1;
}

/* Moving a row across changes only its own class's terms, however many classes there are.
 * They are tabled once for all of a node's lists that lack no row. */
FA_INLINE int32_t FA(scan_whole_rows)(grower *g, const entry *entries, int32_t n, int32_t known,
                                      const int few, const int packed) {
    const double *table = g->data->table;
    const int complete = known == g->weight;
    if (!complete || !g->tabled) {
        double *out = FA(table_both_sides)(table, known, g->both_sides);
        for (int32_t slot = 0; slot < g->n_classes; slot++)
            out = FA(table_both_sides)(table, (int64_t)g->known[slot], out);
    }
    g->tabled = complete;

    const row_info *FA_RESTRICT info = g->info;
    const uint16_t *FA_RESTRICT slots = g->slots;
    const uint32_t mask = weight_mask(g);
    const double *FA_RESTRICT sides = g->both_sides;
    const int shift = g->data->shift;
    double *FA_RESTRICT scores = g->cut_scores, sum = 0;
    int32_t *FA_RESTRICT at = g->tally, *FA_RESTRICT positions = g->positions;
    uint32_t *FA_RESTRICT lefts = g->sums;
    /* With `few` classes, their places in the table share a register: a run of one class
     * would otherwise wait on memory at each row. */
    uint64_t places = 0;
    for (int32_t slot = 0, start = known + 1; slot < g->n_classes; slot++) {
        sum += sides[at[slot] = start];
        if (few) places |= (uint64_t)start << 16 * slot;
        start += (int32_t)g->known[slot] + 1;
    }
    const int64_t least = (int64_t)least_side(g, known) + 1, most = known - least;
    int64_t n_cuts = 0;
    for (int64_t i = 0, left = 0; i < n && left <= most; i++) {
        scores[n_cuts] = sum - sides[left];
        lefts[n_cuts] = (uint32_t)left;
        if (!packed) positions[n_cuts] = (int32_t)i;
        const entry e = entries[i];
        n_cuts += e & (left >= least);
        const int64_t count = packed ? e >> 1 & mask : (uint32_t)info[e >> shift].count;
        const int64_t slot = packed ? slots[e >> shift] : info[e >> shift].slot;
        const int64_t before = few ? (int64_t)(places >> 16 * slot & 0xffff) : at[slot];
        if (few) places += (uint64_t)count << 16 * slot;
        else at[slot] = (int32_t)(before + count);
        sum += sides[before + count] - sides[before];
        left += count;
    }
    return (int32_t)n_cuts;
}

/* The same in three passes, so that the logarithms are taken by vector code. */
static int32_t FA(scan_rows)(grower *g, const entry *entries, int32_t n, double known) {
    const int shift = g->data->shift;
    double *scores = g->cut_scores, *lefts = g->cut_lefts, *rests = g->cut_rights;
    double *class_left = g->class_lefts, *class_right = g->class_rights;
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
            for (int32_t slot = 0; slot < n_classes; slot++)
                sum += terms[slot] + terms[n_classes + slot];
            g->cut_scores[n_cuts] = sum - (term(g, left) + term(g, known - left));
            g->cut_lefts[n_cuts] = left;
            g->positions[n_cuts++] = i;
        }
        const row_info *row = &g->info[entries[i] >> shift];
        moved[row->slot] += row->weight;
        left += row->weight;
    }
    return n_cuts;
}

/* The first score within the tolerance of the best, or -1 if that is not above `cost`.
 * No score is positive but by rounding, so the best is the smallest in size. Sizes
 * compare as their bits do, and compilers vectorise that. */
FA_INLINE int32_t FA(first_of_best)(const grower *g, const double *scores, int32_t n, double cost) {
    int64_t lowest = INT64_MAX, bits;
    for (int32_t i = 0; i < n; i++) {
        const double loss = fabs(scores[i]);
        memcpy(&bits, &loss, sizeof bits);
        lowest = bits < lowest ? bits : lowest;
    }
    double loss;
    memcpy(&loss, &lowest, sizeof loss);
    if (-loss <= cost) return -1;
    const double floor = -loss - TOLERANCE * g->weight;
    int32_t first = n;
    for (int32_t i = 0; i < n; i++) {
        const int32_t at = i | (INT32_MAX & -(scores[i] < floor));
        first = at < first ? at : first;
    }
    return first;
}

/* Like the other searches, returns whether the feature may split a node below. */
static int FA(search_cuts)(grower *g, const list *l, int32_t source) {
    const entry *entries;
    const int32_t n = fa_pet_known_rows(g, l, &entries), tied = l->tied || l->sparse;
    const int32_t n_values = tied ? FA(count_values)(entries, n) : n;
    if (n_values < 2) return 0;
    double known = 0;
    for (int32_t slot = 0; slot < g->n_classes; slot++) known += g->known[slot];
    const int by_value = (int64_t)(n_values - 1) * (g->n_classes + 16) < n;
    const int worth_tables = known <= 4. * g->n_rows && (known == g->weight || known <= 4. * n);
    const int tabled = !by_value && g->whole && worth_tables;
    const int packed = tabled && g->packed && !l->sparse;
    const int few = g->n_classes <= 4 && known < 32000;
    const int32_t n_cuts = by_value  ? FA(scan_values)(g, entries, n, known)
                           : !tabled ? FA(scan_rows)(g, entries, n, known)
                           : !packed ? FA(scan_whole_rows)(g, entries, n, (int32_t)known, 0, 0)
                           : few     ? FA(scan_whole_rows)(g, entries, n, (int32_t)known, 1, 1)
                                     : FA(scan_whole_rows)(g, entries, n, (int32_t)known, 0, 1);
    if (!n_cuts) return 1;
    const double uncut = FA(sum_of_terms)(g, g->known, g->n_classes) - term(g, known);
    const double *scores = g->cut_scores, cost = uncut + FA(penalty)(g, n_cuts);
    const int32_t i = FA(first_of_best)(g, scores, n_cuts, cost);
    if (i < 0) return 1;
    FA(propose_cut)(g, l, source, scores[i] - cost, tabled ? g->sums[i] : g->cut_lefts[i], known,
                    packed ? -1 : g->positions[i]);
    return 1;
}
