/* Gauss rules for any discrete weight. */
#pragma once
#include "base/error.h"

enum { SYRISC_MOST_NODES = 96 };

struct syrisc_rule {
    size_t count;
    double nodes[SYRISC_MOST_NODES], weights[SYRISC_MOST_NODES]; /* nodes ascend */
};

/* The rule with up to `nodes` nodes that sums polynomials of twice that degree as the points do. Their
 * weights must not be negative, and not all 0. It has fewer nodes where the points do. */
bool syrisc_gauss_rule(const double *points, const double *weights, size_t count, size_t nodes,
                       struct syrisc_rule *rule, struct syrisc_error *err);
/* The polynomial that is 1 at one node and 0 at the others. */
double syrisc_rule_cardinal(const struct syrisc_rule *rule, size_t node, double at);
/* The number of nodes to try next in a search for the least that suffice. */
static inline size_t syrisc_more_nodes(size_t nodes)
{
    return nodes + 1 + nodes / 10;
}
