#include "core/advice.h"

#include "core/search.h"

// Other counts are worth a warning only if they divide the cost by this much.
enum { LEAST_IMPROVEMENT = 2 };

bool rp_wants_advice(const rp_draft *draft) {
  const rp_subject *subject = draft->subject;
  // A repair that was withdrawn for its spills has the finding already, and lacks only the counts.
  bool is_withdrawn = subject->after && rp_find_finding(draft, RP_SPILLS);
  const rp_outcome *outcome = draft->edits.count || is_withdrawn ? subject->after : draft->outcome;
  return outcome && rp_falls_short(outcome) && draft->dispatch &&
         (is_withdrawn || !rp_has_error(draft)) && !rp_find_finding(draft, RP_ROLES_REJOIN) &&
         !rp_is_allowed(&subject->options, RP_SPILLS);
}

static const char *describe(rp_arena *arena, const rp_outcome *outcome) {
  if (!outcome->spilled)
    return outcome->serialises_wgmma ? "has its wgmma serialised" : "spills nothing";
  return rp_format(arena, "spills %d bytes%s", outcome->spilled,
                   outcome->serialises_wgmma ? " and has its wgmma serialised" : "");
}

// The part whose spills cost most; failing that, the one with the largest budget.
static const rp_part *find_neediest(const rp_search *search) {
  const rp_candidate *original = &search->candidates.at[0];
  const rp_part *neediest = NULL;
  rp_usage worst = {0};
  for (int i = 0; i < search->sharing.parts.count; i++) {
    const rp_part *part = &search->sharing.parts.at[i];
    rp_usage usage =
        rp_usage_at(&original->outcome.usages, rp_count_of(&original->counts, part->warps));
    if (!neediest || usage.cost > worst.cost ||
        (usage.cost == worst.cost && usage.budget > worst.budget)) {
      neediest = part;
      worst = usage;
    }
  }
  return neediest;
}

void rp_give_advice(rp_draft *draft) {
  const rp_search *search = draft->subject->search;
  if (!search || !search->is_advice || search->chosen <= 0)
    return;
  rp_arena *arena = draft->arena;
  const rp_candidate *original = &search->candidates.at[0];
  const rp_candidate *better = &search->candidates.at[search->chosen];
  if (better->cost * LEAST_IMPROVEMENT > original->cost)
    return;

  rp_finding *finding = rp_find_finding(draft, RP_SPILLS);
  if (!finding) {
    const rp_part *part = find_neediest(search);
    rp_usage usage =
        rp_usage_at(&original->outcome.usages, rp_count_of(&original->counts, part->warps));
    const char *where = rp_name_warps(arena, part->warps);
    if (usage.spilled && usage.spilled < original->outcome.spilled)
      where = rp_format(arena, "; %d of the bytes are in the role of %s", usage.spilled, where);
    else
      where =
          rp_format(arena, "%s the role of %s", usage.spilled ? " in" : "; the largest is", where);
    finding = rp_add_finding(draft, RP_SPILLS, part->place, "%s%s, which holds %d registers",
                             describe(arena, &original->outcome), where,
                             usage.budget ? usage.budget : draft->entry);
    finding->shows_roles = true;
  }
  finding->help = rp_format(arena, "with %s it %s; regpool tune searches for the best split",
                            better->name, describe(arena, &better->outcome));
}
