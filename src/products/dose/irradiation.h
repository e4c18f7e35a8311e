/* The beam as it reaches the sample, and what the scene's matter takes from it. Rays run straight, and only
 * primary photons count. It does not change once made. */
#pragma once
#include "bodies/projector.h"
#include "scene/experiment.h"

enum syrisc_role {
    SYRISC_NO_ROLE,
    SYRISC_AVERAGED, /* an even sheet or a grating, which only weighs the energies */
    SYRISC_SHIELD,   /* other optics ahead of the sample or in its plane, which act wholly before it */
    SYRISC_MATTER,   /* acts where it is */
};

/* Factors on the flux at z = 0, [energy][y][x], out to `reach` on each side of the beam's centre. An axis
 * along which the beam is even has one, and an infinite reach. */
struct syrisc_beam_table {
    long size[2];
    double reach[2];
    float *values;
};

struct syrisc_irradiation {
    const struct syrisc_experiment *experiment;
    double plane;            /* the sample's */
    bool has_stage;          /* with matter on it */
    enum syrisc_role *roles; /* per body */

    /* Neighbouring bands of the source share one energy. */
    size_t count;
    size_t *shared;  /* per band: its energy, or SIZE_MAX where it is too faint to count */
    double *passing; /* per band: the share that passes the averaged bodies ahead of the sample */
    double *leaving; /* per band: and those behind it */
    double *energies;
    double *powers; /* in watts a square metre at z = 0, behind the averaged bodies */
    double *depths; /* the optical depth of the sheets among those, along the axis */
    double *air;    /* its mass energy-absorption coefficient */
    struct syrisc_beam_table beam;

    struct syrisc_layer acting;         /* the shields and the matter */
    double *attenuations, *absorptions; /* [material][energy], per metre */
};

/* Clear it after a failure too. */
bool syrisc_irradiation_init(struct syrisc_irradiation *self, const struct syrisc_experiment *experiment,
                             struct syrisc_error *err);
void syrisc_irradiation_clear(struct syrisc_irradiation *self);

/* Where a material's coefficients begin. */
/* SIZE_MAX for that of an optic, which only dims the beam. */
size_t syrisc_irradiation_row(const struct syrisc_irradiation *self, const struct syrisc_material *material);
/* Of one band, at z = 0 behind the averaged bodies. */
double syrisc_irradiation_power(const struct syrisc_irradiation *self, size_t band);
/* Whether the scan carries the sample through a beam that is not even. */
bool syrisc_irradiation_is_traversed(const struct syrisc_irradiation *self);
/* The sum of a value for each energy, weighted by their shares of the power. */
double syrisc_irradiation_mean(const struct syrisc_irradiation *self, const double *values);

/* Whether a body has a dose: it is matter, and no optics beside the sample. */
bool syrisc_body_is_dosed(const struct syrisc_body *body, bool has_stage);
/* Whether it belongs to the sample: it is on the stage, or has a dose where the stage is empty. */
bool syrisc_body_is_sample(const struct syrisc_body *body, bool has_stage);
bool syrisc_bodies_use_stage(const struct syrisc_bodies *bodies);
/* One of its materials whose density is unknown, or NULL. */
const struct syrisc_material *syrisc_body_lacks_density(const struct syrisc_body *body);
/* Its bounds in a pose. An endless body counts as far as the detector sees. */
struct syrisc_bounds syrisc_body_seen_bounds(const struct syrisc_experiment *experiment,
                                             const struct syrisc_body *body, const struct syrisc_pose *pose);
/* A lens or zone plate with a plane from `near` up to but not including `far`, or NULL. */
const struct syrisc_body *syrisc_bodies_find_lens(const struct syrisc_bodies *bodies, double near,
                                                  double far);

/* Refuses a scene that lacks the flux or the exposure for a dose. */
bool syrisc_irradiation_check(const struct syrisc_experiment *experiment, struct syrisc_error *err);
/* The same where the sample's dose cannot be known. */
bool syrisc_irradiation_check_sample(const struct syrisc_experiment *experiment, struct syrisc_error *err);
