/* The man page and the shell's completion. */
#include "cli/usage.h"

#include <ctype.h>
#include <string.h>

static void write_roff(FILE *stream, const char *before, const char *text, const char *after)
{
    fprintf(stream, "%s\\&", before);
    for (; text && *text; text++)
        if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", stream);
        else
            fputc(*text == '\n' ? ' ' : *text, stream);
    fputs(after, stream);
}

static void write_command_section(FILE *stream, const struct syrisc_command *command)
{
    write_roff(stream, ".SS syrisc ", command->name, " ");
    write_roff(stream, "\\fI", command->operands, "\\fR\n");
    write_roff(stream, "", command->help, "\n");
    for (const struct syrisc_flag *flag = command->flags; flag && flag->name; flag++) {
        fputs(".TP\n", stream);
        if (flag->letter)
            fprintf(stream, "\\fB\\-%c\\fR, ", flag->letter);
        write_roff(stream, "\\fB\\-\\-", flag->name, "\\fR");
        write_roff(stream, " \\fI", flag->value, "\\fR\n");
        write_roff(stream, "", flag->help, "\n");
    }
}

/* The names of a listing stand first on its indented lines. Returns the next after `line`, or NULL. */
static const char *next_listed(const char *line)
{
    while ((line = strstr(line, "\n  ")) && !isalnum((unsigned char)*(line += 3)))
        ;
    return line;
}

static bool write_keys(FILE *stream, const char *section, struct syrisc_error *err)
{
    char *keys = syrisc_help(section, SYRISC_AS_TEXT, err);
    if (!keys)
        return false;
    write_roff(stream, ".SS ", section, "\n.nf\n");
    for (char *rest = keys, *line; (line = strsep(&rest, "\n"));)
        write_roff(stream, "", line, "\n");
    fputs(".fi\n", stream);
    syrisc_free(keys);
    return true;
}

static bool write_sections(FILE *stream, struct syrisc_error *err)
{
    char *listing = syrisc_help(NULL, SYRISC_AS_TEXT, err), section[64];
    bool ok = listing != NULL;
    fputs(".SH SECTIONS OF A SCENE\n", stream);
    for (const char *line = listing; ok && (line = next_listed(line));) {
        snprintf(section, sizeof section, "%.*s", (int)strcspn(line, " \n"), line);
        ok = write_keys(stream, section, err);
    }
    syrisc_free(listing);
    return ok;
}

bool syrisc_write_manual(FILE *stream, struct syrisc_error *err)
{
    fprintf(stream, ".TH SYRISC 1 \"\" \"syrisc %s\" \"User Commands\"\n", syrisc_version());
    fputs(
        ".SH NAME\nsyrisc \\- " SYRISC_TAGLINE "\n"
        ".SH SYNOPSIS\n.B syrisc\n.I COMMAND\n.RI [ FLAG ]...\n"
        ".SH DESCRIPTION\n"
        "syrisc propagates X-ray waves through a sample to a detector, on OpenCL devices.\n"
        "A scene is an INI file of sections such as [source], [sphere bead] and [detector], in which every\n"
        "quantity carries its unit.\n.B syrisc help\nlists the sections and their keys.\n"
        ".PP\nResults go to files or standard output; progress and messages go to standard error.\n"
        ".SH COMMANDS\n",
        stream);
    for (const struct syrisc_command *const *command = syrisc_commands; *command; command++)
        write_command_section(stream, *command);
    if (!write_sections(stream, err))
        return false;
    fputs(".SH EXIT STATUS\n.TP\n.B 0\nDone.\n.TP\n.B 1\nThe run failed or was interrupted, or a fit has not "
          "converged.\n"
          ".TP\n.B 2\nBad input.\n"
          ".SH EXAMPLES\n.EX\nsyrisc init\nsyrisc run sample.ini\n"
          "syrisc run sample.ini \\-\\-set detector.distance=20cm \\-o near.png\n.EE\n",
          stream);
    return true;
}

/* The words of "speed|scaling ...", and nothing for a placeholder such as "SCENE". */
static void write_choices(FILE *stream, const char *text)
{
    size_t length = text && islower((unsigned char)*text) ? strcspn(text, " ") : 0;
    for (size_t i = 0; i < length; i++)
        fputc(text[i] == '|' ? ' ' : text[i], stream);
}

static bool write_listed(FILE *stream, char *listing)
{
    for (const char *line = listing; line && (line = next_listed(line));)
        fprintf(stream, "%.*s ", (int)strcspn(line, " \n"), line);
    bool ok = listing != NULL;
    syrisc_free(listing);
    return ok;
}

static bool write_operands(FILE *stream, const struct syrisc_command *command, struct syrisc_error *err)
{
    const char *operands = command->operands ? command->operands : "";
    if (strstr(operands, "SECTION"))
        return write_listed(stream, syrisc_help(NULL, SYRISC_AS_TEXT, err));
    if (strstr(operands, "TEMPLATE"))
        return write_listed(stream, syrisc_template(NULL, err));
    write_choices(stream, operands);
    return true;
}

static bool write_command_case(FILE *stream, const struct syrisc_command *command, struct syrisc_error *err)
{
    fprintf(stream, "    %s)\n        flags='--help", command->name);
    for (const struct syrisc_flag *flag = command->flags; flag && flag->name; flag++)
        fprintf(stream, " --%s", flag->name);
    fputs("'\n        ((COMP_CWORD == 2)) && words='", stream);
    if (!write_operands(stream, command, err))
        return false;
    fputs("'\n", stream);
    for (const struct syrisc_flag *flag = command->flags; flag && flag->name; flag++)
        if (flag->value && islower((unsigned char)*flag->value)) {
            fprintf(stream, "        [[ $3 == --%s ]] && words='", flag->name);
            write_choices(stream, flag->value);
            fputs("'\n", stream);
        }
    fputs("        ;;\n", stream);
    return true;
}

bool syrisc_write_completion(FILE *stream, struct syrisc_error *err)
{
    fputs("# shellcheck shell=bash\n_syrisc() {\n    local flags='--help --version' words=''\n"
          "    ((COMP_CWORD == 1)) && words='",
          stream);
    for (const struct syrisc_command *const *command = syrisc_commands; *command; command++)
        fprintf(stream, "%s ", (*command)->name);
    fputs("'\n    ((COMP_CWORD > 1)) && case ${COMP_WORDS[1]} in\n", stream);
    for (const struct syrisc_command *const *command = syrisc_commands; *command; command++)
        if (!write_command_case(stream, *command, err))
            return false;
    fputs("    esac\n    [[ $2 == -* ]] && words=$flags\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
          "}\ncomplete -o default -F _syrisc syrisc\n",
          stream);
    return true;
}
