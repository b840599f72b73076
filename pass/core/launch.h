// Finds the size and shape of the launch: given, bounded, or inferred from the roles.
#ifndef RP_CORE_LAUNCH_H
#define RP_CORE_LAUNCH_H

#include "core/draft.h"

// Sets the draft's launch and, unless that is unknown, its dispatch.
void rp_find_launch(rp_draft *draft);
// The fewest warpgroups that reach every site which the dispatch's launch does.
int rp_fewest_warpgroups(const rp_dispatch *dispatch);

#endif
