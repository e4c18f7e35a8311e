/* Voxels in bricks, of which only the mixed ones take room. Axes are those of the file: column, row, page. */
#pragma once
#include "bodies/type.h"

enum { SYRISC_BRICK = 8, SYRISC_BRICK_VOXELS = SYRISC_BRICK * SYRISC_BRICK * SYRISC_BRICK };

/* Up to 100 HU, tissue is water of another density. */
#define SYRISC_SOFT_TISSUE 1.1

/* As in kernels/bodies/volume.cl. */
struct syrisc_brick {
    int32_t slot;
    float value;
};

/* Consecutive pages that fit one buffer of any device. */
struct syrisc_voxel_block {
    size_t first_page, pages;
    size_t voxel_bytes; /* 1 or 2 for whole numbers, 4 for floats */
    struct syrisc_brick *bricks;
    unsigned char *voxels;
    size_t brick_count, brick_capacity, slot_count, slot_capacity;
};

struct syrisc_voxels {
    size_t size[3];
    bool labelled; /* then a value is 1 + the index of a material, or 0 for none */
    int axes[3];   /* the body's axis for each of the file's */
    double pitch[3];
    bool is_reversed[3];
    double scale; /* takes a value to a relative density */
    double bone;  /* 0, or the relative density that is all bone; then the materials are water and bone */

    struct syrisc_voxel_block *blocks;
    size_t block_count, block_capacity;
    size_t low[3], high[3]; /* of the bricks that are not empty; high is 0 where all are */
    float greatest;
    double matter, changes[3]; /* the values and their differences along each axis, summed over some rows */

    size_t pages;
    float *layer; /* the latest pages, while they are added */
};

/* With the members up to `bone` filled, give it every page in turn: fill this room, then add it. */
float *syrisc_voxels_room(struct syrisc_voxels *self, struct syrisc_error *err);
bool syrisc_voxels_add_page(struct syrisc_voxels *self, struct syrisc_error *err);
void syrisc_voxels_clear(struct syrisc_voxels *self);
/* All values, ordered [page][row][column]. */
void syrisc_voxels_read(const struct syrisc_voxels *self, double *values);

/* Of a range of voxels, in the body's frame. */
struct syrisc_bounds syrisc_voxels_bounds(const struct syrisc_voxels *self, const size_t low[3],
                                          const size_t high[3]);
struct syrisc_detail syrisc_voxels_detail(const struct syrisc_voxels *self, const struct syrisc_pose *pose);
bool syrisc_voxels_find_features(const struct syrisc_voxels *self, struct syrisc_features *features,
                                 struct syrisc_error *err);

struct syrisc_footprint syrisc_voxels_footprint(const struct syrisc_voxels *self);
bool syrisc_voxels_project(const struct syrisc_voxels *self, const struct syrisc_cast *cast,
                           struct syrisc_error *err);
void syrisc_voxels_release_state(void *state);
