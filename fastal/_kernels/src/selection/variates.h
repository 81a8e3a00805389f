/* Each row's Exp(1) variate, as a pure function of three stream keys and its position.
 *
 * 256 rows make a block and 256 blocks a group. A group's hash gives its least variate
 * and the block that holds it. Any other block's least variate is the group's plus
 * Exp(1) / 256, and within a block any row but the holder adds its own Exp(1). The
 * exponential has no memory, so the rows' variates are exactly independent, and one
 * hash is enough to pass over a whole block or group.
 */
#ifndef FA_VARIATES_H
#define FA_VARIATES_H

#include <math.h>

#include "isa.h"

enum { FA_ROW, FA_BLOCK, FA_GROUP };
#define FA_FAN 256

/* SplitMix64's constants. */
#define FA_STEP 0x9e3779b97f4a7c15ull
#define FA_MIX_1 0xbf58476d1ce4e5b9ull
#define FA_MIX_2 0x94d049bb133111ebull

FA_INLINE uint64_t fa_hash(uint64_t stream, int64_t counter) {
    uint64_t h = stream + (uint64_t)counter * FA_STEP;
    h = (h ^ h >> 30) * FA_MIX_1;
    h = (h ^ h >> 27) * FA_MIX_2;
    return h ^ h >> 31;
}

/* The top 52 bits, in (0, 1). Since -log(1 - u) >= u, a cheap floor for the next. */
FA_INLINE double fa_uniform(uint64_t h) { return ((double)(int64_t)(h >> 12) + 0.5) * 0x1p-52; }
FA_INLINE double fa_exponential(uint64_t h) { return -log1p(-fa_uniform(h)); }
FA_INLINE int fa_holder(uint64_t h) { return (int)(h % FA_FAN); }

/* A group or a block: its least variate and the member that holds it. */
typedef struct {
    double least;
    int holder;
} fa_node;

FA_INLINE fa_node fa_group(uint64_t h) {
    return (fa_node){fa_exponential(h) / (FA_FAN * FA_FAN), fa_holder(h)};
}

FA_INLINE fa_node fa_block(fa_node group, int member, uint64_t h) {
    const double excess = member == group.holder ? 0 : fa_exponential(h) / FA_FAN;
    return (fa_node){group.least + excess, fa_holder(h)};
}

FA_INLINE double fa_row(fa_node block, int member, uint64_t h) {
    return block.least + (member == block.holder ? 0 : fa_exponential(h));
}

/* Sets the bits of a node's holder and of each member whose uniform may be at most
 * `room`. The members' counters start at `first`. */
void fa_shortlist(int isa, uint64_t stream, int64_t first, int holder, double room,
                  uint64_t bits[FA_FAN / 64]);

#define FA_EACH_BIT(member, bits)                                                  \
    for (int word_ = 0, member; word_ < FA_FAN / 64; word_++)                      \
        for (uint64_t left_ = (bits)[word_];                                       \
             left_ && (member = 64 * word_ + fa_lowest_bit(left_), 1); left_ &= left_ - 1)

/* Filters may only err towards keeping a row, so their limits are widened by this. */
#define FA_SLACK (1 + 0x1p-40)

#endif
