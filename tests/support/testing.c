#include "support/testing.h"
#include "base/string.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

struct syrisc_error test_error;

static struct syrisc_device *device;
static struct syrisc_queue *queue;
static struct syrisc_texts paths;
static char folder[] = "/tmp/syrisc-test-XXXXXX";

static void close_device(void)
{
    syrisc_queue_destroy(queue);
    syrisc_device_destroy(device);
}

struct syrisc_device *test_device(void)
{
    if (device)
        return device;
    struct syrisc_device_entry *entries;
    size_t count, chosen = 0;
    assert_ok(syrisc_devices_list(&entries, &count, &test_error));
    if (!count)
        test_fail("%s", syrisc_devices_advice(entries, count));
    for (size_t i = count; i--;)
        if (entries[i].info.is_gpu)
            chosen = i;
    device = syrisc_device_create(entries[chosen].id, 0, &test_error);
    free(entries);
    assert_ok(device);
    assert_ok(queue = syrisc_queue_create(device, &test_error));
    atexit(close_device);
    return device;
}

struct syrisc_queue *test_queue(void)
{
    test_device();
    return queue;
}

static const char *joined(const char *base, const char *name)
{
    assert_ok(syrisc_texts_add(&paths, &test_error, "%s/%s", base, name));
    return paths.items[paths.count - 1];
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_path(const char *name)
{
    static bool made;
    if (!made) {
        assert_non_null(mkdtemp(folder));
        atexit(remove_folder);
        made = true;
    }
    return joined(folder, name);
}

const char *test_write(const char *name, const void *data, size_t bytes)
{
    const char *path = test_path(name);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file))
        test_fail("cannot write %s", path);
    return path;
}

const char *test_write_text(const char *name, const char *text)
{
    return test_write(name, text, strlen(text));
}

const char *test_source_path(const char *name)
{
    const char *source = getenv("SYRISC_SOURCE");
    return joined(source ? source : ".", name);
}

const char *test_shared_path(const char *name)
{
    const char *shared = getenv("SYRISC_SHARED");
    const char *path = joined(shared ? shared : test_source_path("../shared"), name);
    if (access(path, R_OK) != 0) {
        print_message("skipped: the outside test data %s is absent\n", path);
        skip();
    }
    return path;
}
