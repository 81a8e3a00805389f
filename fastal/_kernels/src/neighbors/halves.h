/* float16 to float32, exactly. NumPy's own cast takes many times as long as a pass. */
static void FA(widen)(const uint16_t *FA_RESTRICT halves, int64_t n, float *FA_RESTRICT out) {
    for (int64_t i = 0; i < n; i++) {
        const int32_t size = halves[i] & 0x7fff;
        const float tiny = (float)size * 0x1p-24f;
        const uint32_t rebias = size < 0x7c00 ? 112u << 23 : 224u << 23;
        uint32_t subnormal, bits = ((uint32_t)size << 13) + rebias;
        memcpy(&subnormal, &tiny, sizeof tiny);
        bits = (size < 0x400 ? subnormal : bits) | (uint32_t)(halves[i] & 0x8000) << 16;
        memcpy(out + i, &bits, sizeof bits);
    }
}
