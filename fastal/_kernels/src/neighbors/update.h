/* The vote, and lists updated in place as labels arrive. */

FA_INLINE double T(similarity)(REAL key, int euclidean) {
    /* A missing neighbour's key, -inf, gives 0 either way. */
    return euclidean ? 1 / (1 + sqrt(-(double)key)) : key > 0 ? key : 0;
}

/* The class with the most similarity, the nearest of them on a tie. Spoils `classes`. */
static int32_t T(vote)(const REAL *keys, int32_t *classes, int64_t n, int euclidean) {
    int32_t winner = -1;
    double most = -1;
    for (int64_t i = 0; i < n; i++) {
        const int32_t candidate = classes[i];
        double total = 0;
        if (candidate < 0) continue;
        for (int64_t j = i; j < n; j++) {
            if (classes[j] != candidate) continue;
            total += T(similarity)(keys[j], euclidean);
            classes[j] = -1;
        }
        if (total > most) most = total, winner = candidate;
    }
    return winner;
}

/* Whether the vote of the two lists, merged, still goes to the row's class. */
static int T(vote_stands)(const fa_lists *lists, int64_t row, double *work) {
    const int64_t depth = lists->depth;
    const REAL *like = (const REAL *)lists->keys + row * 2 * depth, *unlike = like + depth;
    const fa_links links = fa_links_of(lists, row);
    REAL *keys = (REAL *)work;
    int32_t *classes = (int32_t *)(work + depth);
    int64_t n = 0;
    for (int64_t u = 0; n < lists->voters; n++) {
        const int is_like = fa_link(links, u) > n - u;
        keys[n] = is_like ? like[n - u] : unlike[u];
        classes[n] = is_like ? lists->classes[row] : fa_link(links, depth + u);
        if (keys[n] == -INFINITY) break;
        u += !is_like;
    }
    return !n || T(vote)(keys, classes, n, lists->euclidean) == lists->classes[row];
}

static void T(revote)(const fa_lists *lists, int64_t first, int64_t last, double *work) {
    for (int64_t row = first; row < last; row++)
        if (!T(vote_stands)(lists, row, work)) lists->status[row] |= FA_REFILL;
}

FA_INLINE void T(set_floors)(const fa_lists *lists, int64_t row) {
    const REAL *keys = (const REAL *)lists->keys + row * 2 * lists->depth;
    const REAL like = keys[lists->depth - 1], unlike = keys[2 * lists->depth - 1];
    REAL *floors = (REAL *)lists->floors + 2 * row;
    floors[0] = like < unlike ? like : unlike; /* it may only push unlike rows down */
    floors[1] = unlike;
}

FA_INLINE void T(fetch_row)(const fa_lists *lists, int64_t row) {
    const int64_t size = 2 * lists->depth;
    const REAL *keys = (const REAL *)lists->keys + row * size;
    const char *links = fa_links_of(lists, row).at, *end = fa_links_of(lists, row + 1).at;
    for (int64_t i = 0; i < size; i += 64 / sizeof(REAL)) FA_PREFETCH(keys + i);
    for (int64_t i = 0; i < end - links; i += 64) FA_PREFETCH(links + i);
    FA_PREFETCH(keys + size - 1);
    FA_PREFETCH(end - 1);
}

/* Puts newcomers into one row's lists. Being taught last, each loses every tie. */
static void T(insert_row)(const fa_lists *lists, int64_t row, const REAL *keys,
                          const int32_t *codes, int64_t n, double *work) {
    const int64_t depth = lists->depth;
    REAL *like = (REAL *)lists->keys + row * 2 * depth, *unlike = like + depth;
    const fa_links links = fa_links_of(lists, row);
    const int64_t n_kinds = lists->n_kinds;
    const REAL *floors = (const REAL *)lists->floors + 2 * row;
    int status = lists->status[row] | FA_STALE, among_voters = 0;
    for (int64_t j = 0; j < n; j++) {
        const REAL key = keys[j];
        const int is_like = codes[j] == lists->classes[row];
        int32_t likes = 0, place = 0;
        if (key <= floors[!is_like]) continue;
        for (int64_t i = 0; i < depth; i++) likes += like[i] >= key, place += unlike[i] >= key;
        among_voters |= likes + place < lists->voters;
        if (is_like) {
            for (int64_t i = place; i < depth; i++) fa_set_link(links, i, fa_link(links, i) + 1);
            for (int64_t i = depth - 1; i > likes; i--) like[i] = like[i - 1];
            if (likes < depth) like[likes] = key;
        } else {
            if (likes == depth) {
                /* Below the like list, its rank is known only if its neighbours pin it. */
                if (place && fa_link(links, place - 1) > likes) likes = fa_link(links, place - 1);
                if (likes != fa_link(links, place)) status |= FA_RECOUNT;
            }
            for (int64_t i = depth - 1; i > place; i--)
                unlike[i] = unlike[i - 1], fa_set_link(links, i, fa_link(links, i - 1));
            for (int64_t i = depth + n_kinds - 1; i > depth + place; i--)
                fa_set_link(links, i, fa_link(links, i - 1));
            unlike[place] = key, fa_set_link(links, place, likes);
            if (place < n_kinds) fa_set_link(links, depth + place, codes[j]);
        }
        T(set_floors)(lists, row);
    }
    if (among_voters && !T(vote_stands)(lists, row, work)) status |= FA_REFILL;
    lists->status[row] = (uint8_t)status;
}

static void T(insert)(const fa_lists *lists, int64_t first, const fa_keys *keys,
                      const int32_t *codes, double *work) {
    const REAL *values = keys->values, *floors = (const REAL *)lists->floors + 2 * first;
    const int32_t *classes = lists->classes + first;
    const int64_t n = keys->n_columns, stride = keys->stride;
    /* Few rows change: list them without a branch, then fetch each ahead of its turn. */
    for (int64_t start = 0; start < keys->n_rows; start += FA_BATCH_ROWS) {
        const int64_t stop =
            start + FA_BATCH_ROWS < keys->n_rows ? start + FA_BATCH_ROWS : keys->n_rows;
        int64_t hits[FA_BATCH_ROWS], n_hits = 0;
        if (n == 1) {
            for (int64_t i = start; i < stop; i++) {
                hits[n_hits] = i;
                n_hits += values[i * stride] > floors[2 * i + (codes[0] != classes[i])];
            }
        } else {
            for (int64_t i = start; i < stop; i++) {
                const REAL like = floors[2 * i], unlike = floors[2 * i + 1];
                int hit = 0;
                for (int64_t j = 0; j < n; j++)
                    hit |= values[i * stride + j] > (codes[j] == classes[i] ? like : unlike);
                hits[n_hits] = i;
                n_hits += hit;
            }
        }
        for (int64_t h = -FA_ROWS_AHEAD; h < n_hits; h++) {
            if (h + FA_ROWS_AHEAD < n_hits) T(fetch_row)(lists, first + hits[h + FA_ROWS_AHEAD]);
            if (h >= 0 && !(lists->status[first + hits[h]] & FA_REFILL))
                T(insert_row)(lists, first + hits[h], values + hits[h] * stride, codes, n, work);
        }
    }
}
