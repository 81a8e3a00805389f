/* Adds `width` members to the running sums; each call site fixes `width`. */
FA_INLINE uint64_t FA(add_members)(const double *first, const double *member, int64_t stride,
                                   const int width, int count, double *FA_RESTRICT sum,
                                   double *FA_RESTRICT squares) {
    uint64_t bad = 0;
    for (int j = 0; j < width; j++) read_ahead(member + j * stride);
    for (int i = 0; i < count; i++) {
        double s = sum[i], q = squares[i];
        for (int j = 0; j < width; j++) {
            const double p = member[j * stride + i], d = p - first[i];
            bad |= out_of_range(p);
            s += d, q += d * d;
        }
        sum[i] = s, squares[i] = q;
    }
    return bad;
}

static int FA(variance_terms)(const double *first, int64_t stride, int64_t k, int count,
                              double *FA_RESTRICT terms) {
    double sum[TILE], squares[TILE];
    uint64_t bad = 0;
    int64_t j = 1;
    read_ahead(first);
    for (int i = 0; i < count; i++) sum[i] = squares[i] = 0;
    /* Several members at once touch the sums less often. */
    for (; j + 4 <= k; j += 4)
        bad |= FA(add_members)(first, first + j * stride, stride, 4, count, sum, squares);
    for (; j < k; j++)
        bad |= FA(add_members)(first, first + j * stride, stride, 1, count, sum, squares);
    for (int i = 0; i < count; i++) {
        bad |= out_of_range(first[i]);
        terms[i] = fa_variance_term(first[i], sum[i], squares[i], (double)k);
    }
    return !(bad >> 63);
}
