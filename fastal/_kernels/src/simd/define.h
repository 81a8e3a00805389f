/* Defines what simd.h lists, for one instruction set. */
#if FA_ISA != FA_PORTABLE || (FA_X86 && !defined(FA_NO_VECTORS))
#define SIMD_REALS "simd/x86_reals.h"
#define SIMD_INTS "simd/x86_ints.h"
#elif FA_NEON
#define SIMD_REALS "simd/neon_reals.h"
#define SIMD_INTS "simd/neon_ints.h"
#else
#define SIMD_REALS "simd/plain_reals.h"
#define SIMD_INTS "simd/plain_ints.h"
#endif

/* One text serves both precisions: vr(add) is vf_add or vd_add. */
#define VR_LANES (VR_DOUBLE ? FA_DOUBLE_LANES : FA_LANES)

#define VR_DOUBLE 0
#define real float
#define vreal vfloat
#define vr(name) vf_##name
#include SIMD_REALS
#include "simd/derived_reals.h"
#undef VR_DOUBLE
#undef real
#undef vreal
#undef vr

#define VR_DOUBLE 1
#define real double
#define vreal vdouble
#define vr(name) vd_##name
#include SIMD_REALS
#include "simd/derived_reals.h"
#undef VR_DOUBLE
#undef real
#undef vreal
#undef vr

#include SIMD_INTS
#include "simd/derived_ints.h"

#undef VR_LANES
#undef SIMD_REALS
#undef SIMD_INTS
