/* The working memory of a scan. */
#ifndef FA_WORKSPACE_H
#define FA_WORKSPACE_H

#include <math.h>
#include <string.h>

#include "forest/forest.h"
#include "isa.h"

#define LINE_VECTORS (16 / FA_LANES)
#define ACROSS(lane) for (int lane = 0; lane < 16; lane += FA_LANES)

/* Strides are an odd number of cache lines, or columns would evict each other. */
#define CHANNEL_STRIDE (FA_BLOCK_ROWS + 8)
#define STRIP_ROWS 64 /* scored at a time */
#define COUNTER_BITS 16
#define MAX_RANK_BITS 24
#define MAX_LISTS 30
#define GROUP_TREES 4 /* trees whose leaves are added in one pass over the sums */

typedef struct {
    uint32_t lanes[16];
} line;

/* The rows that have reached a node, and how much of each. */
typedef struct {
    double weights[FA_BLOCK_ROWS + 8];
    uint32_t rows[FA_BLOCK_ROWS + 14], node;
    int n;
} row_list;

/* Memory that the next block will read: `step` bytes for each row of this one. */
typedef struct {
    uintptr_t address, step;
} upcoming;

typedef struct {
    int64_t block_rows, stride;
    float *tile;     /* a block's columns in use, `stride` apart */
    float *unused;   /* one more, where the others may go */
    float **targets; /* where each column of the input goes */
    upcoming *next;
    uint32_t *numbers; /* of the rows' values, for a group of trees `stride` apart */
    uint32_t *walkers;
    line *planes, *masks, *nan; /* of the columns; see rank.h */
    line *waiting, *changes, *value_planes, *counters; /* of a tree; see slice.h */
    double *first, *sums, *squares; /* the first tree's terms, and sums over the trees */
    double *member;                 /* one tree's terms, where rows reach several leaves */
    double *expanded;               /* a compact leaf from each tree of a group */
    row_list *lists;
} workspace;

FA_INLINE int is_row_major(const fa_panel *panel) {
    return panel->n_columns > 1 && panel->column_stride == (panel->is_double ? 8 : 4);
}

FA_INLINE int is_column_major(const fa_panel *panel) {
    return panel->row_stride == (panel->is_double ? 8 : 4);
}

FA_INLINE float read_float(const void *from, int is_double) {
    float narrow;
    double wide;
    if (is_double) return memcpy(&wide, from, sizeof wide), (float)wide;
    return memcpy(&narrow, from, sizeof narrow), narrow;
}

FA_INLINE uint32_t rank_of(const fa_plan *plan, const fa_ranks *ranks, float x) {
    uint32_t at = 1;
    for (int level = 0; level < ranks->bits; level++)
        at += at + (x > plan->heaps[ranks->heap + at]);
    return at;
}

FA_INLINE void fetch(upcoming next, int row, int n_rows) {
    const uintptr_t start = next.address + (uintptr_t)row * next.step;
    for (uintptr_t at = 0; at < (uintptr_t)n_rows * next.step; at += sizeof(line)) {
#if FA_X86
        _mm_prefetch((const char *)(start + at), _MM_HINT_T1);
#else
        FA_PREFETCH((const char *)(start + at));
#endif
    }
}

/* Shares out the block at `start` among the columns in use, for their searches to fetch. */
static void look_ahead(const int64_t *columns, int64_t n_slots, const fa_rows *rows, int64_t start,
                       const workspace *w) {
    int64_t slot = 0, first = 0;
    for (int64_t p = 0; p < rows->n_panels; first += rows->panels[p++].n_columns) {
        const fa_panel *panel = rows->panels + p;
        const int64_t size = panel->is_double ? 8 : 4;
        const uintptr_t block = (uintptr_t)panel->data + (uintptr_t)(start * panel->row_stride);
        const int packed = panel->row_stride == panel->n_columns * size && is_row_major(panel);
        const int wanted = start < rows->n_rows && (packed || is_column_major(panel));
        for (; slot < n_slots && columns[slot] < first + panel->n_columns; slot++) {
            const int64_t offset = packed ? slot * FA_BLOCK_ROWS * size
                                          : (columns[slot] - first) * panel->column_stride;
            w->next[slot] = (upcoming){block + (uintptr_t)offset, wanted ? (uintptr_t)size : 0};
        }
    }
}

/* Says where in the tile each column of the input goes. */
static void aim_columns(const int64_t *columns, int64_t n_slots, const fa_rows *rows,
                        workspace *w) {
    w->unused = rows->panels ? w->tile + n_slots * w->stride : NULL;
    for (int64_t p = 0, column = 0, slot = 0; p < rows->n_panels; p++) {
        for (int64_t c = 0; c < rows->panels[p].n_columns; c++, column++) {
            const int used = slot < n_slots && columns[slot] == column;
            w->targets[column] = used ? w->tile + slot++ * w->stride : w->unused;
        }
    }
}

/* Points `array` at room for `count` items, on the first cache line from `at` on. */
#define PLACE(array, count) \
    (at = (at + 63) & ~(uintptr_t)63, array = (void *)at, at += (size_t)(count) * sizeof *array)

#endif
