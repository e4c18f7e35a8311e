#include "bodies/mesh/repair.h"

enum { BOX_CENTRE, CORNER_MEAN, FILE_ORIGIN };

enum { CLOSE_IF_CLEAR, CLOSE_ALL };

/* The share of its volume that the caps of a mesh's holes may leave in doubt. */
static const double MOST_DOUBT = 0.01;

struct mesh {
    char *file;
    double unit, origin_point[3];
    int origin, holes;
    struct syrisc_texts objects;
    struct syrisc_surface surface;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct mesh, file, SYRISC_INPUT_PATH),
     .help = "An STL, OBJ or PLY file, or triangles as .npy or memory:NAME."},
    {SYRISC_KEY(struct mesh, unit, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "The length of one unit of the file, such as 1 mm."},
    {SYRISC_KEY(struct mesh, objects, SYRISC_WORDS_LIST), .absent = "all",
     .help = "The objects, groups or solids of the file to use, by name or by number from 1."},
    {SYRISC_KEY(struct mesh, origin, SYRISC_CHOICE),
     .choices = (const char *const[]){"box", "mean", "file", NULL}, .fallback = "box",
     .help = "The point that stands at `position`: the centre of the bounding box, the mean of the "
             "triangles' corners, "
             "or the file's own origin, which keeps several parts in register."},
    {SYRISC_KEY(struct mesh, origin_point, SYRISC_TRIPLE), .absent = "as `origin` says",
     .help = "Any other point to stand at `position`, in the file's own coordinates."},
    {SYRISC_KEY(struct mesh, holes, SYRISC_CHOICE), .choices = (const char *const[]){"auto", "close", NULL},
     .fallback = "auto",
     .help = "Holes that are flat or small are always closed. With `close`, so are large, bent ones, which "
             "are otherwise refused."},
    {0},
};

static double origin_along(const struct mesh *self, const struct syrisc_bounds *bounds, int axis)
{
    const struct syrisc_mesh *mesh = &self->surface.mesh;
    if (!isnan(self->origin_point[axis]))
        return self->origin_point[axis];
    if (self->origin != CORNER_MEAN)
        return self->origin == BOX_CENTRE ? (bounds->low[axis] + bounds->high[axis]) / 2 : 0;
    double sum = 0;
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++)
        sum += mesh->vertices[mesh->triangles[i / 3][i % 3]][axis];
    return sum / (3 * (double)mesh->triangle_count);
}

/* From the file's coordinates to metres about the origin. */
static bool place(struct mesh *self, struct syrisc_error *err)
{
    struct syrisc_mesh *mesh = &self->surface.mesh;
    struct syrisc_bounds bounds = syrisc_mesh_bounds(mesh);
    double origin[3], size = syrisc_bounds_longest(&bounds) * self->unit;
    for (int axis = 0; axis < 3; axis++) {
        origin[axis] = origin_along(self, &bounds, axis);
        if (fmax(bounds.high[axis] - origin[axis], origin[axis] - bounds.low[axis]) * self->unit >
            SYRISC_MAX_LENGTH)
            return syrisc_refuse(err, "the mesh reaches more than %g m from its origin", SYRISC_MAX_LENGTH);
    }
    if (size > 0 && size < SYRISC_MIN_LENGTH)
        return syrisc_refuse(err, "the mesh would be only %g m wide", size);
    for (size_t i = 0; i < mesh->vertex_count; i++)
        for (int axis = 0; axis < 3; axis++)
            mesh->vertices[i][axis] = (mesh->vertices[i][axis] - origin[axis]) * self->unit;
    return true;
}

static bool check_closed(const struct mesh *self, const struct syrisc_section *section,
                         struct syrisc_texts *warnings, struct syrisc_error *err)
{
    const struct syrisc_surface *surface = &self->surface;
    const struct syrisc_holes *holes = &surface->holes;
    double area = 0;
    for (size_t i = 0; i < SYRISC_FACINGS; i++)
        area += surface->facings[i].area;
    /* The corners of a tilted sheet leave its plane by the rounding of single precision. */
    bool is_flat =
        surface->volume <= (holes->count ? 2e-7 : 1e-12) * syrisc_bounds_longest(&surface->bounds) * area;
    if (is_flat)
        return syrisc_section_refuse(
            section, "file", err,
            "%s encloses no volume, so no ray would see it; give the surface a thickness", self->file);
    if (self->holes == CLOSE_ALL)
        return true;
    if (holes->doubt > MOST_DOUBT * surface->volume)
        return syrisc_section_refuse(
            section, "file", err,
            "%s has holes, one of them %s across, that are too bent to tell where its inside ends; fill them "
            "in a mesh editor, or set holes = close to cap each about the middle of its rim",
            self->file, syrisc_show_length(holes->worst_width).text);
    return !holes->count ||
           syrisc_section_warn(
               section, "file", warnings, err,
               "%s has %zu hole%s, now closed as flatly as can be; holes = close confirms that", self->file,
               holes->count, holes->count > 1 ? "s" : "");
}

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    struct mesh *self = body->shape;
    struct syrisc_surface *surface = &self->surface;
    const struct syrisc_section *section = body->section;
    if (!isnan(self->origin_point[0]) && syrisc_section_find(section, "origin"))
        return syrisc_section_refuse(section, "origin_point", err, "give either this or origin, not both");
    if (!syrisc_mesh_read(&surface->mesh, self->file, loader->inputs, err))
        return syrisc_section_locate(section, "file", err);
    if (self->objects.count && !syrisc_mesh_select(&surface->mesh, &self->objects, err))
        return syrisc_section_locate(section, "objects", err);
    if (!place(self, err))
        return syrisc_section_locate(section, "unit", err);
    if (!syrisc_surface_prepare(surface, err))
        return syrisc_section_locate(section, "file", err);
    return check_closed(self, section, loader->warnings, err);
}

static void release(void *shape)
{
    struct syrisc_surface *surface = &((struct mesh *)shape)->surface;
    syrisc_mesh_clear(&surface->mesh);
    free(surface->tree.nodes);
}

static struct syrisc_parts parts(const void *shape)
{
    const struct syrisc_surface *surface = &((const struct mesh *)shape)->surface;
    double size = cbrt(3 * fabs(surface->volume) / (4 * M_PI));
    return (struct syrisc_parts){.kind = SYRISC_MESH,
                                 .tree = &surface->tree,
                                 .numbers = (const double *)surface->mesh.vertices,
                                 .indices = (const uint32_t *)surface->mesh.triangles,
                                 .number_count = 3 * surface->mesh.vertex_count,
                                 .index_count = 3 * surface->mesh.triangle_count,
                                 .solid_count = 1,
                                 .least_size = size,
                                 .most_size = size,
                                 .is_disjoint = true};
}

static struct syrisc_detail detail(const void *shape, const struct syrisc_pose *pose)
{
    return syrisc_surface_detail(&((const struct mesh *)shape)->surface, pose);
}

static bool find_features(const void *shape, struct syrisc_features *features, struct syrisc_error *err)
{
    return syrisc_surface_find_features(&((const struct mesh *)shape)->surface, features, err);
}

const struct syrisc_body_type syrisc_mesh_body = {
    .name = "mesh",
    .help = "A solid bounded by triangles, from CAD or a surface scan.",
    .keys = keys,
    .size = sizeof(struct mesh),
    .load = load,
    .release = release,
    .parts = parts,
    .detail = detail,
    .find_features = find_features,
};
