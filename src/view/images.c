/* The thread that has the image computed after each change, and keeps the results for the page. */
#include "base/clock.h"
#include "base/memory.h"
#include "compute/context.h"
#include "view/session.h"

#include <math.h>
#include <string.h>

/* Sharpening waits for a pause in the dragging. */
static const double PAUSE_SECONDS = 0.3;
/* An image that is quicker is not worth a process of its own. */
static const double WORKER_SECONDS = 0.3;

struct follower {
    struct syrisc_session *session;
    struct syrisc_painter painter;
    size_t reading, edit, change; /* that it works on */
};

static bool is_outdated(const struct follower *self)
{
    return self->session->changes != self->change || self->session->is_ending;
}

/* False where a newer change has come by then. */
static bool stays_current(const struct follower *self, double seconds)
{
    pthread_mutex_lock(&self->session->lock);
    for (double until = syrisc_now() + seconds;
         !is_outdated(self) && syrisc_session_wait(self->session, until);)
        ;
    bool is_current = !is_outdated(self);
    pthread_mutex_unlock(&self->session->lock);
    return is_current;
}

static bool announce(void *follower, struct syrisc_run *run)
{
    const struct follower *self = follower;
    pthread_mutex_lock(&self->session->lock);
    bool is_current = !is_outdated(self);
    self->session->running = is_current ? run : NULL;
    pthread_mutex_unlock(&self->session->lock);
    return is_current;
}

/* Where the list is the same, the files keep the stamps that they had before they were read. */
static void watch_inputs(struct syrisc_inputs *watched, const json_t *files)
{
    struct syrisc_error ignored;
    json_t *known = syrisc_json_texts(&watched->files);
    if (!json_equal(known, files)) {
        syrisc_inputs_clear(watched);
        *watched = (struct syrisc_inputs){0};
        for (size_t i = 0; i < json_array_size(files); i++)
            syrisc_inputs_note(watched, json_string_value(json_array_get(files, i)), &ignored);
    }
    json_decref(known);
}

/* Takes over `data` by exchanging it for what it replaces. The page learns of either by a version. */
static void keep(const struct follower *self, json_t *members, char **data, size_t bytes)
{
    struct syrisc_session *session = self->session;
    json_t *image = json_object_get(members, "image"), *inputs = json_object_get(members, "inputs");
    const char *drawing = json_object_get(members, "layout")     ? "layout"
                          : json_object_get(members, "spectrum") ? "spectrum"
                                                                 : NULL;
    if (inputs)
        watch_inputs(&session->input_files, inputs);
    /* Even an outdated drawing or report is newer than the one that is shown. */
    if (inputs || (!drawing && !json_object_get(members, "check") && is_outdated(self)))
        return;
    if (image) {
        json_object_set_new(image, "id", syrisc_json_number((double)session->version));
        json_object_set_new(image, "change", syrisc_json_number((double)self->change));
        session->page_bytes = sizeof(float) * (size_t)(json_number_value(json_object_get(image, "width")) *
                                                       json_number_value(json_object_get(image, "height")));
        session->pages = bytes / session->page_bytes;
    }
    if (drawing)
        json_object_set_new(members, drawing, syrisc_json_number((double)session->version));
    if (image || drawing) {
        char **kept = image                        ? &session->pixels
                      : !strcmp(drawing, "layout") ? &session->layout
                                                   : &session->spectrum,
             *former = *kept;
        *kept = *data;
        *data = former;
    }
    syrisc_session_show(session, json_incref(members));
}

static bool show(void *follower, json_t *members, const void *data, size_t bytes, struct syrisc_error *err)
{
    const struct follower *self = follower;
    char *copy = syrisc_calloc(bytes, 1, err);
    bool ok = copy && (members || syrisc_fail(err, "out of host memory"));
    if (ok) {
        if (bytes)
            memcpy(copy, data, bytes);
        pthread_mutex_lock(&self->session->lock);
        keep(self, members, &copy, bytes);
        pthread_mutex_unlock(&self->session->lock);
    }
    json_decref(members);
    free(copy);
    return ok;
}

static void replace_worker(const struct follower *self, struct syrisc_view_worker worker)
{
    pthread_mutex_lock(&self->session->lock);
    struct syrisc_view_worker former = self->session->worker;
    self->session->worker = worker;
    if (is_outdated(self))
        syrisc_view_worker_cancel(&worker);
    pthread_mutex_unlock(&self->session->lock);
    syrisc_view_worker_clear(&former);
}

static bool compute(struct follower *self, struct syrisc_error *err)
{
    struct syrisc_session *session = self->session;
    bool has_preview = syrisc_painter_preview(&self->painter);
    if (!stays_current(self, has_preview ? PAUSE_SECONDS : 0))
        return true;
    /* A GPU's kernels are short, and a new process is slow to open it. */
    if (!session->options->worker.count ||
        !syrisc_queue_info(syrisc_context_queue(session->context))->is_cpu ||
        self->painter.final_seconds < WORKER_SECONDS)
        return syrisc_painter_sharpen(&self->painter, !has_preview, err);
    struct syrisc_view_worker worker = {0};
    if (!syrisc_view_worker_start(&worker, &session->options->worker, err))
        return false;
    replace_worker(self, worker);
    return syrisc_view_worker_sharpen(&worker, &self->painter, !has_preview, err);
}

/* Called with the lock held. */
static bool take_up_change(struct follower *self, struct syrisc_error *err)
{
    struct syrisc_session *session = self->session;
    struct syrisc_painter *painter = &self->painter;
    painter->frame = session->frame;
    if (self->reading != session->readings)
        painter->final_seconds = NAN;
    self->reading = session->readings;
    if (self->edit != session->edits)
        syrisc_painter_clear(painter);
    self->edit = session->edits;
    return painter->document || (painter->document = syrisc_document_copy(session->draft.document, err));
}

void *syrisc_session_compute(void *user)
{
    struct syrisc_session *session = user;
    struct follower self = {.session = session,
                            .painter = {.context = session->context,
                                        .is_trusted = session->options->trust,
                                        .show = show,
                                        .announce = announce,
                                        .user = &self}};
    for (bool is_ending = false; !is_ending;) {
        struct syrisc_error error = {0};
        stays_current(&self, INFINITY);
        pthread_mutex_lock(&session->lock);
        self.change = session->changes;
        is_ending = session->is_ending;
        bool is_wanted = !is_ending && !session->is_unreadable,
             ok = !is_wanted || take_up_change(&self, &error);
        pthread_mutex_unlock(&session->lock);
        if (ok && (!is_wanted || compute(&self, &error)))
            continue;
        pthread_mutex_lock(&session->lock);
        if (!is_outdated(&self))
            syrisc_session_show_error(session, error.message);
        pthread_mutex_unlock(&session->lock);
    }
    replace_worker(&self, (struct syrisc_view_worker){0});
    syrisc_painter_clear(&self.painter);
    return NULL;
}
