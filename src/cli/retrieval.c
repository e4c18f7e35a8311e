#include "cli/retrieval.h"

#include "cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char *retrieve(struct syrisc_context *context, const struct syrisc_arguments *arguments,
                      const char *method, struct syrisc_error *err)
{
    size_t count = 0;
    while (arguments->options[count])
        count++;
    const char **options = calloc(count + 2, sizeof *options);
    char *input = NULL, *report = NULL;
    if (options && asprintf(&input, "input=%s", arguments->operands[arguments->operand_count - 1]) >= 0) {
        for (size_t i = 0; i < count; i++)
            options[i] = arguments->options[i];
        options[count] = input;
        report = method ? syrisc_retrieve(context, method, options, err)
                        : syrisc_reconstruct(context, options, err);
        free(input);
    } else {
        syrisc_command_fail(err, SYRISC_FAILED, "out of memory");
    }
    free(options);
    return report;
}

bool syrisc_command_retrieve(struct syrisc_arguments *arguments, const char *method, struct syrisc_error *err)
{
    bool quiet = false;
    while (syrisc_arguments_take(arguments, "quiet"))
        quiet = true;
    struct syrisc_context *context = syrisc_arguments_context(arguments, 0, 1, err);
    struct syrisc_progress_bar bar = {0};
    if (context && !quiet && isatty(STDERR_FILENO))
        syrisc_context_on_progress(context, syrisc_progress_draw, &bar);
    char *report = context ? retrieve(context, arguments, method, err) : NULL;
    syrisc_progress_erase(&bar);
    if (report && quiet)
        *report = '\0';
    bool ok = syrisc_print(report, err);
    syrisc_context_destroy(context);
    return ok;
}
