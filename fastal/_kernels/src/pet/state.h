/* What the parts of the fitter share.
 *
 * Rows are renumbered in order of class. Each feature is sorted once; a node holds its
 * rows in every feature's order, and hands them to its children by stable partition.
 */
#ifndef FA_PET_STATE_H
#define FA_PET_STATE_H

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "isa.h"
#include "pet.h"

#define TOLERANCE 1e-6 /* in comparisons of weights and of gains */
#define PAD 32         /* entries that vector code may touch past the end of an array */
#define NUMERIC (-1)
#define MISSING (-1)

/* From the top: a zero bit, the row, its weight if the tree's weights are whole and
 * small enough to fit, and FIRST if the value differs from the one before. */
typedef uint32_t entry;
#define FIRST 1u

/* A feature's rows in rising order, as three runs. A feature that is mostly zero leaves
 * its zeros out. Any other has all its known rows in ABOVE, and no UNKNOWN run. */
enum { BELOW, ABOVE, UNKNOWN };
typedef struct {
    entry *entries;
    int32_t length[3];
    int32_t column;
    uint8_t sparse, tied, categorical;
} list;

typedef struct {
    list sorted;
    float *values; /* of the entries */
    int32_t feature;
} column;

/* A categorical feature of few levels is counted into a histogram, not sorted. It has a
 * cell for each level, then one for unknown values. */
#define MAX_COUNTED_LEVELS 64
typedef struct {
    int32_t feature, n_levels, first_cell;
} counted;

typedef struct kernels kernels;

struct fa_pet_data {
    fa_pet_input in;
    const kernels *run;
    int32_t *original, *renumbered, *class_end;
    int shift; /* of an entry's row */
    int has_numeric;

    column *columns;
    int32_t n_columns;
    entry *entries;
    float *values;

    counted *counted;
    int32_t n_counted, n_cells;
    uint32_t *cells; /* n_rows x n_counted */

    double *table; /* x log2 x for whole x */
    int32_t table_size;
};

typedef struct {
    double weight;
    int32_t label, n_rows;
} class_count;

typedef struct {
    double weight, errors;
    double share;        /* of the parent's known weight */
    int64_t first_class; /* in the tree's class counts */
    int32_t n_classes;
    int32_t feature, first_child, n_children;
    int32_t level; /* that leads here, under a categorical split */
    int32_t value; /* its row of probabilities, from 1; 0 if no leaf needs them */
    int32_t column, before, after; /* of a numeric split: the rows beside the cut */
    float threshold;
} node;

typedef struct binary_node binary_node;

struct fa_pet_tree {
    const fa_pet_data *data;
    node *nodes;
    class_count *classes;
    binary_node *binary;
    int64_t n_nodes, n_classes, n_binary, n_values;
    int64_t node_room, class_room, binary_room;
};

/* A way to split a node. Of a numeric list, the first `position` entries go left; a
 * scan that does not track positions gives -1, and `left` says where the cut is. */
typedef struct {
    double gain, ratio, left;
    int32_t feature, position;
    int32_t source; /* a list of the node, or ~index of a counted feature */
    int in_mean;
} candidate;

/* The rows of a node that may still be split. */
typedef struct {
    int32_t node, n_rows, n_lists;
    entry *rows;     /* in rising order */
    double *weights; /* NULL until a row has been shared among branches */
    list *lists;     /* the entries follow in the same allocation */
    candidate split;
    int32_t next_branch; /* above 0 if the split has been made for some branches */
} part;

/* What the general scans look up for a row. `slot` numbers the node's own classes. */
typedef struct {
    double weight;
    int32_t slot, count;
} row_info;

/* At a node of two classes: a weight, and the second class's part of it. */
typedef struct {
    double left, second;
} pair;

/* A batch takes no further list once it holds this many cuts, so as to stay in cache. */
#define BATCH_CUTS 1024

typedef struct {
    const fa_pet_data *data;
    fa_pet_tree *tree;
    double *row_weight; /* at the root */
    int whole_root, packed_root;
    uint8_t *many_levels; /* of counted features, then of columns */
    int all_many_levels;

    part *stack;
    int64_t n_parts, part_room;

    /* The node being searched. */
    const class_count *classes;
    int32_t n_classes, n_rows;
    double weight;
    int whole, packed, is_root, tabled;
    row_info *info; /* rows, then a stand-in for each class's zeros */
    pair *pairs;    /* the same, if there are two classes */
    uint16_t *slots; /* with more classes, the slots alone: these stay in cache */
    candidate *candidates;
    int32_t n_candidates;

    /* Scratch: by row, by class and by cell. */
    uint32_t *bits; /* all clear between uses */
    int32_t *branch, *positions;
    entry *expanded;
    uint32_t *sums;
    pair *cuts;
    float *rough_lefts, *rough_seconds, *rough_scores; /* of cuts; see rough_body.h */
    double *cut_scores, *cut_lefts, *cut_rights;
    double *class_lefts, *class_rights; /* one class's weight on each side of each cut */
    double *known, *left, *term, *both_sides;
    int32_t *tally;
    double *cell_counts, *cell_totals, *cell_terms;
} grower;

/* How a partition treats the rows whose bit is set, or have a stamp. */
enum { KEEP_SET, KEEP_CLEAR, MOVE_SET, STAMP };

struct kernels {
    void (*xlogx)(double *x, int64_t n);
    /* Adds a candidate for each feature that can split the node. */
    void (*search)(grower *g, part *p);
    /* Hands `from`'s lists to `kept`, which may be `from`, and in MOVE_SET to `moved`. */
    void (*partition)(const grower *g, int mode, const uint32_t *table, const part *from,
                      part *kept, part *moved);
    /* Moves out the rows whose bit is set. */
    void (*partition_rows)(const grower *g, entry *rows, int32_t n, entry *moved);
};

/* grow.c calls split.c, tree.c and the kernels, and all of them call node.c. */
int fa_pet_split(grower *g, part *p);
int fa_pet_finish(const grower *g);
const kernels *fa_pet_kernels(int isa);
int fa_pet_open(grower *g, part *p);
int32_t fa_pet_known_rows(grower *g, const list *l, const entry **entries);
void fa_pet_release(part *p);
float fa_pet_value(const fa_pet_data *data, int32_t row, int32_t feature);

FA_INLINE int32_t known_length(const list *l) { return l->length[BELOW] + l->length[ABOVE]; }
FA_INLINE int32_t full_length(const list *l) { return known_length(l) + l->length[UNKNOWN]; }
FA_INLINE uint32_t weight_mask(const grower *g) { return (1u << (g->data->shift - 1)) - 1; }

FA_INLINE double weight_of(const grower *g, const part *p, int32_t i) {
    return p->weights ? p->weights[i] : g->row_weight[p->rows[i] >> g->data->shift];
}

FA_INLINE void set_bits(grower *g, const entry *entries, int32_t n) {
    const int shift = g->data->shift;
    for (int32_t i = 0; i < n; i++)
        g->bits[entries[i] >> shift >> 5] |= 1u << (entries[i] >> shift & 31);
}

FA_INLINE void clear_bits(grower *g, const entry *entries, int32_t n) {
    const int shift = g->data->shift;
    const int32_t n_words = g->data->in.n_rows / 32 + 1;
    if (n_words < 8 * (int64_t)n) memset(g->bits, 0, n_words * sizeof(uint32_t));
    else for (int32_t i = 0; i < n; i++) g->bits[entries[i] >> shift >> 5] = 0;
}

/* Allocates a part's lists, with room for `n_entries` after them. */
FA_INLINE int allocate_lists(part *p, int32_t n_lists, int64_t n_entries) {
    p->n_lists = n_lists;
    p->lists = malloc(n_lists * sizeof(list) + (size_t)(n_entries + PAD) * sizeof(entry));
    if (p->lists && n_lists) p->lists[0].entries = (entry *)(p->lists + n_lists);
    return p->lists != NULL;
}

/* Returns `array` with room for `needed` items, or NULL, leaving it as it was. */
FA_INLINE void *with_room(void *array, int64_t *room, int64_t needed, size_t item_size) {
    if (needed <= *room) return array;
    if (needed > INT32_MAX) return NULL;
    const int64_t wanted = 2 * needed + 64;
    array = realloc(array, (size_t)wanted * item_size);
    if (array) *room = wanted;
    return array;
}

/* x log2 x, to 12 digits. The C library's logarithm differs between platforms and does
 * not vectorise. Rounding may leave a weight just under 0: its term is as small. */
FA_INLINE double xlogx(double x) {
    const uint64_t root_half = 0x3fe6a09e667f3bcdu, one = 0x3ff0000000000000u;
    const double size = fabs(x);
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    bits += one - root_half;
    const uint64_t exponent_bits = bits >> 52 | 0x4330000000000000u;
    const uint64_t mantissa_bits = (bits & 0x000fffffffffffffu) + root_half;
    double exponent, mantissa;
    memcpy(&exponent, &exponent_bits, sizeof exponent);
    memcpy(&mantissa, &mantissa_bits, sizeof mantissa);
    const double s = (mantissa - 1) / (mantissa + 1), z = s * s, zz = z * z;
    const double low = (1 + z * (1. / 3)) + zz * (1. / 5 + z * (1. / 7));
    const double high = (1. / 9 + z * (1. / 11)) + zz * (1. / 13);
    const double atanh = s * (low + zz * zz * high);
    return x * ((exponent - (4503599627370496. + 1023)) + 2.8853900817779268 * atanh);
}

FA_INLINE double term(const grower *g, double x) {
    return g->whole ? g->data->table[(int32_t)x] : xlogx(x);
}

/* The weight that each side of a numeric cut needs, less the tolerance. */
FA_INLINE double least_side(const grower *g, double known) {
    const double tenth = 0.1 * known / g->tree->nodes[0].n_classes;
    const double capped = tenth < 25 ? tenth : 25, least = g->data->in.min_leaf;
    return (capped > least ? capped : least) - TOLERANCE;
}

/* Adds a candidate. `bits` is its gain times the node's weight, and `branch_terms` the
 * sum of x log2 x over its branches' known weights. */
FA_INLINE candidate *propose(grower *g, int32_t feature, int32_t source, double bits,
                             double branch_terms, double known) {
    candidate *c = &g->candidates[g->n_candidates++];
    const double split_bits = term(g, g->weight) - branch_terms - term(g, g->weight - known);
    c->gain = bits / g->weight;
    c->ratio = split_bits > TOLERANCE * g->weight ? bits / split_bits : 0;
    c->feature = feature;
    c->source = source;
    c->in_mean = 1;
    return c;
}

/* The number of leading entries that weigh `weight` together, in a packed list. */
FA_INLINE int32_t locate(const grower *g, const entry *entries, int32_t n, uint32_t weight) {
    const uint32_t mask = weight_mask(g);
    int32_t i = 0;
    for (; i + 32 <= n; i += 32) {
        uint32_t sum = 0;
        for (int j = 0; j < 32; j++) sum += entries[i + j] >> 1 & mask;
        if (sum > weight) break;
        weight -= sum;
    }
    for (; weight; i++) weight -= entries[i] >> 1 & mask;
    return i;
}

#endif
