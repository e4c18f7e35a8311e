/* An assessment as text or JSON. */
#include "api/report.h"
#include "assess/assessor.h"
#include "base/memory.h"

#include <stdio.h>
#include <string.h>

#define PRIMARY_ONLY "Doses count primary photons only: scattered and fluorescent ones leave the sample."

static const char *const causes[] = {"pixel", "detector", "source", "motion"};
static const char *const cause_words[] = {"the pixel", "the detector's blur", "the source's size", "motion"};
enum { BODIES_SHOWN = 24, CURVE_STEP = 4 };

static bool is_listed(const struct syrisc_assessor *self, size_t body)
{
    return syrisc_body_is_dosed(&self->base->bodies.items[body], self->has_stage);
}

/* ---- JSON ---- */

static json_t *values_as_json(const struct syrisc_grid *grid, size_t point)
{
    json_t *values = json_object();
    for (const struct syrisc_grid_axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++) {
        size_t place = syrisc_grid_place(axis, point);
        syrisc_json_put(&values, axis->address,
                        axis->words.count ? syrisc_json_text(axis->words.items[place])
                                          : syrisc_json_number(axis->numbers.values[place]));
    }
    return values;
}

/* Bodies without names, of which there may be several of a type, are told apart by their lines. */
static json_t *doses_as_json(const struct syrisc_assessor *self, const struct syrisc_point *point,
                             double factor)
{
    json_t *doses = json_object();
    for (size_t i = 0; i < self->base->bodies.count; i++) {
        const struct syrisc_body *body = &self->base->bodies.items[i];
        char twin[SYRISC_MAX_NAME_BYTES + 32];
        snprintf(twin, sizeof twin, "%s (line %d)", body->name, body->section->line);
        if (is_listed(self, i))
            syrisc_json_put(&doses, json_object_get(doses, body->name) ? twin : body->name,
                            syrisc_json_number(factor * point->doses[i]));
    }
    return SYRISC_JSON_OBJECT({"air_kerma", syrisc_json_number(factor * point->air_kerma)}, {"dose", doses},
                              {"sample_dose", syrisc_json_number(factor * point->sample_dose)});
}

static json_t *curve_as_json(const double *values)
{
    json_t *list = json_array();
    for (int i = 0; i < SYRISC_CURVE_POINTS; i++)
        syrisc_json_add(&list, syrisc_json_number(values[i]));
    return list;
}

static json_t *resolution_as_json(const struct syrisc_quality *quality)
{
    json_t *json = SYRISC_JSON_OBJECT(
        {"fwhm", syrisc_json_number(quality->resolution)},
        {"limit", syrisc_json_text(isnan(quality->resolution) ? NULL : causes[quality->limit])},
        {"mtf_50", syrisc_json_number(quality->half)}, {"mtf_10", syrisc_json_number(quality->tenth)});
    for (int cause = 0; cause < SYRISC_BLUR_CAUSES; cause++)
        syrisc_json_put(&json, causes[cause], syrisc_json_number(quality->widths[cause]));
    return json;
}

static json_t *detector_as_json(const struct syrisc_quality *quality)
{
    return SYRISC_JSON_OBJECT({"frequency", curve_as_json(quality->frequencies)},
                              {"mtf", curve_as_json(quality->mtf)}, {"nps", curve_as_json(quality->nps)},
                              {"dqe", curve_as_json(quality->dqe)});
}

static json_t *point_as_json(const struct syrisc_assessor *self, size_t index)
{
    const struct syrisc_point *point = &self->points[index];
    const struct syrisc_quality *qualities = point->qualities;
    json_t *json = SYRISC_JSON_OBJECT({"values", values_as_json(&self->grid, index)}),
           *frame = doses_as_json(self, point, 1 / point->frames),
           *visible =
               SYRISC_JSON_OBJECT({"exposure", syrisc_json_number(point->needed * point->exposure)},
                                  {"saturates", json_boolean(syrisc_point_saturates(point, point->needed))});
    syrisc_json_put(&frame, "snr", syrisc_json_number(point->snr / sqrt(point->frames)));
    syrisc_json_add(&visible, doses_as_json(self, point, point->needed));
    syrisc_json_add(&json, doses_as_json(self, point, 1));
    syrisc_json_add(
        &json,
        SYRISC_JSON_OBJECT(
            {"snr", syrisc_json_number(point->snr)}, {"contrast", syrisc_json_number(point->contrast)},
            {"exposure", syrisc_json_number(point->exposure)}, {"frames", syrisc_json_number(point->frames)},
            {"saturates", json_boolean(syrisc_point_saturates(point, 1))}, {"frame", frame},
            {"snr_5", visible},
            {"resolution", SYRISC_JSON_OBJECT({"x", resolution_as_json(&qualities[0])},
                                              {"y", resolution_as_json(&qualities[1])},
                                              {"fringe", syrisc_json_number(point->fringe)})},
            {"detector", SYRISC_JSON_OBJECT({"unit", syrisc_json_text(point->unit)},
                                            {"x", detector_as_json(&qualities[0])},
                                            {"y", detector_as_json(&qualities[1])})}));
    return json;
}

static json_t *as_json(const struct syrisc_assessor *self)
{
    json_t *points = json_array();
    for (size_t i = 0; i < self->grid.count; i++)
        syrisc_json_add(&points, point_as_json(self, i));
    return SYRISC_JSON_OBJECT({"feature", syrisc_json_text(self->feature->name)}, {"points", points},
                              {"best", point_as_json(self, self->best)}, {"note", json_string(PRIMARY_ONLY)},
                              {"warnings", syrisc_json_texts(&self->warnings)});
}

/* ---- Text ---- */

static struct syrisc_label or_unknown(double value, struct syrisc_label label)
{
    return isfinite(value) ? label : (struct syrisc_label){"-"};
}

#define DOSE(value) or_unknown(value, syrisc_show_dose(value)).text
#define LENGTH(value) or_unknown(value, syrisc_show_length(value)).text
#define TIME(value) or_unknown(value, syrisc_show_time(value)).text

static void dose_as_text(struct syrisc_string *text, const struct syrisc_point *point, const char *heading,
                         double dose, const char *words, const char *name)
{
    syrisc_report_heading(text, heading);
    syrisc_string_printf(text, "%s %s%s", DOSE(dose), words, name);
    if (point->frames > 1 && isfinite(dose))
        syrisc_string_printf(text, "; %s a frame", DOSE(dose / point->frames));
    syrisc_string_printf(text, "\n");
}

static void doses_as_text(struct syrisc_string *text, const struct syrisc_assessor *self,
                          const struct syrisc_point *point)
{
    dose_as_text(text, point, "air kerma", point->air_kerma, "at the sample", "");
    dose_as_text(text, point, "dose", point->sample_dose, "in the whole sample", "");
    size_t count = 0;
    for (size_t i = 0; i < self->base->bodies.count; i++)
        if (is_listed(self, i) && isfinite(point->doses[i]) &&
            (i == self->feature->index || count++ < BODIES_SHOWN))
            dose_as_text(text, point, "", point->doses[i], "in ", self->base->bodies.items[i].name);
    if (count > BODIES_SHOWN)
        syrisc_string_printf(text, "%11s--json lists %zu more bodies\n", "", count - BODIES_SHOWN);
    syrisc_string_printf(text, "%11s%s\n", "", PRIMARY_ONLY);
}

static void visibility_as_text(struct syrisc_string *text, const struct syrisc_point *point)
{
    syrisc_report_heading(text, "contrast");
    syrisc_string_printf(text, "%.3g %% in the pixel that changes most\n", 100 * point->contrast);
    syrisc_report_heading(text, "SNR");
    syrisc_string_printf(text, "%.4g for an ideal observer", point->snr);
    if (point->frames > 1)
        syrisc_string_printf(text, " of all frames; %.4g in one", point->snr / sqrt(point->frames));
    syrisc_string_printf(text, "\n");
    syrisc_report_heading(text, "SNR 5");
    if (isnan(point->needed))
        syrisc_string_printf(text, "is not reached: the feature does not change the image\n");
    else
        syrisc_string_printf(
            text, "at an exposure of %s, with %s in the sample and %s of air kerma%s\n",
            TIME(point->needed * point->exposure), DOSE(point->needed * point->sample_dose),
            DOSE(point->needed * point->air_kerma),
            syrisc_point_saturates(point, point->needed) ? "; one exposure so long would saturate" : "");
}

static void resolution_as_text(struct syrisc_string *text, const struct syrisc_point *point)
{
    if (isnan(point->qualities->resolution)) {
        syrisc_report_heading(text, "resolution");
        syrisc_string_printf(text, "is that of the lens, which an image of a [siemens_star] shows\n");
        return;
    }
    for (int axis = 0; axis < 2; axis++) {
        const struct syrisc_quality *quality = &point->qualities[axis];
        syrisc_report_heading(text, axis ? "" : "resolution");
        syrisc_string_printf(text, "%s along %c, limited by %s (", LENGTH(quality->resolution), "xy"[axis],
                             cause_words[quality->limit]);
        for (int cause = 0; cause < SYRISC_BLUR_CAUSES; cause++)
            if (quality->widths[cause] > 0)
                syrisc_string_printf(text, "%s%s %s", cause ? ", " : "", causes[cause],
                                     LENGTH(quality->widths[cause]));
        syrisc_string_printf(text, "); MTF 10 %% at %.4g lp/mm\n", quality->tenth / 1000);
    }
    if (point->fringe > 0)
        syrisc_string_printf(text, "%11sthe first fringe is %s wide\n", "", LENGTH(point->fringe));
}

static void detector_as_text(struct syrisc_string *text, const struct syrisc_point *point)
{
    const struct syrisc_quality *x = &point->qualities[0], *y = &point->qualities[1];
    bool are_alike = true;
    for (int i = 0; i < SYRISC_CURVE_POINTS; i++)
        are_alike &= x->frequencies[i] == y->frequencies[i] && fabs(x->mtf[i] - y->mtf[i]) < 1e-4;
    for (int axis = 0; axis < (are_alike ? 1 : 2); axis++) {
        const struct syrisc_quality *quality = &point->qualities[axis];
        syrisc_report_heading(text, axis ? "" : "detector");
        syrisc_string_printf(text, "%-12s%-8s%-8sNPS (%s^2 mm^2)\n",
                             are_alike ? "lp/mm"
                             : axis    ? "lp/mm in y"
                                       : "lp/mm in x",
                             "MTF", "DQE", point->unit);
        for (int i = 0; i < SYRISC_CURVE_POINTS; i += CURVE_STEP)
            syrisc_string_printf(text, "%11s%-12.4g%-8.3f%-8.3f%.4g\n", "", quality->frequencies[i] / 1000,
                                 quality->mtf[i], quality->dqe[i], quality->nps[i] * 1e6);
    }
}

static void point_as_text(struct syrisc_string *text, const struct syrisc_assessor *self,
                          const struct syrisc_point *point)
{
    syrisc_report_heading(text, "exposure");
    syrisc_string_printf(text, "%s", TIME(point->exposure));
    if (point->frames > 1)
        syrisc_string_printf(text, " for each of %.0f frames", point->frames);
    syrisc_string_printf(text, "\n");
    doses_as_text(text, self, point);
    visibility_as_text(text, point);
    resolution_as_text(text, point);
    detector_as_text(text, point);
}

/* Pads what was appended from `start` on to a column's width. */
static void end_column(struct syrisc_string *text, size_t start, size_t width)
{
    syrisc_string_printf(text, "%*s", (int)(SYRISC_MAX(start + width, text->length) - text->length + 2), "");
}

static size_t column_width(const struct syrisc_grid_axis *axis)
{
    size_t width = strlen(axis->address);
    for (size_t i = 0; i < axis->count; i++) {
        struct syrisc_string value = {0};
        syrisc_grid_show_value(&value, axis, i * axis->stride);
        width = SYRISC_MAX(width, value.length);
        free(value.data);
    }
    return width;
}

static void table_as_text(struct syrisc_string *text, const struct syrisc_assessor *self)
{
    const struct syrisc_grid *grid = &self->grid;
    struct syrisc_error ignored;
    size_t *widths = syrisc_calloc(grid->axis_count, sizeof *widths, &ignored);
    text->failed |= !widths;
    for (size_t a = 0; widths && a < grid->axis_count; a++)
        syrisc_string_printf(text, "%-*s  ", (int)(widths[a] = column_width(&grid->axes[a])),
                             grid->axes[a].address);
    syrisc_string_printf(text, "%-11s%-11s%-11s%-11s%-11s%-16s%s\n", "exposure", "air kerma", "dose",
                         "contrast", "SNR", "dose for SNR 5", "resolution");
    for (size_t i = 0; widths && i < grid->count; i++) {
        const struct syrisc_point *point = &self->points[i];
        for (size_t a = 0; a < grid->axis_count; a++) {
            size_t start = text->length;
            syrisc_grid_show_value(text, &grid->axes[a], i);
            end_column(text, start, widths[a]);
        }
        syrisc_string_printf(text, "%-11s%-11s%-11s", TIME(point->exposure), DOSE(point->air_kerma),
                             DOSE(point->sample_dose));
        size_t start = text->length;
        syrisc_string_printf(text, "%.3g %%", 100 * point->contrast);
        end_column(text, start, 9);
        syrisc_string_printf(
            text, "%-11.4g%-16s%s%s%s\n", point->snr, DOSE(point->needed * point->sample_dose),
            LENGTH(fmax(point->qualities[0].resolution, point->qualities[1].resolution)),
            syrisc_point_saturates(point, 1) ? "  saturates" : "", i == self->best ? "  best" : "");
    }
    free(widths);
    syrisc_string_printf(text, "\n");
    syrisc_report_heading(text, "best");
    syrisc_grid_show(text, grid, 0, self->best);
    syrisc_string_printf(text, "\n");
}

char *syrisc_assessor_report(const struct syrisc_assessor *self, enum syrisc_format format,
                             struct syrisc_error *err)
{
    if (format == SYRISC_AS_JSON)
        return syrisc_json_finish(as_json(self), err);
    struct syrisc_string text = {0};
    if (self->grid.axis_count)
        table_as_text(&text, self);
    syrisc_report_heading(&text, "feature");
    syrisc_string_printf(&text, "%s\n", self->feature->name);
    point_as_text(&text, self, &self->points[self->best]);
    for (size_t i = 0; i < self->warnings.count; i++) {
        syrisc_report_heading(&text, "warning");
        syrisc_string_printf(&text, "%s\n", self->warnings.items[i]);
    }
    return syrisc_string_finish(&text, err);
}
