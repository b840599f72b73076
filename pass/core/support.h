// What follows from a kernel's target: one that lacks setmaxnreg, or one that regpool does not
// know.
#ifndef RP_CORE_SUPPORT_H
#define RP_CORE_SUPPORT_H

#include "core/draft.h"

// The flags that select a capable target in place of this one, or what it takes to have one.
const char *rp_advise_target(rp_arena *arena, const rp_target *target, bool is_ir);
// Whether the options ask for the requests to be removed for this target.
bool rp_strips(const rp_options *options, const rp_target *target);
// The kernel without its requests. The draft keeps the input's graph, since nothing is left to
// judge.
rp_draft rp_strip(const rp_draft *input);
// Strips the device functions that no kernel's repair has reached: ptxas refuses their sites too.
// Each gets an entry in the report, for its note. Returns null, or why a body is unreadable.
const char *rp_strip_device_functions(const rp_module *module, const rp_options *options,
                                      rp_report *report);
// Notes what was assumed of an unknown target, if the kernel has sites.
void rp_note_target(rp_arena *arena, const rp_subject *subject, rp_kernel_report *out);

#endif
