/* The training rows, renumbered and sorted once for all trees. */
#include "state.h"

#define SIGN 0x80000000u

/* Whole numbers that compare as the floats do. Adding 0 turns -0 into +0. */
FA_INLINE uint32_t to_key(float value) {
    uint32_t bits;
    value += 0.0f;
    memcpy(&bits, &value, sizeof bits);
    /* Negating, not inverting, leaves a round number's low bytes 0 for either sign. */
    const uint32_t negative = 0u - (bits >> 31);
    return SIGN + (((bits & ~SIGN) ^ negative) - negative);
}

FA_INLINE float from_key(uint32_t key) {
    const uint32_t negative = (key >> 31) - 1;
    const uint32_t bits = (((key - SIGN) ^ negative) - negative) | (negative & SIGN);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A stable sort by the upper 32 bits. Returns whichever array holds the result. */
static uint64_t *sort_items(uint64_t *items, uint64_t *spare, int32_t n) {
    if (n <= 32) {
        for (int32_t i = 1; i < n; i++) {
            const uint64_t item = items[i];
            int32_t j = i;
            for (; j && items[j - 1] >> 32 > item >> 32; j--) items[j] = items[j - 1];
            items[j] = item;
        }
        return items;
    }
    uint64_t varying = 0;
    for (int32_t i = 0; i < n; i++) varying |= items[i] ^ items[0];
    for (int shift = 32; shift < 64; shift += 8) {
        if (!(varying >> shift & 255)) continue;
        /* Two halves count apart, so a run of equal digits makes two chains of stores. */
        uint32_t front[256] = {0}, back[256] = {0}, total = 0;
        const int32_t half = n / 2;
        for (int32_t i = 0; i < half; i++) {
            front[items[i] >> shift & 255]++;
            back[items[half + i] >> shift & 255]++;
        }
        if (n & 1) back[items[n - 1] >> shift & 255]++;
        for (int digit = 0; digit < 256; digit++) {
            const uint32_t a = front[digit], b = back[digit];
            front[digit] = total;
            back[digit] = total + a;
            total += a + b;
        }
        for (int32_t i = 0; i < half; i++) {
            const uint64_t a = items[i], b = items[half + i];
            spare[front[a >> shift & 255]++] = a;
            spare[back[b >> shift & 255]++] = b;
        }
        if (n & 1) spare[back[items[n - 1] >> shift & 255]] = items[n - 1];
        uint64_t *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

float fa_pet_value(const fa_pet_data *data, int32_t row, int32_t feature) {
    const fa_pet_input *in = &data->in;
    if (row >= in->n_rows) return 0;
    const int32_t original = data->original[row];
    if (!in->indptr) return in->values[original * in->row_stride + feature * in->column_stride];
    int64_t low = in->indptr[feature], high = in->indptr[feature + 1];
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (in->indices[middle] == original) return in->values[middle];
        if (in->indices[middle] < original) low = middle + 1;
        else high = middle;
    }
    return 0;
}

static void read_feature(const fa_pet_data *data, int32_t feature, float *values) {
    const fa_pet_input *in = &data->in;
    if (in->indptr) {
        memset(values, 0, in->n_rows * sizeof(float));
        for (int64_t i = in->indptr[feature]; i < in->indptr[feature + 1]; i++)
            values[data->renumbered[in->indices[i]]] = in->values[i];
    } else {
        const float *source = in->values + feature * in->column_stride;
        for (int32_t i = 0; i < in->n_rows; i++)
            values[data->renumbered[i]] = source[i * in->row_stride];
    }
}

/* The most entries that a feature can need; 0 if it holds only zeros. */
static int32_t column_room(const fa_pet_input *in, int32_t feature) {
    if (!in->indptr || in->n_levels[feature] != NUMERIC) return in->n_rows;
    const int64_t stored = in->indptr[feature + 1] - in->indptr[feature];
    return 8 * stored <= in->n_rows ? (int32_t)stored : in->n_rows;
}

/* Lists a column's rows with their keys, and decides if it is kept as sparse. The
 * decision rests on the values alone, so that every container gives the same sums. */
static int32_t collect(const fa_pet_data *data, column *c, float *values, uint64_t *items) {
    const fa_pet_input *in = &data->in;
    const int32_t n_rows = in->n_rows;
    int32_t n = 0;
    if (column_room(in, c->feature) < n_rows) {
        c->sorted.sparse = 1;
        for (int64_t i = in->indptr[c->feature]; i < in->indptr[c->feature + 1]; i++) {
            const float value = in->values[i];
            const uint64_t key = value == value ? to_key(value) : UINT32_MAX;
            if (value != 0) items[n++] = key << 32 | data->renumbered[in->indices[i]];
        }
        return n;
    }
    read_feature(data, c->feature, values);
    int32_t n_nonzero = 0, n_unknown = 0;
    for (int32_t row = 0; row < n_rows; row++) {
        const float value = values[row];
        const uint32_t unknown = value != value;
        n_nonzero += value != 0;
        n_unknown += unknown;
        items[row] = (uint64_t)(to_key(value) | (0u - unknown)) << 32 | (uint32_t)row;
    }
    c->sorted.sparse = !c->sorted.categorical && 8 * (int64_t)n_nonzero <= n_rows;
    if (!c->sorted.sparse && !n_unknown) return n_rows;
    const uint32_t left_out = c->sorted.sparse ? SIGN : UINT32_MAX;
    for (int32_t row = 0; row < n_rows; row++) {
        items[n] = items[row];
        n += items[n] >> 32 != left_out;
    }
    return n;
}

static void sort_column(const fa_pet_data *data, column *c, float *values, uint64_t *items) {
    const int32_t n = collect(data, c, values, items);
    const uint64_t *sorted = sort_items(items, items + data->in.n_rows, n);
    const int shift = data->shift;
    list *l = &c->sorted;
    entry *entries = l->entries, all = FIRST;
    float *sorted_values = c->values;
    for (int32_t i = 0; i < n; i++) {
        entries[i] = (uint32_t)sorted[i] << shift;
        sorted_values[i] = from_key((uint32_t)(sorted[i] >> 32));
    }
    if (n) entries[0] |= FIRST;
    for (int32_t i = 1; i < n; i++) {
        entries[i] |= (uint32_t)(sorted[i] >> 32) != (uint32_t)(sorted[i - 1] >> 32);
        all &= entries[i];
    }
    l->tied = !all;
    l->length[BELOW] = l->length[UNKNOWN] = 0;
    for (int32_t i = 0; l->sparse && i < n; i++) {
        l->length[BELOW] += sorted[i] >> 32 < SIGN;
        l->length[UNKNOWN] += sorted[i] >> 32 == UINT32_MAX;
    }
    l->length[ABOVE] = n - l->length[BELOW] - l->length[UNKNOWN];
}

/* Threads take rows, not features: a row's cells share a cache line. */
static void fill_cells(fa_pet_data *data, int32_t start, int32_t stop) {
    for (int32_t row = start; data->n_counted && row < stop; row++) {
        uint32_t *cells = data->cells + (int64_t)row * data->n_counted;
        for (int32_t j = 0; j < data->n_counted; j++) {
            const counted *c = &data->counted[j];
            const float code = fa_pet_value(data, row, c->feature);
            cells[j] = c->first_cell + (code >= 0 ? (int32_t)code : c->n_levels);
        }
    }
}

FA_INLINE int32_t share(int64_t n, int32_t part, int32_t n_parts) {
    return (int32_t)(n * part / n_parts);
}

int fa_pet_sort(fa_pet_data *data, int32_t part, int32_t n_parts) {
    const int32_t n_rows = data->in.n_rows;
    uint64_t *items = malloc(n_rows * (2 * sizeof(uint64_t) + sizeof(float)));
    if (!items) return 0;
    const int32_t stop = share(data->n_columns, part + 1, n_parts);
    for (int32_t j = share(data->n_columns, part, n_parts); j < stop; j++)
        sort_column(data, &data->columns[j], (float *)(items + 2 * (int64_t)n_rows), items);
    fill_cells(data, share(n_rows, part, n_parts), share(n_rows, part + 1, n_parts));
    free(items);
    return 1;
}

static int renumber(fa_pet_data *data) {
    const fa_pet_input *in = &data->in;
    data->original = malloc(in->n_rows * sizeof(int32_t));
    data->renumbered = malloc(in->n_rows * sizeof(int32_t));
    int32_t *next = data->class_end = calloc((size_t)in->n_classes + 1, sizeof(int32_t));
    if (!data->original || !data->renumbered || !next) return 0;
    for (int32_t i = 0; i < in->n_rows; i++) next[in->labels[i] + 1]++;
    for (int32_t label = 0; label < in->n_classes; label++) next[label + 1] += next[label];
    for (int32_t i = 0; i < in->n_rows; i++) {
        const int32_t row = data->renumbered[i] = next[in->labels[i]]++;
        data->original[row] = i;
    }
    /* Keeping a weight under 2^11 lets a vector of them add up within 16 bits. */
    data->shift = 12;
    while (((int64_t)in->n_rows + in->n_classes) << data->shift > INT32_MAX) data->shift--;
    return 1;
}

FA_INLINE int is_counted(const fa_pet_input *in, int32_t feature) {
    return in->n_levels[feature] != NUMERIC && in->n_levels[feature] <= MAX_COUNTED_LEVELS;
}

static int lay_out_features(fa_pet_data *data) {
    const fa_pet_input *in = &data->in;
    size_t n_entries = 0, n_columns = 0, n_counted = 0;
    for (int32_t feature = 0; feature < in->n_features; feature++) {
        const int32_t room = is_counted(in, feature) ? 0 : column_room(in, feature);
        data->has_numeric |= in->n_levels[feature] == NUMERIC;
        n_counted += is_counted(in, feature);
        n_columns += room > 0;
        n_entries += room;
    }
    data->columns = calloc(n_columns + 1, sizeof(column));
    data->entries = malloc((n_entries + PAD) * sizeof(entry));
    data->values = malloc((n_entries + 1) * sizeof(float));
    data->counted = malloc((n_counted + 1) * sizeof(counted));
    data->cells = malloc((n_counted * in->n_rows + 1) * sizeof(uint32_t));
    if (!data->columns || !data->entries || !data->values || !data->counted || !data->cells)
        return 0;

    size_t start = 0;
    for (int32_t feature = 0; feature < in->n_features; feature++) {
        const int32_t n_levels = in->n_levels[feature], room = column_room(in, feature);
        if (is_counted(in, feature)) {
            data->counted[data->n_counted++] = (counted){feature, n_levels, data->n_cells};
            data->n_cells += n_levels + 1;
        } else if (room) {
            column *c = &data->columns[data->n_columns];
            c->feature = feature;
            c->values = data->values + start;
            c->sorted.entries = data->entries + start;
            c->sorted.categorical = n_levels != NUMERIC;
            c->sorted.column = data->n_columns++;
            start += room;
        }
    }
    return 1;
}

/* Heavier nodes compute their terms, to the same bits. Below 2^24, floats are exact. */
static int fill_table(fa_pet_data *data) {
    const double affordable = 8. * data->in.n_rows + 4096, total = data->in.total_weight;
    const double size = (total < affordable ? total : affordable) + 1;
    data->table_size = size < 1 << 24 ? (int32_t)size : 1 << 24;
    data->table = malloc(data->table_size * sizeof(double));
    if (!data->table) return 0;
    for (int32_t i = 0; i < data->table_size; i++) data->table[i] = i;
    data->run->xlogx(data->table, data->table_size);
    return 1;
}

fa_pet_data *fa_pet_new_data(const fa_pet_input *input) {
    fa_pet_data *data = calloc(1, sizeof(fa_pet_data));
    if (!data) return NULL;
    data->in = *input;
    data->run = fa_pet_kernels(input->isa);
    if (renumber(data) && lay_out_features(data) && fill_table(data)) return data;
    fa_pet_free_data(data);
    return NULL;
}

void fa_pet_free_data(fa_pet_data *data) {
    if (!data) return;
    free(data->original);
    free(data->renumbered);
    free(data->class_end);
    free(data->columns);
    free(data->entries);
    free(data->values);
    free(data->counted);
    free(data->cells);
    free(data->table);
    free(data);
}
