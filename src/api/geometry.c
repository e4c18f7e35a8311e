/* Where the source and the detector stand in each projection, as the sample sees them. */
#include "api/run.h"
#include "base/json.h"

/* Adds a place or a direction in the stage's own axes, in the order x, z, y. */
static void add_vector(json_t **row, const struct syrisc_pose *back, const double vector[3])
{
    static const int order[] = {0, 2, 1};
    double seen[3];
    syrisc_pose_apply(back, vector, seen);
    for (int i = 0; i < 3; i++)
        syrisc_json_add(row, syrisc_json_number(seen[order[i]]));
}

static json_t *vectors_of(const struct syrisc_plan *plan, const struct syrisc_frame *frame)
{
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_pose stage = syrisc_scan_stage(&experiment->scan, frame, frame->time);
    const struct syrisc_pose panel = syrisc_pose_make(
        (double[]){detector->centre[0], detector->centre[1], plan->distance - plan->specimen.distance},
        detector->rotation);
    struct syrisc_pose back = syrisc_pose_invert(&stage), turn = back;
    turn.position[0] = turn.position[1] = turn.position[2] = 0;
    double source = experiment->source.distance + plan->specimen.distance;
    json_t *row = json_array();
    add_vector(&row, isfinite(source) ? &back : &turn, (double[]){0, 0, isfinite(source) ? -source : 1});
    add_vector(&row, &back, panel.position);
    for (int axis = 0; axis < 2; axis++) {
        double step[3];
        for (int i = 0; i < 3; i++)
            step[i] = panel.rotation[i][axis] * detector->pitch[axis];
        add_vector(&row, &turn, step);
    }
    return row;
}

char *syrisc_run_geometry(const struct syrisc_run *run, enum syrisc_format format, struct syrisc_error *error)
{
    const struct syrisc_experiment *experiment = run->experiment;
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_dataset *dataset = &run->datasets.items[0];
    const struct syrisc_plan *plan = run->datasets.plans[0].plan;
    if (format != SYRISC_AS_JSON)
        syrisc_refuse(error, "the geometry is given only as JSON");
    else if (experiment->scan.sweeps)
        syrisc_section_refuse(experiment->scan.section, "type", error,
                              "each frame of a sweep is another scene; ask for the geometry of one");
    else if (detector->distances.count > 1)
        syrisc_section_refuse(detector->section, "distance", error,
                              "each distance has its own geometry; set it to one of them");
    else {
        json_t *vectors = json_array();
        for (size_t i = 0; i < dataset->frame_count; i++)
            if (dataset->frames[i].kind == SYRISC_PROJECTION)
                syrisc_json_add(&vectors, vectors_of(plan, &dataset->frames[i]));
        double enlargement = syrisc_plan_enlargement(plan);
        return syrisc_json_finish(
            SYRISC_JSON_OBJECT(
                {"beam", syrisc_json_text(isfinite(experiment->source.distance) ? "cone" : "parallel")},
                {"pixels", syrisc_json_pair((double)detector->pixels[0], (double)detector->pixels[1])},
                {"voxel_size",
                 syrisc_json_pair(detector->pitch[0] / enlargement, detector->pitch[1] / enlargement)},
                {"height", syrisc_json_number(detector->centre[1] / enlargement)}, {"vectors", vectors}),
            error);
    }
    return NULL;
}
