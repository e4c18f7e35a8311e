/* Small scenes with known answers, which check the programs for bodies and detectors on a new driver. */
#pragma once
#include "compute/context.h"
#include "keys/document.h"

/* On every device, those that concern the document, and with `refines` those of the programs that meet a
 * tolerance. */
bool syrisc_checks_pass(const struct syrisc_context *context, const struct syrisc_document *document,
                        bool refines, struct syrisc_error *err);
