/* A prefetch names blocks of the field that are needed next. They are fetched bit by bit while the
 * butterflies compute, since one core alone waits longer for memory than it takes to transform. */
#include "fused/wave.cl"

typedef struct {
    global const char *next;
    long gap; /* from the end of a block to the next */
    int left; /* cache lines */
} prefetch_range;

enum { CACHE_LINE = 64, BLOCK_LINES = WIDTH * sizeof(wave) / CACHE_LINE, LINES_AT_ONCE = WIDTH / 4 };

INLINE prefetch_range prefetch_for(global const wave *first, long block_step, int samples)
{
    return (prefetch_range){(global const char *)first, (block_step - WIDTH) * sizeof(wave),
                            (samples + WIDTH - 1) / WIDTH * BLOCK_LINES};
}

INLINE void fetch_line(global const void *address)
{
#if HAS_CPU_BUILTINS && __has_builtin(__builtin_prefetch)
    __builtin_prefetch((const void *)(size_t)address, 0, 2);
#endif
}

INLINE void fetch_some(prefetch_range *e)
{
    if (e->left <= 0)
        return;
    UNROLL for (int i = 0; i < LINES_AT_ONCE; i++) fetch_line(e->next + i * CACHE_LINE);
    e->left -= LINES_AT_ONCE;
    e->next += LINES_AT_ONCE * CACHE_LINE + (e->left % (uint)BLOCK_LINES ? 0 : e->gap);
}
