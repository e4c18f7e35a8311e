/* Chooses the tile and the propagator that fit every device and promise the least time. */
#include "plan/budget.h"

#include <stdio.h>

/* The time per point of the general propagator, and the fixed cost of a tile in points, relative to the fused
 * one. */
static const double GENERAL_COST = 8, TILE_COST_ON_GPU = 1 << 19, TILE_COST_ON_CPU = 1 << 13;
/* Larger tiles than this gain little, and take much memory on the host too. */
enum { ROOMY_EXTENT = 8192, MOST_CHOICES = 256, LONGEST_EXTENT = 1 << 24 };

struct choice {
    long tile, count, extent, kept;
    double line; /* the time of one line along this axis */
};

struct search {
    struct syrisc_plan *plan;
    struct syrisc_resources resources;
    struct {
        const struct syrisc_propagator_type *propagator;
        long tile[2];
        double cost;
    } best;
    double least_bytes, least_largest; /* among tiles that did not fit */
};

static void set_tile(struct syrisc_plan *plan, int axis, long tile)
{
    struct syrisc_axis *wave = &plan->beamline.axes[axis];
    plan->finish.tile[axis] = tile;
    plan->tiles[axis] = (plan->pixels[axis] + tile - 1) / tile;
    wave->keep_count = (tile + 2 * plan->finish.halo[axis]) * plan->sampling.oversample[axis];
    wave->keep_first = plan->margin[axis];
    if (!syrisc_plan_is_zoom(plan)) {
        wave->extent = wave->keep_count + 2 * plan->margin[axis];
        return;
    }
    double first_kept =
        plan->origin[axis] -
        (double)(plan->finish.halo[axis] * plan->sampling.oversample[axis]) * plan->pitch[axis];
    wave->zoom_pitch = plan->pitch[axis];
    wave->zoom_first = first_kept + (double)(wave->extent - 1) / 2 * wave->pitch;
}

static void set_tiles(struct syrisc_plan *plan, const long tile[2], struct syrisc_resources resources)
{
    set_tile(plan, 0, tile[0]);
    set_tile(plan, 1, tile[1]);
    plan->beamline.keeps_maps = true;
    for (size_t i = 0; i < resources.count; i++)
        plan->beamline.keeps_maps &= syrisc_plan_can_keep_maps(
            plan, syrisc_resource_memory(&resources.devices[i], plan->single_queue));
}

static bool price(const struct search *search, int axis, long tile, struct choice *choice)
{
    struct syrisc_plan *plan = search->plan;
    set_tile(plan, axis, tile);
    const struct syrisc_axis *wave = &plan->beamline.axes[axis];
    *choice = (struct choice){tile, plan->tiles[axis], wave->extent, wave->keep_count, (double)wave->extent};
    if (wave->extent > LONGEST_EXTENT || wave->keep_count > LONGEST_EXTENT)
        return false;
    /* Backwards, so that the first device, which is the fastest kind, sets the price. */
    for (size_t i = search->resources.count; plan->propagator && i--;) {
        const struct syrisc_device_info *info = &search->resources.devices[i].info;
        long length = plan->propagator->length(&plan->beamline, axis, info);
        if (!length)
            return false;
        choice->line = (double)length * plan->propagator->cost(length, info);
    }
    if (wave->extent > ROOMY_EXTENT)
        choice->line *= 1.5;
    return true;
}

static size_t list_choices(const struct search *search, int axis, long wanted, struct choice *choices)
{
    const struct syrisc_plan *plan = search->plan;
    long pixels = plan->pixels[axis], tile = 0;
    if (plan->beamline.periodic || syrisc_plan_is_zoom(plan))
        wanted = pixels;
    if (wanted > 0)
        return price(search, axis, SYRISC_MIN(wanted, pixels), choices);
    size_t found = 0;
    for (long count = 1; tile != 1 && found < MOST_CHOICES; count += 1 + count / 16) {
        long next = (pixels + count - 1) / count;
        if (next != tile)
            found += price(search, axis, next, &choices[found]);
        tile = next;
    }
    return found;
}

static bool fits(struct search *search, const long tile[2])
{
    struct syrisc_plan *plan = search->plan;
    set_tiles(plan, tile, search->resources);
    for (size_t i = 0; i < search->resources.count; i++) {
        const struct syrisc_resource *device = &search->resources.devices[i];
        struct syrisc_demand demand = syrisc_plan_demand(plan, &device->info);
        size_t bytes = demand.fixed + demand.per_energy;
        if (bytes <= syrisc_resource_memory(device, plan->single_queue) &&
            demand.largest <= device->info.max_allocation)
            continue;
        if ((double)bytes < search->least_bytes) {
            search->least_bytes = (double)bytes;
            search->least_largest = (double)demand.largest;
        }
        return false;
    }
    return true;
}

struct candidate {
    long tile[2];
    double cost;
};

static int by_cost(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;
    /* Wide tiles reach the disk in longer pieces. */
    return x->cost != y->cost ? (x->cost < y->cost ? -1 : 1) : x->tile[0] > y->tile[0] ? -1 : 1;
}

static bool try_propagator(struct search *search, const struct syrisc_propagator_type *propagator,
                           const long wanted[2], struct syrisc_error *err)
{
    struct choice across[MOST_CHOICES], down[MOST_CHOICES];
    search->plan->propagator = propagator;
    size_t columns = list_choices(search, 0, wanted[0], across),
           rows = list_choices(search, 1, wanted[1], down);
    struct candidate *candidates = syrisc_calloc(columns * rows, sizeof *candidates, err);
    if (!candidates)
        return false;
    double factor = propagator == &syrisc_general_propagator ? GENERAL_COST : 1;
    double overhead = search->resources.devices[0].info.is_cpu ? TILE_COST_ON_CPU : TILE_COST_ON_GPU;
    for (size_t i = 0; i < columns * rows; i++) {
        const struct choice *x = &across[i % columns], *y = &down[i / columns];
        double passes = (double)x->extent * y->line + (double)y->kept * x->line;
        candidates[i] = (struct candidate){{x->tile, y->tile},
                                           (double)(x->count * y->count) * (factor * passes + overhead)};
    }
    qsort(candidates, columns * rows, sizeof *candidates, by_cost);
    for (size_t i = 0; i < columns * rows && candidates[i].cost < search->best.cost; i++)
        if (fits(search, candidates[i].tile)) {
            search->best.propagator = propagator;
            search->best.tile[0] = candidates[i].tile[0];
            search->best.tile[1] = candidates[i].tile[1];
            search->best.cost = candidates[i].cost;
        }
    free(candidates);
    return true;
}

static const char *refusal(const struct search *search, const struct syrisc_propagator_type *propagator)
{
    const char *reason = NULL;
    for (size_t i = 0; i < search->resources.count && !reason; i++)
        reason = propagator->refusal(&search->plan->beamline, &search->resources.devices[i].info);
    return reason;
}

static bool try_propagators(struct search *search, const long wanted[2], struct syrisc_error *err)
{
    const struct syrisc_plan *plan = search->plan;
    const struct syrisc_simulation *simulation = &plan->experiment->simulation;
    if (!syrisc_plan_has_wave(plan))
        return try_propagator(search, NULL, wanted, err);
    int fft = plan->beamline.wants_field ? SYRISC_FFT_CLFFT : simulation->fft;
    const char *against_fused = refusal(search, &syrisc_fused_propagator);
    const char *against_general = refusal(search, &syrisc_general_propagator);
    if (fft == SYRISC_FFT_FUSED && against_fused)
        return syrisc_section_refuse(simulation->section, "fft", err,
                                     "the fused kernels cannot run this scene (%s); set fft = auto",
                                     against_fused);
    if (against_general && (against_fused || fft == SYRISC_FFT_CLFFT))
        return syrisc_refuse(err, "%s: clFFT cannot run this scene here (%s)",
                             plan->experiment->document->file, against_general);
    return (fft == SYRISC_FFT_CLFFT || against_fused ||
            try_propagator(search, &syrisc_fused_propagator, wanted, err)) &&
           (fft == SYRISC_FFT_FUSED || against_general ||
            try_propagator(search, &syrisc_general_propagator, wanted, err));
}

static bool refuse_size(const struct search *search, const long wanted[2], struct syrisc_error *err)
{
    const struct syrisc_plan *plan = search->plan;
    const struct syrisc_simulation *simulation = &plan->experiment->simulation;
    const struct syrisc_section *section =
        simulation->section ? simulation->section : plan->experiment->detector.section;
    size_t memory = SIZE_MAX, largest = SIZE_MAX;
    for (size_t i = 0; i < search->resources.count; i++) {
        memory = SYRISC_MIN(memory, syrisc_resource_memory(&search->resources.devices[i], true));
        largest = SYRISC_MIN(largest, search->resources.devices[i].info.max_allocation);
    }
    char cause[200];
    if (plan->beamline.periodic)
        snprintf(cause, sizeof cause,
                 "a periodic image cannot be tiled; set boundary = open or a lower oversample");
    else if (syrisc_plan_is_zoom(plan))
        snprintf(cause, sizeof cause, "a zoom cannot be tiled; lower field_pixels or the detector's pixels");
    else if (wanted[0] > 0)
        snprintf(cause, sizeof cause, "with margins of %ld x %ld samples; set tile = auto", plan->margin[0],
                 plan->margin[1]);
    else
        snprintf(cause, sizeof cause,
                 "even with the smallest tile, whose margins are %ld x %ld samples; a lower oversample, "
                 "larger pixels "
                 "or a shorter distance narrow them",
                 plan->margin[0], plan->margin[1]);
    if (isinf(search->least_bytes) && simulation->fft == SYRISC_FFT_FUSED)
        return syrisc_section_refuse(
            section, "fft", err, "the grid is too long for the fused kernels on this device; set fft = auto");
    double needed = search->least_bytes, buffer = search->least_largest;
    if (isinf(needed))
        needed = buffer = 8.0 * (double)plan->beamline.axes[0].extent * (double)plan->beamline.axes[1].extent;
    return syrisc_section_refuse(
        section, NULL, err,
        "the scene needs %s of device memory (%s in one piece), and %s (%s) is available: %s",
        syrisc_show_bytes(needed).text, syrisc_show_bytes(buffer).text,
        syrisc_show_bytes((double)memory).text, syrisc_show_bytes((double)largest).text, cause);
}

bool syrisc_plan_tile(struct syrisc_plan *self, const long wanted[2], struct syrisc_resources resources,
                      struct syrisc_error *err)
{
    struct search search = {
        .plan = self, .resources = resources, .best.cost = INFINITY, .least_bytes = INFINITY};
    for (int attempt = 0; attempt < 2 && !search.best.tile[0]; attempt++) {
        self->single_queue = attempt;
        if (!try_propagators(&search, wanted, err))
            return false;
    }
    if (!search.best.tile[0])
        return refuse_size(&search, wanted, err);
    self->propagator = search.best.propagator;
    set_tiles(self, search.best.tile, resources);
    return true;
}
