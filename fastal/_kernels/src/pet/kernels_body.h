/* Included once for each instruction set; the order is that of use. */
#if FA_ISA != FA_PORTABLE
#include "lanes_body.h"
#endif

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
#include "pair_body.h"

static void FA(describe_rows)(grower *g, const part *p) {
    const int shift = g->data->shift;
    for (int32_t slot = 0, i = 0; slot < g->n_classes; slot++) {
        for (const int32_t end = i + g->classes[slot].n_rows; i < end; i++) {
            const double weight = weight_of(g, p, i);
            g->info[p->rows[i] >> shift] = (row_info){weight, slot, g->whole ? (int32_t)weight : 0};
        }
    }
    g->described = 1;
}

static void FA(search)(grower *g, part *p) {
    if (g->data->n_counted) FA(search_counted)(g, p);
    for (int32_t j = 0; j < p->n_lists; j++) {
        list *l = &p->lists[j];
        int alive;
        if (g->packed && g->n_classes == 2 && !l->sparse && !l->categorical) {
            alive = FA(search_packed_pair)(g, p, j);
        } else {
            if (!g->described) FA(describe_rows)(g, p);
            const entry *entries;
            const int32_t n = fa_pet_known_rows(g, l, &entries);
            alive = l->categorical      ? FA(search_levels)(g, l, j)
                    : !n                ? 0
                    : g->n_classes == 2 ? FA(search_pair)(g, l, j, entries, n)
                                        : FA(search_cuts)(g, l, j, entries, n);
        }
        /* What can never split again is emptied, and the next partition drops it. */
        if (!alive) l->length[BELOW] = l->length[ABOVE] = 0;
    }
}

static const kernels *FA(all_kernels)(void) {
    static const kernels all = {FA(xlogx_all), FA(search), FA(partition), FA(partition_rows)};
    return &all;
}

#undef LANES
#undef ints
#undef floats
#undef V
