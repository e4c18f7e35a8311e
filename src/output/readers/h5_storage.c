/* Finds the parts of an array that lie in other files. HDF5 reads a missing one as zeros. */
#include "base/limits.h"
#include "base/memory.h"
#include "output/readers/h5_array.h"

#include <string.h>
#include <unistd.h>

bool syrisc_h5_refuse_unreadable(const char *what, struct syrisc_error *err)
{
    return syrisc_refuse(
        err,
        "%s is damaged, or in a format too new for HDF5 %d.%d; with h5py, write it without libver=\"latest\"",
        what, H5_VERS_MAJOR, H5_VERS_MINOR);
}

bool syrisc_h5_check_links(const struct syrisc_h5 *file, const char *path, struct syrisc_error *err)
{
    for (size_t end = 0; path[end];) {
        end += 1 + strcspn(path + end + 1, "/");
        struct syrisc_path part = syrisc_path("%.*s", (int)end, path), value = {""};
        H5L_info_t link;
        if (H5Lget_info(file->file, part.text, &link, H5P_DEFAULT) < 0)
            return true;
        if (H5Oclose(H5Oopen(file->file, part.text, H5P_DEFAULT)) >= 0)
            continue;
        if (link.type == H5L_TYPE_HARD)
            return syrisc_h5_refuse_unreadable(part.text, err);
        const char *other = "this file", *target = value.text;
        H5Lget_val(file->file, part.text, value.text, sizeof value.text - 1, H5P_DEFAULT);
        if (link.type == H5L_TYPE_EXTERNAL)
            H5Lunpack_elink_val(value.text, SYRISC_MIN(link.u.val_size, sizeof value.text), NULL, &other,
                                &target);
        return syrisc_refuse(err, "%s is a link to %s in %s, which is missing", part.text, target, other);
    }
    return true;
}

/* Looks where HDF5 does, in its order. Empty where the file is nowhere. */
static struct syrisc_path find_source(const char *holder, const char *name)
{
    if (!strcmp(name, "."))
        return syrisc_path("%s", holder);
    if (name[0] == '/' && access(name, F_OK) == 0)
        return syrisc_path("%s", name);
    if (name[0] == '/')
        name = strrchr(name, '/') + 1;
    char *real = realpath(holder, NULL);
    const char *prefix = getenv("HDF5_VDS_PREFIX"), *true_holder = real ? real : holder;
    const struct syrisc_name given = syrisc_name_parse(holder), resolved = syrisc_name_parse(true_holder);
    const struct syrisc_path places[] = {syrisc_path("%s/%s", prefix ? prefix : "", name),
                                         syrisc_name_beside(&given, name), syrisc_path("%s", name),
                                         syrisc_name_beside(&resolved, name)};
    free(real);
    for (size_t i = prefix ? 0 : 1; i < SYRISC_COUNT_OF(places); i++)
        if (access(places[i].text, F_OK) == 0)
            return places[i];
    return (struct syrisc_path){""};
}

/* Whether the source has all that the mapping takes from it, as it has not after an aborted scan. */
static bool is_long_enough(hid_t properties, size_t index, hid_t source)
{
    hid_t taken = H5Pget_virtual_srcspace(properties, index),
          filled = H5Pget_virtual_vspace(properties, index), space = H5Dget_space(source);
    hsize_t first[H5S_MAX_RANK], last[H5S_MAX_RANK], lengths[H5S_MAX_RANK];
    int axes = H5Sget_simple_extent_dims(space, lengths, NULL);
    bool ok = true;
    if (H5Sget_select_type(taken) == H5S_SEL_ALL)
        ok = H5Sget_select_npoints(filled) <= H5Sget_simple_extent_npoints(space);
    else if (H5Sget_simple_extent_ndims(taken) == axes && H5Sget_select_bounds(taken, first, last) >= 0)
        for (int axis = 0; axis < axes; axis++)
            ok = ok && (last[axis] < lengths[axis] || last[axis] == H5S_UNLIMITED);
    H5Sclose(space);
    H5Sclose(filled);
    H5Sclose(taken);
    return ok;
}

struct search {
    size_t depth, parts;
    struct syrisc_path first; /* the file that was opened */
    struct syrisc_texts *files;
};

static bool check_storage(hid_t dataset, struct search *search, struct syrisc_error *err);

/* A part's name may hold %b for its number, and %% for a per cent sign. */
static struct syrisc_path expand(const char *pattern, size_t number, bool *is_numbered)
{
    struct syrisc_path name = {""};
    for (const char *sign; (sign = strchr(pattern, '%')) && sign[1]; pattern = sign + 2) {
        name = syrisc_path("%s%.*s", name.text, (int)(sign - pattern), pattern);
        name = sign[1] == 'b' ? syrisc_path("%s%zu", name.text, number) : syrisc_path("%s%%", name.text);
        *is_numbered |= sign[1] == 'b';
    }
    return syrisc_path("%s%s", name.text, pattern);
}

/* An array of numbered parts ends before the first that is missing. */
static bool check_parts(const char *holder, hid_t properties, size_t index, struct search *search,
                        struct syrisc_error *err)
{
    struct syrisc_path names = {""}, inners = {""};
    H5Pget_virtual_filename(properties, index, names.text, sizeof names.text - 1);
    H5Pget_virtual_dsetname(properties, index, inners.text, sizeof inners.text - 1);
    for (size_t number = 0;; number++, search->parts++) {
        bool is_numbered = false;
        struct syrisc_path name = expand(names.text, number, &is_numbered),
                           inner = expand(inners.text, number, &is_numbered),
                           path = find_source(holder, name.text);
        if (!path.text[0])
            return is_numbered || syrisc_refuse(err, "a part of it lies in %s, which is missing", name.text);
        struct syrisc_h5 file = syrisc_h5_open(path.text, false);
        hid_t source = H5Dopen2(file.file, inner.text, H5P_DEFAULT);
        bool ok = source < 0 ? is_numbered || (syrisc_h5_check_links(&file, inner.text, err) &&
                                               syrisc_refuse(err, "it is missing, or the file is damaged"))
                             : (is_numbered || is_long_enough(properties, index, source) ||
                                syrisc_refuse(err, "it is cut short")) &&
                                   check_storage(source, search, err);
        H5Dclose(source);
        syrisc_h5_close(&file);
        if (!ok)
            return search->depth == 1 && syrisc_error_prefix(err, "its part %s in %s", inner.text, path.text);
        if (source < 0 || !is_numbered)
            return true;
    }
}

static bool list_file(struct search *search, const char *path, struct syrisc_error *err)
{
    const struct syrisc_texts *files = search->files;
    return !strcmp(path, search->first.text) ||
           (files->count && !strcmp(path, files->items[files->count - 1])) ||
           syrisc_texts_add(search->files, err, "%s", path);
}

/* Of an array whose values lie in files of bare numbers. */
static bool list_raw_files(hid_t properties, struct search *search, struct syrisc_error *err)
{
    bool ok = true;
    for (int i = 0, count = H5Pget_external_count(properties); ok && i < count; i++) {
        struct syrisc_path name = {""};
        H5Pget_external(properties, (unsigned)i, sizeof name.text - 1, name.text, NULL, NULL);
        ok = access(name.text, F_OK) != 0 || list_file(search, name.text, err);
    }
    return ok;
}

static bool check_storage(hid_t dataset, struct search *search, struct syrisc_error *err)
{
    hid_t properties = H5Dget_create_plist(dataset);
    size_t count = 0;
    struct syrisc_path holder = {""};
    H5Fget_name(dataset, holder.text, sizeof holder.text - 1);
    if (H5Pget_layout(properties) == H5D_VIRTUAL)
        H5Pget_virtual_count(properties, &count);
    search->parts += count;
    bool ok = ++search->depth <= SYRISC_MAX_VIRTUAL_DEPTH && search->parts <= SYRISC_MAX_FRAMES
                  ? syrisc_h5_check_filters(properties, err) && list_file(search, holder.text, err) &&
                        list_raw_files(properties, search, err)
                  : syrisc_refuse(err, "a virtual dataset can have at most %d parts, %d deep",
                                  SYRISC_MAX_FRAMES, SYRISC_MAX_VIRTUAL_DEPTH);
    for (size_t i = 0; ok && i < count; i++)
        ok = check_parts(holder.text, properties, i, search, err);
    search->depth--;
    H5Pclose(properties);
    return ok;
}

bool syrisc_h5_check_storage(const struct syrisc_h5 *file, hid_t dataset, struct syrisc_texts *other_files,
                             struct syrisc_error *err)
{
    struct search search = {.files = other_files};
    H5Fget_name(file->file, search.first.text, sizeof search.first.text - 1);
    return check_storage(dataset, &search, err);
}
