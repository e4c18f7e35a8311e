/* The lossless process of JPEG (T.81, annex H) for greys, which is what hospitals' archives mostly use.
 * Debian's libjpeg lacks it. */
#include "io/stack/dicom.h"

#include <string.h>

enum marker {
    LOSSLESS_FRAME = 0xC3,
    TABLES = 0xC4,
    FIRST_RESTART = 0xD0,
    START = 0xD8,
    SCAN = 0xDA,
    INTERVAL = 0xDD
};
enum { CODE_BITS = 16, TABLE_COUNT = 4 };

struct decoder {
    const unsigned char *at, *end;
    const unsigned char *tables[TABLE_COUNT]; /* 16 counts of codes by length, then their symbols */
    unsigned precision, predictor, shift;
    size_t width, height, interval;
    uint64_t bits;
    int held, invented; /* bits; the latter stand in for those past a marker */
    struct {
        unsigned char length, symbol;
    } codes[1 << CODE_BITS];
};

static size_t two_bytes(const unsigned char *at)
{
    return (size_t)at[0] << 8 | at[1];
}

static bool note_tables(struct decoder *self, const unsigned char *at, const unsigned char *end)
{
    while (end - at > CODE_BITS) {
        self->tables[*at % TABLE_COUNT] = at + 1;
        ptrdiff_t size = 1 + CODE_BITS;
        for (int length = 1; length <= CODE_BITS; length++)
            size += at[length];
        if (size > end - at)
            return false;
        at += size;
    }
    return true;
}

/* Gives every run of 16 bits the code that it begins with. */
static bool spread_codes(struct decoder *self, const unsigned char *table)
{
    const unsigned char *symbol = table + CODE_BITS;
    size_t next = 0;
    for (int length = 1; length <= CODE_BITS; length++)
        for (int i = 0; i < table[length - 1]; i++, symbol++) {
            size_t end = next + (1U << (CODE_BITS - length));
            if (end > SYRISC_COUNT_OF(self->codes) || *symbol > CODE_BITS)
                return false;
            for (; next < end; next++) {
                self->codes[next].length = (unsigned char)length;
                self->codes[next].symbol = *symbol;
            }
        }
    return true;
}

static bool read_segments(struct decoder *self)
{
    while (self->end - self->at >= 4 && *self->at == 0xFF) {
        int marker = self->at[1];
        if (marker == 0xFF || marker == START) {
            self->at += marker == START ? 2 : 1;
            continue;
        }
        size_t size = two_bytes(self->at + 2);
        if (size < 2 || size + 2 > (size_t)(self->end - self->at))
            return false;
        const unsigned char *body = self->at + 4;
        self->at += size + 2;
        if (marker == TABLES && !note_tables(self, body, self->at))
            return false;
        if (marker == INTERVAL && size == 4)
            self->interval = two_bytes(body);
        if (marker == LOSSLESS_FRAME && size == 11 && two_bytes(body + 1) == self->height &&
            two_bytes(body + 3) == self->width)
            self->precision = body[0];
        if (marker == SCAN && size == 8) {
            const unsigned char *table = self->tables[(body[2] >> 4) % TABLE_COUNT];
            self->predictor = body[3];
            self->shift = body[5] & 15;
            return table && self->shift < self->precision && self->precision <= 16 && self->predictor >= 1 &&
                   self->predictor <= 7 && self->interval % self->width == 0 && spread_codes(self, table);
        }
    }
    return false;
}

static bool next_difference(struct decoder *self, int *difference)
{
    for (; self->held < 2 * CODE_BITS; self->held += 8) {
        bool is_data = self->end - self->at >= 2 ? *self->at != 0xFF || !self->at[1]
                                                 : self->at < self->end && *self->at != 0xFF;
        self->bits = self->bits << 8 | (is_data ? *self->at : 0);
        self->invented += is_data ? 0 : 8;
        self->at += is_data ? 1 + (*self->at == 0xFF) : 0;
    }
    size_t code = self->bits >> (self->held - CODE_BITS) & 0xFFFF;
    int size = self->codes[code].symbol, extra = size % CODE_BITS;
    self->held -= self->codes[code].length + extra;
    int value = (int)(self->bits >> self->held & ((1U << extra) - 1));
    *difference = size == CODE_BITS ? 0x8000 : !size || value >> (size - 1) ? value : value + 1 - (1 << size);
    return self->codes[code].length && self->held >= self->invented;
}

static int predict(unsigned predictor, int left, int above, int corner)
{
    const int guesses[] = {left,
                           above,
                           corner,
                           left + above - corner,
                           left + ((above - corner) >> 1),
                           above + ((left - corner) >> 1),
                           (left + above) >> 1};
    return guesses[predictor - 1];
}

static bool restart(struct decoder *self)
{
    while (self->end - self->at > 2 && self->at[0] == 0xFF && self->at[1] == 0xFF)
        self->at++;
    if (self->end - self->at < 2 || self->at[0] != 0xFF || (self->at[1] & ~7) != FIRST_RESTART)
        return false;
    self->at += 2;
    self->held = self->invented = 0;
    return true;
}

static bool read_scan(struct decoder *self, uint16_t *pixels)
{
    for (size_t y = 0; y < self->height; y++) {
        bool is_first = !y || (self->interval && y * self->width % self->interval == 0);
        if (y && is_first && !restart(self))
            return false;
        uint16_t *row = pixels + y * self->width, *above = is_first ? row : row - self->width;
        for (size_t x = 0; x < self->width; x++) {
            int difference;
            if (!next_difference(self, &difference))
                return false;
            int guess = is_first ? (x ? row[x - 1] : 1 << (self->precision - self->shift - 1))
                        : x      ? predict(self->predictor, row[x - 1], above[x], above[x - 1])
                                 : above[0];
            row[x] = (uint16_t)(guess + difference);
        }
    }
    for (size_t i = 0; i < self->width * self->height; i++)
        pixels[i] = (uint16_t)(pixels[i] << self->shift);
    return true;
}

bool syrisc_lossless_jpeg_decode(const unsigned char *data, size_t bytes, size_t width, size_t height,
                                 uint16_t *pixels, struct syrisc_error *err)
{
    struct decoder *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return false;
    self->at = data;
    self->end = data + bytes;
    self->width = width;
    self->height = height;
    bool ok = read_segments(self) && read_scan(self, pixels);
    free(self);
    return ok || syrisc_refuse(err, "its JPEG is damaged, or not %zu x %zu greys", width, height);
}
