#include "simd.h"

FA_INLINE void FA(standardize_as)(const void *values, int is_double, int64_t n_rows,
                                  int64_t width, const double *FA_RESTRICT centers,
                                  const double *FA_RESTRICT factors, float *FA_RESTRICT out) {
    for (int64_t at = 0; at < n_rows * width; at += width) {
        for (int64_t j = 0; j < width; j++) {
            const double x =
                is_double ? ((const double *)values)[at + j] : ((const float *)values)[at + j];
            double z = (x - centers[j]) * factors[j];
            z = z < -1e6 ? -1e6 : z;
            z = z > 1e6 ? 1e6 : z;
            out[at + j] = (float)(fabs(x) < 1e100 ? z : 0);
        }
    }
    for (int64_t i = 0; i < n_rows * width; i++) out[i] /= sqrtf(1 + out[i] * out[i] * (1.f / 9));
}

static void FA(standardize)(const void *values, int is_double, int64_t n_rows, int64_t width,
                            const double *centers, const double *factors, float *out) {
    const int64_t step = 1 + 256 / width, row_bytes = width * (is_double ? 8 : 4);
    /* A few rows at a time stay in the cache, and later ones arrive during their roots. */
    for (int64_t row = 0; row < n_rows; row += step, out += step * width) {
        const char *from = (const char *)values + row * row_bytes;
        const int64_t n = n_rows - row < step ? n_rows - row : step;
        for (int64_t at = 0; at < n * row_bytes; at += 64)
            FA_PREFETCH((const void *)((uintptr_t)from + (uintptr_t)at + 4096));
        if (is_double) FA(standardize_as)(from, 1, n, width, centers, factors, out);
        else FA(standardize_as)(from, 0, n, width, centers, factors, out);
    }
}

/* 2 ^ x to about 7 digits, for x in [-24, 0]. */
FA_INLINE vfloat FA(power_of_two)(vfloat x) {
    /* Adding this rounds x to a whole number, and leaves that in the lowest bits. */
    const vfloat magic = vf_set(12582912.0f), shifted = vf_add(x, magic);
    const vfloat rest = vf_sub(x, vf_sub(shifted, magic));
    vfloat sum = vf_set(SERIES[0]);
    for (int i = 1; i < 6; i++) sum = vf_add(vf_mul(sum, rest), vf_set(SERIES[i]));
    return vi_as_float(vi_add(vf_as_int(sum), vi_shl(vf_as_int(shifted), 23)));
}

static void FA(gaussian)(float *dots, int64_t n_rows, int64_t stride, float scale,
                         const float *row_terms, const float *column_terms) {
    for (int64_t i = 0; i < n_rows; i++, dots += stride) {
        const vfloat own = vf_set(row_terms[i]);
        for (int64_t j = 0; j < stride; j += FA_LANES) {
            vfloat x = vf_add(vf_mul(vf_load(dots + j), vf_set(scale)), own);
            /* The floor keeps later products clear of subnormal numbers, which are slow. */
            x = vf_max(vf_add(x, vf_load(column_terms + j)), vf_set(-24));
            vf_store(dots + j, FA(power_of_two)(vf_min(x, vf_set(0))));
        }
    }
}

/* Two votes share each load. Sixteen running sums give the same bits at any width. */
static void FA(vote)(const float *similar, int64_t n_rows, int64_t stride, const float *weights,
                     int64_t n_votes, double *out) {
    for (int64_t i = 0; i < n_rows; i++, similar += stride, out += n_votes) {
        for (int64_t k = 0; k < n_votes; k += 2) {
            const int64_t next = k + 1 < n_votes ? k + 1 : k;
            vfloat first[16 / FA_LANES], second[16 / FA_LANES];
            FA_EACH(v, 16 / FA_LANES) first[v] = second[v] = vf_set(0);
            for (int64_t j = 0; j < stride; j += 16) {
                FA_EACH(v, 16 / FA_LANES) {
                    const int64_t at = j + v * FA_LANES;
                    const vfloat x = vf_load(similar + at);
                    first[v] = vf_add(first[v], vf_mul(x, vf_load(weights + k * stride + at)));
                    second[v] = vf_add(second[v], vf_mul(x, vf_load(weights + next * stride + at)));
                }
            }
            float parts[2][16];
            FA_EACH(v, 16 / FA_LANES) {
                vf_store(parts[0] + v * FA_LANES, first[v]);
                vf_store(parts[1] + v * FA_LANES, second[v]);
            }
            double totals[2] = {0, 0};
            for (int j = 0; j < 16; j++) totals[0] += parts[0][j], totals[1] += parts[1][j];
            out[k] = totals[0];
            out[next] = totals[1];
        }
    }
}

FA_INLINE float FA(gain)(const float *similar, int64_t stride, const float *weights,
                         const float *covered) {
    vfloat sums[16 / FA_LANES];
    FA_EACH(v, 16 / FA_LANES) sums[v] = vf_set(0);
    for (int64_t j = 0; j < stride; j += 16) {
        FA_EACH(v, 16 / FA_LANES) {
            const int64_t at = j + v * FA_LANES;
            const vfloat rise = vf_sub(vf_load(similar + at), vf_load(covered + at));
            sums[v] = vf_add(sums[v], vf_mul(vf_max(rise, vf_set(0)), vf_load(weights + at)));
        }
    }
    float parts[16], total = 0;
    FA_EACH(v, 16 / FA_LANES) vf_store(parts + v * FA_LANES, sums[v]);
    for (int i = 0; i < 16; i++) total += parts[i];
    return total;
}

/* Gains only fall, so a row that still leads when brought up to date is the best. */
static void FA(herd)(const float *similar, int64_t n, int64_t stride, const float *weights,
                     float *covered, float *gains, int64_t size, int64_t *picks) {
    for (int64_t i = 0; i < n; i++)
        gains[i] = FA(gain)(similar + i * stride, stride, weights, covered);
    for (int64_t done = 0; done < size; done++) {
        int64_t best = -1;
        float most = -1;
        for (int64_t i = 0; i < n; i++) {
            if (gains[i] <= most) continue;
            gains[i] = FA(gain)(similar + i * stride, stride, weights, covered);
            if (gains[i] > most) most = gains[best = i];
        }
        picks[done] = best;
        gains[best] = -1;
        const float *row = similar + best * stride;
        for (int64_t j = 0; j < stride; j += FA_LANES)
            vf_store(covered + j, vf_max(vf_load(row + j), vf_load(covered + j)));
    }
}
