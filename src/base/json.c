#include "base/json.h"

#include <math.h>
#include <stdlib.h>

json_t *syrisc_json_text(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    if (value || !text)
        return value;
    struct syrisc_string valid = {0};
    for (; *text; text++)
        syrisc_string_printf(&valid, *text & 0x80 ? "\xEF\xBF\xBD" : "%c", *text);
    value = valid.failed ? NULL : json_string(valid.data);
    free(valid.data);
    return value;
}

json_t *syrisc_json_number(double value)
{
    if (fabs(value) < 1e15 && value == rint(value))
        return json_integer((json_int_t)value);
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *syrisc_json_pair(double x, double y)
{
    return json_pack("[oo]", syrisc_json_number(x), syrisc_json_number(y));
}

json_t *syrisc_json_texts(const struct syrisc_texts *texts)
{
    json_t *array = json_array();
    for (size_t i = 0; i < texts->count; i++)
        syrisc_json_add(&array, syrisc_json_text(texts->items[i]));
    return array;
}

void syrisc_json_add(json_t **whole, json_t *part)
{
    if (json_is_array(*whole) ? json_array_append(*whole, part) : json_object_update(*whole, part)) {
        json_decref(*whole);
        *whole = NULL;
    }
    json_decref(part);
}

void syrisc_json_put(json_t **object, const char *name, json_t *value)
{
    json_t *text = syrisc_json_text(name);
    syrisc_json_add(object, json_pack("{so}", json_string_value(text), value));
    json_decref(text);
}

json_t *syrisc_json_object(const struct syrisc_json_member *members)
{
    json_t *object = json_object();
    for (; members->name; members++)
        syrisc_json_add(&object, json_pack("{so}", members->name, members->value));
    return object;
}

static int append(const char *data, size_t length, void *text)
{
    syrisc_string_append(text, data, length);
    return 0;
}

static void dump(struct syrisc_string *text, json_t *value, size_t flags)
{
    if (json_dump_callback(value, append, text, flags | JSON_REAL_PRECISION(15)) != 0)
        text->failed = true;
    json_decref(value);
}

void syrisc_string_json(struct syrisc_string *text, json_t *value)
{
    dump(text, value, 0);
}

char *syrisc_json_finish(json_t *value, struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    dump(&text, value, JSON_INDENT(2));
    syrisc_string_append(&text, "\n", 1);
    return syrisc_string_finish(&text, err);
}
