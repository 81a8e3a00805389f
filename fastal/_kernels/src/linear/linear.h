/* A linear model's decisions and probabilities, for rows that are read where they lie.
 *
 * Decisions are sums of doubles in a fixed order, so their bits depend neither on the
 * instruction set nor on the rows' type or layout. Ceilings are only bounds: theirs may.
 */
#ifndef FA_LINEAR_H
#define FA_LINEAR_H

#include "isa.h"

#define FA_GROUP_BYTES 64 /* a panel interleaves this many bytes' worth of outputs */
#define FA_SPARE 16
#define FA_TILE_ROWS 48   /* rows that are gathered at a time, if their values lie apart */
#define FA_SPAN 128       /* columns that share a scale when they are rounded to bytes */
#define FA_ROW_LENGTH 127 /* of the longer half of a row's span, on that scale */

enum { FA_FLOAT64, FA_FLOAT32, FA_FLOAT16, FA_BFLOAT16, FA_INT8 };
enum { FA_LEAST_CONFIDENT, FA_MARGIN, FA_ENTROPY, FA_DECISION_GAP };

typedef struct {
    const char *values;
    int64_t n_rows, n_features;
    int64_t stride, step; /* bytes between rows, and between columns */
    int type;
} fa_rows;

typedef struct {
    const void *values;          /* floats or doubles */
    const void *starts, *indices; /* of 32 or 64 bits */
    int64_t n_rows, n_features, n_values;
    int wide_values, wide_indices;
} fa_csr;

/* Weights rounded to bytes; see bytes.h. Outputs are padded as in the head. */
typedef struct {
    const int8_t *weights; /* (groups, quads of features, outputs of a group, 4) */
    const int16_t *starts; /* (spans, outputs, halves): -128 times the weights' sum, wrapped */
    const float *units;    /* what a weight of 1 stands for in each span */
    const float *slopes;   /* the most that a span is off by, over the length of its longer half */
    const float *rows;     /* the weights as (outputs, features padded to 16) */
} fa_bytes;

typedef struct {
    /* One output: (features). More: (groups, features, outputs of a group), padded with 0. */
    const void *weights;
    const void *bias; /* padded likewise */
    int64_t n_outputs;
    int narrow;           /* every weight is a float, so its product with one is exact */
    double slope, offset; /* in floats, a decision is off by at most slope * |row| + offset */
    const fa_bytes *bytes; /* may be null */
} fa_head;

/* Doubles of scratch for dense rows. It must start on a cache line. */
static inline int64_t fa_work_size(int64_t n_features, int64_t n_outputs) {
    return (8 + FA_TILE_ROWS) * (n_features + 32) + 8 * (n_outputs + 16) + 512;
}

/* Both fill (rows, outputs), and say whether all are finite. The second takes weights as
 * (features, outputs), and also says no if an index is out of range. It reads up to
 * FA_SPARE values past its weights and its bias. */
int fa_decide(int isa, const fa_rows *x, const fa_head *head, double *work, double *out);
int fa_decide_csr(int isa, const fa_csr *x, const fa_head *head, double *out);

/* For each row, a value that its `measure` does not exceed. One that is under the `bar` may
 * be loose. The head holds floats; with bytes too, AVX2 and AVX-512 are quicker but looser. */
void fa_ceilings(int isa, const fa_rows *x, const fa_head *head, int measure, double bar,
                 double *work, double *out);

/* Probabilities from finite decisions: (rows, 2) from one output, or else in place. */
void fa_logistic(int isa, const double *decisions, int64_t n_rows, double *out);
void fa_softmax(int isa, double *decisions, int64_t n_rows, int64_t n_outputs);

#endif
