/* Chooses the tile and the back end that fit every device and promise the least time. */
#include "plan/tiling.h"
#include "base/memory.h"
#include "detectors/readout.h"
#include "products/product.h"

#include <stdio.h>

/* The fixed cost of a tile, in samples. */
static const double TILE_COST_ON_GPU = 1 << 19, TILE_COST_ON_CPU = 1 << 13;
/* Larger tiles than this gain little, and take much memory on the host too. */
enum { ROOMY_EXTENT = 8192, MOST_CHOICES = 256 };
/* A queue takes no more than its part of the memory, unless that is small or nothing fits into it. */
enum { USUAL_QUEUES = 4 };
static const size_t SMALL_MEMORY = (size_t)256 << 20;

void syrisc_pass_stretches(const struct syrisc_plan *plan, const struct syrisc_pass *pass,
                           const long first[2], const long tile[2], struct syrisc_stretch stretches[2])
{
    for (int axis = 0; axis < 2; axis++) {
        long border = syrisc_pass_border(plan, pass, axis), samples = (long)pass->samples[axis];
        struct syrisc_stretch *stretch = &stretches[axis];
        *stretch = (struct syrisc_stretch){(first[axis] - border) * samples,
                                           (tile[axis] + 2 * border) * samples, .lit = {-INFINITY, INFINITY}};
        stretch->margin = pass->method->margin(plan, pass, axis, 0, &stretch->farthest);
    }
}

size_t syrisc_sum_bytes(const struct syrisc_plan *plan, const long tile[2])
{
    size_t bytes = plan->product->is_detected * syrisc_plan_images(plan) * plan->beamline.channels *
                   syrisc_real_size(plan->beamline.precision);
    for (int axis = 0; axis < 2; axis++)
        bytes *= (size_t)((tile[axis] + 2 * plan->grid.halo[axis]) * plan->grid.samples[axis]);
    return bytes;
}

size_t syrisc_pixel_bytes(const struct syrisc_plan *plan, const long tile[2])
{
    return plan->layers * (size_t)tile[0] * (size_t)tile[1] * syrisc_sample_size(plan->sample);
}

struct syrisc_readout_setup syrisc_readout_for(const struct syrisc_plan *plan, const long tile[2])
{
    const struct syrisc_common_grid *grid = &plan->grid;
    return (struct syrisc_readout_setup){.detector = &plan->experiment->detector,
                                         .precision = plan->beamline.precision,
                                         .tile = {tile[0], tile[1]},
                                         .halo = {grid->halo[0], grid->halo[1]},
                                         .stray = {grid->stray[0], grid->stray[1]},
                                         .oversample = {grid->samples[0], grid->samples[1]},
                                         .periodic = plan->beamline.periodic,
                                         .source_blur = {grid->source_blur[0], grid->source_blur[1]},
                                         .applied = {grid->applied[0], grid->applied[1]},
                                         .incidence = grid->incidence,
                                         .seed = (uint64_t)plan->experiment->simulation.seed};
}

/* The sums, a chunk's or a correction's beside them, and what measures that. */
static size_t tile_bytes(const struct syrisc_plan *plan, const long tile[2])
{
    const struct syrisc_source *source = &plan->experiment->source;
    size_t bytes =
        syrisc_pixel_bytes(plan, tile) + (syrisc_plan_refines(plan) ? 4 : 2) * syrisc_sum_bytes(plan, tile);
    bytes += plan->scratch * (size_t)tile[0] * (size_t)tile[1] * syrisc_real_size(plan->beamline.precision);
    if (plan->product->is_detected) {
        struct syrisc_readout_setup setup = syrisc_readout_for(plan, tile);
        bytes += (1 + plan->has_mean) * syrisc_readout_memory(&setup) +
                 plan->has_mean * syrisc_sum_bytes(plan, tile);
    }
    for (size_t i = 0; i < plan->map_count; i++)
        bytes += source->maps[i].width * source->maps[i].height * sizeof(float);
    return bytes;
}

static size_t usable_memory(const struct syrisc_device_info *info)
{
    /* The pool may hand out a buffer an eighth larger than was asked for. */
    return info->memory / 9 * 8;
}

size_t syrisc_tiling_room(const struct syrisc_tiling *self, const struct syrisc_plan *plan,
                          const struct syrisc_device_info *info)
{
    size_t memory = usable_memory(info), taken = tile_bytes(plan, self->tile);
    if (!self->takes_all_memory)
        memory = SYRISC_MAX(memory / USUAL_QUEUES, SYRISC_MIN(memory, SMALL_MEMORY));
    return memory > taken ? memory - taken : 0;
}

static bool lay_tile(const struct syrisc_plan *plan, const long tile[2],
                     const struct syrisc_propagator_type *back_end, const struct syrisc_device_info *info,
                     struct syrisc_piece *piece)
{
    struct syrisc_stretch stretches[2];
    syrisc_tile_stretches(plan, (long[]){0, 0}, tile, stretches);
    return syrisc_piece_lay(piece, plan, &plan->first, stretches, false, back_end, info);
}

size_t syrisc_tiling_bytes(const struct syrisc_tiling *self, const struct syrisc_plan *plan,
                           const struct syrisc_device_info *info)
{
    struct syrisc_piece piece = {.bytes = syrisc_tiling_room(self, plan, info)};
    size_t room = piece.bytes;
    if (!syrisc_plan_keeps_tolerance(plan) && lay_tile(plan, self->tile, self->piece.back_end, info, &piece))
        syrisc_piece_fit(&piece, plan, &plan->first, info, room);
    return tile_bytes(plan, self->tile) + piece.bytes;
}

size_t syrisc_tiling_queues(const struct syrisc_tiling *self, const struct syrisc_plan *plan,
                            const struct syrisc_resource *device)
{
    size_t fitting = usable_memory(&device->info) / syrisc_tiling_bytes(self, plan, &device->info);
    return SYRISC_MAX(SYRISC_MIN(fitting, device->queues), 1);
}

struct choice {
    long tile, count, extent, kept;
    double line; /* the time of one line along this axis */
};

struct search {
    const struct syrisc_plan *plan;
    struct syrisc_resources resources;
    struct syrisc_tiling tried, best;
    const struct syrisc_propagator_type *back_end;
    double cost;                       /* of the best */
    double least_bytes, least_largest; /* among tiles that did not fit */
};

static bool price(const struct search *search, int axis, long tile, struct choice *choice)
{
    const struct syrisc_plan *plan = search->plan;
    const struct syrisc_propagator_type *back_end = search->back_end;
    long tiles[2] = {plan->beamline.periodic ? plan->pixels[0] : 1,
                     plan->beamline.periodic ? plan->pixels[1] : 1};
    tiles[axis] = tile;
    /* Backwards, so that the first device, which is the fastest kind, sets the price. */
    for (size_t i = search->resources.count; i--;) {
        const struct syrisc_device_info *info = &search->resources.devices[i].info;
        struct syrisc_piece piece;
        if (!lay_tile(plan, tiles, back_end, info, &piece))
            return false;
        const struct syrisc_axis *laid = &piece.beamline.axes[axis];
        long length = back_end ? back_end->length(&piece.beamline, axis, info) : laid->extent;
        *choice = (struct choice){tile, (long)syrisc_divide_up(plan->pixels[axis], tile), laid->extent,
                                  laid->keep_count,
                                  (double)length * (back_end ? back_end->cost(length, info) : 1) *
                                      (laid->extent > ROOMY_EXTENT ? 1.5 : 1)};
    }
    return true;
}

static size_t list_choices(const struct search *search, int axis, long wanted, struct choice *choices)
{
    const struct syrisc_plan *plan = search->plan;
    long pixels = plan->pixels[axis], tile = 0;
    if (plan->beamline.periodic || plan->first.method->has_own_grid)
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

/* A refined plan's tiles are its blocks, and what must fit is a piece of one. */
static bool fits(struct search *search, const long tile[2])
{
    const struct syrisc_plan *plan = search->plan;
    struct syrisc_tiling *tried = &search->tried;
    for (int axis = 0; axis < 2; axis++)
        tried->tile[axis] = syrisc_plan_refines(plan) ? plan->refinement.block[axis] : tile[axis];
    for (size_t i = search->resources.count; i--;) {
        const struct syrisc_device_info *info = &search->resources.devices[i].info;
        if (!lay_tile(plan, tile, search->back_end, info, &tried->piece))
            return false;
        size_t sums = syrisc_sum_bytes(plan, tried->tile), pixels = syrisc_pixel_bytes(plan, tried->tile);
        if (syrisc_piece_fit(&tried->piece, plan, &plan->first, info,
                             syrisc_tiling_room(tried, plan, info)) &&
            SYRISC_MAX(sums, pixels) <= info->max_allocation)
            continue;
        double bytes = (double)(tried->piece.bytes + tile_bytes(plan, tried->tile));
        if (bytes < search->least_bytes) {
            search->least_bytes = bytes;
            search->least_largest = (double)SYRISC_MAX(tried->piece.largest, SYRISC_MAX(sums, pixels));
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

static bool try_back_end(struct search *search, const long wanted[2], struct syrisc_error *err)
{
    const struct syrisc_plan *plan = search->plan;
    struct choice across[MOST_CHOICES] = {0}, down[MOST_CHOICES] = {0};
    size_t columns = list_choices(search, 0, wanted[0], across),
           rows = list_choices(search, 1, wanted[1], down);
    struct candidate *candidates = syrisc_calloc(columns * rows, sizeof *candidates, err);
    if (!candidates)
        return false;
    double factor = search->back_end ? search->back_end->slowness : 1;
    double overhead = search->resources.devices[0].info.is_cpu ? TILE_COST_ON_CPU : TILE_COST_ON_GPU;
    for (size_t i = 0; i < columns * rows; i++) {
        const struct choice *x = &across[i % columns], *y = &down[i / columns];
        double passes = (double)x->extent * y->line + (double)y->kept * x->line;
        bool is_beyond = syrisc_plan_refines(plan) &&
                         (x->tile > plan->refinement.block[0] || y->tile > plan->refinement.block[1]);
        candidates[i] = (struct candidate){
            {x->tile, y->tile},
            is_beyond ? INFINITY : (double)(x->count * y->count) * (factor * passes + overhead)};
    }
    qsort(candidates, columns * rows, sizeof *candidates, by_cost);
    for (size_t i = 0; i < columns * rows && candidates[i].cost < search->cost; i++)
        if (fits(search, candidates[i].tile)) {
            search->best = search->tried;
            search->cost = candidates[i].cost;
        }
    free(candidates);
    return true;
}

static bool refuse_size(const struct search *search, const long margin[2], const long wanted[2],
                        struct syrisc_error *err)
{
    const struct syrisc_plan *plan = search->plan;
    const struct syrisc_simulation *simulation = &plan->experiment->simulation;
    const struct syrisc_section *section =
        simulation->section ? simulation->section : plan->experiment->detector.section;
    size_t memory = SIZE_MAX, largest = SIZE_MAX;
    for (size_t i = 0; i < search->resources.count; i++) {
        memory = SYRISC_MIN(memory, usable_memory(&search->resources.devices[i].info));
        largest = SYRISC_MIN(largest, search->resources.devices[i].info.max_allocation);
    }
    char cause[200];
    if (plan->beamline.periodic)
        snprintf(cause, sizeof cause, "a periodic image cannot be tiled; set boundary = open%s",
                 plan->tolerance ? "" : " or a lower oversample");
    else if (plan->first.method->has_own_grid)
        snprintf(cause, sizeof cause, "a zoom cannot be tiled; lower field_pixels or the detector's pixels");
    else if (wanted[0] > 0)
        snprintf(cause, sizeof cause, "with margins of %ld x %ld samples; set tile = auto", margin[0],
                 margin[1]);
    else
        snprintf(
            cause, sizeof cause,
            "even with the smallest tile, whose margins are %ld x %ld samples; %slarger pixels or a shorter "
            "distance narrow them",
            margin[0], margin[1], plan->tolerance ? "" : "a lower oversample, ");
    if (isinf(search->least_bytes) && simulation->fft == SYRISC_FFT_FUSED)
        return syrisc_section_refuse(
            section, "fft", err, "the grid is too long for the fused kernels on this device; set fft = auto");
    double needed = search->least_bytes, buffer = search->least_largest;
    if (isinf(needed))
        needed = buffer = 8.0 * (2.0 * (double)margin[0] + plan->first.samples[0]) *
                          (2.0 * (double)margin[1] + plan->first.samples[1]);
    return syrisc_section_refuse(
        section, NULL, err,
        "the scene needs %s of device memory (%s in one piece), and %s (%s) is available: %s",
        syrisc_show_bytes(needed).text, syrisc_show_bytes(buffer).text,
        syrisc_show_bytes((double)memory).text, syrisc_show_bytes((double)largest).text, cause);
}

/* Those that every device can run. */
static bool shared_back_ends(const struct search *search, const struct syrisc_propagator_type *shared[2],
                             struct syrisc_error *err)
{
    for (size_t i = 0; i < search->resources.count; i++) {
        const struct syrisc_propagator_type *own[2];
        if (!syrisc_back_ends(search->plan, search->plan->first.method, &search->resources.devices[i].info,
                              own, err))
            return false;
        if (!i || !own[1]) {
            shared[0] = own[0];
            shared[1] = own[1];
        }
    }
    return true;
}

bool syrisc_tiling_choose(struct syrisc_tiling *self, const struct syrisc_plan *plan, const long wanted[2],
                          struct syrisc_resources resources, struct syrisc_error *err)
{
    struct search search = {.plan = plan, .resources = resources, .cost = INFINITY, .least_bytes = INFINITY};
    const struct syrisc_propagator_type *back_ends[2] = {NULL, NULL};
    struct syrisc_stretch stretches[2];
    long tile[2] = {wanted[0], wanted[1]};
    for (int axis = 0; axis < 2 && syrisc_plan_refines(plan); axis++)
        tile[axis] = SYRISC_MIN(tile[axis], plan->refinement.block[axis]);
    syrisc_tile_stretches(plan, (long[]){0, 0}, (long[]){1, 1}, stretches);
    const long margin[2] = {stretches[0].margin, stretches[1].margin};
    if (!shared_back_ends(&search, back_ends, err))
        return false;
    /* Joint passes cannot be cut below their margins, which grow as they are refined. Nor can a zoom. */
    for (int attempt = (syrisc_plan_refines(plan) && plan->refinement.is_joint) || syrisc_plan_settles(plan);
         attempt < 2 && isinf(search.cost); attempt++)
        for (size_t i = 0; i < 2 && (!i || back_ends[i]); i++) {
            search.tried.takes_all_memory = attempt;
            search.back_end = back_ends[i];
            if (!try_back_end(&search, tile, err))
                return false;
        }
    if (isinf(search.cost))
        return refuse_size(&search, margin, wanted, err);
    *self = search.best;
    for (int axis = 0; axis < 2; axis++) {
        const struct syrisc_piece *piece = &self->piece;
        self->tiles[axis] = (long)syrisc_divide_up(plan->pixels[axis], self->tile[axis]);
        self->margin[axis] = margin[axis];
        self->lengths[axis] =
            piece->back_end ? piece->back_end->length(&piece->beamline, axis, &resources.devices[0].info) : 0;
    }
    return true;
}
