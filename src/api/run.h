/* The inside of the public run. */
#pragma once
#include "api/verify.h"
#include "engine/workers.h"
#include "plan/datasets.h"

struct syrisc_run_options {
    struct syrisc_texts output, quantity;
    int write, resume, force, trust, verify;
    char *frames, *profile;
};

struct syrisc_listener {
    syrisc_image_callback *callback;
    void *user;
};

struct syrisc_run {
    struct syrisc_context *context;
    struct syrisc_run_options options;
    struct syrisc_experiment *experiment;
    struct syrisc_datasets datasets;
    uint64_t fingerprint; /* taken when the inputs had just been read */
    struct syrisc_workers *workers;
    struct syrisc_texts warnings;
    struct syrisc_team team;

    struct syrisc_listener on_frame, on_device_tile;
    syrisc_progress_callback *on_progress;
    void *progress_user;
    atomic_bool cancelled;
    bool tracing;
    bool saturates; /* as a warning has said */

    /* Of the last execution. */
    double started, computing, seconds; /* `computing` ends with the last tile, `seconds` with the commit */
    size_t resumed_tiles;
    atomic_size_t resumed_parts; /* tiles that were taken up half done */
    struct syrisc_texts written;
    struct syrisc_verification verification;
};

/* Whether the callbacks want a quantity. */
bool syrisc_run_hands_out(const struct syrisc_run *self, const char *quantity);

/* Renders nothing where the scene holds code that may not run. */
struct syrisc_previewer syrisc_run_previewer(const struct syrisc_run *self);

/* Takes over the warnings that the run has not given yet, and clears the list. */
bool syrisc_run_adopt_warnings(struct syrisc_run *self, struct syrisc_texts *fresh, struct syrisc_error *err);
/* The same for any list of warnings. */
bool syrisc_warnings_adopt(struct syrisc_texts *warnings, struct syrisc_texts *fresh,
                           struct syrisc_error *err);

/* Sets the request's frames from A:B, or to all for NULL. */
bool syrisc_frames_read(const char *text, struct syrisc_datasets_request *request, struct syrisc_error *err);
