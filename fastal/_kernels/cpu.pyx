"""What the CPU and the operating system support."""

cdef extern from "cpu/cpu.h" nogil:
    int fa_best_isa()
    void fa_cpu_name(char *name)


def best_isa():
    return fa_best_isa()


def cpu_name():
    cdef char[49] name = [0] * 49
    fa_cpu_name(name)
    return name.decode("latin-1").strip()
