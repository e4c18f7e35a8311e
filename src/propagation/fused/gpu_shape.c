/* Fits a line of outer x middle x outer samples to a GPU's work-groups, registers and local memory. */
#include "propagation/fused/gpu_shape.h"
#include "base/memory.h"

enum { MOST_LINES = 4, USUAL_GROUP = 256, WARP = 32, BANK_BYTES = 128, REGISTER_FILE = 65536 };

static size_t cell_bytes(const struct syrisc_fused_shape *shape)
{
    return shape->in_halves ? sizeof(cl_float) : sizeof(cl_float2);
}

/* A driver may keep a few bytes for itself. */
static bool fits(const struct syrisc_fused_shape *shape, int slab_pitch, const struct syrisc_traits *traits)
{
    return cell_bytes(shape) * shape->lines * shape->radices[0] * slab_pitch + 64 <= traits->local_memory;
}

/* The cycles that local memory takes to give each work-item its cell at low * low_step + high * high_step. */
static int bank_cycles(const struct syrisc_fused_shape *shape, int low_step, int high_step)
{
    int banks = (int)(BANK_BYTES / cell_bytes(shape)), outer = shape->radices[0], cycles = 0;
    int group = syrisc_fused_items(shape) * shape->lines;
    for (int first = 0; first < group; first += banks) {
        int hits[WARP] = {0}, most = 0;
        for (int i = first; i < SYRISC_MIN(first + banks, group); i++) {
            int item = i / shape->lines;
            int cell = (item % outer * low_step + item / outer * high_step) * shape->lines + i % shape->lines;
            hits[cell % banks]++;
            most = SYRISC_MAX(most, hits[cell % banks]);
        }
        cycles += most;
    }
    return cycles;
}

void syrisc_fused_pad_box(struct syrisc_fused_shape *shape, const struct syrisc_traits *traits)
{
    int outer = shape->radices[0], middle = shape->radices[1], fewest = INT32_MAX;
    for (int row = outer; row < outer + 8; row++) {
        for (int slab = row * middle; slab < row * middle + 16 && fits(shape, slab, traits); slab++) {
            int cycles = bank_cycles(shape, 1, row) + bank_cycles(shape, slab, row);
            if (middle > 1)
                cycles += bank_cycles(shape, slab, 1) + bank_cycles(shape, 1, slab);
            if (cycles < fewest) {
                fewest = cycles;
                shape->row_pitch = row;
                shape->slab_pitch = slab;
            }
        }
    }
}

static bool fit(int outer, int middle, const struct syrisc_traits *traits, struct syrisc_fused_shape *shape)
{
    int items = outer * middle;
    *shape = (struct syrisc_fused_shape){
        .length = items * outer, .stage_count = 3, .radices = {outer, middle, outer}, .lines = MOST_LINES};
    size_t group = SYRISC_MIN(traits->max_work_group, USUAL_GROUP);
    while (shape->lines > 1 && ((size_t)items * shape->lines > group || !fits(shape, items + 1, traits)))
        shape->lines /= 2;
    shape->in_halves = !fits(shape, items + 1, traits);
    shape->registers = outer > 20 ? 255 : 128;
    shape->cost = 1 + 0.02 * abs(outer - 16) + (middle > outer ? 0.3 * (middle - outer) / outer : 0) +
                  (shape->in_halves ? 0.2 : 0);
    return (size_t)items <= traits->max_work_group && items * shape->registers <= REGISTER_FILE &&
           fits(shape, items, traits);
}

bool syrisc_fused_gpu_shape(int length, const struct syrisc_traits *traits, struct syrisc_fused_shape *shape)
{
    bool found = false;
    for (int outer = 4; outer <= 32; outer += 4) {
        int middle = length / (outer * outer);
        struct syrisc_fused_shape candidate;
        if (middle * outer * outer == length && middle <= SYRISC_MIN(2 * outer, 32) &&
            fit(outer, middle, traits, &candidate) && (!found || candidate.cost < shape->cost)) {
            *shape = candidate;
            found = true;
        }
    }
    return found;
}
