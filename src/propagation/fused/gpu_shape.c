/* Fits a line of outer x middle x outer samples to a GPU's work-groups, registers and local memory. */
#include "propagation/fused/gpu_shape.h"
#include "base/memory.h"

enum {
    MOST_LINES = 4,
    WARP = 32,
    BANK_BYTES = 128,
    /* OpenCL does not tell these; they are NVIDIA's, and on other devices only guide the choice. */
    SCHEDULERS = 4,
    REGISTERS_PER_LANE = 512, /* of a scheduler, for all its warps */
    MOST_REGISTERS = 255,
    ENOUGH_SAMPLES = 8192, /* at once on a compute unit, to hide its latencies */
};

static size_t cell_bytes(const struct syrisc_fused_shape *shape)
{
    return shape->in_halves ? sizeof(cl_float) : sizeof(cl_float2);
}

/* A driver may keep a few bytes for itself. */
static bool fits(const struct syrisc_fused_shape *shape, int slab_pitch,
                 const struct syrisc_device_info *info)
{
    return cell_bytes(shape) * shape->lines * shape->radices[0] * slab_pitch + 64 <= info->local_memory;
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

void syrisc_fused_pad_box(struct syrisc_fused_shape *shape, const struct syrisc_device_info *info)
{
    int outer = shape->radices[0], middle = shape->radices[1], fewest = INT32_MAX;
    for (int row = outer; row < outer + 8; row++) {
        for (int slab = row * middle; slab < row * middle + 16 && fits(shape, slab, info); slab++) {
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

/* Gives the shape as many registers as cost no resident work-group. Returns the samples then resident. */
static int share_registers(struct syrisc_fused_shape *shape)
{
    int outer = shape->radices[0], least = SYRISC_MAX(4 * outer + 32, 80);
    int warps = (int)syrisc_divide_up(syrisc_fused_items(shape) * shape->lines, WARP);
    int groups = shape->groups = REGISTERS_PER_LANE / least * SCHEDULERS / warps;
    if (!groups)
        return 0;
    int registers = REGISTERS_PER_LANE / (int)syrisc_divide_up(groups * warps, SCHEDULERS) / 8 * 8;
    shape->registers = SYRISC_MIN(registers, MOST_REGISTERS);
    shape->has_spare_registers = outer <= 16 && registers >= least + 32;
    return groups * shape->lines * shape->length;
}

/* Fitted to timings of 40 shapes on an H100. */
static double cost_of(const struct syrisc_fused_shape *shape, int resident)
{
    int outer = shape->radices[0], middle = shape->radices[1], group = outer * middle * shape->lines;
    double work = 1 + 0.1 * (outer != 16) + 0.08 * (outer % 8 != 0) + 0.04 * (outer % middle != 0) +
                  0.3 * fmax((double)middle / outer - 1, 0);
    double traffic = 1 + 0.12 / (shape->lines * shape->lines) + 0.2 * shape->in_halves;
    double idle_lanes = (double)syrisc_round_up(group, WARP) / group;
    return work * traffic * idle_lanes * sqrt(fmax((double)ENOUGH_SAMPLES / resident, 1));
}

static bool fit(int outer, int middle, int lines, const struct syrisc_device_info *info,
                struct syrisc_fused_shape *shape)
{
    int items = outer * middle;
    *shape = (struct syrisc_fused_shape){
        .length = items * outer, .stage_count = 3, .radices = {outer, middle, outer}, .lines = lines};
    shape->in_halves = lines == 1 && !fits(shape, items + 1, info);
    int resident = share_registers(shape);
    if (!resident || (size_t)items * lines > info->max_work_group ||
        !fits(shape, items + !shape->in_halves, info))
        return false;
    shape->cost = cost_of(shape, resident);
    return true;
}

bool syrisc_fused_gpu_shape(int length, const struct syrisc_device_info *info,
                            struct syrisc_fused_shape *shape)
{
    bool found = false;
    for (int outer = 4; outer <= 32; outer += 4) {
        int middle = length / (outer * outer);
        if (middle * outer * outer != length || middle > SYRISC_MIN(2 * outer, 32))
            continue;
        for (int lines = 1; lines <= MOST_LINES; lines *= 2) {
            struct syrisc_fused_shape candidate;
            if (fit(outer, middle, lines, info, &candidate) && (!found || candidate.cost < shape->cost)) {
                *shape = candidate;
                found = true;
            }
        }
    }
    return found;
}
