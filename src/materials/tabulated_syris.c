#include "base/memory.h"
#include "io/stack.h"
#include "materials/pickle.h"
#include "materials/tabulated.h"

#include <string.h>

/* A NumPy array. */
struct array {
    const unsigned char *bytes;
    size_t count, parts;
    struct syrisc_encoding encoding;
};

static bool view_array(struct array *self, const struct syrisc_pickled *value)
{
    static const struct {
        const char *code;
        size_t width, parts;
    } types[] = {{"f4", 4, 1}, {"f8", 8, 1}, {"c8", 4, 2}, {"c16", 8, 2}, {"i8", 8, 1}};
    bool is_buffer = syrisc_pickled_is(value->callable, "_frombuffer"); /* protocol 5 */
    const struct syrisc_pickled *type =
        is_buffer ? syrisc_pickled_item(value->arguments, 1) : syrisc_pickled_item(value->state, 2);
    const struct syrisc_pickled *data =
        is_buffer ? syrisc_pickled_item(value->arguments, 0) : syrisc_pickled_item(value->state, 4);
    for (size_t i = 0; i < SYRISC_COUNT_OF(types); i++)
        if (syrisc_pickled_is(syrisc_pickled_item(type->arguments, 0), types[i].code)) {
            size_t size = types[i].width * types[i].parts;
            struct syrisc_encoding encoding = {types[i].width,
                                               types[i].code[0] == 'i' ? SYRISC_SIGNED : SYRISC_FLOATING,
                                               syrisc_pickled_is(syrisc_pickled_item(type->state, 1), ">")};
            *self = (struct array){data->bytes, data->length / size, types[i].parts, encoding};
            return self->count && data->length % size == 0;
        }
    return false;
}

static double array_at(const struct array *self, size_t index)
{
    return syrisc_decode(self->bytes + index * self->encoding.size, self->encoding);
}

/* In keV, or 0. A Quantity's state ends with a dictionary from units to their powers. */
static double energy_unit(const struct syrisc_pickled *quantity)
{
    const struct syrisc_pickled *units = syrisc_pickled_item(quantity->state, 5);
    const struct syrisc_pickled *name = syrisc_pickled_item(syrisc_pickled_item(units, 0)->arguments, 0);
    if (units->count != 2)
        return 0;
    if (syrisc_pickled_is(name, "electron_volt") || syrisc_pickled_is(name, "eV"))
        return 1e-3;
    return syrisc_pickled_is(name, "keV") ? 1 : syrisc_pickled_is(name, "MeV") ? 1e3 : 0;
}

static bool fill(struct syrisc_tabulated **self, const struct syrisc_pickled *material,
                 struct syrisc_error *err)
{
    if (!syrisc_pickled_is(material->callable, "Material"))
        return syrisc_refuse(err, "the pickle holds no syris Material");
    const struct syrisc_pickled *quantity = syrisc_pickled_find(material->state, "_energies");
    struct array energies, indices;
    if (!view_array(&energies, quantity) ||
        !view_array(&indices, syrisc_pickled_find(material->state, "_refractive_indices")) ||
        energies.parts != 1 || indices.parts != 2 || energies.count != indices.count)
        return syrisc_refuse(err,
                             "the pickled material lacks matching arrays of energies and refractive indices");
    double unit = energy_unit(quantity);
    if (unit == 0)
        return syrisc_refuse(err, "the pickled material's energies are not in eV, keV or MeV");
    if (!(*self = syrisc_tabulated_create(energies.count, "a syris material, with beta as listed", err)))
        return false;
    for (size_t i = 0; i < energies.count; i++) {
        struct syrisc_index index = {array_at(&indices, 2 * i), array_at(&indices, 2 * i + 1)};
        if (!syrisc_tabulated_add(*self, array_at(&energies, i) * unit, index, err))
            return syrisc_error_prefix(err, "entry %zu", i + 1);
    }
    return syrisc_tabulated_finish(*self, err);
}

struct syrisc_tabulated *syrisc_tabulated_unpickle(const void *data, size_t bytes, struct syrisc_error *err)
{
    struct syrisc_pickle pickle;
    struct syrisc_tabulated *self = NULL;
    if (!syrisc_pickle_parse(&pickle, data, bytes, err) || !fill(&self, pickle.root, err)) {
        syrisc_tabulated_destroy(self);
        self = NULL;
    }
    syrisc_pickle_clear(&pickle);
    return self;
}
