#include "view/worker.h"

#include "base/clock.h"
#include "base/memory.h"
#include "keys/internal.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Messages: the lengths of a JSON object and of some data, and then both. ---- */

static bool transfer(int socket, void *data, size_t bytes, bool sends, struct syrisc_error *err)
{
    for (char *at = data; bytes;) {
        ssize_t done = sends ? send(socket, at, bytes, MSG_NOSIGNAL) : recv(socket, at, bytes, 0);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return syrisc_fail(err,
                               "the process that computes the image has ended; the machine may lack memory");
        at += done;
        bytes -= (size_t)done;
    }
    return true;
}

static bool send_message(void *socket, json_t *members, const void *data, size_t bytes,
                         struct syrisc_error *err)
{
    char *text = syrisc_json_finish(members, err);
    size_t lengths[] = {text ? strlen(text) : 0, bytes};
    int to = *(const int *)socket;
    bool ok = text && transfer(to, lengths, sizeof lengths, true, err) &&
              transfer(to, text, lengths[0], true, err) && transfer(to, (void *)data, bytes, true, err);
    free(text);
    return ok;
}

/* Free `*data` after a failure too. */
static json_t *receive_message(int socket, char **data, size_t *bytes, struct syrisc_error *err)
{
    size_t lengths[2] = {0};
    char *text = NULL;
    *data = NULL;
    bool ok = transfer(socket, lengths, sizeof lengths, false, err) &&
              (text = syrisc_calloc(lengths[0], 1, err)) && (*data = syrisc_calloc(lengths[1], 1, err)) &&
              transfer(socket, text, lengths[0], false, err) &&
              transfer(socket, *data, lengths[1], false, err);
    json_t *members = ok ? json_loadb(text, lengths[0], 0, NULL) : NULL;
    if (ok && !members)
        syrisc_fail(err, "a message between the viewer's processes is no JSON");
    *bytes = lengths[1];
    free(text);
    return members;
}

/* ---- A document with its lines, as texts that each end with a NUL: file and folder, and then a line, a key
 * and a value for each entry. A section has no key, and its header for a value. ---- */

static void pack(const struct syrisc_document *document, struct syrisc_string *out)
{
    syrisc_string_printf(out, "%s%c%s%c", document->file, 0, document->folder, 0);
    for (const struct syrisc_section *section = document->sections;
         section < document->sections + document->count; section++) {
        syrisc_string_printf(out, "%d%c%c%s %s%c", section->line, 0, 0, section->type,
                             section->name ? section->name : "", 0);
        for (size_t i = 0; i < section->count; i++)
            syrisc_string_printf(out, "%d%c%s%c%s%c", section->entries[i].line, 0, section->entries[i].key, 0,
                                 section->entries[i].value, 0);
    }
}

static const char *after(const char *text)
{
    return text + strlen(text) + 1;
}

static bool unpack(const char *data, size_t bytes, struct syrisc_document **document,
                   struct syrisc_error *err)
{
    struct syrisc_section *section = NULL;
    bool ok = (*document = syrisc_document_create(data, after(data), err)) != NULL;
    for (const char *at = after(after(data)); ok && at < data + bytes; at = after(after(after(at)))) {
        int line = (int)strtol(at, NULL, 10);
        struct syrisc_substring key = syrisc_substring_of(after(at)),
                                value = syrisc_substring_of(after(key.text));
        ok = key.length ? syrisc_section_add(section, key, value, line, err)
                        : (section = syrisc_document_add(*document, value, line, err)) != NULL;
    }
    return ok;
}

/* ---- The worker's side ---- */

bool syrisc_viewer_work(struct syrisc_context *context, int socket, struct syrisc_error *error)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char *data;
    size_t bytes;
    json_t *job = receive_message(socket, &data, &bytes, error), *seconds = json_object_get(job, "seconds");
    struct syrisc_painter painter = {.context = context,
                                     .is_trusted = json_is_true(json_object_get(job, "trust")),
                                     .frame = (size_t)json_number_value(json_object_get(job, "frame")),
                                     .final_seconds =
                                         json_is_number(seconds) ? json_number_value(seconds) : NAN,
                                     .show = send_message,
                                     .user = &socket};
    bool ok = job && unpack(data, bytes, &painter.document, error) &&
              (syrisc_painter_sharpen(&painter, json_is_true(json_object_get(job, "layout")), error) ||
               send_message(&socket, SYRISC_JSON_OBJECT({"failure", syrisc_json_text(error->message)}), NULL,
                            0, error));
    syrisc_painter_clear(&painter);
    json_decref(job);
    free(data);
    return ok;
}

/* ---- The viewer's side ---- */

bool syrisc_view_worker_start(struct syrisc_view_worker *self, const struct syrisc_texts *words,
                              struct syrisc_error *err)
{
    int ends[2];
    char **command = syrisc_calloc(words->count + 1, sizeof *command, err);
    if (!command)
        return false;
    memcpy(command, words->items, words->count * sizeof *command);
    int status = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? errno : 0;
    if (!status) {
        posix_spawn_file_actions_t files;
        posix_spawn_file_actions_init(&files);
        if (!(status = posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO)))
            status = posix_spawn(&self->process, command[0], &files, NULL, command, environ);
        posix_spawn_file_actions_destroy(&files);
        close(ends[1]);
        self->socket = ends[0];
        if (status)
            close(ends[0]);
    }
    free(command);
    return !status || syrisc_fail(err, "cannot start a process for the image: %s", strerror(status));
}

bool syrisc_view_worker_sharpen(const struct syrisc_view_worker *self, struct syrisc_painter *painter,
                                bool with_layout, struct syrisc_error *err)
{
    struct syrisc_string document = {0};
    pack(painter->document, &document);
    size_t bytes = document.length;
    char *data = syrisc_string_finish(&document, err);
    bool is_done = false,
         ok = data && send_message((void *)&self->socket,
                                   SYRISC_JSON_OBJECT({"trust", json_boolean(painter->is_trusted)},
                                                      {"frame", syrisc_json_number((double)painter->frame)},
                                                      {"seconds", syrisc_json_number(painter->final_seconds)},
                                                      {"layout", json_boolean(with_layout)}),
                                   data, bytes, err);
    free(data);
    for (double started = syrisc_now(); ok && !is_done;) {
        json_t *members = receive_message(self->socket, &data, &bytes, err);
        const json_t *image = json_object_get(members, "image");
        const char *failure = json_string_value(json_object_get(members, "failure")),
                   *stage = json_string_value(json_object_get(members, "stage"));
        if (json_is_true(json_object_get(image, "is_final")))
            painter->final_seconds = json_number_value(json_object_get(image, "seconds"));
        else if (!members && syrisc_now() - started > fmax(painter->final_seconds, 1))
            painter->final_seconds = syrisc_now() - started;
        is_done = stage && !strcmp(stage, "done");
        ok = members && (failure ? syrisc_fail(err, "%s", failure)
                                 : painter->show(painter->user, json_incref(members), data, bytes, err));
        json_decref(members);
        free(data);
    }
    return ok;
}

void syrisc_view_worker_cancel(const struct syrisc_view_worker *self)
{
    if (self->process <= 0)
        return;
    kill(self->process, SIGKILL);
    shutdown(self->socket, SHUT_RDWR); /* the process itself closes it only after freeing its memory */
}

void syrisc_view_worker_clear(struct syrisc_view_worker *self)
{
    if (self->process <= 0)
        return;
    syrisc_view_worker_cancel(self);
    close(self->socket);
    while (waitpid(self->process, NULL, 0) < 0 && errno == EINTR)
        ;
    *self = (struct syrisc_view_worker){0};
}
