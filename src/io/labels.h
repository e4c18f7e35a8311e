/* The titles of a table's columns. */
#pragma once
#include "base/string.h"
#include "io/row.h"

/* Adds one label for each field of the row, or none. `lines` are the header's last two, or empty. A line of
 * units joins the titles above it, as in "x [um]". */
bool syrisc_labels_read(struct syrisc_texts *labels, const struct syrisc_span lines[2],
                        const struct syrisc_row *row, struct syrisc_error *err);
