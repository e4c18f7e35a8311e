#include "view/session.h"

#include "base/clock.h"
#include "base/memory.h"
#include "io/text.h"
#include "scene/experiment.h"

#include <string.h>

/* Between looks at the files, and from a change to the reading, so that an editor can finish writing. */
static const double WATCH_SECONDS = 0.15, SAVE_SECONDS = 0.05;

bool syrisc_session_wait(struct syrisc_session *self, double until)
{
    double left = until - syrisc_now(), whole;
    if (self->is_ending || left <= 0)
        return false;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    time.tv_nsec = (long)(1e9 * modf(fmin(left, 3600) + 1e-9 * (double)time.tv_nsec, &whole));
    time.tv_sec += (time_t)whole;
    pthread_cond_timedwait(&self->news, &self->lock, &time);
    return !self->is_ending;
}

void syrisc_session_show(struct syrisc_session *self, json_t *members)
{
    json_object_update(self->shown, members);
    json_decref(members);
    json_object_set_new(self->shown, "version", syrisc_json_number((double)++self->version));
    pthread_cond_broadcast(&self->news);
}

static void show_error_in(struct syrisc_session *self, const char *message, const char *text)
{
    size_t length = strlen(self->path);
    const char *place = strstr(message, self->path);
    long line = place && place[length] == ':' ? strtol(place + length + 1, NULL, 10) : 0;
    for (long i = 1; text && i < line; i++)
        text = (text = strchr(text, '\n')) ? text + 1 : NULL;
    json_t *error = SYRISC_JSON_OBJECT(
        {"message", syrisc_json_text(message)}, {"line", syrisc_json_number(line > 0 ? (double)line : NAN)},
        {"text", text && line > 0 ? json_stringn(text, strcspn(text, "\n")) : json_null()});
    syrisc_session_show(self, SYRISC_JSON_OBJECT({"stage", json_string("error")}, {"error", error}));
}

void syrisc_session_show_error(struct syrisc_session *self, const char *message)
{
    show_error_in(self, message, self->draft.text);
}

static void cancel(struct syrisc_session *self)
{
    if (self->running)
        syrisc_run_cancel(self->running);
    syrisc_view_worker_cancel(&self->worker);
}

void syrisc_session_change(struct syrisc_session *self, bool is_edit)
{
    self->edits += is_edit;
    self->changes++;
    cancel(self);
    json_t *members =
        SYRISC_JSON_OBJECT({"change", syrisc_json_number((double)self->changes)},
                           {"reading", syrisc_json_number((double)self->readings)},
                           {"frame", syrisc_json_number((double)self->frame)}, {"progress", json_null()});
    if (!self->is_unreadable)
        syrisc_json_add(&members, SYRISC_JSON_OBJECT({"stage", json_string("computing")}));
    syrisc_session_show(self, members);
}

static bool read_scene(struct syrisc_session *self, struct syrisc_draft *draft, struct syrisc_error *err)
{
    syrisc_inputs_clear(&self->scene_file);
    self->scene_file = (struct syrisc_inputs){0};
    return syrisc_inputs_note(&self->scene_file, self->path, err) &&
           syrisc_draft_read(draft, self->path, &self->options->set, err);
}

void syrisc_session_reread(struct syrisc_session *self)
{
    struct syrisc_error error;
    struct syrisc_draft draft = {0};
    self->is_unreadable = !read_scene(self, &draft, &error);
    if (self->is_unreadable) {
        show_error_in(self, error.message, draft.text);
        syrisc_draft_clear(&draft);
    } else {
        syrisc_draft_clear(&self->draft);
        self->draft = draft;
        self->readings++;
    }
    syrisc_session_change(self, true);
}

static void rest(struct syrisc_session *self, double seconds)
{
    for (double until = syrisc_now() + seconds; syrisc_session_wait(self, until);)
        ;
}

/* Polls, since editors replace files, and network file systems report no events. */
static void *watch(void *session)
{
    struct syrisc_session *self = session;
    pthread_mutex_lock(&self->lock);
    for (; !self->is_ending; rest(self, WATCH_SECONDS)) {
        bool is_saved = syrisc_inputs_find_changed(&self->scene_file);
        if (!is_saved && !syrisc_inputs_find_changed(&self->input_files))
            continue;
        rest(self, SAVE_SECONDS);
        if (is_saved) {
            syrisc_session_reread(self);
            continue;
        }
        struct syrisc_error ignored;
        struct syrisc_inputs seen = {0};
        for (size_t i = 0; i < self->input_files.files.count; i++)
            syrisc_inputs_note(&seen, self->input_files.files.items[i], &ignored);
        syrisc_inputs_clear(&self->input_files);
        self->input_files = seen;
        syrisc_session_change(self, true);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static bool check_scene(const struct syrisc_session *self, struct syrisc_error *err)
{
    struct syrisc_texts warnings = {0};
    struct syrisc_experiment *experiment =
        syrisc_experiment_create(self->draft.document, &(struct syrisc_inputs){0}, &warnings, err);
    bool ok = experiment != NULL;
    syrisc_experiment_destroy(experiment);
    syrisc_texts_clear(&warnings);
    return ok;
}

static bool start(struct syrisc_session *self, void *(*work)(void *), struct syrisc_error *err)
{
    int status = pthread_create(&self->threads[self->thread_count], NULL, work, self);
    self->thread_count += !status;
    return !status || syrisc_fail(err, "cannot start a thread: %s", strerror(status));
}

struct syrisc_session *syrisc_session_create(struct syrisc_context *context, const char *path,
                                             const struct syrisc_viewer_options *options,
                                             struct syrisc_error *err)
{
    struct syrisc_session *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_session){
        .context = context, .options = options, .lock = PTHREAD_MUTEX_INITIALIZER, .readings = 1};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->news, &monotonic);
    pthread_condattr_destroy(&monotonic);
    bool ok = (self->path = syrisc_strdup(path, err)) && read_scene(self, &self->draft, err) &&
              check_scene(self, err) &&
              ((self->shown = SYRISC_JSON_OBJECT({"file", syrisc_json_text(path)})) ||
               syrisc_fail(err, "out of host memory"));
    if (ok)
        syrisc_session_change(self, true);
    if (ok && start(self, syrisc_session_compute, err) && start(self, watch, err))
        return self;
    syrisc_session_destroy(self);
    return NULL;
}

void syrisc_session_end(struct syrisc_session *self)
{
    pthread_mutex_lock(&self->lock);
    self->is_ending = true;
    cancel(self);
    pthread_cond_broadcast(&self->news);
    pthread_mutex_unlock(&self->lock);
}

void syrisc_session_destroy(struct syrisc_session *self)
{
    if (!self)
        return;
    syrisc_session_end(self);
    for (size_t i = 0; i < self->thread_count; i++)
        pthread_join(self->threads[i], NULL);
    pthread_cond_destroy(&self->news);
    syrisc_draft_clear(&self->draft);
    syrisc_inputs_clear(&self->scene_file);
    syrisc_inputs_clear(&self->input_files);
    json_decref(self->shown);
    free(self->pixels);
    free(self->layout);
    free(self->spectrum);
    free(self->path);
    free(self);
}
