/* Turns a block's columns into masks, from which any node's test is one operation.
 *
 * A mask is a line of 16 lanes, where row r is bit r / 16 of lane r % 16. A plane is
 * the mask of one bit of a number that each row has.
 */

/* Transposes the 8 x 8 bits that eight vectors hold in each byte. */
FA_INLINE void FA(transpose_bits)(vec x[8]) {
    EACH(stage, 3) {
        const int shift = 1 << stage;
        const vec keep = v_set(stage == 0 ? 0x55555555 : stage == 1 ? 0x33333333 : 0x0f0f0f0f);
        EACH(i, 8) {
            if (i & shift) continue;
            const vec swap = v_and(v_xor(v_down(x[i], shift), x[i + shift]), keep);
            x[i + shift] = v_xor(x[i + shift], swap);
            x[i] = v_xor(x[i], v_up(swap, shift));
        }
    }
}

/* Writes the eight planes of the byte at `shift` in each row's number. */
FA_INLINE void FA(to_planes)(const uint32_t *numbers, int shift, line *planes) {
    ACROSS(lane) {
        vec x[8];
        EACH(i, 8) {
            x[i] = v_set(0);
            EACH(byte, 4) {
                const vec number = v_load(numbers + (8 * byte + i) * 16 + lane);
                const int up = 8 * byte - shift;
                const vec moved = up < 0 ? v_down(number, -up) : v_up(number, up);
                x[i] = v_or(x[i], v_and(moved, v_set(0xffu << 8 * byte)));
            }
        }
        FA(transpose_bits)(x);
        EACH(i, 8) v_store(planes[i].lanes + lane, x[i]);
    }
}

FA_INLINE void FA(byte_from_planes)(const line *planes, int bits, int shift, uint32_t *numbers) {
    ACROSS(lane) {
        vec x[8];
        EACH(i, 8) x[i] = i < bits ? v_load(planes[i].lanes + lane) : v_set(0);
        FA(transpose_bits)(x);
        EACH(i, 8) EACH(byte, 4) {
            uint32_t *to = numbers + (8 * byte + i) * 16 + lane;
            const vec part = v_and(v_down(x[i], 8 * byte), v_set(0xff));
            v_store(to, shift ? v_or(v_load(to), v_up(part, shift)) : part);
        }
    }
}

static void FA(from_planes)(const line *planes, int bits, uint32_t *numbers) {
    FA(byte_from_planes)(planes, bits, 0, numbers);
    if (bits > 8) FA(byte_from_planes)(planes + 8, bits - 8, 8, numbers);
}

FA_INLINE void FA(fill)(line *mask, uint32_t bits) {
    ACROSS(lane) v_store(mask->lanes + lane, v_set(bits));
}

#if FA_ISA == FA_AVX512
FA_INLINE vec FA(pick32)(const float *from, vec at) {
    return _mm512_permutex2var_epi32(v_load(from), at, v_load(from + 16));
}
FA_INLINE vec FA(choose)(vec at, int bit, vec clear, vec set) {
    return _mm512_mask_blend_epi32(_mm512_test_epi32_mask(at, v_set(1u << bit)), clear, set);
}
FA_INLINE vec FA(pick64)(const float *from, vec at) {
    return FA(choose)(at, 5, FA(pick32)(from, at), FA(pick32)(from + 32, at));
}

/* heap[at], where `at` is on the given level. */
#define TOP_LEVELS 8
FA_INLINE vec FA(pivot)(const float *heap, int level, vec at) {
    if (level == 0) return AS_BITS(_mm512_set1_ps(heap[1]));
    if (level <= 4) return _mm512_permutexvar_epi32(at, v_load(heap + (level == 4 ? 16 : 0)));
    if (level == 5) return FA(pick32)(heap + 32, at);
    if (level == 6) return FA(pick64)(heap + 64, at);
    return FA(choose)(at, 6, FA(pick64)(heap + 128, at), FA(pick64)(heap + 192, at));
}
FA_INLINE vec FA(descend)(vec at, vec x, vec pivot) {
    const __mmask16 right = _mm512_cmp_ps_mask(AS_FLOATS(x), AS_FLOATS(pivot), _CMP_GT_OQ);
    at = v_up(at, 1);
    return _mm512_mask_or_epi32(at, right, at, v_set(1));
}
#elif FA_ISA == FA_AVX2
FA_INLINE vec FA(pick8)(const float *from, vec at) {
    return _mm256_permutevar8x32_epi32(v_load(from), at);
}
FA_INLINE vec FA(choose)(vec at, int bit, vec clear, vec set) {
    return AS_BITS(_mm256_blendv_ps(AS_FLOATS(clear), AS_FLOATS(set), AS_FLOATS(v_up(at, 31 - bit))));
}
FA_INLINE vec FA(pick16)(const float *from, vec at) {
    return FA(choose)(at, 3, FA(pick8)(from, at), FA(pick8)(from + 8, at));
}

#define TOP_LEVELS 6
FA_INLINE vec FA(pivot)(const float *heap, int level, vec at) {
    if (level == 0) return AS_BITS(_mm256_set1_ps(heap[1]));
    if (level <= 3) return FA(pick8)(heap + (level == 3 ? 8 : 0), at);
    if (level == 4) return FA(pick16)(heap + 16, at);
    return FA(choose)(at, 4, FA(pick16)(heap + 32, at), FA(pick16)(heap + 48, at));
}
FA_INLINE vec FA(descend)(vec at, vec x, vec pivot) {
    return v_sub(_mm256_add_epi32(at, at), v_greater(x, pivot));
}
#endif

/* Takes each value down the top `levels` of a column's search tree. It also fetches a
 * part of the next block, which hides the wait for memory. */
#if FA_ISA != FA_PORTABLE
FA_INLINE void FA(search_top)(const float *column, const float *heap, int levels, upcoming next,
                              uint32_t *ranks) {
    enum { WAYS = LANES / 2 };
    for (int r = 0; r < FA_BLOCK; r += WAYS * LANES) {
        vec x[WAYS], at[WAYS];
        EACH(i, WAYS) x[i] = v_load(column + r + i * LANES), at[i] = v_set(1);
        EACH(level, TOP_LEVELS) {
            if (level >= levels) break;
            EACH(i, WAYS) at[i] = FA(descend)(at[i], x[i], FA(pivot)(heap, level, at[i]));
        }
        EACH(i, WAYS) v_store(ranks + r + i * LANES, at[i]);
        fetch(next, r, WAYS * LANES);
    }
}
#else
/* Without a shuffle of lanes, the few pivots are compared with one by one. */
#define TOP_LEVELS 3
FA_INLINE void FA(search_top)(const float *column, const float *heap, int levels, upcoming next,
                              uint32_t *ranks) {
    for (int r = 0; r < FA_BLOCK; r += 16) {
        vec x[16 / LANES], at[16 / LANES];
        EACH(i, 16 / LANES) x[i] = v_load(column + r + i * LANES), at[i] = v_set(1u << levels);
        for (int node = 1; node < 1 << levels; node++) {
            const vec pivot = v_set(bits_of(heap[node]));
            EACH(i, 16 / LANES) at[i] = v_sub(at[i], v_greater(x[i], pivot));
        }
        EACH(i, 16 / LANES) v_store(ranks + r + i * LANES, at[i]);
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
        for (int r = 0; r < FA_BLOCK; r += LANES) {
            const vec x = v_load(column + r);
            vec at = v_up(v_load(ranks + r), 2);
#if LANES > 1
            vec quads[4];
            EACH(i, 4) quads[i] = v_triples(triples, ranks + r + i);
            EACH(i, 3) at = v_sub(at, v_greater(x, v_across(quads, i)));
#else
            EACH(i, 3) at = v_sub(at, v_greater(x, v_load(triples + 3 * ranks[r] + i)));
#endif
            v_store(ranks + r, at);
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
            const vec plane = v_load(planes[bit].lanes + lane);
            vec below = v_set(~0u);
            for (int v = gap; v < n; v += 2 * gap) {
                const vec above = v + gap < n ? v_load(masks[v + gap].lanes + lane) : v_set(0);
                v_store(masks[v].lanes + lane, v_or(above, v_and(below, plane)));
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
        vec bits = v_set(0);
        for (int bit = 0; bit < 32; bit++) {
            const vec x = v_load(column + 16 * bit + lane);
            bits = v_or(v_down(bits, 1), v_and(v_is_nan(x, x), v_set(1u << 31)));
        }
        v_store(mask->lanes + lane, bits);
    }
}

static void FA(mask_tile)(const fa_forest *forest, const fa_plan *plan, int has_nan,
                          const workspace *w) {
    for (int64_t slot = 0; slot < forest->n_slots; slot++) {
        const fa_ranks *ranks = plan->ranks + slot;
        const float *column = w->tile + slot * w->stride;
        FA(search)(column, plan->heaps + ranks->heap, (int)ranks->bits, w->next[slot], w->numbers);
        FA(to_planes)(w->numbers, 0, w->planes);
        if (ranks->bits > 8) FA(to_planes)(w->numbers, 8, w->planes + 8);
        if (ranks->bits > 16) FA(to_planes)(w->numbers, 16, w->planes + 16);
        FA(make_masks)(ranks, w->planes, w->masks);
        if (has_nan) FA(mask_nan)(column, w->nan + 1 + slot);
    }
}

/* Every row starts with the rank of 0, and each stored entry corrects its own bits. */
static void FA(mask_sparse)(const fa_forest *forest, const fa_plan *plan, const fa_rows *rows,
                            int64_t start, int n, const workspace *w) {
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
            for (int bit = 0; bit < ranks->bits; bit++) {
                uint32_t *lane = w->planes[ranks->plane + bit].lanes + r % 16;
                *lane = (*lane & ~(1u << r / 16)) | (rank >> bit & 1) << r / 16;
            }
        }
    }
    for (int64_t slot = 0; slot < forest->n_slots; slot++)
        FA(make_masks)(plan->ranks + slot, w->planes + plan->ranks[slot].plane, w->masks);
}
