#include "detectors/chain.h"

#include "base/memory.h"
#include "detectors/clusters.h"
#include "detectors/panel.h"
#include "detectors/type.h"

#include <string.h>

/* The data as the steps so far have left it. */
struct planner {
    struct syrisc_chain *chain;
    const struct syrisc_readout_setup *finish;
    long size[2], first[2], samples[2];
    size_t channels;
    enum syrisc_slot slot;
    bool is_branch;
    size_t part;
    double share;
};

enum outcome {
    KEEP_SAMPLES, /* blur only */
    SLIDE_PIXEL,  /* each sample becomes the mean of the pixel that would begin there */
    BIN_ALL,
    BIN_TILE /* and drop the halo */
};

static enum syrisc_slot next_slot(const struct planner *self)
{
    if (self->is_branch)
        return self->slot == SYRISC_BRANCH ? SYRISC_OTHER_BRANCH : SYRISC_BRANCH;
    return self->slot == SYRISC_SUMS ? SYRISC_SCRATCH : SYRISC_SUMS;
}

static struct syrisc_step *add_step(struct planner *self, enum syrisc_step_kind kind, long width, long height)
{
    struct syrisc_step *step = &self->chain->steps[self->chain->count++];
    *step = (struct syrisc_step){.kind = kind,
                                 .in = self->slot,
                                 .out = next_slot(self),
                                 .part = self->part,
                                 .share = self->share,
                                 .from = {self->size[0], self->size[1]},
                                 .to = {width, height},
                                 .channels = self->channels,
                                 .first = {self->first[0], self->first[1]},
                                 .samples = {self->samples[0], self->samples[1]}};
    if (kind == SYRISC_STEP_XRAYS || kind == SYRISC_STEP_READOUT)
        self->channels = 1;
    step->planes = self->finish->detector->bins * self->channels;
    self->slot = step->out;
    self->size[0] = width;
    self->size[1] = height;
    return step;
}

static void add_band(struct planner *self, int axis, const struct syrisc_band *band)
{
    if (axis)
        add_step(self, SYRISC_STEP_COLUMNS, self->size[0], band->outputs)->band = *band;
    else
        add_step(self, SYRISC_STEP_ROWS, band->outputs, self->size[1])->band = *band;
}

/* Columns shrink first and grow last, since devices read them faster than rows. */
static void add_bands(struct planner *self, const struct syrisc_binning axes[2])
{
    struct syrisc_band rows[2], columns[2];
    size_t row_count = syrisc_band_plan(&axes[0], rows), column_count = syrisc_band_plan(&axes[1], columns);
    if (column_count)
        add_band(self, 1, &columns[0]);
    for (size_t i = 0; i < row_count; i++)
        add_band(self, 0, &rows[i]);
    if (column_count == 2)
        add_band(self, 1, &columns[1]);
}

/* `sigma` is in pixels. */
static void smooth(struct planner *self, const double sigma[2], enum outcome outcome)
{
    struct syrisc_binning axes[2];
    for (int axis = 0; axis < 2; axis++) {
        long samples = self->samples[axis], stride = outcome >= BIN_ALL ? samples : 1;
        axes[axis] = (struct syrisc_binning){.inputs = self->size[axis],
                                             .outputs = outcome == BIN_TILE ? self->finish->tile[axis]
                                                                            : self->size[axis] / stride,
                                             .first = outcome == BIN_TILE ? self->first[axis] : 0,
                                             .stride = stride,
                                             .box = outcome == KEEP_SAMPLES ? 1 : samples,
                                             .sigma = sigma[axis] * (double)samples};
    }
    bool shrinks = axes[0].outputs != self->size[0] || axes[1].outputs != self->size[1];
    if (shrinks && sigma[0] == 0 && sigma[1] == 0) {
        struct syrisc_step *step = add_step(self, SYRISC_STEP_BIN, axes[0].outputs, axes[1].outputs);
        step->first[0] = axes[0].first;
        step->first[1] = axes[1].first;
    } else {
        add_bands(self, axes);
    }
    for (int axis = 0; axis < 2; axis++) {
        self->first[axis] = (self->first[axis] - axes[axis].first) / axes[axis].stride;
        self->samples[axis] /= axes[axis].stride;
    }
}

/* Smooths by `sigma` and by each part in turn, and adds the shares. Each part may draw X-rays of its own. */
static void mix(struct planner *self, const struct syrisc_mixture *mixture, const double sigma[2], bool draws,
                enum outcome outcome)
{
    struct planner branch = *self;
    for (size_t i = 0; i < mixture->count; i++) {
        const struct syrisc_part *part = &mixture->parts[i];
        branch = *self;
        branch.is_branch = true;
        branch.part = i;
        branch.share = part->share;
        if (draws)
            add_step(&branch, SYRISC_STEP_XRAYS, branch.size[0], branch.size[1]);
        smooth(&branch,
               (double[]){hypot(sigma[0], sqrt(part->variance[0])), hypot(sigma[1], sqrt(part->variance[1]))},
               outcome);
        add_step(&branch, SYRISC_STEP_MIX, branch.size[0], branch.size[1])->out = next_slot(self);
    }
    branch.slot = next_slot(self);
    branch.is_branch = false;
    branch.part = 0;
    branch.share = 1;
    *self = branch;
}

static void add_gaussians(struct planner *self, const struct syrisc_blur *blur, double sigma[2], bool draws,
                          enum outcome outcome)
{
    const struct syrisc_mixture *layers = &self->finish->incidence.layers;
    for (int axis = 0; axis < 2; axis++)
        sigma[axis] =
            hypot(sigma[axis], sqrt(fmax(pow(blur->width[axis], 2) - self->finish->applied[axis], 0)));
    if (layers->count) {
        mix(self, layers, sigma, draws, blur->tails.count ? KEEP_SAMPLES : outcome);
        sigma[0] = sigma[1] = 0;
    }
    if (blur->tails.count)
        mix(self, &blur->tails, sigma, false, outcome);
    else if (!layers->count)
        smooth(self, sigma, outcome);
}

/* Drops the part of the halo that it alone needs. */
static void add_warp(struct planner *self)
{
    long dropped[2];
    for (int axis = 0; axis < 2; axis++)
        dropped[axis] = self->finish->stray[axis] * self->samples[axis];
    add_step(self, SYRISC_STEP_WARP, self->size[0] - 2 * dropped[0], self->size[1] - 2 * dropped[1]);
    for (int axis = 0; axis < 2; axis++)
        self->first[axis] -= dropped[axis];
}

/* Leaves pixels, with the rim around the tile that its clusters reach. */
static void add_aperture(struct planner *self, const struct syrisc_sharing *sharing)
{
    const struct syrisc_readout_setup *finish = self->finish;
    long rim[2];
    for (int axis = 0; axis < 2; axis++) {
        rim[axis] =
            finish->detector->details->noise && !finish->periodic ? syrisc_cluster_span(sharing, axis) : 0;
        self->first[axis] -= rim[axis] * self->samples[axis];
    }
    add_step(self, SYRISC_STEP_APERTURE, finish->tile[0] + 2 * rim[0], finish->tile[1] + 2 * rim[1]);
}

static void add_blurs(struct planner *self, const struct syrisc_blur *blur)
{
    const struct syrisc_readout_setup *finish = self->finish;
    double sigma[2];
    for (int axis = 0; axis < 2; axis++)
        sigma[axis] = syrisc_blur_sigma(finish->source_blur[axis], finish->detector->pitch[axis]);

    /* The source blurs the beam; the detector spreads what each X-ray gives, noise and all. */
    bool spreads_noise = self->channels == 2 && blur->kind != SYRISC_NO_BLUR;
    if (syrisc_panel_is_turned(finish->detector)) {
        smooth(self, sigma, KEEP_SAMPLES);
        sigma[0] = sigma[1] = 0;
        add_warp(self);
    }
    if (spreads_noise || blur->after_binning) {
        smooth(self, sigma, blur->after_binning ? BIN_ALL : KEEP_SAMPLES);
        sigma[0] = sigma[1] = 0;
    }
    if (spreads_noise && !finish->incidence.layers.count)
        add_step(self, SYRISC_STEP_XRAYS, self->size[0], self->size[1]);

    if (blur->kind == SYRISC_MEASURED_BLUR || blur->kind == SYRISC_VARYING_BLUR) {
        smooth(self, sigma, SLIDE_PIXEL);
        add_step(self, blur->kind == SYRISC_MEASURED_BLUR ? SYRISC_STEP_MEASURED : SYRISC_STEP_VARYING,
                 finish->tile[0], finish->tile[1]);
    } else {
        const struct syrisc_sharing *sharing = &finish->detector->details->sharing;
        add_gaussians(self, blur, sigma, spreads_noise, sharing->sensor ? KEEP_SAMPLES : BIN_TILE);
        if (sharing->sensor)
            add_aperture(self, sharing);
    }
}

/* The last step writes the pixels, and so do the other parts of its mixture. */
static void end_in_pixels(struct syrisc_chain *self)
{
    for (size_t i = self->count; i--;) {
        struct syrisc_step *step = &self->steps[i];
        if (i + 1 == self->count || step->kind == SYRISC_STEP_MIX) {
            step->out = SYRISC_PIXELS;
            if (!step->part)
                return;
        }
    }
}

void syrisc_chain_plan(struct syrisc_chain *self, const struct syrisc_readout_setup *finish)
{
    const struct syrisc_detector *detector = finish->detector;
    const struct syrisc_flaws *flaws = &detector->details->flaws;
    struct planner planner = {
        .chain = self, .finish = finish, .channels = detector->channels, .slot = SYRISC_SUMS, .share = 1};
    for (int axis = 0; axis < 2; axis++) {
        planner.samples[axis] = finish->oversample[axis];
        planner.first[axis] = finish->halo[axis] * finish->oversample[axis];
        planner.size[axis] = finish->tile[axis] * finish->oversample[axis] + 2 * planner.first[axis];
    }
    self->count = 0;
    add_blurs(&planner, &detector->details->blur);
    if (detector->details->dead_time.share > 0 ||
        (detector->details->sharing.sensor && detector->details->noise))
        add_step(&planner, SYRISC_STEP_COUNT, finish->tile[0], finish->tile[1]);
    if (detector->needs_flux || flaws->zingers > 0 || syrisc_flaws_change_gain(flaws))
        add_step(&planner, SYRISC_STEP_READOUT, finish->tile[0], finish->tile[1]);
    end_in_pixels(self);
    memset(self->reals, 0, sizeof self->reals);
    for (const struct syrisc_step *step = self->steps; step < self->steps + self->count; step++)
        if (step->out < SYRISC_SUMS)
            self->reals[step->out] =
                SYRISC_MAX(self->reals[step->out], step->planes * step->to[0] * step->to[1]);
}
