// Checks and repairs one input, with the user's own ptxas command as the evidence.
#ifndef REGPOOL_PTXAS_INSPECT_H
#define REGPOOL_PTXAS_INSPECT_H

#include "runs.h"

#include "regpool/regpool.h"

// Says, without parsing it, whether regpool could have anything to say about an input.
bool may_matter(const ptxas_input *input, const rp_options *options);

// Like regpool_fix_ptx, on `texts[index]`. Afterwards `runs->failure` may be set.
int inspect_input(ptxas_runs *runs, const rp_text *texts, int index, const char *options,
                  regpool_report **report);

#endif
