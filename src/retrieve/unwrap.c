/* Unwrapping joins neighbours in order of their reliability (Herraez and others, Applied Optics 41, 2002). */
#include "retrieve/unwrap.h"

#include "base/memory.h"

#include <math.h>

enum { LEVELS = 4096, MOST_TURNS = 64 }; /* of roughness, and of the empty beam against the first pixel */

/* Pixels that have been joined form trees. */
struct node {
    size_t parent, members;
    int turns; /* against the parent */
    int level;
};

static double wrapped(double phase)
{
    return phase - 2 * M_PI * rint(phase / (2 * M_PI));
}

/* From the second differences, which a steep but smooth phase lacks. */
static int roughness(const float *phase, const size_t size[2], size_t at)
{
    const size_t places[2] = {at % size[0], at / size[0]}, strides[2] = {1, size[0]};
    double sum = 0;
    for (int axis = 0; axis < 2; axis++) {
        if (size[axis] < 3)
            continue;
        size_t stride = strides[axis];
        size_t middle = !places[axis] ? at + stride : places[axis] + 1 == size[axis] ? at - stride : at;
        sum += fabs(wrapped(phase[middle - stride] - phase[middle]) +
                    wrapped(phase[middle + stride] - phase[middle]));
    }
    return (int)(LEVELS / 4.0 * sqrt(sum / (4 * M_PI)));
}

static size_t find_root(const struct node *nodes, size_t at, int *turns)
{
    for (*turns = 0; nodes[at].parent != at; at = nodes[at].parent)
        *turns += nodes[at].turns;
    return at;
}

static void join(struct node *nodes, const float *phase, size_t a, size_t b)
{
    int a_turns, b_turns;
    size_t a_root = find_root(nodes, a, &a_turns), b_root = find_root(nodes, b, &b_turns);
    if (a_root == b_root)
        return;
    int turns = a_turns - b_turns + (int)rint((phase[a] - phase[b]) / (2 * M_PI));
    bool keeps_a = nodes[a_root].members >= nodes[b_root].members;
    struct node *root = &nodes[keeps_a ? a_root : b_root], *child = &nodes[keeps_a ? b_root : a_root];
    child->parent = root->parent;
    child->turns = keeps_a ? turns : -turns;
    root->members += child->members;
}

/* Link 2 i joins pixel i to its right, and 2 i + 1 to the pixel below. Gives SIZE_MAX past the image. */
static size_t far_end(const size_t size[2], size_t link)
{
    size_t end = link / 2 + (link % 2 ? size[0] : 1);
    return end < size[0] * size[1] && (link % 2 || end % size[0]) ? end : SIZE_MAX;
}

static int level_of(const struct node *nodes, const float *phase, size_t a, size_t b)
{
    int jump = (int)(LEVELS / 4.0 * fabs(wrapped(phase[a] - phase[b])) / M_PI);
    return nodes[a].level + nodes[b].level + jump;
}

static void join_all(struct node *nodes, const float *phase, const size_t size[2], size_t *order)
{
    size_t starts[LEVELS + 1] = {0}, links = 2 * size[0] * size[1];
    for (size_t link = 0, end; link < links; link++)
        if ((end = far_end(size, link)) != SIZE_MAX)
            starts[level_of(nodes, phase, link / 2, end) + 1]++;
    for (int level = 0; level < LEVELS; level++)
        starts[level + 1] += starts[level];
    for (size_t link = 0, end; link < links; link++)
        if ((end = far_end(size, link)) != SIZE_MAX)
            order[starts[level_of(nodes, phase, link / 2, end)]++] = link;
    for (size_t i = 0; i < starts[LEVELS]; i++)
        join(nodes, phase, order[i] / 2, far_end(size, order[i]));
}

/* Each pixel votes to keep its phase, and one that looks like empty beam counts far more. */
static int choose_offset(const struct node *nodes, const float *phase, const float *transmission,
                         size_t count)
{
    double votes[2 * MOST_TURNS + 1] = {0};
    int best = MOST_TURNS;
    for (size_t at = 0; at < count; at++) {
        int turns;
        find_root(nodes, at, &turns);
        double unlike = hypot((transmission[at] - 1) / 0.01, phase[at] / 0.1);
        if (abs(turns) > MOST_TURNS)
            continue;
        votes[MOST_TURNS + turns] += 1 + 100 / (1 + unlike * unlike);
        best = votes[MOST_TURNS + turns] > votes[best] ? MOST_TURNS + turns : best;
    }
    return best - MOST_TURNS;
}

bool syrisc_unwrap(float *phase, const float *transmission, const size_t size[2], struct syrisc_error *err)
{
    size_t count = size[0] * size[1];
    struct node *nodes = syrisc_calloc(count, sizeof *nodes, err);
    size_t *order = nodes ? syrisc_calloc(2 * count, sizeof *order, err) : NULL;
    bool ok = order != NULL;
    if (ok) {
        for (size_t at = 0; at < count; at++)
            nodes[at] = (struct node){at, 1, 0, roughness(phase, size, at)};
        join_all(nodes, phase, size, order);
        int offset = choose_offset(nodes, phase, transmission, count);
        for (size_t at = 0; at < count; at++) {
            int turns;
            find_root(nodes, at, &turns);
            phase[at] += (float)(2 * M_PI * (turns - offset));
        }
    }
    free(order);
    free(nodes);
    return ok;
}

struct lines {
    size_t count, length, stride, gap; /* the stride runs along a line, and the gap from one to the next */
};

/* How far the first or last pixels of the lines are from the empty beam, as a multiple of what noise
 * explains. */
static double occupancy(const float *values, double empty, double least_noise, struct lines lines,
                        size_t place)
{
    double squares = 0, steps = 0;
    for (size_t line = 0; line < lines.count; line++) {
        const float *value = values + line * lines.gap + place * lines.stride;
        squares += pow(*value - empty, 2) / (double)lines.count;
        steps += line ? pow(*value - *(value - lines.gap), 2) / 2 / (double)(lines.count - 1) : 0;
    }
    return sqrt(squares / (steps + least_noise * least_noise));
}

static enum syrisc_empty_side find_empty_side(const float *slope, const float *transmission,
                                              struct lines lines)
{
    double sides[2];
    for (size_t side = 0; side < 2; side++)
        sides[side] = fmax(occupancy(slope, 0, 0.003, lines, side * (lines.length - 1)),
                           occupancy(transmission, 1, 0.001, lines, side * (lines.length - 1)));
    if (fmax(sides[0], sides[1]) < 2)
        return SYRISC_EMPTY_BOTH;
    return sides[1] < sides[0] ? SYRISC_EMPTY_END : SYRISC_EMPTY_START;
}

enum syrisc_empty_side syrisc_integrate(const float *slope, const float *transmission, const size_t size[2],
                                        int axis, double scale, enum syrisc_empty_side side, float *integral)
{
    const struct lines lines = {size[!axis], size[axis], axis ? size[0] : 1, axis ? 1 : size[0]};
    side = side == SYRISC_EMPTY_UNKNOWN ? find_empty_side(slope, transmission, lines) : side;
    for (size_t line = 0; line < lines.count; line++) {
        double total = 0;
        for (size_t i = 0; i < lines.length; i++)
            total += slope[line * lines.gap + i * lines.stride];
        double drift = side == SYRISC_EMPTY_BOTH ? total / (double)lines.length : 0;
        double sum = side == SYRISC_EMPTY_END ? -total : 0;
        for (size_t i = 0, at = line * lines.gap; i < lines.length; i++, at += lines.stride) {
            integral[at] = (float)(scale * (sum + (slope[at] - drift) / 2));
            sum += slope[at] - drift;
        }
    }
    return side;
}
