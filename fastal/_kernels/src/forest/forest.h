/* Takes blocks of rows through binary trees to a score.
 *
 * Each row of a block has one bit of a 64-byte mask. A value's rank among its column's
 * thresholds is turned into masks, and a node then splits all the rows that reach it with a
 * few operations on those. This slicing visits every node, so for very large trees or a few
 * rows, each row is walked down the trees instead. Both give the same result. */
#ifndef FA_FOREST_H
#define FA_FOREST_H

#include <stddef.h>
#include <stdint.h>

/* Rows go through in blocks, so that one bit for each row fills a cache line. */
#define FA_BLOCK_ROWS 512
#define FA_WAITING_LINES 256 /* lines that hold the rows waiting at nodes */
#define FA_SPARE_PIVOTS 16 /* vectors read this far past the last search tree */

enum {
    FA_PROBA, FA_LEAST_CONFIDENT, FA_MARGIN, FA_ENTROPY, FA_VARIANCE, FA_KL, FA_VOTES,
    FA_MEAN, FA_SPREAD /* of leaves that hold one number */
};
enum { FA_SAW_NAN = 1, FA_SAW_INFINITY = 2 };
enum { FA_BAD_CHILD = -5, FA_BAD_THRESHOLD, FA_BAD_SHARE, FA_BAD_ROW, FA_BAD_VALUE };
enum { FA_NAN_RIGHT = 1, FA_NAN_BOTH = 2, FA_RIGHT_SMALLER = 4, FA_LEAF = 8 };
#define FA_VALUE_SHIFT 4

/* A leaf is its own left child and has an infinite threshold, so rows stay on it. */
typedef struct {
    float threshold;
    uint32_t slot; /* position among the columns in use */
    uint32_t left; /* counted from the root; the right child is next to it */
    uint32_t tag;  /* flags, and above them which of the tree's values a leaf has */
} fa_node;

typedef struct {
    int64_t root, n_nodes;
    int64_t first_value, n_values; /* its distinct leaves, as rows of the values */
    int64_t depths;                /* summed over its leaves */
} fa_tree;

typedef struct {
    fa_tree *trees;
    fa_node *nodes;
    double *shares;
    const int64_t *columns; /* those in use, ascending */
    int64_t n_trees, n_slots;
    int splits_rows; /* whether any node sends NaN both ways */
} fa_forest;

/* Trees as the caller states them. */
typedef struct {
    const int64_t *sizes, *feature, *left, *right, *value_row;
    const double *threshold, *share, *values;
    int64_t n_rows, n_classes; /* of the values */
    int is_real;               /* whether a value may be any finite number */
} fa_arrays;

/* A column's thresholds, as a complete search tree in heap order from index 1. Its
 * pivots follow again in triples, for the bottom two levels, the two above and so on. */
typedef struct {
    int64_t heap, bits, low_bits, n_high;
    int64_t line;  /* where its masks start */
    int64_t plane; /* where the bits of its ranks start, for sparse rows */
} fa_ranks;

/* Pivot i of this level and its children stand at this offset plus 3 * i. */
static inline int64_t fa_triples(int bits, int level) {
    return ((int64_t)1 << bits) - ((int64_t)2 << level);
}

/* The rows above a threshold are masks[high + a line] | masks[high] & masks[low]. */
typedef struct {
    uint32_t high, low;
} fa_test;

/* One node's work on a block. Each field is a line's offset in units of 8 bytes. */
typedef struct {
    uint32_t high, low;
    uint16_t source, left, right, change;
} fa_step;

/* Which line of NaN masks goes right at a step, and which both ways; line 0 is empty. */
typedef struct {
    uint32_t right, both;
} fa_nan_step;

typedef struct {
    int64_t first_step, n_steps;
    int64_t start;           /* the value of the leftmost leaf */
    int64_t bits, all_bits;  /* of a value's number; the same with spare copies */
} fa_program;

typedef struct {
    fa_ranks *ranks;
    float *heaps;
    fa_program *programs;
    fa_step *steps;
    fa_nan_step *nan_steps;
    int64_t n_pivots, n_lines, n_planes, n_changes;
} fa_plan;

/* Adjacent columns of the input. Strides are in bytes; nothing need be aligned. */
typedef struct {
    const char *data;
    int64_t row_stride, column_stride, n_columns;
    int is_double;
} fa_panel;

/* Dense panels, or compressed rows whose columns are slots (negative if not in use). */
typedef struct {
    int64_t n_rows, n_panels;
    const fa_panel *panels;
    const int64_t *starts;
    const int32_t *slots;
    const float *entries;
    const double *wide_entries; /* the same as doubles, which is how boosted trees take them */
    int has_nan; /* of compressed rows */
} fa_rows;

/* Leaves that list only a few channels. The others are the leaf's floor times a row of
 * `patterns`, which holds ones and zeros. */
typedef struct {
    const double *floors, *patterns, *amounts;
    const int64_t *pattern_row, *starts, *channels;
} fa_compact;

/* What to add up over the trees: `width` channels for each distinct leaf. */
typedef struct {
    int measure;
    int64_t width;
    const double *table;
    const double *mixable; /* what a row that reaches several leaves averages */
    const int64_t *hot;    /* if no row of the table has more than a 1: where, or -1 */
    const fa_compact *compact, *compact_mixable; /* in place of the first two, if not null */
} fa_leaf_terms;

/* Checks `arrays` and fills `forest`, and `distinct` with the rows of the values that
 * it uses. Returns their number or an FA_BAD code. `work` holds 6 numbers for each node
 * of the largest tree. */
int64_t fa_pack(const fa_arrays *arrays, fa_forest *forest, int64_t *distinct, uint32_t *work);

/* Fills a plan that has room for four pivots a step, two a slot and the spare ones.
 * `work` holds four numbers a step, one a slot and one more. */
void fa_make_plan(const fa_forest *forest, fa_plan *plan, uint32_t *work);

/* Fills only a plan's ranks and heaps, from each slot's ascending thresholds, and gives each
 * threshold's test. The heaps need the same room, with a threshold counted as a step. */
void fa_rank_cuts(const float *cuts, const int64_t *starts, int64_t n_slots, fa_plan *plan,
                  fa_test *tests);

/* Without a plan, rows are walked. Stops at the first block that holds a `refused`
 * FA_SAW flag, and returns those flags. */
size_t fa_scan_bytes(const fa_forest *, const fa_plan *, const fa_leaf_terms *, const fa_rows *);
int fa_scan(int isa, const fa_forest *, const fa_plan *, const fa_leaf_terms *, const fa_rows *,
            int refused, void *scratch, double *out);

/* Writes how many of the sorted cuts, at least one, lie below each double, less `zero`.
 * What is not finite as a float is kept. The stride is in bytes. */
void fa_rank_values(const char *values, int64_t stride, int64_t n, const double *cuts,
                    int64_t n_cuts, int64_t zero, float *out);

void fa_uncertainty(int isa, int measure, const double *proba, int64_t n_rows,
                    int64_t n_classes, double *out);

#endif
