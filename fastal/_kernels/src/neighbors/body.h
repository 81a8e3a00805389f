/* Everything that is compiled for each instruction set, in both precisions. */
#define REAL float
#define REAL_MAX FLT_MAX
#define FA_WIDE 0
#define T(name) FA(name##_f32)
#include "neighbors/typed.h"

#define REAL double
#define REAL_MAX DBL_MAX
#define FA_WIDE 1
#define T(name) FA(name##_f64)
#include "neighbors/typed.h"

#include "neighbors/halves.h"
#include "neighbors/ranking.h"
