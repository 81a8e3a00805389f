/* The scan of one instruction set: load a block, route it through each tree, add up. */
#include "simd.h"

#include "forest/load.h"
#include "forest/rank.h"
#include "forest/reduce.h"
#include "forest/slice.h"
#include "forest/walk.h"

/* Fills w->member with one tree's channels for each row, where the first list holds the
 * rows that reach several leaves. */
FA_INLINE void FA(mix_member)(const fa_forest *forest, const fa_tree *tree,
                              const fa_leaf_terms *terms, int64_t width, const uint32_t *numbers,
                              int n, const workspace *w) {
    double *FA_RESTRICT member = w->member;
    uint32_t rows[FA_BLOCK_ROWS];
    const int n_mixed = w->lists->n;
    memcpy(rows, w->lists->rows, (size_t)n_mixed * sizeof *rows);
    for (int r = 0; r < n; r++) {
        const double *leaf = leaf_terms(terms->table, terms->compact,
                                        tree->first_value + numbers[r], width, w->expanded);
        for (int64_t c = 0; c < width; c++) member[r * width + c] = leaf[c];
    }
    for (int i = 0; i < n_mixed; i++)
        for (int64_t c = 0; c < width; c++) member[rows[i] * width + c] = 0;
    FA(mix)(forest->nodes + tree->root, forest->shares + tree->root, terms, tree->first_value,
            width, w, member);

    for (int i = 0; terms->measure == FA_KL && i < n_mixed; i++) {
        double *p = member + rows[i] * width, entropy = 0;
        for (int64_t c = 0; c < width - 1; c++) entropy -= fa_p_log_p(p[c]);
        p[width - 1] = entropy;
    }
    for (int i = 0; terms->measure == FA_VOTES && i < n_mixed; i++) {
        double *p = member + rows[i] * width;
        int64_t vote = 0;
        for (int64_t c = 1; c < width; c++) vote = p[c] > p[vote] ? c : vote;
        for (int64_t c = 0; c < width; c++) p[c] = c == vote;
    }
}

FA_INLINE void FA(route)(const fa_forest *forest, const fa_plan *plan, int64_t t, int n,
                         int has_nan, const workspace *w, uint32_t *numbers) {
    if (plan) {
        FA(slice)(plan, t, has_nan, w);
        FA(from_planes)(w->value_planes, (int)plan->programs[t].bits, numbers);
    } else {
        const fa_tree *tree = forest->trees + t;
        FA(walk)(forest->nodes + tree->root, tree->n_nodes, n, has_nan, w, numbers);
    }
}

/* Adds `k` trees whose leaves are compact, a row at a time. If the last one has been mixed, its
 * terms are in w->member. */
static void FA(add_compact)(const fa_leaf_terms *terms, const fa_tree *trees, int k, int mixed,
                            int n, int is_first, const workspace *w) {
    const int64_t width = terms->width;
    uint32_t zero = 0;
    workspace row = *w;
    row.numbers = &zero, row.stride = 0;
    for (int r = 0; r < n; r++, row.sums += width, row.first += width, row.squares += width) {
        const double *leaves[GROUP_TREES];
        for (int t = 0; t < k - mixed; t++) {
            const int64_t leaf = trees[t].first_value + w->numbers[t * w->stride + r];
            leaves[t] = leaf_terms(NULL, terms->compact, leaf, width, w->expanded + t * width);
        }
        if (mixed) leaves[k - 1] = w->member + r * width;
        FA(add)(terms, leaves, k, 1, is_first, &row);
    }
}

/* Returns whether it has left the sums planar. */
static int FA(sum_trees)(const fa_forest *forest, const fa_plan *plan, const fa_leaf_terms *terms,
                         int n, int has_nan, const workspace *w) {
    const int64_t width = terms->width;
    const int mixes = has_nan && forest->splits_rows;
    const int planar =
        !mixes && !terms->compact && n <= FA_BLOCK_ROWS && FA(is_shuffled)(forest, terms);
    const size_t bytes = (size_t)(width * (planar ? CHANNEL_STRIDE : n)) * sizeof(double);
    memset(w->sums, 0, bytes);
    if (is_centred(terms)) memset(w->first, 0, bytes), memset(w->squares, 0, bytes);

#if FA_ISA == FA_AVX512
    for (int64_t t = 0; planar && t < forest->n_trees; t++) {
        FA(route)(forest, plan, t, n, has_nan, w, w->numbers);
        FA(add_planar)(terms, forest->trees + t, n, t == 0, w);
    }
#endif
    const double *tables[GROUP_TREES];
    for (int64_t t = 0, k = 0; !planar && t < forest->n_trees; t++) {
        const fa_tree *tree = forest->trees + t;
        uint32_t *numbers = w->numbers + k * w->stride;
        FA(route)(forest, plan, t, n, has_nan, w, numbers);
        const int mixed = mixes && (w->lists->n = FA(list_rows)(w->waiting, n, w->lists->rows));
        if (mixed) {
            if (width == 1) FA(mix_member)(forest, tree, terms, 1, numbers, n, w);
            else if (width == 2) FA(mix_member)(forest, tree, terms, 2, numbers, n, w);
            else FA(mix_member)(forest, tree, terms, width, numbers, n, w);
            for (int r = 0; r < n; r++) numbers[r] = (uint32_t)r;
        }
        if (!terms->compact)
            tables[k] = mixed ? w->member : terms->table + tree->first_value * width;
        k++;
        const int is_first = t == 0 && is_centred(terms);
        if (k == GROUP_TREES || mixed || is_first || t + 1 == forest->n_trees) {
            if (terms->compact) FA(add_compact)(terms, tree + 1 - k, (int)k, mixed, n, is_first, w);
            else FA(add)(terms, tables, (int)k, n, is_first, w);
            k = 0;
        }
    }
    return planar || width == 1;
}

/* Gives the very sums of sum_trees, planar: whole numbers add up without rounding. */
static void FA(count_trees)(const fa_forest *forest, const fa_plan *plan,
                            const fa_leaf_terms *terms, int has_nan, const workspace *w) {
    const int64_t width = terms->width, k = forest->n_trees;
    int count_bits = 0;
    for (int64_t t = 0; t < k; t++) {
        if ((t + 1) >> count_bits) {
            for (int64_t c = 0; c < width; c++)
                FA(fill)(w->counters + c * COUNTER_BITS + count_bits, 0);
            count_bits++;
        }
        FA(slice)(plan, t, has_nan, w);
        FA(count)(forest->trees + t, (int)plan->programs[t].bits, terms->hot, count_bits, w);
        if (t == 0 && is_centred(terms)) FA(read_counts)(width, 1, w, w->first);
    }
    FA(read_counts)(width, count_bits, w, w->sums);
    for (int64_t c = 0; is_centred(terms) && c < width; c++) {
        for (int64_t i = c * CHANNEL_STRIDE; i < c * CHANNEL_STRIDE + FA_BLOCK_ROWS; i++) {
            w->sums[i] -= (double)k * w->first[i];
            w->squares[i] = fabs(w->sums[i]);
        }
    }
}

static int FA(scan)(const fa_forest *forest, const fa_plan *plan, const fa_leaf_terms *terms,
                    const fa_rows *rows, int refused, const workspace *w, double *out) {
    const int64_t out_width = terms->measure == FA_PROBA ? terms->width : 1;
    const int unused_flags = FA(check_unused)(rows, w);
    if (unused_flags & refused) return unused_flags & refused;
    for (int64_t start = 0; start < rows->n_rows; start += w->block_rows) {
        const int n =
            (int)(rows->n_rows - start < w->block_rows ? rows->n_rows - start : w->block_rows);
        int has_nan = rows->has_nan;
        if (rows->panels) {
            const int flags = FA(load)(rows, start, n, w);
            if (flags & refused) return flags & refused;
            has_nan = flags & FA_SAW_NAN;
            if (plan) {
                look_ahead(forest->columns, forest->n_slots, rows, start + n, w);
                for (int64_t slot = 0; slot < forest->n_slots; slot++) {
                    FA(rank_slot)(plan, slot, w);
                    FA(mask_slot)(plan, slot, has_nan, w);
                }
            }
        } else if (plan) {
            FA(mask_sparse)(forest, plan, rows, start, n, w);
        } else {
            scatter(rows, start, n, 0, w);
        }

        const int counted = plan && terms->hot && !(has_nan && forest->splits_rows) &&
                            forest->n_trees < 1 << COUNTER_BITS;
        if (counted) FA(count_trees)(forest, plan, terms, has_nan, w);
        const int planar = counted || FA(sum_trees)(forest, plan, terms, n, has_nan, w);
        FA(finish)(terms, (double)forest->n_trees, n, planar, w, out + start * out_width);
        if (!rows->panels && !plan) scatter(rows, start, n, 1, w);
    }
    return 0;
}
