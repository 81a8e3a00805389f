/* Ordering entries. */
#ifndef FA_ORDER_H
#define FA_ORDER_H

#include "isa.h"
#include "selection/selection.h"

FA_INLINE int fa_before(fa_entry a, fa_entry b) {
    if (a.key != b.key) return a.key < b.key;
    return a.variate != b.variate ? a.variate < b.variate : a.row < b.row;
}

/* Puts the entry of rank `nth` in its place, with the better ones before it. */
void fa_place_nth(fa_entry *entries, int64_t n, int64_t nth);

#endif
