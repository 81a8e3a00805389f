/* Vectors, spelt the same on AVX-512, AVX2, SSE2, NEON and plain C.
 *
 * Include this at the top of a body that variants.h compiles. It defines the types and
 * operations below for the set being compiled; the portable set takes SSE2 or NEON.
 *
 * Each lane gets the same bits on every set, but the number of lanes differs. A sum must
 * therefore not depend on it: give the lanes different rows, or keep 16 partial sums.
 * Addresses need no alignment.
 */
#ifndef FA_SIMD_H
#define FA_SIMD_H

#include <math.h>
#include <string.h>

#include "isa.h"

/* FA_NO_VECTORS gives the portable set the plain C that other CPUs get. */
#if (defined(__aarch64__) || defined(_M_ARM64)) && !defined(FA_NO_VECTORS)
#define FA_NEON 1
#include <arm_neon.h>
#else
#define FA_NEON 0
#endif

#define FA_LANES (FA_ISA == FA_AVX512 ? 16 : FA_ISA == FA_AVX2 ? 8 : 4)
#define FA_DOUBLE_LANES (FA_LANES / 2)
#define FA_QUADS (FA_LANES / 4) /* a quad is four adjacent 32-bit lanes */

#define vint FA(vint)       /* FA_LANES integers of 32 bits */
#define vfloat FA(vfloat)   /* FA_LANES floats */
#define vdouble FA(vdouble) /* FA_DOUBLE_LANES doubles */
#define vf_mask FA(vf_mask) /* a yes or no for each lane of a vfloat or a vint */
#define vd_mask FA(vd_mask) /* the same for a vdouble */

/* Floats (vf_) and doubles (vd_). */
#define vf_set FA(vf_set) /* (x): x in every lane */
#define vd_set FA(vd_set)
#define vf_load FA(vf_load) /* (from) */
#define vd_load FA(vd_load)
#define vf_store FA(vf_store) /* (to, a) */
#define vd_store FA(vd_store)
#define vf_store_first FA(vf_store_first) /* (to, a, n): up to n lanes, for n >= 1 */
#define vd_store_first FA(vd_store_first)
#define vf_add FA(vf_add)
#define vd_add FA(vd_add)
#define vf_sub FA(vf_sub)
#define vd_sub FA(vd_sub)
#define vf_mul FA(vf_mul)
#define vd_mul FA(vd_mul)
#define vf_div FA(vf_div)
#define vd_div FA(vd_div)
#define vf_fma FA(vf_fma) /* a * b + c, rounded once; SSE2 emulates it, slowly */
#define vd_fma FA(vd_fma)
#define vf_abs FA(vf_abs)
#define vd_abs FA(vd_abs)
#define vf_max FA(vf_max) /* a > b ? a : b, so b where either is NaN */
#define vd_max FA(vd_max)
#define vf_min FA(vf_min) /* a < b ? a : b */
#define vd_min FA(vd_min)
#define vf_largest FA(vf_largest) /* (a): its largest lane; none may be NaN */
#define vd_largest FA(vd_largest)
#define vf_least FA(vf_least) /* (a): its least lane, likewise */
#define vd_least FA(vd_least)
#define vf_transpose FA(vf_transpose) /* (rows): a square of vectors, in place */
#define vd_transpose FA(vd_transpose)

/* Comparisons give a mask, which is no where a value is NaN. */
#define vf_gt FA(vf_gt)
#define vd_gt FA(vd_gt)
#define vf_ge FA(vf_ge)
#define vd_ge FA(vd_ge)
#define vf_eq FA(vf_eq)
#define vd_eq FA(vd_eq)
#define vf_either_nan FA(vf_either_nan) /* (a, b) */
#define vd_either_nan FA(vd_either_nan)
#define vf_bits FA(vf_bits) /* (mask): an integer with bit i for lane i */
#define vd_bits FA(vd_bits)
#define vf_select FA(vf_select) /* (mask, yes, no) */
#define vd_select FA(vd_select)
#define vf_tally FA(vf_tally) /* (counts, mask): adds 1 where the mask says yes */
#define vd_tally FA(vd_tally)
#define vf_max_where FA(vf_max_where) /* (mask, a, b): the max where yes, else a; a is not NaN */
#define vd_max_where FA(vd_max_where)
#define vf_max_unless FA(vf_max_unless) /* the same, where the mask says no */
#define vd_max_unless FA(vd_max_unless)

/* Integers. */
#define vi_set FA(vi_set)
#define vi_load FA(vi_load)
#define vi_store FA(vi_store)
#define vi_load_first FA(vi_load_first)   /* (from, n): n lanes, then zeros; may read them all */
#define vi_store_first FA(vi_store_first) /* (to, a, n), for 0 <= n <= FA_LANES */
#define vi_add FA(vi_add)
#define vi_sub FA(vi_sub)
#define vi_and FA(vi_and)
#define vi_or FA(vi_or)
#define vi_xor FA(vi_xor)
#define vi_shl FA(vi_shl)           /* (a, n): a << n */
#define vi_shr FA(vi_shr)           /* (a, n): a >> n, unsigned */
#define vi_shr_each FA(vi_shr_each) /* (a, counts): the same, with a count for each lane */
#define vi_gt FA(vi_gt)             /* signed */
#define vi_le_unsigned FA(vi_le_unsigned)
#define vi_first FA(vi_first)       /* (n): the mask of the first n lanes */
#define vi_keep FA(vi_keep)         /* (mask, a): a where yes, else 0 */
#define vi_tally FA(vi_tally)       /* (counts, mask) */
#define vi_odd_bits FA(vi_odd_bits) /* (a): an integer whose bit i is the lowest of lane i */
#define vi_bits_at FA(vi_bits_at)   /* (a, at): the same for bit at % 32 of each lane */
#define vi_make_odd FA(vi_make_odd) /* (a, bits): sets the lowest bit of lane i if bit i is set */

/* Across lanes. The portable set does these lane by lane, no faster than a plain loop. */
#define vi_last FA(vi_last)               /* (a): its last lane, in every lane */
#define vi_running_sum FA(vi_running_sum) /* (a): each lane plus all those before it */
#define vi_compress FA(vi_compress) /* (a, bits): the lanes in `bits` first, then anything */
#define vi_gather FA(vi_gather)     /* (table, at): table[at], from memory */
/* (table, size, at): table[at % size] by shuffles, which beat a gather. `size` is a power
 * of two from FA_LANES to FA_MAX_LOOKUP, and should be a constant. */
#define vi_lookup FA(vi_lookup)
#define FA_MAX_LOOKUP (8 * FA_LANES)

/* Between types. */
#define vf_as_int FA(vf_as_int)           /* the same bits */
#define vi_as_float FA(vi_as_float)       /* the same bits */
#define vi_to_float FA(vi_to_float)       /* the nearest value, signed */
#define vd_load_floats FA(vd_load_floats) /* (from): FA_DOUBLE_LANES floats, widened */
/* (from, is_double): a quad from each of FA_QUADS addresses, rounded if of doubles. */
#define vf_load_quads FA(vf_load_quads)
/* (x, i): each quad holds lane i of the same quad of x[0] to x[3]; a 4 x 4 transpose. */
#define vf_across FA(vf_across)

#endif

/* The definitions, once for each set. */
#if FA_ISA == FA_PORTABLE && !defined(FA_SIMD_PORTABLE)
#define FA_SIMD_PORTABLE
#include "simd/define.h"
#elif FA_ISA == FA_AVX2 && !defined(FA_SIMD_AVX2)
#define FA_SIMD_AVX2
#include "simd/define.h"
#elif FA_ISA == FA_AVX512 && !defined(FA_SIMD_AVX512)
#define FA_SIMD_AVX512
#include "simd/define.h"
#endif
