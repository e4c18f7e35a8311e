/* In-place transforms of contiguous lines by clFFT, which no other file calls. Neither direction scales. */
#pragma once
#include "compute/queue.h"

/* The longest line that clFFT transforms in one kernel, and so without scratch memory. */
long syrisc_fft_longest(enum syrisc_precision precision, const struct syrisc_device_info *info);

/* clFFT keeps its compiled programs, and with them their OpenCL contexts, while it has holders. Every
 * transform is one. Thread-safe. */
bool syrisc_fft_hold(struct syrisc_error *err);
void syrisc_fft_let_go(void);

struct syrisc_fft;

/* Compiles for so many lines. */
struct syrisc_fft *syrisc_fft_create(struct syrisc_queue *queue, long length, size_t lines,
                                     enum syrisc_precision precision, struct syrisc_error *err);
void syrisc_fft_destroy(struct syrisc_fft *self);
bool syrisc_fft_run(struct syrisc_fft *self, struct syrisc_buffer *data, size_t lines, bool forward,
                    struct syrisc_error *err);
