// Chooses the launch bounds, and with them the entry count.
#ifndef RP_CORE_BOUNDS_H
#define RP_CORE_BOUNDS_H

#include "core/draft.h"

typedef struct {
  int ctas;  // 0 where the kernel's own bounds stay
  int entry; // 0 where no bounds can fix it
  rp_proof proof;
} rp_choice;

int rp_largest_increase(const rp_graph *graph, const rp_request *requests);
// The entry count for these requests in a launch of `threads`; `ctas` counts if bounds are needed.
int rp_entry_with(const rp_draft *draft, const rp_request *requests, int threads, int ctas);
// The CTA count that the kernel or the user asks for, or 0.
int rp_fixed_ctas(const rp_subject *subject);
// The fewest CTAs that serve the requests, else the fewest of all.
rp_choice rp_choose_entry(const rp_draft *draft, const rp_dispatch *dispatch);
// Sets the draft's entry count and proof, and its new bounds if it needs them.
void rp_plan_bounds(rp_draft *draft);
// What to tell a user who has to add the bounds.
const char *rp_advise_bounds(const rp_draft *draft);
// Adds the note for the new bounds, and warns if they rest on a guess.
void rp_note_bounds(rp_draft *draft);

#endif
