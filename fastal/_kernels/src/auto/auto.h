/* The hot paths of Auto's model: similarities, herding, random trees and words. */
#ifndef FA_AUTO_H
#define FA_AUTO_H

#include "isa.h"

/* Writes z / sqrt(1 + z * z / 9) of each z = (value - center) * factor, which bends
 * outliers in but keeps their order. NaN, and anything from 1e100 in size, gives 0. */
void fa_standardize(int isa, const void *values, int is_double, int64_t n_rows, int64_t width,
                    const double *centers, const double *factors, float *out);

/* Turns dot products into 2 ^ (scale * dot + row_terms[i] + column_terms[j]), with the
 * exponent kept in [-24, 0]. Rows are `stride` apart;
 * it and the column terms are padded to 16 values. */
void fa_gaussian(int isa, float *dots, int64_t n_rows, int64_t stride, float scale,
                 const float *row_terms, const float *column_terms);

/* Gives each row's dot product with each of `n_votes` rows of weights. Both kinds of row
 * are padded to `stride`, a multiple of 16. For a few votes this beats a matrix product. */
void fa_vote(int isa, const float *similar, int64_t n_rows, int64_t stride, const float *weights,
             int64_t n_votes, double *out);

/* Picks `size` of `n` rows, each adding most to the sum of weights[j] * covered[j], where
 * a pick raises covered[j] to its similarity with row j. Rows of `similar` are `stride`
 * apart, and it and both vectors are padded with zeros to 16 values. `gains` is scratch. */
void fa_herd(int isa, const float *similar, int64_t n, int64_t stride, const float *weights,
             float *covered, float *gains, int64_t size, int64_t *picks);

/* A tree's training rows: finite values, a column at a time. */
typedef struct {
    const float *values;
    const double *targets;
    int64_t n_rows, n_features;
    int64_t n_tried, min_split; /* cuts tried at a node; the fewest rows that are split */
    int sharp;                  /* whether cuts are searched for, and not drawn */
} fa_training;

typedef struct {
    int64_t *feature, *left, *right;
    double *threshold, *value;
} fa_nodes;

/* Grows an extremely randomised regression tree on `n` of the rows, which it reorders.
 * There is room for 2 n nodes, `work` holds 4 n + n_features numbers and `scratch` 3 n.
 * Returns the number of nodes. */
int64_t fa_grow_random(const fa_training *data, int32_t *rows, int64_t n, uint64_t seed,
                       const fa_nodes *out, int32_t *work, double *scratch);

/* Takes the rows whose count is 0 down a tree, and adds their leaves' `width` values to
 * their sums. `value_row` gives each leaf's row in the tree's values. */
void fa_add_out_of_bag(const fa_training *data, const int32_t *counts, const fa_nodes *tree,
                       const int64_t *value_row, int64_t width, double *sums);

/* Counts the terms of documents, which lie end to end in lower case and UTF-8, as a CSR
 * matrix with unsorted indices. A term is hashed to FA_TERM_BITS bits, whose top two tell
 * its kind: a word, a pair of words, or four letters of a word. There is room for two
 * terms a byte, and `places` has a zero for each hash. Returns the number of entries. */
#define FA_TERM_BITS 20
int64_t fa_count_terms(const uint8_t *text, const int64_t *ends, int64_t n_documents,
                       int32_t *places, int64_t *starts, int32_t *terms, float *counts);

#endif
