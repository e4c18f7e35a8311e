/* A 64-bit hash for cache keys, checksums and host-side random numbers. Stored files hold its values, so it
 * must never change. It guards against accidents, not adversaries. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Chain calls by passing the last result as `state`; begin with any constant. */
uint64_t syrisc_hash(uint64_t state, const void *data, size_t bytes);
uint64_t syrisc_hash_text(uint64_t state, const char *text);

/* Seeded streams: the same state gives the same numbers on every machine. */
uint64_t syrisc_random_next(uint64_t *state);
double syrisc_random_uniform(uint64_t *state); /* within (0, 1) */
double syrisc_random_normal(uint64_t *state);
