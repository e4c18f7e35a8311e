#include "motion/path.h"
#include "base/memory.h"
#include "motion/turn.h"

#include <math.h>
#include <string.h>

/* Each piece between two points is cut into parts short enough for one quadrature and one small turn. */
enum { MOST_PARTS = 32, MARKS_WANTED = 1 << 16 };

/* The turn that has been carried along the path, without twist, up to a mark. */
struct bearing {
    struct syrisc_pose turn;
    double direction[3];
};

struct syrisc_path {
    gsl_spline *axes[3]; /* over time, or else over the length of the chords */
    bool timed, closed;
    size_t parts, mark_count;
    double *marks, *progress; /* the splines' variable at the ends of the parts, and the progress there */
    struct bearing *bearings; /* NULL where nothing turns */
};

/* Knots and coordinates, with room for a closing point. */
struct points {
    double *knots, *axes[3];
    size_t count;
};

static void add_point(struct points *self, const struct syrisc_path_request *request, size_t index)
{
    double chord[3] = {0};
    for (int axis = 0; axis < 3; axis++) {
        self->axes[axis][self->count] = request->coordinates[axis][index];
        if (self->count)
            chord[axis] = self->axes[axis][self->count] - self->axes[axis][self->count - 1];
    }
    double before = self->count ? self->knots[self->count - 1] : 0, length = syrisc_vector_length(chord);
    if (request->times)
        self->knots[self->count++] = request->times[index];
    else if (!self->count || length > 1e-15 + 1e-12 * before)
        self->knots[self->count++] = before + length;
}

static bool check_closed(const struct syrisc_path_request *request, struct syrisc_error *err)
{
    for (int axis = 0; request->closed && request->times && axis < 3; axis++) {
        const double *values = request->coordinates[axis];
        if (fabs(values[request->count - 1] - values[0]) > 1e-12)
            return syrisc_refuse(err, "a loop with a time for each point must end on its first point");
    }
    return true;
}

static bool fit_axes(struct syrisc_path *self, const struct syrisc_path_request *request,
                     struct syrisc_error *err)
{
    size_t room = request->count + 1;
    double *storage = syrisc_calloc(4 * room, sizeof *storage, err);
    if (!storage)
        return false;
    struct points points = {storage, {storage + room, storage + 2 * room, storage + 3 * room}, 0};
    for (size_t i = 0; i < request->count; i++)
        add_point(&points, request, i);
    if (request->closed && !request->times)
        add_point(&points, request, 0);
    bool ok = check_closed(request, err);
    for (int axis = 0; ok && axis < 3; axis++)
        ok = (self->axes[axis] = syrisc_curve_create(points.knots, points.axes[axis], points.count,
                                                     request->interpolation, request->closed, err)) != NULL;
    free(storage);
    return ok;
}

static double tangent_at(const struct syrisc_path *self, double at, double tangent[3])
{
    for (int axis = 0; axis < 3; axis++)
        tangent[axis] = syrisc_curve_slope(self->axes[axis], at);
    return syrisc_vector_length(tangent);
}

/* Three-point Gauss-Legendre. */
static double arc_length(const struct syrisc_path *self, double from, double to)
{
    double middle = (from + to) / 2, half = (to - from) / 2, side = half * sqrt(0.6), tangent[3];
    double outer = tangent_at(self, middle - side, tangent) + tangent_at(self, middle + side, tangent);
    return half * (5 * outer + 8 * tangent_at(self, middle, tangent)) / 9;
}

static bool lay_marks(struct syrisc_path *self, struct syrisc_error *err)
{
    const double *knots = self->axes[0]->x;
    size_t pieces = self->axes[0]->size - 1;
    self->parts = SYRISC_MIN(MOST_PARTS, syrisc_divide_up(MARKS_WANTED, pieces));
    self->mark_count = pieces * self->parts + 1;
    if (!(self->marks = syrisc_calloc(self->mark_count, sizeof(double), err)) ||
        !(self->progress = syrisc_calloc(self->mark_count, sizeof(double), err)))
        return false;
    for (size_t i = 0; i < self->mark_count; i++) {
        size_t piece = i / self->parts, part = i % self->parts;
        self->marks[i] = knots[piece];
        if (part)
            self->marks[i] += (knots[piece + 1] - knots[piece]) * (double)part / (double)self->parts;
        if (self->timed)
            self->progress[i] = self->marks[i];
        else if (i)
            self->progress[i] = self->progress[i - 1] + arc_length(self, self->marks[i - 1], self->marks[i]);
    }
    return true;
}

/* Where the path stands still, the bearing stays. */
static struct bearing carry(const struct syrisc_path *self, struct bearing bearing, double at)
{
    double tangent[3];
    if (tangent_at(self, at, tangent) < 1e-15)
        return bearing;
    struct syrisc_pose turn = syrisc_turn_between(bearing.direction, tangent);
    bearing.turn = syrisc_pose_compose(&turn, &bearing.turn);
    memcpy(bearing.direction, tangent, sizeof tangent);
    return bearing;
}

static bool take_bearings(struct syrisc_path *self, const double heading[3], struct syrisc_error *err)
{
    if (!(self->bearings = syrisc_calloc(self->mark_count, sizeof *self->bearings, err)))
        return false;
    struct bearing bearing = {syrisc_pose_identity(), {heading[0], heading[1], heading[2]}};
    for (size_t i = 0; i < self->mark_count; i++)
        self->bearings[i] = bearing = carry(self, bearing, self->marks[i]);
    return true;
}

struct syrisc_path *syrisc_path_create(const struct syrisc_path_request *request, struct syrisc_error *err)
{
    struct syrisc_path *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    self->timed = request->times != NULL;
    self->closed = request->closed;
    if (fit_axes(self, request, err) && lay_marks(self, err) &&
        (!request->heading || take_bearings(self, request->heading, err)))
        return self;
    syrisc_path_destroy(self);
    return NULL;
}

void syrisc_path_destroy(struct syrisc_path *self)
{
    if (!self)
        return;
    for (int axis = 0; axis < 3; axis++)
        gsl_spline_free(self->axes[axis]);
    free(self->marks);
    free(self->progress);
    free(self->bearings);
    free(self);
}

/* Progress within one lap, with the mark before it. */
struct place {
    double laps, progress;
    size_t mark;
};

static struct place locate(const struct syrisc_path *self, double progress)
{
    double first = self->progress[0], last = self->progress[self->mark_count - 1];
    double laps = self->closed ? floor((progress - first) / (last - first)) : 0;
    progress = fmin(fmax(progress - laps * (last - first), first), last);
    return (struct place){laps, progress,
                          gsl_interp_bsearch(self->progress, progress, 0, self->mark_count - 1)};
}

/* Newton's method on the arc length, kept within the part by bisection where the path turns back. */
static double variable_at(const struct syrisc_path *self, struct place place)
{
    double start = self->marks[place.mark], low = start, high = self->marks[place.mark + 1];
    double wanted = place.progress - self->progress[place.mark];
    double whole = self->progress[place.mark + 1] - self->progress[place.mark], tangent[3];
    double at = whole > 0 ? low + (high - low) * wanted / whole : low;
    for (int i = 0; i < 40; i++) {
        double excess = arc_length(self, start, at) - wanted;
        if (fabs(excess) <= 1e-10 * whole)
            break;
        *(excess > 0 ? &high : &low) = at;
        at -= excess / tangent_at(self, at, tangent);
        if (!(at > low && at < high))
            at = (low + high) / 2;
    }
    return at;
}

struct syrisc_pose syrisc_path_at(const struct syrisc_path *self, double progress)
{
    struct place place = locate(self, progress);
    double at = self->timed ? place.progress : variable_at(self, place);
    struct syrisc_pose pose =
        self->bearings ? carry(self, self->bearings[place.mark], at).turn : syrisc_pose_identity();
    for (int axis = 0; axis < 3; axis++)
        pose.position[axis] = syrisc_curve_value(self->axes[axis], at);
    return pose;
}

static double piece_number(const struct syrisc_path *self, double progress)
{
    struct place place = locate(self, progress);
    size_t piece = place.mark / self->parts;
    return place.laps * (double)(self->axes[0]->size - 1) + (double)piece;
}

double syrisc_path_pieces(const struct syrisc_path *self, double from, double to)
{
    return fabs(piece_number(self, to) - piece_number(self, from)) + 1;
}
