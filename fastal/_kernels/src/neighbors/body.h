/* Everything that is compiled for each instruction set, in both precisions. */
#include "simd.h"
#include "simd/narrow.h"
#include "neighbors/halves.h"
#include "neighbors/sums.h"

#define REAL float
#define REAL_MAX FLT_MAX
#define FA_WIDE 0
#define VEC vfloat
#define LANES FA_LANES
#define V(name) vf_##name
#define T(name) FA(name##_f32)
#include "neighbors/typed.h"

#define REAL double
#define REAL_MAX DBL_MAX
#define FA_WIDE 1
#define VEC vdouble
#define LANES FA_DOUBLE_LANES
#define V(name) vd_##name
#define T(name) FA(name##_f64)
#include "neighbors/typed.h"
