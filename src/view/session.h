/* What the page shows. One thread computes it, another watches the files, and requests read and change it. */
#pragma once
#include "io/inputs.h"
#include "view/draft.h"
#include "view/worker.h"

#include <pthread.h>

struct syrisc_viewer_options {
    long port;
    struct syrisc_texts set, worker;
    int trust;
};

struct syrisc_session {
    /* These never change. */
    struct syrisc_context *context;
    char *path;
    const struct syrisc_viewer_options *options;

    pthread_mutex_t lock; /* over all below */
    pthread_cond_t news;  /* comes with every new `version` */
    size_t version;
    bool is_ending;

    /* What is wanted. Each counter rises with the ones before it. */
    struct syrisc_draft draft;
    size_t frame;
    size_t readings, edits, changes; /* of the file; of the scene or its inputs; of those or the frame */
    bool is_unreadable;              /* the file has been saved with an error, and `draft` is an older one */
    struct syrisc_inputs scene_file, input_files;
    struct syrisc_run *running; /* a change cancels these two */
    struct syrisc_view_worker worker;

    /* What has been computed. */
    json_t *shown; /* members of the state that the page asks for */
    char *pixels;  /* floats, [page][y][x] */
    size_t page_bytes, pages;
    char *layout, *spectrum;

    pthread_t threads[2];
    size_t thread_count;
};

/* Refuses a scene that has an error from the start. `options` must outlive the session. */
struct syrisc_session *syrisc_session_create(struct syrisc_context *context, const char *path,
                                             const struct syrisc_viewer_options *options,
                                             struct syrisc_error *err);
/* Ends all waiting, and cancels the run. */
void syrisc_session_end(struct syrisc_session *self);
void syrisc_session_destroy(struct syrisc_session *self);

/* The rest are called with the lock held. */

/* Waits for news, or at most so long. False once the session ends or the time has come. */
bool syrisc_session_wait(struct syrisc_session *self, double until);
/* Takes over an object, and shows its members. */
void syrisc_session_show(struct syrisc_session *self, json_t *members);
/* With the line of the file that the message names. */
void syrisc_session_show_error(struct syrisc_session *self, const char *message);
/* Cancels the run, and has the image computed anew. */
void syrisc_session_change(struct syrisc_session *self, bool is_edit);
/* Drops the page's changes, and reads the file again. */
void syrisc_session_reread(struct syrisc_session *self);

/* images.c: the thread that computes. */
void *syrisc_session_compute(void *session);
