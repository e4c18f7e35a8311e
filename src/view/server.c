/* The page's requests. They name no file and carry no text: all that they can send are numbers. */
#include "base/clock.h"
#include "base/embedded.h"
#include "base/memory.h"
#include "keys/key.h"
#include "view/session.h"

#include <arpa/inet.h>
#include <errno.h>
#include <math.h>
#include <microhttpd.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { TOKEN_BYTES = 16, MOST_CONNECTIONS = 64, IDLE_SECONDS = 60, POLL_SECONDS = 20 };

static const struct syrisc_key option_keys[] = {
    {SYRISC_KEY(struct syrisc_viewer_options, port, SYRISC_WHOLE), .sign = SYRISC_NOT_NEGATIVE, .most = 65535,
     .fallback = "0"},
    {SYRISC_KEY(struct syrisc_viewer_options, set, SYRISC_WORDS_LIST), .absent = "none"},
    {SYRISC_KEY(struct syrisc_viewer_options, worker, SYRISC_WORDS_LIST), .absent = "none"},
    {SYRISC_KEY(struct syrisc_viewer_options, trust, SYRISC_SWITCH), .fallback = "off"},
    {0},
};

struct syrisc_viewer {
    struct syrisc_viewer_options options;
    struct syrisc_session *session;
    struct MHD_Daemon *daemon;
    char token[2 * TOKEN_BYTES + 1], host[24], origin[32], address[80];
};

struct request {
    const struct syrisc_viewer *viewer;
    struct syrisc_session *session;
    struct MHD_Connection *connection;
    const char *path;
    struct syrisc_string body; /* of the answer */
};

static const char *argument(const struct request *self, const char *name)
{
    return MHD_lookup_connection_value(self->connection, MHD_GET_ARGUMENT_KIND, name);
}

static bool read_number(const struct request *self, const char *name, double *value)
{
    const char *text = argument(self, name);
    char *end;
    if (!text || !*text || text[strspn(text, "0123456789+-.eE")])
        return false;
    *value = syrisc_strtod(text, &end);
    return !*end && isfinite(*value);
}

static bool read_index(const struct request *self, const char *name, size_t *index)
{
    double value;
    if (!read_number(self, name, &value) || value < 0 || value > 1e15 || value != floor(value))
        return false;
    *index = (size_t)value;
    return true;
}

/* ---- Answers. Each is called with the session's lock held, and returns the status. ---- */

static unsigned give_text(struct request *self, const char *text)
{
    if (text)
        syrisc_string_append(&self->body, text, strlen(text));
    return text ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND;
}

static unsigned give_page(struct request *self)
{
    char path[64];
    snprintf(path, sizeof path, "src/view/page%s", self->path[1] ? self->path : "/index.html");
    const char *text = syrisc_embedded_text(path);
    for (const char *mark; text && (mark = strstr(text, "@TOKEN@")); text = mark + strlen("@TOKEN@"))
        syrisc_string_printf(&self->body, "%.*s%s", (int)(mark - text), text, self->viewer->token);
    return give_text(self, text);
}

/* With `after`, it waits for a later version. */
static unsigned give_state(struct request *self)
{
    size_t known = 0;
    read_index(self, "after", &known);
    for (double until = syrisc_now() + POLL_SECONDS;
         self->session->version == known && syrisc_session_wait(self->session, until);)
        ;
    syrisc_string_json(&self->body, json_incref(self->session->shown));
    return MHD_HTTP_OK;
}

static unsigned give_numbers(struct request *self)
{
    syrisc_string_json(&self->body,
                       SYRISC_JSON_OBJECT({"reading", syrisc_json_number((double)self->session->readings)},
                                          {"sections", json_incref(self->session->draft.sections)}));
    return MHD_HTTP_OK;
}

/* Only that of the state's `id`, since another may have another size. */
static unsigned give_image(struct request *self)
{
    const struct syrisc_session *session = self->session;
    size_t id, page;
    if (!read_index(self, "id", &id) || !read_index(self, "page", &page))
        return MHD_HTTP_BAD_REQUEST;
    if (page >= session->pages ||
        (double)id != json_number_value(json_object_get(json_object_get(session->shown, "image"), "id")))
        return MHD_HTTP_NOT_FOUND;
    syrisc_string_append(&self->body, session->pixels + page * session->page_bytes, session->page_bytes);
    return MHD_HTTP_OK;
}

static unsigned give_layout(struct request *self)
{
    return give_text(self, self->session->layout);
}

static unsigned give_spectrum(struct request *self)
{
    return give_text(self, self->session->spectrum);
}

static unsigned give_scene(struct request *self)
{
    struct syrisc_error ignored;
    char *text = syrisc_draft_text(&self->session->draft, &ignored);
    unsigned status = text ? give_text(self, text) : MHD_HTTP_INTERNAL_SERVER_ERROR;
    free(text);
    return status;
}

static unsigned give_change(struct request *self)
{
    syrisc_string_printf(&self->body, "{\"change\": %zu}", self->session->changes);
    return MHD_HTTP_OK;
}

static unsigned set_number(struct request *self)
{
    struct syrisc_error ignored;
    size_t reading, place[3];
    double value;
    if (!read_index(self, "reading", &reading) || !read_index(self, "section", &place[0]) ||
        !read_index(self, "key", &place[1]) || !read_index(self, "number", &place[2]) ||
        !read_number(self, "value", &value))
        return MHD_HTTP_BAD_REQUEST;
    if (reading != self->session->readings)
        return MHD_HTTP_CONFLICT; /* the file has been saved since, and its keys may have moved */
    if (!syrisc_draft_set(&self->session->draft, place, value, &ignored))
        return MHD_HTTP_BAD_REQUEST;
    syrisc_session_change(self->session, true);
    return give_change(self);
}

static unsigned set_frame(struct request *self)
{
    if (!read_index(self, "value", &self->session->frame))
        return MHD_HTTP_BAD_REQUEST;
    syrisc_session_change(self->session, false);
    return give_change(self);
}

static unsigned reset(struct request *self)
{
    syrisc_session_reread(self->session);
    return give_change(self);
}

#define PLAIN "text/plain; charset=utf-8"

static const struct route {
    const char *method, *path, *type;
    unsigned (*answer)(struct request *request);
} routes[] = {
    {"GET", "/", "text/html; charset=utf-8", give_page},
    {"GET", "/view.css", "text/css", give_page},
    {"GET", "/view.js", "text/javascript", give_page},
    {"GET", "/image.js", "text/javascript", give_page},
    {"GET", "/numbers.js", "text/javascript", give_page},
    {"GET", "/state", "application/json", give_state},
    {"GET", "/numbers", "application/json", give_numbers},
    {"GET", "/image", "application/octet-stream", give_image},
    {"GET", "/layout.svg", "image/svg+xml", give_layout},
    {"GET", "/spectrum.svg", "image/svg+xml", give_spectrum},
    {"GET", "/scene.ini", PLAIN, give_scene},
    {"POST", "/number", "application/json", set_number},
    {"POST", "/frame", "application/json", set_frame},
    {"POST", "/reset", "application/json", reset},
};

/* ---- Who may ask ---- */

struct headers {
    const struct syrisc_viewer *viewer;
    int hosts;
    bool is_foreign;
};

static enum MHD_Result check_header(void *user, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind;
    struct headers *self = user;
    bool is_host = !strcasecmp(name, "Host");
    self->hosts += is_host;
    if (is_host || !strcasecmp(name, "Origin"))
        self->is_foreign |= !value || strcmp(value, is_host ? self->viewer->host : self->viewer->origin) != 0;
    return MHD_YES;
}

/* The Host keeps out a page whose name was pointed at this machine, and the token other users. */
static bool is_allowed(const struct request *self)
{
    struct headers headers = {.viewer = self->viewer};
    MHD_get_connection_values(self->connection, MHD_HEADER_KIND, check_header, &headers);
    const char *token = argument(self, "token");
    if (headers.hosts != 1 || headers.is_foreign || !token || strlen(token) != strlen(self->viewer->token))
        return false;
    int difference = 0; /* in a time that tells nothing */
    for (size_t i = 0; token[i]; i++)
        difference |= token[i] ^ self->viewer->token[i];
    return !difference;
}

static enum MHD_Result send_answer(struct request *self, unsigned status, const char *type)
{
    static const char *const headers[][2] = {
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
         "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "same-origin"},
        {"Cache-Control", "no-store"}};
    if (status != MHD_HTTP_OK)
        syrisc_string_printf(
            &self->body, "%s%s\n", MHD_get_reason_phrase_for(status),
            status == MHD_HTTP_FORBIDDEN ? ". Open the whole address that syrisc view printed." : "");
    struct MHD_Response *response =
        self->body.failed
            ? NULL
            : MHD_create_response_from_buffer(self->body.length, self->body.data, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        free(self->body.data);
        return MHD_NO;
    }
    bool ok = MHD_add_response_header(response, "Content-Type", status == MHD_HTTP_OK ? type : PLAIN);
    for (size_t i = 0; ok && i < SYRISC_COUNT_OF(headers); i++)
        ok = MHD_add_response_header(response, headers[i][0], headers[i][1]);
    ok = ok && MHD_queue_response(self->connection, status, response);
    MHD_destroy_response(response);
    return ok ? MHD_YES : MHD_NO;
}

static enum MHD_Result answer(void *viewer, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_bytes, void **seen)
{
    (void)version, (void)upload;
    struct request self = {.viewer = viewer,
                           .session = ((struct syrisc_viewer *)viewer)->session,
                           .connection = connection,
                           .path = path};
    if (*upload_bytes)
        return MHD_NO; /* no request has a body */
    if (!is_allowed(&self))
        return send_answer(&self, MHD_HTTP_FORBIDDEN, NULL);
    /* An answer to the first call, which brings the headers alone, would close the connection. */
    if (!*seen) {
        *seen = viewer;
        return MHD_YES;
    }
    for (const struct route *route = routes; route < routes + SYRISC_COUNT_OF(routes); route++) {
        if (strcmp(path, route->path) != 0)
            continue;
        if (strcmp(method, route->method) != 0)
            return send_answer(&self, MHD_HTTP_METHOD_NOT_ALLOWED, NULL);
        pthread_mutex_lock(&self.session->lock);
        unsigned status = route->answer(&self);
        pthread_mutex_unlock(&self.session->lock);
        return send_answer(&self, status, route->type);
    }
    return send_answer(&self, MHD_HTTP_NOT_FOUND, NULL);
}

static bool make_token(struct syrisc_viewer *self, struct syrisc_error *err)
{
    unsigned char bytes[TOKEN_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return syrisc_fail(err, "cannot draw a random token: %s", strerror(errno));
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(self->token + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

/* The socket is ours, so that the address is known before the first request comes. */
static bool listen_locally(struct syrisc_viewer *self, struct syrisc_error *err)
{
    struct sockaddr_in local = {.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)self->options.port),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof local;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) ||
        bind(listener, (struct sockaddr *)&local, size) || listen(listener, MOST_CONNECTIONS) ||
        getsockname(listener, (struct sockaddr *)&local, &size)) {
        syrisc_fail(err, "cannot listen on port %ld of 127.0.0.1: %s", self->options.port, strerror(errno));
        if (listener >= 0)
            close(listener);
        return false;
    }
    snprintf(self->host, sizeof self->host, "127.0.0.1:%d", ntohs(local.sin_port));
    snprintf(self->origin, sizeof self->origin, "http://%s", self->host);
    snprintf(self->address, sizeof self->address, "%s/?token=%s", self->origin, self->token);
    self->daemon = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0, NULL,
                                    NULL, answer, self, MHD_OPTION_LISTEN_SOCKET, listener,
                                    MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                                    MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return self->daemon || syrisc_fail(err, "cannot start the server");
}

struct syrisc_viewer *syrisc_viewer_create(struct syrisc_context *context, const char *path,
                                           const char *const *options, struct syrisc_error *error)
{
    struct syrisc_viewer *self = syrisc_calloc(1, sizeof *self, error);
    if (self && syrisc_options_read(options, option_keys, &self->options, error) && make_token(self, error) &&
        (self->session = syrisc_session_create(context, path, &self->options, error)) &&
        listen_locally(self, error))
        return self;
    syrisc_viewer_destroy(self);
    return NULL;
}

const char *syrisc_viewer_address(const struct syrisc_viewer *viewer)
{
    return viewer->address;
}

void syrisc_viewer_destroy(struct syrisc_viewer *viewer)
{
    if (!viewer)
        return;
    if (viewer->daemon) {
        syrisc_session_end(viewer->session);
        MHD_stop_daemon(viewer->daemon);
    }
    syrisc_session_destroy(viewer->session);
    syrisc_keys_release(option_keys, &viewer->options);
    free(viewer);
}
