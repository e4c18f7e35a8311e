#include "cli/command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static bool write_new_file(const char *path, const char *text, struct syrisc_error *err)
{
    FILE *file = fopen(path, "wx");
    if (!file && errno == EEXIST)
        return syrisc_command_fail(err, SYRISC_BAD_INPUT, "%s exists already; choose another name with -o",
                                   path);
    if (!file)
        return syrisc_command_fail(err, SYRISC_BAD_INPUT, "cannot create %s: %s", path, strerror(errno));
    bool written = fputs(text, file) >= 0;
    if (fclose(file) != 0 || !written) {
        syrisc_command_fail(err, SYRISC_FAILED, "cannot write %s: %s", path, strerror(errno));
        remove(path);
        return false;
    }
    fprintf(stderr, "Wrote %s. Next: syrisc run %s\n", path, path);
    return true;
}

static bool run(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    if (syrisc_arguments_take(arguments, "list"))
        return syrisc_print(syrisc_template(NULL, err), err);
    const char *name = arguments->operand_count ? arguments->operands[0] : "sample";
    const char *path = syrisc_arguments_take(arguments, "output");
    char *text = syrisc_template(name, err), own_path[256];
    if (!text || (path && !strcmp(path, "-")))
        return syrisc_print(text, err);
    snprintf(own_path, sizeof own_path, "%.*s.ini", (int)strcspn(name, "."), name);
    bool ok = write_new_file(path ? path : own_path, text, err);
    syrisc_free(text);
    return ok;
}

const struct syrisc_command syrisc_init_command = {
    .name = "init",
    .operands = "[TEMPLATE]",
    .help = "Write a commented scene to start from (sample).",
    .most_operands = 1,
    .flags =
        (const struct syrisc_flag[]){
            {"output", 'o', "FILE", "Where to write it (TEMPLATE.ini), or - to print it. Never overwrites."},
            {"list", 0, NULL, "List the templates."},
            {0},
        },
    .run = run,
};
