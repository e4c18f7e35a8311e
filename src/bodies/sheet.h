/* What patterned sheets, such as gratings and zone plates, have in common. They lie in their own x-y plane.
 */
#pragma once
#include "bodies/body.h"

/* The choices of a `focus` key: the body's axes along which a lens or zone plate bends rays. */
enum syrisc_focus { SYRISC_FOCUS_BOTH, SYRISC_FOCUS_X, SYRISC_FOCUS_Y };
extern const char *const syrisc_focus_choices[];

static inline bool syrisc_focus_acts_along(int focus, int axis)
{
    return focus == SYRISC_FOCUS_BOTH || focus == SYRISC_FOCUS_X + axis;
}

struct syrisc_sheet {
    double thickness;
    double finest[2]; /* the narrowest feature along its own x and y; infinite where nothing changes */
    bool is_round;    /* its features face every way */
};

/* The detail of a sheet whose features have sheer sides. */
struct syrisc_detail syrisc_sheet_detail(struct syrisc_sheet sheet, const struct syrisc_pose *pose);
