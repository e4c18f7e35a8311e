/* How the power of each energy varies across the beam. */
#pragma once
#include "products/dose/irradiation.h"

/* Fills the irradiation's table from the source's profiles and maps, once its bands are grouped. */
bool syrisc_beam_tabulate(struct syrisc_irradiation *irradiation, struct syrisc_error *err);
