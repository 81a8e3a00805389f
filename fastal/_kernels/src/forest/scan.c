/* The scan's working memory, and its variant for each instruction set. */
#include <math.h>
#include <string.h>

#include "forest/forest.h"
#include "forest/log.h"
#include "isa.h"
#include "moments.h"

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
    row_list *lists;
} workspace;

FA_INLINE int is_centred(const fa_leaf_terms *terms) {
    return terms->measure == FA_VARIANCE || terms->measure == FA_KL || terms->measure == FA_SPREAD;
}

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
static void look_ahead(const fa_forest *forest, const fa_rows *rows, int64_t start,
                       const workspace *w) {
    int64_t slot = 0, first = 0;
    for (int64_t p = 0; p < rows->n_panels; first += rows->panels[p++].n_columns) {
        const fa_panel *panel = rows->panels + p;
        const int64_t size = panel->is_double ? 8 : 4;
        const uintptr_t block = (uintptr_t)panel->data + (uintptr_t)(start * panel->row_stride);
        const int packed = panel->row_stride == panel->n_columns * size && is_row_major(panel);
        const int wanted = start < rows->n_rows && (packed || is_column_major(panel));
        for (; slot < forest->n_slots && forest->columns[slot] < first + panel->n_columns; slot++) {
            const int64_t offset = packed ? slot * FA_BLOCK_ROWS * size
                                          : (forest->columns[slot] - first) * panel->column_stride;
            w->next[slot] = (upcoming){block + (uintptr_t)offset, wanted ? (uintptr_t)size : 0};
        }
    }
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
#define TAKE(name, count) \
    (at = (at + 63) & ~(uintptr_t)63, w->name = (void *)at, at += (size_t)(count) * sizeof *w->name)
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
    w.unused = rows->panels ? w.tile + forest->n_slots * w.stride : NULL;
    for (int64_t p = 0, column = 0, slot = 0; p < rows->n_panels; p++) {
        for (int64_t c = 0; c < rows->panels[p].n_columns; c++, column++) {
            const int used = slot < forest->n_slots && forest->columns[slot] == column;
            w.targets[column] = used ? w.tile + slot++ * w.stride : w.unused;
        }
    }
    return FA_PICK(isa, scan)(forest, plan, terms, rows, refused, &w, out);
}

void fa_uncertainty(int isa, int measure, const double *proba, int64_t n_rows, int64_t n_classes,
                    double *out) {
    FA_PICK(isa, score)(measure, proba, n_rows, n_classes, n_classes, 1, out);
}
