#include "cli/command.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEVICE_FLAGS = 3, WORD_BYTES = 1024 };

/* The browser gets a session of its own, so that Ctrl-C here leaves it open. */
static bool open_browser(const char *address)
{
    char *words[] = {"xdg-open", (char *)address, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    int status = posix_spawnp(NULL, words[0], &files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return !status;
}

/* Adds the command that starts a worker on the same devices. The options point into `words`. */
static const char **options_with_worker(const struct syrisc_arguments *arguments, char (*words)[WORD_BYTES],
                                        struct syrisc_error *err)
{
    static const char *const fixed[] = {"worker=/proc/self/exe", "worker=view", "worker=--worker",
                                        "worker=scene"};
    size_t count = sizeof fixed / sizeof *fixed, used = 0;
    const char **options = calloc(count + arguments->stored_count + 1, sizeof *options);
    if (!options) {
        syrisc_command_fail(err, SYRISC_FAILED, "out of host memory");
        return NULL;
    }
    memcpy(options, fixed, sizeof fixed);
    for (const char *const *option = arguments->options; *option; option++)
        options[count++] = *option;
    for (size_t i = 0; i < arguments->stored_count && used < DEVICE_FLAGS; i++) {
        const char *option = arguments->stored[i];
        if (strncmp(option, "devices=", 8) != 0 && strncmp(option, "queues=", 7) != 0 &&
            strncmp(option, "memory=", 7) != 0)
            continue;
        snprintf(words[used], WORD_BYTES, "worker=--%s", option);
        options[count++] = words[used++];
    }
    return options;
}

static bool work(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    struct syrisc_context *context = syrisc_arguments_context(arguments, 0, 1, err);
    bool ok = context && syrisc_viewer_work(context, STDIN_FILENO, err);
    syrisc_context_destroy(context);
    return ok;
}

static bool view(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    if (syrisc_arguments_take(arguments, "worker"))
        return work(arguments, err);
    bool wants_browser = true;
    while (syrisc_arguments_take(arguments, "no_browser"))
        wants_browser = false;
    /* Every thread inherits the mask, so the signals come to sigwait alone. */
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    struct syrisc_context *context = syrisc_arguments_context(arguments, 0, 1, err);
    char words[DEVICE_FLAGS][WORD_BYTES];
    const char **options = context ? options_with_worker(arguments, words, err) : NULL;
    struct syrisc_viewer *viewer =
        options ? syrisc_viewer_create(context, arguments->operands[0], options, err) : NULL;
    free(options);
    if (viewer) {
        const char *address = syrisc_viewer_address(viewer);
        printf("%s\n", address);
        fflush(stdout);
        bool is_open = wants_browser && open_browser(address);
        fprintf(stderr, "syrisc: %s; Ctrl-C ends it\n",
                is_open ? "the page opens in your browser" : "open that address in a browser");
        int number;
        sigwait(&endings, &number);
    }
    /* A second signal ends the process at once. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &endings, NULL);
    bool ok = viewer != NULL;
    syrisc_viewer_destroy(viewer);
    syrisc_context_destroy(context);
    return ok;
}

const struct syrisc_command syrisc_view_command = {
    .name = "view",
    .operands = "SCENE",
    .help = "Show the scene's layout and image in a browser, and let you drag its numbers.",
    .least_operands = 1,
    .most_operands = 1,
    .flags =
        (const struct syrisc_flag[]){
            {"no-browser", 0, NULL, "Only print the page's address."},
            {"port", 0, "N", "Listen on this port of 127.0.0.1 (any free one)."},
            SYRISC_SET_FLAG,
            SYRISC_TRUST_FLAG,
            SYRISC_DEVICE_FLAGS,
            {"worker", 0, NULL, "Only for the process that view itself starts to compute an image."},
            {0}},
    .run = view,
};
