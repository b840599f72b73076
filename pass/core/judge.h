// Finds all that is wrong with one version of a kernel.
#ifndef RP_CORE_JUDGE_H
#define RP_CORE_JUDGE_H

#include "core/draft.h"

// Where the requests lack only bounds, the kernel is judged as it would be with them, and
// `dropped` is left to the caller. `is_edited` tells a repaired version from the input.
rp_draft rp_judge(const rp_subject *subject, const rp_code *code, bool is_edited);
// A smaller launch that the bounds allow and the pool may not serve, in threads; or 0.
int rp_find_unserved_launch(rp_draft *draft, const rp_request *requests, int entry);

#endif
