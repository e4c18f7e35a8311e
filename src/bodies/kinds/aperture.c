#include "bodies/type.h"

/* Enough of the stock material `opaque` to stop X-rays of any energy, and too thin to shade slanting rays. */
#define OPAQUE_THICKNESS 1e-6

enum outline { RECTANGLE, CIRCLE, SLIT };

struct aperture {
    double size[2], thickness;
    int shape, stop;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct aperture, shape, SYRISC_CHOICE),
     .choices = (const char *const[]){"rectangle", "circle", "slit", NULL}, .fallback = "rectangle",
     .help = "The outline of the opening. A slit is endless along y."},
    {SYRISC_KEY(struct aperture, size, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "The full width and height, a circle's diameter, or a slit's width."},
    {SYRISC_KEY(struct aperture, stop, SYRISC_SWITCH), .fallback = "off",
     .help = "Makes it a beam stop, which is solid within the outline and open around it."},
    {SYRISC_KEY(struct aperture, thickness, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .absent = "needed with a material",
     .help = "The thickness of the screen along z."},
    {0},
};

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    struct aperture *self = body->shape;
    if (self->shape == SLIT && self->size[0] != self->size[1])
        return syrisc_section_refuse(
            body->section, "size", err,
            "a slit has only a width; use shape = rectangle for a width and a height");
    if (body->material_count && isnan(self->thickness))
        return syrisc_section_refuse(
            body->section, "material", err,
            "a screen of a real material needs a thickness; without either it is opaque");
    if (isnan(self->thickness))
        self->thickness = OPAQUE_THICKNESS;
    return body->material_count || syrisc_body_set_material(body, "opaque", loader, err);
}

static struct syrisc_solid solid(const void *shape)
{
    const struct aperture *self = shape;
    struct syrisc_convex screen = syrisc_convex_box(INFINITY, INFINITY, self->thickness);
    struct syrisc_convex outline =
        self->shape == CIRCLE
            ? syrisc_convex_round(self->size[0] / 2, self->size[1] / 2, INFINITY)
            : syrisc_convex_box(self->size[0], self->shape == SLIT ? INFINITY : self->size[1], INFINITY);
    if (!self->stop)
        return (struct syrisc_solid){screen, outline, true};
    outline.box.low[2] = screen.box.low[2];
    outline.box.high[2] = screen.box.high[2];
    return (struct syrisc_solid){.hull = outline};
}

static struct syrisc_bounds opening(const void *shape)
{
    const struct aperture *self = shape;
    return syrisc_convex_box(self->size[0], self->shape == SLIT ? INFINITY : self->size[1], self->thickness)
        .box;
}

const struct syrisc_body_type syrisc_aperture_body = {
    .name = "aperture",
    .help = "A screen with an opening, or a beam stop. Without a material it is opaque.",
    .keys = keys,
    .size = sizeof(struct aperture),
    .is_optic = true,
    .own_materials = true,
    .load = load,
    .solid = solid,
    .opening = opening,
};
