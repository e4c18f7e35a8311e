/* The key reference of the whole scene file. */
#pragma once
#include "keys/assign.h"

/* One block for each index until it returns false. */
bool syrisc_scene_topic(size_t index, struct syrisc_topic *topic);
syrisc_key_finder syrisc_scene_key;
