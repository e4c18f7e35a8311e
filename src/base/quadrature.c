#include "base/quadrature.h"
#include "base/memory.h"

#include <gsl/gsl_eigen.h>
#include <math.h>

/* The Lanczos process gives the recurrence of the weight's orthogonal polynomials. Each new one is freed of
 * all earlier ones, which keeps it sound for weights with lines and long, faint tails. */
static size_t recur(const double *points, size_t count, size_t nodes, double *basis, gsl_matrix *matrix)
{
    for (size_t k = 0;; k++) {
        double *own = basis + k * count, *next = own + count, norm = 0;
        for (size_t i = 0; i < count; i++)
            next[i] = points[i] * own[i];
        for (size_t j = k + 1; j--;) {
            double part = 0;
            for (size_t i = 0; i < count; i++)
                part += next[i] * basis[j * count + i];
            for (size_t i = 0; i < count; i++)
                next[i] -= part * basis[j * count + i];
            if (j == k)
                gsl_matrix_set(matrix, k, k, part);
        }
        for (size_t i = 0; i < count; i++)
            norm += next[i] * next[i];
        norm = sqrt(norm);
        if (k + 1 == nodes || norm < 1e-9)
            return k + 1;
        gsl_matrix_set(matrix, k + 1, k, norm);
        for (size_t i = 0; i < count; i++)
            next[i] /= norm;
    }
}

bool syrisc_gauss_rule(const double *points, const double *weights, size_t count, size_t nodes,
                       struct syrisc_rule *rule, struct syrisc_error *err)
{
    nodes = SYRISC_MIN(nodes, SYRISC_MIN(count, (size_t)SYRISC_MOST_NODES));
    double *scaled = syrisc_calloc((nodes + 2) * count + 2 * nodes * (nodes + 2), sizeof *scaled, err);
    if (!scaled)
        return false;
    double *basis = scaled + count, *cells = basis + (nodes + 1) * count, *spare = cells + 2 * nodes * nodes;
    double low = INFINITY, high = -INFINITY, total = 0;
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, points[i]);
        high = fmax(high, points[i]);
        total += weights[i];
    }
    for (size_t i = 0; i < count; i++) {
        scaled[i] = high > low ? (points[i] - low) / (high - low) : 0;
        basis[i] = sqrt(weights[i] / total);
    }
    gsl_matrix_view whole = gsl_matrix_view_array(cells, nodes, nodes);
    size_t found = rule->count = recur(scaled, count, nodes, basis, &whole.matrix);
    gsl_matrix_view matrix = gsl_matrix_submatrix(&whole.matrix, 0, 0, found, found),
                    vectors = gsl_matrix_view_array(cells + nodes * nodes, found, found);
    gsl_vector_view values = gsl_vector_view_array(rule->nodes, found);
    /* GSL would abort where it cannot allocate, so the workspace is ours. */
    gsl_eigen_symmv_workspace room = {found, spare, spare + nodes, spare + 2 * nodes, spare + 3 * nodes};
    gsl_eigen_symmv(&matrix.matrix, &values.vector, &vectors.matrix, &room);
    gsl_eigen_symmv_sort(&values.vector, &vectors.matrix, GSL_EIGEN_SORT_VAL_ASC);
    for (size_t k = 0; k < found; k++) {
        rule->nodes[k] = fmin(fmax(low + rule->nodes[k] * (high - low), low), high);
        rule->weights[k] = total * pow(gsl_matrix_get(&vectors.matrix, 0, k), 2);
    }
    free(scaled);
    return true;
}

double syrisc_rule_cardinal(const struct syrisc_rule *rule, size_t node, double at)
{
    double value = 1;
    for (size_t k = 0; k < rule->count; k++)
        if (k != node)
            value *= (at - rule->nodes[k]) / (rule->nodes[node] - rule->nodes[k]);
    return value;
}
