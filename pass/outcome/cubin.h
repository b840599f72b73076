// Reads each kernel's entry count and requests from a cubin.
#ifndef RP_OUTCOME_CUBIN_H
#define RP_OUTCOME_CUBIN_H

#include "core/evidence.h"

// Appends an outcome for each kernel, with `kernel`, `entry`, `keeps_requests` and `requests` set.
// Leaves the bytes as they are. Returns null, or why they are no cubin.
const char *rp_read_cubin(rp_arena *arena, char *bytes, size_t size, rp_outcomes *outcomes);

#endif
