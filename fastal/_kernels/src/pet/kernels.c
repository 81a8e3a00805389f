/* The loops over rows, compiled for each instruction set. */
#include "state.h"

/* x log2 x in single precision, scaled by 2^23, and off by a multiple of x that cancels
 * in an entropy. A float's bits, read as an integer, are its logarithm but for a
 * function of the mantissa; these are that function's coefficients, highest first. */
#define ROUGH_SCALE 8388608.0f
static const float ROUGH[5] = {0.04487361f * ROUGH_SCALE, -0.41656368f * ROUGH_SCALE,
                               1.63114884f * ROUGH_SCALE, -3.55079317f * ROUGH_SCALE,
                               4.09171108f * ROUGH_SCALE};
/* Times the known weight, this bounds the error in the difference of two rough scores:
 * four times the fit's 1.3e-5, and as much again for rounding. */
#define ROUGH_ERROR 1.2e-4

/* A list whose boundaries are in a batch. */
typedef struct {
    double cost;
    int32_t source, start, n_listed;
    float best;
} batch_item;

/* Lists of one known weight, whose cuts are screened together. */
#define BATCH_LISTS 64
typedef struct {
    int32_t known, second; /* the known weight, and the second class's part of it */
    int32_t least;         /* on each side */
    entry first_second;
    int32_t n_items, n_listed;
    batch_item items[BATCH_LISTS];
} batch;

/* Empties a list that can never split again; the next partition drops it. */
FA_INLINE void retire(list *l) { l->length[BELOW] = l->length[ABOVE] = 0; }

#define FA_BODY "pet/kernels_body.h"
#include "variants.h"

const kernels *fa_pet_kernels(int isa) { return FA_PICK(isa, all_kernels)(); }
