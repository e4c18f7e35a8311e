/* Everything that a wave meets on one tile, as plain data. A plane wave of amplitude 1 enters the first
 * plane; a cone beam has been reduced to that by the Fresnel scaling theorem. */
#pragma once
#include "base/physics.h"
#include "compute/device_info.h"

enum syrisc_free_space { SYRISC_FRESNEL, SYRISC_ANGULAR_SPECTRUM, SYRISC_ZOOM, SYRISC_NO_PROPAGATION };

/* Optional changes to the free-space factor. A zeroed struct makes none. */
struct syrisc_smoothing {
    enum { SYRISC_NO_MOLLIFIER, SYRISC_GAUSSIAN, SYRISC_BUTTERWORTH } mollifier;
    double region;   /* the width over which the wave is coherent; 0 for no limit */
    double width[2]; /* of the whole image, which sets the cut-off, so that tiles change nothing */
    bool real_space; /* sample the Fresnel kernel in space instead of in frequency */
};

struct syrisc_axis {
    long extent;                 /* samples in the thickness maps, margins included; an FFT may be longer */
    long keep_first, keep_count; /* the samples that are recorded; all of them on a periodic grid */
    double pitch;
    /* Zoom only: the last step lands on keep_count samples at zoom_first + i * zoom_pitch, measured from the
     * maps' sample 0. The wave is 0 beyond the maps. */
    double zoom_first, zoom_pitch;
    double farthest; /* samples: light that would travel further sideways is left out; 0 for no limit */
    long margin;     /* samples that a piece needs on each side of those it keeps */
    /* Rays only: the slope of the unbent ray through sample 0, its change to the next sample, and the samples
     * in a pixel with its blur. */
    double tilt, tilt_step, resolved;
};

struct syrisc_plane {
    size_t material_count;              /* may be 0 */
    const struct syrisc_index *indices; /* [energy][material] */
    double distance;                    /* to the next plane or the detector; may be 0 */
};

struct syrisc_beamline {
    struct syrisc_axis axes[2];
    bool periodic;
    enum syrisc_free_space free_space;
    struct syrisc_smoothing smoothing;
    enum syrisc_precision precision;
    /* One of many small and unlike grids of a job, whose content dies away before its highest frequency. It
     * takes a shorter guard, and programs that serve any extent. */
    bool is_patch;
    int guard;      /* samples, over which its kernels taper off */
    bool blends;    /* a zoom whose planes are blended, and whose light is lost where it leaves the maps */
    bool has_share; /* the first plane's last material dims the light by exp(-thickness) */
    struct syrisc_table_cache *cache; /* where its tables may stay; may be NULL */

    size_t energy_count;
    const double *energies;
    size_t plane_count; /* at least 1 */
    const struct syrisc_plane *planes;
    bool holds_first; /* of two planes: all points of the source cross the first alike, and shift the rest */
    bool keeps_maps;  /* every plane's maps stay loaded; otherwise only those loaded last */

    size_t channels;       /* 1 or 2 */
    const double *weights; /* [energy][channel] */
    bool has_profile[2];   /* a further weight for each energy and kept column, or row */
    bool wants_field;      /* the complex wave is recorded instead of intensities */

    bool is_reversible; /* gradients are carried back along it */
    size_t held_waves;  /* of each energy, that can be kept for the way back */
};
