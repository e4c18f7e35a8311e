#include "motion/trajectory.h"
#include "base/memory.h"
#include "motion/path.h"
#include "motion/turn.h"
#include "motion/waypoints.h"

#include <math.h>
#include <strings.h>

struct syrisc_trajectory {
    double velocity[3], spin[3], amplitude[3], frequency, phase;
    struct syrisc_waypoints points;
    char *file;
    double unit, speed, start, heading[3];
    struct syrisc_list distances;
    int interpolation, loop, follow;

    const struct syrisc_section *section;
    struct syrisc_path *path; /* NULL without points */
    gsl_spline *timetable;    /* distance over time, or NULL */
};

/* Sorted by name. */
struct syrisc_trajectories {
    struct syrisc_trajectory *items;
    size_t count;
};

#define KEY(member, form) SYRISC_KEY(struct syrisc_trajectory, member, form)
#define POINTS_KEY(member)                                                                                   \
    .name = #member, .form = SYRISC_LIST, .offset = offsetof(struct syrisc_trajectory, points.member)

static const struct syrisc_key keys[] = {
    {KEY(velocity, SYRISC_TRIPLE), .dimension = SYRISC_SPEED, .fallback = "0, 0, 0",
     .help = "A constant velocity. Whatever follows the trajectory is at its own position at time 0."},
    {KEY(spin, SYRISC_TRIPLE), .dimension = SYRISC_ANGULAR_SPEED, .fallback = "0, 0, 0",
     .help = "Angular velocity about the follower's centre, as a right-handed vector."},
    {KEY(amplitude, SYRISC_TRIPLE), .dimension = SYRISC_LENGTH, .fallback = "0, 0, 0",
     .help = "Vibration, which shifts by amplitude x sin(2 pi frequency t + phase)."},
    {KEY(frequency, SYRISC_SCALAR), .dimension = SYRISC_FREQUENCY, .sign = SYRISC_POSITIVE,
     .absent = "no vibration", .help = "Frequency of the vibration."},
    {KEY(phase, SYRISC_SCALAR), .dimension = SYRISC_ANGLE, .fallback = "0 deg",
     .help = "Phase of the vibration at time 0."},
    {POINTS_KEY(x), .dimension = SYRISC_LENGTH, .absent = "0",
     .help = "The x of each point of a path, as a shift from the follower's own position."},
    {POINTS_KEY(y), .dimension = SYRISC_LENGTH, .absent = "0", .help = "The y of each point of the path."},
    {POINTS_KEY(z), .dimension = SYRISC_LENGTH, .absent = "0", .help = "The z of each point of the path."},
    {KEY(file, SYRISC_INPUT_PATH), .absent = "points from x, y and z",
     .help = "A table of the points: x y, x y z, or t x y z with t in seconds, unless column titles differ."},
    {KEY(unit, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "from the column titles", .help = "Length of one unit of the file."},
    {KEY(speed, SYRISC_SCALAR), .dimension = SYRISC_SPEED, .sign = SYRISC_POSITIVE, .absent = "from times",
     .help = "Constant speed along the path."},
    {POINTS_KEY(times), .dimension = SYRISC_TIME, .absent = "from speed",
     .help = "When each point is passed or, with distances, when each of those is reached."},
    {KEY(distances, SYRISC_LIST), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE,
     .absent = "times belong to the points",
     .help = "How far along the path the follower is at each of the times. It may go back."},
    {KEY(start, SYRISC_SCALAR), .dimension = SYRISC_TIME, .fallback = "0 s",
     .help = "Delay of the whole journey along the path."},
    {KEY(interpolation, SYRISC_CHOICE),
     .choices = (const char *const[]){"spline", "monotone", "linear", NULL},
     .absent = "monotone where each point has a time, else spline",
     .help = "How the path runs between its points. A monotone cubic never overshoots them."},
    {KEY(loop, SYRISC_SWITCH), .fallback = "off",
     .help = "Close the path and go round it for ever; otherwise the follower rests at either end."},
    {KEY(follow, SYRISC_SWITCH), .fallback = "off",
     .help = "Turn the follower so that its heading points along the path."},
    {KEY(heading, SYRISC_TRIPLE), .fallback = "0, 1, 0",
     .help = "The direction that is forwards for the follower at rest."},
    {0},
};

bool syrisc_trajectory_topic(size_t index, struct syrisc_topic *topic)
{
    *topic = (struct syrisc_topic){"trajectory", NULL,
                                   "A named motion for bodies, groups or the beam's centre. Velocity, spin, "
                                   "vibration and a path add up.",
                                   keys};
    return index == 0;
}

/* A key that would have no effect shows that something else was forgotten. */
static bool require(const struct syrisc_trajectory *self, const char *key, bool present, const char *needed,
                    struct syrisc_error *err)
{
    return present || !syrisc_section_find(self->section, key) ||
           syrisc_section_refuse(self->section, key, err, "it has no effect without %s", needed);
}

static size_t point_count(const struct syrisc_waypoints *points)
{
    return SYRISC_MAX(points->x.count, SYRISC_MAX(points->y.count, points->z.count));
}

static bool check_keys(const struct syrisc_trajectory *self, struct syrisc_error *err)
{
    static const char *const path_keys[] = {"speed",         "times", "distances", "start",
                                            "interpolation", "loop",  "follow"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(path_keys); i++)
        if (!require(self, path_keys[i], self->file || point_count(&self->points),
                     "a path (x, y, z or file); for a straight line without end, give velocity", err))
            return false;
    if (self->file && point_count(&self->points))
        return syrisc_section_refuse(self->section, "file", err,
                                     "give either a file or x, y and z, not both");
    if (syrisc_vector_length(self->heading) < 1e-100)
        return syrisc_section_refuse(self->section, "heading", err, "a direction cannot be 0, 0, 0");
    bool vibrates = !isnan(self->frequency), is_still = syrisc_vector_length(self->amplitude) == 0;
    return require(self, "amplitude", vibrates || is_still, "frequency", err) &&
           require(self, "phase", vibrates, "frequency", err) &&
           require(self, "frequency", syrisc_section_find(self->section, "amplitude"), "amplitude", err) &&
           require(self, "unit", self->file, "file", err) &&
           require(self, "heading", syrisc_section_find(self->section, "follow"), "follow = on", err);
}

static bool read_file(struct syrisc_trajectory *self, struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct syrisc_list times = self->points.times;
    self->points.times = (struct syrisc_list){0};
    bool ok = syrisc_waypoints_read(&self->points, self->file, self->unit, err) &&
              syrisc_inputs_note(inputs, self->file, err);
    if (ok && self->points.times.count && times.count)
        ok = syrisc_refuse(err, "the file has a column of times; remove it or the key times");
    if (self->points.times.values)
        free(times.values);
    else
        self->points.times = times;
    return ok || syrisc_section_locate(self->section, "file", err);
}

static bool fill_axes(struct syrisc_trajectory *self, size_t count, struct syrisc_error *err)
{
    static const char *const names[] = {"x", "y", "z"};
    struct syrisc_list *axes[] = {&self->points.x, &self->points.y, &self->points.z};
    for (int axis = 0; axis < 3; axis++) {
        if (axes[axis]->count && axes[axis]->count != count)
            return syrisc_section_refuse(self->section, names[axis], err,
                                         "it has %zu values, but the path has %zu points", axes[axis]->count,
                                         count);
        if (!axes[axis]->count && !(axes[axis]->values = syrisc_calloc(count, sizeof(double), err)))
            return false;
    }
    return true;
}

static bool read_timing(struct syrisc_trajectory *self, size_t count, struct syrisc_error *err)
{
    const struct syrisc_list *times = &self->points.times, *distances = &self->distances;
    if (isnan(self->speed) == !times->count)
        return syrisc_section_refuse(self->section, "speed", err, "a path needs either speed or times%s",
                                     times->count ? ", not both" : "");
    if (!times->count)
        return require(self, "distances", false, "times", err);
    size_t wanted = distances->count ? distances->count : count;
    if (times->count != wanted)
        return syrisc_section_refuse(self->section, "times", err, "there are %zu times for %zu %s",
                                     times->count, wanted, distances->count ? "distances" : "points");
    if (!distances->count)
        return true;
    /* Without overshoot, a pause in the table is a true pause. */
    enum syrisc_interpolation kind = self->interpolation == SYRISC_LINEAR ? SYRISC_LINEAR : SYRISC_MONOTONE;
    self->timetable = syrisc_curve_create(times->values, distances->values, wanted, kind, false, err);
    return self->timetable || syrisc_section_locate(self->section, "times", err);
}

static bool read_path(struct syrisc_trajectory *self, size_t count, struct syrisc_error *err)
{
    if (!fill_axes(self, count, err) || !read_timing(self, count, err))
        return false;
    bool is_timed = self->points.times.count && !self->timetable;
    if (self->interpolation < 0)
        self->interpolation = is_timed ? SYRISC_MONOTONE : SYRISC_SPLINE;
    const struct syrisc_path_request request = {
        .coordinates = {self->points.x.values, self->points.y.values, self->points.z.values},
        .times = is_timed ? self->points.times.values : NULL,
        .count = count,
        .interpolation = (enum syrisc_interpolation)self->interpolation,
        .closed = self->loop,
        .heading = self->follow ? self->heading : NULL,
    };
    return (self->path = syrisc_path_create(&request, err)) || syrisc_section_locate(self->section,
                                                                                     self->file      ? "file"
                                                                                     : request.times ? "times"
                                                                                                     : NULL,
                                                                                     err);
}

static bool read_trajectory(struct syrisc_trajectory *self, struct syrisc_inputs *inputs,
                            struct syrisc_error *err)
{
    if (!self->section->name)
        return syrisc_section_refuse(self->section, NULL, err,
                                     "it needs a name, as in [trajectory drift], for trajectory = drift");
    if (!syrisc_keys_read(self->section, (const struct syrisc_binding[]){{keys, self}, {0}}, err) ||
        !check_keys(self, err) || (self->file && !read_file(self, inputs, err)))
        return false;
    if (isnan(self->frequency))
        self->frequency = 0;
    size_t count = point_count(&self->points);
    return !count || read_path(self, count, err);
}

static int compare_with_name(const void *name, const void *item)
{
    return strcasecmp(name, ((const struct syrisc_trajectory *)item)->section->name);
}

static int compare_items(const void *first, const void *second)
{
    return compare_with_name(((const struct syrisc_trajectory *)first)->section->name, second);
}

static bool read_all(struct syrisc_trajectories *self, const struct syrisc_document *document,
                     struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    size_t capacity = 0;
    for (size_t i = 0; i < document->count; i++) {
        if (strcasecmp(document->sections[i].type, "trajectory") != 0)
            continue;
        if (!syrisc_reserve(&self->items, &capacity, self->count + 1, sizeof *self->items, err))
            return false;
        self->items[self->count].section = &document->sections[i];
        if (!read_trajectory(&self->items[self->count++], inputs, err))
            return false;
    }
    if (self->count)
        qsort(self->items, self->count, sizeof *self->items, compare_items);
    return true;
}

struct syrisc_trajectories *syrisc_trajectories_create(const struct syrisc_document *document,
                                                       struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct syrisc_trajectories *self = syrisc_calloc(1, sizeof *self, err);
    if (self && read_all(self, document, inputs, err))
        return self;
    syrisc_trajectories_destroy(self);
    return NULL;
}

const struct syrisc_trajectory *syrisc_trajectories_find(const struct syrisc_trajectories *self,
                                                         const char *name, struct syrisc_error *err)
{
    size_t count = self ? self->count : 0;
    const struct syrisc_trajectory *found =
        count ? bsearch(name, self->items, count, sizeof *self->items, compare_with_name) : NULL;
    if (found)
        return found;
    struct syrisc_suggestion suggestion = {.word = name};
    for (size_t i = 0; i < count; i++)
        syrisc_suggestion_offer(&suggestion, self->items[i].section->name);
    if (suggestion.best)
        syrisc_refuse(err, "there is no [trajectory %s]; did you mean %s?", name, suggestion.best);
    else
        syrisc_refuse(err, "there is no [trajectory %s]; add that section", name);
    return NULL;
}

void syrisc_trajectories_destroy(struct syrisc_trajectories *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++) {
        syrisc_keys_release(keys, &self->items[i]);
        syrisc_path_destroy(self->items[i].path);
        gsl_spline_free(self->items[i].timetable);
    }
    free(self->items);
    free(self);
}

static double progress_at(const struct syrisc_trajectory *self, double time)
{
    time -= self->start;
    if (self->timetable)
        return syrisc_curve_value(self->timetable, time);
    return isnan(self->speed) ? time : self->speed * time;
}

struct syrisc_pose syrisc_trajectory_at(const struct syrisc_trajectory *self, double time)
{
    struct syrisc_pose pose = syrisc_turn_about(self->spin, time);
    if (self->path) {
        struct syrisc_pose along = syrisc_path_at(self->path, progress_at(self, time));
        pose = syrisc_pose_compose(&along, &pose);
    }
    double swing = sin(2 * M_PI * fmod(self->frequency * time, 1) + self->phase);
    for (int axis = 0; axis < 3; axis++)
        pose.position[axis] += self->velocity[axis] * time + self->amplitude[axis] * swing;
    return pose;
}

double syrisc_trajectory_cycles(const struct syrisc_trajectory *self, double from, double to)
{
    double cycles = (to - from) * (self->frequency + syrisc_vector_length(self->spin) / (2 * M_PI));
    if (self->timetable)
        cycles += (double)(syrisc_curve_piece(self->timetable, to - self->start) -
                           syrisc_curve_piece(self->timetable, from - self->start));
    if (self->path)
        cycles += syrisc_path_pieces(self->path, progress_at(self, from), progress_at(self, to));
    return cycles;
}
