#include "core/repair.h"

#include "core/bounds.h"

// `allow` hides a finding, but only `force` overrides a doubt, and nothing overrides an error.
static bool forbids_edits(const rp_draft *draft, const rp_finding *finding) {
  const rp_options *options = &draft->subject->options;
  if (finding->code == RP_UNPROVEN)
    return !options->force;
  if (finding->code == RP_ROLES_REJOIN)
    return rp_needs_bounds(draft) && !rp_is_allowed(options, RP_ROLES_REJOIN);
  return finding->severity == RP_ERROR;
}

static bool is_sound(const rp_draft *draft) {
  for (int i = 0; i < draft->findings.count; i++)
    if (forbids_edits(draft, &draft->findings.at[i]))
      return false;
  return draft->entry && !rp_is_lost(draft);
}

bool rp_repair(rp_draft *input, rp_draft *repaired) {
  const rp_options *options = &input->subject->options;
  if (options->check || options->warn || !input->values ||
      (input->drop.code && rp_is_allowed(options, RP_DROPPED)))
    return false;
  *repaired = *input;
  repaired->findings.capacity = 0; // so that adding to one list leaves the other alone
  if (!is_sound(repaired))
    return false;
  if (rp_needs_bounds(repaired))
    rp_note_bounds(repaired);
  return repaired->edits.count;
}
