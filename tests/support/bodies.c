#include "support/bodies.h"

static void add_material(struct syrisc_layer *layer, const struct syrisc_material *material)
{
    for (size_t i = 0; i < layer->material_count; i++)
        if (layer->materials[i] == material)
            return;
    assert_true(layer->material_count < SYRISC_MAX_MATERIALS_PER_PLANE);
    if (!syrisc_material_is_vacuum(material))
        layer->materials[layer->material_count++] = material;
}

bool test_bodies_read(struct test_bodies *self, const char *text)
{
    struct syrisc_error *err = &test_error;
    self->inputs.is_trusted = true;
    if (!(self->document = syrisc_document_parse(text, "scene.ini", test_path(""), err)) ||
        !(self->catalogue = syrisc_catalogue_create(self->document, &self->inputs, err)) ||
        !(self->trajectories = syrisc_trajectories_create(self->document, &self->inputs, err)))
        return false;
    struct syrisc_loader loader = {self->catalogue, &self->inputs, &self->warnings};
    if (!syrisc_bodies_read(&self->bodies, self->document, NULL, self->trajectories, &loader, err))
        return false;

    struct syrisc_layer *layer = &self->layer;
    assert_ok(self->poses = syrisc_calloc(self->bodies.count, sizeof *self->poses, err));
    assert_ok(layer->bodies = syrisc_calloc(self->bodies.count, sizeof *layer->bodies, err));
    assert_ok(layer->materials =
                  syrisc_calloc(SYRISC_MAX_MATERIALS_PER_PLANE, sizeof *layer->materials, err));
    for (size_t i = 0; i < self->bodies.count; i++) {
        const struct syrisc_body *body = &self->bodies.items[i];
        layer->bodies[layer->body_count++] = body;
        for (size_t j = 0; j < body->material_count; j++)
            add_material(layer, body->materials[j]);
    }
    struct syrisc_pose stage = syrisc_pose_identity();
    syrisc_bodies_place(&self->bodies, 0, &stage, self->poses);
    return true;
}

void test_bodies_clear(struct test_bodies *self)
{
    syrisc_projector_destroy(self->projector);
    free(self->poses);
    free(self->layer.bodies);
    free(self->layer.materials);
    syrisc_bodies_clear(&self->bodies);
    syrisc_trajectories_destroy(self->trajectories);
    syrisc_catalogue_destroy(self->catalogue);
    syrisc_document_destroy(self->document);
    syrisc_texts_clear(&self->warnings);
    syrisc_inputs_clear(&self->inputs);
    *self = (struct test_bodies){0};
}

void test_act_as_gpu(bool on)
{
    struct syrisc_device_info *info = (struct syrisc_device_info *)syrisc_queue_info(test_queue());
    info->is_gpu = on || !info->is_cpu;
}

struct syrisc_view test_view(long width, long height, double pitch)
{
    return (struct syrisc_view){.count = {width, height},
                                .origin = {(1 - width) * pitch / 2, (1 - height) * pitch / 2},
                                .pitch = {pitch, pitch},
                                .near = -INFINITY,
                                .far = INFINITY};
}

double *test_bodies_project(struct test_bodies *self, const struct syrisc_view *view)
{
    struct syrisc_error *err = &test_error;
    struct syrisc_queue *queue = test_queue();
    if (!self->projector)
        assert_ok(self->projector = syrisc_projector_create(queue, self->precision, &self->bodies, err));
    size_t count = self->layer.material_count * view->count[0] * view->count[1];
    size_t bytes = count * syrisc_real_size(self->precision);
    struct syrisc_buffer *maps = syrisc_buffer_acquire(queue, bytes, err);
    double *values = syrisc_calloc(count, sizeof *values, err);
    bool ok = maps && values &&
              syrisc_projector_project(self->projector, &self->layer, self->poses, view, maps, err) &&
              syrisc_queue_read(queue, maps, 0, values, bytes, err);
    syrisc_buffer_release(maps);
    if (!ok) {
        free(values);
        return NULL;
    }
    for (size_t i = count; self->precision == SYRISC_SINGLE && i-- > 0;) {
        float value;
        memcpy(&value, (const char *)values + i * sizeof value, sizeof value);
        values[i] = value;
    }
    return values;
}

double *test_project(const char *text, const struct syrisc_view *view)
{
    struct test_bodies scene = {0};
    double *maps;
    assert_ok(test_bodies_read(&scene, text));
    assert_ok(maps = test_bodies_project(&scene, view));
    test_bodies_clear(&scene);
    return maps;
}

void test_bodies_refused(const char *text, const char *words)
{
    struct test_bodies scene = {0};
    assert_refused(test_bodies_read(&scene, text), words);
    test_bodies_clear(&scene);
}

void test_ray(const struct syrisc_view *view, const struct syrisc_pose *pose, long x, long y,
              double origin[3], double direction[3])
{
    double point[3] = {view->origin[0] + (double)(view->first[0] + x) * view->pitch[0],
                       view->origin[1] + (double)(view->first[1] + y) * view->pitch[1], 0};
    double along[3] = {0, 0, 1};
    for (int axis = 0; view->diverges && axis < 3; axis++)
        along[axis] = point[axis] - view->source[axis];
    double length = hypot(hypot(along[0], along[1]), along[2]);
    struct syrisc_pose inverse = syrisc_pose_invert(pose);
    syrisc_pose_apply(&inverse, point, origin);
    memset(inverse.position, 0, sizeof inverse.position);
    syrisc_pose_apply(&inverse, along, direction);
    for (int axis = 0; axis < 3; axis++)
        direction[axis] /= length;
}
