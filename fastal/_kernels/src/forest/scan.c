/* The scan's working memory, and its variant for each instruction set. */
#include <math.h>
#include <string.h>

#include "forest/forest.h"
#include "forest/log.h"
#include "isa.h"
#include "moments.h"

#if defined(__aarch64__) || defined(_M_ARM64)
#define FA_NEON 1
#include <arm_neon.h>
#else
#define FA_NEON 0
#endif

/* A short loop over vectors that are to stay in registers. */
#if defined(__clang__)
#define UNROLLED _Pragma("unroll")
#elif defined(__GNUC__)
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define UNROLLED
#endif
#define EACH(i, n) UNROLLED for (int i = 0; i < (n); i++)
#define ACROSS(lane) for (int lane = 0; lane < 16; lane += LANES)

/* Strides are an odd number of cache lines, or columns would evict each other. */
#define PLANE (FA_BLOCK + 8)
#define STRIP 64
#define COUNTER_BITS 16
#define MAX_RANK_BITS 24
#define MAX_LISTS 30
#define GROUP 4 /* trees whose leaves are added in one pass over the sums */

typedef struct {
    uint32_t lanes[16];
} line;

/* The rows that have reached a node, and how much of each. */
typedef struct {
    double weights[FA_BLOCK + 8];
    uint32_t rows[FA_BLOCK + 14], node;
    int n;
} parts;

/* Memory that the next block will read: `step` bytes for each row of this one. */
typedef struct {
    uintptr_t address, step;
} upcoming;

typedef struct {
    int64_t block, stride;
    float *tile;     /* a block's columns in use, `stride` apart */
    float *unused;   /* one more, where the others may go */
    float **targets; /* where each column of the input goes */
    upcoming *next;
    uint32_t *numbers; /* of the rows' values, for a group of trees `stride` apart */
    uint32_t *walkers;
    line *planes, *masks, *nan, *registers, *changes, *value, *counters;
    double *first, *sums, *squares, *member;
    parts *lists;
} workspace;

FA_INLINE int is_centred(const fa_task *task) {
    return task->measure == FA_VARIANCE || task->measure == FA_KL;
}

FA_INLINE int is_row_major(const fa_panel *panel) {
    return panel->n_columns > 1 && panel->column_stride == (panel->is_double ? 8 : 4);
}

FA_INLINE int is_column_major(const fa_panel *panel) {
    return panel->row_stride == (panel->is_double ? 8 : 4);
}

FA_INLINE uint32_t bits_of(float x) {
    uint32_t bits;
    return memcpy(&bits, &x, sizeof bits), bits;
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
            const int64_t offset = packed ? slot * FA_BLOCK * size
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

#define v_load FA(v_load)
#define v_store FA(v_store)
#define v_set FA(v_set)
#define v_and FA(v_and)
#define v_or FA(v_or)
#define v_xor FA(v_xor)
#define v_sub FA(v_sub)
#define v_up FA(v_up)
#define v_down FA(v_down)
#define v_greater FA(v_greater)
#define v_larger FA(v_larger)
#define v_is_nan FA(v_is_nan)
#define v_quads FA(v_quads)
#define v_floats FA(v_floats)
#define v_triples FA(v_triples)
#define v_across FA(v_across)
#define v_zip32 FA(v_zip32)
#define v_zip64 FA(v_zip64)

#define FA_BODY "forest/block.h"
#include "variants.h"

/* A walked block shares the cache with the trees. Where they overflow it, each block has
 * to fetch them anew, so it grows; but not past a line if it may need a mask. */
static int64_t walked_block(const fa_forest *forest, const fa_task *task, int64_t n_rows) {
    const fa_tree *last = forest->trees + forest->n_trees - 1;
    const int grows = last->root + last->n_nodes > 1 << 16 && !forest->splits_rows;
    const int64_t row_bytes = 4 * forest->n_slots + 8 * task->width;
    int64_t block = FA_BLOCK;
    while (grows && block < 4096 && 2 * block * row_bytes <= 1 << 20) block *= 2;
    while (block > 32 && (block >= 2 * n_rows ||
                          (block <= FA_BLOCK && block * block * forest->n_slots > 1 << 25)))
        block /= 2;
    return block;
}

/* Places the workspace's arrays from `base` on, and returns the bytes that they take. */
static size_t lay_out(const fa_forest *forest, const fa_plan *plan, const fa_task *task,
                      const fa_rows *rows, uintptr_t base, workspace *w) {
    w->block = plan ? FA_BLOCK : walked_block(forest, task, rows->n_rows);
    w->stride = w->block + 16;
    const int64_t n_slots = forest->n_slots;
    const int64_t sums = task->width * (w->block > PLANE ? w->block : PLANE);
    int64_t n_columns = 0;
    for (int64_t p = 0; p < rows->n_panels; p++) n_columns += rows->panels[p].n_columns;

    uintptr_t at = base;
#define TAKE(name, count) \
    (at = (at + 63) & ~(uintptr_t)63, w->name = (void *)at, at += (size_t)(count) * sizeof *w->name)
    TAKE(numbers, GROUP * w->stride);
    TAKE(walkers, plan ? 0 : 3 * w->stride);
    TAKE(registers, FA_REGISTERS);
    TAKE(changes, plan ? plan->n_changes : 0);
    TAKE(value, COUNTER_BITS);
    TAKE(planes, !plan ? 0 : rows->panels ? MAX_RANK_BITS : plan->n_planes);
    TAKE(masks, plan ? plan->n_lines : 0);
    TAKE(nan, plan && rows->panels ? n_slots + 1 : 1);
    TAKE(counters, plan && task->hot ? task->width * COUNTER_BITS : 0);
    TAKE(sums, sums);
    TAKE(first, is_centred(task) ? sums : 0);
    TAKE(squares, is_centred(task) ? sums : 0);
    if (!is_centred(task)) w->first = w->squares = w->sums; /* never read */
    TAKE(member, forest->splits_rows ? sums : 0);
    TAKE(lists, forest->splits_rows ? MAX_LISTS : 0);
    TAKE(targets, n_columns);
    TAKE(next, plan && rows->panels ? n_slots : 0);
    TAKE(tile, plan && !rows->panels ? 0 : (n_slots + 1) * w->stride);
#undef TAKE
    return at - base;
}

size_t fa_scan_bytes(const fa_forest *forest, const fa_plan *plan, const fa_task *task,
                     const fa_rows *rows) {
    workspace w;
    return lay_out(forest, plan, task, rows, 0, &w) + sizeof(line);
}

int fa_scan(int isa, const fa_forest *forest, const fa_plan *plan, const fa_task *task,
            const fa_rows *rows, int refused, void *scratch, double *out) {
    workspace w;
    lay_out(forest, plan, task, rows, (uintptr_t)scratch, &w);
    memset(w.numbers, 0, (size_t)(GROUP * w.stride) * sizeof *w.numbers);
    memset(w.nan, 0, sizeof(line));
    if (plan) memset(w.changes, 0, (size_t)plan->n_changes * sizeof(line));
    /* Sparse rows leave gaps in the tile, and so does a lone short block that is sliced. */
    if (rows->panels ? plan && rows->n_rows < FA_BLOCK : !plan)
        memset(w.tile, 0, (size_t)((forest->n_slots + 1) * w.stride) * sizeof *w.tile);
    w.unused = rows->panels ? w.tile + forest->n_slots * w.stride : NULL;
    for (int64_t p = 0, column = 0, slot = 0; p < rows->n_panels; p++) {
        for (int64_t c = 0; c < rows->panels[p].n_columns; c++, column++) {
            const int used = slot < forest->n_slots && forest->columns[slot] == column;
            w.targets[column] = used ? w.tile + slot++ * w.stride : w.unused;
        }
    }
    return FA_PICK(isa, scan)(forest, plan, task, rows, refused, &w, out);
}

void fa_uncertainty(int isa, int measure, const double *proba, int64_t n_rows, int64_t n_classes,
                    double *out) {
    FA_PICK(isa, score)(measure, proba, n_rows, n_classes, n_classes, 1, out);
}
