#include "cli/usage.h"

static bool run(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    if (syrisc_arguments_take(arguments, "man"))
        return syrisc_write_manual(stdout, err);
    if (syrisc_arguments_take(arguments, "completion"))
        return syrisc_write_completion(stdout, err);
    enum syrisc_format format = syrisc_arguments_take(arguments, "markdown")
                                    ? SYRISC_AS_MARKDOWN
                                    : syrisc_arguments_format(arguments);
    const char *topic = arguments->operand_count ? arguments->operands[0] : NULL;
    const struct syrisc_command *command =
        topic && format == SYRISC_AS_TEXT ? syrisc_command_find(topic) : NULL;
    char *text = syrisc_help(topic, format, err);
    /* "material" is both a command and a section. */
    if (command)
        syrisc_write_usage(stdout, command);
    else if (!topic && format == SYRISC_AS_TEXT)
        syrisc_write_overview(stdout);
    if (text && format == SYRISC_AS_TEXT && (command || !topic))
        putchar('\n');
    return (command && !text) || syrisc_print(text, err);
}

const struct syrisc_command syrisc_help_command = {
    .name = "help",
    .operands = "[SECTION]",
    .help = "List the sections of a scene, or the keys of one.",
    .most_operands = 1,
    .flags =
        (const struct syrisc_flag[]){
            SYRISC_JSON_FLAG,
            {"markdown", 0, NULL, "Print Markdown; without a section, the whole key reference."},
            {"man", 0, NULL, "Print the man page."},
            {"completion", 0, NULL, "Print the completion script for bash."},
            {0},
        },
    .run = run,
};
