// Whether ptxas drops a kernel's requests, and why.
#ifndef RP_CORE_DROPS_H
#define RP_CORE_DROPS_H

#include "core/draft.h"

rp_drop rp_find_drop(const rp_draft *draft);
// Adds `dropped`, for a draft whose drop is not being repaired.
void rp_report_drop(rp_draft *draft);

#endif
