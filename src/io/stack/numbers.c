/* Turns stored numbers into pixels. */
#include "io/stack/format.h"

#include <math.h>
#include <string.h>

static inline uint64_t load_bits(const unsigned char *from, size_t size, bool big_endian)
{
    uint64_t bits = 0;
    memcpy((unsigned char *)&bits + (SYRISC_HOST_IS_BIG_ENDIAN ? 8 - size : 0), from, size);
    return big_endian == SYRISC_HOST_IS_BIG_ENDIAN ? bits : __builtin_bswap64(bits) >> (64 - 8 * size);
}

static double half_value(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double value = exponent == 31 ? (fraction ? NAN : INFINITY)
                   : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                  : ldexp(fraction, -24);
    return bits >> 15 ? -value : value;
}

static inline double load(const unsigned char *from, size_t size, struct syrisc_encoding encoding)
{
    uint64_t bits = load_bits(from, size, encoding.big_endian), sign = (uint64_t)1 << (8 * size - 1);
    if (encoding.kind == SYRISC_UNSIGNED)
        return (double)bits;
    if (encoding.kind == SYRISC_SIGNED)
        return (double)(int64_t)((bits ^ sign) - sign);
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    return size == 8 ? wide.value : size == 4 ? narrow.value : half_value(bits);
}

double syrisc_decode(const unsigned char *from, struct syrisc_encoding encoding)
{
    return load(from, encoding.size, encoding);
}

static inline __attribute__((always_inline)) void store(struct syrisc_page to, size_t at, size_t count,
                                                        const unsigned char *from, size_t stride, size_t size,
                                                        struct syrisc_encoding encoding)
{
    for (size_t i = 0; i < count; i++)
        syrisc_page_put(to, at + i, load(from + i * stride, size, encoding));
}

void syrisc_page_store(struct syrisc_page to, size_t at, size_t count, const unsigned char *from,
                       size_t stride, struct syrisc_encoding encoding)
{
    /* A constant size gives each loop plain loads. */
    if (encoding.size == 1)
        store(to, at, count, from, stride, 1, encoding);
    else if (encoding.size == 2)
        store(to, at, count, from, stride, 2, encoding);
    else if (encoding.size == 4)
        store(to, at, count, from, stride, 4, encoding);
    else
        store(to, at, count, from, stride, 8, encoding);
}

void syrisc_page_store_colours(struct syrisc_page to, size_t at, size_t count, const unsigned char *from,
                               size_t stride, size_t gap, struct syrisc_encoding encoding)
{
    for (size_t i = 0; i < count; i++) {
        double colour[3];
        for (size_t channel = 0; channel < 3; channel++)
            colour[channel] = syrisc_decode(from + i * stride + channel * gap, encoding);
        /* In this form a grey keeps its value exactly. */
        syrisc_page_put(to, at + i,
                        colour[1] + 0.299 * (colour[0] - colour[1]) + 0.114 * (colour[2] - colour[1]));
    }
}
