/* A map or a volume whose values a caller changes on one queue, and the gradient by them. */
#pragma once
#include "bodies/type.h"

/* A value, as the body's file would hold it, stands for value x unit + offset of matter, or for none. */
struct syrisc_values {
    size_t size[3]; /* columns, rows and pages */
    int dimensions;
    double unit, offset;
    double pitch; /* the least between two of them */
    double path;  /* the longest thickness that 1 of matter gives */
};

/* What a kind of body supplies whose values can vary. Matter is ordered [page][row][column]. */
struct syrisc_variable_type {
    bool (*describe)(const struct syrisc_body *body, struct syrisc_values *values, struct syrisc_error *err);
    void (*read)(const void *shape, double *matter);
    /* Makes the shape as if its file had held this. */
    bool (*adopt)(void *shape, const double *matter, struct syrisc_error *err);
    /* Makes its bounds hold any matter up to the greatest. */
    void (*widen)(void *shape, double greatest);
    /* Projects the cast's variable or, for a cast that is reversed, adds to its gradient. */
    bool (*cast)(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err);
};

struct syrisc_extremes {
    double greatest, step; /* of the matter, and of its change between neighbours */
    bool is_clipped;       /* some values stand for less than none */
};

struct syrisc_variable {
    struct syrisc_body *body;
    struct syrisc_values values;
    size_t count;
    struct syrisc_queue *queue;
    enum syrisc_precision precision;
    struct syrisc_buffer *matter, *gradient; /* reals; matter is -0 where it was clipped */
    struct syrisc_extremes extremes;
};

/* Begins with the body's own values. Refuses a body that cannot vary. Clear it after a failure too. */
bool syrisc_variable_init(struct syrisc_variable *self, struct syrisc_body *body, struct syrisc_queue *queue,
                          enum syrisc_precision precision, struct syrisc_error *err);
void syrisc_variable_clear(struct syrisc_variable *self);

/* Values and gradients are reals. After a refusal, the values must be set again. */
bool syrisc_variable_set(struct syrisc_variable *self, const void *values, struct syrisc_error *err);
bool syrisc_variable_get(struct syrisc_variable *self, void *values, struct syrisc_error *err);
/* Hands the values to the body's shape, for planning. */
bool syrisc_variable_settle(struct syrisc_variable *self, struct syrisc_error *err);

/* Reversed projections add to the gradient between these two. */
bool syrisc_variable_begin_gradient(struct syrisc_variable *self, struct syrisc_error *err);
bool syrisc_variable_end_gradient(struct syrisc_variable *self, void *gradient, struct syrisc_error *err);
