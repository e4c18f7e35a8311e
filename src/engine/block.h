/* The state of one block's refinement on the host. Errors are sums of squares over a cell's pixels, each as a
 * share of the mean of the darkest window that holds the cell. */
#pragma once
#include "engine/cells.h"

struct syrisc_cell {
    struct syrisc_pass pass, wish; /* that its light has had, and should have next */
    size_t patch;                  /* tells the one that brought it that pass from all others */
    double least[2];               /* samples a pixel, below which a body's detail could be missed */
    double error, largest;         /* that are estimated to be left; the second is the worst pixel's */
    double change;                 /* that the last correction made */
    double misplaced[2];           /* the part of the error that the survey found, along the pass's axes */
    double diffracted;             /* and the part that closer rays, or a wave's shifted grids, cannot mend */
    double diffracted_pixel;       /* the same in the worst pixel, for rays */
    double tensor[3];              /* as in the findings */
    double beside[2];    /* of a pool: the roughness along x and y of all neighbours, whatever their passes */
    double overrated;    /* by how many times the root of the error likely is, after the first change */
    double excess;       /* by how many times its worst window likely is over what is allowed */
    double urgency;      /* of its correction, among the cells of a window */
    double doublings;    /* of the samples along an axis, in the last correction */
    double light;        /* the mean transmission */
    bool stalls;         /* the last correction doubled one axis only, and gained little */
    bool is_aligned;     /* its edges run along the grid */
    bool is_not_bare;    /* it stalled without the samples along an edge, and keeps them now */
    bool has_strong_rim; /* for which the gentle plan has too few energies */
    bool is_flagged;
    bool has_enough_samples; /* though it may be flagged for that rim */
};

static inline double syrisc_cell_roughness(const struct syrisc_cell *cell)
{
    return cell->tensor[0] + cell->tensor[2];
}

/* The tensor for slopes per pixel. Returns the direction across the cell's edges, from the image's x. */
static inline double syrisc_cell_direction(const struct syrisc_cell *cell, double tensor[3])
{
    double u = cell->pass.samples[0], v = cell->pass.samples[1];
    tensor[0] = cell->tensor[0] * u * u;
    tensor[1] = cell->tensor[1] * u * v;
    tensor[2] = cell->tensor[2] * v * v;
    return cell->pass.angle + atan2(2 * tensor[1], tensor[0] - tensor[2]) / 2;
}

/* Whether the pass differs from the cell's in its energies alone. */
static inline bool syrisc_only_adds_energies(const struct syrisc_cell *cell, const struct syrisc_pass *pass)
{
    const struct syrisc_pass *own = &cell->pass;
    return pass->is_thorough && !own->is_thorough && pass->method == own->method &&
           pass->angle == own->angle && pass->shifts == own->shifts && pass->samples[0] == own->samples[0] &&
           pass->samples[1] == own->samples[1];
}

/* A pass over the light of some cells, which lies within a box along the pass's axes. */
struct syrisc_region {
    struct syrisc_pass pass;
    struct syrisc_box lit;
};

struct syrisc_regions {
    struct syrisc_region *items;
    int *labels; /* per cell: its region, or -1 */
    size_t count;
};

/* Along an axis, the walls in a block lie at offset + k period pixels. One alone has no period. */
struct syrisc_wall_lattice {
    enum { SYRISC_NO_WALLS, SYRISC_KNOWN_WALLS, SYRISC_UNKNOWN_WALLS } kind;
    double offset, period;
};

struct syrisc_block {
    struct syrisc_renderer *renderer;
    struct syrisc_cell *cells;
    double *levels;        /* [bin][cell]: the sums of the image so far */
    double *window_errors; /* room for the sums of the windows that begin at each cell */
    size_t count, round;
    bool is_joint;
    struct syrisc_box shadow; /* beyond which the light is even */
    struct syrisc_wall_lattice walls[2];

    /* A round adds finer passes, and takes away those that their cells have had. Without any to take away,
     * its one pass replaces the whole image. */
    struct syrisc_regions added, removed;
};

enum { SYRISC_MOST_SAMPLES = 1 << 14 };
/* Samples a pixel, of a wave along a bare edge. */
#define SYRISC_SPARSEST (1.0 / 16)
/* In allowances. The largest change tells the worst pixel less well than the mean square tells the RMS. */
#define SYRISC_ALLOWED_PIXEL (0.75 * SYRISC_WORST_PIXEL)

/* shadows.c: sets the block's shadow, and the error and least samples of the cells that bodies touch. */
bool syrisc_block_shade(struct syrisc_block *self, struct syrisc_error *err);
/* walls.c: takes in those of a body that touches the block, as it is posed now. */
void syrisc_block_add_walls(struct syrisc_block *self, const struct syrisc_body *body);
/* Gives an axis slightly more samples, and moves them, where all walls then lie midway between two. */
void syrisc_pass_fit_walls(const struct syrisc_block *self, struct syrisc_pass *pass, int axis);
/* estimates.c: by how much the changes about a cell fall for each doubling of the samples; NAN after the
 * first. */
double syrisc_cell_fall(const struct syrisc_block *self, size_t index, const double *changes);
/* Takes in a cell's last change: its sum of squares, that fall, and its largest pixel. `level` is the light
 * of the darkest window that holds the cell. */
void syrisc_cell_update(struct syrisc_block *self, size_t index, double change, double ratio, double largest,
                        double level);
/* windows.c: takes the measures of the last round into the cells. */
bool syrisc_block_update(struct syrisc_block *self, struct syrisc_error *err);
/* Flags the cells that must be corrected. Returns the RMS error of the worst window. */
double syrisc_block_flag(struct syrisc_block *self);
/* finer.c: sets each flagged cell's wish. False where none can be finer. */
bool syrisc_block_wish(struct syrisc_block *self);
/* The same pass with so many samples. */
struct syrisc_pass syrisc_pass_finer(const struct syrisc_block *self, const struct syrisc_pass *pass,
                                     const double samples[2]);
/* The same pass on four times as many grids. */
struct syrisc_pass syrisc_pass_shifted(const struct syrisc_pass *pass);
/* As syrisc_pass_runs_through, along either axis. */
bool syrisc_block_runs_through(const struct syrisc_block *self, const struct syrisc_pass *pass);
/* The tilt for a wave about this pixel, rounded so that neighbours share their tables. */
void syrisc_tilt_at(const struct syrisc_plan *plan, const double pixel[2], double tilt[2]);
/* Moves a pass's samples to places that no earlier round had. */
void syrisc_pass_scatter(const struct syrisc_block *self, struct syrisc_pass *pass);
/* neighbours.c: before the wishes, flags the cells that must go with flagged ones. */
void syrisc_block_flag_neighbours(struct syrisc_block *self);
/* After them, makes neighbours wish alike, or wait. */
void syrisc_block_align_wishes(struct syrisc_block *self);
/* patches.c: gathers the flagged cells into the regions that cost least. */
bool syrisc_block_cover(struct syrisc_block *self, struct syrisc_error *err);
/* The pixels that a cell's share lights, along turned axes. */
struct syrisc_box syrisc_cell_lit(const struct syrisc_block *self, size_t cell, double angle);
double syrisc_region_price(const struct syrisc_block *self, const struct syrisc_region *region);
/* merge.c: joins added regions, and takes what that saves from their price. */
bool syrisc_block_merge(struct syrisc_block *block, double *price, struct syrisc_error *err);
