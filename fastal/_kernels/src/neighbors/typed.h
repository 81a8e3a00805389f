/* The kernels for one precision: REAL is its type, VEC its vector, V(name) an operation
 * of simd.h on that, and T(name) gives a kernel's name its suffix. */
#include "neighbors/dense.h"
#include "neighbors/update.h"
#include "neighbors/select.h"
#include "neighbors/measures.h"
#include "neighbors/ranking.h"

#undef REAL
#undef REAL_MAX
#undef FA_WIDE
#undef VEC
#undef LANES
#undef V
#undef T
