/* The command line. commands/NAME.c defines `syrisc_NAME_command`, and the build lists them all. */
#pragma once
#include "syrisc.h"

/* --NAME VALUE or --NAME=VALUE; without `value`, a switch. A list of flags ends with one without a name. */
struct syrisc_flag {
    const char *name;
    char letter;       /* its short form, or 0 */
    const char *value; /* what to call the value in the help, such as "FILE" */
    const char *help;
};

struct syrisc_arguments {
    const char **operands; /* in order */
    size_t operand_count;
    const char **options; /* "NAME=VALUE" in order, with "on" for a switch and _ for -; ends with NULL */
    char **stored;        /* owns the options, taken ones too */
    size_t stored_count;
};

struct syrisc_command {
    const char *name, *operands, *help;
    size_t least_operands, most_operands;
    const struct syrisc_flag *flags; /* may be NULL */
    /* On failure the caller prints the error and exits with its status. */
    bool (*run)(struct syrisc_arguments *arguments, struct syrisc_error *err);
};

extern const struct syrisc_command *const syrisc_commands[]; /* ends with NULL */

/* Removes the first option of this name and returns its value, or NULL. What is left suits the library. */
const char *syrisc_arguments_take(struct syrisc_arguments *self, const char *name);
/* Takes --json. */
enum syrisc_format syrisc_arguments_format(struct syrisc_arguments *self);
/* Takes --devices, --queues and --memory, and opens those devices, or this rank's share of them among the
 * ranks of its node. */
struct syrisc_context *syrisc_arguments_context(struct syrisc_arguments *self, int rank, int ranks,
                                                struct syrisc_error *err);
/* Reads a scene, and takes and applies each --set. */
struct syrisc_scene *syrisc_arguments_scene(struct syrisc_arguments *self, const char *path,
                                            struct syrisc_error *err);

/* clang-format off */
#define SYRISC_DEVICE_FLAGS \
    {"devices", 0, "all|gpu|cpu|0,2", "Devices to use (all GPUs, or else the CPU)."}, \
    {"queues", 0, "N", "Queues on each device."}, \
    {"memory", 0, "SIZE", "Cap on each device's memory, such as 2GiB."}
#define SYRISC_SET_FLAG {"set", 0, "SECTION.KEY=VALUE", "Override a key of the scene."}
#define SYRISC_FORCE_FLAG {"force", 0, NULL, "Replace files that syrisc did not write."}
#define SYRISC_TRUST_FLAG {"trust", 0, NULL, "Let the code of the scene's [kernel] sections run."}
#define SYRISC_JSON_FLAG {"json", 0, NULL, "Print JSON."}
/* clang-format on */

/* Prints text from the library to standard output and frees it. False for NULL, or if the output fails. */
bool syrisc_print(char *text, struct syrisc_error *err);
/* Sets the error and returns false. */
bool syrisc_command_fail(struct syrisc_error *err, enum syrisc_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
