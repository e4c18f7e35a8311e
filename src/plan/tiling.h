/* Fits a plan to the devices. It changes no number but for rounding, and nothing in it depends on how many
 * queues share the work. */
#pragma once
#include "plan/piece.h"

/* What the engine may count on from a device. */
struct syrisc_resource {
    struct syrisc_device_info info;
    size_t queues;
};

struct syrisc_resources {
    const struct syrisc_resource *devices;
    size_t count;
};

struct syrisc_tiling {
    long tile[2], tiles[2];
    bool takes_all_memory; /* of a device, so that only one of its queues has room */
    /* The first pass on a tile of the first device. Unless the plan is refined, it is the tile's only piece.
     */
    struct syrisc_piece piece;
    long margin[2], lengths[2];
};

/* An axis of `wanted` that is not positive is left open. */
bool syrisc_tiling_choose(struct syrisc_tiling *self, const struct syrisc_plan *plan, const long wanted[2],
                          struct syrisc_resources resources, struct syrisc_error *err);

/* A pass's samples for the tile that begins at pixel `first`. */
void syrisc_pass_stretches(const struct syrisc_plan *plan, const struct syrisc_pass *pass,
                           const long first[2], const long tile[2], struct syrisc_stretch stretches[2]);
static inline void syrisc_tile_stretches(const struct syrisc_plan *plan, const long first[2],
                                         const long tile[2], struct syrisc_stretch stretches[2])
{
    syrisc_pass_stretches(plan, &plan->first, first, tile, stretches);
}

/* Bytes of a tile's sums, and of its pixels. */
size_t syrisc_sum_bytes(const struct syrisc_plan *plan, const long tile[2]);
size_t syrisc_pixel_bytes(const struct syrisc_plan *plan, const long tile[2]);
struct syrisc_readout_setup syrisc_readout_for(const struct syrisc_plan *plan, const long tile[2]);

/* What is left for a piece, of what one queue may take. */
size_t syrisc_tiling_room(const struct syrisc_tiling *self, const struct syrisc_plan *plan,
                          const struct syrisc_device_info *info);
/* The most that one queue takes, and how many of the device's queues then have room. */
size_t syrisc_tiling_bytes(const struct syrisc_tiling *self, const struct syrisc_plan *plan,
                           const struct syrisc_device_info *info);
size_t syrisc_tiling_queues(const struct syrisc_tiling *self, const struct syrisc_plan *plan,
                            const struct syrisc_resource *device);
/* The part of a refining queue's memory in which it keeps tables. */
static inline size_t syrisc_table_room(size_t room)
{
    return room / 8 < (size_t)64 << 20 ? room / 8 : (size_t)64 << 20;
}
