/* Making the chosen split: handing a node's rows and lists to its children. */
#include "state.h"

static int add_children(grower *g, const part *p, int32_t n_children) {
    fa_pet_tree *tree = g->tree;
    node *nodes =
        with_room(tree->nodes, &tree->node_room, tree->n_nodes + n_children, sizeof(node));
    if (!nodes) return 0;
    tree->nodes = nodes;
    memset(nodes + tree->n_nodes, 0, n_children * sizeof(node));
    nodes[p->node].feature = p->split.feature;
    nodes[p->node].first_child = (int32_t)tree->n_nodes;
    nodes[p->node].n_children = n_children;
    tree->n_nodes += n_children;
    return 1;
}

/* Takes over what `p` owns. */
static int push(grower *g, part *p) {
    part *stack = with_room(g->stack, &g->part_room, g->n_parts + 1, sizeof(part));
    if (!stack) return 0;
    g->stack = stack;
    stack[g->n_parts++] = *p;
    *p = (part){0};
    return 1;
}

/* The most entries that `n_rows` of a part's rows can have. */
static int64_t most_entries(const part *p, int32_t n_rows) {
    int64_t n_entries = 0;
    for (int32_t j = 0; j < p->n_lists; j++) {
        const int32_t length = full_length(&p->lists[j]);
        n_entries += length < n_rows ? length : n_rows;
    }
    return n_entries;
}

static int allocate_child_lists(const part *p, part *child) {
    return allocate_lists(child, p->n_lists, most_entries(p, child->n_rows));
}

static void inherit_lists(part *p, part *child) {
    child->lists = p->lists;
    child->n_lists = p->n_lists;
    p->lists = NULL;
}

/* The usual split: in two, with no row shared. The smaller side moves out, and the
 * larger stays where it is, to be taken second. That bounds the stack by log n. */
static int split_in_two(grower *g, part *p, const entry *entries, int32_t position) {
    const kernels *run = g->data->run;
    const int32_t first_child = g->tree->nodes[p->node].first_child;
    const int right_moves = 2 * position > p->n_rows;
    part small = {.node = first_child + right_moves}, large = {.node = first_child + !right_moves};
    small.n_rows = right_moves ? p->n_rows - position : position;
    large.n_rows = p->n_rows - small.n_rows;
    small.rows = malloc(((size_t)small.n_rows + PAD) * sizeof(entry));
    if (!small.rows) return 0;
    set_bits(g, entries + (right_moves ? position : 0), small.n_rows);
    run->partition_rows(g, p->rows, p->n_rows, small.rows);
    large.rows = p->rows;
    p->rows = NULL;

    const int small_open = fa_pet_open(g, &small), large_open = fa_pet_open(g, &large);
    int ok = small_open >= 0 && large_open >= 0;
    node *children = g->tree->nodes + first_child;
    for (int i = 0; i < 2; i++)
        children[i].share = children[i].weight / (children[0].weight + children[1].weight);
    if (ok && small_open && large_open) {
        ok = allocate_child_lists(p, &small);
        if (ok) run->partition(g, MOVE_SET, g->bits, p, p, &small);
    } else if (ok && (small_open || large_open)) {
        run->partition(g, small_open ? KEEP_SET : KEEP_CLEAR, g->bits, p, p, NULL);
    }
    clear_bits(g, small.rows, small.n_rows);
    if (small_open || large_open) inherit_lists(p, large_open ? &large : &small);
    ok = ok && (!large_open || push(g, &large)) && (!small_open || push(g, &small));
    fa_pet_release(&small);
    fa_pet_release(&large);
    return ok;
}

static void assign(grower *g, const entry *entries, int32_t n, int32_t branch) {
    const int shift = g->data->shift;
    for (int32_t i = 0; i < n; i++) g->branch[entries[i] >> shift] = branch;
}

static void assign_by_cut(grower *g, const part *p, const list *l, const entry *entries,
                          int32_t n, int32_t position) {
    /* The rows that a list leaves out are its zeros, or else unknown. */
    assign(g, p->rows, p->n_rows, l->sparse ? position <= l->length[BELOW] : MISSING);
    assign(g, entries, position, 0);
    assign(g, entries + position, n - position, 1);
    assign(g, l->entries + known_length(l), l->length[UNKNOWN], MISSING);
}

/* Numbers the levels that the node holds, and lists their codes in `g->positions`. */
static int32_t assign_by_level(grower *g, const part *p) {
    const fa_pet_data *data = g->data;
    int32_t n_branches = 0;
    if (p->split.source >= 0) {
        const list *l = &p->lists[p->split.source];
        assign(g, p->rows, p->n_rows, MISSING);
        for (int32_t i = 0; i < l->length[ABOVE]; i++) {
            const int32_t row = l->entries[i] >> data->shift;
            if (l->entries[i] & FIRST)
                g->positions[n_branches++] = (int32_t)fa_pet_value(data, row, p->split.feature);
            g->branch[row] = n_branches - 1;
        }
        return n_branches;
    }
    const counted *c = &data->counted[~p->split.source];
    const uint32_t *cells = data->cells + ~p->split.source;
    int32_t branch_of[MAX_COUNTED_LEVELS + 1] = {0};
    for (int32_t i = 0; i < p->n_rows; i++) {
        const int64_t row = p->rows[i] >> data->shift;
        branch_of[g->branch[row] = cells[row * data->n_counted] - c->first_cell] = 1;
    }
    for (int32_t level = 0; level < c->n_levels; level++) {
        if (!branch_of[level]) continue;
        g->positions[n_branches] = level;
        branch_of[level] = n_branches++;
    }
    branch_of[c->n_levels] = MISSING;
    for (int32_t i = 0; i < p->n_rows; i++) {
        int32_t *branch = &g->branch[p->rows[i] >> data->shift];
        *branch = branch_of[*branch];
    }
    return n_branches;
}

/* A child in the making. Index -1 of an array of them gathers the rows of no branch. */
typedef struct {
    part part;
    double known;
    int32_t start, n_known; /* its rows, in `g->positions` */
    int32_t last_group;
    entry *next, *run_start;
    int open;
} branch;

static void group_rows(grower *g, const part *p, branch *branches, int32_t n_branches) {
    const int shift = g->data->shift;
    for (int32_t i = 0; i < p->n_rows; i++) {
        branch *b = &branches[g->branch[p->rows[i] >> shift]];
        b->known += weight_of(g, p, i);
        b->n_known++;
    }
    for (int32_t j = MISSING, end = 0; j < n_branches; j++)
        branches[j].start = end += branches[j].n_known;
    for (int32_t i = p->n_rows; i--;)
        g->positions[--branches[g->branch[p->rows[i] >> shift]].start] = i;
}

/* Merges a branch's own rows with its share of those that lack the value. */
static int gather_rows(const grower *g, const part *p, branch *b, int32_t n_missing) {
    part *child = &b->part;
    const int32_t n = child->n_rows = b->n_known + n_missing;
    const int32_t *own = g->positions + b->start, *missing = g->positions;
    child->rows = malloc(((size_t)n + PAD) * sizeof(entry));
    if (!child->rows) return 0;
    if (!n_missing && !p->weights) {
        for (int32_t i = 0; i < n; i++) child->rows[i] = p->rows[own[i]];
        return 1;
    }
    if (!(child->weights = malloc(n * sizeof(double)))) return 0;
    const double share = g->tree->nodes[child->node].share;
    for (int32_t i = 0, j = 0; i + j < n;) {
        const int shared = j < n_missing && (i == b->n_known || missing[j] < own[i]);
        const int32_t source = shared ? missing[j] : own[i];
        child->rows[i + j] = p->rows[source];
        child->weights[i + j] = weight_of(g, p, source) * (shared ? share : 1);
        i += !shared;
        j += shared;
    }
    return 1;
}

FA_INLINE void deliver(branch *b, entry e, int32_t group) {
    *b->next++ = (e & ~FIRST) | (b->last_group != group);
    b->last_group = group;
}

/* Hands the lists to many children in one pass. */
static void distribute(const grower *g, const part *p, branch *branches, branch **open,
                       int32_t n_open) {
    const int shift = g->data->shift;
    for (int32_t k = 0; k < n_open && p->n_lists; k++) {
        open[k]->next = open[k]->part.lists[0].entries;
        open[k]->part.n_lists = 0;
    }
    for (const list *l = p->lists; l < p->lists + p->n_lists; l++) {
        if (!known_length(l)) continue;
        for (int32_t k = 0; k < n_open; k++) {
            list *own = &open[k]->part.lists[open[k]->part.n_lists++];
            *own = *l;
            own->entries = open[k]->run_start = open[k]->next;
            own->length[BELOW] = own->length[UNKNOWN] = 0;
            open[k]->last_group = -1;
        }
        const entry *e = l->entries;
        for (int32_t run = BELOW, group = 0; run <= UNKNOWN; run++) {
            if (run != ABOVE && !l->length[run]) continue;
            for (const entry *end = e + l->length[run]; e < end; e++) {
                const int32_t j = g->branch[*e >> shift];
                group += *e & FIRST;
                if (branches[j].open) deliver(&branches[j], *e, group);
                for (int32_t k = 0; j == MISSING && k < n_open; k++) deliver(open[k], *e, group);
            }
            for (int32_t k = 0; k < n_open; k++) {
                branch *b = open[k];
                b->part.lists[b->part.n_lists - 1].length[run] = (int32_t)(b->next - b->run_start);
                b->run_start = b->next;
            }
        }
    }
}

/* A pass of vector code for each child is quicker, up to this many. */
#define MAX_FILTERS (g->data->in.isa == FA_PORTABLE ? 2 : 6)

/* Gives the open children their lists. If `heir`, the first takes over the parent's. */
static int hand_lists(grower *g, part *p, branch *branches, branch **open, int32_t n_open,
                      int heir) {
    for (int32_t k = heir; k < n_open; k++)
        if (!allocate_child_lists(p, &open[k]->part)) return 0;
    const int many = n_open > MAX_FILTERS;
    if (many) {
        open[0]->open = !heir;
        distribute(g, p, branches, open + heir, n_open - heir);
    }
    for (int32_t k = many ? heir : n_open; k--;) {
        part *child = &open[k]->part, *kept = k < heir ? p : child;
        set_bits(g, child->rows, child->n_rows);
        g->data->run->partition(g, KEEP_SET, g->bits, p, kept, NULL);
        clear_bits(g, child->rows, child->n_rows);
        if (kept == p) inherit_lists(p, child);
    }
    return 1;
}

/* Any split, with each row's branch in `g->branch`. Every child gets all the rows that
 * lack the value, and room in every sparse list, so to bound memory only some are made
 * at once: the parent then goes back on the stack. */
static int split_in_many(grower *g, part *p) {
    const int32_t first_child = g->tree->nodes[p->node].first_child;
    const int32_t n_branches = g->tree->nodes[p->node].n_children;
    branch *memory = calloc((size_t)n_branches + 1, sizeof(branch) + sizeof(branch *));
    if (!memory) return 0;
    branch *branches = memory + 1, **open = (branch **)(branches + n_branches);
    group_rows(g, p, branches, n_branches);
    double known = 0;
    for (int32_t j = 0; j < n_branches; j++) known += branches[j].known;

    int ok = 1;
    int32_t n_open = 0, j = p->next_branch;
    int64_t room = 3 * (p->n_rows + most_entries(p, p->n_rows));
    for (; ok && j < n_branches && room > 0; j++) {
        branch *b = &branches[j];
        b->part.node = first_child + j;
        g->tree->nodes[b->part.node].share = b->known / known;
        ok = gather_rows(g, p, b, branches[MISSING].n_known) &&
             (b->open = fa_pet_open(g, &b->part)) >= 0;
        if (!ok || !b->open) {
            fa_pet_release(&b->part);
            continue;
        }
        room -= b->part.n_rows + most_entries(p, b->part.n_rows);
        open[n_open++] = b;
        if (b->part.n_rows > open[0]->part.n_rows) {
            open[n_open - 1] = open[0];
            open[0] = b;
        }
    }
    p->next_branch = j;
    const int done = j == n_branches;
    ok = ok && hand_lists(g, p, branches, open, n_open, done && n_open) && (done || push(g, p));
    for (int32_t k = 0; k < n_open; k++) {
        ok = ok && push(g, &open[k]->part);
        fa_pet_release(&open[k]->part);
    }
    free(memory);
    return ok;
}

int fa_pet_split(grower *g, part *p) {
    if (g->data->in.n_levels[p->split.feature] != NUMERIC) {
        const int32_t n_branches = assign_by_level(g, p);
        if (!p->next_branch && !add_children(g, p, n_branches)) return 0;
        node *children = g->tree->nodes + g->tree->nodes[p->node].first_child;
        for (int32_t j = 0; j < n_branches; j++) children[j].level = g->positions[j];
        return split_in_many(g, p);
    }
    const list *l = &p->lists[p->split.source];
    const entry *entries = l->entries;
    const int32_t n = l->sparse ? fa_pet_known_rows(g, l, &entries) : l->length[ABOVE];
    int32_t position = p->split.position;
    if (position < 0) position = locate(g, entries, n, (uint32_t)p->split.left);
    if (!add_children(g, p, 2)) return 0;
    node *t = &g->tree->nodes[p->node];
    t->column = l->column;
    t->before = entries[position - 1] >> g->data->shift;
    t->after = entries[position] >> g->data->shift;
    if (!l->sparse && n == p->n_rows && !p->weights) return split_in_two(g, p, entries, position);
    assign_by_cut(g, p, l, entries, n, position);
    return split_in_many(g, p);
}
