/* The layout of a forest's scan in memory, and its variant for each instruction set. */
#include <math.h>
#include <string.h>

#include "forest/forest.h"
#include "forest/log.h"
#include "forest/workspace.h"
#include "moments.h"

FA_INLINE int is_centred(const fa_leaf_terms *terms) {
    return terms->measure == FA_VARIANCE || terms->measure == FA_KL || terms->measure == FA_SPREAD;
}

/* Returns a leaf's channels: from the table or, if it is compact, written to `room`. */
FA_INLINE const double *leaf_terms(const double *table, const fa_compact *compact, int64_t leaf,
                                   int64_t width, double *FA_RESTRICT room) {
    if (!compact) return table + leaf * width;
    const double *FA_RESTRICT pattern = compact->patterns + compact->pattern_row[leaf] * width;
    const double floor = compact->floors[leaf];
    for (int64_t c = 0; c < width; c++) room[c] = floor * pattern[c];
    for (int64_t e = compact->starts[leaf]; e < compact->starts[leaf + 1]; e++)
        room[compact->channels[e]] = compact->amounts[e];
    return room;
}

/* Writes compressed rows to the tile, or wipes them from it again. */
static void scatter(const fa_rows *rows, int64_t start, int n, int wipe, const workspace *w) {
    for (int r = 0; r < n; r++)
        for (int64_t e = rows->starts[start + r]; e < rows->starts[start + r + 1]; e++)
            if (rows->slots[e] >= 0)
                w->tile[rows->slots[e] * w->stride + r] = wipe ? 0 : rows->entries[e];
}

#define FA_BODY "forest/block.h"
#include "variants.h"

/* A walked block shares the cache with the trees. Where they overflow it, each block has
 * to fetch them anew, so it grows; but not past a line if it may need a mask. */
static int64_t walked_block(const fa_forest *forest, const fa_leaf_terms *terms, int64_t n_rows) {
    const fa_tree *last = forest->trees + forest->n_trees - 1;
    const int grows = last->root + last->n_nodes > 1 << 16 && !forest->splits_rows;
    const int64_t row_bytes = 4 * forest->n_slots + 8 * terms->width;
    int64_t block = FA_BLOCK_ROWS;
    while (grows && block < 4096 && 2 * block * row_bytes <= 1 << 20) block *= 2;
    while (block > 32 && (block >= 2 * n_rows ||
                          (block <= FA_BLOCK_ROWS && block * block * forest->n_slots > 1 << 25)))
        block /= 2;
    return block;
}

/* Places the workspace's arrays from `base` on, and returns the bytes that they take. */
static size_t lay_out(const fa_forest *forest, const fa_plan *plan, const fa_leaf_terms *terms,
                      const fa_rows *rows, uintptr_t base, workspace *w) {
    w->block_rows = plan ? FA_BLOCK_ROWS : walked_block(forest, terms, rows->n_rows);
    w->stride = w->block_rows + 16;
    const int64_t n_slots = forest->n_slots;
    const int64_t sums =
        terms->width * (w->block_rows > CHANNEL_STRIDE ? w->block_rows : CHANNEL_STRIDE);
    int64_t n_columns = 0;
    for (int64_t p = 0; p < rows->n_panels; p++) n_columns += rows->panels[p].n_columns;

    uintptr_t at = base;
#define TAKE(name, count) PLACE(w->name, count)
    TAKE(numbers, GROUP_TREES * w->stride);
    TAKE(walkers, plan ? 0 : 3 * w->stride);
    TAKE(waiting, FA_WAITING_LINES);
    TAKE(changes, plan ? plan->n_changes : 0);
    TAKE(value_planes, COUNTER_BITS);
    TAKE(planes, !plan ? 0 : rows->panels ? MAX_RANK_BITS : plan->n_planes);
    TAKE(masks, plan ? plan->n_lines : 0);
    TAKE(nan, plan && rows->panels ? n_slots + 1 : 1);
    TAKE(counters, plan && terms->hot ? terms->width * COUNTER_BITS : 0);
    TAKE(sums, sums);
    TAKE(first, is_centred(terms) ? sums : 0);
    TAKE(squares, is_centred(terms) ? sums : 0);
    if (!is_centred(terms)) w->first = w->squares = w->sums; /* never read */
    TAKE(member, forest->splits_rows ? sums : 0);
    TAKE(expanded, terms->compact ? GROUP_TREES * terms->width : 0);
    TAKE(lists, forest->splits_rows ? MAX_LISTS : 0);
    TAKE(targets, n_columns);
    TAKE(next, plan && rows->panels ? n_slots : 0);
    TAKE(tile, plan && !rows->panels ? 0 : (n_slots + 1) * w->stride);
#undef TAKE
    return at - base;
}

size_t fa_scan_bytes(const fa_forest *forest, const fa_plan *plan, const fa_leaf_terms *terms,
                     const fa_rows *rows) {
    workspace w;
    return lay_out(forest, plan, terms, rows, 0, &w) + sizeof(line);
}

int fa_scan(int isa, const fa_forest *forest, const fa_plan *plan, const fa_leaf_terms *terms,
            const fa_rows *rows, int refused, void *scratch, double *out) {
    workspace w;
    lay_out(forest, plan, terms, rows, (uintptr_t)scratch, &w);
    memset(w.numbers, 0, (size_t)(GROUP_TREES * w.stride) * sizeof *w.numbers);
    memset(w.nan, 0, sizeof(line));
    if (plan) memset(w.changes, 0, (size_t)plan->n_changes * sizeof(line));
    /* Sparse rows leave gaps in the tile, and so does a lone short block that is sliced. */
    if (rows->panels ? plan && rows->n_rows < FA_BLOCK_ROWS : !plan)
        memset(w.tile, 0, (size_t)((forest->n_slots + 1) * w.stride) * sizeof *w.tile);
    aim_columns(forest->columns, forest->n_slots, rows, &w);
    return FA_PICK(isa, scan)(forest, plan, terms, rows, refused, &w, out);
}

void fa_uncertainty(int isa, int measure, const double *proba, int64_t n_rows, int64_t n_classes,
                    double *out) {
    FA_PICK(isa, score)(measure, proba, n_rows, n_classes, n_classes, 1, out);
}
