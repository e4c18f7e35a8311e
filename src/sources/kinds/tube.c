#include "base/memory.h"
#include "materials/constants.h"
#include "materials/elements.h"
#include "sources/anode.h"

enum { LIGHTEST_ANODE = 12, HEAVIEST_ANODE = 83 };
#define USUAL_TAKEOFF (12 * M_PI / 180)
#define LEAST_LINE_APART 0.03 /* of the strongest line */

struct tube {
    double voltage, current, takeoff_angle, target_thickness, window_thickness;
    char *anode, *window;
    struct syrisc_target target;
    struct syrisc_anode *radiation;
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
     .sign = SYRISC_POSITIVE, .least = M_PI / 180, .most = M_PI / 2,
     .absent = "12 deg, or 90 deg for a transmission target",
     .help = "The angle between the anode's surface and the beam."},
    {SYRISC_KEY(struct tube, target_thickness, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .least = 1e-9, .most = 1e-2, .absent = "a thick reflection target",
     .help =
         "Makes the anode a transmission target of this thickness, which the beam leaves on its far side."},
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

static bool add_window_edges(const struct tube *self, struct syrisc_knots *knots, struct syrisc_error *err)
{
    const double *edges;
    for (size_t left = syrisc_material_edges(self->window_material, &edges); left-- > 0;)
        if (edges[left] > SYRISC_ANODE_LOWEST && edges[left] < self->target.electron_energy &&
            !syrisc_knots_add(knots, edges[left], err))
            return false;
    return true;
}

static struct syrisc_target describe_target(const struct tube *self, int element)
{
    bool transmits = !isnan(self->target_thickness);
    double angle = !isnan(self->takeoff_angle) ? self->takeoff_angle : transmits ? M_PI / 2 : USUAL_TAKEOFF;
    return (struct syrisc_target){
        .element = element,
        .electron_energy = self->voltage / 1000,
        .thickness = transmits ? self->target_thickness * syrisc_element_density(element) / 10 : INFINITY,
        .exit_sine = sin(angle),
    };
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
    int element = syrisc_element_find(self->anode);
    if (element < LIGHTEST_ANODE || element > HEAVIEST_ANODE)
        return syrisc_section_refuse(source->section, "anode", err,
                                     "\"%.40s\" is no element from Mg to Bi; use W, Mo, Cu or the like",
                                     self->anode);
    self->target = describe_target(self, element);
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
    if (!(self->radiation = syrisc_anode_create(&self->target, emission, err)))
        return false;
    pass_lines(self, &emission->lines);
    return add_window_edges(self, &emission->knots, err);
}

static double density(const void *tube, double energy)
{
    const struct tube *self = tube;
    return syrisc_anode_continuum(self->radiation, energy) * passing(self, energy);
}

static void release(void *tube)
{
    free(((struct tube *)tube)->radiation);
}

const struct syrisc_source_type syrisc_tube_source = {
    .name = "tube",
    .help = "An X-ray tube with a reflection or a transmission target: bremsstrahlung and the K and L lines, "
            "behind its window.",
    .keys = keys,
    .size = sizeof(struct tube),
    .emit = emit,
    .density = density,
    .release = release,
};
