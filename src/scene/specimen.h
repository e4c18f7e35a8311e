/* The body that stands for the sample where one plane or one material must be named. */
#pragma once
#include "scene/experiment.h"

struct syrisc_specimen {
    const struct syrisc_body *body;             /* NULL where the scene has only optics */
    const struct syrisc_material *material;     /* NULL with it */
    const struct syrisc_material *surroundings; /* of a host that stays for the flats, or NULL */
    double distance;                            /* of its plane, or 0 */
};

/* The bulkiest body on the stage that is neither vacuum nor within another such body. With an empty stage,
 * the other bodies but optics stand in. */
struct syrisc_specimen syrisc_experiment_specimen(const struct syrisc_experiment *experiment);
