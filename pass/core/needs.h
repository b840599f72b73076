// Checks that each role's code fits the registers that it will have.
#ifndef RP_CORE_NEEDS_H
#define RP_CORE_NEEDS_H

#include "core/draft.h"

// The blocks where ptxas applies less than a warp really holds, and less than the code needs.
bool *rp_find_rejoins(const rp_draft *draft);
void rp_check_needs(rp_draft *draft);

#endif
