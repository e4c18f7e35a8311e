/* Code that serves WIDTH values at once: a vector on a CPU, and a single one on a GPU. */
#ifndef WIDTH
#define WIDTH 1
#endif
#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)
#if WIDTH == 1
#define WIDE(name) name
#define ANY(condition) (condition)
#else
#define WIDE(name) JOIN(name, WIDTH)
#define ANY(condition) any_of_lanes(WIDE(convert_int)(condition))

/* PoCL's own `any` asks the lanes one by one. */
INLINE bool any_of_lanes(WIDE(int) all)
{
#if WIDTH == 8 && HAS_CPU_BUILTINS && defined(__AVX__)
    return __builtin_ia32_movmskps256(as_float8(all));
#elif WIDTH == 16 && HAS_CPU_BUILTINS && defined(__AVX__)
    return __builtin_ia32_movmskps256(as_float8(all.lo | all.hi));
#else
    return any(all);
#endif
}
#endif

typedef WIDE(float) lanes;
typedef WIDE(int) int_lanes;
typedef WIDE(uint) uint_lanes;
#define TO_FLOATS WIDE(convert_float)
#if REAL_IS_DOUBLE
typedef WIDE(double) real_lanes;
#define TO_REALS WIDE(convert_double)
#else
typedef lanes real_lanes;
#define TO_REALS TO_FLOATS
#endif

#define LANE(type, vector, index) ((type *)&(vector))[index]

/* From and to any address. */
#if WIDTH == 1
#define LOAD_LANES(address) (*(address))
#define STORE_LANES(value, address) (*(address) = (value))
#define LANE_NUMBERS 0.0f
#else
#define LOAD_LANES(address) WIDE(vload)(0, address)
#define STORE_LANES(value, address) WIDE(vstore)(value, 0, address)
#define LANE_NUMBERS WIDE(vload)(0, lane_numbers)
constant float lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#endif

/* These two take no more than `count` values. The other lanes read as 0. */
INLINE real_lanes load_lanes(global const real *from, int count)
{
    if (count >= WIDTH)
        return LOAD_LANES(from);
    real_lanes values = 0;
    for (int k = 0; k < count; k++)
        LANE(real, values, k) = from[k];
    return values;
}

INLINE void store_lanes(real_lanes values, global real *to, int count)
{
    if (count >= WIDTH)
        STORE_LANES(values, to);
    for (int k = 0; count < WIDTH && k < count; k++)
        to[k] = LANE(real, values, k);
}
