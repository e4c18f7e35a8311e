/* The chemical elements, with xraylib's data. */
#pragma once
#include "base/error.h"
#include "base/physics.h"

enum { SYRISC_ELEMENTS = 98, SYRISC_ELEMENT_EDGES = 9 };
#define SYRISC_ELEMENT_LOWEST 0.1 /* keV */
#define SYRISC_ELEMENT_HIGHEST 800.0

const char *syrisc_element_symbol(int element);
const char *syrisc_element_name(int element);
/* The atomic number for a symbol or an English name in any case, or 0. */
int syrisc_element_find(const char *name);
double syrisc_element_density(int element);
/* Fills in the K, L and M edges that it has and returns their count. */
size_t syrisc_element_edges(int element, double edges[SYRISC_ELEMENT_EDGES]);

/* An energy to look up: the logarithm of an end of the range can round to just outside xraylib's tables. */
double syrisc_element_clamp(double energy);
/* Delta per unit of f1, which is also beta per unit of f2, at 1 kg/m3. */
double syrisc_element_scattering(int element, double energy);
/* The index at 1 kg/m3, and the part of its beta that is photo-absorption. */
bool syrisc_element_index(int element, double energy, struct syrisc_index *index, double *photo_beta,
                          struct syrisc_error *err);

/* Shares of the mass, by atomic number. Deuterium counts as hydrogen, with its neutron at 0. */
struct syrisc_composition {
    double shares[SYRISC_ELEMENTS + 1];
};

/* Reads formulas such as Ca5(PO4)3OH, Cd0.9Zn0.1Te, D2O and CuSO4.5H2O. */
bool syrisc_formula_parse(const char *formula, struct syrisc_composition *composition,
                          struct syrisc_error *err);
/* Refuses what may be an alloy's name, with per cent by mass, such as AlSi12. Parsing includes this. */
bool syrisc_formula_check_alloy(const char *formula, struct syrisc_error *err);
