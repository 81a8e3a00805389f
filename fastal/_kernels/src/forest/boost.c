/* The layout of a boosted scan in memory, and its variant for each instruction set. */
#include "forest/boost.h"

#include "forest/workspace.h"

#define SUMMED_TREES 8   /* trees whose leaves are added in one pass over the sums */
#define MAX_SHUFFLED 128 /* leaves of a tree that AVX-512 looks up in registers */

/* Where a column of doubles stands in the input; `data` is null for floats. */
typedef struct {
    const char *data;
    int64_t stride;
} origin;

/* Each row's leaf in one tree, as a low and a high byte, in the order of transposed planes. */
typedef struct {
    uint8_t bytes[2][FA_BLOCK_ROWS];
} leaf_numbers;

typedef struct {
    workspace w;
    origin *origins;
    line *lines; /* of a tree */
    leaf_numbers *numbers;
    double *sums; /* or floats */
} boost_space;

FA_INLINE uint32_t exact_rank(const fa_cuts *cuts, int64_t slot, double x) {
    const double *first = cuts->exact + cuts->starts[slot];
    int64_t at = 0;
    for (int64_t n = cuts->starts[slot + 1] - cuts->starts[slot]; n > 1; n -= n / 2)
        at += x > first[at + n / 2] ? n / 2 : 0;
    return (uint32_t)(at + (x > first[at]));
}

#define FA_BODY "forest/boost_block.h"
#include "variants.h"

/* Places the arrays from `base` on, and returns the bytes that they take. */
static size_t lay_out(const fa_boosted *model, const fa_rows *rows, uintptr_t base,
                      boost_space *space) {
    const fa_plan *plan = &model->cuts->plan;
    const int64_t n_slots = model->cuts->n_slots;
    int64_t n_columns = 0;
    for (int64_t p = 0; p < rows->n_panels; p++) n_columns += rows->panels[p].n_columns;
    workspace *w = &space->w;
    w->block_rows = FA_BLOCK_ROWS, w->stride = FA_BLOCK_ROWS + 16;

    uintptr_t at = base;
    PLACE(space->sums, FA_BLOCK_ROWS);
    PLACE(space->numbers, SUMMED_TREES);
    PLACE(space->lines, model->most_leaves + 8);
    PLACE(w->value_planes, 24);
    PLACE(w->masks, plan->n_lines + 2 + model->n_sets);
    PLACE(w->nan, n_slots + 1);
    PLACE(w->numbers, w->stride);
    PLACE(w->planes, rows->panels ? MAX_RANK_BITS : plan->n_planes);
    PLACE(w->targets, n_columns);
    PLACE(w->next, n_slots);
    PLACE(space->origins, n_slots);
    PLACE(w->tile, rows->panels ? (n_slots + 1) * w->stride : 0);
    return at - base;
}

size_t fa_boost_bytes(const fa_boosted *model, const fa_rows *rows) {
    boost_space space;
    return lay_out(model, rows, 0, &space) + sizeof(line);
}

int fa_boost(int isa, const fa_boosted *model, const fa_rows *rows, const fa_reading *reading,
             void *scratch, void *out) {
    const int64_t n_slots = model->cuts->n_slots, *columns = reading->columns;
    boost_space space;
    workspace *w = &space.w;
    lay_out(model, rows, (uintptr_t)scratch, &space);
    memset(w->nan, 0, sizeof(line));
    memset(w->masks + model->cuts->plan.n_lines, 0xff, sizeof(line));
    memset(w->masks + model->cuts->plan.n_lines + 1, 0, sizeof(line));
    if (rows->panels && rows->n_rows < FA_BLOCK_ROWS)
        memset(w->tile, 0, (size_t)((n_slots + 1) * w->stride) * sizeof *w->tile);
    aim_columns(columns, n_slots, rows, w);
    for (int64_t p = 0, first = 0, slot = 0; p < rows->n_panels; p++) {
        const fa_panel *panel = rows->panels + p;
        for (; slot < n_slots && columns[slot] < first + panel->n_columns; slot++) {
            const char *data = panel->data + (columns[slot] - first) * panel->column_stride;
            space.origins[slot] =
                (origin){panel->is_double && reading->is_exact ? data : NULL, panel->row_stride};
        }
        first += panel->n_columns;
    }
    return FA_PICK(isa, boost)(model, rows, reading, &space, out);
}
