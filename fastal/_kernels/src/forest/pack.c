/* Turns trees into the forms that the scan reads. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "forest/forest.h"

#define UNSET UINT32_MAX

/* A float32 is at most `threshold` exactly when it is at most this. Never -0. */
static float round_down(double threshold) {
    if (threshold > FLT_MAX) return INFINITY;
    if (threshold < -FLT_MAX) return -INFINITY;
    const float nearest = (float)threshold;
    return (nearest > threshold ? nextafterf(nearest, -INFINITY) : nearest) + 0.0f;
}

static uint32_t slot_of(const fa_forest *forest, int64_t column) {
    int64_t slot = 0;
    for (int64_t n = forest->n_slots; n > 1; n -= n / 2)
        slot += forest->columns[slot + n / 2] <= column ? n / 2 : 0;
    return (uint32_t)slot;
}

static uint32_t hash_row(const double *row, int64_t n) {
    uint64_t hash = 0, bits;
    for (int64_t c = 0; c < n; c++) {
        memcpy(&bits, row + c, sizeof bits);
        hash = (hash ^ hash >> 29 ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15u;
    }
    return (uint32_t)(hash >> 32);
}

/* Numbers a tree's equal leaves alike: most trees have few distinct ones. */
static int64_t number_leaf(const fa_arrays *in, int64_t row, fa_tree *tree, int64_t *distinct,
                           uint32_t *buckets, uint32_t mask) {
    const int64_t n = in->n_classes;
    const double *leaf = in->values + row * n;
    uint32_t at = hash_row(leaf, n) & mask;
    for (; buckets[at] != UNSET; at = (at + 1) & mask)
        if (!memcmp(leaf, in->values + distinct[buckets[at]] * n, (size_t)n * sizeof *leaf))
            return buckets[at];
    for (int64_t c = 0; c < n; c++)
        if (!(leaf[c] >= 0 && leaf[c] <= 1 + 1e-9)) return FA_BAD_VALUE;
    distinct[tree->n_values] = row;
    return buckets[at] = (uint32_t)tree->n_values++;
}

static void mark_smaller_children(fa_node *nodes, int64_t n, uint32_t *sizes) {
    for (int64_t i = n; i--;) {
        sizes[i] = 1;
        if (nodes[i].tag & FA_LEAF) continue;
        const uint32_t *children = sizes + nodes[i].left;
        sizes[i] += children[0] + children[1];
        if (children[1] < children[0]) nodes[i].tag |= FA_RIGHT_SMALLER;
    }
}

static int64_t pack_tree(const fa_arrays *in, int64_t first, int64_t n, fa_forest *forest,
                         fa_tree *tree, int64_t *distinct, uint32_t *work) {
    uint32_t *place = work, *depth = work + n, *buckets = work + 2 * n, n_buckets = 2;
    while (n_buckets <= n) n_buckets *= 2;
    memset(work, 0xff, (size_t)(2 * n + n_buckets) * sizeof *work);
    fa_node *nodes = forest->nodes + tree->root;
    uint32_t next = 1;
    place[0] = depth[0] = 0;
    for (int64_t i = 0; i < n; i++) {
        if (place[i] == UNSET) continue;
        const int64_t at = first + i, left = in->left[at], right = in->right[at];
        if (left < 0) {
            const int64_t row = in->value_row ? in->value_row[at] : at;
            const int64_t value = number_leaf(in, row, tree, distinct, buckets, n_buckets - 1);
            if (value < 0) return value;
            const uint32_t tag = FA_LEAF | (uint32_t)value << FA_VALUE_SHIFT;
            nodes[place[i]] = (fa_node){INFINITY, 0, place[i], tag};
            forest->shares[tree->root + place[i]] = 1;
            tree->depths += depth[i];
            continue;
        }
        if (left <= i || right <= i || left >= n || right >= n || left == right ||
            place[left] != UNSET || place[right] != UNSET)
            return FA_BAD_CHILD;
        const double threshold = in->threshold[at], share = in->share[at];
        if (threshold != threshold) return FA_BAD_THRESHOLD;
        if (!(share >= 0 && share <= 1)) return FA_BAD_SHARE;
        const uint32_t tag = share == 0 ? FA_NAN_RIGHT : share == 1 ? 0 : FA_NAN_BOTH;
        forest->splits_rows |= tag == FA_NAN_BOTH;
        nodes[place[i]] =
            (fa_node){round_down(threshold), slot_of(forest, in->feature[at]), next, tag};
        forest->shares[tree->root + place[i]] = share;
        place[left] = next++;
        place[right] = next++;
        depth[left] = depth[right] = depth[i] + 1;
    }
    mark_smaller_children(nodes, next, work);
    return tree->n_nodes = next;
}

int64_t fa_pack(const fa_arrays *arrays, fa_forest *forest, int64_t *distinct, uint32_t *work) {
    int64_t first = 0, n_nodes = 0, n_values = 0;
    forest->splits_rows = 0;
    for (int64_t t = 0; t < forest->n_trees; first += arrays->sizes[t++]) {
        fa_tree *tree = forest->trees + t;
        *tree = (fa_tree){n_nodes, 0, n_values, 0, 0};
        const int64_t packed =
            pack_tree(arrays, first, arrays->sizes[t], forest, tree, distinct + n_values, work);
        if (packed < 0) return packed;
        n_nodes += packed;
        n_values += tree->n_values;
    }
    return n_values;
}

/* Steps are emitted a few at a time, so that none waits for the one just before it. */
#define ABREAST 8
#define LINE 8 /* a line, in the units of a step's offsets */

typedef struct {
    uint32_t node;
    uint16_t line;
} waiting;

static void schedule_tree(const fa_node *nodes, const uint32_t *high, const uint32_t *low,
                          const uint32_t *leftmost, const fa_program *program, fa_step *steps,
                          fa_gap *gaps) {
    /* Register 0 takes the rows that reach leaves, and register 1 starts with all rows. */
    waiting stack[FA_REGISTERS] = {{0, LINE}}, batch[ABREAST];
    uint16_t spare[FA_REGISTERS];
    int n_waiting = program->n_steps > 0, n_spare = 0;
    for (int line = FA_REGISTERS - 1; line > 1; line--) spare[n_spare++] = (uint16_t)(line * LINE);
    const uint32_t copies = 1u << (program->all_bits - program->bits);

    for (uint32_t done = 0; n_waiting;) {
        /* One at a time and smaller child first, a tree needs only log2(size) more lines. */
        const int n = n_spare < 32 + 2 * ABREAST ? 1 : n_waiting < ABREAST ? n_waiting : ABREAST;
        memcpy(batch, stack + (n_waiting -= n), (size_t)n * sizeof *batch);
        for (int b = 0; b < n; b++, done++) {
            const uint32_t at = batch[b].node;
            const fa_node node = nodes[at];
            uint16_t lines[2] = {0, 0};
            spare[n_spare++] = batch[b].line;
            for (uint32_t turn = 0; turn < 2; turn++) {
                const uint32_t side = turn ^ !(node.tag & FA_RIGHT_SMALLER);
                if (nodes[node.left + side].tag & FA_LEAF) continue;
                lines[side] = spare[--n_spare];
                stack[n_waiting++] = (waiting){node.left + side, lines[side]};
            }
            const uint32_t change = (leftmost[node.left] ^ leftmost[node.left + 1]) |
                                    done % copies << program->bits;
            steps[done] = (fa_step){high[at] * LINE, low[at] * LINE, batch[b].line,
                                    lines[0],        lines[1],       (uint16_t)(change * LINE)};
            gaps[done] = (fa_gap){node.tag & FA_NAN_RIGHT ? (node.slot + 1) * LINE : 0,
                                  node.tag & FA_NAN_BOTH ? (node.slot + 1) * LINE : 0};
        }
    }
}

void fa_schedule(const fa_forest *forest, const uint32_t *high, const uint32_t *low,
                 fa_plan *plan, uint32_t *leftmost) {
    int64_t n_steps = 0;
    plan->n_changes = 1;
    for (int64_t t = 0; t < forest->n_trees; t++) {
        const fa_tree *tree = forest->trees + t;
        const fa_node *nodes = forest->nodes + tree->root;
        for (int64_t i = tree->n_nodes; i--;)
            leftmost[i] = nodes[i].tag & FA_LEAF ? nodes[i].tag >> FA_VALUE_SHIFT
                                                 : leftmost[nodes[i].left];
        fa_program program = {n_steps, tree->n_nodes / 2, leftmost[0], 0, 0};
        while (tree->n_values > (int64_t)1 << program.bits) program.bits++;
        /* With few values, steps would queue to update the same line: give them copies. */
        program.all_bits = program.bits;
        while (program.all_bits < 4 && program.n_steps > 8 << program.all_bits) program.all_bits++;
        if (plan->n_changes < (int64_t)1 << program.all_bits)
            plan->n_changes = (int64_t)1 << program.all_bits;
        schedule_tree(nodes, high + tree->root, low + tree->root, leftmost, &program,
                      plan->steps + n_steps, plan->gaps + n_steps);
        plan->programs[t] = program;
        n_steps += program.n_steps;
    }
}
