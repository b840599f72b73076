// The finding `spills`, for a kernel that ptxas has shown to do better with other counts.
#ifndef RP_CORE_ADVICE_H
#define RP_CORE_ADVICE_H

#include "core/draft.h"

// Each takes the draft that will be reported.
// Whether a search might find such counts.
bool rp_wants_advice(const rp_draft *draft);
// Reports them, if the subject's search has.
void rp_give_advice(rp_draft *draft);

#endif
