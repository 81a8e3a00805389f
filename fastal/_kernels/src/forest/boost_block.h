/* The boosted scan of one instruction set: make a block's masks, then sum each channel. */
#include "simd.h"

#include "forest/load.h"
#include "forest/rank.h"

#include "forest/boost_route.h"
#include "forest/boost_sum.h"

/* The floor or the ceiling of each rank, from a column of at most `size` ranks. */
FA_INLINE vfloat FA(limit)(const float *limits, int size, vint ranks) {
    if (size <= FA_MAX_LOOKUP) return vi_as_float(vi_lookup(limits, size, ranks));
    return vf_select(vi_gt(ranks, vi_set(FA_MAX_LOOKUP - 1)),
                     vi_as_float(vi_lookup(limits + FA_MAX_LOOKUP, FA_MAX_LOOKUP, ranks)),
                     vi_as_float(vi_lookup(limits, FA_MAX_LOOKUP, ranks)));
}

/* Ranks were found for values rounded to float32. This finds the few that lie within a
 * rounding of a threshold, and ranks them again as the doubles that they are. Their limits
 * come by shuffles from a table of `size`, or by loads if that is 0. */
FA_INLINE void FA(settle_by)(const fa_cuts *cuts, int64_t slot, int size, origin from, int n,
                             const workspace *w) {
    const float *column = w->tile + slot * w->stride;
    const int64_t first = cuts->starts[slot] + slot;
    const float *floors = cuts->limits + first, *ceilings = floors + cuts->n_limits;
    const float *pairs = cuts->limits + 2 * (cuts->n_limits + first);
    const vint low_bits = vi_set((1u << cuts->plan.ranks[slot].bits) - 1);
    uint32_t *ranks = w->numbers;
    for (int r = 0; r < FA_BLOCK_ROWS; r += FA_LANES)
        vi_store(ranks + r, vi_and(vi_load(ranks + r), low_bits));
    for (int r = 0; r < n; r += FA_LANES) {
        vfloat floor, ceiling, quads[4];
        if (size) {
            floor = FA(limit)(floors, size, vi_load(ranks + r));
            ceiling = FA(limit)(ceilings, size, vi_load(ranks + r));
        } else {
            FA_EACH(i, 4) {
                const void *at[FA_QUADS];
                FA_EACH(q, FA_QUADS) at[q] = pairs + 2 * (size_t)ranks[r + 4 * q + i];
                quads[i] = vf_load_quads(at, 0);
            }
            floor = vf_across(quads, 0), ceiling = vf_across(quads, 1);
        }
        const vfloat x = vf_load(column + r);
        uint32_t doubted =
            (uint32_t)vf_bits(vf_ge(floor, x)) | (uint32_t)vf_bits(vf_ge(x, ceiling));
        for (; doubted; doubted &= doubted - 1) {
            const int row = r + fa_lowest_bit(doubted);
            if (row >= n) break;
            double value;
            memcpy(&value, from.data + row * from.stride, sizeof value);
            ranks[row] = exact_rank(cuts, slot, value);
        }
    }
}

static void FA(settle)(const fa_cuts *cuts, int64_t slot, origin from, int64_t start, int n,
                       const workspace *w) {
    const int64_t n_ranks = (int64_t)1 << cuts->plan.ranks[slot].bits;
    from.data += start * from.stride;
#define SETTLE(size) FA(settle_by)(cuts, slot, size, from, n, w)
    if (FA_ISA == FA_PORTABLE) SETTLE(0);
    else if (n_ranks <= 2 * FA_LANES) SETTLE(2 * FA_LANES);
    else if (FA_ISA == FA_AVX2) SETTLE(0);
    else if (n_ranks <= FA_MAX_LOOKUP) SETTLE(FA_MAX_LOOKUP);
    else if (n_ranks <= 2 * FA_MAX_LOOKUP) SETTLE(2 * FA_MAX_LOOKUP);
    else SETTLE(0);
#undef SETTLE
}

/* Every row starts as an absent value, and each stored entry corrects its own bits. */
static void FA(mask_entries)(const fa_cuts *cuts, const fa_rows *rows, int absent_is_nan,
                             int64_t start, int n, const workspace *w) {
    const fa_ranks *ranks = cuts->plan.ranks;
    for (int64_t slot = 0; slot < cuts->n_slots; slot++) {
        const uint32_t absent = absent_is_nan ? 0 : exact_rank(cuts, slot, 0);
        for (int bit = 0; bit < ranks[slot].bits; bit++)
            FA(fill)(w->planes + ranks[slot].plane + bit, 0 - (absent >> bit & 1));
        FA(fill)(w->nan + 1 + slot, absent_is_nan ? ~0u : 0);
    }
    for (int r = 0; r < n; r++) {
        for (int64_t e = rows->starts[start + r]; e < rows->starts[start + r + 1]; e++) {
            const int64_t slot = rows->slots[e];
            if (slot < 0) continue;
            const double x = rows->wide_entries[e];
            const uint32_t rank = exact_rank(cuts, slot, x);
            for (int bit = 0; bit < ranks[slot].bits; bit++)
                FA(set_row)(w->planes + ranks[slot].plane + bit, r, rank >> bit & 1);
            FA(set_row)(w->nan + 1 + slot, r, x != x);
        }
    }
    for (int64_t slot = 0; slot < cuts->n_slots; slot++)
        FA(make_masks)(ranks + slot, w->planes + ranks[slot].plane, w->masks);
}

static int FA(boost)(const fa_boosted *model, const fa_rows *rows, const fa_reading *reading,
                     const boost_space *space, void *out) {
    const fa_cuts *cuts = model->cuts;
    const workspace *w = &space->w;
    const int refused = reading->refused;
    const int unused_flags = refused ? FA(check_unused)(rows, w) & refused : 0;
    if (unused_flags) return unused_flags;
    for (int64_t start = 0; start < rows->n_rows; start += FA_BLOCK_ROWS) {
        const int n =
            (int)(rows->n_rows - start < FA_BLOCK_ROWS ? rows->n_rows - start : FA_BLOCK_ROWS);
        int has_nan = rows->has_nan || reading->absent_is_nan;
        if (rows->panels) {
            const int flags = FA(load)(rows, start, n, w);
            if (flags & refused) return flags & refused;
            has_nan = flags & FA_SAW_NAN;
            look_ahead(reading->columns, cuts->n_slots, rows, start + n, w);
            for (int64_t slot = 0; slot < cuts->n_slots; slot++) {
                FA(rank_slot)(&cuts->plan, slot, w);
                if (space->origins[slot].data)
                    FA(settle)(cuts, slot, space->origins[slot], start, n, w);
                FA(mask_slot)(&cuts->plan, slot, has_nan, w);
            }
        } else {
            FA(mask_entries)(cuts, rows, reading->absent_is_nan, start, n, w);
        }
        FA(mask_sets)(model, w->masks);
        for (int64_t c = 0; c < model->n_channels; c++) {
            const int64_t at = c * rows->n_rows + start;
            if (model->is_narrow)
                FA(sum_channel)(model, c, 1, n, has_nan, space, (float *)out + at);
            else FA(sum_channel)(model, c, 0, n, has_nan, space, (double *)out + at);
        }
    }
    return 0;
}
