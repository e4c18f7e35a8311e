/* What the reports share. */
#pragma once
#include "api/run.h"
#include "base/json.h"

/* Begins a line of text with its heading. */
static inline void syrisc_report_heading(struct syrisc_string *text, const char *heading)
{
    syrisc_string_printf(text, "%-11s", heading);
}

/* A line after the error, where walls along the beam add to it. */
void syrisc_report_walls(struct syrisc_string *text, const struct syrisc_plan *plan);

/* Every report comes as text and as JSON, and may come in one `other` format. */
bool syrisc_report_check_format(enum syrisc_format format, enum syrisc_format other,
                                struct syrisc_error *err);
void syrisc_report_materials(struct syrisc_string *text, const struct syrisc_run *run);
json_t *syrisc_report_materials_json(const struct syrisc_run *run);
void syrisc_report_grid(struct syrisc_string *text, const struct syrisc_run *run,
                        const struct syrisc_dataset_plan *planned);
json_t *syrisc_report_grid_json(const struct syrisc_run *run, const struct syrisc_dataset_plan *planned,
                                double sampling_error);
const char *syrisc_report_fft(const struct syrisc_run *run, const struct syrisc_dataset_plan *planned);

/* interferometer.c: nothing, and null, where the plan has no harmonics. */
void syrisc_report_fringes(struct syrisc_string *text, const struct syrisc_plan *plan);
json_t *syrisc_report_fringes_json(const struct syrisc_plan *plan);

/* forecast.c */
void syrisc_report_passes(struct syrisc_string *text, const struct syrisc_plan *plan);
json_t *syrisc_report_passes_json(const struct syrisc_plan *plan);
/* The most sub-steps in a few frames of the plan's scan. */
size_t syrisc_report_instants(const struct syrisc_plan *plan);
double syrisc_report_seconds(const struct syrisc_run *run);
/* With no more digits than a forecast deserves. */
struct syrisc_label syrisc_report_wait(double seconds);
