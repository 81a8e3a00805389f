/* Categorical features: one branch for each level. */

static void FA(propose_levels)(grower *g, int32_t feature, int32_t source, uint8_t many_levels,
                               double known, double known_terms, double branch_terms,
                               double cell_terms) {
    const double bits = (term(g, known) - known_terms) - (branch_terms - cell_terms);
    propose(g, feature, source, bits, branch_terms, known)->in_mean = !many_levels;
}

FA_INLINE uint8_t FA(are_many)(const grower *g, int32_t n_levels) {
    return n_levels >= 0.3 * g->weight - TOLERANCE;
}

/* Counts all features of few levels at once, a class at a time. */
static void FA(search_counted)(grower *g, const part *p) {
    const fa_pet_data *data = g->data;
    const int32_t n_counted = data->n_counted, n_cells = data->n_cells;
    double *FA_RESTRICT counts = g->cell_counts, *FA_RESTRICT totals = g->cell_totals;
    double *FA_RESTRICT terms = g->cell_terms;
    memset(totals, 0, n_cells * sizeof(double));
    memset(terms, 0, n_cells * sizeof(double));
    for (int32_t slot = 0, i = 0; slot < g->n_classes; slot++) {
        memset(counts, 0, n_cells * sizeof(double));
        for (const int32_t end = i + g->classes[slot].n_rows; i < end; i++) {
            const uint32_t *cells = data->cells + (int64_t)(p->rows[i] >> data->shift) * n_counted;
            const double weight = weight_of(g, p, i);
            int32_t j = 0;
            for (; j + 4 <= n_counted; j += 4) {
                counts[cells[j]] += weight;
                counts[cells[j + 1]] += weight;
                counts[cells[j + 2]] += weight;
                counts[cells[j + 3]] += weight;
            }
            for (; j < n_counted; j++) counts[cells[j]] += weight;
        }
        /* From here on, the cell for unknown values holds the weight of the known. */
        for (const counted *c = data->counted; c < data->counted + n_counted; c++) {
            double *last = counts + c->first_cell + c->n_levels;
            *last = g->classes[slot].weight - *last;
        }
        for (int32_t cell = 0; cell < n_cells; cell++) totals[cell] += counts[cell];
        FA(to_terms)(g, counts, n_cells);
        for (int32_t cell = 0; cell < n_cells; cell++) terms[cell] += counts[cell];
    }
    memcpy(counts, totals, n_cells * sizeof(double));
    FA(to_terms)(g, counts, n_cells);

    const double least = data->in.min_leaf - TOLERANCE;
    for (int32_t j = 0; j < n_counted; j++) {
        const counted *c = &data->counted[j];
        const int32_t end = c->first_cell + c->n_levels;
        int32_t n_heavy = 0, n_present = 0;
        double branch_terms = 0, cell_terms = 0;
        for (int32_t cell = c->first_cell; cell < end; cell++) {
            n_heavy += totals[cell] >= least;
            branch_terms += counts[cell];
            cell_terms += terms[cell];
        }
        if (g->is_root) {
            for (int32_t cell = c->first_cell; cell < end; cell++) n_present += totals[cell] > 0;
            g->many_levels[j] = FA(are_many)(g, n_present);
        }
        if (n_heavy < 2) continue;
        FA(propose_levels)(g, c->feature, ~j, g->many_levels[j], totals[end], terms[end],
                           branch_terms, cell_terms);
    }
}

FA_INLINE double FA(sum_of_terms)(const grower *g, double *x, int32_t n) {
    FA(to_terms)(g, x, n);
    double sum = 0;
    for (int32_t i = 0; i < n; i++) sum += x[i];
    return sum;
}

/* A feature of many levels. Within a level, a sorted list is in order of class. */
static int FA(search_levels)(grower *g, const list *l, int32_t source) {
    const fa_pet_data *data = g->data;
    /* There are no cuts here, so their arrays are free. */
    double *branches = g->cut_scores, *cells = g->cut_lefts, branch = 0, cell = 0, known = 0;
    int32_t n_branches = 0, n_cells = 0, n_heavy = 0, slot = 0;
    for (int32_t i = 0; i < l->length[ABOVE]; i++) {
        const row_info row = g->info[l->entries[i] >> data->shift];
        const int32_t new_branch = l->entries[i] & FIRST;
        const int32_t new_cell = new_branch | (row.slot != slot);
        branch = branch * !new_branch + row.weight;
        cell = cell * !new_cell + row.weight;
        branches[(n_branches += new_branch) - 1] = branch;
        cells[(n_cells += new_cell) - 1] = cell;
        slot = row.slot;
    }
    uint8_t *many_levels = &g->many_levels[data->n_counted + l->column];
    if (g->is_root) *many_levels = FA(are_many)(g, n_branches);
    for (int32_t i = 0; i < n_branches; i++)
        n_heavy += branches[i] >= data->in.min_leaf - TOLERANCE;
    if (n_heavy < 2) return 0;
    const entry *entries;
    fa_pet_known_rows(g, l, &entries);
    for (int32_t i = 0; i < g->n_classes; i++) known += g->known[i];
    FA(propose_levels)(g, data->columns[l->column].feature, source, *many_levels, known,
                       FA(sum_of_terms)(g, g->known, g->n_classes),
                       FA(sum_of_terms)(g, branches, n_branches),
                       FA(sum_of_terms)(g, cells, n_cells));
    return 1;
}
