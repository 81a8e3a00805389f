#include <string.h>

#include "selection/order.h"
#include "selection/variates.h"

/* Keeps memory busy while a block is searched. A prefetch past the end is harmless. */
FA_INLINE void read_ahead(const double *at) { FA_PREFETCH((const void *)((uintptr_t)at + 4096)); }

#define FA_BODY "selection/top_body.h"
#include "variants.h"

#define SIGN ((uint64_t)1 << 63)
#define ZERO_WEIGHT UINT64_MAX
#define EXPONENT_SHIFT 128

static uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static double double_of(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* variate / weight as a float with a 12-bit exponent and no sign, so that no weight,
 * however tiny or huge, can make it overflow. */
static uint64_t sample_key(double variate, double weight) {
    int exponent;
    if (weight == 0) return ZERO_WEIGHT;
    const double quotient = variate / frexp(weight, &exponent);
    return bits_of(quotient) + ((uint64_t)(EXPONENT_SHIFT - exponent) << 52);
}

/* Maps a score's bits to an integer that falls as the score rises, and back. */
static uint64_t reverse(uint64_t bits) { return bits & SIGN ? bits : bits ^ ~SIGN; }

/* What it takes to beat the worst entry kept. */
typedef struct {
    enum { OPEN, BY_RATIO, BY_SCORE } kind;
    double ratio[2]; /* BY_RATIO: its key, as two factors that each fit a double */
    double score, variate;
} bar;

static bar bar_of(const fa_best *best) {
    if (best->count < best->size) return (bar){.kind = OPEN};
    const fa_entry worst = best->entries[best->size - 1];
    if (!best->sampled || worst.key == ZERO_WEIGHT) {
        const double score = best->sampled ? 0 : double_of(reverse(worst.key));
        return (bar){.kind = BY_SCORE, .score = score, .variate = worst.variate};
    }
    const int exponent = (int)(worst.key >> 52) - EXPONENT_SHIFT - 1023;
    const double mantissa = double_of(worst.key << 12 >> 12 | bits_of(1)) * FA_SLACK;
    return (bar){.kind = BY_RATIO,
                 .ratio = {ldexp(mantissa, exponent / 2), ldexp(1, exponent - exponent / 2)}};
}

FA_INLINE double reach(const bar *b, double score) {
    if (b->kind == BY_RATIO) return score * b->ratio[0] * b->ratio[1];
    if (b->kind == OPEN || score > b->score) return INFINITY;
    return score == b->score ? b->variate * FA_SLACK : 0;
}

double fa_reach(const fa_best *best, double score) {
    const bar b = bar_of(best);
    return reach(&b, score);
}

/* Appending and now and then dropping the surplus costs O(1) a row; a heap does not. */
static void offer(fa_best *best, bar *b, int64_t row, double variate, double score) {
    const uint64_t key = best->sampled ? sample_key(variate, score) : reverse(bits_of(score + 0.0));
    const fa_entry entry = {key, variate, row};
    if (b->kind != OPEN && !fa_before(entry, best->entries[best->size - 1])) return;
    best->entries[best->count++] = entry;
    if (best->count == best->size || best->count == best->capacity) {
        fa_place_nth(best->entries, best->count, best->size - 1);
        best->count = best->size;
        *b = bar_of(best);
    }
}

FA_INLINE int refuses(const fa_best *best, double score) {
    return !(score >= best->lowest && score <= best->highest);
}

int64_t fa_offer_rows(fa_best *best, const int64_t *rows, const double *variates,
                      const double *scores, int64_t n) {
    bar b = bar_of(best);
    for (int64_t i = 0; i < n; i++) {
        if (refuses(best, scores[i])) return i;
        offer(best, &b, rows[i], variates[i], scores[i]);
    }
    return -1;
}

/* Clears the bits of the blocked rows in the block that starts at `first`. */
static void drop_blocked(const fa_draw *draw, int64_t first, uint64_t members[FA_FAN / 64]) {
    if (!draw->n_blocked) return;
    const int64_t *at = fa_blocked_near(draw, first), *end = draw->blocked + draw->n_blocked;
    for (at += *at < first; at < end && *at - first < FA_FAN; at++)
        members[(*at - first) >> 6] &= ~((uint64_t)1 << ((*at - first) & 63));
}

int64_t fa_offer_span(fa_best *best, const fa_draw *draw, double done, int64_t start,
                      const double *scores, int64_t n) {
    const uint64_t *streams = draw->streams;
    const int64_t stop = start + n;
    bar b = bar_of(best);
    fa_node group = {0, 0};
    uint64_t members[FA_FAN / 64];

    for (int64_t index = start / FA_FAN; index * FA_FAN < stop; index++) {
        const int64_t first = index * FA_FAN;
        const int64_t from = first > start ? first : start;
        const int64_t to = first + FA_FAN < stop ? first + FA_FAN : stop;
        const int place = (int)(index % FA_FAN);
        if (place == 0 || from == start)
            group = fa_group(fa_hash(streams[FA_GROUP], index / FA_FAN));

        double top = NAN;
        if (to - from == FA_FAN)
            top = FA_PICK(draw->isa, block_top)(scores + (from - start), best->lowest);
        if (refuses(best, top)) { /* a part of a block, or a bad score to find */
            top = best->lowest;
            for (int64_t row = from; row < to; row++) {
                const double score = scores[row - start];
                if (!refuses(best, score)) top = score > top ? score : top;
                else if (!fa_is_blocked(draw, row)) return row - start;
            }
        }

        const double limit = reach(&b, top);
        if (limit <= done) continue;
        const uint64_t h = fa_hash(streams[FA_BLOCK], index);
        if (group.least + (place != group.holder) * fa_uniform(h) / FA_FAN > limit) continue;
        const fa_node block = fa_block(group, place, h);
        if (block.least > limit) continue;
        fa_shortlist(draw->isa, streams[FA_ROW], first, block.holder, limit - block.least, members);
        drop_blocked(draw, first, members);
        FA_EACH_BIT(member, members) {
            const int64_t row = first + member;
            if (row < from || row >= to) continue;
            const double score = scores[row - start], room = reach(&b, score) - block.least;
            if (!(room >= 0)) continue;
            const uint64_t own = fa_hash(streams[FA_ROW], row);
            if (member != block.holder && fa_uniform(own) > room) continue;
            const double variate = fa_row(block, member, own);
            if (variate > done) offer(best, &b, row, variate, score);
        }
    }
    return -1;
}
