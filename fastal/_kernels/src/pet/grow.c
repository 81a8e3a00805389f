/* Growing one tree, depth first, on a stack of our own. */
#include "state.h"

/* Hands out pieces of one allocation; with no `base`, it only adds up their sizes. */
typedef struct {
    char *base;
    size_t used;
} arena;

static void *take(arena *a, size_t n_items, size_t item_size) {
    void *piece = a->base ? a->base + a->used : NULL;
    a->used += (n_items * item_size + 63) / 64 * 64;
    return piece;
}

static size_t bit_words(const fa_pet_data *data) { return data->in.n_rows / 32 + 64; }

static void carve(grower *g, arena *a) {
    const fa_pet_data *data = g->data;
    const size_t n_classes = data->in.n_classes, n = data->in.n_rows + n_classes + PAD;
    const size_t n_batched = n + BATCH_CUTS;
    const size_t n_features = (size_t)data->n_counted + data->n_columns;
    g->row_weight = take(a, n, sizeof(double));
    g->many_levels = take(a, n_features, 1);
    g->candidates = take(a, n_features, sizeof(candidate));
    g->bits = take(a, bit_words(data), sizeof(uint32_t));
    g->sums = take(a, n_batched, sizeof(uint32_t));
    g->branch = take(a, n, sizeof(int32_t));
    g->positions = take(a, n, sizeof(int32_t));
    g->expanded = take(a, n_batched, sizeof(entry));
    g->info = take(a, n, sizeof(row_info));
    g->pairs = take(a, n, sizeof(pair));
    g->slots = take(a, n, sizeof(uint16_t));
    g->cuts = take(a, n, sizeof(pair));
    g->both_sides = take(a, n_classes > 2 ? 8 * n : 0, sizeof(double));
    g->known = take(a, n_classes, sizeof(double));
    g->left = take(a, n_classes, sizeof(double));
    g->term = take(a, 2 * n_classes + 2, sizeof(double));
    g->tally = take(a, n_classes, sizeof(int32_t));
    g->cell_counts = take(a, data->n_cells, sizeof(double));
    g->cell_totals = take(a, data->n_cells, sizeof(double));
    g->cell_terms = take(a, data->n_cells, sizeof(double));
    g->rough_lefts = take(a, n_batched, sizeof(float));
    g->rough_seconds = take(a, n_batched, sizeof(float));
    g->rough_scores = take(a, n_batched, sizeof(float));
    g->cut_scores = take(a, n, sizeof(double));
    g->cut_lefts = take(a, n, sizeof(double));
    g->cut_rights = take(a, n, sizeof(double));
    g->class_lefts = take(a, n, sizeof(double));
    g->class_rights = take(a, n, sizeof(double));
}

/* Weighs the rows, and leaves each one's stamp for the partition in `g->sums`. */
static void weigh_rows(grower *g, const double *weights) {
    const fa_pet_data *data = g->data;
    const int32_t n = data->in.n_rows, *original = data->original;
    uint32_t *stamps = g->sums, all_bits = 0;
    int whole = 1;
    int64_t total = 0;
    for (int32_t row = 0; row < n; row++) {
        const double weight = weights[original[row]];
        const int32_t count = weight < 1 << 24 ? (int32_t)weight : 0;
        g->row_weight[row] = weight;
        stamps[row] = (uint32_t)count << 1;
        whole &= count == weight;
        all_bits |= count;
        total += count;
    }
    g->whole_root = whole;
    g->packed_root = whole && all_bits <= weight_mask(g) && total <= INT32_MAX;
}

static int push_root(grower *g) {
    const fa_pet_data *data = g->data;
    fa_pet_tree *tree = g->tree;
    const int32_t n_rows = data->in.n_rows;
    tree->nodes = with_room(NULL, &tree->node_room, 1, sizeof(node));
    g->stack = with_room(NULL, &g->part_room, 1, sizeof(part));
    if (!tree->nodes || !g->stack) return 0;
    tree->nodes[tree->n_nodes++] = (node){0};
    part *root = &g->stack[g->n_parts++];
    *root = (part){0};
    entry *rows = root->rows = malloc(((size_t)n_rows + PAD) * sizeof(entry));
    if (!rows) return 0;

    int32_t n = 0;
    for (int32_t row = 0; row < n_rows; row++) {
        rows[n] = (entry)row << data->shift | (g->packed_root ? g->sums[row] : 0) | FIRST;
        n += g->row_weight[row] > 0;
    }
    root->n_rows = n;
    const int open = fa_pet_open(g, root);
    if (open <= 0) {
        fa_pet_release(&g->stack[--g->n_parts]);
        return !open;
    }

    part all = {0};
    if (!allocate_lists(&all, data->n_columns, 0)) return 0;
    int64_t n_entries = 0;
    for (int32_t j = 0; j < data->n_columns; j++) {
        const int32_t length = full_length(&data->columns[j].sorted);
        all.lists[j] = data->columns[j].sorted;
        n_entries += length < n ? length : n;
    }
    const int allocated = allocate_lists(root, data->n_columns, n_entries);
    if (allocated && g->packed_root) {
        data->run->partition(g, STAMP, g->sums, &all, root, NULL);
    } else if (allocated) {
        set_bits(g, rows, n);
        data->run->partition(g, KEEP_SET, g->bits, &all, root, NULL);
        clear_bits(g, rows, n);
    }
    fa_pet_release(&all);
    return allocated;
}

/* The first feature of highest gain ratio, among those of at least average gain. */
static const candidate *choose(const grower *g) {
    const candidate *const candidates = g->candidates, *chosen = NULL;
    double sum = 0, best = 0;
    int32_t count = 0;
    for (int32_t i = 0; i < g->n_candidates; i++) {
        if (!candidates[i].in_mean && !g->all_many_levels) continue;
        sum += candidates[i].gain;
        count++;
    }
    if (!count) return NULL;
    const double least_gain = sum / count - 1e-3;
    for (int32_t i = 0; i < g->n_candidates; i++) {
        const double ratio = candidates[i].gain >= least_gain ? candidates[i].ratio : 0;
        best = ratio > best ? ratio : best;
    }
    for (int32_t i = 0; best > TOLERANCE && i < g->n_candidates; i++) {
        const candidate *c = &candidates[i];
        if (c->ratio < best - TOLERANCE || c->gain < least_gain) continue;
        if (!chosen || c->feature < chosen->feature) chosen = c;
    }
    return chosen;
}

static void enter(grower *g, const part *p) {
    const node *t = &g->tree->nodes[p->node];
    g->classes = g->tree->classes + t->first_class;
    g->n_classes = t->n_classes;
    g->n_rows = p->n_rows;
    g->weight = t->weight;
    g->whole = g->whole_root && !p->weights && t->weight < g->data->table_size;
    g->packed = g->whole && g->packed_root;
    g->is_root = !p->node;
    g->tabled = 0;
    g->n_candidates = 0;
}

static int search(grower *g, part *p) {
    const fa_pet_data *data = g->data;
    data->run->search(g, p);
    if (g->is_root && !data->has_numeric) {
        /* With no other kind of feature, those of many levels make the mean after all. */
        g->all_many_levels = !memchr(g->many_levels, 0, data->in.n_features);
    }
    const candidate *chosen = choose(g);
    if (chosen) p->split = *chosen;
    return chosen != NULL;
}

fa_pet_tree *fa_pet_grow(const fa_pet_data *data, const double *weights) {
    grower g = {0};
    arena scratch = {0};
    g.data = data;
    carve(&g, &scratch);
    scratch = (arena){malloc(scratch.used), 0};
    g.tree = calloc(1, sizeof(fa_pet_tree));
    int ok = scratch.base && g.tree;
    if (ok) {
        carve(&g, &scratch);
        memset(g.bits, 0, bit_words(data) * sizeof(uint32_t));
        memset(g.many_levels, 0, (size_t)data->n_counted + data->n_columns);
        g.tree->data = data;
        weigh_rows(&g, weights);
        ok = push_root(&g);
    }
    while (g.n_parts) {
        part p = g.stack[--g.n_parts];
        if (ok && g.tree->n_nodes <= data->in.max_nodes) {
            enter(&g, &p);
            if (p.next_branch || search(&g, &p)) ok = fa_pet_split(&g, &p);
        }
        fa_pet_release(&p);
    }
    ok = ok && (g.tree->n_nodes > data->in.max_nodes || fa_pet_finish(&g));
    free(g.stack);
    free(scratch.base);
    if (ok) return g.tree;
    fa_pet_free_tree(g.tree);
    return NULL;
}
