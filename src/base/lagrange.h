#pragma once

/* The weight of a node in the polynomial through nodes 0 to count - 1. */
static inline double syrisc_lagrange(int count, int node, double at)
{
    double weight = 1;
    for (int other = 0; other < count; other++)
        weight *= other == node ? 1 : (at - other) / (node - other);
    return weight;
}
