#include "base/suggestion.h"
#include "cli/arguments.h"
#include "cli/usage.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static bool refuse_command(const char *word, struct syrisc_error *err)
{
    const char *name = word + strspn(word, "-"), *dot = strrchr(word, '.');
    struct syrisc_suggestion suggestion = {.word = name};
    for (const struct syrisc_command *const *command = syrisc_commands; *command; command++)
        syrisc_suggestion_offer(&suggestion, (*command)->name);
    if (dot && !strcasecmp(dot, ".ini"))
        return syrisc_command_fail(err, SYRISC_BAD_INPUT, "a command must come first, as in: syrisc run %s",
                                   word);
    if (suggestion.best)
        return syrisc_command_fail(err, SYRISC_BAD_INPUT, "unknown command \"%s\"; did you mean %s?", word,
                                   suggestion.best);
    return syrisc_command_fail(err, SYRISC_BAD_INPUT, "unknown command \"%s\"; see syrisc --help", word);
}

static bool dispatch(char **words, size_t count, struct syrisc_error *err)
{
    if (!strcmp(words[0], "--help") || !strcmp(words[0], "-h")) {
        syrisc_write_overview(stdout);
        return true;
    }
    if (!strcmp(words[0], "--version") || !strcmp(words[0], "-V")) {
        printf("syrisc %s\n", syrisc_version());
        return true;
    }
    const struct syrisc_command *command = syrisc_command_find(words[0]);
    if (!command)
        return refuse_command(words[0], err);
    struct syrisc_arguments arguments;
    bool wants_help = false;
    bool ok = syrisc_arguments_parse(&arguments, command, words, count, &wants_help, err);
    if (ok && wants_help)
        syrisc_write_usage(stdout, command);
    else if (ok)
        ok = command->run(&arguments, err);
    syrisc_arguments_clear(&arguments);
    return ok;
}

static bool finish_output(struct syrisc_error *err)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           syrisc_command_fail(err, SYRISC_FAILED, "cannot write to standard output: %s", strerror(errno));
}

int main(int count, char **words)
{
    if (count < 2) {
        syrisc_write_overview(stderr);
        return SYRISC_BAD_INPUT;
    }
    /* A reader of the progress that goes away, or a limit on file size, must not kill a run halfway. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* PoCL would print a count of the warnings in clFFT's kernels. */
    setenv("POCL_EXTRA_BUILD_FLAGS", "-w", 0);
    struct syrisc_error err = {0};
    if (dispatch(words + 1, (size_t)count - 1, &err) && finish_output(&err))
        return SYRISC_OK;
    bool reader_left = ferror(stdout) && errno == EPIPE; /* as in `syrisc help | head` */
    if (*err.message && !reader_left)
        fprintf(stderr, "syrisc: %s\n", err.message);
    return err.status == SYRISC_BAD_INPUT ? SYRISC_BAD_INPUT : SYRISC_FAILED;
}
