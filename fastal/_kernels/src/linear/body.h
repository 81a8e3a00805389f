/* Everything that is compiled for each instruction set. */
#include "simd.h"
#include "simd/narrow.h"

/* A tile of sums, HEIGHT rows by up to WIDTH vectors, fills the registers. */
#define HEIGHT (FA_ISA == FA_AVX512 ? 8 : 6)
#define WIDTH (FA_ISA == FA_AVX512 ? 3 : 2)
#define HAS_FMA (FA_ISA != FA_PORTABLE || FA_NEON)

#include "linear/read.h"

#define REAL float
#define VEC vfloat
#define LANES FA_LANES
#define V(name) vf_##name
#define T(name) FA(name##_f32)
#include "linear/product.h"

#define REAL double
#define VEC vdouble
#define LANES FA_DOUBLE_LANES
#define V(name) vd_##name
#define T(name) FA(name##_f64)
#include "linear/product.h"

#include "linear/decide.h"
#include "linear/link.h"
#include "linear/screen.h"
#if FA_ISA != FA_PORTABLE
#include "linear/bytes.h"
#endif

#undef HEIGHT
#undef WIDTH
#undef HAS_FMA
