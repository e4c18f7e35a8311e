/* Small scenes with known answers, which check the programs for bodies and detectors on a new driver. */
#pragma once
#include "compute/context.h"
#include "keys/document.h"

/* On every device, those that concern the document. */
bool syrisc_checks_pass(const struct syrisc_context *context, const struct syrisc_document *document,
                        struct syrisc_error *err);
