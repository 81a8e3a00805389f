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

FA_INLINE void FA(emit)(FA(outlet) *out, vint v, uint32_t keep, const int tied, const int last) {
    if (tied) {
        /* A carry runs from each dropped FIRST up to the next lane that is kept. */
        const uint32_t dropped = keep ^ ((1u << FA_LANES) - 1);
        const uint32_t carried = (vi_odd_bits(v) & dropped) + dropped + out->pending;
        out->pending = carried >> FA_LANES;
        v = vi_make_odd(v, carried & keep);
    }
    const int count = _mm_popcnt_u32(keep);
    /* In place, a whole vector past the end of a run would spoil the next run. */
    if (last) vi_store_first(out->next, vi_compress(v, keep), count);
    else vi_store(out->next, vi_compress(v, keep));
    out->next += count;
}

/* The rows' bits in a table of `n_rows` bits. A small table is read without a gather. */
FA_INLINE uint32_t FA(bits_at)(const uint32_t *table, int32_t n_rows, vint rows) {
    const vint at = vi_shr(rows, 5);
    const int narrow = FA_LANES == 8;
    const vint words = narrow && n_rows <= 256    ? vi_lookup(table, 8, at)
                       : narrow && n_rows <= 512  ? vi_lookup(table, 16, at)
                       : narrow && n_rows <= 1024 ? vi_lookup(table, 32, at)
                       : n_rows <= 2048           ? vi_lookup(table, 64, at)
                                                  : vi_gather(table, at);
    return vi_bits_at(words, rows);
}

FA_INLINE void FA(part_vector)(const int mode, const int tied, const uint32_t *table,
                               int32_t n_rows, vint v, vint shift, uint32_t valid, const int last,
                               FA(outlet) *kept, FA(outlet) *moved) {
    const vint rows = vi_shr_each(v, shift);
    uint32_t set;
    if (mode == STAMP) {
        const vint stamps = vi_gather(table, rows);
        set = vf_bits(vi_gt(stamps, vi_set(0)));
        v = vi_or(v, stamps);
    } else {
        set = FA(bits_at)(table, n_rows, rows);
    }
    if (mode == MOVE_SET) FA(emit)(moved, v, set & valid, tied, 0);
    FA(emit)(kept, v, (mode == MOVE_SET || mode == KEEP_CLEAR ? ~set : set) & valid, tied, last);
}

FA_INLINE void FA(part_run)(const grower *g, const int mode, const int tied, const uint32_t *table,
                            const entry *in, int32_t n, FA(outlet) *kept, FA(outlet) *moved) {
    const vint shift = vi_set(g->data->shift);
    const int32_t n_rows = g->data->in.n_rows;
    for (; n > FA_LANES; n -= FA_LANES, in += FA_LANES)
        FA(part_vector)(mode, tied, table, n_rows, vi_load(in), shift, (1u << FA_LANES) - 1, 0, kept,
                    moved);
    FA(part_vector)(mode, tied, table, n_rows, vi_load_first(in, n), shift, (1u << n) - 1, 1, kept,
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
