#include "cli/usage.h"

#include <string.h>

enum { LABEL_WIDTH = 28, PAGE_WIDTH = 100 };

const struct syrisc_command *syrisc_command_find(const char *name)
{
    for (const struct syrisc_command *const *command = syrisc_commands; *command; command++)
        if (!strcmp((*command)->name, name))
            return *command;
    return NULL;
}

/* Goes on from `column` to the indent, on a new line if need be, and wraps there. */
static void write_wrapped(FILE *stream, int column, int indent, const char *text)
{
    bool line_is_full = column && column + 2 > indent;
    while (*text) {
        int length = (int)strcspn(text, " \n");
        if (line_is_full || (column > indent && column + 1 + length > PAGE_WIDTH)) {
            fputc('\n', stream);
            column = 0;
        }
        column += fprintf(stream, "%*s%.*s", column > indent ? 1 : indent - column, "", length, text);
        line_is_full = text[length] == '\n';
        text += length + (text[length] != '\0');
    }
    fputc('\n', stream);
}

void syrisc_write_overview(FILE *stream)
{
    fputs("syrisc: " SYRISC_TAGLINE "\n\nUsage: syrisc COMMAND [FLAG]...\n\n", stream);
    for (const struct syrisc_command *const *command = syrisc_commands; *command; command++) {
        int column =
            fprintf(stream, "  %s %s", (*command)->name, (*command)->operands ? (*command)->operands : "");
        write_wrapped(stream, column, LABEL_WIDTH, (*command)->help);
    }
    fputs("\nTo begin:  syrisc init && syrisc run sample.ini\n"
          "More:      syrisc COMMAND --help, syrisc help SECTION, syrisc --version\n",
          stream);
}

void syrisc_write_usage(FILE *stream, const struct syrisc_command *command)
{
    bool has_operands = command->operands && *command->operands;
    fprintf(stream, "Usage: syrisc %s%s%s%s\n\n", command->name, has_operands ? " " : "",
            has_operands ? command->operands : "", command->flags ? " [FLAG]..." : "");
    write_wrapped(stream, 0, 0, command->help);
    if (command->flags)
        fputc('\n', stream);
    for (const struct syrisc_flag *flag = command->flags; flag && flag->name; flag++) {
        int column = flag->letter ? fprintf(stream, "  -%c, ", flag->letter) : fprintf(stream, "  ");
        column +=
            fprintf(stream, "--%s%s%s", flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
        write_wrapped(stream, column, LABEL_WIDTH, flag->help);
    }
}
