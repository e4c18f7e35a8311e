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
#define ANY(condition) any(condition)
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
