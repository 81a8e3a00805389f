/* Lists made afresh from a row's keys against all labelled rows, in the order taught.
 *
 * Nothing long is sorted. The keys are dealt into about 2k groups; the k-th largest of the
 * groups' maxima is a floor that k keys reach and few more do. Those are ordered by
 * counting, which has no branch to mispredict.
 */

typedef struct {
    REAL *values, *counts, *spare;
    int32_t *columns, *others, *seen;
} T(scratch);

FA_INLINE T(scratch) T(carve)(double *work, int64_t stride, int64_t depth) {
    const int64_t size = fa_work_size(stride, depth) / 5;
    const T(scratch) s = {(REAL *)work,
                          (REAL *)(work + size),
                          (REAL *)(work + 2 * size),
                          (int32_t *)(work + 3 * size),
                          (int32_t *)(work + 3 * size) + size,
                          (int32_t *)(work + 4 * size)};
    return s;
}

/* Row `i`, with its padding and its own column, if any, put out of reach. */
FA_INLINE REAL *T(padded_row)(const fa_keys *keys, int64_t i, int64_t own) {
    REAL *row = (REAL *)keys->values + i * keys->stride;
    for (int64_t j = keys->n_columns; j < keys->stride; j++) row[j] = -INFINITY;
    if (own >= 0) row[own] = -INFINITY;
    return row;
}

/* For each of `values`, read to the end of a vector, how many `others` are greater. */
FA_INLINE void T(count_greater)(const REAL *values, int64_t n, const REAL *others, int64_t m,
                                REAL *counts) {
    for (int64_t i = 0; i < n; i += LANES) {
        const VEC ours = V(load)(values + i);
        VEC even = V(set)(0), odd = even;
        int64_t j = 0;
        for (; j + 1 < m; j += 2) {
            even = V(tally)(even, V(gt)(V(set)(others[j]), ours));
            odd = V(tally)(odd, V(gt)(V(set)(others[j + 1]), ours));
        }
        if (j < m) even = V(tally)(even, V(gt)(V(set)(others[j]), ours));
        V(store)(counts + i, V(add)(even, odd));
    }
}

/* The k-th largest of `maxima`, or the lowest finite value if that is higher. */
FA_INLINE REAL T(floor_of)(const REAL *maxima, int64_t n, int64_t k, REAL *counts) {
    REAL floor = REAL_MAX;
    T(count_greater)(maxima, n, maxima, n, counts);
    for (int64_t i = 0; i < n; i += LANES) {
        const V(mask) in_top = V(ge)(V(set)((REAL)(k - 1)), V(load)(counts + i));
        const REAL least = V(least)(V(select)(in_top, V(load)(maxima + i), V(set)(INFINITY)));
        floor = least < floor ? least : floor;
    }
    return floor > -REAL_MAX ? floor : -REAL_MAX;
}

/* Appends the columns whose bits are set. Writing `at_once` blindly saves branches. */
FA_INLINE int64_t T(append)(int32_t *columns, int64_t n, uint64_t bits, int64_t base,
                            const int at_once) {
#if FA_ISA == FA_PORTABLE
    for (; bits; bits &= bits - 1) columns[n++] = (int32_t)base + fa_lowest_bit(bits);
    return n;
#else
    volatile int32_t *to = columns; /* or GCC packs the stores into a vector, slowly */
    const int64_t total = n + (int64_t)_mm_popcnt_u64(bits);
    do {
        FA_UNROLL
        for (int i = 0; i < at_once; i++, bits &= bits - 1)
            to[n++] = (int32_t)(base + (int64_t)_tzcnt_u64(bits));
    } while (bits);
    return total;
#endif
}

/* A bit for each of a mask's values that reaches `floor` or, with `exact`, equals it. */
FA_INLINE uint64_t T(mask_of)(const REAL *values, REAL floor, const int exact) {
    uint64_t parts[FA_MASK_KEYS / LANES], bits = 0;
    FA_UNROLL
    for (int v = 0; v < FA_MASK_KEYS / LANES; v++) {
        const VEC ours = V(load)(values + v * LANES);
        parts[v] = V(bits)(exact ? V(eq)(ours, V(set)(floor)) : V(ge)(ours, V(set)(floor)));
    }
    FA_UNROLL
    for (int v = 0; v < FA_MASK_KEYS / LANES; v++) bits |= parts[v] << v * LANES;
    return bits;
}

FA_INLINE int64_t T(collect)(const REAL *row, int64_t stride, REAL floor, int32_t *columns,
                             const int at_once) {
    int64_t n = 0;
    for (int64_t j = 0; j < stride; j += FA_MASK_KEYS) {
        const uint64_t bits = T(mask_of)(row + j, floor, 0);
        n = T(append)(columns, n, bits, j, at_once);
    }
    return n;
}

/* The best `k` of `n` rising columns, earlier ones first on a tie; -inf and -1 past them. */
static void T(order)(const REAL *row, const int32_t *columns, int64_t n, int64_t k, REAL *best,
                     int32_t *chosen, const T(scratch) *s) {
    for (int64_t i = n; i < k; i++) best[i] = -INFINITY, chosen[i] = -1;
    if (n > 4 * k + 32) { /* many ties: insertion stays linear */
        for (int64_t i = 0; i < n; i++) {
            const REAL key = row[columns[i]];
            int64_t at = i < k ? i : k - 1;
            if (i >= k && key <= best[at]) continue;
            for (; at && best[at - 1] < key; at--)
                best[at] = best[at - 1], chosen[at] = chosen[at - 1];
            best[at] = key, chosen[at] = columns[i];
        }
        return;
    }
    REAL *values = s->values, *counts = s->counts;
    int32_t *seen = s->seen, *sorted = seen + n;
    for (int64_t i = 0; i < n; i++) values[i] = row[columns[i]], seen[i] = 0;
    V(store)(values + n, V(set)(0));
    T(count_greater)(values, n, values, n, counts);
    for (int64_t i = 0; i < n; i++) {
        const int32_t greater = (int32_t)counts[i];
        sorted[greater + seen[greater]++] = columns[i];
    }
    for (int64_t i = 0; i < k && i < n; i++) best[i] = row[sorted[i]], chosen[i] = sorted[i];
}

FA_INLINE void T(top)(const REAL *row, int64_t stride, int64_t k, REAL *best, int32_t *chosen,
                      const T(scratch) *s) {
    const int64_t groups = (2 * k + 15) / 16 * 16;
    for (int64_t g = 0; g < groups; g += LANES) {
        VEC even = V(set)(-INFINITY), odd = even;
        int64_t j = g;
        for (; j + groups < stride; j += 2 * groups) {
            even = V(max)(even, V(load)(row + j));
            odd = V(max)(odd, V(load)(row + j + groups));
        }
        if (j < stride) even = V(max)(even, V(load)(row + j));
        V(store)(s->values + g, V(max)(even, odd));
    }
    const REAL floor = T(floor_of)(s->values, groups, k, s->counts);
    T(order)(row, s->columns, T(collect)(row, stride, floor, s->columns, 3), k, best, chosen, s);
}

static void T(nearest)(const fa_keys *keys, const int32_t *own, int64_t count, void *best,
                       int32_t *columns, double *work) {
    const T(scratch) s = T(carve)(work, keys->stride, count);
    for (int64_t i = 0; i < keys->n_rows; i++)
        T(top)(T(padded_row)(keys, i, own[i]), keys->stride, count, (REAL *)best + i * count,
               columns + i * count, &s);
}

static void T(raise_to_best)(const fa_keys *keys, void *out) {
    REAL *best = out;
    for (int64_t i = 0; i < keys->n_rows; i++) {
        const REAL *row = (const REAL *)keys->values + i * keys->stride;
        REAL most = best[i];
        int64_t j = 0;
        if (keys->n_columns >= 2 * LANES) {
            VEC maxima = V(set)(most);
            for (; j + LANES <= keys->n_columns; j += LANES)
                maxima = V(max)(maxima, V(load)(row + j));
            most = V(largest)(maxima);
        }
        for (; j < keys->n_columns; j++) most = row[j] > most ? row[j] : most;
        best[i] = most;
    }
}

/* Counts the like `columns` whose keys are above each unlike key, and in s->counts those
 * that equal it. Returns whether there is any such tie. */
FA_INLINE int T(count_ahead)(const REAL *row, const int32_t *columns, int64_t n,
                             const REAL *unlike, int64_t depth, int32_t *ahead,
                             const T(scratch) *s) {
    uint64_t tied = 0;
    for (int64_t i = 0; i < depth; i++) s->spare[i] = unlike[i];
    V(store)(s->spare + depth, V(set)(-INFINITY));
    for (int64_t i = 0; i < depth; i += LANES) {
        const VEC ours = V(load)(s->spare + i);
        VEC above = V(set)(0), equal = above, above_odd = above, equal_odd = above;
        for (int64_t j = 0; j < n; j += 2) {
            const VEC key = V(set)(row[columns[j]]);
            above = V(tally)(above, V(gt)(key, ours));
            equal = V(tally)(equal, V(eq)(key, ours));
            if (j + 1 == n) break;
            const VEC next = V(set)(row[columns[j + 1]]);
            above_odd = V(tally)(above_odd, V(gt)(next, ours));
            equal_odd = V(tally)(equal_odd, V(eq)(next, ours));
        }
        equal = V(add)(equal, equal_odd);
        V(store)(s->values + i, V(add)(above, above_odd));
        V(store)(s->counts + i, equal);
        tied |= V(bits)(V(ge)(equal, V(set)(1)));
    }
    for (int64_t i = 0; i < depth; i++) ahead[i] = (int32_t)s->values[i];
    return tied != 0;
}

static void T(fill_row)(const fa_lists *lists, int64_t at, const REAL *row, int64_t stride,
                        const REAL *codes, const T(scratch) *s) {
    const int64_t depth = lists->depth, groups = (2 * depth + 31) / 32 * 32;
    REAL *like = (REAL *)lists->keys + at * 2 * depth, *unlike = like + depth;
    int32_t *ahead = lists->links + at * 2 * depth, *kinds = ahead + depth;

    int64_t voters = 0;
    T(top)(row, stride, lists->voters, like, kinds, s);
    for (; voters < lists->voters && kinds[voters] >= 0; voters++)
        kinds[voters] = (int32_t)codes[kinds[voters]];
    const int32_t winner =
        voters ? T(vote)(like, kinds, voters, lists->euclidean) : (int32_t)codes[0];
    const VEC ours = V(set)((REAL)winner), nothing = V(set)(-INFINITY);

    for (int64_t g = 0; g < groups; g += 2 * LANES) {
        VEC likes[2] = {nothing, nothing}, unlikes[2] = {nothing, nothing};
        for (int64_t j = g; j < stride; j += groups) {
            FA_UNROLL
            for (int v = 0; v < 2; v++) {
                const V(mask) is_like = V(eq)(V(load)(codes + j + v * LANES), ours);
                const VEC keys = V(load)(row + j + v * LANES);
                likes[v] = V(max_where)(is_like, likes[v], keys);
                unlikes[v] = V(max_unless)(is_like, unlikes[v], keys);
            }
        }
        for (int v = 0; v < 2; v++) {
            V(store)(s->values + g + v * LANES, likes[v]);
            V(store)(s->spare + g + v * LANES, unlikes[v]);
        }
    }
    const REAL like_floor = T(floor_of)(s->values, groups, depth, s->counts);
    const REAL unlike_floor = T(floor_of)(s->spare, groups, depth, s->counts);

    int64_t n_like = 0, n_unlike = 0;
    for (int64_t j = 0; j < stride; j += FA_MASK_KEYS) {
        const uint64_t high = T(mask_of)(row + j, unlike_floor, 0);
        const uint64_t near =
            like_floor < unlike_floor ? T(mask_of)(row + j, like_floor, 0) : high;
        const uint64_t same = T(mask_of)(codes + j, (REAL)winner, 1);
        for (int l = 0; l < FA_MASK_KEYS; l += 64 / sizeof(REAL))
            FA_PREFETCH((const void *)((uintptr_t)(row + j + l) + stride * sizeof(REAL)));
        n_like = T(append)(s->columns, n_like, near & same, j, 5);
        n_unlike = T(append)(s->others, n_unlike, high & ~same, j, 4);
    }

    T(order)(row, s->others, n_unlike, depth, unlike, kinds, s);
    if (T(count_ahead)(row, s->columns, n_like, unlike, depth, ahead, s))
        for (int64_t i = 0; i < depth; i++)
            for (int64_t j = 0; s->counts[i] && j < n_like && s->columns[j] < kinds[i]; j++)
                ahead[i] += row[s->columns[j]] == unlike[i];
    for (int64_t i = 0; i < depth && i < n_unlike; i++) kinds[i] = (int32_t)codes[kinds[i]];

    int64_t n = 0;
    for (int64_t j = 0; j < n_like; j++) {
        s->others[n] = s->columns[j];
        n += row[s->columns[j]] >= like_floor;
    }
    T(order)(row, s->others, n, depth, like, s->columns, s);
    lists->classes[at] = winner;
    lists->status[at] = FA_STALE;
    T(set_floors)(lists, at);
}

static void T(fill)(const fa_lists *lists, const int64_t *rows, const fa_keys *keys,
                    const int32_t *own, const void *codes, double *work) {
    const T(scratch) s = T(carve)(work, keys->stride, lists->depth);
    for (int64_t i = 0; i < keys->n_rows; i++) {
        if (i + 1 < keys->n_rows) T(fetch_row)(lists, rows[i + 1]);
        T(fill_row)(lists, rows[i], T(padded_row)(keys, i, own[rows[i]]), keys->stride, codes, &s);
    }
}

/* Ranks from the keys against the row's own class alone. A tie needs the order taught. */
static void T(recount)(const fa_lists *lists, const int64_t *rows, const fa_keys *keys,
                       double *work) {
    const int64_t depth = lists->depth;
    const T(scratch) s = T(carve)(work, keys->stride, depth);
    for (int64_t i = 0; i < keys->n_rows; i++) {
        const REAL *row = T(padded_row)(keys, i, -1);
        const REAL *unlike = (const REAL *)lists->keys + (rows[i] * 2 + 1) * depth;
        const REAL floor = unlike[depth - 1] > -REAL_MAX ? unlike[depth - 1] : -REAL_MAX;
        if (i + 1 < keys->n_rows) T(fetch_row)(lists, rows[i + 1]);
        const int64_t n = T(collect)(row, keys->stride, floor, s.columns, 8);
        int32_t *ahead = lists->links + rows[i] * 2 * depth;
        const int tied = T(count_ahead)(row, s.columns, n, unlike, depth, ahead, &s);
        lists->status[rows[i]] = tied ? FA_REFILL : FA_STALE;
    }
}
