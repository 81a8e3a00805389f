#include "neighbors/common.h"

#define FA_BODY "neighbors/body.h"
#include "variants.h"

#define PICK(isa, wide, name) ((wide) ? FA_PICK(isa, name##_f64) : FA_PICK(isa, name##_f32))

void fa_survey(int isa, int wide, const fa_dense *x, int64_t n_rows, double *lengths) {
    PICK(isa, wide, survey)(x, n_rows, lengths);
}

void fa_add_up(int isa, int wide, const fa_dense *x, int64_t n_rows, double scale, int64_t *sums) {
    PICK(isa, wide, add_up)(x, n_rows, scale, sums);
}

void fa_dense_keys(int isa, int wide, const fa_dense *x, const void *panel,
                   const void *panel_scales, const fa_keys *out) {
    PICK(isa, wide, dense_keys)(x, panel, panel_scales, out);
}

void fa_widen(int isa, const uint16_t *halves, int64_t n, float *out) {
    FA_PICK(isa, widen)(halves, n, out);
}

void fa_peaks(int isa, const fa_dense *x, int64_t n_rows, double *out) {
    FA_PICK(isa, peaks)(x, n_rows, out);
}

void fa_raise_to_best(int isa, int wide, const fa_keys *keys, void *best) {
    PICK(isa, wide, raise_to_best)(keys, best);
}

void fa_nearest(int isa, int wide, const fa_keys *keys, const int32_t *own, int64_t count,
                void *best, int32_t *columns, double *work) {
    PICK(isa, wide, nearest)(keys, own, count, best, columns, work);
}

void fa_fill(int isa, const fa_lists *lists, const int64_t *rows, const fa_keys *keys,
             const int32_t *own, const void *codes, double *work) {
    PICK(isa, lists->wide, fill)(lists, rows, keys, own, codes, work);
}

void fa_recount(int isa, const fa_lists *lists, const int64_t *rows, const fa_keys *keys,
                double *work) {
    PICK(isa, lists->wide, recount)(lists, rows, keys, work);
}

void fa_insert(int isa, const fa_lists *lists, int64_t first, const fa_keys *keys,
               const int32_t *codes, double *work) {
    PICK(isa, lists->wide, insert)(lists, first, keys, codes, work);
}

void fa_revote(int isa, const fa_lists *lists, int64_t first, int64_t last, double *work) {
    PICK(isa, lists->wide, revote)(lists, first, last, work);
}

void fa_refresh(int isa, const fa_lists *lists, int64_t first, int64_t last, const int64_t *ks,
                const uint8_t *redo, int64_t n_labeled, double *logs) {
    PICK(isa, lists->wide, refresh)(lists, first, last, ks, redo, n_labeled, logs);
}

void fa_measure(int isa, const fa_lists *lists, const int64_t *rows, int64_t n, const int64_t *ks,
                int64_t n_labeled, double *values) {
    PICK(isa, lists->wide, measure)(lists, rows, n, ks, n_labeled, values);
}

void fa_tabulate(int isa, const fa_lists *lists, const int64_t *rows, int64_t n_labeled,
                 int64_t max_k, double *table) {
    PICK(isa, lists->wide, tabulate)(lists, rows, n_labeled, max_k, table);
}

void fa_score(int isa, const fa_lists *lists, const fa_ranking *ranking, int64_t first,
              int64_t last, double *scores) {
    PICK(isa, lists->wide, score)(lists, ranking, first, last, scores);
}

void fa_moments(int isa, const double *values, int64_t n, int64_t *out) {
    FA_PICK(isa, moments)(values, n, out);
}

/* For each class and column of the table: the threshold, and the right predictions above
 * it. `thresholds` is (2, classes, width), its second half scratch. */
void fa_calibrate(const double *table, const int32_t *predicted, const int32_t *codes,
                  int64_t n_labeled, int64_t width, int64_t n_classes, double *thresholds,
                  int64_t *counts) {
    const int64_t size = n_classes * width;
    double *lowest = thresholds + size;
    for (int64_t i = 0; i < size; i++)
        thresholds[i] = -INFINITY, lowest[i] = INFINITY, counts[i] = 0;
    for (int64_t i = 0; i < n_labeled; i++) {
        const double *row = table + i * width;
        double *high = thresholds + predicted[i] * width, *low = high + size;
        if (predicted[i] == codes[i])
            for (int64_t j = 0; j < width; j++) low[j] = row[j] < low[j] ? row[j] : low[j];
        else
            for (int64_t j = 0; j < width; j++) high[j] = row[j] > high[j] ? row[j] : high[j];
    }
    for (int64_t i = 0; i < size; i++)
        if (thresholds[i] == -INFINITY)
            thresholds[i] = lowest[i] == INFINITY ? INFINITY : nextafter(lowest[i], -INFINITY);
    for (int64_t i = 0; i < n_labeled; i++) {
        const int64_t at = predicted[i] * width;
        if (predicted[i] != codes[i]) continue;
        for (int64_t j = 0; j < width; j++)
            counts[at + j] += table[i * width + j] > thresholds[at + j];
    }
}
