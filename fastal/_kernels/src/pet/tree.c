/* A grown tree: collapsing it, setting its thresholds, and writing it out as binary nodes. */
#include "state.h"

/* Stands for the children `first` to `last` of the node `source`, reached by the codes
 * `low` to `high`. With no children, it is that node as a leaf. */
struct binary_node {
    double left_share;
    float threshold;
    int32_t left, source, first, last, low, high;
};

/* Turns into leaves the subtrees that make no fewer errors than their roots would. */
static void collapse(fa_pet_tree *tree) {
    for (int64_t i = tree->n_nodes; i--;) {
        node *t = &tree->nodes[i];
        if (!t->n_children) continue;
        double errors = 0;
        for (int32_t j = 0; j < t->n_children; j++)
            errors += tree->nodes[t->first_child + j].errors;
        if (errors >= t->errors - 1e-3) t->n_children = 0;
        t->errors = errors;
    }
}

/* Whether any of the tree's rows is among the zeros that a sparse column leaves out. */
static int has_zeros(const grower *g, const column *c) {
    int32_t n_zeros = 0;
    for (int32_t i = 0; i < g->tree->nodes[0].n_classes; i++) n_zeros += g->tree->classes[i].n_rows;
    for (int32_t i = 0; i < full_length(&c->sorted); i++)
        n_zeros -= g->row_weight[c->sorted.entries[i] >> g->data->shift] > 0;
    return n_zeros > 0;
}

/* A search for the first of a column's values above the middle of a cut. */
typedef struct {
    node *cut;
    const float *at;
    double middle;
    int32_t span;
} value_search;

#define N_SEARCHES 16

/* Each step of a search misses the cache, so several go in lockstep. */
static void finish_searches(const grower *g, value_search *searches, int n) {
    for (int32_t longest = g->data->in.n_rows; longest; longest /= 2) {
        for (value_search *s = searches; s < searches + n; s++) {
            if (!s->span) continue;
            s->at += (s->span - s->span / 2) & -(s->at[s->span / 2] <= s->middle);
            s->span /= 2;
        }
    }
    for (const value_search *s = searches; s < searches + n; s++) {
        const column *c = &g->data->columns[s->cut->column];
        float best = s->cut->threshold;
        for (ptrdiff_t i = s->at - c->values; i-- && c->values[i] > best;)
            if (g->row_weight[c->sorted.entries[i] >> g->data->shift] > 0) best = c->values[i];
        if (c->sorted.sparse && best < 0 && s->middle >= 0 && has_zeros(g, c)) best = 0;
        s->cut->threshold = best + 0.0f;
    }
}

/* For a feature of ranks, the last rank whose value is not above the middle. */
static double middle_of(const fa_pet_input *in, int32_t feature, float before, float after) {
    if (!in->origins || in->origins[feature] < 0) return ((double)before + after) / 2;
    const double *value = in->distinct + in->origins[feature];
    int64_t low = (int64_t)before, high = (int64_t)after;
    const double middle = (value[low] + value[high]) / 2;
    while (high - low > 1) {
        const int64_t rank = low + (high - low) / 2;
        if (value[rank] <= middle) low = rank;
        else high = rank;
    }
    return (double)low;
}

/* A threshold is the tree's largest training value not above the middle of its cut. */
static void set_thresholds(const grower *g) {
    const fa_pet_data *data = g->data;
    value_search searches[N_SEARCHES];
    int n = 0;
    for (node *t = g->tree->nodes; t < g->tree->nodes + g->tree->n_nodes; t++) {
        if (!t->n_children || data->in.n_levels[t->feature] != NUMERIC) continue;
        const column *c = &data->columns[t->column];
        t->threshold = fa_pet_value(data, t->before, t->feature);
        const float after = fa_pet_value(data, t->after, t->feature);
        const double middle = middle_of(&data->in, t->feature, t->threshold, after);
        searches[n++] = (value_search){t, c->values, middle, known_length(&c->sorted)};
        if (n < N_SEARCHES) continue;
        finish_searches(g, searches, n);
        n = 0;
    }
    finish_searches(g, searches, n);
}

static binary_node as_leaf(int32_t source) {
    return (binary_node){.left = -1, .source = source, .last = -1};
}

static binary_node as_subtree(const fa_pet_tree *tree, int32_t source) {
    const node *t = &tree->nodes[source];
    binary_node b = as_leaf(source);
    if (!t->n_children) return b;
    b.first = t->first_child;
    b.last = t->first_child + t->n_children - 1;
    /* The code -1 is a level that no training row had. */
    b.low = -1;
    b.high = tree->data->in.n_levels[t->feature] - 1;
    return b;
}

static binary_node settled(const fa_pet_tree *tree, binary_node b) {
    const int arrived = b.first == b.last && b.low == b.high;
    return arrived ? as_subtree(tree, b.first) : b;
}

/* Gives `b` its test: it halves the branches, or parts the last from codes with none. */
static void expand(const fa_pet_tree *tree, binary_node *b, binary_node *children) {
    const node *t = &tree->nodes[b->source], *nodes = tree->nodes;
    if (tree->data->in.n_levels[t->feature] == NUMERIC) {
        b->threshold = t->threshold;
        b->left_share = nodes[b->first].share;
        children[0] = as_subtree(tree, b->first);
        children[1] = as_subtree(tree, b->last);
        return;
    }
    const int32_t middle = b->first + (b->last - b->first) / 2;
    const int gap_below = b->first == b->last && b->low < nodes[middle].level;
    const int32_t code = nodes[middle].level - gap_below;
    binary_node left = *b, right = *b;
    left.high = code;
    right.low = code + 1;
    if (b->first < b->last) {
        double shares[2] = {0, 0};
        for (int32_t i = b->first; i <= b->last; i++) shares[i > middle] += nodes[i].share;
        /* The shares of minute weights may all have underflowed. */
        b->left_share = shares[0] > 0 ? shares[0] / (shares[0] + shares[1]) : 0;
        left.last = middle;
        right.first = middle + 1;
    } else {
        b->left_share = !gap_below;
        *(gap_below ? &left : &right) = as_leaf(b->source);
    }
    b->threshold = (float)code;
    children[0] = settled(tree, left);
    children[1] = settled(tree, right);
}

int fa_pet_finish(const grower *g) {
    fa_pet_tree *tree = g->tree;
    collapse(tree);
    set_thresholds(g);
    tree->binary = with_room(NULL, &tree->binary_room, tree->n_nodes, sizeof(binary_node));
    if (!tree->binary) return 0;
    tree->binary[tree->n_binary++] = as_subtree(tree, 0);
    for (int64_t i = 0; i < tree->n_binary; i++) {
        if (tree->binary[i].last < 0) {
            node *t = &tree->nodes[tree->binary[i].source];
            if (!t->value) t->value = (int32_t)++tree->n_values;
            continue;
        }
        binary_node *binary =
            with_room(tree->binary, &tree->binary_room, tree->n_binary + 2, sizeof *binary);
        if (!binary) return 0;
        tree->binary = binary;
        expand(tree, &binary[i], &binary[tree->n_binary]);
        binary[i].left = (int32_t)tree->n_binary;
        tree->n_binary += 2;
    }
    return 1;
}

int64_t fa_pet_size(const fa_pet_tree *tree) { return tree->n_binary; }

int64_t fa_pet_count_values(const fa_pet_tree *tree) { return tree->n_values; }

void fa_pet_export(const fa_pet_tree *tree, const fa_pet_output *out) {
    const int32_t n_present = tree->nodes[0].n_classes;
    for (int64_t i = 0; i < tree->n_binary; i++) {
        const binary_node *b = &tree->binary[i];
        const node *t = &tree->nodes[b->source];
        const int leaf = b->last < 0;
        out->feature[i] = leaf ? 0 : t->feature;
        out->threshold[i] = leaf ? 0 : b->threshold;
        out->left_share[i] = leaf ? 0 : b->left_share;
        out->left[i] = leaf ? -1 : b->left;
        out->right[i] = leaf ? -1 : b->left + 1;
        out->value_row[i] = leaf ? out->first_value + t->value - 1 : 0;
    }
    for (const node *t = tree->nodes; t < tree->nodes + tree->n_nodes; t++) {
        if (!t->value || !out->values) continue;
        /* Laplace's correction counts the classes that the root has, and no other. */
        double *values = out->values + (out->first_value + t->value - 1) * tree->data->in.n_classes;
        const double total = t->weight + n_present, unseen = 1 / total;
        const class_count *own = tree->classes + t->first_class;
        for (int32_t j = 0; j < n_present; j++) values[tree->classes[j].label] = unseen;
        for (int32_t j = 0; j < t->n_classes; j++)
            values[own[j].label] = (own[j].weight + 1) / total;
    }
}

int64_t fa_pet_count_classes(const fa_pet_tree *tree) {
    int64_t count = 0;
    for (const node *t = tree->nodes; t < tree->nodes + tree->n_nodes; t++)
        count += t->value ? t->n_classes : 0;
    return count;
}

void fa_pet_export_compact(const fa_pet_tree *tree, const fa_pet_compact *out) {
    const int32_t n_present = tree->nodes[0].n_classes;
    for (int32_t j = 0; j < n_present; j++) out->pattern[tree->classes[j].label] = 1;
    /* Leaves were numbered as the binary nodes first met them. */
    for (int64_t i = 0, leaf = 0, entry = 0; i < tree->n_binary; i++) {
        const node *t = &tree->nodes[tree->binary[i].source];
        if (tree->binary[i].last >= 0 || t->value != leaf + 1) continue;
        const double total = t->weight + n_present;
        const class_count *own = tree->classes + t->first_class;
        out->floors[leaf] = 1 / total;
        out->sizes[leaf++] = t->n_classes;
        for (int32_t j = 0; j < t->n_classes; j++, entry++)
            out->classes[entry] = own[j].label, out->amounts[entry] = (own[j].weight + 1) / total;
    }
}

void fa_pet_free_tree(fa_pet_tree *tree) {
    if (!tree) return;
    free(tree->nodes);
    free(tree->classes);
    free(tree->binary);
    free(tree);
}
