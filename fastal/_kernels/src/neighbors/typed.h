/* The kernels for one precision: REAL is its type, and T(name) gives a name its suffix. */
#include "neighbors/vector.h"

#include "neighbors/dense.h"
#include "neighbors/update.h"
#include "neighbors/select.h"
#include "neighbors/measures.h"

#undef REAL
#undef REAL_MAX
#undef FA_WIDE
#undef T
