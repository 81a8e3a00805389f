/* Checks trees and lays them out for the scan. Loops avoid branches that hang on data:
 * a query packs fresh trees, and may then score only a few hundred rows. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "forest/forest.h"

#define UNSET UINT32_MAX

/* A float32 is at most `threshold` exactly when it is at most this. Never -0. */
static float round_down(double threshold) {
    if (threshold > FLT_MAX) return INFINITY;
    if (threshold < -FLT_MAX) return -INFINITY;
    const float nearest = (float)threshold;
    uint32_t bits;
    memcpy(&bits, &nearest, sizeof bits);
    bits += (uint32_t)(nearest > threshold) * (2 * (bits >> 31) - 1);
    float below;
    memcpy(&below, &bits, sizeof below);
    return below + 0.0f;
}

static uint32_t slot_of(const fa_forest *forest, int64_t column) {
    int64_t slot = 0;
    for (int64_t n = forest->n_slots; n > 1; n -= n / 2)
        slot += forest->columns[slot + n / 2] <= column ? n / 2 : 0;
    return (uint32_t)slot;
}

static uint32_t hash_row(const double *row, int64_t n) {
    uint64_t hash = 0, bits;
    for (int64_t c = 0; c < n; c++) {
        memcpy(&bits, row + c, sizeof bits);
        hash = (hash ^ hash >> 29 ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15u;
    }
    return (uint32_t)(hash >> 32);
}

/* Numbers a tree's equal leaves alike: most trees have few distinct ones. */
static int64_t number_leaf(const fa_arrays *in, int64_t row, fa_tree *tree, int64_t *distinct,
                           uint32_t *buckets, uint32_t mask) {
    const int64_t n = in->n_classes;
    const double *leaf = in->values + row * n;
    uint32_t at = hash_row(leaf, n) & mask;
    for (; buckets[at] != UNSET; at = (at + 1) & mask)
        if (!memcmp(leaf, in->values + distinct[buckets[at]] * n, (size_t)n * sizeof *leaf))
            return buckets[at];
    const double least = in->is_real ? -DBL_MAX : 0, most = in->is_real ? DBL_MAX : 1 + 1e-9;
    for (int64_t c = 0; c < n; c++)
        if (!(leaf[c] >= least && leaf[c] <= most)) return FA_BAD_VALUE;
    distinct[tree->n_values] = row;
    return buckets[at] = (uint32_t)tree->n_values++;
}

static int64_t pack_tree(const fa_arrays *in, int64_t first, int64_t n, fa_forest *forest,
                         fa_tree *tree, int64_t *distinct, uint32_t *work) {
    uint32_t *inner = work, *leaves = work + n, *sizes = work + 2 * n, *place = work + 3 * n;
    uint32_t *buckets = work + 4 * n, n_buckets = 2;
    while (n_buckets <= n) n_buckets *= 2;
    memset(place, 0xff, (size_t)(n + n_buckets) * sizeof *work);
    int64_t n_inner = 0;
    for (int64_t i = 0; i < n; i++) {
        inner[n_inner] = leaves[i - n_inner] = (uint32_t)i;
        n_inner += in->left[first + i] >= 0;
        sizes[i] = 1;
    }
    const int64_t n_leaves = n - n_inner;

    fa_node *nodes = forest->nodes + tree->root;
    double *shares = forest->shares + tree->root;
    uint32_t next = 1;
    place[0] = 0;
    for (int64_t k = 0; k < n_inner; k++) {
        const int64_t i = inner[k], at = first + i, left = in->left[at], right = in->right[at];
        if (place[i] == UNSET) continue;
        if (left <= i || right <= i || left >= n || right >= n || left == right ||
            place[left] != UNSET || place[right] != UNSET)
            return FA_BAD_CHILD;
        const double threshold = in->threshold[at], share = in->share[at];
        if (threshold != threshold) return FA_BAD_THRESHOLD;
        if (!(share >= 0 && share <= 1)) return FA_BAD_SHARE;
        const uint32_t both = (share > 0) & (share < 1);
        const uint32_t tag = (uint32_t)(share <= 0) * FA_NAN_RIGHT | both * FA_NAN_BOTH;
        forest->splits_rows |= (int)both;
        nodes[place[i]] =
            (fa_node){round_down(threshold), slot_of(forest, in->feature[at]), next, tag};
        shares[place[i]] = share;
        place[left] = next++;
        place[right] = next++;
    }
    for (int64_t k = n_inner; k--;) {
        const int64_t i = inner[k];
        if (place[i] == UNSET) continue;
        const uint32_t left = sizes[in->left[first + i]], right = sizes[in->right[first + i]];
        nodes[place[i]].tag |= (uint32_t)(right < left) * FA_RIGHT_SMALLER;
        tree->depths += sizes[i] = left + right;
    }
    for (int64_t k = 0; k < n_leaves; k++) {
        const int64_t i = leaves[k], row = in->value_row ? in->value_row[first + i] : first + i;
        if (place[i] == UNSET) continue;
        if (row < 0 || row >= in->n_rows) return FA_BAD_ROW;
        const int64_t value = number_leaf(in, row, tree, distinct, buckets, n_buckets - 1);
        if (value < 0) return value;
        const uint32_t tag = FA_LEAF | (uint32_t)value << FA_VALUE_SHIFT;
        nodes[place[i]] = (fa_node){INFINITY, 0, place[i], tag};
        shares[place[i]] = 1;
    }
    return tree->n_nodes = next;
}

int64_t fa_pack(const fa_arrays *arrays, fa_forest *forest, int64_t *distinct, uint32_t *work) {
    int64_t first = 0, n_nodes = 0, n_values = 0;
    forest->splits_rows = 0;
    for (int64_t t = 0; t < forest->n_trees; first += arrays->sizes[t++]) {
        fa_tree *tree = forest->trees + t;
        *tree = (fa_tree){n_nodes, 0, n_values, 0, 0};
        const int64_t packed =
            pack_tree(arrays, first, arrays->sizes[t], forest, tree, distinct + n_values, work);
        if (packed < 0) return packed;
        n_nodes += packed;
        n_values += tree->n_values;
    }
    return n_values;
}
