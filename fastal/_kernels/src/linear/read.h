/* Rows of any type, as floats or doubles. */

/* Doubles are rounded; nothing else is. */
FA_INLINE vfloat FA(floats_at)(const char *from, const int type) {
    if (type == FA_FLOAT32) return vf_load(from);
    if (type == FA_FLOAT16) return vf_load_halves(from);
    if (type == FA_BFLOAT16) return vf_load_brains(from);
    if (type == FA_INT8) return vf_load_bytes(from);
    double wide[FA_LANES];
    float narrow[FA_LANES];
    memcpy(wide, from, sizeof wide);
    FA_ROLLED
    for (int i = 0; i < FA_LANES; i++) narrow[i] = (float)wide[i];
    return vf_load(narrow);
}

/* FA_LANES values make two vectors. */
FA_INLINE void FA(doubles_at)(const char *from, const int type, vdouble pair[2]) {
    float narrow[FA_LANES];
    if (type > FA_FLOAT32) vf_store(narrow, FA(floats_at)(from, type));
    FA_EACH(v, 2) {
        const int64_t at = v * FA_DOUBLE_LANES;
        pair[v] = type == FA_FLOAT64   ? vd_load(from + 8 * at)
                  : type == FA_FLOAT32 ? vd_load_floats(from + 4 * at)
                                       : vd_load_floats(narrow + at);
    }
}

FA_INLINE double FA(value_at)(const char *from, const int type) {
    double wide;
    float narrow;
    uint16_t half;
    if (type == FA_INT8) return *(const int8_t *)from;
    if (type == FA_FLOAT64) return memcpy(&wide, from, sizeof wide), wide;
    if (type == FA_FLOAT32) return memcpy(&narrow, from, sizeof narrow), narrow;
    memcpy(&half, from, sizeof half);
    const uint32_t size = half & 0x7fff, sign = (uint32_t)(half & 0x8000) << 16;
    if (type == FA_FLOAT16 && size < 0x400) return (sign ? -0x1p-24 : 0x1p-24) * size;
    const uint32_t rebias = size < 0x7c00 ? 112u << 23 : 224u << 23;
    const uint32_t bits = sign | (type == FA_FLOAT16 ? (size << 13) + rebias : size << 16);
    return memcpy(&narrow, &bits, sizeof narrow), narrow;
}

/* These two serve bounds alone: their bits differ between instruction sets. */
FA_INLINE vfloat FA(add_product)(vfloat sum, vfloat a, vfloat b) {
    return HAS_FMA ? vf_fma(a, b, sum) : vf_add(sum, vf_mul(a, b));
}

FA_INLINE float FA(lane_sum)(vfloat a) {
#if FA_ISA == FA_AVX512
    return _mm512_reduce_add_ps(a);
#else
    float lanes[FA_LANES];
    vf_store(lanes, a);
    FA_EACH(i, FA_LANES - 4) lanes[i] += lanes[(i + 4) % FA_LANES];
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
#endif
}

/* Fills the last vector up with zeros. Returns each lane's sum of squares, roughly. */
FA_INLINE vfloat FA(to_floats)(const char *row, int64_t d, const int type, float *to) {
    vfloat squares = vf_set(0);
    int64_t j = 0;
    for (; j + 4 * FA_LANES <= d; j += 4 * FA_LANES) {
        vfloat four = vf_set(0); /* so that no sum waits long for the one before */
        FA_EACH(v, 4) {
            const vfloat values = FA(floats_at)(row + (j + v * FA_LANES) * item_size(type), type);
            vf_store(to + j + v * FA_LANES, values);
            four = FA(add_product)(four, values, values);
        }
        squares = vf_add(squares, four);
    }
    for (; j + FA_LANES <= d; j += FA_LANES) {
        const vfloat values = FA(floats_at)(row + j * item_size(type), type);
        vf_store(to + j, values);
        squares = FA(add_product)(squares, values, values);
    }
    if (j == d) return squares;
    vfloat last = vf_set(0);
    vf_store(to + j, last);
    for (int64_t i = j; i < d; i++) to[i] = (float)FA(value_at)(row + i * item_size(type), type);
    last = vf_load(to + j);
    return FA(add_product)(squares, last, last);
}

FA_INLINE void FA(to_doubles)(const char *row, int64_t d, const int type, double *to) {
    int64_t j = 0;
    for (; j + FA_LANES <= d; j += FA_LANES) {
        vdouble pair[2];
        FA(doubles_at)(row + j * item_size(type), type, pair);
        FA_EACH(v, 2) vd_store(to + j + v * FA_DOUBLE_LANES, pair[v]);
    }
    for (; j < d; j++) to[j] = FA(value_at)(row + j * item_size(type), type);
}

/* Values between converted rows: an odd number of cache lines keeps them in different sets. */
FA_INLINE int64_t FA(pitch)(int64_t d) { return (d + 15) / 16 * 16 | 16; }
