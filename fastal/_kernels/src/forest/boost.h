/* Adds up the leaves of boosted trees for blocks of rows, always sliced as in forest.h.
 *
 * A set of categories is a mask too, made once for each block. Doubles are ranked as
 * float32, and the few that land next to a threshold are ranked again exactly. Offsets of
 * lines are in units of 8 bytes. */
#ifndef FA_BOOST_H
#define FA_BOOST_H

#include "forest/forest.h"

/* The distinct thresholds of each column in use. */
typedef struct {
    fa_plan plan; /* only its ranks and heaps, of the thresholds rounded down to float32 */
    int64_t n_slots;
    const int64_t *starts; /* of each slot's thresholds, and last their number */
    const double *exact;
    /* A double has the rank of its nearest float32, if that lies strictly between the rank's
     * floor and ceiling. Here are the floors of every slot's ranks and 256 spare, then the
     * ceilings likewise, then both again in pairs. */
    const float *limits;
    int64_t n_limits; /* of the floors */
} fa_cuts;

/* One node's work on a block. Split k of a tree moves rows from a line to line k + 1. */
typedef struct {
    fa_test test;
    uint32_t source; /* the line that holds the node's rows, and keeps those that go left */
    uint32_t nan;    /* the line of NaN masks that goes right; line 0 is empty */
} fa_split;

/* One tree. Leaf i is what line i holds in the end or, if the tree is symmetric, the rows
 * whose answers to its splits are the bits of i. */
typedef struct {
    int64_t first_split, n_splits, first_leaf, is_symmetric;
} fa_stage;

typedef struct {
    const fa_cuts *cuts;
    /* A set is the rows that pass an odd number of its tests. After the cuts' masks come a
     * line of all rows, a line of none, and a line for each set. */
    const fa_test *set_tests;
    const int64_t *set_ends;
    const fa_split *splits;
    const fa_stage *stages;
    const int64_t *channel_ends; /* trees stand in the order of the sums that they add to */
    const void *bias, *leaves;   /* doubles or floats; 128 spare leaves follow the last tree's */
    const uint32_t *halves;      /* the low 32 bits of each leaf, then any high 32 bits */
    int64_t n_sets, n_channels, n_leaves, most_leaves;
    int is_narrow; /* whether leaves and sums are floats */
} fa_boosted;

typedef struct {
    const int64_t *columns; /* each slot's place in the panels, ascending */
    int refused;            /* FA_SAW flags */
    int is_exact;           /* whether doubles are compared as they are, and not as float32 */
    int absent_is_nan;      /* in compressed rows; otherwise it is 0 */
} fa_reading;

/* Fills `out` with all rows' sums for one channel after another. Stops at the first block
 * that holds a refused flag, and returns those flags. */
size_t fa_boost_bytes(const fa_boosted *, const fa_rows *);
int fa_boost(int isa, const fa_boosted *, const fa_rows *, const fa_reading *, void *scratch,
             void *out);

#endif
