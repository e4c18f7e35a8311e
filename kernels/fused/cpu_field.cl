/* Moves chunks between a CPU's strip and the field. The field lies in blocks of WIDTH x WIDTH samples, which
 * every pass transposes in place, so that the next finds its own lines in the lanes. */
#include "fused/cpu_strip.cl"
#include "fused/pass.cl"

INLINE void transpose(lanes *v)
{
    UNROLL for (int size = 1; size < WIDTH; size *= 2)
    {
        lanes mixed[WIDTH];
        UNROLL for (int k = 0; k < WIDTH / 2; k++)
        {
            mixed[k] = (lanes)(v[2 * k].even, v[2 * k + 1].even);
            mixed[k + WIDTH / 2] = (lanes)(v[2 * k].odd, v[2 * k + 1].odd);
        }
        UNROLL for (int k = 0; k < WIDTH; k++) v[k] = mixed[k];
    }
}

/* Where sample `first` of a strip lies in the field; a multiple of WIDTH. */
INLINE int block_index(const pass *p, int number, int first)
{
    return p->along_y ? first * p->blocks_across + number * WIDTH : number * WIDTH * p->blocks_along + first;
}

/* A chunk's blocks: each begins at `block` in the chunk, and at `at` in the line. */
#define FOR_EACH_BLOCK(block, at, s, first)                                                                  \
    for (int at = first, block = 0; at < (s)->length; at += (s)->stages->span, block += WIDTH)

INLINE void clear_padding(const pass *p, global wave *block, int at)
{
    for (int i = max(p->extent - at, 0); i < WIDTH; i++)
        block[i] = wave_of(0, 0);
}

INLINE prefetch_range strip_prefetch(const pass *p, global const wave *field, int number, int first,
                                     int count)
{
    int skipped = first / WIDTH * WIDTH;
    return prefetch_for(field + block_index(p, number, skipped), block_index(p, 0, WIDTH),
                        first + count - skipped);
}

OUT_OF_LINE void read_chunk(const pass *p, const strip *s, global const wave *field, int number, int first)
{
    FOR_EACH_BLOCK (block, at, s, first) {
        global wave *to = s->chunk + block;
        if (at < p->extent) {
            global const wave *from = field + block_index(p, number, at);
            UNROLL for (int k = 0; k < WIDTH; k++) to[k] = from[k];
        }
        clear_padding(p, to, at);
    }
}

/* Only a chunk with padding needs a copy. */
INLINE void enter_from_field(const pass *p, const strip *s, global const wave *field, int number, int first)
{
    int span = s->stages->span;
    if (s->length - span + first + WIDTH <= p->extent) {
        enter(s, first, field + block_index(p, number, first), block_index(p, 0, span));
    } else {
        read_chunk(p, s, field, number, first);
        enter(s, first, s->chunk, WIDTH);
    }
}

INLINE void stream(lanes value, global lanes *to)
{
#if HAS_CPU_BUILTINS && __has_builtin(__builtin_nontemporal_store)
    /* The empty statements keep the compiler from merging this with a plain store in another branch. */
    __asm__ volatile("");
    __builtin_nontemporal_store(value, to);
    __asm__ volatile("");
#else
    *to = value;
#endif
}

OUT_OF_LINE void write_chunk(const pass *p, const strip *s, global wave *field, int number, int first,
                             bool is_swapped)
{
    FOR_EACH_BLOCK (block, at, s, first) {
        if (at + WIDTH <= p->keep_first || at >= p->keep_first + p->keep_count)
            continue;
        for (int part = 0; part < 2; part++) {
            global const lanes *from = (global const lanes *)(s->chunk + block) + (part ^ is_swapped);
            global lanes *to = (global lanes *)(field + block_index(p, number, at)) + part;
            lanes v[WIDTH];
            UNROLL for (int k = 0; k < WIDTH; k++) v[k] = from[2 * k];
            transpose(v);
            if (p->streams) {
                UNROLL for (int k = 0; k < WIDTH; k++) stream(v[k], to + 2 * k);
            } else {
                UNROLL for (int k = 0; k < WIDTH; k++) to[2 * k] = v[k];
            }
        }
    }
}
