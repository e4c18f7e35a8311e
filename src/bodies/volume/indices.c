#include "bodies/volume/indices.h"
#include "base/memory.h"

#include <stdio.h>

static const char *const keys[] = {"delta", "beta"};
/* Far above any matter's, so that the file more likely holds something else. */
static const double LARGEST = 0.1;
/* A beta that exceeds its delta's part by less than this share of itself does so by rounding. */
static const double ROUNDING = 1e-6;

struct reader {
    struct syrisc_stack *const *stacks;
    const struct syrisc_section *section;
    size_t area;
    double *values[2];
    double most[2], sums[2], clipped[2], ratio;
};

/* Negative values count as 0. */
static bool read_page(struct reader *self, size_t page, struct syrisc_error *err)
{
    for (int k = 0; k < 2; k++) {
        if (!syrisc_stack_read_doubles(self->stacks[k], page, self->values[k], err))
            return syrisc_section_locate(self->section, keys[k], err);
        for (double *value = self->values[k]; value < self->values[k] + self->area; value++) {
            if (!(fabs(*value) < LARGEST))
                return syrisc_section_refuse(
                    self->section, keys[k], err,
                    "page %zu holds %g, which is no %s of a refractive index 1 - delta + i beta", page,
                    *value, keys[k]);
            self->clipped[k] -= SYRISC_MIN(*value, 0);
            self->sums[k] += *value = SYRISC_MAX(*value, 0);
        }
    }
    return true;
}

static bool survey(struct reader *self, size_t pages, struct syrisc_texts *warnings, struct syrisc_error *err)
{
    for (size_t page = 0; page < pages; page++) {
        if (!read_page(self, page, err))
            return false;
        for (size_t i = 0; i < self->area; i++) {
            double delta = self->values[0][i], beta = self->values[1][i];
            self->most[0] = SYRISC_MAX(self->most[0], delta);
            self->most[1] = SYRISC_MAX(self->most[1], beta);
            self->ratio = delta > 0 && beta < self->ratio * delta ? beta / delta : self->ratio;
        }
    }
    self->ratio = isinf(self->ratio) ? 0 : self->ratio;
    for (int k = 0; k < 2; k++)
        if (self->clipped[k] > 1e-3 * self->sums[k] &&
            !syrisc_section_warn(self->section, keys[k], warnings, err,
                                 "negative voxels, which amount to %.2g %% of all, count as 0",
                                 100 * self->clipped[k] / (self->clipped[k] + self->sums[k])))
            return false;
    return true;
}

static bool fill(struct reader *self, struct syrisc_voxels parts[2], struct syrisc_error *err)
{
    for (size_t page = 0; page < parts->size[2]; page++) {
        float *refracting = syrisc_voxels_room(&parts[0], err),
              *absorbing = syrisc_voxels_room(&parts[1], err);
        if (!refracting || !absorbing || !read_page(self, page, err))
            return false;
        for (size_t i = 0; i < self->area; i++) {
            double delta = self->values[0][i], beta = self->values[1][i], rest = beta - self->ratio * delta;
            refracting[i] = delta > 0 ? (float)(delta / self->most[0]) : 0;
            absorbing[i] = rest > ROUNDING * beta ? (float)(rest / self->most[1]) : 0;
        }
        if (!syrisc_voxels_add_page(&parts[0], err) || !syrisc_voxels_add_page(&parts[1], err))
            return false;
    }
    return true;
}

static bool add_materials(const struct reader *self, int count, struct syrisc_body *body,
                          const struct syrisc_loader *loader, struct syrisc_error *err)
{
    const struct syrisc_index indices[] = {{self->most[0], self->ratio * self->most[0]}, {0, self->most[1]}};
    if (!(body->materials = syrisc_calloc(2, sizeof *body->materials, err)))
        return false;
    for (int k = 0; k < count; k++) {
        char name[SYRISC_MAX_NAME_BYTES + 32];
        snprintf(name, sizeof name, "%s%s", body->name, k ? " (further beta)" : "");
        if (!(body->materials[body->material_count++] =
                  syrisc_catalogue_constant(loader->materials, name, indices[k], err)))
            return false;
    }
    return true;
}

bool syrisc_indices_read(struct syrisc_voxels *parts, struct syrisc_stack *const stacks[2],
                         struct syrisc_body *body, const struct syrisc_loader *loader,
                         struct syrisc_error *err)
{
    const struct syrisc_stack_shape *own = syrisc_stack_shape(stacks[0]),
                                    *other = syrisc_stack_shape(stacks[1]);
    if (own->width != other->width || own->height != other->height || own->pages != other->pages)
        return syrisc_section_refuse(body->section, "beta", err,
                                     "it has %zu x %zu x %zu voxels, and delta %zu x %zu x %zu", other->width,
                                     other->height, other->pages, own->width, own->height, own->pages);
    if (own->pages != parts->size[2])
        return syrisc_section_refuse(body->section, "delta", err,
                                     "it has several channels or times; save one alone");
    struct reader self = {stacks, body->section, own->width * own->height, .ratio = INFINITY};
    if (!(self.values[0] = syrisc_calloc(2 * self.area, sizeof(double), err)))
        return false;
    self.values[1] = self.values[0] + self.area;
    bool ok = survey(&self, own->pages, loader->warnings, err) && fill(&self, parts, err) &&
              add_materials(&self, 1 + (parts[1].high[0] > 0), body, loader, err);
    free(self.values[0]);
    return ok;
}
