#include "simd.h"

/* Both of these run on to the next multiple of 16. */
FA_INLINE float FA(dot)(const float *a, const float *b, int64_t n) {
    vfloat sums[16 / FA_LANES];
    FA_EACH(v, 16 / FA_LANES) sums[v] = vf_set(0);
    for (int64_t j = 0; j < n; j += 16) {
        FA_EACH(v, 16 / FA_LANES) {
            const int64_t at = j + v * FA_LANES;
            sums[v] = vf_add(sums[v], vf_mul(vf_load(a + at), vf_load(b + at)));
        }
    }
    float parts[16];
    FA_EACH(v, 16 / FA_LANES) vf_store(parts + v * FA_LANES, sums[v]);
    for (int half = 8; half; half /= 2)
        for (int i = 0; i < half; i++) parts[i] += parts[i + half];
    return parts[0];
}

FA_INLINE void FA(subtract)(float *from, float times, const float *row, int64_t n) {
    const vfloat scale = vf_set(times);
    for (int64_t j = 0; j < n; j += 16) {
        FA_EACH(v, 16 / FA_LANES) {
            const int64_t at = j + v * FA_LANES;
            vf_store(from + at, vf_sub(vf_load(from + at), vf_mul(scale, vf_load(row + at))));
        }
    }
}

static void FA(extend)(float *factor, int64_t stride, int64_t n, float ridge,
                       const float *similar, int64_t width, float *work, float *step) {
    float *own = factor + n * stride;
    memset(work, 0, (size_t)stride * sizeof(float));
    for (int64_t i = 0; i < n; i++) {
        const float *row = factor + i * stride;
        work[i] = (own[i] - FA(dot)(row, work, i)) / row[i];
    }
    memcpy(own, work, (size_t)n * sizeof(float));
    /* Rounding can make a copy of a known row seem more than explained. */
    const float left = 1 - FA(dot)(work, work, n);
    own[n] = sqrtf((left > 0 ? left : 0) + ridge);

    /* Solving backwards gives each known row's part in the new one, so the candidates'
     * similarities never have to be multiplied by the factor's inverse. */
    memcpy(step, similar + n * width, (size_t)width * sizeof(float));
    for (int64_t i = n - 1; i >= 0; i--) {
        const float *row = factor + i * stride;
        const float part = work[i] / row[i];
        FA(subtract)(work, part, row, i);
        FA(subtract)(step, part, similar + i * width, width);
    }
    for (int64_t j = 0; j < width; j++) step[j] /= own[n];
}

static void FA(move_votes)(const float *tail, int64_t n_added, double *surprises,
                           int64_t n_outputs, const float *step, int64_t n_candidates,
                           double *FA_RESTRICT votes) {
    double *own = surprises + n_added * n_outputs;
    for (int64_t i = 0; i < n_added; i++)
        for (int64_t k = 0; k < n_outputs; k++) own[k] -= tail[i] * surprises[i * n_outputs + k];
    for (int64_t k = 0; k < n_outputs; k++) own[k] /= tail[n_added];
    for (int64_t j = 0; j < n_candidates; j++, votes += n_outputs)
        for (int64_t k = 0; k < n_outputs; k++) votes[k] += step[j] * own[k];
}
