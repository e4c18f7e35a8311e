/* What a run can write out. Each kind is a file in this folder. */
#pragma once
#include "plan/plan.h"

struct syrisc_renderer;
struct syrisc_task;
struct syrisc_dataset;

struct syrisc_product {
    const char *name, *unit; /* a detector's reading has no unit here, but its own */
    bool propagates;         /* light crosses the planes; otherwise only the sample's thickness counts */
    bool reaches_detector;   /* so there is one for each of its distances */
    bool is_detected;        /* with the source's size, the exposure, flats and darks, and a tolerance */
    bool is_volume;          /* its frames are slices of the sample, whatever the scan */
    bool lists_materials;    /* its layers are the materials of the contents */
    long samples;            /* for each pixel, unless the scene gives them; 0 for as many as bodies need */
    int part;                /* tells the products of one file apart */

    /* Optional: changes the pixels from the detector's. */
    void (*outline)(struct syrisc_plan *plan);
    /* Sets the layers and their type, and the common grid, once all else is planned. */
    bool (*complete)(struct syrisc_plan *plan, struct syrisc_error *err);
    /* Enqueues what gives a task's pixels, or its chunks' sums. */
    bool (*render)(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                   struct syrisc_error *err);
    /* Optional: makes the pixels, once the sums hold every chunk. */
    bool (*read_out)(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                     struct syrisc_error *err);
};

extern const struct syrisc_product syrisc_intensity_product, syrisc_field_product, syrisc_phase_product,
    syrisc_exit_wave_product, syrisc_thickness_product, syrisc_delta_product, syrisc_beta_product;

/* In the order of enum syrisc_quantity. */
static inline const struct syrisc_product *syrisc_product_for(enum syrisc_quantity quantity)
{
    return (const struct syrisc_product *[]){
        &syrisc_intensity_product, &syrisc_field_product, &syrisc_phase_product, &syrisc_exit_wave_product,
        &syrisc_thickness_product, &syrisc_delta_product, &syrisc_beta_product}[quantity];
}

static inline enum syrisc_sample syrisc_real_sample(const struct syrisc_plan *plan)
{
    return plan->beamline.precision == SYRISC_DOUBLE ? SYRISC_FLOAT64 : SYRISC_FLOAT32;
}

/* The greatest signal, in any pixel and bin, of the intensity that has just been rendered. */
bool syrisc_intensity_brightest(struct syrisc_renderer *renderer, double *signal, struct syrisc_error *err);

/* Gives each pixel the mean thickness of each material of the contents or, with `factors`, their weighted
 * sum. The geometry must be arranged. */
bool syrisc_add_thickness(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                          const double *factors, struct syrisc_error *err);
