/* Included once for each instruction set; the order is that of use. */
#include "simd.h"

static void FA(xlogx_all)(double *x, int64_t n) {
    for (int64_t i = 0; i < n; i++) x[i] = xlogx(x[i]);
}

FA_INLINE void FA(to_terms)(const grower *g, double *x, int64_t n) {
    const double *table = g->data->table;
    if (g->whole) for (int64_t i = 0; i < n; i++) x[i] = table[(int32_t)x[i]];
    else FA(xlogx_all)(x, n);
}

#include "partition_body.h"
#include "levels_body.h"
#include "cuts_body.h"
#include "rough_body.h"
#include "pair_body.h"
#include "packed_body.h"

static void FA(describe_rows)(grower *g, const part *p) {
    const int shift = g->data->shift;
    for (int32_t slot = 0, i = 0; slot < g->n_classes; slot++) {
        for (const int32_t end = i + g->classes[slot].n_rows; i < end; i++) {
            const double weight = weight_of(g, p, i);
            const entry row = p->rows[i] >> shift;
            g->info[row] = (row_info){weight, slot, g->whole ? (int32_t)weight : 0};
            if (g->n_classes == 2) g->pairs[row] = (pair){weight, weight * slot};
            else g->slots[row] = (uint16_t)slot;
        }
    }
}

static void FA(search)(grower *g, part *p) {
    if (g->data->n_counted) FA(search_counted)(g, p);
    if (g->packed && g->n_classes == 2) FA(search_packed_pairs)(g, p);
    int described = 0;
    for (int32_t j = 0; j < p->n_lists; j++) {
        list *l = &p->lists[j];
        if (FA(is_packed_pair)(g, l)) continue;
        if (!described++) FA(describe_rows)(g, p);
        const int alive = l->categorical      ? FA(search_levels)(g, l, j)
                          : g->n_classes == 2 ? FA(search_pair)(g, l, j)
                                              : FA(search_cuts)(g, l, j);
        if (!alive) retire(l);
    }
}

static const kernels *FA(all_kernels)(void) {
    static const kernels all = {FA(xlogx_all), FA(search), FA(partition), FA(partition_rows)};
    return &all;
}
