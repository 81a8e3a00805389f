/* Stable partition of sorted lists. An entry becomes FIRST if it or any dropped since
 * the last one kept was; a list without ties needs no such care. */

typedef struct {
    entry *next;
    uint32_t pending; /* whether a FIRST has been dropped */
} FA(outlet);

#if FA_ISA == FA_PORTABLE

FA_INLINE void FA(emit)(FA(outlet) *out, entry e, uint32_t keep, const int tied) {
    *out->next = tied ? e | out->pending : e;
    out->next += keep;
    out->pending = (out->pending | (e & FIRST)) & (keep - 1);
}

FA_INLINE void FA(part_run)(const grower *g, const int mode, const int tied, const uint32_t *table,
                            const entry *in, int32_t n, FA(outlet) *kept, FA(outlet) *moved) {
    const int shift = g->data->shift;
    for (int32_t i = 0; i < n; i++) {
        const entry e = in[i], row = e >> shift;
        const uint32_t set = mode == STAMP ? table[row] != 0 : table[row >> 5] >> (row & 31) & 1;
        if (mode == MOVE_SET) FA(emit)(moved, e, set, tied);
        FA(emit)(kept, mode == STAMP ? e | table[row] : e,
                 mode == MOVE_SET || mode == KEEP_CLEAR ? set ^ 1 : set, tied);
    }
}

#else

FA_INLINE void FA(emit)(FA(outlet) *out, ints v, uint32_t keep, const int tied, const int last) {
    if (tied) {
        /* A carry runs from each dropped FIRST up to the next lane that is kept. */
        const uint32_t dropped = keep ^ ((1u << LANES) - 1);
        const uint32_t carried = (FA(odd)(v) & dropped) + dropped + out->pending;
        out->pending = carried >> LANES;
        v = FA(with_odd)(v, carried & keep);
    }
    const int count = _mm_popcnt_u32(keep);
    /* In place, a whole vector past the end of a run would spoil the next run. */
    if (last) FA(store_some)(out->next, FA(compress)(v, keep), count);
    else FA(store)(out->next, FA(compress)(v, keep));
    out->next += count;
}

#if FA_ISA == FA_AVX2
/* Looking words up in a table of so many bits, without a gather. */
FA_INLINE ints FA(by_bit)(ints words, const int bit, ints clear, ints set) {
    const floats chosen = FA(from_bits)(V(slli_epi32)(words, 31 - bit));
    return FA(bits_of)(V(blendv_ps)(FA(from_bits)(clear), FA(from_bits)(set), chosen));
}

FA_INLINE ints FA(from_256)(const uint32_t *table, ints words) {
    return V(permutevar8x32_epi32)(FA(load)(table), words);
}

FA_INLINE ints FA(from_512)(const uint32_t *table, ints words) {
    return FA(by_bit)(words, 3, FA(from_256)(table, words), FA(from_256)(table + 8, words));
}

FA_INLINE ints FA(from_1024)(const uint32_t *table, ints words) {
    return FA(by_bit)(words, 4, FA(from_512)(table, words), FA(from_512)(table + 16, words));
}

FA_INLINE ints FA(from_2048)(const uint32_t *table, ints words) {
    return FA(by_bit)(words, 5, FA(from_1024)(table, words), FA(from_1024)(table + 32, words));
}
#endif

FA_INLINE uint32_t FA(bits_at)(const uint32_t *table, int32_t n_rows, ints rows) {
    const ints words = V(srli_epi32)(rows, 5);
#if FA_ISA == FA_AVX512
    ints bits;
    if (n_rows <= 2048) {
        const ints low = V(permutex2var_epi32)(FA(load)(table), words, FA(load)(table + 16));
        const ints high = V(permutex2var_epi32)(FA(load)(table + 32), words, FA(load)(table + 48));
        bits = V(mask_mov_epi32)(low, V(test_epi32_mask)(rows, V(set1_epi32)(1024)), high);
    } else {
        bits = FA(gather)(table, words);
    }
    return FA(odd)(V(rorv_epi32)(bits, rows));
#else
    const ints bits = n_rows <= 256    ? FA(from_256)(table, words)
                      : n_rows <= 512  ? FA(from_512)(table, words)
                      : n_rows <= 1024 ? FA(from_1024)(table, words)
                      : n_rows <= 2048 ? FA(from_2048)(table, words)
                                       : FA(gather)(table, words);
    return FA(signs)(V(sllv_epi32)(bits, _mm256_andnot_si256(rows, V(set1_epi32)(31))));
#endif
}

FA_INLINE void FA(part_vector)(const int mode, const int tied, const uint32_t *table,
                               int32_t n_rows, ints v, ints shift, uint32_t valid, const int last,
                               FA(outlet) *kept, FA(outlet) *moved) {
    const ints rows = V(srlv_epi32)(v, shift);
    uint32_t set;
    if (mode == STAMP) {
        const ints stamps = FA(gather)(table, rows);
        set = FA(greater)(stamps, V(set1_epi32)(0));
        v = FA(either)(v, stamps);
    } else {
        set = FA(bits_at)(table, n_rows, rows);
    }
    if (mode == MOVE_SET) FA(emit)(moved, v, set & valid, tied, 0);
    FA(emit)(kept, v, (mode == MOVE_SET || mode == KEEP_CLEAR ? ~set : set) & valid, tied, last);
}

FA_INLINE void FA(part_run)(const grower *g, const int mode, const int tied, const uint32_t *table,
                            const entry *in, int32_t n, FA(outlet) *kept, FA(outlet) *moved) {
    const ints shift = V(set1_epi32)(g->data->shift);
    const int32_t n_rows = g->data->in.n_rows;
    for (; n > LANES; n -= LANES, in += LANES)
        FA(part_vector)(mode, tied, table, n_rows, FA(load)(in), shift, (1u << LANES) - 1, 0, kept,
                        moved);
    FA(part_vector)(mode, tied, table, n_rows, FA(load_some)(in, n), shift, (1u << n) - 1, 1, kept,
                    moved);
}

#endif

FA_INLINE void FA(part_lists)(const grower *g, const int mode, const uint32_t *table,
                              const part *from, part *kept, part *moved) {
    if (!from->n_lists) return;
    const list *const end = from->lists + from->n_lists;
    list *stays = kept->lists, *goes = mode == MOVE_SET ? moved->lists : NULL;
    FA(outlet) a = {stays->entries, 1}, b = {mode == MOVE_SET ? goes->entries : NULL, 1};
    for (const list *source = from->lists; source < end; source++) {
        const list l = *source;
        if (!known_length(&l)) continue;
        *stays = l;
        stays->entries = a.next;
        if (mode == MOVE_SET) {
            *goes = l;
            goes->entries = b.next;
        }
        const entry *in = l.entries;
        for (int run = l.sparse ? BELOW : ABOVE; run <= (l.sparse ? UNKNOWN : ABOVE); run++) {
            const int32_t n = source->length[run];
            if (!n) continue;
            const entry *const a_start = a.next, *const b_start = b.next;
            a.pending = b.pending = 1;
            if (l.tied) FA(part_run)(g, mode, 1, table, in, n, &a, &b);
            else FA(part_run)(g, mode, 0, table, in, n, &a, &b);
            in += n;
            stays->length[run] = (int32_t)(a.next - a_start);
            if (mode == MOVE_SET) goes->length[run] = (int32_t)(b.next - b_start);
        }
        stays += known_length(stays) > 0;
        if (mode == MOVE_SET) goes += known_length(goes) > 0;
    }
    kept->n_lists = (int32_t)(stays - kept->lists);
    if (mode == MOVE_SET) moved->n_lists = (int32_t)(goes - moved->lists);
}

static void FA(partition)(const grower *g, int mode, const uint32_t *table, const part *from,
                          part *kept, part *moved) {
    if (mode == KEEP_SET) FA(part_lists)(g, KEEP_SET, table, from, kept, NULL);
    else if (mode == KEEP_CLEAR) FA(part_lists)(g, KEEP_CLEAR, table, from, kept, NULL);
    else if (mode == MOVE_SET) FA(part_lists)(g, MOVE_SET, table, from, kept, moved);
    else FA(part_lists)(g, STAMP, table, from, kept, NULL);
}

static void FA(partition_rows)(const grower *g, entry *rows, int32_t n, entry *moved) {
    FA(outlet) stays = {rows, 1}, goes = {moved, 1};
    FA(part_run)(g, MOVE_SET, 0, g->bits, rows, n, &stays, &goes);
}
