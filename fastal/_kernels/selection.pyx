"""Top-k and weighted sampling; ``src/selection/selection.h`` has the contracts."""

from libc.stdint cimport int64_t, uint64_t


cdef extern from "selection/selection.h" nogil:
    ctypedef struct fa_entry:
        pass

    ctypedef struct fa_draw:
        uint64_t streams[3]
        const int64_t *blocked
        int64_t n_blocked
        int isa

    ctypedef struct fa_best:
        fa_entry *entries
        int64_t size, capacity, count
        int sampled
        double lowest, highest

    int64_t fa_offer_span(
        fa_best *, const fa_draw *, double, int64_t, const double *, int64_t
    )
    int64_t fa_offer_rows(
        fa_best *, const int64_t *, const double *, const double *, int64_t
    )
    double fa_reach(const fa_best *, double)
    void fa_sort_best(fa_entry *, int64_t, int64_t)
    int64_t fa_rows_between(
        const fa_draw *, int64_t, int64_t, double, double, int64_t *, double *, int64_t
    )


cdef extern from "selection/variates.h" nogil:
    uint64_t fa_hash(uint64_t, int64_t)


cdef class Draw:
    """The variates of one seed and round, and the sorted rows that cannot be drawn."""

    cdef fa_draw c
    cdef const int64_t[::1] blocked

    def __cinit__(
        self, uint64_t seed, int64_t number, const int64_t[::1] blocked, int isa
    ):
        # Hashed at each step, so that neighbouring seeds and rounds share nothing.
        cdef uint64_t key = fa_hash(fa_hash(seed, 1), number)
        cdef int level
        for level in range(3):
            self.c.streams[level] = fa_hash(key, level + 1)
        self.blocked = blocked
        self.c.n_blocked = blocked.shape[0]
        self.c.blocked = &blocked[0] if blocked.shape[0] else NULL
        self.c.isa = isa

    def rows_between(
        self, int64_t start, int64_t stop, double low, double high,
        int64_t[::1] rows, double[::1] variates,
    ):
        cdef int64_t count
        with nogil:
            count = fa_rows_between(
                &self.c, start, stop, low, high, &rows[0], &variates[0], rows.shape[0]
            )
        return count


cdef class Best:
    """The best entries so far, kept in the caller's ``(capacity, 3)`` array."""

    cdef fa_best c
    cdef int64_t[:, ::1] entries

    def __cinit__(
        self, int64_t[:, ::1] entries, int64_t size, int64_t count, bint sampled,
        double lowest, double highest,
    ):
        self.entries = entries
        self.c = fa_best(
            <fa_entry *>&entries[0, 0], size, entries.shape[0], count,
            sampled, lowest, highest,
        )

    @property
    def count(self):
        return self.c.count

    def offer_span(
        self, Draw draw not None, double done, int64_t start, const double[::1] scores
    ):
        cdef int64_t refused
        with nogil:
            refused = fa_offer_span(
                &self.c, &draw.c, done, start, &scores[0], scores.shape[0]
            )
        return refused

    def offer_rows(
        self, const int64_t[::1] rows, const double[::1] variates,
        const double[::1] scores,
    ):
        cdef int64_t refused
        with nogil:
            refused = fa_offer_rows(
                &self.c, &rows[0], &variates[0], &scores[0], rows.shape[0]
            )
        return refused


def sort_best(int64_t[:, ::1] entries, int64_t size):
    with nogil:
        fa_sort_best(<fa_entry *>&entries[0, 0], entries.shape[0], size)


def reach(int64_t[:, ::1] entries, double weight):
    """Return the largest variate with which a weight could enter a sorted sample."""
    cdef int64_t n = entries.shape[0]
    cdef fa_best best = fa_best(<fa_entry *>&entries[0, 0], n, n, n, True, 0, 0)
    return fa_reach(&best, weight)
