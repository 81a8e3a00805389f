/* Keeps the best rows seen so far, by top-k or by weighted sampling. */
#ifndef FA_SELECTION_H
#define FA_SELECTION_H

#include <stdint.h>

/* Entries are ordered by their three fields in turn; the least is the best. */
typedef struct {
    uint64_t key;
    double variate;
    int64_t row;
} fa_entry;

/* Which rows can be drawn, and their variates. */
typedef struct {
    uint64_t streams[3];
    const int64_t *blocked; /* sorted */
    int64_t n_blocked;
    int isa;
} fa_draw;

/* The best `size` entries offered so far are among the first `count`. Once `count`
 * reaches `size`, none of them is worse than entries[size - 1]. capacity > size > 0. */
typedef struct {
    fa_entry *entries;
    int64_t size, capacity, count;
    int sampled;
    double lowest, highest; /* a score outside these is refused */
} fa_best;

/* Both return the index of the first score refused, or -1. Of a span, rows with a
 * variate up to `done` have been offered before, and are left out. */
int64_t fa_offer_span(fa_best *best, const fa_draw *draw, double done, int64_t start,
                      const double *scores, int64_t n);
int64_t fa_offer_rows(fa_best *best, const int64_t *rows, const double *variates,
                      const double *scores, int64_t n);

/* A row with this score and a larger variate than the result cannot get in. */
double fa_reach(const fa_best *best, double score);

/* Moves the best `size` of n entries to the front, in order. */
void fa_sort_best(fa_entry *entries, int64_t n, int64_t size);

/* Counts the rows in [start, stop) that are not blocked and have a variate in
 * (low, high], and writes the first `capacity` of them, in position order. */
int64_t fa_rows_between(const fa_draw *draw, int64_t start, int64_t stop, double low,
                        double high, int64_t *rows, double *variates, int64_t capacity);

/* The last blocked row that is not after `row`, or else the first. There must be one. */
static inline const int64_t *fa_blocked_near(const fa_draw *draw, int64_t row) {
    const int64_t *at = draw->blocked;
    for (int64_t n = draw->n_blocked; n > 1; n -= n / 2) at += (at[n / 2] <= row) * (n / 2);
    return at;
}

static inline int fa_is_blocked(const fa_draw *draw, int64_t row) {
    return draw->n_blocked && *fa_blocked_near(draw, row) == row;
}

#endif
