/* One class's term of the local variance, shared so that all kernels agree to the bit. */
#ifndef FA_MOMENTS_H
#define FA_MOMENTS_H

#include "isa.h"

/* With d = p - first over the k members in order, `sum` adds up d and `squares` d * d.
 * Measuring from the first member keeps the subtraction below stable, and makes the
 * result exactly 0 when the members agree. */
FA_INLINE double fa_variance_term(double first, double sum, double squares, double k) {
    const double shift = sum / k, mean = first + shift;
    const double spread = squares - sum * shift;
    /* Selecting the operands, not the quotient, leaves no branch in a vector loop. */
    return (spread > 0 ? spread : 0.0) / (mean > 0 ? mean : 1.0);
}

#endif
