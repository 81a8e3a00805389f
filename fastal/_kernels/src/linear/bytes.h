/* Looser ceilings, from rows and weights that are rounded to bytes.
 *
 * One instruction multiplies bytes and adds them in pairs, four times as many as it could floats.
 * The sums stay in 16 bits for a span of columns: one for the first pair of each quad, and one
 * for the second. They wrap round on the way, but end in range, because each half of the span is
 * scaled to a length whose product with the weights' length is in range.
 */
#if FA_ISA == FA_AVX512
#define mm(name) _mm512_##name
#else
#define mm(name) _mm256_##name
#endif

/* From a vector of squares for each row, the lengths of their spans' longer halves. */
FA_INLINE vfloat FA(longer_halves)(vfloat squares[FA_LANES]) {
    vfloat halves[2] = {vf_set(1e-30f), vf_set(1e-30f)}; /* squares may have underflowed */
    vf_transpose(squares);
    FA_EACH(i, FA_LANES) halves[i / 2 % 2] = vf_add(halves[i / 2 % 2], squares[i]);
    const vfloat longer = mm(sqrt_ps)(vf_max(halves[0], halves[1]));
    return vf_select(vf_either_nan(halves[0], halves[1]), vf_set(INFINITY), longer);
}

/* Rounds floats to bytes that are 128 too high. It works in fours of vectors, past the end. */
FA_INLINE void FA(to_bytes)(const float *from, int64_t n, float scale, uint8_t *to) {
    uint32_t order[FA_LANES];
    FA_EACH(i, FA_LANES) order[i] = i % FA_QUADS * 4 + i / FA_QUADS;
    for (int64_t j = 0; j < n; j += 4 * FA_LANES) {
        vint x[4];
        FA_EACH(v, 4)
            x[v] = mm(cvtps_epi32)(vf_mul(vf_load(from + j + v * FA_LANES), vf_set(scale)));
        const vint low = mm(packs_epi32)(x[0], x[1]), high = mm(packs_epi32)(x[2], x[3]);
        const vint mixed = mm(packs_epi16)(low, high); /* a quad from each vector in turn */
        vi_store(to + j, vi_xor(vi_lookup(&mixed, FA_LANES, vi_load(order)), vi_set(0x80808080)));
    }
}

/* HEIGHT rows as floats and as bytes, and what a unit of their sums is worth in each span. */
typedef struct {
    float *floats, *worths, *sums;
    uint8_t *bytes;
    int64_t n_features, pitch, padded;
    uintptr_t ahead, pace; /* of the next rows, which are fetched a little at a time */
} FA(byte_tile);

FA_INLINE void FA(byte_strip)(FA(byte_tile) *tile, const fa_head *head, int64_t first,
                              const int width) {
    const int64_t n_quads = (tile->n_features + 3) / 4, pitch = tile->pitch;
    const int64_t n_starts = (head->n_outputs + 15) / 16 * 16;
    const int8_t *lanes[WIDTH];
    uintptr_t ahead = tile->ahead;
    FA_EACH(v, width) {
        const int64_t at = first + v * FA_LANES;
        lanes[v] = head->bytes->weights + 4 * (at / 16 * n_quads * 16 + at % 16);
    }
    for (int64_t span = 0, q = 0; q < n_quads; span++) {
        vint sums[HEIGHT][WIDTH];
        const int16_t *starts = head->bytes->starts + 2 * (span * n_starts + first);
        FA_EACH(r, HEIGHT) FA_EACH(v, width) sums[r][v] = vi_load(starts + 2 * v * FA_LANES);
        for (const int64_t end = lesser(q + FA_SPAN / 4, n_quads); q < end; q++) {
            vint weights[WIDTH];
            FA_PREFETCH((const void *)(ahead += tile->pace));
            FA_EACH(v, width) weights[v] = vi_load(lanes[v] + 64 * q);
            FA_EACH(r, HEIGHT) {
                uint32_t quad;
                memcpy(&quad, tile->bytes + r * pitch + 4 * q, sizeof quad);
                FA_EACH(v, width) {
                    const vint pairs = mm(maddubs_epi16)(vi_set(quad), weights[v]);
                    sums[r][v] = mm(add_epi16)(sums[r][v], pairs);
                }
            }
        }
        FA_EACH(r, HEIGHT) FA_EACH(v, width) {
            const int64_t at = first + v * FA_LANES;
            float *to = tile->sums + r * tile->padded + at;
            const vfloat sum = vi_to_float(mm(madd_epi16)(sums[r][v], vi_set(0x00010001)));
            const vfloat before = vf_load(span ? to : (const float *)head->bias + at);
            vf_store(to, vf_fma(sum, vf_set(tile->worths[span * HEIGHT + r]), before));
        }
    }
    tile->ahead = ahead;
}

/* A least gap between the two highest decisions, from working out in floats those near the top.
 * Most are off by far less than `error`, so that the others are still well below the highest. */
static double FA(sharper_gap)(const float *row, int64_t d, const fa_head *head,
                              const float *decisions, float top, double error, double float_error) {
    const float near = (float)(top - 1.125 * error);
    const int64_t width = (d + 15) / 16 * 16;
    vfloat n_near = vf_set(0), others = vf_set(-INFINITY);
    for (int64_t c = 0; c < head->n_outputs; c += FA_LANES) {
        const vfloat z = vf_load(decisions + c);
        const vf_mask is_near = vf_ge(z, vf_set(near));
        n_near = vf_tally(n_near, is_near), others = vf_max_unless(is_near, others, z);
    }
    if (8 * FA(lane_sum)(n_near) > head->n_outputs) return 0; /* all of them at once are quicker */
    double first = -INFINITY, second = vf_largest(others) + error;
    for (int64_t c = 0; c < head->n_outputs; c += FA_LANES) {
        for (uint32_t bits = vf_bits(vf_ge(vf_load(decisions + c), vf_set(near))); bits;
             bits &= bits - 1) {
            const int64_t output = c + fa_lowest_bit(bits);
            const float *weights = head->bytes->rows + output * width;
            vfloat sums[4] = {vf_set(0), vf_set(0), vf_set(0), vf_set(0)};
            int64_t j = 0;
            for (; j + 4 * FA_LANES <= d; j += 4 * FA_LANES)
                FA_EACH(v, 4) sums[v] = vf_fma(vf_load(row + j + v * FA_LANES),
                                               vf_load(weights + j + v * FA_LANES), sums[v]);
            for (; j < d; j += FA_LANES)
                sums[0] = vf_fma(vf_load(row + j), vf_load(weights + j), sums[0]);
            const vfloat sum = vf_add(vf_add(sums[0], sums[1]), vf_add(sums[2], sums[3]));
            const double z = FA(lane_sum)(sum) + ((const float *)head->bias)[output];
            const double loser = z < first ? z : first;
            second = loser > second ? loser : second, first = z > first ? z : first;
        }
    }
    return first - second - 2 * float_error;
}

/* Fills the tile with the rows from `first` on. For each, gives the sum of its spans' lengths,
 * and what rounding to bytes may change a decision by. */
FA_INLINE void FA(fill_tile)(const fa_rows *x, int64_t first, const fa_bytes *bytes,
                             const FA(byte_tile) *tile, float *lengths, float *errors) {
    const int64_t d = x->n_features, pitch = tile->pitch;
    vfloat total = vf_set(0), error = total;
    for (int64_t span = 0, j = 0; j < d; span++, j += FA_SPAN) {
        const int64_t n = lesser(FA_SPAN, d - j);
        vfloat squares[FA_LANES];
        float scales[FA_LANES];
        FA_EACH(r, FA_LANES) squares[r] = vf_set(0);
        for (int r = 0; r < HEIGHT; r++) { /* a short tile repeats its last row */
            const char *row = x->values + lesser(first + r, x->n_rows - 1) * x->stride;
            float *to = tile->floats + r * pitch + j;
            FOR_TYPE(x->type, squares[r] = FA(to_floats)(row + j * x->step, n, TYPE, to));
        }
        const vfloat length = FA(longer_halves)(squares);
        total = vf_add(total, length), error = vf_fma(length, vf_set(bytes->slopes[span]), error);
        const vfloat worth = vf_mul(length, vf_set(bytes->units[span] / FA_ROW_LENGTH));
        vf_store(tile->worths + span * HEIGHT, worth);
        vf_store(scales, vf_div(vf_set(FA_ROW_LENGTH), length));
        for (int r = 0; r < HEIGHT; r++)
            FA(to_bytes)(tile->floats + r * pitch + j, n, scales[r], tile->bytes + r * pitch + j);
    }
    vf_store(lengths, total), vf_store(errors, error);
}

static void FA(byte_ceilings)(const fa_rows *x, const fa_head *head, int measure, double bar,
                              double *work, double *out) {
    const int64_t d = x->n_features, k = head->n_outputs, n_vectors = (k + FA_LANES - 1) / FA_LANES;
    const int64_t n_spans = (d + FA_SPAN - 1) / FA_SPAN;
    const int64_t n_steps = (n_vectors + WIDTH - 1) / WIDTH * ((d + 3) / 4);
    FA(byte_tile) tile = {.n_features = d, .pitch = FA(pitch)(d + 64)};
    tile.padded = n_vectors * FA_LANES;
    tile.sums = (float *)work, tile.floats = tile.sums + HEIGHT * tile.padded;
    tile.bytes = (uint8_t *)(tile.floats + HEIGHT * tile.pitch);
    tile.worths = (float *)(tile.bytes + HEIGHT * tile.pitch);
    tile.pace = (uintptr_t)((HEIGHT * d * x->step + n_steps - 1) / n_steps);
    for (int64_t first = 0; first < x->n_rows; first += HEIGHT) {
        float lengths[FA_LANES], errors[FA_LANES];
        FA(fill_tile)(x, first, head->bytes, &tile, lengths, errors);
        tile.ahead = (uintptr_t)FA(following)(x, first).values;
        FOR_STRIPS(n_vectors, FA(byte_strip)(&tile, head, at * FA_LANES, STRIP));
        for (int64_t r = 0; r < lesser(HEIGHT, x->n_rows - first); r++) {
            const float *decisions = tile.sums + r * tile.padded;
            /* A span is no longer than 1.5 of its longer half, and each rounds the bias again. */
            const double float_error = head->slope * 1.5 * lengths[r] + head->offset * n_spans;
            const double error = errors[r] + float_error;
            out[first + r] = INFINITY;
            if (!(error < 1e20)) continue;
            float top;
            double gap = FA(least_gap)(decisions, k, error, &top);
            const int is_gap = measure == FA_MARGIN || measure == FA_DECISION_GAP;
            if (is_gap && FA(gap_ceiling)(gap, k, measure) >= bar) {
                const double sharper = FA(sharper_gap)(tile.floats + r * tile.pitch, d, head,
                                                       decisions, top, error, float_error);
                gap = sharper > gap ? sharper : gap;
            }
            out[first + r] = FA(ceiling)(decisions, k, top, gap, error, measure, bar) + 1e-12;
        }
    }
}

#undef mm
