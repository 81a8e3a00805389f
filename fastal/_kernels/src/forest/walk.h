/* Takes rows down a tree node by node: for few rows, huge trees and missing values. */

/* Eight rows advance in turn, so that no load waits for the one before it and no branch
 * hangs on data. Every few levels, those that have reached a leaf are dropped. */
FA_INLINE void FA(walk_rows)(const fa_node *nodes, int n, int has_nan, const workspace *w,
                             uint32_t *numbers) {
    enum { WAYS = 8, LEVELS = 4 };
    uint32_t *FA_RESTRICT rows = w->walkers, *FA_RESTRICT at = rows + w->stride;
    uint32_t *FA_RESTRICT met = at + w->stride;
    const float *tile = w->tile;
    const size_t stride = (size_t)w->stride;
    for (int r = 0; r < n; r++) rows[r] = (uint32_t)r, at[r] = met[r] = 0;
    for (int live = n, kept; live; live = kept) {
        FA_EACH(i, WAYS) rows[live + i] = rows[0], at[live + i] = at[0];
        for (int first = 0; first < live; first += WAYS) {
            uint32_t next[WAYS];
            FA_EACH(i, WAYS) next[i] = at[first + i];
            for (int level = 0; level < LEVELS; level++) {
                FA_EACH(i, WAYS) {
                    const fa_node *node = nodes + next[i];
                    const uint32_t r = rows[first + i];
                    const float x = tile[node->slot * stride + r];
                    next[i] = node->left + (x > node->threshold);
                    if (has_nan) {
                        const uint32_t missing = node->tag & (0 - (uint32_t)(x != x));
                        next[i] += missing & FA_NAN_RIGHT;
                        met[r] |= missing;
                    }
                }
            }
            FA_EACH(i, WAYS) at[first + i] = next[i];
        }
        kept = 0;
        for (int i = 0; i < live; i++) {
            const uint32_t r = rows[i], next = at[i], tag = nodes[next].tag;
            numbers[r] = tag >> FA_VALUE_SHIFT;
            rows[kept] = r;
            at[kept] = next;
            kept += !(tag & FA_LEAF);
        }
    }
    for (int r = 0; has_nan && r < n; r++)
        w->waiting->lanes[r % 16] |= (met[r] & FA_NAN_BOTH) / FA_NAN_BOTH << r / 16 % 32;
}

/* Gives each row's value number, and leaves in waiting line 0 the rows that go down both
 * sides of a node. */
static void FA(walk)(const fa_node *nodes, int64_t n_nodes, int n, int has_nan, const workspace *w,
                     uint32_t *numbers) {
    /* Where the rows will touch much of a tree, it comes quicker whole than miss by miss. */
    if (n_nodes <= 32 * n) fetch((upcoming){(uintptr_t)nodes, sizeof *nodes}, 0, (int)n_nodes);
    FA(fill)(w->waiting, 0);
    if (has_nan) FA(walk_rows)(nodes, n, 1, w, numbers);
    else FA(walk_rows)(nodes, n, 0, w, numbers);
}

/* Deals a list out to a node's children, either of which may be the list itself. */
FA_INLINE void FA(deal)(const row_list *from, const float *column, float threshold, double share,
                        row_list *left, row_list *right) {
    const int n = from->n;
    int n_left = 0, n_right = 0;
#if FA_ISA == FA_AVX512
    const __m256 limit = _mm256_set1_ps(threshold);
    const __mmask8 nan_left = share > 0 ? 0xff : 0, nan_right = share < 1 ? 0xff : 0;
    for (int i = 0; i < n; i += 8) {
        const __mmask8 live = (__mmask8)_bzhi_u32(0xff, (unsigned)(n - i < 8 ? n - i : 8));
        const __m256i rows = _mm256_loadu_si256((const __m256i *)(from->rows + i));
        const __m512d weights = _mm512_maskz_loadu_pd(live, from->weights + i);
        const __m256 x = _mm256_mmask_i32gather_ps(limit, live, rows, column, 4);
        const __mmask8 nan = _mm256_cmp_ps_mask(x, x, _CMP_UNORD_Q);
        FA_EACH(side, 2) {
            const __mmask8 goes =
                side ? _mm256_cmp_ps_mask(x, limit, _CMP_GT_OQ) | (nan & nan_right)
                     : _mm256_mask_cmp_ps_mask(live, x, limit, _CMP_LE_OQ) | (nan & nan_left);
            const __m512d part = _mm512_set1_pd(side ? 1 - share : share);
            const __m512d scaled = _mm512_mask_mul_pd(weights, nan, weights, part);
            row_list *to = side ? right : left;
            int *count = side ? &n_right : &n_left;
            _mm256_storeu_si256((__m256i *)(to->rows + *count),
                                _mm256_mask_compress_epi32(rows, goes, rows));
            _mm512_storeu_pd(to->weights + *count, _mm512_mask_compress_pd(scaled, goes, scaled));
            *count += _mm_popcnt_u32(goes);
        }
    }
#else
    /* By what the value is: at most the threshold, above it, or missing. */
    const double to_left[3] = {1, 0, share}, to_right[3] = {0, 1, 1 - share};
    const int goes_left[3] = {1, 0, share > 0}, goes_right[3] = {0, 1, share < 1};
    for (int i = 0; i < n; i++) {
        const uint32_t r = from->rows[i];
        const double weight = from->weights[i];
        const int kind = !(column[r] <= threshold) + (column[r] != column[r]);
        left->rows[n_left] = r;
        left->weights[n_left] = weight * to_left[kind];
        right->rows[n_right] = r;
        right->weights[n_right] = weight * to_right[kind];
        n_left += goes_left[kind];
        n_right += goes_right[kind];
    }
#endif
    left->n = n_left;
    right->n = n_right;
}

/* Adds to `mixed` the leaves that the rows of the first list reach, each by its weight.
 * Smaller subtrees go first, which keeps the stack within log2 of the tree's size. */
FA_INLINE void FA(mix)(const fa_node *nodes, const double *shares, const fa_leaf_terms *terms,
                       int64_t first_value, int64_t width, const workspace *w,
                       double *FA_RESTRICT mixed) {
    row_list *top = w->lists;
    top->node = 0;
    for (int i = 0; i < top->n; i++) top->weights[i] = 1;
    for (;;) {
        const fa_node node = nodes[top->node];
        if (top->n && !(node.tag & FA_LEAF)) {
            const int right_first = (node.tag & FA_RIGHT_SMALLER) != 0;
            row_list *left = top + !right_first, *right = top + right_first;
            FA(deal)(top, w->tile + node.slot * w->stride, node.threshold, shares[top->node], left,
                     right);
            left->node = node.left;
            right->node = node.left + 1;
            top += top[1].n > 0;
            continue;
        }
        const double *leaf =
            leaf_terms(terms->mixable, terms->compact_mixable,
                       first_value + (node.tag >> FA_VALUE_SHIFT), width, w->expanded);
        for (int i = 0; i < top->n; i++)
            for (int64_t c = 0; c < width; c++)
                mixed[top->rows[i] * width + c] += top->weights[i] * leaf[c];
        if (top == w->lists) return;
        top--;
    }
}
