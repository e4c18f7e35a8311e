/* Adds to a real that other work-items may add to as well. */
#if REAL_IS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
typedef long real_bits;
#define EXCHANGE(at, old, sum) atom_cmpxchg(at, old, as_long(sum))
#define FROM_BITS as_double
#else
typedef int real_bits;
#define EXCHANGE(at, old, sum) atomic_cmpxchg(at, old, as_int(sum))
#define FROM_BITS as_float
#endif

#if HAS_CPU_BUILTINS
#define FIRST_GUESS(at) (*(at))
#else
#define FIRST_GUESS(at) 0
#endif

INLINE void scatter(global real *sum, real value)
{
    volatile global real_bits *at = (volatile global real_bits *)sum;
    /* A GPU learns the sum from a failed exchange as quickly as from a load. */
    for (real_bits old = FIRST_GUESS(at), seen; (seen = EXCHANGE(at, old, FROM_BITS(old) + value)) != old;)
        old = seen;
}
