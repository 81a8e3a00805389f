/* Nearest labelled neighbours of every pool row.
 *
 * Neighbours are ordered by a finite "key", larger meaning nearer: the cosine, or minus
 * the squared distance. Each key is one chain of operations in column order, so its bits
 * do not depend on the kernel, the tile or the instruction set that made it.
 * `void *` arrays hold doubles where `wide` is set, and floats otherwise.
 */
#ifndef FA_NEIGHBORS_H
#define FA_NEIGHBORS_H

#include "isa.h"

#define FA_GROUP_BYTES 64 /* a dense panel interleaves this many bytes' worth of rows */
#define FA_MASK_KEYS 64   /* keys that one mask covers; rows to select from are padded to it */
#define FA_EPSILON 1e-4
#define FA_LIMBS 3        /* an exact sum of a column has this many parts */
#define FA_LIMB_BITS 30

/* What is out of date in a row, from least to most. */
#define FA_STALE 1   /* its measures */
#define FA_RECOUNT 2 /* the ranks of its unlike neighbours */
#define FA_REFILL 4  /* everything */

/* A matrix of keys, with a row for each pool row asked about. */
typedef struct {
    void *values;
    int64_t n_rows, n_columns, stride;
} fa_keys;

typedef struct {
    const void *values;
    const int64_t *rows; /* the rows to use, or NULL for the first ones */
    const void *scales;  /* for cosines, one over the length of each row used; or NULL */
    int64_t stride, n_features;
    int64_t step; /* between columns: 1, or else rows are adjacent and the panel is one row */
    int halves;   /* the values are float16, and are computed on as floats */
    float *tile;  /* with halves, scratch for twice `tile_rows` rows, a multiple of 24 */
    int64_t tile_rows;
} fa_dense;

/* CSR or CSC, with sorted indices. */
typedef struct {
    const int64_t *starts;
    const int32_t *indices;
    const double *values;
} fa_sparse;

/* "Like" neighbours are of the class that the row's vote gives, "unlike" of any other. */
typedef struct {
    void *keys;       /* (n, 2, depth): like, then unlike; best first; -inf if missing */
    void *links;      /* (n, depth + n_kinds): like rows ahead of each unlike one, then the
                         classes of the first; int32 with `long_links`, and else uint16 */
    void *floors;     /* (n, 2): the key that a like, an unlike newcomer has to beat */
    int32_t *classes; /* (n) */
    uint8_t *status;  /* (n) */
    int64_t n_rows, depth, n_kinds, voters;
    int wide, long_links, euclidean;
} fa_lists;

/* Doubles of scratch that the kernels with a `work` argument need. */
static inline int64_t fa_work_size(int64_t stride, int64_t depth) {
    return 6 * (stride + 4 * depth + 2 * FA_MASK_KEYS);
}

/* dense.h */
void fa_survey(int isa, int wide, const fa_dense *x, int64_t n_rows, double *lengths);
void fa_add_up(int isa, int wide, const fa_dense *x, int64_t n_rows, double scale, int64_t *sums);
void fa_dense_keys(int isa, int wide, const fa_dense *x, const void *panel,
                   const void *panel_scales, const fa_keys *out);

/* halves.h */
void fa_widen(int isa, const uint16_t *halves, int64_t n, float *out);
void fa_peaks(int isa, const fa_dense *x, int64_t n_rows, double *out);

/* sparse.c */
void fa_sparse_lengths(const fa_sparse *x, int64_t n_rows, double *lengths);
void fa_dots_by_row(const fa_sparse *x, const int64_t *rows, const fa_sparse *panel_columns,
                    const fa_keys *out);
void fa_dots_by_column(const fa_sparse *x_columns, int64_t first, const fa_sparse *panel,
                       const fa_keys *out);
void fa_dots_to_cosines(const double *scales, const double *panel_scales, const fa_keys *out);
void fa_dots_to_distances(const fa_sparse *x, const int64_t *rows, const double *squares,
                          const fa_sparse *panel, const double *panel_squares,
                          const fa_keys *out);

/* select.h */
void fa_raise_to_best(int isa, int wide, const fa_keys *keys, void *best);
void fa_nearest(int isa, int wide, const fa_keys *keys, const int32_t *own, int64_t count,
                void *best, int32_t *columns, double *work);
void fa_fill(int isa, const fa_lists *lists, const int64_t *rows, const fa_keys *keys,
             const int32_t *own, const void *codes, double *work);
void fa_recount(int isa, const fa_lists *lists, const int64_t *rows, const fa_keys *keys,
                double *work);

/* update.h */
void fa_insert(int isa, const fa_lists *lists, int64_t first, const fa_keys *keys,
               const int32_t *codes, double *work);
void fa_revote(int isa, const fa_lists *lists, int64_t first, int64_t last, double *work);

/* measures.h */
void fa_refresh(int isa, const fa_lists *lists, int64_t first, int64_t last, const int64_t *ks,
                const uint8_t *redo, int64_t n_labeled, double *logs);
void fa_measure(int isa, const fa_lists *lists, const int64_t *rows, int64_t n, const int64_t *ks,
                int64_t n_labeled, double *values);
void fa_tabulate(int isa, const fa_lists *lists, const int64_t *rows, int64_t n_labeled,
                 int64_t max_k, double *table);

/* ranking.h */
typedef struct {
    const double *logs;                /* (3, n) */
    const int64_t *ks;                 /* (n_classes, 3) */
    const double *thresholds, *limits; /* (3, n_classes); the limits are on the logs */
    const double *bonus;               /* for each row scored, taken off its rank; or NULL */
    int64_t n_classes, n_labeled;
    int64_t n_used, used[3]; /* the measures in use */
    double means[3], scales[3];
} fa_ranking;

void fa_score(int isa, const fa_lists *lists, const fa_ranking *ranking, int64_t first,
              int64_t last, double *scores);

/* sums.h */
void fa_moments(int isa, const double *values, int64_t n, int64_t *out);

/* neighbors.c */
void fa_calibrate(const double *table, const int32_t *predicted, const int32_t *codes,
                  int64_t n_labeled, int64_t width, int64_t n_classes, double *thresholds,
                  int64_t *counts);

#endif
