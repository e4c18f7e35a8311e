/* What every C test includes. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "compute/queue.h"

#include <math.h>
#include <string.h>

/* For any call that needs an error. */
extern struct syrisc_error test_error;

/* cmocka's own failure returns as far as static analysis can tell. */
#define test_fail(...)                                                                                       \
    do {                                                                                                     \
        fail_msg(__VA_ARGS__);                                                                               \
        abort();                                                                                             \
    } while (0)

#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        if (!(call))                                                                                         \
            test_fail("%s: %s", #call, test_error.message);                                                  \
    } while (0)

/* The call must fail as bad input, with `words` in its message. */
#define assert_refused(call, words)                                                                          \
    do {                                                                                                     \
        test_error = (struct syrisc_error){0};                                                               \
        if (call)                                                                                            \
            test_fail("%s was accepted", #call);                                                             \
        if (test_error.status != SYRISC_BAD_INPUT || !strstr(test_error.message, words))                     \
            test_fail("expected bad input with \"%s\", got: %s", words, test_error.message);                 \
    } while (0)

#define assert_near(actual, expected, tolerance)                                                             \
    do {                                                                                                     \
        double actual_ = (actual), expected_ = (expected), tolerance_ = (tolerance);                         \
        if (!(fabs(actual_ - expected_) <= tolerance_))                                                      \
            test_fail("%s is %.12g, not %.12g within %.3g", #actual, actual_, expected_, tolerance_);        \
    } while (0)

#define assert_relative(actual, expected, tolerance) assert_near(actual, expected, (tolerance)*fabs(expected))

/* A queue on the first GPU, or else the first device. It lasts until the program ends. */
struct syrisc_queue *test_queue(void);
struct syrisc_device *test_device(void);
/* Every launch after so many more fails as on a lost device. Negative means never. */
void syrisc_device_fail_after(struct syrisc_device *device, long launches);
bool syrisc_device_has_failed(const struct syrisc_device *device);

/* A path in a folder that is removed when the program ends. The text lasts as long. */
const char *test_path(const char *name);
/* Writes a file there and returns its path. */
const char *test_write(const char *name, const void *data, size_t bytes);
const char *test_write_text(const char *name, const char *text);
/* A path in the source tree. */
const char *test_source_path(const char *name);
/* A file of the outside test data, such as "files/henke_mo.nff". Skips the test, saying so, without it. */
const char *test_shared_path(const char *name);
