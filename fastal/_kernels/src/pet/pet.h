/* Fitting unpruned C4.5 trees. A tree's size is not known beforehand, so unlike the
 * other kernels this one allocates; it reports failure by NULL or 0. */
#ifndef FA_PET_H
#define FA_PET_H

#include <stdint.h>

/* The training rows, which must outlive the fa_pet_data made of them. */
typedef struct {
    const float *values; /* finite or NaN; a categorical feature's are its codes */
    int64_t row_stride, column_stride;
    const int64_t *indptr; /* canonical CSC, or NULL if `values` is dense */
    const int32_t *indices;
    const int32_t *n_levels; /* for each feature; -1 if it is numeric */
    const int32_t *labels;
    /* If origins[j] >= 0, feature j holds ranks, and rank r stands for the value
     * distinct[origins[j] + r]. Both may be NULL. */
    const double *distinct;
    const int64_t *origins;
    int32_t n_rows, n_features, n_classes; /* at most 2^29, 2^24 and 2^16 */
    double min_leaf;
    double total_weight; /* of one tree, roughly: it sizes a table */
    int64_t max_nodes;
    int isa;
} fa_pet_input;

/* Where a tree's binary nodes are written. Its leaves' probabilities go in the rows of
 * `values` from `first_value` on, which must hold zeros. */
typedef struct {
    int64_t *feature, *left, *right, *value_row;
    double *threshold, *left_share, *values;
    int64_t first_value;
} fa_pet_output;

/* Where a tree's leaves are written instead, if `values` is null. Leaf i lists `sizes[i]`
 * classes. Any other class has its floor if `pattern`, which must hold zeros, gets a 1. */
typedef struct {
    double *floors, *pattern, *amounts;
    int64_t *sizes, *classes;
} fa_pet_compact;

typedef struct fa_pet_data fa_pet_data;
typedef struct fa_pet_tree fa_pet_tree;

/* These round values into `out`, mark the features that need ranks instead, and return
 * how many do, or -1 without memory. Columns are dense if `indptr` is NULL. */
int64_t fa_pet_narrow_rows(const double *values, int64_t n_rows, int64_t n_features, float *out,
                           uint8_t *harmed);
int64_t fa_pet_narrow_columns(const double *values, const int64_t *indptr, int64_t n_rows,
                              int64_t n_features, float *out, uint8_t *harmed);

fa_pet_data *fa_pet_new_data(const fa_pet_input *input);
void fa_pet_free_data(fa_pet_data *data);

/* Sorts one of n_parts shares of the features. All must be done before a tree grows. */
int fa_pet_sort(fa_pet_data *data, int32_t part, int32_t n_parts);

/* No row may weigh less than 0, and some must weigh more. A tree that outgrows
 * `max_nodes` is given up, and has size 0. */
fa_pet_tree *fa_pet_grow(const fa_pet_data *data, const double *weights);
int64_t fa_pet_size(const fa_pet_tree *tree);
int64_t fa_pet_count_values(const fa_pet_tree *tree);
int64_t fa_pet_count_classes(const fa_pet_tree *tree); /* that its leaves list */
void fa_pet_export_compact(const fa_pet_tree *tree, const fa_pet_compact *output);
void fa_pet_export(const fa_pet_tree *tree, const fa_pet_output *output);
void fa_pet_free_tree(fa_pet_tree *tree);

#endif
