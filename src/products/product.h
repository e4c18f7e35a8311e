/* What a run can write out. Each kind is a file in this folder. */
#pragma once
#include "plan/plan.h"

struct syrisc_renderer;
struct syrisc_task;
struct syrisc_dataset;
struct syrisc_buffer;

/* A buffer that kernels read in lanes has so many reals more than it holds. */
enum { SYRISC_SPARE_LANES = 16 };

struct syrisc_product {
    const char *name, *unit; /* a detector's reading has no unit here, but its own */
    bool propagates;         /* light crosses the planes; otherwise only the sample's thickness counts */
    bool reaches_detector;   /* so there is one for each of its distances */
    bool is_detected;        /* with the source's size, the exposure, flats and darks, and a tolerance */
    bool is_volume;          /* its frames are slices of the sample, whatever the scan */
    bool lists_materials;    /* its layers, or its labels, are the materials of the contents */
    bool is_by_product;      /* of the intensity's tasks, so that it has no plan and no functions */
    long samples;            /* for each pixel, unless the scene gives them; 0 for as many as bodies need */
    int part;                /* tells the products of one file apart */

    /* Optional: changes the pixels from the detector's. */
    void (*outline)(struct syrisc_plan *plan);
    /* Sets the layers, their type, the scratch and the common grid, once all else is planned. */
    bool (*complete)(struct syrisc_plan *plan, struct syrisc_error *err);
    /* Enqueues what gives a task's pixels, or its chunks' sums. */
    bool (*render)(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                   struct syrisc_error *err);
    /* Optional: makes the pixels, once the sums hold every chunk. */
    bool (*read_out)(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                     struct syrisc_error *err);
};

extern const struct syrisc_product syrisc_intensity_product, syrisc_mean_product, syrisc_field_product,
    syrisc_phase_product, syrisc_exit_wave_product, syrisc_thickness_product, syrisc_delta_product,
    syrisc_beta_product, syrisc_unwrapped_phase_product, syrisc_attenuation_product, syrisc_mu_product,
    syrisc_labels_product, syrisc_dose_product, syrisc_dose_volume_product;

/* In the order of enum syrisc_quantity. */
static inline const struct syrisc_product *syrisc_product_for(enum syrisc_quantity quantity)
{
    return (const struct syrisc_product *[]){
        &syrisc_intensity_product,   &syrisc_mean_product,       &syrisc_field_product,
        &syrisc_phase_product,       &syrisc_exit_wave_product,  &syrisc_thickness_product,
        &syrisc_delta_product,       &syrisc_beta_product,       &syrisc_unwrapped_phase_product,
        &syrisc_attenuation_product, &syrisc_mu_product,         &syrisc_labels_product,
        &syrisc_dose_product,        &syrisc_dose_volume_product}[quantity];
}

static inline enum syrisc_sample syrisc_real_sample(const struct syrisc_plan *plan)
{
    return plan->beamline.precision == SYRISC_DOUBLE ? SYRISC_FLOAT64 : SYRISC_FLOAT32;
}

/* The greatest signal, in any pixel and bin, of the intensity that has just been rendered. */
bool syrisc_intensity_brightest(struct syrisc_renderer *renderer, double *signal, struct syrisc_error *err);

/* The transpose of reading out: fills the sums from weights on the task's pixels. Unless the detector
 * is linear, the task must just have been read out. */
bool syrisc_intensity_weigh(struct syrisc_renderer *renderer, struct syrisc_buffer *weights, bool is_linear,
                            struct syrisc_error *err);

/* What a metre of each material of the contents counts for. */
enum syrisc_optical { SYRISC_OF_DELTA, SYRISC_OF_BETA, SYRISC_OF_MU, SYRISC_OF_PHASE };
/* Fills the task's pixels with the sum of the materials' mean thicknesses times that, at the mean energy, and
 * times `factor`. The geometry must be arranged. Unless NULL, `layers` gets the sum instead, and the
 * thicknesses after it. */
bool syrisc_sum_thickness(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                          enum syrisc_optical optical, double factor, struct syrisc_buffer *layers,
                          struct syrisc_error *err);
/* Fills `layers`, reals ordered [material][y][x], with those thicknesses. */
bool syrisc_lay_thickness(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                          struct syrisc_buffer *layers, struct syrisc_error *err);
/* Only the rows from the first up to the second can have got any. */
void syrisc_thickness_rows(const struct syrisc_renderer *renderer, long rows[2]);

/* ---- volume.c: for products whose frames are slices ---- */

void syrisc_volume_outline(struct syrisc_plan *plan);
bool syrisc_volume_complete(struct syrisc_plan *plan, struct syrisc_error *err);
/* The thickness of a slice, and the y of its middle on the stage. */
double syrisc_slice_height(const struct syrisc_plan *plan);
double syrisc_slice_middle(const struct syrisc_plan *plan, size_t slice);
/* Fills the renderer's scratch as syrisc_lay_thickness does, with what lies within the task's slice. */
bool syrisc_slice_materials(struct syrisc_renderer *renderer, const struct syrisc_task *task,
                            struct syrisc_error *err);
