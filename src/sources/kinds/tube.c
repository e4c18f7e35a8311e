#include "materials/constants.h"
#include "materials/elements.h"
#include "sources/anode.h"

enum { LIGHTEST_ANODE = 12, HEAVIEST_ANODE = 83 };
#define LEAST_LINE_APART 0.03 /* of the strongest line */

struct tube {
    double voltage, current, takeoff_angle, window_thickness;
    char *anode, *window;
    struct syrisc_anode target;
    const struct syrisc_material *window_material;
    double scale;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct tube, voltage, SYRISC_SCALAR), .dimension = SYRISC_VOLTAGE, .sign = SYRISC_POSITIVE,
     .least = 5e3, .most = 6e5, .help = "The constant tube voltage."},
    {SYRISC_KEY(struct tube, current, SYRISC_SCALAR), .dimension = SYRISC_CURRENT, .sign = SYRISC_POSITIVE,
     .most = 1e5, .absent = "a relative spectrum", .help = "The current on the anode."},
    {SYRISC_KEY(struct tube, anode, SYRISC_WORDS), .fallback = "W",
     .help = "The element of the anode, such as W, Mo, Cu, Ag or Rh."},
    {SYRISC_KEY(struct tube, takeoff_angle, SYRISC_SCALAR), .dimension = SYRISC_ANGLE,
     .sign = SYRISC_POSITIVE, .least = M_PI / 180, .most = M_PI / 2, .fallback = "12 deg",
     .help = "The angle between the anode's surface and the beam."},
    {SYRISC_KEY(struct tube, window, SYRISC_WORDS), .fallback = "be",
     .help = "The material of the exit window."},
    {SYRISC_KEY(struct tube, window_thickness, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_NOT_NEGATIVE, .fallback = "0.25 mm", .help = "The thickness of the exit window."},
    {0},
};

/* The window's range has been checked, so the look-up cannot fail. */
static double passing(const struct tube *self, double energy)
{
    struct syrisc_index index;
    struct syrisc_error ignored;
    if (!syrisc_material_index(self->window_material, energy, &index, &ignored))
        return 0;
    return self->scale * exp(-syrisc_attenuation(index, energy) * self->window_thickness);
}

static bool find_window(struct tube *self, struct syrisc_catalogue *materials, struct syrisc_error *err)
{
    struct syrisc_index index;
    return (self->window_material = syrisc_catalogue_find(materials, self->window, err)) &&
           syrisc_material_index(self->window_material, SYRISC_ANODE_LOWEST, &index, err) &&
           syrisc_material_index(self->window_material, self->target.electron_energy, &index, err);
}

static bool add_edges(const struct tube *self, const double *edges, size_t count, struct syrisc_knots *knots,
                      struct syrisc_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (edges[i] > SYRISC_ANODE_LOWEST && edges[i] < self->target.electron_energy &&
            !syrisc_knots_add(knots, edges[i], err))
            return false;
    return true;
}

static bool place_knots(const struct tube *self, struct syrisc_knots *knots, struct syrisc_error *err)
{
    double own[SYRISC_ELEMENT_EDGES];
    const double *window;
    size_t own_count = syrisc_element_edges(self->target.element, own),
           window_count = syrisc_material_edges(self->window_material, &window);
    return syrisc_knots_fill(knots, SYRISC_ANODE_LOWEST, self->target.electron_energy, 0.02, err) &&
           add_edges(self, own, own_count, knots, err) && add_edges(self, window, window_count, knots, err);
}

/* Faint lines join the continuum's bands, since every band costs a propagation. */
static void pass_lines(const struct tube *self, struct syrisc_packets *lines)
{
    double strongest = 0;
    for (size_t i = 0; i < lines->count; i++) {
        lines->items[i].photons *= passing(self, lines->items[i].energy);
        strongest = fmax(strongest, lines->items[i].photons);
    }
    for (size_t i = 0; i < lines->count; i++)
        lines->items[i].is_apart = lines->items[i].photons > LEAST_LINE_APART * strongest;
}

static bool emit(void *tube, const struct syrisc_source_request *request, struct syrisc_emission *emission,
                 struct syrisc_error *err)
{
    struct tube *self = tube;
    const struct syrisc_source *source = request->source;
    self->target =
        (struct syrisc_anode){syrisc_element_find(self->anode), self->voltage / 1000, self->takeoff_angle};
    if (self->target.element < LIGHTEST_ANODE || self->target.element > HEAVIEST_ANODE)
        return syrisc_section_refuse(source->section, "anode", err,
                                     "\"%.40s\" is no element from Mg to Bi; use W, Mo, Cu or the like",
                                     self->anode);
    if (!find_window(self, request->loader->materials, err))
        return syrisc_section_locate(source->section, "window", err);
    emission->is_absolute = !isnan(self->current);
    if (emission->is_absolute && isinf(source->distance))
        return syrisc_section_refuse(
            source->section, "current", err,
            "a tube's flux depends on its distance; add one, such as distance = 1 m");
    self->scale = emission->is_absolute
                      ? self->current / SYRISC_ELECTRON_CHARGE / (source->distance * source->distance)
                      : 1;
    if (!syrisc_anode_lines(&self->target, &emission->lines, err))
        return false;
    pass_lines(self, &emission->lines);
    return place_knots(self, &emission->knots, err);
}

static double density(const void *tube, double energy)
{
    const struct tube *self = tube;
    return syrisc_anode_continuum(&self->target, energy) * passing(self, energy);
}

const struct syrisc_source_type syrisc_tube_source = {
    .name = "tube",
    .help = "An X-ray tube with a thick anode: bremsstrahlung and the K and L lines, behind its window.",
    .keys = keys,
    .size = sizeof(struct tube),
    .emit = emit,
    .density = density,
};
