/* Lists made afresh from a row's keys against all labelled rows, in the order taught.
 *
 * Nothing long is sorted. The keys are dealt into about 2k groups; the k-th largest of the
 * groups' maxima is a floor that k keys reach and few more do. Those are ordered by
 * counting, which has no branch to mispredict.
 */

#define NARROW (LANES < 16 ? 2 : 1) /* vectors for a list of the few voters */

typedef struct {
    REAL *values, *counts, *spare, *best;
    int32_t *columns, *others, *chosen;
} T(scratch);

FA_INLINE T(scratch) T(carve)(double *work, int64_t stride, int64_t depth) {
    const int64_t size = fa_work_size(stride, depth) / 6;
    const T(scratch) s = {(REAL *)work,
                          (REAL *)(work + size),
                          (REAL *)(work + 2 * size),
                          (REAL *)(work + 3 * size),
                          (int32_t *)(work + 4 * size),
                          (int32_t *)(work + 4 * size) + size,
                          (int32_t *)(work + 5 * size)};
    return s;
}

/* Row `i`, with its padding and its own column, if any, put out of reach. */
FA_INLINE REAL *T(padded_row)(const fa_keys *keys, int64_t i, int64_t own) {
    REAL *row = (REAL *)keys->values + i * keys->stride;
    for (int64_t j = keys->n_columns; j < keys->stride; j++) row[j] = -INFINITY;
    if (own >= 0) row[own] = -INFINITY;
    return row;
}

/* For each of `values`, how many are greater. -inf must follow them, to fill `width` vectors. */
FA_INLINE void T(count_greater)(const REAL *values, int64_t n, REAL *counts, const int width) {
    for (int64_t i = 0; i < n; i += width * LANES) {
        VEC ours[2], tallies[2][2];
        FA_EACH(v, width) {
            ours[v] = V(load)(values + i + v * LANES);
            tallies[v][0] = tallies[v][1] = V(set)(0);
        }
        for (int64_t j = 0; j < n; j += 2)
            FA_EACH(o, 2) FA_EACH(v, width)
                tallies[v][o] = V(tally)(tallies[v][o], V(gt)(V(set)(values[j + o]), ours[v]));
        FA_EACH(v, width) V(store)(counts + i + v * LANES, V(add)(tallies[v][0], tallies[v][1]));
    }
}

/* The k-th largest of `maxima`, or the lowest finite value if that is higher. */
FA_INLINE REAL T(floor_of)(const REAL *maxima, int64_t n, int64_t k, REAL *counts,
                           const int width) {
    VEC least = V(set)(REAL_MAX);
    T(count_greater)(maxima, n, counts, width);
    for (int64_t i = 0; i < n; i += LANES) {
        const V(mask) in_top = V(ge)(V(set)((REAL)(k - 1)), V(load)(counts + i));
        least = V(min)(least, V(select)(in_top, V(load)(maxima + i), least));
    }
    const REAL floor = V(least)(least);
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
    V(mask) parts[FA_MASK_KEYS / LANES];
    FA_EACH(v, FA_MASK_KEYS / LANES) {
        const VEC ours = V(load)(values + v * LANES);
        parts[v] = exact ? V(eq)(ours, V(set)(floor)) : V(ge)(ours, V(set)(floor));
    }
#if FA_ISA == FA_AVX512 && !FA_WIDE /* joined as masks, they cross to an integer once */
    return _mm512_kunpackd(_mm512_kunpackw(parts[3], parts[2]),
                           _mm512_kunpackw(parts[1], parts[0]));
#else
    uint64_t bits = 0;
    FA_EACH(v, FA_MASK_KEYS / LANES) bits |= (uint64_t)V(bits)(parts[v]) << v * LANES;
    return bits;
#endif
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

/* Some rising columns of a row, with their keys. */
typedef struct {
    int32_t *columns;
    REAL *keys;
    int64_t n;
} T(found);

FA_INLINE void T(gather)(const REAL *row, const T(found) *found) {
    for (int64_t i = 0; i < found->n; i++) found->keys[i] = row[found->columns[i]];
    FA_EACH(v, 2) V(store)(found->keys + found->n + v * LANES, V(set)(-INFINITY));
}

/* Puts the best `k` first, in order, in s->best and s->chosen; -inf and -1 pad them.
 * Earlier columns win a tie. */
FA_INLINE void T(order)(const T(found) *found, int64_t k, const T(scratch) *s, const int width) {
    const int64_t n = found->n;
    const REAL *keys = found->keys;
    REAL *best = s->best;
    int32_t *chosen = s->chosen;
    for (int64_t i = n; i < k; i++) best[i] = -INFINITY, chosen[i] = -1;
    if (n <= 4 * k + 32) {
        int64_t pairs = 0;
        T(count_greater)(keys, n, s->counts, width);
        for (int64_t i = 0; i < n; i++) {
            const int64_t greater = (int64_t)s->counts[i];
            best[greater] = keys[i], chosen[greater] = found->columns[i], pairs += greater;
        }
        if (2 * pairs == n * (n - 1)) return;
    }
    /* With ties, of which there may be many, insertion stays linear. */
    for (int64_t i = 0; i < n; i++) {
        int64_t at = i < k ? i : k - 1;
        if (i >= k && keys[i] <= best[at]) continue;
        for (; at && best[at - 1] < keys[i]; at--)
            best[at] = best[at - 1], chosen[at] = chosen[at - 1];
        best[at] = keys[i], chosen[at] = found->columns[i];
    }
}

/* A floor that `k` of a row's keys reach, and few more. */
FA_INLINE REAL T(top_floor)(const REAL *row, int64_t stride, int64_t k, const T(scratch) *s) {
    const int64_t groups = (2 * k + 15) / 16 * 16;
    for (int64_t g = 0; g < groups; g += LANES) {
        VEC most[4];
        int64_t j = g;
        FA_EACH(v, 4) most[v] = V(set)(-INFINITY);
        for (; j + 3 * groups < stride; j += 4 * groups)
            FA_EACH(v, 4) most[v] = V(max)(most[v], V(load)(row + j + v * groups));
        for (; j < stride; j += groups) most[0] = V(max)(most[0], V(load)(row + j));
        V(store)(s->values + g, V(max)(V(max)(most[0], most[1]), V(max)(most[2], most[3])));
    }
    return T(floor_of)(s->values, groups, k, s->counts, NARROW);
}

FA_INLINE void T(top)(const REAL *row, int64_t stride, REAL floor, int64_t k, const T(scratch) *s) {
    const T(found) found = {s->columns, s->values, T(collect)(row, stride, floor, s->columns, 2)};
    T(gather)(row, &found);
    T(order)(&found, k, s, NARROW);
}

static void T(nearest)(const fa_keys *keys, const int32_t *own, int64_t count, void *best,
                       int32_t *columns, double *work) {
    const T(scratch) s = T(carve)(work, keys->stride, count);
    for (int64_t i = 0; i < keys->n_rows; i++) {
        const REAL *row = T(padded_row)(keys, i, own[i]);
        T(top)(row, keys->stride, T(top_floor)(row, keys->stride, count, &s), count, &s);
        memcpy((REAL *)best + i * count, s.best, (size_t)count * sizeof(REAL));
        memcpy(columns + i * count, s.chosen, (size_t)count * sizeof(int32_t));
    }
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

/* Counts the like keys above each unlike key. Returns whether one may equal it instead. */
FA_INLINE int T(count_ahead)(const T(found) *like, const REAL *unlike, int64_t depth,
                             fa_links ahead, const T(scratch) *s) {
    uint64_t tied = 0;
    for (int64_t i = 0; i < depth; i += LANES) {
        const VEC ours = V(load)(unlike + i);
        VEC above[2] = {V(set)(0), V(set)(0)}, level[2] = {V(set)(0), V(set)(0)};
        /* An odd last key is followed by -inf, which is above nothing. */
        for (int64_t j = 0; j < like->n; j += 2)
            FA_EACH(v, 2) {
                const VEC key = V(set)(like->keys[j + v]);
                above[v] = V(tally)(above[v], V(gt)(key, ours));
                level[v] = V(tally)(level[v], V(eq)(key, ours));
            }
        const uint64_t equal = V(bits)(V(gt)(V(add)(level[0], level[1]), V(set)(0)));
        const uint64_t real = V(bits)(V(gt)(ours, V(set)(-INFINITY)));
        tied |= equal & real & (depth - i < LANES ? (1u << (depth - i)) - 1 : ~0u);
        V(store)(s->counts + i, V(add)(above[0], above[1]));
    }
    for (int64_t i = 0; i < depth; i++) fa_set_link(ahead, i, (int32_t)s->counts[i]);
    return tied != 0;
}

FA_INLINE int32_t T(winner)(const fa_lists *lists, const REAL *row, int64_t stride, REAL floor,
                            const REAL *codes, const T(scratch) *s) {
    int64_t n = 0;
    T(top)(row, stride, floor, lists->voters, s);
    for (; n < lists->voters && s->chosen[n] >= 0; n++)
        s->chosen[n] = (int32_t)codes[s->chosen[n]];
    return n ? T(vote)(s->best, s->chosen, n, lists->euclidean) : (int32_t)codes[0];
}

/* Floors that `depth` like keys reach, and as many unlike ones. */
FA_INLINE void T(kind_floors)(const REAL *row, int64_t stride, const REAL *codes, int32_t winner,
                              int64_t depth, REAL *floors, const T(scratch) *s) {
    const int64_t groups = (2 * depth + 31) / 32 * 32;
    const VEC ours = V(set)((REAL)winner), nothing = V(set)(-INFINITY);
    for (int64_t g = 0; g < groups; g += 2 * LANES) {
        VEC likes[2] = {nothing, nothing}, unlikes[2] = {nothing, nothing};
        for (int64_t j = g; j < stride; j += groups)
            FA_EACH(v, 2) {
                const V(mask) is_like = V(eq)(V(load)(codes + j + v * LANES), ours);
                const VEC keys = V(load)(row + j + v * LANES);
                likes[v] = V(max_where)(is_like, likes[v], keys);
                unlikes[v] = V(max_unless)(is_like, unlikes[v], keys);
            }
        FA_EACH(v, 2) {
            V(store)(s->values + g + v * LANES, likes[v]);
            V(store)(s->spare + g + v * LANES, unlikes[v]);
        }
    }
    floors[0] = T(floor_of)(s->values, groups, depth, s->counts, 2);
    floors[1] = T(floor_of)(s->spare, groups, depth, s->counts, 2);
}

FA_INLINE void T(fill_row)(const fa_lists *lists, int64_t at, const REAL *row, int64_t stride,
                           const REAL *codes, const REAL *floors, const T(scratch) *s) {
    const int64_t depth = lists->depth;
    const REAL like_floor = floors[0], unlike_floor = floors[1];
    const REAL winner = (REAL)lists->classes[at];
    REAL *best = (REAL *)lists->keys + at * 2 * depth;
    const fa_links links = fa_links_of(lists, at);
    T(found) like = {s->columns, s->values, 0}, unlike = {s->others, s->spare, 0};
    for (int64_t j = 0; j < stride; j += FA_MASK_KEYS) {
        const uint64_t high = T(mask_of)(row + j, unlike_floor, 0);
        const uint64_t near =
            like_floor < unlike_floor ? T(mask_of)(row + j, like_floor, 0) : high;
        const uint64_t same = T(mask_of)(codes + j, winner, 1);
        like.n = T(append)(like.columns, like.n, near & same, j, 5);
        unlike.n = T(append)(unlike.columns, unlike.n, high & ~same, j, 4);
    }
    T(gather)(row, &unlike);
    T(gather)(row, &like);

    T(order)(&unlike, depth, s, 2);
    for (int64_t i = 0; i < depth; i++) best[depth + i] = s->best[i];
    for (int64_t i = 0; i < lists->n_kinds; i++)
        fa_set_link(links, depth + i, i < unlike.n ? (int32_t)codes[s->chosen[i]] : 0);
    if (T(count_ahead)(&like, s->best, depth, links, s))
        for (int64_t i = 0; i < depth; i++) {
            int32_t ahead = fa_link(links, i);
            for (int64_t j = 0; j < like.n && like.columns[j] < s->chosen[i]; j++)
                ahead += like.keys[j] == s->best[i];
            fa_set_link(links, i, ahead);
        }

    /* The like list needs no columns, and none of the keys that were only to be counted. */
    if (like_floor > unlike_floor) {
        int64_t n = 0;
        for (int64_t j = 0; j < like.n; j++) {
            const REAL key = like.keys[n] = like.keys[j];
            n += key >= like_floor;
        }
        like.n = n;
        like.keys[n] = -INFINITY;
    }
    T(order)(&like, depth, s, 2);
    for (int64_t i = 0; i < depth; i++) best[i] = s->best[i];
    lists->status[at] = FA_STALE;
    T(set_floors)(lists, at);
}

/* Each step waits for the one before, so a few rows take it in turn and their waits overlap. */
static void T(fill)(const fa_lists *lists, const int64_t *rows, const fa_keys *keys,
                    const int32_t *own, const void *codes, double *work) {
    enum { TURN = 8 };
    const int64_t stride = keys->stride;
    const T(scratch) s = T(carve)(work, stride, lists->depth);
    for (int64_t first = 0; first < keys->n_rows; first += TURN) {
        const int64_t n = keys->n_rows - first < TURN ? keys->n_rows - first : TURN;
        const int64_t *at = rows + first;
        const REAL *row[TURN];
        REAL floors[TURN][2];
        for (int64_t i = 0; i < n; i++) row[i] = T(padded_row)(keys, first + i, own[first + i]);
        for (int64_t i = 0; i < n; i++) {
            T(fetch_row)(lists, at[i]);
            floors[i][0] = T(top_floor)(row[i], stride, lists->voters, &s);
        }
        for (int64_t i = 0; i < n; i++)
            lists->classes[at[i]] = T(winner)(lists, row[i], stride, floors[i][0], codes, &s);
        for (int64_t i = 0; i < n; i++)
            T(kind_floors)(row[i], stride, codes, lists->classes[at[i]], lists->depth, floors[i],
                           &s);
        for (int64_t i = 0; i < n; i++)
            T(fill_row)(lists, at[i], row[i], stride, codes, floors[i], &s);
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
        const T(found) like = {s.columns, s.values, n};
        for (int64_t j = 0; j < depth; j++) s.best[j] = unlike[j];
        T(gather)(row, &like);
        const int tied = T(count_ahead)(&like, s.best, depth, fa_links_of(lists, rows[i]), &s);
        lists->status[rows[i]] = tied ? FA_REFILL : FA_STALE;
    }
}

#undef NARROW
