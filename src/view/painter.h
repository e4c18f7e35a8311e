/* Computes what the page shows of one scene: first at loose tolerances, and then as the scene asks. */
#pragma once
#include "base/json.h"
#include "keys/document.h"

enum syrisc_sharpness { SYRISC_PREVIEW, SYRISC_SHARPER, SYRISC_FINAL, SYRISC_STAGES };

/* Takes over members for the page's state. With an "image", `data` holds its floats, and with a "layout" or a
 * "spectrum" the SVG and its NUL. "inputs" lists the files that were read. */
typedef bool syrisc_painter_sink(void *user, json_t *members, const void *data, size_t bytes,
                                 struct syrisc_error *err);

struct syrisc_painter {
    struct syrisc_context *context;
    bool is_trusted;
    struct syrisc_document *document;
    size_t frame;
    double final_seconds; /* that the last full image took, or at least; NAN before the first */

    syrisc_painter_sink *show;
    /* Optional: hears of a run before it executes, and of NULL afterwards. False abandons the work. */
    bool (*announce)(void *user, struct syrisc_run *run);
    void *user;

    struct syrisc_run *runs[SYRISC_STAGES]; /* of the document; they serve every frame */
};

/* Shows a preview and the layout. False where the scene needs none, or it failed. */
bool syrisc_painter_preview(struct syrisc_painter *self);
/* Shows the report, the spectrum, the layout if `with_layout`, and ever sharper images. */
bool syrisc_painter_sharpen(struct syrisc_painter *self, bool with_layout, struct syrisc_error *err);
/* Destroys the document and its runs. */
void syrisc_painter_clear(struct syrisc_painter *self);
