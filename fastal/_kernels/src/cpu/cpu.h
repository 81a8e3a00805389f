#ifndef FA_CPU_H
#define FA_CPU_H

/* The best of FA_PORTABLE, FA_AVX2 and FA_AVX512 that this machine can run. */
int fa_best_isa(void);

/* Write the maker's name for an x86 CPU; on others, leave the bytes as they are. */
void fa_cpu_name(char name[48]);

#endif
