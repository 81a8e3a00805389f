/* A node's rows: counting their classes, and reading a list's known ones. */
#include "state.h"

void fa_pet_release(part *p) {
    free(p->rows);
    free(p->weights);
    free(p->lists);
    p->rows = NULL;
    p->weights = NULL;
    p->lists = NULL;
}

/* Counts the classes of a new node. Returns 1 if it may be split, 0 if it is a leaf,
 * and -1 without memory. */
int fa_pet_open(grower *g, part *p) {
    const fa_pet_data *data = g->data;
    fa_pet_tree *tree = g->tree;
    const int32_t most = p->n_rows < data->in.n_classes ? p->n_rows : data->in.n_classes;
    class_count *classes =
        with_room(tree->classes, &tree->class_room, tree->n_classes + most, sizeof *classes);
    if (!classes) return -1;
    tree->classes = classes;

    node *t = &tree->nodes[p->node];
    t->first_class = tree->n_classes;
    const entry *rows = p->rows;
    const uint32_t mask = weight_mask(g);
    double largest = 0;
    for (int32_t start = 0, stop; start < p->n_rows; start = stop) {
        const int32_t label = data->in.labels[data->original[rows[start] >> data->shift]];
        const entry end = (entry)data->class_end[label] << data->shift;
        stop = start + 1;
        if (rows[p->n_rows - 1] < end) stop = p->n_rows;
        for (int32_t span = p->n_rows - stop; span; span /= 2)
            stop += (span - span / 2) & -(rows[stop + span / 2] < end);
        double weight = 0;
        if (g->packed_root && !p->weights) {
            uint32_t sum = 0;
            for (int32_t i = start; i < stop; i++) sum += rows[i] >> 1 & mask;
            weight = sum;
        } else {
            for (int32_t i = start; i < stop; i++) weight += weight_of(g, p, i);
        }
        classes[tree->n_classes++] = (class_count){weight, label, stop - start};
        t->n_classes++;
        t->weight += weight;
        if (weight > largest) largest = weight;
    }
    t->errors = t->weight - largest;
    return t->errors >= TOLERANCE && t->weight >= 2 * data->in.min_leaf - TOLERANCE;
}

/* Totals each class's known weight in `g->known`, and returns the list's known rows in
 * order, with one stand-in for each class's zeros. Returns 0 if no cut is possible. */
int32_t fa_pet_known_rows(grower *g, const list *l, const entry **entries) {
    const int shift = g->data->shift;
    const int32_t n = known_length(l), n_classes = g->n_classes;
    *entries = l->entries;
    if (!l->sparse && n == g->n_rows) {
        for (int32_t slot = 0; slot < n_classes; slot++) g->known[slot] = g->classes[slot].weight;
        return n;
    }
    memset(g->known, 0, n_classes * sizeof(double));
    if (!l->sparse) {
        for (int32_t i = 0; i < n; i++) {
            const row_info *row = &g->info[l->entries[i] >> shift];
            g->known[row->slot] += row->weight;
        }
        return n;
    }

    /* One side of any cut holds no zeros. */
    double listed = 0;
    for (int32_t i = 0; i < n && listed < 25; i++) listed += g->info[l->entries[i] >> shift].weight;
    if (listed < 25 && listed < g->data->in.min_leaf - TOLERANCE) return 0;
    row_info *zeros = g->info + g->data->in.n_rows;
    for (int32_t slot = 0; slot < n_classes; slot++) {
        zeros[slot] = (row_info){g->classes[slot].weight, slot, 0};
        g->tally[slot] = g->classes[slot].n_rows;
    }
    for (int32_t i = 0; i < full_length(l); i++) {
        const row_info *row = &g->info[l->entries[i] >> shift];
        g->known[row->slot] += i < n ? row->weight : 0;
        zeros[row->slot].weight -= row->weight;
        g->tally[row->slot]--;
    }
    entry *const start = g->expanded + l->length[BELOW], *next = start;
    memcpy(g->expanded, l->entries, l->length[BELOW] * sizeof(entry));
    for (int32_t slot = 0; slot < n_classes; slot++) {
        if (!g->tally[slot]) continue;
        g->known[slot] += zeros[slot].weight;
        zeros[slot].count = g->whole ? (int32_t)zeros[slot].weight : 0;
        *next = (entry)(g->data->in.n_rows + slot) << shift | (next == start);
        next++;
    }
    memcpy(next, l->entries + l->length[BELOW], l->length[ABOVE] * sizeof(entry));
    *entries = g->expanded;
    return (int32_t)(next - g->expanded) + l->length[ABOVE];
}
