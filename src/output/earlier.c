#include "output/earlier.h"

#include "io/paths.h"
#include "io/save.h"
#include "output/readers/h5_values.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that only links to a result, or to which someone added a group, is not ours to replace. */
static herr_t find_other_group(hid_t group, const char *name, const H5L_info_t *info, void *user)
{
    (void)group, (void)user;
    return info->type != H5L_TYPE_HARD ||
           (strncmp(name, "entry", strlen("entry")) != 0 &&
            !strstr(" exchange implements measurement process ", syrisc_path(" %s ", name).text));
}

static char *read_h5_record(const char *path)
{
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    struct syrisc_h5 file = syrisc_h5_open(path, false);
    char *text = NULL;
    if (!file.failed && !H5Literate(file.file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, find_other_group, NULL) &&
        !(text = syrisc_h5_get_text(&file, "/process/syrisc/record", NULL)))
        text = syrisc_h5_get_text(&file, "/entry0000/syrisc/record", NULL);
    syrisc_h5_close(&file);
    syrisc_h5_restore(printer);
    return text;
}

/* Whether syrisc wrote the file. Clear the record either way. */
static bool read_record(struct syrisc_record *record, const char *path)
{
    struct syrisc_error ignored;
    if (!syrisc_record_read(record, path, &ignored))
        return false;
    char *text = record->text ? NULL : read_h5_record(path);
    return text ? syrisc_record_parse(record, text, &ignored) : record->text != NULL;
}

static bool is_of_output(const struct syrisc_record *record, const struct syrisc_name *name)
{
    return syrisc_names_agree(record->place.output, name->base);
}

static bool is_first_file(const struct syrisc_record *record)
{
    return !syrisc_name_parse(record->place.output).counter && !record->place.first_page &&
           (!record->dataset.frame_count || !record->place.offset ||
            record->frames->kind == SYRISC_PROJECTION);
}

bool syrisc_earlier_check_file(const struct syrisc_name *name, const char *relative, bool force,
                               struct syrisc_error *err)
{
    struct syrisc_path path = syrisc_name_beside(name, relative);
    struct stat status;
    if (force || stat(path.text, &status) != 0 || !status.st_size)
        return true;
    struct syrisc_record record;
    bool ok = read_record(&record, path.text);
    /* The user named only the first file, so any other may replace only what this output wrote before. */
    if (!ok)
        syrisc_refuse_foreign(path.text, err);
    else if (!name->counter && !is_of_output(&record, name) &&
             (strcmp(relative, name->base) != 0 || !is_first_file(&record)))
        ok = syrisc_refuse(
            err, "it would replace %s, which belongs to the output %s; choose another name, or add --force",
            path.text, record.place.output);
    syrisc_record_clear(&record);
    return ok;
}

/* Frames of the same scene stay in a series: they are another part of the scan, from a run with --frames. */
static bool is_stale(const struct syrisc_output *output, const char *relative)
{
    const struct syrisc_dataset *dataset = output->dataset;
    struct syrisc_record record;
    bool stale = read_record(&record, syrisc_name_beside(&output->name, relative).text) &&
                 (output->name.counter ? !syrisc_datasets_share_scene(&record.dataset, dataset)
                                       : is_of_output(&record, &output->name));
    syrisc_record_clear(&record);
    return stale;
}

static bool list_in_series(const struct syrisc_output *output, size_t kind, struct syrisc_texts *stale,
                           struct syrisc_error *err)
{
    DIR *folder = opendir(syrisc_name_beside(&output->name, syrisc_series_folders[kind]).text);
    if (!folder)
        return true;
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        struct syrisc_path member = syrisc_path("%s/%s", syrisc_series_folders[kind], entry->d_name);
        if (syrisc_name_matches(&output->name, entry->d_name) && is_stale(output, member.text))
            ok = syrisc_texts_add(stale, err, "%s", member.text);
    }
    closedir(folder);
    return ok;
}

static bool list_parts(const struct syrisc_output *output, size_t kind, struct syrisc_texts *stale,
                       struct syrisc_error *err)
{
    size_t part =
        (output->counts[kind] * output->planes + output->pages_per_file - 1) / output->pages_per_file;
    for (; is_stale(output, syrisc_name_part(&output->name, kind, part).text); part++)
        if (!syrisc_texts_add(stale, err, "%s", syrisc_name_part(&output->name, kind, part).text))
            return false;
    return true;
}

bool syrisc_earlier_list_stale(const struct syrisc_output *output, struct syrisc_texts *stale,
                               struct syrisc_error *err)
{
    if (output->format->draw) {
        struct syrisc_path next = output->format->name(output, 1);
        return !is_stale(output, next.text) || syrisc_texts_add(stale, err, "%s", next.text);
    }
    for (size_t kind = 0; kind < 3 && output->format->separates_kinds; kind++)
        if (!(output->name.counter ? list_in_series : list_parts)(output, kind, stale, err))
            return false;
    return true;
}

static bool check_series(const struct syrisc_output *output, struct syrisc_error *err)
{
    struct syrisc_texts stale = {0};
    bool ok = list_in_series(output, SYRISC_PROJECTION, &stale, err) &&
              (!stale.count ||
               syrisc_refuse(err,
                             "%s is from a scene with other keys or input files, and --frames adds only to a "
                             "series of the same scene; use that scene, choose another folder, or remove the "
                             "earlier frames",
                             syrisc_name_beside(&output->name, stale.items[0]).text));
    syrisc_texts_clear(&stale);
    return ok;
}

/* A picture's record has the count of its frames, but not their numbers. */
static bool check_frames_return(const struct syrisc_output *output, const struct syrisc_record *record,
                                struct syrisc_error *err)
{
    size_t first = output->dataset->frames[output->first[SYRISC_PROJECTION]].number, held = first;
    size_t step = syrisc_dataset_frame_step(output->dataset),
           held_step = syrisc_dataset_frame_step(&record->dataset);
    size_t end = first + step * (output->counts[SYRISC_PROJECTION] - 1) + 1,
           count = record->place.counts[SYRISC_PROJECTION];
    for (size_t i = record->dataset.frame_count; i-- > 0;)
        if (record->frames[i].kind == SYRISC_PROJECTION)
            held = record->frames[i].number;
    bool returns =
        first <= held && (held - first) % step == 0 &&
        (count < 2 ? held + count <= end : held + (count - 1) * held_step < end && held_step % step == 0);
    return !record->dataset.is_series || returns ||
           syrisc_refuse(
               err,
               "it holds %zu frame%s, which --frames %zu:%zu%s would not bring back; remove it, give "
               "each part its own name, or write a numbered series such as 'scan/p_####.tif', to "
               "which parts add",
               count, count > 1 ? "s" : "", first, end, step > 1 ? syrisc_path(":%zu", step).text : "");
}

bool syrisc_earlier_check_part(const struct syrisc_output *output, struct syrisc_error *err)
{
    if (output->name.counter)
        return check_series(output, err);
    struct syrisc_record record = {0};
    bool ok = output->is_shared || !read_record(&record, output->name.path) ||
              check_frames_return(output, &record, err);
    syrisc_record_clear(&record);
    return ok;
}
