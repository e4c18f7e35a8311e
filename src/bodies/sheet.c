#include "bodies/sheet.h"

const char *const syrisc_focus_choices[] = {"both", "x", "y", NULL};

struct syrisc_detail syrisc_sheet_detail(struct syrisc_sheet sheet, const struct syrisc_pose *pose)
{
    const double(*turn)[3] = pose->rotation;
    /* A sheet seen edge on shows its pattern in the width of its edge. */
    double facing = copysign(fmax(fabs(turn[2][2]), 1e-3), turn[2][2]);
    struct syrisc_detail detail = {.step = sheet.thickness / fabs(facing), .is_pattern = sheet.thickness > 0};
    for (int axis = 0; axis < 2; axis++) {
        /* Features passed per metre along this axis of the view. */
        double rates[2];
        for (int own = 0; own < 2; own++) {
            double travel = fabs(turn[axis][own] - turn[2][own] * turn[axis][2] / facing);
            rates[own] = travel < 1e-14 ? 0 : travel / sheet.finest[own];
        }
        double rate = sheet.is_round ? hypot(rates[0], rates[1]) : fmax(rates[0], rates[1]);
        detail.finest[axis] = rate > 0 ? 1 / rate : 0;
        detail.same_along[axis] = rate == 0;
    }
    for (int own = 0; own < 2 && detail.same_along[0] != detail.same_along[1]; own++)
        detail.leans |= isinf(sheet.finest[own]) && fabs(turn[2][own]) > 1e-14;
    return detail;
}
