"""What the CPU and the operating system support."""

cdef extern from "cpu/cpu.h" nogil:
    int fa_best_isa()


def best_isa():
    return fa_best_isa()
