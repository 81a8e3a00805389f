/* A document's terms, hashed. scikit-learn's vectorizers would take most of a round. */
#include "auto/auto.h"

enum { WORD, PAIR, LETTERS };

FA_INLINE int32_t term(uint32_t kind, uint64_t hash) {
    const int bits = FA_TERM_BITS - 2;
    return (int32_t)(kind << bits | (uint32_t)(hash * 0x9e3779b97f4a7c15u >> (64 - bits)));
}

/* Whatever is not ASCII counts as a letter. */
FA_INLINE int is_letter(uint8_t c) {
    return c >= 128 || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
}

static int64_t list_terms(const uint8_t *text, int64_t length, int32_t *terms) {
    int64_t n = 0;
    uint64_t previous = 0;
    for (int64_t i = 0; i < length; i++) {
        if (!is_letter(text[i])) continue;
        uint64_t word = 0xcbf29ce484222325u; /* FNV-1a */
        uint32_t last_four = ' ';
        for (; i < length && is_letter(text[i]); i++) {
            word = (word ^ text[i]) * 0x100000001b3u;
            last_four = last_four << 8 | text[i];
            if (last_four >> 24) terms[n++] = term(LETTERS, last_four);
        }
        last_four = last_four << 8 | ' ';
        if (last_four >> 24) terms[n++] = term(LETTERS, last_four);
        terms[n++] = term(WORD, word);
        if (previous) terms[n++] = term(PAIR, previous * 31 + word);
        previous = word;
    }
    return n;
}

int64_t fa_count_terms(const uint8_t *text, const int64_t *ends, int64_t n_documents,
                       int32_t *places, int64_t *starts, int32_t *terms, float *counts) {
    int64_t n = starts[0] = 0;
    for (int64_t d = 0, from = 0; d < n_documents; from = ends[d++]) {
        const int64_t first = n, stop = n + list_terms(text + from, ends[d] - from, terms + n);
        /* A term's place is trusted only if the term is found there. */
        for (int64_t i = first; i < stop; i++) {
            const int32_t found = terms[i];
            const int64_t at = first + places[found];
            if (at < n && terms[at] == found) {
                counts[at]++;
                continue;
            }
            places[found] = (int32_t)(n - first);
            terms[n] = found;
            counts[n++] = 1;
        }
        starts[d + 1] = n;
    }
    return n;
}
