#include "core/repair.h"

#include "core/bounds.h"
#include "core/mends.h"

// In the order in which they are tried. Each is tried again for as long as it finds work.
static const struct {
  rp_finding_code answers;
  bool (*make)(const rp_draft *draft, rp_draft *next);
} mends[] = {
    {RP_WRONG_DIRECTION, rp_flip},
    {RP_WIDE_INSTRUCTION, rp_split},
    {RP_ROLES_REJOIN, rp_separate},
    {RP_ROLES_REJOIN, rp_copy_roles},
};

// `allow` hides a finding, but only `force` overrides a doubt, and nothing overrides an error.
static bool forbids_edits(const rp_draft *draft, const rp_finding *finding) {
  const rp_options *options = &draft->subject->options;
  if (finding->code == RP_UNPROVEN)
    return !options->force;
  if (finding->code == RP_ROLES_REJOIN)
    return rp_needs_bounds(draft) && !rp_is_allowed(options, RP_ROLES_REJOIN);
  return finding->severity == RP_ERROR;
}

// Tells the user what stopped a repair, unless the input's own findings do.
static bool is_sound(rp_draft *input, const rp_draft *repaired) {
  bool is_sound = repaired->entry && !rp_is_lost(repaired);
  for (int i = 0; i < repaired->findings.count; i++) {
    rp_finding finding = repaired->findings.at[i];
    if (!forbids_edits(repaired, &finding))
      continue;
    is_sound = false;
    if (!rp_find_finding(input, finding.code)) {
      finding.message =
          rp_format(input->arena, "was not repaired; with the repair, it %s", finding.message);
      finding.severity = rp_has_error(input) ? finding.severity : RP_WARNING;
      finding.is_fatal = finding.shows_roles = false;
      RP_PUSH(input->arena, input->findings, finding);
    }
  }
  return is_sound;
}

bool rp_repair(rp_draft *input, rp_draft *repaired) {
  const rp_options *options = &input->subject->options;
  if (options->check || options->warn || !input->values || rp_is_lost(input) ||
      (input->drop.code && rp_is_allowed(options, RP_DROPPED)))
    return false;
  *repaired = *input;
  repaired->findings.capacity = 0; // so that adding to one list leaves the other alone
  for (int i = 0; i < RP_COUNT_OF(mends); i++) {
    rp_draft next;
    while (!rp_is_allowed(options, mends[i].answers) &&
           rp_find_finding(repaired, mends[i].answers) && mends[i].make(repaired, &next))
      *repaired = next;
  }
  if (!is_sound(input, repaired))
    return false;
  if (rp_needs_bounds(repaired))
    rp_note_bounds(repaired);
  return repaired->edits.count;
}
