/* Two classes, and weights packed in the entries: the search reads nothing but the lists.
 *
 * Along a run of rows of one class the score is convex, so the best cut is at the end of
 * a run. Only those are listed, with the cuts beside a tie or a cut that is not allowed.
 * Most lists are short, so each step is taken for a batch of them: no step then waits for
 * the one before, and the vectors are full.
 */

FA_INLINE double FA(table_score)(const double *table, const batch *b, int32_t left,
                                 int32_t second) {
    const int32_t right = b->known - left, other = b->second - second;
    return (table[second] + table[left - second] - table[left]) +
           (table[other] + table[right - other] - table[right]);
}

#if FA_ISA == FA_PORTABLE

/* Appends a list's boundaries to the batch, and returns how many cuts it allows. */
FA_INLINE int32_t FA(list_boundaries)(grower *g, batch *b, const entry *entries, int32_t n,
                                      const int tied, const int wide) {
    (void)wide;
    const uint32_t mask = weight_mask(g), least = b->least, most = b->known - least;
    const entry first_second = b->first_second;
    uint32_t *FA_RESTRICT lefts = g->sums, *FA_RESTRICT seconds = g->expanded;
    uint32_t left = 0, second = 0, cut_before = 0, was_second = 0;
    int32_t i = 0, n_cuts = 0;
    int64_t n_listed = b->n_listed;
    for (; left < least; i++) {
        const uint32_t weight = entries[i] >> 1 & mask;
        left += weight;
        second += weight & (0u - (entries[i] >= first_second));
    }
    /* Each cut is written down, over the one before if that lay inside a run. */
    for (uint32_t inside = 0; i < n && left <= most; i++) {
        const entry e = entries[i];
        const uint32_t cut = tied ? e & FIRST : 1, weight = e >> 1 & mask;
        const uint32_t is_second = e >= first_second;
        n_listed -= inside & cut;
        lefts[n_listed] = left;
        seconds[n_listed] = second;
        n_listed += cut;
        n_cuts += cut;
        inside = cut & cut_before & (is_second == was_second);
        cut_before = cut;
        was_second = is_second;
        left += weight;
        second += weight & (0u - is_second);
    }
    b->n_listed = (int32_t)n_listed;
    return n_cuts;
}

/* Without vectors, the table is quicker than rough logarithms. */
FA_INLINE void FA(score_batch)(grower *g, const batch *b) {
    for (int32_t i = 0; i < b->n_listed; i++)
        g->rough_scores[i] =
            ROUGH_SCALE * (float)FA(table_score)(g->data->table, b, g->sums[i], g->expanded[i]);
}

#else

/* Unless `wide`, both running sums fit one lane: the left weight is its upper half. */
FA_INLINE int32_t FA(list_boundaries)(grower *g, batch *b, const entry *entries, int32_t n,
                                      const int tied, const int wide) {
    const int up = wide ? 0 : 16;
    const uint32_t least = b->least, range = b->known - 2 * least;
    const vint lowest = vi_set(least << up);
    const vint span = vi_set(((range + 1) << up) - 1);
    const vint mask = vi_set(weight_mask(g));
    const vint last_first = vi_set(b->first_second - 1);
    uint32_t *lefts = g->sums, *seconds = g->expanded;
    vint total = vi_set(0), second_total = total, held = total, second_held = total;
    uint32_t cuts_held = 0, inside_held = 0, classes_held = 0;
    int32_t n_cuts = 0;
    int64_t n_listed = b->n_listed;
    for (int32_t rest = n; rest > 0; rest -= FA_LANES, entries += FA_LANES) {
        /* Past the end the weights are 0, and a cut with nothing on its right is not allowed. */
        const vint e = rest >= FA_LANES ? vi_load(entries) : vi_load_first(entries, rest);
        const vint weights = vi_and(vi_shr(e, 1), mask);
        const vint own = vi_keep(vi_gt(e, last_first), weights);
        const vint step = wide ? weights : vi_or(vi_shl(weights, 16), own);
        const vint sums = vi_add(total, vi_running_sum(step));
        const vint before = vi_sub(sums, step);
        total = vi_last(sums);

        uint32_t cuts = vf_bits(vi_le_unsigned(vi_sub(before, lowest), span));
        if (tied) cuts &= vi_odd_bits(e);
        n_cuts += _mm_popcnt_u32(cuts);
        const uint32_t classes = vf_bits(vi_gt(e, last_first));
        /* A vector is held back until the next shows if its last cut ends a run. */
        if (rest < n) {
            const uint32_t listed =
                cuts_held & ~(inside_held & (cuts_held | cuts << FA_LANES) >> 1);
            vi_store(lefts + n_listed, vi_compress(held, listed));
            if (wide) vi_store(seconds + n_listed, vi_compress(second_held, listed));
            n_listed += _mm_popcnt_u32(listed);
        }
        if (wide) {
            const vint own_sums = vi_add(second_total, vi_running_sum(own));
            second_held = vi_sub(own_sums, own);
            second_total = vi_last(own_sums);
        }
        const uint32_t changes = classes ^ (2 * classes + (classes_held >> (FA_LANES - 1)));
        inside_held = (2 * cuts + (cuts_held >> (FA_LANES - 1))) & ~changes;
        held = before;
        cuts_held = cuts;
        classes_held = classes;
    }
    const uint32_t listed = cuts_held & ~(inside_held & cuts_held >> 1);
    vi_store(lefts + n_listed, vi_compress(held, listed));
    if (wide) vi_store(seconds + n_listed, vi_compress(second_held, listed));
    b->n_listed = (int32_t)n_listed + _mm_popcnt_u32(listed);
    return n_cuts;
}

FA_INLINE void FA(score_batch)(grower *g, const batch *b) {
    uint32_t *lefts = g->sums, *seconds = g->expanded;
    float *rough_lefts = g->rough_lefts, *rough_seconds = g->rough_seconds;
    const int32_t n = b->n_listed, wide = b->known > 0xffff;
    for (int32_t i = 0; i < n; i += FA_LANES) {
        vint left = vi_load(lefts + i);
        const vint second = wide ? vi_load(seconds + i) : vi_and(left, vi_set(0xffff));
        if (!wide) left = vi_shr(left, 16);
        vf_store(rough_lefts + i, vi_to_float(left));
        vf_store(rough_seconds + i, vi_to_float(second));
    }
    FA(score_roughly)(g, n, (float)b->known, (float)b->second);
}

#endif

FA_INLINE int32_t FA(left_at)(const grower *g, int32_t i) {
    return FA_ISA == FA_PORTABLE ? (int32_t)g->sums[i] : (int32_t)g->rough_lefts[i];
}

FA_INLINE int32_t FA(second_at)(const grower *g, int32_t i) {
    return FA_ISA == FA_PORTABLE ? (int32_t)g->expanded[i] : (int32_t)g->rough_seconds[i];
}

/* Proposes the first cut of a list that is as good as its best, within the tolerance. */
FA_INLINE void FA(settle)(grower *g, const part *p, const batch *b, const batch_item *item) {
    const double *table = g->data->table;
    const int32_t n_near =
        FA(shortlist)(g, g->rough_scores + item->start, item->n_listed, item->best, b->known);
    const int32_t *near = g->branch;
    double *scores = g->cut_scores, best = -INFINITY;
    for (int32_t i = 0; i < n_near; i++) {
        const int32_t at = item->start + near[i];
        scores[i] = FA(table_score)(table, b, FA(left_at)(g, at), FA(second_at)(g, at));
        best = scores[i] > best ? scores[i] : best;
    }
    const double floor = best - TOLERANCE * g->weight;
    int32_t first = 0;
    while (scores[first] < floor) first++;
    const int32_t at = item->start + near[first], previous = at - (near[first] > 0);
    int32_t left = FA(left_at)(g, at), second = FA(second_at)(g, at);
    double score = scores[first];

    /* The cuts just before it were not listed if they lie inside a run. By convexity,
     * none is good enough unless a step back by a weight of 1 is. */
    const list *l = &p->lists[item->source];
    const int32_t in_run = FA(left_at)(g, previous) + 1 < left;
    const int32_t of_second = FA(second_at)(g, previous) < second;
    if (in_run &
        (FA(table_score)(table, b, left - in_run, second - (in_run & of_second)) >= floor)) {
        const entry *e = l->entries + locate(g, l->entries, l->length[ABOVE], left) - 1;
        for (; *e & FIRST; e--) {
            const int32_t weight = *e >> 1 & weight_mask(g);
            const int32_t own = *e >= b->first_second ? weight : 0;
            const double earlier = FA(table_score)(table, b, left - weight, second - own);
            if (earlier < floor || left - weight < b->least) break;
            left -= weight;
            second -= own;
            score = earlier;
        }
    }
    FA(propose_cut)(g, l, item->source, score - item->cost, left, b->known, -1);
}

static void FA(finish_batch)(grower *g, const part *p, batch *b) {
    FA(score_batch)(g, b);
    const double uncut = FA(table_score)(g->data->table, b, 0, 0);
    int32_t n_hopeful = 0;
    for (int32_t k = 0; k < b->n_items; k++) {
        batch_item item = b->items[k];
        item.best = FA(best_rough)(g->rough_scores + item.start, item.n_listed);
        item.cost += uncut;
        b->items[n_hopeful] = item;
        n_hopeful += FA(may_pay)(item.best, b->known, item.cost);
    }
    for (int32_t k = 0; k < n_hopeful; k++) FA(settle)(g, p, b, &b->items[k]);
    b->n_items = b->n_listed = 0;
}

FA_INLINE int FA(is_packed_pair)(const grower *g, const list *l) {
    return g->packed && g->n_classes == 2 && !l->sparse && !l->categorical;
}

static void FA(search_packed_pairs)(grower *g, part *p) {
    const uint32_t mask = weight_mask(g);
    const int32_t weight = (int32_t)g->weight, second_weight = (int32_t)g->classes[1].weight;
    batch b;
    b.first_second = (entry)g->data->class_end[g->classes[0].label] << g->data->shift;
    b.n_items = b.n_listed = b.second = b.least = 0;
    b.known = -1;
    for (int32_t source = 0; source < p->n_lists; source++) {
        list *l = &p->lists[source];
        if (!FA(is_packed_pair)(g, l)) continue;
        const entry *entries = l->entries;
        const int32_t n = l->length[ABOVE];
        int32_t known = weight, second = second_weight;
        if (n < g->n_rows) {
            known = second = 0;
            for (int32_t i = 0; i < n; i++) {
                known += entries[i] >> 1 & mask;
                second += entries[i] >> 1 & mask & (0u - (entries[i] >= b.first_second));
            }
        }
        if (known != b.known || second != b.second || b.n_items == BATCH_LISTS ||
            b.n_listed > BATCH_CUTS) {
            if (b.n_items) FA(finish_batch)(g, p, &b);
            b.known = known;
            b.second = second;
            b.least = (int32_t)least_side(g, known) + 1;
        }
        const int32_t start = b.n_listed;
        const int32_t n_cuts = known < 2 * b.least ? 0
                               : known > 0xffff    ? FA(list_boundaries)(g, &b, entries, n, 1, 1)
                               : l->tied           ? FA(list_boundaries)(g, &b, entries, n, 1, 0)
                                                   : FA(list_boundaries)(g, &b, entries, n, 0, 0);
        if (n_cuts)
            b.items[b.n_items++] =
                (batch_item){FA(penalty)(g, n_cuts), source, start, b.n_listed - start, 0};
        else if (FA(count_values)(entries, n) < 2) retire(l);
    }
    if (b.n_items) FA(finish_batch)(g, p, &b);
}
