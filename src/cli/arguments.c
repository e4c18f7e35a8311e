#include "cli/arguments.h"
#include "base/suggestion.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* getopt_long returns 1 for an operand, a letter for a short flag, and this and more for long ones. */
enum { OPERAND = 1, FIRST_FLAG = 256, MOST_FLAGS = 64 };

static bool refuse_flag(const struct syrisc_command *command, const char *word, struct syrisc_error *err)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    struct syrisc_suggestion suggestion = {.word = name + strspn(name, "-")};
    for (const struct syrisc_flag *flag = command->flags; flag && flag->name; flag++)
        syrisc_suggestion_offer(&suggestion, flag->name);
    if (suggestion.best)
        return syrisc_command_fail(err, SYRISC_BAD_INPUT, "unknown flag %s; did you mean --%s?", word,
                                   suggestion.best);
    return syrisc_command_fail(err, SYRISC_BAD_INPUT, "unknown flag %s; see syrisc %s --help", word,
                               command->name);
}

static bool add_option(struct syrisc_arguments *self, const char *name, const char *value,
                       struct syrisc_error *err)
{
    char *option;
    if (asprintf(&option, "%s=%s", name, value) < 0)
        return syrisc_command_fail(err, SYRISC_FAILED, "out of memory");
    for (size_t i = 0; name[i]; i++)
        if (option[i] == '-')
            option[i] = '_';
    self->options[self->stored_count] = self->stored[self->stored_count] = option;
    self->stored_count++;
    return true;
}

/* `code` is what getopt_long returned for `word`. */
static bool read_flag(struct syrisc_arguments *self, const struct syrisc_command *command, int code,
                      const char *word, struct syrisc_error *err)
{
    bool is_bad = code == '?' || code == ':';
    int wanted = is_bad ? optopt : code;
    const struct syrisc_flag *flag = command->flags;
    while (flag && flag->name && wanted != FIRST_FLAG + (flag - command->flags) && wanted != flag->letter)
        flag++;
    if (!wanted || !flag || !flag->name)
        return refuse_flag(command, word, err);
    if (is_bad && !flag->value)
        return syrisc_command_fail(err, SYRISC_BAD_INPUT, "--%s takes no value", flag->name);
    if (flag->value && (is_bad || !*optarg || !strncmp(optarg, "--", 2)))
        return syrisc_command_fail(err, SYRISC_BAD_INPUT, "--%s needs a value: --%s %s", flag->name,
                                   flag->name, flag->value);
    return add_option(self, flag->name, flag->value ? optarg : "on", err);
}

static bool read_words(struct syrisc_arguments *self, const struct syrisc_command *command, char **words,
                       int count, struct syrisc_error *err)
{
    struct option longs[MOST_FLAGS + 1] = {0};
    char letters[2 * MOST_FLAGS + 3] = "-:", *letter = letters + 2;
    for (int i = 0; command->flags && command->flags[i].name && i < MOST_FLAGS; i++) {
        const struct syrisc_flag *flag = &command->flags[i];
        longs[i] =
            (struct option){flag->name, flag->value ? required_argument : no_argument, NULL, FIRST_FLAG + i};
        if (flag->letter)
            letter += sprintf(letter, "%c%s", flag->letter, flag->value ? ":" : "");
    }
    /* Plain getopt_long would take -output for the file "utput". */
    for (int code, at = 1; (code = getopt_long_only(count, words, letters, longs, NULL)) != -1; at = optind)
        if (code == OPERAND)
            self->operands[self->operand_count++] = optarg;
        else if (!read_flag(self, command, code, words[at], err))
            return false;
    while (optind < count)
        self->operands[self->operand_count++] = words[optind++];
    return true;
}

static bool check_operands(const struct syrisc_arguments *self, const struct syrisc_command *command,
                           struct syrisc_error *err)
{
    const char *operands = command->operands ? command->operands : "";
    if (self->operand_count < command->least_operands)
        return syrisc_command_fail(err, SYRISC_BAD_INPUT, "%s needs %s; see syrisc %s --help", command->name,
                                   operands, command->name);
    if (self->operand_count > command->most_operands)
        return syrisc_command_fail(
            err, SYRISC_BAD_INPUT,
            "unexpected argument \"%s\"; a value with spaces needs quotes. See syrisc %s --help",
            self->operands[command->most_operands], command->name);
    return true;
}

bool syrisc_arguments_parse(struct syrisc_arguments *self, const struct syrisc_command *command, char **words,
                            size_t count, bool *wants_help, struct syrisc_error *err)
{
    *self = (struct syrisc_arguments){.operands = calloc(count + 1, sizeof(char *)),
                                      .options = calloc(count + 1, sizeof(char *)),
                                      .stored = calloc(count + 1, sizeof(char *))};
    if (!self->operands || !self->options || !self->stored)
        return syrisc_command_fail(err, SYRISC_FAILED, "out of memory");
    for (size_t i = 1; i < count && strcmp(words[i], "--") != 0; i++)
        *wants_help |= !strcmp(words[i], "--help") || !strcmp(words[i], "-h");
    return *wants_help ||
           (read_words(self, command, words, (int)count, err) && check_operands(self, command, err));
}

void syrisc_arguments_clear(struct syrisc_arguments *self)
{
    for (size_t i = 0; i < self->stored_count; i++)
        free(self->stored[i]);
    free(self->stored);
    free(self->options);
    free(self->operands);
    *self = (struct syrisc_arguments){0};
}

const char *syrisc_arguments_take(struct syrisc_arguments *self, const char *name)
{
    for (const char **option = self->options; *option; option++) {
        size_t length = strcspn(*option, "=");
        if (strncmp(*option, name, length) != 0 || name[length])
            continue;
        const char *value = *option + length + 1;
        for (; *option; option++)
            option[0] = option[1];
        return value;
    }
    return NULL;
}
