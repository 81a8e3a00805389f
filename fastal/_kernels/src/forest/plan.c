/* Ranks each column's thresholds, and compiles the trees to steps on masks. */
#include <math.h>
#include <string.h>

#include "forest/forest.h"
#include "isa.h"

/* Steps are emitted a few at a time, so that none waits for the one just before it. */
#define ABREAST 8
#define LINE 8 /* a line, in the units of a step's offsets */

/* A step's test. Flipping some bits of a threshold gives a key that sorts as it does. */
typedef struct {
    uint32_t key, step;
} test;

typedef struct {
    uint32_t node, line;
} waiting;

static uint32_t key_of(float threshold) {
    uint32_t bits;
    memcpy(&bits, &threshold, sizeof bits);
    return bits ^ ((0 - (bits >> 31)) | 0x80000000);
}

static float threshold_of(uint32_t key) {
    const uint32_t bits = key ^ (((key >> 31) - 1) | 0x80000000);
    float threshold;
    memcpy(&threshold, &bits, sizeof threshold);
    return threshold;
}

/* Leaves a step's key in `high` and its slot in `low`, for rank_column to replace. */
static void schedule_tree(const fa_node *nodes, const uint32_t *leftmost,
                          const fa_program *program, fa_step *steps, fa_nan_step *nan_steps) {
    /* Line 0 takes the rows that reach leaves, and line 1 starts with all rows. */
    waiting stack[FA_WAITING_LINES], batch[ABREAST];
    uint32_t spare[FA_WAITING_LINES];
    int n_waiting = program->n_steps > 0, n_spare = 0;
    stack[0] = (waiting){0, LINE};
    for (uint32_t line = FA_WAITING_LINES - 1; line > 1; line--) spare[n_spare++] = line * LINE;
    const uint32_t last_copy = (1u << (program->all_bits - program->bits)) - 1;

    for (uint32_t done = 0; n_waiting;) {
        /* One at a time and smaller child first, a tree needs only log2(size) more lines. */
        const int n = n_spare < 32 + 2 * ABREAST ? 1 : n_waiting < ABREAST ? n_waiting : ABREAST;
        n_waiting -= n;
        for (int b = 0; b < n; b++) batch[b] = stack[n_waiting + b];
        for (int b = 0; b < n; b++, done++) {
            const fa_node node = nodes[batch[b].node];
            uint32_t lines[2];
            spare[n_spare++] = batch[b].line;
            for (uint32_t turn = 0; turn < 2; turn++) {
                const uint32_t side = turn ^ !(node.tag & FA_RIGHT_SMALLER);
                const int is_inner = !(nodes[node.left + side].tag & FA_LEAF);
                lines[side] = spare[n_spare - 1] * (uint32_t)is_inner;
                stack[n_waiting] = (waiting){node.left + side, lines[side]};
                n_waiting += is_inner;
                n_spare -= is_inner;
            }
            const uint32_t change = (leftmost[node.left] ^ leftmost[node.left + 1]) |
                                    (done & last_copy) << program->bits;
            steps[done] = (fa_step){key_of(node.threshold), node.slot,
                                    (uint16_t)batch[b].line, (uint16_t)lines[0],
                                    (uint16_t)lines[1],      (uint16_t)(change * LINE)};
            const uint32_t nan = (node.slot + 1) * LINE;
            nan_steps[done] = (fa_nan_step){nan * !!(node.tag & FA_NAN_RIGHT),
                                            nan * !!(node.tag & FA_NAN_BOTH)};
        }
    }
}

static int64_t schedule(const fa_forest *forest, fa_plan *plan, uint32_t *leftmost) {
    int64_t n_steps = 0;
    plan->n_changes = 1;
    for (int64_t t = 0; t < forest->n_trees; t++) {
        const fa_tree *tree = forest->trees + t;
        const fa_node *nodes = forest->nodes + tree->root;
        /* A leaf is its own left child, and no other node has a value. */
        for (int64_t i = tree->n_nodes; i--;) {
            leftmost[i] = nodes[i].tag >> FA_VALUE_SHIFT;
            leftmost[i] = leftmost[nodes[i].left];
        }
        fa_program program = {n_steps, tree->n_nodes / 2, leftmost[0], 0, 0};
        while (tree->n_values > (int64_t)1 << program.bits) program.bits++;
        /* With few values, steps would queue to update the same line: give them copies. */
        program.all_bits = program.bits;
        while (program.all_bits < 4 && program.n_steps > 8 << program.all_bits) program.all_bits++;
        if (plan->n_changes < (int64_t)1 << program.all_bits)
            plan->n_changes = (int64_t)1 << program.all_bits;
        schedule_tree(nodes, leftmost, &program, plan->steps + n_steps, plan->nan_steps + n_steps);
        plan->programs[t] = program;
        n_steps += program.n_steps;
    }
    return n_steps;
}

static void to_starts(uint32_t *counts, int64_t n) {
    uint32_t total = 0;
    for (int64_t i = 0; i < n; i++) {
        const uint32_t count = counts[i];
        counts[i] = total;
        total += count;
    }
}

/* A radix sort by slot, then key. `ends` gets where each slot's tests end. */
static void sort_tests(const fa_step *steps, uint32_t n, int64_t n_slots, test *sorted,
                       test *other, uint32_t *ends) {
    uint32_t starts[4][256] = {{0}};
    memset(ends, 0, (size_t)n_slots * sizeof *ends);
    for (uint32_t s = 0; s < n; s++) {
        const uint32_t key = steps[s].high;
        other[s] = (test){key, s};
        ends[steps[s].low]++;
        for (int byte = 0; byte < 4; byte++) starts[byte][key >> 8 * byte & 255]++;
    }
    for (int byte = 0; byte < 4; byte++) {
        const test *from = byte % 2 ? sorted : other;
        test *to = byte % 2 ? other : sorted;
        to_starts(starts[byte], 256);
        for (uint32_t i = 0; i < n; i++)
            to[starts[byte][from[i].key >> 8 * byte & 255]++] = from[i];
    }
    to_starts(ends, n_slots);
    for (uint32_t i = 0; i < n; i++) sorted[ends[steps[other[i].step].low]++] = other[i];
}

/* Makes room for a column of `count` thresholds, and returns its empty search tree. */
static float *open_column(uint32_t count, fa_ranks *ranks, fa_plan *plan) {
    int bits = 0;
    while (count >> bits) bits++;
    const int low_bits = bits > 2 ? bits / 2 : 0;
    const uint32_t n_high = (count >> low_bits) + 1;
    *ranks = (fa_ranks){plan->n_pivots, bits, low_bits, n_high, plan->n_lines, plan->n_planes};
    float *heap = plan->heaps + plan->n_pivots;
    plan->n_pivots += 2 << bits;
    plan->n_lines += n_high + (1u << low_bits);
    plan->n_planes += bits;
    for (int i = 0; i < 2 << bits; i++) heap[i] = INFINITY;
    return heap;
}

/* Stores a threshold, and returns the masks of the rows that are above at least `rank` of the
 * column's thresholds (see rank.h). */
FA_INLINE fa_test plant(float threshold, uint32_t rank, fa_ranks ranks, float *heap) {
    heap[(rank + (1u << ranks.bits)) >> (fa_lowest_bit(rank) + 1)] = threshold;
    const uint32_t high = rank >> ranks.low_bits, low = rank & ((1u << ranks.low_bits) - 1);
    const uint32_t line = (uint32_t)ranks.line, n_high = (uint32_t)ranks.n_high;
    return (fa_test){(line + high) * LINE, (line + (low ? n_high + low : high)) * LINE};
}

static void close_column(int bits, float *heap) {
    for (int level = bits - 2; level > 0; level -= 2) {
        for (int i = 1 << level; i < 2 << level; i++) {
            float *triple = heap + fa_triples(bits, level) + 3 * i;
            triple[0] = heap[i], triple[1] = heap[2 * i], triple[2] = heap[2 * i + 1];
        }
    }
}

/* Fills a column's search tree, and points its steps at their masks. */
static void rank_column(const test *tests, uint32_t n, fa_ranks *ranks, fa_plan *plan) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < n; i++) count += !i || tests[i].key != tests[i - 1].key;
    float *heap = open_column(count, ranks, plan);
    for (uint32_t i = 0, rank = 0; i < n; i++) {
        rank += !i || tests[i].key != tests[i - 1].key;
        const fa_test masks = plant(threshold_of(tests[i].key), rank, *ranks, heap);
        fa_step *step = plan->steps + tests[i].step;
        step->high = masks.high, step->low = masks.low;
    }
    close_column((int)ranks->bits, heap);
}

void fa_rank_cuts(const float *cuts, const int64_t *starts, int64_t n_slots, fa_plan *plan,
                  fa_test *tests) {
    plan->n_pivots = plan->n_lines = plan->n_planes = 0;
    for (int64_t slot = 0; slot < n_slots; slot++) {
        fa_ranks *ranks = plan->ranks + slot;
        float *heap = open_column((uint32_t)(starts[slot + 1] - starts[slot]), ranks, plan);
        for (int64_t i = starts[slot]; i < starts[slot + 1]; i++)
            tests[i] = plant(cuts[i], (uint32_t)(i - starts[slot] + 1), *ranks, heap);
        close_column((int)ranks->bits, heap);
    }
    for (int i = 0; i < FA_SPARE_PIVOTS; i++) plan->heaps[plan->n_pivots + i] = INFINITY;
}

void fa_make_plan(const fa_forest *forest, fa_plan *plan, uint32_t *work) {
    const uint32_t n = (uint32_t)schedule(forest, plan, work);
    test *tests = (test *)work;
    uint32_t *ends = work + 4 * (size_t)n;
    sort_tests(plan->steps, n, forest->n_slots, tests, tests + n, ends);
    plan->n_pivots = plan->n_lines = plan->n_planes = 0;
    for (int64_t slot = 0, start = 0; slot < forest->n_slots; start = ends[slot++])
        rank_column(tests + start, (uint32_t)(ends[slot] - start), plan->ranks + slot, plan);
    for (int i = 0; i < FA_SPARE_PIVOTS; i++) plan->heaps[plan->n_pivots + i] = INFINITY;
}
