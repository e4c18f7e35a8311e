#include "materials/pickle.h"
#include "base/limits.h"
#include "base/memory.h"

#include <string.h>

static const struct syrisc_pickled none = {.callable = &none, .arguments = &none, .state = &none};

enum action {
    UNSUPPORTED,
    SKIP,
    ATOM,
    BYTES,
    TUPLE,
    MARKED_TUPLE,
    MARK,
    APPEND,
    MARKED_APPEND,
    PUT,
    MEMOIZE,
    GET,
    GLOBAL,
    STACK_GLOBAL,
    CALL,
    BUILD,
    STOP
};

/* `width` is the size of the little-endian number after the opcode; `operands` are taken from the stack. */
static const struct opcode {
    unsigned char action, width, operands;
} opcodes[256] = {
    [0x80] = {SKIP, 1, 0},         /* PROTO */
    [0x95] = {SKIP, 8, 0},         /* FRAME */
    [0x98] = {SKIP, 0, 0},         /* READONLY_BUFFER */
    ['N'] = {ATOM, 0, 0},          /* NONE */
    [0x88] = {ATOM, 0, 0},         /* NEWTRUE */
    [0x89] = {ATOM, 0, 0},         /* NEWFALSE */
    ['K'] = {ATOM, 1, 0},          /* BININT1 */
    ['M'] = {ATOM, 2, 0},          /* BININT2 */
    ['J'] = {ATOM, 4, 0},          /* BININT */
    ['G'] = {ATOM, 8, 0},          /* BINFLOAT */
    [0x8A] = {BYTES, 1, 0},        /* LONG1 */
    [0x8C] = {BYTES, 1, 0},        /* SHORT_BINUNICODE */
    ['X'] = {BYTES, 4, 0},         /* BINUNICODE */
    ['U'] = {BYTES, 1, 0},         /* SHORT_BINSTRING */
    ['T'] = {BYTES, 4, 0},         /* BINSTRING */
    ['C'] = {BYTES, 1, 0},         /* SHORT_BINBYTES */
    ['B'] = {BYTES, 4, 0},         /* BINBYTES */
    [0x96] = {BYTES, 8, 0},        /* BYTEARRAY8 */
    [')'] = {TUPLE, 0, 0},         /* EMPTY_TUPLE */
    [']'] = {TUPLE, 0, 0},         /* EMPTY_LIST */
    ['}'] = {TUPLE, 0, 0},         /* EMPTY_DICT */
    [0x85] = {TUPLE, 0, 1},        /* TUPLE1 */
    [0x86] = {TUPLE, 0, 2},        /* TUPLE2 */
    [0x87] = {TUPLE, 0, 3},        /* TUPLE3 */
    ['t'] = {MARKED_TUPLE, 0, 0},  /* TUPLE */
    ['('] = {MARK, 0, 0},          /* MARK */
    ['a'] = {APPEND, 0, 2},        /* APPEND */
    ['s'] = {APPEND, 0, 3},        /* SETITEM */
    ['e'] = {MARKED_APPEND, 0, 0}, /* APPENDS */
    ['u'] = {MARKED_APPEND, 0, 0}, /* SETITEMS */
    ['q'] = {PUT, 1, 1},           /* BINPUT */
    ['r'] = {PUT, 4, 1},           /* LONG_BINPUT */
    [0x94] = {MEMOIZE, 0, 1},      /* MEMOIZE */
    ['h'] = {GET, 1, 0},           /* BINGET */
    ['j'] = {GET, 4, 0},           /* LONG_BINGET */
    ['c'] = {GLOBAL, 0, 0},        /* GLOBAL */
    [0x93] = {STACK_GLOBAL, 0, 2}, /* STACK_GLOBAL */
    ['R'] = {CALL, 0, 2},          /* REDUCE */
    [0x81] = {CALL, 0, 2},         /* NEWOBJ */
    ['b'] = {BUILD, 0, 2},         /* BUILD */
    ['.'] = {STOP, 0, 1},          /* STOP */
};

struct machine {
    struct syrisc_pickle *pickle;
    const unsigned char *at, *end;
    struct syrisc_pickled stack, memo;
    size_t marks[SYRISC_MAX_NESTING], mark_count, pushes;
    struct syrisc_error *err;
};

static bool refuse_damage(const struct machine *self)
{
    return syrisc_refuse(self->err, "the pickle is damaged");
}

static bool take(struct machine *self, uint64_t length, const unsigned char **bytes)
{
    if (length > (uint64_t)(self->end - self->at))
        return syrisc_refuse(self->err, "the pickle is cut off");
    *bytes = self->at;
    self->at += length;
    return true;
}

static bool store(struct machine *self, struct syrisc_pickled *list, size_t index,
                  struct syrisc_pickled *value)
{
    if (!syrisc_reserve(&list->items, &list->capacity, index + 1, sizeof *list->items, self->err))
        return false;
    list->items[index] = value;
    list->count = SYRISC_MAX(list->count, index + 1);
    return true;
}

static bool refuse_count(const struct machine *self)
{
    return syrisc_refuse(self->err, "the pickle holds more than %d objects", SYRISC_MAX_PICKLE_OBJECTS);
}

static bool push(struct machine *self, struct syrisc_pickled *value)
{
    if (++self->pushes > SYRISC_MAX_PICKLE_OBJECTS)
        return refuse_count(self);
    return value && store(self, &self->stack, self->stack.count, value);
}

static struct syrisc_pickled *make(struct machine *self, enum syrisc_pickled_kind kind)
{
    struct syrisc_pickled *value = syrisc_calloc(1, sizeof *value, self->err);
    if (value) {
        *value = none;
        value->kind = kind;
        value->made_before = self->pickle->newest;
        self->pickle->newest = value;
    }
    return value;
}

static bool push_bytes(struct machine *self, uint64_t length)
{
    struct syrisc_pickled *value = make(self, SYRISC_PICKLED_BYTES);
    if (!value || !take(self, length, &value->bytes))
        return false;
    value->length = (size_t)length;
    return push(self, value);
}

/* Only the name counts, since modules move between versions of NumPy. */
static bool push_global(struct machine *self)
{
    const unsigned char *skipped, *end = memchr(self->at, '\n', (size_t)(self->end - self->at));
    if (!end || !take(self, (uint64_t)(end - self->at) + 1, &skipped) ||
        !(end = memchr(self->at, '\n', (size_t)(self->end - self->at))))
        return refuse_damage(self);
    return push_bytes(self, (uint64_t)(end - self->at)) && take(self, 1, &skipped);
}

/* Moves the top of the stack, from `first` on, to the end of `list`. */
static bool move_items(struct machine *self, size_t first, struct syrisc_pickled *list)
{
    for (size_t i = first; i < self->stack.count; i++)
        if (!store(self, list, list->count, self->stack.items[i]))
            return false;
    self->stack.count = first;
    return true;
}

static bool push_tuple(struct machine *self, size_t first)
{
    struct syrisc_pickled *tuple = make(self, SYRISC_PICKLED_ITEMS);
    return tuple && move_items(self, first, tuple) && push(self, tuple);
}

static bool push_call(struct machine *self)
{
    struct syrisc_pickled *call = make(self, SYRISC_PICKLED_CALL);
    if (!call)
        return false;
    call->arguments = self->stack.items[--self->stack.count];
    call->callable = self->stack.items[--self->stack.count];
    return push(self, call);
}

static size_t stack_floor(const struct machine *self)
{
    return self->mark_count ? self->marks[self->mark_count - 1] : 0;
}

static bool close_mark(struct machine *self, enum action action)
{
    if (!self->mark_count)
        return refuse_damage(self);
    size_t first = self->marks[--self->mark_count];
    if (action == MARKED_TUPLE)
        return push_tuple(self, first);
    return first > stack_floor(self) ? move_items(self, first, self->stack.items[first - 1])
                                     : refuse_damage(self);
}

/* Acts on the values from `first` on, of which there is at least one. */
static bool act_on_operands(struct machine *self, enum action action, uint64_t number, size_t first)
{
    struct syrisc_pickled **operands = self->stack.items + first;
    if (action == APPEND)
        return move_items(self, first + 1, operands[0]);
    if (action == CALL)
        return push_call(self);
    if (action == PUT || action == MEMOIZE) {
        number = action == PUT ? number : self->memo.count;
        return number < SYRISC_MAX_PICKLE_OBJECTS ? store(self, &self->memo, (size_t)number, operands[0])
                                                  : refuse_count(self);
    }
    if (action == STACK_GLOBAL)
        operands[0] = operands[1];
    else if (action == BUILD)
        operands[0]->state = operands[1];
    else
        self->pickle->root = operands[0];
    self->stack.count = first + 1;
    return true;
}

static bool act(struct machine *self, struct opcode opcode, uint64_t number)
{
    if (self->stack.count < stack_floor(self) + opcode.operands)
        return refuse_damage(self);
    size_t first = self->stack.count - opcode.operands;
    switch (opcode.action) {
    case SKIP:
        return true;
    case ATOM:
        return push(self, make(self, SYRISC_PICKLED_ATOM));
    case BYTES:
        return push_bytes(self, number);
    case GLOBAL:
        return push_global(self);
    case TUPLE:
        return push_tuple(self, first);
    case MARK:
        if (self->mark_count == SYRISC_MAX_NESTING)
            return syrisc_refuse(self->err, "the pickle nests more than %d deep", SYRISC_MAX_NESTING);
        self->marks[self->mark_count++] = self->stack.count;
        return true;
    case MARKED_TUPLE:
    case MARKED_APPEND:
        return close_mark(self, opcode.action);
    case GET:
        return number < self->memo.count && self->memo.items[number] ? push(self, self->memo.items[number])
                                                                     : refuse_damage(self);
    default:
        return first < self->stack.count ? act_on_operands(self, opcode.action, number, first)
                                         : refuse_damage(self);
    }
}

static bool step(struct machine *self)
{
    const unsigned char *code, *digits;
    if (!take(self, 1, &code))
        return false;
    struct opcode opcode = opcodes[*code];
    if (opcode.action == UNSUPPORTED)
        return syrisc_refuse(self->err, "the pickle uses opcode 0x%02x, which no saved material needs",
                             *code);
    if (!take(self, opcode.width, &digits))
        return false;
    uint64_t number = 0;
    for (size_t i = opcode.width; i-- > 0;)
        number = number << 8 | digits[i];
    return act(self, opcode, number);
}

bool syrisc_pickle_recognise(const void *data, size_t bytes)
{
    const unsigned char *start = data;
    return bytes >= 2 && start[0] == 0x80 && start[1] >= 2 && start[1] <= 5;
}

bool syrisc_pickle_parse(struct syrisc_pickle *self, const void *data, size_t bytes, struct syrisc_error *err)
{
    *self = (struct syrisc_pickle){0};
    if (bytes > SYRISC_MAX_PICKLE_BYTES)
        return syrisc_refuse(err, "the pickle is larger than %ld MiB", SYRISC_MAX_PICKLE_BYTES >> 20);
    struct machine machine = {
        .pickle = self, .at = data, .end = (const unsigned char *)data + bytes, .err = err};
    while (!self->root && step(&machine))
        ;
    free(machine.stack.items);
    free(machine.memo.items);
    return self->root;
}

void syrisc_pickle_clear(struct syrisc_pickle *self)
{
    while (self->newest) {
        struct syrisc_pickled *value = self->newest;
        self->newest = value->made_before;
        free(value->items);
        free(value);
    }
    self->root = NULL;
}

const struct syrisc_pickled *syrisc_pickled_item(const struct syrisc_pickled *self, size_t index)
{
    return index < self->count ? self->items[index] : &none;
}

const struct syrisc_pickled *syrisc_pickled_find(const struct syrisc_pickled *self, const char *key)
{
    for (size_t i = 0; i + 1 < self->count; i += 2)
        if (syrisc_pickled_is(self->items[i], key))
            return self->items[i + 1];
    return &none;
}

bool syrisc_pickled_is(const struct syrisc_pickled *self, const char *text)
{
    return self->kind == SYRISC_PICKLED_BYTES && self->length == strlen(text) &&
           memcmp(self->bytes, text, self->length) == 0;
}
