/* Extremely randomised regression trees (Geurts, Ernst and Wehenkel, 2006). */
#include <stdlib.h>

#include "auto/auto.h"

/* SplitMix64, as a fraction of 1. */
static double draw(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return (double)(int64_t)((z ^ z >> 31) >> 11) * 0x1p-53;
}

typedef struct {
    int64_t feature;
    float threshold;
    double gain;
} cut;

#define BINS 32

/* Returns the most gain of any cut between evenly spaced bins, which needs no sort. */
static double binned_gain(const float *values, int64_t n, const double *gaps, float low,
                          float high) {
    const int n_bins = n < BINS ? (int)n : BINS;
    const double scale = n_bins / ((double)high - low);
    double sums[BINS], sum = 0, most = 0;
    int64_t sizes[BINS], n_left = 0;
    for (int bin = 0; bin < n_bins; bin++) sums[bin] = 0, sizes[bin] = 0;
    for (int64_t i = 0; i < n; i++) {
        int bin = (int)(((double)values[i] - low) * scale);
        bin = bin < n_bins ? bin : n_bins - 1;
        sums[bin] += gaps[i];
        sizes[bin]++;
    }
    for (int bin = 0; bin < n_bins - 1; bin++) {
        sum += sums[bin];
        n_left += sizes[bin];
        const double gain = sum * sum / (double)(n_left * (n - n_left));
        most = gain > most ? gain : most;
    }
    return most;
}

/* Tries one random cut in each of `n_tried` features that vary. `gaps` has the targets
 * less their mean, so a cut's gain follows from the sum on its left. */
static cut best_cut(const fa_training *data, const int32_t *rows, int64_t n, const double *gaps,
                    float *values, int32_t *features, uint64_t *state) {
    cut best = {-1, 0, -1};
    for (int64_t k = 0, tried = 0; k < data->n_features && tried < data->n_tried; k++) {
        const int64_t other = k + (int64_t)(draw(state) * (double)(data->n_features - k));
        const int32_t feature = features[other];
        features[other] = features[k];
        features[k] = feature;
        const float *column = data->values + feature * data->n_rows;
        float low = column[rows[0]], high = low;
        for (int64_t i = 0; i < n; i++) {
            const float x = values[i] = column[rows[i]];
            low = x < low ? x : low;
            high = x > high ? x : high;
        }
        if (low == high) continue;
        tried++;
        if (data->sharp) {
            const double gain = binned_gain(values, n, gaps, low, high);
            if (gain > best.gain) best = (cut){feature, low, gain};
            continue;
        }
        float threshold = (float)(low + draw(state) * ((double)high - low));
        threshold = threshold < high ? threshold : low;
        double sum = 0;
        int64_t n_left = 0;
        for (int64_t i = 0; i < n; i++) {
            const int goes_left = values[i] <= threshold;
            sum += gaps[i] * goes_left;
            n_left += goes_left;
        }
        const double gain = sum * sum / (double)(n_left * (n - n_left));
        if (gain > best.gain) best = (cut){feature, threshold, gain};
    }
    return best;
}

typedef struct {
    float value;
    int32_t place;
} entry;

/* Ties go by place, so that every C library gives the same order. */
static int by_value(const void *first, const void *second) {
    const entry *a = first, *b = second;
    return a->value != b->value ? (a->value > b->value ? 1 : -1) : a->place - b->place;
}

/* Returns the column's threshold of most gain, halfway between two of its values. */
static float sharpest(const float *column, const int32_t *rows, int64_t n, const double *gaps,
                      entry *sorted) {
    for (int32_t i = 0; i < n; i++) sorted[i] = (entry){column[rows[i]], i};
    qsort(sorted, (size_t)n, sizeof *sorted, by_value);
    double sum = 0, most = -1;
    int64_t best = 1;
    for (int64_t i = 1; i < n; i++) {
        sum += gaps[sorted[i - 1].place];
        const double gain = sum * sum / (double)(i * (n - i));
        if (sorted[i - 1].value < sorted[i].value && gain > most) most = gain, best = i;
    }
    const float low = sorted[best - 1].value, high = sorted[best].value;
    const float middle = (float)(((double)low + high) / 2);
    return middle < high ? middle : low;
}

int64_t fa_grow_random(const fa_training *data, int32_t *rows, int64_t n_rows, uint64_t seed,
                       const fa_nodes *out, int32_t *work, double *scratch) {
    /* Nodes are split in the order of their making, and each has a span of `rows`. */
    int32_t *starts = work, *stops = work + 2 * n_rows, *features = work + 4 * n_rows;
    for (int32_t j = 0; j < data->n_features; j++) features[j] = j;
    starts[0] = 0;
    stops[0] = (int32_t)n_rows;
    int64_t n_nodes = 1;
    for (int64_t node = 0; node < n_nodes; node++) {
        int32_t *own = rows + starts[node], *moved = (int32_t *)(scratch + n_rows);
        const int64_t n = stops[node] - starts[node];
        double sum = 0, *gaps = scratch;
        int varies = 0;
        for (int64_t i = 0; i < n; i++) {
            sum += gaps[i] = data->targets[own[i]];
            varies |= gaps[i] != gaps[0];
        }
        out->value[node] = sum / (double)n;
        out->feature[node] = 0;
        out->threshold[node] = 0;
        out->left[node] = out->right[node] = -1;
        if (!varies || n < data->min_split) continue;
        for (int64_t i = 0; i < n; i++) gaps[i] -= out->value[node];
        float *values = (float *)(moved + n_rows);
        cut best = best_cut(data, own, n, gaps, values, features, &seed);
        if (best.feature < 0) continue;

        const float *column = data->values + best.feature * data->n_rows;
        if (data->sharp)
            best.threshold = sharpest(column, own, n, gaps, (entry *)(scratch + 2 * n_rows));
        int32_t n_left = 0, n_right = 0;
        for (int64_t i = 0; i < n; i++) {
            const int32_t row = own[i], goes_left = column[row] <= best.threshold;
            own[n_left] = moved[n_right] = row;
            n_left += goes_left;
            n_right += !goes_left;
        }
        for (int32_t i = 0; i < n_right; i++) own[n_left + i] = moved[i];
        out->feature[node] = best.feature;
        out->threshold[node] = best.threshold;
        starts[n_nodes] = starts[node];
        stops[n_nodes] = starts[n_nodes + 1] = starts[node] + n_left;
        stops[n_nodes + 1] = stops[node];
        out->left[node] = n_nodes++;
        out->right[node] = n_nodes++;
    }
    return n_nodes;
}

void fa_add_out_of_bag(const fa_training *data, const int32_t *counts, const fa_nodes *tree,
                       const int64_t *value_row, int64_t width, double *sums) {
    for (int64_t row = 0; row < data->n_rows; row++) {
        if (counts[row]) continue;
        int64_t node = 0;
        while (tree->left[node] >= 0) {
            const float x = data->values[tree->feature[node] * data->n_rows + row];
            node = x <= tree->threshold[node] ? tree->left[node] : tree->right[node];
        }
        const double *leaf = tree->value + value_row[node] * width;
        for (int64_t c = 0; c < width; c++) sums[row * width + c] += leaf[c];
    }
}
