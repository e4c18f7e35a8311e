/* syrisc: X-ray wave propagation on OpenCL devices.
 * SPDX-License-Identifier: GPL-3.0-or-later
 *
 * A function that can fail returns false or NULL and fills its `error`, which must not be NULL.
 * The library never prints or exits; an OpenCL driver may print while it compiles.
 * Later versions may add values at the end of any enum. A format that a function does not name is refused.
 * Returned text is the caller's to syrisc_free, unless it is const. Every destroy function accepts NULL.
 * One thread at a time may use a handle, and a context with its runs counts as one. Others work side by side.
 * `options` is a NULL-terminated list of "key=value" in the syntax of a scene file, or NULL for none.
 * Lengths are in metres, energies in keV, angles in radians and times in seconds. */
#ifndef SYRISC_H
#define SYRISC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define SYRISC_VERSION_MAJOR 0
#define SYRISC_VERSION_MINOR 2
#define SYRISC_VERSION_PATCH 0

/* The first three are also the command's exit statuses. */
enum syrisc_status { SYRISC_OK, SYRISC_FAILED, SYRISC_BAD_INPUT, SYRISC_CANCELLED };

struct syrisc_error {
    enum syrisc_status status;
    char message[1024];
};

enum syrisc_format { SYRISC_AS_TEXT, SYRISC_AS_JSON, SYRISC_AS_CSV, SYRISC_AS_MARKDOWN };

enum syrisc_sample {
    SYRISC_FLOAT32,
    SYRISC_FLOAT64,
    SYRISC_UINT8,
    SYRISC_UINT16,
    SYRISC_UINT32,
    SYRISC_COMPLEX64,
    SYRISC_COMPLEX128
};

const char *syrisc_version(void);
void syrisc_free(void *text);
size_t syrisc_sample_size(enum syrisc_sample sample);

/* The keys of one section type, or the list of types for NULL, as text, JSON or Markdown. As Markdown, NULL
 * gives the whole reference. */
char *syrisc_help(const char *section, enum syrisc_format format, struct syrisc_error *error);
/* A commented scene to start from, or the list of templates for NULL. */
char *syrisc_template(const char *name, struct syrisc_error *error);
/* As text or JSON. */
char *syrisc_devices_describe(enum syrisc_format format, struct syrisc_error *error);
/* Delta, beta and attenuation of a name, formula or file, as JSON, CSV or text, which is a material file.
 * Options: energy, density, attenuation. */
char *syrisc_material_describe(const char *name, const char *const *options, enum syrisc_format format,
                               struct syrisc_error *error);

/* ---- Scenes. Syntax is checked here, meaning when a run is created. ---- */

struct syrisc_scene;

struct syrisc_scene *syrisc_scene_read(const char *path, struct syrisc_error *error);
/* Input paths are relative to the working folder. Empty text gives an empty scene. */
struct syrisc_scene *syrisc_scene_parse(const char *text, struct syrisc_error *error);
/* `section` is a name, a type, or "type name". The last two add the section if the scene lacks it.
 * An empty value removes the key, and a NULL key the section. */
bool syrisc_scene_set(struct syrisc_scene *scene, const char *section, const char *key, const char *value,
                      struct syrisc_error *error);
/* The same for "SECTION.KEY=VALUE", as --set takes it. */
bool syrisc_scene_apply(struct syrisc_scene *scene, const char *setting, struct syrisc_error *error);
/* Lends a C-ordered array, which `file = memory:NAME` then reads. It must stay as it is, and where it is,
 * until the scene's runs are destroyed. */
bool syrisc_scene_attach_array(struct syrisc_scene *scene, const char *name, const void *data,
                               enum syrisc_sample sample, size_t width, size_t height, size_t depth,
                               struct syrisc_error *error);

/* Gives the length within the body of each of `count` rays. A ray is eight doubles in the body's own frame:
 * origin, unit direction, and the least and greatest distance along it that count. Called from many threads.
 */
typedef bool syrisc_thickness_callback(void *user, const double *rays, size_t count, double *thickness);
/* Supplies the shape of the section [callback NAME]. */
bool syrisc_scene_attach_callback(struct syrisc_scene *scene, const char *name,
                                  syrisc_thickness_callback *callback, void *user,
                                  struct syrisc_error *error);
void syrisc_scene_destroy(struct syrisc_scene *scene);

/* ---- Contexts: devices with their queues, compiled programs and memory. ---- */

struct syrisc_context;

/* Options: devices (all, gpu, cpu or a list of numbers), queues, memory, split (cut each CPU into so many
 * devices), share (RANK, COUNT: take this process's part of the node's devices). */
struct syrisc_context *syrisc_context_create(const char *const *options, struct syrisc_error *error);

enum syrisc_count {
    SYRISC_BYTES_ALLOCATED,
    SYRISC_BYTES_IN_USE,
    SYRISC_BYTES_PEAK,
    SYRISC_BUFFERS_ALLOCATED,
    SYRISC_BUFFERS_IN_USE,
    SYRISC_ALLOCATIONS, /* calls to the driver so far, staging memory included */
    SYRISC_DEVICES
};
/* Summed over the context's devices. */
uint64_t syrisc_context_count(const struct syrisc_context *context, enum syrisc_count count);
/* Checks the devices' drivers on known problems, whatever verdicts are stored, and returns the report. */
char *syrisc_context_test(struct syrisc_context *context, size_t *failures, struct syrisc_error *error);
/* Page-locked memory that lasts as long as the context. A model's arrays go to a GPU and back fastest there.
 */
void *syrisc_context_pin(struct syrisc_context *context, size_t bytes, struct syrisc_error *error);
/* Also what the last run keeps for executing again. */
void syrisc_context_release_idle(struct syrisc_context *context);
/* Destroy its runs and models first. clFFT is one for the whole process, and is torn down with all its plans
 * when syrisc no longer needs it, unless syrisc_propagate_buffer has been called. */
void syrisc_context_destroy(struct syrisc_context *context);

/* ---- Runs ---- */

struct syrisc_run;
struct _cl_mem;           /* NOLINT(bugprone-reserved-identifier): cl_mem, without the OpenCL headers */
struct _cl_command_queue; /* NOLINT(bugprone-reserved-identifier) */

enum syrisc_frame_kind { SYRISC_PROJECTION, SYRISC_FLAT, SYRISC_DARK };

/* A frame or a tile of it. The library owns this struct and may add members at its end. */
struct syrisc_image {
    const char *quantity; /* "intensity", or the [output] key that asked for it */
    enum syrisc_frame_kind kind;
    size_t frame;          /* counted within its kind */
    size_t distance_index; /* into the detector's distances */
    double angle, time, position[3], value;
    enum syrisc_sample sample;
    size_t x, y, width, height, layers; /* layers are energy bins, energies or materials */
    size_t row_stride, layer_stride;    /* in samples */
    const void *pixels;                 /* NULL on the device */
    struct _cl_mem *buffer;             /* NULL on the host */
    struct _cl_command_queue *queue;
};

/* Callbacks come one at a time, from any thread; their data lasts until they return. False cancels the run.
 * With a callback for frames or tiles, a resumed run skips no work. */
typedef bool syrisc_image_callback(void *user, const struct syrisc_image *image);
typedef bool syrisc_progress_callback(void *user, double fraction);

/* Reads the scene's files, checks it and plans the work. The scene may be destroyed afterwards.
 * Options: output (once per file; replaces [output], but not keys given by syrisc_scene_set), write (off: no
 * files), frames (A:B or A:B:S), force (replace files that syrisc did not write), trust (let [kernel] code
 * run; without it such a run can be described, but not executed), resume (refuse to discard another scene's
 * unfinished work; a scene with a callback takes up its own only with this), profile (a file for the
 * timeline), quantity (once for each that the callbacks want; others are computed only if they are written),
 * verify (compare a few hard windows with brute force, for the summary). */
struct syrisc_run *syrisc_run_create(struct syrisc_context *context, const struct syrisc_scene *scene,
                                     const char *const *options, struct syrisc_error *error);
/* Whole frames in host memory, in order of quantity, distance, kind (darks, flats, projections) and number.
 * Those of the mean come among the intensity's. */
void syrisc_run_on_frame(struct syrisc_run *run, syrisc_image_callback *callback, void *user);
/* Finished tiles where they lie on the device, without a copy, in any order. Use them on their `queue`. */
void syrisc_run_on_device_tile(struct syrisc_run *run, syrisc_image_callback *callback, void *user);
void syrisc_run_on_progress(struct syrisc_run *run, syrisc_progress_callback *callback, void *user);

/* Replaces `value` by the least of all ranks' values. Every rank calls it equally often, unless one fails or
 * is cancelled. Then end the whole job, as MPI_Abort does: the others would wait for ever. */
typedef bool syrisc_minimum_callback(void *user, uint64_t *value);
/* Shares the run among `size` processes that see the same files. All of them must call it. */
bool syrisc_run_join(struct syrisc_run *run, int rank, int size, syrisc_minimum_callback *minimum, void *user,
                     struct syrisc_error *error);

/* The warning with this index, or NULL past the last. The run owns it. */
const char *syrisc_run_warning(const struct syrisc_run *run, size_t index);
/* Passes, errors, tiles, memory, time and photon counts, as text or JSON. */
char *syrisc_run_describe(const struct syrisc_run *run, enum syrisc_format format,
                          struct syrisc_error *error);
/* As JSON: for each projection, twelve numbers in the stage's x, z and y, as ASTRA takes them. They are the
 * source or the rays' direction, the detector's centre, and the steps to the next column and row. */
char *syrisc_run_geometry(const struct syrisc_run *run, enum syrisc_format format,
                          struct syrisc_error *error);
/* For a run that should take over a minute: how long, why, and what would be quicker. Else an empty text.
 * `seconds` is the whole time that its progress points to, or 0 for the plan's estimate. */
char *syrisc_run_forecast(const struct syrisc_run *run, double seconds, struct syrisc_error *error);
/* Plots the spectrum at the source, behind the filters and as detected, as .png or .svg. */
bool syrisc_run_plot_spectrum(const struct syrisc_run *run, const char *path, struct syrisc_error *error);
/* Draws the set-up from the side and from above, as it is in the run's first projection, likewise. */
bool syrisc_run_plot_layout(const struct syrisc_run *run, const char *path, struct syrisc_error *error);
/* The same two as SVG text. */
char *syrisc_run_draw_spectrum(const struct syrisc_run *run, struct syrisc_error *error);
char *syrisc_run_draw_layout(const struct syrisc_run *run, struct syrisc_error *error);
/* May be called again; later calls reuse the kernels and tables of the first. */
bool syrisc_run_execute(struct syrisc_run *run, struct syrisc_error *error);
/* Ends the current execution, or else the next. Safe from any thread and from a signal handler. */
void syrisc_run_cancel(struct syrisc_run *run);
/* Devices, sampling, time, memory and files of the last execution, as text or JSON. */
char *syrisc_run_summarize(const struct syrisc_run *run, enum syrisc_format format,
                           struct syrisc_error *error);
void syrisc_run_destroy(struct syrisc_run *run);

/* ---- Models: a scene's noiseless projections as a function of its maps and volumes, and their gradient.
 * ---- Arrays are C-ordered, and of the model's sample: float, or double with precision = double. A variable
 * holds what its body's file would, as [page][row][column]. The image is [frame][distance][bin][row][column].
 */

struct syrisc_model;

/* Plans for the values in the scene, on the context's first device. The scene may be destroyed afterwards.
 * Options: variable (once for each, the name of a [map] or [volume]), frames (A:B), trust, replan (off: keep
 * the plan even where the values outgrow it). */
struct syrisc_model *syrisc_model_create(struct syrisc_context *context, const struct syrisc_scene *scene,
                                         const char *const *options, struct syrisc_error *error);
/* Copies the values of the variable with this index, which keeps them. */
bool syrisc_model_set(struct syrisc_model *model, size_t variable, const void *values,
                      struct syrisc_error *error);
bool syrisc_model_get(struct syrisc_model *model, size_t variable, void *values, struct syrisc_error *error);
/* Plans again, for the present values. */
bool syrisc_model_plan(struct syrisc_model *model, struct syrisc_error *error);
bool syrisc_model_image(struct syrisc_model *model, void *image, struct syrisc_error *error);
/* Fills an array for each variable with the gradient of sum(weights x image). */
bool syrisc_model_gradient(struct syrisc_model *model, const void *weights, void *const *gradients,
                           struct syrisc_error *error);
/* Hears the share of each call that is done, and may cancel it. */
void syrisc_model_on_progress(struct syrisc_model *model, syrisc_progress_callback *callback, void *user);
/* The arrays' shapes and type, the sampling and the device's memory, as JSON. */
char *syrisc_model_describe(const struct syrisc_model *model, enum syrisc_format format,
                            struct syrisc_error *error);
/* The warning with this index, or NULL past the last. The model owns it. */
const char *syrisc_model_warning(const struct syrisc_model *model, size_t index);
void syrisc_model_destroy(struct syrisc_model *model);

/* ---- Free-space propagation of the caller's own field, in place. ----
 * Options: energy, distance, pixel_size, boundary, propagator. The sample is one of the complex types. */

bool syrisc_propagate(struct syrisc_context *context, void *field, enum syrisc_sample sample, size_t width,
                      size_t height, const char *const *options, struct syrisc_error *error);
/* Works on the caller's in-order queue. Returns when the result is ready. */
bool syrisc_propagate_buffer(struct _cl_command_queue *queue, struct _cl_mem *field,
                             enum syrisc_sample sample, size_t width, size_t height,
                             const char *const *options, struct syrisc_error *error);

/* ---- Stored images and scans, frame by frame: TIFF, PNG, .npy, Data Exchange and NXtomo. ---- */

struct syrisc_reader;

struct syrisc_reader *syrisc_reader_open(const char *path, struct syrisc_error *error);
size_t syrisc_reader_count(const struct syrisc_reader *reader, enum syrisc_frame_kind kind);
/* Describes a frame without reading its pixels. The result lasts until the next call on this reader. */
const struct syrisc_image *syrisc_reader_describe(struct syrisc_reader *reader, enum syrisc_frame_kind kind,
                                                  size_t frame, struct syrisc_error *error);
/* Both fill width x height x layers floats. Here the layers are [distance][layer][real, imaginary]. */
bool syrisc_reader_read(struct syrisc_reader *reader, enum syrisc_frame_kind kind, size_t frame,
                        float *pixels, struct syrisc_error *error);
bool syrisc_reader_read_buffer(struct syrisc_reader *reader, enum syrisc_frame_kind kind, size_t frame,
                               struct _cl_command_queue *queue, struct _cl_mem *buffer,
                               struct syrisc_error *error);
/* Quantity, unit, pixel size, distances and energies, as JSON. What the file does not give is null. */
char *syrisc_reader_summarize(const struct syrisc_reader *reader, enum syrisc_format format,
                              struct syrisc_error *error);
/* The scene that made the file, or NULL for another program's. The reader owns it. */
const char *syrisc_reader_scene(const struct syrisc_reader *reader);
void syrisc_reader_destroy(struct syrisc_reader *reader);

/* ---- Looking ---- */

/* A PNG of so many `bytes` that shows the image above a scale bar and a grey scale; syrisc_free it. The rays
 * have spread by `magnification` since the sample. Without a `pixel_size` (NAN) there is no bar. */
void *syrisc_draw_image(const float *pixels, size_t width, size_t height, double pixel_size,
                        double magnification, const char *unit, size_t *bytes, struct syrisc_error *error);

/* Serves the page of `syrisc view` on 127.0.0.1 from threads of its own, which use the context until it is
 * destroyed. Options: port, set (once for each SECTION.KEY=VALUE), trust, worker (once for each word of a
 * command that calls syrisc_viewer_work on its standard input; a change can then end a long image on a CPU at
 * once). */
struct syrisc_viewer;
struct syrisc_viewer *syrisc_viewer_create(struct syrisc_context *context, const char *path,
                                           const char *const *options, struct syrisc_error *error);
/* With the token that every request needs. The viewer owns it. */
const char *syrisc_viewer_address(const struct syrisc_viewer *viewer);
void syrisc_viewer_destroy(struct syrisc_viewer *viewer);
/* Computes one image for the viewer that started this process. */
bool syrisc_viewer_work(struct syrisc_context *context, int socket, struct syrisc_error *error);

/* ---- Tools. They take the options of the commands of the same name and return the report. ---- */

char *syrisc_retrieve(struct syrisc_context *context, const char *method, const char *const *options,
                      struct syrisc_error *error);
/* Has later reconstructions on this context tell how far they are. NULL ends that. */
void syrisc_context_on_progress(struct syrisc_context *context, syrisc_progress_callback *callback,
                                void *user);
char *syrisc_reconstruct(struct syrisc_context *context, const char *const *options,
                         struct syrisc_error *error);
/* Dose, the visibility of a feature, and resolution, as text or JSON. Options: feature, over (once per key),
 * dose, plot, force, trust. `progress` may be NULL. */
char *syrisc_assess(struct syrisc_context *context, const struct syrisc_scene *scene,
                    const char *const *options, syrisc_progress_callback *progress, void *user,
                    enum syrisc_format format, struct syrisc_error *error);
/* Hears of each evaluation of the scene, and the least RMS difference so far. False cancels the fit. */
typedef bool syrisc_fit_callback(void *user, size_t evaluations, double rms);
/* Matches the scene to the measurement in a file, and reports as text or JSON, also where it has not
 * converged. The option vary is given once for each key, and only output and picture make it write files.
 * `on_progress` and `converged` may be NULL. */
char *syrisc_fit(struct syrisc_context *context, const struct syrisc_scene *scene, const char *measured,
                 const char *const *options, syrisc_fit_callback *on_progress, void *user, bool *converged,
                 enum syrisc_format format, struct syrisc_error *error);
char *syrisc_bench(const char *kind, const char *const *options, struct syrisc_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
