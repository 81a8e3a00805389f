#include "selection/variates.h"
#include "selection/selection.h"

#define FA_BODY "selection/shortlist_body.h"
#include "variants.h"

void fa_shortlist(int isa, uint64_t stream, int64_t first, int holder, double room,
                  uint64_t bits[FA_FAN / 64]) {
    if (room >= 1) {
        for (int word = 0; word < FA_FAN / 64; word++) bits[word] = UINT64_MAX;
        return;
    }
    FA_PICK(isa, hashes_below)(stream, first, room > 0 ? (uint64_t)(room * 0x1p31) : 0, bits);
    bits[holder / 64] |= (uint64_t)1 << holder % 64;
}

int64_t fa_rows_between(const fa_draw *draw, int64_t start, int64_t stop, double low,
                        double high, int64_t *rows, double *variates, int64_t capacity) {
    const uint64_t *streams = draw->streams;
    const double limit = high * FA_SLACK;
    uint64_t blocks[FA_FAN / 64], members[FA_FAN / 64];
    int64_t count = 0;

    for (int64_t g = start / (FA_FAN * FA_FAN); g * FA_FAN * FA_FAN < stop; g++) {
        const uint64_t h = fa_hash(streams[FA_GROUP], g);
        if (fa_uniform(h) > limit * FA_FAN * FA_FAN) continue;
        const fa_node group = fa_group(h);
        fa_shortlist(draw->isa, streams[FA_BLOCK], g * FA_FAN, group.holder,
                     (limit - group.least) * FA_FAN, blocks);
        FA_EACH_BIT(i, blocks) {
            const int64_t b = g * FA_FAN + i, first = b * FA_FAN;
            if (first + FA_FAN <= start || first >= stop) continue;
            const fa_node block = fa_block(group, i, fa_hash(streams[FA_BLOCK], b));
            if (block.least > high) continue;
            fa_shortlist(draw->isa, streams[FA_ROW], first, block.holder,
                         limit - block.least, members);
            FA_EACH_BIT(j, members) {
                const int64_t row = first + j;
                if (row < start || row >= stop) continue;
                const double variate = fa_row(block, j, fa_hash(streams[FA_ROW], row));
                if (variate <= low || variate > high || fa_is_blocked(draw, row)) continue;
                if (count < capacity) rows[count] = row, variates[count] = variate;
                count++;
            }
        }
    }
    return count;
}
