/* How finely the bodies ask to be sampled, for plans with one fixed grid. The rules are in
 * docs/accuracy.md. */
#pragma once
#include "plan/steps.h"

/* A pitch at z = 0 that one property of one body asks for. */
struct syrisc_need {
    double pitch;
    double tolerable; /* a coarser pitch than this deserves a warning */
    const struct syrisc_body *body;
    const char *what;
    double feature; /* the width that the pitch should divide, or 0 */
};

struct syrisc_needs {
    struct syrisc_need wanted[2], pressing[2]; /* with the least pitch, and the least tolerable one */
    const struct syrisc_body *stepped;         /* the body with the highest jump in phase */
    double jump;
};

/* What a warning advises: more of `key`, up to `most`, or else what `otherwise` says. */
struct syrisc_remedy {
    const char *key, *otherwise;
    long most;
};

/* Also sets the least motion that the plan follows. */
bool syrisc_needs_gather(struct syrisc_needs *self, const struct syrisc_planner *planner,
                         struct syrisc_error *err);
void syrisc_needs_note(struct syrisc_needs *self, int axis, struct syrisc_need need);
/* Warns where samples `pitch` apart, which `counts` of the remedy's key give, fall short. */
bool syrisc_needs_warn(const struct syrisc_needs *self, const struct syrisc_planner *planner,
                       const double pitch[2], const long counts[2], struct syrisc_remedy remedy,
                       struct syrisc_error *err);

long syrisc_samples_for(double width, double pitch, long most);
/* Puts the first pass's samples at the centres of so many parts of a pixel. */
void syrisc_plan_sample(struct syrisc_plan *plan, const long oversample[2]);
/* Takes the scene's `oversample`, or else one that suits the bodies. */
bool syrisc_plan_sampling(struct syrisc_planner *planner, struct syrisc_error *err);
