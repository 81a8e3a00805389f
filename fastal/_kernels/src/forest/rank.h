/* Turns a block's columns into masks, from which any node's test is one operation.
 *
 * A mask is a line of 16 lanes, where row r is bit r / 16 of lane r % 16. A plane is
 * the mask of one bit of a number that each row has.
 *
 * A value's rank is how many of its column's thresholds lie below it. With 2, 5 and 7:
 *
 *   x                        1 6 9 3 6 5 0 8
 *   rank                     0 2 3 1 2 1 0 3    by search, the only work done row by row
 *   plane 1                  0 1 1 0 1 0 0 1
 *   plane 0                  0 0 1 1 0 1 0 1
 *   x > 2, or rank >= 1      0 1 1 1 1 1 0 1    plane 1 | plane 0
 *   x > 5, or rank >= 2      0 1 1 0 1 0 0 1    plane 1
 *   x > 7, or rank >= 3      0 0 1 0 0 0 0 1    plane 1 & plane 0
 */

/* Transposes the 8 x 8 bits that eight vectors hold in each byte. */
FA_INLINE void FA(transpose_bits)(vint x[8]) {
    FA_EACH(stage, 3) {
        const int shift = 1 << stage;
        const vint keep = vi_set(stage == 0 ? 0x55555555 : stage == 1 ? 0x33333333 : 0x0f0f0f0f);
        FA_EACH(i, 8) {
            if (i & shift) continue;
            const vint swap = vi_and(vi_xor(vi_shr(x[i], shift), x[i + shift]), keep);
            x[i + shift] = vi_xor(x[i + shift], swap);
            x[i] = vi_xor(x[i], vi_shl(swap, shift));
        }
    }
}

/* Writes the eight planes of the byte at `shift` in each row's number. */
FA_INLINE void FA(to_planes)(const uint32_t *numbers, int shift, line *planes) {
    ACROSS(lane) {
        vint x[8];
        FA_EACH(i, 8) {
            x[i] = vi_set(0);
            FA_EACH(byte, 4) {
                const vint number = vi_load(numbers + (8 * byte + i) * 16 + lane);
                const int up = 8 * byte - shift;
                const vint moved = up < 0 ? vi_shr(number, -up) : vi_shl(number, up);
                x[i] = vi_or(x[i], vi_and(moved, vi_set(0xffu << 8 * byte)));
            }
        }
        FA(transpose_bits)(x);
        FA_EACH(i, 8) vi_store(planes[i].lanes + lane, x[i]);
    }
}

FA_INLINE void FA(byte_from_planes)(const line *planes, int bits, int shift, uint32_t *numbers) {
    ACROSS(lane) {
        vint x[8];
        FA_EACH(i, 8) x[i] = i < bits ? vi_load(planes[i].lanes + lane) : vi_set(0);
        FA(transpose_bits)(x);
        FA_EACH(i, 8) FA_EACH(byte, 4) {
            uint32_t *to = numbers + (8 * byte + i) * 16 + lane;
            const vint part = vi_and(vi_shr(x[i], 8 * byte), vi_set(0xff));
            vi_store(to, shift ? vi_or(vi_load(to), vi_shl(part, shift)) : part);
        }
    }
}

static inline void FA(from_planes)(const line *planes, int bits, uint32_t *numbers) {
    FA(byte_from_planes)(planes, bits, 0, numbers);
    if (bits > 8) FA(byte_from_planes)(planes + 8, bits - 8, 8, numbers);
}

FA_INLINE void FA(fill)(line *mask, uint32_t bits) {
    ACROSS(lane) vi_store(mask->lanes + lane, vi_set(bits));
}

/* Takes each value down the top `levels` of a column's search tree. It also fetches a
 * part of the next block, which hides the wait for memory. */
#if FA_ISA != FA_PORTABLE
#define TOP_LEVELS (FA_ISA == FA_AVX512 ? 8 : 6)

/* heap[at], where `at` is on the given level. The first levels share a vector. */
FA_INLINE vfloat FA(pivot)(const float *heap, int level, vint at) {
    const int size = 1 << level;
    if (level == 0) return vf_set(heap[1]);
    return vi_as_float(size < FA_LANES ? vi_lookup(heap, FA_LANES, at)
                                       : vi_lookup(heap + size, size, at));
}

FA_INLINE void FA(search_top)(const float *column, const float *heap, int levels, upcoming next,
                              uint32_t *ranks) {
    enum { WAYS = FA_LANES / 2 };
    for (int r = 0; r < FA_BLOCK_ROWS; r += WAYS * FA_LANES) {
        vfloat x[WAYS];
        vint at[WAYS];
        FA_EACH(i, WAYS) x[i] = vf_load(column + r + i * FA_LANES), at[i] = vi_set(1);
        FA_EACH(level, TOP_LEVELS) {
            if (level >= levels) break;
            FA_EACH(i, WAYS)
                at[i] = vi_tally(vi_add(at[i], at[i]), vf_gt(x[i], FA(pivot)(heap, level, at[i])));
        }
        FA_EACH(i, WAYS) vi_store(ranks + r + i * FA_LANES, at[i]);
        fetch(next, r, WAYS * FA_LANES);
    }
}
#else
/* Without a shuffle of lanes, the few pivots are compared with one by one. */
#define TOP_LEVELS 3
FA_INLINE void FA(search_top)(const float *column, const float *heap, int levels, upcoming next,
                              uint32_t *ranks) {
    for (int r = 0; r < FA_BLOCK_ROWS; r += 16) {
        vfloat x[LINE_VECTORS];
        vint at[LINE_VECTORS];
        FA_EACH(i, LINE_VECTORS)
            x[i] = vf_load(column + r + i * FA_LANES), at[i] = vi_set(1u << levels);
        for (int node = 1; node < 1 << levels; node++) {
            const vfloat pivot = vf_set(heap[node]);
            FA_EACH(i, LINE_VECTORS) at[i] = vi_tally(at[i], vf_gt(x[i], pivot));
        }
        FA_EACH(i, LINE_VECTORS) vi_store(ranks + r + i * FA_LANES, at[i]);
        fetch(next, r, 16);
    }
}
#endif

/* Counts the thresholds below each value, into the low `bits` of its rank; NaN has none.
 * Under the top, one load brings a pivot and its children. That beats gathers, which are
 * slow on many CPUs. */
static void FA(search)(const float *column, const float *heap, int bits, upcoming next,
                       uint32_t *ranks) {
    const int top = bits <= TOP_LEVELS ? bits : TOP_LEVELS - (bits - TOP_LEVELS) % 2;
    FA(search_top)(column, heap, top, next, ranks);
    for (int level = top; level < bits; level += 2) {
        const float *triples = heap + fa_triples(bits, level);
        for (int r = 0; r < FA_BLOCK_ROWS; r += FA_LANES) {
            const vfloat x = vf_load(column + r);
            vint at = vi_shl(vi_load(ranks + r), 2);
            vfloat quads[4];
            FA_EACH(i, 4) {
                const void *from[FA_QUADS];
                FA_EACH(q, FA_QUADS) from[q] = triples + 3 * (size_t)ranks[r + 4 * q + i];
                quads[i] = vf_load_quads(from, 0);
            }
            FA_EACH(i, 3) at = vi_tally(at, vf_gt(x, vf_across(quads, i)));
            vi_store(ranks + r, at);
        }
    }
}
#undef TOP_LEVELS

/* Makes masks[v] the rows whose number is at least v, for 0 < v < n. Each plane, from
 * the highest, halves the gaps between the masks made so far. */
FA_INLINE void FA(thermometer)(const line *planes, int bits, int n, line *masks) {
    for (int bit = bits; bit--;) {
        const int gap = 1 << bit;
        ACROSS(lane) {
            const vint plane = vi_load(planes[bit].lanes + lane);
            vint below = vi_set(~0u);
            for (int v = gap; v < n; v += 2 * gap) {
                const vint above = v + gap < n ? vi_load(masks[v + gap].lanes + lane) : vi_set(0);
                vi_store(masks[v].lanes + lane, vi_or(above, vi_and(below, plane)));
                below = above;
            }
        }
    }
}

/* A rank is two digits, so n thresholds take about 2 sqrt(n) masks: those of the high
 * digit from 0 (all rows) to n_high (none), then those of the low digit from 1. */
static void FA(make_masks)(const fa_ranks *ranks, const line *planes, line *all) {
    const int low_bits = (int)ranks->low_bits, n_high = (int)ranks->n_high;
    line *masks = all + ranks->line;
    FA(fill)(masks, ~0u);
    FA(fill)(masks + n_high, 0);
    FA(thermometer)(planes + low_bits, (int)ranks->bits - low_bits, n_high, masks);
    FA(thermometer)(planes, low_bits, 1 << low_bits, masks + n_high);
}

static void FA(mask_nan)(const float *column, line *mask) {
    ACROSS(lane) {
        vint bits = vi_set(0);
        for (int bit = 0; bit < 32; bit++) {
            const vfloat x = vf_load(column + 16 * bit + lane);
            bits = vi_or(vi_shr(bits, 1), vi_keep(vf_either_nan(x, x), vi_set(1u << 31)));
        }
        vi_store(mask->lanes + lane, bits);
    }
}

/* Ranks a column of the tile, into w->numbers. */
FA_INLINE void FA(rank_slot)(const fa_plan *plan, int64_t slot, const workspace *w) {
    const fa_ranks *ranks = plan->ranks + slot;
    FA(search)(w->tile + slot * w->stride, plan->heaps + ranks->heap, (int)ranks->bits,
               w->next[slot], w->numbers);
}

/* Makes that column's masks from those ranks. */
static void FA(mask_slot)(const fa_plan *plan, int64_t slot, int has_nan, const workspace *w) {
    const fa_ranks *ranks = plan->ranks + slot;
    FA(to_planes)(w->numbers, 0, w->planes);
    if (ranks->bits > 8) FA(to_planes)(w->numbers, 8, w->planes + 8);
    if (ranks->bits > 16) FA(to_planes)(w->numbers, 16, w->planes + 16);
    FA(make_masks)(ranks, w->planes, w->masks);
    if (has_nan) FA(mask_nan)(w->tile + slot * w->stride, w->nan + 1 + slot);
}

FA_INLINE void FA(set_row)(line *mask, int row, uint32_t bit) {
    uint32_t *lane = mask->lanes + row % 16;
    *lane = (*lane & ~(1u << row / 16)) | bit << row / 16;
}

/* Every row starts with the rank of 0, and each stored entry corrects its own bits. */
static inline void FA(mask_sparse)(const fa_forest *forest, const fa_plan *plan,
                                   const fa_rows *rows, int64_t start, int n, const workspace *w) {
    for (int64_t slot = 0; slot < forest->n_slots; slot++) {
        const fa_ranks *ranks = plan->ranks + slot;
        const uint32_t zero = rank_of(plan, ranks, 0);
        for (int bit = 0; bit < ranks->bits; bit++)
            FA(fill)(w->planes + ranks->plane + bit, 0 - (zero >> bit & 1));
    }
    for (int r = 0; r < n; r++) {
        for (int64_t e = rows->starts[start + r]; e < rows->starts[start + r + 1]; e++) {
            if (rows->slots[e] < 0) continue;
            const fa_ranks *ranks = plan->ranks + rows->slots[e];
            const uint32_t rank = rank_of(plan, ranks, rows->entries[e]);
            for (int bit = 0; bit < ranks->bits; bit++)
                FA(set_row)(w->planes + ranks->plane + bit, r, rank >> bit & 1);
        }
    }
    for (int64_t slot = 0; slot < forest->n_slots; slot++)
        FA(make_masks)(plan->ranks + slot, w->planes + plan->ranks[slot].plane, w->masks);
}
