/* The reader's way onto a device, and its summary. The rest of it is in output/reader.c. */
#include "output/reader.h"
#include "base/memory.h"
#include "compute/device.h"
#include "output/axes.h"

char *syrisc_reader_summarize(const struct syrisc_reader *reader, enum syrisc_format format,
                              struct syrisc_error *error)
{
    if (format != SYRISC_AS_JSON) {
        syrisc_refuse(error, "a result's summary comes only as JSON");
        return NULL;
    }
    const struct syrisc_dataset *dataset = syrisc_reader_dataset(reader);
    json_t *json = SYRISC_JSON_OBJECT({"quantity", syrisc_json_text(dataset->quantity)},
                                      {"empty_beam", syrisc_json_number(dataset->empty_beam)},
                                      {"scene", syrisc_json_text(dataset->scene)});
    syrisc_json_add(&json, syrisc_dataset_axes_json(dataset));
    return syrisc_json_finish(json, error);
}

bool syrisc_reader_read_buffer(struct syrisc_reader *reader, enum syrisc_frame_kind kind, size_t frame,
                               struct _cl_command_queue *queue, struct _cl_mem *buffer,
                               struct syrisc_error *error)
{
    const struct syrisc_image *image = syrisc_reader_describe(reader, kind, frame, error);
    size_t room = 0;
    if (!image || !syrisc_cl_check(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof room, &room, NULL),
                                   "asking for the buffer's size", error))
        return false;
    if (room / sizeof(float) / image->layer_stride < image->layers)
        return syrisc_refuse(error, "a buffer of %zu bytes cannot hold %zu x %zu x %zu floats", room,
                             image->width, image->height, image->layers);
    size_t count = image->layer_stride * image->layers;
    float *pixels = syrisc_calloc(count, sizeof *pixels, error);
    bool ok = pixels && syrisc_reader_read(reader, kind, frame, pixels, error) &&
              syrisc_cl_check(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, count * sizeof *pixels, pixels,
                                                   0, NULL, NULL),
                              "writing a frame to the device", error);
    free(pixels);
    return ok;
}
