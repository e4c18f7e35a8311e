/* A scene that has been read and checked, with its files loaded. It does not change, so any thread may use
 * it. */
#pragma once
#include "detectors/detector.h"
#include "scan/scan.h"
#include "scene/settings.h"
#include "sources/source.h"

struct syrisc_experiment {
    struct syrisc_document *document;
    struct syrisc_inputs inputs;
    struct syrisc_copies *copies; /* of the input files of a sweep */
    struct syrisc_catalogue *materials;
    bool borrows_materials; /* from the experiment that it varies */
    struct syrisc_trajectories *trajectories;
    struct syrisc_source source;
    struct syrisc_bodies bodies;
    struct syrisc_detector detector;
    struct syrisc_scan scan;
    struct syrisc_simulation simulation;
    struct syrisc_outputs outputs;
};

/* Copies the document, and from `lent` the trust and the descriptions of the attachments. */
struct syrisc_experiment *syrisc_experiment_create(const struct syrisc_document *document,
                                                   const struct syrisc_inputs *lent,
                                                   struct syrisc_texts *warnings, struct syrisc_error *err);
typedef bool syrisc_document_edit(struct syrisc_document *document, struct syrisc_error *err);
/* The experiment of one frame, with a sweep's value and then `edit`, which may be NULL. It shares the bodies
 * and materials that those leave alone, so `self` must outlive it. A sweep reads the rest from the input
 * files as they were when `self` read them. */
struct syrisc_experiment *syrisc_experiment_varied(const struct syrisc_experiment *self,
                                                   const struct syrisc_frame *frame,
                                                   syrisc_document_edit *edit, struct syrisc_texts *warnings,
                                                   struct syrisc_error *err);
/* The experiment of a changed copy of the document. It shares what the changes leave alone, and the seed, so
 * `self` must outlive it. */
struct syrisc_experiment *syrisc_experiment_changed(const struct syrisc_experiment *self,
                                                    const struct syrisc_document *document,
                                                    struct syrisc_texts *warnings, struct syrisc_error *err);
/* Refuses a scene that holds code, unless the user trusts it. Planning must never run that code. */
bool syrisc_experiment_check_trust(const struct syrisc_experiment *self, struct syrisc_error *err);
void syrisc_experiment_destroy(struct syrisc_experiment *self);

/* How much larger than at z = 0 the beam is at z. */
static inline double syrisc_magnification(const struct syrisc_experiment *self, double z)
{
    return 1 + z / self->source.distance;
}
