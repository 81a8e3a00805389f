/* Two classes, and weights packed in the entries: the search reads nothing but the list.
 *
 * Along a run of rows of one class the score is convex, so the best cut is at the end of
 * a run. Only those are listed, with the cuts beside a tie or a cut that is not allowed.
 */

#if FA_ISA == FA_PORTABLE

FA_INLINE void FA(list_boundaries)(grower *g, pair_scan *s, const entry *entries, int32_t n,
                                   entry first_second, const int tied, const int wide) {
    (void)wide;
    const uint32_t mask = weight_mask(g), least = (uint32_t)s->least, most = (uint32_t)s->known - least;
    uint32_t *FA_RESTRICT lefts = g->sums, *FA_RESTRICT seconds = g->expanded;
    uint32_t left = 0, second = 0, cut_before = 0, was_second = 0;
    int32_t i = 0, n_cuts = 0, n_listed = 0;
    for (; left < least; i++) {
        const uint32_t weight = entries[i] >> 1 & mask;
        left += weight;
        second += entries[i] >= first_second ? weight : 0;
    }
    /* Each cut is written down, over the one before if that lay inside a run. */
    for (uint32_t inside = 0; i < n && left <= most; i++) {
        const entry e = entries[i];
        const uint32_t cut = tied ? e & FIRST : 1, weight = e >> 1 & mask, is_second = e >= first_second;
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
    for (i = 0; i < n_listed; i++) g->rough[0][i] = (float)(int32_t)lefts[i];
    for (i = 0; i < n_listed; i++) g->rough[1][i] = (float)(int32_t)seconds[i];
    s->n_cuts = n_cuts;
    s->n_listed = n_listed;
}

#else

/* Unless `wide`, both running sums fit one lane: the left weight is its upper half. */
FA_INLINE void FA(list_boundaries)(grower *g, pair_scan *s, const entry *entries, int32_t n,
                                   entry first_second, const int tied, const int wide) {
    const int up = wide ? 0 : 16;
    const uint32_t least = (uint32_t)s->least, range = (uint32_t)s->known - 2 * least;
    const ints lowest = V(set1_epi32)((int)(least << up));
    const ints span = V(set1_epi32)((int)(((range + 1) << up) - 1));
    const ints mask = V(set1_epi32)((int)weight_mask(g)), last_first = V(set1_epi32)((int)first_second - 1);
    uint32_t *lefts = g->sums, *seconds = g->expanded;
    ints total = V(set1_epi32)(0), second_total = total, held = total, second_held = total;
    uint32_t cuts_held = 0, inside_held = 0, classes_held = 0;
    int32_t n_cuts = 0, n_listed = 0;
    for (int32_t i = 0;; i += LANES) {
        /* A vector is held back until the next shows if its last cut ends a run. Past the
         * end the weights are 0, and a cut with nothing on its right is not allowed. */
        const ints e = n - i >= LANES ? FA(load)(entries + i) : FA(load_some)(entries + i, n - i);
        const ints weights = FA(both)(V(srli_epi32)(e, 1), mask);
        const ints own = FA(where_greater)(e, last_first, weights);
        const ints step = wide ? weights : FA(either)(V(slli_epi32)(weights, 16), own);
        const ints sums = FA(running_sum)(step), before = V(add_epi32)(total, V(sub_epi32)(sums, step));
        total = V(add_epi32)(total, FA(last)(sums));

        uint32_t cuts = FA(at_most)(V(sub_epi32)(before, lowest), span);
        if (tied) cuts &= FA(odd)(e);
        n_cuts += _mm_popcnt_u32(cuts);
        const uint32_t classes = FA(greater)(e, last_first);
        const uint32_t listed = cuts_held & ~(inside_held & (cuts_held | cuts << LANES) >> 1);
        FA(store)(lefts + n_listed, FA(compress)(held, listed));
        if (wide) {
            FA(store)(seconds + n_listed, FA(compress)(second_held, listed));
            const ints own_sums = FA(running_sum)(own);
            second_held = V(add_epi32)(second_total, V(sub_epi32)(own_sums, own));
            second_total = V(add_epi32)(second_total, FA(last)(own_sums));
        }
        n_listed += _mm_popcnt_u32(listed);
        inside_held = (2 * cuts + (cuts_held >> (LANES - 1))) & ~(classes ^ (2 * classes + (classes_held >> (LANES - 1))));
        held = before;
        cuts_held = cuts;
        classes_held = classes;
        if (n - i <= LANES) break;
    }
    const uint32_t listed = cuts_held & ~(inside_held & cuts_held >> 1);
    FA(store)(lefts + n_listed, FA(compress)(held, listed));
    if (wide) FA(store)(seconds + n_listed, FA(compress)(second_held, listed));
    n_listed += _mm_popcnt_u32(listed);
    for (int32_t i = 0; i < n_listed; i += LANES) {
        const ints both = FA(load)(lefts + i);
        const ints second = wide ? FA(load)(seconds + i) : FA(both)(both, V(set1_epi32)(0xffff));
        V(storeu_ps)(g->rough[0] + i, V(cvtepi32_ps)(wide ? both : V(srli_epi32)(both, 16)));
        V(storeu_ps)(g->rough[1] + i, V(cvtepi32_ps)(second));
    }
    s->n_cuts = n_cuts;
    s->n_listed = n_listed;
}

#endif

FA_INLINE double FA(table_score)(const double *table, int32_t known, int32_t all_second, int32_t left,
                                 int32_t second) {
    const int32_t right = known - left, other = all_second - second;
    return (table[second] + table[left - second] - table[left]) +
           (table[other] + table[right - other] - table[right]);
}

static int FA(search_packed_pair)(grower *g, const part *p, int32_t source) {
    const list *l = &p->lists[source];
    const entry *entries = l->entries;
    const int32_t n = l->length[ABOVE];
    const uint32_t mask = weight_mask(g);
    const entry first_second = (entry)g->data->class_end[g->classes[0].label] << g->data->shift;
    int32_t known = (int32_t)g->weight, all_second = (int32_t)g->classes[1].weight;
    if (n < g->n_rows) {
        known = all_second = 0;
        for (int32_t i = 0; i < n; i++) {
            known += entries[i] >> 1 & mask;
            all_second += entries[i] >> 1 & mask & (0u - (entries[i] >= first_second));
        }
    }
    pair_scan s = {.known = known, .second = all_second, .least = least_side(g, known) + 1};
    if (s.least > known || known < 2 * (int32_t)s.least) return 0;
    if (known > 0xffff) FA(list_boundaries)(g, &s, entries, n, first_second, 1, 1);
    else if (l->tied) FA(list_boundaries)(g, &s, entries, n, first_second, 1, 0);
    else FA(list_boundaries)(g, &s, entries, n, first_second, 0, 0);
    if (!s.n_cuts) return FA(count_values)(entries, n) > 1;

    const double cost = FA(pair_cost)(g, &s), *table = g->data->table;
    const int32_t n_near = FA(screen)(g, &s, cost), *near = g->branch;
    if (!n_near) return 1;
    const float *lefts = g->rough[0], *seconds = g->rough[1];
    double *scores = g->exact[0], best = -INFINITY;
    for (int32_t i = 0; i < n_near; i++) {
        scores[i] = FA(table_score)(table, known, all_second, (int32_t)lefts[near[i]], (int32_t)seconds[near[i]]);
        best = scores[i] > best ? scores[i] : best;
    }
    const double floor = best - TOLERANCE * g->weight;
    int32_t first = 0;
    while (scores[first] < floor) first++;
    const int32_t at = near[first];
    int32_t left = (int32_t)lefts[at], second = (int32_t)seconds[at];
    double score = scores[first];

    /* The cuts just before it, inside a run, may be as good within the tolerance. */
    const int32_t run_start = at ? (int32_t)lefts[at - 1] : left;
    const int32_t in_run = at && seconds[at - 1] != seconds[at];
    if (left - run_start > 1 && FA(table_score)(table, known, all_second, left - 1, second - in_run) >= floor) {
        for (int32_t i = locate(g, entries, n, left) - 1; entries[i] & FIRST; i--) {
            const int32_t weight = entries[i] >> 1 & mask, own = entries[i] >= first_second ? weight : 0;
            const double earlier = FA(table_score)(table, known, all_second, left - weight, second - own);
            if (earlier < floor) break;
            left -= weight;
            second -= own;
            score = earlier;
        }
    }
    FA(propose_cut)(g, l, source, score - cost, left, known, -1);
    return 1;
}
