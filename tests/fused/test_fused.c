/* Both kernel families against the host's reference. A CPU device compiles a program for each pass of the
 * family for GPUs, so there that family gets only the trials that cover most. */
#include "compute/internal.h"
#include "fused/trial.h"

static int use_cpu_kernels(void **state)
{
    (void)state;
    return setenv("SYRISC_KERNELS", "cpu", 1);
}

static int use_gpu_kernels(void **state)
{
    (void)state;
    return setenv("SYRISC_KERNELS", "gpu", 1);
}

static int use_own_kernels(void **state)
{
    (void)state;
    return unsetenv("SYRISC_KERNELS");
}

static void open_grid_with_channels_and_profiles(void **state)
{
    (void)state;
    check_trial((struct trial){.extent = {187, 171},
                               .margin = {75, 73},
                               .two_channels = true,
                               .has_profile = {true, true},
                               .plane_count = 1,
                               .materials = {2},
                               .distances = {0.1}});
}

static void field_behind_two_planes(void **state)
{
    (void)state;
    check_trial((struct trial){.extent = {80, 7},
                               .periodic = true,
                               .wants_field = true,
                               .plane_count = 2,
                               .materials = {1, 5},
                               .distances = {0.2, 0.3}});
}

static void narrower_vectors(void **state)
{
    size_t *width = &test_queue()->device->info.vector_width, usual = *width;
    *width = usual == 8 ? 4 : 8;
    open_grid_with_channels_and_profiles(state);
    field_behind_two_planes(state);
    *width = usual;
}

static void a_field_beyond_the_caches(void **state)
{
    (void)state;
    check_trial((struct trial){.extent = {1024, 768},
                               .periodic = true,
                               .batch = 3,
                               .plane_count = 1,
                               .materials = {1},
                               .distances = {0.5}});
}

/* 768 = 16 x 3 x 16 then goes in halves, and both it and 320 = 8 x 5 x 8 end with a partial round. */
static void little_local_memory(void **state)
{
    (void)state;
    size_t *local_memory = &test_queue()->device->info.local_memory, usual = *local_memory;
    *local_memory = 4096;
    check_trial((struct trial){
        .extent = {768, 320}, .periodic = true, .plane_count = 1, .materials = {1}, .distances = {0.5}});
    *local_memory = usual;
}

static void planes_without_distance_or_material(void **state)
{
    (void)state;
    const double distances[][MOST_PLANES] = {{0.1, 0, 0.1, 0.2}, {0, 0.1, 0.1, 0}, {0, 0, 0, 0}};
    for (size_t i = 0; i < 2 * SYRISC_COUNT_OF(distances); i++) {
        struct trial trial = {.extent = {48, 37},
                              .periodic = true,
                              .wants_field = i % 2,
                              .reloads_maps = i % 2,
                              .plane_count = 3 + i % 2,
                              .materials = {i % 3, 1, 0, 3}};
        memcpy(trial.distances, distances[i / 2], sizeof trial.distances);
        check_trial(trial);
    }
}

static void open_grid_with_three_planes(void **state)
{
    (void)state;
    check_trial((struct trial){.extent = {431, 430},
                               .margin = {205, 206},
                               .batch = 3,
                               .plane_count = 3,
                               .materials = {1, 2, 1},
                               .distances = {0.02, 0.02, 0.05}});
}

static void single_rows_and_columns(void **state)
{
    (void)state;
    const long extents[][2] = {{1, 1}, {1, 101}, {101, 1}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(extents); i++)
        check_trial((struct trial){.extent = {extents[i][0], extents[i][1]},
                                   .periodic = true,
                                   .batch = 1,
                                   .plane_count = 1,
                                   .materials = {1},
                                   .distances = {0.5}});
}

static void thousands_of_turns_keep_their_phase(void **state)
{
    (void)state;
    check_trial((struct trial){.extent = {64, 64},
                               .periodic = true,
                               .wants_field = true,
                               .thickness = 0.2,
                               .plane_count = 1,
                               .materials = {2},
                               .distances = {0.5}});
}

static void every_length(void **state)
{
    (void)state;
    const struct syrisc_device_info *info = syrisc_queue_info(test_queue());
    for (long length = 16, count = 0; length <= 8192; length += 16) {
        if (!isfinite(syrisc_fused_propagator.cost(length, info)))
            continue;
        struct trial trial = {
            .extent = {2, 2}, .periodic = true, .plane_count = 1, .materials = {1}, .distances = {3}};
        trial.extent[count++ % 2] = length;
        check_trial(trial);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(open_grid_with_channels_and_profiles, use_cpu_kernels),
        cmocka_unit_test_setup(field_behind_two_planes, use_cpu_kernels),
        cmocka_unit_test_setup(narrower_vectors, use_cpu_kernels),
        cmocka_unit_test_setup(a_field_beyond_the_caches, use_cpu_kernels),
        cmocka_unit_test_setup(open_grid_with_channels_and_profiles, use_gpu_kernels),
        cmocka_unit_test_setup(field_behind_two_planes, use_gpu_kernels),
        cmocka_unit_test_setup(little_local_memory, use_gpu_kernels),
        cmocka_unit_test_setup(planes_without_distance_or_material, use_own_kernels),
        cmocka_unit_test_setup(open_grid_with_three_planes, use_own_kernels),
        cmocka_unit_test_setup(single_rows_and_columns, use_own_kernels),
        cmocka_unit_test_setup(thousands_of_turns_keep_their_phase, use_own_kernels),
        cmocka_unit_test_setup(every_length, use_own_kernels),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
