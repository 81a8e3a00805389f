#include "selection/order.h"
#include "selection/variates.h"

/* No two entries are equal, and a hashed pivot makes their order irrelevant. The loop
 * always swaps, which costs less than a branch that cannot be predicted. */
static int64_t partition(fa_entry *entries, int64_t n) {
    const int64_t chosen = (int64_t)(fa_hash((uint64_t)entries[0].row, n) % (uint64_t)n);
    const fa_entry pivot = entries[chosen];
    int64_t split = 0;
    entries[chosen] = entries[n - 1];
    for (int64_t i = 0; i < n - 1; i++) {
        const fa_entry entry = entries[i];
        entries[i] = entries[split];
        entries[split] = entry;
        split += fa_before(entry, pivot);
    }
    entries[n - 1] = entries[split];
    entries[split] = pivot;
    return split;
}

void fa_place_nth(fa_entry *entries, int64_t n, int64_t nth) {
    while (n > 1) {
        const int64_t split = partition(entries, n);
        if (split == nth) return;
        if (split > nth) n = split;
        else entries += split + 1, n -= split + 1, nth -= split + 1;
    }
}

/* Recursing into the shorter side bounds the depth by log2(n). */
static void sort(fa_entry *entries, int64_t n) {
    while (n > 1) {
        const int64_t left = partition(entries, n), right = n - left - 1;
        if (left < right) sort(entries, left), entries += left + 1, n = right;
        else sort(entries + left + 1, right), n = left;
    }
}

void fa_sort_best(fa_entry *entries, int64_t n, int64_t size) {
    if (size < n) fa_place_nth(entries, n, size);
    sort(entries, size < n ? size : n);
}
