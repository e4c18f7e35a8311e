/* Files by other programs, by earlier versions, and damaged ones. */
#include "fixture.h"

#include "output/h5.h"

#include <sys/stat.h>
#include <tiffio.h>

static void assert_frame(struct syrisc_reader *reader, enum syrisc_frame_kind kind, size_t frame, float last)
{
    float pixels[6];
    assert_ok(syrisc_reader_read(reader, kind, frame, pixels, &test_error));
    assert_near(pixels[5], last, 0);
}

/* Three by two pixels, of which the last is `value`. */
static void write_tiff(const char *name, int16_t value)
{
    int16_t pixels[6] = {[5] = value};
    TIFF *file = TIFFOpen(test_path(name), "wb");
    assert_non_null(file);
    TIFFSetField(file, TIFFTAG_IMAGEWIDTH, 3);
    TIFFSetField(file, TIFFTAG_IMAGELENGTH, 2);
    TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, 16);
    TIFFSetField(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_INT);
    TIFFSetField(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(file, TIFFTAG_COMPRESSION, COMPRESSION_LZW);
    assert_true(TIFFWriteEncodedStrip(file, 0, pixels, sizeof pixels) > 0);
    TIFFClose(file);
}

static void the_users_own_tiffs_are_read(void **state)
{
    (void)state;
    struct syrisc_reader *reader;
    assert_false(mkdir(test_path("own"), 0777) || mkdir(test_path("own/tomo"), 0777) ||
                 mkdir(test_path("own/darks"), 0777));
    write_tiff("own/tomo/a0.tif", 7);
    write_tiff("own/tomo/a1.tif", -8);
    write_tiff("own/darks/d0.tif", 1);
    assert_ok(reader = syrisc_reader_open(test_path("own"), &test_error));
    assert_true(syrisc_reader_count(reader, SYRISC_FLAT) == 0 && !syrisc_reader_scene(reader));
    assert_true(isnan(syrisc_reader_dataset(reader)->optics.energy));
    assert_frame(reader, SYRISC_PROJECTION, 1, -8);
    assert_frame(reader, SYRISC_DARK, 0, 1);
    syrisc_reader_destroy(reader);

    write_tiff("one.tif", 3);
    write_tiff("one_flats.tif", 4);
    assert_ok(reader = syrisc_reader_open(test_path("one.tif"), &test_error));
    assert_frame(reader, SYRISC_FLAT, 0, 4);
    syrisc_reader_destroy(reader);
    assert_refused(syrisc_reader_open(test_path("own/b##.tif"), &test_error), "no file");
    assert_refused(syrisc_reader_open(test_path("absent.tif"), &test_error), "absent.tif");
}

/* Four frames in chunks; frame i ends with 10 i. */
static void put_frames(struct syrisc_h5 *file, const char *path)
{
    const int pixels[4][6] = {{[5] = 0}, {[5] = 10}, {[5] = 20}, {[5] = 30}};
    hid_t space = H5Screate_simple(3, (hsize_t[]){4, 2, 3}, NULL), properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(properties, 3, (hsize_t[]){2, 1, 3});
    hid_t array = H5Dcreate2(file->file, path, H5T_STD_I16BE, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    assert_true(H5Dwrite(array, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, pixels) >= 0);
    H5Dclose(array);
    H5Pclose(properties);
    H5Sclose(space);
}

static void other_programs_hdf5_files_are_read(void **state)
{
    (void)state;
    const double angles[] = {0, 0, 45, 90}, keys[] = {1, 3, 0, 0};
    struct syrisc_reader *reader;
    struct syrisc_h5 file = syrisc_h5_open(test_path("theirs.nx"), true);
    syrisc_h5_put_numbers(&file, "/scan/instrument/detector/image_key", keys, 4, H5T_STD_U8LE, NULL);
    syrisc_h5_put_numbers(&file, "/scan/sample/rotation_angle", angles, 4, H5T_IEEE_F32LE, NULL);
    syrisc_h5_put_number(&file, "/scan/instrument/detector/distance", 250, "mm");
    syrisc_h5_put_number(&file, "/scan/instrument/beam/incident_energy", 18000, "eV");
    put_frames(&file, "/scan/instrument/detector/data");
    assert_true(syrisc_h5_close(&file));
    assert_ok(reader = syrisc_reader_open(test_path("theirs.nx"), &test_error));
    assert_int_equal(syrisc_reader_count(reader, SYRISC_PROJECTION), 2);
    assert_near(syrisc_reader_frame(reader, SYRISC_PROJECTION, 1)->angle, M_PI / 2, 1e-15);
    assert_near(syrisc_reader_dataset(reader)->distances[0], 0.25, 1e-15);
    assert_near(syrisc_reader_dataset(reader)->optics.energy, 18, 1e-14);
    assert_frame(reader, SYRISC_PROJECTION, 0, 20);
    syrisc_reader_destroy(reader);

    file = syrisc_h5_open(test_path("theirs.h5"), true);
    syrisc_h5_put_numbers(&file, "/exchange/theta", angles, 4, H5T_IEEE_F32LE, NULL);
    put_frames(&file, "/exchange/data");
    assert_true(syrisc_h5_close(&file));
    assert_ok(reader = syrisc_reader_open(test_path("theirs.h5"), &test_error));
    assert_near(syrisc_reader_frame(reader, SYRISC_PROJECTION, 2)->angle, M_PI / 4, 1e-15);
    assert_frame(reader, SYRISC_PROJECTION, 3, 30);
    syrisc_reader_destroy(reader);

    file = syrisc_h5_open(test_path("empty.h5"), true);
    assert_true(syrisc_h5_close(&file));
    assert_refused(syrisc_reader_open(test_path("empty.h5"), &test_error), "neither");
}

static void cut_off_and_mixed_files_are_refused(void **state)
{
    (void)state;
    FIXTURE(scan, "cut.h5", "cut.npy", "mixed.npy");
    FIXTURE(other, "other.npy");
    other.dataset.scene = "another";
    fixture_run(&scan, 32);
    fixture_run(&other, 32);
    assert_false(truncate(scan.files[0], 9000) || truncate(scan.files[1], 9000) ||
                 rename(test_path("other_flats.npy"), test_path("mixed_flats.npy")));
    assert_refused(syrisc_reader_open(scan.files[0], &test_error), "cut off");
    assert_refused(syrisc_reader_open(scan.files[1], &test_error), "cut.npy");
    assert_refused(syrisc_reader_open(scan.files[2], &test_error), "not from the same run");
}

/* As version 0.1 wrote it, but for a name that a later one might add. It must stay readable. */
static const char first_record[] =
    "; syrisc = 0.1.0\n; format = 1\n; sample = uint8\n; series = no\n; output = old.npy\n"
    "; quantity = intensity\n; unit = \n; width = 3\n; height = 2\n; layers = 1\n; projections = 1\n"
    "; flats = 0\n; darks = 0\n; first_page = 0\n; pages = 1\n; offset = 4096\n; pixel_width_m = 4e-07\n"
    "; pixel_height_m = 6.5e-07\n; source_distance_m = inf\n; energy_kev = 20\n; exposure_s = nan\n"
    "; axis_column = nan\n; tilt_rad = 0\n; steps = 0\n; periods = 0\n; delta = 1e-06\n; beta = 1e-09\n"
    "; material = pmma\n; empty_beam = 1\n; sweep = \n; layer = 21 9e-07 8e-10\n"
    "; distance_m = 0.1\n; columns = kind number angle_rad time_s x_m y_m z_m value\n"
    "; frame = projection 0 0.5 0 0 0 0 nan\n; novelty = 1\n; scene\n[source]\n"
    "\n; end of syrisc record, bytes = 0000000707\n";

static void the_first_format_stays_readable(void **state)
{
    (void)state;
    char bytes[4096 + 6 + sizeof first_record - 1] = {[4096 + 5] = 9};
    struct syrisc_reader *reader;
    memcpy(bytes + 4096 + 6, first_record, sizeof first_record - 1);
    assert_ok(reader = syrisc_reader_open(test_write("old.npy", bytes, sizeof bytes), &test_error));
    assert_string_equal(syrisc_reader_scene(reader), "[source]\n");
    assert_true(syrisc_reader_dataset(reader)->optics.delta == 1e-6);
    assert_true(syrisc_dataset_optics(syrisc_reader_dataset(reader), 0).energy == 21);
    assert_string_equal(syrisc_reader_dataset(reader)->material, "pmma");
    assert_true(syrisc_reader_frame(reader, SYRISC_PROJECTION, 0)->angle == 0.5);
    assert_frame(reader, SYRISC_PROJECTION, 0, 9);
    syrisc_reader_destroy(reader);

    strstr(bytes + 4096 + 6, "format = 1")[9] = '2';
    assert_refused(syrisc_reader_open(test_write("new.npy", bytes, sizeof bytes), &test_error),
                   "newer syrisc");
}

static void any_damage_to_a_record_is_survived(void **state)
{
    (void)state;
    static const char symbols[] = "\n; =09-e\xff";
    uint64_t random = 3;
    size_t refused = 0;
    for (int round = 0; round < 3000; round++) {
        struct syrisc_record record;
        char *text;
        assert_ok(text = syrisc_strdup(first_record, &test_error));
        for (int i = 0; i <= round % 4; i++) {
            size_t at = syrisc_random_next(&random) % (sizeof first_record - 1);
            text[at] = symbols[syrisc_random_next(&random) % sizeof symbols];
        }
        if (syrisc_record_parse(&record, text, &test_error))
            assert_true(record.dataset.width > 0 && record.dataset.frame_count <= 1 && record.dataset.scene);
        else
            refused += test_error.status == SYRISC_BAD_INPUT;
        syrisc_record_clear(&record);
    }
    assert_in_range(refused, 500, 2900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_users_own_tiffs_are_read),
        cmocka_unit_test(other_programs_hdf5_files_are_read),
        cmocka_unit_test(cut_off_and_mixed_files_are_refused),
        cmocka_unit_test(the_first_format_stays_readable),
        cmocka_unit_test(any_damage_to_a_record_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
