#include "cpu/cpu.h"
#include "isa.h"

#include <string.h>

#if FA_X86
#if defined(_MSC_VER) && !defined(__clang__)
static void cpuid(int leaf, uint32_t r[4]) { __cpuidex((int *)r, leaf, 0); }
static uint64_t saved_registers(void) { return _xgetbv(0); }
#else
#include <cpuid.h>
static void cpuid(int leaf, uint32_t r[4]) {
    __cpuid_count(leaf, 0, r[0], r[1], r[2], r[3]);
}
static uint64_t saved_registers(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (uint64_t)high << 32 | low;
}
#endif

static int has(uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; }

#ifdef __APPLE__
/* macOS starts to save them at a thread's first use, so only the system can tell. */
int sysctlbyname(const char *, void *, size_t *, void *, size_t);
static int saves_zmm(uint64_t saved) {
    int enabled = 0;
    size_t size = sizeof enabled;
    (void)saved;
    return !sysctlbyname("hw.optional.avx512f", &enabled, &size, NULL, 0) && enabled;
}
#else
static int saves_zmm(uint64_t saved) { return has(saved, 0xe6); }
#endif

int fa_best_isa(void) {
    const uint32_t fma_popcnt_osxsave_avx = 1u << 12 | 1u << 23 | 1u << 27 | 1u << 28;
    const uint32_t f16c = 1u << 29;
    const uint32_t bmi1_avx2_bmi2 = 1u << 3 | 1u << 5 | 1u << 8;
    const uint32_t avx512_f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
    const uint64_t ymm = 0x06;
    uint32_t r[4];

    cpuid(0, r);
    if (r[0] < 7) return FA_PORTABLE;
    cpuid(1, r);
    if (!has(r[2], fma_popcnt_osxsave_avx | f16c)) return FA_PORTABLE;
    /* The wide registers are usable only if the system saves them. */
    const uint64_t saved = saved_registers();
    cpuid(7, r);
    if (!has(saved, ymm) || !has(r[1], bmi1_avx2_bmi2)) return FA_PORTABLE;
    return saves_zmm(saved) && has(r[1], avx512_f_dq_bw_vl) ? FA_AVX512 : FA_AVX2;
}

void fa_cpu_name(char name[48]) {
    uint32_t r[4];
    for (uint32_t part = 0; part < 3; part++) {
        cpuid((int)(0x80000002u + part), r);
        memcpy(name + 16 * part, r, 16);
    }
}
#else
int fa_best_isa(void) { return FA_PORTABLE; }
void fa_cpu_name(char name[48]) { (void)name; }
#endif
