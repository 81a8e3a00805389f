/* Takes a whole block through a tree at once, a bit for each row.
 *
 * A row's value number starts as that of the leftmost leaf. Each turn to the right
 * changes it, by XOR, to that of the leftmost leaf below the turn; so a step adds the
 * rows that turn right to the line kept for its change, and leaves need no work.
 */

FA_INLINE void FA(run_steps)(const fa_step *steps, const fa_gap *gaps, int64_t n_steps,
                             int has_nan, const workspace *w) {
    const char *masks = (const char *)w->masks, *nan = (const char *)w->nan;
    char *registers = (char *)w->registers, *changes = (char *)w->changes;
    vec split[16 / LANES];
    EACH(part, 16 / LANES) split[part] = v_set(0);
    for (int64_t s = 0; s < n_steps; s++) {
        const fa_step step = steps[s];
        const fa_gap gap = has_nan ? gaps[s] : (fa_gap){0, 0};
        vec left[16 / LANES], right[16 / LANES], changed[16 / LANES];
#define AT(base, offset) (base + (size_t)(offset) * 8 + part * sizeof(vec))
        EACH(part, 16 / LANES) {
            const vec here = v_load(AT(registers, step.source));
            const vec tied = v_and(v_load(AT(masks, step.high)), v_load(AT(masks, step.low)));
            vec above = v_or(v_load(AT(masks, step.high) + sizeof(line)), tied);
            if (has_nan) {
                above = v_or(above, v_load(AT(nan, gap.right)));
                split[part] = v_or(split[part], v_and(here, v_load(AT(nan, gap.both))));
            }
            right[part] = v_and(here, above);
            left[part] = v_xor(here, right[part]);
            changed[part] = v_xor(v_load(AT(changes, step.change)), right[part]);
        }
        EACH(part, 16 / LANES) v_store(AT(registers, step.left), left[part]);
        EACH(part, 16 / LANES) v_store(AT(registers, step.right), right[part]);
        EACH(part, 16 / LANES) v_store(AT(changes, step.change), changed[part]);
#undef AT
    }
    EACH(part, 16 / LANES) v_store(w->registers->lanes + part * LANES, split[part]);
}

/* Leaves the planes of each row's value number in w->value, and in register 0 the rows
 * that go down both sides of a node. The changes are left empty, as they were found; but
 * change 0, which alters no value, is never read. */
static void FA(slice)(const fa_plan *plan, int64_t tree, int has_nan, const workspace *w) {
    const fa_program program = plan->programs[tree];
    const fa_step *steps = plan->steps + program.first_step;
    line *changes = w->changes, *value = w->value;
    FA(fill)(w->registers + 1, ~0u);
    FA(fill)(changes + program.start, ~0u);
    if (has_nan) FA(run_steps)(steps, plan->gaps + program.first_step, program.n_steps, 1, w);
    else FA(run_steps)(steps, NULL, program.n_steps, 0, w);

    for (int bit = (int)program.all_bits; bit--;) {
        vec plane[16 / LANES];
        EACH(part, 16 / LANES) plane[part] = v_set(0);
        for (int low = 0, high = 1 << bit; low < 1 << bit; low++, high++) {
            EACH(part, 16 / LANES) {
                uint32_t *to = changes[low].lanes + part * LANES;
                const vec rows = v_load(changes[high].lanes + part * LANES);
                plane[part] = v_xor(plane[part], rows);
                v_store(to, v_xor(v_load(to), rows));
            }
            FA(fill)(changes + high, 0);
        }
        EACH(part, 16 / LANES) v_store(value[bit].lanes + part * LANES, plane[part]);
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
        vec carry[16 / LANES];
        EACH(part, 16 / LANES) carry[part] = v_set(~0u);
        for (int bit = 0; bit < bits; bit++) {
            const vec flip = v_set((uint32_t)(v >> bit & 1) - 1);
            EACH(part, 16 / LANES) {
                const vec plane = v_load(w->value[bit].lanes + part * LANES);
                carry[part] = v_and(carry[part], v_xor(plane, flip));
            }
        }
        for (int bit = 0; bit < count_bits; bit++) {
            EACH(part, 16 / LANES) {
                const vec old = v_load(counter[bit].lanes + part * LANES);
                v_store(counter[bit].lanes + part * LANES, v_xor(old, carry[part]));
                carry[part] = v_and(carry[part], old);
            }
        }
    }
}

static void FA(read_counts)(int64_t width, int count_bits, const workspace *w, double *sums) {
    for (int64_t c = 0; c < width; c++, sums += PLANE) {
        FA(from_planes)(w->counters + c * COUNTER_BITS, count_bits, w->numbers);
        for (int r = 0; r < FA_BLOCK; r++) sums[r] = (int32_t)w->numbers[r];
    }
}
