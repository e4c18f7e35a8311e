/* Begins every program. `real` has the precision of the run; `coord`, for geometry and phases that must be
 * reduced before rounding, is double wherever the device has it. */
#if HAS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double coord;
typedef double2 coord2;
typedef double3 coord3;
typedef double4 coord4;
#define COORD_PI M_PI
#else
typedef float coord;
typedef float2 coord2;
typedef float3 coord3;
typedef float4 coord4;
#define COORD_PI M_PI_F
#endif

#if REAL_IS_DOUBLE
typedef double real;
typedef double2 real2;
#define REAL_PI M_PI
#else
typedef float real;
typedef float2 real2;
#define REAL_PI M_PI_F
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")

INLINE real2 complex_multiply(real2 a, real2 b)
{
    return (real2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
