/* The copier, which only a GPU's transfers use. */
#include "compute/copier.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>

static void every_awaited_byte_is_there(void **state)
{
    enum { MOST = SYRISC_MOST_COPY_PARTS * SYRISC_COPY_PART };
    (void)state;
    struct syrisc_error err;
    struct syrisc_copier *copier = syrisc_copier_create(&err);
    unsigned char *from = calloc(MOST + 8, 1), *to = calloc(MOST + 1, 1);
    if (!copier || !from || !to)
        abort();
    for (size_t i = 0; i < MOST + 8; i++)
        from[i] = (unsigned char)(1 + i % 251);
    const size_t sizes[] = {1, SYRISC_COPY_PART, SYRISC_COPY_PART + 1, 5 * SYRISC_COPY_PART - 3, MOST};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        syrisc_copier_begin(copier, to, from + i, sizes[i]);
        syrisc_copier_await(copier, sizes[i] / 2);
        assert_int_equal(memcmp(to, from + i, sizes[i] / 2), 0);
        syrisc_copier_await(copier, sizes[i]);
        assert_int_equal(memcmp(to, from + i, sizes[i]), 0);
        assert_int_equal(to[sizes[i]], 0);
    }
    syrisc_copier_destroy(copier);
    free(from);
    free(to);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_awaited_byte_is_there)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
