#include "cli/arguments.h"
#include "cli/usage.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Flags are written with -, and options with _. */
static bool same_name(const char *text, size_t length, const char *name)
{
    for (size_t i = 0; i < length; i++)
        if ((text[i] == '_' ? '-' : text[i]) != (name[i] == '_' ? '-' : name[i]))
            return false;
    return !name[length];
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

/* `*value` is what the same word gives, as in --memory=2GiB and -ofile.tif, or NULL. */
static const struct syrisc_flag *find_flag(const struct syrisc_command *command, const char *word,
                                           const char **value)
{
    bool is_long = word[1] == '-';
    size_t end = is_long ? strcspn(word, "=") : 2;
    *value = word[end] ? word + end + (word[end] == '=') : NULL;
    for (const struct syrisc_flag *flag = command->flags; flag && flag->name; flag++) {
        /* -output is a mistyped --output, and not the file "utput". */
        if (!is_long && word[2] && same_name(word + 1, strcspn(word + 1, "="), flag->name))
            return NULL;
        if (is_long ? same_name(word + 2, end - 2, flag->name) : flag->letter == word[1])
            return flag;
    }
    return NULL;
}

static bool refuse_flag(const struct syrisc_command *command, const char *word, struct syrisc_error *err)
{
    const char *name = word + strspn(word, "-");
    struct syrisc_guess guess = {name, strcspn(name, "="), NULL, 0};
    for (const struct syrisc_flag *flag = command->flags; flag && flag->name; flag++)
        syrisc_guess_offer(&guess, flag->name);
    if (guess.best)
        return syrisc_command_fail(err, SYRISC_BAD_INPUT, "unknown flag %s; did you mean --%s?", word,
                                   guess.best);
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

/* Reads the flag at words[*index], and moves the index to its last word. */
static bool read_flag(struct syrisc_arguments *self, const struct syrisc_command *command, char **words,
                      size_t count, size_t *index, struct syrisc_error *err)
{
    const char *value;
    const struct syrisc_flag *flag = find_flag(command, words[*index], &value);
    if (!flag)
        return refuse_flag(command, words[*index], err);
    if (!flag->value && value)
        return syrisc_command_fail(err, SYRISC_BAD_INPUT, "--%s takes no value", flag->name);
    if (flag->value && !value && *index + 1 < count && strncmp(words[*index + 1], "--", 2) != 0)
        value = words[++*index];
    if (flag->value && (!value || !*value))
        return syrisc_command_fail(err, SYRISC_BAD_INPUT, "--%s needs a value: --%s %s", flag->name,
                                   flag->name, flag->value);
    return add_option(self, flag->name, value ? value : "on", err);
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
    size_t flags_end = 0;
    for (*wants_help = false; flags_end < count && strcmp(words[flags_end], "--") != 0; flags_end++)
        *wants_help |= !strcmp(words[flags_end], "--help") || !strcmp(words[flags_end], "-h");
    if (*wants_help)
        return true;
    for (size_t i = 0; i < count; i++) {
        if (i < flags_end && is_flag(words[i])) {
            if (!read_flag(self, command, words, flags_end, &i, err))
                return false;
        } else if (i != flags_end) {
            self->operands[self->operand_count++] = words[i];
        }
    }
    return check_operands(self, command, err);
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
        if (!same_name(*option, length, name))
            continue;
        const char *value = *option + length + 1;
        for (; *option; option++)
            option[0] = option[1];
        return value;
    }
    return NULL;
}
