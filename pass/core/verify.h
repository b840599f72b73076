// Holds the analysis to what ptxas really did.
#ifndef RP_CORE_VERIFY_H
#define RP_CORE_VERIFY_H

#include "core/draft.h"

// Reports where the input's outcome is not what its draft predicts.
void rp_verify_input(rp_draft *input);
void rp_note_unverified(rp_draft *draft);
// Returns false if ptxas shows the repair to be no good, and says why in the input's findings.
bool rp_verify_repair(rp_draft *input, rp_draft *repaired);

#endif
