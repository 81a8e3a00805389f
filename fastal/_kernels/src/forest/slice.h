/* Takes a whole block through a tree at once, a bit for each row.
 *
 * A row's value number starts as that of the leftmost leaf. Each turn to the right
 * changes it, by XOR, to that of the leftmost leaf below the turn; so a step adds the
 * rows that turn right to the line kept for its change, and leaves need no work.
 *
 * With 8 rows in place of 512, and leaves whose values are numbered 0, 1 and 2:
 *
 *           x > 5?                 row        a b c d e f g h
 *          /      \                x > 5      0 1 1 0 1 0 0 1    masks, from rank.h
 *         0       y > 2?           y > 2      1 0 1 1 0 0 1 1
 *                /      \
 *               1        2         at root    1 1 1 1 1 1 1 1
 *
 *   step 1: right = at root & (x > 5)         0 1 1 0 1 0 0 1    change 0 ^ 1 = 01
 *   step 2: right = those & (y > 2)           0 0 1 0 0 0 0 1    change 1 ^ 2 = 11
 *
 * Plane i, which is bit i of every row's number, is the XOR of the changes with that bit:
 *
 *   plane 0 = changes[01] ^ changes[11]       0 1 0 0 1 0 0 0
 *   plane 1 = changes[11]                     0 0 1 0 0 0 0 1
 *   value number                              0 1 2 0 1 0 0 2
 */

FA_INLINE void FA(run_steps)(const fa_step *steps, const fa_nan_step *nan_steps, int64_t n_steps,
                             int has_nan, const workspace *w) {
    const char *masks = (const char *)w->masks, *nan = (const char *)w->nan;
    char *waiting = (char *)w->waiting, *changes = (char *)w->changes;
    vint split[LINE_VECTORS];
    FA_EACH(part, LINE_VECTORS) split[part] = vi_set(0);
    for (int64_t s = 0; s < n_steps; s++) {
        const fa_step step = steps[s];
        const fa_nan_step gap = has_nan ? nan_steps[s] : (fa_nan_step){0, 0};
        vint left[LINE_VECTORS], right[LINE_VECTORS], changed[LINE_VECTORS];
#define AT(base, offset) (base + (size_t)(offset) * 8 + part * sizeof(vint))
        FA_EACH(part, LINE_VECTORS) {
            const vint here = vi_load(AT(waiting, step.source));
            const vint tied = vi_and(vi_load(AT(masks, step.high)), vi_load(AT(masks, step.low)));
            vint above = vi_or(vi_load(AT(masks, step.high) + sizeof(line)), tied);
            if (has_nan) {
                above = vi_or(above, vi_load(AT(nan, gap.right)));
                split[part] = vi_or(split[part], vi_and(here, vi_load(AT(nan, gap.both))));
            }
            right[part] = vi_and(here, above);
            left[part] = vi_xor(here, right[part]);
            changed[part] = vi_xor(vi_load(AT(changes, step.change)), right[part]);
        }
        FA_EACH(part, LINE_VECTORS) vi_store(AT(waiting, step.left), left[part]);
        FA_EACH(part, LINE_VECTORS) vi_store(AT(waiting, step.right), right[part]);
        FA_EACH(part, LINE_VECTORS) vi_store(AT(changes, step.change), changed[part]);
#undef AT
    }
    FA_EACH(part, LINE_VECTORS) vi_store(w->waiting->lanes + part * FA_LANES, split[part]);
}

/* Leaves the planes of each row's value number in w->value_planes, and in waiting line 0 the
 * rows that go down both sides of a node. The changes are left empty, as they were found;
 * but change 0, which alters no value, is never read. */
static void FA(slice)(const fa_plan *plan, int64_t tree, int has_nan, const workspace *w) {
    const fa_program program = plan->programs[tree];
    const fa_step *steps = plan->steps + program.first_step;
    line *changes = w->changes, *value_planes = w->value_planes;
    FA(fill)(w->waiting + 1, ~0u);
    FA(fill)(changes + program.start, ~0u);
    if (has_nan) FA(run_steps)(steps, plan->nan_steps + program.first_step, program.n_steps, 1, w);
    else FA(run_steps)(steps, NULL, program.n_steps, 0, w);

    for (int bit = (int)program.all_bits; bit--;) {
        vint plane[LINE_VECTORS];
        FA_EACH(part, LINE_VECTORS) plane[part] = vi_set(0);
        for (int low = 0, high = 1 << bit; low < 1 << bit; low++, high++) {
            FA_EACH(part, LINE_VECTORS) {
                uint32_t *to = changes[low].lanes + part * FA_LANES;
                const vint rows = vi_load(changes[high].lanes + part * FA_LANES);
                plane[part] = vi_xor(plane[part], rows);
                vi_store(to, vi_xor(vi_load(to), rows));
            }
            FA(fill)(changes + high, 0);
        }
        FA_EACH(part, LINE_VECTORS)
            vi_store(value_planes[bit].lanes + part * FA_LANES, plane[part]);
    }
}

/* Lists the rows of a mask that are below `n`. */
static int FA(list_rows)(const line *mask, int n, uint32_t *rows) {
    int count = 0;
    for (int lane = 0; lane < 16; lane++) {
        for (uint32_t bits = mask->lanes[lane]; bits; bits &= bits - 1) {
            rows[count] = (uint32_t)(16 * fa_lowest_bit(bits) + lane);
            count += rows[count] < (uint32_t)n;
        }
    }
    return count;
}

/* Where leaves are pure, sums over trees are counts, and these can stay in planes. */
static void FA(count)(const fa_tree *tree, int bits, const int64_t *hot, int count_bits,
                      const workspace *w) {
    for (int64_t v = 0; v < tree->n_values; v++) {
        const int64_t channel = hot[tree->first_value + v];
        if (channel < 0) continue;
        line *counter = w->counters + channel * COUNTER_BITS;
        vint carry[LINE_VECTORS];
        FA_EACH(part, LINE_VECTORS) carry[part] = vi_set(~0u);
        for (int bit = 0; bit < bits; bit++) {
            const vint flip = vi_set((uint32_t)(v >> bit & 1) - 1);
            FA_EACH(part, LINE_VECTORS) {
                const vint plane = vi_load(w->value_planes[bit].lanes + part * FA_LANES);
                carry[part] = vi_and(carry[part], vi_xor(plane, flip));
            }
        }
        for (int bit = 0; bit < count_bits; bit++) {
            FA_EACH(part, LINE_VECTORS) {
                const vint old = vi_load(counter[bit].lanes + part * FA_LANES);
                vi_store(counter[bit].lanes + part * FA_LANES, vi_xor(old, carry[part]));
                carry[part] = vi_and(carry[part], old);
            }
        }
    }
}

static void FA(read_counts)(int64_t width, int count_bits, const workspace *w, double *sums) {
    for (int64_t c = 0; c < width; c++, sums += CHANNEL_STRIDE) {
        FA(from_planes)(w->counters + c * COUNTER_BITS, count_bits, w->numbers);
        for (int r = 0; r < FA_BLOCK_ROWS; r++) sums[r] = (int32_t)w->numbers[r];
    }
}
