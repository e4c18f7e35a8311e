/* What the files of this folder share. */
#pragma once
#include "layout/layout.h"

enum { SYRISC_MOST_STATIONS = 12 };
enum { SYRISC_BEAM_COLOUR = 0xFFC933, SYRISC_FIELD_COLOUR = 0xB3261E, SYRISC_OPTIC_COLOUR = 0x46505A };

struct syrisc_span {
    double low, high;
};

struct syrisc_placed_body {
    const struct syrisc_body *body;
    struct syrisc_pose pose; /* with z counted from the body's own `z` */
    double z;
    uint32_t colour; /* of its first material */
};

/* One column of the drawing: the source, a plane with its bodies, or the detector at one distance. */
struct syrisc_station {
    double z, last_z; /* they differ where neighbouring planes had to be joined */
    const struct syrisc_placed_body *bodies;
    size_t body_count;
    /* Along x and y: the beam that arrives and that leaves, and the part that the detector sees. */
    struct syrisc_span arriving[2], leaving[2], field[2];
};

struct syrisc_layout {
    const struct syrisc_plan *plan;
    const struct syrisc_experiment *experiment;
    struct syrisc_placed_body *bodies; /* by z */
    size_t body_count;
    struct syrisc_station stations[SYRISC_MOST_STATIONS]; /* the source, planes, and then detectors */
    size_t station_count, first_detector;
    double beam_width[2]; /* FWHM at z = 0, or INFINITY */

    struct syrisc_canvas *canvas;
    struct syrisc_queue *queue;
    struct syrisc_projector *projector; /* made when it is first needed */
};

/* Fills in the bodies and stations. Free `bodies` after a failure too. */
bool syrisc_layout_arrange(struct syrisc_layout *self, const struct syrisc_frame *frame,
                           struct syrisc_error *err);
/* Fills in the stations' spans, and the beam's width. */
void syrisc_layout_trace(struct syrisc_layout *self, double time);

/* An optic's opening along x or y, or else its outline. */
struct syrisc_span syrisc_layout_outline(const struct syrisc_placed_body *placed, int axis);
bool syrisc_layout_is(const struct syrisc_placed_body *placed, const char *type);
bool syrisc_layout_is_stop(const struct syrisc_placed_body *placed);
/* Materials are coloured in the order in which the scene brings them. Vacuum is white. */
uint32_t syrisc_layout_colour(const struct syrisc_layout *self, const struct syrisc_material *material);

/* A rectangle of the sheet that shows a station's frame to scale. */
struct syrisc_viewport {
    double middle[2], half[2]; /* on the sheet */
    int axes[2];               /* of the frame, that run to the right and down */
    double centre[3], scale;   /* what lies at the middle, and the points to a metre */
};

static inline double syrisc_viewport_place(const struct syrisc_viewport *self, int side, double position)
{
    return self->middle[side] + (position - self->centre[self->axes[side]]) * self->scale;
}

/* Draws a station's bodies but its optics. */
bool syrisc_layout_draw_bodies(struct syrisc_layout *self, const struct syrisc_station *station,
                               const struct syrisc_viewport *port, struct syrisc_error *err);
/* A point on the sheet for a label to point at. False where the body lies outside the viewport. */
bool syrisc_layout_find_body(const struct syrisc_placed_body *placed, const struct syrisc_viewport *port,
                             double point[2]);
/* Draws the axis of a scan that turns the stage. */
void syrisc_layout_draw_axis(struct syrisc_layout *self, const struct syrisc_viewport *port);

enum { SYRISC_CLOSE_UP_HEIGHT = 296 };
bool syrisc_layout_draw_close_up(struct syrisc_layout *self, const struct syrisc_station *station, double top,
                                 double width, struct syrisc_error *err);
