#include "io/numbering.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

static const char *stem_end(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

/* The same but for numbers, letter case and the extension. */
static bool are_alike(const char *a, const char *b)
{
    const char *a_end = stem_end(a), *b_end = stem_end(b);
    while (a < a_end && b < b_end) {
        size_t a_digits = strspn(a, DIGITS), b_digits = strspn(b, DIGITS);
        if (!(a_digits && b_digits) && tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return false;
        a += SYRISC_MAX(a_digits, 1);
        b += SYRISC_MAX(b_digits, 1);
    }
    return a == a_end && b == b_end;
}

/* Flats may come in several runs, such as before and after the scan, so there only a lone file is stray. */
static bool check_names(const struct syrisc_texts *paths, bool must_be_whole, struct syrisc_error *err)
{
    char *const *items = paths->items;
    size_t usual = 0, longest = 0;
    for (size_t first = 0, i = 0; i < paths->count; i++) {
        first = are_alike(items[first], items[i]) ? first : i;
        if (i - first > longest) {
            longest = i - first;
            usual = first;
        }
    }
    for (size_t i = 0; longest && i < paths->count; i++) {
        bool is_alone = !(i && are_alike(items[i - 1], items[i])) &&
                        !(i + 1 < paths->count && are_alike(items[i], items[i + 1]));
        if ((must_be_whole || is_alone) && !are_alike(items[usual], items[i]))
            return syrisc_refuse(err,
                                 "%s is not named like the series of %s; move it away, or choose the files "
                                 "with a pattern such as 'p_????.tif'",
                                 items[i], items[usual]);
    }
    return true;
}

/* The path's numbers are counted from 0. Gives -1 past the last. */
static long long number_in(const char *path, size_t place)
{
    const char *end = stem_end(path);
    for (path += strcspn(path, DIGITS); path < end && place; place--) {
        path += strspn(path, DIGITS);
        path += strcspn(path, DIGITS);
    }
    return path < end ? strtoll(path, NULL, 10) : -1;
}

static long long step_at(const struct syrisc_texts *paths, size_t index, size_t place)
{
    return number_in(paths->items[index], place) - number_in(paths->items[index - 1], place);
}

static bool varies(const struct syrisc_texts *paths, size_t place)
{
    for (size_t i = 1; i < paths->count; i++)
        if (step_at(paths, i, place))
            return true;
    return false;
}

/* Beside others, such as an angle or a time, a number is a counter only if it mostly rises by 1. */
static bool check_counter(const struct syrisc_texts *paths, size_t place, bool is_only,
                          struct syrisc_error *err)
{
    long long step = 0;
    size_t ones = 0;
    for (size_t i = 1; i < paths->count; i++) {
        long long rise = step_at(paths, i, place);
        if (rise <= 0 && !is_only)
            return true;
        if (!rise)
            return syrisc_refuse(err, "%s and %s have the same number", paths->items[i - 1], paths->items[i]);
        step = step ? SYRISC_MIN(step, rise) : rise;
        ones += rise == 1;
    }
    for (size_t i = 1; (is_only || 2 * ones >= paths->count) && i < paths->count; i++)
        if (step_at(paths, i, place) != step)
            return syrisc_refuse(err, "the series has a gap: number %lld is missing between %s and %s",
                                 number_in(paths->items[i - 1], place) + step, paths->items[i - 1],
                                 paths->items[i]);
    return true;
}

bool syrisc_numbering_check(const struct syrisc_texts *paths, bool must_be_whole, struct syrisc_error *err)
{
    if (!check_names(paths, must_be_whole, err))
        return false;
    if (!must_be_whole || paths->count < 2 || !are_alike(paths->items[0], paths->items[1]))
        return true;
    size_t places = 0, varying = 0;
    for (; number_in(paths->items[0], places) >= 0; places++)
        varying += varies(paths, places);
    for (size_t place = 0; place < places; place++)
        if (varies(paths, place) && !check_counter(paths, place, varying == 1, err))
            return false;
    return true;
}
