/* Takes a whole block through a boosted tree at once, a bit for each row.
 *
 * Every leaf has a line of its own. All rows start on line 0, and split k moves those that
 * turn right to line k + 1. With 8 rows in place of 512:
 *
 *           x > 5?                 row        a b c d e f g h
 *          /      \                x > 5      0 1 1 0 1 0 0 1    masks, from rank.h
 *         0       y > 2?           y > 2      1 0 1 1 0 0 1 1
 *                /      \
 *               1        2         line 0     1 0 0 1 0 1 1 0    after both splits
 *                                  line 1     0 1 0 0 1 0 0 0
 *                                  line 2     0 0 1 0 0 0 0 1
 *
 * Plane i, which is bit i of every row's leaf, is the OR of the lines whose number has that bit.
 */

#define AT(base, offset) ((char *)(base) + (size_t)(offset) * 8 + part * sizeof(vint))

FA_INLINE vint FA(passing)(const line *masks, fa_test test, int part) {
    const vint tied = vi_and(vi_load(AT(masks, test.high)), vi_load(AT(masks, test.low)));
    return vi_or(vi_load(AT(masks + 1, test.high)), tied);
}

static void FA(mask_sets)(const fa_boosted *model, line *masks) {
    line *sets = masks + model->cuts->plan.n_lines + 2;
    for (int64_t s = 0, i = 0; s < model->n_sets; s++) {
        vint odd[LINE_VECTORS];
        FA_EACH(part, LINE_VECTORS) odd[part] = vi_set(0);
        for (; i < model->set_ends[s]; i++)
            FA_EACH(part, LINE_VECTORS)
                odd[part] = vi_xor(odd[part], FA(passing)(masks, model->set_tests[i], part));
        FA_EACH(part, LINE_VECTORS) vi_store(AT(sets + s, 0), odd[part]);
    }
}

/* Fills `lines` with each leaf's rows or, for a symmetric tree, with the planes themselves. */
FA_INLINE void FA(run_splits)(const fa_split *splits, int64_t n_splits, int is_symmetric,
                              int has_nan, const line *masks, const line *nan, line *lines) {
    for (int64_t k = 0; k < n_splits; k++) {
        const fa_split split = splits[k];
        vint left[LINE_VECTORS], right[LINE_VECTORS];
        FA_EACH(part, LINE_VECTORS) {
            right[part] = FA(passing)(masks, split.test, part);
            if (has_nan) right[part] = vi_or(right[part], vi_load(AT(nan, split.nan)));
            if (is_symmetric) continue;
            const vint here = vi_load(AT(lines, split.source));
            right[part] = vi_and(here, right[part]);
            left[part] = vi_xor(here, right[part]);
        }
        if (!is_symmetric)
            FA_EACH(part, LINE_VECTORS) vi_store(AT(lines, split.source), left[part]);
        FA_EACH(part, LINE_VECTORS) vi_store(AT(lines + k + !is_symmetric, 0), right[part]);
    }
}

/* Makes three planes from `n` lines, and joins each eight lines into one, for the next three.
 * Returns how many lines are left. */
FA_INLINE int64_t FA(fold)(line *lines, int64_t n, line *planes) {
    for (int64_t i = n; i % 8; i++) FA(fill)(lines + i, 0);
    ACROSS(lane) {
        vint ones = vi_set(0), twos = vi_set(0), fours = vi_set(0);
        for (int64_t first = 0; first < n; first += 8) {
            vint x[8];
            FA_EACH(i, 8) x[i] = vi_load(lines[first + i].lanes + lane);
            const vint second = vi_or(x[2], x[3]), fourth = vi_or(x[6], x[7]);
            const vint upper = vi_or(vi_or(x[4], x[5]), fourth);
            ones = vi_or(ones, vi_or(vi_or(x[1], x[3]), vi_or(x[5], x[7])));
            twos = vi_or(twos, vi_or(second, fourth));
            fours = vi_or(fours, upper);
            vi_store(lines[first / 8].lanes + lane, vi_or(vi_or(vi_or(x[0], x[1]), second), upper));
        }
        vi_store(planes[0].lanes + lane, ones);
        vi_store(planes[1].lanes + lane, twos);
        vi_store(planes[2].lanes + lane, fours);
    }
    return (n + 7) / 8;
}

/* Byte b of lane l of line i becomes a byte of the leaf of row 128 b + 16 i + l. */
FA_INLINE void FA(to_bytes)(const line *planes, int bits, uint8_t *bytes) {
    ACROSS(lane) {
        vint x[8];
        FA_EACH(i, 8) x[i] = i < bits ? vi_load(planes[i].lanes + lane) : vi_set(0);
        FA(transpose_bits)(x);
        FA_EACH(i, 8) vi_store(bytes + 64 * i + 4 * lane, x[i]);
    }
}

static void FA(find_leaves)(const fa_boosted *model, const fa_stage *stage, int has_nan,
                            const boost_space *space, leaf_numbers *numbers) {
    const fa_split *splits = model->splits + stage->first_split;
    const workspace *w = &space->w;
    line *planes = w->value_planes, *lines = space->lines;
    int bits = 0;
#define RUN(is_symmetric, has_nan, to) \
    FA(run_splits)(splits, stage->n_splits, is_symmetric, has_nan, w->masks, w->nan, to)
    if (stage->is_symmetric) {
        has_nan ? RUN(1, 1, planes) : RUN(1, 0, planes);
        bits = (int)stage->n_splits;
    } else {
        FA(fill)(lines, ~0u);
        has_nan ? RUN(0, 1, lines) : RUN(0, 0, lines);
        for (int64_t n = stage->n_splits + 1; n > 1; bits += 3)
            n = FA(fold)(lines, n, planes + bits);
    }
#undef RUN
    FA(to_bytes)(planes, bits, numbers->bytes[0]);
    if (model->most_leaves > 256) FA(to_bytes)(planes + 8, bits - 8, numbers->bytes[1]);
}

#undef AT
