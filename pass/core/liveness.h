// An estimate of the registers that each block needs.
#ifndef RP_CORE_LIVENESS_H
#define RP_CORE_LIVENESS_H

#include "core/graph.h"

// By block: the most that are live at once. Only the blocks in `wanted` get a figure.
int *rp_find_pressure(const rp_graph *graph, const bool *wanted);

#endif
